-- Finding a server's databases and its replicas.

-- Managed services keep databases of their own, which no customer may open.
--: databases
SELECT datname FROM pg_database
WHERE datallowconn AND NOT datistemplate
  AND datname NOT IN ('rdsadmin', 'cloudsqladmin', 'azure_maintenance', 'azure_sys')
ORDER BY 1

--: replicates-by-database = yes

-- A slot that is not in use belongs to a replica that is down, which must not go unnoticed. The
-- server does not know a replica's port, unless that ends the replica's application_name. A
-- subscriber that is just connecting has not taken its slot yet, and must not be listed twice.
--: replica-list
SELECT coalesce(slot_name::text, ''), coalesce(host(client_addr), ''),
       substring(application_name FROM ':([0-9]+)(?!.)')
FROM pg_stat_replication FULL JOIN pg_replication_slots ON active_pid = pid
WHERE NOT coalesce(temporary, false)
  AND coalesce(application_name, '') NOT IN ('pg_basebackup', 'pg_receivewal', 'barman_receive_wal')
  AND (slot_name IS NOT NULL OR pid IN (SELECT pid FROM pg_stat_activity WHERE datid IS NULL))
  AND (slot_type IS DISTINCT FROM 'logical'
       OR plugin = 'pgoutput' AND database = current_database() AND NOT pg_is_in_recovery()
          AND slot_name !~ '^pg_[0-9]+_sync_')
ORDER BY 1, 2, 3
--: replica-list-grant = grant pg_read_all_stats
--: replica-address-remedy
see that it is connected (a subscription that is stuck on an error is not), that the account has pg_read_all_stats, and that it listens on the source's port or ends its application_name with :PORT
--: has-replica-id
SELECT CASE WHEN pg_is_in_recovery() THEN (current_setting('primary_slot_name') = ${id})::int
            ELSE (SELECT count(*) FROM ${subscriptions} AS s WHERE subslotname = ${id})::int END
--: peer-identity
SELECT concat_ws(' ', system_identifier, extract(epoch FROM pg_postmaster_start_time()), current_setting('port'))
FROM pg_control_system()
