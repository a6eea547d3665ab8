-- Comparing and repairing a live replica.

--: hold-renew = SELECT 1

--: uncovered.renamed = replication takes the source's table to one of another name
--: remedy.renamed = pair each table with its own copy on the replica

--: resume-savepoint = SAVEPOINT tablemend_row
--: resume-savepoint-rollback = ROLLBACK TO SAVEPOINT tablemend_row
