-- Following the change log, through a temporary logical slot.

--: changelog-format = slot

-- If any name may be a synchronous standby, the reader would acknowledge commits in a standby's
-- place. Amazon RDS grants replication through a role instead of the attribute.
--: changelog-obstacle
SELECT CASE WHEN pg_is_in_recovery() THEN 'it is a standby, whose log cannot be decoded'
            WHEN current_setting('wal_level') <> 'logical'
            THEN 'wal_level is ' || current_setting('wal_level') || ', and must be logical'
            WHEN NOT EXISTS (SELECT FROM pg_roles
                             WHERE rolname = session_user AND (rolsuper OR rolreplication)
                                OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE'))
            THEN format('the account lacks REPLICATION; run ALTER ROLE %I REPLICATION', session_user)
            WHEN strpos(current_setting('synchronous_standby_names'), '*') > 0
            THEN 'synchronous_standby_names has *, which would make tablemend a synchronous standby; list the standbys by name'
       END

-- The timeouts end the session, and so drop the slot, if the client hangs or has gone.
--: changelog-session
${session}
SET wal_sender_timeout = '60s';
SET statement_timeout = 0;
SET idle_in_transaction_session_timeout = 0;$[
${read-timeouts}$]
SELECT set_config(name, '1000', false) FROM pg_settings
WHERE name = 'client_connection_check_interval' AND version() ~ 'linux'

--: changelog-slot-begin = BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY
--: changelog-slot-create = CREATE_REPLICATION_SLOT ${slot} TEMPORARY LOGICAL test_decoding USE_SNAPSHOT
--: changelog-slot-commit
SELECT pg_current_snapshot(), confirmed_flush_lsn - '0/0' FROM pg_replication_slots WHERE slot_name = '${slot}';
COMMIT
--: changelog-slot-copy = SELECT pg_copy_logical_replication_slot(${original}, '${slot}', true, 'test_decoding')
--: changelog-slot-start = START_REPLICATION SLOT ${slot} LOGICAL $[${position}$|0/0$] ("skip-empty-xacts" '1')
--: changelog-snapshot-is-visible
SELECT (pg_snapshot_xmax(now) >= pg_snapshot_xmax(${snapshot})
        AND NOT EXISTS (SELECT FROM pg_snapshot_xip(now) AS xid WHERE pg_visible_in_snapshot(xid, ${snapshot})))::int
FROM pg_current_snapshot() AS now

-- At the start of a page, the insert position is beyond the page's header, where no record ends.
--: changelog-state
SELECT pg_current_snapshot(), pg_current_wal_flush_lsn() - '0/0',
       CASE WHEN inserted % segment = 40 THEN inserted - 40
            WHEN inserted % page = 24 THEN inserted - 24 ELSE inserted END
FROM (SELECT pg_current_wal_insert_lsn() - '0/0', current_setting('wal_block_size')::int,
             pg_size_bytes(current_setting('wal_segment_size')) OFFSET 0) AS wal (inserted, page, segment)

-- The log's text is in the server's encoding.
--: changelog-charset
SELECT CASE WHEN e IN ('UTF8', 'SQL_ASCII') THEN NULL
            WHEN e ~ '^LATIN[1-9]$' THEN e
            WHEN e ~ '^WIN125[0-47]$' THEN replace(e, 'WIN', 'CP') ELSE '' END
FROM current_setting('server_encoding') AS e

-- The log names a row's partition. A deferrable key cannot be a replica identity.
--: changelog-members
pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND n.nspname = ${schema} AND c.relname IN (${names})
CROSS JOIN LATERAL (SELECT c.oid UNION SELECT inhrelid FROM (
    WITH RECURSIVE tree AS (
        SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid AND c.relkind = 'p'
        UNION SELECT i.inhrelid FROM pg_inherits i JOIN tree ON i.inhparent = tree.inhrelid)
    SELECT inhrelid FROM tree) AS partitions) AS members (member)
JOIN pg_class m ON m.oid = member JOIN pg_namespace mn ON mn.oid = m.relnamespace
--: changelog-relations
SELECT c.relname, mn.nspname, m.relname,
       CASE WHEN m.relkind IN ('v', 'm') THEN 'it is a view'
            WHEN m.relkind = 'f' THEN 'it is or has a foreign table'
            WHEN m.relkind = 'r' AND m.relpersistence <> 'p' THEN 'it is unlogged, or has such a partition'
            WHEN m.relkind = 'r' AND m.relam <> (SELECT oid FROM pg_am WHERE amname = 'heap')
            THEN 'its access method is not heap'
            WHEN m.relkind = 'r' AND mn.nspname !~ '^_timescaledb' AND EXISTS (
                SELECT FROM pg_trigger WHERE tgrelid = m.oid AND tgname ~ '^(ts_insert_blocker|truncate_trigger_[0-9]+)$')
            THEN 'an extension stores its rows elsewhere' END,
       CASE WHEN m.relreplident = 'f' THEN 'yes' END,
       (SELECT string_agg(attname, chr(31)) FROM pg_index
        JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[:indnkeyatts - 1])
        WHERE indrelid = m.oid AND indimmediate AND indisvalid
          AND CASE m.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)
FROM ${changelog-members}

-- DDL gives catalog rows a new xmin, even if it is undone later, and VACUUM and ANALYZE do not.
-- Altering an enum or a composite type changes the values of a column without touching its table.
-- These queries take no lock on the tables.
--: changelog-versions
SELECT c.relname, encode(sha256(textsend(string_agg(concat_ws(' ', m.oid, m.xmin, mn.xmin,
           (SELECT concat(sum(xmin::text::int8), ' ', CASE WHEN max(atttypid) >= 16384 THEN (
                       SELECT sum(xmin::text::int8) FROM (
                           SELECT xmin FROM pg_enum UNION ALL
                           SELECT a.xmin FROM pg_attribute a JOIN pg_class t ON t.oid = attrelid AND relkind = 'c'
                       ) AS types) END)
            FROM pg_attribute WHERE attrelid = m.oid AND attnum > 0),
           (SELECT sum(indexrelid::int8) FROM pg_index WHERE indrelid = m.oid AND (indisprimary OR indisreplident)),
           (SELECT sum(xmin::text::int8) FROM pg_rewrite WHERE ev_class = m.oid)), ',' ORDER BY m.oid))), 'hex')
FROM ${changelog-members}
GROUP BY c.relname
--: changelog-list-version
SELECT sum(hashtext(concat(oid, ' ', relnamespace, ' ', relname))) FROM pg_class
WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND relpersistence <> 't'
