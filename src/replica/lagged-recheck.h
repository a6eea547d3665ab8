/* Rechecks keys without locks, and with about one barrier for all of them. This serves a replica
 * that lags, where each barrier is slow, and tables that have no key to lock their rows by.
 *
 * Both sides are read again and again while the barrier is on its way, and for a while after it;
 * replica/observation.h judges those reads. If the source logs statements, the rows are instead
 * compared at exact positions, by replica/history-recheck.h. */
#pragma once

#include "replica/open-keys.h"

/* Decides every open key that `tables`, an array of pointers to OpenKeys, have in `earlier`. With
 * `is_verification`, the keys have been repaired, and most of them need no barrier. */
gboolean lagged_recheck(const Rechecker *rechecker, const GPtrArray *tables, Spool *earlier,
                        gboolean is_verification, GError **error);
