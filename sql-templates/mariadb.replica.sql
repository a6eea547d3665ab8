-- Comparing and repairing a live replica.

-- Channels

-- The join supplies a column that older versions lack.
--: replica-status = SHOW ALL SLAVES STATUS
--: replica-status-grant = grant REPLICA MONITOR on the target
--: replica-channels
SELECT Connection_name, IF(Using_Gtid = 'No', 'file', 'gtid'), NULLIF(Master_Server_Id, '0'),
       IF(${receiver} = 'Yes', Master_Log_File, NULL), Read_Master_Log_Pos,
       ${channel-state}, ${channel-filters}, Replicate_Rewrite_DB
FROM (SELECT ${status}) AS status NATURAL LEFT JOIN (SELECT '' AS Replicate_Rewrite_DB) AS newer
--: applier = Slave_SQL_Running
--: receiver = Slave_IO_Running

--: replica-sign
SELECT variable_value > 0 FROM information_schema.global_status WHERE variable_name = 'SLAVES_RUNNING'

-- Unrelated servers often share an id, but hardly the offset at which an event starts.
--: primary-feeds
SELECT $[${?has-log}@@server_id = ${origin}$[ AND BINLOG_GTID_POS(${position}, ${offset}) IS NOT NULL$]$|0$]
--: log-fact = IF(@@log_bin, 'has-log=yes', NULL)
--: log-status = SHOW MASTER STATUS

--: start-replica = START REPLICA$[ '${name}'$]
--: exec-mode = slave_exec_mode

-- Barriers

--: primary-position.gtid = SELECT @@gtid_binlog_pos
--: primary-position-grant = grant BINLOG MONITOR on the source

--: replica-wait.gtid = SELECT MASTER_GTID_WAIT(${position}, ${seconds}) = 0
--: replica-wait.file = SELECT MASTER_POS_WAIT(${position}, ${offset}, CEIL(${seconds}), ${channel}) >= 0

-- Holds

--: hold-limits = max_statement_time = 0.9, ${only-wait-timeout}
--: select-held = ${select} LOCK IN SHARE MODE

-- Writing

--: session-replica-grant = grant BINLOG ADMIN on the target
--: replica-is-closed =
--: replica-guarded-grant = grant READ_ONLY ADMIN on the target
