#include "db/drivers/parquet-views.h"

#include "db/drivers/duckdb-query.h"
#include "db/drivers/parquet-nanoseconds.h"
#include "db/interrupt.h"
#include "db/parquet-files.h"
#include "sql/literal.h"
#include "util/text.h"

#include <glib/gstdio.h>
#include <string.h>

/* The cells of "describe-parts". */
enum {
    PART_PATH,
    PART_COLUMNS,
    PART_WIDE_DECIMAL,
    PART_TRUNCATED_COUNT,
    PART_TIME_CASTS,
    PART_INT96_COUNT
};

typedef struct {
    DuckdbConnection *connection;
    const Dialect *dialect;
    const char *scratch;
    const ParquetTable *table;
} View;

static ParquetPart *part_at(const View *view, guint index)
{
    return view->table->parts->pdata[index];
}

static void append_string(const View *view, const char *text, GString *out)
{
    Value value = text ? (Value){VALUE_TEXT, strlen(text), text} : VALUE_OF_NULL;
    literal_append(view->dialect, NULL, &value, out);
}

/* DuckDB takes each path for a pattern, in which a wildcard is literal inside brackets. */
static void append_pattern(const View *view, const char *path, GString *out)
{
    g_autoptr(GString) pattern = g_string_new(path);
    g_string_replace(pattern, "[", "[[]", 0);
    g_string_replace(pattern, "*", "[*]", 0);
    g_string_replace(pattern, "?", "[?]", 0);
    append_string(view, pattern->str, out);
}

/* Lists the file at `path`, or all of the table's parts if that is NULL. */
static char *list_patterns(const View *view, const char *path)
{
    GString *list = g_string_new(NULL);
    if (path)
        append_pattern(view, path, list);
    for (guint i = 0; !path && i < view->table->parts->len; i++)
        append_pattern(view, part_at(view, i)->path, text_separate(list, ", "));
    return g_string_free(list, FALSE);
}

/* Runs a template about those files, and returns the Rows, or NULL on error. */
static GPtrArray *ask(const View *view, const char *template, const char *path, const char *column,
                      GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    g_autofree char *parts = list_patterns(view, path);
    g_autofree char *name = column ? dialect_quote(view->dialect, column) : NULL;
    char *sql =
        dialect_expand(view->dialect, template, ABOUT_NOTHING, "parts", parts, "name", name, NULL);
    return duckdb_query_take(view->connection, sql, rows, error) ? g_steal_pointer(&rows) : NULL;
}

/* Requires that DuckDB finds exactly the table's parts, and that they all have the same columns.
 * Returns the description of the first, or NULL on error. */
static Row *check_parts(const View *view, GError **error)
{
    g_autoptr(GPtrArray) rows = ask(view, "describe-parts", NULL, NULL, error);
    if (!rows)
        return NULL;
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < rows->len; i++) {
        Row *row = rows->pdata[i];
        g_hash_table_insert(by_path, (gpointer)row->cells[PART_PATH].data, row);
    }
    const Row *first = g_hash_table_lookup(by_path, part_at(view, 0)->path);
    for (guint i = 0; i < view->table->parts->len; i++) {
        const char *path = part_at(view, i)->path;
        const Row *row = g_hash_table_lookup(by_path, path);
        if (!row || !first || rows->len != view->table->parts->len)
            error_set(error, ERROR_DATA, "DuckDB takes the path \"%s\" for another", path);
        else if (!value_identical(&row->cells[PART_COLUMNS], &first->cells[PART_COLUMNS]))
            error_set(error, ERROR_DATA,
                      "its parts have different columns: \"%s\" has (%s), and \"%s\" has (%s)",
                      part_at(view, 0)->path, first->cells[PART_COLUMNS].data, path,
                      row->cells[PART_COLUMNS].data);
        else if (value_is_set(&row->cells[PART_WIDE_DECIMAL]))
            error_set(error, ERROR_DATA,
                      "column \"%s\" has more than 38 digits, which DuckDB cannot read exactly",
                      row->cells[PART_WIDE_DECIMAL].data);
        else
            continue;
        return NULL;
    }
    return row_copy(first);
}

