-- PostgreSQL 13 and later.

--: extends = standard
--: engine = postgresql
--: server-name = ^PostgreSQL
--: statement-limit = 1073741000
--: statement-limit-name = PostgreSQL's limit for one statement

-- Left alone, the ODBC driver sets a savepoint for each statement, and no snapshot can be exported.
--: odbc-settings = Protocol=7.4-0

-- Sessions

-- A SQL_ASCII database holds any bytes, and passes them on only to a client that asks for the same.
-- Two servers' built-in hashes agree if they hash the same bytes in the same byte order.
--: wire = UTF8
--: facts
SELECT $[${!through-odbc}CASE e WHEN 'SQL_ASCII' THEN 'wire=' || e END,$]
       CASE WHEN e NOT IN ('UTF8', 'SQL_ASCII') THEN 'recoded=yes' END,
       'native=postgresql ' || e || ' ' || hashtext('byte order'),
       CASE WHEN current_setting('server_version_num')::int < 130000
            THEN 'obstacle=tablemend needs PostgreSQL 13 or later' END
FROM current_setting('server_encoding') AS e

-- These fix the spelling of values. With row_security off, a policy that would hide rows is an
-- error. A stricter isolation finds a table empty that was rewritten while the query waited for it.
--: session
SET client_encoding = '${wire}';
SET standard_conforming_strings = on;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO, YMD';
SET IntervalStyle = postgres;
SET extra_float_digits = 3;
SET bytea_output = hex;
SET lc_monetary = 'C';
SET xmloption = content;
SET array_nulls = on;
SET row_security = off;
SET default_transaction_isolation = 'read committed';

-- Left alone, the planner sorts a chunk's groups on disk, and compiles each query.
--: session-read
${session}
SET default_transaction_read_only = on;
SET work_mem = '64MB';
SET enable_sort = off;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
SET lock_timeout = '10s'

-- The statistics of a table that is being filled say that it is still cheap to scan.
--: session-write
${session}
SET enable_seqscan = off;
SET jit = off;
SET lock_timeout = '10s'

-- The catalog

