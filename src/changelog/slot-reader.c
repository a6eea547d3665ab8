/* Reads PostgreSQL's log from a temporary logical slot, which the server drops with the session.
 *
 * The slot is never read twice, so all that has arrived is confirmed at once. Keepalive messages
 * advance it while only other databases write. */
#include "changelog/slot-protocol.h"
#include "changelog/slot-tables.h"
#include "sql/literal.h"

enum {
    CHECK_COST_RATIO = 50, /* the pause between two checks, in multiples of their duration */
};

typedef struct {
    LogContext *context;
    SlotTables tables;
    LogStream *stream;
    GByteArray *packet; /* received and not yet handled, or empty */
    char *snapshot;     /* the latest that the control connection has seen */
    guint64 position, flushed, mark;

    /* In monotonic time. */
    gint64 next_check_at; /* 0 while a mark waits for the check */
    gint64 asked_at;      /* when the server was asked for a reply that has not come, or 0 */
} SlotReader;

static void slot_close(gpointer data)
{
    SlotReader *reader = data;
    log_stream_close(reader->stream);
    slot_tables_release(&reader->tables);
    g_byte_array_unref(reader->packet);
    g_free(reader->snapshot);
    g_free(reader);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlotReader, slot_close)

static guint64 parse_position(const Value *cell)
{
    return g_ascii_strtoull(cell->data, NULL, 10);
}

/* If `end` is not NULL, it gets the end of what has been written, flushed or not. */
static gboolean read_state(SlotReader *reader, guint64 *end, GError **error)
{
    g_autoptr(Row) row = log_context_ask(reader->context, "changelog-state", error);
    if (!row)
        return FALSE;
    g_free(reader->snapshot);
    reader->snapshot = g_strdup(row->cells[SLOT_STATE_SNAPSHOT].data);
    reader->flushed = parse_position(&row->cells[SLOT_STATE_FLUSHED]);
    if (end)
        *end = parse_position(&row->cells[SLOT_STATE_END]);
    return TRUE;
}

/* Opening */

/* A transaction that has committed before the slot's start may still wait for a standby. */
static gboolean await_snapshot(Connection *control, const char *snapshot, GError **error)
{
    const Dialect *dialect = connection_dialect(control);
    g_autofree char *literal = literal_of_string(dialect, snapshot);
    g_autofree char *sql = dialect_expand(dialect, "changelog-snapshot-is-visible", ABOUT_NOTHING,
                                          "snapshot", literal, NULL);
    gint64 deadline = g_get_monotonic_time() + 10 * G_TIME_SPAN_SECOND;
    for (guint64 is_visible = 0; connection_query_count(control, sql, &is_visible, error);) {
        if (is_visible)
            return TRUE;
        if (g_get_monotonic_time() > deadline)
            return error_set(error, ERROR_CONTENTION, "a commit is waiting for a standby");
        g_usleep(LOG_VISIBILITY_POLL_MICROSECONDS);
    }
    return FALSE;
}

/* The control connection works, so a failure is due to what a replication session needs. */
static gboolean refuse(LogContext *context, const GError *failure, GError **error)
{
    if (error_is(failure, ERROR_CONTENTION))
        return error_set(error, ERROR_CONTENTION,
                         "a long transaction keeps the slot from starting");
    const char *instance = context->control->instance;
    if (!log_context_check(context, "changelog-obstacle", error))
        return FALSE;
    return error_set(error,
                     instance == context->control->instance ? ERROR_REFUSED : ERROR_CONNECTION,
                     "no replication slot can be opened: %s", failure->message);
}

static gboolean start_slot(SlotReader *reader, GError **error)
{
    Connection *control = reader->context->control;
    const Dialect *dialect = connection_dialect(control);
    g_autofree char *slot = slot_protocol_make_name();
    g_autofree char *begin = dialect_expand(dialect, "changelog-slot-begin", ABOUT_NOTHING, NULL);
    g_autofree char *create =
        dialect_expand(dialect, "changelog-slot-create", ABOUT_NOTHING, "slot", slot, NULL);
    g_autofree char *commit =
        dialect_expand(dialect, "changelog-slot-commit", ABOUT_NOTHING, "slot", slot, NULL);
    g_autofree char *start =
        dialect_expand(dialect, "changelog-slot-start", ABOUT_NOTHING, "slot", slot, NULL);

    g_autoptr(GError) failure = NULL;
    g_autoptr(Row) origin = NULL;
    reader->stream = log_stream_open(control, &failure);
    if (!reader->stream || !log_stream_query(reader->stream, begin, NULL, &failure) ||
        !log_stream_query(reader->stream, create, NULL, &failure) ||
        !log_stream_query(reader->stream, commit, &origin, &failure))
        return refuse(reader->context, failure, error);
    if (!origin)
        return error_set(error, ERROR_CONNECTION, "the replication slot has vanished");
    reader->position = parse_position(&origin->cells[1]);
    return await_snapshot(control, origin->cells[0].data, error) &&
           log_stream_start(reader->stream, start, 0, 0, error);
}

static gboolean slot_describe_tables(gpointer data, GError **error)
{
    SlotReader *reader = data;
    return slot_tables_describe(&reader->tables, error);
}

