-- The facts that a connection reads about its server, and its session settings.

-- "wire": a SQL_ASCII database may contain any bytes, and sends them only to a SQL_ASCII client.
--
-- "native": two servers' built-in hashes agree if their encodings and byte orders do.
--
-- "pooled": a pooler announces a made-up process id. An ODBC driver hides the id, so a pooler is
-- assumed.
--
-- "instance": a clone has its original's identifiers, but not its start time.
--: wire = UTF8
--: facts
SELECT $[${!through-odbc}CASE e WHEN 'SQL_ASCII' THEN 'wire=' || e END,$]
       CASE WHEN e NOT IN ('UTF8', 'SQL_ASCII') THEN 'recoded=yes' END,
       CASE WHEN e LIKE 'EUC%' THEN 'ambiguous-encoding=' || e END,
       'native=postgresql ' || e || ' ' || hashtext('byte order'),
       $[CASE WHEN pg_backend_pid() <> ${process} THEN 'pooled=yes' END$|'pooled=yes'$],
       concat('instance=', extract(epoch FROM pg_postmaster_start_time()), ' ', current_database()),
       ${search-path-fact},
       ${timeout-facts},
       (SELECT 'script-path=' || string_agg(quote_ident(name), ', ')
        FROM unnest(array_remove(current_schemas(false), 'pg_catalog')) AS name),
       CASE WHEN current_setting('server_version_num')::int < 130000
            THEN 'obstacle=tablemend needs PostgreSQL 13 or later'$[
            WHEN pg_backend_pid() <> ${process} AND ${path-was-set}
            THEN 'obstacle=the pooler''s session has a search path that is not the account''s own: '
                 || current_setting('search_path') || '; if that path is meant, set it with ALTER ROLE'$] END
FROM current_setting('server_encoding') AS e

-- In a pooled session, a search path that came from SET may be another client's, and lead to other
-- tables.
--: path-was-set
(SELECT source = 'session' AND array_remove(current_schemas(false), 'pg_catalog')::text[] <> ARRAY(
            SELECT nspname::text
            FROM unnest(string_to_array(translate(replace(reset_val, chr(36) || 'user', current_user), ' "', ''), ','))
                 WITH ORDINALITY AS path (name, place)
            JOIN pg_catalog.pg_namespace ON nspname = path.name
            WHERE nspname <> 'pg_catalog' AND has_schema_privilege(oid, 'USAGE') ORDER BY place)
     FROM pg_catalog.pg_settings WHERE name = 'search_path')

-- A schema that precedes pg_catalog in the search path can override built-in functions and
-- operators. A path that omits pg_catalog searches it first, so the session sets the path without
-- it. Behind a pooler the path is always set, because the next transaction may get another session.
--: search-path-fact
(SELECT pg_catalog.concat('search-path=', pg_catalog.string_agg(pg_catalog.quote_ident(name), ', '))
 FROM pg_catalog.unnest(pg_catalog.array_remove(pg_catalog.current_schemas(false), 'pg_catalog')) AS name
 HAVING pg_catalog.array_position(pg_catalog.current_schemas(false), 'pg_catalog') OPERATOR(pg_catalog.>) 1$[
     OR pg_catalog.pg_backend_pid() OPERATOR(pg_catalog.<>) ${process}$])

-- Behind a pooler, and in a script, every setting is local to a transaction. So these templates use
-- ${set}, and never a plain SET. They must not contain a query, after which a snapshot could no
-- longer be imported.
--: set = SET$[${?local} LOCAL$]
--: set-transaction = $[${?local}SET LOCAL transaction$|SET default_transaction$]
--: begin-pattern = (BEGIN|START TRANSACTION)\b
--: end-pattern = (COMMIT|ROLLBACK)$

-- Under a stricter isolation level, a table appears empty if it was rewritten while the query
-- waited for its lock. The next settings fix the text format of values and names. With row_security
-- off, a policy that would hide rows raises an error. A fuzzy limit would make a GIN index drop
-- rows at random.
--: session
${set-transaction}_isolation = 'read committed';
${set} client_encoding = '${wire}';
${set} standard_conforming_strings = on;
${set} TimeZone = 'UTC';
${set} DateStyle = 'ISO, YMD';
${set} IntervalStyle = postgres;
${set} extra_float_digits = 3;
${set} bytea_output = hex;
${set} lc_monetary = 'C';
${set} xmloption = content;
${set} array_nulls = on;
${set} quote_all_identifiers = off;
${set} transform_null_equals = off;
${set} row_security = off;
${set} gin_fuzzy_search_limit = 0;
${set} lock_timeout = '10s';$[
${set} search_path = ${search-path};$]

