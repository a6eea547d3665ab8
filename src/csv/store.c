#include "csv/store.h"

#include "db/workers.h"
#include "util/error.h"
#include "util/text.h"

enum {
    BATCH_BYTES = 1 << 20
};

struct CsvStore {
    Connection *connection;
    const Table *table;
    char *key;     /* the names of its columns, as a list in SQL */
    char *insert;  /* the statement */
    guint width;   /* the named columns */
    guint64 rows;  /* those added so far */
    GString *next; /* packed rows that are waiting */

    /* While there is a worker, it alone uses these two and the connection. */
    Worker *worker;
    GString *current;
    GError *failure;
};

static char *list_key(const Dialect *dialect, const CsvColumns *columns)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < columns->key->len; i++)
        dialect_append_name(
            dialect, text_separate(list, ", "),
            csv_column_at(columns, g_array_index(columns->key, guint, i))->own->name);
    return g_string_free(list, FALSE);
}

CsvStore *csv_store_new(Connection *connection, const Table *table, const CsvColumns *columns,
                        GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    CsvStore *store = g_new(CsvStore, 1);
    *store = (CsvStore){.connection = connection,
                        .table = table,
                        .key = list_key(dialect, columns),
                        .next = g_string_new(NULL),
                        .current = g_string_new(NULL)};
    g_autoptr(GString) definitions = g_string_new(NULL);
    g_autoptr(GString) parameters = g_string_new(NULL);
    for (guint i = 0; i < columns->all->len; i++) {
        const Column *column = csv_column_at(columns, i)->own;
        if (!column)
            continue;
        dialect_append(dialect, text_separate(definitions, ", "), "file-column",
                       ABOUT_COLUMN(column), "required",
                       dialect_flag(!column_has(column, TRAIT_NULLABLE)), NULL);
        text_join(parameters, ", ", dialect_get(dialect, "parameter"));
        store->width++;
    }
    store->insert = dialect_expand(dialect, "file-insert", ABOUT_TABLE(table), "parameters",
                                   parameters->str, "key", store->key, NULL);
    g_autofree char *create = dialect_expand(dialect, "file-table", ABOUT_TABLE(table), "columns",
                                             definitions->str, "key", store->key, NULL);
    if (!connection_run(connection, &(Request){.sql = create, .several = TRUE}, error))
        g_clear_pointer(&store, csv_store_free);
    return store;
}

void csv_store_free(CsvStore *store)
{
    g_clear_pointer(&store->worker, worker_join);
    g_clear_error(&store->failure);
    g_string_free(store->current, TRUE);
    g_string_free(store->next, TRUE);
    g_free(store->insert);
    g_free(store->key);
    g_free(store);
}

static void insert_current(gpointer data)
{
    CsvStore *store = data;
    if (connection_run(store->connection, &(Request){.sql = store->insert, .lines = store->current},
                       &store->failure) ||
        error_is(store->failure, ERROR_INTERRUPTED))
        return;
    error_prefix(&store->failure, "cannot use a temporary file");
    error_set_hint(&store->failure, "set TMPDIR to a directory with free space");
}

static gboolean await_worker(CsvStore *store, GError **error)
{
    g_clear_pointer(&store->worker, worker_join);
    return !store->failure || error_move(error, &store->failure);
}

static gboolean hand_over(CsvStore *store, GError **error)
{
    if (!await_worker(store, error))
        return FALSE;
    GString *inserted = store->current;
    store->current = store->next;
    store->next = g_string_truncate(inserted, 0);
    store->worker = worker_start(insert_current, store);
    return TRUE;
}

gboolean csv_store_add(CsvStore *store, Value *cells, guint64 line, GError **error)
{
    char digits[24] = "";
    char *first = digits + sizeof digits - 1;
    for (; line > 0; line /= 10)
        *--first = (char)('0' + line % 10);
    cells[store->width] =
        (Value){VALUE_INTEGER, (gsize)(digits + sizeof digits - 1 - first), first};
    row_pack(store->next, cells, store->width + 1);
    store->rows++;
    return store->next->len < BATCH_BYTES || hand_over(store, error);
}

/* A row with a key that is already there is not inserted, but leaves its line in the first row. */
static gboolean check_unique(const CsvStore *store, GError **error)
{
    g_autofree char *sql = dialect_expand(connection_dialect(store->connection), "file-duplicate",
                                          ABOUT_TABLE(store->table), NULL);
    g_autoptr(Row) lines = NULL;
    if (!connection_query_row(store->connection, sql, &lines, error))
        return FALSE;
    if (!lines)
        return TRUE;
    error_set(error, ERROR_DATA, "line %s has a duplicate key: line %s has the same %s",
              lines->cells[1].data, lines->cells[0].data, store->key);
    return error_set_hint(error, "remove one of them, or name the columns that identify a row with "
                                 "--key");
}

gboolean csv_store_finish(CsvStore *store, guint64 *rows, GError **error)
{
    *rows = store->rows;
    return hand_over(store, error) && await_worker(store, error) &&
           (!*store->key || check_unique(store, error));
}
