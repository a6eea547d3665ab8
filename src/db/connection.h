/* Opens connections and runs SQL on them. All code above db/ reaches a server through this module.
 *
 * Opening a connection applies the dialect's session settings, so that no result depends on a
 * server's defaults. Each request then waits for the throttle, runs under the watchdog, and reaches
 * the driver either directly or through the code for a snapshot or a pooler.
 *
 * A read that fails because the server ended the session or cancelled the query is retried on a new
 * session. That is safe only if the old session had no state of its own, so it is never done for a
 * writer, inside a transaction, or on the session that keeps a snapshot alive. */
#pragma once

#include "db/connection-state.h"
#include "types/comparison.h"

/* Does nothing if the connection is open. Except for the retried reads, a lost connection stays
 * lost until this is called again, so that no statement can run outside its transaction. */
gboolean connection_open(Connection *connection, GError **error);
void connection_close(Connection *connection);

/* Reopens a connection whose `has_partial_read` is set, after the caller's work has failed `tries`
 * times. Returns FALSE if that was too often, or if the connection cannot be opened. */
gboolean connection_reopen_after_partial_read(Connection *connection, guint tries);

/* Makes an open connection read from a named snapshot. */
gboolean connection_import_snapshot(Connection *connection, const char *name, GError **error);

/* Returns a name for the database of an open connection that stays the same from run to run. */
char *connection_locate(const Connection *connection);

/* Sleeps until --throttle and --max-load allow the next request, or until an interrupt. */
void connection_throttle(const Connection *connection);

gboolean connection_run(Connection *connection, const Request *request, GError **error);

/* Runs one statement, and passes each of its rows to `on_row`, which may be NULL. */
gboolean connection_query(Connection *connection, const char *sql, RowFunc on_row, gpointer data,
                          GError **error);

/* Sets `*row` to a copy of the query's first row, or to NULL if it has none. */
gboolean connection_query_row(Connection *connection, const char *sql, Row **row, GError **error);

/* Sets `*count` to the number in the query's first cell, or to 0 for NULL or no row. */
gboolean connection_query_count(Connection *connection, const char *sql, guint64 *count,
                                GError **error);

/* Runs a template that takes no arguments. `*answer` is FALSE if the first cell is 0 or NULL, if
 * there is no row, or if the dialect lacks the template. */
gboolean connection_query_flag(Connection *connection, const char *template, gboolean *answer,
                               GError **error);

/* Returns all Rows of a query with a small result, or NULL on error. */
GPtrArray *connection_query_rows(Connection *connection, const char *sql, GError **error);

/* Runs statements one at a time, which works with every driver. A semicolon at the end of a line
 * separates them. */
gboolean connection_run_each(Connection *connection, const char *statements, GError **error);

/* Runs a template that takes no arguments. Succeeds if the dialect does not define it. */
gboolean connection_execute(Connection *connection, const char *template, GError **error);
