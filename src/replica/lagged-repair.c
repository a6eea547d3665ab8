#include "replica/lagged-repair.h"

#include "apply/apply.h"
#include "apply/attempt.h"
#include "replica/history.h"
#include "replica/observation.h"
#include "replica/refresh.h"
#include "state/report-spool.h"

enum {
    BUSY_ROWS = 500, /* that share a barrier */
    SETTLE_MICROSECONDS = 2000,
    STEPS_PER_ROW = 200, /* before the next row gets its turn */
    WATCH_MICROSECONDS = 10000,
};

struct LaggedRepair {
    Repair repair; /* a copy without the commit hook of the source lock */
    Applier applier;
    Plan *plan;
    Replica *replica;

    GPtrArray *busy; /* StepGroups of one change each */
    gsize busy_bytes;
    gboolean is_awaited; /* a later group depends on one of them */
};

LaggedRepair *lagged_repair_new(const Applier *applier, Plan *plan)
{
    LaggedRepair *self = g_new(LaggedRepair, 1);
    *self = (LaggedRepair){.repair = *applier->repair,
                           .applier = *applier,
                           .plan = plan,
                           .replica = source_lock_replica(applier->repair->source_lock),
                           .busy = g_ptr_array_new_with_free_func(step_group_free)};
    self->repair.hooks[HOOK_SOURCE_LOCK] = (CommitHooks){0};
    self->applier.repair = &self->repair;
    return self;
}

void lagged_repair_free(LaggedRepair *repair)
{
    g_ptr_array_unref(repair->busy);
    g_free(repair);
}

/* Leaves groups for the next round, and takes ownership of `failure`, which may be NULL. It fails
 * their table unless the applier may have caused it. */
static gboolean defer(const LaggedRepair *self, const GPtrArray *groups, GError *failure,
                      GError **error)
{
    if (repair_must_end(failure))
        return error_move(error, &failure);
    if (groups->len == 0 || error_is(failure, ERROR_CONTENTION))
        g_clear_error(&failure);
    return apply_defer(&self->applier, self->plan, groups, failure, error);
}

/* One busy row */

static Connection *target_of(const LaggedRepair *self)
{
    return &self->applier.connections->side[TARGET];
}

/* Locks and reads the target's row, in the caller's transaction. One row is locked at a time, so
 * the applier cannot become the victim of a deadlock. */
static GArray *lock_row(const LaggedRepair *self, const StepGroup *group, GError **error)
{
    g_autoptr(GArray) rows = row_read_new();
    row_read_add(rows, group->changes->pdata[0]);
    return row_read_run(rows, target_of(self), (RowReadQuery){.locking = TRUE}, error)
               ? g_steal_pointer(&rows)
               : NULL;
}

/* Makes the locked row what `rows` has as the source's, and commits. Leaves `*is_done` FALSE if
 * that is not the kind of change that was planned. */
static gboolean write_locked(const LaggedRepair *self, const StepGroup *group, const RowPair *rows,
                             gboolean *is_done, GError **error)
{
    g_autoptr(StepGroup) refreshed = refresh_group(group, rows);
    g_autoptr(GPtrArray) chunk = g_ptr_array_new();
    Applier applier = self->applier;
    if (!refreshed)
        return TRUE;
    g_ptr_array_add(chunk, refreshed);
    applier.has_locked_rows = TRUE;
    return (*is_done = apply_chunk(&applier, self->plan, chunk, error)) &&
           report_spool_set_rows(applier.report, step_group_first(refreshed)->change, error);
}

/* Ends the row's transaction, and takes ownership of `failure`, which may be NULL. A busy row may
 * violate a constraint, or be locked, only for the moment. So such a failure is forgotten. */
static gboolean end_row(const LaggedRepair *self, const StepGroup *group, GError *failure,
                        GError **error)
{
    attempt_roll_back(&self->applier);
    if (!failure)
        return TRUE;
    if (repair_must_end(failure))
        return error_move(error, &failure);
    if (error_is(failure, ERROR_CONSTRAINT) || error_is(failure, ERROR_CONTENTION) ||
        error_is(failure, ERROR_LOCK_LOST)) {
        g_info("a busy row could not be written: %s", failure->message);
        g_error_free(failure);
    } else {
        table_result_fail(applier_result_of(&self->applier, group->changes->pdata[0]), failure);
    }
    return TRUE;
}

static GPtrArray *list_changes(const GPtrArray *groups)
{
    GPtrArray *changes = g_ptr_array_new();
    for (guint i = 0; i < groups->len; i++)
        g_ptr_array_extend(changes, ((const StepGroup *)groups->pdata[i])->changes, NULL, NULL);
    return changes;
}

static GArray *list_rows(const GPtrArray *groups)
{
    g_autoptr(GPtrArray) changes = list_changes(groups);
    return row_read_new_for(changes);
}

