#include "preflight/setup.h"

#include "db/catalog/catalog.h"
#include "db/shards.h"
#include "util/error.h"
#include "util/file.h"

/* A table that is its own target */

static gboolean run_mark_template(Connection *connection, const char *template, const char *mark,
                                  gboolean *answer, GError **error)
{
    g_autofree char *sql =
        dialect_expand(connection_dialect(connection), template, ABOUT_NOTHING, "mark", mark, NULL);
    g_autoptr(Row) row = NULL;
    if (!connection_query_row(connection, sql, &row, error))
        return FALSE;
    if (answer)
        *answer = row && g_str_equal(row->cells[0].data, "1");
    return TRUE;
}

/* Whether two servers have the same host, port and catalog. */
static gboolean have_same_address(const Server *a, const Server *b)
{
    const char *catalog = dialect_get(a->dialect, "catalog");
    return catalog && endpoint_get(a->endpoint, "host") &&
           g_strcmp0(catalog, dialect_get(b->dialect, "catalog")) == 0 &&
           g_strcmp0(endpoint_get(a->endpoint, "host"), endpoint_get(b->endpoint, "host")) == 0 &&
           g_strcmp0(endpoint_get(a->endpoint, "port"), endpoint_get(b->endpoint, "port")) == 0;
}

/* Stored identifiers do not help, as a clone has those of its original, and neither do host names,
 * as one server may have many. So unless the dialect can identify the running instance, the
 * target's session sets a random mark in the server's memory, and the source's session looks for
 * it. */
static gboolean is_same_server(Connection *source, Connection *target, gboolean *same,
                               GError **error)
{
    const char *instance = dialect_get(connection_dialect(target), "instance");
    if (instance) {
        *same = g_strcmp0(instance, dialect_get(connection_dialect(source), "instance")) == 0;
        return TRUE;
    }
    if (!dialect_get(connection_dialect(target), "mark-set")) {
        const char *address = source->server->endpoint->address;
        const char *other = target->server->endpoint->address;
        *same = (address && g_strcmp0(address, other) == 0) || file_is_same(address, other) ||
                have_same_address(source->server, target->server);
        return TRUE;
    }
    g_autofree char *mark =
        g_strdup_printf("%" G_GUINT64_FORMAT, (guint64)g_random_int() << 31 ^ g_random_int());
    g_autoptr(GError) failure = NULL;
    gboolean was_still_set = FALSE; /* a reconnection would have lost the mark */
    if (run_mark_template(target, "mark-set", mark, NULL, &failure) &&
        run_mark_template(source, "mark-seen", mark, same, &failure) &&
        run_mark_template(target, "mark-clear", mark, &was_still_set, &failure))
        return was_still_set ||
               error_set(error, ERROR_CONNECTION, "the connection to the target was lost");
    if (!error_is(failure, ERROR_QUERY) && !error_is(failure, ERROR_DENIED))
        return error_move(error, &failure);
    g_warning("cannot tell whether the source and the target are one server: %s", failure->message);
    return TRUE;
}

gboolean setup_is_same_server(ConnectionPair *connections, gboolean *same, GError **error)
{
    return is_same_server(&connections->side[SOURCE], &connections->side[TARGET], same, error);
}

/* Whether the pair compares different columns or different rows, even if both sides are one
 * table. */
static gboolean compares_other_cells(const TablePair *pair)
{
    for (guint i = 0; i < pair->column_count; i++) {
        const ColumnPair *column = &pair->columns[i];
        if (column_pair_is_compared(column) &&
            !g_str_equal(column->side[SOURCE]->name, column->side[TARGET]->name))
            return TRUE;
    }
    return g_strcmp0(pair->scope[SOURCE], pair->scope[TARGET]) != 0;
}

static guint hash_name(gconstpointer table)
{
    return g_str_hash(((const Table *)table)->name);
}

static gboolean have_same_name(gconstpointer a, gconstpointer b)
{
    const Table *first = a;
    const Table *second = b;
    return g_str_equal(first->schema, second->schema) && g_str_equal(first->name, second->name);
}

