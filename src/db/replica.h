/* A target that replicates from the source, and barriers: waits until it has applied all that the
 * source had committed when they began. It has a connection of its own to each side. */
#pragma once

#include "db/channel.h"
#include "db/link.h"

typedef struct {
    guint wait;    /* in seconds; 0 for the default */
    guint max_lag; /* in seconds; 0 for any */
} ReplicaOptions;

/* Fails, with the remedy, unless the target has a channel from the source. */
Replica *replica_open(Server servers[SIDES], const ReplicaOptions *options, GError **error);
void replica_free(Replica *replica);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replica, replica_free)

/* All of the target's Channels, and those of them that come from the source. */
const GPtrArray *replica_all_channels(const Replica *replica);
const GPtrArray *replica_own_channels(const Replica *replica);

/* Adds to `picked` those of the other side's channels that read from `feeder`. */
gboolean replica_pick_channels(Replica *replica, Side feeder, const GPtrArray *channels,
                               GPtrArray *picked, GError **error);

/* Has the barriers wait for one of its own channels. Fails if that has stopped. */
gboolean replica_follow(Replica *replica, const Channel *channel, GError **error);

/* Its connections never rest or pause, so they may be used while locks are held. */
Link *replica_link(Replica *replica);

/* The longest wait for it, in microseconds. */
gint64 replica_patience(const Replica *replica);

/* A barrier, which fails if replication stops or --wait runs out. */
gboolean replica_catch_up(Replica *replica, GError **error);

/* A barrier that gives up at a monotonic time; `*passed` tells. */
gboolean replica_try_barrier(Replica *replica, gint64 deadline, gboolean *passed, GError **error);

/* Returns once the replica is within --max-lag. Any thread may call this, and only this. */
gboolean replica_pace(Replica *replica, GError **error);
