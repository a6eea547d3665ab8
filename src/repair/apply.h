/* Carries out a plan, one transaction to a chunk.
 *
 * Each chunk's rows are locked and read again, and those that have moved since the search are set
 * aside. The others are written, read back, and committed only if the target has kept them. */
#pragma once

#include "db/link.h"
#include "plan/plan.h"
#include "repair/repair.h"

typedef struct {
    const Repair *repair;
    Link *link;       /* with a writable target */
    Spool *set_aside; /* takes the changes that are left for another round */
} Applier;

/* Fails only for trouble that is no one table's, such as an interruption. Adds to each Outcome's
 * `applied` the rows that were committed, and to its `unsettled` those that were set aside. */
gboolean apply_plan(const Applier *applier, Plan *plan, GError **error);

/* Its two parts. One carries out a chunk of StepGroups. The other sets groups aside, and if there
 * is a `failure` it takes that and fails the table of the first. */
gboolean apply_chunk(const Applier *applier, Plan *plan, const GPtrArray *chunk, GError **error);
gboolean apply_leave(const Applier *applier, Plan *plan, const GPtrArray *groups, GError *failure,
                     GError **error);
