/* A file without an index is read whole for each lookup, so a large repair would read it once for
 * every chunk. After a few lookups, its dialect therefore makes a temporary copy that is sorted by
 * the key, and reads that from then on. */
#pragma once

#include "db/connection.h"
#include "model/pair.h"

/* Sets `*is_sorted` if the table is large, its key is one integer without wide gaps, and its rows
 * already lie so nearly in the order of that key that a range of keys is quick to read. */
gboolean sorted_copy_is_needless(const TablePair *pair, Connection *connection, gboolean *is_sorted,
                                 GError **error);

/* Call this before each lookup. It does nothing unless the dialect has "sorted-copy". */
gboolean sorted_copy_prepare(const TablePair *pair, Connection *connection, GError **error);
