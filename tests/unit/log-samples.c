#include "log-samples.h"

#include "util/text.h"

void log_sample_init(LogSample *sample)
{
    *sample = (LogSample){table_new("s", "t"), g_new0(TablePair, 1), g_string_new(NULL)};
    *sample->pair =
        (TablePair){.name = "t", .side = {sample->table, sample->table}, .key_count = 1};
}

void log_sample_release(LogSample *sample)
{
    g_free(sample->pair->columns);
    g_free(sample->pair);
    table_free(sample->table);
    g_string_free(sample->events, TRUE);
}

Column *log_sample_add_column(LogSample *sample, const char *type, const char *variant,
                              const char *words)
{
    TablePair *pair = sample->pair;
    g_autofree char *name = g_strdup_printf("c%u", pair->column_count);
    Column *column = column_new(name, type, variant, words);
    g_ptr_array_add(sample->table->columns, column);
    pair->columns = g_renew(ColumnPair, pair->columns, pair->column_count + 1);
    pair->columns[pair->column_count++] = (ColumnPair){.side = {column, column}};
    return column;
}

static void record_row(const TablePair *pair, const Value *cells, GString *out)
{
    for (guint i = 0; cells && i < pair->column_count; i++) {
        g_assert_true(i >= pair->key_count || cells[i].type != VALUE_ABSENT);
        g_assert_true(cells[i].data[cells[i].length] == '\0');
        g_string_append_c(out, i == 0 ? '(' : ',');
        if (cells[i].type == VALUE_ABSENT)
            g_string_append_c(out, '?');
        else
            value_describe(&cells[i], out);
    }
    g_string_append(out, cells ? ")" : "");
}

static gboolean record(const LogEvent *event, gpointer data, G_GNUC_UNUSED GError **error)
{
    GString *out = text_separate(((LogSample *)data)->events, " ");
    if (event->kind == LOG_EVENT_ROW) {
        g_assert_true(event->before || event->after);
        record_row(event->pair, event->before, out);
        record_row(event->pair, event->after, g_string_append_c(out, '>'));
    } else if (event->kind == LOG_EVENT_CATALOG) {
        g_string_append(out, "catalog");
    } else {
        g_assert_nonnull(event->reason);
        g_string_append_printf(out, "%s%s", event->may_be_redefined ? "redefine" : "rescan",
                               event->pair ? "" : "-all");
    }
    return TRUE;
}

LogSink log_sample_open_sink(LogSample *sample)
{
    g_string_truncate(sample->events, 0);
    return (LogSink){.on_event = record, .data = sample};
}
