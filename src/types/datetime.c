#include "types/datetime.h"

#include <string.h>

#define NANOSECONDS_PER_MINUTE (60 * NANOSECONDS_PER_SECOND)
#define NANOSECONDS_PER_DAY (1440 * NANOSECONDS_PER_MINUTE)

typedef struct {
    const char *at, *end;
} Reader;

static gboolean take(Reader *reader, const char *expected)
{
    gsize length = strlen(expected);
    if ((gsize)(reader->end - reader->at) < length || memcmp(reader->at, expected, length) != 0)
        return FALSE;
    reader->at += length;
    return TRUE;
}

static gboolean take_number(Reader *reader, int fewest, int most, int *number)
{
    int count = 0;
    for (*number = 0; count < most && reader->at < reader->end && g_ascii_isdigit(*reader->at);
         count++)
        *number = *number * 10 + (*reader->at++ - '0');
    return count >= fewest;
}

/* Returns the value, in nanoseconds, of the last of `digits` fractional digits. */
static gint64 unit_of(int digits)
{
    gint64 unit = 1;
    for (; digits < 9; digits++)
        unit *= 10;
    return unit;
}

static gboolean take_clock(Reader *reader, int hour_digits, gint64 *nanoseconds)
{
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!take_number(reader, 2, hour_digits, &hour) || !take(reader, ":") ||
        !take_number(reader, 2, 2, &minute))
        return FALSE;
    gboolean has_seconds = take(reader, ":");
    if ((has_seconds && !take_number(reader, 2, 2, &second)) || minute > 59 || second > 59)
        return FALSE;
    *nanoseconds = (hour * 3600 + minute * 60 + second) * NANOSECONDS_PER_SECOND;

    if (has_seconds && take(reader, ".")) {
        const char *start = reader->at;
        int fraction = 0;
        if (!take_number(reader, 1, 9, &fraction))
            return FALSE;
        *nanoseconds += fraction * unit_of((int)(reader->at - start));
    }
    return TRUE;
}

/* Before there were standard zones, an offset had seconds. */
static gboolean take_zone(Reader *reader, int *seconds_east)
{
    gboolean west = take(reader, "-");
    if (!west && !take(reader, "+")) {
        take(reader, "Z");
        return TRUE;
    }
    int hours = 0;
    int minutes = 0;
    if (!take_number(reader, 2, 2, &hours) || hours > 23)
        return FALSE;
    gboolean has_minutes =
        take(reader, ":") || (reader->at < reader->end && g_ascii_isdigit(*reader->at));
    if (has_minutes && (!take_number(reader, 2, 2, &minutes) || minutes > 59))
        return FALSE;
    int seconds = 0;
    if (take(reader, ":") && (!take_number(reader, 2, 2, &seconds) || seconds > 59))
        return FALSE;
    *seconds_east = (west ? -1 : 1) * ((hours * 60 + minutes) * 60 + seconds);
    return TRUE;
}

static int days_in_month(const DateTime *datetime)
{
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int year = datetime->negative ? datetime->year - 1 : datetime->year; /* 1 BC is a leap year */
    gboolean leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[datetime->month - 1] + (datetime->month == 2 && leap);
}

gboolean datetime_is_on_calendar(const DateTime *datetime)
{
    return datetime->year > 0 && datetime->month >= 1 && datetime->month <= 12 &&
           datetime->day >= 1 && datetime->day <= days_in_month(datetime);
}

/* Moves the date by a day if the time is before 00:00 or past 24:00. Returns FALSE if it cannot. */
static gboolean carry_day(DateTime *datetime)
{
    if (!datetime->dated ||
        (datetime->nanoseconds >= 0 && datetime->nanoseconds < NANOSECONDS_PER_DAY))
        return TRUE;
    if (datetime->negative || datetime->year > 9999 || !datetime_is_on_calendar(datetime))
        return FALSE;

    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)datetime->day, (GDateMonth)datetime->month,
                   (GDateYear)datetime->year);
    int step = datetime->nanoseconds < 0 ? -1 : 1;
    guint32 julian = g_date_get_julian(&date) + (guint32)step;
    if (!g_date_valid_julian(julian))
        return FALSE;
    g_date_set_julian(&date, julian);
    datetime->year = g_date_get_year(&date);
    datetime->month = (int)g_date_get_month(&date);
    datetime->day = g_date_get_day(&date);
    datetime->nanoseconds -= step * NANOSECONDS_PER_DAY;
    return TRUE;
}

