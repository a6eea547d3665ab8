/* The driver for SQLite files. SQLite runs in this process, so each session gets the SQL functions
 * of sqlite-functions.h, which do the hashing that other servers have built in. */
#include "db/driver.h"

#include "db/drivers/sqlite-functions.h"
#include "db/drivers/sqlite-wal.h"
#include "db/interrupt.h"
#include "state/scratch.h"
#include "types/number.h"
#include "util/error.h"
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 1000,
    LOCK_PAUSE_MICROSECONDS = 10000
};

static gboolean fail(sqlite3 *session, GError **error)
{
    ErrorCode code = ERROR_QUERY;
    switch (sqlite3_errcode(session)) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        code = ERROR_CONTENTION;
        break;
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
        code = ERROR_CONSTRAINT;
        break;
    case SQLITE_READONLY:
        code = ERROR_DENIED;
        break;
    default:
        break;
    }
    return error_set(error, code, "%s", sqlite3_errmsg(session));
}

/* A busy handler. SQLite's own busy timeout cannot be interrupted. */
static int wait_for_lock(G_GNUC_UNUSED void *data, int tries)
{
    g_usleep(LOCK_PAUSE_MICROSECONDS);
    return tries < LOCK_TRIES && interrupt_check(NULL);
}

/* Opens the file and reads from it, which is when SQLite finds out whether it is a database. */
static int open_file(const char *path, int flags, sqlite3 **session)
{
    int status = sqlite3_open_v2(path, session, flags | SQLITE_OPEN_NOMUTEX, NULL);
    if (status != SQLITE_OK)
        return status;
    sqlite3_busy_handler(*session, wait_for_lock, NULL);
    sqlite3_exec(*session, "PRAGMA schema_version", NULL, NULL, NULL);
    return sqlite3_extended_errcode(*session);
}

static gboolean wait_for_shared_lock(sqlite3 *session, GError **error)
{
    int status = sqlite_wal_lock(session);
    for (int tries = 0; status == SQLITE_BUSY && wait_for_lock(NULL, tries); tries++)
        status = sqlite_wal_lock(session);
    return status == SQLITE_OK || error_set(error, ERROR_CONNECTION, "%s", sqlite3_errstr(status));
}

/* Opens for reading a file that another user owns; see sqlite-wal.h. A first session keeps a shared
 * lock meanwhile, so that the owner cannot remove the -wal file after it has been seen. */
static gboolean open_foreign_file(const char *path, sqlite3 **session, int *status, GError **error)
{
    sqlite3 *first = NULL;
    g_autofree char *uri = NULL;
    gboolean opened = sqlite3_open_v2(path, &first, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK ||
                      error_set(error, ERROR_CONNECTION, "%s", sqlite3_errmsg(first));
    opened =
        opened && wait_for_shared_lock(first, error) && sqlite_wal_choose_uri(first, &uri, error);
    if (opened)
        *status = open_file(uri ? uri : path, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, session);
    if (uri && *status == SQLITE_OK)
        opened = wait_for_shared_lock(*session, error);
    sqlite3_close(first);
    return opened;
}

/* SQLite would create the file world-readable. If this fails, SQLite fails too and reports why. */
static void create_private_file(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, FILE_PRIVATE);
    if (descriptor >= 0)
        close(descriptor);
}

