#include "config.h"

#include "changelog/binlog-compression.h"

#include <zlib.h>
#ifdef WITH_ZSTD
#include <zstd.h>
#endif

enum {
    LARGEST_EVENT = 1 << 30,
    BEST_ZLIB_RATIO = 1100,
    EVENT_SIZE_OFFSET = 9,
    EVENT_HEADER_BYTES = 19,
    PIECE_BYTES = 64 << 10,

    /* In the header of a payload. */
    FIELD_END = 0,
    FIELD_COMPRESSION = 2,
    COMPRESSION_ZSTD = 0,
    COMPRESSION_NONE = 255,
};

/* The first byte names the algorithm, and says how many bytes the inflated size takes. */
gboolean binlog_inflate(Bytes compressed, GByteArray *out)
{
    guint64 first = bytes_take_little(&compressed, 1);
    guint64 size = bytes_take_big(&compressed, first & 7);
    if (compressed.has_failed || (first & 0xf8) != 0x80 || size == 0 ||
        size > MIN(LARGEST_EVENT, compressed.size * BEST_ZLIB_RATIO))
        return FALSE;
    uLongf inflated = size;
    g_byte_array_set_size(out, (guint)size);
    return uncompress(out->data, &inflated, compressed.data, compressed.size) == Z_OK &&
           inflated == size;
}

/* Passes on the whole events at the start of `events`, and leaves the rest. */
static gboolean take_events(Bytes *events, BinlogEventFunc on_event, gpointer data)
{
    while (events->size >= EVENT_HEADER_BYTES) {
        Bytes field = {events->data + EVENT_SIZE_OFFSET, 4, FALSE};
        guint64 size = bytes_take_little(&field, 4);
        if (size < EVENT_HEADER_BYTES || size > LARGEST_EVENT)
            return FALSE;
        if (size > events->size)
            break;
        on_event(bytes_take(events, size), data);
    }
    return TRUE;
}

#ifdef WITH_ZSTD
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DStream, ZSTD_freeDStream)

static gboolean unpack_zstd(Bytes payload, BinlogEventFunc on_event, gpointer data)
{
    g_autoptr(ZSTD_DStream) stream = ZSTD_createDStream();
    g_autoptr(GByteArray) unpacked = g_byte_array_new();
    ZSTD_inBuffer input = {payload.data, payload.size, 0};
    for (;;) {
        guint kept = unpacked->len;
        g_byte_array_set_size(unpacked, kept + PIECE_BYTES);
        ZSTD_outBuffer output = {unpacked->data, unpacked->len, kept};
        gsize missing = ZSTD_decompressStream(stream, &output, &input);
        Bytes events = {unpacked->data, output.pos, FALSE};
        if (ZSTD_isError(missing) || !take_events(&events, on_event, data))
            return FALSE;
        if (input.pos == input.size && (missing == 0 || output.pos < output.size))
            return missing == 0 && events.size == 0;
        g_byte_array_set_size(unpacked, (guint)output.pos);
        g_byte_array_remove_range(unpacked, 0, (guint)(output.pos - events.size));
    }
}
#endif

gboolean binlog_unpack_payload(Bytes body, BinlogEventFunc on_event, gpointer data)
{
    guint64 compression = G_MAXUINT64;
    for (guint64 field = 0; (field = bytes_take_packed(&body)) != FIELD_END;) {
        Bytes value = bytes_take(&body, bytes_take_packed(&body));
        if (field == FIELD_COMPRESSION)
            compression = bytes_take_packed(&value);
    }
    if (body.has_failed)
        return FALSE;
#ifdef WITH_ZSTD
    if (compression == COMPRESSION_ZSTD)
        return unpack_zstd(body, on_event, data);
#endif
    return compression == COMPRESSION_NONE && take_events(&body, on_event, data) && body.size == 0;
}
