/* Reads the binary log of MySQL or MariaDB, as a replica does.
 *
 * A transaction is in the log before it is committed. So the reader asks the server where the log
 * ends, waits until everything up to there is visible, and only then decodes that far. */
#include "changelog/binlog-catalog.h"
#include "changelog/binlog-decoder.h"
#include "changelog/binlog-stream.h"
#include "sql/literal.h"

enum {
    XA_MICROSECONDS = 250000, /* that an XA commit is given to finish */
    OVERDUE_MICROSECONDS = G_USEC_PER_SEC,
    PATIENCE_MICROSECONDS = 10 * G_USEC_PER_SEC,
};

/* An end of the log, before which some transactions may still be committing. */
typedef struct {
    BinlogPosition position;
    Row *committing; /* from "changelog-committing"; NULL if no end is waiting */
    gint64 seen_at;
    gboolean is_announced; /* the user has been told of the wait */
} PendingEnd;

typedef struct {
    LogContext *context;
    BinlogTables *tables;
    BinlogDecoder *decoder;
    LogStream *stream;
    GByteArray *packet; /* received and not yet decoded, or empty */
    BinlogPosition visible, mark;
    PendingEnd pending;
    guint xa_count; /* the committed XA transactions that are released at `xa_due` */
    gint64 xa_due;
    guint xa_before_mark; /* of those not released yet, the ones that were logged before the mark */
} BinlogReader;

static void binlog_close(gpointer data)
{
    BinlogReader *reader = data;
    log_stream_close(reader->stream);
    binlog_decoder_free(reader->decoder);
    binlog_tables_free(reader->tables);
    row_free(reader->pending.committing);
    g_byte_array_unref(reader->packet);
    g_free(reader);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BinlogReader, binlog_close)

/* The end of the log */

static BinlogPosition position_of(const Row *row)
{
    return binlog_position_parse(row->cells[0].data, row->cells[1].data);
}

static gboolean note_end(BinlogReader *reader, BinlogPosition end, GError **error)
{
    LogContext *context = reader->context;
    if (binlog_position_precedes(end, reader->visible))
        return error_set(error, ERROR_CONNECTION, "the binary log has been reset");
    if (!binlog_position_precedes(reader->visible, end))
        return TRUE;
    if (!dialect_get(connection_dialect(context->control), "changelog-committing")) {
        reader->visible = end;
        return TRUE;
    }
    reader->pending = (PendingEnd){end, log_context_ask(context, "changelog-committing", error),
                                   g_get_monotonic_time(), FALSE};
    return reader->pending.committing != NULL;
}

static gboolean check_pending_end(BinlogReader *reader, GError **error)
{
    PendingEnd *pending = &reader->pending;
    Connection *control = reader->context->control;
    const Dialect *dialect = connection_dialect(control);
    guint64 is_visible = !value_is_set(&pending->committing->cells[0]);
    g_autofree char *gtids = literal_of_string(dialect, pending->committing->cells[0].data);
    g_autofree char *count = literal_of_string(dialect, pending->committing->cells[1].data);
    g_autofree char *logged = literal_of_string(dialect, pending->committing->cells[2].data);
    g_autofree char *sql = dialect_expand(
        dialect, "changelog-committed", ABOUT_NOTHING, "gtids", gtids, "acknowledged", count,
        "logged", logged, "overdue",
        dialect_flag(g_get_monotonic_time() - pending->seen_at > OVERDUE_MICROSECONDS), NULL);
    if (!is_visible && !connection_query_count(control, sql, &is_visible, error))
        return FALSE;
    if (is_visible) {
        reader->visible = pending->position;
        g_clear_pointer(&pending->committing, row_free);
    } else if (!pending->is_announced &&
               g_get_monotonic_time() - pending->seen_at > PATIENCE_MICROSECONDS) {
        pending->is_announced = TRUE;
        g_message("waiting for a transaction on the %s to end, to read its change log",
                  server_name(control->server));
    }
    return TRUE;
}

static gboolean advance_visible(BinlogReader *reader, GError **error)
{
    if (!reader->pending.committing) {
        g_autoptr(Row) end = log_context_ask(reader->context, "changelog-end", error);
        if (!end || !note_end(reader, position_of(end), error))
            return FALSE;
    }
    return !reader->pending.committing || check_pending_end(reader, error);
}

