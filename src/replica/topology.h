/* Finds out how the two servers replicate from each other: as nodes of a cluster, from the source
 * to the target, or also back. Host names are unreliable for this, so each server is asked whether
 * it recognises the other's channel. */
#pragma once

#include "db/connection-pair.h"
#include "replica/channel.h"

/* If both servers are nodes of one cluster, sets `*cluster` to a new Channel that represents it in
 * both directions. Otherwise sets it to NULL. */
gboolean topology_find_cluster(ConnectionPair *connections, Channel **cluster, GError **error);

/* Adds to `picked` those of the target's channels that read directly from the source. */
gboolean topology_pick_from_source(ConnectionPair *connections, const GPtrArray *channels,
                                   GPtrArray *picked, GError **error);

/* The same for any server, and the channels of a server whose dialect is `replica`. */
gboolean topology_pick_from(Connection *primary, const Dialect *replica, const GPtrArray *channels,
                            GPtrArray *picked, GError **error);

/* Returns the source's Channels through which the target's writes reach it, directly or through
 * other servers. If the account may not read the source's status, the channel is guessed from what
 * it may read. */
GPtrArray *topology_list_returning(ConnectionPair *connections, GError **error);
