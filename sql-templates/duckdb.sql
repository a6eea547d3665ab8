-- DuckDB 1.5 and later.

--: extends = standard
--: engine = duckdb
--: implied-schema = main
--: lists-all-schemas = yes
--: statement-limit = 100000000
--: statement-limit-name = tablemend's limit for DuckDB

-- DuckDB's indexes find single keys, but no ranges.
--: swept = yes

-- It skips the blocks whose least and greatest value lie outside a range. That helps if the blocks'
-- ranges overlap little. A small table is quick to compare in any way.
--: is-sorted
SELECT CAST(sum(rows) >= 20000 AND max(high) - min(low) < 2 * sum(rows)
            AND sum(high - low) < 4 * sum(rows) AS INTEGER)
FROM (SELECT count(*) AS rows, CAST(min(k) AS DOUBLE) AS low, CAST(max(k) AS DOUBLE) AS high
      FROM (SELECT ${column} AS k, row_number() OVER () AS n FROM ${relation}) GROUP BY n // 4096)

-- Opening a file. Each thread needs its own share of the memory. parquet.sql uses the schema.

--: instance-settings
SET memory_limit = '512MB';
SET threads = least(current_setting('threads'), 4);
SET enable_external_file_cache = false;
CREATE SCHEMA sorted

-- A view in the file could otherwise read other files, or the network.
--: attach
ATTACH $[${path}$|':memory:'$] AS tablemend_file (TYPE duckdb$[${?path}${!written}, READ_ONLY$]);
SET enable_external_access = false

-- Sessions

--: facts = SELECT NULL
--: utc = SET TimeZone = 'UTC'; SET Calendar = 'gregorian'
--: session-read = USE tablemend_file; ${utc}
--: session-write = ${session-read}

--: snapshot-begin
BEGIN;
SELECT count(*) FROM duckdb_tables()
--: snapshot-recover = SELECT 1

-- The catalog

--: in-file = database_name = current_database()
--: chosen = ${in-file} AND schema_name = ${schema} AND table_name IN (${names})

--: catalog-tables
SELECT schema_name, table_name, CAST(schema_name = 'main' AS INTEGER), 'table',
       'enforces-keys' || if(regexp_matches(sql, '(?i)[ ("]rowid"? '), ' hides-rowid', ''), estimated_size
FROM duckdb_tables() WHERE ${in-file}$[ AND schema_name = ${schema}$]
UNION ALL
SELECT schema_name, view_name, CAST(schema_name = 'main' AS INTEGER), 'view', '', NULL
FROM duckdb_views() WHERE ${in-file} AND NOT internal$[ AND schema_name = ${schema}$]

-- Only a table's statement tells a generated column from one with a default.
--: is-generated
column_default IS NOT NULL AND contains(replace(regexp_replace(coalesce(sql, ''), '\(', ', '), '"', ''),
    replace(', ' || column_name || ' ' || data_type || ' GENERATED ALWAYS AS(', '"', ''))

--: described-columns
(SELECT table_name, column_name, column_index, data_type, is_nullable, column_default, comment,
        numeric_precision, numeric_scale, ${is-generated} AS is_generated,
        CASE WHEN regexp_full_match(data_type, '((TINY|SMALL|BIG)INT|INTEGER|VARCHAR)\[\]') THEN 'other.array'
             WHEN regexp_matches(data_type, '^(STRUCT|MAP|UNION)\(|\]$') THEN 'json.nested'
             WHEN data_type IN ('INTEGER', 'BIGINT') THEN 'integer.plain'
             WHEN regexp_full_match(data_type, 'U?(TINY|SMALL|BIG|HUGE)INT|UINTEGER') THEN 'integer'
             WHEN data_type LIKE 'DECIMAL(%' THEN 'decimal'
             WHEN data_type LIKE 'ENUM(%' THEN 'text.enum'
             WHEN data_type IN ('BOOLEAN', 'FLOAT', 'DOUBLE', 'DATE', 'UUID', 'JSON') THEN lower(data_type)
             WHEN data_type IN ('TIME', 'TIME_NS') THEN 'time'
             WHEN regexp_full_match(data_type, 'TIMESTAMP(_[MN]?S)?') THEN 'timestamp'
             WHEN data_type = 'TIMESTAMP WITH TIME ZONE' THEN 'timestamp.zoned'
             WHEN data_type = 'VARCHAR' THEN 'text'
             WHEN data_type = 'BLOB' THEN 'binary'
             ELSE 'other' END AS variant
 FROM $[${results}$|duckdb_columns() LEFT JOIN (SELECT table_oid, sql FROM duckdb_tables()) USING (table_oid)
 WHERE ${chosen}$])

-- The catalog does not show a column's collation, so the order of text is unknown.
--: text-order = NULL

-- DuckDB's compression and its UPDATE take -0 for 0, so a table cannot be relied on to keep it.
--: float-words = nan infinity

--: column-origin = NULL
--: catalog-columns
SELECT table_name, column_name, data_type, variant,
       concat_ws(' ', if(is_nullable, 'nullable', NULL), if(is_generated, 'generated', NULL),
           ${column-origin},
           if(data_type = 'VARCHAR[]', 'quotes-elements', NULL),
           if(variant = 'decimal' AND numeric_precision = numeric_scale, 'only-fraction', NULL),
           CASE WHEN variant IN ('float', 'double') THEN '${float-words}'
                WHEN data_type = 'TIMESTAMP_NS' THEN 'infinity'
                WHEN variant = 'date' OR variant LIKE 'timestamp%' THEN 'infinity any-year'
                WHEN variant LIKE 'json%' THEN 'long-numbers'
                WHEN variant = 'text' THEN 'nul' END),
       NULL, NULL,
       CASE WHEN variant LIKE 'integer%' THEN 'number.integer' WHEN variant = 'decimal' THEN 'number'
            WHEN variant = 'date' OR variant LIKE 'timestamp%' THEN 'date'
            WHEN variant = 'text' THEN ${text-order} END,
       NULL, if(variant = 'decimal', numeric_precision, NULL),
       CASE WHEN variant = 'decimal' THEN numeric_scale
            WHEN variant LIKE 'time%' THEN CASE split_part(data_type, '_', 2)
                WHEN 'S' THEN 0 WHEN 'MS' THEN 3 WHEN 'NS' THEN 9 ELSE 6 END END,
       if(variant = 'time', '0', least_value), if(variant = 'time', '86400', greatest_value)
FROM ${described-columns} LEFT JOIN (VALUES
    ('TINYINT', '-128', '127'), ('UTINYINT', '0', '255'),
    ('SMALLINT', '-32768', '32767'), ('USMALLINT', '0', '65535'),
    ('INTEGER', '-2147483648', '2147483647'), ('UINTEGER', '0', '4294967295'),
    ('BIGINT', '-9223372036854775808', '9223372036854775807'), ('UBIGINT', '0', '18446744073709551615'),
    ('HUGEINT', '-170141183460469231731687303715884105728', '170141183460469231731687303715884105727'),
    ('UHUGEINT', '0', '340282366920938463463374607431768211455')
) AS limits (data_type, least_value, greatest_value) USING (data_type)
ORDER BY table_name, column_index

-- A row for each column or expression of each key and index. The catalog lists an index's parts as
-- SQL, in which a name may be quoted.
--: index-parts
(SELECT table_name, constraint_name AS index_name, constraint_type = 'PRIMARY KEY' AS is_primary,
        true AS is_unique, position, column_name, NULL AS expression
 FROM duckdb_constraints(), unnest(constraint_column_names) WITH ORDINALITY AS parts (column_name, position)
 WHERE ${chosen} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE')
 UNION ALL
 SELECT table_name, index_name, false, is_unique, position, column_name,
        if(column_name IS NULL, part, NULL)
 FROM (SELECT * FROM duckdb_indexes(), unnest(CAST(expressions AS VARCHAR[])) WITH ORDINALITY AS parts (part, position)
       WHERE ${chosen}) AS i
 LEFT JOIN (SELECT table_oid, column_name FROM duckdb_columns()) AS c ON c.table_oid = i.table_oid
      AND lower(part) IN (lower(column_name), '"' || replace(lower(column_name), '"', '""') || '"'))

--: catalog-indexes
SELECT table_name, index_name, CAST(is_primary AS INTEGER), CAST(is_unique AS INTEGER), column_name
FROM ${index-parts} ORDER BY table_name, NOT is_primary, index_name, position

-- Reading

--: lock =
--: printed = CAST(${column} AS VARCHAR)
--: text = ${printed}
--: text.text = (${column} COLLATE "binary")
--: text.text.enum = ${printed}
--: text.decimal = $[${?only-fraction}regexp_replace(${printed}, '^(-?)\.', '\10.')$|${printed}$]
--: text.binary = lower(hex(${column}))
--: text.json.nested = CAST(to_json(${column}) AS VARCHAR)
--: text.float
CASE WHEN isfinite(${column}) THEN ${printed} WHEN isnan(${column}) THEN 'NaN' ELSE replace(${printed}, 'inf', 'Infinity') END

-- DuckDB writes (BC) before the time, and PostgreSQL BC after it. A cast from a zoned timestamp
-- would use the slow calendar of ICU.
--: text.date
if(${column} < DATE '0001-01-01', regexp_replace(${printed}, ' \(BC\)(.*)', '\1 BC'), ${printed})
--: text.timestamp = $[${?any-year}${text.date}$|${printed}$]
--: printed-in-utc = CAST(make_timestamp(epoch_us(${column})) AS VARCHAR)
--: text.timestamp.zoned
CASE WHEN isinf(${column}) THEN ${printed} WHEN ${column} >= TIMESTAMPTZ '0001-01-01 00:00:00+00' THEN ${printed-in-utc}
     ELSE regexp_replace(${printed-in-utc}, ' \(BC\)(.*)', '\1 BC') END

-- A list of integers or strings is spelled as PostgreSQL spells an array.
--: array-element
$[${?quotes-elements}if(regexp_matches(e, '^(?i:null)?\z|[{},"\\\s\v]'), '"' || regexp_replace(e, '["\\]', '\\\0', 'g') || '"', e)$|CAST(e AS VARCHAR)$]
--: text.other.array
('{' || array_to_string(list_transform(${column}, lambda e: coalesce(${array-element}, 'NULL')), ',') || '}')

-- DuckDB prints some doubles wrongly, such as 2^81 as 2^82, so the driver prints them.
--: read = ${text}
--: read.integer.plain = ${column}
--: read.double = ${column}
--: read.binary = ${column}

-- Portable hashes. The functions are in src/db/drivers/duckdb-functions.c.

-- Formats a double as PostgreSQL does. Only large ones are printed wrongly, and need the check.
--: as-double = CAST(${column} AS DOUBLE)
--: shortest
CASE WHEN abs(${column}) < 1e15 THEN regexp_replace(CAST(${as-double} AS VARCHAR), '\.0$', '')
     WHEN NOT isfinite(${column}) THEN ${text.float}
     WHEN TRY_CAST(CAST(${as-double} AS VARCHAR) AS DOUBLE) = ${as-double} THEN replace(CAST(${as-double} AS VARCHAR), 'e+', 'e')
     ELSE replace(printf('%.17g', ${as-double}), 'e+', 'e') END
--: text.double = ${shortest}
--: without-zeros = if(contains(${text}, '.'), rtrim(rtrim(${text}, '0'), '.'), ${text})

--: form.number.boolean = CAST(CAST(${column} AS INTEGER) AS VARCHAR)
--: form.number.decimal = $[${?same-scale}${text}$|${without-zeros}$]
--: form.number.float = ${shortest}
--: form.number.double = ${shortest}
--: form.timestamp.date = ${text} || ' 00:00:00'
--: form.uuid.text = lower(${text})
--: form.bytes = lower(hex(encode(${text})))
--: form.bytes.binary = ${text}

-- concat() skips NULL, so a NULL becomes a bare "," or ":".
--: frame-plain = ${value}, ','
--: frame-sized = strlen(${value}), ':', ${value}
--: frames = $[${?several}concat(${list})$|${list}$]
--: hash-sha256 = tablemend_sha256('${salt}', concat(${list}))

--: checked = coalesce(${hash}, ${poison})
--: segment-by-range = ${column} // ${size}
--: spread-integer
$[(${spread} * 1000003 + abs(CAST(${column} % 4294967291 AS BIGINT))) % 4294967291$|abs(CAST(${column} % 4294967291 AS BIGINT))$]
--: digest
SELECT concat(tablemend_segment, ' ', count(*), ' ', hex(CAST(sum(tablemend_hash) % 1152921504606846976 AS BIGINT)))
FROM (SELECT ${segment} AS tablemend_segment, ${hash} AS tablemend_hash FROM ${relation}$[ WHERE ${where}$])
GROUP BY tablemend_segment
--: extent = SELECT CAST(min(${column}) AS VARCHAR), CAST(max(${column}) AS VARCHAR) FROM ${relation}
--: count-and-extent
SELECT count(*), CAST(min(${column}) AS VARCHAR), CAST(max(${column}) AS VARCHAR) FROM ${relation}

-- Concatenated digests. The texts cannot move to the temporary folder, so a long row gets the poison.
-- Sorting is slow, and another order only flags a segment, so the rows are joined as they are stored.
-- The LIMIT keeps them in one thread, and so in that order.
--: field-plain = coalesce(${value}, '')
--: field-sized = concat(strlen(${value})), ${value}
--: fields = concat_ws(',', ${list})
--: digest-run
SELECT concat(segment, ' ', count(*), ' ', hex(tablemend_concatenated('${salt}',
           string_agg(if(strlen(fields) < 512, fields, '${poison}'), ','))))
FROM (SELECT ${segment}, ${row} FROM ${relation} WHERE ${where} LIMIT 1000000000000) AS run (segment, fields)
GROUP BY segment

-- Literals

--: literal-character = chr(${code})
--: literal-encoded = decode(${encoded})
--: bytes-hex = unhex('${hex}')
--: literal-real = '${digits}'
--: literal-typed = CAST(${string} AS ${type})
--: literal-typed.integer.plain =
--: literal-typed.text =
--: literal-typed.binary =

-- A cast would silently drop a BC that comes last.
--: literal-typed.date
CAST($[${?is-bc}regexp_replace(${string}, '^(\S+)(.*) BC$', '\1 (BC)\2')$|${string}$] AS ${type})
--: literal-typed.timestamp = ${literal-typed.date}

-- These casts may round a value or drop a part of it, so the result must give the text back.
--: cannot-rebuild = error('this value does not fit its column exactly: ' || tablemend_text)
--: nested-value = CAST(CAST(tablemend_text AS JSON) AS ${type})
--: literal-typed.json.nested
list_transform([${string}], lambda tablemend_text:
  if(CAST(to_json(${nested-value}) AS VARCHAR) = CAST(json(tablemend_text) AS VARCHAR), ${nested-value}, ${cannot-rebuild}))[1]
--: literal-typed.other.array
CAST(list_transform([${string}], lambda tablemend_text: if(regexp_matches(tablemend_text, '^\{[^{]'),
  list_transform(regexp_extract_all(tablemend_text[2:-2], '(?s)"(?:[^"\\]|\\.)*"|[^,]+'), lambda e:
    if(e[1] = '"', regexp_replace(e[2:-2], '(?s)\\(.)', '\1', 'g'), nullif(e, 'NULL'))), ${cannot-rebuild}))[1] AS ${type})

-- Writing

--: guard.text = ${text} = ${value}
--: guard.float = ${column} = ${value}$[${?zero} AND signbit(${column}) = signbit(${value})$]
--: guard.double = ${guard.float}
--: guard.json = ${printed} = CAST(${value} AS VARCHAR)
--: guard.json.nested = ${text} = CAST(to_json(${value}) AS VARCHAR)
--: guard.other = ${guard.json}

--: delete-several = DELETE FROM ${relation} WHERE ${keys} AND CASE WHEN ${guards} THEN 1 END = 1
--: update-several
UPDATE ${relation} SET ${assignments} WHERE ${keys} AND CASE WHEN ${guards} THEN 1 END = 1
--: choice = CASE ${cases} ELSE ${column} END

-- A column called rowid would hide the row number, and then match other rows too.
--: delete-some
$[${?hides-rowid}SELECT error('copies of a row cannot be told apart in a table with a column "rowid"')$|DELETE FROM ${table} WHERE rowid IN (SELECT rowid FROM ${table} WHERE ${where} LIMIT ${copies})$]

-- Scripts. No statement can ask how many rows the last one has changed, so they are counted first.

--: script-client = duckdb DATABASE < FILE
--: script-start
.bail on
.mode list
.headers off
${utc};

--: counts-first = yes
--: script-guarded = ${statement};
--: script-count
SELECT error('stale: found ' || n) FROM (${statement}) AS found (n) WHERE n <> ${rows};

--: undo-is-due = getvariable('tablemend_undo')
--: undo-unless = SET VARIABLE tablemend_undo = CAST(NOT (${conditions}) AS INTEGER);
--: undo-if = SET VARIABLE tablemend_undo = CAST(${undo-is-due} = 1 OR (${conditions}) AS INTEGER);
