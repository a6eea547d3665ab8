/* Stops a run from another thread, as after a signal: cancels the running queries, and makes every
 * later one fail with ERROR_INTERRUPTED. Closing a connection then rolls back its transaction. */
#pragma once

#include "db/connection-state.h"

/* Returns once every registered query has ended; a watchdog cancels its session's query by itself.
 * Any thread may call this, but not a signal handler. */
void interrupt_raise(void);

/* Fails once interrupt_raise() has been called. Long work that sends no query must poll this. */
gboolean interrupt_check(GError **error);

/* These do the same for only the connections of one Server, which is of no use afterwards. The
 * check also fails after interrupt_raise(). */
void interrupt_raise_for(Server *server);
gboolean interrupt_check_for(const Server *server, GError **error);

/* Between these two calls, interrupt_raise() cancels the connection's query. */
void interrupt_watch(Connection *connection);
void interrupt_unwatch(Connection *connection);
