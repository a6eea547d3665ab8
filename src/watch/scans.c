/* Decides which tables to scan when, and takes over what the scans have found. One scan serves the
 * tables that need it. A second, throttled one looks for damage that no log shows. */
#include "watch/watcher.h"

#include "util/error.h"
#include "watch/wakeup.h"

enum {
    SCAN_PAUSE_FACTOR =
        3, /* a table that keeps needing scans rests this much longer than they take */
    PERIODIC_ROWS = 1000000 /* a periodic scan takes no more tables once it has this many rows */
};

/* Collecting */

static gboolean add_candidates(Watcher *watcher, WatchedTable *table, Spool *spool,
                               const TablePair *scanned, GError **error)
{
    g_autoptr(SpoolReader) reader = spool_reader_new(spool, scanned, SPOOL_ALL_KINDS, error);
    for (;;) {
        g_autoptr(Change) change = NULL;
        if (!reader || !spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            return TRUE;
        if (!watcher_add_candidate(watcher, table, change, error))
            return FALSE;
    }
}

/* At the gate the failures are not reset, which bounds the number of scans there. */
static void record_scan(const Watcher *watcher, WatchedTable *table, const BackgroundScan *scan,
                        const ScannedTable *scanned, const DiffCounts *counts)
{
    gint64 now = g_get_monotonic_time();
    table->last_scan = *counts;
    table->scanned_at = scan->began_at;
    FOR_EACH_SIDE (side)
        table->rows[side] = (gint64)counts->rows[side];
    table->has_exact_rows = table->resizes == scanned->resizes;
    table->next_review = 0;
    table->next_rescan = now + SECONDS(watcher->settings->watch.rescan_seconds);
    if (!scan->is_periodic && table->has_compared)
        table->earliest_scan = now + MAX(SECONDS(1), (now - scan->began) * SCAN_PAUSE_FACTOR);
    g_clear_error(&table->error);
    if (!watcher->is_at_gate)
        table->failures = 0;
}

static gboolean collect_table(Watcher *watcher, const BackgroundScan *scan, guint position,
                              GError **error)
{
    const ScannedTable *scanned = &g_array_index(scan->tables, ScannedTable, position);
    const TableResult *result = scan->job.tables.results->pdata[position];
    WatchedTable *table = watcher_find_table(watcher, scanned->table_id);
    if (!table)
        return TRUE;
    table->is_scanning &= scan->is_periodic;
    if (!add_candidates(watcher, table, scan->job.spool, &scanned->pair, error))
        return FALSE;
    if (table_result_is_usable(result)) {
        record_scan(watcher, table, scan, scanned, &result->compare.counts);
        return TRUE;
    }
    if (table_result_has_failed(result) && !scan->is_cancelled)
        return watcher_fail_table(watcher, table, g_error_copy(result->errors->pdata[0]), error);
    if (!scan->is_periodic)
        watched_table_ask_for_scan(table, "its scan was interrupted");
    return TRUE;
}

/* Every table is taken over even after a failure, so that none is left waiting for this scan. */
static gboolean collect_scan(Watcher *watcher, BackgroundScan **running, GError **error)
{
    if (!*running || !background_scan_has_ended(*running))
        return TRUE;
    g_autoptr(BackgroundScan) scan = g_steal_pointer(running);
    g_autoptr(GError) first = scan->is_cancelled ? NULL : g_steal_pointer(&scan->error);
    for (guint i = 0; i < scan->tables->len; i++) {
        g_autoptr(GError) failure = NULL;
        if (!collect_table(watcher, scan, i, &failure) && watcher_must_end(failure))
            return error_move(error, &failure);
        if (!first)
            first = g_steal_pointer(&failure);
    }
    return !first || error_move(error, &first);
}

gboolean watcher_collect_scans(Watcher *watcher, GError **error)
{
    return collect_scan(watcher, &watcher->needed_scan, error) &&
           collect_scan(watcher, &watcher->periodic_scan, error);
}

/* Starting */

static gboolean start_needed_scan(Watcher *watcher, gint64 now, GError **error)
{
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    for (guint i = 0; i < watcher->tables->len; i++) {
        WatchedTable *table = watcher->tables->pdata[i];
        if (table->needs_scan &&
            (watcher->is_at_gate ? !watched_table_has_failed(table) : table->earliest_scan <= now))
            g_ptr_array_add(due, table);
    }
    if (due->len > 0 &&
        !(watcher->needed_scan = background_scan_start(watcher->catalogs, due, FALSE, error)))
        return FALSE;
    for (guint i = 0; i < due->len; i++) {
        WatchedTable *table = due->pdata[i];
        table->needs_scan = FALSE;
        table->is_scanning = TRUE;
    }
    return TRUE;
}

static gint compare_next_rescans(gconstpointer a, gconstpointer b)
{
    gint64 first = (*(WatchedTable *const *)a)->next_rescan;
    gint64 second = (*(WatchedTable *const *)b)->next_rescan;
    return (first > second) - (first < second);
}

/* The tables that have waited longest go first, a few at a time, so that damage is reported long
 * before a large database has been read. */
static gboolean start_periodic_scan(Watcher *watcher, gint64 now, GError **error)
{
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    for (guint i = 0; i < watcher->tables->len; i++) {
        WatchedTable *table = watcher->tables->pdata[i];
        if (table->definition && !table->is_stale && table->keys[KNOWN_CANDIDATE] == 0 &&
            table->next_rescan <= now)
            g_ptr_array_add(due, table);
    }
    g_ptr_array_sort(due, compare_next_rescans);
    guint count = 0;
    for (gint64 rows = 0; count < due->len && rows < PERIODIC_ROWS; count++)
        rows += ((const WatchedTable *)due->pdata[count])->rows[SOURCE];
    g_ptr_array_set_size(due, (gint)count);
    return count == 0 ||
           (watcher->periodic_scan = background_scan_start(watcher->catalogs, due, TRUE, error));
}

gboolean watcher_start_scans(Watcher *watcher, GError **error)
{
    gint64 now = g_get_monotonic_time();
    if (watcher->needs_reload)
        return TRUE;
    return (watcher->needed_scan || start_needed_scan(watcher, now, error)) &&
           (watcher->periodic_scan || watcher->is_at_gate ||
            start_periodic_scan(watcher, now, error));
}
