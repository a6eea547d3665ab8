#include "transform/explain.h"

#include "db/shards.h"
#include "sql/clause.h"
#include "util/error.h"

typedef struct {
    const TablePair *pair;
    const TransformOptions *options;
} Search;

static gboolean fail_for_time(const Search *search, const Column *column, Row *row, GError **error)
{
    const TablePair *pair = search->pair;
    const char *const *zones = search->options->zones;
    clause_type_cells(pair, SOURCE, row->cells, pair->key_count);
    g_autofree char *key = table_pair_describe_key(pair, SOURCE, row->cells);
    g_autoptr(GString) time = g_string_new(NULL);
    value_describe(&row->cells[pair->key_count], time);
    error_set(error, ERROR_DATA,
              "the source's time %s in \"%s\" (%s) is ambiguous or absent in %s%s%s", time->str,
              column->name, key, zones[SOURCE] ? zones[SOURCE] : "",
              zones[SOURCE] && zones[TARGET] ? " or " : "", zones[TARGET] ? zones[TARGET] : "");
    error_set_detail(error, "a change of the clocks repeats or skips it");
    return error_set_hint(error,
                          "correct the row, leave it out with --where, or convert the column "
                          "yourself with --source-expr");
}

/* Fails only if it finds a row. */
static gboolean look_for_doubtful_time(const ShardCall *call, gpointer data, GError **error)
{
    const Search *search = data;
    const Dialect *dialect = connection_dialect(call->connection);
    Table table = *call->table;
    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_filters(where, search->pair, SOURCE);
    g_autofree char *key =
        clause_select_list(dialect, search->pair, SOURCE, search->pair->key_count);
    for (guint i = 0; table.derivation && i < table.columns->len; i++) {
        const Column *column = table.columns->pdata[i];
        table.subquery = g_hash_table_lookup(table.derivation->doubtful_rows, column);
        if (!table.subquery)
            continue;
        g_autoptr(GString) list = g_string_new(key);
        dialect_append(dialect, g_string_append(list, ", "), "read", ABOUT_COLUMN(column), NULL);
        g_autofree char *sql = dialect_expand(dialect, "first", ABOUT_TABLE(&table), "list",
                                              list->str, "where", where->str, NULL);
        g_autoptr(Row) row = NULL;
        if (connection_query_row(call->connection, sql, &row, NULL) && row)
            return fail_for_time(search, column, row, error);
    }
    return TRUE;
}

const char *explain_find_user_sql(const TablePair *pair, Side side)
{
    if (pair->side[side]->is_query)
        return side == SOURCE ? "--source-query" : "--target-query";
    for (guint i = 0; i < pair->column_count; i++)
        if (pair->columns[i].side[side] && column_has(pair->columns[i].side[side], TRAIT_RETYPED))
            return side == SOURCE ? "--source-expr" : "--target-expr";
    return NULL;
}

void explain_read_failure(ConnectionPair *connections, const TablePair *pair,
                          const PairingOptions *options, GError **error)
{
    if (!error_is(*error, ERROR_QUERY) && !error_is(*error, ERROR_CONSTRAINT))
        return;
    Search search = {pair, &options->transform};
    g_autoptr(GError) found = NULL;
    shards_run_in_turn(&connections->side[SOURCE], pair->side[SOURCE], look_for_doubtful_time,
                       &search, &found);
    if (error_is(found, ERROR_DATA)) {
        g_clear_error(error);
        error_move(error, &found);
        return;
    }
    const char *source = explain_find_user_sql(pair, SOURCE);
    const char *target = explain_find_user_sql(pair, TARGET);
    if (source || target)
        error_prefix(error, "with %s%s%s", source ? source : "", source && target ? " and " : "",
                     target ? target : "");
}
