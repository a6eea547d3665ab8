-- Pinning a side's reads to one moment.

-- The session may be idle for as long as the other side is busy.
--: snapshot-begin
SET wait_timeout = 604800$[, ${only-wait-timeout}$];
SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ;
START TRANSACTION WITH CONSISTENT SNAPSHOT;
SAVEPOINT tablemend
