#include "csv/values.h"

#include "csv/datetime.h"
#include "csv/number.h"
#include "types/convert.h"
#include "types/json.h"
#include "types/number.h"
#include "util/buffer.h"
#include "util/error.h"
#include "util/text.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char DECIMAL_HINT[] = "name the decimal mark: decimal=point or decimal=comma";
static const char DATE_HINT[] = "name the order with a parameter such as date-format=DD/MM/YYYY or "
                                "date-format=MM/DD/YY";

/* Things that show how the file is written. The first field to show each is remembered. */
typedef enum {
    SIGN_DECIMAL_POINT,
    SIGN_DECIMAL_COMMA,
    SIGN_POINT_OR_THOUSANDS,
    SIGN_DAY_FIRST,
    SIGN_MONTH_FIRST,
    SIGN_CRLF_IN_FIELD, /* in a row that also ends so */
    SIGN_LF_IN_FIELD,
    SIGNS
} Sign;

struct CsvValues {
    const CsvColumns *columns;
    const CsvFormat *format;
    const CsvExpectation *expectation;
    CsvSyntax syntax;
    GPtrArray *buffers;  /* a GString for each column */
    char *places[SIGNS]; /* such as: line 7, column "price": '1.234' */
};

/* One field that is being read. */
typedef struct {
    CsvValues *values;
    const CsvRecord *record;
    const CsvColumn *column;
    CsvField *field;
    GString *buffer;
    Value value;
} Reading;

static void buffer_free(gpointer buffer)
{
    g_string_free(buffer, TRUE);
}

CsvValues *csv_values_new(const CsvColumns *columns, const CsvFormat *format, CsvSyntax syntax,
                          const CsvExpectation *expectation)
{
    CsvValues *values = g_new(CsvValues, 1);
    *values = (CsvValues){
        columns, format, expectation, syntax, g_ptr_array_new_with_free_func(buffer_free), {NULL}};
    for (guint i = 0; i < columns->all->len; i++)
        g_ptr_array_add(values->buffers, g_string_new(NULL));
    return values;
}

void csv_values_free(CsvValues *values)
{
    for (Sign sign = 0; sign < SIGNS; sign++)
        g_free(values->places[sign]);
    g_ptr_array_unref(values->buffers);
    g_free(values);
}

/* Messages */

static char *describe_place(const Reading *reading)
{
    GString *place = g_string_new(NULL);
    g_string_printf(place, "line %" G_GUINT64_FORMAT ", column \"%s\": ", reading->record->line,
                    reading->column->own->name);
    if (reading->column->is_secret)
        g_string_append(place, "the value");
    else
        value_describe(&(Value){VALUE_TEXT, reading->field->length, reading->field->text}, place);
    return g_string_free(place, FALSE);
}

static gboolean fail_at(const char *place, const char *problem, const char *hint, GError **error)
{
    error_set(error, ERROR_DATA, "%s %s", place, problem);
    return hint ? error_set_hint(error, "%s", hint) : FALSE;
}

static gboolean fail(const Reading *reading, const char *problem, const char *hint, GError **error)
{
    g_autofree char *place = describe_place(reading);
    return fail_at(place, problem, hint, error);
}

