-- PostgreSQL 13 and later.

--: extends = standard
--: engine = postgresql
--: server-name = ^PostgreSQL
--: statement-limit = 1073741000
--: statement-limit-name = PostgreSQL's limit for one statement

-- By default the ODBC driver sets a savepoint for each statement, which prevents exporting a
-- snapshot.
--: odbc-settings = Protocol=7.4-0

-- Reading

--: relation = $[${?inherited}ONLY $]${table}
--: select-with-children = SELECT ${list} FROM $[${derived-with-children}$|${table}$]$[ WHERE ${where}$]

-- Many types have no "=", or one that ignores some differences, so their values are read and
-- guarded as text.
--: text = $[${?ambiguous}convert_from(convert_to(${column}::text, 'UTF8'), 'UTF8')$|${column}::text$]
--: text.text.blank = textin(bpcharout(${column}))
--: text.other.inet = abbrev(${column}::inet)

-- Some encodings have several codes for one character. In an "ambiguous" column, every such code is
-- read as the one that Unicode converts back to. In a "lossy" column, text with any other code is
-- read as 0xFF, the name of the encoding, and its raw bytes.
--: unicode = convert_to(${text}, 'UTF8')
--: codes = convert_to(${text}, '${ambiguous-encoding}')
--: keeps-codes = convert(${unicode}, 'UTF8', '${ambiguous-encoding}') = ${codes}
--: marked-text
CASE WHEN ${keeps-codes} THEN ${unicode} ELSE '\xff'::bytea || '${ambiguous-encoding}'::bytea || ${codes} END
--: read-text = $[${?lossy}${marked-text}$|${text}$]

-- An ODBC driver would reformat the other types, so they are read as text.
--: read = $[${?through-odbc}${text}$|${column}$]
--: read.integer = ${column}
--: read.text = $[${?lossy}${marked-text}$|${column}$]
--: read.binary = ${column}
--: read.char = ${read-text}
--: read.boolean = ${text}
--: read.other = ${read-text}
--: read.json = ${read-text}

-- A cast to one of these types neither guesses the order of a date nor cuts a value to a length.
--: parsed-types
^(interval|inet|cidr|macaddr8?|(int4|int8|num)range|(smallint|integer|bigint|numeric|boolean|uuid|inet|text|character varying)\[\])$
--: parse-values
SELECT ${text} FROM (
    SELECT CAST(v AS ${type}) AS ${column}, n AS tablemend_position
    FROM unnest(CAST(ARRAY[${list}] AS text[])) WITH ORDINALITY AS given (v, n)) AS parsed
ORDER BY tablemend_position

-- Portable hashes

--: form.number.boolean = ${column}::int
--: form.number.integer = ${column}
--: form.number.decimal = $[${?same-scale}${column}$|trim_scale(${column})$]
--: form.number.float = replace(${column}::float8::text, 'e+', 'e')
--: form.number.double = replace(${column}::text, 'e+', 'e')
--: form.number.bits = CASE WHEN ${column} = B'0' THEN '0' WHEN ${column} = B'1' THEN '1' ELSE 'b' || ${text} END
--: form.timestamp.date = ${text} || ' 00:00:00'
--: form.timestamp.timestamp.zoned = (${column} AT TIME ZONE 'UTC')::text
--: form.uuid.text = lower(${text} COLLATE "C")
--: form.uuid.char = lower(${text} COLLATE "C")

-- An array gets the text of a SET only if that text gives the array back. No SET has two commas in a
-- row, so they mark the others.
--: form.set
CASE WHEN ${column}::text[] COLLATE "C" = string_to_array(array_to_string(${column}, ','), ',') COLLATE "C"
          AND '' <> ALL (${column}::text[] COLLATE "C")
     THEN array_to_string(${column}, ',') ELSE ',,' || ${text} END

--: form.bytes = encode(convert_to(${text}, '${wire}'), 'hex')
--: form.bytes.binary = encode(${column}, 'hex')

-- concat() skips NULL, so a NULL becomes a bare "," or ":". The call names pg_catalog because a
-- user's concat() for specific types would otherwise take precedence.
--: frame-plain = ${value}, ','
--: byte-count
$[${mask-length}$|octet_length($[${?recoded}convert_to(${value}, 'UTF8')$|(${value})::text$])$[${?lossy} || ${other-codes}$]$]
--: other-codes = CASE WHEN ${keeps-codes} THEN '' ELSE '!' || encode(${codes}, 'hex') END
--: frame-sized = ${byte-count}, ':', ${value}
--: frames = $[${?several}pg_catalog.concat(${list})$|${list}$]
--: framed = pg_catalog.concat('${salt}', ${list})

