#include "types/comparison.h"

#include "types/datetime.h"
#include "types/json.h"
#include "types/large-object.h"
#include "types/number.h"
#include "types/set.h"
#include "util/buffer.h"
#include "util/text.h"

#include <string.h>

enum {
    UUID_BYTES = 16,
    UUID_CHARACTERS = 36
};

const char *comparison_name(Comparison comparison)
{
    static const char *const names[] = {
        [COMPARE_NONE] = "none", [COMPARE_EXACT] = "exact",   [COMPARE_NUMBER] = "number",
        [COMPARE_TEXT] = "text", [COMPARE_PADDED] = "padded", [COMPARE_BYTES] = "bytes",
        [COMPARE_DATE] = "date", [COMPARE_TIME] = "time",     [COMPARE_TIMESTAMP] = "timestamp",
        [COMPARE_UUID] = "uuid", [COMPARE_JSON] = "json",     [COMPARE_SET] = "set",
    };
    return names[comparison];
}

/* Choosing a comparison */

/* An expression of SQLite may give 12.0 for a column that stores it as 12. */
static gboolean is_computed_number(const Column *own, const Column *other)
{
    return own->family == FAMILY_ANY && column_has(own, TRAIT_RETYPED) &&
           family_is_number(other->family);
}

static gboolean spelled_alike(const Column *a, const Column *b)
{
    if (is_computed_number(a, b) || is_computed_number(b, a))
        return FALSE;
    if (column_has(a, TRAIT_DYNAMIC))
        return a->family == b->family || a->family == FAMILY_ANY || b->family == FAMILY_ANY ||
               (family_is_text(a->family) && family_is_text(b->family));
    return g_str_equal(a->variant, b->variant) && g_strcmp0(a->charset, b->charset) == 0 &&
           (g_str_equal(a->type, b->type) || a->family == FAMILY_TEXT);
}

/* Returns how a family is compared with itself, and with text. */
static Comparison comparison_of(Family family)
{
    switch (family) {
    case FAMILY_BINARY:
        return COMPARE_BYTES;
    case FAMILY_DATE:
        return COMPARE_DATE;
    case FAMILY_TIME:
        return COMPARE_TIME;
    case FAMILY_TIMESTAMP:
        return COMPARE_TIMESTAMP;
    case FAMILY_UUID:
        return COMPARE_UUID;
    case FAMILY_JSON:
        return COMPARE_JSON;
    default:
        return family_is_number(family) && family != FAMILY_BITS ? COMPARE_NUMBER : COMPARE_TEXT;
    }
}

/* Returns whether `own` refers to large objects whose contents are to be compared with `other`. */
static gboolean pairs_by_contents(const Column *own, const Column *other)
{
    return column_may_hold_large_objects(own) &&
           (other->family == FAMILY_BINARY ||
            (other->family == FAMILY_ANY && column_has(own, TRAIT_LARGE_OBJECT)));
}

/* Returns whether `own` is a date or time column of SQLite, which may hold numbers such as seconds
 * since 1970, and `other` is a column for such numbers. */
static gboolean pairs_as_number(const Column *own, const Column *other)
{
    return column_has(own, TRAIT_DYNAMIC) && own->family >= FAMILY_DATE &&
           own->family <= FAMILY_TIMESTAMP && other->family >= FAMILY_INTEGER &&
           other->family <= FAMILY_DOUBLE;
}

Comparison comparison_choose(const Column *a, const Column *b, gboolean same_engine)
{
    if (column_has_word(a, "listed-objects") || column_has_word(b, "listed-objects"))
        return COMPARE_NONE;
    if (pairs_by_contents(a, b) || pairs_by_contents(b, a))
        return COMPARE_BYTES;
    if (column_has(a, TRAIT_LARGE_OBJECT) || column_has(b, TRAIT_LARGE_OBJECT))
        return COMPARE_NONE;
    if (set_needs_comparison(a, b))
        return COMPARE_SET;
    if (same_engine && spelled_alike(a, b))
        return COMPARE_EXACT;

    Family low = MIN(a->family, b->family);
    Family high = MAX(a->family, b->family);
    if (low == FAMILY_CHAR && high == FAMILY_CHAR)
        return COMPARE_PADDED;
    if (low == FAMILY_OTHER)
        return g_str_equal(a->variant, "other.array") && g_str_equal(b->variant, a->variant)
                   ? COMPARE_TEXT
                   : COMPARE_NONE;
    if (low == high || low == FAMILY_ANY || family_is_text(low))
        return comparison_of(high);
    if (family_is_text(high))
        return comparison_of(low);
    if (family_is_number(high) || pairs_as_number(a, b) || pairs_as_number(b, a))
        return COMPARE_NUMBER;
    if (low == FAMILY_DATE && high == FAMILY_TIMESTAMP)
        return COMPARE_TIMESTAMP;
    if (low == FAMILY_BINARY && high == FAMILY_UUID)
        return COMPARE_UUID;
    return COMPARE_NONE;
}

