/* Reports what a run does not compare, so that "equal" is not taken to cover it: tables that the
 * account cannot see, and rows that are stored outside base tables. */
#pragma once

#include "db/catalog/catalog.h"
#include "db/connection-pair.h"
#include "model/table-result.h"

/* Adds a Drift that counts as a difference if the source's catalog may hide tables. */
gboolean omissions_add_hidden_tables(Connection *source, GPtrArray *drifts, GError **error);

/* Sets `*may_hide` if the account may lack the grants to see some tables of its database. */
gboolean omissions_may_hide_tables(Connection *source, gboolean *may_hide, GError **error);

/* For a source table whose target table `name` is not in the catalog: fails `result` if the table
 * may exist but be hidden from the account. Returns FALSE only if the server could not be asked. */
gboolean omissions_check_missing(ConnectionPair *connections, const Table *source, const char *name,
                                 TableResult *result, GError **error);

/* Adds a Drift if this source relation, which is not a base table, stores rows of its own. */
void omissions_add_relation(const Table *source, const Catalog *targets, GPtrArray *drifts);

/* Adds a Drift for a source table that replication leaves out on purpose. */
void omissions_add_unreplicated(const Table *source, GPtrArray *drifts);

/* Adds a Drift if either table keeps old versions of its rows. The target table may be NULL. */
void omissions_add_history(const Table *const tables[SIDES], GPtrArray *drifts);