-- textsend() gives the bytes in the session's encoding.
--: hash-sha256 = ('x' || encode(substr(sha256(textsend(${framed})), 1, 8), 'hex'))::bit(60)::int8

-- A baseline stores this hash of its keys, so it must not change; postgresql.hash.sql has the faster
-- one for all else. It is a chain: each column's hash is seeded with the hash of the columns before
-- it. "native-bundle" takes any number of values. Their types must be built-in, because
-- record_send() includes the type OIDs.
--: native-flagged = $[${?either-nullable}hashint4extended((${guard-null})::int, ${seed})$|${seed}$]
--: native-link = hashtextextended(coalesce(${text}, '') COLLATE "C", ${native-flagged})
--: native-link.integer = hashint4extended(coalesce(${column}, 0), ${native-flagged})
--: native-link.integer.int8 = hashint4extended(0, coalesce(${column}, 0) # ${native-flagged})
--: native-link.binary = hash_array_extended(ARRAY[coalesce(${column}::bytea, '')], ${native-flagged})
--: native-part = ${text}
--: native-part.binary = ${column}::bytea
--: native-bundle = hash_array_extended(ARRAY[record_send(ROW(${list}))], ${seed})
--: native-spread = (${hash} & 9223372036854775807)

--: ranges = (VALUES ${pairs}) AS tablemend_ranges (tablemend_first, tablemend_last),
--: sifted = ${column} = ANY (ARRAY(SELECT ${column} FROM ${relation} WHERE ${where}))
--: sifted.other =
--: checked = coalesce(${hash}, ${poison})
--: hashes = (SELECT ${hash} AS tablemend_hash FROM ${relation}$[ WHERE ${where}$] OFFSET 0) AS hashes

-- Without OFFSET, the planner expects a group for each key, and makes a hash table so large that it
-- misses the processor's caches.
--: digests
SELECT concat(tablemend_segment, ' ', count(*), ' ', to_hex((sum(tablemend_hash) % 1152921504606846976)::int8))
FROM (SELECT ${segment} AS tablemend_segment, ${hash} AS tablemend_hash
      FROM ${source}$[ WHERE ${where}$] OFFSET 0) AS hashed
GROUP BY tablemend_segment
--: digest
$[${?alone}SELECT concat(${segment}, ' ', count(*), ' ', to_hex((sum(${hash}) % 1152921504606846976)::int8))
FROM ${source}$[ WHERE ${where}$] ${grouping}$|SELECT string_agg(digest, ' ') FROM (${digests}) AS digests (digest)$]
--: range-cost = 6
--: for-each-segment
$[${others} UNION ALL $]SELECT string_agg(digest, ' ')
FROM (SELECT n, n * ${size} - CASE WHEN n > 0 THEN 0 ELSE ${size} - 1 END,
             n * ${size} + CASE WHEN n < 0 THEN 0 ELSE ${size} - 1 END
      FROM generate_series(${from}::int8, ${to}) AS n
     ) AS tablemend_segments (tablemend_segment, tablemend_first, tablemend_last),
     LATERAL (${query}) AS digests (digest)

-- Concatenated digests. concat_ws() skips NULL. A long row is replaced by the poison, a value that
-- differs between the sides, so that the text cannot outgrow the server's memory.
--: field-plain = $[${?bare}${!nullable}${value}$|pg_catalog.concat(${value})$]
--: field-sized = $[${?nullable}pg_catalog.concat(${byte-count})$|${byte-count}$], ${value}
--: fields = pg_catalog.concat_ws(',', ${list})
--: digest-run
SELECT concat(${segment}, ' ', count(*), ' ', left(encode(sha256(textsend('${salt}' || encode(sha256(
           textsend(string_agg(CASE WHEN octet_length(fields) < 4096 THEN fields ELSE '${poison}' END,
                               ','))), 'hex'))), 'hex'), 15))
FROM (SELECT ${row} AS tablemend_fields FROM ${relation} WHERE ${where} ORDER BY ${column}) AS run (fields)
HAVING count(*) > 0

-- Writing

--: transaction-id = SELECT pg_current_xact_id()
--: transaction-fate = SELECT pg_xact_status('${id}')

--: concurrent-writers = yes
--: hex-escapes = yes
--: literal-escaped = E'${escaped}'
--: literal-real = '${digits}'
--: bytes-hex = '\x${hex}'

--: guard.decimal.free = ${text} = (${value})::numeric::text
--: guard.float = ${text} = ${value}::float4::text
--: guard.double = ${text} = ${value}::float8::text
--: guard.json = ${text} = ${value}::${type}::text
--: guard.other = ${text} COLLATE "C" = ${value}
--: guard.char = ${text} COLLATE "C" = ${value}
--: guard.text = $[${?loose}${text} COLLATE "C"$|${?ambiguous}${text}$|${column}$] = ${value}
--: guard.text.enum = ${text} = ${value}
--: guard.text.blank = ${text} COLLATE "C" = ${value}
--: guard-null.other = ${text} IS NULL
--: guard-long = sha256($[${?lossy}${marked-text}$|convert_to(${text}, '${wire}')$]) = '\x${sha256}'
--: guard-long.binary = sha256(${column}) = '\x${sha256}'
--: guard-long.decimal =

--: delete-several = DELETE FROM ${relation} WHERE ${keys} AND CASE WHEN ${guards} THEN 1 END = 1
--: update-several
UPDATE ${relation} SET ${assignments} WHERE ${keys} AND CASE WHEN ${guards} THEN 1 END = 1
-- The ELSE gives the literals the column's type.
--: choice = CASE ${cases} ELSE ${column} END
--: delete-some
DELETE FROM ${relation} WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM ${relation} WHERE ${where} LIMIT ${copies})
--: delete-some-of-several
DELETE FROM ${relation} WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM (
SELECT *, row_number() OVER (PARTITION BY place) AS copy FROM (
SELECT tableoid, ctid, ${place} AS place FROM ${relation}$[ WHERE ${where}$]
) AS found) AS numbered WHERE place > 0 AND copy <= ${copies})
--: insert
INSERT INTO ${table} (${columns})$[${?identity-always} OVERRIDING SYSTEM VALUE$] VALUES
${rows}

