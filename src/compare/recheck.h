/* Waits until each difference that a comparison has found is either gone or lasting, for a target
 * that some replicator keeps up to --recheck behind the source. All tables share one wait. */
#pragma once

#include "compare/options.h"
#include "db/connection-pair.h"
#include "model/diff-counts.h"
#include "state/spool.h"

/* One table's input and result. */
typedef struct {
    const TablePair *pair;
    guint64 limit; /* the most rows to spool; 0 for all */

    DiffCounts found;
    GError *error; /* the caller must free it */
} RecheckTable;

/* Returns the options for a comparison whose result will be rechecked. It must spool every
 * difference, so limits and filters by kind apply only after the recheck. */
CompareOptions recheck_compare_options(const CompareOptions *options);

/* Rechecks the keys that have changes in `earlier`, and adds the lasting differences to `spool`.
 * Keys that cannot be decided are counted as still changing. `tables` is an array of RecheckTable.
 * An error that concerns one table is stored there, and only other errors fail the call. */
gboolean recheck_until_decided(ConnectionPair *connections, const CompareOptions *options,
                               GArray *tables, Spool *earlier, Spool *spool, GError **error);
