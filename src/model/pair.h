/* A source table and its target, with their columns paired and their key chosen. Every stage after
 * the catalog works on these pairs. */
#pragma once

#include "types/comparison.h"

enum {
    MARK_CLEARED,
    MARK_SET,
    MARK_STATES
};

/* The target's column for --soft-delete. The pair's own scope passes only unmarked rows. */
typedef struct {
    const Column *column;
    const char *unmarked;     /* the condition that a row is not marked */
    const char *marked_scope; /* passes the marked rows within --target-where */
    const char *whole_scope;  /* --target-where itself, or NULL */
    Row *values;              /* what a repair writes for each state; NULL until it is planned */
} DeleteMark;

/* A row of either side has one cell for each of `columns`. The key columns come first. */
typedef struct {
    guint id;         /* its number within the run */
    const char *name; /* the source table's label, or the name that --rename gives its shards */
    const Table *side[SIDES];

    ColumnPair *columns;
    guint column_count;
    guint key_count;
    guint *layout; /* the columns' positions, in the order that the source table has them */

    /* A keyless table is a multiset: every compared column is part of its "key". */
    gboolean keyless;
    gboolean key_holds_nulls;
    gboolean key_is_unique[SIDES];  /* a constraint enforces it */
    gboolean key_is_indexed[SIDES]; /* an index begins with some of its columns */

    gboolean has_hidden_columns[SIDES]; /* the catalog hides some columns from the account */

    const char *where;        /* --where: only matching rows are scanned; may be NULL */
    const char *scope[SIDES]; /* a side's own filter: other rows count as absent; may be NULL */
    DeleteMark *mark;         /* NULL unless --soft-delete applies to the table */

    GPtrArray *computed; /* the Columns with expressions that no Table owns; may be NULL */
} TablePair;

void table_pair_free(gpointer data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TablePair, table_pair_free)

/* Makes the pair the owner of a column that no Table has. */
void table_pair_keep_column(TablePair *pair, Column *column);

/* Returns the position of one side's column in the pair, or -1. */
int table_pair_position(const TablePair *pair, Side side, const Column *column);

/* Returns a shallow copy of the pair that has `table`, such as one of its shards, on one side. */
static inline TablePair table_pair_with_table(const TablePair *pair, Side side, const Table *table)
{
    TablePair copy = *pair;
    copy.side[side] = table;
    return copy;
}

/* Returns whether a condition on either side leaves rows out of the comparison. */
static inline gboolean table_pair_is_filtered(const TablePair *pair)
{
    return pair->where || pair->scope[SOURCE] || pair->scope[TARGET];
}

/* Returns the filter for the target's rows that a repair may touch, marked or not; or NULL. */
static inline const char *table_pair_whole_scope(const TablePair *pair)
{
    return pair->mark ? pair->mark->whole_scope : pair->scope[TARGET];
}

/* Returns whether either side is a warehouse. */
static inline gboolean table_pair_is_warehouse(const TablePair *pair)
{
    return pair->side[SOURCE]->is_warehouse || pair->side[TARGET]->is_warehouse;
}

/* Returns whether both sides can find a row by its key without a scan. */
static inline gboolean table_pair_is_indexed(const TablePair *pair)
{
    return !pair->keyless && pair->key_is_indexed[SOURCE] && pair->key_is_indexed[TARGET];
}

/* Returns whether a key identifies one row of the whole target table, whatever --target-where is.
 */
static inline gboolean table_pair_has_enforced_key(const TablePair *pair)
{
    return !pair->keyless && !pair->key_holds_nulls && pair->key_is_unique[TARGET];
}

/* Returns whether the keys that a side's change log shows are those of the pair. They are not if
 * the side is a query, or an option changes a key column. */
gboolean table_pair_has_stored_key(const TablePair *pair, Side side);

/* Returns whether an option converts or masks the side's key, so that every lookup has to compute
 * the keys of the whole table. */
gboolean table_pair_computes_keys(const TablePair *pair, Side side);

/* Returns whether two rows agree in the column at `position`, or in its --target-expr. */
gboolean table_pair_agrees_at(const TablePair *pair, guint position, const Value *source,
                              const Value *target);

/* Returns whether the target has columns that are not compared. */
gboolean table_pair_has_uncompared(const TablePair *pair);

/* Returns whether every key column is limited to 255 characters or fewer. */
gboolean table_pair_has_short_key(const TablePair *pair, Side side);

/* Returns whether some column's type allows values of more than 64 KB. */
gboolean table_pair_may_be_bulky(const TablePair *pair);

/* Returns a copy of the columns in which all but the target's generated ones are compared. */
ColumnPair *table_pair_compare_all(const TablePair *pair);

/* Sets `out` to the row's identity: a byte string of bounded length that is the same on both sides
 * for equal keys. Identities sort roughly as the keys do. */
void table_pair_identify(const TablePair *pair, Side side, const Value *cells, GString *out);

/* Returns the position of the first compared column whose values differ, or -1. */
int table_pair_find_difference(const TablePair *pair, const Value *source, const Value *target);

/* Returns whether the rows differ in a checked column; see --check-columns. */
gboolean table_pair_check_differs(const TablePair *pair, const Value *source, const Value *target);

/* If --check-columns excludes some compared columns from the scan, returns the source's names of
 * the checked ones, key first; otherwise NULL. The array ends in NULL, and borrows the names. */
const char **table_pair_list_checked(const TablePair *pair);

/* Returns that list as "only these columns were checked: id, updated_at", or NULL. */
char *table_pair_describe_check(const TablePair *pair);

/* Returns the key for a message, such as "id = 7, region = 'north'". */
char *table_pair_describe_key(const TablePair *pair, Side side, const Value *cells);

/* Converts the key of a row from the other side for side `to`. Returns NULL if that side cannot
 * store the key, in which case it has no such row. */
Row *table_pair_convert_key(const TablePair *pair, Side to, const Value *cells);

/* Returns a hash table keyed by identities. It frees its keys, and its values with `free_value`. */
GHashTable *identity_table_new(GDestroyNotify free_value);
