#include "compare/storage-layout.h"

#include "sql/literal.h"

/* The cells of the template "storage-layout". */
enum {
    READS_PAGES,
    PAGES,
    TOTAL_PAGES,
    ROWS,
    CORRELATION,
    SIGNATURE
};

/* Rows that move in storage are followed by their keys, which takes an index on both sides. */
gboolean storage_layout_is_offered(const Connection *connection, const TablePair *pair)
{
    const Table *table = pair->side[connection->server->side];
    return dialect_get(connection_dialect(connection), "storage-layout") &&
           table_pair_is_indexed(pair) && !table->subquery && !table->shards;
}

static gint64 integer_in(const Row *row, guint cell)
{
    return g_ascii_strtoll(row->cells[cell].data, NULL, 10);
}

gboolean storage_layout_read(StorageLayout *layout, Connection *connection, const TablePair *pair,
                             GError **error)
{
    *layout = (StorageLayout){0};
    if (!storage_layout_is_offered(connection, pair))
        return TRUE;

    const Dialect *dialect = connection_dialect(connection);
    Side side = connection->server->side;
    g_autofree char *schema = literal_of_string(dialect, pair->side[side]->schema);
    g_autofree char *name = literal_of_string(dialect, pair->side[side]->name);
    g_autofree char *key = literal_of_string(dialect, pair->columns[0].side[side]->name);
    g_autofree char *sql = dialect_expand(dialect, "storage-layout", ABOUT_TABLE(pair->side[side]),
                                          "schema", schema, "name", name, "key", key, NULL);
    g_autoptr(Row) row = NULL;
    if (!connection_query_row(connection, sql, &row, error))
        return FALSE;
    if (row)
        *layout = (StorageLayout){
            .is_known = TRUE,
            .reads_pages = integer_in(row, READS_PAGES) != 0,
            .pages = (guint64)integer_in(row, PAGES),
            .total_pages = (guint64)integer_in(row, TOTAL_PAGES),
            .rows = (guint64)integer_in(row, ROWS),
            .correlation = g_ascii_strtod(row->cells[CORRELATION].data, NULL),
            .signature = integer_in(row, SIGNATURE),
        };
    return TRUE;
}
