/* Finds out which rows have stopped a replica's applier. MySQL's error names the table, and the
 * place of the failed event in the primary's log. PostgreSQL tells only its own log file, so there
 * the subscription's backlog is read and checked against the subscriber. */
#pragma once

#include "db/catalog/catalog.h"
#include "replica/channel.h"
#include "replica/conflicts.h"

typedef struct {
    Connection *primary; /* the server that the channel reads from directly */
    Connection *replica;
    const GPtrArray *results; /* the job's TableResults */
} StopContext;

/* Returns the job's pair for a table of the replica, or NULL. */
const TablePair *stop_context_find_pair(const StopContext *context, const Table *table);

typedef struct {
    Row *place; /* the channel's row of "replica-stop"; it changes when the applier gets further */
    char *message; /* the applier's own error, or empty */

    /* These are set by stop_find_conflicts(). */
    ConflictSearch search;
    gboolean
        is_from_message; /* the conflict was not seen in the log, and may be in another table */
    Catalog *catalog;
    GPtrArray *tables; /* AppliedTable */
} Stop;

Stop *stop_read(Connection *replica, const Channel *channel, GError **error);
void stop_free(Stop *stop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stop, stop_free)

/* Whether the applier's message says in which table it has failed. */
gboolean stop_names_table(const Stop *stop);

/* Whether the applier is at the same transaction, and whether it has the same error there too. */
gboolean stop_has_same_place(const Stop *a, const Stop *b);
gboolean stop_is_same(const Stop *a, const Stop *b);

/* It may find none. With `skips_log`, it goes only by the applier's message, if there is one. */
gboolean stop_find_conflicts(Stop *stop, const StopContext *context, const Channel *channel,
                             gboolean skips_log, GError **error);