--: catalog-tables
SELECT n.nspname, c.relname, pg_table_is_visible(c.oid)::int,
       CASE WHEN c.relkind IN ('v', 'm') THEN 'view'
            WHEN c.relispartition THEN 'partition' ELSE 'table' END,
       concat_ws(' ',
           CASE WHEN c.relkind = 'r' AND c.relhassubclass THEN 'inherited' END,
           CASE WHEN c.relhasrules THEN 'ruled' END,
           (SELECT 'identity-always' FROM pg_attribute
            WHERE attrelid = c.oid AND attidentity = 'a' LIMIT 1)),
       c.reltuples::int8
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm')
  AND $[n.nspname = ${schema}$|n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'$]

-- A domain counts as the type that it rests on. A NOT NULL that is NOT VALID leaves old NULLs be.
--: catalog-columns
WITH RECURSIVE typed (attrelid, attnum, typid, typmod) AS (
    SELECT a.attrelid, a.attnum, a.atttypid, a.atttypmod
    FROM pg_attribute a
    JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = ${schema} AND c.relname IN (${names})
      AND a.attnum > 0 AND NOT a.attisdropped
  UNION ALL
    SELECT attrelid, attnum, t.typbasetype, t.typtypmod
    FROM typed JOIN pg_type t ON t.oid = typid AND t.typtype = 'd'
), described AS (
    SELECT c.relname, a.*, typid, typmod, t.typname, l.collname, l.collisdeterministic,
           CASE WHEN t.typtype = 'e' THEN 'text.enum'
                WHEN t.typcategory = 'A' THEN 'other.array'
                WHEN t.typtype = 'c' THEN 'other.composite'
                WHEN t.typnamespace <> 'pg_catalog'::regnamespace THEN 'other'
                WHEN t.typname = 'bool' THEN 'boolean'
                WHEN t.typname IN ('int2', 'int4', 'int8') THEN 'integer.' || t.typname
                WHEN t.typname = 'numeric' AND typmod < 0 THEN 'decimal.free'
                WHEN t.typname = 'numeric' THEN 'decimal'
                WHEN t.typname = 'float4' THEN 'float'
                WHEN t.typname = 'float8' THEN 'double'
                WHEN t.typname IN ('bit', 'varbit') THEN 'bits'
                WHEN t.typname IN ('text', 'varchar') THEN 'text'
                WHEN t.typname = 'bpchar' AND typmod < 0 THEN 'text.blank'
                WHEN t.typname = 'bpchar' THEN 'char'
                WHEN t.typname = 'bytea' THEN 'binary'
                WHEN t.typname = 'timestamptz' THEN 'timestamp.zoned'
                WHEN t.typname IN ('date', 'time', 'timestamp', 'uuid') THEN t.typname::text
                WHEN t.typname IN ('json', 'jsonb') THEN 'json'
                WHEN t.typname = 'inet' THEN 'other.inet'
                ELSE 'other' END AS variant
    FROM typed JOIN pg_attribute a USING (attrelid, attnum)
    JOIN pg_class c ON c.oid = attrelid
    JOIN pg_type t ON t.oid = typid AND t.typtype <> 'd'
    LEFT JOIN pg_collation l ON l.oid = a.attcollation
)
SELECT relname, attname, format_type(typid, typmod), variant,
       concat_ws(' ',
           CASE WHEN NOT attnotnull OR (attrelid, attnum) IN (
                    SELECT conrelid, conkey[1] FROM pg_constraint
                    WHERE contype = 'n' AND NOT convalidated) THEN 'nullable' END,
           CASE WHEN attgenerated <> '' THEN 'generated' END,
           CASE WHEN attidentity = 'a' THEN 'insert-only' END,
           CASE WHEN NOT has_column_privilege(attrelid, attnum, 'SELECT') THEN 'unreadable' END,
           CASE WHEN NOT collisdeterministic THEN 'loose' END,
           CASE WHEN '${wire}' = 'SQL_ASCII' THEN 'any-bytes' END,
           CASE WHEN typname = 'bit' THEN 'fixed'
                WHEN variant IN ('float', 'double') THEN 'nan infinity minus-zero'
                WHEN variant = 'decimal.free' THEN 'nan infinity'
                WHEN variant = 'decimal' AND scale < 0 THEN 'nan coarse'
                WHEN variant = 'decimal' THEN 'nan'
                WHEN variant ~ '^(date|timestamp)' THEN 'infinity any-year'
                WHEN variant = 'json' THEN 'long-numbers' END),
       NULL, collname,
       CASE WHEN variant ~ '^integer' THEN 'number.integer'
            WHEN variant ~ '^decimal' THEN 'number'
            WHEN variant = 'binary' THEN 'bytes'
            WHEN variant ~ '^(date|timestamp)' THEN 'date'
            WHEN variant = 'text.enum' THEN 'postgresql ' || enum_labels
            WHEN collname = 'default' THEN concat_ws(' ', 'postgresql', variant, '${native}', locale)
            WHEN collname IS NOT NULL THEN concat_ws(' ', 'postgresql', variant, '${native}', collname)
            WHEN variant !~ '^other\.(array|composite)' THEN 'postgresql ' || typname END,
       CASE WHEN typmod < 0 THEN NULL
            WHEN variant = 'bits' THEN typmod
            WHEN variant IN ('text', 'char') THEN typmod - 4 END,
       CASE WHEN variant = 'decimal' THEN ((typmod - 4) >> 16) - least(scale, 0) END,
       CASE WHEN variant = 'decimal' THEN greatest(scale, 0)
            WHEN variant ~ '^time' THEN CASE WHEN typmod < 0 THEN 6 ELSE typmod END END,
       CASE WHEN variant = 'time' THEN 0 ELSE -magnitude END,
       CASE WHEN variant = 'time' THEN 86400 ELSE magnitude - 1 END
FROM described,
     LATERAL (SELECT (((typmod - 4) & 2047) # 1024) - 1024,
                     CASE variant WHEN 'integer.int2' THEN 32768
                                  WHEN 'integer.int4' THEN 2147483648
                                  WHEN 'integer.int8' THEN 9223372036854775808 END,
                     (SELECT array_agg(enumlabel ORDER BY enumsortorder)::text
                      FROM pg_enum WHERE enumtypid = typid),
                     (SELECT concat_ws(' ', datcollate, to_jsonb(d) ->> 'daticulocale',
                                       to_jsonb(d) ->> 'datlocale')
                      FROM pg_database d WHERE datname = current_database())
             ) AS more (scale, magnitude, enum_labels, locale)
ORDER BY relname, attnum

--: catalog-indexes
SELECT c.relname, x.relname, i.indisprimary::int, i.indisunique::int, a.attname
FROM pg_index i
JOIN pg_class c ON c.oid = i.indrelid JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am m ON m.oid = x.relam
CROSS JOIN unnest(i.indkey::int2[]) WITH ORDINALITY AS k (attnum, position)
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.attnum
WHERE n.nspname = ${schema} AND c.relname IN (${names})
  AND i.indisvalid AND i.indpred IS NULL AND m.amname = 'btree' AND k.position <= i.indnkeyatts
ORDER BY c.relname, i.indisprimary DESC, x.relname, k.position

-- Reading

--: relation = $[${?inherited}ONLY $]${table}

-- Many types have no "=", or a loose one, so values are read and guarded through one text.
--: text = ${column}::text
--: text.text.blank = textin(bpcharout(${column}))
--: text.other.inet = abbrev(${column})

-- An ODBC driver would respell the other types in its own way.
--: read = $[${?through-odbc}${text}$|${column}$]
--: read.integer = ${column}
--: read.text = ${column}
--: read.binary = ${column}
--: read.char = ${text}
--: read.boolean = ${text}
--: read.other = ${text}
--: read.json = ${text}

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
--: form.bytes = encode(convert_to(${text}, '${wire}'), 'hex')
--: form.bytes.binary = encode(${column}, 'hex')

-- concat() skips NULL, which leaves the bare "," or ":" that stands for it.
--: frame-plain = ${value}, ','
--: byte-count = octet_length($[${?recoded}convert_to(${value}, 'UTF8')$|(${value})::text$])
--: frame-sized = ${byte-count}, ':', ${value}
--: frames = $[${?several}concat(${list})$|${list}$]
--: framed = concat('${salt}', ${list})

-- textsend() gives the bytes in the session's encoding.
--: hash-sha256 = ('x' || encode(substr(sha256(textsend(${framed})), 1, 8), 'hex'))::bit(60)::int8

-- The native hash is a chain, each link seeded by the hash so far. Most values go in as text: the
-- built-in hashes of int8 and timestamp fold their halves, and those of numeric, float and jsonb
-- ignore signs or scale. A bundle is slower, but frames any number of values; record_send() includes
-- the OIDs of their types, so those must be built-in ones.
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
--: digests
SELECT concat(${segment}, ' ', count(*), ' ', to_hex((sum(${hash}) % 1152921504606846976)::int8))
FROM ${source}$[ WHERE ${where}$] ${grouping}
--: digest
$[${?alone}${digests}$|SELECT string_agg(digest, ' ') FROM (${digests}) AS digests (digest)$]
--: range-cost = 6
--: for-each-segment
$[${others} UNION ALL $]SELECT string_agg(digest, ' ')
FROM (SELECT n, n * ${size} - CASE WHEN n > 0 THEN 0 ELSE ${size} - 1 END,
             n * ${size} + CASE WHEN n < 0 THEN 0 ELSE ${size} - 1 END
      FROM generate_series(${from}::int8, ${to}) AS n
     ) AS tablemend_segments (tablemend_segment, tablemend_first, tablemend_last),
     LATERAL (${query}) AS digests (digest)

-- Runs. concat_ws() skips NULL. A long row is poisoned, lest the text outgrow the server's memory.
--: field-plain = $[${?bare}${!nullable}${value}$|concat(${value})$]
--: field-sized = $[${?nullable}concat(${byte-count})$|${byte-count}$], ${value}
--: fields = concat_ws(',', ${list})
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
--: guard.text = $[${?loose}${text} COLLATE "C"$|${column}$] = ${value}
--: guard.text.enum = ${text} = ${value}
--: guard.text.blank = ${text} COLLATE "C" = ${value}
--: guard-null.other = ${text} IS NULL
--: guard-long = sha256(convert_to(${text}, '${wire}')) = '\x${sha256}'
--: guard-long.binary = sha256(${column}) = '\x${sha256}'
--: guard-long.decimal =

--: delete-several = DELETE FROM ${relation} WHERE ${keys} AND CASE WHEN ${guards} THEN 1 END = 1
--: update-several
UPDATE ${relation} SET ${assignments} WHERE ${keys} AND CASE WHEN ${guards} THEN 1 END = 1
-- The ELSE gives the literals their type.
--: choice = CASE ${cases} ELSE ${column} END
--: delete-some
DELETE FROM ${relation} WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM ${relation} WHERE ${where} LIMIT ${copies})
--: insert
INSERT INTO ${table} (${columns})$[${?identity-always} OVERRIDING SYSTEM VALUE$] VALUES
${rows}

-- COPY passes rules by.
--: load = COPY ${table} (${columns}) FROM STDIN$[${?binary} (FORMAT binary)$]
--: loadable = $[${!ruled}${!through-odbc}yes$]

-- COPY takes its snapshot before it waits for a lock, and would find a table empty that has been
-- rewritten meanwhile. So a query of no rows takes the lock first.
--: unload
SELECT ${checks} FROM ${relation}$[ WHERE ${where}$] LIMIT 0;
COPY (SELECT ${list} FROM ${relation}$[ WHERE ${where}$]) TO STDOUT$[${?binary} (FORMAT binary)$]

-- The binary format names no types, so a column whose type has been altered would take the bytes for
-- another value. Arrays compare only if their types are the same; the NULL strips a domain. A type
-- of the family "other" may have no binary form, or one that holds OIDs.
--: binary-check = ARRAY[${column}, NULL] = NULL::${type}[]
--: binary-check.other =

-- Scripts. A count that is not the expected one is cast to an integer that it cannot be.

--: script-client = psql -f FILE DATABASE
--: script-start
\set ON_ERROR_STOP on
\set ON_ERROR_ROLLBACK off
\set QUIET on
\pset format unaligned
\pset tuples_only on
${session}
SET lock_timeout = '10s';

--: script-guarded
WITH changed AS (
${statement}
RETURNING 1) SELECT ('stale: matched ' || count(*))::int FROM changed HAVING count(*) <> ${rows};

--: script-count
SELECT ('stale: found ' || n)::int FROM (${statement}) AS found (n) WHERE n <> ${rows};
