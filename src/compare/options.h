/* The settings of one table's comparison. */
#pragma once

#include "compare/partitioning.h"
#include "model/change.h"
#include "state/checkpoint.h"
#include "util/amount.h"

typedef struct ScanMember ScanMember;

typedef struct {
    BisectOptions bisection;
    gboolean sha256_only;
    guint64 salt;
    Amount limit; /* --limit; zero for none */
    gboolean leave_out[CHANGE_KINDS];
    gboolean for_repair;           /* a value that the target cannot hold is an error */
    gboolean deletes_both_ways;    /* a row that either side lacks may be deleted from the other */
    gboolean trusts_indexes;       /* check the indexes only if answers contradict each other */
    gboolean checks_indexes_fully; /* check the indexes in full, even without a sign of damage */
    gboolean is_checked_already;   /* the checkpoint holds a finished and checked comparison */
    gboolean is_preliminary;       /* lookups will later confirm the changes, as on a replica */
    gint64 recheck_delay;          /* --recheck, in microseconds; 0 for none */
    Checkpoint *checkpoint;        /* to resume from and to save in; may be NULL */
    ScanMember *shared;            /* if other targets are compared in the same scan; or NULL */
} CompareOptions;

/* Whether a row is deleted from the other side if `side` is found to lack it. */
static inline gboolean compare_options_may_delete(const CompareOptions *options, Side side)
{
    return options->deletes_both_ways ||
           (side == SOURCE && options->for_repair && !options->leave_out[CHANGE_DELETE]);
}
