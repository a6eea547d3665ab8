#include "replica/recheck.h"

#include "replica/checks.h"
#include "replica/lagged-recheck.h"

enum {
    CONFIRMING_PASSES = 3,
    FEWEST_PASSES = CONFIRMING_PASSES + 1, /* these run however long they take */
    USUAL_PASSES = 10,
    USUAL_MICROSECONDS = 3 * G_USEC_PER_SEC,
    PAUSE_MICROSECONDS = 20000,
    LOCKED_KEYS = 50,
};

/* One pass over all open keys. They wait in a spool as the changes that were last seen. Each
 * change's `copies` field counts the consecutive passes that have shown the same rows. */
typedef struct {
    const Rechecker *rechecker;
    guint number;
    gboolean is_last, may_lock;
    Spool *open, *next;
} Pass;

/* Deciding one key */

/* Drops a key that has become equal, confirms a difference, or keeps the key for the next pass. */
static gboolean decide(const Pass *pass, OpenKeys *keys, const RowPair *row_pair,
                       gboolean is_locked, GError **error)
{
    gboolean is_certain = is_locked && source_lock_covers(row_pair);
    gboolean is_stable = row_pair_is_unchanged(row_pair, SOURCE) && !is_locked;
    gboolean has_changed =
        !row_pair_is_unchanged(row_pair, SOURCE) || !row_pair_is_unchanged(row_pair, TARGET);
    keys->sink.counts.is_live |= has_changed;
    if (!row_pair_differs(row_pair) && (is_certain || is_stable))
        return TRUE;

    guint64 streak = 0;
    if (!has_changed && !is_locked)
        streak = pass->number == 1 ? 1 : row_pair->change->copies + 1;
    g_autoptr(Change) change = row_pair_to_change(row_pair);
    if (is_certain || streak == CONFIRMING_PASSES)
        return open_keys_confirm(keys, change, error);
    if (pass->is_last) {
        open_keys_give_up(keys, change);
        return TRUE;
    }
    change->copies = streak;
    return open_keys_keep(keys, change, pass->next, error);
}

/* Rechecking one table */

static gboolean try_to_lock(SourceLock *lock, GArray *rows, gboolean *is_locked, GError **error)
{
    g_autoptr(GError) failure = NULL;
    *is_locked = source_lock_take(lock, rows, &failure) && source_lock_release(lock, &failure);
    return *is_locked || error_is(failure, ERROR_LOCK_LOST) || error_move(error, &failure);
}

static gboolean may_lock_table(const Pass *pass, const OpenKeys *keys)
{
    return pass->may_lock && checks_can_lock(keys->table->pair);
}

static gboolean recheck_batch(OpenKeys *keys, GPtrArray *changes, gpointer data, GError **error)
{
    const Pass *pass = data;
    gboolean may_lock = may_lock_table(pass, keys);
    ConnectionPair *connections = pass->rechecker->connections;
    RowReadQuery plain = {.template = "select"};
    gboolean is_locked = FALSE;
    g_autoptr(GArray) rows = row_read_new_for(changes);
    if (!connection_pair_open(connections, error) ||
        !replica_pace(pass->rechecker->replica, error) ||
        (may_lock && !try_to_lock(pass->rechecker->lock, rows, &is_locked, error)))
        return FALSE;
    if (!is_locked) {
        if (!row_read_run(rows, &connections->side[TARGET], plain, error) ||
            !replica_await_source(pass->rechecker->replica, error) ||
            !row_read_run(rows, &connections->side[SOURCE], plain, error))
            return FALSE;
    }
    for (guint i = 0; i < rows->len; i++)
        if (!decide(pass, keys, &g_array_index(rows, RowPair, i), is_locked, error))
            return FALSE;
    return TRUE;
}

/* Locked batches halve with each pass, so that a busy row keeps fewer others from being locked. */
static gboolean recheck_open_keys(Pass *pass, OpenKeys *keys, GError **error)
{
    gboolean may_lock = may_lock_table(pass, keys);
    guint most =
        may_lock ? MAX(LOCKED_KEYS >> MIN(pass->number - FEWEST_PASSES, 8), 1) : OPEN_KEYS_BATCH;
    if (keys->count > 0 && may_lock && pass->number == FEWEST_PASSES &&
        !source_lock_check_table(pass->rechecker->lock, keys->table->pair, &keys->table->error)) {
        keys->count = 0;
        return !repair_must_end(keys->table->error) || error_move(error, &keys->table->error);
    }
    return open_keys_visit(keys, pass->open, most, recheck_batch, pass, error);
}

/* Rechecking all tables */

/* The caller has just passed a barrier for the first pass. */
static gboolean wait_for_barrier(Pass *pass, GError **error)
{
    const Rechecker *rechecker = pass->rechecker;
    gboolean is_lagging = FALSE;
    if (pass->number > FEWEST_PASSES)
        g_usleep(PAUSE_MICROSECONDS);
    if (rechecker->lock && pass->number >= FEWEST_PASSES)
        return source_lock_test_barrier(rechecker->lock, &pass->may_lock, error);
    return pass->number == 1 || replica_is_lagging(rechecker->replica, &is_lagging, error);
}

