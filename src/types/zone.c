#include "types/zone.h"

enum {
    SECONDS_PER_DAY = 86400,
    DAYS_BEFORE_1970 = 719163, /* the number that GDate gives to 1970-01-01 */
    FIRST_YEAR = 1001,
    LAST_YEAR = 9998,
    FIRST_UNLISTED_YEAR = 2100 /* clock changes are listed up to this year */
};

typedef struct {
    gint64 instant; /* seconds since 1970 in UTC */
    int offset;     /* from then on */
} ClockChange;

static gint64 start_of_day(int year, int month, int day)
{
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)day, (GDateMonth)month, (GDateYear)year);
    return ((gint64)g_date_get_julian(&date) - DAYS_BEFORE_1970) * SECONDS_PER_DAY;
}

static gint64 start_of_year(int year)
{
    return start_of_day(year, 1, 1);
}

gboolean zone_count_seconds(const DateTime *datetime, gint64 *time)
{
    if (datetime->negative || datetime->year < 1 || datetime->year > G_MAXUINT16 ||
        !datetime_is_on_calendar(datetime))
        return FALSE;
    *time = start_of_day(datetime->year, datetime->month, datetime->day) +
            datetime->nanoseconds / NANOSECONDS_PER_SECOND;
    return TRUE;
}

void zone_write_time(gint64 time, GString *out)
{
    gint64 since_day_zero = time + (gint64)DAYS_BEFORE_1970 * SECONDS_PER_DAY;
    int seconds = (int)(since_day_zero % SECONDS_PER_DAY);
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_julian(&date, (guint32)(since_day_zero / SECONDS_PER_DAY));
    g_string_append_printf(out, "%04d-%02d-%02d %02d:%02d:%02d", g_date_get_year(&date),
                           g_date_get_month(&date), g_date_get_day(&date), seconds / 3600,
                           seconds / 60 % 60, seconds % 60);
}

/* GLib would also take paths and POSIX rules, in which "UTC+2" is two hours behind UTC. */
gboolean zone_exists(const char *name)
{
    const char *directory = g_getenv("TZDIR") ? g_getenv("TZDIR") : "/usr/share/zoneinfo";
    g_autofree char *path = g_build_filename(directory, name, NULL);
    if (!g_regex_match_simple("^(UTC|[+-](0\\d|1[0-5])(:?[0-5]\\d)?)\\z", name, G_REGEX_RAW, 0) &&
        !(g_regex_match_simple("^[A-Z][\\w/+-]*\\z", name, G_REGEX_RAW, 0) &&
          g_file_test(path, G_FILE_TEST_IS_REGULAR)))
        return FALSE;
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(name);
    return zone != NULL;
}

/* Clock changes */

static int interval_at(GTimeZone *zone, gint64 instant)
{
    return g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, instant);
}

/* GLib only tells which interval an instant is in, so the start of each is found by bisection. The
 * first element has the offset that was in force before all changes. */
static GArray *list_changes(const char *name)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(name);
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(ClockChange));
    gint64 low = start_of_year(FIRST_YEAR);
    gint64 end = start_of_year(FIRST_UNLISTED_YEAR);
    int interval = interval_at(zone, low);
    ClockChange change = {G_MININT64, g_time_zone_get_offset(zone, interval)};
    g_array_append_val(changes, change);
    while (interval != interval_at(zone, end)) {
        gint64 high = end;
        while (high - low > 1) {
            gint64 middle = low + (high - low) / 2;
            *(interval_at(zone, middle) == interval ? &low : &high) = middle;
        }
        low = high;
        interval = interval_at(zone, high);
        if (g_time_zone_get_offset(zone, interval) == change.offset)
            continue;
        change = (ClockChange){high, g_time_zone_get_offset(zone, interval)};
        g_array_append_val(changes, change);
    }
    return changes;
}

static const ClockChange *change_at(const GArray *changes, guint position)
{
    return &g_array_index(changes, ClockChange, position);
}

static int offset_at(const GArray *changes, gint64 instant)
{
    guint position = changes->len - 1;
    while (change_at(changes, position)->instant > instant)
        position--;
    return change_at(changes, position)->offset;
}

/* Returns whether the zone's clocks show `time` exactly once, and sets `*instant` to when. */
static gboolean find_instant(const GArray *changes, gint64 time, gint64 *instant)
{
    guint found = 0;
    for (guint i = 0; i < changes->len; i++) {
        gint64 candidate = time - change_at(changes, i)->offset;
        if (candidate >= change_at(changes, i)->instant &&
            (i + 1 == changes->len || candidate < change_at(changes, i + 1)->instant)) {
            *instant = candidate;
            found++;
        }
    }
    return found == 1;
}

