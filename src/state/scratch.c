#include "state/scratch.h"

#include "util/error.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

static gboolean scratch_fail(sqlite3 *database, GError **error)
{
    error_set(error, ERROR_FILE, "cannot use a temporary file: %s", sqlite3_errmsg(database));
    return error_set_hint(error, "set TMPDIR to a directory with free space");
}

/* SQLite's memory statistics take a global lock for each allocation, which makes threads wait. Its
 * sorter uses 250 pages by default, which is twice the size of our cache. */
void scratch_start_library(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_config(SQLITE_CONFIG_PMASZ, 64U);
}

void scratch_trim_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static sqlite3 *open_unnamed(int threading, const char *schema, GError **error)
{
    /* The data never outlives the process, so one transaction without a journal is enough. */
    static const char settings[] = "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF;"
                                   "PRAGMA temp_store = FILE; PRAGMA cache_size = -2000; BEGIN";
    sqlite3 *database = NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | threading;
    if (sqlite3_open_v2("", &database, flags, NULL) != SQLITE_OK)
        scratch_fail(database, error);
    else if (scratch_run(database, settings, error) && scratch_run(database, schema, error))
        return database;
    sqlite3_close_v2(database);
    return NULL;
}

sqlite3 *scratch_open(const char *schema, GError **error)
{
    return open_unnamed(SQLITE_OPEN_NOMUTEX, schema, error);
}

sqlite3 *scratch_open_shared(const char *schema, GError **error)
{
    g_autofree char *sql = g_strconcat("PRAGMA cache_size = -32000;", schema, NULL);
    return open_unnamed(SQLITE_OPEN_FULLMUTEX, sql, error);
}

gboolean scratch_run(sqlite3 *database, const char *sql, GError **error)
{
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK ||
           scratch_fail(database, error);
}

sqlite3_stmt *scratch_prepare(sqlite3 *database, const char *sql, GError **error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
        scratch_fail(database, error);
    return statement;
}

gboolean scratch_step(sqlite3_stmt *statement, gboolean *has_row, GError **error)
{
    int status = sqlite3_step(statement);
    if (has_row)
        *has_row = status == SQLITE_ROW;
    if (status == SQLITE_ROW)
        return TRUE;
    if (status != SQLITE_DONE)
        scratch_fail(sqlite3_db_handle(statement), error);
    sqlite3_reset(statement);
    return status == SQLITE_DONE;
}

gboolean scratch_store_large(sqlite3 *database, const char *bytes, gsize size, gint64 *id,
                             GError **error)
{
    g_autofree char *sql = g_strdup_printf(
        "CREATE TABLE IF NOT EXISTS large (bytes); INSERT INTO large VALUES (zeroblob(%zu))", size);
    if (!scratch_run(database, sql, error))
        return FALSE;
    *id = sqlite3_last_insert_rowid(database);
    sqlite3_blob *blob = NULL;
    gboolean is_stored =
        (sqlite3_blob_open(database, "main", "large", "bytes", *id, TRUE, &blob) == SQLITE_OK &&
         sqlite3_blob_write(blob, bytes, (int)size, 0) == SQLITE_OK) ||
        scratch_fail(database, error);
    sqlite3_blob_close(blob);
    return is_stored;
}

char *scratch_load_large(sqlite3 *database, gint64 id, gsize *size, GError **error)
{
    sqlite3_blob *blob = NULL;
    if (sqlite3_blob_open(database, "main", "large", "bytes", id, FALSE, &blob) != SQLITE_OK) {
        scratch_fail(database, error);
        return NULL;
    }
    *size = (gsize)sqlite3_blob_bytes(blob);
    char *bytes = g_malloc(*size);
    if (sqlite3_blob_read(blob, bytes, (int)*size, 0) != SQLITE_OK) {
        scratch_fail(database, error);
        g_clear_pointer(&bytes, g_free);
    }
    sqlite3_blob_close(blob);
    return bytes;
}

void scratch_bind_bytes(sqlite3_stmt *statement, int parameter, const char *bytes, gsize length)
{
    sqlite3_bind_blob64(statement, parameter, bytes, length, SQLITE_STATIC);
}
