-- Pinning a side's reads to one moment.

--: snapshot-recover = ROLLBACK TO SAVEPOINT tablemend
