#include "csv/format.h"

#include "util/error.h"

#include <string.h>

static gboolean fail(const char *parameter, const char *wanted, const char *value, GError **error)
{
    return error_set(error, ERROR_USAGE, "the parameter %s takes %s, not \"%s\"", parameter, wanted,
                     value);
}

/* A character that a shell or a URL makes hard to type also has a name. */
static gboolean read_character(const Endpoint *endpoint, const char *parameter, const char *allowed,
                               const char *wanted, char *character, GError **error)
{
    static const struct {
        const char *name;
        char character;
    } names[] = {{"tab", '\t'},      {"\\t", '\t'}, {"comma", ','}, {"point", '.'},
                 {"semicolon", ';'}, {"pipe", '|'}, {"space", ' '}};
    const char *value = endpoint_get(endpoint, parameter);
    if (!value)
        return TRUE;
    *character = '\0';
    if (strlen(value) == 1)
        *character = *value;
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strcasecmp(value, names[i].name) == 0)
            *character = names[i].character;
    return (*character && strchr(allowed, *character)) || fail(parameter, wanted, value, error);
}

static gboolean read_quote(const Endpoint *endpoint, char *quote, GError **error)
{
    if (g_strcmp0(endpoint_get(endpoint, "quote"), "none") != 0)
        return read_character(endpoint, "quote", "\"'", "\", ' or none", quote, error);
    *quote = '\0';
    return TRUE;
}

static gboolean read_doubt(const Endpoint *endpoint, const char *parameter, Doubt *doubt,
                           GError **error)
{
    const char *value = endpoint_get(endpoint, parameter);
    if (!value)
        return TRUE;
    *doubt = g_str_equal(value, "keep") ? DOUBT_KEEP : DOUBT_DROP;
    return *doubt == DOUBT_KEEP || g_str_equal(value, "drop") ||
           fail(parameter, "keep or drop", value, error);
}

/* Only the order of the parts matters, so DD/MM/YYYY, %d/%m/%Y and dmy mean the same. */
static gboolean read_date_format(CsvFormat *format, const char *value, GError **error)
{
    if (!value)
        return TRUE;
    g_autofree char *letters = g_strdelimit(g_ascii_strdown(value, -1), "b", 'm');
    gsize day = strcspn(letters, "d");
    gsize month = strcspn(letters, "m");
    gsize year = strcspn(letters, "y");
    if (year < month && month < day)
        format->date_order = DATE_ORDER_YMD;
    else if (MAX(day, month) < year)
        format->date_order = day < month ? DATE_ORDER_DMY : DATE_ORDER_MDY;
    format->has_short_years =
        strstr(value, "%y") || (strstr(letters, "yy") && !strstr(letters, "yyyy"));
    return (format->date_order && letters[MAX(day, year)]) ||
           fail("date-format", "a form such as DD/MM/YYYY or MM/DD/YY", value, error);
}

static gboolean read_header_line(CsvFormat *format, const char *value, GError **error)
{
    guint64 line = 0;
    if (value && !g_ascii_string_to_unsigned(value, 10, 1, G_MAXINT, &line, NULL))
        return fail("header", "the number of a line", value, error);
    format->header_line = (guint)line;
    return TRUE;
}

static gboolean check_encoding(const char *encoding, GError **error)
{
    g_autofree char *nothing =
        encoding ? g_convert("", 0, "UTF-8", encoding, NULL, NULL, NULL) : NULL;
    return !encoding || nothing ||
           fail("encoding", "a name that iconv --list shows, such as windows-1252", encoding,
                error);
}

gboolean csv_format_read(CsvFormat *format, const Endpoint *endpoint, GError **error)
{
    const char *null = endpoint_get(endpoint, "null");
    *format = (CsvFormat){
        .null = null ? null : "", .encoding = endpoint_get(endpoint, "encoding"), .quote = '"'};
    return check_encoding(format->encoding, error) &&
           read_character(endpoint, "separator", ",;\t|:~^! \x01\x1f",
                          "a character such as , ; | or tab", &format->separator, error) &&
           read_character(endpoint, "decimal", ".,", "point or comma", &format->decimal, error) &&
           read_quote(endpoint, &format->quote, error) &&
           read_date_format(format, endpoint_get(endpoint, "date-format"), error) &&
           read_header_line(format, endpoint_get(endpoint, "header"), error) &&
           read_doubt(endpoint, "empty-rows", &format->empty_rows, error) &&
           read_doubt(endpoint, "carriage-returns", &format->carriage_returns, error);
}
