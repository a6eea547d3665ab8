/* Finds out which target replicates from which server. With --all-replicas it also asks each server
 * for its replicas, and adds those.
 *
 * A server names its replicas by an address and an id. The source's password is sent only to such
 * an address, and the server that answers there counts only if it has that id and replicates from
 * the server that named it. Only the source and the replicas that have passed this test are asked.
 */
#pragma once

#include "fleet/servers.h"

typedef struct Target Target;

struct Target {
    const FleetServer *server; /* NULL for a replica whose address is not known */
    char *label;
    const Target *relay; /* the replica that passes the source's changes on to it; or NULL */
    GError *failure;     /* why it cannot be compared; or NULL */
};

/* Returns the Targets, each after the one that it replicates from. `database` is where to connect,
 * or NULL. Without --replica, these are the named targets, and no server is contacted. */
GPtrArray *tree_find_targets(FleetServers *servers, const char *database, GError **error);
