-- Expressions, queries, rules and masks. The tablemend_ functions are in
-- src/db/drivers/sqlite-transforms.c.

--: derived = (SELECT ${comment}${list} FROM ${relation}$[ WHERE ${where}$]) AS ${alias}
--: random = \b(random|randomblob)\s*\(
--: volatile
\b(random|randomblob)\s*\(|\b(date|time|datetime|julianday|unixepoch)\s*\(\s*\)|\bcurrent_(timestamp|date|time)\b|'now'

-- "catalog-columns" reads these rows in place of the declared columns. An expression has no type.
--: result-column
SELECT '' AS tab, ${position} AS cid, ${name} AS name, ${result-type} AS type, 0 AS "notnull",
       0 AS hidden, upper(${result-type}) AS t, 0 AS strict, 0 AS is_rowid, NULL AS coll
--: result-columns = ${list}

--: typed = ${value}

--: empty-as-null = iif(${column} = '' COLLATE BINARY, NULL, ${column})
--: zero-as-null = iif(${column} GLOB '0000-00-00*', NULL, ${column})

--: zoned-types = TZ|WITH TIME ZONE
--: zone-in-doubt = tablemend_zone_in_doubt(${column}, '${from}', '${to}')
--: zone-convert = tablemend_convert_zone(${column}, '${from}', '${to}')

-- hex() turns NULL into an empty text.
--: mask-digest = nullif(lower(hex(tablemend_digest('${secret}', $[${?uuid}lower(${column})$|${column}$]))), '')
--: mask-text = substr(${mask-digest}, 1, ${size})$[ || ${suffix}$]
--: mask-bytes = substr(tablemend_digest('${secret}', ${column}), 1, ${size})
--: mask-uuid
substr(${mask-digest}, 1, 8) || '-' || substr(${mask-digest}, 9, 4) || '-4' || substr(${mask-digest}, 14, 3)
    || '-8' || substr(${mask-digest}, 18, 3) || '-' || substr(${mask-digest}, 21, 12)
--: mask-integer = iif(typeof(${column}) = 'integer', ${value}, ${mask-text})
--: harmless-errors = ^(interrupted|out of memory|database (disk image is malformed|or disk is full)|disk I/O error)$

--: catalog-generated = SELECT name, NULL, sql FROM sqlite_schema WHERE type = 'table' AND name IN (${names})
