/* Checks the servers and the tables before a replica is compared or written to. run/ calls these,
 * and each refusal names its remedy. */
#pragma once

#include "model/table-result.h"
#include "replica/source-lock.h"

/* Narrows each pair to its replicated rows and columns, and makes barriers wait for its channel. A
 * table that is not replicated from the source fails. `tables` has each side's Tables. */
gboolean checks_admit_tables(Replica *replica, GPtrArray *const tables[SIDES],
                             const GPtrArray *results, GError **error);

/* Makes barriers wait for the channels that write to any of the target's Tables, without narrowing
 * or failing a pair. */
gboolean checks_follow_tables(Replica *replica, const GPtrArray *targets, GError **error);

/* Whether the channels list their tables, as subscriptions do. Such a channel brings no DDL, and
 * must be refreshed if one of the target's Tables is new to it. */
gboolean checks_need_refresh(Replica *replica);
gboolean checks_refresh_channels(Replica *replica, const GPtrArray *targets, GError **error);

/* Fails, with a remedy, unless the account can write to the replica with logging turned off. */
gboolean checks_can_write(Server *target, const Table *table, GError **error);

/* Whether the table has a key to lock its rows by. */
gboolean checks_can_lock(const TablePair *pair);

/* Fails each table that has changes, and whose rows must but cannot be locked on the source. */
gboolean checks_refuse_unlockable(SourceLock *lock, const GPtrArray *results,
                                  const TableRound *round, GError **error);
