/* What `watch` prints while it runs: rows as they are confirmed or healed, and its status. */
#pragma once

#include "model/table-result.h"
#include "report/terminal.h"

typedef struct {
    Verdict verdict;
    guint tables, equal_tables;
    guint64 differing, unsettled, pending; /* rows */
    const char *reason;                    /* why a table has no verdict at present; or NULL */

    /* If no log shows the changes to some table, the verdict is only as recent as that table's last
     * scan. This is when the oldest such scan began, in seconds since 1970; otherwise it is 0. */
    gint64 as_of;

    gboolean is_final; /* the report follows */
} LiveStatus;

/* Each function appends one line. `now` is in seconds since 1970. */
typedef struct {
    void (*write_confirmed)(const Change *change, const TableResult *result, gint64 now,
                            const Terminal *terminal, GString *out);

    /* Only the key of this change is meaningful. */
    void (*write_healed)(const Change *change, const TableResult *result, gint64 now,
                         const Terminal *terminal, GString *out);

    void (*write_status)(const LiveStatus *status, gint64 now, const Terminal *terminal,
                         GString *out);
} LiveFormat;

extern const LiveFormat live_text;