static gpointer slot_open(LogContext *context, GError **error)
{
    g_autoptr(SlotReader) reader = g_new0(SlotReader, 1);
    reader->context = context;
    reader->tables.context = context;
    reader->packet = g_byte_array_new();
    return slot_describe_tables(reader, error) && start_slot(reader, error) &&
                   read_state(reader, NULL, error)
               ? g_steal_pointer(&reader)
               : NULL;
}

/* Reading */

static gboolean confirm(SlotReader *reader, gboolean asks_for_reply, GError **error)
{
    if (asks_for_reply && !reader->asked_at)
        reader->asked_at = g_get_monotonic_time();
    return slot_protocol_confirm(reader->stream, reader->position, asks_for_reply, error);
}

/* The obstacles are checked again, because a reload can make the session a synchronous standby. */
static gboolean check_if_due(SlotReader *reader, LogSink *sink, GError **error)
{
    gint64 start = g_get_monotonic_time();
    if (start < reader->next_check_at)
        return TRUE;
    if (!log_context_check(reader->context, "changelog-obstacle", error) ||
        !slot_tables_detect_ddl(&reader->tables, sink, error) || !read_state(reader, NULL, error))
        return FALSE;
    gint64 now = g_get_monotonic_time();
    reader->next_check_at =
        now + CLAMP((now - start) * CHECK_COST_RATIO, G_TIME_SPAN_SECOND, 10 * G_TIME_SPAN_SECOND);
    return confirm(reader, TRUE, error);
}

/* A commit is in the log before other sessions see it, and for long if it waits for a standby. */
static gboolean is_visible(const SlotReader *reader, const SlotMessage *message)
{
    guint32 xid = 0;
    return !message->text || !test_decoding_parse_begin(message->text, message->length, &xid) ||
           test_decoding_is_visible(xid, reader->snapshot);
}

static void handle_message(SlotReader *reader, const SlotMessage *message, LogSink *sink)
{
    if (message->text)
        test_decoder_decode(reader->tables.decoder, message->text, message->length, sink);
    reader->position = MAX(reader->position, message->position);
    g_byte_array_set_size(reader->packet, 0);
}

static gboolean check_stall(const SlotReader *reader, GError **error)
{
    const Server *server = reader->context->control->server;
    return !reader->asked_at || !server->stall_seconds ||
           g_get_monotonic_time() - reader->asked_at < server->stall_seconds * G_TIME_SPAN_SECOND ||
           server_fail_as_stalled(server, STALL_SESSION, error);
}

static gboolean read_batch(SlotReader *reader, gint64 deadline, LogSink *sink, GError **error)
{
    gboolean is_fresh = FALSE; /* the snapshot was taken during this batch */
    for (guint packets = 0, bytes = 0;
         packets < LOG_PACKETS_AT_ONCE && bytes < LOG_BYTES_AT_ONCE;) {
        int wait_ms = packets > 0 ? 0 : log_count_ms_until(deadline);
        if (reader->packet->len == 0 &&
            !log_stream_receive(reader->stream, wait_ms, reader->packet, error))
            return FALSE;
        if (reader->packet->len == 0)
            return check_stall(reader, error);
        reader->asked_at = 0;
        SlotMessage message;
        if (!slot_protocol_parse(reader->packet, &message, error))
            return FALSE;
        if (is_visible(reader, &message)) {
            packets++;
            bytes += reader->packet->len;
            handle_message(reader, &message, sink);
            continue;
        }
        if (is_fresh && wait_ms == 0)
            break;
        if (is_fresh)
            g_usleep(LOG_VISIBILITY_POLL_MICROSECONDS);
        if (!read_state(reader, NULL, error))
            return FALSE;
        is_fresh = TRUE;
    }
    return TRUE;
}

static gboolean slot_read(gpointer data, guint wait_ms, LogSink *sink, GError **error)
{
    SlotReader *reader = data;
    gboolean is_marked = reader->next_check_at == 0;
    gint64 deadline = g_get_monotonic_time() + (is_marked ? 0 : wait_ms * G_TIME_SPAN_MILLISECOND);
    guint64 start = reader->position;
    if (!check_if_due(reader, sink, error) || !read_batch(reader, deadline, sink, error))
        return FALSE;
    reader->context->backlog = reader->flushed - MIN(reader->position, reader->flushed);
    return reader->position == start || confirm(reader, FALSE, error);
}

/* The server sends only what it has flushed, which a commit need not be if synchronous_commit is
 * off. An account that may not force a flush waits for the server's next one. */
static gboolean slot_mark_end(gpointer data, GError **error)
{
    SlotReader *reader = data;
    reader->next_check_at = 0;
    if (!read_state(reader, &reader->mark, error))
        return FALSE;
    if (reader->mark <= reader->flushed)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Row) flushed = log_context_ask(reader->context, "primary-position", &failure);
    return flushed || error_is(failure, ERROR_DENIED) || error_move(error, &failure);
}

static gboolean slot_has_passed_mark(gconstpointer data)
{
    const SlotReader *reader = data;
    return reader->next_check_at != 0 && reader->position >= reader->mark;
}

const LogFormat slot_format = {
    .name = "slot",
    .open = slot_open,
    .close = slot_close,
    .describe_tables = slot_describe_tables,
    .read = slot_read,
    .mark_end = slot_mark_end,
    .has_passed_mark = slot_has_passed_mark,
};
