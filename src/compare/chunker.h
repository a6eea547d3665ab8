/* Cuts a table into chunks along an index, each sized to take a server about half a second.
 *
 * The bounds come from the data. The first chunk has no lower bound and the last no upper bound, so
 * the chunks cover every row whatever the bounds are. Any thread may take the next chunk. */
#pragma once

#include "compare/chunk.h"
#include "compare/extent.h"
#include "db/connection-pair.h"
#include "model/pair.h"

typedef struct Chunker Chunker;

/* Cuts both sides at the same keys. Returns NULL unless they have indexes that sort the key alike.
 */
Chunker *chunker_new_shared(const TablePair *pair);

/* Cuts both sides along a key that is one integer, whether or not they have indexes on it. */
Chunker *chunker_new_by_integer_key(const TablePair *pair);

/* Cuts one side along a unique index, or along its rowids if it has those too. Without a unique
 * index, the only chunk is the whole table. */
Chunker *chunker_new_own(const TablePair *pair, Side side);

/* Cuts one side, which must have rowids, into ranges of those. */
Chunker *chunker_new_by_rowid(const TablePair *pair, Side side);

void chunker_free(Chunker *chunker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunker, chunker_free)

typedef enum {
    SHARED_INDEX_NONE,
    SHARED_INDEX_INTEGER,   /* on a key that is one integer */
    SHARED_INDEX_SCATTERED, /* on another key, while a side stores its rows in rowid order */
    SHARED_INDEX_OTHER,
} SharedIndex;

/* The kind of index that a new shared chunker follows. */
SharedIndex chunker_shared_index(const Chunker *chunker);

/* Sets `*next` to a new chunk of at most about `most_rows`, or to NULL after the last. This may
 * query the sides that the chunker cuts. */
gboolean chunker_next(Chunker *chunker, ConnectionPair *connections, guint64 most_rows,
                      Chunk **next, GError **error);

/* The same for a shared chunker. If `range_rows` is not 0, the query for the chunk's end also
 * samples keys that lie about so many rows apart. No keys are sampled if the chunk is too small for
 * that, if its end needs no query, or if a server cannot read ranges through an index. */
gboolean chunker_next_sampled(Chunker *chunker, ConnectionPair *connections, guint64 most_rows,
                              guint64 range_rows, Chunk **next, GError **error);

gboolean chunker_has_ended(Chunker *chunker);

/* Makes the next chunk start at `end`, where a chunk of an earlier run ended. */
void chunker_skip_to(Chunker *chunker, Side side, const Row *end);

/* The same for a chunker of one side. Returns the chunk that it skips, for reading it later. */
Chunk *chunker_repeat(Chunker *chunker, const ConnectionPair *connections, Side side,
                      const Row *end);

/* Reports a chunk's rows and the server's time for them, from which later chunks are sized. */
void chunker_report(Chunker *chunker, const Chunk *chunk, guint64 rows, gint64 microseconds);

/* For compare/shared-scan.c, which gives the same chunks to several shared chunkers. */

/* Reads the extent of an integer key now, and not for the first chunk. */
gboolean chunker_measure(Chunker *chunker, ConnectionPair *connections, GError **error);
Extent *chunker_extent(Chunker *chunker);

/* Returns a text that is the same for two chunkers only if each can take the other's chunks. */
char *chunker_describe(const Chunker *chunker, const ConnectionPair *connections);

/* Takes a copy of another chunker's next chunk as its own next chunk. */
Chunk *chunker_follow(Chunker *chunker, const Chunk *model);
