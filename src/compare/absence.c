#include "compare/absence.h"

#include "compare/index-check.h"
#include "compare/index-choice.h"
#include "db/catalog/catalog.h"
#include "sql/clause.h"
#include "sql/literal.h"
#include "util/error.h"
#include "util/text.h"

#include <string.h>

enum {
    BATCH_BYTES = 16 << 20, /* of the keys that one scan looks for */
    BYTES_PER_KEY = 200,    /* beyond its values */
    MAX_FOUND = 16,
};

/* A key of which the side has too few rows, or none. */
typedef struct {
    Row *key;     /* in the side's spelling */
    guint64 held; /* the rows that the comparison found; more than 0 only in a keyless table */
    guint64 seen; /* the rows that the latest query returned */
} Wanted;

typedef struct {
    Connection *connection;
    const TablePair *pair;
    Side side;
    GHashTable *batch; /* identity -> Wanted */
    GString *identity;
} Search;

static void wanted_free(gpointer data)
{
    row_free(((Wanted *)data)->key);
    g_free(data);
}

static Search search_start(Connection *connection, const TablePair *pair)
{
    return (Search){connection, pair, connection->server->side, identity_table_new(wanted_free),
                    g_string_new(NULL)};
}

static void search_release(Search *search)
{
    g_hash_table_unref(search->batch);
    g_string_free(search->identity, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_release)

static ChangeKind lacking_kind(Side side)
{
    return side == SOURCE ? CHANGE_DELETE : CHANGE_INSERT;
}

/* Looking for the keys */

/* Replaces the batch with the next keys. It is empty at the end. */
static gboolean fill_batch(Search *search, SpoolReader *reader, GError **error)
{
    g_hash_table_remove_all(search->batch);
    for (gsize bytes = 0; bytes < BATCH_BYTES;) {
        g_autoptr(Change) change = NULL;
        if (!spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            break;
        Side other = side_other(search->side);
        Row *key = table_pair_convert_key(search->pair, search->side, change->row[other]->cells);
        if (!key)
            continue;
        GString *identity = g_string_new(NULL);
        table_pair_identify(search->pair, other, change->row[other]->cells, identity);
        Wanted wanted = {key, change->held[search->side], 0};
        bytes += key->size + identity->len + BYTES_PER_KEY;
        g_hash_table_insert(search->batch, identity, g_memdup2(&wanted, sizeof wanted));
    }
    return TRUE;
}

static gboolean count_row(Value *cells, G_GNUC_UNUSED guint count, gpointer data,
                          G_GNUC_UNUSED GError **error)
{
    const Search *search = data;
    clause_type_cells(search->pair, search->side, cells, search->pair->key_count);
    table_pair_identify(search->pair, search->side, cells, search->identity);
    Wanted *wanted = g_hash_table_lookup(search->batch, search->identity);
    if (wanted)
        wanted->seen++;
    return TRUE;
}

/* Expands "select" or a variant of it. If there are too many keys for one query, it reads all the
 * table's keys once, which is cheaper than a scan for each part. The plain "select" always does,
 * because it stands for the comparison's scan, and a list of keys could lead it to other indexes.
 */
static char *write_query(const Search *search, const char *template)
{
    const Dialect *dialect = connection_dialect(search->connection);
    const TablePair *pair = search->pair;
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GList) batch = g_hash_table_get_values(search->batch);
    for (const GList *item = batch; item; item = item->next)
        g_ptr_array_add(keys, ((Wanted *)item->data)->key->cells);

    g_autoptr(GString) where = g_string_new(NULL);
    if (!g_str_equal(template, "select") && keys->len > 0 &&
        keys->len <= clause_keys_at_once(pair, search->side))
        clause_add_keys(where, dialect, pair, search->side, (const Value *const *)keys->pdata,
                        keys->len);
    clause_add_filter(where, pair->scope[search->side]);
    g_autofree char *list = clause_select_list(dialect, pair, search->side, pair->key_count);
    return dialect_expand(dialect, template, ABOUT_TABLE(pair->side[search->side]), "list", list,
                          "where", where->str, NULL);
}

/* Keeps in the batch a few of the keys for which the query finds more rows than the comparison did
 * or, unless `keeps_found`, of those for which it does not. */
static gboolean narrow_batch(Search *search, const char *template, gboolean keeps_found,
                             GError **error)
{
    if (g_hash_table_size(search->batch) == 0)
        return TRUE;
    g_autofree char *sql = write_query(search, template);
    Request request = {.sql = sql,
                       .several = !search->connection->server->endpoint->driver->splits_requests,
                       .on_row = count_row,
                       .data = search};
    if (!connection_run(search->connection, &request, error))
        return FALSE;

    GHashTableIter iterator;
    gpointer value = NULL;
    g_hash_table_iter_init(&iterator, search->batch);
    for (guint kept = 0; g_hash_table_iter_next(&iterator, NULL, &value);) {
        Wanted *wanted = value;
        gboolean is_found = wanted->seen > wanted->held;
        wanted->seen = 0;
        if (is_found != keeps_found || kept++ >= MAX_FOUND)
            g_hash_table_iter_remove(&iterator);
    }
    return TRUE;
}

/* Leaves in the batch keys that `template` finds and a plain "select" does not, if there are any.
 * The second and third queries rule out a row that a writer has just inserted or deleted. */
static gboolean find_hidden_keys(Search *search, Spool *spool, const char *template, GError **error)
{
    g_autoptr(SpoolReader) reader =
        spool_reader_new(spool, search->pair, (int)lacking_kind(search->side), error);
    do {
        if (!reader || !fill_batch(search, reader, error))
            return FALSE;
        if (g_hash_table_size(search->batch) == 0)
            break;
        if (!narrow_batch(search, template, TRUE, error) ||
            !narrow_batch(search, "select", FALSE, error) ||
            !narrow_batch(search, template, TRUE, error))
            return FALSE;
    } while (g_hash_table_size(search->batch) == 0);
    return TRUE;
}

static char *describe_hidden_key(const Search *search)
{
    g_autoptr(GList) batch = g_hash_table_get_values(search->batch);
    return table_pair_describe_key(search->pair, search->side, ((Wanted *)batch->data)->key->cells);
}

/* Indexes */

static gboolean fail_for_index(const Connection *connection, const GPtrArray *names,
                               const char *detail, GError **error)
{
    const char *side = server_name(connection->server);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(text_separate(list, " or "), "\"%s\"", (char *)names->pdata[i]);
    if (names->len > 0)
        error_set(error, ERROR_DATA, "the %s's index %s disagrees with its table", side, list->str);
    else
        error_set(error, ERROR_DATA, "an index that the %s reads disagrees with its table", side);
    error_set_detail(error, "%s", detail);
    return error_set_hint(error, "rebuild it on the %s with REINDEX", side);
}

/* Returns the Rows of the plan for a plain lookup of the batch. */
static GPtrArray *read_plan(const Search *search, GError **error)
{
    g_autofree char *query = write_query(search, "select");
    g_autofree char *sql = dialect_expand(connection_dialect(search->connection), "index-plan",
                                          ABOUT_NOTHING, "query", query, NULL);
    return connection_query_rows(search->connection, sql, error);
}

static gboolean list_indexes_in_plan(const Search *search, GPtrArray *names, GError **error)
{
    const Dialect *dialect = connection_dialect(search->connection);
    g_autoptr(GPtrArray) lines = read_plan(search, error);
    g_autoptr(GRegex) pattern =
        lines ? g_regex_new(dialect_get(dialect, "index-plan-pattern"), G_REGEX_RAW, 0, error)
              : NULL;
    for (guint i = 0; pattern && i < lines->len; i++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(pattern, ((const Row *)lines->pdata[i])->cells[0].data, 0, &match))
            continue;
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    return pattern != NULL;
}

static gboolean look_without_indexes(Connection *connection, const TablePair *pair, Spool *spool,
                                     GError **error)
{
    g_auto(Search) search = search_start(connection, pair);
    if (!find_hidden_keys(&search, spool, "select-without-indexes", error))
        return FALSE;
    if (g_hash_table_size(search.batch) == 0)
        return TRUE;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *key = describe_hidden_key(&search);
    if (pair->side[search.side]->is_query) {
        error_set(error, ERROR_DATA, "--%s-query returns a row (%s) only now and then",
                  side_name(search.side), key);
        return error_set_detail(error, "the query is not deterministic, or reads a damaged index");
    }
    g_autofree char *detail = g_strdup_printf("a row (%s) is found only without indexes", key);
    return list_indexes_in_plan(&search, names, error) &&
           fail_for_index(connection, names, detail, error);
}

/* Expands a template that finds the tables which the side's view or filter mentions. */
static char *write_mention_query(const Connection *connection, const TablePair *pair,
                                 const char *template)
{
    const Dialect *dialect = connection_dialect(connection);
    Side side = connection->server->side;
    g_autofree char *schema = literal_of_string(dialect, pair->side[side]->schema);
    g_autofree char *name = literal_of_string(dialect, pair->side[side]->name);
    g_autofree char *filter =
        literal_of_string(dialect, pair->scope[side] ? pair->scope[side] : "");
    return dialect_expand(dialect, template, ABOUT_NOTHING, "schema", schema, "name", name,
                          "filter", filter, NULL);
}

/* The server cannot check a table that has one of the application's own collations or functions,
 * which is no sign of damage. */
static gboolean ask_for_damage(Connection *connection, const TablePair *pair, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autofree char *sql = write_mention_query(connection, pair, "index-damage");
    g_autoptr(Row) damage = NULL;
    g_autoptr(GError) failure = NULL;
    if (!connection_query_row(connection, sql, &damage, &failure))
        return (error_is(failure, ERROR_QUERY) &&
                !strstr(failure->message, dialect_get(dialect, "corruption-message"))) ||
               error_move(error, &failure);
    if (!damage)
        return TRUE;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (gpointer)damage->cells[0].data);
    return fail_for_index(connection, names, damage->cells[1].data, error);
}

