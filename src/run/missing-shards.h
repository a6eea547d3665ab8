/* Fails a table if --rename would send it a shard that the run has not chosen. The rows of that
 * shard would look as if the source had deleted them. */
#pragma once

#include "run/table-set.h"

gboolean missing_shards_check(TableSet *set, ConnectionPair *connections, const Patterns *patterns,
                              GError **error);
