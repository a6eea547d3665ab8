-- SQLite 3.37 and later. The tablemend_ functions are in src/db/drivers/sqlite-functions.c and
-- src/db/drivers/sqlite-definitions.c.

--: extends = standard
--: engine = sqlite
--: implied-schema = main
--: native = sqlite
--: statement-limit = 1000000000
--: statement-limit-name = SQLite's limit for one statement

-- Sessions

-- The last fact empties "survey-text-indexes", a slow query, if it would find nothing.
--: facts
SELECT 'cast-encoding=' || nullif(encoding, 'UTF-8'),
       iif(journal_mode = 'delete', 'has-pages=yes', NULL),
$[${!through-odbc}       (SELECT 'has-wal-pages=yes' FROM sqlite_schema
        WHERE journal_mode = 'wal' AND tablemend_wal_version() IS NOT NULL LIMIT 1),
$]       'term-views=' || (${make-term-views}),
       iif(EXISTS (SELECT 1 FROM ${full-text-tables} WHERE content <> ''), NULL, 'survey-text-indexes=')
FROM pragma_encoding, pragma_journal_mode
--: session-read = $[${term-views} $]PRAGMA query_only = ON
--: session-write = $[${term-views} $]PRAGMA foreign_keys = ON

-- A session on another user's file ends when the owner begins to write. This identity allows the
-- read to be retried on a new session.
--: session-identity = SELECT 'file', NULL

-- The catalog

--: catalog-tables
SELECT l.schema, l.name, 1,
       CASE WHEN l.type = 'view' OR l.name IN (${derived-tables}) THEN 'view'
            WHEN l.type = 'shadow' THEN 'partition' ELSE 'table' END,
       iif(s.sql LIKE '%ON%CONFLICT%', 'resolves-conflicts', '') || iif(l.strict, ' strict', '')
           || iif(l.type IN ('virtual', 'shadow'), ' virtual', '')
           || iif(l.name IN (${text-indexes}), ' text-index', '')
           || iif(l.name IN (${text-indexes} AND content COLLATE NOCASE NOT IN (SELECT name FROM sqlite_schema)),
                  ' lost-content', '')
           || iif(l.name IN (${contentless-tables}), ' contentless', '')
           || iif(l.name IN (${contentless-fts4-tables}), ' contentless-fts4', '')
           || iif(l.type = 'table' AND NOT l.wr AND s.sql NOT LIKE '%\_rowid\_%' ESCAPE '\',
                  ' rowid', ''),
       NULL
FROM ${table-list} l JOIN sqlite_schema s ON s.name = l.name AND s.type IN ('table', 'view')
WHERE l.schema = $[${schema}$|'main'$] AND l.name NOT LIKE 'sqlite\_%' ESCAPE '\'

--: address = $[${?rowid}_rowid_$]

