/* Carries PostgreSQL's streaming replication protocol, which is a COPY in both directions. */
#include "db/log-stream.h"

#include <libpq-fe.h>
#include <poll.h>
#include <string.h>

static gboolean fail(PGconn *session, GError **error)
{
    const char *message = PQerrorMessage(session);
    if (!*message)
        message = "the server has ended the stream";
    return error_set(error, ERROR_CONNECTION, "%.*s", (int)strcspn(message, "\n"), message);
}

static gboolean postgresql_log_start(gpointer session, const char *command,
                                     G_GNUC_UNUSED guint64 offset, G_GNUC_UNUSED guint32 server_id,
                                     GError **error)
{
    PGresult *result = PQexec(session, command);
    gboolean has_started = PQresultStatus(result) == PGRES_COPY_BOTH;
    PQclear(result);
    return has_started || fail(session, error);
}

static gboolean postgresql_log_receive(gpointer session, int wait_ms, GByteArray *packet,
                                       GError **error)
{
    char *data = NULL;
    int size = PQgetCopyData(session, &data, TRUE);
    for (int wait = 0; size == 0; wait = wait_ms) {
        struct pollfd input = {.fd = PQsocket(session), .events = POLLIN};
        gboolean has_input = poll(&input, 1, wait) > 0;
        if (!PQconsumeInput(session))
            return fail(session, error);
        size = PQgetCopyData(session, &data, TRUE);
        if (size == 0 && !has_input && wait == wait_ms)
            return TRUE;
    }
    if (size == -1) /* the result has the reason for the end */
        PQclear(PQgetResult(session));
    if (size < 0)
        return fail(session, error);
    g_byte_array_append(packet, (const guint8 *)data, (guint)size);
    PQfreemem(data);
    return TRUE;
}

static gboolean postgresql_log_send(gpointer session, const guint8 *packet, gsize size,
                                    GError **error)
{
    return (PQputCopyData(session, (const char *)packet, (int)size) == 1 &&
            PQflush(session) == 0) ||
           fail(session, error);
}

const LogDriver postgresql_log_driver = {
    .start = postgresql_log_start,
    .receive = postgresql_log_receive,
    .send = postgresql_log_send,
};
