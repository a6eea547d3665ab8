/* The context in which every writer applies a chunk. */
#pragma once

#include "db/connection-pair.h"
#include "order/plan.h"
#include "script/repair.h"

/* Appliers that have their own connections may run at the same time. */
typedef struct {
    const Repair *repair;
    ConnectionPair *connections; /* the target's is writable */
    Spool *deferred;             /* receives the changes that are left for the next round */
    Spool *report;               /* the changes as they will be reported: see report-spool.h */

    /* The caller has begun the transaction, locked the chunk's rows, and found out what they must
     * be. The source is not read again, and a chunk that fails is not tried again. */
    gboolean has_locked_rows;
} Applier;

static inline TableResult *applier_result_of(const Applier *applier, const Change *change)
{
    return applier->repair->results->pdata[change->pair->id];
}

/* Returns whether a chunk of StepGroups is written without reading the source's rows again. */
static inline gboolean apply_skips_source_reads(const Applier *applier, const GPtrArray *chunk)
{
    for (guint g = 0; g < chunk->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)chunk->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++)
            if (!repair_round(applier->repair, ((const Change *)changes->pdata[i])->pair)
                     ->skips_source_reads)
                return FALSE;
    }
    return TRUE;
}

static inline gboolean apply_touches_failed_table(const Applier *applier, const StepGroup *group)
{
    for (guint i = 0; i < group->changes->len; i++)
        if (table_result_has_failed(applier_result_of(applier, group->changes->pdata[i])))
            return TRUE;
    return FALSE;
}
