/* The JSON Lines report, for programs. Column values are strings, so that no reader rounds them. */
#include "report/report.h"

#include "report/shown-values.h"
#include "report/summary.h"
#include "util/error.h"
#include "util/secret.h"
#include "util/text.h"

#include <jansson.h>
#include <math.h>

static json_t *json_of_value(const Value *value)
{
    if (!value_is_set(value))
        return json_null();
    if (value->type != VALUE_BLOB && text_is_utf8(value->data, value->length))
        return json_stringn_nocheck(value->data, value->length);
    g_autoptr(GString) hex = g_string_new("\\x");
    text_append_hex(hex, value->data, value->length);
    return json_stringn_nocheck(hex->str, hex->len);
}

static json_t *json_of_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static void set_column(json_t *object, const ColumnPair *column, json_t *value)
{
    g_autofree char *name = g_utf8_make_valid(column->side[SOURCE]->name, -1);
    json_object_set_new(object, name, value);
}

static void set_count(json_t *object, const char *name, guint64 count)
{
    json_object_set_new(object, name, json_integer((json_int_t)count));
}

/*
 * A jansson output callback. It escapes the control characters that JSON allows but a terminal
 * would obey. jansson passes whole characters.
 */
static int append_bytes(const char *bytes, size_t length, void *out)
{
    const char *end = bytes + length;
    for (const char *at = bytes; at < end; at = g_utf8_next_char(at)) {
        if ((guchar)*at < 0x7f || !text_is_control(g_utf8_get_char(at)))
            continue;
        g_string_append_len(out, bytes, at - bytes);
        g_string_append_printf(out, "\\u%04X", g_utf8_get_char(at));
        bytes = g_utf8_next_char(at);
    }
    g_string_append_len(out, bytes, end - bytes);
    return 0;
}

static void append_line(json_t *object, GString *out)
{
    json_dump_callback(object, append_bytes, out, JSON_COMPACT | JSON_REAL_PRECISION(12));
    g_string_append_c(out, '\n');
    json_decref(object);
}

/* Sets a field unless `text` is NULL. The text may contain a secret, which is hidden. */
static void set_message(json_t *object, const char *name, const char *text)
{
    g_autofree char *concealed = text ? secret_conceal(text) : NULL;
    if (concealed)
        json_object_set_new(object, name, json_of_text(concealed));
}

static void set_target_table(json_t *line, const TableResult *result)
{
    if (result && result->target_name)
        json_object_set_new(line, "target_table", json_of_text(result->target_name));
}

static void set_error(json_t *line, const GError *error)
{
    set_message(line, "error", error->message);
    set_message(line, "detail", error_detail(error));
    set_message(line, "hint", error_hint(error));
}

/* A schema line has a field "target" of its own, so the caller names the field. */
static json_t *set_origin(json_t *line, const char *field, const Report *report)
{
    set_message(line, field, report->labels[TARGET]);
    json_object_set_new(line, "database",
                        report->database ? json_of_text(report->database) : json_null());
    return line;
}

static void set_seconds(json_t *line, gint64 microseconds)
{
    json_object_set_new(line, "seconds", json_real(round((double)microseconds / 1000) / 1000));
}

typedef struct {
    const TableResult *result;
    Report *report;
} RowWriter;

static json_t *json_of_key(const Change *change)
{
    const TablePair *pair = change->pair;
    json_t *key = json_object();
    for (guint i = 0; i < pair->key_count; i++)
        set_column(key, &pair->columns[i],
                   json_of_value(&change->row[change_side(change)]->cells[i]));
    return key;
}

static json_t *json_of_change(const Change *change, const TableResult *result)
{
    const TablePair *pair = change->pair;
    json_t *key = pair->keyless ? json_object() : json_of_key(change);
    json_t *columns = json_object();
    for (guint i = 0; i < pair->column_count; i++) {
        guint position = pair->layout[i];
        if (!report_shows_column(change, position))
            continue;
        json_t *values = json_object();
        FOR_EACH_SIDE (side)
            if (report_shows_side(change, side))
                json_object_set_new(values, side_name(side),
                                    json_of_value(&change->row[side]->cells[position]));
        set_column(columns, &pair->columns[position], values);
    }

    json_t *line = json_pack("{ss so ss so so}", "type", "row", "table", json_of_text(pair->name),
                             "change", change_action(change), "key", key, "columns", columns);
    if (pair->keyless)
        set_count(line, "copies", change->copies);
    if (change->route != ROUTE_ONE_WAY)
        json_object_set_new(line, "side", json_string(change_route_name(change)));
    if (change->is_unwritten)
        json_object_set_new(line, "written", json_false());
    if (change->note)
        json_object_set_new(line, "reason", json_of_text(change->note));
    set_target_table(line, result);
    return line;
}