/* Normal forms */

static gboolean normalize_bits(const Value *value, GString *out)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(value->data, 2, 0, G_MAXUINT64, &number, NULL))
        return FALSE;
    g_string_append_printf(out, "%" G_GUINT64_FORMAT, number);
    return TRUE;
}

/* A boolean column of SQLite may hold words, as some frameworks write them. */
static gboolean normalize_truth(const Value *value, GString *out)
{
    static const char *const words[] = {"f", "t", "false", "true"};
    for (guint i = 0; value->type == VALUE_TEXT && i < G_N_ELEMENTS(words); i++)
        if (value->length == strlen(words[i]) && g_ascii_strcasecmp(value->data, words[i]) == 0) {
            g_string_append_c(out, i % 2 ? '1' : '0');
            return TRUE;
        }
    return FALSE;
}

static gboolean normalize_number(Family family, const Value *value, GString *out)
{
    if (value->type == VALUE_REAL) {
        double number = g_ascii_strtod(value->data, NULL);
        /* Reading a float's shortest spelling through a double would round twice. */
        number_normalize_double(family == FAMILY_FLOAT ? strtof(value->data, NULL) : number, out);
        return TRUE;
    }
    if (value->type == VALUE_BLOB)
        return FALSE;
    if (family == FAMILY_BITS)
        return normalize_bits(value, out);
    if (family == FAMILY_BOOLEAN && normalize_truth(value, out))
        return TRUE;
    return number_normalize(value->data, value->length, out);
}

static gboolean normalize_uuid(const Value *value, GString *out)
{
    if (value->type == VALUE_BLOB && value->length == UUID_BYTES) {
        for (gsize i = 0; i < UUID_BYTES; i++) {
            g_string_append(out, i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "");
            text_append_hex(out, value->data + i, 1);
        }
        return TRUE;
    }
    if (value->type != VALUE_TEXT || value->length != UUID_CHARACTERS)
        return FALSE;
    char lower[UUID_CHARACTERS];
    for (gsize i = 0; i < UUID_CHARACTERS; i++) {
        char c = value->data[i];
        if (i == 8 || i == 13 || i == 18 || i == 23 ? c != '-' : !g_ascii_isxdigit(c))
            return FALSE;
        lower[i] = (char)(c | ('a' ^ 'A')); /* digits and the hyphen have that bit already */
    }
    g_string_append_len(out, lower, UUID_CHARACTERS);
    return TRUE;
}

static gboolean read_datetime(Comparison comparison, const Value *value, DateTime *datetime)
{
    if (value->type != VALUE_TEXT)
        return FALSE;
    return comparison == COMPARE_TIME
               ? datetime_read_time(datetime, value->data, value->length)
               : datetime_read_timestamp(datetime, value->data, value->length);
}

static gsize length_without_padding(const Value *value)
{
    gsize length = value->length;
    while (length > 0 && value->data[length - 1] == ' ')
        length--;
    return length;
}

gboolean comparison_normalize(Comparison comparison, Family family, const Value *value,
                              GString *out)
{
    DateTime datetime;
    switch (comparison) {
    case COMPARE_NUMBER:
        return normalize_number(family, value, out);
    case COMPARE_UUID:
        return normalize_uuid(value, out);
    case COMPARE_JSON:
        return value->type != VALUE_BLOB && json_normalize(value->data, value->length, out, NULL);
    case COMPARE_SET:
        return set_normalize(family, value, out);
    case COMPARE_DATE:
    case COMPARE_TIME:
    case COMPARE_TIMESTAMP:
        if (!read_datetime(comparison, value, &datetime))
            return FALSE;
        datetime_write(&datetime, comparison == COMPARE_DATE, out);
        return TRUE;
    default:
        if (value->type != VALUE_TEXT && (comparison != COMPARE_BYTES || value->type != VALUE_BLOB))
            return FALSE;
        gsize length = comparison == COMPARE_PADDED ? length_without_padding(value) : value->length;
        g_string_append_len(out, value->data, (gssize)length);
        return TRUE;
    }
}

/* Identity and equality */

