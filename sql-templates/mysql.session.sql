-- The facts that a connection reads about its server, and its session settings.

-- This runs before the session settings. So it casts to BINARY to avoid recoding, and has a LIMIT
-- to override sql_select_limit.
--: facts
SELECT CONCAT('statement-limit=', @@max_allowed_packet),
       CAST(CONCAT('implied-schema=', DATABASE()) AS BINARY),
       IF(${key-setting}, 'requires-key=yes', NULL),
       ${log-fact} LIMIT 1
--: key-setting = @@sql_require_primary_key

-- The SQL mode is strict, but accepts the zero dates and zero ids that a source may have. A
-- server's sql_select_limit would silently truncate results. Switching autocommit off and on ends
-- any transaction that init_connect has left open, in which all reads would see stale data.
--: session
SET NAMES utf8mb4, time_zone = '+00:00',
    sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO',
    foreign_key_checks = 1, unique_checks = 1, sql_safe_updates = 0, sql_auto_is_null = 0,
    sql_select_limit = 18446744073709551615, sql_big_selects = 1, autocommit = 0, autocommit = 1,
    innodb_lock_wait_timeout = 10, lock_wait_timeout = 10$[,
    ${engine-settings}$]$[, ${session-extra}$]
--: session-extra =

-- Reads must neither see uncommitted rows nor lock any. Between READ COMMITTED and REPEATABLE READ
-- the server's choice is kept: an application may rely on having no gap locks, and a binary log may
-- need them. The versioned comment lets a script for MySQL run on MariaDB, where the variable has
-- another name.
--: engine-settings = ${common-settings} /*!80000 , ${safe-isolation} */
--: common-settings = completion_type = 'NO_CHAIN', sql_quote_show_create = 1
--: safe-isolation
SESSION ${isolation} = CASE @@${isolation} WHEN 'read-uncommitted' THEN 'read-committed'
        WHEN 'serializable' THEN 'repeatable-read' ELSE @@${isolation} END
--: isolation = transaction_isolation

-- Without this, a TIMESTAMP column that --schema creates may get an ON UPDATE clause. The variable
-- cannot be set in a transaction.
--: explicit-timestamps = SET explicit_defaults_for_timestamp = 1

--: tuned-session = ${session}, net_write_timeout = 600${tuning}
--: session-write
${tuned-session}${write-timeouts}$[;
${explicit-timestamps}$]$[;
${session-write-extra}$]
--: session-write-extra =
--: session-read
${tuned-session}, tmp_table_size = 64 << 20, max_heap_table_size = 64 << 20,
    group_concat_max_len = 8 << 20, ${read-only}
--: read-only = SESSION transaction_read_only = 1
--: tuning = , max_sort_length = 2048, range_optimizer_max_mem_size = 64 << 20

-- For the watchdog, which tells a slow query from a stalled connection, and for reconnecting, which
-- must reach the same server.

-- A proxy that shares sessions announces a connection id of its own, so the id may be unknown.
--: server-identity = HEX(CONCAT_WS(' ', @@hostname, @@port, @@server_id, @@datadir))
--: session-identity
SELECT ${server-identity}, $[IF(CONNECTION_ID() = ${process}, CONNECTION_ID(), NULL)$|NULL$] LIMIT 1

-- Without the id, any running statement of the account may be the request, unless it has only just
-- begun or is older than the request.
--: process-list = information_schema.processlist
--: session-activity
SELECT ${server-identity}, EXISTS (
    SELECT 1 FROM ${process-list}
    WHERE command <> 'Sleep'
      AND IFNULL(state, '') NOT IN ('Sending to client', 'Receiving from client', 'Writing to net', 'Reading from net')
      AND $[id = ${process}$|user = SUBSTRING_INDEX(USER(), '@', 1) AND id <> CONNECTION_ID()
      AND time BETWEEN ${stall-timeout} DIV 8 AND ${seconds}$]) LIMIT 1

-- The watchdog pings an idle writer, so the server can safely end one that goes silent.
--: write-timeouts
$[, wait_timeout = ${stall-timeout}, net_write_timeout = ${stall-timeout}$[, ${only-wait-timeout}$]$]

--: load-figure = SHOW GLOBAL STATUS WHERE Variable_name = ${name}