gboolean datetime_read_timestamp(DateTime *datetime, const char *text, gsize length)
{
    gboolean before_christ = length > 3 && memcmp(text + length - 3, " BC", 3) == 0;
    Reader reader = {text, text + length - (before_christ ? 3 : 0)};
    *datetime = (DateTime){.dated = TRUE, .negative = before_christ};
    if (!take_number(&reader, 4, 7, &datetime->year) || !take(&reader, "-") ||
        !take_number(&reader, 2, 2, &datetime->month) || !take(&reader, "-") ||
        !take_number(&reader, 2, 2, &datetime->day))
        return FALSE;

    int seconds_east = 0;
    if ((take(&reader, " ") || take(&reader, "T")) &&
        (!take_clock(&reader, 2, &datetime->nanoseconds) ||
         datetime->nanoseconds >= NANOSECONDS_PER_DAY || !take_zone(&reader, &seconds_east)))
        return FALSE;
    datetime->nanoseconds -= seconds_east * NANOSECONDS_PER_SECOND;
    return reader.at == reader.end && carry_day(datetime);
}

gboolean datetime_read_time(DateTime *datetime, const char *text, gsize length)
{
    Reader reader = {text, text + length};
    *datetime = (DateTime){.negative = take(&reader, "-")};
    return take_clock(&reader, 3, &datetime->nanoseconds) && reader.at == reader.end;
}

/* Appends `before` and the zero-padded number. It runs for every row, so it avoids printf(). */
static void append_field(GString *out, const char *before, gint64 number, int width)
{
    char buffer[24];
    char *at = buffer + sizeof buffer;
    for (; number > 0 || width > 0; number /= 10, width--)
        *--at = (char)('0' + number % 10);
    if (*before)
        *--at = *before;
    g_string_append_len(out, at, buffer + sizeof buffer - at);
}

static void append_clock(GString *out, const char *before, gint64 nanoseconds)
{
    gint64 seconds = nanoseconds / NANOSECONDS_PER_SECOND;
    append_field(out, before, seconds / 3600, 2);
    append_field(out, ":", seconds / 60 % 60, 2);
    append_field(out, ":", seconds % 60, 2);

    gint64 fraction = nanoseconds % NANOSECONDS_PER_SECOND;
    int digits = 9;
    for (; fraction > 0 && fraction % 10 == 0; fraction /= 10)
        digits--;
    if (fraction > 0)
        append_field(out, ".", fraction, digits);
}

void datetime_write(const DateTime *datetime, gboolean brief, GString *out)
{
    if (!datetime->dated) {
        append_clock(out, datetime->negative && datetime->nanoseconds > 0 ? "-" : "",
                     datetime->nanoseconds);
        return;
    }
    append_field(out, "", datetime->year, 4);
    append_field(out, "-", datetime->month, 2);
    append_field(out, "-", datetime->day, 2);
    if (!brief || datetime->nanoseconds > 0)
        append_clock(out, " ", datetime->nanoseconds);
    if (datetime->negative)
        g_string_append(out, " BC");
}

gboolean datetime_fits(const DateTime *datetime, int digits)
{
    return datetime->nanoseconds % unit_of(digits) == 0;
}

static gboolean datetime_same(const DateTime *a, const DateTime *b)
{
    gboolean zero = !a->dated && a->nanoseconds == 0;
    return (a->negative == b->negative || zero) && a->year == b->year && a->month == b->month &&
           a->day == b->day && a->nanoseconds == b->nanoseconds;
}

static DateTime datetime_round(DateTime datetime, gint64 unit, gint64 added)
{
    datetime.nanoseconds = (datetime.nanoseconds + added) / unit * unit;
    carry_day(&datetime);
    return datetime;
}

gboolean datetime_near(const DateTime *a, const DateTime *b, int digits)
{
    gint64 unit = unit_of(digits);
    DateTime cut[] = {datetime_round(*a, unit, 0), datetime_round(*b, unit, 0)};
    DateTime rounded[] = {datetime_round(*a, unit, unit / 2), datetime_round(*b, unit, unit / 2)};
    return datetime_same(&cut[0], &cut[1]) || datetime_same(&rounded[0], b) ||
           datetime_same(&rounded[1], a);
}
