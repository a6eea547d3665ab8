/* Compares some whole tables in the background, on connections of its own, while the watch goes on
 * rechecking keys. Every difference that it finds is only a candidate, which may be lag. */
#pragma once

#include "watch/shared-job.h"
#include "watch/table.h"

typedef struct {
    TablePair pair;  /* its id is the position in the scan */
    guint table_id;  /* the id of the WatchedTable's pair */
    guint64 resizes; /* the WatchedTable's, when the scan began */
} ScannedTable;

typedef struct {
    gboolean is_periodic; /* no table needed it, and it is throttled */
    gboolean is_cancelled;
    gint64 began;    /* monotonic */
    gint64 began_at; /* in seconds since 1970 */
    GArray *tables;  /* ScannedTable */

    /* These may be read once the scan has ended. The job has a result for each of `tables`, and
     * the candidates in its spool. */
    Job job;
    GError *error; /* what ended the whole scan, or NULL */

    Settings settings;
    Session session;
    SharedJob *catalogs; /* owns what the pairs point to */
    GThread *thread;
    gint has_ended; /* atomic */
} BackgroundScan;

/* Starts to scan these WatchedTables, which belong to `catalogs`. */
BackgroundScan *background_scan_start(SharedJob *catalogs, const GPtrArray *tables,
                                      gboolean is_periodic, GError **error);

/* A scan sends a wakeup when it ends. */
gboolean background_scan_has_ended(BackgroundScan *scan);

/* Ends the scan now. What it has found so far stays valid. */
void background_scan_cancel(BackgroundScan *scan);

void background_scan_free(BackgroundScan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BackgroundScan, background_scan_free)
