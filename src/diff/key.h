/* The columns that tell which source row goes with which target row. */
#pragma once

#include "db/link.h"
#include "model/pair.h"

/* Gives the key as pointers into `matched`, an array of ColumnPair, and notes in the pair what is
 * known about it. It is the columns in `names`; or if that is NULL a primary key, else a NOT NULL
 * unique key, else every compared column. */
GPtrArray *key_choose(Link *link, TablePair *pair, GArray *matched, const GPtrArray *names,
                      GError **error);

/* Fails, showing a duplicate, if a key that no constraint keeps unique has one. */
gboolean key_check_unique(Link *link, const TablePair *pair, GError **error);

/* Sets the error for a key that this side has twice. */
gboolean key_fail_for_duplicate(const TablePair *pair, Side side, const Value *cells,
                                GError **error);
