/* Cuts a table into chunks along an index, each sized to take a server about half a second.
 *
 * The bounds come from the data. The first chunk has no lower bound and the last no upper bound, so
 * the chunks cover every row whatever the bounds are. Any thread may take the next chunk. */
#pragma once

#include "compare/extent.h"
#include "compare/source-answers.h"
#include "db/connection-pair.h"
#include "model/pair.h"

typedef struct {
    char *condition[SIDES]; /* SQL; empty for a whole table; NULL for a side that is not chunked */
    Row *end[SIDES];        /* the key at which the next chunk starts; NULL for the last */
    guint number;           /* from 0 */
    guint64 planned_rows;
    gboolean is_last;

    /* Both sides are certain to put a key in the same chunk. Collations make that only likely. */
    gboolean cut_alike;

    /* Set only if keys were sampled. `range_bounds` has the Rows that cut the chunk into ranges,
     * from its start to its end; the first and the last are NULL where the chunk is unbounded. */
    GPtrArray *range_bounds[SIDES];
    const Column *const *columns[SIDES]; /* of those bounds; they belong to the chunker */

    /* The rest is set only if the key is one integer, and all its values fit in 64 bits. */
    gboolean has_integer_key;
    gint64 lowest, highest;   /* the bounds, inclusive */
    gint64 first;             /* the least key that was in use when the table was measured, */
    guint64 span;             /* ... and the number of keys from there to the greatest */
    gboolean is_empty[SIDES]; /* all the side's keys were then outside the bounds */
    gboolean is_interleaved;  /* as in the Extent */

    SourceAnswers *answers; /* set only if the comparisons of several targets take this chunk */
} Chunk;

Chunk *chunk_copy(const Chunk *chunk);
void chunk_free(gpointer data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunk, chunk_free)

/* Whether so few of the chunk's integer keys are in use that ranges of them would be uneven. */
gboolean chunk_is_sparse(const Chunk *chunk);

/* The number of ranges that the sampled keys make, or 0 if no keys were sampled. */
guint chunk_count_ranges(const Chunk *chunk);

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
