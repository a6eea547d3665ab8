#include "changelog/changelog.h"

#include "changelog/reader.h"

struct ChangeLog {
    Server server; /* a copy without snapshot or pacer, and with a dialect of its own */
    Connection control;
    LogContext context;
    const LogFormat *format;
    gpointer reader; /* NULL after a failure or a skip */
    const char *gap; /* interned: why every table is still to be scanned again, or NULL */
};

static void disconnect(ChangeLog *log, const char *gap)
{
    if (log->reader)
        log->format->close(g_steal_pointer(&log->reader));
    connection_close(&log->control);
    g_clear_pointer(&log->server.dialect, dialect_free);
    log->server.unreachable_until = 0;
    log->control = (Connection){.server = &log->server, .manual_throttle = TRUE};
    log->context.backlog = 0;
    if (!log->gap)
        log->gap = g_intern_string(gap);
}

static gboolean fail(ChangeLog *log)
{
    disconnect(log, "the change log was interrupted");
    return FALSE;
}

static const LogFormat *find_format(const Server *server)
{
    static const LogFormat *const formats[] = {&slot_format, &binlog_format};
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_strcmp0(dialect_get(server->dialect, "changelog-format"), formats[i]->name) == 0)
            return formats[i];
    return NULL;
}

static gboolean reconnect(ChangeLog *log, GError **error)
{
    if (log->reader)
        return TRUE;
    g_hash_table_remove_all(log->context.omissions);
    if (!connection_open(&log->control, error) ||
        !log_context_check(&log->context, "changelog-obstacle", error))
        return FALSE;
    log->reader = log->format->open(&log->context, error);
    return log->reader != NULL;
}

static void keep_pairs(ChangeLog *log, const GPtrArray *pairs)
{
    g_hash_table_remove_all(log->context.omissions);
    g_ptr_array_set_size(log->context.pairs, 0);
    for (guint i = 0; i < pairs->len; i++)
        if (table_pair_has_stored_key(pairs->pdata[i], log->server.side))
            g_ptr_array_add(log->context.pairs, pairs->pdata[i]);
}

ChangeLog *changelog_open(Server *server, const GPtrArray *pairs, char **lack, GError **error)
{
    const LogFormat *format = find_format(server);
    if (!format || !log_stream_is_supported(server->endpoint)) {
        *lack = g_strdup(format ? "a change log cannot be read through this driver"
                                : "its engine has no change log that tablemend can read");
        return NULL;
    }
    g_autoptr(ChangeLog) log = g_new0(ChangeLog, 1);
    log->format = format;
    log->server = (Server){.side = server->side,
                           .endpoint = endpoint_share(server->endpoint),
                           .throttle = 100,
                           .stall_seconds = server->stall_seconds};
    log->context.control = &log->control;
    log->context.pairs = g_ptr_array_new();
    log->context.omissions = g_hash_table_new(NULL, NULL);
    keep_pairs(log, pairs);

    g_autoptr(GError) failure = NULL;
    disconnect(log, NULL);
    if (reconnect(log, &failure))
        return g_steal_pointer(&log);
    if (error_is(failure, ERROR_REFUSED))
        *lack = g_strdup(failure->message);
    else
        error_move(error, &failure);
    return NULL;
}

void changelog_close(ChangeLog *log)
{
    if (!log)
        return;
    disconnect(log, NULL);
    endpoint_free((Endpoint *)log->server.endpoint);
    g_ptr_array_unref(log->context.pairs);
    g_hash_table_unref(log->context.omissions);
    g_free(log);
}

gboolean changelog_set_pairs(ChangeLog *log, const GPtrArray *pairs, GError **error)
{
    keep_pairs(log, pairs);
    return !log->reader || log->format->describe_tables(log->reader, error) || fail(log);
}

const char *changelog_explain_omission(const ChangeLog *log, const TablePair *pair)
{
    Side side = log->server.side;
    if (!table_pair_has_stored_key(pair, side))
        return pair->side[side]->is_query ? "it is a query" : "its key is converted";
    for (guint i = 0; i < pair->column_count; i++) {
        const Column *column = pair->columns[i].side[side];
        if (column && column_has_word(column, "reads-tables"))
            return "an expression reads other rows";
        if (column && column_has(column, TRAIT_LARGE_OBJECT))
            return "the log does not show changes to large objects";
    }
    return g_hash_table_lookup(log->context.omissions, pair);
}

gboolean changelog_read(ChangeLog *log, guint wait_ms, LogEventFunc on_event, gpointer data,
                        GError **error)
{
    LogSink sink = {.on_event = on_event, .data = data};
    if (!reconnect(log, error))
        return fail(log);
    if (log->gap) {
        log_sink_add_redefinition(&sink, NULL, g_steal_pointer(&log->gap));
    } else if (!log->format->read(log->reader, wait_ms, &sink, error)) {
        log_sink_finish(&sink, NULL);
        return fail(log);
    }
    if (log_sink_finish(&sink, error))
        return TRUE;
    disconnect(log, "a batch of the change log was dropped");
    return FALSE;
}

/* A reader that is opened after the mark starts beyond it. */
gboolean changelog_mark_end(ChangeLog *log, GError **error)
{
    return !log->reader || log->format->mark_end(log->reader, error) || fail(log);
}

gboolean changelog_has_passed_mark(const ChangeLog *log)
{
    return log->reader && !log->gap && log->format->has_passed_mark(log->reader);
}

guint64 changelog_get_backlog(const ChangeLog *log)
{
    return log->context.backlog;
}

void changelog_skip(ChangeLog *log, const char *reason)
{
    disconnect(log, reason);
}
