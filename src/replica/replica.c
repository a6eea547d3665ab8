#include "replica/replica.h"

#include "db/deadline.h"
#include "replica/topology.h"
#include "util/error.h"

enum {
    GRACE_SECONDS = 5, /* for which a barrier may wait although --run-time is over */
    DEFAULT_WAIT_SECONDS = 60,
    TROUBLE_SECONDS = 10, /* transient trouble that lasts this long is an error */
    LONGEST_POLL_MICROSECONDS = 50000,
    PACE_MICROSECONDS = G_USEC_PER_SEC / 2,
};

/* A position in one side's log, as "primary-position" returns it. For a chained replica it is first
 * a position in the source's log, and moves down the chain as each relay reaches it. */
typedef struct {
    Row *row;
    Replica *link; /* the one whose follower is to reach `row` */
    Side follower; /* the other side, which has to reach the position */
    gint64 taken_at;
} LogPosition;

static void log_position_release(LogPosition *position)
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
};

static const Dialect *dialect_of(const Replica *replica, Side side)
{
    return connection_dialect(&replica->connections->side[side]);
}

/* These connections can be idle for hours, so a lost one is reopened. */
static gboolean query_row(Connection *connection, const char *sql, Row **row, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (connection_query_row(connection, sql, row, &failure))
        return TRUE;
    if (!error_is(failure, ERROR_CONNECTION))
        return error_move(error, &failure);
    return connection_open(connection, error) && connection_query_row(connection, sql, row, error);
}

static gboolean query_flag(Replica *replica, Side side, const Channel *channel,
                           const char *template, ChannelValues values, gboolean *answer,
                           GError **error)
{
    g_autofree char *sql = channel_expand(channel, dialect_of(replica, side), template, values);
    g_autoptr(Row) row = NULL;
    if (!query_row(&replica->connections->side[side], sql, &row, error))
        return FALSE;
    *answer = row && g_str_equal(row->cells[0].data, "1");
    return TRUE;
}

/* Finding the source's channels */

static gboolean fail_for_no_channel(const Replica *replica, GError **error)
{
    /* A channel that has never connected does not know its primary, so report its trouble first. */
    for (guint i = 0; i < replica->all->len; i++)
        if (!*channel_get(replica->all->pdata[i], CHANNEL_ORIGIN) &&
            !channel_check(replica->all->pdata[i], &replica->connections->side[TARGET], error))
            return FALSE;
    if (replica->all->len == 0) {
        error_set(error, ERROR_REFUSED, "the target is not a replica");
        return error_set_hint(error, "name the primary first and the replica second, or leave out "
                                     "--replica");
    }
    error_set(error, ERROR_REFUSED, "the target replicates from another server than the source");
    return error_set_hint(
        error,
        "as the source, name the server that it replicates from directly, or use --all-replicas");
}

static gboolean check_dialects(const Replica *replica, GError **error)
{
    const char *source = dialect_name(dialect_of(replica, SOURCE));
    const char *target = dialect_name(dialect_of(replica, TARGET));
    if (!dialect_get(dialect_of(replica, TARGET), "replica-channels"))
        return error_set(error, ERROR_USAGE, "--replica does not work on %s", target);
    return g_str_equal(source, target) ||
           error_set(error, ERROR_USAGE, "--replica does not work from %s to %s", source, target);
}

static gboolean find_channels(Replica *replica, const Channel *cluster, GError **error)
{
    if (cluster) {
        replica->all = g_ptr_array_new_with_free_func(row_free);
        g_ptr_array_add(replica->all, row_copy(cluster));
        g_ptr_array_add(replica->from_source, replica->all->pdata[0]);
        replica_follow_back(replica, cluster);
        return TRUE;
    }
    return (replica->all = channels_read(&replica->connections->side[TARGET], error)) &&
           topology_pick_from(replica_feeder(replica), dialect_of(replica, TARGET), replica->all,
                              replica->from_source, error) &&
           (replica->from_source->len > 0 || fail_for_no_channel(replica, error));
}

static Replica *link_new(Server servers[SIDES], const ReplicaOptions *options, gboolean is_cluster)
{
    Replica *link = g_new(Replica, 1);
    *link =
        (Replica){.options = *options, .from_source = g_ptr_array_new(), .is_cluster = is_cluster};
    link->connections = connection_pair_new(servers ? servers : link->own_servers);
    FOR_EACH_SIDE (side) {
        link->connections->side[side].manual_throttle = TRUE;
        link->followed[side] = g_ptr_array_new_with_free_func(row_free);
    }
    return link;
}

