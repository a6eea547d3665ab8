/* Acts on what the logs have said: a row's key becomes pending, and anything else asks for a scan.
 */
#include "watch/watcher.h"

#include "util/error.h"

enum {
    BATCH_KEYS = 1000,
    PENDING_KEYS = 100000,
    ROWS_PER_LOOKUP = 10 /* a scan reads about this many rows in the time of rechecking one key */
};

static void ask_for_all_scans(const Watcher *watcher, const char *reason)
{
    for (guint i = 0; i < watcher->tables->len; i++)
        watched_table_ask_for_scan(watcher->tables->pdata[i], reason);
}

void watcher_note_trouble(Watcher *watcher, GError *trouble)
{
    if (!watcher->is_at_gate)
        g_warning("%s; trying again", trouble->message);
    if (error_is(trouble, ERROR_CONNECTION))
        ask_for_all_scans(watcher, "a connection was lost");
    watcher->needs_reload = TRUE;
    g_clear_error(&watcher->trouble);
    watcher->trouble = trouble;
}

/* Returns how many keys may be pending before a scan is the cheaper way. Those of the last scan do
 * not count, since another scan would only find them again. Tests set TABLEMEND_PENDING_KEYS. */
static guint64 find_pending_limit(const WatchedTable *table)
{
    const char *forced = g_getenv("TABLEMEND_PENDING_KEYS");
    guint64 limit = forced ? g_ascii_strtoull(forced, NULL, 10)
                           : (guint64)MAX(table->rows[SOURCE] / ROWS_PER_LOOKUP, PENDING_KEYS);
    return limit + diff_counts_total(&table->last_scan);
}

static gboolean add_keys(Watcher *watcher, WatchedTable *table, GHashTable *keys, GError **error)
{
    g_autoptr(GPtrArray) batch = g_ptr_array_new();
    guint left = g_hash_table_size(keys);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, keys);
    for (gpointer change = NULL; g_hash_table_iter_next(&iterator, NULL, &change);) {
        g_ptr_array_add(batch, change);
        if (--left > 0 && batch->len < BATCH_KEYS)
            continue;
        if (!watcher_add_keys(watcher, table, batch, error))
            return FALSE;
        g_ptr_array_set_size(batch, 0);
    }
    return TRUE;
}

static GLogLevelFlags choose_level(const char *reason)
{
    return g_str_equal(reason, CANNOT_KEEP_UP) ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_MESSAGE;
}

static gboolean take_table_events(Watcher *watcher, Side side, const TableEvents *events,
                                  GError **error)
{
    WatchedTable *table = watcher_find_table(watcher, events->pair->id);
    const char *reason = events->rescan_reason;
    table->rows[side] += events->growth;
    if (events->may_have_resized && (side == SOURCE || table->pair.where)) {
        table->has_exact_rows = FALSE;
        table->resizes++;
    }
    if (table->needs_scan)
        return TRUE;
    if (watcher_count_pending(watcher, table) + g_hash_table_size(events->keys) >
        find_pending_limit(table))
        reason = CANNOT_KEEP_UP;

    GError *failure = NULL;
    if (!reason)
        return add_keys(watcher, table, events->keys, &failure) ||
               watcher_fail_table(watcher, table, failure, error);
    g_log(G_LOG_DOMAIN, choose_level(reason), "scanning \"%s\" again: in the %s, %s",
          table->result->name, side_name(side), reason);
    watched_table_ask_for_scan(table, reason);
    return !g_str_equal(reason, CANNOT_KEEP_UP) || watcher_drop_pending(watcher, table, error);
}

static gboolean take_inbox(Watcher *watcher, const Inbox *inbox, GError **error)
{
    watcher->needs_reload |= inbox->may_be_redefined;
    if (inbox->rescan_reason && watcher->last_status)
        g_log(G_LOG_DOMAIN, choose_level(inbox->rescan_reason),
              "scanning all tables again: in the %s, %s", side_name(inbox->side),
              inbox->rescan_reason);
    if (inbox->rescan_reason)
        ask_for_all_scans(watcher, inbox->rescan_reason);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, inbox->tables);
    for (gpointer events = NULL; g_hash_table_iter_next(&iterator, NULL, &events);)
        if (!take_table_events(watcher, inbox->side, events, error))
            return FALSE;
    return TRUE;
}

/* Both inboxes are emptied whatever happens. After a failure, scans make up for their events. */
gboolean watcher_take_events(Watcher *watcher, gboolean has_events[SIDES], GError **error)
{
    g_autoptr(GError) first = NULL;
    FOR_EACH_SIDE (side) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(Inbox) inbox = follower_take(watcher->followers[side], &failure);
        if (has_events)
            has_events[side] = !inbox_is_empty(inbox);
        if (failure || !take_inbox(watcher, inbox, &failure))
            ask_for_all_scans(watcher, "the change log was interrupted");
        if (!first)
            first = g_steal_pointer(&failure);
    }
    return !first || error_move(error, &first);
}
