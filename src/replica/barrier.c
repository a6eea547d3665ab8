/* The functions of replica.h that wait: barriers, ordered reads, and the pauses of --max-lag. */
#include "replica/replica.h"

#include "db/deadline.h"
#include "replica/link.h"
#include "util/error.h"

enum {
    GRACE_SECONDS = 5,          /* for which a barrier may wait although --run-time is over */
    TROUBLE_SECONDS = 10,       /* transient trouble that lasts this long is an error */
    SHARED_PAUSE_SECONDS = 600, /* for which --max-lag may hold up other targets without --wait */
    LONGEST_POLL_MICROSECONDS = 50000,
    PACE_MICROSECONDS = G_USEC_PER_SEC / 2,
};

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

/* A replica that has outlasted one pause is not waited for again at each of the other tables. */
static gint64 find_pause_deadline(const Replica *replica, gint64 start, gint64 max_lag)
{
    if (replica->has_outlasted_pause)
        return start + MIN(max_lag, G_USEC_PER_SEC);
    if (replica->options.wait)
        return start + replica_timeout(replica);
    return replica->options.holds_up_others ? start + SHARED_PAUSE_SECONDS * G_TIME_SPAN_SECOND
                                            : G_MAXINT64;
}

static gboolean fail_pause(Replica *replica, gint64 deadline, GError **error)
{
    if (g_get_monotonic_time() < deadline || !error_is(*error, ERROR_REFUSED))
        return FALSE;
    replica->has_outlasted_pause = TRUE;
    if (replica->options.wait)
        return FALSE;
    g_clear_error(error);
    error_set(error, ERROR_REFUSED,
              "the replica was more than %u s behind for %d s, and held up the other targets",
              replica->options.max_lag, SHARED_PAUSE_SECONDS);
    return error_set_hint(error, "allow it more time with --wait, or check it on its own");
}

static gboolean pause_while_behind(Replica *replica, gint64 max_lag, GError **error)
{
    gint64 start = g_get_monotonic_time();
    gint64 deadline = find_pause_deadline(replica, start, max_lag);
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
            return fail_pause(replica, deadline, error);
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
