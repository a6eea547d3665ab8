#include "report/summary.h"

#include "report/shown-values.h"
#include "util/text.h"

GString *summary_append_number(GString *out, guint64 number)
{
    char digits[24];
    int count = g_snprintf(digits, sizeof digits, "%" G_GUINT64_FORMAT, number);
    for (int i = 0; i < count; i++)
        g_string_append_c(g_string_append(out, i > 0 && (count - i) % 3 == 0 ? "," : ""),
                          digits[i]);
    return out;
}

GString *summary_append_count(GString *out, guint64 count, const char *noun)
{
    g_string_append_printf(summary_append_number(out, count), " %s%s", noun, text_plural(count));
    return out;
}

gboolean summary_has_changes(const TableResult *result)
{
    const DiffCounts counts = table_result_counts(result);
    return result->compare.is_done && diff_counts_total(&counts) > 0;
}

gboolean summary_has_conflicts(const GPtrArray *results)
{
    for (guint i = 0; i < results->len; i++)
        if (((const TableResult *)results->pdata[i])->compare.counts.conflicts > 0)
            return TRUE;
    return FALSE;
}

char *summary_title(const TableResult *result)
{
    return result->target_name && g_ascii_strcasecmp(result->name, result->target_name) != 0
               ? g_strconcat(result->name, " -> ", result->target_name, NULL)
               : g_strdup(result->name);
}

GPtrArray *summary_sort_results(const GPtrArray *results)
{
    GPtrArray *sorted = g_ptr_array_sized_new(results->len);
    for (int status = STATUS_TROUBLE; status >= STATUS_EQUAL; status--)
        for (guint i = 0; i < results->len; i++)
            if (verdict_status(table_result_verdict(results->pdata[i])) == (Status)status)
                g_ptr_array_add(sorted, results->pdata[i]);
    return sorted;
}

DiffCounts summary_present_counts(const TableResult *result)
{
    DiffCounts counts = table_result_counts(result);
    guint64 rows[SIDES];
    if (table_result_rows_after(result, rows))
        FOR_EACH_SIDE (side)
            counts.rows[side] = rows[side];
    return counts;
}

guint summary_count_compared(const TablePair *pair)
{
    guint compared = 0;
    for (guint i = 0; i < pair->column_count; i++)
        compared += column_pair_is_compared(&pair->columns[i]) && !pair->columns[i].compared_as;
    return compared;
}

gboolean summary_is_harmless(const TableResult *result, const Drift *drift, const GArray *counts)
{
    if (drift->state != DRIFT_NOTED || drift->is_difference || drift->reason ||
        table_result_has_failed(result) ||
        !(g_str_equal(drift->object, "type") || g_str_equal(drift->object, "collation")))
        return FALSE;
    for (guint i = 0; i < counts->len; i++)
        if (g_str_equal(g_array_index(counts, ColumnCount, i).name, drift->name))
            return FALSE;
    return TRUE;
}

char *summary_describe_harmless(guint count)
{
    GString *text = summary_append_count(g_string_new(NULL), count, "harmless note");
    g_string_append_printf(text, " on types; -v lists %s", count == 1 ? "it" : "them");
    return g_string_free(text, FALSE);
}

Status summary_drift_status(const Drift *drift)
{
    if (drift->state == DRIFT_REFUSED)
        return STATUS_TROUBLE;
    return drift_is_open(drift) || drift->state == DRIFT_UNTRANSLATED ? STATUS_DIFFERENT
                                                                      : STATUS_EQUAL;
}

static void note_count(GPtrArray *notes, guint64 count, const char *noun, const char *rest)
{
    if (count == 0)
        return;
    GString *note = summary_append_count(g_string_new(NULL), count, noun);
    g_ptr_array_add(notes, g_string_free(g_string_append(note, rest), FALSE));
}

GDateTime *summary_resumed_since(const TableResult *result)
{
    gint64 began = result->compare.resumption.began;
    return result->compare.is_done && began > 0 ? g_date_time_new_from_unix_utc(began) : NULL;
}

static void note_age(GPtrArray *notes, const TableResult *result)
{
    static const struct {
        GTimeSpan length;
        const char *name;
    } units[] = {{G_TIME_SPAN_SECOND, "second"},
                 {G_TIME_SPAN_MINUTE, "minute"},
                 {G_TIME_SPAN_HOUR, "hour"},
                 {G_TIME_SPAN_DAY, "day"}};
    g_autoptr(GDateTime) began = summary_resumed_since(result);
    if (!began)
        return;
    GTimeSpan age = MAX(g_get_real_time() - result->compare.resumption.began * G_USEC_PER_SEC, 0);
    guint unit = G_N_ELEMENTS(units) - 1;
    while (unit > 0 && age < 2 * units[unit].length)
        unit--;
    g_autofree char *time = g_date_time_format(began, "%F %T");
    GString *note = g_string_new("resumed from a comparison that began ");
    summary_append_count(note, (guint64)(age / units[unit].length), units[unit].name);
    g_string_append_printf(note, " ago, at %s UTC", time);
    g_ptr_array_add(notes, g_string_free(note, FALSE));
}

