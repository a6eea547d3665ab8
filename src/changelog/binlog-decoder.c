#include "changelog/binlog-decoder.h"

#include "changelog/binlog-compression.h"
#include "changelog/binlog-statement.h"

#include <string.h>
#include <zlib.h>

typedef enum {
    EVENT_QUERY = 2,
    EVENT_ROTATE = 4,
    EVENT_FORMAT = 15,
    EVENT_TABLE_MAP = 19,
    EVENT_INCIDENT = 26,
    EVENT_HEARTBEAT = 27,
    EVENT_GTID = 33,
    EVENT_ANONYMOUS_GTID = 34,
    EVENT_XA_PREPARE = 38,
    EVENT_PAYLOAD = 40,
    EVENT_HEARTBEAT_2 = 41,
    EVENT_TAGGED_GTID = 42,
    EVENT_MARIADB_GTID = 162,
    EVENT_COMPRESSED_QUERY = 165,
} EventType;

enum {
    HEADER_BYTES = 19,
    TYPE_OFFSET = 4,
    CHECKSUM_BYTES = 4,
    IGNORABLE_FLAG = 0x80,
    PREPARED_XA_FLAG = 0x40, /* in MariaDB's GTID event */
    MOST_KEPT_BYTES = 16 << 20,
    MOST_PREPARED = 10000,
};

typedef struct {
    guint8 type;
    guint32 end; /* the low bits of its end's offset, or 0 if the server has left that out */
    guint16 flags;
    Bytes body;
} Event;

/* The events of an XA transaction that have to do with rows. */
typedef struct {
    BinlogDecoder *decoder;
    GByteArray *events; /* each a type, a size and a body; NULL if they are not all there */
} XaTransaction;

struct BinlogDecoder {
    BinlogPosition position;
    gboolean has_checksums;
    GHashTable *maps; /* a table's id -> BinlogTableMap, for the present statement */

    gboolean ignores_xa;
    XaTransaction *open_xa; /* the one that is being logged, or NULL */
    char *open_xid;
    GHashTable *prepared; /* an xid -> XaTransaction */
    GQueue committed;     /* XaTransaction */
    gsize kept_bytes;
};

typedef struct {
    BinlogDecoder *decoder;
    const BinlogTables *tables;
    LogSink *sink;
} Decoding;

BinlogPosition binlog_position_parse(const char *file, const char *offset)
{
    const char *dot = strrchr(file, '.');
    return (BinlogPosition){dot ? g_ascii_strtoull(dot + 1, NULL, 10) : 0,
                            g_ascii_strtoull(offset, NULL, 10)};
}

/* XA transactions */

static XaTransaction *xa_new(BinlogDecoder *decoder, gboolean is_complete)
{
    XaTransaction *xa = g_new(XaTransaction, 1);
    *xa = (XaTransaction){decoder, is_complete ? g_byte_array_new() : NULL};
    return xa;
}

static void xa_drop_events(XaTransaction *xa)
{
    xa->decoder->kept_bytes -= xa->events ? xa->events->len : 0;
    g_clear_pointer(&xa->events, g_byte_array_unref);
}

static void xa_free(gpointer xa)
{
    xa_drop_events(xa);
    g_free(xa);
}

static void xa_keep(XaTransaction *xa, const Event *event)
{
    guint32 size = GUINT32_TO_LE((guint32)event->body.size);
    gsize total = 1 + sizeof size + event->body.size;
    if (xa->decoder->kept_bytes + total > MOST_KEPT_BYTES)
        xa_drop_events(xa);
    if (!xa->events)
        return;
    g_byte_array_append(xa->events, &event->type, 1);
    g_byte_array_append(xa->events, (const guint8 *)&size, sizeof size);
    g_byte_array_append(xa->events, event->body.data, (guint)event->body.size);
    xa->decoder->kept_bytes += total;
}

/* A transaction that ends without being prepared is committed, as far as anyone can tell. */
static void close_xa(BinlogDecoder *decoder, gboolean is_prepared)
{
    g_autofree char *xid = g_steal_pointer(&decoder->open_xid);
    XaTransaction *xa = g_steal_pointer(&decoder->open_xa);
    if (!xa)
        return;
    if (!is_prepared)
        g_queue_push_tail(&decoder->committed, xa);
    else if (xid && g_hash_table_size(decoder->prepared) < MOST_PREPARED)
        g_hash_table_insert(decoder->prepared, g_steal_pointer(&xid), xa);
    else
        xa_free(xa);
}

