#include "replica/lagged-recheck.h"

#include "replica/history.h"
#include "replica/observation.h"

enum {
    ROUNDS = 4,

    /* A delayed replica moves once a second, so the reads after the barrier take longer. */
    CONFIRMING_MICROSECONDS = 1100000,
    CONFIRMING_READS = 4,
    PAUSE_MICROSECONDS = 40000,
    PAUSES_PER_DELAY = 250,

    MATCHES_NEEDED = 2,
    MISMATCHES_NEEDED = 3,
    REST_MICROSECONDS = 50000,
    POLL_MICROSECONDS = 2000,
};

/* One round reads the keys in `open`, and leaves in `next` those that it cannot decide. */
typedef struct {
    const Rechecker *rechecker;
    gboolean has_statements, has_history;
    gboolean has_overflowed; /* the round before had more keys than its history could take */
    Spool *open, *next;
} Round;

static GArray *read_both_sides(const Rechecker *rechecker, const GPtrArray *changes, GError **error)
{
    ConnectionPair *connections = rechecker->connections;
    g_autoptr(GArray) rows = row_read_new_for(changes);
    return connection_pair_open(connections, error) &&
                   row_read_run(rows, &connections->side[TARGET], (RowReadQuery){0}, error) &&
                   row_read_run(rows, &connections->side[SOURCE], (RowReadQuery){0}, error)
               ? g_steal_pointer(&rows)
               : NULL;
}

static gboolean visit_all(const GPtrArray *tables, Spool *open, OpenKeysFunc func, gpointer data,
                          GError **error)
{
    for (guint i = 0; i < tables->len; i++)
        if (!open_keys_visit(tables->pdata[i], open, OPEN_KEYS_BATCH, func, data, error))
            return FALSE;
    return TRUE;
}

/* A series of reads around one barrier */

typedef struct {
    const Rechecker *rechecker;
    ObservationStep step;
    Spool *next;
} Read;

static gboolean observe_batch(OpenKeys *keys, GPtrArray *changes, gpointer data, GError **error)
{
    const Read *read = data;
    g_autoptr(GArray) rows = read_both_sides(read->rechecker, changes, error);
    for (guint i = 0; rows && i < rows->len; i++) {
        g_autoptr(Change) change = NULL;
        ObservationResult result =
            observation_judge(&read->step, &g_array_index(rows, RowPair, i), &change);
        if (result == OBSERVED_UNDECIDABLE)
            open_keys_give_up(keys, change);
        if ((result == OBSERVED_DIFFERENT && !open_keys_confirm(keys, change, error)) ||
            (result == OBSERVED_OPEN && !open_keys_keep(keys, change, read->next, error)))
            return FALSE;
    }
    return rows != NULL;
}

/* The servers get at least as much rest as work. The pause varies, so that the reads cannot keep in
 * step with a writer. */
static void pause_after_read(const Replica *replica, gint64 began, gboolean is_confirming)
{
    gint64 pause = is_confirming ? 0
                                 : MAX(g_get_monotonic_time() - began,
                                       replica_delay(replica) / PAUSES_PER_DELAY);
    pause = MAX(pause, PAUSE_MICROSECONDS);
    g_usleep((gulong)((double)pause * g_random_double_range(0.5, 1.5)));
}

static gboolean observe(const Round *round, const GPtrArray *tables, GError **error)
{
    Replica *replica = round->rechecker->replica;
    ObservationStep step = {.is_first = TRUE,
                            .has_statements = round->has_statements,
                            .has_history = round->has_history};
    g_autoptr(Barrier) barrier = NULL;
    g_autoptr(Spool) open = NULL;
    gint64 passed_at = 0;
    while (open_keys_total(tables) > 0) {
        gint64 began = g_get_monotonic_time();
        step.is_last =
            step.after_barrier >= CONFIRMING_READS && began - passed_at > CONFIRMING_MICROSECONDS;
        g_autoptr(Spool) next = step.is_last ? NULL : spool_new(error);
        Read read = {round->rechecker, step, step.is_last ? round->next : next};
        if (!read.next ||
            !visit_all(tables, open ? open : round->open, observe_batch, &read, error))
            return FALSE;
        if (step.is_last)
            break;
        g_clear_pointer(&open, spool_free);
        open = g_steal_pointer(&next);

        g_autoptr(GError) failure = NULL;
        gboolean has_passed = step.after_barrier > 0;
        if (step.is_first && !(barrier = barrier_start(replica, &failure)))
            return open_keys_fail(tables, failure, error);
        pause_after_read(replica, began, has_passed);
        if (!has_passed && !barrier_poll(barrier, &has_passed, &failure))
            return open_keys_fail(tables, failure, error);
        if (has_passed && step.after_barrier++ == 0)
            passed_at = g_get_monotonic_time();
        step.is_first = FALSE;
    }
    return TRUE;
}

