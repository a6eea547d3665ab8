/* --repair hands the lasting differences to the stages of apply, which check, write and verify them
 * as usual. The limit on deletes counts all that the watch has deleted from a table, so that many
 * small repairs cannot do what one large repair may not. */
#include "watch/watcher.h"

#include "report/message.h"
#include "util/error.h"
#include "util/text.h"
#include "watch/wakeup.h"

enum {
    QUIET_MILLISECONDS = 300, /* without a new difference, so that related ones go together */
    OVERDUE_SECONDS = 10      /* after which a repair no longer waits for that */
};

TableResult *watcher_reset_result(WatchedTable *table)
{
    TableResult *result = table->result;
    g_ptr_array_set_size(result->errors, 0);
    g_free(result->apply.version_before);
    result->apply = (ApplyResult){0};
    result->compare = (CompareResult){.is_done = TRUE};
    return result;
}

/* The safety checks must see all that a scan has found, so a table waits until that is decided. */
static gboolean is_due(const Watcher *watcher, const WatchedTable *table, gint64 now)
{
    guint64 changes = 0;
    FOR_EACH_CHANGE_KIND (kind)
        changes +=
            watcher->settings->compare.leave_out[kind] ? 0 : table->differences.changes[kind];
    if (changes == 0 || table->is_stale || table->keys[KNOWN_CANDIDATE] > 0)
        return FALSE;
    if (watcher->is_at_gate)
        return TRUE;
    gboolean is_quiet = now >= watcher->confirmed + MILLISECONDS(QUIET_MILLISECONDS);
    return now >= table->earliest_repair + (is_quiet ? 0 : SECONDS(OVERDUE_SECONDS));
}

/* A scan that leads to deletes makes sure that no damaged index hides the rows from the source.
 * Comparing the keys again does the same. */
static gboolean check_deletes(const Watcher *watcher, const TablePair *pair, GError **error)
{
    const Job *job = &watcher->catalogs->job;
    if (spool_count(job->spool, pair, CHANGE_DELETE) == 0)
        return TRUE;
    g_autoptr(Spool) again = spool_new(error);
    DiffCounts counts = {0};
    return again && compare_keys_again(pair, watcher->connections, &job->compare, job->spool, again,
                                       &counts, error);
}

/* Spools the table's differences, and fills in its result as a comparison would have. The source's
 * rows are left at zero, so that the safety checks ask the server whether it is empty. */
static void prepare_table(Watcher *watcher, WatchedTable *table)
{
    const Job *job = &watcher->catalogs->job;
    TableResult *result = table->result;
    g_auto(ChangeSink) sink = {
        .spool = job->spool, .leave_out = job->compare.leave_out, .for_repair = TRUE};
    GError *failure = NULL;
    if (!watcher_review(watcher, table, &sink, &failure) ||
        !check_deletes(watcher, result->pair, &failure))
        table_result_fail(result, failure);
    result->compare.counts = sink.counts;
    result->compare.counts.rows[TARGET] = watched_table_counts(table).rows[TARGET] + table->deleted;
}

/* apply may also write to a table that had no differences, as after a trigger has fired. */
static void record_repair(const Watcher *watcher, WatchedTable *table, const GError *trouble)
{
    const TableResult *result = table->result;
    const GError *failure = table_result_has_failed(result) ? result->errors->pdata[0] : trouble;
    table->deleted = result->apply.deleted;
    table->is_backed_up = result->apply.is_backed_up;
    if (result->apply.written > 0)
        g_message("repaired %" G_GUINT64_FORMAT " row%s of \"%s\"", result->apply.written,
                  text_plural(result->apply.written), result->name);
    if (diff_counts_total(&result->compare.counts) == 0 && !table_result_has_failed(result))
        return;

    gboolean is_new = failure && (!table->repair_error ||
                                  !g_str_equal(failure->message, table->repair_error->message));
    if (is_new && !watcher->is_at_gate)
        message_show_error(failure);
    g_clear_error(&table->repair_error);
    table->repair_error = failure ? g_error_copy(failure) : NULL;
    table->repair_failures = failure ? table->repair_failures + 1 : 0;
    table->earliest_repair =
        g_get_monotonic_time() + watched_table_backoff(MAX(table->repair_failures, 1));
    table->next_review = 0;
}

gboolean watcher_repair(Watcher *watcher, GError **error)
{
    if (watcher->settings->command != COMMAND_APPLY || watcher->needs_reload)
        return TRUE;
    Job *job = &watcher->catalogs->job;
    g_autoptr(GPtrArray) usable = g_ptr_array_new();
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    for (guint i = 0; i < watcher->tables->len; i++) {
        WatchedTable *table = watcher->tables->pdata[i];
        if (table->definition)
            g_ptr_array_add(usable, table);
        if (is_due(watcher, table, g_get_monotonic_time()))
            g_ptr_array_add(due, table);
    }
    if (due->len == 0)
        return TRUE;
    if (!spool_renew(&job->spool, error))
        return FALSE;
    for (guint i = 0; i < usable->len; i++) {
        WatchedTable *table = usable->pdata[i];
        ApplyResult *apply = &watcher_reset_result(table)->apply;
        apply->deleted = table->deleted;
        apply->is_backed_up = table->is_backed_up;
    }
    for (guint i = 0; i < due->len; i++)
        prepare_table(watcher, due->pdata[i]);

    g_autoptr(GError) trouble = NULL;
    job_apply_changes(job, &trouble);
    for (guint i = 0; i < usable->len; i++)
        record_repair(watcher, usable->pdata[i], trouble);
    if (watcher_must_end(trouble) || error_is(trouble, ERROR_CONNECTION))
        return error_move(error, &trouble);
    return watcher_review_due(watcher, error);
}
