#include "replica/recheck.h"

#include "compare/change-sink.h"
#include "replica/checks.h"
#include "script/repair.h"
#include "util/text.h"

enum {
    CONFIRMING_PASSES = 3,
    FEWEST_PASSES = CONFIRMING_PASSES + 1, /* these run however long they take */
    USUAL_PASSES = 10,
    USUAL_MICROSECONDS = 3 * G_USEC_PER_SEC,
    PAUSE_MICROSECONDS = 20000,

    BATCH_KEYS = 1000,
    BATCH_BYTES = 8 << 20,
    LOCKED_KEYS = 50,
    NAMED_KEYS = 10,
};

typedef struct {
    RecheckTable *table;
    ChangeSink sink;
    guint64 open; /* keys that are not decided yet */
} TableState;

/* One pass over all open keys. They wait in a spool as the changes that were last seen. Each
 * change's `copies` field counts the consecutive passes that have shown the same rows. */
typedef struct {
    const Rechecker *rechecker;
    guint number;
    gboolean is_last, may_lock;
    Spool *open, *next;
} Pass;

/* Deciding one key */

static void count_still_changing(TableState *state, const Change *change)
{
    g_autofree char *key = change_describe_key(change);
    if (state->sink.counts.still_changing++ < NAMED_KEYS)
        g_message("a row of \"%s\" (%s) kept changing", change->pair->name, key);
}

/* Drops a key that has become equal, confirms a difference, or keeps the key for the next pass. */
static gboolean decide(const Pass *pass, TableState *state, const RowPair *row_pair,
                       gboolean is_locked, GError **error)
{
    gboolean is_certain = is_locked && source_lock_covers(row_pair);
    gboolean is_stable = row_pair_is_unchanged(row_pair, SOURCE) && !is_locked;
    gboolean has_changed =
        !row_pair_is_unchanged(row_pair, SOURCE) || !row_pair_is_unchanged(row_pair, TARGET);
    state->sink.counts.is_live |= has_changed;
    if (!row_pair_differs(row_pair) && (is_certain || is_stable))
        return TRUE;

    guint64 streak = 0;
    if (!has_changed && !is_locked)
        streak = pass->number == 1 ? 1 : row_pair->change->copies + 1;
    g_autoptr(Change) change = row_pair_to_change(row_pair);
    g_autoptr(GString) identity = g_string_new(NULL);
    change_identify(change, identity);
    if (is_certain || streak == CONFIRMING_PASSES)
        return change_sink_add(&state->sink, change, identity, error);
    if (pass->is_last) {
        count_still_changing(state, change);
        return TRUE;
    }
    gboolean added = FALSE;
    change->copies = streak;
    state->open++;
    return spool_add(pass->next, change, identity, &added, error);
}

/* Rechecking one table */

static gboolean try_to_lock(SourceLock *lock, GArray *rows, gboolean *is_locked, GError **error)
{
    g_autoptr(GError) failure = NULL;
    *is_locked = source_lock_take(lock, rows, &failure) && source_lock_release(lock, &failure);
    return *is_locked || error_is(failure, ERROR_LOCK_LOST) || error_move(error, &failure);
}

static gboolean recheck_batch(const Pass *pass, TableState *state, const GPtrArray *changes,
                              gboolean may_lock, GError **error)
{
    ConnectionPair *connections = pass->rechecker->connections;
    RowReadQuery plain = {.template = "select"};
    gboolean is_locked = FALSE;
    g_autoptr(GArray) rows = row_read_new();
    for (guint i = 0; i < changes->len; i++)
        row_read_add(rows, changes->pdata[i]);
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
        if (!decide(pass, state, &g_array_index(rows, RowPair, i), is_locked, error))
            return FALSE;
    return TRUE;
}

/* Reads the next changes, one for each key. A keyless row may have several consecutive changes, so
 * `latest` carries the previous identity from one batch to the next. */
static gboolean fill_batch(SpoolReader *reader, guint most, GString *latest, GPtrArray *changes,
                           GError **error)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    for (gsize bytes = 0; changes->len < most && bytes < BATCH_BYTES;) {
        g_autoptr(Change) change = NULL;
        if (!spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            break;
        change_identify(change, identity);
        if (g_string_equal(identity, latest))
            continue;
        text_assign(latest, identity->str, identity->len);
        bytes += change_size(change);
        g_ptr_array_add(changes, g_steal_pointer(&change));
    }
    return TRUE;
}

