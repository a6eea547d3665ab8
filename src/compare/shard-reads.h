/* Reads a part of a region from each shard of the source. Their rows and digests all go to the same
 * receiver, which adds up the digests of a segment as it does those of several chunks. */
#pragma once

#include "compare/reader.h"

typedef gboolean (*ChunkReadFunc)(const Reader *reader, const Chunk *chunk, GError **error);

/* Calls `read` with a Reader for each shard, or with `reader` itself for an ordinary table. The
 * request's on_row() is never called by two threads at once. */
gboolean shard_reads_run(const Reader *reader, const Chunk *chunk, ChunkReadFunc read,
                         GError **error);
