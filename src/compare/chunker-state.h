/* The Chunker itself, for chunker.c and its two parts: chunk-index.c chooses the index that a new
 * chunker follows, and chunk-bounds.c finds where each chunk ends. */
#pragma once

#include "compare/extent.h"
#include "compare/query-plan.h"
#include "model/pair.h"

enum {
    CHUNKER_MOST_COLUMNS = 16,
    CHUNKER_FEWEST_ROWS = 16, /* also the size of the first chunk, if rows may be huge */
};

typedef struct Chunker Chunker;

struct Chunker {
    const TablePair *pair;
    gboolean cuts[SIDES];
    guint column_count;
    const Column *columns[SIDES][CHUNKER_MOST_COLUMNS];
    const ColumnPair *paired[CHUNKER_MOST_COLUMNS]; /* only in a shared chunker */

    GMutex lock;
    Row *position[SIDES]; /* where the next chunk starts; NULL before the first */
    guint chunk_count;
    gboolean ended;

    /* For a key that is one integer, the least and greatest values are read once. Where the keys
     * are dense, a bound is then computed without a query. */
    gboolean has_integer_key, is_measured;
    Extent extent;

    /* Before keys are first sampled, each server is asked whether it must sort to order them. */
    gboolean is_explained;
    PlanMatch sorts[SIDES];

    GMutex size_lock; /* for the fields below; `lock` is held during queries */
    guint64 rows;
    gboolean is_dense;
};

static inline gboolean chunker_is_shared(const Chunker *chunker)
{
    return chunker->cuts[SOURCE] && chunker->cuts[TARGET];
}

static inline Side chunker_leading_side(const Chunker *chunker)
{
    return chunker->cuts[SOURCE] ? SOURCE : TARGET;
}
