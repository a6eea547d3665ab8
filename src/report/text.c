/* The report for people:
 *
 *   orders: update id = 7
 *       qty: source 3, target 4
 *   orders: different: 0 deletes, 1 update, 0 inserts (9 source rows, 9 target rows)
 */
#include "report/report.h"

#include "model/text.h"

#include <string.h>

static void append_name(GString *out, const char *name)
{
    text_append_printable(out, name, strlen(name));
}

/* Long values that differ late would look the same, so the report says where they part. */
static void append_first_difference(const Value *source, const Value *target, GString *out)
{
    gsize same = 0;
    while (same < MIN(source->length, target->length) && source->data[same] == target->data[same])
        same++;
    if (same >= 30 && MAX(source->length, target->length) > 60)
        g_string_append_printf(out, "; they differ from byte %zu on", same + 1);
}

static void append_column(const Change *change, guint position, GString *out)
{
    append_name(g_string_append(out, "    "), change->pair->columns[position].side[SOURCE]->name);
    g_string_append(out, ": ");
    if (change->kind == CHANGE_UPDATE) {
        const Value *source = &change->row[SOURCE]->cells[position];
        const Value *target = &change->row[TARGET]->cells[position];
        value_describe(source, g_string_append(out, "source "));
        value_describe(target, g_string_append(out, ", target "));
        append_first_difference(source, target, out);
    } else {
        value_describe(&change->row[change_side(change)]->cells[position], out);
    }
    g_string_append_c(out, '\n');
}

static void text_change(const Change *change, GString *out)
{
    const TablePair *pair = change->pair;
    append_name(out, pair->name);
    g_string_append_printf(out, ": %s ", change_kind_name(change->kind));
    if (pair->keyless) {
        g_string_append_printf(out, "%" G_GUINT64_FORMAT " %s of", change->copies,
                               change->copies == 1 ? "copy" : "copies");
    } else {
        g_autofree char *key = change_describe_key(change);
        append_name(out, key);
    }
    g_string_append_c(out, '\n');
    for (guint i = 0; i < pair->column_count; i++)
        if (report_shows_column(change, pair->layout[i]))
            append_column(change, pair->layout[i], out);
}

static void append_rows(GString *out, const char *before, guint64 count, const char *kind)
{
    g_string_append_printf(out, "%s%" G_GUINT64_FORMAT " %srow%s", before, count, kind,
                           text_plural(count));
}

static void text_table(const Outcome *outcome, GString *out)
{
    const Tally *tally = &outcome->tally;
    Verdict verdict = outcome_verdict(outcome);
    append_name(out, outcome->name);
    g_string_append_printf(out, ": %s", verdict_name(verdict));
    if (verdict == VERDICT_MISSING) {
        g_string_append(out, ": the target has no such table");
    } else if (verdict == VERDICT_EQUAL) {
        append_rows(out, " (", tally->rows[SOURCE], "");
        g_string_append_c(out, ')');
    } else if (outcome->compared) {
        g_autofree char *changes = tally_describe(tally);
        g_string_append_printf(out, ": %s", changes);
        append_rows(out, tally->partial ? " (stopped by --limit after " : " (", tally->rows[SOURCE],
                    "source ");
        append_rows(out, ", ", tally->rows[TARGET], "target ");
        g_string_append_c(out, ')');
    }
    if (outcome->applied > 0 && verdict != VERDICT_REPAIRED) {
        append_rows(out, "; committed ", outcome->applied, "");
    }
    if (verdict == VERDICT_UNSETTLED) {
        append_rows(out, "; ", outcome->unsettled + tally->restless, "");
        g_string_append(out, " kept changing");
    }
    g_string_append_c(out, '\n');
}

const ReportFormat report_text = {text_change, text_table};
