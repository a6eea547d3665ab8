-- Comparing and repairing a live replica. These statements are those of MySQL 8.0.26 and later.

-- Channels

--: replica-status = SHOW REPLICA STATUS
--: replica-status-grant = grant REPLICATION CLIENT on the target
--: replica-channels
SELECT Channel_Name, IF(Auto_Position = 1, 'gtid', 'file'), Source_UUID, NULL, NULL,
       ${channel-state}, ${channel-filters},
       REPLACE(REPLACE(REPLACE(REPLACE(Replicate_Rewrite_DB, ',', '->'), ')->(', ','), '(', ''), ')', '')
FROM (SELECT ${status}) AS status
--: applier = Replica_SQL_Running
--: receiver = Replica_IO_Running

-- Parallel appliers give their coordinator the number of their own error.
--: channel-state
CASE WHEN ${applier} <> 'Yes' AND Last_SQL_Errno IN (1032, 1062) THEN 'conflict'
     WHEN ${applier} <> 'Yes' AND Last_SQL_Errno <> 0 OR ${receiver} = 'No' AND Last_IO_Errno <> 0
          THEN 'failed'
     WHEN ${applier} <> 'Yes' OR ${receiver} = 'No' THEN 'stopped'
     WHEN ${receiver} <> 'Yes' THEN 'connecting' END,
IF(Last_SQL_Errno <> 0, Last_SQL_Error, Last_IO_Error)
--: channel-filters
NULL, Replicate_Do_DB, Replicate_Ignore_DB, Replicate_Do_Table, Replicate_Ignore_Table,
Replicate_Wild_Do_Table, Replicate_Wild_Ignore_Table

-- Any account may see that a server has applied another's transactions.
--: replica-sign
SELECT @@GLOBAL.gtid_executed REGEXP CONCAT('(^|,\\s*)(?!', @@server_uuid, ')[0-9a-f]{8}-')

--: primary-feeds = SELECT @@server_uuid = ${origin}
--: log-fact = IF(VERSION() REGEXP '^8[.][01][.]', 'says-master=yes', NULL)
--: log-status = SHOW $[${?says-master}MASTER$|BINARY LOG$] STATUS
--: primary-filters = ${log-status}

--: start-replica = START REPLICA$[ FOR CHANNEL '${name}'$]
--: exec-mode = replica_exec_mode
--: passing-trouble = connecting
--: trouble.connecting = cannot reach its source
--: remedy.connecting = check the replica's address and account for the source
--: trouble.stopped = is stopped
--: remedy.stopped = run ${start-replica}
--: trouble.failed = has stopped with an error
--: remedy.failed = remove the cause, and run ${start-replica}
--: trouble.conflict = has stopped at a row that is missing, or in the way
--: remedy.conflict
a repair now would stop it again on its backlog: SET GLOBAL ${exec-mode} = IDEMPOTENT, ${start-replica}, let it catch up, go back to STRICT, and then repair it

--: uncovered.filtered = a replication filter on the target leaves it out
--: remedy.filtered
leave it out with --exclude, or run the script of tablemend plan without --replica, after SET sql_log_bin = 0
--: uncovered.unsent = the source leaves its database out of the binary log
--: remedy.unsent = leave it out with --exclude, or review and run the script of tablemend plan

-- Barriers

-- A transaction frees its locks a moment before its GTID goes from the owned to the executed ones.
--: primary-position.gtid
SELECT CONCAT_WS(',', NULLIF(REGEXP_REPLACE(@@GLOBAL.gtid_owned, '#[0-9]+', ''), ''), @@GLOBAL.gtid_executed)
--: primary-position.file = ${log-status}
--: primary-position-grant = grant REPLICATION CLIENT on the source

--: replica-wait.gtid = SELECT WAIT_FOR_EXECUTED_GTID_SET(${position}, ${seconds}) = 0
--: replica-wait.file = SELECT SOURCE_POS_WAIT(${position}, ${offset}, ${seconds}, ${channel}) >= 0

-- Holds. Only REPEATABLE READ locks the keys that are absent. A client may also stand still
-- while rows are being sent to it.

--: hold-begin
SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ;
SET wait_timeout = 1, net_write_timeout = 1, innodb_lock_wait_timeout = 1, lock_wait_timeout = 1,
    ${hold-limits};
START TRANSACTION
--: hold-limits = max_execution_time = 900
--: hold-end
ROLLBACK;
SET wait_timeout = DEFAULT
--: select-held = ${select} FOR SHARE
--: select-held-at-once = ${select-held} NOWAIT
--: select-held-grant = grant SELECT and LOCK TABLES on the source

-- Writing. A logged write would be an errant transaction.

--: session-replica = SET sql_log_bin = 0, innodb_lock_wait_timeout = 1
--: session-replica-grant = grant SESSION_VARIABLES_ADMIN on the target
--: replica-logs-writes = SELECT @@log_bin
--: replica-is-closed = SELECT @@super_read_only
--: replica-closed-remedy = for the time of the repair, SET GLOBAL super_read_only = OFF; read_only can stay on
--: replica-is-guarded = SELECT @@read_only
--: replica-guarded-grant = grant CONNECTION_ADMIN on the target
