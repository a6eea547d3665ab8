#include "replica/history-recheck.h"

#include "replica/history.h"

enum {
    MATCHES_NEEDED = 2,
    MISMATCHES_NEEDED = 3,
    STEPS_PER_KEY = 100, /* before another key gets to hold the applier */
    REST_MICROSECONDS = 50000,
    POLL_MICROSECONDS = 2000,
};

typedef struct {
    OpenKeys *keys;
    guint matches, mismatches;
    gboolean is_sparse;
    Change *difference; /* as the latest mismatch showed it */

    /* A mismatch was seen at a sample, or on both sides of one. Otherwise the source may have had
     * the replica's row between two samples. */
    gboolean spans_sample;
    guint64 sample; /* the one before the latest mismatch */
} Votes;

typedef struct {
    const Rechecker *rechecker;
    Spool *next;
    gboolean has_overflowed;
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
            comparer->has_overflowed = TRUE;
            if (!open_keys_keep(keys, change, comparer->next, error))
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

/* A row is added or removed only on more evidence, as a mistake could stop replication. */
static gboolean is_different(const Votes *votes, const History *history)
{
    guint needed = MISMATCHES_NEEDED;
    if (history_is_one_position(history) ||
        (votes->difference && votes->difference->kind == CHANGE_UPDATE))
        needed--;
    return votes->spans_sample && votes->mismatches >= needed &&
           votes->mismatches > 4 * votes->matches;
}

static gboolean is_clear(const Votes *votes)
{
    return is_equal(votes) ||
           (votes->spans_sample && votes->matches == 0 && votes->mismatches > MISMATCHES_NEEDED);
}

/* Whether more votes are needed for a key at this position; or, without a history, at any. */
static gboolean needs_votes(const Comparer *comparer, const History *history, guint64 position)
{
    for (guint i = 0; i < comparer->all_votes->len; i++) {
        const Change *change = comparer->changes->pdata[i];
        if (!is_clear(&g_array_index(comparer->all_votes, Votes, i)) &&
            (!history || change->held[TARGET] == 0 || history_find(history, i, position)))
            return TRUE;
    }
    return FALSE;
}

static void vote(Votes *votes, const HistorySpan *span, const RowPair *rows, guint64 position,
                 guint64 sample)
{
    RowPair then = history_pair_with(span, rows);
    if (!row_pair_differs(&then)) {
        votes->matches++;
        return;
    }
    votes_clear(votes);
    votes->difference = row_pair_to_change(&then);
    votes->spans_sample |= position == sample || position == span->from || position == span->to ||
                           (votes->mismatches > 0 && sample != votes->sample);
    votes->sample = sample;
    votes->mismatches++;
}

/* Reads the replica's position, and counts the rows that are the same before and after that. */
static gboolean count_votes(const Comparer *comparer, History *history, guint64 *position,
                            GError **error)
{
    Connection *target = &replica_connections(comparer->rechecker->replica)->side[TARGET];
    g_autoptr(GArray) before = row_read_new_for(comparer->changes);
    g_autoptr(GArray) after = row_read_new_for(comparer->changes);
    if (!row_read_run(before, target, (RowReadQuery){0}, error) ||
        !history_locate_replica(history, position, error) ||
        !row_read_run(after, target, (RowReadQuery){0}, error))
        return FALSE;
    guint64 sample = history_find_sample(history, *position);
    for (guint i = 0; i < after->len; i++) {
        Votes *votes = &g_array_index(comparer->all_votes, Votes, i);
        const RowPair *rows = &g_array_index(after, RowPair, i);
        const HistorySpan *span = history_find(history, i, *position);
        if (!span && rows->held[TARGET] == 0 && votes->is_sparse)
            span = history_find_lasting(history, i, *position);
        if (span && row_pairs_agree(&g_array_index(before, RowPair, i), rows, TARGET))
            vote(votes, span, rows, *position, sample);
    }
    return TRUE;
}

/* Returns the change whose row is to hold the applier at this step, or NULL. The keys with a sparse
 * history take turns until they are clear. */
static const Change *choose_row_to_lock(const Comparer *comparer, guint step)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    for (guint i = 0; comparer->rechecker->lock && i < comparer->all_votes->len; i++) {
        const Votes *votes = &g_array_index(comparer->all_votes, Votes, i);
        Change *change = comparer->changes->pdata[i];
        if (votes->is_sparse && !is_clear(votes) && change->held[TARGET] > 0 &&
            table_pair_has_enforced_key(change->pair))
            g_ptr_array_add(wanted, change);
    }
    return wanted->len > 0 ? wanted->pdata[step / STEPS_PER_KEY % wanted->len] : NULL;
}

static gboolean take_step(const Comparer *comparer, History *history, Connection *locker,
                          guint step, guint64 *position, GError **error)
{
    const Change *change = choose_row_to_lock(comparer, step);
    if (change)
        return history_step_replica(history, locker, change, position, error);
    connection_close(locker);
    g_usleep(POLL_MICROSECONDS);
    return history_locate_replica(history, position, error);
}

/* Each position counts once, and once more if the replica rests there. */
static gboolean follow_replica(const Comparer *comparer, History *history, Connection *locker,
                               GError **error)
{
    guint64 counted = 0;
    gint64 due = 0;
    for (guint i = 0; i < comparer->all_votes->len; i++)
        g_array_index(comparer->all_votes, Votes, i).is_sparse = history_is_sparse(history, i);
    for (guint step = 0; needs_votes(comparer, NULL, 0); step++) {
        guint64 position = 0;
        if (!take_step(comparer, history, locker, step, &position, error))
            return FALSE;
        if (position != counted || g_get_monotonic_time() >= due) {
            if (needs_votes(comparer, history, position) &&
                !count_votes(comparer, history, &position, error))
                return FALSE;
            due = position == counted ? G_MAXINT64 : g_get_monotonic_time() + REST_MICROSECONDS;
            counted = position;
        }
        if (history_is_over(history))
            break;
    }
    return TRUE;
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
            open_keys_keep(keys, comparer->changes->pdata[i], comparer->next, own);
        keys->count = *own ? 0 : keys->count;
        if (repair_must_end(*own))
            return error_move(error, own);
    }
    return TRUE;
}

gboolean history_recheck(const Rechecker *rechecker, const GPtrArray *tables, Spool *open,
                         Spool *next, gboolean *has_overflowed, GError **error)
{
    g_auto(Comparer) comparer = {.rechecker = rechecker,
                                 .next = next,
                                 .changes = g_ptr_array_new_with_free_func(change_free),
                                 .all_votes = g_array_new(FALSE, FALSE, sizeof(Votes))};
    g_array_set_clear_func(comparer.all_votes, votes_clear);
    if (!open_keys_visit_all(tables, open, take_batch, &comparer, error))
        return FALSE;
    *has_overflowed = comparer.has_overflowed;
    if (comparer.changes->len == 0)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(History) history =
        history_record(rechecker->replica, rechecker->lock, comparer.changes, &failure);
    Connection locker = {.server = replica_connections(rechecker->replica)->side[TARGET].server,
                         .writable = TRUE,
                         .manual_throttle = TRUE};
    if (history)
        follow_replica(&comparer, history, &locker, &failure);
    connection_close(&locker);
    return decide_by_votes(&comparer, history, failure, error);
}