static gpointer sqlite_open(const Endpoint *endpoint, gboolean writable, GError **error)
{
    struct stat file;
    int missing = stat(endpoint->address, &file) == 0 ? 0 : errno;
    gboolean is_new = missing == ENOENT && endpoint->may_be_missing;
    if (!is_new && (missing || S_ISDIR(file.st_mode))) {
        error_set(error, ERROR_CONNECTION, "%s", g_strerror(missing ? missing : EISDIR));
        return NULL;
    }

    /* The ./ keeps SQLite from treating ":memory:" and "file:..." as special names. */
    g_autofree char *path =
        g_strconcat(g_path_is_absolute(endpoint->address) ? "" : "./", endpoint->address, NULL);
    sqlite3 *session = NULL;
    int flags =
        writable ? SQLITE_OPEN_READWRITE | (is_new ? SQLITE_OPEN_CREATE : 0) : SQLITE_OPEN_READONLY;
    if (is_new && writable)
        create_private_file(path);
    int status = SQLITE_OK;
    if (writable || !sqlite_wal_is_foreign(path)) {
        status = open_file(is_new && !writable ? ":memory:" : path, flags, &session);
    } else if (!open_foreign_file(path, &session, &status, error)) {
        sqlite3_close(session);
        return NULL;
    }
    if (status == SQLITE_READONLY_ROLLBACK) {
        /* A writer crashed. Nobody can read the file until a writer rolls its journal back. */
        sqlite3_close(session);
        status = open_file(path, SQLITE_OPEN_READWRITE, &session);
    }
    if (status != SQLITE_OK || sqlite_functions_register(session) != SQLITE_OK) {
        error_set(error, ERROR_CONNECTION, "%s", sqlite3_errmsg(session));
        sqlite3_close(session);
        return NULL;
    }
    /* Otherwise SQLite reads a misspelt "column" in a filter as a string. Writers keep that
     * behaviour, because old triggers may rely on it. */
    sqlite3_db_config(session, SQLITE_DBCONFIG_DQS_DML, writable, NULL);
    return session;
}

static char *sqlite_locate(gpointer session)
{
    return g_strdup(sqlite3_db_filename(session, "main"));
}

static const char *sqlite_dialect(G_GNUC_UNUSED gpointer session)
{
    return "sqlite";
}

/* A row's cells, with a reusable buffer for each column's reals and blobs. */
typedef struct {
    guint count;
    Value *cells;
    GString **copies;
} Buffers;

static void buffers_clear(Buffers *buffers)
{
    for (guint i = 0; i < buffers->count; i++)
        if (buffers->copies[i])
            g_string_free(buffers->copies[i], TRUE);
    g_free(buffers->copies);
    g_free(buffers->cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Buffers, buffers_clear)

static gboolean read_cell(sqlite3_stmt *statement, int column, Buffers *buffers)
{
    Value *cell = &buffers->cells[column];
    GString **copy = &buffers->copies[column];
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL) {
        *cell = VALUE_OF_NULL;
    } else if (type == SQLITE_FLOAT || type == SQLITE_BLOB) {
        *copy = *copy ? g_string_truncate(*copy, 0) : g_string_new(NULL);
        const char *bytes = type == SQLITE_BLOB ? sqlite3_column_blob(statement, column) : NULL;
        if (type == SQLITE_FLOAT)
            number_spell_double(sqlite3_column_double(statement, column), *copy);
        else if (bytes) /* copied, as SQLite puts no NUL after it */
            g_string_append_len(*copy, bytes, sqlite3_column_bytes(statement, column));
        else if (sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM)
            return FALSE;
        *cell = (Value){type == SQLITE_FLOAT ? VALUE_REAL : VALUE_BLOB, (*copy)->len, (*copy)->str};
    } else {
        cell->type = type == SQLITE_INTEGER ? VALUE_INTEGER : VALUE_TEXT;
        cell->data = (const char *)sqlite3_column_text(statement, column);
        cell->length = (gsize)sqlite3_column_bytes(statement, column);
    }
    return cell->data != NULL;
}

static void describe_result(sqlite3_stmt *statement, GPtrArray *columns)
{
    g_ptr_array_set_size(columns, 0);
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *type = sqlite3_column_decltype(statement, i);
        driver_add_column(columns, sqlite3_column_name(statement, i))->type =
            g_strdup(type ? type : "");
    }
}

