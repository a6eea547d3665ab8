#include "transform/rules.h"

#include "types/attributes.h"
#include "types/zone.h"
#include "util/text.h"

static gboolean is_dated(const Column *column)
{
    return column && (column->family == FAMILY_DATE || column->family == FAMILY_TIMESTAMP);
}

/* Returns NULL if the dialect has no such template for the column. */
static char *expand_if_covered(const Dialect *dialect, const char *template, const Column *column)
{
    g_autofree char *sql = dialect_covers(dialect, template, column)
                               ? dialect_expand(dialect, template, ABOUT_COLUMN(column), NULL)
                               : NULL;
    return sql && *sql ? g_steal_pointer(&sql) : NULL;
}

char *rules_write_nulls(const Dialect *dialect, const Column *column, const Column *partner,
                        const Looseness *looseness)
{
    gboolean holds_dates =
        is_dated(column) || (column_has(column, TRAIT_DYNAMIC) && is_dated(partner));
    g_autofree char *zero = looseness->zero_dates_as_null && holds_dates
                                ? expand_if_covered(dialect, "zero-as-null", column)
                                : NULL;
    Column inner = *column;
    inner.expression = zero ? zero : column->expression;
    char *empty =
        looseness->empty_as_null ? expand_if_covered(dialect, "empty-as-null", &inner) : NULL;
    return empty ? empty : g_steal_pointer(&zero);
}

/* Returns the two rules without the other kinds of looseness, which need a key. */
static const Looseness *only_null_rules(const Looseness *looseness)
{
    static const Looseness zero = {.time_digits = -1, .zero_dates_as_null = TRUE};
    static const Looseness empty = {.time_digits = -1, .empty_as_null = TRUE};
    static const Looseness both = {
        .time_digits = -1, .zero_dates_as_null = TRUE, .empty_as_null = TRUE};
    if (!looseness->zero_dates_as_null)
        return &empty;
    return looseness->empty_as_null ? &both : &zero;
}

void rules_match_keyless_rows(const Dialect *const dialects[SIDES], TablePair *pair,
                              const Looseness *looseness)
{
    for (guint i = 0; pair->keyless && i < pair->key_count; i++) {
        ColumnPair *column = &pair->columns[i];
        FOR_EACH_SIDE (side) {
            char *sql = rules_write_nulls(dialects[side], column->side[side],
                                          column->side[side_other(side)], looseness);
            if (!sql)
                continue;
            Column *hashed = column_refine(column->side[side], "nullable");
            hashed->expression = sql;
            table_pair_keep_column(pair, hashed);
            column->hashed[side] = hashed;
            column->looseness = only_null_rules(looseness);
        }
    }
}

/* Time zones */

void zone_conversion_release(ZoneConversion *conversion)
{
    g_free(conversion->sql);
    g_free(conversion->doubt);
}

static gboolean has_zone(const Dialect *dialect, const Column *column)
{
    const char *zoned = dialect_get(dialect, "zoned-types");
    return g_str_equal(column->variant, "timestamp.zoned") || column_has_word(column, "in-utc") ||
           (zoned && g_regex_match_simple(zoned, column->type, G_REGEX_CASELESS | G_REGEX_RAW, 0));
}

gboolean rules_is_local_time(const Dialect *dialect, const Column *column)
{
    return column->family == FAMILY_TIMESTAMP && !has_zone(dialect, column);
}

/* SQLite keeps timestamps in columns of any type, so the other side tells which those are. */
static gboolean holds_timestamps(const Column *column, const Column *partner)
{
    return column->family == FAMILY_TIMESTAMP ||
           (column_has(column, TRAIT_DYNAMIC) && partner && partner->family == FAMILY_TIMESTAMP &&
            (family_is_text(column->family) || column->family == FAMILY_ANY));
}

/* With the target's own type, the servers can use their faster hash. */
static const Column *choose_model(const Dialect *const dialects[SIDES],
                                  const Column *const columns[SIDES])
{
    const Column *target = columns[TARGET];
    gboolean takes_target = target && dialect_same_engine(dialects[SOURCE], dialects[TARGET]) &&
                            target->family == FAMILY_TIMESTAMP &&
                            !column_has(target, TRAIT_DYNAMIC) &&
                            target->scale >= columns[SOURCE]->scale;
    return columns[takes_target ? TARGET : SOURCE];
}

static char *expand_with_periods(const Dialect *dialect, const char *template, const Column *column,
                                 const ZoneConversion *conversion)
{
    const GArray *periods = zone_periods(conversion->from, conversion->to);
    g_autoptr(GString) times = g_string_new(NULL);
    g_autoptr(GString) seconds = g_string_new(NULL);
    g_autoptr(GString) shifts = g_string_new("0");
    for (guint i = 1; i < periods->len; i++) {
        const ZonePeriod *period = &g_array_index(periods, ZonePeriod, i);
        zone_write_time(period->start, text_separate(times, ","));
        g_string_append_printf(text_separate(seconds, ","), "%" G_GINT64_FORMAT, period->start);
        g_string_append_printf(shifts, ",%d", period->shift);
    }
    g_autoptr(GString) marches = g_string_new(NULL);
    for (int weekday = 0; weekday < ZONE_WEEKDAYS; weekday++)
        g_string_append_printf(text_separate(marches, ","), "%" G_GINT64_FORMAT,
                               zone_listed_march(weekday));
    g_autofree char *doubtful = g_strdup_printf("%d", ZONE_DOUBTFUL);
    g_autoptr(GString) shifts_or_nulls = g_string_new(shifts->str);
    g_string_replace(shifts_or_nulls, doubtful, "NULL", 0);
    return dialect_expand(dialect, template, ABOUT_COLUMN(column), "from", conversion->from, "to",
                          conversion->to, "times", times->str, "seconds", seconds->str, "shifts",
                          shifts->str, "shifts-or-nulls", shifts_or_nulls->str, "doubtful",
                          doubtful, "marches", marches->str, NULL);
}

ZoneConversion rules_convert_zone(const Dialect *const dialects[SIDES],
                                  const Column *const columns[SIDES],
                                  const char *const zones[SIDES])
{
    const Column *source = columns[SOURCE];
    const Column *target = columns[TARGET];
    ZoneConversion conversion = {.from = "UTC", .to = "UTC"};
    if (!holds_timestamps(source, target) || (target && target->family == FAMILY_DATE))
        return conversion;
    if (zones[SOURCE] && !has_zone(dialects[SOURCE], source))
        conversion.from = zones[SOURCE];
    if (zones[TARGET] && target && holds_timestamps(target, source) &&
        !has_zone(dialects[TARGET], target))
        conversion.to = zones[TARGET];
    if (g_str_equal(conversion.from, conversion.to) ||
        zone_periods(conversion.from, conversion.to)->len == 1)
        return conversion;

    const Dialect *dialect = dialects[SOURCE];
    g_autofree char *value = expand_with_periods(dialect, "zone-convert", source, &conversion);
    conversion.model = choose_model(dialects, columns);
    conversion.sql =
        dialect_expand(dialect, "typed", ABOUT_COLUMN(conversion.model), "value", value, NULL);
    conversion.doubt = expand_with_periods(dialect, "zone-in-doubt", source, &conversion);
    return conversion;
}