/* Opening */

/* A replica that does not log what it applies has a log that is useless here. */
static gboolean check_applied_changes(LogContext *context, GError **error)
{
    Connection *control = context->control;
    g_autoptr(Row) setting = log_context_ask(context, "changelog-relay-obstacle", error);
    if (!setting || !value_is_set(&setting->cells[0]))
        return setting != NULL;
    g_autofree char *sql =
        dialect_expand(connection_dialect(control), "replica-status", ABOUT_NOTHING, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Row) channel = NULL;
    gboolean has_sign = FALSE;
    gboolean has_weak_sign = FALSE;
    if (!connection_query_row(control, sql, &channel, &failure)) {
        if (!error_is(failure, ERROR_DENIED))
            return error_move(error, &failure);
        if (!connection_query_flag(control, "replica-sign", &has_sign, error) ||
            !connection_query_flag(control, "replica-weak-sign", &has_weak_sign, error))
            return FALSE;
    }
    return !(channel || has_sign || has_weak_sign) ||
           error_set(error, ERROR_REFUSED, "%s", setting->cells[0].data);
}

/* Turns a missing privilege into the name of the grant. */
static gboolean name_grant(const LogContext *context, GError **failure, GError **error)
{
    if (!error_is(*failure, ERROR_DENIED))
        return error_move(error, failure);
    return error_set(error, ERROR_REFUSED, "%s",
                     dialect_get(connection_dialect(context->control), "changelog-grant"));
}

static gboolean binlog_describe_tables(gpointer data, GError **error)
{
    BinlogReader *reader = data;
    binlog_tables_free(reader->tables);
    reader->tables = binlog_catalog_read(reader->context, error);
    return reader->tables != NULL;
}

static gboolean start_stream(BinlogReader *reader, GError **error)
{
    g_autoptr(Row) end = log_context_ask(reader->context, "changelog-end", error);
    if (!end || !note_end(reader, position_of(end), error))
        return FALSE;
    reader->decoder = binlog_decoder_new(position_of(end));
    reader->stream = binlog_stream_open(reader->context->control, end->cells[0].data,
                                        position_of(end).offset, reader->packet, error);
    if (!reader->stream)
        return FALSE;
    gint64 deadline = reader->pending.seen_at + PATIENCE_MICROSECONDS / 2;
    for (; reader->pending.committing; g_usleep(LOG_VISIBILITY_POLL_MICROSECONDS)) {
        if (!check_pending_end(reader, error))
            return FALSE;
        if (reader->pending.committing && g_get_monotonic_time() > deadline)
            return error_set(error, ERROR_CONTENTION, "a transaction keeps the log from starting");
    }
    return TRUE;
}

static gpointer binlog_open(LogContext *context, GError **error)
{
    g_autoptr(BinlogReader) reader = g_new0(BinlogReader, 1);
    g_autoptr(GError) failure = NULL;
    reader->context = context;
    reader->packet = g_byte_array_new();
    if (check_applied_changes(context, &failure) && start_stream(reader, &failure) &&
        binlog_describe_tables(reader, &failure))
        return g_steal_pointer(&reader);
    name_grant(context, &failure, error);
    return NULL;
}

/* Reading */

static gboolean is_before(const BinlogReader *reader, BinlogPosition position)
{
    return binlog_position_precedes(binlog_decoder_get_position(reader->decoder), position);
}

static void release_xa(BinlogReader *reader, LogSink *sink)
{
    gint64 now = g_get_monotonic_time();
    if (reader->xa_count > 0 && now < reader->xa_due)
        return;
    binlog_decoder_release_xa(reader->decoder, reader->tables, reader->xa_count, sink);
    reader->xa_before_mark -= MIN(reader->xa_before_mark, reader->xa_count);
    reader->xa_count = binlog_decoder_count_committed_xa(reader->decoder);
    reader->xa_due = now + XA_MICROSECONDS;
}

