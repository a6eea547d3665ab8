#include "db/catalog/catalog.h"

#include "sql/literal.h"
#include "util/error.h"
#include "util/text.h"

#include <string.h>

enum {
    NAMES_AT_ONCE = 500
};

/* The cells of the templates' rows, after the table's name where there is one. */
enum {
    TABLE_SCHEMA,
    TABLE_NAME,
    TABLE_IS_VISIBLE,
    TABLE_KIND,
    TABLE_WORDS,
    TABLE_ROWS
};
enum {
    COLUMN_NAME,
    COLUMN_TYPE,
    COLUMN_VARIANT,
    COLUMN_WORDS,
    COLUMN_CHARSET,
    COLUMN_COLLATION,
    COLUMN_ORDER,
    COLUMN_LENGTH,
    COLUMN_PRECISION,
    COLUMN_SCALE,
    COLUMN_MINIMUM,
    COLUMN_MAXIMUM,
};
enum {
    INDEX_NAME,
    INDEX_IS_PRIMARY,
    INDEX_IS_UNIQUE,
    INDEX_COLUMN
};

struct Catalog {
    GPtrArray *tables;
    GHashTable *by_label;
    GHashTable *other_schemas; /* schema -> its Tables, as listed by catalog_seek() */
};

static gboolean is_true(const Value *cell)
{
    return *cell->data == '1';
}

static gint64 number_or_none(const Value *cell)
{
    return value_is_set(cell) ? g_ascii_strtoll(cell->data, NULL, 10) : -1;
}

static gboolean fail_to_read(const Connection *connection, GError **error)
{
    return error_prefix(error, "cannot read the %s's catalog", server_name(connection->server));
}

/* Listing */

static gboolean keep_table(Value *cells, G_GNUC_UNUSED guint count, gpointer tables,
                           G_GNUC_UNUSED GError **error)
{
    Table *table = table_new(cells[TABLE_SCHEMA].data, cells[TABLE_NAME].data);
    table->label = is_true(&cells[TABLE_IS_VISIBLE])
                       ? g_strdup(table->name)
                       : g_strconcat(table->schema, ".", table->name, NULL);
    if (g_str_equal(cells[TABLE_KIND].data, "view"))
        table->kind = TABLE_VIEW;
    else if (g_str_equal(cells[TABLE_KIND].data, "partition"))
        table->kind = TABLE_PARTITION;
    table->words = g_strsplit(cells[TABLE_WORDS].data, " ", -1);
    table->rows_estimate = number_or_none(&cells[TABLE_ROWS]);
    g_ptr_array_add(tables, table);
    return TRUE;
}

static int label_order(gconstpointer a, gconstpointer b)
{
    return strcmp((*(const Table *const *)a)->label, (*(const Table *const *)b)->label);
}

static void add_rowid_column(const Dialect *dialect, Table *table)
{
    g_autofree char *name = dialect_expand(dialect, "address", ABOUT_TABLE(table), NULL);
    if (*name)
        table->rowid = column_new(name, "", "integer", "");
}

static GPtrArray *list_tables(Connection *connection, const char *schema, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
    g_autofree char *literal = schema ? literal_of_string(dialect, schema) : NULL;
    g_autofree char *sql =
        dialect_expand(dialect, "catalog-tables", ABOUT_NOTHING, "schema", literal, NULL);
    if (!connection_query(connection, sql, keep_table, tables, error)) {
        fail_to_read(connection, error);
        return NULL;
    }
    for (guint i = 0; i < tables->len; i++) {
        add_rowid_column(dialect, tables->pdata[i]);
        ((Table *)tables->pdata[i])->is_warehouse = dialect_get(dialect, "swept") != NULL;
    }
    g_ptr_array_sort(tables, label_order);
    return g_steal_pointer(&tables);
}

Catalog *catalog_read(Connection *connection, GError **error)
{
    GPtrArray *tables = list_tables(connection, NULL, error);
    if (!tables)
        return NULL;
    Catalog *catalog = g_new(Catalog, 1);
    catalog->tables = tables;
    catalog->by_label = g_hash_table_new(g_str_hash, g_str_equal);
    catalog->other_schemas =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < tables->len; i++)
        g_hash_table_insert(catalog->by_label, ((Table *)tables->pdata[i])->label,
                            tables->pdata[i]);
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->by_label);
    g_hash_table_unref(catalog->other_schemas);
    g_ptr_array_unref(catalog->tables);
    g_free(catalog);
}

const GPtrArray *catalog_tables(const Catalog *catalog)
{
    return catalog->tables;
}

/* Finding */

static Table *find_among(const GPtrArray *tables, const char *name, gboolean qualified)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(qualified ? g_free : NULL);
    for (guint i = 0; i < tables->len; i++) {
        const Table *table = tables->pdata[i];
        g_ptr_array_add(names, qualified ? g_strconcat(table->schema, ".", table->name, NULL)
                                         : table->label);
    }
    int found = text_find_name((const char *const *)names->pdata, names->len, name);
    return found < 0 ? NULL : tables->pdata[found];
}