/* Adds the table to the set, or else its shards, as far as they are on this source. */
static void add_tables_on(GHashTable *set, const Table *table, guint source)
{
    if (!table->shards && source == 0)
        g_hash_table_add(set, (gpointer)table);
    for (guint i = 0; table->shards && i < table->shards->len; i++) {
        const Shard *shard = table->shards->pdata[i];
        if (shard->source == source)
            g_hash_table_add(set, shard->table);
    }
}

static GHashTable *list_tables_on(const GPtrArray *results, guint source)
{
    GHashTable *tables = g_hash_table_new(hash_name, have_same_name);
    for (guint i = 0; i < results->len; i++) {
        const TablePair *pair = ((const TableResult *)results->pdata[i])->pair;
        if (pair)
            add_tables_on(tables, pair->side[SOURCE], source);
    }
    return tables;
}

/* Returns a target table that would be among `sources` if both sides were one database, or NULL. A
 * repair must not write to what it reads, so for a repair that includes the source of another pair,
 * and the same table under other filters, which may overlap. */
static const Table *find_shared_name(const GPtrArray *results, GHashTable *sources,
                                     gboolean for_repair)
{
    for (guint i = 0; i < results->len; i++) {
        const TablePair *pair = ((const TableResult *)results->pdata[i])->pair;
        if (pair && g_hash_table_contains(sources, pair->side[TARGET]) &&
            (for_repair || (table_has_part_named_like(pair->side[SOURCE], pair->side[TARGET]) &&
                            !compares_other_cells(pair))))
            return pair->side[TARGET];
    }
    return NULL;
}

static gboolean check_not_target(Connection *source, Connection *target, const Table *table,
                                 GError **error)
{
    gboolean same = FALSE;
    if (!table || !dialect_same_engine(connection_dialect(source), connection_dialect(target)))
        return TRUE;
    if (!is_same_server(source, target, &same, error))
        return error_prefix(error, "cannot tell the source from the target");
    if (!same)
        return TRUE;
    error_set(error, ERROR_USAGE, "the source and the target are the same table, \"%s\"",
              table->label);
    return error_set_hint(error, "name another database, or another table with --table %s=OTHER",
                          table->label);
}

static gboolean is_in_set(gpointer table, G_GNUC_UNUSED gpointer value, gpointer set)
{
    return g_hash_table_contains(set, table);
}

/* `table` is one that both sources have, or NULL. A keyless shard that was read twice would have
 * its rows doubled. */
static gboolean check_not_repeated(Connection *earlier, Connection *later, const Table *table,
                                   GError **error)
{
    gboolean same = FALSE;
    if (table && !is_same_server(earlier, later, &same, error))
        return error_prefix(error, "cannot tell the sources apart");
    if (!same)
        return TRUE;
    error_set(error, ERROR_USAGE, "the sources %s and %s have the same table, \"%s\"",
              earlier->server->endpoint->label, later->server->endpoint->label, table->label);
    return error_set_hint(error, "give each shard only once");
}

gboolean setup_check_distinct(ConnectionPair *connections, const GPtrArray *results,
                              gboolean for_repair, GError **error)
{
    Connection *first = &connections->side[SOURCE];
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (guint i = 0; i < shards_count_sources(first->server); i++) {
        Connection *source = shards_connection(first, i);
        GHashTable *tables = list_tables_on(results, i);
        g_ptr_array_add(sets, tables);
        if (!check_not_target(source, &connections->side[TARGET],
                              find_shared_name(results, tables, for_repair), error))
            return FALSE;
        for (guint earlier = 0; earlier < i; earlier++)
            if (!check_not_repeated(shards_connection(first, earlier), source,
                                    g_hash_table_find(tables, is_in_set, sets->pdata[earlier]),
                                    error))
                return FALSE;
    }
    return TRUE;
}

/* Hidden rows */

static void note_hidden(Table *table, G_GNUC_UNUSED const Value *cells, gpointer hidden)
{
    g_hash_table_add(hidden, table);
}

typedef struct {
    const char *pattern;
    gboolean found;
} PlanMatch;

