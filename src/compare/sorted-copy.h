/* A file without an index is read whole for each lookup, so a large repair would read it once for
 * every chunk. After a few lookups, its dialect therefore makes a temporary copy that is sorted by
 * the key, and reads that from then on. */
#pragma once

#include "db/connection.h"
#include "model/pair.h"

/* Call this before each lookup. It does nothing unless the dialect has "sorted-copy". */
gboolean sorted_copy_prepare(const TablePair *pair, Connection *connection, GError **error);