Table *catalog_find(const Catalog *catalog, const char *name)
{
    Table *table = g_hash_table_lookup(catalog->by_label, name);
    if (!table)
        table = find_among(catalog->tables, name, FALSE);
    return table || !strchr(name, '.') ? table : find_among(catalog->tables, name, TRUE);
}

gboolean catalog_seek(Catalog *catalog, Connection *connection, const char *name, Table **table,
                      GError **error)
{
    *table = catalog_find(catalog, name);
    for (const char *dot = strchr(name, '.'); dot && !*table; dot = strchr(dot + 1, '.')) {
        g_autofree char *schema = g_strndup(name, (gsize)(dot - name));
        GPtrArray *tables = g_hash_table_lookup(catalog->other_schemas, schema);
        if (!tables) {
            tables = list_tables(connection, schema, error);
            if (!tables)
                return FALSE;
            g_hash_table_insert(catalog->other_schemas, g_steal_pointer(&schema), tables);
        }
        *table = find_among(tables, name, TRUE);
    }
    return TRUE;
}

/* Asking about many tables at once */

typedef struct {
    GHashTable *by_name;
    CatalogRowFunc on_row;
    gpointer data;
} Batch;

static gboolean route_row(Value *cells, G_GNUC_UNUSED guint count, gpointer data,
                          G_GNUC_UNUSED GError **error)
{
    const Batch *batch = data;
    Table *table = g_hash_table_lookup(batch->by_name, cells[0].data);
    if (table) /* a server may match names without regard to case */
        batch->on_row(table, cells + 1, batch->data);
    return TRUE;
}

static int schema_order(gconstpointer a, gconstpointer b)
{
    return strcmp((*(const Table *const *)a)->schema, (*(const Table *const *)b)->schema);
}

gboolean catalog_ask(Connection *connection, const char *template, const GPtrArray *tables,
                     CatalogRowFunc on_row, gpointer data, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (guint i = 0; i < tables->len; i++)
        if (!((const Table *)tables->pdata[i])->is_query)
            g_ptr_array_add(sorted, tables->pdata[i]);
    g_ptr_array_sort(sorted, schema_order);

    for (guint next = 0; next < sorted->len;) {
        const char *schema = ((const Table *)sorted->pdata[next])->schema;
        g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
        g_autoptr(GString) names = g_string_new(NULL);
        for (; next < sorted->len && g_hash_table_size(by_name) < NAMES_AT_ONCE; next++) {
            Table *table = sorted->pdata[next];
            if (!g_str_equal(table->schema, schema))
                break;
            g_autofree char *name = literal_of_string(dialect, table->name);
            text_join(names, ", ", name);
            g_hash_table_insert(by_name, table->name, table);
        }
        g_autofree char *literal = literal_of_string(dialect, schema);
        g_autofree char *sql = dialect_expand(dialect, template, ABOUT_NOTHING, "schema", literal,
                                              "names", names->str, NULL);
        if (!connection_query(connection, sql, route_row, &(Batch){by_name, on_row, data}, error))
            return fail_to_read(connection, error);
    }
    return TRUE;
}

/* Describing */

static void keep_column(Table *table, const Value *cells, G_GNUC_UNUSED gpointer data)
{
    Column *column = column_new(cells[COLUMN_NAME].data, cells[COLUMN_TYPE].data,
                                cells[COLUMN_VARIANT].data, cells[COLUMN_WORDS].data);
    column->charset = value_dup_text(&cells[COLUMN_CHARSET]);
    column->collation = value_dup_text(&cells[COLUMN_COLLATION]);
    column->order = value_dup_text(&cells[COLUMN_ORDER]);
    column->length = number_or_none(&cells[COLUMN_LENGTH]);
    column->precision = (int)number_or_none(&cells[COLUMN_PRECISION]);
    column->scale = (int)number_or_none(&cells[COLUMN_SCALE]);
    column->minimum = value_dup_text(&cells[COLUMN_MINIMUM]);
    column->maximum = value_dup_text(&cells[COLUMN_MAXIMUM]);
    g_ptr_array_add(table->columns, column);
}

/* An index's columns arrive in order. An expression is stored as NULL, which marks the index for
 * drop_expression_indexes(). */
static void keep_index_column(Table *table, const Value *cells, G_GNUC_UNUSED gpointer data)
{
    GPtrArray *indexes = table->indexes;
    Index *index = indexes->len > 0 ? indexes->pdata[indexes->len - 1] : NULL;
    if (!index || !g_str_equal(index->name, cells[INDEX_NAME].data)) {
        index = index_new(cells[INDEX_NAME].data, is_true(&cells[INDEX_IS_PRIMARY]),
                          is_true(&cells[INDEX_IS_UNIQUE]));
        g_ptr_array_add(indexes, index);
    }
    const Value *name = &cells[INDEX_COLUMN];
    g_ptr_array_add(index->columns,
                    value_is_set(name) ? table_find_column(table, name->data) : NULL);
}

