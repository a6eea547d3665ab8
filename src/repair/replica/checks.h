/* What must be true of the servers and the tables before a replica is compared or written to. */
#pragma once

#include "model/outcome.h"
#include "repair/replica/hold.h"

/* For a repair without --replica: fails if replication writes to any of the target's Tables. */
gboolean checks_refuse_replica(Connection *target, const GPtrArray *tables, GError **error);

/* Narrows each pair to what is replicated, fails those that are not, and has the replica follow the
 * channels of the others. `tables` holds each side's Tables. */
gboolean checks_admit_tables(Replica *replica, GPtrArray *const tables[SIDES],
                             const GPtrArray *outcomes, GError **error);

/* Where writes cannot be kept out of the log, fails each table that the source replicates back. */
gboolean checks_refuse_echoes(Replica *replica, const GPtrArray *sources, const GPtrArray *outcomes,
                              GError **error);

/* Fails, with the remedy, unless the account can write to the replica without logging it. */
gboolean checks_can_write(Server *target, const Table *table, GError **error);

/* Whether the table has a key to lock its rows by. */
gboolean checks_can_hold(const TablePair *pair);

/* Fails each table that has changes, and whose rows cannot be held. */
gboolean checks_refuse_unholdable(Hold *hold, const GPtrArray *outcomes, GError **error);
