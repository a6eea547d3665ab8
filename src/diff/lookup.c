#include "diff/lookup.h"

#include "sql/clause.h"

enum {
    KEY_BYTES_AT_ONCE = 256 << 10,
    COUNTED_BYTES = 4096
};

/* The keys of one query. The server may return other rows too, such as 'ant' for 'Ant'. */
typedef struct {
    const Lookup *lookup;
    Side side;
    GHashTable *wanted; /* identity -> the address of its entry in lookup->keys */
    GString *identity;
} Batch;

static gboolean take_row(Value *cells, guint count, gpointer data, GError **error)
{
    const Batch *batch = data;
    const Lookup *lookup = batch->lookup;
    clause_type_cells(lookup->pair, batch->side, cells, count);
    table_pair_identify(lookup->pair, batch->side, cells, batch->identity);
    const Value *const *key = g_hash_table_lookup(batch->wanted, batch->identity);
    return !key ||
           lookup->on_row((guint)(key - lookup->keys), batch->identity, cells, lookup->data, error);
}

static gsize key_bytes(const TablePair *pair, const Value *key)
{
    gsize bytes = 0;
    for (guint i = 0; i < pair->key_count; i++)
        bytes += MIN(key[i].length, COUNTED_BYTES);
    return bytes;
}

/* Looks up as many keys from `*next` on as one query takes. */
static gboolean run_batch(const Lookup *lookup, Connection *connection, guint *next, GError **error)
{
    const TablePair *pair = lookup->pair;
    const Dialect *dialect = connection_dialect(connection);
    Side side = connection->server->side;
    g_autoptr(GHashTable) wanted = identity_table_new(NULL);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (gsize bytes = 0; *next < lookup->count && keys->len < clause_keys_at_once(pair, side) &&
                          bytes < KEY_BYTES_AT_ONCE;
         (*next)++) {
        const Value *key = lookup->keys[*next];
        if (!key)
            continue;
        GString *identity = g_string_new(NULL);
        table_pair_identify(pair, side, key, identity);
        g_hash_table_insert(wanted, identity, (gpointer)&lookup->keys[*next]);
        g_ptr_array_add(keys, (gpointer)key);
        bytes += key_bytes(pair, key);
    }
    if (keys->len == 0)
        return TRUE;

    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_keys(where, dialect, pair, side, (const Value *const *)keys->pdata, keys->len);
    clause_add_filter(where, pair->scope[side]);
    g_autofree char *list = clause_select_list(dialect, pair, side, pair->column_count);
    g_autofree char *sql =
        dialect_expand(dialect, "select", ABOUT_TABLE(pair->side[side]), "list", list, "where",
                       where->str, "locking", dialect_flag(lookup->locking), NULL);
    g_autoptr(GString) identity = g_string_new(NULL);
    return connection_query(connection, sql, take_row, &(Batch){lookup, side, wanted, identity},
                            error);
}

gboolean lookup_run(const Lookup *lookup, Connection *connection, GError **error)
{
    for (guint next = 0; next < lookup->count;)
        if (!run_batch(lookup, connection, &next, error))
            return FALSE;
    return TRUE;
}
