/* The totals of a whole command, by target. A command writes one report for each target and
 * database, and its format may end the output with these totals. */
#pragma once

#include "model/table-result.h"
#include "report/metrics.h"

#include <stdio.h>

enum {
    VERDICT_COUNT = VERDICT_FAILED + 1
};

typedef struct {
    char *label;
    Status status;
    guint tables[VERDICT_COUNT]; /* how many have each verdict */
    guint other_differences;     /* such as a database that the target lacks */
    guint errors;                /* that ended the work on the target, or on one of its databases */
} TargetSummary;

typedef struct {
    gint64 began;        /* on the monotonic clock */
    char *source;        /* its label, once a report has named it */
    GPtrArray *targets;  /* TargetSummary, in the order of their first reports */
    guint parts;         /* the reports so far that were each a part of a larger one */
    gboolean has_report; /* something other than an error has been written */
    FILE *held_back;     /* the parts of a format that begins with the totals; or NULL */
    Metrics *metrics;    /* to which each part adds its tables; may be NULL */
} RunSummary;

void run_summary_init(RunSummary *summary);
void run_summary_release(RunSummary *summary);

/* Counts one report's TableResults and further Drifts. `trouble` may be NULL. */
void run_summary_add(RunSummary *summary, const char *const labels[SIDES], const GPtrArray *results,
                     const GPtrArray *drifts, const GError *trouble);

/* Returns one target's totals. If `trouble` has ended the run, its other databases may not have
 * been reached, so it counts as failed. */
TargetSummary run_summary_get(const RunSummary *summary, guint index, const GError *trouble);

/* Adds up all the targets. The result has no label. */
TargetSummary run_summary_total(const RunSummary *summary);

guint target_summary_count_tables(const TargetSummary *target);

/* Returns a line such as "12 tables: 9 equal, 3 different; 1 error". */
char *target_summary_describe(const TargetSummary *target);

/* Returns "equal", "ready", "repaired", "partial", "different" or "failed". */
const char *target_summary_verdict(const TargetSummary *target);

/* Returns `held_back`, which is created as a file without a name if need be. */
FILE *run_summary_hold_back(RunSummary *summary, GError **error);
