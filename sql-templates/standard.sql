-- The defaults that every dialect inherits. tablemend-templates(5) describes each template.

--: quote = "
--: row-comparisons = yes
--: chunk-rows = 1000

-- Reading

--: address =
--: relation = ${table}
--: read = ${column}
--: source = $[${joined} $]${relation}
--: select = SELECT ${list} FROM ${source}$[ WHERE ${where}$]$[${?locking} ${lock}$]
--: select-sample = ${select} LIMIT ${limit}
--: lock = FOR UPDATE
--: count = SELECT count(*) FROM ${relation}$[ WHERE ${where}$]
--: nth = SELECT 1 FROM ${relation} LIMIT 1 OFFSET ${offset}
--: first = SELECT ${list} FROM ${relation}$[ WHERE ${where}$] LIMIT 1

-- CASE turns a filter with an unbalanced parenthesis into a syntax error.
--: check-filter
SELECT 1 FROM ${relation} WHERE CASE WHEN ${filter}
THEN 1 END = 1 LIMIT 0

--: fails-filter
CASE WHEN ${filter}
THEN 1 ELSE 0 END = 0

--: duplicate
SELECT ${list} FROM ${relation}$[ WHERE ${where}$] GROUP BY ${groups} HAVING count(*) > 1 LIMIT 1
--: group = ${read}

-- Chunks and segments

--: extent = SELECT (SELECT min(${column}) FROM ${relation}), (SELECT max(${column}) FROM ${relation})
--: bound
SELECT ${list} FROM ${relation}$[ WHERE ${where}$] ORDER BY ${order} LIMIT 1 OFFSET ${offset}
--: edge = SELECT ${list} FROM ${relation}$[ WHERE ${where}$] ORDER BY ${order} LIMIT 1
--: sorted = ${column}$[${?descending} DESC$]
--: not-null = ${column} IS NOT NULL

--: unmarked-boolean = ${column} IS NULL OR NOT ${column}
--: unmarked-number = ${column} IS NULL OR ${column} = 0
--: unmarked-time = ${column} IS NULL
--: mark-as-text = ${column}
--: unknown-mark
LOWER(RTRIM(${mark-as-text})) NOT IN ('true', 't', 'yes', 'y', '1', 'false', 'f', 'no', 'n', '0', '')
  AND ${mark-as-text} NOT LIKE '____-__-__%'
--: unmarked-text
${column} IS NULL OR NOT (LOWER(RTRIM(${mark-as-text})) IN ('true', 't', 'yes', 'y', '1')
  OR ${mark-as-text} LIKE '____-__-__%' AND ${mark-as-text} NOT LIKE '0000%')

--: segment-by-range = ${column} / ${size}
--: segment-by-bucket = $[${first} + $]${spread} % ${size}
--: grouping = $[${?alone}${!joined}HAVING count(*) > 0$|GROUP BY ${segment}$]
--: in-buckets = ${spread} % ${size} IN (${buckets})
--: in-range = ${column} BETWEEN ${first} AND ${last}

-- The modulus is the largest 32-bit prime. It also forces 64-bit arithmetic.
--: spread-integer
$[(${spread} * 1000003 + abs(${column} % 4294967291)) % 4294967291$|abs(${column} % 4294967291)$]

--: seal = ${spread}, ${hash}, $[CASE WHEN ${filter} THEN 1 ELSE 0 END$|1$]

--: form = ${text}
--: frames = ${list}
--: whole-row = ${row}
--: more-fields = ${row} || ',' || ${piece}

-- Writing

--: literal-blob = ${encoded}
--: bytes-hex = X'${hex}'
--: operand = ${value}
--: guard = ${column} = ${value}
--: guard-null = ${column} IS NULL

--: begin = BEGIN
--: commit = COMMIT
--: rollback = ROLLBACK
--: delete = DELETE FROM ${relation} WHERE ${where}
--: update = $[${?lenient}${lenient-prefix} $]UPDATE$[${?lenient} ${lenient-hint}$] ${relation} SET ${assignments} WHERE ${where}
--: insert
$[${?lenient}${lenient-prefix} $]INSERT$[${?lenient} ${lenient-hint}$] INTO ${table} (${columns}) VALUES
${rows}

--: script-statement = ${statement};