-- session_replication_role = replica turns off foreign key checks. Setting it needs a privilege,
-- even to its present value, so it is set only when it has to change.
--: enforce-foreign-keys
SELECT set_config('session_replication_role', 'origin', $[${?local}true$|false$]) WHERE current_setting('session_replication_role') = 'replica'
--: session-write-grant
foreign keys are not checked while session_replication_role is "replica"; use an account for which it is "origin"

-- By default, the planner sorts a chunk's groups on disk and JIT-compiles each query.
--: session-read
${session}
${set-transaction}_read_only = on;$[
${read-timeouts}$]
${set} work_mem = '64MB';
${set} enable_sort = off;
${set} jit = off;
${set} max_parallel_workers_per_gather = 0

-- While a table is being filled, its outdated statistics make a sequential scan look cheap.
--: session-write
${session}
${set} enable_seqscan = off;$[
${write-timeouts}$]
${set} jit = off;
${enforce-foreign-keys}

-- A script qualifies its tables with their schemas, but its types and filters need this search
-- path. JIT would take seconds to compile a statement that guards many rows.
--: script-settings
${session}$[${!search-path}
${set} search_path = ${script-path};$]
${set} jit = off;
${enforce-foreign-keys}

-- For the watchdog, which tells a slow query from a stalled connection, and for reconnecting, which
-- must reach the same server.

--: server-identity
pg_catalog.to_char(pg_catalog.pg_postmaster_start_time() AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS')
--: session-identity
SELECT ${server-identity}, $[CASE WHEN pg_backend_pid() = ${process} THEN pg_backend_pid() END$|NULL$]

-- Behind a pooler the process id is unknown, so any running statement of the account may be the
-- request, unless it has only just begun or is older than the request. A session whose state is
-- hidden or not tracked counts as active.
--: session-activity
SELECT ${server-identity}, EXISTS (
    SELECT FROM pg_catalog.pg_stat_activity
    WHERE coalesce(state, '') NOT LIKE 'idle%' AND coalesce(wait_event_type, '') <> 'Client'
      AND $[pid = ${process}$|usename = session_user AND datname = current_database() AND pid <> pg_backend_pid()
      AND coalesce(extract(epoch FROM now() - query_start) BETWEEN ${stall-timeout} / 8.0 AND ${seconds}, true)$])::int

-- No timeout ends a session that waits in the middle of a COPY, so the watchdog terminates it.
--: session-terminate
SELECT pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity
WHERE pid = ${process} AND usename = session_user AND xact_start < now() - ${stall-timeout} * interval '0.25 s'

-- The watchdog pings an idle writer, so the server can safely end one that goes silent.
--: write-timeouts
$[${set} idle_in_transaction_session_timeout = '${stall-timeout}s';
${set} tcp_user_timeout = '${stall-timeout}s';$]$[${?has-idle-session-timeout}
${set} idle_session_timeout = 0;$]

-- A snapshot, or the scan of a table without an index, is one long transaction that must not time
-- out.
--: read-timeouts = $[${?has-transaction-timeout}${set} transaction_timeout = 0;$]
--: timeout-facts
CASE WHEN current_setting('idle_session_timeout', true) <> '0' THEN 'has-idle-session-timeout=yes' END,
       CASE WHEN current_setting('transaction_timeout', true) <> '0' THEN 'has-transaction-timeout=yes' END

-- The state of another user's backend may be hidden. It then counts if it is in a transaction,
-- which its lock on its own id shows to everybody.
--: load-figure
SELECT count(*) FROM pg_stat_activity
WHERE CASE WHEN backend_type IS NOT NULL THEN backend_type = 'client backend' AND state = 'active'
           ELSE usesysid IS NOT NULL AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'virtualxid') END
HAVING lower(${name}) IN ('threads_running', 'active', 'active_backends')
