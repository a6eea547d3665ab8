#include "transform/generated.h"

#include "db/catalog/catalog.h"
#include "sql/tokens.h"

/* The cells of "catalog-generated", after the table's name. */
enum {
    GENERATED_COLUMN,
    GENERATED_SQL
};

/* Finds the columns in a whole CREATE statement, which is all that some catalogs have. */
static void keep_from_statement(const Table *table, const char *statement, GHashTable *definitions)
{
    Span list = span_of_list(statement);
    for (Span item; span_next_item(&list, &item);) {
        g_autofree char *name = span_take_name(&item);
        Column *column = name ? table_find_column(table, name) : NULL;
        if (column && column_has(column, TRAIT_GENERATED))
            g_hash_table_insert(definitions, column, span_copy(item));
    }
}

static void keep_definition(Table *table, const Value *cells, gpointer definitions)
{
    if (!value_is_set(&cells[GENERATED_COLUMN])) {
        keep_from_statement(table, cells[GENERATED_SQL].data, definitions);
        return;
    }
    Column *column = table_find_column(table, cells[GENERATED_COLUMN].data);
    if (column && column_has(column, TRAIT_GENERATED))
        g_hash_table_insert(definitions, column, value_dup_text(&cells[GENERATED_SQL]));
}

GHashTable *generated_read(Connection *connection, Table *table, GError **error)
{
    g_autoptr(GHashTable) definitions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (guint i = 0; i < table->columns->len && tables->len == 0; i++)
        if (column_has(table->columns->pdata[i], TRAIT_GENERATED))
            g_ptr_array_add(tables, table);
    return catalog_ask(connection, "catalog-generated", tables, keep_definition, definitions, error)
               ? g_steal_pointer(&definitions)
               : NULL;
}
