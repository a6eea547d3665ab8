-- Comparing and repairing a live replica, or one node of a cluster.

-- Channels

-- MySQL says "master" and "slave" before 8.0.22, and in the names of functions before 8.0.26.
--: log-fact
IF(VERSION() REGEXP '^8[.][01][.]', 'says-master=yes', NULL),
IF(VERSION() REGEXP '^8[.]0[.](1?[0-9]|2[0-5])([^0-9]|$)', 'says-slave=yes', NULL)
--: replica-word = $[${?says-slave}SLAVE$|REPLICA$]

--: replica-status = SHOW ${replica-word} STATUS
--: replica-status-grant = grant REPLICATION CLIENT on the target
--: replica-channels
SELECT Channel_Name, IF(Auto_Position = 1, 'gtid', 'file'), $[${?says-slave}Master_UUID$|Source_UUID$], NULL, NULL,
       ${channel-state}, ${channel-filters},
       REPLACE(REPLACE(REPLACE(REPLACE(Replicate_Rewrite_DB, ',', '->'), ')->(', ','), '(', ''), ')', ''),
       Retrieved_Gtid_Set, SQL_Delay
FROM (SELECT ${status}) AS status
--: applier = ${replica-word}_SQL_Running
--: receiver = ${replica-word}_IO_Running

-- With parallel replication, Last_SQL_Errno has the error number of the worker that failed last. That
-- is 3030 if the worker only gave up because an earlier transaction had failed.
--: channel-state
CASE WHEN ${applier} <> 'Yes' AND Last_SQL_Errno = 1032 THEN 'missing'
     WHEN ${applier} <> 'Yes' AND Last_SQL_Errno = 1062 THEN 'duplicate'
     WHEN ${applier} <> 'Yes' AND Last_SQL_Errno = 3030 THEN 'preceded'
     WHEN ${applier} <> 'Yes' AND Last_SQL_Errno <> 0 OR ${receiver} = 'No' AND Last_IO_Errno <> 0
          THEN 'failed'
     WHEN ${applier} <> 'Yes' OR ${receiver} = 'No' THEN 'stopped'
     WHEN ${receiver} <> 'Yes' THEN 'connecting' END,
IF(Last_SQL_Errno <> 0, Last_SQL_Error, Last_IO_Error)
--: channel-filters
NULL, Replicate_Do_DB, Replicate_Ignore_DB, Replicate_Do_Table, Replicate_Ignore_Table,
Replicate_Wild_Do_Table, Replicate_Wild_Ignore_Table

-- Evidence of replication that needs no privilege: the server has applied another server's GTIDs,
-- or has run START REPLICA or STOP REPLICA.
--: has-foreign-gtids
@@GLOBAL.gtid_executed REGEXP CONCAT('(^|,\\s*)(?!', @@server_uuid, ')[0-9a-f]{8}-')
--: replica-sign
SHOW GLOBAL STATUS
WHERE variable_name IN ('Com_slave_start', 'Com_replica_start', 'Com_slave_stop', 'Com_replica_stop')
  AND (value > 0 OR ${has-foreign-gtids})
--: no-status = '', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
--: replica-guessed-channel
SELECT '', 'gtid', ${no-status}, @@GLOBAL.gtid_executed FROM DUAL WHERE ${has-foreign-gtids}

--: primary-feeds = SELECT @@server_uuid = ${origin}

-- A guessed channel has no origin, and its GTIDs also name servers that were once its primary. So
-- for such a channel, a read-only server is not taken for the primary.
--: primary-reaches
SELECT @@log_bin AND (@@server_uuid = ${origin}
                      OR LOCATE(@@server_uuid, ${history}) > 0 AND (${origin} <> '' OR NOT @@read_only))

-- A partial update of a JSON value preserves damage as a statement does.
--: primary-logs-statements
SELECT @@GLOBAL.binlog_format <> 'ROW' OR @@GLOBAL.binlog_row_value_options <> ''
--: log-status = SHOW $[${?says-master}MASTER$|BINARY LOG$] STATUS
--: primary-filters = ${log-status}