static guint count_truncated_columns(const Row *description)
{
    return (guint)g_ascii_strtoull(description->cells[PART_TRUNCATED_COUNT].data, NULL, 10);
}

/* Replaces each part by a copy whose nanoseconds DuckDB can read. A timestamp may lose its zone by
 * that, so the zoned columns are first added to `zoned`. */
static gboolean expose_nanoseconds(const View *view, guint columns, GPtrArray *zoned,
                                   GError **error)
{
    g_autoptr(GPtrArray) rows = ask(view, "zoned-columns", NULL, NULL, error);
    if (!rows)
        return FALSE;
    for (guint i = 0; i < rows->len; i++)
        g_ptr_array_add(zoned,
                        dialect_quote(view->dialect, ((const Row *)rows->pdata[i])->cells[0].data));
    for (guint i = 0; i < view->table->parts->len; i++) {
        ParquetPart *part = part_at(view, i);
        char *copy = interrupt_check(error)
                         ? parquet_nanoseconds_copy(part->path, RETYPE_AS_TIMESTAMP, columns,
                                                    view->scratch, error)
                         : NULL;
        if (!copy)
            return FALSE;
        g_free(part->path);
        part->path = copy;
    }
    g_autoptr(Row) description = check_parts(view, error);
    return description && (count_truncated_columns(description) == 0 ||
                           error_set(error, ERROR_DATA, "DuckDB cannot read its nanoseconds"));
}

static gboolean check_int96_column(const View *view, const char *path, const char *copy,
                                   const char *column, GError **error)
{
    g_autoptr(GPtrArray) found = ask(view, "int96-nanoseconds", copy, column, NULL);
    return (found && found->len == 0) ||
           error_set(error, ERROR_DATA,
                     "column \"%s\" of \"%s\" %s nanoseconds, which DuckDB cannot read from the "
                     "obsolete type INT96; write the file with INT64 timestamps",
                     column, path, found ? "has" : "may have");
}

/* Fails if the part has a value of the type INT96 that DuckDB would cut short. */
static gboolean check_int96_part(const View *view, const char *path, GError **error)
{
    g_autoptr(GPtrArray) columns = ask(view, "int96-columns", path, NULL, error);
    if (!columns || columns->len == 0)
        return columns != NULL;
    g_autofree char *copy =
        parquet_nanoseconds_copy(path, RETYPE_AS_BYTES, columns->len, view->scratch, error);
    if (!copy)
        return FALSE;
    gboolean is_exact = TRUE;
    for (guint i = 0; is_exact && i < columns->len; i++)
        is_exact = check_int96_column(view, path, copy,
                                      ((const Row *)columns->pdata[i])->cells[0].data, error);
    g_unlink(copy);
    return is_exact;
}

static gboolean check_int96(const View *view, const Row *description, GError **error)
{
    if (g_str_equal(description->cells[PART_INT96_COUNT].data, "0"))
        return TRUE;
    for (guint i = 0; i < view->table->parts->len; i++)
        if (!interrupt_check(error) || !check_int96_part(view, part_at(view, i)->path, error))
            return FALSE;
    return TRUE;
}

/* Partition columns */

static gboolean is_stored(const GPtrArray *columns, const char *name)
{
    for (guint i = 0; i < columns->len; i++)
        if (g_ascii_strcasecmp(((const Row *)columns->pdata[i])->cells[0].data, name) == 0)
            return TRUE;
    return FALSE;
}

/* Lists the partition columns that the parts do not store too, and each part's path with its values
 * for them. DuckDB's own reading of such paths would take the text "null" for NULL, and would add
 * columns for the folders above the table. */
