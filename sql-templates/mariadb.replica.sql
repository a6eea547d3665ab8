-- Comparing and repairing a live replica.

-- Channels

-- The join supplies a column that older versions lack.
--: replica-status = SHOW ALL SLAVES STATUS
--: replica-status-grant = grant REPLICA MONITOR on the target
--: replica-channels
SELECT Connection_name, IF(Using_Gtid = 'No', 'file', 'gtid'), NULLIF(Master_Server_Id, '0'),
       IF(${receiver} = 'Yes', Master_Log_File, NULL), Read_Master_Log_Pos,
       ${channel-state}, ${channel-filters}, Replicate_Rewrite_DB, @@gtid_slave_pos, SQL_Delay,
       IF(Using_Gtid = 'Current_Pos', 'with MASTER_USE_GTID = current_pos, it would move the replica''s position', NULL)
FROM (SELECT ${status}) AS status NATURAL LEFT JOIN (SELECT '' AS Replicate_Rewrite_DB) AS newer
--: applier = Slave_SQL_Running
--: receiver = Slave_IO_Running

-- Evidence of replication that needs no privilege: a replica thread is running, or the newest
-- transaction came from replication, as it does on a replica that has stopped.
--: replica-sign
SELECT (${status-value} = 'SLAVES_RUNNING') > 0 OR @@gtid_slave_pos <> '' AND @@gtid_slave_pos = @@gtid_current_pos

-- A local write hides that evidence. A heartbeat period shows that a primary has been configured,
-- but it remains even after RESET SLAVE ALL.
--: replica-weak-sign = SELECT (${status-value} = 'SLAVE_HEARTBEAT_PERIOD') > 0
--: replica-guessed-channel
SELECT '', 'gtid', ${no-status}, @@gtid_slave_pos FROM DUAL WHERE (${status-value} = 'SLAVES_RUNNING') > 0

-- Unrelated servers often share a server_id, so the channel's offset must also be the start of an
-- event in this server's log.
-- BINLOG_GTID_POS() also fails after an event that is larger than max_allowed_packet, and then does
-- so at the end of the log too. In that case the channel's last GTID decides.
--: primary-feeds
SELECT $[${?has-log}@@server_id = ${origin}$[ AND (BINLOG_GTID_POS(${position}, ${offset}) IS NOT NULL
    OR (${status-value} = 'BINLOG_SNAPSHOT_FILE') = ${position}
       AND BINLOG_GTID_POS(${position}, (${status-value} = 'BINLOG_SNAPSHOT_POSITION')) IS NULL
       AND ${has-own-gtid})$]$|0$]

-- This server's writes reach the channel if it reads this server's log, or has applied one of this
-- server's GTIDs.
--: own-gtid = CONCAT('(?<![0-9])', @@GLOBAL.gtid_domain_id, '-', @@GLOBAL.server_id, '-\\K[0-9]+')
--: has-own-gtid
CAST(REGEXP_SUBSTR(${history}, ${own-gtid}) AS UNSIGNED)
           BETWEEN 1 AND CAST(REGEXP_SUBSTR(@@gtid_binlog_state, ${own-gtid}) AS UNSIGNED)
--: primary-reaches
SELECT $[${?has-log}$[@@server_id = ${origin} AND BINLOG_GTID_POS(${position}, ${offset}) IS NOT NULL OR $]
       ${has-own-gtid}
       AND (@@server_id = ${origin} OR (${status-value} = 'SLAVES_CONNECTED') > 0)$|0$]

--: primary-logs-statements = SELECT @@GLOBAL.binlog_format <> 'ROW'
--: log-fact = IF(@@log_bin, 'has-log=yes', NULL)
--: log-status = SHOW MASTER STATUS

--: start-replica = START REPLICA$[ '${name}'$]

-- Clusters

--: cluster-channel = ${galera-channel}
--: global-status = information_schema.global_status

-- Barriers

--: primary-position.gtid = SELECT @@gtid_binlog_pos
--: primary-position-grant = grant BINLOG MONITOR

--: replica-wait.gtid = SELECT MASTER_GTID_WAIT(${position}, ${seconds}) = 0
--: replica-wait.file = SELECT MASTER_POS_WAIT(${position}, ${offset}, CEIL(${seconds}), ${channel}) >= 0

--: primary-position.galera = SET STATEMENT wsrep_sync_wait = 1 FOR ${status-value} = 'WSREP_LAST_COMMITTED'

-- Exact positions. MariaDB keeps them even if the channel uses files and offsets.

--: primary-gtids = ${primary-position.gtid}
--: replica-gtids = SELECT @@gtid_slave_pos

-- Source locks

--: hold-limits = max_statement_time = 0.9, ${only-wait-timeout}
--: select-held = ${select} LOCK IN SHARE MODE

-- Writing

--: session-replica-grant = grant BINLOG ADMIN on the target, or SUPER on a Galera node; on a managed service, turn off the replica's binary log or use apply --log-repair
--: replica-log-hazard
SELECT CASE WHEN (${status-value} = 'SLAVES_CONNECTED') > 0 THEN ${has-readers}
            WHEN @@gtid_strict_mode AND @@log_slave_updates
            THEN 'with gtid_strict_mode, the next replicated transaction would be out of order' END
--: script-perhaps-replica = SET sql_log_bin = 0
--: replica-is-closed =
--: replica-guarded-grant = grant READ_ONLY ADMIN on the target, or turn read_only off during the repair
