/* Keeps the triggers of a MySQL or MariaDB replica from having any effect during a repair.
 *
 * Those servers cannot disable a trigger. But a temporary table hides the real one of that name
 * from its own session, and from the triggers that the session fires. So each table that they write
 * to gets an empty temporary table, its shadow, while the repair's statements run. No other session
 * notices, and a session that is killed leaves nothing behind.
 *
 * A trigger may also stamp the row with NOW(). The session's clock is then set to the time that the
 * source's row has. */
#pragma once

#include "model/step.h"
#include "script/repair.h"

/* Returns an empty table for Preflight.contained. */
GHashTable *replica_triggers_new_table(void);

/* Reads the triggers that those kinds of step fire on the pair's target, and notes in the Preflight
 * what they do. Sets `*count` to the number of tables that they write to, or to -1 if that is not
 * known. */
gboolean replica_triggers_find(const Repair *repair, const TablePair *pair, Kinds kinds,
                               Connection *target, int *count, GError **error);

/* These go before and after the statements of an array of StepGroups. If anything fails between
 * them, and the session has been changed, the caller must close the connection. */
gboolean replica_triggers_contain(const Repair *repair, const GPtrArray *groups, Connection *target,
                                  GError **error);
gboolean replica_triggers_release(const Repair *repair, const GPtrArray *groups, Connection *target,
                                  GError **error);

gboolean replica_triggers_change_session(const Repair *repair, const GPtrArray *groups);

/* These serve a writer that has no Repair. The first sets `*found` to the Tables that those kinds
 * of step need shadows for, or to NULL if they are not known. The shadows last for the session. */
gboolean replica_triggers_list_written(Connection *target, const Table *table, Kinds kinds,
                                       GPtrArray **found, GError **error);
gboolean replica_triggers_contain_listed(const GPtrArray *tables, Connection *target,
                                         GError **error);

/* Whether each of the groups must be sent by itself, after replica_triggers_set_clock(). */
gboolean replica_triggers_need_clock(const Repair *repair, const GPtrArray *groups);
gboolean replica_triggers_set_clock(const Repair *repair, const Step *step, Connection *target,
                                    GError **error);
