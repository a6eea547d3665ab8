/* Follows the change log of one server: PostgreSQL's logical decoding, or the row binlog of MySQL
 * and MariaDB. Nothing is created on the server that outlives the log's own connections.
 *
 * Every change that is committed after the log was opened leads to an event, and every earlier one
 * is visible by then. An event is delivered only once new queries can see its change. Whatever the
 * log cannot express as rows, such as DDL, a cascade or a gap, becomes a LOG_EVENT_RESCAN. An event
 * may also name a row that has not changed, or repeat an earlier event.
 *
 * Only one thread may use a log at a time. It must read the log often, also during a long scan,
 * because the server keeps the log until it has been read. */
#pragma once

#include "changelog/event.h"
#include "db/server.h"

typedef struct ChangeLog ChangeLog;

/* Opens the log at its present end, for this server's side of the TablePairs in `pairs`. The server
 * must have its dialect, and the pairs must last until they are replaced or the log is closed.
 *
 * If the server has no usable log, this returns NULL without an error, and sets `*lack` to a new
 * string that names the missing setting or grant: "wal_level is replica, and must be logical".
 * It fails with ERROR_CONTENTION rather than wait for a long transaction to end. */
ChangeLog *changelog_open(Server *server, const GPtrArray *pairs, char **lack, GError **error);

void changelog_close(ChangeLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChangeLog, changelog_close)

/* Replaces the pairs after the catalog has been read again, and keeps the position. The caller
 * then scans the tables that are new or redefined. */
gboolean changelog_set_pairs(ChangeLog *log, const GPtrArray *pairs, GError **error);

/* Returns why the log may miss changes to this table, such as "it is a view", or NULL if it shows
 * them all. Only a scan can tell that such a table is equal. */
const char *changelog_explain_omission(const ChangeLog *log, const TablePair *pair);

/* Delivers a batch of events of bounded size. If there are none, it waits for up to `wait_ms`.
 *
 * After any failure the position is lost. A later call connects again, at the log's end, and begins
 * with a rescan of every table. That call fails too while the server is down, or lacks a log. */
gboolean changelog_read(ChangeLog *log, guint wait_ms, LogEventFunc on_event, gpointer data,
                        GError **error);

/* Notes the present end of the log. changelog_has_passed_mark() is TRUE once changelog_read() has
 * delivered the events of everything that was committed before this call. */
gboolean changelog_mark_end(ChangeLog *log, GError **error);
gboolean changelog_has_passed_mark(const ChangeLog *log);

/* Returns how many bytes of the log were still unread at the latest changelog_read(). */
guint64 changelog_get_backlog(const ChangeLog *log);

/* Gives up the unread part of the log, so that the server can discard it. The next changelog_read()
 * goes on at the log's end, and begins with a rescan of every table for this reason. */
void changelog_skip(ChangeLog *log, const char *reason);
