#include "csv/number.h"

#include "types/number.h"
#include "util/buffer.h"

#include <string.h>

static const char DIGITS[] = "0123456789";
static const char MINUS_SIGN[] = "\u2212";

static DecimalMark find_mark(const char *text)
{
    const char *point = strrchr(text, '.');
    const char *comma = strrchr(text, ',');
    if (!point && !comma)
        return MARK_UNSEEN;
    if (point && comma)
        return point > comma ? MARK_POINT : MARK_COMMA;
    const char *last = point ? point : comma;
    if (strchr(text, *last) != last) /* a mark that is repeated separates thousands */
        return point ? MARK_COMMA : MARK_POINT;
    gboolean may_be_thousands = *text != '0' && last > text && last - text <= 3 &&
                                strspn(last + 1, DIGITS) == 3 && !last[4];
    if (may_be_thousands)
        return point ? MARK_POINT_OR_THOUSANDS : MARK_COMMA_OR_THOUSANDS;
    return point ? MARK_POINT : MARK_COMMA;
}

/* Returns the length of the thousands separator at `text`, if three digits follow it; or else 0. */
static gsize measure_thousands_separator(const char *text, char decimal)
{
    static const char *const separators[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
    for (guint i = 0; *text && *text != decimal && i < G_N_ELEMENTS(separators); i++)
        if (g_str_has_prefix(text, separators[i]) &&
            strspn(text + strlen(separators[i]), DIGITS) == 3)
            return strlen(separators[i]);
    return 0;
}

/* Appends the digits before the decimal mark, and returns the rest of the text. */
static const char *copy_whole_part(const char *text, char decimal, GString *plain)
{
    gsize digits = strspn(text, DIGITS);
    gsize zeros = strspn(text, "0");
    g_string_append_len(plain, text + zeros, (gssize)(digits - zeros));
    if (zeros == digits)
        g_string_append_c(plain, '0');
    text += digits;
    for (gsize skipped = 0; zeros == 0 && digits >= 1 && digits <= 3 &&
                            (skipped = measure_thousands_separator(text, decimal));
         text += skipped + 3)
        g_string_append_len(plain, text + skipped, 3);
    return text;
}

static gboolean read_word(const char *text, gboolean is_negative, GString *out)
{
    if (g_ascii_strcasecmp(text, "inf") == 0 || g_ascii_strcasecmp(text, "infinity") == 0)
        g_string_append(out, is_negative ? "-Infinity" : "Infinity");
    else if (g_ascii_strcasecmp(text, "nan") == 0)
        g_string_append(out, "NaN");
    else
        return FALSE;
    return TRUE;
}

gboolean csv_number_read(const char *text, gsize length, char decimal, DecimalMark *mark,
                         GString *out)
{
    gboolean is_negative =
        *text == '-' || (*text == *MINUS_SIGN && g_str_has_prefix(text, MINUS_SIGN));
    const char *digits = is_negative || *text == '+' ? g_utf8_next_char(text) : text;
    *mark = decimal ? MARK_UNSEEN : find_mark(digits);
    if (!decimal)
        decimal = *mark == MARK_COMMA || *mark == MARK_COMMA_OR_THOUSANDS ? ',' : '.';
    if (g_ascii_isalpha(*digits))
        return read_word(digits, is_negative, out);
    if (decimal == '.' && number_normalize(text, length, out))
        return TRUE;
    if (!g_ascii_isdigit(digits[*digits == decimal]))
        return FALSE;

    g_autoptr(Buffer) plain = buffer_take();
    const char *rest =
        copy_whole_part(digits, decimal, g_string_append(plain, is_negative ? "-" : ""));
    if (*rest == decimal)
        g_string_append(plain, g_ascii_isdigit(*++rest) ? "." : "");
    else if (*rest && g_ascii_tolower(*rest) != 'e')
        return FALSE;
    if (*rest == '.')
        return FALSE;
    g_string_append(plain, rest);
    return number_normalize(plain->str, plain->len, out);
}
