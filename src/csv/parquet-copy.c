#include "csv/parquet-copy.h"

#include "csv/store.h"
#include "csv/values.h"
#include "db/catalog/catalog.h"
#include "util/text.h"

#include <string.h>

/* The folder as DuckDB sees it. Opening it reads each table's footers, so it stays open. */

static const char FOLDER[] = "parquet-folder";

typedef struct {
    Endpoint endpoint;
    Server server;
    Connection connection;
} Folder;

static void folder_free(gpointer data)
{
    Folder *folder = data;
    connection_close(&folder->connection);
    g_clear_pointer(&folder->server.dialect, dialect_free);
    g_free(folder);
}

static Connection *open_folder(const Server *server, GError **error)
{
    GData **attachments = (GData **)&server->endpoint->attachments;
    Folder *folder = g_datalist_get_data(attachments, FOLDER);
    if (!folder) {
        folder = g_new(Folder, 1);
        *folder = (Folder){*server->endpoint,
                           {.side = server->side,
                            .endpoint = &folder->endpoint,
                            .throttle = server->throttle,
                            .stall_seconds = server->stall_seconds},
                           {.server = &folder->server}};
        folder->endpoint.driver_name = "duckdb";
        folder->endpoint.driver = driver_find("duckdb");
        g_datalist_set_data_full(attachments, FOLDER, folder, folder_free);
    }
    return connection_open(&folder->connection, error) ? &folder->connection : NULL;
}

/* Returns the table with its columns. Counting the rows tells why a table cannot be read. */
static Table *describe(Catalog *catalog, Connection *duckdb, const char *name, GError **error)
{
    Table *table = catalog_find(catalog, name);
    if (!table) {
        error_set(error, ERROR_DATA, "its files have gone");
        return NULL;
    }
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_ptr_array_add(tables, table);
    g_autofree char *count =
        dialect_expand(connection_dialect(duckdb), "count", ABOUT_TABLE(table), NULL);
    return connection_query(duckdb, count, NULL, NULL, error) &&
                   catalog_describe(duckdb, tables, error)
               ? table
               : NULL;
}

/* One table. DuckDB spells each row as a record of a CSV file. */

typedef struct {
    CsvColumns columns;
    CsvValues *values;
    CsvStore *store;
    CsvRecord record;
    Value *cells;
} Copy;

static void copy_release(Copy *copy)
{
    g_clear_pointer(&copy->store, csv_store_free);
    g_clear_pointer(&copy->values, csv_values_free);
    csv_columns_release(&copy->columns);
    g_free(copy->record.fields);
    g_free(copy->cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Copy, copy_release)

static gboolean take_row(Value *cells, guint count, gpointer data, GError **error)
{
    Copy *copy = data;
    copy->record.line++;
    for (guint i = 0; i < count; i++)
        copy->record.fields[i] = value_is_set(&cells[i])
                                     ? (CsvField){(char *)cells[i].data, cells[i].length, TRUE}
                                     : (CsvField){"", 0, FALSE};
    return csv_values_read(copy->values, &copy->record, copy->cells, error) &&
           csv_store_add(copy->store, copy->cells, copy->record.line, error);
}

gboolean csv_copy_parquet(Connection *connection, const Table *table,
                          const CsvExpectation *expectation, guint64 *rows, GError **error)
{
    static const CsvFormat format = {.null = "", .decimal = '.', .date_order = DATE_ORDER_YMD};
    Connection *duckdb = open_folder(connection->server, error);
    g_autoptr(Catalog) catalog = duckdb ? catalog_read(duckdb, error) : NULL;
    CsvExpectation typed = *expectation;
    typed.for_repair = FALSE;
    if (!catalog || !(typed.own = describe(catalog, duckdb, table->name, error)))
        return FALSE;

    const Dialect *dialect = connection_dialect(duckdb);
    guint count = typed.own->columns->len;
    g_auto(Copy) copy = {
        .record = {.fields = g_new(CsvField, count), .count = count, .is_plain = TRUE},
        .cells = g_new(Value, count + 1)};
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        const Column *column = typed.own->columns->pdata[i];
        copy.record.fields[i] = (CsvField){column->name, strlen(column->name), TRUE};
        dialect_append(dialect, text_separate(list, ", "), "file-field", ABOUT_COLUMN(column),
                       NULL);
    }
    if (!csv_columns_init(&copy.columns, &copy.record, &typed, error) ||
        !(copy.store = csv_store_new(connection, table, &copy.columns, error)))
        return FALSE;
    copy.values = csv_values_new(&copy.columns, &format, (CsvSyntax){0}, &typed);
    g_autofree char *sql = dialect_expand(dialect, "select", ABOUT_TABLE(typed.own), "list",
                                          list->str, "joined", NULL, "where", NULL, NULL);
    return connection_query(duckdb, sql, take_row, &copy, error) &&
           csv_store_finish(copy.store, rows, error);
}
