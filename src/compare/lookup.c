#include "compare/lookup.h"

#include "compare/sorted-copy.h"
#include "db/shards.h"
#include "sql/clause.h"
#include "sql/statement.h"
#include "util/error.h"

#include <string.h>

enum {
    KEY_BYTES_AT_ONCE = 256 << 10,
    COUNTED_BYTES = 4096,
    MOVE_CHECKS = 3, /* of a key that two shards have returned, before it counts as a duplicate */
    MOVE_MICROSECONDS = 100000
};

/* The keys of one query. The server may return other rows too, such as 'ant' for 'Ant'. */
typedef struct {
    const Lookup *lookup;
    Side side;
    guint first, end;
    guint likeliest;    /* the next row's probable key, as rows tend to come in key order */
    GHashTable *wanted; /* identity -> its entry in lookup->keys; NULL until needed */
} Batch;

static void batch_release(Batch *batch)
{
    g_clear_pointer(&batch->wanted, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Batch, batch_release)

static gboolean has_likeliest_key(const Batch *batch, const Value *cells)
{
    const Value *key = batch->likeliest < batch->end ? batch->lookup->keys[batch->likeliest] : NULL;
    for (guint i = 0; key && i < batch->lookup->pair->key_count; i++)
        if (!value_identical(&key[i], &cells[i]))
            return FALSE;
    return key != NULL;
}

static GHashTable *index_keys(const Batch *batch)
{
    const Lookup *lookup = batch->lookup;
    GHashTable *wanted = identity_table_new(NULL);
    for (guint i = batch->first; i < batch->end; i++) {
        if (!lookup->keys[i])
            continue;
        GString *identity = g_string_new(NULL);
        table_pair_identify(lookup->pair, batch->side, lookup->keys[i], identity);
        g_hash_table_insert(wanted, identity, (gpointer)&lookup->keys[i]);
    }
    return wanted;
}

static gboolean take_row(Value *cells, G_GNUC_UNUSED guint count, gpointer data, GError **error)
{
    Batch *batch = data;
    const Lookup *lookup = batch->lookup;
    clause_type_cells(lookup->pair, batch->side, cells, lookup->pair->column_count);
    if (!has_likeliest_key(batch, cells)) {
        g_autoptr(GString) identity = g_string_new(NULL);
        table_pair_identify(lookup->pair, batch->side, cells, identity);
        if (!batch->wanted)
            batch->wanted = index_keys(batch);
        const Value *const *key = g_hash_table_lookup(batch->wanted, identity);
        if (!key)
            return TRUE;
        batch->likeliest = (guint)(key - lookup->keys);
    }
    return lookup->on_row(batch->likeliest++, cells, lookup->data, error);
}

static gsize key_bytes(const TablePair *pair, const Value *key)
{
    gsize bytes = 0;
    for (guint i = 0; i < pair->key_count; i++)
        bytes += MIN(key[i].length, COUNTED_BYTES);
    return bytes;
}

/* Looks up as many keys from `*next` on as one query takes, and at most `most`. */
static gboolean run_batch(const Lookup *lookup, Connection *connection, guint most, guint *next,
                          GError **error)
{
    const TablePair *pair = lookup->pair;
    const Dialect *dialect = connection_dialect(connection);
    Side side = connection->server->side;
    guint first = *next;
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (gsize bytes = 0; *next < lookup->count && keys->len < most && bytes < KEY_BYTES_AT_ONCE;
         (*next)++) {
        const Value *key = lookup->keys[*next];
        if (!key)
            continue;
        g_ptr_array_add(keys, (gpointer)key);
        bytes += key_bytes(pair, key);
    }
    if (keys->len == 0)
        return TRUE;

    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_keys(where, dialect, pair, side, (const Value *const *)keys->pdata, keys->len);
    clause_add_filter(where, pair->scope[side]);
    clause_add_filter(where, lookup->applies_where ? pair->where : NULL);
    g_autofree char *columns = clause_select_list(dialect, pair, side, pair->column_count);
    g_autofree char *list = g_strjoin(", ", columns, lookup->extra, NULL);
    g_autofree char *sql = dialect_expand(
        dialect, lookup->template ? lookup->template : "select", ABOUT_TABLE(pair->side[side]),
        "list", list, "where", where->str, "locking", dialect_flag(lookup->locking), NULL);
    if (keys->len > 1 && strlen(sql) > statement_size_limit(dialect)) {
        *next = first;
        return run_batch(lookup, connection, keys->len / 2, next, error);
    }
    g_auto(Batch) batch = {lookup, side, first, *next, first, NULL};
    Request request = {
        .sql = sql, .on_row = take_row, .data = &batch, .fits_in_memory = lookup->fits_in_memory};
    return sorted_copy_prepare(pair, connection, error) &&
           connection_run(connection, &request, error);
}

static gboolean run_batches(const Lookup *lookup, Connection *connection, GError **error)
{
    guint most = clause_keys_at_once(lookup->pair, connection->server->side);
    for (guint next = 0; next < lookup->count;)
        if (!run_batch(lookup, connection, most, &next, error))
            return FALSE;
    return TRUE;
}

/* Shards */

/* The first two shards that have returned one key. */
typedef struct {
    const Shard *first, *second;
} Holders;

typedef struct {
    const Lookup *lookup;
    Holders *holders;      /* for each key */
    const ShardCall *call; /* set only in the copy for one shard */
} ShardLookup;

/* Passes on only the first shard's row for a key. The copies of a keyless row may be anywhere. */
static gboolean take_shard_row(guint index, const Value *cells, gpointer data, GError **error)
{
    const ShardLookup *own = data;
    const Lookup *lookup = own->lookup;
    const Shard *shard = lookup->pair->side[SOURCE]->shards->pdata[own->call->number];
    Holders *holders = &own->holders[index];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(own->call->lock);
    if (!lookup->pair->keyless && holders->first && holders->first != shard) {
        holders->second = holders->second ? holders->second : shard;
        return TRUE;
    }
    holders->first = shard;
    return !lookup->on_row || lookup->on_row(index, cells, lookup->data, error);
}

static gboolean look_in_shard(const ShardCall *call, gpointer data, GError **error)
{
    ShardLookup own = *(const ShardLookup *)data;
    own.call = call;
    TablePair pair = table_pair_with_table(own.lookup->pair, SOURCE, call->table);
    Lookup lookup = *own.lookup;
    lookup.pair = &pair;
    lookup.on_row = take_shard_row;
    lookup.data = &own;
    return run_batches(&lookup, call->connection, error);
}

static gboolean fail_for_shared_key(const TablePair *pair, const Value *cells, Holders holders,
                                    GError **error)
{
    const GPtrArray *shards = pair->side[SOURCE]->shards;
    guint first = 0;
    guint second = 0;
    g_ptr_array_find((GPtrArray *)shards, holders.first, &first);
    g_ptr_array_find((GPtrArray *)shards, holders.second, &second);
    g_autofree char *key = table_pair_describe_key(pair, SOURCE, cells);
    error_set(error, ERROR_DATA, "the key %s is in two shards: %s and %s", key,
              ((const Shard *)shards->pdata[MIN(first, second)])->name,
              ((const Shard *)shards->pdata[MAX(first, second)])->name);
    return error_set_hint(error, "remove one of the rows; or, if the target's key includes the "
                                 "shard's number, supply that with --source-expr");
}

/* A row that is moving between two shards may be seen in both. So the keys that two shards have
 * returned are looked up again, and only one that stays in two is an error. */
static gboolean look_in_shards(const Lookup *lookup, Connection *source, GError **error)
{
    g_autofree const Value **doubled = g_new(const Value *, lookup->count);
    Lookup again = {.pair = lookup->pair, .keys = doubled, .count = lookup->count};
    for (guint checks = 0;; checks++) {
        g_autofree Holders *holders = g_new0(Holders, lookup->count);
        ShardLookup all = {checks == 0 ? lookup : &again, holders, NULL};
        if (!shards_run(source, lookup->pair->side[SOURCE], look_in_shard, &all, error))
            return FALSE;
        guint first = lookup->count;
        for (guint i = lookup->count; i-- > 0;) {
            doubled[i] = holders[i].second ? lookup->keys[i] : NULL;
            first = doubled[i] ? i : first;
        }
        if (first == lookup->count)
            return TRUE;
        if (checks == MOVE_CHECKS)
            return fail_for_shared_key(lookup->pair, doubled[first], holders[first], error);
        g_usleep((gulong)checks * MOVE_MICROSECONDS);
    }
}

gboolean lookup_run(const Lookup *lookup, Connection *connection, GError **error)
{
    return lookup->pair->side[connection->server->side]->shards
               ? look_in_shards(lookup, connection, error)
               : run_batches(lookup, connection, error);
}
