#include "changelog/binlog-value.h"

#include "sql/clause.h"
#include "types/number.h"
#include "util/buffer.h"
#include "util/text.h"

#include <arpa/inet.h>
#include <math.h>
#include <string.h>

enum {
    PLAIN_DIGITS = 15
};

gboolean binlog_column_matches(const BinlogColumn *logged, const Column *column)
{
    switch (logged->type) {
    case BINLOG_TINY:
    case BINLOG_SHORT:
    case BINLOG_INT24:
    case BINLOG_LONG:
    case BINLOG_LONGLONG:
    case BINLOG_YEAR:
        return column->family == FAMILY_INTEGER;
    case BINLOG_FLOAT:
        return column->family == FAMILY_FLOAT;
    case BINLOG_DOUBLE:
        return column->family == FAMILY_DOUBLE;
    case BINLOG_DECIMAL:
        return column->family == FAMILY_DECIMAL;
    case BINLOG_BIT:
        return column->family == FAMILY_BITS;
    case BINLOG_DATE:
        return column->family == FAMILY_DATE;
    case BINLOG_TIME:
        return column->family == FAMILY_TIME;
    case BINLOG_DATETIME:
    case BINLOG_TIMESTAMP:
        return column->family == FAMILY_TIMESTAMP;
    case BINLOG_JSON:
        return column->family == FAMILY_JSON;
    case BINLOG_ENUM:
    case BINLOG_SET:
        return column_has(column, TRAIT_LISTED);
    default:
        return !column_has(column, TRAIT_LISTED) &&
               (family_is_text(column->family) || column->family == FAMILY_BINARY ||
                column->family >= FAMILY_UUID);
    }
}

/* Numbers */

static void spell_integer(Bytes bytes, const Column *column, GString *out)
{
    guint64 sign = G_GUINT64_CONSTANT(1) << (8 * bytes.size - 1);
    guint64 number = bytes_take_little(&bytes, bytes.size);
    if (number < sign || strstr(column->type, "unsigned"))
        g_string_append_printf(out, "%" G_GUINT64_FORMAT, number);
    else
        g_string_append_printf(out, "-%" G_GUINT64_FORMAT, sign - (number - sign));
}

/* Keys are matched by their text, so this follows the server: it writes the shortest digits, and an
 * exponent where those would need many zeros. `out` holds the number in normal form. */
static void add_exponent(GString *out)
{
    gsize sign = *out->str == '-';
    gsize whole = strcspn(out->str + sign, ".");
    gboolean is_integer = sign + whole == out->len;
    g_autoptr(Buffer) digits = buffer_take();
    g_string_replace(g_string_append(digits, out->str + sign), ".", "", 0);
    gsize zeros = strspn(digits->str, "0");
    int exponent = (int)whole - (int)zeros - 1;
    if (exponent >= -PLAIN_DIGITS && (exponent < PLAIN_DIGITS || !is_integer))
        return;
    g_string_erase(digits, 0, (gssize)zeros);
    while (digits->str[digits->len - 1] == '0')
        g_string_truncate(digits, digits->len - 1);
    if (digits->len > 1)
        g_string_insert_c(digits, 1, '.');
    g_string_append_printf(g_string_truncate(out, sign), "%se%d", digits->str, exponent);
}

static gboolean spell_real(Bytes bytes, GString *out)
{
    gboolean is_float = bytes.size == sizeof(float);
    union {
        guint64 bits;
        double number;
    } wide = {bytes_take_little(&bytes, bytes.size)};
    union {
        guint32 bits;
        float number;
    } narrow = {(guint32)wide.bits};
    double number = is_float ? narrow.number : wide.number;
    if (!isfinite(number))
        return FALSE;
    number_normalize_double(number, out);
    add_exponent(out);
    return TRUE;
}

static void take_digits(Bytes *bytes, guint count, GString *out)
{
    if (count > 0)
        g_string_append_printf(out, "%0*" G_GUINT64_FORMAT, (int)count,
                               bytes_take_big(bytes, binlog_measure_digits(count)));
}

/* Nine digits take four bytes, counted outwards from the point. The first bit is set in a positive
 * number, and a negative one has all its bits inverted. */
static gboolean spell_decimal(Bytes bytes, const BinlogColumn *logged, GString *out)
{
    gboolean is_negative = (bytes.data[0] & 0x80) == 0;
    g_autofree guint8 *plain = g_memdup2(bytes.data, bytes.size);
    plain[0] ^= 0x80;
    for (gsize i = 0; is_negative && i < bytes.size; i++)
        plain[i] ^= 0xff;
    bytes.data = plain;

    guint whole = logged->precision - logged->scale;
    g_string_append_c(out, '0');
    take_digits(&bytes, whole % 9, out);
    for (guint i = 0; i < whole / 9; i++)
        take_digits(&bytes, 9, out);
    for (guint i = 0; i < logged->scale / 9; i++)
        take_digits(&bytes, 9, out);
    take_digits(&bytes, logged->scale % 9, out);
    if (out->len != logged->precision + 1)
        return FALSE;

    is_negative &= strspn(out->str, "0") < out->len;
    if (logged->scale > 0)
        g_string_insert_c(out, whole + 1, '.');
    g_string_erase(out, 0, (gssize)MIN(strspn(out->str, "0"), whole));
    g_string_prepend(out, is_negative ? "-" : "");
    return TRUE;
}

