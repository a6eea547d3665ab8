-- Comparing and repairing a live replica: a subscriber, or a physical standby.

-- Channels

--: cluster-and-database = (SELECT system_identifier FROM pg_control_system()) || '/' || current_database()

-- In PostgreSQL 13 only a superuser may read the column pg_subscription.oid.
--: subscriptions
(SELECT (pg_get_object_address('subscription', ARRAY[subname::text], '{}')).objid AS oid,
        subname, subenabled, subslotname, subpublications
 FROM pg_subscription WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())
 OFFSET 0)
--: replica-channels
SELECT subname::text, 'logical', subslotname::text, NULL, latest_end_lsn,
       CASE WHEN NOT subenabled THEN 'disabled' WHEN pid IS NULL THEN 'restarting' END, NULL,
       array_to_string(subpublications, chr(31)), ${no-filters}, 0
FROM ${subscriptions} AS s
LEFT JOIN (SELECT subid, max(pid) AS pid, max(latest_end_lsn) AS latest_end_lsn
           FROM pg_stat_subscription WHERE relid IS NULL GROUP BY subid) AS workers ON subid = s.oid
WHERE NOT pg_is_in_recovery()
UNION ALL
SELECT '', 'standby', ${cluster-and-database}, NULL, pg_last_wal_replay_lsn(),
       CASE WHEN pg_is_wal_replay_paused() THEN 'paused' END, NULL, NULL, ${no-filters},
       ceil(extract(epoch FROM current_setting('recovery_min_apply_delay')::interval))::int
WHERE pg_is_in_recovery()
--: no-filters = NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
--: replica-status-grant = let the account read pg_subscription and pg_stat_subscription
--: replica-sign = SELECT 1 FROM pg_subscription_rel LIMIT 1

-- A recheck that reads the change log must leave some slots and senders for the real replicas.
--: primary-log-is-crowded
SELECT (current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots) < 3
        OR current_setting('max_wal_senders')::int - (SELECT count(*) FROM pg_stat_replication) < 3)::int

-- A replica whose position is ahead of this server's must have read another server's log.
--: is-not-ahead
CASE WHEN pg_is_in_recovery() THEN false ELSE $[${offset} <= pg_current_wal_insert_lsn()$|true$] END
--: primary-feeds.logical
SELECT count(*) FROM pg_replication_slots
WHERE slot_name = ${origin} AND database = current_database() AND ${is-not-ahead}
--: primary-feeds.standby = SELECT (${cluster-and-database} = ${origin} AND ${is-not-ahead})::int

-- A server restored from a backup has the same system identifier, but no standby reads from it.
--: primary-reaches.logical = ${primary-feeds.logical}
--: primary-reaches.standby
SELECT (${cluster-and-database} = ${origin} AND ${is-not-ahead} AND EXISTS (SELECT FROM pg_stat_replication))::int

-- A table may be replicated as itself, through an ancestor, or partition by partition.
--: kin
${surveyed}
CROSS JOIN LATERAL (SELECT c.oid, true UNION SELECT relid, true FROM pg_partition_ancestors(c.oid)
                    UNION SELECT relid, false FROM pg_partition_tree(c.oid) WHERE isleaf AND level > 0
                   ) AS kin (relative, is_whole)
--: covers-all
(bool_or(is_whole) OR count(*) = (SELECT count(*) FROM pg_partition_tree(c.oid) WHERE isleaf))

--: replica-tables
SELECT c.relname, subname,
       CASE WHEN NOT ${covers-all} THEN 'filtered' WHEN bool_or(srsubstate <> 'r') THEN 'copying' END
FROM ${kin}
JOIN pg_subscription_rel ON srrelid = relative JOIN ${subscriptions} AS s ON s.oid = srsubid
WHERE NOT pg_is_in_recovery()
GROUP BY c.oid, c.relname, subname

