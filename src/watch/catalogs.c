/* Keeps the watch's tables in step with the servers' catalogs. */
#include "watch/watcher.h"

#include "db/shards.h"
#include "run/missing-shards.h"
#include "util/error.h"

gboolean watcher_must_end(const GError *error)
{
    return error_is(error, ERROR_INTERRUPTED) || error_is(error, ERROR_FILE) ||
           error_is(error, ERROR_BROKEN_PIPE);
}

gboolean watcher_fail_table(Watcher *watcher, WatchedTable *table, GError *failure, GError **error)
{
    if (watcher_must_end(failure) || error_is(failure, ERROR_CONNECTION)) {
        watched_table_ask_for_scan(table, "a connection was lost");
        return error_move(error, &failure);
    }
    watched_table_fail(table, failure, g_get_monotonic_time());
    if (watched_table_has_failed(table) && !watcher->is_at_gate)
        g_warning("%s", failure->message);
    watcher->needs_reload = TRUE;
    return watcher_drop_pending(watcher, table, error);
}

/* Reloading */

static gboolean has_name(G_GNUC_UNUSED gpointer key, gpointer table, gpointer name)
{
    return g_str_equal(((const WatchedTable *)table)->result->name, name);
}

/* A redefined table starts afresh, except for what the watch has already done to it. The logs will
 * look out for DDL on it only from now on, so its definition is read once more. */
static WatchedTable *replace_table(Watcher *watcher, TableResult *result, GHashTable *old)
{
    WatchedTable *table = watched_table_new(result, watcher->next_id++);
    const WatchedTable *before = g_hash_table_find(old, has_name, result->name);
    watcher->needs_reload |= table->definition != NULL;
    if (before) {
        table->deleted = before->deleted;
        table->is_backed_up = before->is_backed_up;
    }
    return table;
}

/* Gives each result of the new job its WatchedTable. Returns the tables that are gone, or have been
 * redefined, as the values of a hash table. */
static GHashTable *match_tables(Watcher *watcher, const GPtrArray *results)
{
    GHashTable *old = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, watched_table_free);
    while (watcher->tables->len > 0) {
        WatchedTable *table = g_ptr_array_steal_index(watcher->tables, watcher->tables->len - 1);
        char *name =
            table->definition ? g_strdup(table->definition) : g_strdup_printf("%u", table->pair.id);
        g_hash_table_insert(old, name, table);
    }
    g_hash_table_remove_all(watcher->tables_by_id);
    for (guint i = 0; i < results->len; i++) {
        TableResult *result = results->pdata[i];
        g_autofree char *definition = watched_table_define(result);
        g_autofree gpointer name = NULL;
        gpointer table = NULL;
        if (definition && g_hash_table_steal_extended(old, definition, &name, &table))
            watched_table_rebind(table, result);
        else
            table = replace_table(watcher, result, old);
        if (table_result_has_failed(result) && !watcher->is_at_gate)
            g_warning("%s", ((const GError *)result->errors->pdata[0])->message);
        g_ptr_array_add(watcher->tables, table);
        g_hash_table_insert(watcher->tables_by_id,
                            GUINT_TO_POINTER(((WatchedTable *)table)->pair.id), table);
    }
    return old;
}

static gboolean forget_keys(Watcher *watcher, GHashTable *tables, GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tables);
    for (gpointer table = NULL; g_hash_table_iter_next(&iterator, NULL, &table);)
        if (!known_keys_drop(watcher->known, &((WatchedTable *)table)->pair, error) ||
            !watcher_drop_pending(watcher, table, error))
            return FALSE;
    return TRUE;
}

/* Both logs must get the new pairs even if one fails, as the old ones are about to be freed. */
static gboolean give_pairs(const Watcher *watcher, GError **error)
{
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    gboolean are_given = TRUE;
    for (guint i = 0; i < watcher->tables->len; i++) {
        WatchedTable *table = watcher->tables->pdata[i];
        if (table->definition)
            g_ptr_array_add(pairs, &table->pair);
    }
    FOR_EACH_SIDE (side)
        are_given &= follower_set_pairs(watcher->followers[side], pairs, are_given ? error : NULL);
    if (are_given)
        watcher_note_coverage(watcher);
    return are_given;
}

/* The events that are still in the inboxes refer to the old tables, so they are taken first. A log
 * that cannot be read is opened again by give_pairs(). */
static gboolean take_last_events(Watcher *watcher, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (watcher_take_events(watcher, NULL, &failure))
        return TRUE;
    return !watcher_must_end(failure) || error_move(error, &failure);
}

gboolean watcher_reload(Watcher *watcher, GError **error)
{
    g_autoptr(SharedJob) other = shared_job_new(&watcher->session, watcher->settings, error);
    if (!other)
        return FALSE;
    FOR_EACH_SIDE (side)
        follower_stop(watcher->followers[side]);
    SharedJob *latest = other;
    missing_shards_check_again(&latest->job.tables, watcher->known_shards);
    other = watcher->catalogs;
    watcher->catalogs = latest;
    g_clear_pointer(&watcher->connections, connection_pair_free);
    watcher->connections = connection_pair_new(latest->session.servers);
    watcher->needs_reload = FALSE;
    watcher->loaded = watcher->listed = g_get_monotonic_time();

    gboolean is_loaded = take_last_events(watcher, error);
    g_autoptr(GHashTable) gone = match_tables(watcher, latest->job.tables.results);
    is_loaded &= forget_keys(watcher, gone, is_loaded ? error : NULL);
    is_loaded &= give_pairs(watcher, is_loaded ? error : NULL);
    FOR_EACH_SIDE (side)
        follower_start(watcher->followers[side]);
    return is_loaded;
}

/* Listing */

typedef struct {
    const TableSet *before;
    gint has_changed; /* atomic */
} Listing;

static gboolean list_server(Connection *connection, guint source, gpointer data, GError **error)
{
    Listing *listing = data;
    const Catalog *old = source > 0 ? listing->before->other_catalogs->pdata[source - 1]
                                    : listing->before->catalogs[connection->server->side];
    g_autoptr(Catalog) catalog = catalog_read(connection, error);
    if (!catalog)
        return FALSE;
    const GPtrArray *before = catalog_tables(old), *now = catalog_tables(catalog);
    gboolean is_same = before->len == now->len;
    for (guint i = 0; is_same && i < now->len; i++)
        is_same = g_str_equal(((const Table *)before->pdata[i])->label,
                              ((const Table *)now->pdata[i])->label);
    if (!is_same)
        g_atomic_int_set(&listing->has_changed, TRUE);
    return TRUE;
}

static gboolean list_side(Connection *connection, G_GNUC_UNUSED Side side, gpointer listing,
                          GError **error)
{
    return shards_run_on_sources(connection, list_server, listing, error);
}

gboolean watcher_list_tables(Watcher *watcher, GError **error)
{
    Listing listing = {.before = &watcher->catalogs->job.tables};
    watcher->listed = g_get_monotonic_time();
    if (!connection_pair_open(watcher->connections, error) ||
        !connection_pair_both(watcher->connections, list_side, &listing, error))
        return FALSE;
    watcher->needs_reload |= listing.has_changed;
    return TRUE;
}