static gboolean list_partitions(const View *view, GPtrArray *partitions, GString *rows,
                                GError **error)
{
    const GPtrArray *columns = view->table->partition_columns;
    if (columns->len == 0)
        return TRUE;
    g_autoptr(GPtrArray) stored = ask(view, "part-columns", NULL, NULL, error);
    if (!stored)
        return FALSE;
    for (guint c = 0; c < columns->len; c++)
        if (!is_stored(stored, columns->pdata[c]))
            g_ptr_array_add(partitions, dialect_quote(view->dialect, columns->pdata[c]));
    for (guint i = 0; i < view->table->parts->len; i++) {
        const ParquetPart *part = part_at(view, i);
        g_autoptr(GString) values = g_string_new(NULL);
        append_string(view, part->path, values);
        for (guint c = 0; c < columns->len; c++)
            if (!is_stored(stored, columns->pdata[c]))
                append_string(view, part->values->pdata[c], text_separate(values, ", "));
        g_string_append_printf(text_separate(rows, ", "), "(%s)", values->str);
    }
    return TRUE;
}

/* Views */

/* Makes the catalog give the word to each of the quoted `columns` of the view `name`. */
static gboolean mark_columns(const View *view, const char *name, const GPtrArray *columns,
                             const char *word, GError **error)
{
    for (guint i = 0; i < columns->len; i++) {
        char *sql = dialect_expand(view->dialect, "mark-column", ABOUT_NOTHING, "name", name,
                                   "quoted", columns->pdata[i], "word", word, NULL);
        if (!duckdb_query_take(view->connection, sql, NULL, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean create_view(const View *view, const char *name, GError **error)
{
    if (view->table->problem)
        return error_set(error, ERROR_DATA, "%s", view->table->problem);
    g_autoptr(Row) description = check_parts(view, error);
    g_autoptr(GPtrArray) partitions = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) zoned = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) rows = g_string_new(NULL);
    guint truncated = description ? count_truncated_columns(description) : 0;
    if (!description || !check_int96(view, description, error) ||
        (truncated > 0 && !expose_nanoseconds(view, truncated, zoned, error)) ||
        !list_partitions(view, partitions, rows, error))
        return FALSE;
    g_autofree char *parts = list_patterns(view, NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < partitions->len; i++)
        text_join(names, ", ", partitions->pdata[i]);
    char *sql = dialect_expand(view->dialect, "create-view", ABOUT_NOTHING, "name", name, "parts",
                               parts, "casts", description->cells[PART_TIME_CASTS].data, "names",
                               names->str, "rows", rows->str, NULL);
    return duckdb_query_take(view->connection, sql, NULL, error) &&
           mark_columns(view, name, partitions, "from-folder", error) &&
           mark_columns(view, name, zoned, "in-utc", error);
}

static gboolean create_failing_view(const View *view, const char *name, const char *problem,
                                    GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(problem, -1);
    g_autofree char *literal = literal_of_string(view->dialect, valid);
    char *sql = dialect_expand(view->dialect, "create-failing-view", ABOUT_NOTHING, "name", name,
                               "problem", literal, NULL);
    return duckdb_query_take(view->connection, sql, NULL, error);
}

gboolean parquet_views_create(DuckdbConnection *connection, const Dialect *dialect,
                              const char *path, const char *scratch, GError **error)
{
    g_autoptr(GPtrArray) tables = parquet_find_tables(path, error);
    for (guint i = 0; tables && i < tables->len; i++) {
        View view = {connection, dialect, scratch, tables->pdata[i]};
        g_autofree char *name = dialect_quote(dialect, view.table->name);
        g_autoptr(GError) problem = NULL;
        if (!interrupt_check(error) || (!create_view(&view, name, &problem) &&
                                        !create_failing_view(&view, name, problem->message, error)))
            return FALSE;
    }
    return tables != NULL;
}
