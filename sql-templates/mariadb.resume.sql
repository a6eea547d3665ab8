-- Finding the row at which a replica's applier has stopped, and resuming it.

--: replica-stop
SELECT Connection_name, Relay_Master_Log_File, Exec_Master_Log_Pos, Last_SQL_Error FROM (SELECT ${status}) AS status
--: replica-stop-message =

--: resume-session = SET $[${!leaves-log-alone}${unlogged}, $]foreign_key_checks = 0, check_constraint_checks = 0, ${lenient-mode}
--: resume-applier = START REPLICA ${channel}
--: resume-applier-grant = grant REPLICATION SLAVE ADMIN on the target
