/*
 * The HTML report: one self-contained page to attach to a ticket. It has no script, and loads
 * nothing.
 */
#include "report/report.h"

#include "config.h"
#include "report/html/markup.h"
#include "report/html/table-detail.h"
#include "report/summary.h"
#include "util/error.h"
#include "util/secret.h"

#include <errno.h>

enum {
    DETAIL_BYTES = 1 << 20, /* for all the tables together */
    LISTED_DRIFTS = 100
};

static Status status_of(const TableResult *result)
{
    return verdict_status(table_result_verdict(result));
}

static void append_verdict(const TableResult *result, GString *out)
{
    markup_append(out, "<span class=\"verdict status%u\">%s</span>", status_of(result),
                  verdict_name(table_result_verdict(result)));
}

/*
 * Appends text that may contain a secret, such as the value of a job file's variable, and hides
 * that.
 */
static void append_concealed(GString *out, const char *format, const char *text)
{
    g_autofree char *concealed = text ? secret_conceal(text) : NULL;
    if (concealed)
        markup_append(out, format, concealed);
}

static void append_error(const GError *error, GString *out)
{
    append_concealed(out, "<p class=\"error\"><b>Error:</b> %s", error->message);
    append_concealed(out, "<br>%s", error_detail(error));
    append_concealed(out, "<br><small>Hint: %s</small>", error_hint(error));
    g_string_append(out, "</p>\n");
}

/* The top of the page */

static void append_heading(Status status, const char *title, GString *out)
{
    markup_append(out,
                  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" "
                  "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<title>tablemend: %s</title>\n<style>\n",
                  title);
    markup_append(g_string_append(out, markup_style),
                  "</style>\n</head>\n<body>\n<h1 class=\"status%u\">%s</h1>\n", status, title);
}

static void append_footer(GString *out)
{
    g_string_append(out, "<footer>" PACKAGE_STRING "</footer>\n</body>\n</html>\n");
}

static void append_time(GString *out)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%F %T UTC");
    markup_append(out, "<dt>Ended</dt><dd>%s</dd>\n</dl>\n", time);
}

static void append_part_head(const Report *report, GString *out)
{
    append_concealed(out, "<hr>\n<h2>Target <code>%s</code>", report->labels[TARGET]);
    if (report->names_database)
        markup_append(out, ", database <code>%s</code>", report->database);
    g_string_append(out, "</h2>\n");
    if (report->trouble)
        append_error(report->trouble, out);
}

static void append_head(const Report *report, GString *out)
{
    Status worst = report->trouble ? STATUS_TROUBLE : table_results_worst_status(report->results);
    g_autofree char *totals = summary_describe_run(report->results, report->drifts);
    g_autofree char *title =
        g_strconcat(report->trouble ? "The run ended early. " : "", totals, NULL);
    if (drifts_have_open(report->drifts))
        worst = MAX(worst, STATUS_DIFFERENT);
    append_heading(worst, title, out);
    g_string_append(out, "<dl>\n");
    append_concealed(out, "<dt>Source</dt><dd><code>%s</code></dd>\n", report->labels[SOURCE]);
    append_concealed(out, "<dt>Target</dt><dd><code>%s</code></dd>\n", report->labels[TARGET]);
    append_time(out);
    if (report->trouble)
        append_error(report->trouble, out);
}

static gboolean has_details(const TableResult *result, const GPtrArray *drifts)
{
    return table_result_verdict(result) > VERDICT_READY || drifts->len > 0;
}

static void append_looseness(const Looseness *looseness, GString *out)
{
    if (looseness->tolerance)
        markup_append(out, "<small>numbers within %s</small>", looseness->tolerance);
    if (looseness->time_digits >= 0)
        markup_append(out, "<small>times to %u digits</small>", (guint)looseness->time_digits);
    g_string_append(out, looseness->trim ? "<small>text trimmed</small>" : "");
}

static const char *own_filter(const TablePair *pair, Side side)
{
    const Derivation *derivation = pair->side[side]->derivation;
    return derivation && derivation->filter ? derivation->filter : pair->scope[side];
}

/*
 * Lists the filters and tolerances that limit the comparison. The page's reader has not seen the
 * command line, and must not take "equal" for more than it means.
 */
static void append_limitations(const TablePair *pair, GString *out)
{
    const Looseness *looseness = NULL;
    guint compared = summary_count_compared(pair);
    for (guint i = 0; i < pair->column_count; i++)
        looseness = pair->columns[i].looseness ? pair->columns[i].looseness : looseness;
    append_concealed(out, "<small>where <code>%s</code></small>", pair->where);
    append_concealed(out, "<small>source where <code>%s</code></small>", own_filter(pair, SOURCE));
    append_concealed(out, "<small>target where <code>%s</code></small>", own_filter(pair, TARGET));
    if (compared < pair->side[SOURCE]->columns->len)
        markup_append(out, "<small>%u of %u columns</small>", compared,
                      pair->side[SOURCE]->columns->len);
    g_autofree char *check = table_pair_describe_check(pair);
    if (check)
        markup_append(out, "<small>%s</small>", check);
    if (looseness)
        append_looseness(looseness, out);
}

