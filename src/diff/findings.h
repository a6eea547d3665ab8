/* Takes one table's confirmed changes from any thread: counts them, and spools those that are
 * wanted. */
#pragma once

#include "model/spool.h"

typedef struct {
    Spool *spool;
    const gboolean *leave_out; /* for each ChangeKind */
    guint64 limit;             /* the most rows to spool; 0 for all */
    gboolean for_repair;       /* a value that the target cannot hold is an error */

    GMutex lock; /* over what follows */
    Tally tally;
    guint64 spooled;
} Findings;

/* The caller sets the first four fields, and zeroes the rest. */
void findings_release(Findings *findings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Findings, findings_release)

/* Borrows the change. */
gboolean findings_add(Findings *findings, Change *change, const GString *identity, GError **error);

void findings_count_rows(Findings *findings, const guint64 rows[SIDES]);

/* Call this before work that could find more. If the limit is reached, it marks the tally as
 * partial and returns TRUE. */
gboolean findings_stop_at_limit(Findings *findings);