static void open_xa(BinlogDecoder *decoder)
{
    close_xa(decoder, FALSE);
    decoder->open_xa = decoder->ignores_xa ? NULL : xa_new(decoder, TRUE);
}

static void commit_xa(BinlogDecoder *decoder, const char *xid)
{
    g_autofree gpointer key = NULL;
    gpointer xa = NULL;
    if (!g_hash_table_steal_extended(decoder->prepared, xid, &key, &xa))
        xa = xa_new(decoder, FALSE);
    g_queue_push_tail(&decoder->committed, xa);
}

/* The decoder */

BinlogDecoder *binlog_decoder_new(BinlogPosition start)
{
    BinlogDecoder *decoder = g_new0(BinlogDecoder, 1);
    decoder->position = start;
    decoder->maps = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, binlog_table_map_free);
    decoder->prepared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, xa_free);
    return decoder;
}

void binlog_decoder_free(BinlogDecoder *decoder)
{
    if (!decoder)
        return;
    close_xa(decoder, FALSE);
    g_queue_clear_full(&decoder->committed, xa_free);
    g_hash_table_unref(decoder->prepared);
    g_hash_table_unref(decoder->maps);
    g_free(decoder);
}

BinlogPosition binlog_decoder_get_position(const BinlogDecoder *decoder)
{
    return decoder->position;
}

guint binlog_decoder_count_committed_xa(const BinlogDecoder *decoder)
{
    return decoder->committed.length;
}

void binlog_decoder_ignore_xa(BinlogDecoder *decoder)
{
    decoder->ignores_xa = TRUE;
}

/* Events with changes */

static gboolean decode_table_map(GHashTable *maps, Bytes body)
{
    BinlogTableMap *map = binlog_table_map_parse(body);
    if (map)
        g_hash_table_replace(maps, &map->id, map);
    return map != NULL;
}

static gboolean decode_rows(const Decoding *decoding, GHashTable *maps, BinlogRowsKind kind,
                            Bytes body)
{
    BinlogRows rows;
    if (!binlog_rows_parse(kind, body, &rows))
        return FALSE;
    const BinlogTableMap *map = g_hash_table_lookup(maps, &rows.table_id);
    const BinlogTable *table =
        map ? binlog_tables_find(decoding->tables, map->schema, map->name) : NULL;
    g_autoptr(GByteArray) inflated = table && kind.is_compressed ? g_byte_array_new() : NULL;
    if (inflated && !binlog_inflate(rows.images, inflated))
        return FALSE;
    if (inflated)
        rows.images = (Bytes){inflated->data, inflated->len, FALSE};

    /* A row of default values has no columns in a minimal image, and takes no bytes. */
    for (guint i = 0; table && rows.images.size == 0 && i < table->pairs->len; i++)
        log_sink_add_rescan(decoding->sink, table->pairs->pdata[i], "the log has an empty row");
    if (table)
        binlog_tables_add_rows(decoding->tables, table, map, &rows, decoding->sink);
    gboolean is_decoded = map || rows.images.size == 0;
    if (rows.ends_statement)
        g_hash_table_remove_all(maps);
    return is_decoded;
}

static gboolean decode_query(const Decoding *decoding, const Event *event)
{
    BinlogDecoder *decoder = decoding->decoder;
    Bytes body = event->body;
    bytes_take(&body, 8); /* the thread and the duration */
    guint64 schema_size = bytes_take_little(&body, 1);
    bytes_take(&body, 2); /* the error */
    bytes_take(&body, bytes_take_little(&body, 2));
    g_autofree char *schema = bytes_dup_text(bytes_take(&body, schema_size));
    bytes_take(&body, 1);
    g_autoptr(GByteArray) inflated = g_byte_array_new();
    if (body.has_failed)
        return FALSE;
    if (event->type == EVENT_COMPRESSED_QUERY) {
        if (!binlog_inflate(body, inflated))
            return FALSE;
        body = (Bytes){inflated->data, inflated->len, FALSE};
    }
    g_autofree char *statement = bytes_dup_text(body);
    if (strlen(statement) < body.size) /* a NUL would hide the names after it */
        return FALSE;

    const char *xid = NULL;
    switch (binlog_statement_classify(statement, &xid)) {
    case STATEMENT_XA_START:
        open_xa(decoder);
        break;
    case STATEMENT_XA_END:
        g_free(decoder->open_xid);
        decoder->open_xid = g_strdup(xid);
        break;
    case STATEMENT_XA_COMMIT:
        commit_xa(decoder, xid);
        break;
    case STATEMENT_XA_ROLLBACK:
        g_hash_table_remove(decoder->prepared, xid);
        break;
    case STATEMENT_HARMLESS:
        break;
    default:
        if (decoder->open_xa)
            xa_drop_events(decoder->open_xa);
        binlog_tables_add_statement(decoding->tables, statement, schema, decoding->sink);
    }
    return TRUE;
}

