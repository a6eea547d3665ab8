#include "csv/header.h"

#include "util/error.h"
#include "util/text.h"

#include <string.h>

/* Punctuation between two digits is kept, because week_1_11 is not week_11_1. */
char *csv_fold_name(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *composed = g_utf8_normalize(valid, -1, G_NORMALIZE_ALL_COMPOSE);
    g_autofree char *folded = g_utf8_casefold(composed, -1);
    GString *bare = g_string_new(NULL);
    for (const char *at = folded; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (!g_unichar_isspace(c) && !strchr("_-.#", *at))
            g_string_append_unichar(bare, c);
        else if (at > folded && g_ascii_isdigit(at[-1]) && g_ascii_isdigit(at[1]))
            g_string_append_c(bare, '_');
    }
    return g_string_free(bare, FALSE);
}

gsize csv_take_line(const char **at, const char *end)
{
    const char *start = *at;
    const char *stop = start;
    while (stop < end && *stop != '\r' && *stop != '\n')
        stop++;
    *at = stop + (stop < end);
    *at += *at < end && *stop == '\r' && **at == '\n';
    return (gsize)(stop - start);
}

static guint count_names(const GPtrArray *fields, GHashTable *known)
{
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < fields->len; i++) {
        g_autofree char *folded = csv_fold_name(fields->pdata[i]);
        gpointer name = *folded ? g_hash_table_lookup(known, folded) : NULL;
        if (name)
            g_hash_table_add(found, name);
    }
    return g_hash_table_size(found);
}

/* A header that has a space after every separator, as in "id, name", was typed by hand. Such spaces
 * are then no part of the values either. */
static gboolean has_spaced_separators(const char *line, gsize length, char separator)
{
    guint separators = 0;
    guint spaced = 0;
    for (gsize i = 0; i + 1 < length; i++) {
        separators += line[i] == separator;
        spaced += line[i] == separator && line[i + 1] == ' ';
    }
    return separator != ' ' && separators > 0 && spaced == separators;
}

static gboolean fail_to_find(const GString *head, const CsvFormat *format, const GPtrArray *names,
                             GError **error)
{
    const char *at = head->str;
    if (strspn(head->str, " \t\r\n") == head->len)
        return error_set(error, ERROR_DATA, "it is empty, and so has no header");
    if (!g_utf8_validate_len(head->str, csv_take_line(&at, head->str + head->len), NULL)) {
        error_set(error, ERROR_DATA, "line 1, column 1: the text is not valid %s",
                  format->encoding ? format->encoding : "UTF-8");
        return error_set_hint(error, "name the file's encoding with the parameter encoding=, such "
                                     "as utf-16 or windows-1252");
    }
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        text_join(list, ", ", names->pdata[i]);
    if (format->header_line)
        error_set(error, ERROR_DATA, "line %u is no header", format->header_line);
    else
        error_set(error, ERROR_DATA, "none of its first %d lines is a header",
                  CSV_MOST_TITLE_LINES);
    error_set_detail(error, "a header names some of the columns %s", list->str);
    return error_set_hint(error, "add a header, pair other names with --map-column, or use the "
                                 "parameters separator= and header=LINE");
}

gboolean csv_header_find(CsvHeader *header, const GString *head, const CsvFormat *format,
                         char usual, const GPtrArray *names, GError **error)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < names->len; i++)
        g_hash_table_add(known, csv_fold_name(names->pdata[i]));
    const char given[] = {format->separator, '\0'};
    const char common[] = {usual, ',', ';', '\t', '|', '\0'};
    guint last_line = format->header_line ? format->header_line : CSV_MOST_TITLE_LINES + 1;

    guint best = 0;
    const char *end = head->str + head->len;
    const char *next = head->str;
    for (guint line = 1; line <= last_line && next < end && best < g_hash_table_size(known);
         line++) {
        const char *text = next;
        gsize length = csv_take_line(&next, end);
        for (const char *separator = *given ? given : common;
             *separator && line >= format->header_line; separator++) {
            CsvSyntax syntax = {.separator = *separator, .quote = format->quote};
            g_autoptr(GPtrArray) fields = csv_split_line(syntax, text, length);
            guint score = count_names(fields, known);
            if (score <= best)
                continue;
            best = score;
            syntax.trims = has_spaced_separators(text, length, *separator);
            *header = (CsvHeader){line, (gsize)(text - head->str), syntax};
        }
    }
    return best > 0 || fail_to_find(head, format, names, error);
}
