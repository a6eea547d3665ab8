#include "fleet/probe.h"

Probe *probe_open(Endpoint *endpoint, Side side, const Settings *settings, GError **error)
{
    if (!endpoint)
        return NULL;
    g_autoptr(Probe) probe = g_new(Probe, 1);
    *probe = (Probe){
        .endpoint = endpoint,
        .server = {.side = side,
                   .endpoint = endpoint,
                   .throttle = settings->throttle,
                   .stall_seconds = settings->stall_seconds},
        .connection = {.server = &probe->server},
    };
    return connection_open(&probe->connection, error) ? g_steal_pointer(&probe) : NULL;
}

void probe_free(Probe *probe)
{
    connection_close(&probe->connection);
    g_clear_pointer(&probe->server.dialect, dialect_free);
    endpoint_free(probe->endpoint);
    g_free(probe);
}

static gboolean keep_first_cell(Value *cells, G_GNUC_UNUSED guint count, gpointer list,
                                G_GNUC_UNUSED GError **error)
{
    g_ptr_array_add(list, g_strdup(cells[0].data));
    return TRUE;
}

GPtrArray *probe_list(Probe *probe, const char *template, GError **error)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *sql =
        probe_has_template(probe, template)
            ? dialect_expand(probe->server.dialect, template, ABOUT_NOTHING, NULL)
            : NULL;
    if (sql && !connection_query(&probe->connection, sql, keep_first_cell, list, error))
        return NULL;
    return g_steal_pointer(&list);
}
