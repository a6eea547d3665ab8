/* A folder such as month=01 or paid=true gives a Parquet table a column of text. It is cast if the
 * other side's column is an integer or a boolean. Dates and the like need no cast, because their
 * text is already compared by value. */
#pragma once

#include "run/table-set.h"

/* Changes the described tables of either side in place. */
void partition_types_adopt(const TableSet *set, ConnectionPair *connections);
