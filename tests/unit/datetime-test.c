#include "types/datetime.h"

#include "samples.h"

#include <string.h>

typedef gboolean (*Read)(DateTime *datetime, const char *text, gsize length);

static void expect_normal_form(Read read, const char *text, const char *expected)
{
    DateTime datetime;
    g_autoptr(GString) out = g_string_new(NULL);
    gboolean valid = read(&datetime, text, strlen(text));
    if (valid)
        datetime_write(&datetime, TRUE, out);
    expect_text(text, valid ? out->str : NULL, expected);
}

static DateTime datetime_of(const char *text)
{
    DateTime datetime;
    g_assert_true(datetime_read_time(&datetime, text, strlen(text)) ||
                  datetime_read_timestamp(&datetime, text, strlen(text)));
    return datetime;
}

static void test_timestamps(void)
{
    static const char *const cases[][2] = {
        {"2024-03-01 00:00:00.000", "2024-03-01"},
        {"2024-03-01T10:20Z", "2024-03-01 10:20:00"},
        {"2024-03-01 10:20:30.012300", "2024-03-01 10:20:30.0123"},
        {"2024-03-01 00:00:00.000000001", "2024-03-01 00:00:00.000000001"},
        {"2024-03-01 00:30:00+01", "2024-02-29 23:30:00"},
        {"1900-03-01 00:00:00+0545", "1900-02-28 18:15:00"},
        {"1890-01-01 00:19:32+00:19:32", "1890-01-01"},
        {"9999-12-31 23:00:00-01:00", "10000-01-01"},
        {"0044-03-15 12:00:00+00 BC", "0044-03-15 12:00:00 BC"},
        {"0000-00-00 00:00:00", "0000-00-00"},
        /* These have no valid date in UTC. */
        {"0001-01-01 00:00:00+01", NULL},
        {"2023-02-30 23:00:00-02", NULL},
        {"", NULL},
        {"24-03-01", NULL},
        {"2024-3-1", NULL},
        {"2024-03-01 ", NULL},
        {"2024-03-01 24:00:00", NULL},
        {"2024-03-01 10:60", NULL},
        {"2024-03-01 10:20:30.", NULL},
        {"2024-03-01 10:20:30.0123456789", NULL},
        {"2024-03-01 10:20+24", NULL},
    };
    FOR_EACH (pair, cases)
        expect_normal_form(datetime_read_timestamp, (*pair)[0], (*pair)[1]);
}

static void test_times(void)
{
    static const char *const cases[][2] = {
        {"10:20", "10:20:00"},
        {"24:00:00", "24:00:00"},
        {"-838:59:59.500", "-838:59:59.5"},
        {"-00:00:00.1", "-00:00:00.1"},
        {"-00:00:00", "00:00:00"},
        {"1:20", NULL},
        {"1000:00:00", NULL},
        {"10:20.5", NULL},
        {"10:20:60", NULL},
        {"10:20:30+01", NULL},
    };
    FOR_EACH (pair, cases)
        expect_normal_form(datetime_read_time, (*pair)[0], (*pair)[1]);
}

static void test_calendar(void)
{
    static const struct {
        const char *date;
        gboolean exists;
    } cases[] = {
        {"2024-02-29", TRUE},  {"2000-02-29", TRUE},     {"0001-02-29 BC", TRUE},
        {"1900-02-29", FALSE}, {"0004-02-29 BC", FALSE}, {"2024-04-31", FALSE},
        {"2024-13-01", FALSE}, {"2024-00-10", FALSE},    {"0000-01-01", FALSE},
    };
    FOR_EACH (sample, cases) {
        DateTime datetime = datetime_of(sample->date);
        expect_number(sample->date, datetime_is_on_calendar(&datetime), sample->exists);
    }
}

static void test_precision(void)
{
    static const struct {
        const char *a, *b;
        int digits;
        gboolean near;
    } cases[] = {
        {"10:00:00.1239", "10:00:00.123", 3, TRUE},
        {"10:00:00.1235", "10:00:00.124", 3, TRUE},
        {"10:00:00.1234", "10:00:00.124", 3, FALSE},
        {"10:00:00.9", "10:00:01.1", 0, FALSE},
        {"-00:00:00.4", "00:00:00", 0, TRUE},
        {"-00:00:01", "00:00:01", 0, FALSE},
        {"2023-12-31 23:59:59.5", "2024-01-01", 0, TRUE},
        {"2024-01-01 BC", "2024-01-01", 0, FALSE},
    };
    FOR_EACH (sample, cases) {
        DateTime a = datetime_of(sample->a);
        DateTime b = datetime_of(sample->b);
        expect_number(sample->a, datetime_near(&a, &b, sample->digits), sample->near);
        expect_number(sample->b, datetime_near(&b, &a, sample->digits), sample->near);
    }
    DateTime datetime = datetime_of("10:00:00.1230");
    g_assert_true(datetime_fits(&datetime, 3));
    g_assert_false(datetime_fits(&datetime, 2));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/datetime/timestamps", test_timestamps);
    g_test_add_func("/datetime/times", test_times);
    g_test_add_func("/datetime/calendar", test_calendar);
    g_test_add_func("/datetime/precision", test_precision);
    return g_test_run();
}
