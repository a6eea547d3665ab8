#include "watch/replica-keys.h"

#include "compare/row-read.h"
#include "util/text.h"
#include "watch/wakeup.h"

enum {
    PAUSE_MILLISECONDS = 200,
    UNSETTLED_PASSES = 25, /* a key that differs in this many passes in a row is unsettled */
    BATCH_KEYS = 1000,
    BATCH_BYTES = 8 << 20
};

/* The keys wait in a spool as the changes that were last seen. Each change's `copies` field counts
 * the passes that have read it. */
struct ReplicaKeys {
    KeyOutcomeFunc on_outcome;
    gpointer data;
    Spool *waiting;
    GPtrArray *pairs; /* the TablePairs whose keys in `waiting` count */
    gint64 next_due;
};

typedef struct {
    const ReplicaKeys *keys;
    const Rechecker *rechecker;
    Spool *next;  /* the keys for the next pass */
    Spool *still; /* the keys for replica/recheck.h; NULL until there is one */
} Pass;

ReplicaKeys *replica_keys_new(KeyOutcomeFunc on_outcome, gpointer data, GError **error)
{
    Spool *waiting = spool_new(error);
    if (!waiting)
        return NULL;
    ReplicaKeys *keys = g_new(ReplicaKeys, 1);
    *keys = (ReplicaKeys){on_outcome, data, waiting, g_ptr_array_new(), 0};
    return keys;
}

void replica_keys_free(ReplicaKeys *keys)
{
    spool_free(keys->waiting);
    g_ptr_array_unref(keys->pairs);
    g_free(keys);
}

static gboolean store(Spool *spool, const Change *change, guint64 passes, GError **error)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    Change stored = *change;
    gboolean added = FALSE;
    stored.copies = passes;
    change_identify(change, identity);
    return spool_add(spool, &stored, identity, &added, error);
}

gboolean replica_keys_add(ReplicaKeys *keys, const Change *change, GError **error)
{
    if (!g_ptr_array_find(keys->pairs, change->pair, NULL))
        g_ptr_array_add(keys->pairs, (gpointer)change->pair);
    return store(keys->waiting, change, 0, error);
}

void replica_keys_drop(ReplicaKeys *keys, const TablePair *pair)
{
    g_ptr_array_remove(keys->pairs, (gpointer)pair);
}

void replica_keys_hasten(ReplicaKeys *keys)
{
    keys->next_due = 0;
}

guint64 replica_keys_count(const ReplicaKeys *keys, const TablePair *pair)
{
    guint64 count = 0;
    for (guint i = 0; i < keys->pairs->len; i++)
        if (!pair || keys->pairs->pdata[i] == pair)
            FOR_EACH_CHANGE_KIND (kind)
                count += spool_count(keys->waiting, keys->pairs->pdata[i], kind);
    return count;
}

gint64 replica_keys_next_due(const ReplicaKeys *keys)
{
    return keys->pairs->len > 0 ? keys->next_due : G_MAXINT64;
}

/* One pass */

static gboolean report(const Pass *pass, KeyOutcome outcome, Change *change, GError **error)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    change_identify(change, identity);
    return pass->keys->on_outcome(outcome, change, identity, pass->keys->data, error);
}

/* With a source lock, replica/recheck.h can also decide a key that keeps changing. */
static gboolean decide(Pass *pass, const RowPair *row_pair, GError **error)
{
    g_autoptr(Change) change = row_pair_to_change(row_pair);
    guint64 passes = row_pair->change->copies + 1;
    if (!row_pair_differs(row_pair))
        return report(pass, KEY_EQUAL, change, error);
    gboolean is_still = passes > 1 && row_pair_is_unchanged(row_pair, SOURCE) &&
                        row_pair_is_unchanged(row_pair, TARGET);
    if (is_still || (pass->rechecker->lock && passes % UNSETTLED_PASSES == 0))
        return (pass->still || (pass->still = spool_new(error))) &&
               store(pass->still, change, passes, error);
    return store(pass->next, change, passes, error) &&
           (passes < UNSETTLED_PASSES || report(pass, KEY_UNSETTLED, change, error));
}

