/* The driver for PostgreSQL and Redshift, on libpq. It streams results one row at a time, and
 * passes the data of COPY statements through in both directions. */
#include "db/driver.h"

#include "db/drivers/postgresql-files.h"
#include "util/error.h"
#include "util/text.h"

#include <libpq-fe.h>
#include <string.h>

enum {
    BYTEA_OID = 17,
    REDSHIFT_VERSION = 80002,
    COPY_PIECE_BYTES = 32 << 10 /* the server parses one piece while the next is sent */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

/* libpq appends advice on further lines, which would not fit our one-line messages. */
static gboolean fail_with_first_line(ErrorCode code, const char *message, GError **error)
{
    return error_set(error, code, "%.*s", (int)strcspn(message, "\n"), message);
}

static void ignore_notice(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *message)
{
}

static gboolean check_url(const char *url, GError **error)
{
    char *message = NULL;
    PQconninfoOption *options = PQconninfoParse(url, &message);
    if (!options && message && g_str_has_prefix(message, "invalid URI query parameter") &&
        !strstr(url, "password="))
        fail_with_first_line(ERROR_USAGE, message, error);
    else if (!options) /* libpq's other messages quote the URL, with its password */
        error_set(error, ERROR_USAGE, "libpq does not accept the URL or one of its parameters");
    PQfreemem(message);
    PQconninfoFree(options);
    return options != NULL;
}

static gpointer postgresql_open(const Endpoint *endpoint, G_GNUC_UNUSED gboolean writable,
                                GError **error)
{
    if (!check_url(endpoint->address, error))
        return NULL;

    /* Parameters before dbname are defaults that the URL overrides; those after it override the
     * URL. */
    const char *timeout = g_getenv("PGCONNECT_TIMEOUT") ? NULL : "30";
    const char *port = g_getenv("PGPORT") ? NULL : endpoint_get(endpoint, "default-port");
    const char *password = endpoint_get(endpoint, "password");
    const char *replication = endpoint_get(endpoint, "stream-timeout") ? "database" : NULL;
    const char *const names[] = {
        "fallback_application_name", "connect_timeout", "port",        "dbname",
        "client_encoding",           "password",        "replication", NULL};
    const char *const values[] = {"tablemend", timeout,  port,        endpoint->address,
                                  "UTF8",      password, replication, NULL};
    PGconn *session = PQconnectdbParams(names, values, TRUE);
    if (PQstatus(session) != CONNECTION_OK) {
        fail_with_first_line(ERROR_CONNECTION, PQerrorMessage(session), error);
        PQfinish(session);
        return NULL;
    }
    PQsetNoticeProcessor(session, ignore_notice, NULL);
    return session;
}

/* Whether the session used a hostaddr that differs from its host. The host is then only a name for
 * the password file and the certificate, and does not identify the server. */
static gboolean overrides_host(PGconn *session)
{
    PQconninfoOption *options = PQconninfo(session);
    gboolean has_hostaddr = FALSE;
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        has_hostaddr |= g_str_equal(option->keyword, "hostaddr") && option->val && *option->val;
    PQconninfoFree(options);
    return has_hostaddr && !g_str_equal(PQhost(session), PQhostaddr(session));
}

static char *postgresql_locate(gpointer session)
{
    gboolean has_address = overrides_host(session);
    return g_strdup_printf("postgresql://%s:%s/%s%s%s", PQhost(session), PQport(session),
                           PQdb(session), has_address ? "?hostaddr=" : "",
                           has_address ? PQhostaddr(session) : "");
}

static char *postgresql_process(gpointer session)
{
    return g_strdup_printf("%d", PQbackendPID(session));
}

static const char *postgresql_dialect(gpointer session)
{
    return PQserverVersion(session) == REDSHIFT_VERSION ? "redshift" : "postgresql";
}

static gboolean fail_with_result(const PGresult *result, GError **error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    if (!state) /* the error is libpq's own, not the server's */
        return fail_with_first_line(ERROR_CONNECTION, PQresultErrorMessage(result), error);
    error_set(error, driver_classify_sqlstate(state), "%s",
              PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
    return detail ? error_set_detail(error, "%s", detail) : FALSE;
}

/* Decodes in place and returns the length. The session asks for the hex format, but a function in a
 * view, a filter or a trigger can change bytea_output, so the escape format is accepted too. */
static gsize decode_bytea(char *text, gsize length)
{
    if (text[0] == '\\' && text[1] == 'x')
        return text_decode_hex(text, text + 2, length - 2);
    unsigned char *bytes = PQunescapeBytea((const unsigned char *)text, &length);
    if (!bytes)
        g_error("out of memory");
    memcpy(text, bytes, length);
    text[length] = '\0';
    PQfreemem(bytes);
    return length;
}

static gboolean deliver_rows(const PGresult *result, const Request *request, GArray *cells,
                             GError **error)
{
    int count = PQnfields(result);
    g_array_set_size(cells, (guint)count);
    for (int row = 0; request->on_row && row < PQntuples(result); row++) {
        for (int i = 0; i < count; i++) {
            char *text = PQgetvalue(result, row, i);
            gsize length = (gsize)PQgetlength(result, row, i);
            Value *cell = &g_array_index(cells, Value, i);
            if (PQgetisnull(result, row, i))
                *cell = VALUE_OF_NULL;
            else if (PQftype(result, i) == BYTEA_OID)
                *cell = (Value){VALUE_BLOB, decode_bytea(text, length), text};
            else
                *cell = (Value){VALUE_TEXT, length, text};
        }
        if (!request->on_row(&g_array_index(cells, Value, 0), cells->len, request->data, error))
            return FALSE;
    }
    return TRUE;
}

static void describe_result(const PGresult *result, GPtrArray *columns)
{
    g_ptr_array_set_size(columns, 0);
    for (int i = 0; i < PQnfields(result); i++) {
        ReportedColumn *column = driver_add_column(columns, PQfname(result, i));
        column->type = g_strdup_printf("%u", PQftype(result, i));
        column->size = PQfmod(result, i);
    }
}

static gboolean handle_result(PGresult *result, const Request *request, GArray *cells,
                              GError **error)
{
    ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_SINGLE_TUPLE && status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK)
        return fail_with_result(result, error);
    if (status == PGRES_TUPLES_OK && request->columns)
        describe_result(result, request->columns);
    if (status != PGRES_SINGLE_TUPLE && request->affected) {
        guint64 affected = g_ascii_strtoull(PQcmdTuples(result), NULL, 10);
        g_array_append_val(request->affected, affected);
    }
    return deliver_rows(result, request, cells, error);
}

/* The header and trailer of COPY's binary format. The driver adds and strips them, so callers see
 * only rows. The rest of the header is zeros: the end of the signature, no flags and no
 * extension. */
static const char binary_header[19] = "PGCOPY\n\xff\r\n";
static const char binary_trailer[2] = {'\xff', '\xff'};

static gboolean send_bytes(PGconn *session, const char *bytes, gsize size)
{
    for (gsize at = 0; at < size; at += COPY_PIECE_BYTES)
        if (PQputCopyData(session, bytes + at, (int)MIN(size - at, COPY_PIECE_BYTES)) != 1)
            return FALSE;
    return TRUE;
}

/* Sends the input of COPY FROM STDIN. A failure is reported by the next result. */
static void send_lines(PGconn *session, const GString *lines, gboolean is_binary)
{
    gboolean sent = lines &&
                    (!is_binary || send_bytes(session, binary_header, sizeof binary_header)) &&
                    send_bytes(session, lines->str, lines->len) &&
                    (!is_binary || send_bytes(session, binary_trailer, sizeof binary_trailer));
    PQputCopyEnd(session, sent ? NULL : "the rows could not be sent");
}

/* Delivers each line of COPY TO STDOUT as a row of one cell. A failure of the server is reported by
 * the next result. */
static void receive_lines(PGconn *session, const Request *request, gboolean is_binary,
                          GError **failure)
{
    char *data = NULL;
    gsize header = is_binary ? sizeof binary_header : 0;
    gsize trailer = is_binary ? sizeof binary_trailer : 0;
    for (int size = 0; (size = PQgetCopyData(session, &data, FALSE)) > 0; PQfreemem(data)) {
        if (*failure || !request->on_row)
            continue;
        if ((gsize)size < header || memcmp(data, binary_header, header) != 0)
            error_set(failure, ERROR_QUERY, "the server's binary format is unknown");
        else if ((gsize)size > header + trailer)
            request->on_row(&(Value){VALUE_TEXT, (gsize)size - header, data + header}, 1,
                            request->data, failure);
        header = 0;
    }
}

static gboolean postgresql_run(gpointer session, const Request *request, GError **error)
{
    /* The extended protocol accepts only one statement, so a filter cannot inject a second. */
    int sent = request->several
                   ? PQsendQuery(session, request->sql)
                   : PQsendQueryParams(session, request->sql, 0, NULL, NULL, NULL, NULL, 0);
    if (!sent)
        return fail_with_first_line(ERROR_CONNECTION, PQerrorMessage(session), error);
    if (!request->fits_in_memory)
        PQsetSingleRowMode(session);

    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(Value));
    g_autoptr(GError) failure = NULL;
    for (;;) {
        g_autoptr(PGresult) result = PQgetResult(session);
        if (!result)
            break;
        ExecStatusType status = PQresultStatus(result);
        if (status != PGRES_COPY_IN && status != PGRES_COPY_OUT) {
            if (!failure)
                handle_result(result, request, cells, &failure);
        } else if (PQstatus(session) != CONNECTION_OK) {
            break;
        } else if (status == PGRES_COPY_IN) {
            send_lines(session, request->lines, PQbinaryTuples(result));
        } else {
            receive_lines(session, request, PQbinaryTuples(result), &failure);
        }
    }
    if (PQstatus(session) != CONNECTION_OK) {
        if (!failure)
            fail_with_first_line(ERROR_CONNECTION, PQerrorMessage(session), &failure);
        failure->code = ERROR_CONNECTION;
    }
    return !failure || error_move(error, &failure);
}

static void postgresql_cancel(gpointer session, G_GNUC_UNUSED const Endpoint *endpoint)
{
    char message[256];
    PGcancel *request = PQgetCancel(session);
    if (request)
        PQcancel(request, message, sizeof message);
    PQfreeCancel(request);
}

static int postgresql_socket(gpointer session)
{
    return PQsocket(session);
}

/* An idle session has no locks to protect, and pinging it would only occupy a pooler's session. */
static gboolean postgresql_ping(gpointer session)
{
    if (PQtransactionStatus(session) == PQTRANS_IDLE)
        return TRUE;
    g_autoptr(PGresult) result = PQexec(session, "");
    return PQresultStatus(result) == PGRES_EMPTY_QUERY;
}

static void postgresql_close(gpointer session)
{
    PQfinish(session);
}

const Driver postgresql_driver = {
    .open = postgresql_open,
    .list_files = postgresql_list_files,
    .dialect = postgresql_dialect,
    .locate = postgresql_locate,
    .process = postgresql_process,
    .run = postgresql_run,
    .cancel = postgresql_cancel,
    .socket = postgresql_socket,
    .ping = postgresql_ping,
    .close = postgresql_close,
};
