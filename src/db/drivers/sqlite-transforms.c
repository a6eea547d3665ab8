#include "db/drivers/sqlite-transforms.h"

#include "types/zone.h"
#include "util/buffer.h"

#include <openssl/sha.h>
#include <string.h>

enum {
    DATE_LENGTH = sizeof "YYYY-MM-DD" - 1
};

static void digest_function(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    g_autoptr(Buffer) input = buffer_take();
    for (int i = 0; i < count; i++) {
        int type = sqlite3_value_type(arguments[i]);
        if (type == SQLITE_NULL)
            return;
        const void *bytes = type == SQLITE_BLOB ? sqlite3_value_blob(arguments[i])
                                                : sqlite3_value_text(arguments[i]);
        if (bytes)
            g_string_append_len(input, bytes, sqlite3_value_bytes(arguments[i]));
    }
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (SHA256((const unsigned char *)input->str, input->len, digest))
        sqlite3_result_blob(call, digest, sizeof digest, SQLITE_TRANSIENT);
    else
        sqlite3_result_error(call, "OpenSSL does not offer SHA-256", -1);
}

typedef struct {
    const char *text;
    gsize length;
    gboolean has_offset;
    gint64 time;
    int shift;
} Conversion;

/* The periods stay with one of the zones' arguments for the rest of the statement. */
static const GArray *find_periods(sqlite3_context *call, sqlite3_value **arguments,
                                  gboolean has_offset)
{
    int holder = has_offset ? 2 : 1;
    const GArray *periods = sqlite3_get_auxdata(call, holder);
    if (periods)
        return periods;
    const char *from = has_offset ? "UTC" : (const char *)sqlite3_value_text(arguments[1]);
    const char *to = (const char *)sqlite3_value_text(arguments[2]);
    if (!from || !to || !zone_exists(from) || !zone_exists(to))
        return NULL;
    periods = zone_periods(from, to);
    sqlite3_set_auxdata(call, holder, (void *)periods, NULL);
    return periods;
}

/* Leaves the shift at 0 for a value that is no timestamp. */
static Conversion prepare_conversion(sqlite3_context *call, sqlite3_value **arguments)
{
    Conversion conversion = {0};
    DateTime datetime;
    if (sqlite3_value_type(arguments[0]) != SQLITE_TEXT)
        return conversion;
    conversion.text = (const char *)sqlite3_value_text(arguments[0]);
    conversion.length = (gsize)sqlite3_value_bytes(arguments[0]);
    if (!conversion.text ||
        !datetime_read_timestamp(&datetime, conversion.text, conversion.length) ||
        !zone_count_seconds(&datetime, &conversion.time))
        return conversion;
    conversion.has_offset = strpbrk(conversion.text + DATE_LENGTH, "Z+-") != NULL;
    const GArray *periods = find_periods(call, arguments, conversion.has_offset);
    conversion.shift = periods ? zone_find_shift(periods, conversion.time) : ZONE_DOUBTFUL;
    return conversion;
}

/* The result keeps the "T" and the fraction as the value spells them. */
static void convert_function(sqlite3_context *call, G_GNUC_UNUSED int count,
                             sqlite3_value **arguments)
{
    Conversion conversion = prepare_conversion(call, arguments);
    if (conversion.shift == ZONE_DOUBTFUL) {
        sqlite3_result_error(call, "a time is ambiguous or absent in its zone", -1);
        return;
    }
    if (conversion.shift == 0) {
        sqlite3_result_value(call, arguments[0]);
        return;
    }
    g_autoptr(Buffer) result = buffer_take();
    zone_write_time(conversion.time + conversion.shift, result);
    if (conversion.text[DATE_LENGTH] == 'T')
        result->str[DATE_LENGTH] = 'T';
    const char *fraction = strchr(conversion.text, '.');
    if (fraction)
        g_string_append_len(result, fraction, (gssize)strspn(fraction, ".0123456789"));
    sqlite3_result_text(call, result->str, (int)result->len, SQLITE_TRANSIENT);
}

static void doubt_function(sqlite3_context *call, G_GNUC_UNUSED int count,
                           sqlite3_value **arguments)
{
    sqlite3_result_int(call, prepare_conversion(call, arguments).shift == ZONE_DOUBTFUL);
}

int sqlite_transforms_register(sqlite3 *session)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;
    return sqlite3_create_function(session, "tablemend_digest", 2, flags, NULL, digest_function,
                                   NULL, NULL) ||
           sqlite3_create_function(session, "tablemend_convert_zone", 3, flags, NULL,
                                   convert_function, NULL, NULL) ||
           sqlite3_create_function(session, "tablemend_zone_in_doubt", 3, flags, NULL,
                                   doubt_function, NULL, NULL);
}
