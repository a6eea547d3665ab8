/* The cutover gate. It reads both logs to their present end, decides every key, and reports.
 *
 * Its work depends only on what is open, and not on the size of the tables: a table is scanned only
 * if it needs a scan anyway, or if no log shows its changes. */
#include "watch/watcher.h"

#include "compare/pass.h"
#include "db/interrupt.h"
#include "util/error.h"
#include "watch/wakeup.h"

enum {
    POLL_MILLISECONDS = 20,
    POLLED_KEYS = 1000, /* so few pending keys are read again at every poll */
    MOST_ROUNDS = 10,
    RETRY_SECONDS = 10, /* for a server that is restarting */
    RETRY_MILLISECONDS = 500,
    COUNTED_ROWS = 100000,
    COUNTING_MILLISECONDS = 50
};

static gboolean pause_briefly(gint64 until, GError **error)
{
    wakeup_wait(MIN(until, g_get_monotonic_time() + MILLISECONDS(POLL_MILLISECONDS)));
    return interrupt_check(error);
}

/* Preparing */

static gboolean has_logged_table(const Watcher *watcher, const BackgroundScan *scan)
{
    for (guint i = 0; i < scan->tables->len; i++) {
        const WatchedTable *table =
            watcher_find_table(watcher, g_array_index(scan->tables, ScannedTable, i).table_id);
        if (table && table->is_logged)
            return TRUE;
    }
    return FALSE;
}

/* A scan that began before the signal proves nothing about a table without a log. Such a table, and
 * one that could not be compared, may also have been redefined. */
static void prepare(Watcher *watcher)
{
    watcher->is_at_gate = TRUE;
    if (watcher->periodic_scan)
        background_scan_cancel(watcher->periodic_scan);
    if (watcher->needed_scan && !has_logged_table(watcher, watcher->needed_scan))
        background_scan_cancel(watcher->needed_scan);
    for (guint i = 0; i < watcher->tables->len; i++) {
        WatchedTable *table = watcher->tables->pdata[i];
        table->failures = 0;
        table->next_review = 0;
        watcher->needs_reload |= !table->is_logged;
        if (!table->is_logged)
            watched_table_ask_for_scan(table, "no log shows its changes");
    }
}

/* Rounds */

static gboolean read_logs_to_end(Watcher *watcher, gboolean has_events[SIDES], GError **error)
{
    Replica *replica = watcher->catalogs->job.replica;
    if (replica && !replica_catch_up(replica, error))
        return FALSE;
    FOR_EACH_SIDE (side)
        follower_mark_end(watcher->followers[side]);
    if (!watcher_list_tables(watcher, error))
        return FALSE;
    FOR_EACH_SIDE (side) {
        g_autoptr(GError) failure = NULL;
        while (!follower_has_passed_mark(watcher->followers[side], &failure))
            if (failure || !pause_briefly(G_MAXINT64, &failure))
                return error_move(error, &failure);
    }
    return watcher_take_events(watcher, has_events, error);
}

/* A key whose source row keeps changing is never decided. The gate gives up on such keys once each
 * has been found busy, and nothing has been decided for as long as the target may be behind. */
static gboolean has_open_keys(const Watcher *watcher)
{
    guint64 pending = watcher_count_pending(watcher, NULL);
    return pending > 0 &&
           (watcher->undecided < pending ||
            g_get_monotonic_time() < watcher->decided + watcher->settings->compare.recheck_delay);
}

static gboolean decide_all(Watcher *watcher, GError **error)
{
    for (;;) {
        if ((watcher->needs_reload && !watcher_reload(watcher, error)) ||
            !watcher_collect_scans(watcher, error) || !watcher_review_due(watcher, error) ||
            (watcher_count_pending(watcher, NULL) <= POLLED_KEYS &&
             !watcher_hasten(watcher, error)) ||
            !watcher_check_keys(watcher, error) || !watcher_start_scans(watcher, error) ||
            !watcher_publish(watcher, error))
            return FALSE;
        if (!watcher->needs_reload && !watcher->needed_scan && !has_open_keys(watcher))
            return TRUE;
        if (!pause_briefly(watcher_next_due(watcher), error))
            return FALSE;
    }
}

/* Equal rows do not show that the replicator has finished, if its last changes cancel out. A source
 * that is still being written to does not prolong the wait. */
static gboolean await_arrivals(const Watcher *watcher, GError **error)
{
    if (!watcher->arrivals || follower_get_lack(watcher->followers[TARGET]))
        return TRUE;
    gint64 deadline = arrivals_find_deadline(watcher->arrivals);
    if (g_get_monotonic_time() < deadline)
        g_message("waiting for the source's last changes to arrive in the target");
    while (g_get_monotonic_time() < deadline && arrivals_find_deadline(watcher->arrivals) != 0)
        if (!pause_briefly(deadline, error))
            return FALSE;
    return TRUE;
}

/* Replaces the estimated numbers of rows with counts, for as many small tables as a moment allows.
 * A table whose counts the differences do not explain is scanned. */
static gboolean count_small_tables(Watcher *watcher, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + MILLISECONDS(COUNTING_MILLISECONDS);
    for (guint i = 0; i < watcher->tables->len && g_get_monotonic_time() < deadline; i++) {
        WatchedTable *table = watcher->tables->pdata[i];
        guint64 rows[SIDES];
        if (!table->definition || table->is_stale || table->has_exact_rows ||
            MAX(table->rows[SOURCE], table->pair.side[SOURCE]->rows_estimate) > COUNTED_ROWS)
            continue;
        if (!connection_pair_open(watcher->connections, error) ||
            !pass_count_sides(&table->pair, watcher->connections, rows, error))
            return FALSE;
        FOR_EACH_SIDE (side)
            table->rows[side] = (gint64)rows[side];
        table->has_exact_rows = TRUE;
        if (watched_table_counts(table).rows[TARGET] != rows[TARGET])
            watched_table_ask_for_scan(table, "its numbers of rows do not add up");
    }
    return TRUE;
}

