#include "db/connection.h"

#include "db/deadline.h"
#include "db/interrupt.h"
#include "db/masked-errors.h"
#include "db/pooler.h"
#include "db/snapshot-session.h"
#include "db/watchdog.h"
#include "sql/literal.h"
#include "util/error.h"

#include <string.h>

enum {
    LOGGED_BYTES = 4000,
    POLL_MICROSECONDS = 50000, /* between checks for an interrupt while throttled */
    MOST_TRIES = 5,
    MOST_STALLS = 2,
    BACKOFF_MICROSECONDS = 100000,
    SLOW_REFUSAL_SECONDS = 10 /* a login that takes longer to fail has timed out */
};

char *connection_locate(const Connection *connection)
{
    const Endpoint *endpoint = connection->server->endpoint;
    return endpoint->driver->locate ? endpoint->driver->locate(connection->session)
                                    : g_strdup(endpoint->label);
}

void connection_throttle(const Connection *connection)
{
    LoadGate *gate = connection->server->load_gate;
    if (gate && (!connection->manual_throttle || connection->writable))
        gate->wait(gate, connection->server);
    for (gint64 left = 0; (left = connection->next_request_at - g_get_monotonic_time()) > 0 &&
                          interrupt_check_for(connection->server, NULL) && deadline_check(NULL);)
        g_usleep((gulong)MIN(left, POLL_MICROSECONDS));
}

/* With a throttle of N percent, a request that took time T keeps the next one from starting until T
 * * 100 / N after its own start. */
static void record_duration(Connection *connection, gint64 start)
{
    gint64 elapsed = g_get_monotonic_time() - start;
    connection->latency = MIN(connection->latency, elapsed);
    connection->busy = elapsed - connection->latency;
    connection->next_request_at =
        MAX(connection->next_request_at, start) + elapsed * 100 / connection->server->throttle;
}

static gboolean send_request(Connection *connection, const Request *request, GError **error)
{
    if (connection->snapshot)
        return snapshot_session_run(connection, request, error);
    if (pooler_is_in_use(connection->server))
        return pooler_run(connection, request, error);
    return connection_call_driver(connection, request, error);
}

static gboolean send_watched(Connection *connection, const Request *request, GError **error)
{
    g_autoptr(GError) failure = NULL;
    Stall stall = STALL_NONE;
    if (!interrupt_check_for(connection->server, error) ||
        !server_check_reachable(connection->server, error))
        return FALSE;
    if (watchdog_run(connection, send_request, request, &stall, &failure))
        return TRUE;
    if (stall == STALL_NONE)
        return error_move(error, &failure);
    if (stall == STALL_SERVER)
        server_mark_unreachable(connection->server);
    connection->has_stalled = TRUE;
    return server_fail_as_stalled(connection->server, stall, error);
}

static gboolean send_unwatched(Connection *connection, const Request *request, GError **error)
{
    interrupt_watch(connection);
    gboolean succeeded =
        interrupt_check_for(connection->server, error) && send_request(connection, request, error);
    interrupt_unwatch(connection);
    return succeeded;
}

/* Leaves the connections to other sources alone, as other threads may be using them. */
static void close_session(Connection *connection)
{
    gboolean is_own =
        connection->session && !(connection->snapshot && connection->snapshot->is_shared);
    if (is_own && connection->watchdog)
        watchdog_close(connection->watchdog);
    else if (is_own)
        connection->server->endpoint->driver->close(connection->session);
    connection->watchdog = NULL;
    connection->instance = NULL;
    connection->is_replaceable = FALSE;
    connection->session = NULL;
    connection->snapshot = NULL;
    connection->is_in_transaction = FALSE;
}

/* Closes a connection that counts as lost. Opening it again fails if it reaches another server. */
static void drop_connection(Connection *connection)
{
    if (connection->instance)
        connection->lost_instance = connection->instance;
    close_session(connection);
}

/* The SQL is cut between words, because only a whole secret is concealed in the log. */
static int count_logged_bytes(const char *sql)
{
    gsize length = strnlen(sql, LOGGED_BYTES);
    while (length > 0 && g_ascii_isalnum(sql[length]) && g_ascii_isalnum(sql[length - 1]))
        length--;
    return (int)length;
}

