#include "model/table-result.h"

#include "util/error.h"
#include "util/secret.h"

TableResult *table_result_new(const char *name)
{
    TableResult *result = g_new0(TableResult, 1);
    result->name = g_strdup(name);
    result->schema.drifts = drifts_new();
    result->errors = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    return result;
}

void table_result_free(gpointer data)
{
    TableResult *result = data;
    g_free(result->name);
    g_free(result->target_name);
    g_free(result->apply.version_before);
    g_clear_pointer(&result->pair, table_pair_free);
    row_free(result->compare.key_range[0]);
    row_free(result->compare.key_range[1]);
    g_clear_pointer(&result->compare.suggestions, g_ptr_array_unref);
    g_ptr_array_unref(result->schema.drifts);
    g_ptr_array_unref(result->errors);
    g_free(result);
}

void table_result_fail(TableResult *result, GError *error)
{
    g_autofree char *message = error->message;
    error->message = secret_conceal(message); /* reports print this text too */
    g_ptr_array_add(result->errors, error);
}

gboolean table_result_is_out_of_time(const TableResult *result)
{
    for (guint i = 0; i < result->errors->len; i++)
        if (!error_is(result->errors->pdata[i], ERROR_OUT_OF_TIME))
            return FALSE;
    return table_result_has_failed(result);
}

guint64 table_result_copied(const TableResult *result)
{
    /* The table was empty, so the comparison's row count shows whether an unanswered COMMIT has
     * succeeded. */
    const ApplyResult *apply = &result->apply;
    guint64 found = result->compare.counts.rows[TARGET];
    return CLAMP(found, apply->copied, apply->copied + apply->perhaps_copied);
}

guint64 table_result_committed(const TableResult *result)
{
    return table_result_copied(result) + result->apply.written;
}

DiffCounts table_result_counts(const TableResult *result)
{
    DiffCounts counts = result->compare.counts;
    guint64 copied = table_result_copied(result);
    counts.rows[TARGET] -= MIN(copied, counts.rows[TARGET]);
    counts.changes[CHANGE_INSERT] += copied;
    return counts;
}

gboolean table_result_rows_after(const TableResult *result, guint64 rows[SIDES])
{
    const DiffCounts counts = table_result_counts(result);
    if (table_result_committed(result) == 0 || !table_result_is_usable(result) ||
        !result->apply.is_finished || result->apply.unsettled > 0 || counts.still_changing > 0 ||
        counts.partial)
        return FALSE;
    /* An update can move a row into or out of --where, so only equal tables have a known count. */
    if (result->pair->where) {
        rows[SOURCE] = rows[TARGET] = counts.rows[SOURCE];
        return !counts.is_two_way && diff_counts_left_out(&counts) == 0;
    }
    FOR_EACH_SIDE (side) {
        const guint64 *changes = counts.is_two_way ? counts.by_side[side] : counts.changes;
        gboolean is_written = counts.is_two_way || side == TARGET;
        rows[side] = counts.rows[side];
        if (is_written && !counts.is_left_out[CHANGE_INSERT])
            rows[side] += changes[CHANGE_INSERT];
        if (is_written && !counts.is_left_out[CHANGE_DELETE])
            rows[side] -= MIN(changes[CHANGE_DELETE], rows[side]);
    }
    return TRUE;
}

static Verdict verdict_of_rows(const TableResult *result)
{
    if (result->schema.is_missing && !table_result_has_failed(result))
        return VERDICT_MISSING;
    if (result->schema.is_schema_only && !table_result_has_failed(result))
        return VERDICT_READY;
    if (table_result_is_out_of_time(result))
        return VERDICT_PARTIAL;
    guint64 committed = table_result_committed(result);
    if (!table_result_is_usable(result) || (committed > 0 && !result->apply.is_finished))
        return VERDICT_FAILED;
    if (result->apply.unsettled > 0 || result->compare.counts.still_changing > 0)
        return VERDICT_UNSETTLED;
    if (result->compare.counts.partial)
        return result->compare.has_unequal_counts ? VERDICT_DIFFERENT : VERDICT_PARTIAL;
    if (result->compare.counts.conflicts > 0)
        return VERDICT_CONFLICT;
    if (diff_counts_total(&result->compare.counts) == 0 && committed == 0)
        return result->apply.is_unverified ? VERDICT_FAILED : VERDICT_EQUAL;
    return result->apply.is_finished && diff_counts_left_out(&result->compare.counts) == 0
               ? VERDICT_REPAIRED
               : VERDICT_DIFFERENT;
}

guint table_results_count_usable(const GPtrArray *results)
{
    guint count = 0;
    for (guint i = 0; i < results->len; i++)
        count += table_result_is_usable(results->pdata[i]) ? 1 : 0;
    return count;
}

GPtrArray *table_results_list_tables(const GPtrArray *results, Side side)
{
    GPtrArray *tables = g_ptr_array_new();
    for (guint i = 0; i < results->len; i++) {
        const TableResult *result = results->pdata[i];
        if (result->pair)
            g_ptr_array_add(tables, (gpointer)result->pair->side[side]);
    }
    return tables;
}

Verdict table_result_verdict(const TableResult *result)
{
    Verdict verdict = verdict_of_rows(result);
    for (guint i = 0; i < result->schema.drifts->len && verdict <= VERDICT_REPAIRED; i++) {
        const Drift *drift = result->schema.drifts->pdata[i];
        if (drift_is_open(drift))
            verdict = VERDICT_DIFFERENT;
        else if (drift->state == DRIFT_DONE && verdict == VERDICT_EQUAL)
            verdict = VERDICT_REPAIRED;
    }
    return verdict;
}

const char *verdict_name(Verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_EQUAL] = "equal",         [VERDICT_REPAIRED] = "repaired",
        [VERDICT_DIFFERENT] = "different", [VERDICT_MISSING] = "missing",
        [VERDICT_PARTIAL] = "partial",     [VERDICT_UNSETTLED] = "unsettled",
        [VERDICT_CONFLICT] = "conflict",   [VERDICT_FAILED] = "failed",
        [VERDICT_READY] = "ready",
    };
    return names[verdict];
}

Status verdict_status(Verdict verdict)
{
    if (verdict == VERDICT_FAILED)
        return STATUS_TROUBLE;
    return verdict <= VERDICT_REPAIRED ? STATUS_EQUAL : STATUS_DIFFERENT;
}

Status table_results_worst_status(const GPtrArray *results)
{
    Status worst = STATUS_EQUAL;
    for (guint i = 0; i < results->len; i++) {
        Status status = verdict_status(table_result_verdict(results->pdata[i]));
        worst = MAX(worst, status);
    }
    return worst;
}