--: start-replica = START ${replica-word}$[ FOR CHANNEL '${name}'$]
--: passing-trouble = connecting
--: trouble.connecting = cannot reach its source
--: remedy.connecting = check the replica's address and account for the source
--: trouble.stopped = is stopped
--: remedy.stopped = run ${start-replica}
--: trouble.failed = has stopped with an error
--: remedy.failed = remove the cause, and run ${start-replica}
--: trouble.preceded = has stopped with an error
--: remedy.preceded = ${remedy.failed}

-- Repairing a stopped replica would make its backlog fail again, so the user has to fix the one
-- row. replica_exec_mode = IDEMPOTENT is no remedy: it does not cover statements, and the rows that
-- it skips never reach the replicas further down.
--: mend-by-hand = on the replica, SET sql_log_bin = 0, foreign_key_checks = 0
--: resume-and-repair = ${start-replica}, repeat that until it has caught up, and then repair it
--: trouble.duplicate = has stopped at a row that is in the way
--: remedy.duplicate = ${mend-by-hand} and delete that row; then ${resume-and-repair}
--: trouble.missing = has stopped at a row that is missing
--: remedy.missing
${mend-by-hand} and insert the row that mysqlbinlog -v shows under WHERE in the failing event; then ${resume-and-repair}
--: remedy.lag-gtid
look for errant transactions; if replication is not two-way, let the source's account read its status

--: uncovered.filtered = a replication filter on the target leaves it out
--: remedy.filtered
leave it out with --exclude, or run the script of tablemend plan without --replica, after SET sql_log_bin = 0
--: uncovered.unsent = the source leaves its database out of the binary log
--: remedy.unsent = leave it out with --exclude, or review and run the script of tablemend plan

-- Clusters. A Galera cluster that was restored from a backup keeps its UUID, so a cluster's
-- identity includes its current membership.

--: global-status = performance_schema.global_status
--: status-value = SELECT variable_value FROM ${global-status} WHERE variable_name
--: galera-channel
SELECT '', 'galera', GROUP_CONCAT(variable_value ORDER BY variable_name) FROM ${global-status}
WHERE variable_name IN ('wsrep_cluster_state_uuid', 'wsrep_cluster_conf_id', 'wsrep_incoming_addresses')
HAVING COUNT(*) = 3
--: cluster-channel
${galera-channel}
UNION ALL
SELECT '', 'group', variable_value FROM performance_schema.global_variables
WHERE variable_name = 'group_replication_group_name' AND variable_value <> ''
--: remedy.lag-group
see whether both are online; on a server that has left the group for good, change group_replication_group_name

-- Barriers

-- A transaction releases its locks a moment before its GTID moves from gtid_owned to gtid_executed,
-- so the position includes both.
--: primary-position.gtid
SELECT CONCAT_WS(',', NULLIF(REGEXP_REPLACE(@@GLOBAL.gtid_owned, '#[0-9]+', ''), ''), @@GLOBAL.gtid_executed)
--: primary-position.group = ${primary-position.gtid}

-- Galera also releases a transaction's locks before it counts the commit. wsrep_sync_wait waits for
-- the count.
--: primary-position.galera
SELECT /*+ SET_VAR(wsrep_sync_wait = 1) */ (${status-value} = 'wsrep_last_committed')
--: primary-position.file = ${log-status}
--: primary-position-grant = grant REPLICATION CLIENT

--: replica-wait.gtid = SELECT WAIT_FOR_EXECUTED_GTID_SET(${position}, ${seconds}) = 0
--: replica-wait.group = ${replica-wait.gtid}
--: replica-wait.galera
SELECT CAST((${status-value} = 'wsrep_last_committed') AS SIGNED) >= CAST(${position} AS SIGNED)
--: replica-wait.file = SELECT $[${?says-slave}MASTER$|SOURCE$]_POS_WAIT(${position}, ${offset}, ${seconds}, ${channel}) >= 0

-- Exact positions on a replica that lags. Its GTIDs give one only if it commits in the source's order.

--: primary-gtids = SELECT IF(@@GLOBAL.gtid_mode = 'ON', @@GLOBAL.gtid_executed, NULL)
--: replica-gtids
${primary-gtids} FROM DUAL
WHERE @@GLOBAL.${replica-word}_preserve_commit_order OR @@GLOBAL.${replica-word}_parallel_workers <= 1

