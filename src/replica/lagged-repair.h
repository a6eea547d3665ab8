/* Writes to a replica that lags too much for a source lock. The changes must have been confirmed by
 * replica/lagged-recheck.h.
 *
 * A row that is still as it was confirmed has no change in transit, and is written as on any other
 * target. A row that the source has written to since is busy, and gets a transaction of its own:
 *
 *   - If rows are logged, an update sets only the damaged columns, which no event will touch. A
 *     missing row is inserted once the source has been seen to keep it for a whole barrier.
 *   - If statements are logged, the row is locked on the replica, which keeps the applier from
 *     changing it. It is then set to what the source had at the replica's position. */
#pragma once

#include "apply/applier.h"

typedef struct LaggedRepair LaggedRepair;

LaggedRepair *lagged_repair_new(const Applier *applier, Plan *plan);
void lagged_repair_free(LaggedRepair *repair);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LaggedRepair, lagged_repair_free)

/* Writes a chunk, but takes out of it the groups of busy rows, and keeps them so that they can
 * share a barrier. Fails only if the whole repair must end. */
gboolean lagged_repair_add_chunk(LaggedRepair *repair, GPtrArray *chunk, GError **error);

/* Writes or defers the groups that have been kept. */
gboolean lagged_repair_flush(LaggedRepair *repair, GError **error);
