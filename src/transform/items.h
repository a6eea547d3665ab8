/* Reads the items of the options, which have the form NAME=VALUE, and finds the columns that they
 * name. */
#pragma once

#include "types/table.h"

typedef struct {
    char *name;
    const char *value; /* points into the item's text; NULL if that is only a name */
} Item;

/* Splits the text at its first "=". */
Item item_parse(const char *text);
void item_release(Item *item);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Item, item_release)

static inline guint items_count(const GPtrArray *items)
{
    return items ? items->len : 0;
}

/* Returns the column of `table` that `name` stands for, or NULL. The name is COLUMN, or
 * SCOPE.COLUMN where SCOPE is the name of the table `source`, or for a shard the name of the
 * merged table. `table` may be NULL. */
Column *item_find_column(const Table *table, const Table *source, const char *name);

/* Returns whether the SQL has the column's or the table's name as a word, in any case. */
gboolean item_mentions(const char *sql, const Column *column);
gboolean item_mentions_table(const char *sql, const Table *table);

/* Returns the name of an item whose column the SQL mentions, whatever its table; or NULL. */
char *items_find_mentioned(const GPtrArray *items, const char *sql);

/* Returns whether an item names such a column, whatever its table. */
gboolean items_name_column(const GPtrArray *items, const char *name);

/* Removes the items that name a table which the SQL does not mention. */
void items_keep_for_query(GPtrArray *items, const char *sql);

/* Returns whether the SQL reads all columns of the table's row at once, as to_jsonb(t) does. */
gboolean item_reads_whole_row(const char *sql, const Table *table);