/* Locked batches halve with each pass, so that a busy row keeps fewer others from being locked. */
static gboolean recheck_open_keys(const Pass *pass, TableState *state, GError **error)
{
    const TablePair *pair = state->table->pair;
    gboolean may_lock = pass->may_lock && checks_can_lock(pair);
    guint most =
        may_lock ? MAX(LOCKED_KEYS >> MIN(pass->number - FEWEST_PASSES, 8), 1) : BATCH_KEYS;
    g_autoptr(SpoolReader) reader = spool_reader_new(pass->open, pair, SPOOL_ALL_KINDS, error);
    g_autoptr(GString) latest = g_string_new(NULL);
    if (may_lock && pass->number == FEWEST_PASSES &&
        !source_lock_check_table(pass->rechecker->lock, pair, error))
        return FALSE;
    while (!change_sink_is_partial(&state->sink)) {
        g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(change_free);
        if (!reader || !fill_batch(reader, most, latest, changes, error))
            return FALSE;
        if (changes->len == 0)
            return TRUE;
        if (!recheck_batch(pass, state, changes, may_lock, error))
            return FALSE;
    }
    state->open = 0;
    return TRUE;
}

/* Rechecking all tables */

static gboolean wait_for_barrier(Pass *pass, GError **error)
{
    const Rechecker *rechecker = pass->rechecker;
    if (pass->number > FEWEST_PASSES)
        g_usleep(PAUSE_MICROSECONDS);
    if (rechecker->lock && pass->number >= FEWEST_PASSES)
        return source_lock_test_barrier(rechecker->lock, &pass->may_lock, error);
    return replica_catch_up(rechecker->replica, error);
}

static gboolean run_pass(Pass *pass, TableState *states, guint count, GError **error)
{
    g_autoptr(GError) barrier_error = NULL;
    wait_for_barrier(pass, &barrier_error);
    for (TableState *state = states; state < states + count; state++) {
        GError **failure = &state->table->error;
        if (state->open == 0)
            continue;
        state->open = 0;
        if (barrier_error)
            *failure = g_error_copy(barrier_error);
        else if (!recheck_open_keys(pass, state, failure))
            state->open = 0;
        if (repair_must_end(*failure))
            return error_move(error, failure);
    }
    return TRUE;
}

static gboolean any_is_open(const TableState *states, guint count)
{
    for (guint i = 0; i < count; i++)
        if (states[i].open > 0)
            return TRUE;
    return FALSE;
}

static gboolean is_last_pass(const Rechecker *rechecker, guint number, gint64 elapsed)
{
    return number >= FEWEST_PASSES && (elapsed >= replica_timeout(rechecker->replica) ||
                                       (number >= USUAL_PASSES && elapsed >= USUAL_MICROSECONDS));
}

static gboolean run_passes(const Rechecker *rechecker, TableState *states, guint count,
                           Spool *earlier, GError **error)
{
    g_autoptr(Spool) open = NULL;
    gint64 start = g_get_monotonic_time();
    for (guint number = 1; any_is_open(states, count); number++) {
        g_autoptr(Spool) next = spool_new(error);
        gboolean is_last = is_last_pass(rechecker, number, g_get_monotonic_time() - start);
        Pass pass = {rechecker, number, is_last, FALSE, open ? open : earlier, next};
        if (!next || !run_pass(&pass, states, count, error))
            return FALSE;
        g_clear_pointer(&open, spool_free);
        open = g_steal_pointer(&next);
    }
    return TRUE;
}

gboolean recheck_tables(const Rechecker *rechecker, GArray *tables, Spool *earlier, Spool *spool,
                        GError **error)
{
    g_autofree TableState *states = g_new0(TableState, tables->len);
    for (guint i = 0; i < tables->len; i++) {
        RecheckTable *table = &g_array_index(tables, RecheckTable, i);
        states[i].table = table;
        states[i].sink = (ChangeSink){.spool = spool,
                                      .leave_out = rechecker->options->leave_out,
                                      .limit = table->limit,
                                      .for_repair = rechecker->options->for_repair};
        FOR_EACH_CHANGE_KIND (kind)
            states[i].open += spool_count(earlier, table->pair, kind);
    }
    gboolean succeeded = run_passes(rechecker, states, tables->len, earlier, error);
    for (guint i = 0; i < tables->len; i++) {
        states[i].table->found = states[i].sink.counts;
        change_sink_release(&states[i].sink);
    }
    return succeeded;
}

gboolean recheck_table(const Rechecker *rechecker, const TablePair *pair, Spool *earlier,
                       Spool *spool, DiffCounts *found, GError **error)
{
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(RecheckTable));
    g_array_append_vals(tables, &(RecheckTable){.pair = pair}, 1);
    RecheckTable *only = &g_array_index(tables, RecheckTable, 0);
    if (!recheck_tables(rechecker, tables, earlier, spool, error))
        return FALSE;
    *found = only->found;
    return !only->error || error_move(error, &only->error);
}
