#include "compare/index-check.h"

#include "compare/index-choice.h"
#include "compare/untimed.h"
#include "db/shards.h"
#include "sql/clause.h"
#include "sql/literal.h"
#include "util/error.h"
#include "util/text.h"

#include <string.h>

/* The cells of the template "index-check". */
enum {
    TABLE_ROWS,
    TABLE_SUM,
    INDEX_ROWS,
    INDEX_SUM,
    MISPLACED_ROWS
};

/* The check of one side's table. */
typedef struct {
    Connection *connection;
    const Dialect *dialect;
    const Table *table;
    GString *filters;
    IndexEvidence evidence;
    SourceAnswers *answers; /* may be NULL */
} SideCheck;

static guint64 number_in(const Row *row, guint cell)
{
    return g_ascii_strtoull(row->cells[cell].data, NULL, 10);
}

/* Returns the one row of a query that reads a whole table. */
static Row *query_untimed(Connection *connection, const char *query, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    if (!untimed_query(connection, query, driver_keep_row, rows, error))
        return NULL;
    if (rows->len > 0)
        return g_ptr_array_steal_index(rows, 0);
    error_set(error, ERROR_QUERY, "the %s did not count its rows", server_name(connection->server));
    return NULL;
}

typedef struct {
    const TablePair *pair;
    guint64 rows;
} RowCount;

/* A view, a foreign table or a table that is yet to be created has no index to avoid, and gets a
 * plain count. */
static gboolean add_count(const ShardCall *call, gpointer data, GError **error)
{
    RowCount *total = data;
    Connection *connection = call->connection;
    const Dialect *dialect = connection_dialect(connection);
    const Table *table = call->table;
    g_autoptr(GString) filters = g_string_new(NULL);
    clause_add_filters(filters, total->pair, connection->server->side);
    gboolean is_stored = dialect_get(dialect, "index-check") && table->indexes->len > 0 &&
                         !table->is_new && !(table->subquery && filters->len > 0);
    g_autofree char *sql = dialect_expand(dialect, is_stored ? "count-stored" : "count",
                                          ABOUT_TABLE(table), "where", filters->str, NULL);
    g_autoptr(Row) count = query_untimed(connection, sql, error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(call->lock);
    total->rows += count ? number_in(count, 0) : 0;
    return count != NULL;
}

gboolean index_count_rows(Connection *connection, const TablePair *pair, guint64 *rows,
                          GError **error)
{
    RowCount total = {pair, 0};
    gboolean counted =
        shards_run(connection, pair->side[connection->server->side], add_count, &total, error);
    *rows = total.rows;
    return counted;
}

/* Sets the error for a damaged index. `names` is the row of the template "index-names", or NULL if
 * the index is not known. */
static gboolean fail_for_index(const SideCheck *side_check, const Row *names, GError **error)
{
    const char *index = names ? names->cells[0].data : NULL;
    gboolean is_the_table = names && value_identical(&names->cells[0], &names->cells[1]);
    const char *side = server_name(side_check->connection->server);
    g_autofree char *quoted = index ? dialect_quote(side_check->dialect, index) : NULL;
    g_autofree char *schema = dialect_quote(side_check->dialect, side_check->table->schema);
    g_autofree char *rebuild = dialect_expand(
        side_check->dialect, "index-rebuild", ABOUT_TABLE(side_check->table), "index", quoted,
        "schema", schema, "is-the-table", dialect_flag(is_the_table), NULL);
    if (index)
        error_set(error, ERROR_DATA, "the %s's index \"%s\" disagrees with its table", side, index);
    else
        error_set(error, ERROR_DATA,
                  "an index that the %s uses for the filter disagrees with its table", side);
    return error_set_hint(error, "rebuild it on the %s, after removing any duplicate keys: %s",
                          side, rebuild);
}

/* One index */

static char *list_columns(const SideCheck *side_check, const char *template,
                          const GPtrArray *columns)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++)
        dialect_append(side_check->dialect, text_separate(list, ", "), template,
                       ABOUT_COLUMN(columns->pdata[i]), NULL);
    return g_string_free(list, FALSE);
}

/* Lists the values that an entry of the index holds. In a clustered table they include the primary
 * key, by which the entry refers to its row. */
static char *list_values(const SideCheck *side_check, const Index *index)
{
    const Index *first = side_check->table->indexes->pdata[0];
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    g_ptr_array_extend(columns, index->columns, NULL, NULL);
    g_ptr_array_extend(columns, index->included, NULL, NULL);
    for (guint i = 0;
         side_check->evidence.is_clustered && first->primary && i < first->columns->len; i++)
        if (!column_has(first->columns->pdata[i], TRAIT_UNREADABLE))
            g_ptr_array_add(columns, first->columns->pdata[i]);
    return list_columns(side_check, "index-value", columns);
}

