#include "apply/apply.h"

#include "apply/attempt.h"
#include "apply/optimistic-insert.h"
#include "apply/table-lock.h"
#include "db/deadline.h"
#include "model/progress.h"
#include "preflight/safety-checks.h"
#include "script/backup.h"
#include "sql/batch.h"
#include "state/report-spool.h"
#include "util/error.h"

enum {
    MAX_TRIES = 3,
    PAUSE_MICROSECONDS = 100000
};

/* Protects the TableResults and the spools while several chunks are written at once. */
static GMutex results_lock;

Plan *apply_prepare(Repair *repair, ConnectionPair *connections, Spool *spool, GError **error)
{
    g_autoptr(Plan) plan = safety_check_plan(repair, connections, spool, error);
    guint planned = table_results_count_usable(repair->results);
    if (!plan || !backup_make_all(repair, &connections->side[TARGET], error))
        return NULL;
    if (table_results_count_usable(repair->results) < planned) {
        g_clear_pointer(&plan, plan_free);
        plan = safety_replan(repair, connections, spool, error);
    }
    progress_begin_changes("repairing", repair->results, repair->round);
    return g_steal_pointer(&plan);
}

WriteCase apply_describe_write(const Repair *repair, const TablePair *pair)
{
    return (WriteCase){.pair = pair,
                       .needs = repair->options.needs |
                                (table_pair_is_filtered(pair) ? NEED_FILTER : 0) |
                                (pair->side[SOURCE]->shards ? NEED_SHARDS : 0) |
                                (repair->preflight.has_side_effects ? NEED_SIDE_EFFECTS : 0),
                       .forced = repair->options.forced_writer,
                       .is_warehouse = batch_is_used(repair_dialect(repair))};
}

WriteCase apply_describe_chunk(const Repair *repair, const GPtrArray *chunk)
{
    WriteCase write = apply_describe_write(repair, step_group_first(chunk->pdata[0])->change->pair);
    write.facts = write_facts_of_pair(repair->preflight.write_facts, write.pair);
    write.chunk = chunk;
    write.side = repair->options.is_two_way ? server_name(&repair->servers[TARGET]) : NULL;
    write.connections = 1;
    return write;
}

/* The transaction */

static gboolean commit(Attempt *attempt, const RowCheck *row_check, GError **error)
{
    Connection *target = &attempt->applier->connections->side[TARGET];
    PendingCommit pending = {attempt->applier->repair, attempt->due, row_check, target};
    g_autoptr(GError) failure = NULL;
    if (!repair_before_commit(&pending, error))
        return FALSE;
    if (connection_execute(target, "commit", &failure))
        return repair_after_commit(&pending, TRUE, error);
    if (error_is(failure, ERROR_CONNECTION) || error_is(failure, ERROR_INTERRUPTED))
        attempt->may_have_committed = TRUE;
    else if (!repair_after_commit(&pending, FALSE, error))
        return FALSE;
    return error_move(error, &failure);
}

/* Rolls back, because new rows refer to rows of the chunk, and a foreign key would cascade to them.
 * The next round probes the dependencies again. */
static gboolean defer_chunk(Attempt *attempt, Connection *target, GError **error)
{
    g_ptr_array_extend(attempt->deferred, attempt->due, NULL, NULL);
    g_ptr_array_set_size(attempt->due, 0);
    return connection_execute(target, "rollback", error);
}

static gboolean write_checked(Attempt *attempt, GError **error)
{
    ConnectionPair *connections = attempt->applier->connections;
    Connection *target = &connections->side[TARGET];
    g_autoptr(RowCheck) row_check =
        row_check_new(attempt->chunk, attempt->applier->repair->undo != NULL);
    gboolean has_begun =
        attempt->applier->has_locked_rows ||
        (connection_pair_open(connections, error) && connection_execute(target, "begin", error));
    if (!has_begun || !attempt_write(attempt, row_check, error))
        return FALSE;
    return attempt->would_cascade ? defer_chunk(attempt, target, error)
                                  : commit(attempt, row_check, error);
}

