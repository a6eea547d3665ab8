/* Tells the user what a watch knows: the rows, the status line and the file of --metrics. */
#include "watch/watcher.h"

#include "report/progress-line.h"
#include "util/error.h"
#include "watch/wakeup.h"

enum {
    BUFFERED_BYTES = 64 << 10
};

static gint64 seconds_now(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

static const LiveFormat *live_format(const Watcher *watcher)
{
    return watcher->settings->verbosity >= 0 ? watcher->settings->format->live : NULL;
}

/* At the gate a closed pipe is no error, because the exit status is still wanted. */
static gboolean flush(Watcher *watcher, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (watcher->output->len == 0)
        return TRUE;
    progress_line_make_way(stdout);
    if (report_flush(watcher->output, stdout, &failure))
        return TRUE;
    g_string_truncate(watcher->output, 0);
    return (watcher->is_at_gate && error_is(failure, ERROR_BROKEN_PIPE)) ||
           error_move(error, &failure);
}

gboolean watcher_print_row(Watcher *watcher, const WatchedTable *table, const Change *change,
                           gboolean is_healed, GError **error)
{
    const Settings *settings = watcher->settings;
    const LiveFormat *format = live_format(watcher);
    if (!format || settings->summary_only || settings->compare.leave_out[change->kind])
        return TRUE;
    g_autoptr(Change) shown = g_memdup2(change, sizeof *change);
    shown->expected = NULL;
    FOR_EACH_SIDE (side)
        shown->row[side] = row_copy(change->row[side]);
    change_unwrap_large_objects(shown);

    const char *target = table->pair.side[TARGET]->label;
    TableResult names = {.name = table->result->name, .pair = table->result->pair};
    names.target_name = g_str_equal(target, names.name) ? NULL : (char *)target;
    Terminal terminal = terminal_of(stdout, settings->color);
    (is_healed ? format->write_healed : format->write_confirmed)(shown, &names, seconds_now(),
                                                                 &terminal, watcher->output);
    return watcher->output->len < BUFFERED_BYTES || flush(watcher, error);
}

/* The status */

static Verdict verdict_of(const Watcher *watcher, const WatchedTable *table, gboolean is_final)
{
    if (is_final)
        return table_result_verdict(table->result);
    Verdict verdict = watched_table_verdict(table);
    return verdict == VERDICT_EQUAL && watcher->trouble ? VERDICT_UNSETTLED : verdict;
}

/* A known difference says more than a table that cannot be judged at present. */
static Verdict worse_of(Verdict a, Verdict b)
{
    static const Verdict order[] = {VERDICT_FAILED, VERDICT_DIFFERENT, VERDICT_UNSETTLED};
    b = b == VERDICT_MISSING ? VERDICT_DIFFERENT : b;
    for (guint i = 0; i < G_N_ELEMENTS(order); i++)
        if (a == order[i] || b == order[i])
            return order[i];
    return VERDICT_EQUAL;
}

static char *explain_table(const WatchedTable *table)
{
    const TableResult *result = table->result;
    if (!table->definition && table_result_has_failed(result))
        return g_strdup(((const GError *)result->errors->pdata[0])->message);
    if (!table->definition)
        return g_strdup_printf("the target has no table for \"%s\"", result->name);
    if (watched_table_has_failed(table))
        return g_strdup(table->error->message);
    if (table->is_stale)
        return g_strdup_printf("scanning \"%s\": %s", result->name, table->stale_reason);
    if (drifts_have_open(result->schema.drifts))
        return g_strdup_printf("the definitions of \"%s\" differ", result->name);
    return NULL;
}

/* The caller must free the status's reason. */
static LiveStatus find_status(const Watcher *watcher, gboolean is_final)
{
    LiveStatus status = {.tables = watcher->tables->len,
                         .pending = watcher_count_pending(watcher, NULL),
                         .reason = watcher->trouble ? g_strdup(watcher->trouble->message) : NULL,
                         .is_final = is_final};
    if (drifts_have_open(watcher->catalogs->job.tables.drifts))
        status.verdict = VERDICT_DIFFERENT;
    for (guint i = 0; i < watcher->tables->len; i++) {
        const WatchedTable *table = watcher->tables->pdata[i];
        Verdict verdict = verdict_of(watcher, table, is_final);
        status.verdict = worse_of(status.verdict, verdict);
        status.equal_tables += verdict_status(verdict) == STATUS_EQUAL;
        status.differing += diff_counts_total(&table->differences);
        status.unsettled +=
            is_final ? table->result->compare.counts.still_changing : table->keys[KNOWN_UNSETTLED];
        if (!status.reason && !is_final)
            status.reason = explain_table(table);
        if (!table->is_logged && table->checked_at && !is_final)
            status.as_of = status.as_of ? MIN(status.as_of, table->checked_at) : table->checked_at;
    }
    return status;
}

/* Metrics that cannot be written expire, which raises the alert. The watch itself goes on. */
static void write_metrics(Watcher *watcher, Status status, gboolean is_final)
{
    g_autoptr(GError) failure = NULL;
    if (!watcher->metrics)
        return;
    for (guint i = 0; i < watcher->tables->len; i++) {
        const WatchedTable *table = watcher->tables->pdata[i];
        Verdict verdict = verdict_of(watcher, table, is_final);
        TableMetrics line = {.table = table->result->name,
                             .verdict = table->has_compared || is_final ? verdict_name(verdict)
                                                                        : "pending",
                             .differing = diff_counts_total(&table->differences),
                             .pending = watcher_count_pending(watcher, table),
                             .checked_at = table->checked_at};
        metrics_add(watcher->metrics, &line);
    }
    if (!metrics_write(watcher->metrics, status, &failure))
        g_warning("%s", failure->message);
    watcher->next_metrics = g_get_monotonic_time() + SECONDS(METRICS_SECONDS);
}

static void print_status(const Watcher *watcher, const LiveStatus *status)
{
    Terminal terminal = terminal_of(stdout, watcher->settings->color);
    if (live_format(watcher))
        live_format(watcher)->write_status(status, seconds_now(), &terminal, watcher->output);
}

/* The number of pending keys changes all the time, so it is no part of the state. The metrics are
 * written first, for a program that reads them when it sees the status. */
gboolean watcher_publish(Watcher *watcher, GError **error)
{
    gboolean has_compared = TRUE;
    for (guint i = 0; i < watcher->tables->len; i++) {
        WatchedTable *table = watcher->tables->pdata[i];
        watched_table_update(table);
        has_compared &= table->has_compared;
    }
    LiveStatus status = find_status(watcher, FALSE);
    g_autofree char *reason = (char *)status.reason;
    g_autofree char *state = g_strdup_printf(
        "%d %u %u %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %s",
        status.verdict, status.tables, status.equal_tables, status.differing, status.unsettled,
        status.as_of, reason ? reason : "");
    gboolean has_changed =
        (watcher->last_status || has_compared) && g_strcmp0(state, watcher->last_status) != 0;
    if (has_changed || g_get_monotonic_time() >= watcher->next_metrics)
        write_metrics(watcher, watcher->trouble ? STATUS_TROUBLE : verdict_status(status.verdict),
                      FALSE);
    if (has_changed) {
        print_status(watcher, &status);
        g_free(watcher->last_status);
        watcher->last_status = g_steal_pointer(&state);
    }
    return flush(watcher, error);
}

gboolean watcher_publish_final(Watcher *watcher, Status status, GError **error)
{
    LiveStatus live = find_status(watcher, TRUE);
    g_autofree char *reason = (char *)live.reason;
    write_metrics(watcher, status, TRUE);
    print_status(watcher, &live);
    return flush(watcher, error);
}
