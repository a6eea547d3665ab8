#include "replica/gtid.h"

#include <string.h>

/* An item is "domain-server-number" on MariaDB, and "uuid:1-5:7" on MySQL. Returns the length of
 * its origin, with the separator that follows. */
static gsize measure_origin(const char *item)
{
    return strcspn(item, strchr(item, ':') ? ":" : "-") + 1;
}

static guint64 count_item(const char *item)
{
    const char *interval = strchr(item, ':');
    if (!interval)
        return strchr(item, '-') ? g_ascii_strtoull(strrchr(item, '-') + 1, NULL, 10) : 0;
    guint64 count = 0;
    for (; interval; interval = strchr(interval + 1, ':')) {
        char *end = NULL;
        if (!g_ascii_isdigit(interval[1]))
            continue; /* a tag */
        guint64 first = g_ascii_strtoull(interval + 1, &end, 10);
        count += *end == '-' ? g_ascii_strtoull(end + 1, NULL, 10) - first + 1 : 1;
    }
    return count;
}

static gboolean has_origin_of(char **items, const char *item)
{
    for (; *items; items++)
        if (strncmp(g_strstrip(*items), item, measure_origin(item)) == 0)
            return TRUE;
    return FALSE;
}

guint64 gtid_count(const char *position, const char *reference)
{
    g_auto(GStrv) items = g_strsplit(position, ",", -1);
    g_auto(GStrv) known = g_strsplit(reference, ",", -1);
    guint64 count = 0;
    for (char **item = items; *item; item++)
        if (has_origin_of(known, g_strstrip(*item)))
            count += count_item(*item);
    return count;
}
