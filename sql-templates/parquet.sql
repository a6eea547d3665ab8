-- Parquet files, which DuckDB reads through the views that src/db/drivers/parquet-views.c creates.

--: extends = duckdb
--: lists-all-schemas =
--: text-order = 'bytes'
--: float-words = nan infinity minus-zero
--: snapshot-now-refusal = Parquet files have no snapshots
--: snapshot-forms = no snapshot, and a copy of the files if they may change meanwhile

-- A copy in the schema "sorted" hides the view of the same name. DuckDB keeps the least and the
-- greatest key of each block, and moves blocks to the temporary folder if memory is short.
--: session-read = ${utc}; SET search_path = 'sorted,main'
--: sorted-copy = CREATE TABLE IF NOT EXISTS sorted.${table} AS SELECT * FROM main.${table} ORDER BY ${key}

-- Creating the views

-- DuckDB reads a decimal of over 38 digits as a double, and drops the nanoseconds of a zoned
-- timestamp and of a time; see src/db/drivers/parquet-nanoseconds.h.
-- An aggregate with ORDER BY would leak memory when a part cannot be read.
--: describe-parts
SELECT file_name,
       array_to_string(list_sort(list(concat_ws(' ', name, duckdb_type,
           if(is_truncated, '(nanoseconds)', NULL), if(type = 'INT96', '(INT96)', NULL)))), ', '),
       any_value(name) FILTER (precision > 38),
       count(*) FILTER (is_truncated),
       string_agg(format('CAST("{0}" AS TIME_NS) AS "{0}"', replace(name, '"', '""')), ', ')
           FILTER (is_truncated AND logical_type LIKE 'TimeType%'),
       count(*) FILTER (type = 'INT96')
FROM (SELECT *, logical_type LIKE '%NanoSeconds%' AND duckdb_type NOT LIKE '%_NS' AS is_truncated
      FROM parquet_schema([${parts}]) WHERE column_id > 0)
GROUP BY file_name

-- It also drops those of the type INT96. Spark has none to write. In another writer's file, such a
-- value is read as bytes, of which the first six are the nanoseconds of the day, lowest first.
--: int96-columns
SELECT name FROM parquet_schema([${parts}]) WHERE type = 'INT96' AND file_name NOT IN (
    SELECT file_name FROM parquet_kv_metadata([${parts}])
    WHERE key = 'org.apache.spark.sql.parquet.row.metadata')
--: int96-nanoseconds
SELECT 1 FROM (SELECT hex(CAST(${name} AS BLOB)) AS h, typeof(${name}) AS type FROM ${read-parts})
WHERE type <> 'BLOB'
   OR CAST('0x' || h[11:12] || h[9:10] || h[7:8] || h[5:6] || h[3:4] || h[1:2] AS BIGINT) % 1000 > 0
LIMIT 1

--: read-parts
read_parquet([${parts}], hive_partitioning = false$[${?names}, filename = 'tablemend_part'$])
--: part-columns = SELECT column_name FROM (DESCRIBE SELECT * FROM ${read-parts})
--: zoned-columns
SELECT column_name FROM (DESCRIBE SELECT * FROM ${read-parts}) WHERE column_type = 'TIMESTAMP WITH TIME ZONE'

--: mark-column = COMMENT ON COLUMN ${name}.${quoted} IS '${word}'
--: column-origin = comment

--: create-view
CREATE VIEW ${name} AS
SELECT *$[${?names} EXCLUDE (tablemend_part)$]$[ REPLACE (${casts})$] FROM ${read-parts}$[
JOIN (SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (VALUES ${rows}) AS partitions (tablemend_part, ${names}))
USING (tablemend_part)$]

-- Partition columns. A cast alone would round 1.5 to an integer.
--: with-casts = (SELECT * REPLACE (${casts}) FROM ${table}) AS ${alias}
--: partition-cast = CAST(${column} AS ${type}) AS ${column}
--: partition-cast.integer
CASE WHEN ${column} IS NULL OR regexp_full_match(${column}, '[-+]?[0-9]+([.]0+)?') THEN CAST(${column} AS BIGINT)
     WHEN lower(${column}) IN ('true', 'false') THEN CAST(lower(${column}) = 'true' AS BIGINT)
     ELSE error(concat('the value "', ${column}, '" in the name of a folder is not an integer')) END AS ${column}

--: create-failing-view
CREATE VIEW ${name} AS SELECT 1 AS unreadable WHERE error(${problem});
COMMENT ON VIEW ${name} IS 'unreadable'
--: check-columns = SELECT 1 FROM ${relation} LIMIT 1

-- A value as a CSV file would have it, for src/csv/parquet-copy.c.
--: file-field = ${text}
--: file-field.binary = '0x' || ${text}
--: file-field.timestamp = $[${?in-utc}${file-field.timestamp.zoned}$|${text}$]
--: file-field.timestamp.zoned = regexp_replace(${text}, '\d$', '\0Z')

-- The catalog

--: catalog-tables
SELECT schema_name, view_name, 1, 'table', coalesce(comment, ''), NULL
FROM duckdb_views() WHERE ${in-file} AND NOT internal$[ AND schema_name = ${schema}$]
--: catalog-indexes =
