#include "transform/mask.h"

#include "sql/literal.h"
#include "types/convert.h"
#include "util/error.h"
#include "util/secret.h"
#include "util/suggest.h"

#include <string.h>

enum {
    SECRET_DIGITS = 32,
    HASH_LENGTH = 16, /* in hex digits for a text, and in bytes for a binary value */
    FEWEST_EMAIL_DIGITS = 4
};

static const char VALUE_PREFIX[] = "value:";
static const char EMAIL_DOMAIN[] = "@example.com";

/* The key */

/* The servers get a hash of the key, which needs no quoting. It is as secret as the key itself. */
static gpointer derive_secret(G_GNUC_UNUSED gpointer data)
{
    static char secret[SECRET_DIGITS + 1];
    const char *key = g_getenv(MASK_KEY_VARIABLE);
    if (!key || !*key)
        return NULL;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    g_strlcpy(secret, digest, sizeof secret);
    secret_keep(MASK_KEY_VARIABLE, secret);
    return secret;
}

static const char *mask_secret(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, derive_secret, NULL);
}

char *mask_digest_key(void)
{
    g_autofree char *text = g_strconcat("checkpoint ", mask_secret(), NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

gboolean mask_check_rule(const char *rule, GError **error)
{
    static const char *const rules[] = {"null", "hash", "email", VALUE_PREFIX, NULL};
    if (g_str_equal(rule, "null") || g_str_has_prefix(rule, VALUE_PREFIX))
        return TRUE;
    if (!g_strv_contains(rules, rule)) {
        Suggestion suggestion = {.word = rule};
        suggestion_consider_all(&suggestion, rules);
        error_set(error, ERROR_USAGE,
                  "--mask takes the rule null, value:TEXT, hash or email, not \"%s\"", rule);
        return suggestion_hint(&suggestion, "", error);
    }
    if (mask_secret())
        return TRUE;
    error_set(error, ERROR_USAGE, "the mask \"%s\" needs a key in the environment variable %s",
              rule, MASK_KEY_VARIABLE);
    return error_set_hint(error,
                          "make one with \"openssl rand -hex 16\", and keep it for later runs");
}

/* Integers are permuted, so that no two get the same mask. Each stays within its band, and the
 * bands end where the integer types do. A mask therefore fits every column that its value fits, and
 * a foreign key may be narrower than its parent. The numbers 0 and 127 are in no band. A negative
 * number n is masked as -1 - n is. */

/* A band is the `rows` * `width` numbers from `low` on. */
static const struct Band {
    guint64 low, rows, width;
} BANDS[] = {
    {1, 14, 9},
    {1 << 7, 8, 16},
    {1 << 8, 127, 1 << 8},
    {1 << 15, 128, 1 << 8},
    {1 << 16, 127 << 4, 1 << 12},
    {1 << 23, 128 << 4, 1 << 12},
    {1 << 24, 127 << 8, 1 << 16},
    {1ULL << 31, 128 << 8, 1 << 16},
    {1ULL << 32, (1ULL << 31) - 1, 1ULL << 32},
    {1ULL << 63, 1ULL << 31, 1ULL << 32},
};

/* One round of a Feistel network: adds a keyed hash of one half of the number to the other half. */
static char *write_round(const Dialect *dialect, int round, const char *half, const char *other,
                         guint64 modulus)
{
    g_autofree char *salt = g_strdup_printf("%s:%d:", mask_secret(), round);
    g_autofree char *hash =
        dialect_expand(dialect, "hash-sha256", ABOUT_NOTHING, "salt", salt, "list", other, NULL);
    return g_strdup_printf("(%s + %s) %% %" G_GUINT64_FORMAT, half, hash, modulus);
}

static void append_band(const Dialect *dialect, const struct Band *band, const char *number,
                        GString *out)
{
    Column offset = {.variant = (char *)"integer"};
    g_autofree char *within = g_strdup_printf("(%s - %" G_GUINT64_FORMAT ")", number, band->low);
    g_autofree char *width = g_strdup_printf("%" G_GUINT64_FORMAT, band->width);
    offset.expression = within;
    g_autofree char *row =
        dialect_expand(dialect, "segment-by-range", ABOUT_COLUMN(&offset), "size", width, NULL);
    g_autofree char *place = g_strdup_printf("%s %% %s", within, width);
    g_autofree char *first = write_round(dialect, 1, row, place, band->rows);
    g_autofree char *second = write_round(dialect, 2, place, first, band->width);
    g_autofree char *third = write_round(dialect, 3, first, second, band->rows);
    g_string_append_printf(out,
                           " WHEN %s BETWEEN %" G_GUINT64_FORMAT " AND %" G_GUINT64_FORMAT
                           " THEN %" G_GUINT64_FORMAT " + %s * %s + %s",
                           number, band->low, band->low + (band->rows * band->width - 1), band->low,
                           third, width, second);
}

static char *mask_integer(const Dialect *dialect, const Column *column)
{
    guint64 maximum = column->maximum ? g_ascii_strtoull(column->maximum, NULL, 10) : G_MAXINT64;
    gboolean is_unsigned = g_strcmp0(column->minimum, "0") == 0 || maximum > G_MAXINT64;
    g_autofree char *own =
        column->expression ? g_strdup(column->expression) : dialect_quote(dialect, column->name);
    g_autofree char *number =
        is_unsigned ? g_strdup(own)
                    : g_strdup_printf("CASE WHEN %s < 0 THEN -1 - %s ELSE %s END", own, own, own);
    g_autoptr(GString) value = g_string_new("CASE");
    for (guint i = 0; i < G_N_ELEMENTS(BANDS) && BANDS[i].low <= maximum; i++)
        append_band(dialect, &BANDS[i], number, value);
    g_string_append_printf(value, " ELSE %s END", number);
    if (!is_unsigned)
        g_string_append_printf(
            value, " * CASE WHEN %s < 0 THEN -1 ELSE 1 END - CASE WHEN %s < 0 THEN 1 ELSE 0 END",
            own, own);
    return dialect_expand(dialect, "mask-integer", ABOUT_COLUMN(column), "value", value->str,
                          "unsigned", dialect_flag(is_unsigned), "secret", mask_secret(), "size",
                          "16", NULL);
}

/* Other values */

/* SQLite does not enforce the 20 of VARCHAR(20), but the mask must be the same as elsewhere. */
static gint64 length_of(const Column *column)
{
    const char *limit = column ? strchr(column->type, '(') : NULL;
    gint64 length = column ? column->length : -1;
    if (limit && column_has(column, TRAIT_DYNAMIC))
        length = g_ascii_strtoll(limit + 1, NULL, 10);
    return length > 0 ? length : G_MAXINT;
}

static gboolean holds_text(const Dialect *dialect, const Column *column)
{
    const char *others = dialect_get(dialect, "text-types");
    if (family_is_text(column->family))
        return !column_has(column, TRAIT_LISTED) && !g_str_equal(column->variant, "text.enum");
    return column->family == FAMILY_ANY ||
           (others && g_regex_match_simple(others, column->type, G_REGEX_RAW, 0));
}

static char *expand_keyed(const Dialect *dialect, const char *template, const Column *column,
                          gint64 size, const char *suffix)
{
    g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, MIN(size, HASH_LENGTH));
    g_autofree char *literal = suffix ? literal_of_string(dialect, suffix) : NULL;
    return dialect_expand(dialect, template, ABOUT_COLUMN(column), "secret", mask_secret(), "size",
                          digits, "suffix", literal, "uuid",
                          dialect_flag(column->family == FAMILY_UUID), NULL);
}

static char *mask_hash(const Dialect *dialect, const Column *column, gint64 room)
{
    /* The bands end at 2^64, and a greater number would stay as it is. */
    if (column->family == FAMILY_INTEGER && column->maximum &&
        !g_ascii_string_to_unsigned(column->maximum, 10, 0, G_MAXUINT64, NULL, NULL))
        return NULL;
    if (column->family == FAMILY_INTEGER || column->family == FAMILY_ANY)
        return dialect_covers(dialect, "mask-integer", column) ? mask_integer(dialect, column)
                                                               : NULL;
    if (column->family == FAMILY_UUID)
        return expand_keyed(dialect, "mask-uuid", column, room, NULL);
    if (g_str_equal(column->variant, "binary"))
        return expand_keyed(dialect, "mask-bytes", column, room, NULL);
    return holds_text(dialect, column) ? expand_keyed(dialect, "mask-text", column, room, NULL)
                                       : NULL;
}

static char *mask_email(const Dialect *dialect, const Column *column, gint64 room)
{
    gint64 digits = room - (gint64)strlen(EMAIL_DOMAIN);
    return holds_text(dialect, column) && digits >= FEWEST_EMAIL_DIGITS
               ? expand_keyed(dialect, "mask-text", column, digits, EMAIL_DOMAIN)
               : NULL;
}

static char *give_type(const Dialect *dialect, const Column *column, const char *value)
{
    return dialect_expand(dialect, "typed", ABOUT_COLUMN(column), "value", value, NULL);
}

/* The text is read as if a column held it. For a boolean, that column knows "true" and "false". */
static char *mask_value(const Dialect *dialect, const Column *column, const char *text,
                        GError **error)
{
    g_autoptr(Column) written =
        column_new("", "", column->family == FAMILY_BOOLEAN ? "boolean" : "text", "");
    ColumnPair pair = {.side = {written, column},
                       .comparison = comparison_choose(written, column, FALSE)};
    g_autoptr(GString) buffer = g_string_new(NULL);
    Value value;
    const char *problem = column_pair_convert(
        &pair, TARGET, &(Value){VALUE_TEXT, strlen(text), text}, buffer, &value);
    if (problem) {
        error_set(error, ERROR_USAGE, "%s %s", column->type, problem);
        return NULL;
    }
    g_autoptr(GString) literal = g_string_new(NULL);
    literal_append(dialect, column, &value, literal);
    g_autofree char *typed = give_type(dialect, column, literal->str);
    return dialect_expand(dialect, "mask-value", ABOUT_COLUMN(column), "value", typed, NULL);
}

char *mask_write(const Dialect *dialect, const Column *column, const Column *partner,
                 const char *rule, GError **error)
{
    if (g_str_equal(rule, "null"))
        return dialect_expand(dialect, "mask-null", ABOUT_COLUMN(column), NULL);
    gboolean has_type =
        dialect_covers(dialect, "typed", column) && !column_has(column, TRAIT_LARGE_OBJECT);
    if (has_type && g_str_has_prefix(rule, VALUE_PREFIX))
        return mask_value(dialect, column, rule + strlen(VALUE_PREFIX), error);

    gint64 room = MIN(length_of(column), length_of(partner));
    g_autofree char *value = NULL;
    if (has_type)
        value = (g_str_equal(rule, "hash") ? mask_hash : mask_email)(dialect, column, room);
    if (value)
        return give_type(dialect, column, value);
    error_set(error, ERROR_USAGE, "the rule does not suit the type %s", column->type);
    error_set_hint(error, "hash takes text, integers of up to 64 bits, UUIDs and bytes; email "
                          "takes text of 16 characters or more; null takes any type");
    return NULL;
}

void mask_note_length(Column *column, const Column *partner, const char *rule)
{
    gint64 room = MIN(length_of(column), length_of(partner));
    if (!family_is_text(column->family) || !partner || !family_is_text(partner->family))
        return;
    if (g_str_equal(rule, "hash") && room >= HASH_LENGTH)
        column_add_word(column, "whole-hash");
    else if (g_str_equal(rule, "email") && room >= HASH_LENGTH + (gint64)strlen(EMAIL_DOMAIN))
        column_add_word(column, "whole-email");
}