/* Comparing at exact positions. A server publishes its position a moment after a commit, so a
 * single comparison can be off by one transaction. Several of them decide. */

typedef struct {
    OpenKeys *keys;
    guint matches, mismatches;
    Change *difference; /* as the latest mismatch showed it */
} Votes;

typedef struct {
    Round *round;
    GPtrArray *changes;
    GArray *all_votes; /* one for each change */
    gsize bytes;
} Comparer;

static void votes_clear(gpointer votes)
{
    g_clear_pointer(&((Votes *)votes)->difference, change_free);
}

static void comparer_release(Comparer *comparer)
{
    g_ptr_array_unref(comparer->changes);
    g_array_unref(comparer->all_votes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparer, comparer_release)

/* Takes as many changes as fit in a history, and leaves the others for the next round. */
static gboolean take_batch(OpenKeys *keys, GPtrArray *changes, gpointer data, GError **error)
{
    Comparer *comparer = data;
    while (changes->len > 0) {
        g_autoptr(Change) change = g_ptr_array_steal_index(changes, changes->len - 1);
        if (comparer->changes->len >= HISTORY_KEYS || comparer->bytes >= HISTORY_BYTES) {
            comparer->round->has_overflowed = TRUE;
            if (!open_keys_keep(keys, change, comparer->round->next, error))
                return FALSE;
            continue;
        }
        comparer->bytes += change_size(change);
        g_array_append_vals(comparer->all_votes, &(Votes){.keys = keys}, 1);
        g_ptr_array_add(comparer->changes, g_steal_pointer(&change));
    }
    return TRUE;
}

static gboolean is_equal(const Votes *votes)
{
    return votes->matches >= MATCHES_NEEDED && votes->matches > 2 * votes->mismatches;
}

static gboolean is_different(const Votes *votes, const History *history)
{
    guint needed = history_is_one_position(history) ? MATCHES_NEEDED : MISMATCHES_NEEDED;
    return votes->mismatches >= needed && votes->mismatches > 4 * votes->matches;
}

/* Counts the rows that were the same before and after the replica was at `position`. Returns
 * whether all keys are clear already. */
static gboolean count_votes(const Comparer *comparer, const History *history, const GArray *before,
                            const GArray *after, guint64 position)
{
    gboolean are_clear = TRUE;
    for (guint i = 0; i < after->len; i++) {
        Votes *votes = &g_array_index(comparer->all_votes, Votes, i);
        const RowPair *rows = &g_array_index(after, RowPair, i);
        const HistorySpan *span = history_find(history, i, position);
        if (span && row_pairs_agree(&g_array_index(before, RowPair, i), rows, TARGET)) {
            RowPair then = history_pair_with(span, rows);
            if (row_pair_differs(&then)) {
                votes_clear(votes);
                votes->difference = row_pair_to_change(&then);
                votes->mismatches++;
            } else {
                votes->matches++;
            }
        }
        are_clear &=
            is_equal(votes) || (votes->matches == 0 && votes->mismatches > MISMATCHES_NEEDED);
    }
    return are_clear;
}

/* Each position counts once, and once more if the replica rests there. */
static gboolean follow_replica(const Comparer *comparer, History *history, GError **error)
{
    Connection *target = &replica_connections(comparer->round->rechecker->replica)->side[TARGET];
    g_autoptr(GArray) before = row_read_new_for(comparer->changes);
    g_autoptr(GArray) after = row_read_new_for(comparer->changes);
    guint64 counted = 0;
    for (gint64 due = 0;; g_usleep(POLL_MICROSECONDS)) {
        guint64 position = 0;
        if (!history_locate_replica(history, &position, error))
            return FALSE;
        if (position == counted && g_get_monotonic_time() < due) {
            if (due == G_MAXINT64 && history_is_over(history))
                return TRUE;
            continue;
        }
        if (!row_read_run(before, target, (RowReadQuery){0}, error) ||
            !history_locate_replica(history, &position, error) ||
            !row_read_run(after, target, (RowReadQuery){0}, error))
            return FALSE;
        due = position == counted ? G_MAXINT64 : g_get_monotonic_time() + REST_MICROSECONDS;
        if (count_votes(comparer, history, before, after, position) ||
            (position != counted && history_is_over(history)))
            return TRUE;
        counted = position;
    }
}

/* `history` is NULL if `failure` has prevented the comparison. */
static gboolean decide_by_votes(const Comparer *comparer, const History *history,
                                const GError *failure, GError **error)
{
    for (guint i = 0; i < comparer->all_votes->len; i++) {
        const Votes *votes = &g_array_index(comparer->all_votes, Votes, i);
        OpenKeys *keys = votes->keys;
        GError **own = &keys->table->error;
        if (*own || is_equal(votes))
            continue;
        if (failure)
            *own = g_error_copy(failure);
        else if (is_different(votes, history))
            open_keys_confirm(keys, votes->difference, own);
        else
            open_keys_keep(keys, comparer->changes->pdata[i], comparer->round->next, own);
        keys->count = *own ? 0 : keys->count;
        if (repair_must_end(*own))
            return error_move(error, own);
    }
    return TRUE;
}

static gboolean compare_with_history(Round *round, const GPtrArray *tables, GError **error)
{
    const Rechecker *rechecker = round->rechecker;
    g_auto(Comparer) comparer = {round, g_ptr_array_new_with_free_func(change_free),
                                 g_array_new(FALSE, FALSE, sizeof(Votes)), 0};
    g_array_set_clear_func(comparer.all_votes, votes_clear);
    if (!visit_all(tables, round->open, take_batch, &comparer, error))
        return FALSE;
    if (comparer.changes->len == 0)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(History) history =
        history_record(rechecker->replica, rechecker->lock, comparer.changes, &failure);
    if (history)
        follow_replica(&comparer, history, &failure);
    return decide_by_votes(&comparer, history, failure, error);
}

/* Rounds */

static gboolean drop_mended(OpenKeys *keys, GPtrArray *changes, gpointer data, GError **error)
{
    const Round *round = data;
    g_autoptr(GArray) rows = read_both_sides(round->rechecker, changes, error);
    for (guint i = 0; rows && i < rows->len; i++)
        if (!observation_is_mended(&g_array_index(rows, RowPair, i), round->has_statements) &&
            !open_keys_keep(keys, changes->pdata[i], round->next, error))
            return FALSE;
    return rows != NULL;
}

static gboolean give_up(OpenKeys *keys, GPtrArray *changes, G_GNUC_UNUSED gpointer data,
                        G_GNUC_UNUSED GError **error)
{
    for (guint i = 0; i < changes->len; i++)
        open_keys_give_up(keys, changes->pdata[i]);
    return TRUE;
}

/* If the keys are too many for a history, a series of reads first decides those that hold still. */
static gboolean run_round(Round *round, const GPtrArray *tables, guint number, GError **error)
{
    g_autoptr(GPtrArray) observed = g_ptr_array_new();
    g_autoptr(GPtrArray) sampled = g_ptr_array_new();
    gboolean fits = !round->has_overflowed && open_keys_total(tables) <= HISTORY_KEYS;
    gboolean uses_history = round->has_history && (fits || number > 2);
    round->has_overflowed = FALSE;
    for (guint i = 0; i < tables->len; i++) {
        OpenKeys *keys = tables->pdata[i];
        g_ptr_array_add(uses_history && !keys->table->pair->keyless ? sampled : observed, keys);
    }
    return observe(round, observed, error) && compare_with_history(round, sampled, error);
}

gboolean lagged_recheck(const Rechecker *rechecker, const GPtrArray *tables, Spool *earlier,
                        gboolean is_verification, GError **error)
{
    Round round = {.rechecker = rechecker, .open = earlier};
    g_autoptr(Spool) open = NULL;
    g_autoptr(GError) failure = NULL;
    if (open_keys_total(tables) == 0)
        return TRUE;
    if (!replica_has_had_statements(rechecker->replica, &round.has_statements, &failure) ||
        (round.has_statements &&
         !history_is_possible(rechecker->replica, &round.has_history, &failure)))
        return open_keys_fail(tables, failure, error);

    for (guint number = is_verification ? 0 : 1; number <= ROUNDS && open_keys_total(tables) > 0;
         number++) {
        g_autoptr(Spool) next = round.next = spool_new(error);
        if (!next || !(number == 0 ? visit_all(tables, round.open, drop_mended, &round, error)
                                   : run_round(&round, tables, number, error)))
            return FALSE;
        g_clear_pointer(&open, spool_free);
        round.open = open = g_steal_pointer(&next);
    }
    return visit_all(tables, round.open, give_up, NULL, error);
}
