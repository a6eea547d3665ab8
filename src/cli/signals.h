/* Signal handling. The first SIGINT or SIGTERM cancels the run, which rolls back and reports.
 * Another signal, at least a second later, kills the process at once. */
#pragma once

#include <glib.h>

/* Starts the thread that handles the two signals. Call this before starting any other thread,
 * because threads inherit the signal mask. With `has_gate`, one more signal comes before those,
 * and requests the gate of a watch. */
void signals_watch(gboolean has_gate);

/* Ignores SIGXFSZ and SIGPIPE, so that the write returns an error instead. A repair must not be
 * killed because nobody reads its log. */
void signals_ignore_failed_writes(void);
