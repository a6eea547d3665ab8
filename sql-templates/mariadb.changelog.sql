-- Following the change log.

--: changelog-relay-setting = log_slave_updates
--: changelog-cluster-obstacle
WHEN NOT @@log_slave_updates AND (${status-value} = 'WSREP_CONNECTED') = 'ON'
            THEN 'it is a node of a cluster, so log_slave_updates must be ON'
--: changelog-grant = the account lacks a privilege; grant REPLICATION SLAVE, BINLOG MONITOR ON *.*

-- The server ends any other session that reads the log with the same id, whatever its UUID.
--: changelog-taken-ids = SHOW SLAVE HOSTS

-- This is the end of the transactions that have been committed.
--: changelog-end
SELECT MAX(IF(variable_name LIKE '%FILE', variable_value, NULL)),
       MAX(IF(variable_name LIKE '%POSITION', variable_value, NULL))
FROM ${global-status} WHERE variable_name LIKE 'BINLOG_SNAPSHOT%'
--: changelog-committing =
