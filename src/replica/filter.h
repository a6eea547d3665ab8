/* Evaluates a channel's filters as MySQL does (replicate-do-db, replicate-wild-ignore-table,
 * replicate-rewrite-db and so on), so that replica/coverage can tell which tables are replicated.
 * A channel of another engine has no filters, and passes every table. */
#pragma once

#include "replica/channel.h"

/* Whether the channel's filters let it write to this table of the replica. */
gboolean filter_passes_table(const Channel *channel, const Table *table);

/* Whether they let it apply the changes of this table of the primary. */
gboolean filter_passes_primary_table(const Channel *channel, const Table *primary);

/* Whether a schema passes two lists of names. `ignored` counts only if `wanted` is empty. */
gboolean filter_passes_schema(const char *schema, const char *wanted, const char *ignored);

/* Whether the channel would apply the changes of the primary's table to this table of the replica,
 * after renaming its schema. */
gboolean filter_maps_table(const Channel *channel, const Table *primary, const Table *replica);
