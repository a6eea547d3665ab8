/* A session over which a server sends its change log, packet by packet. Like a Driver, it only
 * carries bytes; changelog/ knows what they mean. */
#pragma once

#include "db/connection.h"

/* The slots work on a session of the endpoint's Driver. */
typedef struct {
    /* Asks for the log. `from` is a replication command, or the name of a log file. */
    gboolean (*start)(gpointer session, const char *from, guint64 offset, guint32 server_id,
                      GError **error);

    /* Sets `packet` to the next packet. If none arrives within `wait_ms`, it leaves `packet` empty.
     * It may overlook a packet that the client library has buffered, unless `wait_ms` is
     * LOG_STREAM_EXPECTED. */
    gboolean (*receive)(gpointer session, int wait_ms, GByteArray *packet, GError **error);

    /* This slot is NULL if the protocol has no replies. */
    gboolean (*send)(gpointer session, const guint8 *packet, gsize size, GError **error);
} LogDriver;

/* A `wait_ms` for a packet that is known to be on its way. Only --stall-timeout ends the wait. */
enum {
    LOG_STREAM_EXPECTED = -1
};

extern const LogDriver postgresql_log_driver, mysql_log_driver;

typedef struct LogStream LogStream;

gboolean log_stream_is_supported(const Endpoint *endpoint);

/* Opens a session on the server that `control` has reached, with the settings of a reader and those
 * of the "changelog-session" template. */
LogStream *log_stream_open(const Connection *control, GError **error);
void log_stream_close(LogStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogStream, log_stream_close)

/* Runs SQL before the stream has started. If `row` is not NULL, it gets the last row or NULL. */
gboolean log_stream_query(LogStream *stream, const char *sql, Row **row, GError **error);

gboolean log_stream_start(LogStream *stream, const char *from, guint64 offset, guint32 server_id,
                          GError **error);
gboolean log_stream_receive(LogStream *stream, int wait_ms, GByteArray *packet, GError **error);
gboolean log_stream_send(LogStream *stream, const guint8 *packet, gsize size, GError **error);
