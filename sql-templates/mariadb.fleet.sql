-- Finding a server's replicas.

--: replica-list = SHOW SLAVE HOSTS
--: replica-list-grant = grant REPLICATION MASTER ADMIN
--: peer-identity = SELECT CONCAT_WS(' ', @@server_id, @@hostname, @@port, @@datadir)
