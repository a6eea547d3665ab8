#include "transform/expression.h"

#include "db/catalog/catalog.h"
#include "sql/tokens.h"
#include "transform/items.h"
#include "util/error.h"
#include "util/text.h"

#include <string.h>

enum {
    SAMPLE_ROWS = 16,
    SAMPLES = 3
};

gboolean expression_check_supported(const Connection *connection, const char *option,
                                    GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    if (dialect_get(dialect, "derived") && !dialect_get(dialect, "through-odbc"))
        return TRUE;
    error_set(error, ERROR_USAGE, "%s cannot be used with the %s's dialect, %s%s", option,
              side_name(connection->server->side), dialect_name(dialect),
              dialect_get(dialect, "derived") ? ", through ODBC" : "");
    return error_set_hint(error, "compare a view that converts the values");
}

/* Errors. `what` is the option with the name that it was given, as in "--source-expr price". */

static gboolean fail_with_message(const Connection *connection, const Table *table,
                                  const char *what, GError **failure, GError **error)
{
    if (error_is(*failure, ERROR_CONNECTION) || error_is(*failure, ERROR_INTERRUPTED))
        return error_move(error, failure);
    return error_set(error, ERROR_USAGE, "%s does not fit the %s's table \"%s\": %s", what,
                     side_name(connection->server->side), table->label, (*failure)->message);
}

static gboolean fail_as_volatile(const Table *table, const char *what, const char *reason,
                                 GError **error)
{
    error_set(error, ERROR_USAGE, "%s is not deterministic in table \"%s\"", what, table->label);
    error_set_detail(error, "%s, so no repair could make the rows equal", reason);
    return error_set_hint(error, "use a constant, or leave the column to its default");
}

/* `template` holds the regular expression for the calls that the SQL must not have. */
static gboolean check_no_call(const Connection *connection, const char *template,
                              const Table *table, const char *what, const char *sql, GError **error)
{
    const char *pattern = dialect_get(connection_dialect(connection), template);
    g_autoptr(GRegex) regex =
        pattern ? g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL) : NULL;
    g_autoptr(GMatchInfo) match = NULL;
    if (!regex || !g_regex_match(regex, sql, 0, &match))
        return TRUE;
    g_autofree char *call = g_match_info_fetch(match, 0);
    g_autofree char *reason = g_strdup_printf("%s%s changes from one reading to the next", call,
                                              g_str_has_suffix(call, "(") ? ")" : "");
    return fail_as_volatile(table, what, reason, error);
}

/* Types */

/* The server does not say how a computed text sorts, so no ranges of it are used. */
static void mark_as_computed(Column *column)
{
    column_add_word(column, "computed");
    column_add_word(column, "retyped");
    if (family_is_text(column->family) || column->family >= FAMILY_JSON)
        g_clear_pointer(&column->order, g_free);
}

/* In a WHERE clause, the server refuses aggregates and functions that return sets. In the select
 * list, they would change the number of rows. */
static gboolean check_scalar(Connection *connection, const Table *table, const char *expression,
                             GError **error)
{
    g_autofree char *filter = g_strconcat(expression, " IS NULL", NULL);
    g_autofree char *sql = dialect_expand(connection_dialect(connection), "check-filter",
                                          ABOUT_TABLE(table), "filter", filter, NULL);
    return connection_query(connection, sql, NULL, NULL, error);
}

