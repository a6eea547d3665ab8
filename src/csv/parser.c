#include "csv/parser.h"

#include "util/error.h"

#include <csv.h>
#include <string.h>

enum {
    GROWTH_BYTES = 1 << 16 /* libcsv's buffer would grow by 128 bytes at a time */
};

struct CsvParser {
    struct csv_parser library;
    CsvSyntax syntax;
    CsvRecordFunc on_record;
    gpointer data;
    GError *failure;

    /* The record that is being read. */
    guint64 line;
    GString *texts; /* its fields, each followed by a NUL */
    CsvField fields[CSV_MOST_FIELDS];
    guint count;
    gboolean has_met_quote; /* in the current field */
    gsize fed;              /* its bytes, give or take one block */
    gboolean follows_cr;
};

static int is_no_space(G_GNUC_UNUSED unsigned char c)
{
    return FALSE;
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

CsvParser *csv_parser_new(CsvSyntax syntax, guint64 first_line, CsvRecordFunc on_record,
                          gpointer data)
{
    CsvParser *parser = g_new0(CsvParser, 1);
    parser->syntax = syntax;
    parser->on_record = on_record;
    parser->data = data;
    parser->line = first_line;
    parser->texts = g_string_new(NULL);
    csv_init(&parser->library, CSV_REPALL_NL | (syntax.is_lax ? 0 : CSV_STRICT | CSV_STRICT_FINI));
    csv_set_delim(&parser->library, (guchar)syntax.separator);
    csv_set_quote(&parser->library, (guchar)syntax.quote);
    csv_set_space_func(&parser->library, syntax.trims ? is_space : is_no_space);
    return parser;
}

void csv_parser_free(CsvParser *parser)
{
    csv_free(&parser->library);
    g_string_free(parser->texts, TRUE);
    g_clear_error(&parser->failure);
    g_free(parser);
}

static void end_field(void *text, size_t length, void *data)
{
    CsvParser *parser = data;
    if (parser->failure)
        return;
    if (parser->count == CSV_MOST_FIELDS) {
        error_set(&parser->failure, ERROR_DATA,
                  "line %" G_GUINT64_FORMAT " has more than %d fields", parser->line,
                  CSV_MOST_FIELDS);
        return;
    }
    parser->fields[parser->count++] = (CsvField){NULL, length, parser->has_met_quote};
    parser->has_met_quote = FALSE;
    gsize start = parser->texts->len;
    g_string_set_size(parser->texts, start + length + 1);
    if (length > 0)
        memcpy(parser->texts->str + start, text, length);
    parser->texts->str[start + length] = '\0';
}

/* Counts the bytes that are control characters or not ASCII. Compilers vectorize this loop. */
static gsize count_unusual(const GString *texts)
{
    gsize count = 0;
    for (gsize i = 0; i < texts->len; i++)
        count += (signed char)texts->str[i] < ' ';
    return count;
}

static guint64 count_line_breaks(const GString *texts)
{
    guint64 count = 0;
    for (const char *at = texts->str; at < texts->str + texts->len; at++)
        count += *at == '\n' || (*at == '\r' && at[1] != '\n');
    return count;
}

/* libcsv reports the CR and the LF of a line's end separately. */
static void end_record(int terminator, void *data)
{
    CsvParser *parser = data;
    gboolean completes_crlf = terminator == '\n' && parser->follows_cr && parser->count == 0;
    parser->follows_cr = terminator == '\r';
    if (parser->failure || completes_crlf)
        return;

    char *text = parser->texts->str;
    for (guint i = 0; i < parser->count; text += parser->fields[i++].length + 1)
        parser->fields[i].text = text;
    CsvRecord record = {parser->line, parser->fields, parser->count,
                        count_unusual(parser->texts) == parser->count, terminator == '\r'};
    parser->line += 1 + (record.is_plain ? 0 : count_line_breaks(parser->texts));
    parser->on_record(&record, parser->data, &parser->failure);
    g_string_truncate(parser->texts, 0);
    parser->count = 0;
    parser->fed = 0;
}

static gboolean fail_in_field(const CsvParser *parser, const char *problem, const char *hint,
                              GError **error)
{
    error_set(error, ERROR_DATA, "line %" G_GUINT64_FORMAT ", column %u: %s",
              parser->line + count_line_breaks(parser->texts), parser->count + 1, problem);
    return error_set_hint(error, "%s", hint);
}

static gboolean parse_piece(CsvParser *parser, const char *text, gsize length, GError **error)
{
    parser->fed += length;
    /* The buffer of a long field doubles, so that it is copied only a few times. */
    csv_set_blk_size(&parser->library, MAX(parser->fed, GROWTH_BYTES));
    gsize parsed = csv_parse(&parser->library, text, length, end_field, end_record, parser);
    if (parser->failure)
        return error_move(error, &parser->failure);
    if (parsed < length && csv_error(&parser->library) != CSV_EPARSE)
        return error_set(error, ERROR_FILE, "%s", csv_strerror(csv_error(&parser->library)));
    if (parsed < length)
        return fail_in_field(parser, "a quote is not closed, or is in the middle of the field",
                             "put the field in quotes, and double those within it; if the file "
                             "never quotes a field, use the parameter quote=none",
                             error);
    return parser->fed <= (gsize)CSV_MOST_MEGABYTES << 20 ||
           fail_in_field(parser, "the row is longer than " G_STRINGIFY(CSV_MOST_MEGABYTES) " MB",
                         "look for a quote that is not closed", error);
}

/* The text is fed in pieces that each begin at a quote. In strict mode, a field that has any quote
 * is a quoted one. */
gboolean csv_parser_feed(CsvParser *parser, const char *text, gsize length, GError **error)
{
    for (const char *end = text + length; text < end;) {
        const char *next = memchr(text + 1, parser->syntax.quote, (gsize)(end - text - 1));
        next = next ? next : end;
        parser->has_met_quote |= *text == parser->syntax.quote;
        if (!parse_piece(parser, text, (gsize)(next - text), error))
            return FALSE;
        text = next;
    }
    return TRUE;
}

gboolean csv_parser_finish(CsvParser *parser, GError **error)
{
    if (csv_fini(&parser->library, end_field, end_record, parser) != 0)
        return fail_in_field(parser, "a quote is not closed before the end of the file",
                             "check that the file is complete", error);
    return !parser->failure || error_move(error, &parser->failure);
}

static gboolean keep_fields(CsvRecord *record, gpointer fields, G_GNUC_UNUSED GError **error)
{
    for (guint i = 0; i < record->count; i++)
        g_ptr_array_add(fields, g_strstrip(g_strdup(record->fields[i].text)));
    return TRUE;
}

GPtrArray *csv_split_line(CsvSyntax syntax, const char *line, gsize length)
{
    GPtrArray *fields = g_ptr_array_new_with_free_func(g_free);
    syntax.is_lax = TRUE;
    syntax.trims = syntax.separator != ' ';
    g_autoptr(CsvParser) parser = csv_parser_new(syntax, 1, keep_fields, fields);
    if (csv_parser_feed(parser, line, length, NULL))
        csv_parser_finish(parser, NULL);
    return fields;
}