/* The cells are the names of the index and of the column. */
static void keep_included_column(Table *table, const Value *cells, G_GNUC_UNUSED gpointer data)
{
    Column *column = table_find_column(table, cells[1].data);
    for (guint i = 0; column && i < table->indexes->len; i++) {
        Index *index = table->indexes->pdata[i];
        if (g_str_equal(index->name, cells[0].data) && !column_has(column, TRAIT_UNREADABLE))
            g_ptr_array_add(index->included, column);
    }
}

static void drop_expression_indexes(Table *table)
{
    for (guint i = table->indexes->len; i-- > 0;)
        if (g_ptr_array_find(((Index *)table->indexes->pdata[i])->columns, NULL, NULL))
            g_ptr_array_remove_index(table->indexes, i);
}

gboolean catalog_describe(Connection *connection, const GPtrArray *tables, GError **error)
{
    if (!catalog_ask(connection, "catalog-columns", tables, keep_column, NULL, error) ||
        (dialect_get(connection_dialect(connection), "catalog-indexes") &&
         !catalog_ask(connection, "catalog-indexes", tables, keep_index_column, NULL, error)) ||
        (dialect_get(connection_dialect(connection), "catalog-included") &&
         !catalog_ask(connection, "catalog-included", tables, keep_included_column, NULL, error)))
        return FALSE;
    for (guint i = 0; i < tables->len; i++)
        drop_expression_indexes(tables->pdata[i]);
    return TRUE;
}

static void keep_storage(Table *table, const Value *cells, gpointer storages)
{
    g_hash_table_insert(storages, table, g_strdup(cells[0].data));
}

GHashTable *catalog_read_storages(Connection *connection, const GPtrArray *tables, GError **error)
{
    g_autoptr(GHashTable) storages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (dialect_get(connection_dialect(connection), "survey-storage") &&
        !catalog_ask(connection, "survey-storage", tables, keep_storage, storages, error))
        return NULL;
    return g_steal_pointer(&storages);
}

/* Queries */

Table *catalog_add_query(Catalog *catalog, const Connection *connection, const char *name)
{
    const char *schema = dialect_get(connection_dialect(connection), "implied-schema");
    Table *table = catalog_find(catalog, name);
    if (!table) {
        table = table_new(schema ? schema : "", name);
        table->label = g_strdup(name);
        g_hash_table_insert(catalog->by_label, table->label, table);
        g_ptr_array_add(catalog->tables, table);
        g_ptr_array_sort(catalog->tables, label_order);
    }
    table->is_query = TRUE;
    table->kind = TABLE_VIEW;
    g_strfreev(table->words);
    table->words = g_strsplit("", " ", -1);
    g_clear_pointer(&table->rowid, column_free);
    return table;
}

static void append_result_column(const Dialect *dialect, const ReportedColumn *column,
                                 guint position, GString *out)
{
    g_autofree char *number = g_strdup_printf("%u", position + 1);
    g_autofree char *name = literal_of_string(dialect, column->name);
    g_autofree char *quoted = dialect_quote(dialect, column->name);
    g_autofree char *type = literal_of_string(dialect, column->type);
    g_autofree char *size = g_strdup_printf("%" G_GINT64_FORMAT, column->size);
    g_autofree char *digits = g_strdup_printf("%d", column->scale);
    dialect_append(dialect, out, "result-column", ABOUT_NOTHING, "position", number, "name", name,
                   "quoted", quoted, "result-type", type, "size", size, "digits", digits, NULL);
}

static gboolean keep_result_column(Value *cells, G_GNUC_UNUSED guint count, gpointer table,
                                   G_GNUC_UNUSED GError **error)
{
    keep_column(table, cells + 1, NULL);
    return TRUE;
}

/* `list` has the rows of "result-column", or is NULL. */
static gboolean read_result_columns(Connection *connection, Table *table, const char *list,
                                    GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autofree char *results =
        dialect_expand(dialect, "result-columns", ABOUT_TABLE(table), "list", list, NULL);
    g_autofree char *sql = dialect_expand(dialect, "catalog-columns", ABOUT_NOTHING, "results",
                                          results, "schema", "''", "names", "''", NULL);
    return connection_query(connection, sql, keep_result_column, table, error);
}

/* The driver reports the types, unless the dialect can ask for them in SQL. "catalog-columns" then
 * describes them as it does a table's. */
gboolean catalog_describe_subquery(Connection *connection, Table *table, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    if (!dialect_get(dialect, "result-column"))
        return read_result_columns(connection, table, NULL, error);
    g_autoptr(GPtrArray) columns = driver_new_columns();
    g_autofree char *query = dialect_expand(dialect, "describe-result", ABOUT_TABLE(table), NULL);
    if (!connection_run(connection, &(Request){.sql = query, .columns = columns}, error))
        return FALSE;
    if (columns->len == 0)
        return error_set(error, ERROR_QUERY, "the result has no columns");
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++)
        append_result_column(dialect, columns->pdata[i], i, text_separate(list, "\nUNION ALL "));
    return read_result_columns(connection, table, list->str, error) &&
           (table->columns->len == columns->len ||
            error_set(error, ERROR_QUERY, "the catalog does not describe every column's type"));
}
