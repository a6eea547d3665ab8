/* Finds where a chunk ends: by arithmetic for dense integer keys, and otherwise by asking the
 * servers. */
#pragma once

#include "compare/chunk.h"
#include "compare/chunker-state.h"
#include "db/connection-pair.h"

/* Sets `high` to each side's key at which the next chunk starts, or leaves it NULL for the last
 * chunk. Unless `range_rows` is 0, it also samples keys that cut the chunk into ranges of that many
 * rows. */
gboolean chunk_bounds_find(Chunker *chunker, ConnectionPair *connections, Chunk *chunk,
                           gboolean is_dense, guint64 range_rows, Row *high[SIDES], GError **error);
