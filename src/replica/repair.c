#include "replica/repair.h"

#include "apply/transaction.h"
#include "model/progress.h"
#include "replica/checks.h"
#include "replica/lagged-repair.h"
#include "replica/recheck.h"
#include "replica/refresh.h"
#include "state/report-spool.h"

enum {
    TRIES_BEFORE_SPLITTING = 2,
    FEWEST_TRIES = 3,
    RETRY_MICROSECONDS = 2 * G_USEC_PER_SEC,
    PAUSE_MICROSECONDS = 2000,
};

/* Consecutive groups of one chunk, which are written under one lock. */
typedef struct {
    const Applier *applier;
    Plan *plan;
    StepGroup *const *groups;
    guint count;
} Batch;

static gboolean is_as_planned(const StepGroup *group, const RowPair *row_pairs)
{
    for (const RowPair *row_pair = row_pairs; row_pair < row_pairs + group->changes->len;
         row_pair++)
        if (!source_lock_covers(row_pair) || !row_pair_is_unchanged(row_pair, SOURCE) ||
            !row_pair_is_unchanged(row_pair, TARGET))
            return FALSE;
    return TRUE;
}

/* One try at one batch */

typedef struct {
    GPtrArray *to_write, *deferred; /* these do not own their StepGroups */
    GPtrArray *refreshed;           /* owns the groups in `to_write` that are not the batch's */
} Triage;

static void triage_release(Triage *triage)
{
    g_ptr_array_unref(triage->to_write);
    g_ptr_array_unref(triage->deferred);
    g_ptr_array_unref(triage->refreshed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Triage, triage_release)

static void triage_groups(const Batch *batch, const RowPair *row_pairs, gboolean may_refresh,
                          Triage *triage)
{
    for (guint i = 0; i < batch->count; i++) {
        StepGroup *group = batch->groups[i];
        StepGroup *refreshed = NULL;
        if (is_as_planned(group, row_pairs)) {
            g_ptr_array_add(triage->to_write, group);
        } else if (may_refresh && (refreshed = refresh_group(group, row_pairs))) {
            g_ptr_array_add(triage->refreshed, refreshed);
            g_ptr_array_add(triage->to_write, refreshed);
        } else {
            plan_drop(batch->plan, group);
            g_ptr_array_add(triage->deferred, group);
        }
        row_pairs += group->changes->len;
    }
}

static gboolean report_refreshed(const Applier *applier, const GPtrArray *groups, GError **error)
{
    for (guint i = 0; i < groups->len; i++)
        if (!report_spool_set_rows(applier->report, step_group_first(groups->pdata[i])->change,
                                   error))
            return FALSE;
    return TRUE;
}

/* Refreshed values may violate a constraint that the planned ones would not. `*may_refresh` is then
 * cleared for the next try. */
static gboolean try_batch(const Batch *batch, gboolean *may_refresh, GError **error)
{
    const Applier *applier = batch->applier;
    SourceLock *lock = applier->repair->source_lock;
    g_autoptr(GArray) rows = row_read_new();
    for (guint g = 0; g < batch->count; g++)
        for (guint i = 0; i < batch->groups[g]->changes->len; i++)
            row_read_add(rows, batch->groups[g]->changes->pdata[i]);
    if (!source_lock_take(lock, rows, error))
        return FALSE;

    g_auto(Triage) triage = {g_ptr_array_new(), g_ptr_array_new(),
                             g_ptr_array_new_with_free_func(step_group_free)};
    g_autoptr(GError) failure = NULL;
    triage_groups(batch, &g_array_index(rows, RowPair, 0), *may_refresh, &triage);
    apply_chunk(applier, batch->plan, triage.to_write, &failure);
    source_lock_release(lock, NULL);
    if (!failure)
        return report_refreshed(applier, triage.refreshed, error) &&
               apply_defer(applier, batch->plan, triage.deferred, NULL, error);

    gboolean may_be_from_refresh = error_is(failure, ERROR_CONSTRAINT) && triage.refreshed->len > 0;
    *may_refresh &= !may_be_from_refresh;
    if (may_be_from_refresh || error_is(failure, ERROR_CONTENTION))
        failure->code = ERROR_LOCK_LOST;
    return error_move(error, &failure);
}

/* Retrying */

/* Waits until a barrier passes quickly. Otherwise the lock would time out, and block the
 * application for nothing. If the replica has begun to lag, the next round repairs the rows. */
static gboolean await_quick_replica(const Applier *applier, GError **error)
{
    SourceLock *lock = applier->repair->source_lock;
    Replica *replica = source_lock_replica(lock);
    if (!replica_pace(replica, error) || !connection_pair_open(applier->connections, error))
        return FALSE;
    gint64 deadline = g_get_monotonic_time() + replica_timeout(replica);
    do {
        gboolean is_quick = FALSE;
        if (!source_lock_test_barrier(lock, &is_quick, error))
            return FALSE;
        if (is_quick)
            return TRUE;
        if (replica_was_lagging(replica))
            return error_set(error, ERROR_LOCK_LOST, "the replica has fallen behind");
    } while (g_get_monotonic_time() < deadline);
    error_set(error, ERROR_REFUSED, "the replica stays too far behind to be repaired");
    error_set_detail(error, "as it also takes writes, it must catch up within a second, while the "
                            "source's rows are locked");
    return error_set_hint(error,
                          "turn off any replication delay during the repair, or try again when "
                          "the source is less busy");
}

static gboolean is_lagging(const Repair *repair)
{
    return replica_was_lagging(source_lock_replica(repair->source_lock));
}

static gboolean try_repeatedly(const Batch *batch, GError **error)
{
    gboolean may_refresh = TRUE;
    gint64 deadline = g_get_monotonic_time() + RETRY_MICROSECONDS;
    for (gulong tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        if (await_quick_replica(batch->applier, &failure) &&
            try_batch(batch, &may_refresh, &failure))
            return TRUE;
        gboolean is_enough = batch->count > 1
                                 ? tries >= TRIES_BEFORE_SPLITTING
                                 : tries >= FEWEST_TRIES && g_get_monotonic_time() > deadline;
        if (!error_is(failure, ERROR_LOCK_LOST) || is_enough || is_lagging(batch->applier->repair))
            return error_move(error, &failure);
        g_info("locking the source's rows again: %s", failure->message);
        g_usleep(tries * PAUSE_MICROSECONDS);
    }
}

static void warn_of_group(const StepGroup *group, const GError *cause)
{
    const Change *change = group->changes->pdata[0];
    g_autofree char *key = change_describe_key(change);
    if (group->changes->len > 1)
        g_warning("leaving a cycle of %u rows, among them one of \"%s\" (%s), which could not be "
                  "locked and written in time: %s",
                  group->changes->len, change->pair->name, key, cause->message);
    else
        g_warning("leaving a row of \"%s\" (%s), which could not be locked and written in time: %s",
                  change->pair->name, key, cause->message);
}

/* Takes ownership of `failure`, which may be NULL. */
static gboolean defer_batch(const Batch *batch, GError *failure, GError **error)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    for (guint i = 0; i < batch->count; i++)
        g_ptr_array_add(groups, batch->groups[i]);
    return apply_defer(batch->applier, batch->plan, groups, failure, error);
}

