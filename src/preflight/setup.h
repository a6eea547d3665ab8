/* Checks that every command makes of the chosen tables before it compares them. They catch two
 * setups in which the result would mislead: a table compared with itself, and rows hidden from the
 * account. */
#pragma once

#include "db/connection-pair.h"
#include "model/table-result.h"

/* Sets `*same` if two open connections of one engine lead to the same server. Where the databases
 * of a server cannot see each other, the connections must also be to the same database. */
gboolean setup_is_same_server(ConnectionPair *connections, gboolean *same, GError **error);

/* Fails if a source table is its own target, or a shard is given twice, however the endpoints are
 * spelled. Unless `for_repair` is set, different rows or columns of one table may be compared. */
gboolean setup_check_distinct(ConnectionPair *connections, const GPtrArray *results,
                              gboolean for_repair, GError **error);

/* Fails each table in which row-level security may hide rows from either side's account. */
gboolean setup_check_visible(ConnectionPair *connections, const GPtrArray *results, GError **error);