static gboolean has_only_counters_open(const GPtrArray *drifts)
{
    for (guint i = 0; i < drifts->len; i++)
        if (drift_is_open(drifts->pdata[i]) && !drift_is_about_counter(drifts->pdata[i]))
            return FALSE;
    return TRUE;
}

/* If the target lacks columns, equal rows say little, so the note tells how many were compared. */
static void note_columns(GPtrArray *notes, const TableResult *result)
{
    if (!result->compare.is_done || !drifts_have_open(result->schema.drifts))
        return;
    guint compared = summary_count_compared(result->pair);
    guint all = result->pair->side[SOURCE]->columns->len;
    if (compared < all)
        g_ptr_array_add(notes, g_strdup_printf("only %u of %u columns %s compared", compared, all,
                                               compared == 1 ? "was" : "were"));
    else if (table_result_verdict(result) == VERDICT_DIFFERENT && !summary_has_changes(result))
        g_ptr_array_add(notes, g_strdup(has_only_counters_open(result->schema.drifts)
                                            ? "only a counter differs"
                                            : "only the schema differs"));
}

/* Explains numbers of rows that the changes do not seem to fit. */
static void note_row_counts(GPtrArray *notes, const TableResult *result)
{
    const DiffCounts counts = table_result_counts(result);
    guint64 after[SIDES];
    if (!summary_has_changes(result))
        return;
    gboolean add_up = counts.rows[SOURCE] + counts.changes[CHANGE_DELETE] ==
                      counts.rows[TARGET] + counts.changes[CHANGE_INSERT];
    gboolean has_moved = counts.is_two_way ? counts.rows[SOURCE] != counts.rows[TARGET] : !add_up;
    if (result->pair->where && has_moved)
        g_ptr_array_add(notes, g_strdup("each side counts the rows that match --where there; a row "
                                        "is compared if it matches on either side"));
    if (table_result_committed(result) > 0 && !table_result_rows_after(result, after))
        g_ptr_array_add(notes, g_strdup("the numbers of rows are from before the repair"));
}

static gpointer copy_text(gconstpointer text, G_GNUC_UNUSED gpointer data)
{
    return g_strdup(text);
}

/* Returns why not all of the table's rows were dealt with, or NULL. */
static const char *explain_stop(const TableResult *result)
{
    const CompareResult *compare = &result->compare;
    if (table_result_is_out_of_time(result))
        return compare->is_done ? "--run-time ended before the repair did"
                                : "--run-time ended before the comparison did";
    if (compare->is_only_counted)
        return compare->has_unequal_counts ? "the numbers of rows differ"
                                           : "the rows were only counted";
    return compare->is_done && compare->counts.partial
               ? "stopped by --limit, so more rows may differ"
               : NULL;
}

GPtrArray *summary_list_notes(const TableResult *result)
{
    const DiffCounts totals = table_result_counts(result), *counts = &totals;
    Verdict verdict = table_result_verdict(result);
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    if (verdict == VERDICT_MISSING && result->schema.drifts->len == 0)
        g_ptr_array_add(notes, g_strdup("the target has no such table"));
    note_columns(notes, result);
    note_row_counts(notes, result);
    char *check = result->compare.is_done ? table_pair_describe_check(result->pair) : NULL;
    if (check)
        g_ptr_array_add(notes, check);
    note_age(notes, result);
    if (result->compare.is_done && result->compare.has_estimated_rows)
        g_ptr_array_add(notes, g_strdup("the numbers of rows are estimated from the last scan and "
                                        "the change log"));
    if (explain_stop(result))
        g_ptr_array_add(notes, g_strdup(explain_stop(result)));
    FOR_EACH_CHANGE_KIND (kind)
        if (result->compare.is_done && counts->is_left_out[kind])
            note_count(notes, counts->changes[kind], change_kind_name(kind), " left out");
    if (counts->is_two_way && summary_has_changes(result))
        g_ptr_array_add(notes, diff_counts_describe(counts));
    guint64 copied = table_result_copied(result), committed = table_result_committed(result);
    note_count(notes, copied, "row", " copied into the empty table");
    if (verdict != VERDICT_REPAIRED && committed > copied)
        note_count(notes, committed, "row", copied > 0 ? " committed in all" : " committed");
    else if (verdict == VERDICT_REPAIRED && committed < diff_counts_total(counts))
        note_count(notes, diff_counts_total(counts) - committed, "row",
                   " had become equal without being written");
    if (verdict == VERDICT_UNSETTLED)
        note_count(notes, result->apply.unsettled + counts->still_changing, "row",
                   " kept changing");
    if (result->compare.suggestions)
        g_ptr_array_extend(notes, result->compare.suggestions, copy_text, NULL);
    return notes;
}

