/* Sets up --soft-delete for a pair: the filters under which marked rows count as absent, and the
 * values that a repair writes to the mark. preflight/marks.c turns deletes and inserts into such
 * writes. */
#pragma once

#include "db/connection-pair.h"
#include "model/pair.h"

/* Gives the pair its DeleteMark, and narrows its scopes to the rows that are not marked. `column`
 * is the mark, which is no longer compared afterwards. If the source has the column too, its marked
 * rows also count as absent. */
gboolean soft_delete_attach(TablePair *pair, ColumnPair *column, ConnectionPair *connections,
                            GError **error);

/* Sets the mark's `values`, taking `now` as the time of deletion. Fails if the column cannot store
 * them. */
gboolean soft_delete_choose_values(DeleteMark *mark, GDateTime *now, GError **error);
