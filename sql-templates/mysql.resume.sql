-- Finding the row at which a replica's applier has stopped, and resuming it.

--: resumable.duplicate = yes
--: resumable.missing = yes
--: resumable.preceded = yes

--: replica-stop
SELECT Channel_Name, $[${?says-slave}Relay_Master_Log_File, Exec_Master_Log_Pos$|Relay_Source_Log_File, Exec_Source_Log_Pos$],
       Last_SQL_Error
FROM (SELECT ${status}) AS status
--: replica-stop-message
SELECT last_error_message FROM performance_schema.replication_applier_status_by_worker
WHERE channel_name = ${channel} AND last_error_number IN (1032, 1062)
ORDER BY CAST(REGEXP_SUBSTR(last_error_message, '(?<=end_log_pos )[0-9]+') AS UNSIGNED) LIMIT 1
--: replica-stop-grant = grant SELECT on performance_schema.replication_applier_status_by_worker on the target

--: resume-entry = ${column} IN (${starts}) AND CONCAT_WS('-', ${list}) = ${entry}

-- Outside strict mode, a column that is left out gets its type's default if it has none of its own.
--: resume-session = SET $[${!leaves-log-alone}${unlogged}, $]foreign_key_checks = 0, ${lenient-mode}
--: resume-applier = START ${replica-word} FOR CHANNEL ${channel}
--: resume-applier-grant = grant REPLICATION_SLAVE_ADMIN on the target
--: resume-reaches-below = SELECT @@log_bin AND @@${changelog-relay-setting}
