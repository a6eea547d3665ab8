/* Converts local times from one time zone to another, by this machine's time zone database. The
 * servers' own databases are not used, because they may be missing or disagree. */
#pragma once

#include "types/datetime.h"

/* Local times are counted in seconds from 1970-01-01 00:00:00 on the same clock. A period lasts
 * until the next one starts, and all its times are converted by adding `shift` seconds. */
typedef struct {
    gint64 start;
    int shift;
} ZonePeriod;

/* The shift of times that have no single conversion: a clock change skips or repeats them in the
 * first zone, or repeats their result in the second. */
enum {
    ZONE_DOUBTFUL = 999999
};

enum {
    ZONE_WEEKDAYS = 7
};

/* Returns whether `name` is a zone of the database, such as Europe/Paris, or an offset: +02:00. */
gboolean zone_exists(const char *name);

/* Returns the ZonePeriods for two zones that exist, in order. The first starts at G_MININT64. Times
 * before the year 1001 or after 9998 are not shifted, as they stand for "always" and "never". The
 * array lasts as long as the program. */
const GArray *zone_periods(const char *from, const char *to);

/* The periods list the clock changes up to 2099. A later year follows the same rules, so it has the
 * shifts of a listed year in which March 1 falls on the same day of the week. This returns that
 * March 1 in days since 1970. `weekday` is the remainder of such a number by 7. */
gint64 zone_listed_march(int weekday);

/* Returns the shift for a time of any year. */
int zone_find_shift(const GArray *periods, gint64 time);

/* Sets `*time` to the timestamp's whole seconds. Returns FALSE if it is not on the calendar. */
gboolean zone_count_seconds(const DateTime *datetime, gint64 *time);

/* Appends the time as YYYY-MM-DD HH:MM:SS. */
void zone_write_time(gint64 time, GString *out);
