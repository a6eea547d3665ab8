/* Other spellings are rewritten in ISO 8601, and left to types/datetime.c. */
#include "csv/datetime.h"

#include "util/buffer.h"

#include <stdlib.h>
#include <string.h>

enum {
    DATE_PARTS = 3,
    MONTHS = 12,
    FIRST_SHORT_YEAR = 1969 /* as in POSIX, 69 is 1969 and 68 is 2068 */
};

static const char DIGITS[] = "0123456789";

/* Times */

/* Appends H:MM[:SS[.F]][ AM|PM][ ZONE] with a two-digit hour of a 24-hour clock. */
static gboolean rewrite_clock(const char *text, GString *iso)
{
    char *rest = NULL;
    if (!g_ascii_isdigit(*text))
        return FALSE;
    long hour = strtol(text, &rest, 10);
    const char *minutes = rest;
    gsize length = strspn(minutes, "0123456789:.,");
    const char *zone = minutes + length + strspn(minutes + length, " ");
    if (g_ascii_strncasecmp(zone, "am", 2) == 0 || g_ascii_strncasecmp(zone, "pm", 2) == 0) {
        if (hour < 1 || hour > 12)
            return FALSE;
        hour = hour % 12 + (g_ascii_tolower(*zone) == 'p' ? 12 : 0);
        zone += 2 + strspn(zone + 2, " ");
    }
    if (*zone && !strchr("+-ZUG", *zone))
        return FALSE;
    gboolean is_utc = g_str_equal(zone, "UTC") || g_str_equal(zone, "GMT");
    g_string_append_printf(iso, "%02ld%.*s%s", hour, (int)length, minutes, is_utc ? "Z" : zone);
    g_strdelimit(iso->str, ",", '.');
    return TRUE;
}

gboolean csv_time_read(const char *text, DateTime *datetime)
{
    g_autoptr(Buffer) iso = buffer_take();
    return datetime_read_time(datetime, text, strlen(text)) ||
           (rewrite_clock(text, iso) && datetime_read_time(datetime, iso->str, iso->len));
}

/* Dates */

typedef struct {
    int number;
    gsize digits; /* 0 for the name of a month */
} DatePart;

/* Takes a month's English name, or at least three letters of it. */
static gboolean take_month_name(const char **at, DatePart *part)
{
    static const char *const names[MONTHS] = {"january",   "february", "march",    "april",
                                              "may",       "june",     "july",     "august",
                                              "september", "october",  "november", "december"};
    gsize length = 0;
    while (g_ascii_isalpha((*at)[length]))
        length++;
    for (int month = 0; length >= 3 && month < MONTHS; month++) {
        if (g_ascii_strncasecmp(*at, names[month], length) == 0) {
            *part = (DatePart){month + 1, 0};
            *at += length;
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean take_digits(const char **at, gsize count, DatePart *part)
{
    *part = (DatePart){0, count};
    for (gsize i = 0; i < count && count <= 4; i++)
        part->number = part->number * 10 + (*(*at)++ - '0');
    return count >= 1 && count <= 4;
}

/* Eight digits without separators begin with the year, unless date-format= says otherwise. */
static gboolean take_parts(const char **at, DateOrder order, DatePart parts[DATE_PARTS])
{
    gboolean is_compact = strspn(*at, DIGITS) == 8;
    if (is_compact && !order && !g_str_has_prefix(*at, "19") && !g_str_has_prefix(*at, "20"))
        return FALSE;
    guint year = order > DATE_ORDER_YMD ? DATE_PARTS - 1 : 0;
    for (guint i = 0; i < DATE_PARTS; i++) {
        *at += i > 0 ? strspn(*at, "/.-, ") : 0;
        gsize compact_digits = i == year ? 4 : 2;
        if (!take_month_name(at, &parts[i]) &&
            !take_digits(at, is_compact ? compact_digits : strspn(*at, DIGITS), &parts[i]))
            return FALSE;
    }
    return TRUE;
}

/* Returns the order of the parts, as the date itself or else the format tells it. */
static DateOrder find_order(const DatePart parts[DATE_PARTS], const CsvFormat *format,
                            DateSpelling *spelling)
{
    if (parts[0].digits == 4)
        return DATE_ORDER_YMD;
    if (parts[2].digits != 4) {
        spelling->is_ambiguous = !format->has_short_years;
        return format->has_short_years ? format->date_order : DATE_ORDER_UNKNOWN;
    }
    if (parts[0].digits == 0 || parts[1].digits == 0)
        return parts[0].digits == 0 ? DATE_ORDER_MDY : DATE_ORDER_DMY;
    if (format->date_order || parts[0].number == parts[1].number)
        return format->date_order ? format->date_order : DATE_ORDER_DMY;
    spelling->is_ambiguous = parts[0].number <= MONTHS && parts[1].number <= MONTHS;
    if (!spelling->is_ambiguous)
        spelling->order = parts[0].number > MONTHS ? DATE_ORDER_DMY : DATE_ORDER_MDY;
    return spelling->order;
}

static gboolean rewrite_timestamp(const char *text, const CsvFormat *format, DateSpelling *spelling,
                                  GString *iso)
{
    static const struct {
        guint year, month, day;
    } places[] = {
        [DATE_ORDER_YMD] = {0, 1, 2}, [DATE_ORDER_DMY] = {2, 1, 0}, [DATE_ORDER_MDY] = {2, 0, 1}};
    DatePart parts[DATE_PARTS];
    DateOrder order = take_parts(&text, format->date_order, parts)
                          ? find_order(parts, format, spelling)
                          : DATE_ORDER_UNKNOWN;
    if (!order)
        return FALSE;
    DatePart year = parts[places[order].year];
    DatePart day = parts[places[order].day];
    if (day.digits == 0 || (year.digits != 4 && (year.digits != 2 || !format->has_short_years)))
        return FALSE;
    if (year.digits == 2)
        year.number += year.number < FIRST_SHORT_YEAR % 100 ? 2000 : 1900;
    g_string_printf(iso, "%04d-%02d-%02d", year.number, parts[places[order].month].number,
                    day.number);
    gsize gap = strspn(text, ", T");
    return !*text || (gap > 0 && rewrite_clock(text + gap, g_string_append_c(iso, ' ')));
}

static gboolean read_iso(const char *text, gsize length, DateTime *datetime, DateSpelling *spelling)
{
    const char *clock = strchr(text, ':');
    spelling->has_zone = clock && strpbrk(clock, "+-Z");
    return datetime_read_timestamp(datetime, text, length);
}

gboolean csv_timestamp_read(const char *text, gsize length, const CsvFormat *format,
                            DateTime *datetime, DateSpelling *spelling)
{
    *spelling = (DateSpelling){0};
    if (read_iso(text, length, datetime, spelling))
        return TRUE;
    g_autoptr(Buffer) iso = buffer_take();
    return rewrite_timestamp(text, format, spelling, iso) &&
           read_iso(iso->str, iso->len, datetime, spelling);
}