-- COPY bypasses rules, and its lines are in UTF-8, so it cannot load every table.
--: load = COPY ${table} (${columns}) FROM STDIN$[${?binary} (FORMAT binary)$]
--: loadable = $[${!ruled}${!through-odbc}${!ambiguous-encoding}yes$]

-- COPY takes its snapshot before it waits for a lock, so a table that was rewritten meanwhile would
-- look empty. A query that returns no rows therefore takes the lock first.
--: unload
SELECT ${checks} FROM ${relation}$[ WHERE ${where}$] LIMIT 0;
COPY (SELECT ${list} FROM ${relation}$[ WHERE ${where}$]) TO STDOUT$[${?binary} (FORMAT binary)$]

-- The binary format has no type names, so after an ALTER TYPE the bytes could be misread. This
-- check fails in that case, as only arrays of the same type compare; the NULL reduces a domain to
-- its base type. Types of the family "other" are excluded: their binary form may be missing or
-- contain OIDs.
--: binary-check = ARRAY[${column}, NULL] = NULL::${type}[]
--: binary-check.other =

-- Scripts. On an unexpected row count, a message is cast to an integer, which raises an error.

--: script-client = psql -f FILE DATABASE
--: script-keeps-crlf = yes
--: script-start
\set ON_ERROR_STOP on
\set ON_ERROR_ROLLBACK off
\set QUIET on
\pset format unaligned
\pset tuples_only on

--: script-guarded
WITH changed AS (
${statement}
RETURNING 1) SELECT ('stale: matched ' || count(*))::int FROM changed HAVING count(*) <> ${rows};

--: script-count
SELECT ('stale: found ' || n)::int FROM (${statement}) AS found (n) WHERE n <> ${rows};

--: script-readback
SELECT ('the server has altered a value: found ' || n)::int
FROM (${statement}) AS found (n) WHERE n = 0;

--: unmarked-number.bits = ${column} IS NULL OR CAST(${column} AS bigint) = 0
--: mark-as-text = CAST(${column} AS text)
