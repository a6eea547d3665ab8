-- Pinning a side's reads to one moment.

-- A transaction sees the moment of its first read.
--: snapshot-begin
BEGIN;
SELECT count(*) FROM sqlite_schema;
SAVEPOINT tablemend
