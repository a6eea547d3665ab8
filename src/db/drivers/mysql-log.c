/* Fetches the events of a binary log, unparsed, through either MySQL's or MariaDB's client library.
 * The session does not register as a replica. */
#include "db/log-stream.h"

#include <mysql.h>
#include <poll.h>
#include <string.h>

enum {
    ACCESS_DENIED = 1045,
    PRIVILEGE_MISSING = 1227,
};

#ifdef LIBMARIADB

/* mariadb_rpl_fetch() would parse each event, and does not know all of MySQL's. */
static gboolean request_dump(MYSQL *session, const char *file, guint64 offset, guint32 server_id)
{
    guint32 position = GUINT32_TO_LE((guint32)offset);
    guint32 id = GUINT32_TO_LE(server_id);
    g_autoptr(GString) request = g_string_new_len((const char *)&position, sizeof position);
    g_string_append_len(request, "\0\0", 2); /* no flags */
    g_string_append_len(request, (const char *)&id, sizeof id);
    g_string_append(request, file);
    return session->methods->db_command(session, COM_BINLOG_DUMP, request->str, request->len, TRUE,
                                        NULL) == 0;
}

static const guint8 *fetch_packet(MYSQL *session, gsize *size)
{
    *size = mysql_net_read_packet(session);
    return *size == (gsize)packet_error || mysql_errno(session) ? NULL : session->net.read_pos;
}

#else

static gboolean request_dump(MYSQL *session, const char *file, guint64 offset, guint32 server_id)
{
    MYSQL_RPL dump = {.file_name = file, .start_position = offset, .server_id = server_id};
    return mysql_binlog_open(session, &dump) == 0;
}

static const guint8 *fetch_packet(MYSQL *session, gsize *size)
{
    MYSQL_RPL dump = {0};
    if (mysql_binlog_fetch(session, &dump) != 0)
        return NULL;
    *size = dump.size;
    return dump.buffer;
}

#endif

static gboolean fail(MYSQL *session, GError **error)
{
    unsigned number = mysql_errno(session);
    gboolean is_denied = number == ACCESS_DENIED || number == PRIVILEGE_MISSING;
    return error_set(error, is_denied ? ERROR_DENIED : ERROR_CONNECTION, "%s",
                     number ? mysql_error(session) : "the server has ended the stream");
}

static gboolean mysql_log_start(gpointer session, const char *file, guint64 offset,
                                guint32 server_id, GError **error)
{
    if (offset > G_MAXUINT32)
        return error_set(error, ERROR_CONNECTION, "%s cannot be read beyond 4 GB", file);
    return request_dump(session, file, offset, server_id) || fail(session, error);
}

static gboolean mysql_log_receive(gpointer session, int wait_ms, GByteArray *packet, GError **error)
{
    struct pollfd input = {.fd = mysql_driver.socket(session), .events = POLLIN};
    if (wait_ms != LOG_STREAM_EXPECTED && poll(&input, 1, wait_ms) <= 0)
        return TRUE;

    /* A zero byte precedes each event. */
    gsize size = 0;
    const guint8 *bytes = fetch_packet(session, &size);
    if (!bytes || size < 2 || bytes[0] != 0)
        return fail(session, error);
    g_byte_array_append(packet, bytes + 1, (guint)size - 1);
    return TRUE;
}

const LogDriver mysql_log_driver = {
    .start = mysql_log_start,
    .receive = mysql_log_receive,
};
