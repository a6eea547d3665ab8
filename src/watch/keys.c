/* Takes keys from pending to decided, and keeps the record of those that are not equal. */
#include "watch/watcher.h"

#include "compare/row-read.h"
#include "util/error.h"
#include "watch/wakeup.h"

enum {
    REVIEW_SECONDS = 2,
    REVIEW_PAUSE_FACTOR = 20 /* reviews take at most this fraction of the time */
};

/* The record */

static gboolean has_same_row(const Change *a, const Change *b, Side side)
{
    return a->held[side] == b->held[side] && (a->held[side] == 0 || a->pair->keyless ||
                                              row_read_matches(a, side, b->row[side]->cells));
}

/* Stores a key's new state, and prints it if the user has to know. */
static gboolean record(Watcher *watcher, WatchedTable *table, Change *change, KnownState state,
                       GError **error)
{
    const guint64 *keys = table->keys;
    g_auto(KnownKey) old = {0};
    if (state == KNOWN_NOTHING &&
        keys[KNOWN_CANDIDATE] + keys[KNOWN_UNSETTLED] + keys[KNOWN_DIFFERENT] == 0)
        return TRUE;
    if (!known_keys_find(watcher->known, change, &old, error))
        return FALSE;
    gboolean is_same = old.state == state &&
                       (state != KNOWN_DIFFERENT || (has_same_row(old.change, change, SOURCE) &&
                                                     has_same_row(old.change, change, TARGET)));
    if (is_same)
        return TRUE;

    KnownKey new = {state, old.was_confirmed || state == KNOWN_DIFFERENT, change};
    watched_table_count_key(table, &old, -1);
    watched_table_count_key(table, &new, 1);
    if (!known_keys_store(watcher->known, &new, error))
        return FALSE;
    if (state == KNOWN_DIFFERENT) {
        watcher->confirmed = g_get_monotonic_time();
        return watcher_print_row(watcher, table, change, FALSE, error);
    }
    return state != KNOWN_NOTHING || !old.was_confirmed ||
           watcher_print_row(watcher, table, old.change, TRUE, error);
}

/* Returns the changes whose rows pass --where on some side, and records the others as equal. */
static GPtrArray *apply_where(Watcher *watcher, WatchedTable *table, GPtrArray *changes,
                              GError **error)
{
    if (!table->pair.where)
        return g_ptr_array_ref(changes);
    g_autoptr(GPtrArray) passing = g_ptr_array_new();
    g_autoptr(GArray) rows = row_read_new_for(changes);
    RowReadQuery query = {.applies_where = TRUE, .keeps_no_rows = TRUE};
    if (!row_read_both(rows, watcher->connections, query, error))
        return NULL;
    for (guint i = 0; i < rows->len; i++) {
        const guint64 *held = g_array_index(rows, RowPair, i).held;
        if (held[SOURCE] + held[TARGET] > 0)
            g_ptr_array_add(passing, changes->pdata[i]);
        else if (!record(watcher, table, changes->pdata[i], KNOWN_NOTHING, error))
            return NULL;
    }
    return g_steal_pointer(&passing);
}

/* Outcomes */

/* Returns the change to store for a key. All the changes of a keyless row become one. */
static Change *copy_for_record(const Change *change, KeyOutcome outcome)
{
    Side side = change_side(change);
    if (outcome != KEY_DIFFERENT)
        return inbox_name_key(change->pair, side, change->row[side]->cells);
    RowPair rows = {.change = change,
                    .row = {change->row[SOURCE], change->row[TARGET]},
                    .held = {change->held[SOURCE], change->held[TARGET]}};
    return row_pair_to_change(&rows);
}

/* A row may have left --where while its key was pending. No query can be sent from here, so such an
 * outcome waits until the pass has ended. */
static gboolean take_outcome(KeyOutcome outcome, Change *change,
                             G_GNUC_UNUSED const GString *identity, gpointer data, GError **error)
{
    Watcher *watcher = data;
    WatchedTable *table = watcher_find_table(watcher, change->pair->id);
    if (outcome == KEY_EQUAL || outcome == KEY_DIFFERENT) {
        watcher->decided = g_get_monotonic_time();
        watcher->undecided = 0;
    } else {
        watcher->undecided++;
    }
    if (outcome == KEY_EQUAL || outcome == KEY_IN_FLIGHT)
        return record(watcher, table, change, KNOWN_NOTHING, error);

    g_auto(KnownKey) key = {.state = outcome == KEY_DIFFERENT ? KNOWN_DIFFERENT : KNOWN_UNSETTLED,
                            .change = copy_for_record(change, outcome)};
    if (!table->pair.where)
        return record(watcher, table, key.change, key.state, error);
    g_array_append_val(watcher->unfiltered, key);
    key.change = NULL;
    return TRUE;
}

/* Records the waiting outcomes from `*next` on, as far as they share their table and their state. A
 * keyless row may have several outcomes in a row, of which one is enough. */
