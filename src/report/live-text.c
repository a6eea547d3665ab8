/* The lines of `watch` for people. Each stands alone, so that grep finds whole facts:
 *
 *   2026-03-01 14:02:11  orders: id = 4711 differs: status 'shipped' in the source, 'paid' in ...
 *   2026-03-01 14:02:11  different: 11 of 12 tables equal, 1 row differing, 37 pending
 *   2026-03-01 14:05:40  orders: id = 4711 healed
 */
#include "report/live.h"

#include "report/excerpt.h"
#include "report/shown-values.h"
#include "report/summary.h"
#include "util/secret.h"

enum {
    VALUE_ROOM = 60
};

static GString *append_time(gint64 seconds, GString *out)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_local(seconds);
    g_autofree char *text = g_date_time_format(moment, "%F %T");
    return g_string_append(out, text);
}

static void begin_row(const Change *change, const TableResult *result, gint64 now,
                      const Terminal *terminal, GString *out)
{
    g_autofree char *title = summary_title(result);
    g_autofree char *key = change_describe_key(change);
    terminal_append(terminal, STYLE_BOLD, title, g_string_append(append_time(now, out), "  "));
    terminal_append(terminal, STYLE_PLAIN, key, g_string_append(out, ": "));
    g_string_append_c(out, ' ');
}

static void append_columns(const Change *change, const Terminal *terminal, GString *out)
{
    const TablePair *pair = change->pair;
    const char *separator = ": ";
    for (guint i = 0; i < pair->column_count; i++) {
        guint position = pair->layout[i];
        if (!report_shows_column(change, position))
            continue;
        terminal_append(terminal, STYLE_PLAIN, pair->columns[position].side[SOURCE]->name,
                        g_string_append(out, separator));
        FOR_EACH_SIDE (side) {
            g_string_append(out, side == SOURCE ? " " : ", ");
            excerpt_append_differing(change, position, side, VALUE_ROOM, out);
            g_string_append_printf(out, " in the %s", side_name(side));
        }
        separator = "; ";
    }
}

static void write_confirmed(const Change *change, const TableResult *result, gint64 now,
                            const Terminal *terminal, GString *out)
{
    static const char *const words[CHANGE_KINDS] = {[CHANGE_DELETE] = "is surplus",
                                                    [CHANGE_UPDATE] = "differs",
                                                    [CHANGE_INSERT] = "is missing"};
    begin_row(change, result, now, terminal, out);
    terminal_append(terminal, STYLE_YELLOW, words[change->kind], out);
    if (change->kind == CHANGE_UPDATE)
        append_columns(change, terminal, out);
    else
        g_string_append(out, " in the target");
    if (change->copies > 1)
        summary_append_count(g_string_append(out, ", "), change->copies, "time");
    g_string_append_c(out, '\n');
}

static void write_healed(const Change *change, const TableResult *result, gint64 now,
                         const Terminal *terminal, GString *out)
{
    begin_row(change, result, now, terminal, out);
    terminal_append(terminal, STYLE_GREEN, "healed", out);
    g_string_append_c(out, '\n');
}

static void write_status(const LiveStatus *status, gint64 now, const Terminal *terminal,
                         GString *out)
{
    static const Style styles[] = {[STATUS_EQUAL] = STYLE_GREEN,
                                   [STATUS_DIFFERENT] = STYLE_YELLOW,
                                   [STATUS_TROUBLE] = STYLE_RED};
    terminal_append(terminal, styles[verdict_status(status->verdict)],
                    verdict_name(status->verdict), g_string_append(append_time(now, out), "  "));
    if (status->as_of)
        append_time(status->as_of, g_string_append(out, " as of the scan at "));
    g_string_append_printf(out, ": %u of ", status->equal_tables);
    g_string_append(summary_append_count(out, status->tables, "table"), " equal, ");
    g_string_append(summary_append_count(out, status->differing, "row"), " differing, ");
    if (status->unsettled > 0)
        g_string_append(summary_append_number(out, status->unsettled), " unsettled, ");
    g_string_append(summary_append_number(out, status->pending), " pending");
    g_autofree char *reason = status->reason ? secret_conceal(status->reason) : NULL;
    if (reason)
        terminal_append(terminal, STYLE_PLAIN, reason, g_string_append(out, "; "));
    g_string_append(out, status->is_final ? "\n\n" : "\n");
}

const LiveFormat live_text = {write_confirmed, write_healed, write_status};
