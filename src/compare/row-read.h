/* Reads again, by key, the rows that some changes concern, to see what each side holds now.
 *
 * The row check around a write (row-check.h), the optimistic insert and the recheck of a replica
 * all read through this module. It reads one side at a time, as the order of the reads matters to
 * them. */
#pragma once

#include "db/connection-pair.h"
#include "model/change.h"

/* What the latest read of each side has found under one change's key. */
typedef struct {
    const Change *change;
    Row *row[SIDES];     /* the first row that was found, or NULL */
    guint64 held[SIDES]; /* how many were found */

    char *version;          /* of the target's row, if the query asks for one */
    gboolean was_rewritten; /* that version differs from the one that was read before */
} RowPair;

/* Returns an empty array of RowPairs. The changes that are added must outlive it, and those of one
 * table must have different keys. */
GArray *row_read_new(void);
void row_read_add(GArray *rows, const Change *change);

/* Returns such an array for all of these Changes. */
GArray *row_read_new_for(const GPtrArray *changes);

typedef struct {
    const char *template; /* a variant of "select", or NULL for that template itself */
    gboolean has_version; /* the template adds a cell with the row's version */
    gint64 deadline; /* unless 0, a row that arrives after this monotonic time is ERROR_LOCK_LOST */
    gboolean locking, fits_in_memory, applies_where; /* see Lookup */
    gboolean reads_marked;     /* find only the rows that --soft-delete treats as absent */
    gboolean may_leave_filter; /* find rows outside --target-where too, if the key is enforced */

    /* Unless NULL, this is called for each row that is found, with the index of its RowPair. */
    void (*on_row)(guint index, const Value *cells, gpointer data);
    gpointer data;
    gboolean keeps_no_rows; /* `row` stays NULL, which saves copying each row */
} RowReadQuery;

/* Reads the connection's side, and replaces what an earlier read of that side has found. The two
 * sides may be read at the same time. */
gboolean row_read_run(GArray *rows, Connection *connection, RowReadQuery query, GError **error);

/* Opens the connections if need be, and reads both sides at the same time. */
gboolean row_read_both(GArray *rows, ConnectionPair *connections, RowReadQuery query,
                       GError **error);

/* Whether one side's row still has, in the compared columns, the values that the change records. */
gboolean row_read_matches(const Change *change, Side side, const Value *cells);

/* Whether a side still holds what it did when the change was found. */
gboolean row_pair_is_unchanged(const RowPair *row_pair, Side side);

/* Whether two reads of one key have found the same on a side. */
gboolean row_pairs_agree(const RowPair *a, const RowPair *b, Side side);

/* Whether the two sides differ now. */
gboolean row_pair_differs(const RowPair *row_pair);

/* Returns a new change for the rows that were read. If the sides are equal, its `copies` is 0. If
 * neither side has the row any more, it carries the old rows, only to identify the key. */
Change *row_pair_to_change(const RowPair *row_pair);
