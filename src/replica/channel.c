#include "replica/channel.h"

#include "sql/literal.h"
#include "util/error.h"
#include "util/text.h"

/* Reading */

/* SHOW REPLICA STATUS has different columns in each version, and no query can select from it. So
 * each of its rows is turned into a list of named literals, from which "replica-channels"
 * selects. */
static char *format_select_list(const Dialect *dialect, const GPtrArray *names, const Row *status)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < status->count; i++) {
        literal_append(dialect, NULL, &status->cells[i], text_separate(list, ", "));
        dialect_append_name(dialect, g_string_append(list, " AS "), names->pdata[i]);
    }
    return g_string_free(list, FALSE);
}

static gboolean add_channels(Connection *connection, const char *template, const char *status,
                             GPtrArray *channels, GError **error)
{
    g_autofree char *sql = dialect_expand(connection_dialect(connection), template, ABOUT_NOTHING,
                                          "status", status, NULL);
    return connection_query(connection, sql, driver_keep_row, channels, error);
}

static gboolean add_from_status(Connection *connection, const char *template, const char *sql,
                                GPtrArray *channels, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    Request request = {.sql = sql, .on_row = driver_keep_row, .data = rows, .names = names};
    if (!connection_run(connection, &request, error))
        return FALSE;
    for (guint i = 0; i < rows->len; i++) {
        g_autofree char *status =
            format_select_list(connection_dialect(connection), names, rows->pdata[i]);
        if (!add_channels(connection, template, status, channels, error))
            return FALSE;
    }
    return TRUE;
}

GPtrArray *channels_read(Connection *connection, GError **error)
{
    return channels_ask(connection, "replica-channels", error);
}

GPtrArray *channels_ask(Connection *connection, const char *template, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autofree char *status = dialect_get(dialect, "replica-status")
                                  ? dialect_expand(dialect, "replica-status", ABOUT_NOTHING, NULL)
                                  : NULL;
    g_autoptr(GPtrArray) channels = g_ptr_array_new_with_free_func(row_free);
    g_autoptr(GError) failure = NULL;
    if (!dialect_get(dialect, template) ||
        (status ? add_from_status(connection, template, status, channels, &failure)
                : add_channels(connection, template, NULL, channels, &failure)))
        return g_steal_pointer(&channels);
    error_prefix(&failure, "cannot read the %s's replication status",
                 side_name(connection->server->side));
    if (error_is(failure, ERROR_DENIED))
        error_set_hint(&failure, "%s", dialect_get(dialect, "replica-status-grant"));
    error_move(error, &failure);
    return NULL;
}

const Channel *channels_find(const GPtrArray *channels, const char *name)
{
    for (guint i = 0; i < channels->len; i++)
        if (g_str_equal(channel_get(channels->pdata[i], CHANNEL_NAME), name))
            return channels->pdata[i];
    return NULL;
}

const char *channel_get(const Channel *channel, ChannelCell cell)
{
    return cell < channel->count ? channel->cells[cell].data : "";
}

/* Templates */

static char *literal_if_any(const Dialect *dialect, const char *text)
{
    return text ? literal_of_string(dialect, text) : NULL;
}

char *channel_expand(const Channel *channel, const Dialect *dialect, const char *name,
                     ChannelValues values)
{
    g_autofree char *specific = g_strconcat(name, ".", channel_get(channel, CHANNEL_KIND), NULL);
    g_autofree char *channel_name = literal_of_string(dialect, channel_get(channel, CHANNEL_NAME));
    g_autofree char *origin = literal_of_string(dialect, channel_get(channel, CHANNEL_ORIGIN));
    g_autofree char *history = literal_of_string(dialect, channel_get(channel, CHANNEL_HISTORY));
    g_autofree char *position = literal_if_any(dialect, values.position);
    g_autofree char *offset = literal_if_any(dialect, values.offset);
    char seconds[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(seconds, sizeof seconds, "%.3f", values.seconds);
    return dialect_expand(dialect, dialect_get(dialect, specific) ? specific : name, ABOUT_NOTHING,
                          "channel", channel_name, "origin", origin, "history", history, "position",
                          position, "offset", offset, "seconds", seconds, NULL);
}

/* Trouble */

gboolean channel_check(const Channel *channel, const Connection *connection, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    const char *trouble = channel_get(channel, CHANNEL_TROUBLE);
    const char *name = channel_get(channel, CHANNEL_NAME);
    const char *cause = channel_get(channel, CHANNEL_CAUSE);
    if (!*trouble)
        return TRUE;
    g_autofree char *words = g_strconcat("trouble.", trouble, NULL);
    g_autofree char *template = g_strconcat("remedy.", trouble, NULL);
    g_autofree char *remedy = dialect_expand(dialect, template, ABOUT_NOTHING, "name", name, NULL);
    g_autofree char *which = *name ? g_strdup_printf(" through \"%s\"", name) : g_strdup("");
    error_set(error, ERROR_REFUSED, "the %s's replication%s %s",
              side_name(connection->server->side), which, dialect_get(dialect, words));
    if (*cause)
        error_set_detail(error, "%s", cause);
    return error_set_hint(error, "%s", remedy);
}

gboolean channel_may_recover(const Channel *channel, const Dialect *dialect)
{
    return g_strcmp0(channel_get(channel, CHANNEL_TROUBLE),
                     dialect_get(dialect, "passing-trouble")) == 0;
}
