/* The working state of one round of a repair: an array with a TableRound for each table, indexed
 * like the TableResults. A script is a single round. `apply` repeats rounds in apply/rounds.c,
 * which stores the outcome in the TableResults when it ends. */
#pragma once

#include "model/table-result.h"

typedef struct {
    guint64 pending[CHANGE_KINDS]; /* rows that the round is to change */
    gboolean is_retry;             /* the pending rows were found after an earlier round */
    guint64 deferred;              /* rows that the round's writers have left for the next */

    /* The writers do not read the source's rows again, because each chunk would scan the table. The
     * verification after the round finds the rows that have changed there. */
    gboolean skips_source_reads;

    /* Rows other than the written ones may have changed, as after a trigger or a cascade, so only a
     * comparison of the whole table can verify the repair. */
    gboolean needs_rescan;
} TableRound;

/* Returns the first round, in which the changes that the comparison has spooled are pending. Free
 * it with g_free(). */
TableRound *round_new(const GPtrArray *results);

/* Sets `pending` to the changes in `found` that are not left out. */
void table_round_set_pending(TableRound *table, const DiffCounts *found);
guint64 table_round_pending(const TableRound *table);

/* Returns the TableResults that have pending changes and have not failed. */
GPtrArray *round_list_changing(const TableRound *round, const GPtrArray *results);
gboolean round_has_changes(const TableRound *round, const GPtrArray *results);
