#include "sql/literal.h"

#include "types/large-object.h"
#include "types/number.h"
#include "util/text.h"

#include <math.h>
#include <string.h>

enum {
    MAX_PIECES = 50,       /* in a concatenation; parsers limit the depth of expressions */
    LARGE_BYTES = 1 << 20, /* above this size, use the shorter base64 form */
    SAFE_DECIMALS = 4,     /* see append_exact_real() */
    TINY_SCALE_EXPONENT = 511,
};

static gboolean is_control(char c)
{
    return (guchar)c < ' ' || c == '\x7f';
}

static void append_encoded(const Dialect *dialect, const char *template, const Column *column,
                           const char *bytes, gsize length, GString *out)
{
    g_autoptr(GString) encoded = g_string_new(NULL);
    if (length > LARGE_BYTES && dialect_get(dialect, "bytes-large")) {
        g_autofree char *base64 = g_base64_encode((const guchar *)bytes, length);
        dialect_append(dialect, encoded, "bytes-large", ABOUT_NOTHING, "base64", base64, NULL);
    } else {
        g_autoptr(GString) hex = g_string_new(NULL);
        text_append_hex(hex, bytes, length);
        dialect_append(dialect, encoded, "bytes-hex", ABOUT_NOTHING, "hex", hex->str, NULL);
    }
    dialect_append(dialect, out, template, ABOUT_COLUMN(column), "encoded", encoded->str, "marked",
                   dialect_flag(length > 0 && *bytes == '\xff'), NULL);
}

/* Text */

static void append_quoted(const char *text, gsize length, GString *out)
{
    const char *end = text + length;
    g_string_append_c(out, '\'');
    for (const char *quote = NULL; (quote = memchr(text, '\'', (gsize)(end - text)));
         text = quote + 1) {
        g_string_append_len(out, text, quote + 1 - text);
        g_string_append_c(out, '\'');
    }
    g_string_append_len(out, text, end - text);
    g_string_append_c(out, '\'');
}

/* Databricks may not accept a doubled quote, and it or its clients would substitute $name, ${name}
 * and {{name}}. */
static gboolean needs_backslash(const char *text, gsize i)
{
    return text[i] == '\'' || text[i] == '$' ||
           (text[i] == '{' && i > 0 && (text[i - 1] == '$' || text[i - 1] == '{'));
}

/* Appends text with backslash escapes. Returns FALSE if the dialect's escapes cannot express it. */
static gboolean append_escaped(const Dialect *dialect, const Value *value, gboolean is_utf8,
                               GString *out)
{
    static const char specials[] = "\\\n\r\t";
    static const char letters[] = "\\nrt";
    gboolean has_hex_escapes = dialect_get(dialect, "hex-escapes") != NULL;
    gboolean escapes_quotes = dialect_get(dialect, "escapes-quotes") != NULL;
    if (!dialect_get(dialect, "literal-escaped") || (!is_utf8 && !has_hex_escapes))
        return FALSE;

    g_autoptr(GString) escaped = g_string_sized_new(value->length + 16);
    for (gsize i = 0; i < value->length; i++) {
        char c = value->data[i];
        const char *special = c ? strchr(specials, c) : NULL;
        if (special) {
            g_string_append_c(escaped, '\\');
            g_string_append_c(escaped, letters[special - specials]);
        } else if (escapes_quotes && needs_backslash(value->data, i)) {
            g_string_append_c(g_string_append_c(escaped, '\\'), c);
        } else if (c == '\'') {
            g_string_append(escaped, "''");
        } else if (!is_control(c) && (is_utf8 || (guchar)c < 0x80)) {
            g_string_append_c(escaped, c);
        } else if (has_hex_escapes) {
            g_string_append_printf(escaped, "\\x%02x", (guchar)c);
        } else {
            return FALSE;
        }
    }
    dialect_append(dialect, out, "literal-escaped", ABOUT_NOTHING, "escaped", escaped->str, NULL);
    return TRUE;
}

