-- CSV files, once they have been read into a temporary SQLite database. The collations are in
-- src/db/drivers/csv.c.

--: extends = sqlite
--: engine = csv
--: facts =
--: session-read =
--: session-identity =
--: native =
--: digest-stored =
--: digest-stored-buckets =

-- Loading. A column's declared type begins with its family, and ends with its affinity. A row also
-- has its line in the file, and the line of the next row with the same key.

--: file-type = text TEXT
--: file-type.boolean = boolean INTEGER
--: file-type.integer = INTEGER
--: file-type.decimal = decimal TEXT COLLATE tablemend_number
--: file-type.double = double BLOB
--: file-type.char = char TEXT COLLATE RTRIM
--: file-type.binary = binary BLOB
--: file-type.date = date TEXT COLLATE tablemend_timestamp
--: file-type.time = time TEXT COLLATE tablemend_time
--: file-type.timestamp = timestamp TEXT COLLATE tablemend_timestamp
--: file-type.uuid = uuid TEXT COLLATE NOCASE
--: file-type.json = json TEXT
--: file-column = ${column} ${file-type}$[${?required} NOT NULL$]
--: file-table
DROP TABLE IF EXISTS ${table};
CREATE TABLE ${table} (${columns}, tablemend_line, tablemend_again$[, PRIMARY KEY (${key})$])
--: file-insert
INSERT INTO ${table} VALUES (${parameters}, ?, NULL)$[
ON CONFLICT (${key}) DO UPDATE SET tablemend_again = ifnull(tablemend_again, excluded.tablemend_line)$]
--: file-duplicate
SELECT tablemend_line, tablemend_again FROM ${table} WHERE tablemend_again IS NOT NULL
ORDER BY tablemend_again LIMIT 1
--: file-values
SELECT ${column}, _rowid_, tablemend_line FROM ${table}
WHERE ${column} IS NOT NULL$[ AND _rowid_ > ${after}$] ORDER BY _rowid_ LIMIT 5000
--: file-respell = UPDATE ${table} SET ${column} = ? WHERE _rowid_ = ?

-- The catalog

--: catalog-tables
SELECT 'main', name, 1, 'table', 'rowid', NULL FROM tablemend_files$[ WHERE ${schema} = 'main'$]

--: catalog-columns
WITH declared AS (
    SELECT *, iif(type = '', 'any', lower(substr(type, 1, instr(type || ' ', ' ') - 1))) AS family
    FROM ($[${results}$|SELECT f.name AS tab, c.* FROM tablemend_files f, pragma_table_info(f.name) c
          WHERE f.name IN (${names}) AND type <> ''$]))
SELECT tab, name, family, family,
       'infinity nul any-bytes long-numbers' || iif("notnull", '', ' nullable') ||
       CASE WHEN family IN ('text', 'char') THEN ''
            WHEN family IN ('boolean', 'integer') THEN ' dynamic prefers-number'
            WHEN family = 'double' THEN ' dynamic prefers-real nan minus-zero'
            WHEN family IN ('binary', 'any') THEN ' dynamic untyped'
            ELSE ' dynamic prefers-text' END,
       NULL, NULL, iif(family = 'integer', 'number.integer', 'csv ' || family),
       NULL, NULL, NULL, NULL, NULL
FROM declared
ORDER BY tab, cid

--: catalog-indexes
SELECT f.name, '', 1, 1, c.name FROM tablemend_files f, pragma_table_info(f.name) c
WHERE f.name IN (${names}) AND c.pk > 0
ORDER BY f.name, c.pk

--: catalog-details =
--: catalog-references =

-- The indexes have just been built.
--: index-check =
--: index-damage =

-- Hashes. These values are stored in their normal form, and so are hashed as text.

--: frame-plain.decimal = 'text', 0, ${column}
--: frame-plain.date = 'text', 0, ${column}
--: frame-plain.time = 'text', 0, ${column}
--: frame-plain.timestamp = 'text', 0, ${column}
--: frame-plain.uuid = 'text', 0, ${column}

-- Concatenated digests. A function of SQLite takes at most 127 arguments.
--: concatenated-columns = 60
--: range-cost = 10
--: field-plain = 0, ${column}
--: field-sized = 1, ${column}
--: fields = ${list}
--: more-fields = ${row}, ${piece}
--: digest-run
SELECT tablemend_concatenated(${segment}, '${salt}', ${row}) FROM ${relation} WHERE ${where}
HAVING count(*) > 0