/* Reads the names by which a query can force the index. It leaves `*names` NULL for an index that
 * the server cannot be made to read. */
static gboolean query_names(const SideCheck *side_check, const Index *index, Row **names,
                            GError **error)
{
    const Dialect *dialect = side_check->dialect;
    g_autofree char *schema = literal_of_string(dialect, side_check->table->schema);
    g_autofree char *table = literal_of_string(dialect, side_check->table->name);
    g_autofree char *name = literal_of_string(dialect, index->name);
    g_autofree char *sql = dialect_expand(dialect, "index-names", ABOUT_NOTHING, "schema", schema,
                                          "name", table, "index", name, NULL);
    return connection_query_row(side_check->connection, sql, names, error);
}

static char *write_check(const SideCheck *side_check, const Index *index, const Row *names,
                         IndexCheck check)
{
    const Dialect *dialect = side_check->dialect;
    g_autofree char *name = dialect_quote(dialect, names->cells[0].data);
    g_autofree char *storage =
        value_is_set(&names->cells[1]) ? dialect_quote(dialect, names->cells[1].data) : NULL;
    g_autofree char *first =
        dialect_expand(dialect, "index-column", ABOUT_COLUMN(index->columns->pdata[0]), NULL);
    g_autofree char *columns = list_columns(side_check, "index-column", index->columns);
    g_autofree char *others = list_columns(side_check, "index-other", index->columns);
    g_autofree char *values = check >= INDEX_CHECK_VALUES ? list_values(side_check, index) : NULL;
    g_autofree char *exact = list_columns(side_check, "index-value", index->columns);
    return dialect_expand(dialect, "index-check", ABOUT_TABLE(side_check->table), "index", name,
                          "storage", storage, "first", first, "columns", columns, "others", others,
                          "exact", exact, "values", values, "ordered",
                          dialect_flag(check >= INDEX_CHECK_ORDER), "unique",
                          dialect_flag(index->unique), NULL);
}

/* Says how the index disagrees with its table, or returns NULL if it agrees. */
static char *describe_damage(const Row *result)
{
    if (number_in(result, TABLE_ROWS) != number_in(result, INDEX_ROWS))
        return g_strdup_printf("the table has %s rows, and the index %s",
                               result->cells[TABLE_ROWS].data, result->cells[INDEX_ROWS].data);
    if (!value_identical(&result->cells[TABLE_SUM], &result->cells[INDEX_SUM]))
        return g_strdup("the index holds other values than the rows do");
    if (number_in(result, MISPLACED_ROWS) > 0)
        return g_strdup("the index has entries out of order, as after a change of collation, or "
                        "duplicate keys");
    return NULL;
}

/* Raises `*check` if the index's first entries are out of order. A change of collation usually
 * shows there, even if the comparison has not run into it. */
static gboolean sample_order(const SideCheck *side_check, const Index *index, IndexCheck *check,
                             GError **error)
{
    if (!dialect_get(side_check->dialect, "index-sample") || !index_may_change_order(index) ||
        !index_is_relied_on(&side_check->evidence, index))
        return TRUE;
    g_autofree char *columns = list_columns(side_check, "index-column", index->columns);
    g_autofree char *sql = dialect_expand(side_check->dialect, "index-sample",
                                          ABOUT_TABLE(side_check->table), "columns", columns, NULL);
    g_autoptr(Row) misplaced = NULL;
    if (!connection_query_row(side_check->connection, sql, &misplaced, error))
        return FALSE;
    *check = misplaced ? INDEX_CHECK_ORDER : *check;
    return TRUE;
}

typedef struct {
    Connection *connection;
    const char *sql;
} CheckQuery;

/* The answer is the number of the row's cells in one byte, and then the packed row. */
static GBytes *read_check(gpointer data, GError **error)
{
    const CheckQuery *query = data;
    g_autoptr(Row) row = query_untimed(query->connection, query->sql, error);
    if (!row)
        return NULL;
    GString *bytes = g_string_append_c(g_string_new(NULL), (char)row->count);
    return g_string_free_to_bytes(g_string_append_len(bytes, row->packed, (gssize)row->size));
}

