/* The state that all connections to one side's database share: its address, its dialect, its
 * snapshot, and the limits on the load that tablemend may put on it. */
#pragma once

#include "db/endpoint.h"
#include "sql/dialect.h"
#include "types/side.h"

typedef struct Snapshot Snapshot;

/* Callbacks through which a higher layer delays requests. replica/ uses them to wait for
 * replication. Any thread may call them; one that fails also fails the request. */
typedef struct {
    /* Called before each throttled request. */
    gboolean (*before_request)(gpointer data, GError **error);

    /* While this is not NULL, connection_pair_both() works on the source, calls it, and then works
     * on the target. */
    gboolean (*between_sides)(gpointer data, GError **error);

    gpointer data;
} Pacer;

/* Holds work back while a server is overloaded; db/load-limit.c provides it. */
struct Server;
typedef struct LoadGate {
    void (*wait)(struct LoadGate *gate, const struct Server *server);
} LoadGate;

/* The first connection to a server loads its dialect, so no other may be opened at that time. */
typedef struct Server {
    Side side;
    gboolean is_swapped; /* source and target are swapped, for one pass of a two-way run */
    const Endpoint *endpoint;
    Dialect *dialect;
    guint throttle;      /* the percentage of the time that a connection may keep the server busy */
    Snapshot *snapshot;  /* what read-only connections see, or NULL for live data */
    const Pacer *pacer;  /* may be NULL */
    LoadGate *load_gate; /* may be NULL */

    guint stall_seconds;    /* --stall-timeout */
    gint is_cancelled;      /* atomic; see interrupt_raise_for() */
    gint unreachable_until; /* atomic; in seconds of the monotonic clock */

    struct Server *next_source; /* the next server that has shards, or NULL */
} Server;

/* Returns "source" or "target" as the user means them, even while the sides are swapped. */
static inline const char *server_name(const Server *server)
{
    return side_name(server->is_swapped ? side_other(server->side) : server->side);
}

typedef enum {
    STALL_NONE,
    STALL_SESSION, /* the server can be reached, but not through this session */
    STALL_SERVER,  /* the server cannot be reached at all */
} Stall;

/* Sets the error for a stalled request, and returns FALSE. */
gboolean server_fail_as_stalled(const Server *server, Stall stall, GError **error);

/* Makes server_check_reachable() fail for the next `stall_seconds`. The remaining tables then fail
 * at once, instead of each waiting for its own timeout. */
void server_mark_unreachable(Server *server);
gboolean server_check_reachable(const Server *server, GError **error);