-- The declared type says what the values mean, and the affinity says how they are coerced. Only an
-- alias of the rowid is certain to contain only integers.
--: catalog-columns
WITH declared AS ($[${results}$|
    SELECT l.name AS tab, c.*, upper(c.type) AS t, l.strict,
           c.pk = 1 AND l.type = 'table' AND NOT l.wr AND NOT EXISTS (
               SELECT 1 FROM pragma_index_list(l.name) WHERE origin = 'pk') AS is_rowid,
           (SELECT max(nullif(upper(x.coll), 'BINARY'))
            FROM pragma_index_list(l.name) i, pragma_index_xinfo(i.name) x
            WHERE x.name = c.name AND x.key) AS coll
    FROM (SELECT * FROM ${table-list} WHERE schema = ${schema} AND name IN (${names})
          LIMIT -1) l,
         pragma_table_xinfo(l.name) c
    WHERE c.hidden <> 1 OR (l.name, c.name) IN (SELECT name, language FROM ${full-text-tables})
  UNION ALL
    SELECT name, -1, 'rowid', 'INTEGER', 1, NULL, 1, 0, 'INTEGER', 0, 1, NULL FROM (${full-text})$]
), described AS (
    SELECT *,
           CASE WHEN t GLOB 'BOOL*' THEN 'boolean'
                WHEN t GLOB '*DATETIME*' OR t GLOB 'TIMESTAMP*' THEN 'timestamp'
                WHEN t = 'DATE' THEN 'date'
                WHEN t GLOB 'TIME*' THEN 'time'
                WHEN t IN ('UUID', 'GUID') THEN 'uuid'
                WHEN t IN ('JSON', 'JSONB', 'JSON TEXT') THEN 'json'
                WHEN t GLOB 'DECIMAL TEXT*' THEN 'decimal'
                WHEN t GLOB '*INT*' AND t NOT GLOB '*POINT*' AND t NOT GLOB 'INTERVAL*' THEN 'integer'
                WHEN (t GLOB 'CHAR*' OR t GLOB 'NCHAR*') AND t NOT GLOB '*VARYING*' THEN 'char'
                WHEN t GLOB '*CHAR*' OR t GLOB '*CLOB*' OR t GLOB '*TEXT*' THEN 'text'
                WHEN t GLOB '*BLOB*' OR t GLOB '*BINARY*' OR t = 'BYTEA' THEN 'binary'
                WHEN t GLOB '*REAL*' OR t GLOB '*FLOA*' OR t GLOB '*DOUB*' THEN 'double'
                WHEN t GLOB 'NUM*' OR t GLOB 'DEC*' THEN 'decimal'
                ELSE 'any' END AS family,
           CASE WHEN t GLOB '*INT*' THEN 'prefers-number'
                WHEN t GLOB '*CHAR*' OR t GLOB '*CLOB*' OR t GLOB '*TEXT*' THEN 'prefers-text'
                WHEN t GLOB '*BLOB*' OR t = '' OR (strict AND t = 'ANY') THEN 'untyped minus-zero'
                WHEN t GLOB '*REAL*' OR t GLOB '*FLOA*' OR t GLOB '*DOUB*' THEN 'prefers-real'
                ELSE 'prefers-number' END AS affinity
    FROM declared
)
SELECT tab, name, type, family,
       'dynamic infinity nul any-bytes long-numbers ' || affinity
           || iif("notnull" OR is_rowid, '', ' nullable') || iif(hidden > 1, ' generated', ''),
       NULL, coll,
       CASE WHEN is_rowid THEN 'number.integer'
            WHEN family = 'integer' AND coll IS NULL THEN 'number'
            ELSE printf('sqlite %s %s %s %s', family, affinity, coll, '$[${cast-encoding}$]') END,
       NULL, NULL, NULL, NULL, NULL
FROM described
ORDER BY tab, cid

--: catalog-indexes
WITH chosen (tab) AS (SELECT name FROM sqlite_schema WHERE type = 'table' AND name IN (${names}))
SELECT tab, '', 1 AS is_primary, 1, c.name, c.pk AS position
FROM chosen, pragma_table_xinfo(tab) c WHERE c.pk > 0
UNION ALL
SELECT name, '', 1, 1, 'rowid', 1 FROM (${full-text})
UNION ALL
SELECT tab, i.name, 0, i."unique", x.name, x.seqno
FROM chosen, pragma_index_list(tab) i, pragma_index_xinfo(i.name) x
WHERE i.origin <> 'pk' AND NOT i.partial AND x.key
ORDER BY 1, 3 DESC, 2, 6

-- Reading

--: read = $[${?cast-encoding}tablemend_unicode(${column})$|${column}$]
--: lock =
--: group = ${column} COLLATE BINARY$[${?untyped}, typeof(${column})$]

-- Hashes

--: form = ${read}
--: form.number.boolean
CASE WHEN typeof(${column}) <> 'text' THEN ${column} WHEN lower(${column}) IN ('t', 'true') THEN 1
     WHEN lower(${column}) IN ('f', 'false') THEN 0 ELSE ${read} END
--: frame-plain = '${comparison}', 0, ${value}
--: frame-sized = '${comparison}', 1, ${value}
--: frames = tablemend_frames(${list})
--: hash-sha256 = tablemend_sha256('${salt}', ${list})

--: native-part = ${read}
--: native-bundle = tablemend_hash(${seed}, ${list})
--: native-spread = ${hash}

--: checked = ifnull(${hash}, ${poison})
--: ranges
(SELECT column1 AS tablemend_first, column2 AS tablemend_last FROM (VALUES ${pairs})) CROSS JOIN
--: hashes
(SELECT ${hash} AS tablemend_hash FROM ${relation}$[ WHERE ${where}$] LIMIT -1 OFFSET 0)
--: packed-digests = yes
--: digest = SELECT tablemend_sums(${segment}, ${hash}) FROM ${source}$[ WHERE ${where}$]

