#include "changelog/sink.h"

#include "util/error.h"

static void deliver(LogSink *sink, const LogEvent *event)
{
    if (!sink->error)
        sink->on_event(event, sink->data, &sink->error);
}

static gboolean has_key(const TablePair *pair, const Value *row)
{
    for (guint i = 0; row && i < pair->key_count; i++)
        if (row[i].type == VALUE_ABSENT)
            return FALSE;
    return TRUE;
}

void log_sink_add_row(LogSink *sink, const TablePair *pair, const Value *before, const Value *after)
{
    if (has_key(pair, before) && has_key(pair, after))
        deliver(sink, &(LogEvent){LOG_EVENT_ROW, pair, before, after, NULL, FALSE});
    else
        log_sink_add_rescan(sink, pair, "the log does not show the key of a changed row");
}

static LogEvent *find_rescan(LogSink *sink, const TablePair *pair, const char *reason)
{
    if (!sink->rescans)
        sink->rescans = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    LogEvent *event = g_hash_table_lookup(sink->rescans, pair);
    if (!event) {
        event = g_new(LogEvent, 1);
        *event = (LogEvent){.kind = LOG_EVENT_RESCAN, .pair = pair, .reason = reason};
        g_hash_table_insert(sink->rescans, (gpointer)pair, event);
    }
    return event;
}

void log_sink_add_rescan(LogSink *sink, const TablePair *pair, const char *reason)
{
    find_rescan(sink, pair, reason);
}

void log_sink_add_redefinition(LogSink *sink, const TablePair *pair, const char *reason)
{
    find_rescan(sink, pair, reason)->may_be_redefined = TRUE;
}

static void deliver_rescan(G_GNUC_UNUSED gpointer pair, gpointer event, gpointer sink)
{
    deliver(sink, event);
}

gboolean log_sink_finish(LogSink *sink, GError **error)
{
    if (sink->rescans)
        g_hash_table_foreach(sink->rescans, deliver_rescan, sink);
    g_clear_pointer(&sink->rescans, g_hash_table_unref);
    if (sink->has_catalog_changed)
        deliver(sink, &(LogEvent){.kind = LOG_EVENT_CATALOG,
                                  .reason = "the list of tables may have changed",
                                  .may_be_redefined = TRUE});
    return !sink->error || error_move(error, &sink->error);
}

Value *log_cells_new(const TablePair *pair)
{
    Value *cells = g_new(Value, pair->column_count);
    for (guint i = 0; i < pair->column_count; i++)
        cells[i] = VALUE_OF_ABSENT;
    return cells;
}
