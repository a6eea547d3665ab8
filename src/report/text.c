/* The report for people. It leads with the verdicts, the worst first. The differences between the
 * schemas follow, led by what --schema has left to do, and then the rows:
 *
 *   table     verdict    in source  in target  deletes  updates  inserts
 *   orders    different    100,000     99,999        1       12        2
 *     status                                                 12
 *   genres    equal             25         25
 *
 *   2 tables: 1 equal, 1 different
 */
#include "report/report.h"

#include "report/listing.h"
#include "report/summary.h"
#include "report/text-table.h"
#include "util/secret.h"

#include <string.h>

enum {
    SCREEN_ROWS = 25 /* after this many rows, the verdicts have probably scrolled out of sight */
};

static const Style status_styles[] = {
    [STATUS_EQUAL] = STYLE_GREEN, [STATUS_DIFFERENT] = STYLE_YELLOW, [STATUS_TROUBLE] = STYLE_RED};

/*
 * Lists drifts under a title. If they belong to several tables, each line names its table.
 */
static void append_drifts(const Terminal *terminal, const char *title, gboolean names_tables,
                          const GPtrArray *drifts, GString *out)
{
    guint width = 0;
    for (guint i = 0; i < drifts->len; i++)
        width = MAX(width, (guint)strlen(drift_state_name(drifts->pdata[i])));
    if (drifts->len == 0)
        return;
    terminal_append(terminal, STYLE_BOLD, title, g_string_append_c(out, '\n'));
    g_string_append(out, ": schema\n");
    for (guint i = 0; i < drifts->len; i++) {
        const Drift *drift = drifts->pdata[i];
        const char *state = drift_state_name(drift);
        g_autofree char *sentence = drift_describe(drift);
        terminal_append(terminal, status_styles[summary_drift_status(drift)], state,
                        g_string_append(out, "   "));
        g_string_append_printf(out, "%*s  ", (int)(width - strlen(state)), "");
        if (names_tables) {
            terminal_append(terminal, STYLE_PLAIN, drift->table, out);
            g_string_append(out, ": ");
        }
        terminal_append(terminal, STYLE_PLAIN, sentence, out);
        g_string_append_c(out, '\n');
    }
}

/* Moves the drifts that --schema has left to the user to `undone`, where refusals come first. */
static void take_undone(GPtrArray *drifts, GPtrArray *undone, guint *refusals)
{
    for (guint i = 0; i < drifts->len;) {
        const Drift *drift = drifts->pdata[i];
        if (drift->state == DRIFT_REFUSED)
            g_ptr_array_insert(undone, (gint)(*refusals)++, g_ptr_array_steal_index(drifts, i));
        else if (drift->state == DRIFT_UNTRANSLATED)
            g_ptr_array_add(undone, g_ptr_array_steal_index(drifts, i));
        else
            i++;
    }
}

static void add_columns(TextTable *text_table, const GPtrArray *results)
{
    gboolean any_has_changes = FALSE;
    for (guint i = 0; i < results->len; i++)
        any_has_changes |= summary_has_changes(results->pdata[i]);
    text_table_add_column(text_table, "table", FALSE);
    text_table_add_column(text_table, "verdict", FALSE);
    text_table_add_column(text_table, "in source", TRUE);
    text_table_add_column(text_table, "in target", TRUE);
    for (ChangeKind kind = 0; any_has_changes && kind < (ChangeKind)CHANGE_KINDS; kind++) {
        g_autofree char *title = g_strconcat(change_kind_name(kind), "s", NULL);
        text_table_add_column(text_table, title, TRUE);
    }
    if (summary_has_conflicts(results))
        text_table_add_column(text_table, "conflicts", TRUE);
}

static void add_table(TextTable *text_table, const Terminal *terminal, const TableResult *result)
{
    Verdict verdict = table_result_verdict(result);
    const DiffCounts counts = summary_present_counts(result);
    g_autofree char *title = summary_title(result);
    terminal_append(terminal, STYLE_BOLD, title, text_table_next_cell(text_table));
    terminal_append(terminal, status_styles[verdict_status(verdict)], verdict_name(verdict),
                    text_table_next_cell(text_table));
    FOR_EACH_SIDE (side)
        if (result->compare.is_done)
            summary_append_number(text_table_next_cell(text_table), counts.rows[side]);
    FOR_EACH_CHANGE_KIND (kind)
        if (summary_has_changes(result))
            summary_append_number(text_table_next_cell(text_table), counts.changes[kind]);
    if (counts.conflicts > 0 && result->compare.is_done)
        summary_append_number(text_table_next_cell(text_table), counts.conflicts);
    text_table_end_line(text_table);
}

/* Adds a line for each differing column, with its counts under "updates" and "conflicts". */
static void add_counts(TextTable *text_table, const Terminal *terminal, const GArray *counts)
{
    for (guint i = 0; i < counts->len; i++) {
        const ColumnCount *count = &g_array_index(counts, ColumnCount, i);
        terminal_append(terminal, STYLE_PLAIN, count->name,
                        g_string_append(text_table_next_cell(text_table), "  "));
        for (int skipped = 0; skipped < 1 + SIDES + CHANGE_UPDATE; skipped++)
            text_table_next_cell(text_table);
        summary_append_number(text_table_next_cell(text_table), count->rows - count->conflicts);
        text_table_next_cell(text_table);
        if (count->conflicts > 0)
            summary_append_number(text_table_next_cell(text_table), count->conflicts);
        text_table_end_line(text_table);
    }
}