/* Inserts without reading first, and verifies before COMMIT. */
static gboolean insert_optimistically(Attempt *attempt, GError **error)
{
    ConnectionPair *connections = attempt->applier->connections;
    Connection *target = &connections->side[TARGET];
    g_ptr_array_extend(attempt->due, (GPtrArray *)attempt->chunk, NULL, NULL);
    return connection_pair_open(connections, error) && connection_execute(target, "begin", error) &&
           attempt_send_due(attempt, error) &&
           optimistic_insert_verify(attempt->chunk, connections,
                                    apply_skips_source_reads(attempt->applier, attempt->chunk),
                                    error) &&
           commit(attempt, NULL, error);
}

/* Tries the chunk until it commits, or fails for a lasting reason. Every retry uses the checked
 * writer, whose row check also shows whether an unanswered COMMIT has succeeded. */
static gboolean write_with_retries(Attempt *attempt, gboolean is_optimistic, GError **error)
{
    for (gulong tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        gint64 start = g_get_monotonic_time();
        attempt_reset(attempt);
        if ((is_optimistic ? insert_optimistically : write_checked)(attempt, &failure))
            return TRUE;
        attempt_roll_back(attempt->applier);
        if (attempt->applier->has_locked_rows)
            return error_move(error, &failure);

        gboolean is_about_a_row = attempt_failed_on_a_row(failure);
        if (is_about_a_row && is_optimistic) {
            g_info("trying a chunk again, with a row check: %s", failure->message);
        } else if (is_about_a_row && !attempt->is_row_by_row) {
            /* One statement per row lets the error name the row. The cause may also be a row that
             * somebody has just inserted, which no lock prevents; the next row check finds it. */
            attempt->is_row_by_row = TRUE;
        } else if (tries < MAX_TRIES && attempt_is_worth_retrying(failure, start)) {
            g_info("trying a chunk again: %s", failure->message);
            g_usleep(tries * PAUSE_MICROSECONDS);
        } else {
            return error_move(error, &failure);
        }
        is_optimistic = FALSE;
    }
}

/* Bookkeeping */

void apply_count_change(const Applier *applier, const Change *change)
{
    TableResult *result = applier_result_of(applier, change);
    result->apply.written += change->copies;
    result->apply.deleted += change_effect(change) == CHANGE_DELETE ? change->copies : 0;
}

static void count_applied(const Applier *applier, const GPtrArray *groups)
{
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++)
            apply_count_change(applier, changes->pdata[i]);
    }
}

static void fail_table(TableResult *result, GError *failure)
{
    if (error_is(failure, ERROR_CONTENTION)) {
        error_prefix(&failure, "table \"%s\"", result->name);
        error_set_hint(&failure, "another transaction holds a lock; run the command again when it "
                                 "has ended");
    }
    table_result_fail(result, failure);
}

static gboolean mark_unwritten(const Applier *applier, const Change *change, GError **error)
{
    const Repair *repair = applier->repair;
    Side written = repair->servers[TARGET].is_swapped ? SOURCE : TARGET;
    return report_spool_mark_unwritten(
        applier->report, change, repair->options.is_two_way ? route_to(written) : ROUTE_ONE_WAY,
        error);
}

gboolean apply_skip(const Applier *applier, const GPtrArray *groups, GError **error)
{
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++)
            if (!mark_unwritten(applier, changes->pdata[i], error))
                return FALSE;
    }
    return TRUE;
}

gboolean apply_defer_change(const Applier *applier, const Change *change, GError **error)
{
    TableResult *result = applier_result_of(applier, change);
    gboolean added = FALSE;
    if (table_result_has_failed(result))
        return TRUE;
    g_autoptr(GString) identity = g_string_new(NULL);
    change_identify(change, identity);
    if (!spool_add(applier->deferred, change, identity, &added, error))
        return FALSE;
    repair_round(applier->repair, change->pair)->deferred +=
        added || change->pair->keyless ? change->copies : 0;
    return mark_unwritten(applier, change, error);
}

