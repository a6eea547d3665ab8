/* Keeps the triggers of a MySQL or MariaDB replica from writing to other tables during a repair.
 *
 * Those servers cannot disable a trigger. But a temporary table hides the real one of that name
 * from its own session, and from the triggers that the session fires. So each table that they write
 * to gets an empty temporary table, its shadow, while the repair's statements run. No other session
 * notices, and a session that is killed leaves nothing behind. */
#pragma once

#include "script/repair.h"

/* Reads the triggers that those kinds of step fire on the pair's target, and notes in the Preflight
 * which tables they write to. Sets `*count` to the number of those, or to -1 if it is not known. */
gboolean shadow_tables_find(const Repair *repair, const TablePair *pair, Kinds kinds,
                            Connection *target, int *count, GError **error);

/* These create and drop the shadows that an array of StepGroups needs. If anything fails between
 * them, the caller must close the connection. */
gboolean shadow_tables_create(const Repair *repair, const GPtrArray *groups, Connection *target,
                              GError **error);
gboolean shadow_tables_drop(const Repair *repair, const GPtrArray *groups, Connection *target,
                            GError **error);

/* Whether those StepGroups need any. */
gboolean shadow_tables_are_needed(const Repair *repair, const GPtrArray *groups);

/* These serve a writer that has no Repair. The first sets `*found` to the Tables that those kinds
 * of step need shadows for, or to NULL if they are not known. The shadows last for the session. */
gboolean shadow_tables_list(Connection *target, const Table *table, Kinds kinds, GPtrArray **found,
                            GError **error);
gboolean shadow_tables_create_listed(const GPtrArray *tables, Connection *target, GError **error);