enum {
    MARK_NULL = 1,
    MARK_INTEGER,
    MARK_NORMAL,
    MARK_RAW, /* plus the value's type */
    MARK_OBJECT = MARK_RAW + VALUE_BLOB + 1
};

static void identify_integer(gint64 integer, GString *out)
{
    guint64 ordered = GUINT64_TO_BE((guint64)integer ^ G_GUINT64_CONSTANT(1) << 63);
    g_string_append_c(out, MARK_INTEGER);
    g_string_append_len(out, (const char *)&ordered, sizeof ordered);
}

/* Escapes each NUL from `start` on as 0 1 and appends 0 0, which keeps the sort order. */
static void terminate(GString *out, gsize start)
{
    if (memchr(out->str + start, '\0', out->len - start)) {
        g_autoptr(GString) bytes = g_string_new_len(out->str + start, (gssize)(out->len - start));
        g_string_truncate(out, start);
        for (gsize i = 0; i < bytes->len; i++) {
            g_string_append_c(out, bytes->str[i]);
            if (bytes->str[i] == '\0')
                g_string_append_c(out, 1);
        }
    }
    g_string_append_len(out, "\0", 2);
}

static void identify_large_object(const Column *column, const Value *value, GString *out)
{
    LargeObject object = large_object_parse(value);
    if (!value_is_set(&object.contents) || column_has_word(column, "numbered"))
        identify_integer(object.number, g_string_append_c(out, MARK_OBJECT));
    gsize mark = out->len;
    g_string_append_c(out, value_is_set(&object.contents) ? MARK_NORMAL : MARK_NULL);
    terminate(g_string_append_len(out, object.contents.data, (gssize)object.contents.length),
              mark + 1);
}

gboolean column_pair_spells_numbers(const ColumnPair *pair, Side side)
{
    const Column *other = pair->side[side_other(side)];
    return column_has(pair->side[side], TRAIT_DYNAMIC) && pair->comparison != COMPARE_NUMBER &&
           other && !column_has(other, TRAIT_DYNAMIC) &&
           (family_is_text(other->family) || other->family == FAMILY_BINARY);
}

void column_pair_identify(const ColumnPair *pair, Side side, const Value *value, GString *out)
{
    gint64 integer = 0;
    gboolean exact = pair->comparison == COMPARE_EXACT;
    gboolean numeric = pair->comparison == COMPARE_NUMBER;
    if (!value_is_set(value) || (pair->looseness && pair->role == ROLE_KEY &&
                                 column_pair_counts_as_null(pair, side, value))) {
        g_string_append_c(out, MARK_NULL);
        return;
    }
    if (pair->comparison == COMPARE_BYTES && column_has(pair->side[side], TRAIT_LARGE_OBJECT)) {
        identify_large_object(pair->side[side], value, out);
        return;
    }
    if (value->type == VALUE_INTEGER && (exact || numeric) &&
        number_to_int64(value->data, &integer)) {
        identify_integer(integer, out);
        return;
    }

    Value spelling = {VALUE_TEXT, value->length, value->data};
    if (value_is_number(value) && column_pair_spells_numbers(pair, side))
        value = &spelling;
    gsize mark = out->len;
    g_string_append_c(out, MARK_NORMAL);
    if (exact || !comparison_normalize(pair->comparison, pair->side[side]->family, value, out)) {
        out->str[mark] = (char)(MARK_RAW + value->type);
        g_string_append_len(out, value->data, (gssize)value->length);
    } else if (numeric && number_to_int64(out->str + mark + 1, &integer)) {
        identify_integer(integer, g_string_truncate(out, mark));
        return;
    }
    terminate(out, mark + 1);
}

static gboolean equal_when_trimmed(const Value *const values[SIDES])
{
    Value trimmed[SIDES];
    FOR_EACH_SIDE (side) {
        if (values[side]->type != VALUE_TEXT)
            return FALSE;
        gsize length = length_without_padding(values[side]);
        gsize leading = MIN(strspn(values[side]->data, " "), length);
        trimmed[side] = (Value){VALUE_TEXT, length - leading, values[side]->data + leading};
    }
    return value_identical(&trimmed[SOURCE], &trimmed[TARGET]);
}

static gboolean equal_within_tolerance(const ColumnPair *pair, const Value *const values[SIDES])
{
    g_autoptr(Buffer) source = buffer_take();
    g_autoptr(Buffer) target = buffer_take();
    GString *numbers[SIDES] = {source, target};
    FOR_EACH_SIDE (side) {
        Family family = pair->side[side]->family;
        if (family == FAMILY_BOOLEAN || family == FAMILY_BITS ||
            (pair->comparison == COMPARE_EXACT && !value_is_number(values[side])) ||
            !normalize_number(family, values[side], numbers[side]) ||
            !number_is_finite(numbers[side]->str))
            return FALSE;
    }
    return number_within(source->str, target->str, pair->looseness->tolerance);
}