static gboolean defer_group(const Applier *applier, Plan *plan, const StepGroup *group,
                            GError **error)
{
    plan_drop(plan, group);
    for (guint i = 0; i < group->changes->len; i++)
        if (!apply_defer_change(applier, group->changes->pdata[i], error))
            return FALSE;
    return TRUE;
}

gboolean apply_defer(const Applier *applier, Plan *plan, const GPtrArray *groups, GError *failure,
                     GError **error)
{
    if (failure)
        fail_table(
            applier_result_of(applier, ((const StepGroup *)groups->pdata[0])->changes->pdata[0]),
            failure);
    for (guint i = 0; i < groups->len; i++)
        if (!defer_group(applier, plan, groups->pdata[i], error))
            return FALSE;
    return TRUE;
}

/* One chunk */

/* Adds to `live` the groups whose tables have not failed, and defers the others. */
static gboolean pick_live_groups(const Applier *applier, Plan *plan, const GPtrArray *chunk,
                                 GPtrArray *live, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&results_lock);
    for (guint i = 0; i < chunk->len; i++) {
        if (!apply_touches_failed_table(applier, chunk->pdata[i]))
            g_ptr_array_add(live, chunk->pdata[i]);
        else if (!defer_group(applier, plan, chunk->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

/* Confirming a checkpoint's differences may take a whole window of --run-time, each time. One chunk
 * is written even then, so that the windows make progress. */
static gboolean is_first_of_resumed_table(const Applier *applier, const GPtrArray *chunk)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&results_lock);
    const TableResult *result =
        applier_result_of(applier, step_group_first(chunk->pdata[0])->change);
    return result->compare.resumption.is_finished && table_result_committed(result) == 0;
}

gboolean apply_chunk_with(const Applier *applier, Plan *plan, const GPtrArray *chunk,
                          WriterKind writer, GError **error)
{
    g_autoptr(GPtrArray) live = g_ptr_array_sized_new(chunk->len);
    if (!pick_live_groups(applier, plan, chunk, live, error))
        return FALSE;
    if (live->len == 0)
        return TRUE;
    if (!is_first_of_resumed_table(applier, live) && !deadline_check(error))
        return FALSE;

    /* Only the checked writer can leave out a change that depends on a deferred one. */
    gboolean is_optimistic = writer == WRITER_OPTIMISTIC_INSERT;
    for (guint i = 0; i < live->len && is_optimistic; i++)
        is_optimistic = plan_allows(plan, live->pdata[i]);

    g_auto(Attempt) attempt;
    attempt_init(&attempt, applier, plan, live);
    if (apply_describe_chunk(applier->repair, live).facts->storage_without_rollback) {
        if (!table_lock_write(&attempt, error)) {
            count_applied(applier, attempt.due); /* such a chunk never runs beside others */
            return FALSE;
        }
    } else if (!write_with_retries(&attempt, is_optimistic, error)) {
        return FALSE;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&results_lock);
    count_applied(applier, attempt.due);
    if (attempt.may_have_committed)
        count_applied(applier, attempt.done);
    else if (!apply_skip(applier, attempt.done, error))
        return FALSE;
    return apply_defer(applier, plan, attempt.deferred, NULL, error);
}

gboolean apply_chunk(const Applier *applier, Plan *plan, const GPtrArray *chunk, GError **error)
{
    if (chunk->len == 0)
        return TRUE;
    WriteCase write = apply_describe_chunk(applier->repair, chunk);
    Writer writer;
    return choose_writer_and_log(&write, applier->repair->results->pdata[write.pair->id], &writer,
                                 error) &&
           apply_chunk_with(applier, plan, chunk, writer.kind, error);
}