/* Appends ('a' || char(10) || 'b'), for dialects that have no escapes. */
static void append_pieces(const Dialect *dialect, const Value *value, GString *out)
{
    const char *end = value->data + value->length;
    g_string_append_c(out, '(');
    for (const char *at = value->data; at < end;) {
        g_string_append(out, at > value->data ? " || " : "");
        const char *start = at;
        while (at < end && !is_control(*at))
            at++;
        if (at > start) {
            append_quoted(start, (gsize)(at - start), out);
            continue;
        }
        char code[4];
        g_snprintf(code, sizeof code, "%d", *at++);
        dialect_append(dialect, out, "literal-character", ABOUT_NOTHING, "code", code, NULL);
    }
    g_string_append_c(out, ')');
}

/* Bytes that are cast to text must be in the database's encoding. */
static void append_as_bytes(const Dialect *dialect, const Column *column, const Value *value,
                            GString *out)
{
    const char *encoding = dialect_get(dialect, "cast-encoding");
    gsize length = 0;
    g_autofree char *recoded = encoding ? g_convert(value->data, (gssize)value->length, encoding,
                                                    "UTF-8", NULL, &length, NULL)
                                        : NULL;
    append_encoded(dialect, "literal-encoded", column, recoded ? recoded : value->data,
                   recoded ? length : value->length, out);
}

/* Text with no Unicode form is read as 0xFF, an encoding's name, and the raw bytes. Appends those
 * bytes with hex escapes. Returns FALSE for other text, or if the server has another encoding. */
static gboolean append_raw_text(const Dialect *dialect, const Column *column, const Value *value,
                                GString *out)
{
    if (!column || !column_has(column, TRAIT_LOSSY) || *value->data != '\xff')
        return FALSE;
    const char *encoding = dialect_get(dialect, "ambiguous-encoding");
    if (!encoding || !g_str_has_prefix(value->data + 1, encoding))
        return FALSE;
    gsize mark = 1 + strlen(encoding);
    return append_escaped(dialect, &(Value){VALUE_TEXT, value->length - mark, value->data + mark},
                          FALSE, out);
}

static void append_text(const Dialect *dialect, const Column *column, const Value *value,
                        GString *out)
{
    gsize controls = 0;
    gsize backslashes = 0;
    guchar bits = 0;
    for (gsize i = 0; i < value->length; i++) {
        controls += is_control(value->data[i]);
        backslashes += value->data[i] == '\\';
        bits |= (guchar)value->data[i];
    }
    gboolean is_utf8 = bits < 0x80 || text_is_utf8(value->data, value->length);
    gboolean is_escaped = (backslashes > 0 && dialect_get(dialect, "literal-escaped")) ||
                          (strpbrk(value->data, "'${") && dialect_get(dialect, "escapes-quotes"));

    if (is_utf8 && controls == 0 && !is_escaped)
        append_quoted(value->data, value->length, out);
    else if (is_utf8 && controls < MAX_PIECES / 2 && dialect_get(dialect, "literal-character"))
        append_pieces(dialect, value, out);
    else if (!append_raw_text(dialect, column, value, out) &&
             !append_escaped(dialect, value, is_utf8, out))
        append_as_bytes(dialect, column, value, out);
}

/* Numbers */

/* SQLite reads a decimal through long double, and rounding twice can miss by a bit. That cannot
 * happen with up to 15 digits of which 4 are decimals, nor with all 17 digits, except near the
 * bottom of the range. There the number is scaled by a power of two, which is exact. */
