/* Rechecks the keys that differed on a live replica, to tell replication lag from real differences.
 *
 * Each pass consists of a barrier, a read of the target, and then a read of the source. If the
 * source still has the row that it had before the barrier, a healthy replica has the same row.
 * Because a row may also have changed and changed back, a difference counts only after several
 * passes in a row have shown it. Keys that keep changing are decided under a source lock if there
 * is one, and are otherwise counted as still changing.
 *
 * That takes many barriers. So a replica that lags is left to replica/lagged-recheck.h, and so is a
 * table that has to be repaired without locks. */
#pragma once

#include "replica/open-keys.h"

/* Rechecks the keys that have changes in `earlier`, and adds the real differences to `spool`.
 * `tables` is an array of RecheckTable; they share their barriers. An error that concerns one table
 * is stored there, and only other errors fail the call. */
gboolean recheck_tables(const Rechecker *rechecker, GArray *tables, Spool *earlier, Spool *spool,
                        GError **error);

/* The same for keys that have been repaired, most of which then need no barrier. */
gboolean recheck_repaired_tables(const Rechecker *rechecker, GArray *tables, Spool *earlier,
                                 Spool *spool, GError **error);

/* Rechecks one table after a repair. On a replica, this replaces compare_keys_again(). */
gboolean recheck_table(const Rechecker *rechecker, const TablePair *pair, Spool *earlier,
                       Spool *spool, DiffCounts *found, GError **error);
