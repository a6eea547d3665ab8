/* Decides whether two shards are alike enough to be read as one table, and makes the first shard's
 * Table describe them both. One set of SQL expressions then serves every shard. */
#pragma once

#include "types/table.h"

/* Fails, naming a column, unless both have the same columns with the same types. Otherwise it
 * widens `first` to allow for `other`, whose indexes are made to refer to the columns of `first`.
 */
gboolean shard_merge(const Shard *first, const Shard *other, GError **error);

/* Returns whether all shards of the table have rowids, and store the same columns in one order. */
gboolean shards_are_stored_alike(const Table *table);