static gboolean record_unfiltered(Watcher *watcher, guint *next, GError **error)
{
    const KnownKey *keys = (const KnownKey *)watcher->unfiltered->data, *first = &keys[*next];
    WatchedTable *table = watcher_find_table(watcher, first->change->pair->id);
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    g_autoptr(GHashTable) seen = identity_table_new(NULL);
    for (; *next < watcher->unfiltered->len && keys[*next].change->pair == first->change->pair &&
           keys[*next].state == first->state;
         (*next)++) {
        GString *identity = g_string_new(NULL);
        change_identify(keys[*next].change, identity);
        if (g_hash_table_add(seen, identity))
            g_ptr_array_add(changes, keys[*next].change);
    }
    GError *failure = NULL;
    g_autoptr(GPtrArray) passing = apply_where(watcher, table, changes, &failure);
    for (guint i = 0; !failure && i < passing->len; i++)
        record(watcher, table, passing->pdata[i], first->state, &failure);
    return !failure || watcher_fail_table(watcher, table, failure, error);
}

/* The pending keys */

gboolean watcher_open_keys(Watcher *watcher, GError **error)
{
    PendingOptions options = {watcher->settings->compare.recheck_delay, TRUE, take_outcome,
                              watcher};
    watcher->unfiltered = g_array_new(FALSE, FALSE, sizeof(KnownKey));
    g_array_set_clear_func(watcher->unfiltered, (GDestroyNotify)known_key_release);
    if (!(watcher->known = known_keys_new(error)))
        return FALSE;
    if (watcher->settings->is_replica)
        return (watcher->replica_keys = replica_keys_new(take_outcome, watcher, error)) != NULL;
    return (watcher->pending = pending_keys_new(&options, error)) != NULL;
}

void watcher_close_keys(Watcher *watcher)
{
    g_clear_pointer(&watcher->unfiltered, g_array_unref);
    g_clear_pointer(&watcher->known, known_keys_free);
    g_clear_pointer(&watcher->replica_keys, replica_keys_free);
    g_clear_pointer(&watcher->pending, pending_keys_free);
}

static gboolean make_pending(Watcher *watcher, const Change *change, GError **error)
{
    Side side = change_side(change);
    watcher->decided = g_get_monotonic_time();
    watcher->undecided = 0;
    return watcher->pending ? pending_keys_add(watcher->pending, change->pair, side,
                                               change->row[side]->cells, error)
                            : replica_keys_add(watcher->replica_keys, change, error);
}

gboolean watcher_add_keys(Watcher *watcher, WatchedTable *table, GPtrArray *changes, GError **error)
{
    g_autoptr(GPtrArray) passing = apply_where(watcher, table, changes, error);
    for (guint i = 0; passing && i < passing->len; i++)
        if (!make_pending(watcher, passing->pdata[i], error))
            return FALSE;
    return passing != NULL;
}

/* A known difference need not wait again: the review after the scan sees whether it has changed. */
gboolean watcher_add_candidate(Watcher *watcher, WatchedTable *table, Change *change,
                               GError **error)
{
    Side side = change_side(change);
    g_autoptr(Change) key = inbox_name_key(&table->pair, side, change->row[side]->cells);
    g_auto(KnownKey) old = {0};
    if (!known_keys_find(watcher->known, key, &old, error))
        return FALSE;
    return old.state == KNOWN_DIFFERENT ||
           (make_pending(watcher, key, error) &&
            (old.state != KNOWN_NOTHING || record(watcher, table, key, KNOWN_CANDIDATE, error)));
}

static gboolean forget_state(Watcher *watcher, WatchedTable *table, KnownState state,
                             GError **error)
{
    g_autoptr(GString) position = g_string_new(NULL);
    for (gboolean has_more = table->keys[state] > 0; has_more;) {
        g_autoptr(GPtrArray) changes =
            known_keys_list(watcher->known, &table->pair, state, position, error);
        if (!changes)
            return FALSE;
        for (guint i = 0; i < changes->len; i++)
            if (!known_keys_store(watcher->known, &(KnownKey){.change = changes->pdata[i]}, error))
                return FALSE;
        has_more = changes->len > 0;
    }
    table->keys[state] = 0;
    return TRUE;
}

gboolean watcher_drop_pending(Watcher *watcher, WatchedTable *table, GError **error)
{
    if (watcher->replica_keys)
        replica_keys_drop(watcher->replica_keys, &table->pair);
    table->scanned_at = table->checked_at;
    return (!watcher->pending || pending_keys_drop(watcher->pending, &table->pair, error)) &&
           forget_state(watcher, table, KNOWN_CANDIDATE, error) &&
           forget_state(watcher, table, KNOWN_UNSETTLED, error);
}

