/* The interface between changelog.c and the reader of each format of log. A reader lasts for one
 * connection: after any failure it is closed, and another one is opened. */
#pragma once

#include "changelog/sink.h"
#include "db/log-stream.h"

enum {
    LOG_PACKETS_AT_ONCE = 2000,
    LOG_BYTES_AT_ONCE = 1 << 20,
    LOG_VISIBILITY_POLL_MICROSECONDS = 2000,
};

/* What changelog.c and the reader share. */
typedef struct {
    Connection *control;   /* for the queries beside the stream */
    GPtrArray *pairs;      /* TablePair, borrowed */
    GHashTable *omissions; /* TablePair -> why the log may miss its changes */
    guint64 backlog;
} LogContext;

typedef struct {
    const char *name; /* as in the "changelog-format" template */

    /* Starts to read at the log's end. An ERROR_REFUSED says what the server lacks. */
    gpointer (*open)(LogContext *context, GError **error);
    void (*close)(gpointer reader);

    /* Reads what it needs to know about the context's pairs, and adds their omissions. */
    gboolean (*describe_tables)(gpointer reader, GError **error);

    /* These do what the functions of changelog.h with the same names do. */
    gboolean (*read)(gpointer reader, guint wait_ms, LogSink *sink, GError **error);
    gboolean (*mark_end)(gpointer reader, GError **error);
    gboolean (*has_passed_mark)(gconstpointer reader);
} LogFormat;

extern const LogFormat slot_format, binlog_format;

static inline const Table *log_context_get_table(const LogContext *context, const TablePair *pair)
{
    return pair->side[context->control->server->side];
}

/* Returns the Tables of the pairs, each only once. */
GPtrArray *log_context_list_tables(const LogContext *context);

void log_context_omit(LogContext *context, const TablePair *pair, const char *reason);

/* Runs a template that takes no arguments, and fails unless it returns a row. */
Row *log_context_ask(LogContext *context, const char *template, GError **error);

/* Fails with ERROR_REFUSED if the template's first cell names something that the server lacks. */
gboolean log_context_check(LogContext *context, const char *template, GError **error);

/* Returns the milliseconds from now until a monotonic time, or 0. */
int log_count_ms_until(gint64 deadline);