/* Periods */

static int compute_shift(const GArray *from, const GArray *to, gint64 time)
{
    gint64 instant = 0;
    if (time < start_of_year(FIRST_YEAR) || time >= start_of_year(LAST_YEAR + 1))
        return 0;
    if (!find_instant(from, time, &instant))
        return ZONE_DOUBTFUL;
    gint64 result = instant + offset_at(to, instant);
    return find_instant(to, result, &instant) ? (int)(result - time) : ZONE_DOUBTFUL;
}

static int time_order(gconstpointer a, gconstpointer b)
{
    return (*(const gint64 *)a > *(const gint64 *)b) - (*(const gint64 *)a < *(const gint64 *)b);
}

/* Lists, in order, every time on the clocks of `from` at which the shift may change. */
static GArray *list_bounds(const GArray *from, const GArray *to)
{
    GArray *bounds = g_array_new(FALSE, FALSE, sizeof(gint64));
    const gint64 years[] = {start_of_year(FIRST_YEAR), start_of_year(LAST_YEAR + 1)};
    g_array_append_vals(bounds, years, G_N_ELEMENTS(years));
    for (guint i = 1; i < from->len; i++) {
        const ClockChange *change = change_at(from, i);
        const gint64 times[] = {change->instant + change_at(from, i - 1)->offset,
                                change->instant + change->offset};
        g_array_append_vals(bounds, times, G_N_ELEMENTS(times));
    }
    for (guint i = 1; i < to->len; i++) {
        gint64 jump = change_at(to, i - 1)->offset - change_at(to, i)->offset;
        for (int step = -1; step <= 1; step++) {
            gint64 instant = change_at(to, i)->instant + step * jump;
            gint64 time = instant + offset_at(from, instant);
            g_array_append_val(bounds, time);
        }
    }
    g_array_sort(bounds, time_order);
    return bounds;
}

static GArray *compute_periods(const char *from_name, const char *to_name)
{
    g_autoptr(GArray) from = list_changes(from_name);
    g_autoptr(GArray) to = list_changes(to_name);
    g_autoptr(GArray) bounds = list_bounds(from, to);
    GArray *periods = g_array_new(FALSE, FALSE, sizeof(ZonePeriod));
    ZonePeriod period = {G_MININT64, 0};
    g_array_append_val(periods, period);
    for (guint i = 0; i < bounds->len; i++) {
        gint64 start = g_array_index(bounds, gint64, i);
        int shift = compute_shift(from, to, start);
        if (shift == period.shift)
            continue;
        period = (ZonePeriod){start, shift};
        g_array_append_val(periods, period);
    }
    return periods;
}

const GArray *zone_periods(const char *from, const char *to)
{
    static GMutex lock;
    static GHashTable *known;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_autofree char *names = g_strconcat(from, " ", to, NULL);
    if (!known)
        known = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *periods = g_hash_table_lookup(known, names);
    if (!periods)
        g_hash_table_insert(known, g_steal_pointer(&names), periods = compute_periods(from, to));
    return periods;
}

/* Years after the listed ones */

static gint64 first_of_march(int year)
{
    return start_of_day(year, G_DATE_MARCH, 1) / SECONDS_PER_DAY;
}

gint64 zone_listed_march(int weekday)
{
    int year = FIRST_UNLISTED_YEAR - 1;
    while (first_of_march(year) % ZONE_WEEKDAYS != weekday)
        year--;
    return first_of_march(year);
}

static gint64 move_to_listed_year(gint64 time)
{
    if (time < start_of_year(FIRST_UNLISTED_YEAR) || time >= start_of_year(LAST_YEAR + 1))
        return time;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_julian(&date, (guint32)(time / SECONDS_PER_DAY + DAYS_BEFORE_1970));
    gint64 march = first_of_march(g_date_get_year(&date));
    return time - (march - zone_listed_march((int)(march % ZONE_WEEKDAYS))) * SECONDS_PER_DAY;
}

int zone_find_shift(const GArray *periods, gint64 time)
{
    guint low = 0;
    time = move_to_listed_year(time);
    for (guint high = periods->len; high - low > 1;) {
        guint middle = low + (high - low) / 2;
        *(g_array_index(periods, ZonePeriod, middle).start <= time ? &low : &high) = middle;
    }
    return g_array_index(periods, ZonePeriod, low).shift;
}
