#include "compare/sorted-copy.h"

#include "compare/extent.h"
#include "util/error.h"
#include "util/text.h"

enum {
    LOOKUPS_BEFORE_COPY = 8 /* which cost about as much as the copy */
};

gboolean sorted_copy_is_needless(const TablePair *pair, Connection *connection, gboolean *is_sorted,
                                 GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    Side side = connection->server->side;
    Subject key = {pair->side[side], pair->columns[0].side[side]};
    *is_sorted = FALSE;
    if (!dialect_get(dialect, "is-sorted") || pair->key_count > 1 || !extent_suits_key(pair) ||
        key.table->subquery || key.table->shards)
        return TRUE;
    g_autofree char *sql = dialect_expand(dialect, "is-sorted", key, NULL);
    guint64 answer = 0;
    gboolean answered = connection_query_count(connection, sql, &answer, error);
    *is_sorted = answer > 0;
    return answered;
}

/* Returns how many lookups the table has had, including this one. */
static guint count_lookup(const Endpoint *endpoint, const Table *table)
{
    GData **attachments = (GData **)&endpoint->attachments;
    g_autofree char *key = g_strconcat("lookups in ", table->label, NULL);
    guint *count = g_datalist_get_data(attachments, key);
    if (!count) {
        count = g_new0(guint, 1);
        g_datalist_set_data_full(attachments, key, count, g_free);
    }
    return ++*count;
}

gboolean sorted_copy_prepare(const TablePair *pair, Connection *connection, GError **error)
{
    static GMutex mutex; /* the other threads wait for the copy */
    const Dialect *dialect = connection_dialect(connection);
    Side side = connection->server->side;
    const Table *table = pair->side[side];
    /* A query has no view of its own name that a copy could hide. */
    if (!dialect_get(dialect, "sorted-copy") || table->is_query)
        return TRUE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    if (count_lookup(connection->server->endpoint, table) != LOOKUPS_BEFORE_COPY + 1)
        return TRUE;
    gboolean is_sorted = FALSE;
    if (!sorted_copy_is_needless(pair, connection, &is_sorted, error))
        return FALSE;
    if (is_sorted)
        return TRUE;

    g_autoptr(GString) key = g_string_new(NULL);
    for (guint i = 0; i < pair->key_count; i++)
        dialect_append_name(dialect, text_separate(key, ", "), pair->columns[i].side[side]->name);
    g_autofree char *sql =
        dialect_expand(dialect, "sorted-copy", ABOUT_TABLE(table), "key", key->str, NULL);
    g_autoptr(GError) failure = NULL;
    if (connection_query(connection, sql, NULL, NULL, &failure))
        return TRUE;
    /* The copy only saves time, so a lack of space for it is no reason to stop. */
    g_info("cannot make a sorted copy of \"%s\": %s", table->label, failure->message);
    return error_is(failure, ERROR_QUERY) || error_move(error, &failure);
}
