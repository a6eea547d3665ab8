#include "changelog/backlog.h"

#include "changelog/binlog-catalog.h"
#include "changelog/binlog-decoder.h"
#include "changelog/binlog-stream.h"
#include "changelog/slot-protocol.h"
#include "changelog/slot-tables.h"
#include "db/interrupt.h"
#include "sql/literal.h"

enum {
    SLOT_POLL_MS = 100
};

gboolean backlog_read_binlog(Connection *primary, Connection *replica, const TablePair *pair,
                             const char *file, guint64 start, guint64 failure,
                             BacklogVisitor *visitor, GError **error)
{
    g_autoptr(BinlogTables) tables = binlog_catalog_read_replica(replica, pair, error);
    g_autoptr(GByteArray) packet = g_byte_array_new();
    g_autoptr(LogStream) stream =
        tables ? binlog_stream_open(primary, file, start, packet, error) : NULL;
    if (!stream)
        return FALSE;
    BinlogPosition first = {binlog_position_parse(file, "0").file, start};
    g_autoptr(BinlogDecoder) decoder = binlog_decoder_new(first);
    binlog_decoder_ignore_xa(decoder);
    for (;;) {
        Bytes event = {packet->data, packet->len, FALSE};
        BinlogPosition position = binlog_decoder_get_position(decoder);
        if (position.file != first.file || binlog_event_is_heartbeat(event))
            return visitor->is_at_failure ||
                   error_set(error, ERROR_DATA, "%s has no event that ends at %" G_GUINT64_FORMAT,
                             file, failure);
        if (visitor->is_done || (visitor->is_at_failure && !binlog_event_has_rows(event)))
            return TRUE;
        if (binlog_event_begins_transaction(event))
            visitor->on_transaction(visitor->data);
        visitor->is_at_failure |=
            !binlog_event_is_positional(event) && position.offset + event.size >= failure;
        LogSink sink = {.on_event = visitor->on_event, .data = visitor->data};
        binlog_decoder_decode(decoder, tables, event, &sink);
        if (!log_sink_finish(&sink, error) || !interrupt_check(error) ||
            !log_stream_receive(stream, LOG_STREAM_EXPECTED, packet, error))
            return FALSE;
    }
}

static LogStream *open_slot_copy(Connection *primary, const char *slot, guint64 start,
                                 GError **error)
{
    const Dialect *dialect = connection_dialect(primary);
    g_autofree char *name = slot_protocol_make_name();
    g_autofree char *original = literal_of_string(dialect, slot);
    g_autofree char *position = g_strdup_printf("%X/%X", (guint)(start >> 32), (guint)start);
    g_autofree char *copy = dialect_expand(dialect, "changelog-slot-copy", ABOUT_NOTHING, "slot",
                                           name, "original", original, NULL);
    g_autofree char *command = dialect_expand(dialect, "changelog-slot-start", ABOUT_NOTHING,
                                              "slot", name, "position", position, NULL);
    g_autoptr(LogStream) stream = log_stream_open(primary, error);
    return stream && log_stream_query(stream, copy, NULL, error) &&
                   log_stream_start(stream, command, 0, 0, error)
               ? g_steal_pointer(&stream)
               : NULL;
}

/* The reader confirms no position, so it cannot be taken for a synchronous standby. */
static gboolean read_slot(LogStream *stream, TestDecoder *decoder, guint64 end,
                          BacklogVisitor *visitor, GError **error)
{
    g_autoptr(GByteArray) packet = g_byte_array_new();
    for (guint64 position = 0; position < end && !visitor->is_done;) {
        SlotMessage message;
        guint32 xid = 0;
        if (!interrupt_check(error) || !log_stream_receive(stream, SLOT_POLL_MS, packet, error))
            return FALSE;
        if (packet->len == 0) {
            if (!slot_protocol_confirm(stream, 0, TRUE, error))
                return FALSE;
            continue;
        }
        if (!slot_protocol_parse(packet, &message, error))
            return FALSE;
        position = MAX(position, message.position);
        if (!message.text)
            continue;
        if (test_decoding_parse_begin(message.text, message.length, &xid))
            visitor->on_transaction(visitor->data);
        LogSink sink = {.on_event = visitor->on_event, .data = visitor->data};
        test_decoder_decode(decoder, message.text, message.length, &sink);
        if (!log_sink_finish(&sink, error))
            return FALSE;
    }
    return TRUE;
}

gboolean backlog_read_slot(Connection *primary, const GPtrArray *pairs, const char *slot,
                           guint64 start, BacklogVisitor *visitor, GError **error)
{
    g_autoptr(GHashTable) omissions = g_hash_table_new(NULL, NULL);
    LogContext context = {primary, (GPtrArray *)pairs, omissions, 0};
    SlotTables tables = {.context = &context};
    g_autoptr(Row) state = log_context_ask(&context, "changelog-state", error);
    g_autoptr(LogStream) stream = state && slot_tables_describe(&tables, error)
                                      ? open_slot_copy(primary, slot, start, error)
                                      : NULL;
    gboolean is_read =
        stream && read_slot(stream, tables.decoder,
                            g_ascii_strtoull(state->cells[SLOT_STATE_FLUSHED].data, NULL, 10),
                            visitor, error);
    slot_tables_release(&tables);
    return is_read;
}
