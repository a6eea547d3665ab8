#include "changelog/log-set.h"

#include "util/error.h"

/* The pair that a log is given for one shard. */
typedef struct {
    TablePair pair;
    Table table;
    const TablePair *whole;
    guint source;
} ShardPair;

struct LogSet {
    const Server *first;
    GPtrArray *logs;    /* a ChangeLog for each server */
    GHashTable *shards; /* the `pair` of each ShardPair -> that ShardPair */
};

static ChangeLog *log_at(const LogSet *set, guint source)
{
    return set->logs->pdata[source];
}

/* Adds the server's name to the error if there are several. */
static gboolean fail_for_source(const LogSet *set, guint source, GError **error)
{
    const Server *server = set->first;
    while (source-- > 0)
        server = server->next_source;
    return set->first->next_source && error_prefix(error, "%s", server->endpoint->label);
}

/* Pairs */

static void add_shard_pairs(const LogSet *set, const TablePair *whole, guint source,
                            GPtrArray *pairs)
{
    const GPtrArray *shards = whole->side[SOURCE]->shards;
    for (guint i = 0; i < shards->len; i++) {
        const Shard *shard = shards->pdata[i];
        if (shard->source != source)
            continue;
        ShardPair *own = g_new(ShardPair, 1);
        *own = (ShardPair){table_pair_with_table(whole, SOURCE, &own->table), *shard->table, whole,
                           source};
        own->table.shards = NULL;
        g_hash_table_insert(set->shards, &own->pair, own);
        g_ptr_array_add(pairs, &own->pair);
    }
}

/* Lists the pairs for one server's log. */
static GPtrArray *list_pairs(const LogSet *set, const GPtrArray *pairs, guint source)
{
    GPtrArray *own = g_ptr_array_new();
    for (guint i = 0; i < pairs->len; i++) {
        TablePair *pair = pairs->pdata[i];
        if (pair->side[set->first->side]->shards)
            add_shard_pairs(set, pair, source, own);
        else if (source == 0)
            g_ptr_array_add(own, pair);
    }
    return own;
}

static GHashTable *shard_pairs_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

LogSet *log_set_open(Server *first, const GPtrArray *pairs, char **lack, GError **error)
{
    g_autoptr(LogSet) set = g_new(LogSet, 1);
    *set = (LogSet){first, g_ptr_array_new_with_free_func((GDestroyNotify)changelog_close),
                    shard_pairs_new()};
    for (Server *server = first; server; server = server->next_source) {
        g_autoptr(GPtrArray) own = list_pairs(set, pairs, set->logs->len);
        g_autofree char *own_lack = NULL;
        ChangeLog *log = changelog_open(server, own, &own_lack, error);
        if (!log) {
            if (!own_lack)
                fail_for_source(set, set->logs->len, error);
            else if (first->next_source)
                *lack = g_strdup_printf("on %s, %s", server->endpoint->label, own_lack);
            else
                *lack = g_steal_pointer(&own_lack);
            return NULL;
        }
        g_ptr_array_add(set->logs, log);
    }
    return g_steal_pointer(&set);
}

void log_set_close(LogSet *set)
{
    g_ptr_array_unref(set->logs);
    g_hash_table_unref(set->shards);
    g_free(set);
}

/* Every log gets its new pairs even if another fails, because the old ones are freed. */
gboolean log_set_set_pairs(LogSet *set, const GPtrArray *pairs, GError **error)
{
    GHashTable *old = set->shards;
    set->shards = shard_pairs_new();
    gboolean are_set = TRUE;
    for (guint i = 0; i < set->logs->len; i++) {
        g_autoptr(GPtrArray) own = list_pairs(set, pairs, i);
        if (!changelog_set_pairs(log_at(set, i), own, are_set ? error : NULL) && are_set)
            are_set = fail_for_source(set, i, error);
    }
    g_hash_table_unref(old);
    return are_set;
}

const char *log_set_explain_omission(const LogSet *set, const TablePair *pair)
{
    if (!pair->side[set->first->side]->shards)
        return changelog_explain_omission(log_at(set, 0), pair);
    const char *reason = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, set->shards);
    for (gpointer value = NULL; !reason && g_hash_table_iter_next(&iterator, NULL, &value);) {
        const ShardPair *own = value;
        if (own->whole == pair)
            reason = changelog_explain_omission(log_at(set, own->source), &own->pair);
    }
    return reason;
}

/* Reading */

typedef struct {
    const LogSet *set;
    LogEventFunc on_event;
    gpointer data;
    gboolean has_delivered;
} Delivery;

static gboolean deliver(const LogEvent *event, gpointer data, GError **error)
{
    Delivery *delivery = data;
    const ShardPair *own = g_hash_table_lookup(delivery->set->shards, event->pair);
    LogEvent of_whole = *event;
    of_whole.pair = own ? own->whole : event->pair;
    delivery->has_delivered = TRUE;
    return delivery->on_event(&of_whole, delivery->data, error);
}

/* Only the last log is waited for, and only if all the others were idle. */
gboolean log_set_read(LogSet *set, guint wait_ms, LogEventFunc on_event, gpointer data,
                      GError **error)
{
    Delivery delivery = {set, on_event, data, FALSE};
    gboolean are_read = TRUE;
    for (guint i = 0; i < set->logs->len; i++) {
        guint wait = !delivery.has_delivered && i + 1 == set->logs->len ? wait_ms : 0;
        if (!changelog_read(log_at(set, i), wait, deliver, &delivery, are_read ? error : NULL) &&
            are_read)
            are_read = fail_for_source(set, i, error);
    }
    return are_read;
}

gboolean log_set_mark_end(LogSet *set, GError **error)
{
    for (guint i = 0; i < set->logs->len; i++)
        if (!changelog_mark_end(log_at(set, i), error))
            return fail_for_source(set, i, error);
    return TRUE;
}

gboolean log_set_has_passed_mark(const LogSet *set)
{
    for (guint i = 0; i < set->logs->len; i++)
        if (!changelog_has_passed_mark(log_at(set, i)))
            return FALSE;
    return TRUE;
}

guint64 log_set_get_backlog(const LogSet *set)
{
    guint64 backlog = 0;
    for (guint i = 0; i < set->logs->len; i++)
        backlog = MAX(backlog, changelog_get_backlog(log_at(set, i)));
    return backlog;
}

void log_set_skip(LogSet *set, const char *reason)
{
    for (guint i = 0; i < set->logs->len; i++)
        changelog_skip(log_at(set, i), reason);
}
