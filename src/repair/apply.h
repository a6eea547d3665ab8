/* Carries out a plan, one transaction to a chunk.
 *
 * Each chunk's rows are locked and read again, and those that have moved since the search are set
 * aside. The others are written, read back, and committed only if the target has kept them. */
#pragma once

#include "db/link.h"
#include "model/outcome.h"
#include "plan/plan.h"

typedef struct {
    Link *link; /* with a writable target */
    guint chunk_rows;
    const GPtrArray *outcomes; /* by the pair's id. A table that fails gets its error there */
    Spool *set_aside;          /* takes the changes that are left for another round */
} Applier;

/* Fails only for trouble that is no one table's. Adds to each Outcome's `applied` the rows that
 * were committed, and to its `unsettled` those that were set aside. */
gboolean apply_plan(const Applier *applier, Plan *plan, GError **error);
