#include "report/run-summary.h"

#include "report/summary.h"
#include "util/error.h"

#include <errno.h>
#include <unistd.h>

static void target_summary_free(gpointer target)
{
    g_free(((TargetSummary *)target)->label);
    g_free(target);
}

void run_summary_init(RunSummary *summary)
{
    *summary = (RunSummary){.began = g_get_monotonic_time(),
                            .targets = g_ptr_array_new_with_free_func(target_summary_free)};
}

void run_summary_release(RunSummary *summary)
{
    g_clear_pointer(&summary->metrics, metrics_free);
    g_clear_pointer(&summary->source, g_free);
    g_clear_pointer(&summary->targets, g_ptr_array_unref);
    if (summary->held_back)
        (void)fclose(g_steal_pointer(&summary->held_back));
}

static TargetSummary *find_or_add_target(RunSummary *summary, const char *label)
{
    for (guint i = 0; i < summary->targets->len; i++)
        if (g_str_equal(((TargetSummary *)summary->targets->pdata[i])->label, label))
            return summary->targets->pdata[i];
    TargetSummary *target = g_new(TargetSummary, 1);
    *target = (TargetSummary){.label = g_strdup(label)};
    g_ptr_array_add(summary->targets, target);
    return target;
}

void run_summary_add(RunSummary *summary, const char *const labels[SIDES], const GPtrArray *results,
                     const GPtrArray *drifts, const GError *trouble)
{
    TargetSummary *target = find_or_add_target(summary, labels[TARGET]);
    if (!summary->source)
        summary->source = g_strdup(labels[SOURCE]);
    for (guint i = 0; i < results->len; i++)
        target->tables[table_result_verdict(results->pdata[i])]++;
    for (guint i = 0; i < drifts->len; i++)
        target->other_differences += drift_is_open(drifts->pdata[i]) ? 1 : 0;
    target->errors += trouble ? 1 : 0;
    target->status = MAX(target->status, table_results_worst_status(results));
    if (target->other_differences > 0)
        target->status = MAX(target->status, STATUS_DIFFERENT);
    if (trouble)
        target->status = STATUS_TROUBLE;
}

TargetSummary run_summary_get(const RunSummary *summary, guint index, const GError *trouble)
{
    TargetSummary target = *(const TargetSummary *)summary->targets->pdata[index];
    target.status = trouble ? STATUS_TROUBLE : target.status;
    return target;
}

TargetSummary run_summary_total(const RunSummary *summary)
{
    TargetSummary total = {0};
    for (guint i = 0; i < summary->targets->len; i++) {
        const TargetSummary *target = summary->targets->pdata[i];
        total.status = MAX(total.status, target->status);
        for (guint verdict = 0; verdict < VERDICT_COUNT; verdict++)
            total.tables[verdict] += target->tables[verdict];
        total.other_differences += target->other_differences;
        total.errors += target->errors;
    }
    return total;
}

guint target_summary_count_tables(const TargetSummary *target)
{
    guint count = 0;
    for (guint verdict = 0; verdict < VERDICT_COUNT; verdict++)
        count += target->tables[verdict];
    return count;
}

char *target_summary_describe(const TargetSummary *target)
{
    GString *text = summary_append_verdicts(g_string_new(NULL), target->tables);
    if (target->other_differences > 0)
        summary_append_count(g_string_append(text, "; "), target->other_differences,
                             "other difference");
    if (target->errors > 0)
        summary_append_count(g_string_append(text, "; "), target->errors, "error");
    return g_string_free(text, FALSE);
}

/* The status is 1 only because some tables were not finished. */
static gboolean is_only_partial(const TargetSummary *target)
{
    for (guint verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (target->tables[verdict] > 0 && verdict != VERDICT_PARTIAL &&
            verdict_status(verdict) != STATUS_EQUAL)
            return FALSE;
    return target->status == STATUS_DIFFERENT && target->tables[VERDICT_PARTIAL] > 0 &&
           target->other_differences == 0;
}

const char *target_summary_verdict(const TargetSummary *target)
{
    if (is_only_partial(target))
        return verdict_name(VERDICT_PARTIAL);
    if (target->status != STATUS_EQUAL)
        return verdict_name(target->status == STATUS_TROUBLE ? VERDICT_FAILED : VERDICT_DIFFERENT);
    if (target->tables[VERDICT_READY] > 0)
        return verdict_name(VERDICT_READY);
    return verdict_name(target->tables[VERDICT_REPAIRED] > 0 ? VERDICT_REPAIRED : VERDICT_EQUAL);
}

FILE *run_summary_hold_back(RunSummary *summary, GError **error)
{
    g_autofree char *path = NULL;
    g_autoptr(GError) failure = NULL;
    if (summary->held_back)
        return summary->held_back;
    int descriptor = g_file_open_tmp("tablemend-XXXXXX", &path, &failure);
    if (descriptor < 0) {
        error_set(error, ERROR_FILE, "cannot write the report: %s", failure->message);
        return NULL;
    }
    unlink(path);
    summary->held_back = fdopen(descriptor, "w+");
    if (!summary->held_back) {
        error_set(error, ERROR_FILE, "cannot write the report: %s", g_strerror(errno));
        close(descriptor);
    }
    return summary->held_back;
}
