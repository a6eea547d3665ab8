/* Reads the source's lowest and highest key of each table that differs, so that the HTML report can
 * show where in the table the differences lie. The target need not be asked: any key that only the
 * target has is one of the differences. */
#include "run/job.h"

#include "db/shards.h"
#include "sql/clause.h"
#include "util/text.h"

/* Takes the lowest or the highest of the shards' keys from the list, by their identities. */
static Row *take_end_key(const TablePair *pair, GPtrArray *keys, gboolean is_last)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    g_autoptr(GString) best = g_string_new(NULL);
    guint position = 0;
    for (guint i = 0; i < keys->len; i++) {
        Row *key = keys->pdata[i];
        clause_type_cells(pair, SOURCE, key->cells, pair->key_count);
        table_pair_identify(pair, SOURCE, key->cells, identity);
        int order = text_compare(identity->str, identity->len, best->str, best->len);
        if (i == 0 || (is_last ? order > 0 : order < 0)) {
            text_assign(best, identity->str, identity->len);
            position = i;
        }
    }
    return keys->len > 0 ? g_ptr_array_steal_index(keys, position) : NULL;
}

static gboolean read_end_key(Connection *connection, const TablePair *pair, gboolean is_last,
                             Row **key, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GString) order = g_string_new(NULL);
    g_autoptr(GString) where = g_string_new(NULL);
    for (guint i = 0; i < pair->key_count; i++) {
        Subject column = ABOUT_COLUMN(pair->columns[i].side[SOURCE]);
        dialect_append(dialect, g_string_append(list, i > 0 ? ", " : ""), "read", column, NULL);
        g_string_append_printf(list, " AS tablemend_%u",
                               i); /* ORDER BY must not sort by this text */
        dialect_append(dialect, g_string_append(order, i > 0 ? ", " : ""), "sorted", column,
                       "descending", dialect_flag(is_last), NULL);
        if (pair->key_holds_nulls)
            dialect_append(dialect, clause_and(where), "not-null", column, NULL);
    }
    clause_add_filters(where, pair, SOURCE);
    if (!shards_open(connection, error))
        return FALSE;
    g_autoptr(GPtrArray) keys =
        shards_query_rows(connection, error, "edge", ABOUT_TABLE(pair->side[SOURCE]), "list",
                          list->str, "where", where->str, "order", order->str, NULL);
    *key = keys ? take_end_key(pair, keys, is_last) : NULL;
    return keys != NULL;
}

/* A failure is only logged, because the report can be written without the range. */
void job_find_key_ranges(const Job *job)
{
    if (!job->settings->format->shows_key_range || job->settings->verbosity < 0)
        return;
    ConnectionPair *connections = pool_take(job->session->pool);
    for (guint i = 0; i < job->tables.results->len; i++) {
        TableResult *result = job->tables.results->pdata[i];
        g_autoptr(GError) error = NULL;
        if (!result->compare.is_done || result->pair->keyless ||
            diff_counts_total(&result->compare.counts) == 0)
            continue;
        Row **range = result->compare.key_range;
        if (!read_end_key(&connections->side[SOURCE], result->pair, TRUE, &range[1], &error) ||
            !read_end_key(&connections->side[SOURCE], result->pair, FALSE, &range[0], &error))
            g_info("cannot find the range of the keys of \"%s\": %s", result->name, error->message);
    }
    pool_give_back(job->session->pool, connections);
}
