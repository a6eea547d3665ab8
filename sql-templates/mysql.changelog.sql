-- Following the change log: the binary log, in row format.

--: changelog-format = binlog
--: changelog-obstacle
SELECT CASE WHEN NOT @@log_bin THEN 'log_bin is OFF, and must be ON'$[
            ${changelog-cluster-obstacle}$] END
--: changelog-statement-format
SELECT IF(@@GLOBAL.binlog_format = 'ROW', NULL, CONCAT('binlog_format is ', @@GLOBAL.binlog_format, ', and must be ROW'))
--: changelog-relay-obstacle
SELECT IF(@@${changelog-relay-setting}, NULL, 'it is a replica, so ${changelog-relay-setting} must be ON')
--: changelog-relay-setting = log_$[${?says-slave}slave$|replica$]_updates
--: changelog-grant = the account lacks a privilege; grant REPLICATION SLAVE, REPLICATION CLIENT ON *.*

-- The server ends any other session that reads the log with the same UUID. Only for a session
-- without one would it go by the server id, so no real replica can be evicted. Naming a
-- checksum shows that the client can handle them. Heartbeats let the server notice that the client
-- has gone.
--: changelog-session
${session}, net_write_timeout = 60, @slave_uuid = UUID(), @replica_uuid = UUID(),
    @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',
    @master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000,
    @mariadb_slave_capability = 4

--: changelog-end = ${log-status}
--: changelog-files = SHOW BINARY LOGS

-- From the moment it is logged until it is visible, a transaction owns its GTID or counts as
-- anonymous. The first cell is NULL if there is no such transaction.
--
-- On a busy server there may always be one. But commits become visible in the order of the log: if
-- one before the end were still under way, so would be all that have been logged since. So the end
-- is also visible once the transactions under way are no more than those. The count includes some
-- that were rolled back, so it is believed only after a second, and not while commits are stuck
-- waiting for a replica.
--: changelog-owned = REGEXP_REPLACE(@@GLOBAL.gtid_owned, '#[0-9]+', '')
--: changelog-counters
(SELECT SUM(IF(variable_name LIKE 'Ongoing%', variable_value, 0)) AS anonymous,
        SUM(IF(variable_name LIKE '%wait_sessions', variable_value, 0)) AS waiting,
        SUM(IF(variable_name LIKE '%yes_tx', variable_value, 0)) AS acknowledged,
        SUM(IF(variable_name LIKE 'Binlog%', variable_value, 0)) AS logged
 FROM ${global-status}
 WHERE variable_name IN ('Ongoing_anonymous_transaction_count', 'Binlog_cache_use')
    OR variable_name LIKE 'Rpl_semi_sync%') AS counters
--: changelog-committing
SELECT IF(anonymous = 0 AND @@GLOBAL.gtid_owned = '', NULL, ${changelog-owned}), acknowledged, logged
FROM ${changelog-counters}
--: changelog-committed
SELECT anonymous = 0 AND GTID_SUBSET(${gtids}, GTID_SUBTRACT(${gtids}, ${changelog-owned}))$[${?overdue}
       OR (waiting = 0 OR acknowledged > ${acknowledged})
          AND anonymous + LENGTH(REGEXP_REPLACE(@@GLOBAL.gtid_owned, '[^#]', '')) <= logged - ${logged}$]
FROM ${changelog-counters}

-- Tables

--: changelog-ignores-case = SELECT @@lower_case_table_names
--: changelog-positions
SELECT table_name, column_name, ordinal_position FROM information_schema.columns
WHERE table_schema = ${schema} AND table_name IN (${names})
--: changelog-omissions
SELECT table_name,
       CASE WHEN table_type LIKE '%VIEW' THEN 'it is a view'
            WHEN engine NOT IN ('InnoDB', 'MyISAM', 'Aria', 'RocksDB', 'MEMORY', 'ARCHIVE', 'CSV')
            THEN CONCAT('its storage engine is ', engine) END
FROM information_schema.tables WHERE table_schema = ${schema} AND table_name IN (${names})
--: changelog-foreign-keys
SELECT k.table_name, k.constraint_name, k.referenced_table_schema, k.referenced_table_name,
       k.referenced_column_name, CONCAT('ON DELETE ', delete_rule, ' ON UPDATE ', update_rule)
FROM (${foreign-key-columns}
      WHERE table_schema = ${schema} AND table_name IN (${names})
        AND referenced_table_name IS NOT NULL) AS k
LEFT JOIN (${foreign-key-rules}
           WHERE constraint_schema = ${schema} AND table_name IN (${names})) AS r
${foreign-key-order}
--: changelog-characters
SELECT CONVERT(bytes USING utf8mb4), CAST(CONVERT(CONVERT(bytes USING utf8mb4) USING ${charset}) AS BINARY)
FROM (SELECT CONVERT(X'${hex}' USING ${charset}) AS bytes) AS every_byte
WHERE '${charset}' IN (SELECT character_set_name FROM information_schema.character_sets WHERE maxlen = 1)