static gboolean has_failed(const Batch *batch)
{
    const TablePair *pair = step_group_first(batch->groups[0])->change->pair;
    return table_result_has_failed(batch->applier->repair->results->pdata[pair->id]);
}

/* Batches halve when a lock times out, and grow again after each one that is done. */
static gboolean apply_in_batches(const Applier *applier, Plan *plan, const GPtrArray *chunk,
                                 guint *size, GError **error)
{
    for (guint next = 0; next < chunk->len;) {
        Batch batch = {applier, plan, (StepGroup *const *)chunk->pdata + next,
                       MIN(*size, chunk->len - next)};
        g_autoptr(GError) failure = NULL;
        gboolean is_done = !has_failed(&batch) && try_repeatedly(&batch, &failure);
        if (repair_must_end(failure))
            return error_move(error, &failure);
        if (error_is(failure, ERROR_LOCK_LOST) && is_lagging(applier->repair))
            g_clear_error(&failure);
        if (error_is(failure, ERROR_LOCK_LOST) && batch.count > 1) {
            *size = batch.count / 2;
            continue;
        }
        if (failure && error_is(failure, ERROR_LOCK_LOST)) {
            warn_of_group(batch.groups[0], failure);
            g_clear_error(&failure);
        }
        if (!is_done && !defer_batch(&batch, g_steal_pointer(&failure), error))
            return FALSE;
        *size = MIN(*size + *size / 2 + 1, SOURCE_LOCK_KEYS);
        next += batch.count;
    }
    return TRUE;
}

static gboolean can_lock_chunk(const GPtrArray *chunk)
{
    for (guint g = 0; g < chunk->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)chunk->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++)
            if (!checks_can_lock(((const Change *)changes->pdata[i])->pair))
                return FALSE;
    }
    return TRUE;
}

static gboolean write_plan(const Applier *applier, Plan *plan, G_GNUC_UNUSED guint jobs,
                           GError **error)
{
    gboolean was_lagging = is_lagging(applier->repair);
    g_autoptr(LaggedRepair) lagged = lagged_repair_new(applier, plan);
    g_auto(Replacement) replacement = {.repair = applier->repair, .plan = plan};
    g_auto(Transaction) transaction = {
        .applier = applier, .plan = plan, .replacement = &replacement};
    gboolean is_written = TRUE;
    for (guint size = SOURCE_LOCK_KEYS; is_written;) {
        g_autoptr(GPtrArray) chunk = NULL;
        if (!plan_next_chunk(plan, MIN(repair_chunk_rows(applier->repair), SOURCE_LOCK_KEYS),
                             &chunk, error))
            return FALSE;
        if (!chunk)
            return lagged_repair_flush(lagged, error);
        progress_advance_groups(chunk);
        ChunkPlace place = replacement_place_chunk(&replacement, chunk);
        if (place != CHUNK_ALONE)
            is_written = transaction_add_chunk(&transaction, chunk, place == CHUNK_LAST, error);
        else if (was_lagging || !can_lock_chunk(chunk))
            is_written = lagged_repair_add_chunk(lagged, chunk, error);
        else
            is_written = apply_in_batches(applier, plan, chunk, &size, error);
    }
    return FALSE;
}

static gboolean compare_keys(const Repair *repair, const TablePair *pair,
                             ConnectionPair *connections, const CompareOptions *options,
                             Spool *earlier, Spool *spool, DiffCounts *found, GError **error)
{
    SourceLock *lock = repair->source_lock;
    return recheck_table(&(Rechecker){source_lock_replica(lock), lock, connections, options}, pair,
                         earlier, spool, found, error);
}

static gboolean compare_all_keys(const Repair *repair, ConnectionPair *connections,
                                 const CompareOptions *options, GArray *tables, Spool *earlier,
                                 Spool *spool, GError **error)
{
    SourceLock *lock = repair->source_lock;
    Rechecker rechecker = {source_lock_replica(lock), lock, connections, options};
    return recheck_repaired_tables(&rechecker, tables, earlier, spool, error);
}

const TargetOps REPLICA_TARGET = {write_plan, compare_keys, recheck_compare_options, is_lagging,
                                  compare_all_keys};
