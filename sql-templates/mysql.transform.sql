-- Expressions, queries, rules and masks.

--: derived = (SELECT ${comment}${list} FROM ${relation}$[ WHERE ${where}$]) AS ${alias}
--: random = \b(rand|uuid)\s*\((?=\s*\))
--: volatile
\b(now|sysdate|cur(date|time)|rand|random_bytes|uuid(_short|_v[47])?|sys_guid|nextval|connection_id)\s*\(|\bunix_timestamp\s*\(\s*\)|\b((current|utc)_(timestamp|date|time)|localtime(stamp)?)\b

-- "catalog-columns" reads these rows in place of information_schema.columns. The driver sees text
-- only after its conversion to utf8mb4, so the server is asked for the character set.
--: result-column
SELECT '' AS table_schema, '' AS table_name, ${position} AS ordinal_position, ${name} AS column_name,
       ${result-type} AS column_type, SUBSTRING_INDEX(SUBSTRING_INDEX(${result-type}, '(', 1), ' ', 1) AS data_type,
       'YES' AS is_nullable, '' AS extra, 'select' AS privileges,
       IF(${result-type} REGEXP 'char|binary', ${size}, NULL) AS character_maximum_length,
       NULLIF(${size}, -1) AS numeric_precision, NULLIF(${digits}, -1) AS numeric_scale,
       NULLIF(${digits}, -1) AS datetime_precision,
       IF(${result-type} REGEXP 'char|text', ${result-charset}, NULL) AS character_set_name,
       IF(${result-type} REGEXP 'char|text', ${result-collation}, NULL) AS collation_name
--: result-charset
REPLACE(CONVERT((SELECT CHARSET(MAX(${quoted})) FROM tablemend_result) USING utf8mb4), 'binary', 'utf8mb4')
--: result-collation
REPLACE(CONVERT((SELECT COLLATION(MAX(${quoted})) FROM tablemend_result) USING utf8mb4), 'binary', 'utf8mb4_bin')
--: result-columns = (WITH tablemend_result AS (SELECT * FROM ${relation} LIMIT 0) ${list})

-- A text gets no COLLATE, which would clash with that of the hash.
--: typed =
--: typed.integer = ${value}
--: typed.decimal = CAST(${value} AS DECIMAL(65$[, ${scale}$]))
--: typed.float = CAST(${value} AS FLOAT)
--: typed.double = CAST(${value} AS DOUBLE)
--: typed.text = CONVERT(${value} USING ${charset})
--: typed.char = CONVERT(${value} USING ${charset})
--: typed.binary = CAST(${value} AS BINARY$[${?fixed}(${length})$])
--: typed.binary.structured =
--: typed.date = CAST(${value} AS DATE)
--: typed.time = CAST(${value} AS TIME$[(${scale})$])
--: typed.timestamp = CAST(${value} AS DATETIME$[(${scale})$])
--: typed.uuid = CAST(${value} AS UUID)
--: typed.json = CAST(${value} AS JSON)

-- Most collations find '' equal to a blank.
--: empty-as-null =
--: empty-as-null.text = $[${!listed}IF(LENGTH(${column}) > 0, ${column}, NULL)$]
--: empty-as-null.char = IF(LENGTH(${column}) > 0, ${column}, NULL)
--: zero-as-null = IF(EXTRACT(YEAR_MONTH FROM ${column}) > 0 OR DAY(${column}) > 0, ${column}, NULL)

-- A sum that must overflow raises the error for a doubtful time. A date that is not on the calendar
-- stays as it is. INTERVAL() compares doubles much faster than integers.
--: zoned-types = ^timestamp
--: zone-march = (TO_DAYS(YEAR(${column}) * 10000 + 301) - 719528)
--: zone-listed-time
TO_SECONDS(${column}) - 62167219200e0 - IF(YEAR(${column}) BETWEEN 2100 AND 9998,
    86400 * (${zone-march} - CAST(ELT(${zone-march} % 7 + 1,${marches}) AS SIGNED)), 0)
--: zone-shift = ELT(INTERVAL(${zone-listed-time},${seconds}) + 1,${shifts-or-nulls})
--: zone-on-calendar = YEAR(${column}) > 0 AND DAY(${column}) BETWEEN 1 AND DAY(LAST_DAY(${column}))
--: zone-in-doubt = ${zone-on-calendar} AND ${zone-shift} IS NULL
--: zone-convert
IF(${zone-on-calendar}, ${column} + INTERVAL CAST(IFNULL(${zone-shift},
   ~0 + LENGTH(CONCAT('ambiguous or absent in its zone', ${column}))) AS SIGNED) SECOND, ${column})

--: mask-digest = SHA2(CONCAT('${secret}', ${unicode}), 256)
--: mask-text = $[CONCAT(LEFT(${mask-digest}, ${size}), ${suffix})$|LEFT(${mask-digest}, ${size})$]
--: mask-bytes = LEFT(UNHEX(SHA2(CONCAT(_binary'${secret}', ${column}), 256)), ${size})
--: mask-uuid
INSERT(INSERT(INSERT(INSERT(LEFT(${mask-digest}, 32), 21, 0, '-'), 17, 1, '-8'), 13, 1, '-4'), 9, 0, '-')
--: mask-integer = CAST(${value} AS $[${?unsigned}UNSIGNED$|SIGNED$])
--: mask-integer.integer.year =
--: harmless-errors = ^(Query execution was interrupted|Illegal mix of collations|Unknown column|Out of (sort )?memory|The table '[^']*' is full$)

--: catalog-generated
SELECT table_name, column_name, generation_expression FROM information_schema.columns
WHERE table_schema = ${schema} AND table_name IN (${names})
