/* Finds the tables that may change without a trace in a log. Only a scan can show them to be equal.
 */
#include "watch/watcher.h"

enum {
    NAMED_TABLES = 5
};

static gboolean matches(const char *pattern, const char *sql)
{
    return pattern && sql && g_regex_match_simple(pattern, sql, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* A row can come to pass such a filter without being written to. */
static const char *explain_filter(const Dialect *dialect, const char *filter)
{
    if (matches("\\bselect\\b", filter))
        return "a filter reads other rows";
    return matches(dialect_get(dialect, "volatile"), filter) ? "a filter depends on the time"
                                                             : NULL;
}

static const char *explain_omission(const Watcher *watcher, Side side, const TablePair *pair)
{
    const Dialect *dialect = watcher->catalogs->session.servers[side].dialect;
    const char *reason = follower_explain_omission(watcher->followers[side], pair);
    if (!reason)
        reason = explain_filter(dialect, pair->where);
    return reason ? reason : explain_filter(dialect, pair->scope[side]);
}

/* Warns of all the tables that have the same reason as the `first`, and clears their reasons. */
static void warn_of_omission(const Watcher *watcher, Side side, const char **reasons, guint first)
{
    const char *reason = reasons[first];
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;
    for (guint i = first; i < watcher->tables->len; i++) {
        const WatchedTable *table = watcher->tables->pdata[i];
        if (g_strcmp0(reasons[i], reason) != 0)
            continue;
        reasons[i] = NULL;
        if (++count <= NAMED_TABLES)
            g_string_append_printf(names, "%s\"%s\"", count > 1 ? ", " : "", table->result->name);
    }
    if (count > NAMED_TABLES)
        g_string_append_printf(names, " and %u more", count - NAMED_TABLES);
    g_warning("the %s's change log does not show all changes to %s: %s; only the scans every %u "
              "seconds and at the end will find them",
              side_name(side), names->str, reason, watcher->settings->watch.rescan_seconds);
}

/* Sets `is_omitted` for each table whose changes this side's log may miss. */
static void check_side(const Watcher *watcher, Side side, gboolean *is_omitted)
{
    const char *lack = follower_get_lack(watcher->followers[side]);
    g_autofree const char **reasons = g_new0(const char *, watcher->tables->len);
    if (lack)
        g_warning("the %s has no usable change log: %s; only the scans every %u seconds and at the "
                  "end will find its changes",
                  side_name(side), lack, watcher->settings->watch.rescan_seconds);
    for (guint i = 0; i < watcher->tables->len; i++) {
        const WatchedTable *table = watcher->tables->pdata[i];
        if (table->definition && !lack)
            reasons[i] = explain_omission(watcher, side, &table->pair);
        is_omitted[i] |= lack || reasons[i];
    }
    for (guint i = 0; i < watcher->tables->len; i++)
        if (reasons[i])
            warn_of_omission(watcher, side, reasons, i);
}

void watcher_note_coverage(const Watcher *watcher)
{
    g_autofree gboolean *is_omitted = g_new0(gboolean, watcher->tables->len);
    FOR_EACH_SIDE (side)
        check_side(watcher, side, is_omitted);
    for (guint i = 0; i < watcher->tables->len; i++) {
        WatchedTable *table = watcher->tables->pdata[i];
        gboolean is_logged = table->definition && !is_omitted[i];
        if (table->is_logged != is_logged)
            watched_table_ask_for_scan(table, "its logging has changed");
        table->is_logged = is_logged;
    }
}
