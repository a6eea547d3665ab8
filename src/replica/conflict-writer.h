/* Puts right the rows that have stopped an applier, in one transaction that the replica's binary
 * log does not get, and that fires no foreign key's action.
 *
 * A missing row is inserted as the failed event expects it. A row that is in the way is deleted,
 * unless the source has it with other values in that index, which it then gets. The rows need only
 * suit the backlog: once the replica has caught up, the run repairs them like any other. */
#pragma once

#include "replica/stop.h"

/* Writes nothing, and succeeds, if the applier is no longer where `stop` found it. */
gboolean conflicts_resolve(const Stop *stop, const StopContext *context, const Channel *channel,
                           GError **error);

/* Brings back the rows that were in the way, after they have turned out not to be the cause. */
gboolean conflicts_restore(const Stop *stop, const StopContext *context, GError **error);