static void jsonl_change(const Change *change, gpointer data)
{
    const RowWriter *writer = data;
    json_t *line = json_of_change(change, writer->result);
    if (writer->report->is_part)
        set_origin(line, "target", writer->report);
    append_line(line, writer->report->text);
}

static void set_changes(json_t *object, const guint64 changes[CHANGE_KINDS])
{
    set_count(object, "inserts", changes[CHANGE_INSERT]);
    set_count(object, "updates", changes[CHANGE_UPDATE]);
    set_count(object, "deletes", changes[CHANGE_DELETE]);
}

static void set_two_way_counts(json_t *line, const DiffCounts *counts)
{
    json_t *sides = json_object();
    FOR_EACH_SIDE (side) {
        json_t *changes = json_object();
        set_changes(changes, counts->by_side[side]);
        json_object_set_new(sides, side_name(side), changes);
    }
    json_object_set_new(line, "sides", sides);
    set_count(line, "conflicts", counts->conflicts);
    set_count(line, "settled", counts->settled);
}

static void set_checked_columns(json_t *line, const TablePair *pair)
{
    g_autofree const char **names = table_pair_list_checked(pair);
    if (!names)
        return;
    json_t *list = json_array();
    for (const char **name = names; *name; name++)
        json_array_append_new(list, json_of_text(*name));
    json_object_set_new(line, "checked_columns", list);
}

static void set_rows_after(json_t *line, const TableResult *result)
{
    guint64 rows[SIDES];
    if (!table_result_rows_after(result, rows))
        return;
    set_count(line, "source_rows_after", rows[SOURCE]);
    set_count(line, "target_rows_after", rows[TARGET]);
}

static void set_column_counts(json_t *line, const TablePair *pair)
{
    guint compared = summary_count_compared(pair);
    if (compared >= pair->side[SOURCE]->columns->len)
        return;
    set_count(line, "compared_columns", compared);
    set_count(line, "source_columns", pair->side[SOURCE]->columns->len);
}

static void set_suggestions(json_t *line, const GPtrArray *suggestions)
{
    if (!suggestions || suggestions->len == 0)
        return;
    json_t *list = json_array();
    for (guint i = 0; i < suggestions->len; i++)
        json_array_append_new(list, json_of_text(suggestions->pdata[i]));
    json_object_set_new(line, "suggestions", list);
}

static void jsonl_table(const TableResult *result, Report *report)
{
    const DiffCounts totals = table_result_counts(result), *counts = &totals;
    json_t *line = json_pack("{ss so ss}", "type", "table", "table", json_of_text(result->name),
                             "verdict", verdict_name(table_result_verdict(result)));
    set_count(line, "source_rows", counts->rows[SOURCE]);
    set_count(line, "target_rows", counts->rows[TARGET]);
    set_changes(line, counts->changes);
    set_target_table(line, result);
    if (result->compare.has_estimated_rows)
        json_object_set_new(line, "rows_estimated", json_true());
    set_rows_after(line, result);
    if (counts->is_two_way)
        set_two_way_counts(line, counts);
    if (result->compare.is_done)
        set_column_counts(line, result->pair);
    if (result->pair)
        set_checked_columns(line, result->pair);
    if (diff_counts_left_out(counts) > 0)
        set_count(line, "left_out", diff_counts_left_out(counts));
    if (table_result_committed(result) > 0)
        set_count(line, "committed", table_result_committed(result));
    g_autoptr(GDateTime) began = summary_resumed_since(result);
    g_autofree char *since = began ? g_date_time_format_iso8601(began) : NULL;
    if (since)
        json_object_set_new(line, "compared_since", json_string(since));
    if (result->apply.version_before)
        json_object_set_new(line, "version_before", json_of_text(result->apply.version_before));
    if (table_result_verdict(result) == VERDICT_UNSETTLED)
        set_count(line, "unsettled", result->apply.unsettled + counts->still_changing);
    set_suggestions(line, result->compare.suggestions);
    if (table_result_has_failed(result) && !table_result_is_out_of_time(result))
        set_error(line, result->errors->pdata[0]);
    g_autofree char *reason = summary_explain(result);
    set_message(line, "reason", reason);
    set_seconds(set_origin(line, "target", report), result->compare.microseconds);
    append_line(line, report->text);
}

