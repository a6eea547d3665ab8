/* The driver for CSV files. Its database is a temporary one of SQLite, which starts with only a
 * list of the files; csv/load.c fills it.
 *
 * The database has no name, so that no copy of the rows outlives the process. It therefore cannot
 * be opened twice, and all of an endpoint's sessions share one handle, which SQLite serializes. */
#include "db/driver.h"

#include "db/csv-endpoint.h"
#include "db/drivers/csv-digest.h"
#include "db/drivers/sqlite-functions.h"
#include "db/parquet-files.h"
#include "state/scratch.h"
#include "types/comparison.h"
#include "types/number.h"
#include "util/buffer.h"
#include "util/text.h"

static const char DATABASE[] = "csv-database";

/* Decimals and times are stored as text. With these collations, a key is found and a filter is
 * tested by value, however the statement spells it. Text that has no such value sorts last. */
static int collate(void *data, int a_length, const void *a, int b_length, const void *b)
{
    Comparison comparison = (Comparison)GPOINTER_TO_INT(data);
    g_autoptr(Buffer) spelling = buffer_take();
    g_autoptr(Buffer) first = buffer_take();
    g_autoptr(Buffer) second = buffer_take();
    GString *forms[] = {first, second};
    gboolean is_valid[G_N_ELEMENTS(forms)];
    for (guint i = 0; i < G_N_ELEMENTS(forms); i++) {
        text_assign(spelling, i ? b : a, (gsize)(i ? b_length : a_length));
        Value value = {VALUE_TEXT, spelling->len, spelling->str};
        is_valid[i] = comparison_normalize(comparison, FAMILY_ANY, &value, forms[i]) &&
                      (comparison != COMPARE_NUMBER || number_is_finite(forms[i]->str));
    }
    if (is_valid[0] != is_valid[1])
        return is_valid[0] ? -1 : 1;
    if (!is_valid[0])
        return text_compare(a, (gsize)a_length, b, (gsize)b_length);
    return comparison == COMPARE_NUMBER ? number_compare(first->str, second->str)
                                        : g_strcmp0(first->str, second->str);
}

static gboolean add_functions(sqlite3 *database)
{
    static const struct {
        const char *name;
        Comparison comparison;
    } collations[] = {{"tablemend_number", COMPARE_NUMBER},
                      {"tablemend_time", COMPARE_TIME},
                      {"tablemend_timestamp", COMPARE_TIMESTAMP}};
    for (guint i = 0; i < G_N_ELEMENTS(collations); i++)
        if (sqlite3_create_collation(database, collations[i].name, SQLITE_UTF8,
                                     GINT_TO_POINTER(collations[i].comparison),
                                     collate) != SQLITE_OK)
            return FALSE;
    sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, FALSE, NULL);
    return sqlite_functions_register(database) == SQLITE_OK &&
           csv_digest_register(database) == SQLITE_OK;
}

static gboolean list_tables(sqlite3 *database, GHashTable *files, GError **error)
{
    g_autoptr(sqlite3_stmt) insert =
        scratch_prepare(database, "INSERT INTO tablemend_files VALUES (?)", error);
    GHashTableIter iterator;
    gpointer name = NULL;
    g_hash_table_iter_init(&iterator, files);
    while (insert && g_hash_table_iter_next(&iterator, &name, NULL)) {
        sqlite3_bind_text(insert, 1, name, -1, SQLITE_STATIC);
        if (!scratch_step(insert, NULL, error))
            return FALSE;
    }
    return insert != NULL;
}

static void close_database(gpointer database)
{
    sqlite3_close_v2(database);
}

static gpointer csv_open(const Endpoint *endpoint, G_GNUC_UNUSED gboolean writable, GError **error)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GData **attachments = (GData **)&endpoint->attachments;
    sqlite3 *database = g_datalist_get_data(attachments, DATABASE);
    if (database)
        return database;
    database = scratch_open_shared("CREATE TABLE tablemend_files (name TEXT)", error);
    if (!database)
        return NULL;
    if ((add_functions(database) || error_set(error, ERROR_FILE, "%s", sqlite3_errmsg(database))) &&
        list_tables(database, csv_endpoint_files(endpoint), error)) {
        g_datalist_set_data_full(attachments, DATABASE, database, close_database);
        return database;
    }
    close_database(database);
    return NULL;
}

static void csv_list_files(const Endpoint *endpoint, GPtrArray *paths)
{
    GHashTableIter iterator;
    gpointer path = NULL;
    g_hash_table_iter_init(&iterator, csv_endpoint_files(endpoint));
    while (g_hash_table_iter_next(&iterator, NULL, &path))
        if (path)
            g_ptr_array_add(paths, g_strdup(path));
    if (parquet_is_in_folder(endpoint->address))
        parquet_list_parts(endpoint->address, paths);
}

static const char *csv_dialect(G_GNUC_UNUSED gpointer session)
{
    return "csv";
}

static gboolean csv_run(gpointer session, const Request *request, GError **error)
{
    return sqlite_driver.run(session, request, error);
}

static void csv_cancel(gpointer session, const Endpoint *endpoint)
{
    sqlite_driver.cancel(session, endpoint);
}

/* The endpoint owns the database. */
static void csv_close(G_GNUC_UNUSED gpointer session)
{
}

const Driver csv_driver = {
    .open = csv_open,
    .list_files = csv_list_files,
    .dialect = csv_dialect,
    .run = csv_run,
    .cancel = csv_cancel,
    .close = csv_close,
};