static Row *query_check(const SideCheck *side_check, const char *sql, GError **error)
{
    g_autoptr(GBytes) answer =
        source_answers_get(side_check->answers, side_check->evidence.pair, sql, read_check,
                           &(CheckQuery){side_check->connection, sql}, error);
    gsize size = 0;
    const char *bytes = answer ? g_bytes_get_data(answer, &size) : NULL;
    return bytes ? row_unpack(bytes + 1, size - 1, (guchar)bytes[0]) : NULL;
}

/* Compares the index with its table, if the server can be made to read it, and then sets `*rows` to
 * the table's count. */
static gboolean run_check(const SideCheck *side_check, const Index *index, IndexCheck check,
                          guint64 *rows, GError **error)
{
    g_autoptr(Row) names = NULL;
    if (!query_names(side_check, index, &names, error))
        return FALSE;
    if (!names)
        return TRUE;

    g_autofree char *sql = write_check(side_check, index, names, check);
    g_autoptr(Row) result = query_check(side_check, sql, error);
    if (!result)
        return error_prefix(error, "cannot check the %s's index \"%s\"",
                            server_name(side_check->connection->server), names->cells[0].data);
    *rows = number_in(result, TABLE_ROWS);
    g_autofree char *damage = describe_damage(result);
    if (!damage)
        return TRUE;
    fail_for_index(side_check, names, error);
    return error_set_detail(error, "%s", damage);
}

/* Checks one index as far as the evidence calls for. If that counts the table's rows, it sets
 * `*rows`. */
static gboolean check_index(const SideCheck *side_check, const Index *index, guint64 *rows,
                            GError **error)
{
    IndexCheck check = index_choose_check(&side_check->evidence, index);
    if (check < INDEX_CHECK_ORDER && !sample_order(side_check, index, &check, error))
        return FALSE;
    return check == INDEX_CHECK_NONE || run_check(side_check, index, check, rows, error);
}

/* One side */

static gboolean check_indexes(const SideCheck *side_check, guint64 *rows, GError **error)
{
    for (guint i = 0; i < side_check->table->indexes->len; i++)
        if (!check_index(side_check, side_check->table->indexes->pdata[i], rows, error))
            return FALSE;
    return TRUE;
}

/* Counts the filtered rows with and without indexes. A filter may use an index that the catalog
 * leaves out: a partial one, one on an expression, or one that is no B-tree. */
static gboolean check_filters(const SideCheck *side_check, guint64 *rows, GError **error)
{
    g_autofree char *sql =
        dialect_expand(side_check->dialect, "count-both-ways", ABOUT_TABLE(side_check->table),
                       "where", side_check->filters->str, NULL);
    g_autoptr(Row) counts = query_untimed(side_check->connection, sql, error);
    if (!counts)
        return FALSE;
    *rows = number_in(counts, 0);
    if (*rows == number_in(counts, 1))
        return TRUE;
    fail_for_index(side_check, NULL, error);
    return error_set_detail(error, "%s rows pass the filter, but %s are found with indexes",
                            counts->cells[0].data, counts->cells[1].data);
}

/* Whether the scan may have read an index that could hide rows. A filter may use an index that the
 * catalog leaves out, except in a clustered table, whose scan keeps to ranges of its key. */
static gboolean scan_relied_on_index(const SideCheck *side_check)
{
    const GPtrArray *indexes = side_check->table->indexes;
    for (guint i = 0; i < indexes->len && !side_check->evidence.by_rowid; i++)
        if (index_is_relied_on(&side_check->evidence, indexes->pdata[i]))
            return TRUE;
    return side_check->filters->len > 0 && !side_check->evidence.is_clustered;
}

static gboolean is_template_set(const Dialect *dialect, const char *template, const Table *table)
{
    g_autofree char *result = dialect_expand(dialect, template, ABOUT_TABLE(table), NULL);
    return *result != '\0';
}

static IndexEvidence gather_evidence(const IndexAudit *audit, const TablePair *pair,
                                     const Dialect *dialect, Side side)
{
    const Table *table = pair->side[side];
    const DiffCounts *found = audit->found;
    return (IndexEvidence){
        .pair = pair,
        .side = side,
        .is_clustered = is_template_set(dialect, "clustered", table),
        .values_from_covering = is_template_set(dialect, "values-from-covering-index", table),
        .values_from_any = is_template_set(dialect, "values-from-any-index", table),
        .by_rowid = audit->is_one_region && table->rowid,
        .is_partial = found && found->partial,
        .lacks_rows = found && diff_counts_lacking(found, side) > 0,
        .is_inconsistent = audit->is_inconsistent[side],
        .awaits_lookups = audit->awaits_lookups,
        .avoids_full_reads = audit->avoids_full_reads,
    };
}