/* While the gate waits for some keys, a target that is catching up may change others. So the logs
 * are read again until they are quiet. If the source is still being written to, they never will be,
 * and the verdict is about what had been committed at the signal. */
static gboolean run_rounds(Watcher *watcher, GError **error)
{
    if (watcher->needs_reload && !watcher_reload(watcher, error))
        return FALSE;
    for (guint round = 1;; round++) {
        gboolean has_events[SIDES] = {FALSE, FALSE};
        if (!read_logs_to_end(watcher, has_events, error))
            return FALSE;
        g_clear_error(&watcher->trouble);
        if (round > 1 && !has_events[SOURCE] && !has_events[TARGET] && !watcher->needs_reload)
            return TRUE;
        if (!decide_all(watcher, error) || (round == 1 && !await_arrivals(watcher, error)) ||
            !count_small_tables(watcher, error) || !decide_all(watcher, error) ||
            !watcher_repair(watcher, error) || !decide_all(watcher, error))
            return FALSE;
        if (round == MOST_ROUNDS || (round > 1 && has_events[SOURCE])) {
            g_warning("the %s is still being written to",
                      side_name(has_events[SOURCE] ? SOURCE : TARGET));
            return TRUE;
        }
    }
}

static gboolean run_rounds_with_retries(Watcher *watcher, GError **error)
{
    for (gint64 deadline = 0;;) {
        GError *failure = NULL;
        if (run_rounds(watcher, &failure))
            return TRUE;
        gint64 now = g_get_monotonic_time();
        gboolean may_retry = error_is(failure, ERROR_CONNECTION) ? now < deadline : FALSE;
        if (watcher_must_end(failure) || (deadline && !may_retry))
            return error_move(error, &failure);
        watcher_note_trouble(watcher, failure);
        if (deadline)
            g_usleep(MILLISECONDS(RETRY_MILLISECONDS));
        else
            deadline = now + SECONDS(RETRY_SECONDS);
    }
}

/* The report */

static gboolean spool_differences(const Watcher *watcher, const WatchedTable *table,
                                  ChangeSink *sink, GError **error)
{
    g_autoptr(GString) position = g_string_new(NULL);
    g_autoptr(GString) identity = g_string_new(NULL);
    for (gboolean has_more = table->keys[KNOWN_DIFFERENT] > 0; has_more;) {
        g_autoptr(GPtrArray) changes =
            known_keys_list(watcher->known, &table->pair, KNOWN_DIFFERENT, position, error);
        if (!changes)
            return FALSE;
        for (guint i = 0; i < changes->len; i++) {
            Change *change = changes->pdata[i];
            change->pair = table->result->pair;
            change_identify(change, identity);
            if (!change_sink_add(sink, change, identity, error))
                return FALSE;
        }
        has_more = changes->len > 0;
    }
    return TRUE;
}

/* Fills in the table's result as a comparison would have. Unless the gate was passed, the table has
 * no verdict. */
static void fill_result(const Watcher *watcher, WatchedTable *table, gboolean is_passed)
{
    const Job *job = &watcher->catalogs->job;
    TableResult *result = watcher_reset_result(table);
    CompareResult *compare = &result->compare;
    g_auto(ChangeSink) sink = {.spool = job->spool, .leave_out = job->compare.leave_out};
    GError *failure = NULL;
    compare->is_done = is_passed && !table->needs_scan && !table->is_scanning;
    if (watched_table_has_failed(table))
        table_result_fail(result, g_error_copy(table->error));
    if (!compare->is_done)
        return;
    if (table->repair_error && table->keys[KNOWN_DIFFERENT] > 0)
        table_result_fail(result, g_error_copy(table->repair_error));
    if (!spool_differences(watcher, table, &sink, &failure))
        table_result_fail(result, failure);

    compare->counts = sink.counts;
    compare->counts.still_changing = watcher_count_pending(watcher, table);
    compare->last_scan = table->last_scan;
    compare->has_estimated_rows = !table->has_exact_rows;
    FOR_EACH_SIDE (side)
        compare->counts.rows[side] = watched_table_counts(table).rows[side];
}

Status watcher_pass_gate(Watcher *watcher, RunSummary *summary, GError **error)
{
    prepare(watcher);
    gboolean is_passed = run_rounds_with_retries(watcher, error);
    Job *job = &watcher->catalogs->job;
    job->session->summary = summary;
    is_passed &= spool_renew(&job->spool, is_passed ? error : NULL);
    for (guint i = 0; i < watcher->tables->len; i++) {
        WatchedTable *table = watcher->tables->pdata[i];
        if (table->definition)
            fill_result(watcher, table, is_passed);
    }
    if (is_passed && watcher->settings->compares_counters)
        is_passed = job_finish_counters(job, NULL, error);
    if (is_passed)
        job_find_key_ranges(job);

    Status least = drifts_have_open(job->tables.drifts) ? STATUS_DIFFERENT : STATUS_EQUAL;
    Status status = MAX(least, table_results_worst_status(job->tables.results));
    is_passed &= watcher_publish_final(watcher, is_passed ? status : STATUS_TROUBLE,
                                       is_passed ? error : NULL);
    is_passed &= job_report(job, *error, is_passed ? error : NULL);
    return is_passed ? status : STATUS_TROUBLE;
}