static gboolean run_pass(Pass *pass, const GPtrArray *tables, GError **error)
{
    for (guint i = 0; i < tables->len; i++)
        if (!recheck_open_keys(pass, tables->pdata[i], error))
            return FALSE;
    return TRUE;
}

static gboolean is_last_pass(const Rechecker *rechecker, guint number, gint64 elapsed)
{
    return number >= FEWEST_PASSES && (elapsed >= replica_timeout(rechecker->replica) ||
                                       (number >= USUAL_PASSES && elapsed >= USUAL_MICROSECONDS));
}

/* If the replica falls behind, the remaining keys are rechecked in the way that suits that. */
static gboolean run_passes(const Rechecker *rechecker, const GPtrArray *tables, Spool *earlier,
                           GError **error)
{
    g_autoptr(Spool) open = NULL;
    gint64 start = g_get_monotonic_time();
    for (guint number = 1; open_keys_total(tables) > 0; number++) {
        g_autoptr(Spool) next = spool_new(error);
        g_autoptr(GError) failure = NULL;
        gboolean is_last = is_last_pass(rechecker, number, g_get_monotonic_time() - start);
        Pass pass = {rechecker, number, is_last, FALSE, open ? open : earlier, next};
        if (!next)
            return FALSE;
        if (!wait_for_barrier(&pass, &failure))
            return open_keys_fail(tables, failure, error);
        if (replica_was_lagging(rechecker->replica))
            return lagged_recheck(rechecker, tables, pass.open, FALSE, error);
        if (!run_pass(&pass, tables, error))
            return FALSE;
        g_clear_pointer(&open, spool_free);
        open = g_steal_pointer(&next);
    }
    return TRUE;
}

static gboolean recheck_all(const Rechecker *rechecker, const GPtrArray *all, Spool *earlier,
                            gboolean is_verification, GError **error)
{
    g_autoptr(GPtrArray) by_passes = g_ptr_array_new();
    g_autoptr(GPtrArray) without_locks = g_ptr_array_new();
    g_autoptr(GError) failure = NULL;
    gboolean is_lagging = FALSE;
    if (open_keys_total(all) > 0 && !replica_is_lagging(rechecker->replica, &is_lagging, &failure))
        return open_keys_fail(all, failure, error);
    for (guint i = 0; i < all->len; i++) {
        OpenKeys *keys = all->pdata[i];
        gboolean is_unlockable = rechecker->lock && !checks_can_lock(keys->table->pair) &&
                                 !replica_is_mutual(rechecker->replica);
        g_ptr_array_add(is_lagging || is_unlockable ? without_locks : by_passes, keys);
    }
    return run_passes(rechecker, by_passes, earlier, error) &&
           lagged_recheck(rechecker, without_locks, earlier, is_verification, error);
}

static gboolean recheck(const Rechecker *rechecker, GArray *tables, Spool *earlier, Spool *spool,
                        gboolean is_verification, GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < tables->len; i++) {
        OpenKeys *keys = g_new0(OpenKeys, 1);
        keys->table = &g_array_index(tables, RecheckTable, i);
        keys->sink = (ChangeSink){.spool = spool,
                                  .leave_out = rechecker->options->leave_out,
                                  .limit = keys->table->limit,
                                  .for_repair = rechecker->options->for_repair};
        FOR_EACH_CHANGE_KIND (kind)
            keys->count += spool_count(earlier, keys->table->pair, kind);
        g_ptr_array_add(all, keys);
    }
    gboolean succeeded = recheck_all(rechecker, all, earlier, is_verification, error);
    for (guint i = 0; i < all->len; i++) {
        OpenKeys *keys = all->pdata[i];
        keys->table->found = keys->sink.counts;
        change_sink_release(&keys->sink);
    }
    return succeeded;
}

gboolean recheck_tables(const Rechecker *rechecker, GArray *tables, Spool *earlier, Spool *spool,
                        GError **error)
{
    return recheck(rechecker, tables, earlier, spool, FALSE, error);
}

gboolean recheck_repaired_tables(const Rechecker *rechecker, GArray *tables, Spool *earlier,
                                 Spool *spool, GError **error)
{
    return recheck(rechecker, tables, earlier, spool, TRUE, error);
}

gboolean recheck_table(const Rechecker *rechecker, const TablePair *pair, Spool *earlier,
                       Spool *spool, DiffCounts *found, GError **error)
{
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(RecheckTable));
    g_array_append_vals(tables, &(RecheckTable){.pair = pair}, 1);
    RecheckTable *only = &g_array_index(tables, RecheckTable, 0);
    if (!recheck_repaired_tables(rechecker, tables, earlier, spool, error))
        return FALSE;
    *found = only->found;
    return !only->error || error_move(error, &only->error);
}
