/* A region is the rows that are bisected together. It is one chunk of an index that both sides
 * share, or else the whole table, which each side then reads in chunks of its own.
 * compare/region-read.c reads a region. */
#pragma once

#include "compare/chunker.h"
#include "compare/partitioning.h"
#include "compare/row-hash.h"
#include "state/checkpoint.h"

/* Whether a server has a good query plan for a loop over a chunk's ranges; see compare/ranges.c. */
enum {
    LOOP_PLAN_UNKNOWN,
    LOOP_PLAN_GOOD,
    LOOP_PLAN_BAD
};

typedef struct {
    const TablePair *pair;
    const RowHashSql *row_hash;
    const Chunk *chunk;     /* NULL for the whole table */
    SourceAnswers *answers; /* for sharing the source's first level of digests; may be NULL */
    gint *loop_plans;       /* one for each side; atomic, and shared by the table's regions */

    /* Only for the whole table: each side's chunker, and the Chunks that it has made so far. */
    Chunker *chunkers[SIDES];
    GPtrArray *chunks[SIDES];
    guint64 most_rows;      /* in one of those chunks */
    Checkpoint *checkpoint; /* may be NULL */

    gint64 microseconds[SIDES]; /* how long the server took over the latest read or chunk */
} Region;

/* The region is `chunk`, or the whole table if that is NULL. */
void region_init(Region *region, const TablePair *pair, const RowHashSql *row_hash,
                 const Chunk *chunk);

/* The region is the whole table, read in chunks of at most `most_rows` rowids. */
void region_init_by_rowid(Region *region, const TablePair *pair, const RowHashSql *row_hash,
                          guint64 most_rows);

void region_release(Region *region);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Region, region_release)

/* What to read from a region: either digests or a list of expressions. */
typedef struct {
    const Partitioning *partitioning; /* read the digests of these segments; or, if this is NULL, */
    const char *list;                 /* read these expressions for each row */
    RowFunc on_row;
    gpointer data;
    const guint64 *rows; /* points to on_row()'s count of the table rows so far; may be NULL */

    /* Only for the whole table: how many of its known chunks to skip, and an optional function to
     * call after each new chunk. */
    guint skipped;
    gboolean (*on_chunk)(const Chunk *chunk, gpointer data, GError **error);
} ReadRequest;
