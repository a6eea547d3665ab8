/* A catalog marks a table with the word "unreadable" if it does not even know the columns, as for a
 * damaged Parquet file. Such a table fails before its columns are compared with the other side's.
 */
#pragma once

#include "run/table-set.h"

void unreadable_tables_fail(const TableSet *set, ConnectionPair *connections);