/* Adds a link from the source to each relay, and returns the first link of the chain. */
static Replica *add_upstream_links(Replica *replica, const Server servers[SIDES])
{
    const GPtrArray *relays = replica->is_cluster ? NULL : replica->options.relays;
    Replica *top = replica;
    for (guint i = relays ? relays->len : 0; i-- > 0; top = top->upstream) {
        top->upstream = link_new(NULL, &replica->options, FALSE);
        top->upstream->downstream = top;
        FOR_EACH_SIDE (side)
            top->upstream->own_servers[side] =
                (Server){.side = side,
                         .endpoint = side == SOURCE ? servers[SOURCE].endpoint : relays->pdata[i],
                         .throttle = servers[side].throttle,
                         .stall_seconds = servers[side].stall_seconds};
    }
    return top;
}

Replica *replica_open(Server servers[SIDES], const ReplicaOptions *options, const Channel *cluster,
                      GError **error)
{
    g_autoptr(Replica) replica = link_new(servers, options, cluster != NULL);
    if (!check_dialects(replica, error))
        return NULL;
    for (Replica *link = add_upstream_links(replica, servers); link; link = link->downstream) {
        if (connection_pair_open(link->connections, error) && find_channels(link, cluster, error))
            continue;
        if (link != replica)
            replica_blame_relay(link, error);
        return NULL;
    }
    return g_steal_pointer(&replica);
}

static void link_free(Replica *replica)
{
    connection_pair_free(replica->connections);
    FOR_EACH_SIDE (side)
        g_clear_pointer(&replica->own_servers[side].dialect, dialect_free);
    g_clear_pointer(&replica->all, g_ptr_array_unref);
    g_ptr_array_unref(replica->from_source);
    FOR_EACH_SIDE (side)
        g_ptr_array_unref(replica->followed[side]);
    row_free(replica->first_position);
    log_position_release(&replica->oldest);
    g_mutex_clear(&replica->lock);
    g_free(replica);
}

void replica_free(Replica *replica)
{
    g_clear_pointer(&replica->resumer, resumer_free);
    for (Replica *upstream = NULL; replica; replica = upstream) {
        upstream = replica->upstream;
        link_free(replica);
    }
}

Replica *replica_upstream(const Replica *replica)
{
    return replica->upstream;
}

Connection *replica_feeder(const Replica *replica)
{
    return replica->upstream ? &replica->upstream->connections->side[TARGET]
                             : &replica->connections->side[SOURCE];
}

gboolean replica_blame_relay(const Replica *upstream, GError **error)
{
    return error_prefix(error, "at %s, which passes the source's changes on",
                        upstream->own_servers[TARGET].endpoint->label);
}

const GPtrArray *replica_all_channels(const Replica *replica)
{
    return replica->all;
}

const GPtrArray *replica_source_channels(const Replica *replica)
{
    return replica->from_source;
}

static void follow(Replica *replica, Side follower, const Channel *channel)
{
    if (!channels_find(replica->followed[follower], channel_get(channel, CHANNEL_NAME)))
        g_ptr_array_add(replica->followed[follower], row_copy(channel));
}

void replica_set_resumer(Replica *replica, Resumer *resumer)
{
    for (Replica *link = replica; link; link = link->upstream)
        link->resumer = resumer;
}

gboolean replica_follow(Replica *replica, const Channel *channel, GError **error)
{
    follow(replica, TARGET, channel);
    return channel_may_recover(channel, dialect_of(replica, TARGET)) ||
           resumer_may_handle(channel, dialect_of(replica, TARGET)) ||
           channel_check(channel, &replica->connections->side[TARGET], error);
}

void replica_follow_back(Replica *replica, const Channel *channel)
{
    follow(replica, SOURCE, channel);
}

gboolean replica_is_mutual(const Replica *replica)
{
    return replica->followed[SOURCE]->len > 0;
}

ConnectionPair *replica_connections(Replica *replica)
{
    return replica->connections;
}

