-- The queries that list tables, columns and indexes.

--: catalog-tables
SELECT table_schema, table_name, CAST(table_schema AS BINARY) <=> CAST(DATABASE() AS BINARY),
       IF(table_type LIKE '%VIEW', 'view', 'table'),
       CONCAT_WS(' ',
           IF(engine IN ('MyISAM', 'MRG_MyISAM', 'Aria', 'MEMORY', 'CSV', 'ARCHIVE'), 'unlinkable', NULL),
           IF(create_options LIKE '%partitioned%' OR engine = 'MEMORY', 'costly-ranges', NULL),
           IF(table_type = 'SYSTEM VERSIONED', 'system-versioned', NULL)),
       table_rows
FROM information_schema.tables
WHERE table_schema = $[${schema}$|DATABASE()$] AND table_type NOT IN ('SEQUENCE', 'TEMPORARY')

-- "recoded" text is not stored as UTF-8. In a "lossy" character set, some byte sequences have no
-- Unicode form, or share one.
--: catalog-columns
SELECT table_name, column_name, column_type,
       CASE WHEN data_type = 'year' THEN 'integer.year'
            WHEN bits IS NOT NULL THEN 'integer'
            WHEN data_type IN ('decimal', 'float', 'double', 'char', 'date', 'time', 'uuid', 'json')
                 THEN data_type
            WHEN data_type = 'bit' THEN 'bits'
            WHEN data_type IN ('datetime', 'timestamp') THEN 'timestamp'
            WHEN data_type IN ('enum', 'set') THEN CONCAT('text.', data_type)
            WHEN data_type LIKE 'inet%' THEN 'other'
            WHEN character_set_name <> 'binary' THEN 'text'
            WHEN data_type REGEXP 'binary|blob' THEN 'binary'
            WHEN data_type REGEXP 'geom|point|line|polygon|vector' THEN 'binary.structured'
            ELSE 'other' END,
       CONCAT_WS(' ', 'nul any-day ${float-traits}',
           IF(is_nullable = 'YES', 'nullable', NULL),
           IF(extra REGEXP '(VIRTUAL|STORED|PERSISTENT) GENERATED', 'generated', NULL),
           IF(extra LIKE '%on update%', 'stamped', NULL),
           IF(privileges LIKE '%select%', NULL, 'unreadable'),
           IF(data_type IN ('binary', 'bit'), 'fixed', NULL),
           IF(data_type IN ('enum', 'set'), 'listed', NULL),
           IF(column_type LIKE '%zerofill', 'zerofill', NULL),
           IF(character_set_name NOT IN ('utf8mb4', 'binary'), 'recoded', NULL),
           IF(character_set_name NOT REGEXP '^(utf|latin1|binary)', 'lossy', NULL)),
       NULLIF(character_set_name, 'binary'), NULLIF(collation_name, 'binary'),
       CASE WHEN bits IS NOT NULL THEN 'number.integer'
            WHEN data_type = 'decimal' THEN 'number'
            WHEN data_type IN ('binary', 'varbinary') THEN 'bytes'
            WHEN data_type IN ('date', 'datetime', 'timestamp') THEN 'date'
            WHEN data_type IN ('char', 'varchar') THEN CONCAT('mysql ', collation_name)
            WHEN data_type IN ('float', 'double', 'time', 'uuid', 'inet4', 'inet6')
                 THEN CONCAT_WS(' ', 'mysql', data_type, VERSION()) END,
       CASE WHEN data_type = 'bit' THEN numeric_precision
            WHEN data_type NOT IN ('enum', 'set', 'vector') THEN character_maximum_length END,
       IF(data_type IN ('decimal', 'float', 'double') AND numeric_scale IS NOT NULL,
          numeric_precision, NULL),
       CASE WHEN data_type IN ('decimal', 'float', 'double') THEN numeric_scale
            WHEN data_type IN ('time', 'datetime', 'timestamp') THEN datetime_precision END,
       CASE WHEN data_type = 'time' THEN '-3020400'
            WHEN column_type LIKE '%unsigned%' AND numeric_precision > 0 THEN '0'
            ELSE CONCAT('-', 1 << (bits - 1)) END,
       CASE WHEN data_type = 'time' THEN '3020400'
            ELSE CONCAT(~0 >> (64 - bits + (column_type NOT LIKE '%unsigned%'))) END
FROM (SELECT c.*, CASE data_type WHEN 'tinyint' THEN 8 WHEN 'smallint' THEN 16
                      WHEN 'mediumint' THEN 24 WHEN 'int' THEN 32 WHEN 'bigint' THEN 64 END AS bits
      FROM $[${results}$|information_schema.columns$] c
      WHERE table_schema = ${schema} AND table_name IN (${names})) AS described
ORDER BY ordinal_position
--: float-traits = minus-zero

--: catalog-indexes
SELECT table_name, index_name, index_name = 'PRIMARY', non_unique = 0, column_name
FROM information_schema.statistics
WHERE table_schema = ${schema} AND table_name IN (${names})
  AND index_type NOT IN ('FULLTEXT', 'SPATIAL')
ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index

-- The catalog hides the tables and columns on which the account has no privilege, so these
-- statements tell hidden from missing. Any privilege on a table or on its database is enough for
-- SHOW CREATE TABLE to report whether the table exists.
--: check-table = SHOW CREATE TABLE ${table}
--: check-columns = SELECT * FROM ${table} LIMIT 0