static void spell_bits(Bytes bytes, guint count, GString *out)
{
    guint64 bits = bytes_take_big(&bytes, bytes.size);
    while (count-- > 0)
        g_string_append_c(out, (bits >> count & 1) ? '1' : '0');
}

/* Dates and times */

/* The fraction is stored with an even number of digits. */
static void spell_fraction(guint64 stored, guint scale, GString *out)
{
    if (scale > 0)
        g_string_append_printf(out, ".%0*u", (int)scale, (guint)(scale % 2 ? stored / 10 : stored));
}

static void spell_clock(guint64 hours, guint64 rest, GString *out)
{
    g_string_append_printf(out, "%02u:%02u:%02u", (guint)hours, (guint)(rest >> 6 & 63),
                           (guint)(rest & 63));
}

static void spell_date(guint64 year, guint64 month, guint64 day, GString *out)
{
    g_string_append_printf(out, "%04u-%02u-%02u", (guint)year, (guint)month, (guint)day);
}

static void spell_datetime(Bytes bytes, guint scale, GString *out)
{
    guint64 packed = bytes_take_big(&bytes, 5);
    guint64 months = packed >> 22 & 0x1ffff;
    spell_date(months / 13, months % 13, packed >> 17 & 31, out);
    spell_clock(packed >> 12 & 31, packed, g_string_append_c(out, ' '));
    spell_fraction(bytes_take_big(&bytes, bytes.size), scale, out);
}

static void spell_timestamp(Bytes bytes, guint scale, GString *out)
{
    guint64 seconds = bytes_take_big(&bytes, 4);
    guint64 fraction = bytes_take_big(&bytes, bytes.size);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)seconds);
    g_autofree char *text = g_date_time_format(time, "%Y-%m-%d %H:%M:%S");
    g_string_append(out, seconds > 0 || fraction > 0 ? text : "0000-00-00 00:00:00");
    spell_fraction(fraction, scale, out);
}

/* All the bytes, those of the fraction included, are one number with an offset of half its
 * range. */
static void spell_time(Bytes bytes, guint scale, GString *out)
{
    guint fraction_bits = 8 * ((MIN(scale, 6) + 1) / 2);
    guint64 zero = G_GUINT64_CONSTANT(1) << (23 + fraction_bits);
    guint64 stored = bytes_take_big(&bytes, bytes.size);
    guint64 magnitude = stored < zero ? zero - stored : stored - zero;
    guint64 clock = magnitude >> fraction_bits;
    spell_clock(clock >> 12, clock, g_string_append(out, stored < zero ? "-" : ""));
    spell_fraction(magnitude - (clock << fraction_bits), scale, out);
}

/* Strings */

/* Appends the next label of a type such as enum('a','it''s'). Returns where it ends, or NULL. */
static const char *take_label(const char *at, GString *out)
{
    static const char letters[] = "nr0Z";
    static const char escaped[] = "\n\r\0\032";
    if (!(at = strchr(at, '\'')))
        return NULL;
    for (at++; *at != '\'' || *++at == '\''; at++) {
        const char *letter = *at == '\\' && *++at ? strchr(letters, *at) : NULL;
        if (!*at)
            return NULL;
        g_string_append_c(out, letter ? escaped[letter - letters] : *at);
    }
    return at;
}

/* The catalog shows a character of four bytes as a question mark. */
static gboolean spell_labels(Bytes bytes, gboolean is_set, const Column *column, GString *out)
{
    guint64 rest = bytes_take_little(&bytes, bytes.size);
    g_autoptr(Buffer) label = buffer_take();
    for (const char *at = column->type; rest > 0; rest = is_set ? rest >> 1 : rest - 1) {
        if (!(at = take_label(at, g_string_truncate(label, 0))))
            return FALSE;
        if (is_set ? (rest & 1) == 0 : rest > 1)
            continue;
        if (strchr(label->str, '?') || (is_set && label->len == 0))
            return FALSE;
        g_string_append_len(text_separate(out, ","), label->str, (gssize)label->len);
    }
    return column->charset != NULL;
}

static gboolean spell_text(Bytes bytes, const char *charset, const gunichar *characters,
                           GString *out)
{
    static const char *const wide[][2] = {
        {"ucs2", "UCS-2BE"}, {"utf16", "UTF-16BE"}, {"utf16le", "UTF-16LE"}, {"utf32", "UTF-32BE"}};
    const char *text = (const char *)bytes.data;
    for (guint i = 0; i < G_N_ELEMENTS(wide); i++) {
        if (!g_str_equal(charset, wide[i][0]))
            continue;
        gsize length = 0;
        g_autofree char *converted =
            g_convert(text, (gssize)bytes.size, "UTF-8", wide[i][1], NULL, &length, NULL);
        g_string_append_len(out, converted ? converted : "", converted ? (gssize)length : 0);
        return converted != NULL;
    }
    if (g_str_has_prefix(charset, "utf8")) {
        g_string_append_len(out, text, (gssize)bytes.size);
        return TRUE;
    }

    /* The remaining character sets of several bytes agree with ASCII, but for the backslash. */
    for (gsize i = 0; i < bytes.size; i++) {
        guint8 byte = bytes.data[i];
        gunichar character = characters ? characters[byte] : byte;
        if (characters ? byte != 0 && character == 0 : byte >= 0x80 || byte == '\\')
            return FALSE;
        g_string_append_unichar(out, character);
    }
    return TRUE;
}

