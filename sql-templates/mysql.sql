-- MySQL 8 and later.

--: extends = standard
--: engine = mysql
--: quote = `
--: statement-limit = 16777216
--: statement-limit-name = the server's max_allowed_packet

-- MySQL scans the table for (a, b) >= (x, y).
--: row-comparisons =

-- Sessions

--: facts
SELECT CONCAT('statement-limit=', @@max_allowed_packet), CONCAT('implied-schema=', DATABASE()),
       ${log-fact} LIMIT 1

-- The mode is strict, yet admits the zero dates and zero ids that a source may hold.
--: session
SET NAMES utf8mb4, time_zone = '+00:00',
    sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO',
    foreign_key_checks = 1, unique_checks = 1, sql_safe_updates = 0, sql_auto_is_null = 0,
    innodb_lock_wait_timeout = 10, lock_wait_timeout = 10

-- A server's sql_select_limit would cut results short without a word.
--: session-write
${session}, autocommit = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1,
    net_write_timeout = 600${tuning}
--: session-read
${session-write}, tmp_table_size = 64 << 20, max_heap_table_size = 64 << 20,
    group_concat_max_len = 8 << 20, ${read-only}
--: read-only = SESSION transaction_read_only = 1
--: tuning = , max_sort_length = 2048, range_optimizer_max_mem_size = 64 << 20

-- The catalog

--: catalog-tables
SELECT table_schema, table_name, CAST(table_schema AS BINARY) <=> CAST(DATABASE() AS BINARY),
       IF(table_type LIKE '%VIEW', 'view', 'table'),
       CONCAT_WS(' ',
           IF(engine IN ('MyISAM', 'MRG_MyISAM', 'Aria', 'MEMORY', 'CSV', 'ARCHIVE'), 'unlinkable', NULL),
           IF(create_options LIKE '%partitioned%' OR engine = 'MEMORY', 'costly-ranges', NULL)),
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
      FROM information_schema.columns c
      WHERE table_schema = ${schema} AND table_name IN (${names})) AS described
ORDER BY ordinal_position
--: float-traits = minus-zero

--: catalog-indexes
SELECT table_name, index_name, index_name = 'PRIMARY', non_unique = 0, column_name
FROM information_schema.statistics
WHERE table_schema = ${schema} AND table_name IN (${names})
  AND index_type NOT IN ('FULLTEXT', 'SPATIAL')
ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index

-- The catalog hides the columns that the account has no privilege on.
--: check-columns = SELECT * FROM ${table} LIMIT 0

-- Reading

-- A FLOAT prints only six digits until it is widened. Text that would not come back from Unicode
-- as the same bytes is read as 0xFF, the name of its character set, and those bytes.
--: read = $[${?lossy}${text}$|${column}$]
--: read.integer = ${column}$[${?zerofill} + 0$]
--: read.integer.year = ${column} + 0
--: read.decimal = ${column}$[${?zerofill} + 0$]
--: read.float = ${column} * 1e0
--: read.double = ${column} * 1e0
--: read.binary.structured = CAST(${column} AS BINARY)
--: read.bits = LPAD(BIN(${column}), ${length}, '0')

--: unicode = CONVERT(${column} USING utf8mb4)
--: text
$[${?lossy}IF(CAST(CONVERT(${unicode} USING ${charset}) AS BINARY) = CAST(${column} AS BINARY),
   CAST(${unicode} AS BINARY), CONCAT(X'ff', '${charset}', CAST(${column} AS BINARY)))$|${?recoded}${unicode}$|${read}$]

-- MySQL rounds a computed double to 22 characters when it makes a text of it, except in JSON.
--: real-text = TRIM(TRAILING '.0' FROM CAST(${read} AS JSON))
--: text.float = ${real-text}
--: text.double = ${real-text}

--: group = $[${?charset}CAST(${column} AS BINARY)$|${read}$]

-- A sort is several times as fast as a table of all the keys, but sees only max_sort_length bytes.
--: duplicate
SELECT $[${?short}SQL_BIG_RESULT $]${list} FROM ${relation}$[ WHERE ${where}$]
GROUP BY ${groups} HAVING count(*) > 1 LIMIT 1

-- Portable hashes

--: without-zeros = $[${?scale}TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM ${read}))$|${read}$]
--: form.exact = $[${?charset}${column}$|${text}$]
--: form.number.decimal = $[${?same-scale}${read}$|${without-zeros}$]
--: form.number.bits = ${column} + 0
--: form.time.time = ${without-zeros}
--: form.timestamp.timestamp = ${without-zeros}
--: form.timestamp.date = CONCAT(${column}, ' 00:00:00')
--: form.uuid.text = LOWER(${text})
--: form.uuid.char = LOWER(${text})
--: form.uuid.binary
LOWER(INSERT(INSERT(INSERT(INSERT(HEX(${column}), 21, 0, '-'), 17, 0, '-'), 13, 0, '-'), 9, 0, '-'))
--: form.bytes = LOWER(HEX(${text}))

-- CONCAT() gives NULL if any part is, or if the result would exceed max_allowed_packet. So only the
-- column's own NULL is replaced; any other makes the row a suspect. The explicit collation of the
-- first part has every other part joined as the bytes that it is.
--: or-empty = $[${?nullable}IF(${column} IS NULL, '', ${value})$|${value}$]
--: frame-plain = ${or-empty}, ','
--: frame-sized
$[${?nullable}IF(${column} IS NULL, '', LENGTH(${value}))$|LENGTH(${value})$], ':', ${or-empty}
--: framed = CONCAT(_binary'${salt}' COLLATE `binary`, ${list})
--: hash-sha256 = CAST(CONV(LEFT(SHA2(${framed}, 256), 15), 16, 10) AS SIGNED)
--: hash-weak = CRC32(${framed})

--: checked = IFNULL(${hash}, ${poison})

-- MySQL calls the least BIGINT, divided by 1, out of range.
--: segment-by-range = ${column}$[${!single} DIV ${size}$]
--: digest
SELECT CONCAT(${segment}, ' ', COUNT(*), ' ', CONV(SUM(${hash}) % 1152921504606846976, 10, 16))
FROM ${source}$[ WHERE ${where}$] ${grouping}
--: range-cost = 50

-- Runs. CONCAT_WS() and GROUP_CONCAT() skip NULL, which must not hide a value that was too long to
-- make. GROUP_CONCAT() also cuts its text short with a mere warning, so a text that is anywhere near
-- the limit gets the poison: INSERT() past the end does nothing. And it silently cuts each row to the
-- length that the server has foreseen, which may be too little. That of REPEAT() cannot be foreseen.
--: field-plain
$[${?bare}${!nullable}${value}$|IFNULL(${value}, IF(${column} IS NULL, '', ${poison}))$]
--: field-sized
$[${?bare}${!nullable}LENGTH(${value})$|IFNULL(LENGTH(${value}), IF(${column} IS NULL, '', ${poison}))$],${value}
--: fields = CONCAT_WS(_binary',' COLLATE `binary`,${list})
--: whole-row = IFNULL(${row},REPEAT(${poison},${column}=${column}))
--: digest-run
SELECT CONCAT(${segment},' ',COUNT(*),' ',IFNULL(LEFT(SHA2(CONCAT('${salt}',SHA2(INSERT(
GROUP_CONCAT(${whole-row}),
LEAST(@@group_concat_max_len,@@max_allowed_packet) DIV 2,0,${poison}),256)),256),15),${poison}))
FROM ${source} WHERE ${where} $[${?joined}GROUP BY ${segment}$|HAVING COUNT(*) > 0$]

-- Writing

--: concurrent-writers = yes
--: literal-escaped = '${escaped}'
--: literal-real = ${digits}$[${!exponent}e0$]
--: bytes-large = FROM_BASE64('${base64}')
--: literal-encoded
$[${?marked}CONVERT(SUBSTRING(${encoded}, LENGTH('${charset}') + 2) USING ${charset})$|CONVERT(${encoded} USING utf8mb4)$]
--: operand = $[CONVERT(${value} USING ${charset}) COLLATE ${collation}$]

-- Every collation but "binary" calls some different strings equal.
--: guard-bytes
CAST(${column} AS BINARY) = $[${?recoded}CAST(CONVERT(${value} USING ${charset}) AS BINARY)$|${value}$]
--: guard.text = ${guard-bytes}
--: guard.char = ${guard-bytes}
--: guard.json = CAST(${column} AS BINARY) = CAST(CAST(${value} AS JSON) AS BINARY)
--: guard.binary = CAST(${column} AS BINARY) = ${value}
--: guard.integer.year = ${read} = ${value}
--: guard-real = $[${?zero}CONCAT(${read}) = CONCAT(${value})$|${read} = ${value}$]
--: guard.float = ${guard-real}
--: guard.double = ${guard-real}
--: guard-long = SHA2(${text}, 256) = '${sha256}'

-- MySQL skips an UPDATE to a document that it calls equal.
--: json-detour = {}

--: begin = START TRANSACTION
--: delete-some = DELETE FROM ${table} WHERE ${where} LIMIT ${copies}
--: delete-several = DELETE FROM ${table} WHERE ${keys} AND CASE WHEN ${guards} THEN 1 END = 1
--: update-several
UPDATE ${table} SET ${assignments} WHERE ${keys} AND CASE WHEN ${guards} THEN 1 END = 1

-- CASE gives its values one type and one character set. These keep their meaning in it. There is
-- no ELSE with the column, whose own would win; each guard includes the condition of a WHEN.
--: case-of-literals = CASE ${cases} END
--: choice =
--: choice.integer = ${case-of-literals}
--: choice.decimal = ${case-of-literals}
--: choice.double = ${case-of-literals}
--: choice.date = ${case-of-literals}
--: choice.time = ${case-of-literals}
--: choice.timestamp = ${case-of-literals}
--: choice.binary = ${case-of-literals}
--: choice.binary.structured =
--: choice.char = $[${!lossy}${case-of-literals}$]
--: choice.text = $[${!lossy}${!listed}${case-of-literals}$]

-- Scripts. A count that is not the expected one sets a mode that does not exist.

--: script-client = mysql DATABASE < FILE
--: script-start
/*!\C utf8mb4 */;
${session};$[${?is-replica}
SET sql_log_bin = 0;$]

--: script-guarded
${statement};
SET sql_mode = IF(ROW_COUNT() = ${rows}, @@sql_mode, 'stale row');

--: script-count = SET sql_mode = IF((${statement}) = ${rows}, @@sql_mode, 'stale row');