/* Whether a cell of the plan is the index's name, or a list that has it. */
static gboolean is_in_plan(const Index *index, const GPtrArray *plan)
{
    for (guint i = 0; i < plan->len; i++) {
        const Row *row = plan->pdata[i];
        for (guint c = 0; c < row->count; c++) {
            g_auto(GStrv) names =
                g_strsplit(value_is_set(&row->cells[c]) ? row->cells[c].data : "", ",", -1);
            if (text_is_among(names, index->name))
                return TRUE;
        }
    }
    return FALSE;
}

/* Checks the indexes of the mentioned tables that a lookup may read. A primary key of numbers is
 * the table itself. */
static gboolean check_mentioned_tables(Connection *connection, const TablePair *pair, Spool *spool,
                                       GError **error)
{
    g_autofree char *sql = write_mention_query(connection, pair, "mentioned-tables");
    g_autoptr(GPtrArray) names = connection_query_rows(connection, sql, error);
    if (!names || names->len == 0)
        return names != NULL;
    g_auto(Search) search = search_start(connection, pair);
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
    for (guint i = 0; i < names->len; i++)
        g_ptr_array_add(tables, table_new(pair->side[search.side]->schema,
                                          ((const Row *)names->pdata[i])->cells[0].data));

    g_autoptr(SpoolReader) reader =
        spool_reader_new(spool, pair, (int)lacking_kind(search.side), error);
    g_autoptr(GPtrArray) plan =
        reader && fill_batch(&search, reader, error) ? read_plan(&search, error) : NULL;
    if (!plan || !catalog_describe(connection, tables, error))
        return FALSE;
    for (guint t = 0; t < tables->len; t++) {
        const Table *table = tables->pdata[t];
        for (guint i = 0; i < table->indexes->len; i++) {
            const Index *index = table->indexes->pdata[i];
            if (is_in_plan(index, plan) && (!index->primary || index_may_change_order(index)) &&
                !index_check_one(connection, table, index, error))
                return FALSE;
        }
    }
    return TRUE;
}