static gboolean loosely_equal(const ColumnPair *pair, const Value *const values[SIDES])
{
    const Looseness *looseness = pair->looseness;
    Family family = MAX(pair->side[SOURCE]->family, pair->side[TARGET]->family);
    gboolean exact = pair->comparison == COMPARE_EXACT;
    Comparison kind = exact ? comparison_of(family) : pair->comparison;

    if (kind == COMPARE_TIME || kind == COMPARE_TIMESTAMP) {
        DateTime datetimes[SIDES];
        return looseness->time_digits >= 0 &&
               read_datetime(kind, values[SOURCE], &datetimes[SOURCE]) &&
               read_datetime(kind, values[TARGET], &datetimes[TARGET]) &&
               datetime_near(&datetimes[SOURCE], &datetimes[TARGET], looseness->time_digits);
    }
    if (kind == COMPARE_NUMBER || (exact && value_is_number(values[SOURCE])))
        return looseness->tolerance && equal_within_tolerance(pair, values);
    return looseness->trim && (kind == COMPARE_TEXT || kind == COMPARE_PADDED) &&
           equal_when_trimmed(values);
}

/* Whether two documents differ only in their spacing. That can be told without parsing them if a
 * server has validated one of them. */
static gboolean differ_only_in_spacing(const ColumnPair *pair, const Value *const values[SIDES])
{
    FOR_EACH_SIDE (side) {
        const Value *other = values[side_other(side)];
        if (pair->side[side]->family == FAMILY_JSON && !column_has(pair->side[side], TRAIT_DYNAMIC))
            return other->type == VALUE_TEXT &&
                   json_has_same_tokens(values[side]->data, values[side]->length, other->data,
                                        other->length);
    }
    return FALSE;
}

static gboolean exactly_equal(const ColumnPair *pair, const Value *const values[SIDES])
{
    gboolean identical = value_identical(values[SOURCE], values[TARGET]);
    if (pair->comparison == COMPARE_EXACT)
        return identical;
    /* Identical text does not always mean equal values: 0.1 differs as a float and as a double, and
     * 10 as bits and as text. A text can also look like a reference to a large object. */
    gboolean is_one_object = column_has(pair->side[SOURCE], TRAIT_LARGE_OBJECT) !=
                             column_has(pair->side[TARGET], TRAIT_LARGE_OBJECT);
    if (identical && !is_one_object && pair->comparison != COMPARE_SET &&
        (pair->comparison != COMPARE_NUMBER || values[SOURCE]->type < VALUE_REAL))
        return TRUE;
    if (pair->comparison == COMPARE_JSON && differ_only_in_spacing(pair, values))
        return TRUE;
    g_autoptr(Buffer) source = buffer_take();
    g_autoptr(Buffer) target = buffer_take();
    column_pair_identify(pair, SOURCE, values[SOURCE], source);
    column_pair_identify(pair, TARGET, values[TARGET], target);
    return g_string_equal(source, target);
}

gboolean column_pair_counts_as_null(const ColumnPair *pair, Side side, const Value *value)
{
    if (value->type != VALUE_TEXT || !pair->looseness)
        return value->type == VALUE_NULL;
    gboolean is_padded = pair->side[side]->family == FAMILY_CHAR;
    if (pair->looseness->empty_as_null &&
        (is_padded ? length_without_padding(value) : value->length) == 0)
        return TRUE;
    gboolean is_dated = FALSE;
    FOR_EACH_SIDE (each)
        is_dated |=
            pair->side[each]->family == FAMILY_DATE || pair->side[each]->family == FAMILY_TIMESTAMP;
    return pair->looseness->zero_dates_as_null && is_dated &&
           g_str_has_prefix(value->data, "0000-00-00");
}

gboolean column_pair_equal(const ColumnPair *pair, const Value *source, const Value *target)
{
    const Value *const values[SIDES] = {source, target};
    if (pair->looseness && column_pair_counts_as_null(pair, SOURCE, source) &&
        column_pair_counts_as_null(pair, TARGET, target))
        return TRUE;
    if (!value_is_set(source) || !value_is_set(target))
        return source->type == target->type;
    return exactly_equal(pair, values) || (pair->looseness && loosely_equal(pair, values));
}
