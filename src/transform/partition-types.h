/* A folder such as month=01 or paid=true gives a Parquet table a column of text. It is cast if the
 * other side's column is an integer or a boolean. Dates and the like need no cast, because their
 * text is already compared by value. */
#pragma once

#include "compare/pairing.h"

/* Changes the table of `side`, which has that dialect, in place. The target's may be NULL. */
void partition_types_adopt(const Dialect *dialect, const Table *const tables[SIDES], Side side,
                           const PairingOptions *options);
