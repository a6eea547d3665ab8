/* Runs the parts of a command, each of which is one target in one database, and reports on those
 * that cannot be run. */
#pragma once

#include "fleet/database-choice.h"
#include "fleet/tree.h"
#include "report/run-summary.h"

typedef struct {
    const Settings *settings;
    FleetServers servers;
    RunSummary *summary;
    gboolean is_out_of_time;      /* --run-time has left a part with a checkpoint unfinished */
    Status status;                /* the worst so far */
    GPtrArray *spent_checkpoints; /* the paths of those whose parts are complete */
} Fleet;

/* Runs the command on these Targets, which repair and report in this order. `database` is NULL
 * without --all-databases. */
gboolean parts_run(Fleet *fleet, const GPtrArray *targets, const DatabaseChoice *database,
                   GError **error);

/* Reports an error that has ended the work on a target, or on one `database` of it. */
void parts_report_failure(Fleet *fleet, const char *target, const char *database,
                          const GError *failure);

/* Reports TableResults and Drifts that no job has found. */
gboolean parts_report(Fleet *fleet, const char *target, const char *database,
                      const GPtrArray *results, const GPtrArray *drifts, GError **error);
