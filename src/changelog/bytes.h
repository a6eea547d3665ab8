/* Takes numbers and strings from the front of untrusted bytes. Taking more than there is yields
 * zeros and sets `has_failed`, so a parser needs to check only once, at its end. */
#pragma once

#include <glib.h>

typedef struct {
    const guint8 *data;
    gsize size;
    gboolean has_failed;
} Bytes;

static inline Bytes bytes_take(Bytes *from, guint64 size)
{
    if (from->has_failed || size > from->size) {
        *from = (Bytes){(const guint8 *)"", 0, TRUE};
        return *from;
    }
    Bytes taken = {from->data, size, FALSE};
    from->data += size;
    from->size -= size;
    return taken;
}

/* These take an unsigned number of up to 8 bytes, with the least or the most significant first. */
static inline guint64 bytes_take_little(Bytes *from, gsize size)
{
    Bytes taken = bytes_take(from, size);
    guint64 number = 0;
    for (gsize i = taken.size; i > 0; i--)
        number = number << 8 | taken.data[i - 1];
    return number;
}

static inline guint64 bytes_take_big(Bytes *from, gsize size)
{
    Bytes taken = bytes_take(from, size);
    guint64 number = 0;
    for (gsize i = 0; i < taken.size; i++)
        number = number << 8 | taken.data[i];
    return number;
}

/* Takes what MySQL's protocol calls a length-encoded integer. */
static inline guint64 bytes_take_packed(Bytes *from)
{
    guint64 first = bytes_take_little(from, 1);
    from->has_failed |= first == 251 || first == 255;
    return first < 251 ? first : bytes_take_little(from, first == 254 ? 8 : first - 250);
}

static inline gboolean bytes_has_bit(Bytes bitmap, gsize bit)
{
    return bit / 8 < bitmap.size && (bitmap.data[bit / 8] >> (bit % 8) & 1) != 0;
}

static inline char *bytes_dup_text(Bytes bytes)
{
    return g_strndup((const char *)bytes.data, bytes.size);
}
