#include "replica/topology.h"

#include "util/error.h"

static gboolean dialects_can_replicate(const Dialect *source, const Dialect *target)
{
    return g_str_equal(dialect_name(source), dialect_name(target)) &&
           dialect_get(target, "replica-channels");
}

static gboolean can_replicate(const ConnectionPair *connections)
{
    return dialects_can_replicate(connection_dialect(&connections->side[SOURCE]),
                                  connection_dialect(&connections->side[TARGET]));
}

/* A server that only imitates the engine rejects these queries, and so does one that hides its
 * status from the account. */
static gboolean is_unsupported_or_denied(const GError *failure)
{
    return error_is(failure, ERROR_QUERY) || error_is(failure, ERROR_DENIED);
}

/* Sets `*channel` to NULL if the dialect lacks the template, or the server has no answer. */
static gboolean ask_for_channel(Connection *connection, const char *template, Channel **channel,
                                GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    *channel = NULL;
    if (!dialect_get(dialect, template))
        return TRUE;
    g_autofree char *sql = dialect_expand(dialect, template, ABOUT_NOTHING, NULL);
    g_autoptr(GError) failure = NULL;
    return connection_query_row(connection, sql, channel, &failure) ||
           is_unsupported_or_denied(failure) || error_move(error, &failure);
}

/* Clusters */

/* A cluster's identity changes when a node joins or leaves, so a mismatch is checked once more. */
gboolean topology_find_cluster(ConnectionPair *connections, Channel **cluster, GError **error)
{
    static const Side sides[] = {TARGET, SOURCE, TARGET};
    g_autoptr(Row) previous = NULL;
    *cluster = NULL;
    for (guint i = 0; can_replicate(connections) && i < G_N_ELEMENTS(sides); i++) {
        g_autoptr(Row) node = NULL;
        if (!ask_for_channel(&connections->side[sides[i]], "cluster-channel", &node, error))
            return FALSE;
        if (!node)
            break;
        if (previous &&
            g_str_equal(channel_get(node, CHANNEL_ORIGIN), channel_get(previous, CHANNEL_ORIGIN))) {
            *cluster = g_steal_pointer(&node);
            break;
        }
        row_free(previous);
        previous = g_steal_pointer(&node);
    }
    return TRUE;
}

/* Channels */

static const char *cell_if_any(const Channel *channel, ChannelCell cell)
{
    return *channel_get(channel, cell) ? channel_get(channel, cell) : NULL;
}

/* Asks one server whether a channel of the other server receives its writes. */
static gboolean ask_primary(Connection *primary, const char *template, const Channel *channel,
                            gboolean *is_its_replica, GError **error)
{
    Side side = primary->server->side;
    ChannelValues read = {.position = cell_if_any(channel, CHANNEL_FILE),
                          .offset = cell_if_any(channel, CHANNEL_OFFSET)};
    g_autofree char *sql = channel_expand(channel, connection_dialect(primary), template, read);
    guint64 answer = 0;
    if (!connection_query_count(primary, sql, &answer, error))
        return error_prefix(error, "cannot tell whether the %s replicates from the %s",
                            side_name(side_other(side)), side_name(side));
    *is_its_replica = answer == 1;
    return TRUE;
}

gboolean topology_pick_from(Connection *primary, const Dialect *replica, const GPtrArray *channels,
                            GPtrArray *picked, GError **error)
{
    for (guint i = 0;
         dialects_can_replicate(connection_dialect(primary), replica) && i < channels->len; i++) {
        gboolean is_its_replica = FALSE;
        if (!ask_primary(primary, "primary-feeds", channels->pdata[i], &is_its_replica, error))
            return FALSE;
        if (is_its_replica)
            g_ptr_array_add(picked, channels->pdata[i]);
    }
    return TRUE;
}

gboolean topology_pick_from_source(ConnectionPair *connections, const GPtrArray *channels,
                                   GPtrArray *picked, GError **error)
{
    return topology_pick_from(&connections->side[SOURCE],
                              connection_dialect(&connections->side[TARGET]), channels, picked,
                              error);
}

static GPtrArray *read_or_guess_channels(Connection *connection, GError **error)
{
    g_autoptr(GError) failure = NULL;
    GPtrArray *channels = channels_read(connection, &failure);
    Channel *guess = NULL;
    if (channels)
        return channels;
    if (!is_unsupported_or_denied(failure)) {
        error_move(error, &failure);
        return NULL;
    }
    if (!ask_for_channel(connection, "replica-guessed-channel", &guess, error))
        return NULL;
    channels = g_ptr_array_new_with_free_func(row_free);
    if (guess)
        g_ptr_array_add(channels, guess);
    return channels;
}

GPtrArray *topology_list_returning(ConnectionPair *connections, GError **error)
{
    g_autoptr(GPtrArray) channels = can_replicate(connections)
                                        ? read_or_guess_channels(&connections->side[SOURCE], error)
                                        : g_ptr_array_new();
    for (guint i = channels ? channels->len : 0; i-- > 0;) {
        gboolean is_its_replica = FALSE;
        if (!ask_primary(&connections->side[TARGET], "primary-reaches", channels->pdata[i],
                         &is_its_replica, error))
            return NULL;
        if (!is_its_replica)
            g_ptr_array_remove_index(channels, i);
    }
    return g_steal_pointer(&channels);
}