static gboolean match_plan_row(Value *cells, guint count, gpointer data,
                               G_GNUC_UNUSED GError **error)
{
    PlanMatch *match = data;
    for (guint i = 0; i < count; i++)
        match->found |= value_is_set(&cells[i]) &&
                        g_regex_match_simple(match->pattern, cells[i].data, G_REGEX_RAW, 0);
    return TRUE;
}

/* A warehouse shows a row policy only as a filter in a query's plan. Views are skipped, because
 * their own conditions look the same there. */
static gboolean find_policy(Connection *connection, const Table *table, gboolean *found,
                            GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    if (!dialect_get(dialect, "policy-plan") || table->is_new || table->kind == TABLE_VIEW)
        return TRUE;
    g_autofree char *sql = dialect_expand(dialect, "policy-plan", ABOUT_TABLE(table), NULL);
    g_autofree char *pattern = dialect_expand(dialect, "policy-pattern", ABOUT_NOTHING, NULL);
    PlanMatch match = {pattern, FALSE};
    gboolean answered = connection_query(connection, sql, match_plan_row, &match, error);
    *found = match.found;
    return answered || error_prefix(error, "cannot read the %s's table \"%s\"",
                                    side_name(connection->server->side), table->label);
}

static gboolean find_hidden(Connection *connection, const GPtrArray *tables, GHashTable *hidden,
                            GError **error)
{
    return !dialect_get(connection_dialect(connection), "survey-hidden-rows") ||
           catalog_ask(connection, "survey-hidden-rows", tables, note_hidden, hidden, error);
}

/* The first shard has been surveyed together with the other tables. */
static gboolean find_policy_in(const ShardCall *call, gpointer found, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(GHashTable) hidden = g_hash_table_new(NULL, NULL);
    gboolean has_policy = FALSE;
    g_ptr_array_add(tables, (gpointer)call->table);
    if ((call->number > 0 && !find_hidden(call->connection, tables, hidden, error)) ||
        !find_policy(call->connection, call->table, &has_policy, error))
        return FALSE;
    *(gboolean *)found |= has_policy || g_hash_table_size(hidden) > 0;
    return TRUE;
}

static void refuse_hidden(TableResult *result, Side side, const char *remedy)
{
    GError *refusal = NULL;
    error_set(&refusal, ERROR_REFUSED, "row-level security may hide rows of \"%s\" in the %s",
              side == SOURCE ? result->name : result->pair->side[side]->label, side_name(side));
    error_set_detail(&refusal, "a hidden row would be taken for a missing one");
    if (remedy)
        error_set_hint(&refusal, "%s", remedy);
    table_result_fail(result, refusal);
}

static gboolean check_side(Connection *connection, const GPtrArray *results, GError **error)
{
    Side side = connection->server->side;
    g_autoptr(GPtrArray) tables = table_results_list_tables(results, side);
    g_autoptr(GHashTable) hidden = g_hash_table_new(NULL, NULL);
    const Dialect *dialect = connection_dialect(connection);
    if (!find_hidden(connection, tables, hidden, error))
        return FALSE;
    for (guint i = 0; i < results->len; i++) {
        TableResult *result = results->pdata[i];
        if (!result->pair)
            continue;
        gboolean has_policy = g_hash_table_contains(hidden, result->pair->side[side]);
        GError *failure = NULL;
        if (!shards_run_in_turn(connection, result->pair->side[side], find_policy_in, &has_policy,
                                &failure)) {
            if (error_is(failure, ERROR_INTERRUPTED) || error_is(failure, ERROR_CONNECTION))
                return error_move(error, &failure);
            table_result_fail(result, failure);
        } else if (has_policy) {
            refuse_hidden(result, side, dialect_get(dialect, "policy-remedy"));
        }
    }
    return TRUE;
}

gboolean setup_check_visible(ConnectionPair *connections, const GPtrArray *results, GError **error)
{
    return check_side(&connections->side[SOURCE], results, error) &&
           check_side(&connections->side[TARGET], results, error);
}