static void append_exact_real(const Dialect *dialect, double number, GString *out)
{
    g_autoptr(GString) spelled = g_string_new(NULL);
    number_spell_double(number, spelled);
    const char *point = strchr(spelled->str, '.');
    if (isinf(number)) {
        dialect_append(dialect, out, "literal-infinity", ABOUT_NOTHING, "negative",
                       dialect_flag(number < 0), NULL);
    } else if (point && !strchr(point, 'e') && strlen(point + 1) <= SAFE_DECIMALS &&
               spelled->len <= DBL_DIG + 1) {
        g_string_append(out, spelled->str);
    } else if (fabs(number) < 1e-280) {
        g_string_append_c(out, '(');
        append_exact_real(dialect, ldexp(number, TINY_SCALE_EXPONENT), out);
        g_string_append(out, " * ");
        append_exact_real(dialect, ldexp(1, -TINY_SCALE_EXPONENT), out);
        g_string_append_c(out, ')');
    } else {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append(out, g_ascii_formatd(digits, sizeof digits, "%.17g", number));
        g_string_append(out, strpbrk(digits, ".e") ? "" : ".0");
    }
}

static void append_number(const Dialect *dialect, const Value *value, GString *out)
{
    if (value->type == VALUE_REAL && *value->data != 'N' && dialect_get(dialect, "misreads-reals"))
        append_exact_real(dialect, g_ascii_strtod(value->data, NULL), out);
    else if (strspn(value->data, "0123456789+-.e") < value->length) /* NaN, Infinity */
        append_text(dialect, NULL, value, out);
    else if (value->type == VALUE_REAL)
        dialect_append(dialect, out, "literal-real", ABOUT_NOTHING, "digits", value->data,
                       "exponent", strchr(value->data, 'e'), NULL);
    else
        g_string_append_len(out, value->data, (gssize)value->length);
}

static void append_bare(const Dialect *dialect, const Column *column, const Value *value,
                        GString *out)
{
    if (!value_is_set(value)) {
        g_string_append(out, "NULL");
    } else if (column && column_has(column, TRAIT_LARGE_OBJECT)) {
        g_autofree char *number = g_strdup_printf("%u", large_object_parse(value).number);
        dialect_append(dialect, out, "large-object-literal", ABOUT_NOTHING, "number", number, NULL);
    } else if (value_is_number(value)) {
        append_number(dialect, value, out);
    } else if (value->type == VALUE_BLOB) {
        append_encoded(dialect, "literal-blob", column, value->data, value->length, out);
    } else {
        if (column && column->family == FAMILY_BITS)
            g_string_append_c(out, 'B');
        append_text(dialect, column, value, out);
    }
}

void literal_append(const Dialect *dialect, const Column *column, const Value *value, GString *out)
{
    if (!column || !value_is_set(value) || !dialect_get(dialect, "literal-typed") ||
        !dialect_covers(dialect, "literal-typed", column)) {
        append_bare(dialect, column, value, out);
        return;
    }
    g_autoptr(GString) bare = g_string_new(NULL);
    g_autoptr(GString) string = g_string_new(NULL);
    append_bare(dialect, column, value, bare);
    if (value->type != VALUE_BLOB)
        append_text(dialect, NULL, value, string);
    dialect_append(dialect, out, "literal-typed", ABOUT_COLUMN(column), "value", bare->str,
                   "string", string->str, "is-bc",
                   dialect_flag(g_str_has_suffix(value->data, " BC")), NULL);
}

void literal_append_operand(const Dialect *dialect, const Column *column, const Value *value,
                            GString *out)
{
    gsize start = out->len;
    literal_append(dialect, column, value, out);
    gboolean needs_collation = value->type == VALUE_TEXT && column->charset &&
                               (out->str[start] != '\'' || !g_str_is_ascii(out->str + start));
    if (!needs_collation && column->family != FAMILY_BITS)
        return;
    g_autofree char *literal = g_strdup(out->str + start);
    dialect_append(dialect, g_string_truncate(out, start), "operand", ABOUT_COLUMN(column), "value",
                   literal, NULL);
}

char *literal_of_string(const Dialect *dialect, const char *string)
{
    GString *out = g_string_new(NULL);
    literal_append(dialect, NULL, &(Value){VALUE_TEXT, strlen(string), string}, out);
    return g_string_free(out, FALSE);
}
