/* Fails a table if --rename would send it a shard that the run has not chosen. The rows of that
 * shard would look as if the source had deleted them. */
#pragma once

#include "run/table-set.h"

gboolean missing_shards_check(TableSet *set, ConnectionPair *connections, const Patterns *patterns,
                              GError **error);

/* For a command that chooses its tables again and again: fails each table that has lost a shard
 * since an earlier call, and adds the present shards to the record. */
GHashTable *missing_shards_new_record(void);
void missing_shards_check_again(const TableSet *set, GHashTable *record);
