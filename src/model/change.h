/* A change is one confirmed difference: the delete, update or insert that the target needs for one
 * key. The comparison produces changes; reports, scripts and `apply` consume them. */
#pragma once

#include "model/pair.h"

/* A table's changes are made in this order by default. */
typedef enum {
    CHANGE_DELETE,
    CHANGE_UPDATE,
    CHANGE_INSERT
} ChangeKind;
enum {
    CHANGE_KINDS = 3
};

#define FOR_EACH_CHANGE_KIND(kind) \
    for (ChangeKind kind = CHANGE_DELETE; (kind) <= CHANGE_INSERT; (kind)++)

/* Returns "delete", "update" or "insert". */
const char *change_kind_name(ChangeKind kind);

/* The side that a change is written to, for the report of a two-way sync. */
typedef enum {
    ROUTE_ONE_WAY,
    ROUTE_TO_SOURCE,
    ROUTE_TO_TARGET,
    ROUTE_CONFLICT /* neither side is written */
} Route;

static inline Route route_to(Side side)
{
    return side == SOURCE ? ROUTE_TO_SOURCE : ROUTE_TO_TARGET;
}

#define SPELLINGS_UNKNOWN G_MAXUINT64

typedef struct {
    gint64 id; /* assigned by the spool */
    const TablePair *pair;
    ChangeKind kind;

    /* Each side's row as it was read, or NULL; row[TARGET] is the old row. An update leaves
     * alone the columns whose cells are absent. */
    Row *row[SIDES];

    /* `held` is the number of rows that each side has with this key, and `copies` the number that
     * the change inserts, updates or deletes. Only in a keyless table can they exceed 1, and only
     * there can an insert have a target row, or a delete a source row. */
    guint64 held[SIDES];
    guint64 copies;

    /* The number of target rows with this key that equal row[TARGET] but are stored differently,
     * such as 25.0 and 25, so that its guard does not match them. It may be SPELLINGS_UNKNOWN. */
    guint64 spelled_otherwise;

    /* The new row, converted for the target by change_expect(); NULL for a delete. Cells that the
     * server fills in are absent. It may be the same pointer as row[SOURCE]. */
    Row *expected;

    /* Whatever the route, `kind` is what a one-way run would do to the target. */
    Route route;
    char *note; /* why it is a conflict, or how one was resolved; may be NULL */

    gboolean is_unwritten; /* for the report: `apply` reached it, but did not write it */
} Change;

void change_free(gpointer data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Change, change_free)

/* Returns the kind of change as the user sees it. With --soft-delete, a planned update that sets
 * the mark stands for a delete, and one that clears it for an insert. Its `held` counts only the
 * unmarked rows, and its row[TARGET] may be a marked one. */
static inline ChangeKind change_effect(const Change *change)
{
    if (!change->pair->mark || change->kind != CHANGE_UPDATE ||
        change->held[SOURCE] == change->held[TARGET])
        return change->kind;
    return change->held[SOURCE] == 0 ? CHANGE_DELETE : CHANGE_INSERT;
}

/* Returns the side whose row has the change's key: the target for a delete, else the source. */
static inline Side change_side(const Change *change)
{
    return change_effect(change) == CHANGE_DELETE ? TARGET : SOURCE;
}

/* For reports. The first returns the kind's name or "conflict". The second returns the side that is
 * written: "source", "target", "both" for a conflict, or NULL in a one-way run. */
const char *change_action(const Change *change);
const char *change_route_name(const Change *change);

/* Returns the kind of statement that the written side gets: an insert and a delete trade places. */
ChangeKind change_routed_kind(const Change *change);

/* Sets `rows` to each side's cells, or to NULL for a side without a row. */
void change_view_rows(const Change *change, const Value *rows[SIDES]);

char *change_describe_key(const Change *change);
void change_identify(const Change *change, GString *identity);

/* Returns the bytes of memory that the change and its rows take. */
gsize change_size(const Change *change);

/* Computes `expected`. Fails, naming the row and column, if the target cannot store a value. */
gboolean change_expect(Change *change, GError **error);

/* Returns why the target cannot store what an insert or update takes from the source for one
 * column, or NULL. `buffer` is overwritten. */
const char *change_check_column(const Change *change, guint position, GString *buffer);

/* Fails if a row has a number where the other side has a date, as its unit cannot be known. */
gboolean change_check_dates(const Change *change, GError **error);

/* Sets the error for a value that the target's column at `position` cannot store. Returns FALSE. */
gboolean change_fail_to_store(const Change *change, guint position, GError **error);

/* Replaces the large objects in the change's rows with what a report shows: their contents, or in a
 * key their numbers. */
void change_unwrap_large_objects(Change *change);
