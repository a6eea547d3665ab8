/* Cuts a table into chunks along an index, each sized to take a server about half a second.
 *
 * Bounds come from the data. The first and the last chunk are open, so the chunks cover every row
 * whatever the bounds are. Any thread may take the next chunk. */
#pragma once

#include "db/link.h"
#include "model/pair.h"

typedef struct {
    char *condition[SIDES]; /* empty for a whole table; NULL for a side that is not walked */
    Row *end[SIDES];        /* where the next chunk starts; NULL for the last */
    guint number;           /* from 0 */
    guint64 planned_rows;
    gboolean is_last;

    /* Both sides are sure to put a key in the same chunk. With collations they only should. */
    gboolean cut_alike;

    /* For a key that is one integer: the keys that it may hold, and those that it seems to. */
    gboolean is_counted;
    gint64 lowest, highest;
    gint64 first;
    guint64 span;
    gboolean is_empty[SIDES];
} Chunk;

void chunk_free(gpointer data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunk, chunk_free)

typedef struct Walk Walk;

/* Walks both sides in step. NULL unless they have indexes that order the key alike. */
Walk *walk_new_shared(const TablePair *pair);

/* Walks one side by any unique index, or rather by its rows' addresses. Without an index, the only
 * chunk is the whole table. */
Walk *walk_new_own(const TablePair *pair, Side side);

/* Walks one side, which must have addresses, in counted chunks of those. */
Walk *walk_new_by_address(const TablePair *pair, Side side);

/* Whether a new shared walk may visit rows in another order than they are stored in, on a side
 * whose own walk would not. */
gboolean walk_jumps_about(const Walk *walk);

void walk_free(Walk *walk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Walk, walk_free)

/* Gives a new chunk of at most about `most_rows`, or NULL after the last. It uses the connections
 * of the sides that it walks. */
gboolean walk_next(Walk *walk, Link *link, guint64 most_rows, Chunk **next, GError **error);

gboolean walk_has_ended(Walk *walk);

/* To resume: makes the next chunk start at the end of one from an earlier run. */
void walk_skip_to(Walk *walk, Side side, const Row *end);

/* The same for a walk of one side, giving the chunk that was skipped. */
Chunk *walk_repeat(Walk *walk, const Link *link, Side side, const Row *end);

/* Tells how many rows a chunk had and how long the server took over them. */
void walk_report(Walk *walk, const Chunk *chunk, guint64 rows, gint64 microseconds);
