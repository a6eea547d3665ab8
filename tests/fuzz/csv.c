/* The input is a CSV file. */
#include "csv/datetime.h"
#include "csv/number.h"
#include "csv/parser.h"
#include "target.h"
#include "types/number.h"

static void check_spellings(const CsvField *field)
{
    g_autoptr(GString) number = g_string_new(NULL);
    g_autoptr(GString) again = g_string_new(NULL);
    DecimalMark mark = MARK_UNSEEN;
    if (csv_number_read(field->text, field->length, '\0', &mark, number)) {
        g_assert_true(number_normalize(number->str, number->len, again));
        g_assert_cmpstr(again->str, ==, number->str);
    }
    DateTime datetime;
    DateSpelling spelling;
    csv_time_read(field->text, &datetime);
    for (DateOrder order = DATE_ORDER_UNKNOWN; order <= DATE_ORDER_MDY; order++) {
        CsvFormat format = {.date_order = order, .has_short_years = order == DATE_ORDER_DMY};
        if (csv_timestamp_read(field->text, field->length, &format, &datetime, &spelling))
            g_assert_false(spelling.is_ambiguous);
    }
}

static gboolean describe(CsvRecord *record, gpointer out, G_GNUC_UNUSED GError **error)
{
    g_string_append_printf(out, "\n%" G_GUINT64_FORMAT, record->line);
    for (const CsvField *field = record->fields; field < record->fields + record->count; field++) {
        g_string_append_printf(out, " %d %zu ", field->is_quoted, field->length);
        g_string_append_len(out, field->text, (gssize)field->length);
        if (g_utf8_validate_len(field->text, field->length, NULL))
            check_spellings(field);
    }
    return TRUE;
}

static GString *parse_in_blocks(const char *input, gsize length, gsize block)
{
    GString *out = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(CsvParser) parser =
        csv_parser_new((CsvSyntax){.separator = ',', .quote = '"'}, 1, describe, out);
    for (gsize at = 0; at < length && !error; at += block)
        csv_parser_feed(parser, input + at, MIN(block, length - at), &error);
    if (!error)
        csv_parser_finish(parser, &error);
    return g_string_append(out, error ? error->message : "");
}

/* The records, their lines and the errors do not depend on where the blocks end. */
void fuzz_one(const char *input, gsize length)
{
    g_autoptr(GString) whole = parse_in_blocks(input, length, MAX(length, 1));
    g_autoptr(GString) bytewise = parse_in_blocks(input, length, 1);
    g_assert_true(g_string_equal(whole, bytewise));
}
