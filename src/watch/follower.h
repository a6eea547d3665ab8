/* Reads one side's change log into an Inbox, on a thread of its own. The server can therefore
 * discard its log while the watch is busy with a scan, a repair or a wait for a replica. The thread
 * connects again by itself after a failure. Only the watch's main thread calls these functions. */
#pragma once

#include "db/server.h"
#include "watch/arrivals.h"
#include "watch/inbox.h"

typedef struct Follower Follower;

/* The server must have its dialect. With `hides_values`, its log is never opened. The events also
 * go to `arrivals`, unless that is NULL. */
Follower *follower_new(Server *server, gboolean hides_values, Arrivals *arrivals);
void follower_free(Follower *follower);

/* Stops the thread, and keeps the position in the log. The pairs may then be changed. */
void follower_stop(Follower *follower);

/* Gives a stopped follower its TablePairs. The log is opened if it is not open, and every table
 * must then be scanned. A server without a usable log is no error. If a long transaction keeps the
 * log from starting, this waits for its end, or does without the log once the gate is requested. */
gboolean follower_set_pairs(Follower *follower, const GPtrArray *pairs, GError **error);

/* These two are for a stopped follower. The first returns what the server lacks for a usable log,
 * and the second why an open log may miss changes to one table. Each may return NULL. */
const char *follower_get_lack(const Follower *follower);
const char *follower_explain_omission(const Follower *follower, const TablePair *pair);

/* Starts the thread, if the log is open. */
void follower_start(Follower *follower);

/* Returns the events since the last call. Sets `failure` while the log cannot be read. */
Inbox *follower_take(Follower *follower, GError **failure);

/* After the first call, the second returns TRUE once follower_take() would have the events of all
 * that was committed before it. The follower then sends a wakeup. While the log cannot be read, the
 * second returns FALSE and sets `failure`. */
void follower_mark_end(Follower *follower);
gboolean follower_has_passed_mark(Follower *follower, GError **failure);
