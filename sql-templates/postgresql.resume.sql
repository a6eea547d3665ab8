-- Finding the rows that are in the way of a subscription, and removing them.

--: resumable.restarting = yes
--: resumable.disabled = yes

-- The slot may not have been told yet of the latest transactions that were applied. The origin has.
--: replica-stop
SELECT subname::text, subslotname::text, coalesce(remote_lsn - '0/0', 0), ''
FROM ${subscriptions} AS s LEFT JOIN pg_replication_origin_status ON external_id = 'pg_' || s.oid
--: replica-stop-grant
on the target, grant SELECT on pg_replication_origin_status, and EXECUTE on pg_show_replication_origin_status()
--: replica-stop-tables
SELECT nspname || '.' || relname
FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid JOIN pg_namespace n ON n.oid = relnamespace
WHERE srsubid = (SELECT oid FROM ${subscriptions} AS s WHERE subname = ${channel}) AND srsubstate = 'r'

-- As for the worker itself, this silences triggers and the actions of foreign keys. It needs a
-- privilege, so it is set only for a table that may have those.
--: resume-settings
SELECT set_config('session_replication_role', 'replica', true)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE nspname = ${schema} AND relname = ${name} AND EXISTS (
    SELECT FROM pg_class WHERE (oid = c.oid OR oid IN (SELECT relid FROM pg_partition_tree(c.oid)))
                           AND (relhastriggers OR relhasrules))
--: resume-settings-grant = grant SET on the parameter session_replication_role on the target, or use a superuser
--: resume-enable = ALTER SUBSCRIPTION ${name} ENABLE
