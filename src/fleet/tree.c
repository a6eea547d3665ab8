#include "fleet/tree.h"

#include "db/interrupt.h"
#include "fleet/listed-replicas.h"
#include "replica/topology.h"
#include "sql/literal.h"
#include "util/error.h"

typedef struct Peer Peer;

/* A server that has answered. */
struct Peer {
    const FleetServer *server;
    Probe *probe;
    char *identity;      /* the same for all the addresses of one server */
    GPtrArray *channels; /* through which it replicates */
    gboolean is_listed;  /* it has been matched with an entry in some server's list of replicas */

    /* These are set once it has a place in the tree. The source has neither. */
    Peer *parent;
    Target *target;
};

typedef struct {
    FleetServers *servers;
    const char *database;
    GPtrArray *peers;  /* all of them; the source is the first */
    GPtrArray *placed; /* those that have a place, from the top down */
    GPtrArray *targets;
} Search;

static void target_free(gpointer data)
{
    Target *target = data;
    g_free(target->label);
    g_clear_error(&target->failure);
    g_free(target);
}

static Target *add_target(GPtrArray *targets, const FleetServer *server, const char *label)
{
    Target *target = g_new(Target, 1);
    *target = (Target){.server = server, .label = g_strdup(label)};
    g_ptr_array_add(targets, target);
    return target;
}

static void peer_free(Peer *peer)
{
    g_clear_pointer(&peer->probe, probe_free);
    g_clear_pointer(&peer->channels, g_ptr_array_unref);
    g_free(peer->identity);
    g_free(peer);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Peer, peer_free)

static Peer *peer_open(const Search *search, const FleetServer *server, Side side, GError **error)
{
    g_autoptr(Peer) peer = g_new0(Peer, 1);
    peer->server = server;
    peer->probe = probe_open(servers_resolve(search->servers, server, search->database, error),
                             side, search->servers->settings, error);
    g_autoptr(GPtrArray) identity =
        peer->probe ? probe_list(peer->probe, "peer-identity", error) : NULL;
    if (!identity ||
        (side == TARGET && !(peer->channels = channels_read(&peer->probe->connection, error))))
        return NULL;
    peer->identity = g_strdup(identity->len > 0 ? identity->pdata[0] : server->label);
    return g_steal_pointer(&peer);
}

/* Who replicates from whom */

/* Returns the replica's channel that reads from `primary`, or NULL. A server that cannot answer is
 * not taken for the primary. If the replica then finds no place, its own job asks the source again,
 * and reports the error. */
static const Channel *find_channel(const Peer *primary, const Peer *replica)
{
    g_autoptr(GPtrArray) picked = g_ptr_array_new();
    if (replica->channels)
        topology_pick_from(&primary->probe->connection, replica->probe->server.dialect,
                           replica->channels, picked, NULL);
    return picked->len > 0 ? picked->pdata[0] : NULL;
}

/* Returns the nearest of `parent` and the servers above it in whose log the replica's position
 * counts, or NULL. That is not `parent` for a standby of a standby, as both follow one log. */
static const Peer *find_feeder(const Peer *parent, const Peer *replica)
{
    while (parent && !find_channel(parent, replica))
        parent = parent->parent;
    return parent;
}

static gboolean are_ids_unique(const Peer *peer)
{
    return probe_has_template(peer->probe, "replica-ids-are-unique");
}

static void place(Search *search, Peer *peer, Peer *parent, const Peer *feeder)
{
    if (g_ptr_array_find(search->placed, peer, NULL))
        return;
    peer->parent = parent;
    peer->target = add_target(search->targets, peer->server, peer->server->label);
    peer->target->relay = feeder->target;
    g_ptr_array_add(search->placed, peer);
}

/* Matching the entries of a server's list with servers */

static gboolean has_id(const Peer *peer, const ListedReplica *listed)
{
    const Dialect *dialect = peer->probe->server.dialect;
    guint64 answer = 0;
    if (!dialect_get(dialect, "has-replica-id"))
        return FALSE;
    g_autofree char *id = literal_of_string(dialect, listed->id);
    g_autofree char *sql = dialect_expand(dialect, "has-replica-id", ABOUT_NOTHING, "id", id, NULL);
    return connection_query_count(&peer->probe->connection, sql, &answer, NULL) && answer == 1;
}

