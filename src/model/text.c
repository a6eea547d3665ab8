#include "model/text.h"

#include <string.h>

void text_append_hex(GString *out, const char *bytes, gsize length)
{
    static const char digits[] = "0123456789abcdef";
    gsize start = out->len;
    g_string_set_size(out, start + 2 * length);
    for (gsize i = 0; i < length; i++) {
        out->str[start + 2 * i] = digits[(guchar)bytes[i] >> 4];
        out->str[start + 2 * i + 1] = digits[(guchar)bytes[i] & 15];
    }
}

/* The size of the character at `at` if it can be shown as it is, else 0. */
static gsize printable_size(const char *at, gsize left)
{
    if ((guchar)*at < 0x80)
        return g_ascii_isprint(*at) ? 1 : 0;
    gunichar c = g_utf8_get_char_validated(at, (gssize)MIN(left, 4));
    gboolean reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    if (c > 0x10ffff || g_unichar_iscntrl(c) || reorders)
        return 0;
    return (gsize)(g_utf8_next_char(at) - at);
}

void text_append_printable(GString *out, const char *bytes, gsize length)
{
    for (gsize i = 0; i < length;) {
        gsize size = printable_size(bytes + i, length - i);
        if (size > 0)
            g_string_append_len(out, bytes + i, (gssize)size);
        else if (bytes[i] == '\n')
            g_string_append(out, "\\n");
        else if (bytes[i] == '\r')
            g_string_append(out, "\\r");
        else if (bytes[i] == '\t')
            g_string_append(out, "\\t");
        else
            g_string_append_printf(out, "\\x%02x", (guchar)bytes[i]);
        i += MAX(size, 1);
    }
}

char *text_printable(const char *text)
{
    GString *out = g_string_new(NULL);
    text_append_printable(out, text, strlen(text));
    return g_string_free(out, FALSE);
}

gboolean text_is_utf8(const char *bytes, gsize length)
{
    const char *end = bytes + length;
    const char *stop = NULL;
    while (!g_utf8_validate_len(bytes, (gsize)(end - bytes), &stop)) {
        if (*stop != '\0')
            return FALSE;
        bytes = stop + 1;
    }
    return TRUE;
}

int text_compare(const char *a, gsize a_length, const char *b, gsize b_length)
{
    int order = memcmp(a, b, MIN(a_length, b_length));
    return order ? order : (a_length > b_length) - (a_length < b_length);
}

void text_join(GString *list, const char *separator, const char *item)
{
    if (list->len > 0)
        g_string_append(list, separator);
    g_string_append(list, item);
}

const char *text_plural(guint64 count)
{
    return count == 1 ? "" : "s";
}

static gboolean equal_but_for_case(const char *a, const char *b)
{
    if (g_str_is_ascii(a) || !g_utf8_validate(a, -1, NULL) || !g_utf8_validate(b, -1, NULL))
        return g_ascii_strcasecmp(a, b) == 0;
    g_autofree char *folded_a = g_utf8_casefold(a, -1);
    g_autofree char *folded_b = g_utf8_casefold(b, -1);
    return g_str_equal(folded_a, folded_b);
}

int text_find_name(const char *const *names, guint count, const char *name)
{
    for (guint i = 0; i < count; i++)
        if (g_str_equal(names[i], name))
            return (int)i;

    int found = -1;
    for (guint i = 0; i < count; i++) {
        if (!equal_but_for_case(names[i], name))
            continue;
        if (found >= 0)
            return -1;
        found = (int)i;
    }
    return found;
}