static gboolean fail_for_type(const Reading *reading, const char *hint, GError **error)
{
    const char *text = reading->field->text;
    g_autofree char *problem =
        g_strconcat("is not of the type ", reading->column->other->type, NULL);
    g_autofree char *null_hint =
        g_strdup_printf("if that stands for NULL, use the parameter null=%s", text);
    gboolean may_mean_null = !reading->column->is_secret &&
                             g_regex_match_simple("^(\\\\N|null|none|nil|#?n/?a|-)$", text,
                                                  G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return fail(reading, problem, may_mean_null ? null_hint : hint, error);
}

static void note(const Reading *reading, Sign sign)
{
    if (!reading->values->places[sign])
        reading->values->places[sign] = describe_place(reading);
}

static gboolean set_value(Reading *reading, ValueType type)
{
    reading->value = (Value){type, reading->buffer->len, reading->buffer->str};
    return TRUE;
}

/* Numbers */

static gboolean read_truth(Reading *reading, guint word_count)
{
    static const char *const words[] = {"false", "true", "0",  "1",   "f",   "t",
                                        "n",     "y",    "no", "yes", "off", "on"};
    for (guint i = 0; i < MIN(word_count, G_N_ELEMENTS(words)); i++) {
        if (g_ascii_strcasecmp(reading->field->text, words[i]) == 0) {
            reading->value = (Value){VALUE_INTEGER, 1, i % 2 ? "1" : "0"};
            return TRUE;
        }
    }
    return FALSE;
}

/* A float is rounded as its column would round it. SQLite cannot keep NaN as a number. */
static gboolean round_to_real(Reading *reading, GError **error)
{
    const char *text = reading->buffer->str;
    double number =
        reading->column->other->family == FAMILY_FLOAT ? strtof(text, NULL) : strtod(text, NULL);
    if (isinf(number) && number_is_finite(text))
        return fail_for_type(reading, NULL, error);
    if (isnan(number))
        return set_value(reading, VALUE_TEXT);
    number_spell_double(number, g_string_truncate(reading->buffer, 0));
    return set_value(reading, VALUE_REAL);
}

/* A spreadsheet shows a long number as 1.23457E+15, and saves it so. */
static gboolean keep_exact(Reading *reading, GError **error)
{
    const CsvColumn *column = reading->column;
    GString *number = reading->buffer;
    const char *exponent = strpbrk(reading->field->text, "eE");
    gint64 integer = 0;
    if (exponent && exponent[1] != '-' && !column_has(column->other, TRAIT_DYNAMIC))
        return fail(reading, "has an exponent, and may have lost digits",
                    "save the column with all its digits", error);
    if (g_str_equal(number->str, "-0"))
        g_string_erase(number, 0, 1);
    if (column->own->family == FAMILY_INTEGER)
        return number_to_int64(number->str, &integer) ? set_value(reading, VALUE_INTEGER)
                                                      : fail_for_type(reading, NULL, error);
    if (column->other->family == FAMILY_INTEGER && number->str[strspn(number->str, "-0123456789")])
        return fail_for_type(reading, NULL, error);
    return set_value(reading, VALUE_TEXT);
}

static gboolean is_plain_integer(const CsvField *field)
{
    gsize digits = 0;
    while (g_ascii_isdigit(field->text[digits]))
        digits++;
    return digits == field->length && digits > 0 && digits < 19 &&
           (*field->text != '0' || digits == 1);
}

/* Engines without a boolean type keep TRUE and FALSE in integer columns. */
static gboolean read_number(Reading *reading, GError **error)
{
    const CsvField *field = reading->field;
    gboolean is_integer = reading->column->other->family == FAMILY_INTEGER;
    DecimalMark mark = MARK_UNSEEN;
    if (reading->column->own->family == FAMILY_INTEGER && is_plain_integer(field)) {
        reading->value.type = VALUE_INTEGER;
        return TRUE;
    }
    if (!csv_number_read(field->text, field->length, reading->values->format->decimal, &mark,
                         reading->buffer))
        return (is_integer && read_truth(reading, 2)) || fail_for_type(reading, NULL, error);
    if (mark == MARK_COMMA_OR_THOUSANDS || (mark == MARK_POINT_OR_THOUSANDS && is_integer))
        return fail(reading, "is ambiguous", DECIMAL_HINT, error);
    if (mark == MARK_POINT_OR_THOUSANDS)
        note(reading, SIGN_POINT_OR_THOUSANDS);
    else if (mark != MARK_UNSEEN)
        note(reading, mark == MARK_POINT ? SIGN_DECIMAL_POINT : SIGN_DECIMAL_COMMA);
    return reading->column->own->family == FAMILY_DOUBLE ? round_to_real(reading, error)
                                                         : keep_exact(reading, error);
}

/* Dates and times */

static gboolean read_timestamp(Reading *reading, GError **error)
{
    const CsvField *field = reading->field;
    const Column *other = reading->column->other;
    DateTime datetime;
    DateSpelling spelling;
    if (!csv_timestamp_read(field->text, field->length, reading->values->format, &datetime,
                            &spelling)) {
        if (spelling.is_ambiguous)
            return fail(reading, "is ambiguous", DATE_HINT, error);
        return (column_has(other, TRAIT_INFINITY) &&
                g_str_equal(field->text + (*field->text == '-'), "infinity")) ||
               fail_for_type(reading, NULL, error);
    }
    if (reading->values->expectation->looseness->zero_dates_as_null && datetime.year == 0 &&
        datetime.month == 0 && datetime.day == 0) {
        reading->value = VALUE_OF_NULL;
        return TRUE;
    }
    if ((!datetime_is_on_calendar(&datetime) &&
         (!column_has(other, TRAIT_ANY_DAY | TRAIT_DYNAMIC) || datetime.month > 12 ||
          datetime.day > 31)) ||
        (other->family == FAMILY_DATE && datetime.nanoseconds > 0 &&
         !column_has(other, TRAIT_DYNAMIC)))
        return fail_for_type(reading, NULL, error);
    if (spelling.has_zone && reading->values->expectation->has_time_zone)
        return fail(reading, "has a zone of its own",
                    "leave out the option for the file's time zone", error);
    if (spelling.order)
        note(reading, spelling.order == DATE_ORDER_DMY ? SIGN_DAY_FIRST : SIGN_MONTH_FIRST);
    datetime_write(&datetime, other->family == FAMILY_DATE, reading->buffer);
    return set_value(reading, VALUE_TEXT);
}

static gboolean read_time(Reading *reading, GError **error)
{
    DateTime datetime;
    if (!csv_time_read(reading->field->text, &datetime))
        return fail_for_type(reading, NULL, error);
    datetime_write(&datetime, FALSE, reading->buffer);
    return set_value(reading, VALUE_TEXT);
}

/* Other types */

static gboolean read_binary(Reading *reading, GError **error)
{
    const CsvField *field = reading->field;
    if (field->length > 0 &&
        (!(g_str_has_prefix(field->text, "\\x") || g_str_has_prefix(field->text, "0x")) ||
         field->length % 2 || field->text[2 + strspn(field->text + 2, "0123456789abcdefABCDEF")]))
        return fail_for_type(reading, "write bytes as \\x and their hex digits", error);
    gsize digits = MAX(field->length, 2) - 2;
    g_string_set_size(reading->buffer, digits / 2);
    text_decode_hex(reading->buffer->str, field->text + field->length - digits, digits);
    return set_value(reading, VALUE_BLOB);
}

/* A UUID may be in braces, and may lack its hyphens. */
static gboolean read_uuid(Reading *reading, GError **error)
{
    g_autoptr(Buffer) bytes = buffer_take();
    for (const char *at = reading->field->text; *at; at++)
        if (!strchr("{-}", *at))
            g_string_append_c(bytes, *at);
    if (bytes->len != 32 || strspn(bytes->str, "0123456789abcdefABCDEF") != bytes->len)
        return fail_for_type(reading, NULL, error);
    Value value = {VALUE_BLOB, text_decode_hex(bytes->str, bytes->str, bytes->len), bytes->str};
    comparison_normalize(COMPARE_UUID, FAMILY_UUID, &value, reading->buffer);
    return set_value(reading, VALUE_TEXT);
}

/* A document that repeats a key has no normal form, but is JSON all the same. */
static gboolean read_json(const Reading *reading, GError **error)
{
    const Value *value = &reading->value;
    if (json_normalize(value->data, value->length, reading->buffer, NULL))
        return TRUE;
    json_t *document = json_loadb(value->data, value->length, JSON_DECODE_ANY, NULL);
    json_decref(document);
    return document || fail_for_type(reading, NULL, error);
}

static void trim_end(CsvField *field, const char *blanks)
{
    while (field->length > 0 && strchr(blanks, field->text[field->length - 1]))
        field->text[--field->length] = '\0';
}

static void trim(CsvField *field)
{
    trim_end(field, " \t");
    for (; *field->text == ' ' || *field->text == '\t'; field->text++)
        field->length--;
}

/* When git or an editor turns a file's line ends into CR LF, it also turns those within fields. */
static void handle_line_breaks(const Reading *reading)
{
    CsvField *field = reading->field;
    Doubt doubt = reading->values->format->carriage_returns;
    gsize kept = 0;
    for (gsize i = 0; i <= field->length; i++) {
        gboolean is_crlf = i > 0 && field->text[i] == '\n' && field->text[i - 1] == '\r';
        if (field->text[i] == '\n' && !doubt && (!is_crlf || reading->record->ends_in_cr))
            note(reading, is_crlf ? SIGN_CRLF_IN_FIELD : SIGN_LF_IN_FIELD);
        kept -= is_crlf && doubt == DOUBT_DROP;
        field->text[kept++] = field->text[i];
    }
    field->length = kept - 1;
}

/* A field */

static gboolean read_by_type(Reading *reading, GError **error)
{
    switch (reading->column->own->family) {
    case FAMILY_BOOLEAN:
        return read_truth(reading, G_MAXUINT) || fail_for_type(reading, NULL, error);
    case FAMILY_INTEGER:
    case FAMILY_DECIMAL:
    case FAMILY_DOUBLE:
        return read_number(reading, error);
    case FAMILY_DATE:
    case FAMILY_TIMESTAMP:
        return read_timestamp(reading, error);
    case FAMILY_TIME:
        return read_time(reading, error);
    case FAMILY_BINARY:
        return read_binary(reading, error);
    case FAMILY_UUID:
        return read_uuid(reading, error);
    case FAMILY_JSON:
        return read_json(reading, error);
    default:
        return TRUE;
    }
}

/* Programs that quote every field write "" for a missing number or date, which can only be NULL. */
static gboolean is_null(const Reading *reading)
{
    const CsvField *field = reading->field;
    const char *null = reading->values->format->null;
    Family family = reading->column->own->family;
    if (field->length == 0 && !family_is_text(family) && family != FAMILY_BINARY)
        return TRUE;
    return !field->is_quoted && *field->text == *null && g_str_equal(field->text, null);
}

static gboolean read_null(Reading *reading, GError **error)
{
    const CsvColumn *column = reading->column;
    gboolean is_forbidden =
        column->other && !column->is_secret && !column_has(column->other, TRAIT_NULLABLE) &&
        reading->values->expectation->for_repair && !column_has(column->other, TRAIT_GENERATED);
    gboolean is_key = !column_has(column->own, TRAIT_NULLABLE);
    reading->value = VALUE_OF_NULL;
    if (!is_key && !is_forbidden)
        return TRUE;
    error_set(error, ERROR_DATA, "line %" G_GUINT64_FORMAT ", column \"%s\": %s cannot be NULL",
              reading->record->line, column->own->name, is_key ? "a key" : "the target's column");
    return family_is_text(column->own->family) &&
           error_set_hint(error, "write an empty text as \"\", or make every empty field one with "
                                 "the parameter null=NULL");
}

/* A repair would find this out too, but without the line, and a bulk copy only after it has begun.
 */
static gboolean check_storable(const Reading *reading, GError **error)
{
    const CsvColumn *column = reading->column;
    g_autoptr(Buffer) buffer = buffer_take();
    Value stored;
    const char *reason =
        column_pair_convert(&column->pair, TARGET, &reading->value, buffer, &stored);
    if (!reason)
        return TRUE;
    g_autofree char *problem =
        g_strdup_printf("cannot be stored: the target's %s %s", column->other->type, reason);
    return fail(reading, problem, NULL, error);
}

static gboolean read_field(Reading *reading, GError **error)
{
    const CsvColumn *column = reading->column;
    CsvField *field = reading->field;
    if (!reading->record->is_plain && memchr(field->text, '\n', field->length))
        handle_line_breaks(reading);
    if (!family_is_text(column->own->family) && column->own->family != FAMILY_JSON)
        trim(field);
    if (is_null(reading))
        return read_null(reading, error);
    if (column->own->family == FAMILY_CHAR)
        trim_end(field, " ");
    reading->value = (Value){VALUE_TEXT, field->length, field->text};
    return read_by_type(reading, error) &&
           (!reading->values->expectation->for_repair || !column->other || column->is_secret ||
            column_has(column->other, TRAIT_GENERATED) || column->pair.comparison == COMPARE_NONE ||
            check_storable(reading, error));
}

gboolean csv_check_encoding(const CsvRecord *record, guint position, const char *column,
                            const CsvFormat *format, GError **error)
{
    const CsvField *field = &record->fields[position];
    if (g_utf8_validate_len(field->text, field->length, NULL))
        return TRUE;
    g_autofree char *place =
        column ? g_strdup_printf("\"%s\"", column) : g_strdup_printf("%u", position + 1);
    error_set(error, ERROR_DATA, "line %" G_GUINT64_FORMAT ", column %s: the text is not valid %s",
              record->line, place, format->encoding ? format->encoding : "UTF-8");
    return error_set_hint(error, "name the file's encoding with a parameter such as "
                                 "encoding=windows-1252 or encoding=utf-16");
}

gboolean csv_values_read(CsvValues *values, const CsvRecord *record, Value *cells, GError **error)
{
    for (guint i = 0; i < record->count; i++) {
        const CsvColumn *column = csv_column_at(values->columns, i);
        Reading reading = {
            values, record, column, &record->fields[i], values->buffers->pdata[i], VALUE_OF_NULL};
        const char *text = reading.field->text;
        if (!column->own && text[strspn(text, column->numbers_rows ? " 0123456789" : " ")])
            return error_set(error, ERROR_DATA,
                             "line %" G_GUINT64_FORMAT ", column %u: there is a value, but the "
                             "header gives the column no name",
                             record->line, i + 1);
        if (!column->own)
            continue;
        if (reading.buffer->len > 0)
            g_string_truncate(reading.buffer, 0);
        if ((!record->is_plain &&
             !csv_check_encoding(record, i, column->own->name, values->format, error)) ||
            !read_field(&reading, error))
            return FALSE;
        *cells++ = reading.value;
    }
    return TRUE;
}

static gboolean fail_for_conflict(const char *first, const char *second, const char *hint,
                                  GError **error)
{
    fail_at(first, "is not written like another value", hint, error);
    return error_set_detail(error, "the other is in %s", second);
}

/* Spreadsheets separate fields with semicolons where the decimal mark is a comma. */
gboolean csv_values_finish(const CsvValues *values, GError **error)
{
    char *const *places = values->places;
    gboolean suggests_comma = places[SIGN_DECIMAL_COMMA] ||
                              (values->syntax.separator == ';' && !places[SIGN_DECIMAL_POINT]);
    if (places[SIGN_DECIMAL_POINT] && places[SIGN_DECIMAL_COMMA])
        return fail_for_conflict(places[SIGN_DECIMAL_COMMA], places[SIGN_DECIMAL_POINT],
                                 DECIMAL_HINT, error);
    if (places[SIGN_POINT_OR_THOUSANDS] && suggests_comma)
        return fail_at(places[SIGN_POINT_OR_THOUSANDS], "is ambiguous", DECIMAL_HINT, error);
    if (places[SIGN_DAY_FIRST] && places[SIGN_MONTH_FIRST])
        return fail_for_conflict(places[SIGN_DAY_FIRST], places[SIGN_MONTH_FIRST], DATE_HINT,
                                 error);
    if (places[SIGN_CRLF_IN_FIELD] && !places[SIGN_LF_IN_FIELD])
        return fail_at(places[SIGN_CRLF_IN_FIELD],
                       "has a carriage return, which may have been added when the file was saved",
                       "use the parameter carriage-returns=drop or carriage-returns=keep", error);
    return TRUE;
}
