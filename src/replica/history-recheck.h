/* Compares a lagging replica's rows with what the source had at the same position.
 *
 * A server publishes its position a moment after a commit, so a single comparison can be off by one
 * transaction. Each comparison is therefore one vote, and several of them decide. */
#pragma once

#include "replica/open-keys.h"

/* Decides the keys that `tables`, an array of pointers to OpenKeys, have in `open`. Those that get
 * too few votes stay open in `next`. So do those that do not fit in one history, which sets
 * `*has_overflowed`. */
gboolean history_recheck(const Rechecker *rechecker, const GPtrArray *tables, Spool *open,
                         Spool *next, gboolean *has_overflowed, GError **error);
