/* What a server's change log says about the chosen tables, in the same terms for every engine. */
#pragma once

#include "model/pair.h"

typedef enum {
    LOG_EVENT_ROW,     /* a row was inserted, updated or deleted */
    LOG_EVENT_RESCAN,  /* any row may have changed, and the log does not say which */
    LOG_EVENT_CATALOG, /* some other table may have been created, renamed or dropped */
} LogEventKind;

/* All of an event is borrowed, and lasts only for the call that delivers it. */
typedef struct {
    LogEventKind kind;
    const TablePair *pair; /* NULL if a rescan concerns every table, and for the catalog */

    /* The row before and after the change, with a cell for each of the pair's columns. An insert
     * has no `before`, and a delete has no `after`. The key's cells are always there, spelled as a
     * query returns them. Any other cell is VALUE_ABSENT if the log lacks it. */
    const Value *before, *after;

    const char *reason;        /* for a rescan, such as "the table was truncated" */
    gboolean may_be_redefined; /* for a rescan: the catalog must be read again first */
} LogEvent;

/* Returning FALSE fails the read. */
typedef gboolean (*LogEventFunc)(const LogEvent *event, gpointer data, GError **error);