static void explain_drifts(const GPtrArray *drifts, GString *text)
{
    guint open = 0;
    for (guint i = 0; i < drifts->len; i++) {
        if (!drift_is_open(drifts->pdata[i]) || open++ > 0)
            continue;
        g_autofree char *sentence = drift_describe(drifts->pdata[i]);
        text_join(text, "; ", sentence);
    }
    if (open > 1)
        g_string_append(
            summary_append_count(g_string_append(text, "; "), open - 1, "more difference"),
            " in the schema");
}

char *summary_explain(const TableResult *result)
{
    Verdict verdict = table_result_verdict(result);
    const DiffCounts counts = table_result_counts(result);
    if (verdict_status(verdict) == STATUS_EQUAL)
        return NULL;
    if (table_result_has_failed(result) && !table_result_is_out_of_time(result))
        return g_strdup(((const GError *)result->errors->pdata[0])->message);
    if (verdict == VERDICT_FAILED)
        return g_strdup(result->compare.is_done ? "the run ended before the repair was verified"
                                                : "the run ended before the table was compared");
    GString *text = g_string_new(NULL);
    gboolean is_repaired =
        result->apply.is_finished && diff_counts_left_out(&counts) == 0 && counts.conflicts == 0;
    if (summary_has_changes(result) && !is_repaired) {
        g_autofree char *changes = diff_counts_describe(&counts);
        g_string_append(text, changes);
    }
    if (explain_stop(result))
        text_join(text, "; ", explain_stop(result));
    if (verdict == VERDICT_UNSETTLED)
        g_string_append(summary_append_count(text_separate(text, "; "),
                                             result->apply.unsettled + counts.still_changing,
                                             "row"),
                        " kept changing");
    explain_drifts(result->schema.drifts, text);
    return g_string_free(text, FALSE);
}

static guint count_failing_counters(const GPtrArray *results)
{
    guint count = 0;
    for (guint i = 0; i < results->len; i++) {
        const GPtrArray *drifts = ((const TableResult *)results->pdata[i])->schema.drifts;
        for (guint d = 0; d < drifts->len; d++)
            count +=
                g_str_equal(((const Drift *)drifts->pdata[d])->object, DRIFT_NEXT_VALUE) ? 1 : 0;
    }
    return count;
}

GString *summary_append_verdicts(GString *out, const guint *counts)
{
    guint tables = 0;
    for (guint verdict = 0; verdict <= VERDICT_FAILED; verdict++)
        tables += counts[verdict];
    summary_append_count(out, tables, "table");
    const char *separator = ": ";
    for (guint verdict = 0; verdict <= VERDICT_FAILED; verdict++) {
        if (counts[verdict] == 0)
            continue;
        summary_append_number(g_string_append(out, separator), counts[verdict]);
        g_string_append_printf(out, " %s%s", verdict == VERDICT_CONFLICT ? "in " : "",
                               verdict_name((Verdict)verdict));
        separator = ", ";
    }
    return out;
}

char *summary_describe_run(const GPtrArray *results, const GPtrArray *drifts)
{
    guint counts[VERDICT_FAILED + 1] = {0};
    for (guint i = 0; i < results->len; i++)
        counts[table_result_verdict(results->pdata[i])]++;
    GString *text = summary_append_verdicts(g_string_new(NULL), counts);
    guint open = 0, hidden = 0;
    for (guint i = 0; i < drifts->len; i++) {
        const Drift *drift = drifts->pdata[i];
        if (drift_is_open(drift))
            ++*(drift->state == DRIFT_UNCOMPARED ? &hidden : &open);
    }
    if (open > 0)
        summary_append_count(g_string_append(text, "; "), open, "other difference");
    guint failing = count_failing_counters(results);
    if (failing > 0)
        g_string_append(summary_append_count(g_string_append(text, "; "), failing, "counter"),
                        " can make inserts fail");
    if (hidden > 0)
        g_string_append(text, "; some tables may be hidden");
    return g_string_free(text, FALSE);
}

GArray *summary_new_counts(const TablePair *pair)
{
    GArray *counts = g_array_new(FALSE, TRUE, sizeof(ColumnCount));
    return g_array_set_size(counts, pair ? pair->column_count : 0);
}

void summary_count_columns(const Change *change, gpointer counts)
{
    for (guint i = 0; change->kind == CHANGE_UPDATE && i < change->pair->column_count; i++) {
        ColumnCount *count = &g_array_index((GArray *)counts, ColumnCount, i);
        if (!report_shows_column(change, i))
            continue;
        count->name = change->pair->columns[i].side[SOURCE]->name;
        count->rows++;
        count->conflicts += change->route == ROUTE_CONFLICT ? 1 : 0;
    }
}

static int compare_counts(gconstpointer a, gconstpointer b)
{
    guint64 first = ((const ColumnCount *)a)->rows;
    guint64 second = ((const ColumnCount *)b)->rows;
    return (first < second) - (first > second);
}

void summary_rank_columns(GArray *counts)
{
    g_array_sort(counts, compare_counts);
    while (counts->len > 0 && g_array_index(counts, ColumnCount, counts->len - 1).rows == 0)
        g_array_set_size(counts, counts->len - 1);
}
