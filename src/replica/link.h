/* The inside of a Replica, for replica.c, which opens it, and barrier.c, which waits for it. */
#pragma once

#include "db/connection-pair.h"
#include "replica/options.h"
#include "replica/resume.h"

typedef struct Replica Replica;

/* A position in one side's log, as "primary-position" returns it. For a chained replica it is first
 * a position in the source's log, and moves down the chain as each relay reaches it. */
typedef struct {
    Row *row;
    Replica *link; /* the one whose follower is to reach `row` */
    Side follower; /* the other side, which has to reach the position */
    gint64 taken_at;
} LogPosition;

static inline void log_position_release(LogPosition *position)
{
    g_clear_pointer(&position->row, row_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LogPosition, log_position_release)

struct Replica {
    ReplicaOptions options;
    ConnectionPair *connections;
    GPtrArray *all, *from_source; /* the target's Channels; `all` owns them */
    GPtrArray *followed[SIDES];   /* copies of the Channels that barriers wait for */
    gboolean is_cluster, is_lagging, is_repairing, has_announced_wait;
    gboolean has_seen_statements; /* in the log, whatever the global setting says */
    Pacer pacer;
    Resumer *resumer;    /* the same for all links of a chain */
    Row *first_position; /* of the first barrier */

    /* The links of a chain. The last link owns the others, and those own their Servers. */
    Replica *upstream, *downstream;
    Server own_servers[SIDES];

    GMutex lock; /* protects the fields below */
    gint64 shared_barrier_at;
    LogPosition oldest; /* not known to be reached yet; its age is a bound on the lag */
    gint64 paced_at;
    gboolean has_outlasted_pause;
};

static inline const Dialect *dialect_of(const Replica *replica, Side side)
{
    return connection_dialect(&replica->connections->side[side]);
}
