/* Finds the rows of a stopped replica that the changes in its backlog cannot be applied to.
 *
 * None of those changes has been applied. So a row that one of them has touched is as it should be
 * for the later ones, and only the first change to a row is checked against the replica. */
#pragma once

#include "changelog/event.h"
#include "db/connection.h"

/* A table of the replica, with all its columns on both sides of a pair. The key is the one by which
 * the applier finds rows. */
typedef struct {
    TablePair pair;
    Table logged; /* the same table, under the primary's name for it */
} AppliedTable;

/* `table` must outlive the result. `scope` is a condition for the rows that are the primary's, or
 * NULL. */
AppliedTable *applied_table_new(const Table *table, const char *logged_schema, const char *scope);
void applied_table_free(gpointer data);

/* Returns a condition for the rows that have the same key as `cells`, by the columns' collations.
 */
char *applied_table_match_key(const Dialect *dialect, const TablePair *pair, const Value *cells);

typedef enum {
    CONFLICT_DUPLICATE, /* the replica has a row that is in the way of a unique index */
    CONFLICT_MISSING,   /* it lacks a row that is updated or deleted */
} ConflictKind;

typedef struct {
    ConflictKind kind;
    const TablePair *pair;
    Row *row;           /* the replica's, or else the before image, which may have absent cells */
    const Index *index; /* for a duplicate */
} Conflict;

/* Returns a text such as: the row id = 7 of "orders" is missing */
char *conflict_describe(const Conflict *conflict);

typedef struct {
    Connection *replica;
    GArray *conflicts;    /* Conflict */
    GHashTable *balances; /* a hash of a touched row's identity -> its copies gained so far */
} ConflictSearch;

void conflict_search_init(ConflictSearch *search, Connection *replica);
void conflict_search_release(ConflictSearch *search);

/* Forgets the changes so far, because the replica has applied them. */
void conflict_search_restart(ConflictSearch *search);

typedef enum {
    CHECK_NOTHING = 0,
    CHECK_DUPLICATES = 1 << 0,
    CHECK_MISSING = 1 << 1,
} ConflictChecks;

/* Takes the next changed row of the backlog. */
gboolean conflict_search_add(ConflictSearch *search, const LogEvent *change, ConflictChecks checks,
                             GError **error);

/* Finds the one row that has an entry of an index, as an error message gives the two. */
gboolean conflict_search_entry(ConflictSearch *search, const TablePair *pair,
                               const char *index_name, const char *entry, GError **error);
