/* The steps of a one-way repair, for the loop in rounds.c.
 *
 * After each round, the rows that the writers have deferred are compared again. When none of those
 * still differs, every changed row is compared once more, or the whole table if triggers or
 * cascades may have changed other rows. Only then does a table count as repaired. */
#pragma once

#include "apply/apply.h"
#include "compare/compare.h"

/* What differs between an ordinary target and a replica that is still receiving changes. */
typedef struct {
    /* Applies a plan, as parallel_apply() does. */
    gboolean (*write)(const Applier *applier, Plan *plan, guint jobs, GError **error);

    /* Compares the keys that have changes in `earlier`, as compare_keys_again() does. */
    gboolean (*compare_keys)(const Repair *repair, const TablePair *pair,
                             ConnectionPair *connections, const CompareOptions *options,
                             Spool *earlier, Spool *spool, DiffCounts *found, GError **error);

    /* If this is not NULL, a scan of the target only finds candidate keys, which `compare_keys`
     * must confirm. It returns the options for such a scan. */
    CompareOptions (*candidate_options)(const CompareOptions *options);

    /* If this is not NULL and returns TRUE, comparing keys involves a long wait. Those of all
     * tables are then collected for one call of `compare_all_keys`, with an array of RecheckTable.
     */
    gboolean (*is_lagging)(const Repair *repair);
    gboolean (*compare_all_keys)(const Repair *repair, ConnectionPair *connections,
                                 const CompareOptions *options, GArray *tables, Spool *earlier,
                                 Spool *spool, GError **error);
} TargetOps;

extern const TargetOps ORDINARY_TARGET;

/* Applies the changes in `spool`, which `repair->round` must count, and updates the spool to what
 * was written. `compare` has the options of the comparison that found them. Up to `jobs`
 * transactions write at once. If this fails, no table counts as repaired. */
gboolean one_way_apply(Repair *repair, const TargetOps *target, Spool *spool,
                       const CompareOptions *compare, guint jobs, GError **error);
