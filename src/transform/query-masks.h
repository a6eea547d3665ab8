/* A mask goes by a column's name, so a query could escape it by giving the value another name, or
 * by returning a column that is masked only in its own table. This reads the query's text to find
 * such mistakes. It does not look into views or functions. */
#pragma once

#include "db/connection.h"

/* `masks` and `omitted` have the items of --mask and --omit-columns of the whole run, as COLUMN or
 * TABLE.COLUMN, perhaps followed by =RULE. */
typedef struct {
    GPtrArray *masks, *omitted;
    gboolean is_read; /* the query reads a table with such a column */
} HiddenColumns;

void hidden_columns_release(HiddenColumns *hidden);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HiddenColumns, hidden_columns_release)

/* Call this before the query's table is derived. Drops the items of the tables that the query does
 * not read, and adds the columns that the server generates from hidden ones. If the query reads a
 * table that has a hidden column, its errors will be withheld. */
gboolean query_masks_prepare(Connection *connection, Table *table, HiddenColumns *hidden,
                             GError **error);

/* Call this afterwards, with the text that `table->subquery` had before. Fails if the query passes
 * a hidden value on. */
gboolean query_masks_check(const Table *table, const char *sql, const HiddenColumns *hidden,
                           GError **error);
