/* Waits for a target that replicates from the source. The basic operation is the barrier: take the
 * source's current log position, and wait until the target has applied it. After a barrier, the
 * target has everything that the source had committed before. A Replica has its own connection to
 * each side.
 *
 * Two nodes of a cluster are treated as a source and its replica. There, and in two-way
 * replication, the target's writes also reach the source; a reverse barrier waits for those. */
#pragma once

#include "db/connection-pair.h"
#include "replica/channel.h"
#include "replica/options.h"
#include "replica/resume.h"

typedef struct Replica Replica;

enum {
    QUICK_BARRIER_MICROSECONDS = 700000 /* rows may stay locked on the source for such a barrier */
};

/* Fails, with a remedy, unless the target has a channel from the source. `cluster` comes from
 * topology_find_cluster(), and may be NULL. */
Replica *replica_open(Server servers[SIDES], const ReplicaOptions *options, const Channel *cluster,
                      GError **error);
void replica_free(Replica *replica);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replica, replica_free)

/* For a chained replica, returns the Replica whose target is the server above it; else NULL. A
 * barrier passes that one first, and then waits for the position which that server has reached. */
Replica *replica_upstream(const Replica *replica);

/* Returns the connection to the server whose log the target reads: the source, or the last relay.
 */
Connection *replica_feeder(const Replica *replica);

/* Makes an error about the target of an upstream Replica name that server. Returns FALSE. */
gboolean replica_blame_relay(const Replica *upstream, GError **error);

/* Return all of the target's Channels, and only those that read from the source. */
const GPtrArray *replica_all_channels(const Replica *replica);
const GPtrArray *replica_source_channels(const Replica *replica);

/* Gives the Replica, which then owns it, what deals with an applier that a row has stopped. */
void replica_set_resumer(Replica *replica, Resumer *resumer);

/* Fails if a followed channel has stopped and is not resumed. */
gboolean replica_check_running(Replica *replica, GError **error);

/* Makes barriers wait for a channel from the source. Fails if the channel has stopped, unless a row
 * may be the cause; replica_check_running() looks into that. */
gboolean replica_follow(Replica *replica, const Channel *channel, GError **error);

/* Makes reverse barriers wait for one of the source's channels. */
void replica_follow_back(Replica *replica, const Channel *channel);

/* Whether the target's writes reach the source, so that reverse barriers are needed. */
gboolean replica_is_mutual(const Replica *replica);

/* These connections are never throttled, so they may be used while rows are locked. */
ConnectionPair *replica_connections(Replica *replica);

/* Returns the delay that is configured for the replica, in microseconds. */
gint64 replica_delay(const Replica *replica);

/* Returns --wait or its default, in microseconds. */
gint64 replica_timeout(const Replica *replica);

/* From now on barriers are not cut short by --run-time, as what is written must be verified. */
void replica_begin_repair(Replica *replica);

/* Passes a barrier. Fails if replication stops or --wait runs out, and with ERROR_OUT_OF_TIME if it
 * takes more than a few seconds and --run-time is over. */
gboolean replica_catch_up(Replica *replica, GError **error);

/* The same in steps, for a caller that has work to do meanwhile. barrier_poll() hardly waits. */
typedef struct Barrier Barrier;
Barrier *barrier_start(Replica *replica, GError **error);
gboolean barrier_poll(Barrier *barrier, gboolean *has_passed, GError **error);
gboolean barrier_finish(Barrier *barrier, GError **error);
void barrier_free(Barrier *barrier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Barrier, barrier_free)

/* Tries a quick barrier, unless one has failed before. A replica that fails one counts as lagging
 * for the rest of the run, and replica_was_lagging() then says so. If the replica is mutual, this
 * passes an ordinary barrier instead, as it cannot be repaired without locks. */
gboolean replica_is_lagging(Replica *replica, gboolean *answer, GError **error);
gboolean replica_was_lagging(const Replica *replica);

/* Passes a reverse barrier, if one is needed. Fails if --wait runs out. */
gboolean replica_await_source(Replica *replica, GError **error);

/* Waits for `follower` to catch up with the other side, until the monotonic time `deadline`. A
 * timeout is not an error; it leaves `*passed` FALSE. */
gboolean replica_try_barrier(Replica *replica, Side follower, gint64 deadline, gboolean *passed,
                             GError **error);

/* Returns once the replica is within --max-lag. Any thread may call this. */
gboolean replica_pace(Replica *replica, GError **error);

/* Records that the source's log has shown a statement, which one session can choose to log. */
void replica_note_statements(Replica *replica);

/* Finds out whether the source may have logged statements, rather than rows, since the first
 * barrier. */
gboolean replica_has_had_statements(Replica *replica, gboolean *answer, GError **error);

/* While this is on, connection_pair_both() reads the source, passes a barrier, and then reads the
 * target. */
void replica_set_ordered_reads(Replica *replica, gboolean is_on);

/* Returns the callbacks through which db/ applies --max-lag and ordered reads. */
const Pacer *replica_pacer(Replica *replica);