guint64 watcher_count_pending(const Watcher *watcher, const WatchedTable *table)
{
    const TablePair *pair = table ? &table->pair : NULL;
    return watcher->pending ? pending_keys_count(watcher->pending, pair)
                            : replica_keys_count(watcher->replica_keys, pair);
}

gint64 watcher_next_due(const Watcher *watcher)
{
    return watcher->pending ? pending_keys_next_due(watcher->pending)
                            : replica_keys_next_due(watcher->replica_keys);
}

gboolean watcher_hasten(Watcher *watcher, GError **error)
{
    if (watcher->replica_keys)
        replica_keys_hasten(watcher->replica_keys);
    return !watcher->pending || pending_keys_hasten(watcher->pending, error);
}

static gboolean run_pass(Watcher *watcher, const TablePair **failed, GError **error)
{
    if (watcher->pending)
        return pending_keys_pass(watcher->pending, watcher->connections, failed, error);
    const Job *job = &watcher->catalogs->job;
    CompareOptions options = recheck_compare_options(&job->compare);
    Rechecker rechecker = {job->replica, job->source_lock, watcher->connections, &options};
    return replica_keys_pass(watcher->replica_keys, &rechecker, failed, error);
}

gboolean watcher_check_keys(Watcher *watcher, GError **error)
{
    const TablePair *failed = NULL;
    GError *failure = NULL;
    if (watcher_next_due(watcher) > g_get_monotonic_time())
        return TRUE;
    run_pass(watcher, &failed, &failure);
    gboolean is_checked = TRUE;
    for (guint next = 0; next < watcher->unfiltered->len;)
        is_checked &= record_unfiltered(watcher, &next, is_checked ? error : NULL);
    g_array_set_size(watcher->unfiltered, 0);
    if (!is_checked || !failure) {
        g_clear_error(&failure);
        return is_checked;
    }
    if (!failed)
        return error_move(error, &failure);
    error_prefix(&failure, "table \"%s\"", failed->name);
    return watcher_fail_table(watcher, watcher_find_table(watcher, failed->id), failure, error);
}

/* Reviewing the known differences */

static gboolean review_key(Watcher *watcher, WatchedTable *table, Change *change,
                           const RowPair *now, ChangeSink *unchanged, GError **error)
{
    if (!row_pair_differs(now))
        return record(watcher, table, change, KNOWN_NOTHING, error);
    if (!row_pair_is_unchanged(now, SOURCE) || !row_pair_is_unchanged(now, TARGET))
        return make_pending(watcher, change, error);
    if (!unchanged)
        return TRUE;
    g_autoptr(Change) current = row_pair_to_change(now);
    g_autoptr(GString) identity = g_string_new(NULL);
    current->pair = table->result->pair;
    change_identify(current, identity);
    return change_sink_add(unchanged, current, identity, error);
}

static gboolean review_batch(Watcher *watcher, WatchedTable *table, GPtrArray *changes,
                             ChangeSink *unchanged, GError **error)
{
    g_autoptr(GPtrArray) passing = apply_where(watcher, table, changes, error);
    g_autoptr(GArray) rows = passing ? row_read_new_for(passing) : NULL;
    if (!rows || !row_read_both(rows, watcher->connections, (RowReadQuery){0}, error))
        return FALSE;
    for (guint i = 0; i < rows->len; i++)
        if (!review_key(watcher, table, passing->pdata[i], &g_array_index(rows, RowPair, i),
                        unchanged, error))
            return FALSE;
    return TRUE;
}

gboolean watcher_review(Watcher *watcher, WatchedTable *table, ChangeSink *unchanged,
                        GError **error)
{
    g_autoptr(GString) position = g_string_new(NULL);
    gint64 start = g_get_monotonic_time();
    for (gboolean has_more = table->keys[KNOWN_DIFFERENT] > 0; has_more;) {
        g_autoptr(GPtrArray) changes =
            known_keys_list(watcher->known, &table->pair, KNOWN_DIFFERENT, position, error);
        has_more = changes && changes->len > 0;
        if (!changes || (has_more && !review_batch(watcher, table, changes, unchanged, error)))
            return error_prefix(error, "table \"%s\"", table->result->name);
    }
    gint64 end = g_get_monotonic_time();
    table->next_review = end + MAX(SECONDS(REVIEW_SECONDS), (end - start) * REVIEW_PAUSE_FACTOR);
    return TRUE;
}

gboolean watcher_review_due(Watcher *watcher, GError **error)
{
    for (guint i = 0; i < watcher->tables->len; i++) {
        WatchedTable *table = watcher->tables->pdata[i];
        GError *failure = NULL;
        if (table->keys[KNOWN_DIFFERENT] > 0 && !table->error &&
            table->next_review <= g_get_monotonic_time() &&
            !watcher_review(watcher, table, NULL, &failure) &&
            !watcher_fail_table(watcher, table, failure, error))
            return FALSE;
        if (watcher->is_at_gate)
            table->next_review = G_MAXINT64;
    }
    return TRUE;
}
