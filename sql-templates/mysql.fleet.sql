-- Finding a server's databases and its replicas.

--: databases
SELECT schema_name FROM information_schema.schemata
WHERE CAST(schema_name AS BINARY) NOT IN ('mysql', 'sys', 'mysql_innodb_cluster_metadata', 'METRICS_SCHEMA')
  AND LOWER(schema_name) NOT IN ('information_schema', 'performance_schema')
  AND schema_name NOT LIKE '#mysql50#%'
ORDER BY CAST(schema_name AS BINARY)

-- A replica without report_host is listed with its port alone, and the process list has its host.
--: replica-list = SHOW $[${?says-slave}SLAVE HOSTS$|REPLICAS$]
--: replica-list-grant = grant REPLICATION SLAVE and PROCESS
--: log-readers
SELECT REGEXP_REPLACE(host, ':[0-9]+(?!.)', '') FROM information_schema.processlist
WHERE command LIKE 'Binlog Dump%'
--: replica-address-remedy = set report_host and report_port on it, and let the source's account in
--: has-replica-id = SELECT @@server_id = ${id}
--: replica-ids-are-unique = yes
--: peer-identity = SELECT @@server_uuid
