/* Looks through the first updates of each table for a conversion that an option could undo. */
#include "run/job.h"

#include "transform/explain.h"
#include "transform/suggest-rules.h"

enum {
    MOST_UPDATES = 500,
    MOST_BYTES = 4 << 20
};

/* An error only makes the sample smaller. The report reads the spool too, and will show it. */
static GPtrArray *sample_updates(Spool *spool, const TablePair *pair)
{
    GPtrArray *updates = g_ptr_array_new_with_free_func(change_free);
    g_autoptr(SpoolReader) reader = spool_reader_new(spool, pair, CHANGE_UPDATE, NULL);
    Change *change = NULL;
    for (gsize bytes = 0; reader && updates->len < MOST_UPDATES && bytes < MOST_BYTES &&
                          spool_reader_next(reader, &change, NULL) && change;
         bytes += change_size(change))
        g_ptr_array_add(updates, change);
    return updates;
}

/* SQL that changes its result only now and then has passed the checks at the start. */
static void note_unstable_sql(const TableResult *result)
{
    FOR_EACH_SIDE (side) {
        const char *option = explain_find_user_sql(result->pair, side);
        if (option && table_result_verdict(result) == VERDICT_UNSETTLED)
            g_ptr_array_add(
                result->compare.suggestions,
                g_strdup_printf("unless the rows are being written to, %s is not deterministic",
                                option));
    }
}

void job_suggest_rules(const Job *job)
{
    for (guint i = 0; i < job->tables.results->len && !job->settings->is_two_way && !job->replica;
         i++) {
        TableResult *result = job->tables.results->pdata[i];
        const DiffCounts *counts = &result->compare.counts;
        g_clear_pointer(&result->compare.suggestions, g_ptr_array_unref);
        if (!result->compare.is_done || diff_counts_total(counts) + counts->still_changing == 0)
            continue;
        g_autoptr(GPtrArray) updates = sample_updates(job->spool, result->pair);
        guint64 rows = MAX(MIN(counts->rows[SOURCE], counts->rows[TARGET]), 1);
        double share = counts->partial ? 1 : (double)counts->changes[CHANGE_UPDATE] / (double)rows;
        result->compare.suggestions = suggest_rules(result->pair, updates, share);
        note_unstable_sql(result);
    }
}
