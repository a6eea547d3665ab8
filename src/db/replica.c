#include "db/replica.h"

#include "model/error.h"

enum {
    DEFAULT_WAIT_SECONDS = 60,
    TROUBLED_SECONDS = 10, /* trouble that lasts so long is not going to pass */
    LONGEST_NAP_MICROSECONDS = 50000,
    PACE_MICROSECONDS = G_USEC_PER_SEC / 2,
};

/* A place in the source's log. */
typedef struct {
    Row *position;
    gint64 taken_at;
} Mark;

static void mark_release(Mark *mark)
{
    g_clear_pointer(&mark->position, row_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mark, mark_release)

struct Replica {
    ReplicaOptions options;
    Link *link;
    GPtrArray *all, *own, *followed; /* Channel; the first owns them */
    gboolean has_said_waiting;

    GMutex lock; /* over pacing */
    Mark oldest; /* that the replica has not been seen to reach; it is at least so far behind */
    gint64 paced_at;
};

static const Dialect *dialect_of(const Replica *replica, Side side)
{
    return connection_dialect(&replica->link->side[side]);
}

/* These connections can be idle for hours, so one that turns out to be lost is made again. */
static gboolean ask(Replica *replica, Side side, const char *sql, Row **row, GError **error)
{
    Connection *connection = &replica->link->side[side];
    g_autoptr(GError) failure = NULL;
    if (connection_query_row(connection, sql, row, &failure))
        return TRUE;
    if (!error_is(failure, ERROR_CONNECTION))
        return error_move(error, &failure);
    return connection_open(connection, error) && connection_query_row(connection, sql, row, error);
}

static gboolean ask_whether(Replica *replica, Side side, const Channel *channel,
                            const char *template, ChannelValues values, gboolean *answer,
                            GError **error)
{
    g_autofree char *sql = channel_expand(channel, dialect_of(replica, side), template, values);
    g_autoptr(Row) row = NULL;
    if (!ask(replica, side, sql, &row, error))
        return FALSE;
    *answer = row && g_str_equal(row->cells[0].data, "1");
    return TRUE;
}

/* Finding the source's channels */

static const char *cell_if_any(const Channel *channel, ChannelCell cell)
{
    return *channel_get(channel, cell) ? channel_get(channel, cell) : NULL;
}

gboolean replica_pick_channels(Replica *replica, Side feeder, const GPtrArray *channels,
                               GPtrArray *picked, GError **error)
{
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channels->pdata[i];
        ChannelValues read = {.position = cell_if_any(channel, CHANNEL_FILE),
                              .offset = cell_if_any(channel, CHANNEL_OFFSET)};
        gboolean is_fed = FALSE;
        if (!ask_whether(replica, feeder, channel, "primary-feeds", read, &is_fed, error))
            return error_prefix(error, "cannot tell whether the %s replicates from the %s",
                                side_name(side_other(feeder)), side_name(feeder));
        if (is_fed)
            g_ptr_array_add(picked, (gpointer)channel);
    }
    return TRUE;
}

