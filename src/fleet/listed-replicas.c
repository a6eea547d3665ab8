#include "fleet/listed-replicas.h"

#include "util/error.h"
#include "util/text.h"

/* The cells of "replica-list". MySQL may show an account before the port, so a column's name
 * decides where the driver gives names. */
enum {
    LISTED_ID,
    LISTED_HOST,
    LISTED_PORT
};

static void listed_replica_free(gpointer data)
{
    ListedReplica *listed = data;
    g_free(listed->id);
    g_ptr_array_unref(listed->hosts);
    g_free(listed->port);
    g_free(listed);
}

static ListedReplica *read_entry(const Row *row, const GPtrArray *names, const GPtrArray *readers)
{
    int named = text_find_name((const char *const *)names->pdata, names->len, "Port");
    int port = named >= 0 ? named : LISTED_PORT;
    const char *host = row->cells[LISTED_HOST].data;
    ListedReplica *listed = g_new0(ListedReplica, 1);
    listed->id = g_strdup(row->cells[LISTED_ID].data);
    listed->hosts = g_ptr_array_new_with_free_func(g_free);
    if (g_ascii_strtoull(row->cells[port].data, NULL, 10) > 0)
        listed->port = g_strdup(row->cells[port].data);
    if (*host)
        g_ptr_array_add(listed->hosts, g_strdup(host));
    for (guint i = 0; !*host && i < readers->len; i++)
        if (!g_ptr_array_find_with_equal_func(listed->hosts, readers->pdata[i], g_str_equal, NULL))
            g_ptr_array_add(listed->hosts, g_strdup(readers->pdata[i]));
    return listed;
}

static gboolean read_rows(Probe *primary, GPtrArray *rows, GPtrArray *names, GError **error)
{
    const Dialect *dialect = primary->server.dialect;
    if (!probe_has_template(primary, "replica-list"))
        return error_set(error, ERROR_USAGE, "--all-replicas does not work on %s",
                         dialect_name(dialect));
    g_autofree char *sql = dialect_expand(dialect, "replica-list", ABOUT_NOTHING, NULL);
    Request request = {.sql = sql, .on_row = driver_keep_row, .data = rows, .names = names};
    if (connection_run(&primary->connection, &request, error))
        return TRUE;
    error_prefix(error, "cannot list the replicas of %s", primary->endpoint->label);
    return connection_hint_if_denied(&primary->connection, "replica-list-grant", error);
}

GPtrArray *listed_replicas_read(Probe *primary, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) readers =
        read_rows(primary, rows, names, error) ? probe_list(primary, "log-readers", error) : NULL;
    if (!readers)
        return NULL;
    if (readers->len > rows->len)
        g_warning("%u connections read the log of %s, but it lists %u as replicas", readers->len,
                  primary->endpoint->label, rows->len);
    GPtrArray *list = g_ptr_array_new_with_free_func(listed_replica_free);
    for (guint i = 0; i < rows->len; i++) {
        ListedReplica *listed = read_entry(rows->pdata[i], names, readers);
        listed->number = i + 1;
        g_ptr_array_add(list, listed);
    }
    return list;
}
