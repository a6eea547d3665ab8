#include "db/deadline.h"

#include "util/error.h"

static gint64 duration, end; /* in microseconds; `end` is on the monotonic clock */
static gint reservations;    /* atomic */

void deadline_start(guint seconds)
{
    duration = seconds * (gint64)G_USEC_PER_SEC;
    end = g_get_monotonic_time() + duration;
}

gboolean deadline_is_set(void)
{
    return duration > 0;
}

static gboolean check_before(gint64 moment, GError **error)
{
    return !deadline_is_set() || g_get_monotonic_time() < moment ||
           error_set(error, ERROR_OUT_OF_TIME, "stopped by --run-time");
}

gboolean deadline_check(GError **error)
{
    return check_before(end, error);
}

gboolean deadline_check_scan(GError **error)
{
    return check_before(g_atomic_int_get(&reservations) > 0 ? end - duration / 4 : end, error);
}

void deadline_reserve(void)
{
    g_atomic_int_inc(&reservations);
}

void deadline_release(void)
{
    g_atomic_int_add(&reservations, -1);
}