static gboolean run_once(Connection *connection, const Request *request, GError **error)
{
    g_debug("%s: %.*s", server_name(connection->server), count_logged_bytes(request->sql),
            request->sql);
    g_autoptr(GError) failure = NULL;
    gint64 start = g_get_monotonic_time();
    connection->has_stalled = FALSE;
    gboolean succeeded =
        (connection->watchdog ? send_watched : send_unwatched)(connection, request, &failure);
    record_duration(connection, start);
    masked_errors_withhold(connection_dialect(connection), request, &failure);
    if (error_is(failure, ERROR_CONNECTION))
        drop_connection(connection);
    return succeeded || error_move(error, &failure);
}

/* Retrying reads */

/* The backoff grows with each try, because a lagging standby cancels every read until it has caught
 * up. */
static gboolean reopen(Connection *connection, guint tries, GError **error)
{
    guint pauses = (tries - 1) * (tries - 1);
    for (guint i = 0; i < pauses && interrupt_check_for(connection->server, NULL); i++)
        g_usleep(BACKOFF_MICROSECONDS);
    drop_connection(connection);
    return connection_open(connection, error);
}

typedef struct {
    const Request *request;
    gboolean has_delivered;
} RowTracker;

static gboolean track_row(Value *cells, guint count, gpointer data, GError **error)
{
    RowTracker *tracker = data;
    tracker->has_delivered = TRUE;
    return tracker->request->on_row(cells, count, tracker->request->data, error);
}

/* Any other statement may begin a transaction or change a setting, which a new session would
 * lack. */
static gboolean is_query(const Request *request)
{
    return request->on_row || g_str_has_prefix(request->sql, "SELECT") ||
           g_str_has_prefix(request->sql, "SHOW");
}

/* If reopening fails too, the original error is kept, because it says why the read failed. */
static gboolean reopen_after(Connection *connection, guint tries, GError **failure)
{
    g_autoptr(GError) problem = NULL;
    g_info("reading the %s again: %s", server_name(connection->server), (*failure)->message);
    if (reopen(connection, tries, &problem))
        return TRUE;
    (*failure)->code = ERROR_CONNECTION;
    return error_detail(*failure) ? FALSE : error_set_detail(failure, "%s", problem->message);
}

/* A request is sent again only if it has delivered no row. Otherwise the caller has to discard
 * those rows and start over, and `has_partial_read` says whether it may. */
static gboolean run_with_retries(Connection *connection, const Request *request, GError **error)
{
    RowTracker tracker = {request, FALSE};
    Request tracked = *request;
    tracked.on_row = request->on_row ? track_row : NULL;
    tracked.data = &tracker;
    connection->has_partial_read = FALSE;
    for (guint tries = 1, stalls = 0;; tries++) {
        g_autoptr(GError) failure = NULL;
        gboolean was_replaceable = connection->is_replaceable;
        connection->is_replaceable &= is_query(request);
        if (run_once(connection, &tracked, &failure))
            return TRUE;

        stalls += connection->has_stalled != FALSE;
        gboolean may_retry = was_replaceable && tries < MOST_TRIES && stalls < MOST_STALLS &&
                             (!connection->session || error_is(failure, ERROR_ABORTED));
        if (error_is(failure, ERROR_ABORTED))
            failure->code = ERROR_CONTENTION;
        connection->has_partial_read = may_retry && tracker.has_delivered;
        if (!may_retry || tracker.has_delivered || !reopen_after(connection, tries, &failure))
            return error_move(error, &failure);
        if (request->names)
            g_ptr_array_set_size(request->names, 0);
        if (request->affected)
            g_array_set_size(request->affected, 0);
    }
}

gboolean connection_reopen_after_partial_read(Connection *connection, guint tries)
{
    connection->has_partial_read = FALSE;
    return tries < (connection->has_stalled ? MOST_STALLS : MOST_TRIES) &&
           reopen(connection, tries, NULL);
}

/* Queries */

