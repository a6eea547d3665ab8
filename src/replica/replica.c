#include "replica/replica.h"

#include "replica/link.h"
#include "replica/topology.h"
#include "util/error.h"

enum {
    DEFAULT_WAIT_SECONDS = 60
};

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
