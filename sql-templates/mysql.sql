-- MySQL 8 and later.

--: extends = standard
--: engine = mysql
--: quote = `
--: statement-limit = 16777216
--: statement-limit-name = the server's max_allowed_packet

-- MySQL scans the table for (a, b) >= (x, y).
--: row-comparisons =

-- Reading

-- A FLOAT prints only six digits unless it is widened to DOUBLE. Text that does not survive a round
-- trip through Unicode is read as 0xFF, the name of its character set, and its raw bytes.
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

-- MySQL rounds a computed double to 22 characters when it converts it to text, except in JSON.
--: real-text = TRIM(TRAILING '.0' FROM CAST(${read} AS JSON))
--: text.float = ${real-text}
--: text.double = ${real-text}

--: group = $[${?charset}CAST(${column} AS BINARY)$|${read}$]

-- Sorting is several times as fast as a temporary table, but compares only max_sort_length bytes.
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

-- CONCAT() returns NULL if any part is NULL, or if the result would exceed max_allowed_packet. Only
-- the column's own NULL is replaced, so any other NULL causes the row to be compared by value. The
-- explicit collation of the first part makes the server join all parts as plain bytes.
--: or-empty = $[${?nullable}IF(${column} IS NULL, '', ${value})$|${value}$]
--: frame-plain = ${or-empty}, ','
--: frame-sized
$[${mask-length}$|${?nullable}IF(${column} IS NULL, '', LENGTH(${value}))$|LENGTH(${value})$], ':', ${or-empty}
--: framed = CONCAT(_binary'${salt}' COLLATE `binary`, ${list})
--: hash-sha256 = CAST(CONV(LEFT(SHA2(${framed}, 256), 15), 16, 10) AS SIGNED)
--: hash-weak = CRC32(${framed})

--: checked = IFNULL(${hash}, ${poison})

-- MySQL reports the lowest BIGINT divided by 1 as out of range, so a size of 1 skips the division.
--: segment-by-range = ${column}$[${!single} DIV ${size}$]
--: digest
SELECT CONCAT(${segment}, ' ', COUNT(*), ' ', CONV(SUM(${hash}) % 1152921504606846976, 10, 16))
FROM ${source}$[ WHERE ${where}$] ${grouping}
--: range-cost = 50

-- Sampled ranges. They are not used on partitions or hash indexes ("costly-ranges"), where each
-- range would search all of them. RAND() has a seed so that a run can be reproduced.
--: sampled-range-cost = $[${!costly-ranges}${range-cost}$]
--: sampled-density = 0.0005
--: sample
SELECT ${list} FROM ${relation} WHERE $[${where} AND $]RAND(1) * ${spacing} < 1
ORDER BY ${order} LIMIT ${limit}
--: sample-plan = EXPLAIN FORMAT = TRADITIONAL ${edge}
--: sample-plan-sorts = Using filesort

-- Concatenated digests. The server can lose text in three ways. In the first two, the poison, a
-- value that differs between the sides, is put in to make the digests differ.
--  * CONCAT_WS() and GROUP_CONCAT() skip the NULL that stands for a value that was too long to build.
--  * GROUP_CONCAT() cuts its text short with only a warning. INSERT() adds the poison to a text that
--    is over half the limit, and does nothing to a shorter one.
--  * GROUP_CONCAT() silently cuts each argument to the length that the server has estimated for it.
--    REPEAT() with a count that is not constant makes that estimate the maximum.
--: concatenated-columns = 48
--: field-plain
$[${?bare}${!nullable}${value}$|${?bare}IFNULL(${value},'')$|IFNULL(${value}, IF(${column} IS NULL, '', ${poison}))$]
--: field-sized
$[${mask-length}$|${?bare}${!nullable}LENGTH(${value})$|${?bare}IFNULL(LENGTH(${value}),'')$|IFNULL(LENGTH(${value}), IF(${column} IS NULL, '', ${poison}))$],${value}
--: fields = CONCAT_WS(_binary',' COLLATE `binary`,${list})
--: whole-row = IFNULL(${row},REPEAT(${poison},${column}=${column}))
--: more-fields = ${row},',',${piece}
--: digest-run
SELECT CONCAT(${segment},' ',COUNT(*),' ',IFNULL(LEFT(SHA2(CONCAT('${salt}',SHA2(INSERT(
GROUP_CONCAT(${row}),
LEAST(@@group_concat_max_len,@@max_allowed_packet) DIV 2,0,${poison}),256)),256),15),${poison}))
FROM ${source}$[ WHERE ${where}$] $[${?joined}GROUP BY ${segment}$|HAVING COUNT(*) > 0$]

-- Writing

--: concurrent-writers = yes
--: literal-escaped = '${escaped}'
--: literal-real = ${digits}$[${!exponent}e0$]
--: bytes-large = FROM_BASE64('${base64}')
--: literal-encoded
$[${?marked}CONVERT(SUBSTRING(${encoded}, LENGTH('${charset}') + 2) USING ${charset})$|CONVERT(${encoded} USING utf8mb4)$]
--: operand = $[CONVERT(${value} USING ${charset}) COLLATE ${collation}$]

-- Every collation but "binary" treats some different strings as equal, so guards compare bytes.
--: guard-bytes
CAST(${column} AS BINARY) = $[${?recoded}CAST(CONVERT(${value} USING ${charset}) AS BINARY)$|${value}$]
--: guard.text = ${guard-bytes}
--: guard.char = ${guard-bytes}
--: guard.json = CAST(${column} AS BINARY) = CAST(CAST(${value} AS JSON) AS BINARY)
--: guard.binary = CAST(${column} AS BINARY) = ${value}
--: guard.integer.year = ${read} = ${value}

-- MySQL 8.0.20 finds a BIT(64) unequal to its own literal if the highest bit is set.
--: operand.bits = CAST(${value} AS UNSIGNED)
--: guard.bits = CAST(${column} AS UNSIGNED) = CAST(${value} AS UNSIGNED)
--: guard-real = $[${?zero}CONCAT(${read}) = CONCAT(${value})$|${read} = ${value}$]
--: guard.float = ${guard-real}
--: guard.double = ${guard-real}
--: guard-long = SHA2(${text}, 256) = '${sha256}'

-- MySQL skips an UPDATE to JSON that it considers equal, so this value is stored in between.
--: json-detour = {}

-- Where every table must have a primary key, a backup gets the table's, or else numbers its rows.
--: backup
CREATE TABLE ${backup}$[${?requires-key} ($[PRIMARY KEY (${key})$|tablemend_row BIGINT AUTO_INCREMENT PRIMARY KEY$])$] AS SELECT ${columns} FROM ${relation}$[ WHERE ${where}$]

-- Strict mode rejects an ENUM's error value, so the statement for such a row runs without it.
--: lenient-mode = sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'
--: lenient-hint = /*+ SET_VAR(${lenient-mode}) */

--: begin = START TRANSACTION
--: delete-some = DELETE FROM ${table} WHERE ${where} LIMIT ${copies}
--: delete-several = DELETE FROM ${table} WHERE ${keys} AND CASE WHEN ${guards} THEN 1 END = 1
--: update-several
UPDATE ${table} SET ${assignments} WHERE ${keys} AND CASE WHEN ${guards} THEN 1 END = 1

-- CASE converts its values to one type and character set, so it is used only for the types that
-- survive that. It has no ELSE, as the column's own type would then prevail. None is needed,
-- because each guard includes the condition of a WHEN.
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

-- Scripts. On an unexpected row count, an invalid sql_mode is set, which raises an error. The
-- client continues after errors under "source" and --force, so each error is also recorded in
-- @failure, and every later transaction is rolled back.

--: script-client = mysql DATABASE < FILE
--: script-start
/*!\C utf8mb4 */;
SET @failure = NULL;
${session};
${script-note-error}$[
${explicit-timestamps};$]$[${?is-replica}
SET ${unlogged};
${script-note-error}$|${?may-be-replica}
${script-perhaps-replica};
${script-note-error}$]

--: script-note-error = SET @failure = IF(@@error_count > 0, 'error', @failure);
--: script-statement
${statement};
${script-note-error}

--: script-guarded
${statement};
SET sql_mode = IF(ROW_COUNT() = ${rows}, @@sql_mode, @failure := 'stale row');

--: script-count
SET sql_mode = IF((${statement}) = ${rows}, @@sql_mode, 'stale row');
${script-note-error}

--: script-readback
SET sql_mode = IF((${statement}) > 0, @@sql_mode, 'the server has altered a value');
${script-note-error}

-- A deadlock ends the transaction, and the statements after it must not then autocommit.
--: script-settings = SET autocommit = 0
--: script-commit
SET @ending = IF(@failure IS NULL, 'DO 0', 'ROLLBACK'); PREPARE ending FROM @ending; EXECUTE ending;
${commit};
SET autocommit = 1

--: unmarked-time = ${column} IS NULL OR CAST(${column} AS CHAR) LIKE '0000-00-00%'
