-- What the guards ask, and the statements around a repair.

--: backup = CREATE TABLE ${backup} AS SELECT ${columns} FROM ${relation}$[ WHERE ${where}$]

-- Undo scripts. Where a client cannot skip statements, each of them tests ${undo-is-due}.

--: undo-insert = INSERT INTO ${table} (${columns}) SELECT ${values} WHERE ${undo-is-due}
--: undo-referrers
SELECT count(*) FROM ${child} WHERE (${child-columns}) IN (SELECT ${columns} FROM ${relation} WHERE ${where})$[${?itself} AND NOT (${where})$]