-- The new transaction releases the row, and the same request queues for it behind the applier.
--: lock-again = ${begin}; ${select}
--: read-uncommitted = SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED

-- This releases the metadata locks of the tables that have been read, and keeps the snapshot.
--: snapshot-unlock = ROLLBACK TO SAVEPOINT tablemend

-- Source locks. Only REPEATABLE READ locks keys that are absent. net_write_timeout ends the lock if
-- the client hangs while rows are being sent to it.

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

-- Writing. A logged write would be an errant transaction, and in a cluster it would reach the source.

--: unlogged = sql_log_bin = 0$[${?in-galera}, wsrep_on = 0$]
--: session-replica = SET $[${!leaves-log-alone}${unlogged}, $]innodb_lock_wait_timeout = 1

-- A primary that was once a replica shows the same evidence, so the script checks when it runs.
--: script-perhaps-replica
SET sql_log_bin = @@sql_log_bin AND NOT EXISTS (
    SELECT 1 FROM performance_schema.replication_connection_configuration WHERE channel_name NOT LIKE 'group%')
--: replica-echo-remedy
to repair the replica, swap the two and use --replica; to restore rows from it, first detach it with RESET ${replica-word} ALL; if it is no replica, let its account read its status
--: session-replica-grant = grant SESSION_VARIABLES_ADMIN on the target; on a managed service, turn off the replica's binary log or use apply --log-repair
--: has-readers = 'other servers read the replica''s log, and the repair would reach them too'
--: replica-log-hazard
SELECT ${has-readers} FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%' LIMIT 1
--: replica-logs-writes = SELECT @@log_bin
--: replica-is-closed = SELECT @@super_read_only
--: replica-closed-remedy = during the repair, SET GLOBAL super_read_only = OFF; read_only can stay on
--: replica-is-guarded = SELECT @@read_only
--: replica-guarded-grant = grant CONNECTION_ADMIN on the target, or turn read_only off during the repair

-- Row events identify a column by its position.
--: add-column
ALTER TABLE ${table} ADD COLUMN ${definition}$[${?is-replica}$[ AFTER ${previous}$| FIRST$]$]

-- Triggers. These words may precede a parenthesis in a body that calls no stored function.
--: pure-functions
and|or|not|in|if|elseif|then|else|when|case|while|until|where|having|on|using|from|join|select|distinct|exists|as|by|set|values?|row|interval|between|like|(var)?(char|binary)|decimal|(tiny|small|big)?int|datetime|timestamp|ifnull|isnull|nullif|coalesce|cast|convert|concat(_ws)?|lower|upper|[lr]?trim|[lr]pad|left|right|substr(ing(_index)?)?|replace|insert|(char_)?length|hex|md5|sha[12]?|round|floor|ceil(ing)?|abs|least|greatest|count|sum|min|max|avg|now|sysdate|cur(date|time)|(current|utc)_(date|time|timestamp)|unix_timestamp|from_unixtime|date(_add|_sub|_format|diff)?|year|month|day|(current_|session_)?user|database|connection_id|last_insert_id|uuid|json_(object|array|extract|set|unquote|valid)
--: replica-trigger-bodies
SELECT event_object_table, LOWER(event_manipulation), action_statement FROM information_schema.triggers
WHERE event_object_schema = ${schema} AND event_object_table IN (${names})

-- The outer join makes every column accept NULL, as a trigger may give that for an AUTO_INCREMENT
-- column. Unlike LIKE, it also works for views and partitioned tables.
--: create-shadow
CREATE TEMPORARY TABLE ${table}
SELECT hidden.* FROM (SELECT 1) AS one LEFT JOIN ${table} AS hidden ON RAND() < 0 LIMIT 0
--: drop-shadow = DROP TEMPORARY TABLE ${table}
--: set-clock = SET timestamp = $[IFNULL(UNIX_TIMESTAMP(${time}), 0)$|DEFAULT$]
--: shadow-grant = grant CREATE TEMPORARY TABLES and SELECT on its database, on the target
--: replica-triggers-remedy
on the replica, SET ${unlogged} and drop the trigger during the repair; if the source logs statements, stop writing to the table meanwhile