gboolean absence_check_indexes(Connection *connection, const TablePair *pair, Spool *spool,
                               GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    Side side = connection->server->side;
    const Table *table = pair->side[side];
    gboolean is_plain_view =
        table->kind == TABLE_VIEW && !text_is_among(table->words, "materialized");
    if (!(is_plain_view || pair->scope[side]) || table->is_new ||
        !dialect_get(dialect, "index-check"))
        return TRUE;
    if (dialect_get(dialect, "select-without-indexes"))
        return look_without_indexes(connection, pair, spool, error);
    if (dialect_get(dialect, "index-damage"))
        return ask_for_damage(connection, pair, error);

    /* A view may be all that the account is allowed to read. */
    g_autoptr(GError) failure = NULL;
    return !dialect_get(dialect, "mentioned-tables") ||
           check_mentioned_tables(connection, pair, spool, &failure) ||
           error_is(failure, ERROR_DENIED) || error_is(failure, ERROR_QUERY) ||
           error_move(error, &failure);
}

/* Children */

gboolean absence_check_children(Connection *connection, const TablePair *pair, Spool *spool,
                                GError **error)
{
    const Table *table = pair->side[connection->server->side];
    if (!text_is_among(table->words, "unpaired-children"))
        return TRUE;
    g_auto(Search) search = search_start(connection, pair);
    if (!find_hidden_keys(&search, spool, "select-with-children", error))
        return FALSE;
    if (g_hash_table_size(search.batch) == 0)
        return TRUE;
    g_autofree char *key = describe_hidden_key(&search);
    error_set(error, ERROR_REFUSED, "the %s keeps a row (%s) in a child table of \"%s\"",
              server_name(connection->server), key, table->label);
    error_set_detail(error, "a table is compared without the rows of the tables that inherit from "
                            "it, so a repair would delete or double that row");
    return error_set_hint(error, "give each child table a counterpart in the same run, or name a "
                                 "view of the whole hierarchy as the source");
}
