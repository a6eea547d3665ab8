/* The driver for DuckDB's own files and for Parquet. DuckDB runs in this process, as a database in
 * memory, to which the file is attached or in which parquet-views.c makes a view for each table.
 * All sessions on one path share that database, as a file may be opened only once. */
#include "db/driver.h"

#include "db/drivers/duckdb-functions.h"
#include "db/drivers/duckdb-query.h"
#include "db/drivers/parquet-views.h"
#include "db/parquet-files.h"
#include "sql/literal.h"
#include "util/file.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

typedef struct {
    char *path;
    const char *dialect;
    gboolean is_written;
    char *scratch; /* a private folder for what does not fit in memory */
    DuckdbInstance *instance;
    guint sessions;
} Database;

typedef struct {
    Database *database;
    DuckdbConnection *connection;
} DuckdbSession;

static GMutex databases_mutex;
static GSList *databases; /* those that have sessions */

/* Databases */

static void remove_folder(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
}

static void database_free(Database *database)
{
    duckdb->close(&database->instance);
    if (database->scratch)
        remove_folder(database->scratch);
    g_free(database->scratch);
    g_free(database->path);
    g_free(database);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_free)

static gboolean start_instance(Database *database, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!(database->scratch = g_dir_make_tmp("tablemend-XXXXXX", &failure))) {
        error_set(error, ERROR_FILE, "%s", failure->message);
        return error_set_hint(error, "set TMPDIR to a directory with free space");
    }
    const char *const settings[][2] = {
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"temp_directory", database->scratch},
    };
    DuckdbConfig *config = NULL;
    char *message = NULL;
    int status = duckdb->create_config(&config);
    for (guint i = 0; status == DUCKDB_SUCCESS && i < G_N_ELEMENTS(settings); i++)
        status = duckdb->set_config(config, settings[i][0], settings[i][1]);
    if (status == DUCKDB_SUCCESS)
        status = duckdb->open_ext(NULL, &database->instance, config, &message);
    if (status != DUCKDB_SUCCESS)
        error_set(error, ERROR_CONNECTION, "%s", message ? message : "DuckDB did not start");
    duckdb->free(message);
    duckdb->destroy_config(&config);
    return status == DUCKDB_SUCCESS;
}

static gboolean connect_to(const Database *database, DuckdbConnection **connection, GError **error)
{
    return duckdb->connect(database->instance, connection) == DUCKDB_SUCCESS ||
           error_set(error, ERROR_CONNECTION, "DuckDB refused a connection");
}

static gboolean explain_lock(GError **error, const GError *failure)
{
    error_set(error, ERROR_CONNECTION, "another process has locked the file");
    error_set_detail(error, "%s", failure->message);
    return error_set_hint(error, "close the file there; DuckDB lets processes share a file only "
                                 "if they all open it read-only");
}

static gboolean attach_file(DuckdbConnection *connection, const Dialect *dialect,
                            const Database *database, gboolean may_be_missing, GError **error)
{
    GStatBuf file;
    int missing = g_stat(database->path, &file) == 0 ? 0 : errno;
    gboolean is_new = missing == ENOENT && may_be_missing;
    if (!is_new && (missing || S_ISDIR(file.st_mode)))
        return error_set(error, ERROR_CONNECTION, "%s", g_strerror(missing ? missing : EISDIR));

    g_autoptr(GError) failure = NULL;
    g_autofree char *path =
        is_new && !database->is_written ? NULL : literal_of_string(dialect, database->path);
    if (!duckdb_query_take(connection,
                           dialect_expand(dialect, "attach", ABOUT_NOTHING, "path", path, "written",
                                          dialect_flag(database->is_written), NULL),
                           NULL, &failure))
        return strstr(failure->message, "Could not set lock")
                   ? explain_lock(error, failure)
                   : error_set(error, ERROR_CONNECTION, "%s", failure->message);
    return !is_new || !database->is_written || g_chmod(database->path, FILE_PRIVATE) == 0 ||
           error_set(error, ERROR_FILE, "%s", g_strerror(errno));
}