-- The page scan. It reads the file directly, and a write-ahead log as of its latest commit, which
-- a snapshot must not see. Equal records mean equal values only under the same encoding, types and
-- defaults (a record lacks the columns that were added after it was written). So those three are
-- part of the hash's seed.
--: has-stored-rows = $[${?has-pages}${?rowid}yes$|${?has-wal-pages}${!in-snapshot}${?rowid}yes$]
--: stored-rows
(SELECT rootpage FROM sqlite_schema, pragma_journal_mode
 WHERE type = 'table' AND name = ${name} AND journal_mode IN ('delete', 'wal')),
(SELECT schema_version FROM pragma_schema_version),
${first}, ${last}, ${size},
tablemend_hash(${seed}, '$[${cast-encoding}$]$[${?strict} strict$]',
    (SELECT group_concat(quote(upper(type)) || ' ' || quote(dflt_value) || pk || hidden)
     FROM pragma_table_xinfo(${name})))
--: rowid-is-column
EXISTS (SELECT 1 FROM pragma_table_xinfo(${name}) WHERE pk)
    AND NOT EXISTS (SELECT 1 FROM pragma_index_list(${name}) WHERE origin = 'pk')
--: digest-stored = SELECT tablemend_stored_sums(${stored-rows})
--: digest-stored-buckets = SELECT tablemend_stored_buckets(${stored-rows}, ${rowid-is-column})
-- The schema "temp" keeps a user's table called json_each from hiding the function.
--: in-stored-buckets
_rowid_ IN (SELECT value FROM temp.json_each(
    tablemend_stored_rowids(${stored-rows}, ${rowid-is-column}, '${buckets}')))
--: stored-version
SELECT ifnull(tablemend_wal_version(), tablemend_commits()) FROM sqlite_schema LIMIT 1

-- Writing

--: misreads-reals = yes
--: literal-infinity = $[${?negative}-$]9e999
--: literal-character = char(${code})
--: literal-encoded = CAST(${encoded} AS TEXT)

--: guard
${column} = ${value}$[${?textual} COLLATE BINARY$]$[${?untyped} AND typeof(${column}) = '${storage}'$]

-- Without OR ABORT, a constraint declared ON CONFLICT REPLACE would delete the conflicting row.
--: or-abort = $[${?resolves-conflicts} OR ABORT$]
-- A transaction's id is the file's commit counter: if that is unchanged, the transaction did not
-- commit. Reading sqlite_schema takes the lock.
--: transaction-id = SELECT tablemend_commits() FROM sqlite_schema LIMIT 1
--: transaction-fate = SELECT 'aborted' FROM sqlite_schema WHERE tablemend_commits() = ${id} LIMIT 1

--: begin = BEGIN IMMEDIATE
--: update = UPDATE${or-abort} ${table} SET ${assignments} WHERE ${where}
--: delete-some
DELETE FROM ${table} WHERE _rowid_ IN (SELECT _rowid_ FROM ${table} WHERE ${where} LIMIT ${copies})
--: delete-some-of-several
DELETE FROM ${table} WHERE _rowid_ IN (SELECT id FROM (
SELECT *, row_number() OVER (PARTITION BY place) AS copy FROM (
SELECT _rowid_ AS id, ${place} AS place FROM ${table}$[ WHERE ${where}$]
)) WHERE place > 0 AND copy <= ${copies})
--: insert
INSERT${or-abort} INTO ${table} (${columns}) VALUES
${rows}

--: load-bound = INSERT${or-abort} INTO ${table} (${columns}) VALUES (${parameters})
--: parameter = ?
--: unload = SELECT ${list} FROM ${relation}$[ WHERE ${where}$]
-- Text in UTF-16 is recoded as it is read. A loss there would affect both sides alike and go
-- unnoticed.
--: loadable = $[${!virtual}${!cast-encoding}${!through-odbc}yes$]

-- Scripts. On an unexpected row count, an invalid JSON path is used, which raises an error.

--: script-client = sqlite3 DATABASE < FILE
--: script-start
.bail on
.timeout 10000
PRAGMA foreign_keys = ON;
PRAGMA ignore_check_constraints = OFF;

--: script-guarded
${statement};
SELECT json_extract('0', 'stale row') WHERE changes() <> ${rows};

--: script-count = SELECT json_extract('0', 'stale row') WHERE (${statement}) <> ${rows};

--: unknown-dynamic-mark = typeof(${column}) IN ('text', 'blob') AND ${unknown-mark}
--: unmarked-dynamic
CASE WHEN typeof(${column}) IN ('integer', 'real') THEN ${column} = 0 ELSE ${unmarked-text} END
