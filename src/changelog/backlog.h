/* Reads the part of a primary's log that a stopped replica has yet to apply. The pairs describe the
 * replica's tables on both sides, since the primary's may have been altered in the meantime. Their
 * SOURCE Tables have the names that the log uses. */
#pragma once

#include "changelog/event.h"
#include "db/connection.h"

typedef struct {
    LogEventFunc on_event;

    /* Called before each transaction. */
    void (*on_transaction)(gpointer data);
    gpointer data;

    gboolean is_at_failure; /* set by backlog_read_binlog() while it reads the failed statement */
    gboolean is_done;       /* set by the callbacks to end the reading */
} BacklogVisitor;

/* Reads a file of the binary log from `start`, where a transaction begins, through the event that
 * ends at `failure`, to the end of that event's statement. */
gboolean backlog_read_binlog(Connection *primary, Connection *replica, const TablePair *pair,
                             const char *file, guint64 start, guint64 failure,
                             BacklogVisitor *visitor, GError **error);

/* Reads from a temporary copy of a subscription's slot, from the position `start` to the log's
 * present end. */
gboolean backlog_read_slot(Connection *primary, const GPtrArray *pairs, const char *slot,
                           guint64 start, BacklogVisitor *visitor, GError **error);