static gboolean read_batch(Pass *pass, const GPtrArray *changes, GError **error)
{
    ConnectionPair *connections = pass->rechecker->connections;
    g_autoptr(GArray) rows = row_read_new_for(changes);
    if (!row_read_both(rows, connections, (RowReadQuery){0}, error))
        return FALSE;
    for (guint i = 0; i < rows->len; i++)
        if (!decide(pass, &g_array_index(rows, RowPair, i), error))
            return FALSE;
    return TRUE;
}

static gboolean read_table(Pass *pass, const TablePair *pair, GError **error)
{
    g_autoptr(SpoolReader) reader =
        spool_reader_new(pass->keys->waiting, pair, SPOOL_ALL_KINDS, error);
    for (gboolean has_more = TRUE; has_more;) {
        g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(change_free);
        for (gsize bytes = 0; has_more && changes->len < BATCH_KEYS && bytes < BATCH_BYTES;) {
            Change *change = NULL;
            if (!reader || !spool_reader_next(reader, &change, error))
                return FALSE;
            if ((has_more = change != NULL)) {
                bytes += change_size(change);
                g_ptr_array_add(changes, change);
            }
        }
        if (!read_batch(pass, changes, error))
            return FALSE;
    }
    return TRUE;
}

static int compare_keys(const Change *a, const Change *b)
{
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    change_identify(a, first);
    change_identify(b, second);
    return text_compare(first->str, first->len, second->str, second->len);
}

/* Reports the keys that the recheck has confirmed. It does not say what became of the others, so
 * they are read again in the next pass. Both spools list their keys in the same order. */
static gboolean sort_out(const Pass *pass, const TablePair *pair, Spool *confirmed, GError **error)
{
    g_autoptr(SpoolReader) all = spool_reader_new(pass->still, pair, SPOOL_ALL_KINDS, error);
    g_autoptr(SpoolReader) lasting =
        all ? spool_reader_new(confirmed, pair, SPOOL_ALL_KINDS, error) : NULL;
    g_autoptr(Change) next = NULL;
    if (!lasting || !spool_reader_next(lasting, &next, error))
        return FALSE;
    for (;;) {
        g_autoptr(Change) change = NULL;
        if (!spool_reader_next(all, &change, error))
            return FALSE;
        if (!change)
            return TRUE;
        if (next && compare_keys(change, next) == 0) {
            g_autoptr(Change) different = g_steal_pointer(&next);
            if (!report(pass, KEY_DIFFERENT, different, error) ||
                !spool_reader_next(lasting, &next, error))
                return FALSE;
        } else if (!store(pass->next, change, change->copies, error) ||
                   (change->copies >= UNSETTLED_PASSES &&
                    !report(pass, KEY_UNSETTLED, change, error))) {
            return FALSE;
        }
    }
}

static gboolean recheck_still_keys(const Pass *pass, const TablePair *pair, GError **error)
{
    g_autoptr(Spool) confirmed = spool_new(error);
    DiffCounts found = {0};
    return confirmed &&
           recheck_table(pass->rechecker, pair, pass->still, confirmed, &found, error) &&
           sort_out(pass, pair, confirmed, error);
}

static gboolean run_pass(Pass *pass, const TablePair **failed, GError **error)
{
    if (!replica_catch_up(pass->rechecker->replica, error))
        return FALSE;
    for (guint i = 0; i < pass->keys->pairs->len; i++) {
        const TablePair *pair = pass->keys->pairs->pdata[i];
        gboolean is_read = read_table(pass, pair, error) &&
                           (!pass->still || recheck_still_keys(pass, pair, error));
        g_clear_pointer(&pass->still, spool_free);
        if (!is_read) {
            *failed = pair;
            return FALSE;
        }
    }
    return TRUE;
}

gboolean replica_keys_pass(ReplicaKeys *keys, const Rechecker *rechecker, const TablePair **failed,
                           GError **error)
{
    g_autoptr(Spool) next = spool_new(error);
    Pass pass = {keys, rechecker, next, NULL};
    if (!next || !run_pass(&pass, failed, error))
        return FALSE;
    spool_free(keys->waiting);
    keys->waiting = g_steal_pointer(&next);
    for (guint i = keys->pairs->len; i-- > 0;)
        if (replica_keys_count(keys, keys->pairs->pdata[i]) == 0)
            g_ptr_array_remove_index(keys->pairs, i);
    keys->next_due = g_get_monotonic_time() + MILLISECONDS(PAUSE_MILLISECONDS);
    return TRUE;
}