static gboolean fail_for_no_channel(const Replica *replica, GError **error)
{
    /* A channel that has not connected does not know where it comes from. */
    for (guint i = 0; i < replica->all->len; i++)
        if (!cell_if_any(replica->all->pdata[i], CHANNEL_ORIGIN) &&
            !channel_check(replica->all->pdata[i], dialect_of(replica, TARGET), error))
            return FALSE;
    if (replica->all->len == 0) {
        error_set(error, ERROR_REFUSED, "the target is not a replica");
        return error_set_hint(error, "name the primary first and the replica second, or leave out "
                                     "--replica");
    }
    error_set(error, ERROR_REFUSED, "the target replicates from another server than the source");
    return error_set_hint(error, "as the source, name the server that it replicates from directly");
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

Replica *replica_open(Server servers[SIDES], const ReplicaOptions *options, GError **error)
{
    g_autoptr(Replica) replica = g_new(Replica, 1);
    *replica = (Replica){.options = *options,
                         .link = link_new(servers, FALSE),
                         .own = g_ptr_array_new(),
                         .followed = g_ptr_array_new()};
    FOR_EACH_SIDE (side)
        replica->link->side[side].rests_on_request = TRUE;
    if (!check_dialects(replica, error) || !link_open(replica->link, error) ||
        !(replica->all = channels_read(&replica->link->side[TARGET], error)) ||
        !replica_pick_channels(replica, SOURCE, replica->all, replica->own, error) ||
        (replica->own->len == 0 && !fail_for_no_channel(replica, error)))
        return NULL;
    return g_steal_pointer(&replica);
}

void replica_free(Replica *replica)
{
    link_free(replica->link);
    g_clear_pointer(&replica->all, g_ptr_array_unref);
    g_ptr_array_unref(replica->own);
    g_ptr_array_unref(replica->followed);
    mark_release(&replica->oldest);
    g_mutex_clear(&replica->lock);
    g_free(replica);
}

const GPtrArray *replica_all_channels(const Replica *replica)
{
    return replica->all;
}

const GPtrArray *replica_own_channels(const Replica *replica)
{
    return replica->own;
}

gboolean replica_follow(Replica *replica, const Channel *channel, GError **error)
{
    const Dialect *dialect = dialect_of(replica, TARGET);
    if (!g_ptr_array_find(replica->followed, channel, NULL))
        g_ptr_array_add(replica->followed, (gpointer)channel);
    return channel_may_recover(channel, dialect) || channel_check(channel, dialect, error);
}

Link *replica_link(Replica *replica)
{
    return replica->link;
}

gint64 replica_patience(const Replica *replica)
{
    return (gint64)(replica->options.wait ? replica->options.wait : DEFAULT_WAIT_SECONDS) *
           G_USEC_PER_SEC;
}

/* Barriers */

/* All channels from one source measure their progress alike. */
static gboolean take_mark(Replica *replica, Mark *mark, GError **error)
{
    const Dialect *dialect = dialect_of(replica, SOURCE);
    g_autofree char *sql =
        channel_expand(replica->own->pdata[0], dialect, "primary-position", (ChannelValues){0});
    g_autoptr(GError) failure = NULL;
    mark_release(mark);
    mark->taken_at = g_get_monotonic_time();
    if (ask(replica, SOURCE, sql, &mark->position, &failure) && mark->position &&
        value_is_set(&mark->position->cells[0]))
        return TRUE;
    if (!failure)
        error_set(&failure, ERROR_QUERY, "it has none");
    if (error_is(failure, ERROR_DENIED))
        error_set_hint(&failure, "%s", dialect_get(dialect, "primary-position-grant"));
    error_move(error, &failure);
    return error_prefix(error, "cannot read the source's position");
}

/* Some servers wait by themselves, and the others are asked again and again. */
static gboolean await_channel(Replica *replica, const Channel *channel, const Mark *mark,
                              gint64 deadline, gboolean *passed, GError **error)
{
    const Row *row = mark->position;
    ChannelValues values = {row->cells[0].data, row->count > 1 ? row->cells[1].data : NULL, 0};
    for (gulong nap = 200;; nap = MIN(nap * 3 / 2, LONGEST_NAP_MICROSECONDS)) {
        values.seconds = MAX((double)(deadline - g_get_monotonic_time()) / G_USEC_PER_SEC, 0.001);
        if (!ask_whether(replica, TARGET, channel, "replica-wait", values, passed, error))
            return error_prefix(error, "cannot wait for the replica");
        if (*passed || g_get_monotonic_time() + (gint64)nap >= deadline)
            return TRUE;
        g_usleep(nap);
    }
}

static gboolean await_mark(Replica *replica, const Mark *mark, gint64 deadline, gboolean *passed,
                           GError **error)
{
    *passed = TRUE;
    for (guint i = 0; *passed && i < replica->followed->len; i++)
        if (!await_channel(replica, replica->followed->pdata[i], mark, deadline, passed, error))
            return FALSE;
    return TRUE;
}

gboolean replica_try_barrier(Replica *replica, gint64 deadline, gboolean *passed, GError **error)
{
    g_auto(Mark) mark = {0};
    return take_mark(replica, &mark, error) && await_mark(replica, &mark, deadline, passed, error);
}

/* Fails for trouble that will last. Trouble that may pass is put in `*passing`. */
static gboolean check_channels(Replica *replica, GError **passing, GError **error)
{
    const Dialect *dialect = dialect_of(replica, TARGET);
    g_autoptr(GPtrArray) channels = channels_read(&replica->link->side[TARGET], error);
    for (guint i = 0; channels && !*passing && i < replica->followed->len; i++) {
        const Channel *channel =
            channels_find(channels, channel_get(replica->followed->pdata[i], CHANNEL_NAME));
        if (!channel)
            return error_set(error, ERROR_REFUSED, "the target is no longer a replica");
        if (channel_may_recover(channel, dialect))
            channel_check(channel, dialect, passing);
        else if (!channel_check(channel, dialect, error))
            return FALSE;
    }
    return channels != NULL;
}

static gboolean fail_for_lag(const Replica *replica, GError **error)
{
    error_set(error, ERROR_REFUSED, "the replica did not catch up within %" G_GINT64_FORMAT " s",
              replica_patience(replica) / G_USEC_PER_SEC);
    return error_set_hint(error, "allow it more time with --wait, or see what holds it up");
}

/* A new mark in each second makes an idle source tell the replica how far it has come. */
static gboolean catch_up_by(Replica *replica, gint64 deadline, GError **error)
{
    g_auto(Mark) mark = {0};
    g_auto(Mark) nudge = {0};
    g_autoptr(GError) trouble = NULL;
    if (!take_mark(replica, &mark, error))
        return FALSE;
    for (guint troubled = 0;;) {
        g_autoptr(GError) passing = NULL;
        gboolean passed = FALSE;
        gint64 slice_end = MIN(deadline, g_get_monotonic_time() + G_USEC_PER_SEC);
        if (!await_mark(replica, &mark, slice_end, &passed, error))
            return FALSE;
        if (passed)
            return TRUE;
        if (!check_channels(replica, &passing, error) || !take_mark(replica, &nudge, error))
            return FALSE;
        if (passing && troubled++ == 0)
            trouble = g_steal_pointer(&passing);
        if (slice_end == deadline || troubled == TROUBLED_SECONDS)
            return trouble ? error_move(error, &trouble) : fail_for_lag(replica, error);
        if (!replica->has_said_waiting)
            g_message("waiting for the replica to catch up");
        replica->has_said_waiting = TRUE;
    }
}

gboolean replica_catch_up(Replica *replica, GError **error)
{
    return catch_up_by(replica, g_get_monotonic_time() + replica_patience(replica), error);
}

/* Pacing. The lag is the time that a barrier takes, which no clock of a server's can falsify. */

static gboolean pause_while_behind(Replica *replica, gint64 max_lag, GError **error)
{
    gint64 start = g_get_monotonic_time();
    gint64 deadline = replica->options.wait ? start + replica_patience(replica) : G_MAXINT64;
    gboolean has_paused = FALSE;
    for (;;) {
        gboolean passed = FALSE;
        gint64 latest = MIN(g_get_monotonic_time() + max_lag, deadline);
        if (!replica_try_barrier(replica, latest, &passed, error))
            return FALSE;
        if (passed)
            return TRUE;
        if (!has_paused && latest < deadline)
            g_message("pausing, as the replica is more than %u s behind", replica->options.max_lag);
        has_paused = replica->has_said_waiting = TRUE;
        if (!catch_up_by(replica, deadline, error))
            return FALSE;
    }
}

gboolean replica_pace(Replica *replica, GError **error)
{
    gint64 max_lag = (gint64)replica->options.max_lag * G_USEC_PER_SEC;
    if (max_lag == 0)
        return TRUE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replica->lock);
    Mark *oldest = &replica->oldest;
    gint64 now = g_get_monotonic_time();
    gboolean reached = FALSE;
    if (oldest->position && now - replica->paced_at < PACE_MICROSECONDS)
        return TRUE;
    if (oldest->position && !await_mark(replica, oldest, now, &reached, error))
        return FALSE;
    gboolean is_behind = !oldest->position || (!reached && now - oldest->taken_at > max_lag);
    if (is_behind && !pause_while_behind(replica, max_lag, error))
        return FALSE;
    replica->paced_at = g_get_monotonic_time();
    return !(reached || is_behind) || take_mark(replica, oldest, error);
}