static void decode_packet(BinlogReader *reader, LogSink *sink)
{
    gboolean is_before_mark = is_before(reader, reader->mark);
    binlog_decoder_decode(reader->decoder, reader->tables,
                          (Bytes){reader->packet->data, reader->packet->len, FALSE}, sink);
    g_byte_array_set_size(reader->packet, 0);
    if (is_before_mark)
        reader->xa_before_mark = binlog_decoder_count_committed_xa(reader->decoder);
}

/* Returns once there are visible events to decode, or at the deadline. Heartbeats are consumed
 * meanwhile, and an event that arrives is kept. */
static gboolean await_events(BinlogReader *reader, gint64 deadline, LogSink *sink, GError **error)
{
    GByteArray *packet = reader->packet;
    while (advance_visible(reader, error)) {
        int wait_ms = log_count_ms_until(deadline);
        if (is_before(reader, reader->visible))
            return TRUE;
        if (packet->len == 0 &&
            !log_stream_receive(reader->stream, reader->pending.committing ? 0 : wait_ms, packet,
                                error))
            return FALSE;
        if (binlog_event_is_positional((Bytes){packet->data, packet->len, FALSE}))
            decode_packet(reader, sink);
        else if (wait_ms == 0 || (packet->len == 0 && !reader->pending.committing))
            return TRUE;
        else
            g_usleep(LOG_VISIBILITY_POLL_MICROSECONDS);
    }
    return FALSE;
}

static gboolean measure_backlog(BinlogReader *reader, GError **error)
{
    LogContext *context = reader->context;
    BinlogPosition from = binlog_decoder_get_position(reader->decoder);
    guint64 end = reader->visible.file >= from.file ? reader->visible.offset : 0;
    if (reader->visible.file > from.file) {
        g_autoptr(GPtrArray) files = connection_query_rows(
            context->control, dialect_get(connection_dialect(context->control), "changelog-files"),
            error);
        if (!files)
            return FALSE;
        for (guint i = 0; i < files->len; i++) {
            BinlogPosition file = position_of(files->pdata[i]);
            end += file.file >= from.file && file.file < reader->visible.file ? file.offset : 0;
        }
    }
    context->backlog = end - MIN(from.offset, end);
    return TRUE;
}

static gboolean binlog_read(gpointer data, guint wait_ms, LogSink *sink, GError **error)
{
    BinlogReader *reader = data;
    gint64 deadline = g_get_monotonic_time() + wait_ms * G_TIME_SPAN_MILLISECOND;
    if (!await_events(reader, reader->xa_count > 0 ? MIN(deadline, reader->xa_due) : deadline, sink,
                      error))
        return FALSE;
    for (guint packets = 0, bytes = 0; packets < LOG_PACKETS_AT_ONCE && bytes < LOG_BYTES_AT_ONCE &&
                                       is_before(reader, reader->visible);
         packets++) {
        if (reader->packet->len == 0 &&
            !log_stream_receive(reader->stream, LOG_STREAM_EXPECTED, reader->packet, error))
            return FALSE;
        bytes += reader->packet->len;
        decode_packet(reader, sink);
    }
    release_xa(reader, sink);
    return measure_backlog(reader, error);
}

/* The server may have become a replica since the log was opened. */
static gboolean binlog_mark_end(gpointer data, GError **error)
{
    BinlogReader *reader = data;
    g_autoptr(Row) end = log_context_ask(reader->context, "changelog-end", error);
    if (!end)
        return FALSE;
    reader->mark = position_of(end);
    reader->xa_before_mark = binlog_decoder_count_committed_xa(reader->decoder);
    if (binlog_position_precedes(reader->mark, reader->visible))
        return error_set(error, ERROR_CONNECTION, "the binary log has been reset");
    return check_applied_changes(reader->context, error);
}

static gboolean binlog_has_passed_mark(gconstpointer data)
{
    const BinlogReader *reader = data;
    return !is_before(reader, reader->mark) && reader->xa_before_mark == 0;
}

const LogFormat binlog_format = {
    .name = "binlog",
    .open = binlog_open,
    .close = binlog_close,
    .describe_tables = binlog_describe_tables,
    .read = binlog_read,
    .mark_end = binlog_mark_end,
    .has_passed_mark = binlog_has_passed_mark,
};