gint64 replica_delay(const Replica *replica)
{
    gint64 total = 0;
    for (const Replica *link = replica; link; link = link->upstream) {
        gint64 seconds = 0;
        for (guint i = 0; i < link->followed[TARGET]->len; i++) {
            const char *own = channel_get(link->followed[TARGET]->pdata[i], CHANNEL_DELAY);
            seconds = MAX(seconds, g_ascii_strtoll(own, NULL, 10));
        }
        total += seconds;
    }
    return total * G_USEC_PER_SEC;
}

gint64 replica_timeout(const Replica *replica)
{
    return replica->options.wait
               ? (gint64)replica->options.wait * G_USEC_PER_SEC
               : (gint64)DEFAULT_WAIT_SECONDS * G_USEC_PER_SEC + replica_delay(replica);
}

/* Barriers */

/* All channels from one server use the same kind of position, so the first represents them. */
static const Channel *first_channel(const Replica *replica, Side follower)
{
    return follower == TARGET ? replica->from_source->pdata[0]
                              : replica->followed[SOURCE]->pdata[0];
}

/* Reads the current position of the server above one link's `follower`. */
static gboolean read_link_position(Replica *replica, Side follower, LogPosition *position,
                                   GError **error)
{
    Side leader = side_other(follower);
    Connection *connection =
        leader == SOURCE ? replica_feeder(replica) : &replica->connections->side[TARGET];
    const Dialect *dialect = connection_dialect(connection);
    g_autofree char *sql = channel_expand(first_channel(replica, follower), dialect,
                                          "primary-position", (ChannelValues){0});
    g_autoptr(GError) failure = NULL;
    log_position_release(position);
    position->follower = follower;
    position->link = replica;
    if (query_row(connection, sql, &position->row, &failure) && position->row &&
        value_is_set(&position->row->cells[0]))
        return TRUE;
    if (!failure)
        error_set(&failure, ERROR_QUERY, "the server returned no position");
    if (error_is(failure, ERROR_DENIED))
        error_set_hint(&failure, "%s on the %s", dialect_get(dialect, "primary-position-grant"),
                       side_name(leader));
    error_move(error, &failure);
    return error_prefix(error, "cannot read the %s's position", side_name(leader));
}

/* Reads the other side's current position, which `follower` then has to reach. */
static gboolean read_position(Replica *replica, Side follower, LogPosition *position,
                              GError **error)
{
    Replica *top = replica;
    while (follower == TARGET && top->upstream)
        top = top->upstream;
    position->taken_at = g_get_monotonic_time();
    return read_link_position(top, follower, position, error);
}

/* On some servers "replica-wait" blocks. On the others it returns at once, and is polled. */
static gboolean await_channel(Replica *replica, const Channel *channel, const LogPosition *position,
                              gint64 deadline, gboolean *passed, GError **error)
{
    const Row *row = position->row;
    ChannelValues values = {row->cells[0].data, row->count > 1 ? row->cells[1].data : NULL, 0};
    for (gulong interval = 200;; interval = MIN(interval * 3 / 2, LONGEST_POLL_MICROSECONDS)) {
        values.seconds = MAX((double)(deadline - g_get_monotonic_time()) / G_USEC_PER_SEC, 0.001);
        if (!query_flag(replica, position->follower, channel, "replica-wait", values, passed,
                        error))
            return error_prefix(error, "cannot wait for the replica");
        if (*passed || g_get_monotonic_time() + (gint64)interval >= deadline)
            return TRUE;
        g_usleep(interval);
    }
}

static gboolean await_position(const Replica *replica, LogPosition *position, gint64 deadline,
                               gboolean *passed, GError **error)
{
    for (;;) {
        Replica *link = position->link;
        const GPtrArray *channels = link->followed[position->follower];
        *passed = TRUE;
        for (guint i = 0; *passed && i < channels->len; i++)
            if (!await_channel(link, channels->pdata[i], position, deadline, passed, error))
                return FALSE;
        if (!*passed || link == replica)
            return TRUE;
        if (!read_link_position(link->downstream, TARGET, position, error))
            return FALSE;
    }
}

gboolean replica_try_barrier(Replica *replica, Side follower, gint64 deadline, gboolean *passed,
                             GError **error)
{
    g_auto(LogPosition) position = {0};
    return read_position(replica, follower, &position, error) &&
           await_position(replica, &position, deadline, passed, error);
}