gboolean connection_run(Connection *connection, const Request *request, GError **error)
{
    const Pacer *pacer = connection->server->pacer;
    if (!connection->session)
        return error_set(error, ERROR_CONNECTION, "the connection was lost");
    if (!connection->manual_throttle)
        connection_throttle(connection);
    if (!connection->manual_throttle && pacer && !pacer->before_request(pacer->data, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    gboolean succeeded = run_with_retries(connection, request, &failure);

    /* After an interrupt, a cancelled query can appear to succeed with rows missing, so it must
     * fail here. A statement without rows, such as COMMIT, really has succeeded. */
    if (succeeded && !request->on_row)
        return TRUE;
    return interrupt_check_for(connection->server, error) &&
           (succeeded || error_move(error, &failure));
}

gboolean connection_query(Connection *connection, const char *sql, RowFunc on_row, gpointer data,
                          GError **error)
{
    return connection_run(connection, &(Request){.sql = sql, .on_row = on_row, .data = data},
                          error);
}

static gboolean keep_first_row(Value *cells, guint count, gpointer data,
                               G_GNUC_UNUSED GError **error)
{
    Row **row = data;
    if (!*row)
        *row = row_new(cells, count);
    return TRUE;
}

gboolean connection_query_row(Connection *connection, const char *sql, Row **row, GError **error)
{
    *row = NULL;
    if (connection_query(connection, sql, keep_first_row, row, error))
        return TRUE;
    g_clear_pointer(row, row_free);
    return FALSE;
}

gboolean connection_query_count(Connection *connection, const char *sql, guint64 *count,
                                GError **error)
{
    g_autoptr(Row) row = NULL;
    if (!connection_query_row(connection, sql, &row, error))
        return FALSE;
    *count = row ? g_ascii_strtoull(row->cells[0].data, NULL, 10) : 0;
    return TRUE;
}

gboolean connection_query_flag(Connection *connection, const char *template, gboolean *answer,
                               GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autofree char *sql = dialect_get(dialect, template)
                               ? dialect_expand(dialect, template, ABOUT_NOTHING, NULL)
                               : NULL;
    g_autoptr(Row) row = NULL;
    if (sql && !connection_query_row(connection, sql, &row, error))
        return FALSE;
    *answer = row && *row->cells[0].data && !g_str_equal(row->cells[0].data, "0");
    return TRUE;
}

GPtrArray *connection_query_rows(Connection *connection, const char *sql, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    return connection_query(connection, sql, driver_keep_row, rows, error) ? g_steal_pointer(&rows)
                                                                           : NULL;
}

/* Skips quoted text, because a quoted name may contain a semicolon and a line break. */
static const char *end_of_statement(const char *at)
{
    for (char quote = '\0'; *at && (quote || !g_str_has_prefix(at, ";\n")); at++)
        if (*at == quote)
            quote = '\0';
        else if (!quote && strchr("'\"`", *at))
            quote = *at;
    return at;
}

gboolean connection_run_each(Connection *connection, const char *statements, GError **error)
{
    for (const char *rest = statements; *rest;) {
        const char *end = end_of_statement(rest);
        g_autofree char *sql = g_strndup(rest, (gsize)(end - rest));
        if (!connection_query(connection, sql, NULL, NULL, error))
            return FALSE;
        rest = *end ? end + strlen(";\n") : end;
    }
    return TRUE;
}

gboolean connection_execute(Connection *connection, const char *template, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    if (!dialect_get(dialect, template))
        return TRUE;
    g_autofree char *sql = dialect_expand(dialect, template, ABOUT_NOTHING, NULL);
    return connection_run(connection, &(Request){.sql = sql, .several = TRUE}, error);
}

/* Opening and closing */

/* Each cell of the "facts" query is "name=value", or NULL. */
static gboolean store_facts(Value *cells, guint count, gpointer dialect,
                            G_GNUC_UNUSED GError **error)
{
    for (guint i = 0; i < count; i++) {
        g_auto(GStrv) parts = g_strsplit(cells[i].data, "=", 2);
        if (parts[0] && parts[1])
            dialect_set_fact(dialect, parts[0], parts[1]);
    }
    return TRUE;
}

static gboolean load_dialect(Connection *connection, GError **error)
{
    Server *server = connection->server;
    const Driver *driver = server->endpoint->driver;
    const char *named = endpoint_get(server->endpoint, "dialect");
    g_autoptr(Dialect) dialect =
        dialect_load(named ? named : driver->dialect(connection->session), error);
    if (!dialect)
        return FALSE;
    dialect_set_fact(dialect, "through-odbc", dialect_flag(endpoint_is_odbc(server->endpoint)));
    g_autofree char *timeout = g_strdup_printf("%u", server->stall_seconds);
    if (connection->watchdog)
        dialect_set_fact(dialect, "stall-timeout", timeout);
    g_autofree char *process = driver->process ? driver->process(connection->session) : NULL;
    g_autofree char *sql =
        dialect_expand(dialect, "facts", ABOUT_NOTHING, "process", process, NULL);
    if (!connection_query(connection, sql, store_facts, dialect, error))
        return FALSE;
    const char *problem = dialect_get(dialect, "obstacle");
    if (problem)
        return error_set(error, ERROR_USAGE, "%s", problem);
    server->dialect = g_steal_pointer(&dialect);
    return TRUE;
}

/* Behind a pooler, db/pooler applies the settings in each transaction instead. */
static gboolean set_up_session(Connection *connection, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    if (pooler_is_in_use(connection->server))
        return TRUE;
    if (!connection->writable)
        return connection_execute(connection, "session-read", error);
    if (!connection_execute(connection, "session-write", error))
        return connection_hint_if_denied(connection, "session-write-grant", error);
    return !dialect_get(dialect, "is-replica") ||
           connection_execute(connection, "session-replica", error) ||
           connection_hint_if_denied(connection, "session-replica-grant", error);
}

static gboolean open_session(Connection *connection, GError **error)
{
    Server *server = connection->server;
    const Driver *driver = server->endpoint->driver;
    gint64 start = g_get_monotonic_time();
    if (!driver->socket)
        connection->session = driver->open(server->endpoint, connection->writable, error);
    else if (!server_check_reachable(server, error))
        return FALSE;
    else if ((connection->watchdog = watchdog_open(server, connection->writable, error)))
        connection->session = watchdog_session(connection->watchdog);
    else if (connection->lost_instance &&
             g_get_monotonic_time() - start > (gint64)SLOW_REFUSAL_SECONDS * G_USEC_PER_SEC)
        server_mark_unreachable(server);
    return connection->session != NULL;
}

/* Records which server a new session has reached. Fails if the session replaces one that was lost
 * on another server, since the two may have different data. */
static gboolean identify_instance(Connection *connection, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    const Driver *driver = connection->server->endpoint->driver;
    g_autoptr(Row) row = NULL;
    if (dialect_get(dialect, "session-identity")) {
        g_autofree char *process = driver->process ? driver->process(connection->session) : NULL;
        g_autofree char *sql =
            dialect_expand(dialect, "session-identity", ABOUT_NOTHING, "process", process, NULL);
        if (!connection_query_row(connection, sql, &row, error))
            return FALSE;
    }
    const char *instance = row ? g_intern_string(row->cells[0].data) : NULL;
    if (connection->lost_instance && instance != connection->lost_instance) {
        error_set(error, ERROR_CONNECTION, "a lost connection now leads to another server");
        error_set_detail(error, "the server has been restarted or replaced, or its address is "
                                "shared by several");
        return error_set_hint(error, "run again, with the address of one server");
    }
    connection->instance = instance;
    connection->lost_instance = NULL;
    if (connection->watchdog)
        watchdog_identify(connection->watchdog, dialect, instance,
                          row && value_is_set(&row->cells[1]) ? row->cells[1].data : NULL);
    return TRUE;
}

gboolean connection_import_snapshot(Connection *connection, const char *name, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autofree char *literal = literal_of_string(dialect, name);
    g_autofree char *sql =
        dialect_expand(dialect, "snapshot-import", ABOUT_NOTHING, "snapshot", literal, NULL);
    return connection_run_each(connection, sql, error) ||
           snapshot_session_hint_if_gone(dialect, error) ||
           error_prefix(error, "snapshot \"%s\"", name);
}

gboolean connection_open(Connection *connection, GError **error)
{
    Server *server = connection->server;
    if (connection->session)
        return TRUE;
    if (!interrupt_check_for(connection->server, error))
        return FALSE;
    connection->latency = G_MAXINT64;
    Snapshot *snapshot = connection->writable ? NULL : server->snapshot;
    if (snapshot && snapshot->is_shared && (connection->session = snapshot->keeper.session)) {
        connection->snapshot = snapshot;
        connection->watchdog = snapshot->keeper.watchdog;
        return TRUE;
    }
    if (open_session(connection, error) && (server->dialect || load_dialect(connection, error)) &&
        set_up_session(connection, error) && identify_instance(connection, error) &&
        (!snapshot || connection_import_snapshot(connection, snapshot->name, error))) {
        connection->snapshot = snapshot;
        connection->is_replaceable = connection->instance && !connection->writable;
        return TRUE;
    }
    close_session(connection);
    return error_prefix(error, "cannot open the %s, %s", server_name(server),
                        server->endpoint->label);
}

void connection_close(Connection *connection)
{
    close_session(connection);
    if (connection->next_source)
        connection_close(connection->next_source);
    g_clear_pointer(&connection->next_source, g_free);
}
