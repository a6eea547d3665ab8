/* Records which values some of the source's rows have at which positions of its log. A replica that
 * lags passes through the same positions later, and its rows can then be compared with those values
 * or set to them.
 *
 * This is needed if the source logs statements. A statement such as SET n = n + 1 preserves a wrong
 * value, so a busy row can only be judged at an exact position. The log does not hold that value.
 * Instead the rows and the position are sampled for a few seconds, which needs no privilege. */
#pragma once

#include "replica/source-lock.h"

enum {
    HISTORY_KEYS = 20000,    /* the most keys that one history should have */
    HISTORY_BYTES = 16 << 20 /* the most that their changes should take */
};

/* What the source had under a key from one position to another, both included. */
typedef struct {
    guint64 from, to;
    guint64 held;
    Row *row; /* NULL if it had no row */
} HistorySpan;

typedef struct History History;

/* Finds out whether the servers have positions that can be ordered. */
gboolean history_is_possible(Replica *replica, gboolean *answer, GError **error);

/* Samples the keys of the Changes, and then waits until the replica reaches the first sample. If
 * `lock` is not NULL, a row that is never idle is locked for the moment of a sample. */
History *history_record(Replica *replica, SourceLock *lock, const GPtrArray *changes,
                        GError **error);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* Reads the position that the replica has applied. */
gboolean history_locate_replica(History *history, guint64 *position, GError **error);

/* Whether the replica has left the recorded positions, or has stood still for too long. */
gboolean history_is_over(const History *history);

/* Whether the source logged nothing while it was sampled. */
gboolean history_is_one_position(const History *history);

/* Returns what the key at `index` held at a position, or NULL if no sample tells. */
const HistorySpan *history_find(const History *history, guint index, guint64 position);

/* Returns the position of the latest sample that is not after `position`. Between two samples, a
 * row may have changed and changed back. */
guint64 history_find_sample(const History *history, guint64 position);

/* If the source had the key in every sample, returns its last row as a span of all positions, and
 * otherwise NULL. Such a row belongs on the replica, though not exactly with those values. */
const HistorySpan *history_find_lasting(const History *history, guint index, guint64 position);

/* Whether the key's values are unknown at most positions. A replica that runs freely is then
 * unlikely to be seen at one where they are known. */
gboolean history_is_sparse(const History *history, guint index);

/* Lets the applier make one more change to a row, and then keeps it waiting: ends the writable
 * connection's transaction, and locks the row in a new one. The caller must end the last of those.
 * Sets
 * `*position` as history_locate_replica() does. */
gboolean history_step_replica(History *history, Connection *target, const Change *change,
                              guint64 *position, GError **error);

/* Returns `rows` with the span's row as the source's. The result borrows from both. */
RowPair history_pair_with(const HistorySpan *span, const RowPair *rows);