static gboolean run_statement(sqlite3_stmt *statement, const Request *request, GError **error)
{
    sqlite3 *session = sqlite3_db_handle(statement);
    guint count = (guint)sqlite3_column_count(statement);
    g_auto(Buffers) buffers = {count, g_new(Value, count), g_new0(GString *, count)};
    int status = SQLITE_OK;
    if (request->columns)
        describe_result(statement, request->columns);
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (guint i = 0; i < count; i++)
            if (!read_cell(statement, (int)i, &buffers))
                return fail(session, error);
        if (request->on_row && !request->on_row(buffers.cells, count, request->data, error))
            return FALSE;
    }
    if (status != SQLITE_DONE)
        return fail(session, error);
    guint64 affected = (guint64)sqlite3_changes64(session);
    if (request->affected)
        g_array_append_val(request->affected, affected);
    return TRUE;
}

static int bind_cell(sqlite3_stmt *statement, int number, const Value *cell)
{
    switch (cell->type) {
    case VALUE_INTEGER:
        return sqlite3_bind_int64(statement, number, g_ascii_strtoll(cell->data, NULL, 10));
    case VALUE_REAL:
        return sqlite3_bind_double(statement, number, g_ascii_strtod(cell->data, NULL));
    case VALUE_DECIMAL:
    case VALUE_TEXT:
        return sqlite3_bind_text64(statement, number, cell->data, cell->length, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case VALUE_BLOB:
        return sqlite3_bind_blob64(statement, number, cell->data, cell->length, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, number);
    }
}

/* Runs the statement once for each of the packed rows, with its cells as the parameters. */
static gboolean run_bound(sqlite3_stmt *statement, const GString *rows, GError **error)
{
    sqlite3 *session = sqlite3_db_handle(statement);
    guint count = (guint)sqlite3_bind_parameter_count(statement);
    g_autofree Value *cells = g_new(Value, count);
    for (gsize at = 0, size = 0; at < rows->len; at += size) {
        size = row_measure(rows->str + at, rows->len - at, count);
        if (size == 0)
            return error_set(error, ERROR_QUERY, "the statement's parameters do not fit the rows");
        row_view(rows->str + at, cells, count);
        for (guint i = 0; i < count; i++)
            if (bind_cell(statement, (int)i + 1, &cells[i]) != SQLITE_OK)
                return fail(session, error);
        if (sqlite3_step(statement) != SQLITE_DONE)
            return fail(session, error);
        sqlite3_reset(statement);
    }
    return TRUE;
}

static gboolean run_statements(sqlite3 *session, const Request *request, GError **error)
{
    for (const char *rest = request->sql; *rest;) {
        g_autoptr(sqlite3_stmt) statement = NULL;
        if (sqlite3_prepare_v2(session, rest, -1, &statement, &rest) != SQLITE_OK)
            return fail(session, error);
        if (*rest && !request->several)
            return error_set(error, ERROR_QUERY, "a query may have only one statement");
        if (statement && !(request->lines ? run_bound(statement, request->lines, error)
                                          : run_statement(statement, request, error)))
            return FALSE;
    }
    return TRUE;
}

/* A concurrent write may be what made the statement fail, so that error takes precedence. */
static gboolean sqlite_run(gpointer session, const Request *request, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!sqlite_wal_check_current(session, error))
        return FALSE;
    gboolean succeeded = run_statements(session, request, &failure);
    return sqlite_wal_check_unwritten(session, error) && (succeeded || error_move(error, &failure));
}

static void sqlite_cancel(gpointer session, G_GNUC_UNUSED const Endpoint *endpoint)
{
    sqlite3_interrupt(session);
}

static void sqlite_close(gpointer session)
{
    g_autofree char *path = sqlite_locate(session);
    sqlite3_close(session);
    sqlite_wal_clean_up(path);
}

const Driver sqlite_driver = {
    .open = sqlite_open,
    .dialect = sqlite_dialect,
    .locate = sqlite_locate,
    .run = sqlite_run,
    .cancel = sqlite_cancel,
    .close = sqlite_close,
};