/* Returns whether `peer` is the listed replica, and if so gives it a place. An entry without an id
 * fits any replica, so no replica may answer for two of those. */
static gboolean admit(Search *search, Peer *peer, Peer *parent, const ListedReplica *listed)
{
    gboolean is_source = peer == search->peers->pdata[0];
    if ((!*listed->id && (peer->is_listed || is_source)) || !has_id(peer, listed))
        return FALSE;
    if (is_source) /* the servers replicate in a circle */
        return TRUE;
    const Peer *feeder = find_feeder(parent, peer);
    if (!feeder)
        return FALSE;
    peer->is_listed = TRUE;
    place(search, peer, parent, feeder);
    return TRUE;
}

static gboolean admit_known(Search *search, Peer *parent, const ListedReplica *listed)
{
    for (guint i = 0; i < search->peers->len; i++)
        if (search->peers->pdata[i] != parent &&
            admit(search, search->peers->pdata[i], parent, listed))
            return TRUE;
    return FALSE;
}

static Peer *find_same_server(const Search *search, const Peer *peer)
{
    for (guint i = 0; i < search->peers->len; i++)
        if (g_str_equal(((const Peer *)search->peers->pdata[i])->identity, peer->identity))
            return search->peers->pdata[i];
    return NULL;
}

static gboolean admit_at(Search *search, Peer *parent, const ListedReplica *listed,
                         const char *host, GError **error)
{
    const FleetServer *server = servers_find_replica(search->servers, host, listed->port, error);
    g_autoptr(Peer) peer = server ? peer_open(search, server, TARGET, error) : NULL;
    if (!peer)
        return FALSE;
    Peer *known = find_same_server(search, peer);
    if (!admit(search, known ? known : peer, parent, listed))
        return error_set(error, ERROR_REFUSED, "the server at %s is not this replica",
                         server->label);
    if (!known)
        g_ptr_array_add(search->peers, g_steal_pointer(&peer));
    return TRUE;
}

static void add_unreached(Search *search, const Peer *parent, const ListedReplica *listed,
                          const GError *cause)
{
    const FleetServer *server =
        listed->hosts->len == 1
            ? servers_find_replica(search->servers, listed->hosts->pdata[0], listed->port, NULL)
            : NULL;
    g_autofree char *name = *listed->id ? g_strdup_printf("the replica %s", listed->id)
                                        : g_strdup_printf("replica number %u", listed->number);
    g_autofree char *label = g_strdup_printf("%s of %s", name, parent->server->label);
    gboolean was_silent = server && cause && cause->code != ERROR_REFUSED;
    GError **failure =
        &add_target(search->targets, NULL, was_silent ? server->label : label)->failure;
    error_set(failure, ERROR_CONNECTION, "cannot %s %s", was_silent ? "reach" : "identify", label);
    error_set_detail(failure, "%s", cause ? cause->message : "its address is not shown");
    error_set_hint(failure, "name it with --target as well, or %s",
                   dialect_get(parent->probe->server.dialect, "replica-address-remedy"));
}

/* A target that the user has named is preferred to the listed address only if the id leaves no
 * doubt. */
static void find_listed(Search *search, Peer *parent, const ListedReplica *listed)
{
    g_autoptr(GError) cause = NULL;
    if (are_ids_unique(parent) && admit_known(search, parent, listed))
        return;
    for (guint i = 0; i < listed->hosts->len; i++) {
        g_clear_error(&cause);
        if (admit_at(search, parent, listed, listed->hosts->pdata[i], &cause))
            return;
    }
    if (are_ids_unique(parent) || !admit_known(search, parent, listed))
        add_unreached(search, parent, listed, cause);
}

/* If a replica does not tell its own replicas, those count as one target that has failed. */
static gboolean find_all_listed(Search *search, Peer *parent, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) list = listed_replicas_read(parent->probe, &failure);
    for (guint i = 0; list && i < list->len; i++)
        find_listed(search, parent, list->pdata[i]);
    if (list)
        return TRUE;
    if (!parent->target)
        return error_move(error, &failure);
    g_autofree char *label = g_strconcat("the replicas of ", parent->server->label, NULL);
    add_target(search->targets, NULL, label)->failure = g_steal_pointer(&failure);
    return TRUE;
}

