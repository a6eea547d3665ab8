#include "config.h"

#include "db/log-stream.h"

struct LogStream {
    const Driver *driver;
    const LogDriver *log_driver;
    gpointer session;
};

static const LogDriver *find_log_driver(G_GNUC_UNUSED const Endpoint *endpoint)
{
#ifdef WITH_POSTGRESQL
    if (endpoint->driver == &postgresql_driver)
        return &postgresql_log_driver;
#endif
#ifdef WITH_MYSQL
    if (endpoint->driver == &mysql_driver)
        return &mysql_log_driver;
#endif
    return NULL;
}

gboolean log_stream_is_supported(const Endpoint *endpoint)
{
    return find_log_driver(endpoint) != NULL;
}

/* The setting "stream-timeout" tells the driver that the session is for a log. */
static gpointer open_session(const Server *server, GError **error)
{
    g_autoptr(GHashTable) settings = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter given;
    g_hash_table_iter_init(&given, server->endpoint->settings);
    for (gpointer name = NULL, value = NULL; g_hash_table_iter_next(&given, &name, &value);)
        g_hash_table_insert(settings, name, value);
    g_autofree char *timeout = g_strdup_printf("%u", server->stall_seconds);
    g_hash_table_insert(settings, "stream-timeout", timeout);
    Endpoint endpoint = *server->endpoint;
    endpoint.settings = settings;
    return endpoint.driver->open(&endpoint, FALSE, error);
}

static gboolean run_template(LogStream *stream, const Dialect *dialect, const char *template,
                             Row **row, GError **error)
{
    g_autofree char *sql = dialect_expand(dialect, template, ABOUT_NOTHING, NULL);
    return log_stream_query(stream, sql, row, error);
}

LogStream *log_stream_open(const Connection *control, GError **error)
{
    const Dialect *dialect = connection_dialect(control);
    const Endpoint *endpoint = control->server->endpoint;
    gpointer session = open_session(control->server, error);
    if (!session)
        return NULL;
    g_autoptr(LogStream) stream = g_new(LogStream, 1);
    *stream = (LogStream){endpoint->driver, find_log_driver(endpoint), session};
    g_autoptr(Row) identity = NULL;
    if (!run_template(stream, dialect, "changelog-session", NULL, error) ||
        !run_template(stream, dialect, "session-identity", &identity, error))
        return NULL;
    if (identity && g_strcmp0(identity->cells[0].data, control->instance) == 0)
        return g_steal_pointer(&stream);
    error_set(error, ERROR_CONNECTION, "the address leads to more than one server");
    return NULL;
}

void log_stream_close(LogStream *stream)
{
    if (stream)
        stream->driver->close(stream->session);
    g_free(stream);
}

gboolean log_stream_query(LogStream *stream, const char *sql, Row **row, GError **error)
{
    g_debug("change log: %s", sql);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    Request request = {.sql = sql, .several = TRUE, .on_row = driver_keep_row, .data = rows};
    if (!stream->driver->run(stream->session, &request, error))
        return FALSE;
    if (row)
        *row = rows->len > 0 ? g_ptr_array_steal_index(rows, rows->len - 1) : NULL;
    return TRUE;
}

gboolean log_stream_start(LogStream *stream, const char *from, guint64 offset, guint32 server_id,
                          GError **error)
{
    return stream->log_driver->start(stream->session, from, offset, server_id, error);
}

gboolean log_stream_receive(LogStream *stream, int wait_ms, GByteArray *packet, GError **error)
{
    g_byte_array_set_size(packet, 0);
    return stream->log_driver->receive(stream->session, wait_ms, packet, error);
}

gboolean log_stream_send(LogStream *stream, const guint8 *packet, gsize size, GError **error)
{
    return stream->log_driver->send(stream->session, packet, size, error);
}
