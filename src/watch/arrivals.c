#include "watch/arrivals.h"

#include <xxhash.h>

enum {
    GENERATION_KEYS = 20000,
    CANCELLING_CHANGES = 2 /* fewer cannot cancel out, so they show as a difference */
};

typedef struct {
    guint64 digest; /* of the table and the key; it comes first to serve as the hash key */
    gint64 counts[SIDES];
    gint64 touched;  /* when either log last named the key */
    guint64 ordinal; /* the place of its last change among all of the source's */
} KeyChanges;

struct Arrivals {
    gint64 delay;
    GMutex lock; /* protects the fields below */

    /* Sets of KeyChanges. When `recent` is full it replaces `older`, which bounds the memory. */
    GHashTable *recent, *older;
    guint64 source_changes;
};

static GHashTable *generation_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

Arrivals *arrivals_new(gint64 delay)
{
    Arrivals *arrivals = g_new(Arrivals, 1);
    *arrivals = (Arrivals){.delay = delay, .recent = generation_new(), .older = generation_new()};
    g_mutex_init(&arrivals->lock);
    return arrivals;
}

void arrivals_free(Arrivals *arrivals)
{
    g_hash_table_unref(arrivals->recent);
    g_hash_table_unref(arrivals->older);
    g_mutex_clear(&arrivals->lock);
    g_free(arrivals);
}

static guint64 digest_key(const TablePair *pair, Side side, const Value *cells)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    table_pair_identify(pair, side, cells, identity);
    return XXH3_64bits_withSeed(identity->str, identity->len, pair->id);
}

static KeyChanges *find_key(Arrivals *arrivals, guint64 digest)
{
    gpointer key = g_hash_table_lookup(arrivals->recent, &digest);
    if (key)
        return key;
    if (!g_hash_table_steal_extended(arrivals->older, &digest, &key, NULL))
        key = g_memdup2(&(KeyChanges){.digest = digest}, sizeof(KeyChanges));
    if (g_hash_table_size(arrivals->recent) >= GENERATION_KEYS) {
        g_hash_table_unref(arrivals->older);
        arrivals->older = arrivals->recent;
        arrivals->recent = generation_new();
    }
    g_hash_table_add(arrivals->recent, key);
    return key;
}

static void count_change(Arrivals *arrivals, Side side, guint64 digest, gint64 now)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&arrivals->lock);
    KeyChanges *key = find_key(arrivals, digest);
    if (now > key->touched + arrivals->delay)
        *key = (KeyChanges){.digest = digest};
    key->counts[side]++;
    key->touched = now;
    if (side == SOURCE)
        key->ordinal = ++arrivals->source_changes;
}

void arrivals_add(Arrivals *arrivals, Side side, const LogEvent *event, gint64 now)
{
    if (event->kind != LOG_EVENT_ROW)
        return;
    guint64 before = event->before ? digest_key(event->pair, side, event->before) : 0;
    guint64 after = event->after ? digest_key(event->pair, side, event->after) : 0;
    if (event->before)
        count_change(arrivals, side, before, now);
    if (event->after && after != before)
        count_change(arrivals, side, after, now);
}

gint64 arrivals_find_deadline(Arrivals *arrivals)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&arrivals->lock);
    GHashTable *generations[] = {arrivals->older, arrivals->recent};
    KeyChanges arrived = {0}, outstanding = {0}; /* the latest of each kind */
    for (guint i = 0; i < G_N_ELEMENTS(generations); i++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, generations[i]);
        for (gpointer data = NULL; g_hash_table_iter_next(&iterator, &data, NULL);) {
            const KeyChanges *key = data;
            gint64 missing = key->counts[SOURCE] - key->counts[TARGET];
            if (missing <= 0 && key->ordinal > arrived.ordinal)
                arrived = *key;
            if (missing >= CANCELLING_CHANGES && key->ordinal > outstanding.ordinal)
                outstanding = *key;
        }
    }
    return outstanding.ordinal > arrived.ordinal ? outstanding.touched + arrivals->delay : 0;
}