/* If a check counts the table's rows, it sets `*rows`. */
static gboolean check_table(const SideCheck *side_check, guint64 *rows, GError **error)
{
    gboolean checks_filters = side_check->evidence.is_miscounted && side_check->filters->len > 0 &&
                              !side_check->table->subquery;
    return check_indexes(side_check, rows, error) &&
           (!checks_filters || check_filters(side_check, rows, error));
}

static gboolean check_shard(const ShardCall *call, gpointer data, GError **error)
{
    const IndexAudit *audit = data;
    TablePair pair = table_pair_with_table(audit->pair, SOURCE, call->table);
    const Dialect *dialect = connection_dialect(call->connection);
    g_autoptr(GString) filters = g_string_new(NULL);
    clause_add_filters(filters, &pair, SOURCE);
    SideCheck side_check = {call->connection,
                            dialect,
                            call->table,
                            filters,
                            gather_evidence(audit, &pair, dialect, SOURCE),
                            NULL};
    side_check.evidence.is_miscounted = audit->is_miscounted[SOURCE];
    return call->table->indexes->len == 0 || check_table(&side_check, &(guint64){0}, error);
}

static gboolean check_shards(Connection *source, IndexAudit *audit, guint64 *rows, GError **error)
{
    return shards_run(source, audit->pair->side[SOURCE], check_shard, audit, error) &&
           (!audit->is_miscounted[SOURCE] || index_count_rows(source, audit->pair, rows, error));
}

static gboolean check_side(Connection *connection, Side side, gpointer data, GError **error)
{
    IndexAudit *audit = data;
    const Dialect *dialect = connection_dialect(connection);
    const Table *table = audit->pair->side[side];
    if (!dialect_get(dialect, "index-check") || (table->indexes->len == 0 && !table->shards) ||
        table->is_new || (audit->only_inconsistent && !audit->is_inconsistent[side]))
        return TRUE;

    g_autoptr(GString) filters = g_string_new(NULL);
    clause_add_filters(filters, audit->pair, side);
    SideCheck side_check = {connection,
                            dialect,
                            table,
                            filters,
                            gather_evidence(audit, audit->pair, dialect, side),
                            side == SOURCE ? audit->answers : NULL};
    gboolean needs_count = audit->found && !audit->found->partial && !audit->is_in_storage_order &&
                           !audit->avoids_full_reads;
    if (needs_count && scan_relied_on_index(&side_check)) {
        if (!source_answers_count(audit->answers, "count-stored", index_count_rows, connection,
                                  audit->pair, &audit->counted[side], error))
            return FALSE;
        audit->is_miscounted[side] = audit->counted[side] != audit->found->rows[side];
    }
    side_check.evidence.is_miscounted = audit->is_miscounted[side];

    guint64 recounted = audit->counted[side];
    if (table->shards ? !check_shards(connection, audit, &recounted, error)
                      : !check_table(&side_check, &recounted, error))
        return FALSE;
    audit->is_steady[side] = audit->is_miscounted[side] && recounted == audit->counted[side];
    return TRUE;
}

gboolean index_check(IndexAudit *audit, ConnectionPair *connections, GError **error)
{
    gboolean is_idle = audit->only_inconsistent && !audit->is_inconsistent[SOURCE] &&
                       !audit->is_inconsistent[TARGET];
    return is_idle || connection_pair_both(connections, check_side, audit, error);
}

gboolean index_check_one(Connection *connection, const Table *table, const Index *index,
                         GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    if (!dialect_get(dialect, "index-check") || table->is_new)
        return TRUE;
    gboolean is_clustered = is_template_set(dialect, "clustered", table);
    SideCheck side_check = {connection, dialect, table, NULL, {.is_clustered = is_clustered}, NULL};

    /* Elsewhere an updated row needs a new entry, so a count shows a stale entry too. */
    IndexCheck check = is_clustered || is_template_set(dialect, "values-from-any-index", table)
                           ? INDEX_CHECK_VALUES
                           : INDEX_CHECK_COUNT;
    return run_check(&side_check, index, index_may_change_order(index) ? INDEX_CHECK_ORDER : check,
                     &(guint64){0}, error);
}

gboolean index_check_may_explain(const ConnectionPair *connections, const GError *failure)
{
    FOR_EACH_SIDE (side) {
        const char *sign =
            dialect_get(connection_dialect(&connections->side[side]), "corruption-message");
        if (sign && error_is(failure, ERROR_QUERY) && strstr(failure->message, sign))
            return TRUE;
    }
    return FALSE;
}