/* The log drops the zeros that pad a value of fixed length. */
static gboolean pad(GString *out, Bytes bytes, gint64 length)
{
    g_string_append_len(out, (const char *)bytes.data, (gssize)bytes.size);
    while ((gint64)out->len < length)
        g_string_append_c(out, '\0');
    return (gint64)out->len == length;
}

static gboolean spell_uuid(Bytes bytes, GString *out)
{
    g_autoptr(Buffer) raw = buffer_take();
    if (!pad(raw, bytes, 16))
        return FALSE;
    text_append_hex(out, raw->str, raw->len);
    for (gssize place = 20; place >= 8; place -= 4)
        g_string_insert_c(out, place, '-');
    return TRUE;
}

/* MariaDB also shortens a single group of zeros, and inet_ntop() does not. */
static gboolean spell_address(Bytes bytes, int family, GString *out)
{
    g_autoptr(Buffer) raw = buffer_take();
    char text[INET6_ADDRSTRLEN];
    if (!pad(raw, bytes, family == AF_INET ? 4 : 16) ||
        !inet_ntop(family, raw->str, text, sizeof text))
        return FALSE;
    g_string_append(out, text);
    return family == AF_INET || strstr(text, "::") ||
           !(strstr(text, ":0:") || g_str_has_prefix(text, "0:") || g_str_has_suffix(text, ":0"));
}

static gboolean spell_string(Bytes bytes, const Column *column, const gunichar *characters,
                             GString *out)
{
    if (column->family == FAMILY_UUID)
        return spell_uuid(bytes, out);
    if (g_str_equal(column->type, "inet4") || g_str_equal(column->type, "inet6"))
        return spell_address(bytes, g_str_equal(column->type, "inet4") ? AF_INET : AF_INET6, out);
    if (column->family == FAMILY_BINARY)
        return pad(out, bytes,
                   column_has(column, TRAIT_FIXED) ? column->length : (gint64)bytes.size);
    if (!column->charset || !spell_text(bytes, column->charset, characters, out))
        return FALSE;
    while (column->family == FAMILY_CHAR && out->len > 0 && out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    return TRUE;
}

static gboolean spell(const BinlogColumn *logged, Bytes bytes, const Column *column,
                      const gunichar *characters, GString *out)
{
    switch (logged->type) {
    case BINLOG_TINY:
    case BINLOG_SHORT:
    case BINLOG_INT24:
    case BINLOG_LONG:
    case BINLOG_LONGLONG:
        spell_integer(bytes, column, out);
        return TRUE;
    case BINLOG_YEAR:
        g_string_append_printf(out, "%d", bytes.data[0] ? 1900 + bytes.data[0] : 0);
        return TRUE;
    case BINLOG_FLOAT:
    case BINLOG_DOUBLE:
        return spell_real(bytes, out);
    case BINLOG_DECIMAL:
        return spell_decimal(bytes, logged, out);
    case BINLOG_BIT:
        spell_bits(bytes, logged->precision, out);
        return TRUE;
    case BINLOG_DATE: {
        guint64 packed = bytes_take_little(&bytes, 3);
        spell_date(packed >> 9, packed >> 5 & 15, packed & 31, out);
        return TRUE;
    }
    case BINLOG_DATETIME:
        spell_datetime(bytes, logged->scale, out);
        return TRUE;
    case BINLOG_TIMESTAMP:
        spell_timestamp(bytes, logged->scale, out);
        return TRUE;
    case BINLOG_TIME:
        spell_time(bytes, logged->scale, out);
        return TRUE;
    case BINLOG_ENUM:
    case BINLOG_SET:
        return spell_labels(bytes, logged->type == BINLOG_SET, column, out);
    case BINLOG_JSON:
    case BINLOG_BLOB_COMPRESSED:
    case BINLOG_VARCHAR_COMPRESSED:
        return FALSE;
    default:
        return spell_string(bytes, column, characters, out);
    }
}

Value binlog_value_decode(const BinlogColumn *logged, const BinlogCell *cell, const Column *column,
                          const gunichar *characters, GStringChunk *texts)
{
    if (cell->state == BINLOG_CELL_NULL)
        return VALUE_OF_NULL;
    g_autoptr(Buffer) text = buffer_take();
    if (cell->state != BINLOG_CELL_SET || !spell(logged, cell->bytes, column, characters, text))
        return VALUE_OF_ABSENT;
    Value value = {VALUE_TEXT, text->len,
                   g_string_chunk_insert_len(texts, text->str, (gssize)text->len)};
    clause_type_cell(column, &value);
    return value;
}