Column *expression_describe(Connection *connection, const Table *table, const char *name,
                            const char *sql, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autofree char *what =
        g_strdup_printf("--%s-expr %s", side_name(connection->server->side), name);
    g_autofree char *expression =
        dialect_expand(dialect, "user-expression", ABOUT_NOTHING, "sql", sql, NULL);
    g_autofree char *list = g_strconcat(expression, " AS tablemend_value", NULL);
    g_autoptr(Table) result = table_new("", "");
    result->subquery = dialect_expand(dialect, "derived", ABOUT_TABLE(table), "comment", "", "list",
                                      list, "alias", "tablemend_expression", NULL);
    g_autoptr(GError) failure = NULL;
    if (!check_scalar(connection, table, expression, &failure) ||
        !catalog_describe_subquery(connection, result, &failure)) {
        fail_with_message(connection, table, what, &failure, error);
        return NULL;
    }
    if (!check_no_call(connection, "volatile", table, what, sql, error))
        return NULL;
    Column *column = g_ptr_array_steal_index(result->columns, result->columns->len - 1);
    g_free(column->name);
    column->name = g_strdup(name);
    column->expression = column->charset ? dialect_expand(dialect, "typed", ABOUT_COLUMN(column),
                                                          "value", expression, NULL)
                                         : g_steal_pointer(&expression);
    mark_as_computed(column);
    if (g_regex_match_simple("\\bselect\\b", sql, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        column_add_word(column, "reads-tables");
    return column;
}

/* Returns the text before the query's first FROM. The clock may appear after that, in a filter. */
static char *select_list_of(const char *sql)
{
    Span rest = span_of(sql);
    return span_skip_to_word(&rest, "FROM") ? g_strndup(sql, (gsize)(rest.start - sql))
                                            : g_strdup(sql);
}

static const Column *find_repeated_name(const Table *table)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < table->columns->len; i++)
        if (!g_hash_table_add(names, ((Column *)table->columns->pdata[i])->name))
            return table->columns->pdata[i];
    return NULL;
}

gboolean expression_describe_query(Connection *connection, Table *table, const char *sql,
                                   GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autofree char *what = g_strdup_printf("--%s-query", side_name(connection->server->side));
    g_autofree char *alias = dialect_quote(dialect, table->name);
    g_autofree char *select = g_strchomp(g_strdup(sql));
    if (g_str_has_suffix(select, ";"))
        select[strlen(select) - 1] = '\0';
    if (!expression_check_supported(connection, what, error))
        return FALSE;
    g_free(table->subquery);
    table->subquery =
        dialect_expand(dialect, "user-query", ABOUT_NOTHING, "sql", select, "alias", alias, NULL);
    g_ptr_array_set_size(table->columns, 0);

    g_autoptr(GError) failure = NULL;
    if (catalog_describe_subquery(connection, table, &failure) && find_repeated_name(table))
        error_set(&failure, ERROR_USAGE, "two columns are called \"%s\"",
                  find_repeated_name(table)->name);
    if (failure)
        return fail_with_message(connection, table, what, &failure, error);
    for (guint i = 0; i < table->columns->len; i++)
        mark_as_computed(table->columns->pdata[i]);
    g_autofree char *list = select_list_of(select);
    if (!check_no_call(connection, "volatile", table, what, list, error))
        return FALSE;
    return check_no_call(connection, "random", table, what, select, error) ||
           error_set_hint(error, "choose the rows by their values, as in \"WHERE id %% 10 = 0\"");
}

gboolean expression_check_hides(const Table *table, const Column *column, const char *sql,
                                const HiddenInputs *hidden, GError **error)
{
    g_autofree char *elsewhere =
        column_has_word(column, "reads-tables") ? items_find_mentioned(hidden->masks, sql) : NULL;
    if (hidden->masked || elsewhere)
        error_set(error, ERROR_USAGE, "--source-expr %s of \"%s\" reads the masked column \"%s\"",
                  column->name, table->label, hidden->masked ? hidden->masked->name : elsewhere);
    else if (hidden->is_in_row && item_reads_whole_row(sql, table))
        error_set(error, ERROR_USAGE,
                  "--source-expr %s reads the whole row of \"%s\", with its hidden columns",
                  column->name, table->label);
    else
        return TRUE;
    error_set_detail(error, "an expression sees the real values, and would copy them");
    return error_set_hint(error, "mask \"%s\" too", column->name);
}

/* Samples. They find the volatile functions that "volatile" does not list, such as the user's. */

