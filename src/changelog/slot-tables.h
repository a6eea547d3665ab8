/* What the reader of a logical slot must learn from the catalog: which relations hold the rows of
 * each pair, and whether their definitions have changed, as logical decoding does not show DDL. */
#pragma once

#include "changelog/reader.h"
#include "changelog/test-decoding.h"

/* The caller sets `context`, and zeroes the rest. */
typedef struct {
    LogContext *context;
    TestDecoder *decoder;
    GHashTable *versions; /* a table's quoted name -> a text that any DDL on it changes */
    char *list_version;   /* a text that changes with the list of tables */
} SlotTables;

void slot_tables_release(SlotTables *tables);

/* Makes a new decoder for the context's pairs. */
gboolean slot_tables_describe(SlotTables *tables, GError **error);

/* Adds an event for each table whose definition has changed since the previous call. */
gboolean slot_tables_detect_ddl(SlotTables *tables, LogSink *sink, GError **error);