/* These types carry no change: the end of a file, GTIDs and checkpoints, commits, comments, and
 * the variables and file contents that go with a statement. */
static gboolean is_harmless(const Event *event)
{
    static const guint8 types[] = {3,  5,  9,  11, 13, 14, 16,  17,  28,  29,
                                   33, 34, 35, 36, 37, 42, 160, 161, 163, 164};
    return memchr(types, event->type, sizeof types) || (event->flags & IGNORABLE_FLAG);
}

static gboolean decode_change(const Decoding *decoding, const Event *event)
{
    BinlogDecoder *decoder = decoding->decoder;
    Bytes body = event->body;
    BinlogRowsKind kind;
    gboolean has_rows = binlog_rows_classify(event->type, &kind);
    if (decoder->open_xa && (has_rows || event->type == EVENT_TABLE_MAP)) {
        xa_keep(decoder->open_xa, event);
        return TRUE;
    }
    switch (event->type) {
    case EVENT_TABLE_MAP:
        return decode_table_map(decoder->maps, body);
    case EVENT_QUERY:
    case EVENT_COMPRESSED_QUERY:
        return decode_query(decoding, event);
    case EVENT_MARIADB_GTID:
        bytes_take(&body, 12); /* the sequence number and the domain */
        close_xa(decoder, FALSE);
        if (bytes_take_little(&body, 1) & PREPARED_XA_FLAG)
            open_xa(decoder);
        return !body.has_failed;
    case EVENT_XA_PREPARE: /* its first byte says whether it commits in one phase */
        close_xa(decoder, bytes_take_little(&body, 1) == 0);
        return !body.has_failed;
    case EVENT_INCIDENT:
        log_sink_add_redefinition(decoding->sink, NULL, "the server reports a gap in its log");
        return TRUE;
    default:
        return has_rows ? decode_rows(decoding, decoder->maps, kind, body) : is_harmless(event);
    }
}

static void check_decoded(const Decoding *decoding, gboolean is_decoded)
{
    if (is_decoded)
        return;
    if (decoding->decoder->open_xa)
        xa_drop_events(decoding->decoder->open_xa);
    log_sink_add_redefinition(decoding->sink, NULL, "an event of the log cannot be decoded");
}

void binlog_decoder_release_xa(BinlogDecoder *decoder, const BinlogTables *tables, guint count,
                               LogSink *sink)
{
    Decoding decoding = {decoder, tables, sink};
    g_autoptr(GHashTable) maps =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, binlog_table_map_free);
    for (XaTransaction *xa = NULL; count-- > 0 && (xa = g_queue_pop_head(&decoder->committed));
         xa_free(xa)) {
        gboolean is_decoded = xa->events != NULL;
        Bytes events = {is_decoded ? xa->events->data : NULL, is_decoded ? xa->events->len : 0,
                        FALSE};
        while (is_decoded && events.size > 0) {
            BinlogRowsKind kind;
            gboolean has_rows = binlog_rows_classify((guint8)bytes_take_little(&events, 1), &kind);
            Bytes body = bytes_take(&events, bytes_take_little(&events, 4));
            is_decoded =
                has_rows ? decode_rows(&decoding, maps, kind, body) : decode_table_map(maps, body);
        }
        if (!is_decoded)
            log_sink_add_rescan(sink, NULL, "an XA transaction with unknown rows was committed");
    }
}

/* Framing */