/* `result` is NULL for the drifts that belong to no result. */
static void jsonl_drifts(const TableResult *result, const GPtrArray *drifts, Report *report)
{
    for (guint i = 0; i < drifts->len; i++) {
        const Drift *drift = drifts->pdata[i];
        json_t *line =
            json_pack("{ss so so so}", "type", "schema", "table", json_of_text(drift->table),
                      "object", json_of_text(drift->object), "name", json_of_text(drift->name));
        FOR_EACH_SIDE (side)
            json_object_set_new(line, side_name(side),
                                drift->side[side] ? json_of_text(drift->side[side]) : json_null());
        json_object_set_new(line, "state", json_string(drift_state_name(drift)));
        if (drift->action)
            json_object_set_new(line, "action", json_string(drift->action));
        if (drift->reason)
            json_object_set_new(line, "reason", json_of_text(drift->reason));
        set_target_table(line, result);
        if (report->is_part)
            set_origin(line, "target_endpoint", report);
        append_line(line, report->text);
    }
}

static json_t *json_of_error(const GError *error)
{
    json_t *line = json_pack("{ss sn}", "type", "error", "table");
    set_error(line, error);
    return line;
}

static void write_jsonl(Report *report)
{
    for (guint i = 0; i < report->results->len; i++) {
        const TableResult *result = report->results->pdata[i];
        jsonl_drifts(result, result->schema.drifts, report);
        if (!report->summary_only)
            report_visit(report, result, NULL, jsonl_change, &(RowWriter){result, report});
        jsonl_table(result, report);
    }
    jsonl_drifts(NULL, report->drifts, report);
    if (report->is_part && report->trouble)
        append_line(set_origin(json_of_error(report->trouble), "target", report), report->text);
}

/* The last line */

static json_t *set_totals(json_t *object, const TargetSummary *totals)
{
    json_t *verdicts = json_object();
    for (guint verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (totals->tables[verdict] > 0)
            set_count(verdicts, verdict_name((Verdict)verdict), totals->tables[verdict]);
    set_count(object, "status", totals->status);
    json_object_set_new(object, "verdict", json_string(target_summary_verdict(totals)));
    set_count(object, "tables", target_summary_count_tables(totals));
    json_object_set_new(object, "verdicts", verdicts);
    return object;
}

static void end_jsonl(Report *report, const RunSummary *summary, Status status)
{
    TargetSummary total = run_summary_total(summary);
    total.status = status;
    json_t *line = set_totals(json_pack("{ss}", "type", "run"), &total);
    json_t *targets = json_array();
    for (guint i = 0; i < summary->targets->len; i++) {
        TargetSummary target = run_summary_get(summary, i, report->trouble);
        json_t *entry = json_object();
        set_message(entry, "target", target.label);
        json_array_append_new(targets, set_totals(entry, &target));
    }
    set_message(line, "source", summary->source);
    json_object_set_new(line, "targets", targets);
    set_seconds(line, g_get_monotonic_time() - summary->began);
    if (report->trouble) {
        append_line(json_of_error(report->trouble), report->text);
        set_message(line, "error", report->trouble->message);
    }
    append_line(line, report->text);
}

/* The lines of watch */

static json_t *set_time(json_t *line, const char *name, gint64 seconds)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(seconds);
    g_autofree char *text = g_date_time_format_iso8601(moment);
    json_object_set_new(line, name, json_string(text));
    return line;
}

static void jsonl_confirmed(const Change *change, const TableResult *result, gint64 now,
                            G_GNUC_UNUSED const Terminal *terminal, GString *out)
{
    append_line(set_time(json_of_change(change, result), "time", now), out);
}

static void jsonl_healed(const Change *change, const TableResult *result, gint64 now,
                         G_GNUC_UNUSED const Terminal *terminal, GString *out)
{
    json_t *line = json_pack("{ss so so}", "type", "healed", "table", json_of_text(result->name),
                             "key", json_of_key(change));
    set_target_table(line, result);
    append_line(set_time(line, "time", now), out);
}

static void jsonl_status(const LiveStatus *status, gint64 now,
                         G_GNUC_UNUSED const Terminal *terminal, GString *out)
{
    json_t *line = json_pack("{ss ss}", "type", "status", "verdict", verdict_name(status->verdict));
    set_count(line, "tables", status->tables);
    set_count(line, "equal_tables", status->equal_tables);
    set_count(line, "differing", status->differing);
    set_count(line, "unsettled", status->unsettled);
    set_count(line, "pending", status->pending);
    set_message(line, "reason", status->reason);
    if (status->as_of)
        set_time(line, "as_of", status->as_of);
    if (status->is_final)
        json_object_set_new(line, "final", json_true());
    append_line(set_time(line, "time", now), out);
}

static const LiveFormat live_jsonl = {jsonl_confirmed, jsonl_healed, jsonl_status};

const ReportFormat report_jsonl = {
    .live = &live_jsonl, .write = write_jsonl, .end = end_jsonl, .needs = NEED_ROW_LIST};