-- Row filters and column lists came with PostgreSQL 15.
--: primary-tables
SELECT c.relname, p.pubname, min(details ->> 'rowfilter'),
       min((SELECT string_agg(name, chr(31))
            FROM jsonb_array_elements_text(nullif(details -> 'attnames', 'null')) AS name))
FROM ${kin}
JOIN pg_class k ON k.oid = relative JOIN pg_namespace kn ON kn.oid = k.relnamespace
JOIN (SELECT *, to_jsonb(t) AS details FROM pg_publication_tables t) AS t
  ON t.schemaname = kn.nspname AND t.tablename = k.relname
JOIN pg_publication p ON p.pubname = t.pubname AND pubinsert AND pubupdate AND pubdelete
GROUP BY c.oid, c.relname, p.pubname
HAVING ${covers-all} AND count(DISTINCT details - 'schemaname' - 'tablename') = 1

--: passing-trouble = restarting
--: trouble.restarting = has no worker, which stops at each error and starts again
--: remedy.restarting
the target's log has the error; if it is a duplicate key, delete the row that is in the way, as SKIP would lose the whole transaction
--: trouble.disabled = is disabled
--: remedy.disabled = run ALTER SUBSCRIPTION "${name}" ENABLE
--: trouble.paused = is paused
--: remedy.paused = run SELECT pg_wal_replay_resume()

--: uncovered.filtered = no subscription to the source has all of it
--: remedy.filtered = leave it out with --exclude, or repair it without --replica
--: uncovered.copying = its first copy is not finished
--: remedy.copying = wait until pg_subscription_rel shows it as ready
--: uncovered.unsent = no publication sends its key, and all inserts, updates and deletes, alike for all its partitions
--: remedy.unsent = leave it out with --exclude, or name its partitions with --table
--: uncovered.shared = several subscriptions write to it
--: remedy.shared = say with --target-where which of its rows are the source's

-- Barriers

-- The log's current position can be short of a commit that is not flushed yet, and on an idle
-- source the replica may never report passing it. A logical message avoids both problems, and
-- changes no data.
--: primary-position
SELECT pg_logical_emit_message(true, 'tablemend', '') FROM set_config('synchronous_commit', 'local', true)
--: primary-position-grant = grant EXECUTE on pg_logical_emit_message()

--: replica-wait.logical
SELECT count(*) FROM pg_stat_subscription
WHERE subid = (SELECT oid FROM ${subscriptions} AS s WHERE subname = ${channel})
  AND relid IS NULL AND latest_end_lsn >= ${position}
--: replica-wait.standby = SELECT (pg_last_wal_replay_lsn() >= ${position})::int

-- Source locks. Absent keys cannot be locked, so the target's rows are read with their versions.
-- tcp_user_timeout ends the lock if the client hangs while rows are being sent to it, as no
-- statement times out then.

--: hold-begin
BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;
SELECT set_config('idle_in_transaction_session_timeout', '1s', true), set_config('statement_timeout', '900ms', true),
       set_config('tcp_user_timeout', '1s', true)
--: hold-end = ROLLBACK
--: select-held = ${select} FOR SHARE
--: select-held-at-once = ${select-held} NOWAIT
--: select-held-grant = grant UPDATE on the table, or on one of its columns, on the source; it is only used to lock
--: select-versioned = SELECT ${list}, xmin FROM ${relation} WHERE ${where}

-- Writing. The short lock_timeout makes the repair, not replication, lose a deadlock between them.

--: session-replica = ${set} lock_timeout = '500ms'
--: replica-echo-remedy
during the repair, take the table out of the target's publication, and refresh the source's subscription
--: replica-echo-remedy.standby = to restore rows from a standby, promote it first
--: replica-triggers-remedy = use --triggers skip, which is the default on a replica

-- A new table joins the subscription without a copy, as the repair fills it.
--: replica-refresh = ALTER SUBSCRIPTION ${name} REFRESH PUBLICATION WITH (copy_data = false)
--: replica-is-closed = SELECT pg_is_in_recovery()::int
--: replica-closed-remedy = a physical standby can only be compared; rebuild it from a base backup
