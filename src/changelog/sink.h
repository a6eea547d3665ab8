/* Passes the events of one batch to the caller. A row whose key is not known becomes a rescan, and
 * the rescans of a table are merged into one at the end of the batch. */
#pragma once

#include "changelog/event.h"

/* The caller sets `on_event` and `data`, and zeroes the rest. */
typedef struct {
    LogEventFunc on_event;
    gpointer data;
    GHashTable *rescans; /* TablePair or NULL -> LogEvent */
    gboolean has_catalog_changed;
    GError *error; /* the first from `on_event`, after which events are dropped */
} LogSink;

void log_sink_add_row(LogSink *sink, const TablePair *pair, const Value *before,
                      const Value *after);

/* `reason` must last until the batch ends. A NULL pair stands for every table. */
void log_sink_add_rescan(LogSink *sink, const TablePair *pair, const char *reason);
void log_sink_add_redefinition(LogSink *sink, const TablePair *pair, const char *reason);

/* Ends the batch, and frees what the sink holds. */
gboolean log_sink_finish(LogSink *sink, GError **error);

/* Returns cells for a row of the pair, all VALUE_ABSENT. */
Value *log_cells_new(const TablePair *pair);

/* Returns whether the pair's column, which may be NULL, has the values that the log shows. */
static inline gboolean column_is_stored(const Column *column)
{
    return column && !column_has(column, TRAIT_COMPUTED);
}