/* Busy rows when rows are logged */

/* Reads the source's rows until a barrier has passed, and notes those that were ever absent. The
 * insert of such a row may be in transit. */
static gboolean watch_source(const LaggedRepair *self, GArray *rows, gboolean *was_absent,
                             GError **error)
{
    Connection *source = &replica_connections(self->replica)->side[SOURCE];
    g_autoptr(Barrier) barrier = NULL;
    gboolean has_passed = TRUE;
    for (guint i = 0; i < rows->len; i++)
        has_passed &= g_array_index(rows, RowPair, i).change->kind != CHANGE_INSERT;
    for (;; g_usleep(WATCH_MICROSECONDS)) {
        if (!connection_open(source, error) ||
            !row_read_run(rows, source, (RowReadQuery){0}, error))
            return FALSE;
        for (guint i = 0; i < rows->len; i++)
            was_absent[i] |= g_array_index(rows, RowPair, i).held[SOURCE] == 0;
        if (has_passed)
            return TRUE;
        if ((!barrier && !(barrier = barrier_start(self->replica, error))) ||
            !barrier_poll(barrier, &has_passed, error))
            return FALSE;
    }
}

static gboolean write_from_source(const LaggedRepair *self, const StepGroup *group,
                                  const RowPair *source, gboolean *is_done, GError **error)
{
    g_autoptr(GArray) locked = NULL;
    if (!connection_open(target_of(self), error) ||
        !connection_execute(target_of(self), "begin", error) ||
        !(locked = lock_row(self, group, error)))
        return FALSE;
    RowPair rows = g_array_index(locked, RowPair, 0);
    rows.row[SOURCE] = source->row[SOURCE];
    rows.held[SOURCE] = source->held[SOURCE];
    if (rows.change->kind == CHANGE_INSERT)
        return write_locked(self, group, &rows, is_done, error);
    g_autoptr(Row) merged = rows.row[SOURCE] = observation_merge_update(&rows);
    return !merged || write_locked(self, group, &rows, is_done, error);
}

static gboolean write_busy_rows(const LaggedRepair *self, gboolean *is_done, GError **error)
{
    g_autoptr(GArray) rows = list_rows(self->busy);
    g_autofree gboolean *was_absent = g_new0(gboolean, rows->len);
    if (!watch_source(self, rows, was_absent, error))
        return FALSE;
    for (guint i = 0; i < rows->len; i++) {
        GError *failure = NULL;
        if (was_absent[i])
            continue;
        write_from_source(self, self->busy->pdata[i], &g_array_index(rows, RowPair, i), &is_done[i],
                          &failure);
        if (!end_row(self, self->busy->pdata[i], failure, error))
            return FALSE;
    }
    return TRUE;
}

/* Busy rows when statements are logged */

typedef struct {
    History *history;
    const HistorySpan *span;
} SpanCheck;

/* No lock keeps the applier from passing statements about a row that is missing. So an insert is
 * committed only if the replica had not left the span by the time that the row was there. */
static gboolean check_span(gpointer data, G_GNUC_UNUSED const PendingCommit *commit, GError **error)
{
    const SpanCheck *check = data;
    guint64 position = 0;
    g_usleep(SETTLE_MICROSECONDS);
    return history_locate_replica(check->history, &position, error) &&
           (position <= check->span->to ||
            error_set(error, ERROR_LOCK_LOST, "the replica has moved on"));
}

/* Holds the applier at a position where the row's values are known. Sets `*span` to NULL if the
 * replica rests elsewhere, or does not get to one soon. */
static gboolean step_to_span(const LaggedRepair *self, History *history, guint index,
                             const HistorySpan **span, guint64 *position, GError **error)
{
    const Change *change = step_group_first(self->busy->pdata[index])->change;
    for (guint step = 0; step < STEPS_PER_ROW && !history_is_over(history); step++) {
        guint64 before = *position;
        if (!history_step_replica(history, target_of(self), change, position, error))
            return FALSE;
        if ((*span = history_find(history, index, *position)) || *position == before)
            break;
    }
    return TRUE;
}

/* A missing row cannot hold the applier. If it has to be inserted with inexact values, the next
 * round corrects them. */
static gboolean write_from_history(LaggedRepair *self, History *history, guint index,
                                   gboolean *is_done, GError **error)
{
    const StepGroup *group = self->busy->pdata[index];
    SpanCheck check = {history, NULL};
    guint64 position = 0;
    if (!step_to_span(self, history, index, &check.span, &position, error))
        return FALSE;
    if (!check.span && step_group_first(group)->kind == CHANGE_INSERT &&
        history_is_sparse(history, index))
        check.span = history_find_lasting(history, index, position);
    if (!check.span)
        return TRUE;
    g_autoptr(GArray) locked = lock_row(self, group, error);
    if (!locked)
        return FALSE;
    RowPair rows = history_pair_with(check.span, &g_array_index(locked, RowPair, 0));
    if (rows.held[TARGET] == 0)
        self->repair.hooks[HOOK_SOURCE_LOCK] = (CommitHooks){check_span, NULL, &check};
    gboolean is_written = write_locked(self, group, &rows, is_done, error);
    self->repair.hooks[HOOK_SOURCE_LOCK] = (CommitHooks){0};
    return is_written;
}