static const Value *cell_of(const GPtrArray *sample, guint row, guint position)
{
    return &((const Row *)sample->pdata[row])->cells[position];
}

static guint count_changes(const GPtrArray *a, const GPtrArray *b, guint position)
{
    guint changes = 0;
    for (guint row = 0; row < a->len; row++)
        changes += !value_identical(cell_of(a, row, position), cell_of(b, row, position));
    return changes;
}

/* Returns whether the samples have the same rows in the same order. That is shown by a column
 * that has stayed as it was, and tells the rows apart. */
static gboolean have_same_rows(const GPtrArray *a, const GPtrArray *b, guint columns)
{
    for (guint position = 0; a->len == b->len && position < columns; position++) {
        gboolean identifies = count_changes(a, b, position) == 0;
        for (guint row = 1; row < a->len; row++)
            identifies &=
                !value_identical(cell_of(a, row - 1, position), cell_of(a, row, position));
        if (identifies)
            return TRUE;
    }
    return FALSE;
}

/* Removes from `unstable` the columns that have changed in fewer than half of the rows. */
static void drop_stable(const GPtrArray *a, const GPtrArray *b, const GPtrArray *columns,
                        GPtrArray *unstable)
{
    gboolean are_comparable = a->len > 0 && have_same_rows(a, b, columns->len);
    for (guint position = 0; position < columns->len; position++)
        if (!are_comparable || 2 * count_changes(a, b, position) < a->len)
            g_ptr_array_remove(unstable, columns->pdata[position]);
}

static char *write_sample_query(const Dialect *dialect, const Table *table, GPtrArray *columns)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++)
        dialect_append(dialect, text_separate(list, ", "), "read", ABOUT_COLUMN(columns->pdata[i]),
                       NULL);
    g_autofree char *limit = g_strdup_printf("%d", SAMPLE_ROWS);
    return dialect_expand(dialect, "select-sample", ABOUT_TABLE(table), "list", list->str, "limit",
                          limit, NULL);
}

gboolean expression_check_stable(Connection *connection, const Table *table, GError **error)
{
    g_autoptr(GPtrArray) unstable = g_ptr_array_new();
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    const Index *index = table->indexes->len > 0 ? table->indexes->pdata[0] : NULL;
    for (guint i = 0; i < table->columns->len; i++) {
        Column *column = table->columns->pdata[i];
        if (column_has(column, TRAIT_UNREADABLE))
            continue;
        if (column_has(column, TRAIT_RETYPED))
            g_ptr_array_add(unstable, column);
        if (column_has(column, TRAIT_RETYPED) ||
            (index ? g_ptr_array_find(index->columns, column, NULL) : i == 0))
            g_ptr_array_add(columns, column);
    }
    g_autoptr(GPtrArray) previous = NULL;
    for (guint i = 0; i < SAMPLES && unstable->len > 0; i++) {
        g_autofree char *sql = write_sample_query(connection_dialect(connection), table, columns);
        g_autoptr(GError) failure = NULL;
        GPtrArray *sample = connection_query_rows(connection, sql, &failure);
        /* The comparison may filter the failing row out. Otherwise it reports the error. */
        if (!sample)
            return error_is(failure, ERROR_QUERY) || error_is(failure, ERROR_CONSTRAINT) ||
                   error_move(error, &failure);
        if (previous)
            drop_stable(previous, sample, columns, unstable);
        g_clear_pointer(&previous, g_ptr_array_unref);
        previous = sample;
    }
    if (unstable->len == 0)
        return TRUE;
    const char *name = ((const Column *)unstable->pdata[0])->name;
    const char *side = side_name(connection->server->side);
    g_autofree char *what = table->is_query ? g_strdup_printf("--%s-query", side)
                                            : g_strdup_printf("--%s-expr %s", side, name);
    g_autofree char *reason =
        g_strdup_printf("\"%s\" had other values each time that the same rows were read", name);
    return fail_as_volatile(table, what, reason, error);
}
