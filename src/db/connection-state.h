/* The Connection type, for db/connection and for the modules through which it passes each request:
 * interrupt, watchdog, snapshot-session and pooler. Those call the driver and never call back into
 * db/connection. All other code includes db/connection.h. */
#pragma once

#include "db/driver.h"
#include "db/server.h"

typedef struct Watchdog Watchdog;

/* The caller sets `server`, `writable` and `manual_throttle`, and zeroes the rest. Only one thread
 * may use a connection at a time. */
typedef struct Connection {
    Server *server;
    gboolean writable;

    /* Requests do not wait for --throttle or the server's Pacer, because locks may be held between
     * them. The owner calls connection_throttle() when waiting is harmless. */
    gboolean manual_throttle;

    gpointer session;           /* the driver's; NULL before opening and after a loss */
    Snapshot *snapshot;         /* the snapshot that the session reads, or NULL */
    Watchdog *watchdog;         /* NULL if the driver has no socket */
    gboolean is_in_transaction; /* tracked only behind a pooler */

    const char *instance;      /* an interned id of the server that the session has reached */
    const char *lost_instance; /* the `instance` of a lost session, until that is replaced */
    gboolean is_replaceable;   /* the session has no state that a new one would lack */
    gboolean has_stalled;      /* the watchdog gave up on the latest request */
    gboolean has_partial_read; /* the latest request delivered rows, failed, and may be retried */

    /* In microseconds. */
    gint64 latency;         /* the duration of the quickest request so far */
    gint64 busy;            /* how much longer than that the latest request took */
    gint64 next_request_at; /* the monotonic time until which --throttle allows no request */

    struct Connection *next_source; /* to the server's `next_source`; see db/shards.h */
} Connection;

typedef gboolean (*SendFunc)(Connection *connection, const Request *request, GError **error);

static inline const Dialect *connection_dialect(const Connection *connection)
{
    return connection->server->dialect;
}

/* Hands a request straight to the driver, with no throttle, watchdog or retry. */
static inline gboolean connection_call_driver(Connection *connection, const Request *request,
                                              GError **error)
{
    return connection->server->endpoint->driver->run(connection->session, request, error);
}

/* If the error is ERROR_DENIED, makes the template's text its hint. Returns FALSE. */
static inline gboolean connection_hint_if_denied(const Connection *connection, const char *template,
                                                 GError **error)
{
    const char *hint = dialect_get(connection_dialect(connection), template);
    if (hint && error && error_is(*error, ERROR_DENIED))
        error_set_hint(error, "%s", hint);
    return FALSE;
}
