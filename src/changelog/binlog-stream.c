#include "changelog/binlog-stream.h"

/* With the id 0, the server would not wait for new events. Ids are usually small, or made from an
 * IP address, so this takes one at random from the range that no address may have. */
static guint32 draw_server_id(void)
{
    return 0xf0000000U + (guint32)g_random_int_range(0, 0x0fffffff);
}

static gboolean is_taken(const GPtrArray *replicas, guint32 id)
{
    for (guint i = 0; replicas && i < replicas->len; i++)
        if (g_ascii_strtoull(((const Row *)replicas->pdata[i])->cells[0].data, NULL, 10) == id)
            return TRUE;
    return FALSE;
}

/* Not every account may list the replicas. */
static guint32 choose_server_id(Connection *control)
{
    const char *sql = dialect_get(connection_dialect(control), "changelog-taken-ids");
    g_autoptr(GPtrArray) replicas = sql ? connection_query_rows(control, sql, NULL) : NULL;
    guint32 id = draw_server_id();
    while (is_taken(replicas, id))
        id = draw_server_id();
    return id;
}

LogStream *binlog_stream_open(Connection *control, const char *file, guint64 offset,
                              GByteArray *first, GError **error)
{
    g_autoptr(LogStream) stream = log_stream_open(control, error);
    return stream && log_stream_start(stream, file, offset, choose_server_id(control), error) &&
                   log_stream_receive(stream, LOG_STREAM_EXPECTED, first, error)
               ? g_steal_pointer(&stream)
               : NULL;
}