static gboolean parse_header(Bytes bytes, Event *event)
{
    gsize size = bytes.size;
    bytes_take(&bytes, 4); /* the time */
    event->type = (guint8)bytes_take_little(&bytes, 1);
    bytes_take(&bytes, 4); /* the server's id */
    gboolean has_right_size = bytes_take_little(&bytes, 4) == size;
    event->end = (guint32)bytes_take_little(&bytes, 4);
    event->flags = (guint16)bytes_take_little(&bytes, 2);
    event->body = bytes;
    return has_right_size && !bytes.has_failed;
}

static gboolean take_checksum(Bytes bytes, Event *event)
{
    if (event->body.size < CHECKSUM_BYTES)
        return FALSE;
    Bytes checked = bytes_take(&bytes, bytes.size - CHECKSUM_BYTES);
    if (crc32_z(0, checked.data, checked.size) != bytes_take_little(&bytes, CHECKSUM_BYTES))
        return FALSE;
    event->body.size -= CHECKSUM_BYTES;
    return TRUE;
}

static void decode_packed_event(Bytes bytes, gpointer decoding)
{
    Event event;
    check_decoded(decoding, parse_header(bytes, &event) && decode_change(decoding, &event));
}

/* The first one comes before the format is known, so its checksum is recognized by being right. */
static gboolean decode_rotation(BinlogDecoder *decoder, Bytes bytes, Event *event)
{
    take_checksum(bytes, event);
    guint64 offset = bytes_take_little(&event->body, 8);
    g_autofree char *file = bytes_dup_text(event->body);
    decoder->position = (BinlogPosition){binlog_position_parse(file, "0").file, offset};
    return !event->body.has_failed;
}

/* The algorithm precedes the place of the checksum, which this event always has. */
static gboolean decode_format(BinlogDecoder *decoder, Bytes body)
{
    bytes_take(&body, body.size - CHECKSUM_BYTES - 1);
    guint64 algorithm = bytes_take_little(&body, 1);
    decoder->has_checksums = algorithm == 1;
    return !body.has_failed && algorithm <= 1;
}

static guint8 get_type(Bytes event)
{
    return event.size >= HEADER_BYTES ? event.data[TYPE_OFFSET] : 0;
}

gboolean binlog_event_is_heartbeat(Bytes event)
{
    return get_type(event) == EVENT_HEARTBEAT || get_type(event) == EVENT_HEARTBEAT_2;
}

gboolean binlog_event_is_positional(Bytes event)
{
    return binlog_event_is_heartbeat(event) || get_type(event) == EVENT_ROTATE ||
           get_type(event) == EVENT_FORMAT;
}

gboolean binlog_event_has_rows(Bytes event)
{
    BinlogRowsKind kind;
    return binlog_rows_classify(get_type(event), &kind);
}

gboolean binlog_event_begins_transaction(Bytes event)
{
    guint8 type = get_type(event);
    return type == EVENT_GTID || type == EVENT_ANONYMOUS_GTID || type == EVENT_TAGGED_GTID ||
           type == EVENT_MARIADB_GTID;
}

static gboolean decode_event(Decoding *decoding, Bytes bytes)
{
    BinlogDecoder *decoder = decoding->decoder;
    Event event;
    if (!parse_header(bytes, &event))
        return FALSE;
    if (event.type == EVENT_ROTATE)
        return decode_rotation(decoder, bytes, &event);

    if (binlog_event_is_heartbeat(bytes))
        return TRUE;

    /* A file can outgrow the header's 32 bits. An event that the server repeats at the start of the
     * stream lies behind the position. */
    guint32 distance = event.end - (guint32)decoder->position.offset;
    if (event.end != 0 && distance <= G_MAXINT32)
        decoder->position.offset += distance;
    if (event.type == EVENT_FORMAT)
        return decode_format(decoder, event.body);
    if (decoder->has_checksums && !take_checksum(bytes, &event))
        return FALSE;
    if (event.type == EVENT_PAYLOAD)
        return binlog_unpack_payload(event.body, decode_packed_event, decoding);
    return decode_change(decoding, &event);
}

void binlog_decoder_decode(BinlogDecoder *decoder, const BinlogTables *tables, Bytes event,
                           LogSink *sink)
{
    Decoding decoding = {decoder, tables, sink};
    check_decoded(&decoding, decode_event(&decoding, event));
}
