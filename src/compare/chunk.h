/* A part of a table, between two keys, that is compared in one piece. compare/chunker.h makes them.
 */
#pragma once

#include "compare/source-answers.h"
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

/* Forgets the sampled keys. */
void chunk_drop_range_bounds(Chunk *chunk);