/* The search */

/* A named target that fails here is not tried again, as each try may take a timeout. */
static void open_named(Search *search)
{
    const GPtrArray *named = search->servers->named;
    for (guint i = 0; i < named->len; i++) {
        const FleetServer *server = named->pdata[i];
        GError *failure = NULL;
        Peer *peer = peer_open(search, server, TARGET, &failure);
        if (peer)
            g_ptr_array_add(search->peers, peer);
        else if (error_is(failure, ERROR_CONNECTION) && !search->database)
            add_target(search->targets, server, server->label)->failure = g_steal_pointer(&failure);
        else
            add_target(search->targets, server, server->label);
        g_clear_error(&failure);
    }
}

/* Two servers may have slots of one name, and then both claim the replica's channel. Waiting for
 * the wrong one could take lag for damage. */
static void place_if_fed(Search *search, Peer *peer, Peer *parent)
{
    const Channel *channel = find_channel(parent, peer);
    if (!channel)
        return;
    place(search, peer, parent, parent);
    for (guint i = 0; !are_ids_unique(parent) && i < search->peers->len; i++) {
        const Peer *other = search->peers->pdata[i];
        if (other == peer || other == parent || find_channel(other, peer) != channel)
            continue;
        error_set(&peer->target->failure, ERROR_REFUSED,
                  "cannot tell whether %s replicates from %s or from %s", peer->server->label,
                  parent->server->label, other->server->label);
        error_set_hint(&peer->target->failure,
                       "use --all-replicas, or give the replication slots different names");
        return;
    }
}

/* What a resumed replica logs for its own replicas may come from its damaged rows, and its repair
 * does not reach them. A replica that cannot say whether it passes changes on is taken to do so. */
static gboolean wants_replicas_of(const Search *search, const Peer *parent)
{
    const Settings *settings = search->servers->settings;
    gboolean relays = TRUE;
    if (settings->has_all_replicas || !settings->replica_options.resumes || !parent->target)
        return settings->has_all_replicas;
    return !connection_query_flag(&parent->probe->connection, "resume-reaches-below", &relays,
                                  NULL) ||
           relays;
}

static gboolean search_tree(Search *search, GError **error)
{
    Peer *source = peer_open(search, &search->servers->source, SOURCE, error);
    if (!source)
        return FALSE;
    g_ptr_array_add(search->peers, source);
    g_ptr_array_add(search->placed, source);
    open_named(search);
    for (guint listed = 0, asked = 0; asked < search->placed->len;) {
        /* What the servers list is the better evidence, so all of it is used first. */
        if (listed < search->placed->len) {
            Peer *lister = search->placed->pdata[listed++];
            if (wants_replicas_of(search, lister) && !find_all_listed(search, lister, error))
                return FALSE;
            continue;
        }
        Peer *parent = search->placed->pdata[asked++];
        for (guint i = 1; i < search->peers->len; i++)
            if (!((const Peer *)search->peers->pdata[i])->target)
                place_if_fed(search, search->peers->pdata[i], parent);
    }

    /* The job of a named target that has no place tells why, or finds that it is in a cluster. */
    for (guint i = 1; i < search->peers->len; i++)
        place(search, search->peers->pdata[i], source, source);
    return interrupt_check(error);
}

GPtrArray *tree_find_targets(FleetServers *servers, const char *database, GError **error)
{
    g_autoptr(GPtrArray) peers = g_ptr_array_new_with_free_func((GDestroyNotify)peer_free);
    g_autoptr(GPtrArray) placed = g_ptr_array_new();
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(target_free);
    if (servers->settings->is_replica)
        return search_tree(&(Search){servers, database, peers, placed, targets}, error)
                   ? g_steal_pointer(&targets)
                   : NULL;
    for (guint i = 0; i < servers->named->len; i++) {
        const FleetServer *server = servers->named->pdata[i];
        add_target(targets, server, server->label);
    }
    return g_steal_pointer(&targets);
}