/* Returns the target's Channels, after those that a row has stopped have been dealt with. */
static GPtrArray *read_handled_channels(Replica *replica, GError **error)
{
    Connection *target = &replica->connections->side[TARGET];
    g_autoptr(GPtrArray) channels = channels_read(target, error);
    gboolean is_stale = FALSE;
    for (guint i = 0; channels && i < channels->len; i++) {
        const Channel *channel = channels->pdata[i];
        if (!channels_find(replica->followed[TARGET], channel_get(channel, CHANNEL_NAME)) ||
            !resumer_may_handle(channel, connection_dialect(target)))
            continue;
        if (!resumer_handle(replica->resumer, replica_feeder(replica), target, channel, error))
            return NULL;
        is_stale = TRUE;
    }
    return is_stale ? channels_read(target, error) : g_steal_pointer(&channels);
}

/* Fails if a followed channel has stopped for good. Transient trouble is put in `*transient`. */
static gboolean check_channels(Replica *replica, GError **transient, GError **error)
{
    Connection *target = &replica->connections->side[TARGET];
    const GPtrArray *followed = replica->followed[TARGET];
    if (replica->is_cluster)
        return TRUE;
    g_autoptr(GPtrArray) channels = read_handled_channels(replica, error);
    gboolean has_resumed = resumer_count_restarts(replica->resumer) > 0;
    for (guint i = 0; channels && !*transient && i < followed->len; i++) {
        const Channel *channel =
            channels_find(channels, channel_get(followed->pdata[i], CHANNEL_NAME));
        if (!channel)
            return error_set(error, ERROR_REFUSED, "the target is no longer a replica");
        if (channel_may_recover(channel, connection_dialect(target)) ||
            (has_resumed && resumer_may_handle(channel, connection_dialect(target))))
            channel_check(channel, target, transient);
        else if (!channel_check(channel, target, error))
            return FALSE;
    }
    return channels != NULL;
}

static gboolean fail_for_lag(const Replica *replica, Side follower, GError **error)
{
    g_autofree char *template = g_strconcat(
        "remedy.lag-", channel_get(first_channel(replica, follower), CHANNEL_KIND), NULL);
    const char *remedy = dialect_get(dialect_of(replica, follower), template);
    error_set(error, ERROR_REFUSED, "%s did not catch up within %" G_GINT64_FORMAT " s",
              follower == TARGET ? "the replica" : "the source, which replicates from the target,",
              replica_timeout(replica) / G_USEC_PER_SEC);
    return error_set_hint(error, "allow it more time with --replica --wait, or %s",
                          remedy ? remedy : "find out what delays it");
}

struct Barrier {
    Replica *replica;
    LogPosition position;
    gint64 deadline;
    gint64 check_at, poll_at; /* the monotonic times at which these are next due */
    GError *trouble;          /* the first transient trouble */
    guint troubled_checks;
    gint64 heeds_run_time_at; /* the monotonic time from which --run-time may end it */
    guint restarts;           /* of the applier, as of the latest check */
};

static Barrier *start_barrier(Replica *replica, gint64 deadline, GError **error)
{
    g_autoptr(Barrier) barrier = g_new(Barrier, 1);
    *barrier = (Barrier){.replica = replica,
                         .deadline = deadline,
                         .heeds_run_time_at =
                             replica->is_repairing
                                 ? G_MAXINT64
                                 : g_get_monotonic_time() + GRACE_SECONDS * (gint64)G_USEC_PER_SEC,
                         .check_at = MIN(deadline, g_get_monotonic_time() + G_USEC_PER_SEC)};
    if (!read_position(replica, TARGET, &barrier->position, error))
        return NULL;
    if (!replica->first_position)
        replica->first_position = row_copy(barrier->position.row);
    return g_steal_pointer(&barrier);
}

Barrier *barrier_start(Replica *replica, GError **error)
{
    return start_barrier(replica, g_get_monotonic_time() + replica_timeout(replica), error);
}

void barrier_free(Barrier *barrier)
{
    log_position_release(&barrier->position);
    g_clear_error(&barrier->trouble);
    g_free(barrier);
}

/* Checks the channels of every link. Reading the position again makes an idle server send
 * something, so that its replica's position advances. */
static gboolean check_chain(Replica *replica, GError **transient, GError **error)
{
    for (Replica *link = replica; link && !*transient; link = link->upstream) {
        g_auto(LogPosition) heartbeat = {0};
        if (!check_channels(link, transient, error) ||
            !read_link_position(link, TARGET, &heartbeat, error))
            return link == replica ? FALSE : replica_blame_relay(link, error);
        if (*transient && link != replica)
            replica_blame_relay(link, transient);
    }
    return TRUE;
}

