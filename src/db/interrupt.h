/* Ends the work from outside: cancels the running queries, and fails every later one with
 * ERROR_INTERRUPTED. Closing a connection then rolls back its transaction. */
#pragma once

#include <glib.h>

/* Any thread may call these, but no signal handler. */
void interrupt_raise(void);

/* FALSE, with the error, once it has been raised. For long work that asks no server. */
gboolean interrupt_check(GError **error);
