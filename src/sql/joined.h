/* Joins guarded DELETEs, or UPDATEs of the same columns, into one statement, which a server runs
 * in a third of their time. */
#pragma once

#include "sql/statement.h"

/* How many of the StepGroups from `first` on should be one statement. It is 0 rather than a few. */
guint joined_count_groups(const Dialect *dialect, const GPtrArray *groups, guint first);

/* Emits that statement. */
gboolean joined_write(const Dialect *dialect, const GPtrArray *groups, guint first, guint count,
                      StatementFunc emit, gpointer data, GError **error);