static void append_number_cell(gboolean is_known, guint64 number, GString *out)
{
    markup_append(out, is_known ? "<td>%n</td>" : "<td></td>", number);
}

/* Returns the id of a table's section, which is unique on the page. */
static char *name_section(const Report *report, guint number)
{
    return report->is_part ? g_strdup_printf("part%u-table%u", report->part_number, number)
                           : g_strdup_printf("table%u", number);
}

/* `section` is NULL if the table has none. */
static void append_verdict_line(const TableResult *result, const char *section,
                                gboolean has_conflicts, GString *out)
{
    const DiffCounts totals = summary_present_counts(result), *counts = &totals;
    g_autofree char *title = summary_title(result);
    if (section)
        markup_append(out, "<tr><th><a href=\"#%s\">%s</a>", section, title);
    else
        markup_append(out, "<tr><th>%s", title);
    if (result->pair)
        append_limitations(result->pair, out);
    append_verdict(result, g_string_append(out, "</th><td>"));
    g_string_append(out, "</td>");
    FOR_EACH_SIDE (side)
        append_number_cell(result->compare.is_done, counts->rows[side], out);
    FOR_EACH_CHANGE_KIND (kind)
        append_number_cell(summary_has_changes(result), counts->changes[kind], out);
    if (has_conflicts)
        append_number_cell(summary_has_changes(result), counts->conflicts, out);
    g_string_append(out, "</tr>\n");
}

/* Appends the table of verdicts, worst first. `listed` has each result's listed drifts. */
static void append_verdicts(const Report *report, const GPtrArray *listed, GString *out)
{
    const GPtrArray *results = report->results;
    gboolean has_conflicts = summary_has_conflicts(results);
    g_string_append_printf(out,
                           "<div class=\"scroll\"><table class=\"verdicts\">\n<thead><tr>"
                           "<th>table</th><th>verdict</th><th>source rows</th><th>target rows</th>"
                           "<th>deletes</th><th>updates</th><th>inserts</th>%s</tr></thead>\n",
                           has_conflicts ? "<th>conflicts</th>" : "");
    for (int status = STATUS_TROUBLE; status >= STATUS_EQUAL; status--) {
        for (guint i = 0; i < results->len; i++) {
            if (status_of(results->pdata[i]) != (Status)status)
                continue;
            g_autofree char *section =
                has_details(results->pdata[i], listed->pdata[i]) ? name_section(report, i) : NULL;
            append_verdict_line(results->pdata[i], section, has_conflicts, out);
        }
    }
    g_string_append(out, "</table></div>\n");
}

/* One table */

static void append_drifts(const GPtrArray *drifts, gboolean names_tables, GString *out)
{
    g_string_append(out, "<ul class=\"schema\">\n");
    for (guint i = 0; i < MIN(drifts->len, LISTED_DRIFTS); i++) {
        const Drift *drift = drifts->pdata[i];
        g_autofree char *sentence = drift_describe(drift);
        markup_append(out, "<li><span class=\"verdict status%u\">%s</span> %s%s%s</li>\n",
                      summary_drift_status(drift), drift_state_name(drift),
                      names_tables ? drift->table : "", names_tables ? ": " : "", sentence);
    }
    if (drifts->len > LISTED_DRIFTS)
        markup_append(out, "<li class=\"absent\">and %u more</li>\n", drifts->len - LISTED_DRIFTS);
    g_string_append(out, "</ul>\n");
}

/* Appends the count of each action. It also serves as the histogram's legend. */
static void append_actions(const DiffCounts *counts, GString *out)
{
    g_string_append(out, "<p>");
    for (int action = 0; action < ACTIONS; action++) {
        guint64 rows = action == ACTION_CONFLICT ? counts->conflicts : counts->changes[action];
        if (rows == 0)
            continue;
        markup_append(out, "<span class=\"action %s\">", markup_action_name(action));
        g_string_append(summary_append_count(out, rows, markup_action_name(action)), "</span> ");
    }
    g_string_append(out, "</p>\n");
}

static void append_facts(const TableResult *result, const GPtrArray *drifts, GString *out)
{
    g_autoptr(GPtrArray) notes = summary_list_notes(result);
    for (guint i = 0; i < notes->len; i++)
        markup_append(out, "<p><small>%s</small></p>\n", (const char *)notes->pdata[i]);
    if (result->apply.version_before)
        markup_append(out, "<p><small>its version before the repair: %s</small></p>\n",
                      result->apply.version_before);
    for (guint i = 0; i < result->errors->len && !table_result_is_out_of_time(result); i++)
        append_error(result->errors->pdata[i], out);
    if (drifts->len > 0)
        append_drifts(drifts, FALSE, g_string_append(out, "<h3>Schema</h3>\n"));
    if (summary_has_changes(result))
        append_actions(&result->compare.counts,
                       g_string_append(out, drifts->len > 0 ? "<h3>Data</h3>\n" : ""));
}

