-- TiDB 7.5 and later, where its documentation says that it differs from MySQL.

--: extends = mysql

-- Sessions

-- The first three settings could silently make reads stale. An optimistic transaction takes no
-- locks.
--: tuning
, tidb_enable_external_ts_read = OFF, tidb_read_staleness = 0, tidb_snapshot = '',
    tidb_txn_mode = 'pessimistic'

-- TiDB never reads uncommitted rows, and ignores the other settings of these templates.
--: engine-settings =
--: explicit-timestamps =

-- TiDB rejects read-only sessions and transactions, with error 1235.
--: session-read = ${tuned-session}

-- All servers of a cluster have the same data, and give their sessions different ids.
--: server-identity = 'cluster'
--: process-list = information_schema.cluster_processlist

--: real-text = ${read}

-- TiDB's aggregates take rows in any order, so concatenated digests cannot be used.
--: digest-run =
--: range-cost = 100
--: sampled-range-cost =

-- TiDB's optimizer may ignore the index hints that these checks need. Use ADMIN CHECK TABLE
-- instead.
--: index-check =
--: untimed = ${query}

-- Snapshots. An open transaction keeps garbage collection from removing the snapshot's rows.

--: snapshot-begin
SET wait_timeout = 604800;
START TRANSACTION
--: snapshot-export = SELECT @@tidb_current_ts
--: snapshot-import = SET tidb_snapshot = ${snapshot}
--: snapshot-recover =
--: snapshot-lock =
--: snapshot-account =

--: snapshot-pattern = ^([1-9][0-9]{14,}|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?)$
--: snapshot-forms = a TSO, or a time in UTC such as "2024-01-31 23:59:00"
--: snapshot-gone = GC safe point|GC life time
--: snapshot-gone-remedy
TiDB keeps 10 minutes of history unless tidb_gc_life_time is raised; do that, and choose a newer snapshot

-- TiCDC stores the TSOs as text.
--: syncpoints
SELECT ticdc_cluster_id, changefeed, primary_ts, secondary_ts, created_at
FROM (SELECT s.*, ROW_NUMBER() OVER (PARTITION BY ticdc_cluster_id, changefeed
                                     ORDER BY CAST(primary_ts AS UNSIGNED) DESC) AS age
      FROM tidb_cdc.syncpoint_v1 AS s$[ WHERE created_at <= ${time}$]) AS pairs
WHERE age = 1 ORDER BY ticdc_cluster_id, changefeed
--: syncpoints-remedy
set enable-sync-point in the changefeed, and grant SELECT on tidb_cdc.syncpoint_v1

-- TiDB has no MySQL replication channels, and no binary log.
--: changelog-format =
--: replica-channels =

-- Safety checks. TiDB has one storage engine and no triggers, and lists only global grants.

--: survey-storage =
--: survey-triggers =
--: survey-privileges =

-- TiDB has no shared locks.
--: read-latest =

-- TiDB has no CREATE TABLE ... AS SELECT.
--: backup =
--: key-setting = 0

-- New columns. A long type takes no constant default, not even in parentheses as on MySQL.
--: column-default-refusal = $[${?long}TiDB gives a TEXT, a BLOB or a JSON no constant default$]

-- Probing. TiDB has no VALUES statement.

--: image
SELECT 0 AS tablemend_row, ${columns} FROM ${relation} WHERE 1 = 0 UNION ALL ${rows}
--: image-row = SELECT ${list}
--: image-separator = UNION ALL