static gboolean fill_database(const Database *database, const Endpoint *endpoint, GError **error)
{
    g_autoptr(Dialect) dialect = dialect_load(database->dialect, error);
    DuckdbConnection *connection = NULL;
    gboolean filled =
        dialect && connect_to(database, &connection, error) &&
        duckdb_functions_register(connection, error) &&
        duckdb_query_take(connection,
                          dialect_expand(dialect, "instance-settings", ABOUT_NOTHING, NULL), NULL,
                          error) &&
        (endpoint->is_read_only
             ? parquet_views_create(connection, dialect, database->path, database->scratch, error)
             : attach_file(connection, dialect, database, endpoint->may_be_missing, error));
    duckdb->disconnect(&connection);
    return filled;
}

/* A Parquet file's table is named after the path as it was given, so links are not resolved. */
static gboolean is_open_for(const Database *database, const Endpoint *endpoint)
{
    return endpoint->is_read_only ? g_str_equal(database->path, endpoint->address)
                                  : file_is_same(database->path, endpoint->address);
}

/* Returns the endpoint's database, with one more session. The caller holds the mutex. */
static Database *database_acquire(const Endpoint *endpoint, GError **error)
{
    for (const GSList *item = databases; item; item = item->next) {
        Database *open = item->data;
        if (is_open_for(open, endpoint)) {
            open->sessions++;
            return open;
        }
    }
    g_autoptr(Database) database = g_new(Database, 1);
    *database = (Database){
        .path =
            endpoint->is_read_only ? g_strdup(endpoint->address) : file_resolve(endpoint->address),
        .dialect = endpoint->is_read_only ? "parquet" : "duckdb",
        .is_written = endpoint->is_written,
        .sessions = 1,
    };
    if (!start_instance(database, error) || !fill_database(database, endpoint, error))
        return NULL;
    databases = g_slist_prepend(databases, database);
    return g_steal_pointer(&database);
}

static void database_release(Database *database)
{
    if (--database->sessions > 0)
        return;
    databases = g_slist_remove(databases, database);
    database_free(database);
}

/* Sessions */

/* Whether the file can be written is decided for all of its sessions, by `is_written`. */
static gpointer duckdb_open_session(const Endpoint *endpoint, G_GNUC_UNUSED gboolean writable,
                                    GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&databases_mutex);
    DuckdbSession session = {0};
    if (!duckdb_library_load(error) || !(session.database = database_acquire(endpoint, error)))
        return NULL;
    if (connect_to(session.database, &session.connection, error))
        return g_memdup2(&session, sizeof session);
    database_release(session.database);
    return NULL;
}

static void duckdb_list_files(const Endpoint *endpoint, GPtrArray *paths)
{
    if (endpoint->is_read_only) {
        parquet_list_parts(endpoint->address, paths);
        return;
    }
    char *resolved = file_resolve(endpoint->address);
    g_ptr_array_add(paths, g_strconcat(resolved, ".wal", NULL));
    g_ptr_array_add(paths, resolved);
}

static const char *duckdb_dialect(gpointer session)
{
    return ((const DuckdbSession *)session)->database->dialect;
}

static char *duckdb_locate(gpointer session)
{
    return file_resolve(((const DuckdbSession *)session)->database->path);
}

static gboolean duckdb_run(gpointer session, const Request *request, GError **error)
{
    return duckdb_query_run(((DuckdbSession *)session)->connection, request, error);
}

static void duckdb_cancel(gpointer session, G_GNUC_UNUSED const Endpoint *endpoint)
{
    duckdb->interrupt(((DuckdbSession *)session)->connection);
}

static void duckdb_close_session(gpointer data)
{
    g_autofree DuckdbSession *session = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&databases_mutex);
    duckdb->disconnect(&session->connection);
    database_release(session->database);
}

const Driver duckdb_driver = {
    .open = duckdb_open_session,
    .list_files = duckdb_list_files,
    .dialect = duckdb_dialect,
    .locate = duckdb_locate,
    .run = duckdb_run,
    .cancel = duckdb_cancel,
    .close = duckdb_close_session,
};