/* Returns an array with each result's drifts that are to be listed, and counts the others. */
static GPtrArray *select_drifts(Report *report, guint *harmless)
{
    GPtrArray *listed = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < report->results->len; i++) {
        const TableResult *result = report->results->pdata[i];
        g_autoptr(GArray) counts = result->schema.drifts->len > 0
                                       ? report_count_columns(report, result)
                                       : summary_new_counts(NULL);
        g_ptr_array_add(listed, report_select_drifts(report, result, counts, harmless));
    }
    return listed;
}

static void write_html(Report *report)
{
    GString *out = report->text;
    guint harmless = 0;
    g_autoptr(GPtrArray) listed = select_drifts(report, &harmless);
    (report->is_part ? append_part_head : append_head)(report, out);
    if (report->results->len > 0)
        append_verdicts(report, listed, out);
    g_autofree char *folded = harmless > 0 ? summary_describe_harmless(harmless) : NULL;
    if (folded)
        markup_append(out, "<p class=\"absent\">%s</p>\n", folded);
    guint64 spent = report->is_part ? (guint64)MAX(ftell(report->stream), 0) : 0;
    for (guint i = 0; i < report->results->len; i++) {
        const TableResult *result = report->results->pdata[i];
        if (!has_details(result, listed->pdata[i]))
            continue;
        g_autofree char *title = summary_title(result);
        g_autofree char *section = name_section(report, i);
        append_verdict(result, markup_append(out, "<section id=\"%s\">\n<h2>%s ", section, title));
        append_facts(result, listed->pdata[i], g_string_append(out, "</h2>\n"));
        guint64 size = report_size(report);
        if (summary_has_changes(result) && spent < DETAIL_BYTES)
            table_detail_write(report, result);
        else if (summary_has_changes(result))
            g_string_append(out, "<p class=\"absent\">The page has no room for its rows.</p>\n");
        spent += report_size(report) - size;
        g_string_append(out, "</section>\n");
    }
    if (report->drifts->len > 0) {
        append_drifts(report->drifts, TRUE,
                      g_string_append(out, "<section>\n<h2>Other tables</h2>\n"));
        g_string_append(out, "</section>\n");
    }
    if (!report->is_part)
        append_footer(out);
}

/* A page of several parts */

static void append_targets(const RunSummary *summary, const GError *trouble, GString *out)
{
    g_string_append(out, "<div class=\"scroll\"><table class=\"verdicts\">\n<thead><tr>"
                         "<th>target</th><th>verdict</th><th>tables</th></tr></thead>\n");
    for (guint i = 0; i < summary->targets->len; i++) {
        TargetSummary target = run_summary_get(summary, i, trouble);
        g_autofree char *tables = target_summary_describe(&target);
        append_concealed(out, "<tr><th>%s</th>", target.label);
        markup_append(out, "<td><span class=\"verdict status%u\">%s</span></td><td>%s</td></tr>\n",
                      target.status, target_summary_verdict(&target), tables);
    }
    g_string_append(out, "</table></div>\n");
}

static void copy_parts(Report *report, FILE *parts)
{
    char block[BUFSIZ];
    gboolean is_rewound = fseek(parts, 0, SEEK_SET) == 0;
    while (is_rewound && !report->failure && !feof(parts) && !ferror(parts)) {
        g_string_append_len(report->text, block, (gssize)fread(block, 1, sizeof block, parts));
        report_flush(report->text, report->stream, &report->failure);
    }
    if (!report->failure && (!is_rewound || ferror(parts)))
        error_set(&report->failure, ERROR_FILE, "cannot write the report: %s", g_strerror(errno));
}

static void join_parts(Report *report, const RunSummary *summary, Status status)
{
    GString *out = report->text;
    TargetSummary total = run_summary_total(summary);
    g_autofree char *totals = target_summary_describe(&total);
    g_autofree char *title =
        g_strconcat(report->trouble ? "The run ended early. " : "", totals, NULL);
    append_heading(status, title, out);
    append_concealed(out, "<dl>\n<dt>Source</dt><dd><code>%s</code></dd>\n", summary->source);
    append_time(out);
    if (report->trouble)
        append_error(report->trouble, out);
    append_targets(summary, report->trouble, out);
    copy_parts(report, summary->held_back);
    append_footer(out);
}

/* A page that has been written is complete, and cannot be added to. */
static void end_html(Report *report, const RunSummary *summary, Status status)
{
    if (summary->held_back) {
        join_parts(report, summary, status);
    } else if (report->trouble && !summary->has_report) {
        append_heading(STATUS_TROUBLE, "No table was compared", report->text);
        append_error(report->trouble, report->text);
        append_footer(report->text);
    }
}

const ReportFormat report_html = {.write = write_html,
                                  .end = end_html,
                                  .holds_parts_back = TRUE,
                                  .shows_key_range = TRUE,
                                  .needs = NEED_ROW_LIST,
                                  .summary_needs = NEED_ROW_LIST};
