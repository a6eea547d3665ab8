/* A source lock makes it safe to repair a live replica. It locks a few keys on the source, and then
 * passes a barrier. From then on no change to those keys is in transit, so any difference is real.
 *
 * The application is never blocked for as long as two seconds, even if tablemend hangs: the source
 * ends the lock's session after one idle second, and the session is renewed only within the first
 * second. */
#pragma once

#include "compare/row-read.h"
#include "replica/replica.h"
#include "script/repair.h"

enum {
    SOURCE_LOCK_KEYS = 200 /* locked at once, unless a cycle needs more */
};

/* A SourceLock has its own connection to the source, and can be taken and released many times. */
SourceLock *source_lock_new(Replica *replica);
void source_lock_free(SourceLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceLock, source_lock_free)

Replica *source_lock_replica(const SourceLock *lock);

/* Passes a barrier without locking, and reports whether it was quick enough to pass under a lock.
 * If it was not, this does not wait for a replica that can be repaired without locks. */
gboolean source_lock_test_barrier(SourceLock *lock, gboolean *is_quick, GError **error);

/* Locks the keys of `rows`, and reads both sides' rows into it. Fails with ERROR_LOCK_LOST if
 * the source's rows are in use or the replica is too slow. Nothing stays locked after an error. */
gboolean source_lock_take(SourceLock *lock, GArray *rows, GError **error);

/* As source_lock_take(), but only reads the source, and does not wait for the replica. */
gboolean source_lock_read(SourceLock *lock, GArray *rows, GError **error);

/* Whether the lock proves that no change to this key is in transit. Some engines cannot lock a key
 * that the source lacks. A row that only the target has is then known to be surplus only if it has
 * not been written since before the lock was taken. */
gboolean source_lock_covers(const RowPair *row_pair);

/* Ends the lock, and fails with ERROR_LOCK_LOST unless it has lasted until now. Writes that were
 * made by then may still be committed, as the replica's applier waits for their locks. */
gboolean source_lock_release(SourceLock *lock, GError **error);

/* Makes the repair write under this lock, and confirm the lock before each COMMIT. */
void source_lock_attach(SourceLock *lock, Repair *repair);

/* Fails, naming the grant, if the account may not lock the source's rows. */
gboolean source_lock_check_table(SourceLock *lock, const TablePair *pair, GError **error);