static gboolean write_busy_rows_exactly(LaggedRepair *self, gboolean *is_done, GError **error)
{
    g_autoptr(GPtrArray) changes = list_changes(self->busy);
    g_autoptr(History) history =
        history_record(self->replica, self->repair.source_lock, changes, error);
    for (gboolean has_open = TRUE; history && has_open && !history_is_over(history);) {
        has_open = FALSE;
        for (guint i = 0; i < changes->len && !history_is_over(history); i++) {
            GError *failure = NULL;
            if (is_done[i] || apply_touches_failed_table(&self->applier, self->busy->pdata[i]))
                continue;
            write_from_history(self, history, i, &is_done[i], &failure);
            if (!end_row(self, self->busy->pdata[i], failure, error))
                return FALSE;
            has_open |= !is_done[i];
        }
        guint64 position = 0;
        if (!history_locate_replica(history, &position, error))
            return FALSE;
    }
    return history != NULL;
}

static gboolean write_busy(LaggedRepair *self, gboolean *is_done, GError **error)
{
    gboolean is_exact = FALSE;
    if (!replica_has_had_statements(self->replica, &is_exact, error) ||
        (is_exact && !history_is_possible(self->replica, &is_exact, error)))
        return FALSE;
    return is_exact ? write_busy_rows_exactly(self, is_done, error)
                    : write_busy_rows(self, is_done, error);
}

gboolean lagged_repair_flush(LaggedRepair *repair, GError **error)
{
    g_autofree gboolean *is_done = g_new0(gboolean, repair->busy->len);
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    GError *failure = NULL;
    if (repair->busy->len == 0)
        return TRUE;
    write_busy(repair, is_done, &failure);
    for (guint i = 0; i < repair->busy->len; i++)
        if (!is_done[i])
            g_ptr_array_add(left, repair->busy->pdata[i]);
    gboolean is_deferred = defer(repair, left, failure, error);
    g_ptr_array_set_size(repair->busy, 0);
    repair->busy_bytes = 0;
    repair->is_awaited = FALSE;
    return is_deferred;
}

/* Chunks */

static gboolean write_quiet(const LaggedRepair *self, GPtrArray *groups, GError **error)
{
    GError *failure = NULL;
    gboolean succeeded = apply_chunk(&self->applier, self->plan, groups, &failure) ||
                         defer(self, groups, failure, error);
    g_ptr_array_set_size(groups, 0);
    return succeeded;
}

static gboolean is_busy(const StepGroup *group, const RowPair *rows)
{
    return refresh_is_possible(group) && table_pair_has_enforced_key(rows->change->pair) &&
           !(row_pair_is_unchanged(rows, SOURCE) && row_pair_is_unchanged(rows, TARGET));
}

gboolean lagged_repair_add_chunk(LaggedRepair *repair, GPtrArray *chunk, GError **error)
{
    ConnectionPair *connections = repair->applier.connections;
    g_autoptr(GArray) rows = list_rows(chunk);
    g_autoptr(GPtrArray) quiet = g_ptr_array_new();
    GError *failure = NULL;
    if (!replica_pace(repair->replica, &failure) || !connection_pair_open(connections, &failure) ||
        !row_read_run(rows, &connections->side[TARGET], (RowReadQuery){0}, &failure) ||
        !row_read_run(rows, &connections->side[SOURCE], (RowReadQuery){0}, &failure))
        return defer(repair, chunk, failure, error);

    for (guint i = 0, row = 0; i < chunk->len;) {
        StepGroup *group = chunk->pdata[i];
        if (repair->is_awaited && group->needs && group->needs->len > 0 &&
            !(write_quiet(repair, quiet, error) && lagged_repair_flush(repair, error)))
            return FALSE;
        if (is_busy(group, &g_array_index(rows, RowPair, row))) {
            repair->is_awaited |= group->is_needed;
            repair->busy_bytes += change_size(group->changes->pdata[0]);
            g_ptr_array_add(repair->busy, g_ptr_array_steal_index(chunk, i));
        } else {
            g_ptr_array_add(quiet, chunk->pdata[i++]);
        }
        row += group->changes->len;
    }
    return write_quiet(repair, quiet, error) &&
           ((repair->busy->len < BUSY_ROWS && repair->busy_bytes < HISTORY_BYTES) ||
            lagged_repair_flush(repair, error));
}
