/* A mask goes by a column's name, so a query could escape it by giving the value another name, or
 * by returning a column that is masked only in its own table. */
#pragma once

#include "types/table.h"

/* Fails if the query `sql` passes a masked value on in one of those ways. `table` is its result,
 * with its own masks applied. `masks` has the items of --mask of the whole run, as COLUMN=RULE or
 * TABLE.COLUMN=RULE. */
gboolean query_check_masks(const Table *table, const char *sql, const GPtrArray *masks,
                           GError **error);
