/* A ConnectionPair is one connection to each side. Most work needs both, and asks both at once. */
#pragma once

#include "db/connection.h"

typedef struct {
    Connection side[SIDES];
} ConnectionPair;

/* Returns a pair of read-only connections that are not open yet, and do not count towards --jobs.
 * Most code takes its pair from db/pool.h instead. */
ConnectionPair *connection_pair_new(Server servers[SIDES]);
void connection_pair_free(ConnectionPair *connections);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ConnectionPair, connection_pair_free)

/* Prepares the pair for a piece of work: waits for the throttle, and opens each connection that is
 * not open. */
gboolean connection_pair_open(ConnectionPair *connections, GError **error);

/* Closes both connections. The pair can be opened again. */
void connection_pair_close(ConnectionPair *connections);

/* Calls `work` for both sides at the same time. If both fail, the source's error is returned. */
typedef gboolean (*SideFunc)(Connection *connection, Side side, gpointer data, GError **error);
gboolean connection_pair_both(ConnectionPair *connections, SideFunc work, gpointer data,
                              GError **error);

/* Calls `work` for one source after another, with that source's connection in the pair. `work` must
 * not close the pair, nor read a table that has shards. */
typedef gboolean (*SourceFunc)(ConnectionPair *connections, guint source, gpointer data,
                               GError **error);
gboolean connection_pair_for_each_source(ConnectionPair *connections, SourceFunc work,
                                         gpointer data, GError **error);