gboolean replica_check_running(Replica *replica, GError **error)
{
    for (Replica *link = replica; link; link = link->upstream) {
        g_autoptr(GError) transient = NULL;
        if (!check_channels(link, &transient, error))
            return link == replica ? FALSE : replica_blame_relay(link, error);
    }
    return TRUE;
}

/* A replica that was stopped may have any backlog, so only an explicit --wait limits the time. */
static void start_over_if_resumed(Barrier *barrier)
{
    const Replica *replica = barrier->replica;
    guint restarts = resumer_count_restarts(replica->resumer);
    if (restarts == barrier->restarts)
        return;
    barrier->restarts = restarts;
    barrier->troubled_checks = 0;
    g_clear_error(&barrier->trouble);
    barrier->deadline =
        replica->options.wait ? g_get_monotonic_time() + replica_timeout(replica) : G_MAXINT64;
}

/* This runs once a second while a barrier waits. */
static gboolean check_progress(Barrier *barrier, GError **error)
{
    Replica *replica = barrier->replica;
    g_autoptr(GError) transient = NULL;
    if (!check_chain(replica, &transient, error))
        return FALSE;
    start_over_if_resumed(barrier);
    if (transient && barrier->troubled_checks++ == 0)
        barrier->trouble = g_steal_pointer(&transient);
    if (barrier->check_at == barrier->deadline || barrier->troubled_checks == TROUBLE_SECONDS)
        return barrier->trouble ? error_move(error, &barrier->trouble)
                                : fail_for_lag(replica, TARGET, error);
    if (g_get_monotonic_time() >= barrier->heeds_run_time_at && !deadline_check(error))
        return FALSE;
    if (!replica->has_announced_wait)
        g_message("waiting for the replica to catch up");
    replica->has_announced_wait = TRUE;
    barrier->check_at = MIN(barrier->deadline, g_get_monotonic_time() + G_USEC_PER_SEC);
    return TRUE;
}

/* Some servers cannot wait for less than a second. The caller then gets as much time for its work
 * before the next poll. */
gboolean barrier_poll(Barrier *barrier, gboolean *has_passed, GError **error)
{
    gint64 start = g_get_monotonic_time();
    *has_passed = FALSE;
    if (start < barrier->poll_at)
        return TRUE;
    if (!await_position(barrier->replica, &barrier->position, start, has_passed, error))
        return FALSE;
    barrier->poll_at = 2 * g_get_monotonic_time() - start;
    return *has_passed || start < barrier->check_at || check_progress(barrier, error);
}

gboolean barrier_finish(Barrier *barrier, GError **error)
{
    for (gboolean passed = FALSE; !passed;)
        if (!await_position(barrier->replica, &barrier->position, barrier->check_at, &passed,
                            error) ||
            (!passed && !check_progress(barrier, error)))
            return FALSE;
    return TRUE;
}

void replica_begin_repair(Replica *replica)
{
    replica->is_repairing = TRUE;
}

gboolean replica_catch_up(Replica *replica, GError **error)
{
    g_autoptr(Barrier) barrier = barrier_start(replica, error);
    return barrier && barrier_finish(barrier, error);
}

gboolean replica_is_lagging(Replica *replica, gboolean *answer, GError **error)
{
    gboolean passed = FALSE;
    *answer = replica->is_lagging;
    if (replica_is_mutual(replica))
        return replica_catch_up(replica, error);
    if (replica->is_lagging)
        return TRUE;
    g_autoptr(Barrier) barrier = barrier_start(replica, error);
    if (!barrier ||
        !await_position(replica, &barrier->position,
                        g_get_monotonic_time() + QUICK_BARRIER_MICROSECONDS, &passed, error))
        return FALSE;
    if (!passed)
        g_info("the replica lags, so the source's rows will not stay locked while it catches up");
    *answer = replica->is_lagging = !passed;
    return TRUE;
}

gboolean replica_was_lagging(const Replica *replica)
{
    return replica->is_lagging;
}

gboolean replica_await_source(Replica *replica, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + replica_timeout(replica);
    gboolean passed = FALSE;
    return !replica_is_mutual(replica) ||
           (replica_try_barrier(replica, SOURCE, deadline, &passed, error) &&
            (passed || fail_for_lag(replica, SOURCE, error)));
}

/* Ordered reads */

