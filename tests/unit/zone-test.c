#include "types/zone.h"

#include "samples.h"

#include <string.h>

/* `expected` is NULL for a time that is in doubt. */
static void expect_conversion(const char *from, const char *to, const char *text,
                              const char *expected)
{
    DateTime datetime;
    gint64 time = 0;
    g_assert_true(datetime_read_timestamp(&datetime, text, strlen(text)));
    g_assert_true(zone_count_seconds(&datetime, &time));
    int shift = zone_find_shift(zone_periods(from, to), time);
    g_autoptr(GString) out = g_string_new(NULL);
    zone_write_time(time + shift, out);
    expect_text(text, shift == ZONE_DOUBTFUL ? NULL : out->str, expected);
}

static void test_from_local_time(void)
{
    static const char *const cases[][2] = {
        {"2024-03-31 01:59:59", "2024-03-31 00:59:59"},
        {"2024-03-31 02:00:00", NULL},
        {"2024-03-31 02:59:59", NULL},
        {"2024-03-31 03:00:00", "2024-03-31 01:00:00"},
        {"2024-10-27 01:59:59", "2024-10-26 23:59:59"},
        {"2024-10-27 02:00:00", NULL},
        {"2024-10-27 02:59:59", NULL},
        {"2024-10-27 03:00:00", "2024-10-27 02:00:00"},
        {"1960-07-01 12:00:00", "1960-07-01 11:00:00"},
        {"2099-07-01 12:00:00", "2099-07-01 10:00:00"},
        {"2100-07-01 12:00:00", "2100-07-01 10:00:00"},
        {"2400-03-26 01:59:59", "2400-03-26 00:59:59"},
        {"2400-03-26 02:00:00", NULL},
        {"2400-03-26 03:00:00", "2400-03-26 01:00:00"},
        {"2999-12-31 00:00:00", "2999-12-30 23:00:00"},
        {"1000-01-01 00:00:00", "1000-01-01 00:00:00"},
        {"9999-12-31 23:59:59", "9999-12-31 23:59:59"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_conversion("Europe/Paris", "UTC", cases[i][0], cases[i][1]);
    expect_conversion("Asia/Tokyo", "UTC", "2500-01-01 09:00:00", "2500-01-01 00:00:00");
}

static void test_to_local_time(void)
{
    static const char *const cases[][2] = {
        {"2024-03-31 06:29:59", "2024-03-31 01:59:59"},
        {"2024-03-31 06:30:00", "2024-03-31 03:00:00"},
        {"2024-10-27 05:29:59", "2024-10-27 01:59:59"},
        {"2024-10-27 05:30:00", NULL},
        {"2024-10-27 07:29:59", NULL},
        {"2024-10-27 07:30:00", "2024-10-27 03:00:00"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_conversion("+05:30", "Europe/Paris", cases[i][0], cases[i][1]);
}

static void test_names(void)
{
    g_assert_true(zone_exists("UTC") && zone_exists("-03:30") && zone_exists("Etc/GMT+2"));
    g_assert_false(zone_exists("UTC+2") || zone_exists("Europe") || zone_exists("Mars/Olympus") ||
                   zone_exists("/etc/localtime") || zone_exists("+25:00"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/zone/from-local-time", test_from_local_time);
    g_test_add_func("/zone/to-local-time", test_to_local_time);
    g_test_add_func("/zone/names", test_names);
    return g_test_run();
}
