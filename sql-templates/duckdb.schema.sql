-- The type mapping and DDL of --schema.

--: create-schema = CREATE SCHEMA IF NOT EXISTS ${schema}

-- The catalog

--: constant-default
coalesce(nullif(regexp_extract(column_default, '^-?\d+(\.\d+)?$'), ''),
         CASE column_default WHEN 'CAST(''t'' AS BOOLEAN)' THEN 'true' WHEN 'CAST(''f'' AS BOOLEAN)' THEN 'false' END,
         if(regexp_full_match(column_default, '''([^'']|'''')*''') AND variant <> 'binary',
            replace(column_default[2:-2], '''''', ''''), NULL))
--: catalog-details
SELECT table_name, column_name, '', data_type, NULL, NULL,
       CASE WHEN is_generated OR coalesce(column_default, 'NULL') = 'NULL' THEN NULL
            WHEN column_default LIKE 'nextval(%' THEN 'counter'
            WHEN lower(column_default) IN ('now()', 'current_timestamp')
                 OR lower(column_default) = 'current_date' AND variant = 'date' THEN 'now'
            WHEN ${constant-default} IS NOT NULL THEN 'constant' ELSE 'expression' END,
       if(column_default LIKE 'nextval(%', NULL, coalesce(${constant-default}, column_default))
FROM ${described-columns}

--: catalog-references
SELECT child, constraint_index, constraint_name, referring, schema_name, parent, held, NULL, NULL, ''
FROM ${foreign-keys} WHERE child IN (${names}) ORDER BY child, constraint_index, position

--: catalog-extras
SELECT table_name, 'check', constraint_name, NULL FROM duckdb_constraints()
WHERE ${chosen} AND constraint_type = 'CHECK'
UNION
SELECT table_name, 'index', index_name, NULL FROM ${index-parts} WHERE column_name IS NULL

--: catalog-names = SELECT 'index', index_name FROM duckdb_indexes() WHERE ${in-file}

-- Values that other engines' types may not hold

--: observe.float
concat_ws(' ', if(bool_or(isnan(${column})), 'nan', NULL), if(bool_or(isinf(${column})), 'infinity', NULL),
          if(bool_or(${column} = 0 AND signbit(${column})), 'minus-zero', NULL))
--: observe.double = ${observe.float}
--: observe.text
concat_ws(' ', if(bool_or(contains(${text}, chr(0))), 'nul', NULL), 'length=' || coalesce(max(length(${text})), 0))
--: observe.decimal
concat_ws(' ', 'scale=' || coalesce(max(length(rtrim(split_part(${text}, '.', 2), '0'))), 0),
          'whole=' || coalesce(max(length(ltrim(split_part(${text}, '.', 1), '-'))), 0))
--: observe.time = 'scale=' || coalesce(max(length(regexp_extract(${text}, '\.(\d+)', 1))), 0)
--: observe.date
concat_ws(' ', if(bool_or(isinf(${column})), 'infinity', NULL),
          if(bool_or(isfinite(${column}) AND year(${column}) NOT BETWEEN 1 AND 9999), 'any-year', NULL))
--: observe.timestamp = concat_ws(' ', ${observe.date}, ${observe.time})

-- Types

--: any-text = VARCHAR; variant=text nul
--: types = ${any-text}
--: types.boolean = BOOLEAN; variant=boolean
--: types.integer
SMALLINT; variant=integer bits=16
INTEGER; variant=integer.plain bits=32
BIGINT; variant=integer.plain bits=64
${types.decimal}
--: types.decimal
DECIMAL(#precision,#scale); variant=decimal precision=38 scale=38
DECIMAL(38,9); variant=decimal precision=38 scale=9 if-it-fits
${any-text}
--: types.float = FLOAT; variant=float nan infinity
--: types.double = DOUBLE; variant=double nan infinity
--: types.binary = BLOB; variant=binary
--: types.date
DATE; variant=date infinity any-year
${any-text}
--: types.time
TIME; variant=time scale=6 minimum=0 maximum=86400 if-it-fits
${any-text}
--: types.timestamp
TIMESTAMP; variant=timestamp scale=6 infinity any-year
${any-text}
--: types.timestamp.zoned
TIMESTAMP WITH TIME ZONE; variant=timestamp.zoned scale=6 infinity any-year
${any-text}
--: types.timestamp.instant = ${types.timestamp.zoned}
--: types.uuid = UUID; variant=uuid
--: types.json = JSON; variant=json long-numbers

-- Changes

--: set-default = ALTER TABLE ${table} ALTER COLUMN ${column} SET DEFAULT ${default}
--: add-index = CREATE INDEX ${name} ON ${table} (${columns})
--: add-unique = CREATE UNIQUE INDEX ${name} ON ${table} (${columns})
--: add-foreign-key-refusal = DuckDB cannot add a foreign key to a table

--: widen = ALTER TABLE ${table} ALTER COLUMN ${column} TYPE ${new-type}
--: widen-refusal
$[${?indexed}DuckDB cannot change the type of an indexed column$|${?same-family}$|${?more-general}$|DuckDB would have to convert the values to another kind$]
