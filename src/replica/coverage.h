/* Finds out which of a replica's tables, rows and columns its channels keep up to date. Only those
 * are expected to equal the source's, and only those are unsafe to repair without --replica. */
#pragma once

#include "replica/channel.h"

#include "db/connection-pair.h"
#include "model/pair.h"

typedef struct Coverage Coverage;

/* Finds the channels that write to each of `tables`, which are the replica's Tables. */
Coverage *coverage_read(Connection *target, const GPtrArray *channels, const GPtrArray *tables,
                        GError **error);
void coverage_free(Coverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coverage, coverage_free)

/* Whether the channel writes to the table. */
gboolean coverage_includes(const Coverage *coverage, const Channel *channel, const Table *table);

/* Returns the first of the Tables that the channel writes to, or NULL. */
const Table *coverage_find_included(const Coverage *coverage, const Channel *channel,
                                    const GPtrArray *tables);

/* Reads which parts of its Tables the source sends: its publications, or its binary log's
 * filters. */
gboolean coverage_ask_source(Coverage *coverage, Connection *source, const GPtrArray *tables,
                             GError **error);

/* Returns the channel among `from_source` that replicates the pair's source table to its target
 * table, and narrows the pair to the rows and columns that are sent. Fails, with a remedy, if there
 * is no such channel. */
const Channel *coverage_narrow(const Coverage *coverage, const GPtrArray *from_source,
                               TablePair *pair, GError **error);

/* Whether the channel's publications leave out this column of the source's table. */
gboolean coverage_withholds(const Coverage *coverage, const Channel *channel, const Table *source,
                            const char *column);

/* Returns the set of the source's Tables that filters or publications keep from all the target's
 * channels, or NULL on error. It is empty if the target has no channels, or hides them. */
GHashTable *coverage_find_left_out(ConnectionPair *connections, const GPtrArray *sources,
                                   GError **error);