void replica_note_statements(Replica *replica)
{
    replica->has_seen_statements = TRUE;
}

gboolean replica_has_had_statements(Replica *replica, gboolean *answer, GError **error)
{
    const Row *first = replica->first_position;
    g_auto(LogPosition) now = {0};
    *answer = FALSE;
    if (replica->is_cluster || !dialect_get(dialect_of(replica, SOURCE), "primary-logs-statements"))
        return TRUE;
    if ((*answer = replica->has_seen_statements))
        return TRUE;
    if (!read_position(replica, TARGET, &now, error))
        return FALSE;
    gboolean has_moved = replica->is_lagging || !first;
    for (guint i = 0; !has_moved && i < first->count; i++)
        has_moved |= !value_identical(&first->cells[i], &now.row->cells[i]);
    return !has_moved || query_flag(replica, SOURCE, first_channel(replica, TARGET),
                                    "primary-logs-statements", (ChannelValues){0}, answer, error);
}

/* A barrier that any thread may call. Threads that wait at the same time share one. */
static gboolean catch_up_together(gpointer data, GError **error)
{
    Replica *replica = data;
    gint64 asked_at = g_get_monotonic_time();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replica->lock);
    gint64 start = g_get_monotonic_time();
    if (replica->shared_barrier_at > asked_at)
        return TRUE;
    if (!replica_catch_up(replica, error))
        return FALSE;
    replica->shared_barrier_at = start;
    return TRUE;
}

void replica_set_ordered_reads(Replica *replica, gboolean is_on)
{
    replica->pacer.between_sides = is_on ? catch_up_together : NULL;
}

/* Pacing for --max-lag. The lag is measured as the time that a barrier takes, so it does not depend
 * on the servers' clocks. */

/* A pause ends with --run-time. No further chunk is then read or written. */
static gboolean pause_until_caught_up(Replica *replica, gint64 deadline, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Barrier) barrier = start_barrier(replica, deadline, error);
    if (!barrier)
        return FALSE;
    barrier->heeds_run_time_at = 0;
    return barrier_finish(barrier, &failure) || error_is(failure, ERROR_OUT_OF_TIME) ||
           error_move(error, &failure);
}

static gboolean pause_while_behind(Replica *replica, gint64 max_lag, GError **error)
{
    gint64 start = g_get_monotonic_time();
    gint64 deadline = replica->options.wait ? start + replica_timeout(replica) : G_MAXINT64;
    gboolean has_paused = FALSE;
    while (deadline_check(NULL)) {
        gboolean passed = FALSE;
        gint64 latest = MIN(g_get_monotonic_time() + max_lag, deadline);
        if (!replica_try_barrier(replica, TARGET, latest, &passed, error))
            return FALSE;
        if (passed)
            return TRUE;
        if (!has_paused && latest < deadline)
            g_message("pausing, as the replica is more than %u s behind", replica->options.max_lag);
        has_paused = replica->has_announced_wait = TRUE;
        if (!pause_until_caught_up(replica, deadline, error))
            return FALSE;
    }
    return TRUE;
}

/* This runs before every request, so it must be cheap. It remembers one position, and polls at most
 * twice a second whether the replica has reached it. It pauses only at the start, and when that
 * position is older than --max-lag. */
gboolean replica_pace(Replica *replica, GError **error)
{
    gint64 max_lag = (gint64)replica->options.max_lag * G_USEC_PER_SEC;
    if (max_lag == 0)
        return TRUE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replica->lock);
    LogPosition *oldest = &replica->oldest;
    gint64 now = g_get_monotonic_time();
    gboolean reached = FALSE;
    if (oldest->row && now - replica->paced_at < PACE_MICROSECONDS)
        return TRUE;
    if (oldest->row && !await_position(replica, oldest, now, &reached, error))
        return FALSE;
    gboolean is_behind = !oldest->row || (!reached && now - oldest->taken_at > max_lag);
    if (is_behind && !pause_while_behind(replica, max_lag, error))
        return FALSE;
    replica->paced_at = g_get_monotonic_time();
    return !(reached || is_behind) || read_position(replica, TARGET, oldest, error);
}

static gboolean pace_request(gpointer replica, GError **error)
{
    return replica_pace(replica, error);
}

const Pacer *replica_pacer(Replica *replica)
{
    replica->pacer.before_request = pace_request;
    replica->pacer.data = replica;
    return &replica->pacer;
}
