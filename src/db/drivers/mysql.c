/* The driver for MySQL, MariaDB and TiDB. It builds against either MySQL's or MariaDB's client
 * library, and streams results one row at a time. mysql-connect.c sets up the connection. */
#include "db/driver.h"

#include "db/drivers/mysql-connect.h"
#include "db/drivers/mysql-types.h"
#include "util/error.h"

#include <mysql.h>
#include <string.h>

/* Error numbers, which the two libraries' headers name differently or not at all. */
enum {
    SERVER_SHUTDOWN = 1053,
    PACKET_TOO_LARGE = 1153,
    LOCK_WAIT_TIMEOUT = 1205,
    LOCK_NOT_FREE = 3572,
    DEADLOCK = 1213,
    ROW_CHANGED_SINCE_READ = 1020,
    DATA_TRUNCATED = 1265,
    NO_DEFAULT_FOR_COLUMN = 1364,
    INCORRECT_VALUE = 1366,
    CHECK_VIOLATED = 3819,
    CONNECTION_KILLED = 1927,
    IDLE_TIMEOUT = 4031,
    FIRST_CLIENT_ERROR = 2000,
    LAST_CLIENT_ERROR = 2999,
};

static ErrorCode classify_error(MYSQL *session)
{
    unsigned number = mysql_errno(session);
    const char *state = mysql_sqlstate(session);
    if ((number >= FIRST_CLIENT_ERROR && number <= LAST_CLIENT_ERROR) ||
        g_str_has_prefix(state, "08"))
        return ERROR_CONNECTION;
    switch (number) {
    case SERVER_SHUTDOWN:
    case PACKET_TOO_LARGE:
    case CONNECTION_KILLED:
    case IDLE_TIMEOUT:
        return ERROR_CONNECTION;
    case LOCK_WAIT_TIMEOUT:
    case LOCK_NOT_FREE:
    case DEADLOCK:
    case ROW_CHANGED_SINCE_READ:
        return ERROR_CONTENTION;
    case DATA_TRUNCATED:
    case NO_DEFAULT_FOR_COLUMN:
    case INCORRECT_VALUE:
    case CHECK_VIOLATED:
        return ERROR_CONSTRAINT;
    case 1044: /* no access to the database, */
    case 1142: /* the table, */
    case 1143: /* the column, */
    case 1227: /* or the statement */
        return ERROR_DENIED;
    default:
        return g_str_has_prefix(state, "22") || g_str_has_prefix(state, "23") ? ERROR_CONSTRAINT
                                                                              : ERROR_QUERY;
    }
}

static gboolean fail(MYSQL *session, GError **error)
{
    return error_set(error, classify_error(session), "%s", mysql_error(session));
}

/* Connecting */

static gpointer start_library(G_GNUC_UNUSED gpointer data)
{
    mysql_library_init(0, NULL, NULL);
    return NULL;
}

static gpointer mysql_driver_open(const Endpoint *endpoint, gboolean writable, GError **error)
{
    static GOnce started = G_ONCE_INIT;
    g_once(&started, start_library, NULL);

#ifndef LIBMARIADB
    /* Oracle's library can crash when two threads connect at once. */
    static GMutex connecting;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connecting);
#endif
    MYSQL *session = mysql_init(NULL);
    if (mysql_connect_endpoint(session, endpoint, writable, error))
        return session;
    mysql_close(session);
    return NULL;
}

static char *mysql_driver_locate(gpointer session)
{
    const MYSQL *mysql = session;
    const char *database = mysql->db ? mysql->db : "";
    return mysql->unix_socket
               ? g_strdup_printf("mysql://%s/%s", mysql->unix_socket, database)
               : g_strdup_printf("mysql://%s:%u/%s", mysql->host, mysql->port, database);
}

static const char *mysql_driver_dialect(gpointer session)
{
    const char *version = mysql_get_server_info(session);
    if (strstr(version, "-TiDB-"))
        return "tidb";
    return strstr(version, "MariaDB") ? "mariadb" : "mysql";
}

/* Querying */

static gboolean deliver_rows(MYSQL *session, MYSQL_RES *result, const Request *request,
                             GError **error)
{
    guint count = mysql_num_fields(result);
    g_autofree Value *cells = g_new(Value, count);
    for (guint i = 0; request->names && i < count; i++)
        g_ptr_array_add(request->names, g_strdup(mysql_fetch_field_direct(result, i)->name));
    if (request->columns)
        mysql_types_describe(result, request->columns);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(result));) {
        const unsigned long *lengths = mysql_fetch_lengths(result);
        for (guint i = 0; i < count; i++)
            cells[i] = row[i] ? (Value){VALUE_TEXT, lengths[i], row[i]} : VALUE_OF_NULL;
        if (request->on_row && !request->on_row(cells, count, request->data, error))
            return FALSE;
    }
    return mysql_errno(session) == 0 || fail(session, error);
}

static gboolean handle_result(MYSQL *session, const Request *request, GError **error)
{
    MYSQL_RES *result = mysql_use_result(session);
    if (!result && mysql_field_count(session) > 0)
        return fail(session, error);
    gboolean delivered = !result || deliver_rows(session, result, request, error);
    guint64 affected = result ? mysql_num_rows(result) : mysql_affected_rows(session);
    mysql_free_result(result);
    if (delivered && request->affected)
        g_array_append_val(request->affected, affected);
    return delivered;
}

static gboolean mysql_driver_run(gpointer session, const Request *request, GError **error)
{
    if (mysql_real_query(session, request->sql, strlen(request->sql)) != 0)
        return fail(session, error);
    for (;;) {
        if (!handle_result(session, request, error))
            return FALSE;
        int next = mysql_next_result(session);
        if (next != 0)
            return next < 0 || fail(session, error);
    }
}

/* The protocol has no cancel message, so this sends KILL QUERY over a second connection. */
static void mysql_driver_cancel(gpointer session, const Endpoint *endpoint)
{
    MYSQL *other = mysql_driver_open(endpoint, FALSE, NULL);
    if (!other)
        return;
    g_autofree char *sql = g_strdup_printf("KILL QUERY %lu", mysql_thread_id(session));
    mysql_query(other, sql);
    mysql_close(other);
}

static char *mysql_driver_process(gpointer session)
{
    return g_strdup_printf("%lu", mysql_thread_id(session));
}

static int mysql_driver_socket(gpointer session)
{
#ifdef LIBMARIADB
    return mysql_get_socket(session);
#else
    return ((MYSQL *)session)->net.fd;
#endif
}

static gboolean mysql_driver_ping(gpointer session)
{
    return mysql_ping(session) == 0;
}

static void mysql_driver_close(gpointer session)
{
    mysql_close(session);
}

const Driver mysql_driver = {
    .open = mysql_driver_open,
    .list_files = mysql_connect_list_files,
    .dialect = mysql_driver_dialect,
    .locate = mysql_driver_locate,
    .process = mysql_driver_process,
    .run = mysql_driver_run,
    .cancel = mysql_driver_cancel,
    .socket = mysql_driver_socket,
    .ping = mysql_driver_ping,
    .close = mysql_driver_close,
};