static void append_notes(const Terminal *terminal, const char *title, const TableResult *result,
                         GString *out)
{
    g_autoptr(GPtrArray) notes = summary_list_notes(result);
    for (guint i = 0; i < notes->len; i++) {
        terminal_append(terminal, STYLE_BOLD, title, out);
        terminal_append(terminal, STYLE_PLAIN, notes->pdata[i], g_string_append(out, ": "));
        g_string_append_c(out, '\n');
    }
}

/* Writes all that comes before the rows. Its size depends only on the tables and their columns. */
static void write_overview(Report *report, const GPtrArray *results, const char *totals)
{
    const Terminal *terminal = &report->terminal;
    g_autoptr(TextTable) text_table = text_table_new(terminal, report->text);
    g_autoptr(GString) notes = g_string_new(NULL);
    g_autoptr(GString) schemas = g_string_new(NULL);
    g_autoptr(GPtrArray) undone = g_ptr_array_new();
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    guint harmless = 0, refusals = 0;
    add_columns(text_table, results);
    for (guint i = 0; i < results->len; i++) {
        const TableResult *result = results->pdata[i];
        g_autofree char *title = summary_title(result);
        g_autoptr(GArray) counts = report_count_columns(report, result);
        g_autoptr(GPtrArray) drifts = report_select_drifts(report, result, counts, &harmless);
        add_table(text_table, terminal, result);
        add_counts(text_table, terminal, counts);
        append_notes(terminal, title, result, notes);
        take_undone(drifts, undone, &refusals);
        append_drifts(terminal, title, FALSE, drifts, schemas);
    }
    for (guint i = 0; i < report->drifts->len; i++)
        g_ptr_array_add(others, report->drifts->pdata[i]);
    take_undone(others, undone, &refusals);
    append_drifts(terminal, "other tables", TRUE, others, schemas);
    if (results->len > 1 || drifts_have_open(report->drifts))
        g_string_append_printf(notes, "%s\n", totals);
    if (harmless > 0) {
        g_autofree char *line = summary_describe_harmless(harmless);
        g_string_append_printf(notes, "%s\n", line);
    }
    if (results->len > 0)
        text_table_flush(text_table);
    g_string_append_printf(report->text, "%s%s", notes->len > 0 && results->len > 0 ? "\n" : "",
                           notes->str);
    append_drifts(terminal, "left to do", TRUE, undone, report->text);
    g_string_append(report->text, schemas->str);
}

/* Returns about how many rows it has listed. */
static guint64 write_rows(Report *report, const TableResult *result)
{
    g_autoptr(GArray) sections = section_list(result);
    guint64 rows = 0;
    for (guint i = 0; i < sections->len; i++) {
        const RowSection *section = &g_array_index(sections, RowSection, i);
        if (!listing_write(report, result, section))
            break;
        rows += section->rows;
    }
    return rows;
}

static void append_concealed(const Terminal *terminal, Style style, const char *text, GString *out)
{
    g_autofree char *concealed = secret_conceal(text);
    terminal_append(terminal, style, concealed, out);
}

static void write_part_heading(const Report *report)
{
    const Terminal *terminal = &report->terminal;
    GString *out = g_string_append(report->text, report->part_number > 1 ? "\n== " : "== ");
    append_concealed(terminal, STYLE_BOLD, report->labels[TARGET], out);
    if (report->names_database)
        terminal_append(terminal, STYLE_BOLD, report->database,
                        g_string_append(out, ", database "));
    g_string_append_c(out, '\n');
    if (!report->trouble)
        return;
    terminal_append(terminal, STYLE_RED, verdict_name(VERDICT_FAILED), out);
    append_concealed(terminal, STYLE_PLAIN, report->trouble->message, g_string_append(out, ": "));
    g_string_append_c(out, '\n');
}

static void write_text(Report *report)
{
    if (report->is_part)
        write_part_heading(report);
    g_autoptr(GPtrArray) results = summary_sort_results(report->results);
    g_autofree char *totals = summary_describe_run(results, report->drifts);
    guint64 rows = 0;
    write_overview(report, results, totals);
    for (guint i = 0; !report->summary_only && i < results->len; i++)
        rows += write_rows(report, results->pdata[i]);
    if (rows >= SCREEN_ROWS)
        g_string_append_printf(report->text, "\n%s\n", totals);
}

/* Only a report in parts needs an end, which has a line for each target. */
static void end_text(Report *report, const RunSummary *summary, G_GNUC_UNUSED Status status)
{
    const Terminal *terminal = &report->terminal;
    if (summary->parts == 0)
        return;
    g_autoptr(TextTable) text_table =
        text_table_new(terminal, g_string_append_c(report->text, '\n'));
    text_table_add_column(text_table, "target", FALSE);
    text_table_add_column(text_table, "verdict", FALSE);
    text_table_add_column(text_table, "tables", FALSE);
    for (guint i = 0; i < summary->targets->len; i++) {
        TargetSummary target = run_summary_get(summary, i, report->trouble);
        g_autofree char *tables = target_summary_describe(&target);
        append_concealed(terminal, STYLE_BOLD, target.label, text_table_next_cell(text_table));
        terminal_append(terminal, status_styles[target.status], target_summary_verdict(&target),
                        text_table_next_cell(text_table));
        g_string_append(text_table_next_cell(text_table), tables);
        text_table_end_line(text_table);
    }
    text_table_flush(text_table);
}

const ReportFormat report_text = {.write = write_text, .end = end_text, .live = &live_text};
