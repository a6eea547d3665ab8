/* A single connection to one server, for finding its databases and its replicas. */
#pragma once

#include "db/connection.h"
#include "db/location.h"
#include "run/settings.h"

typedef struct {
    Endpoint *endpoint;
    Server server;
    Connection connection;
} Probe;

/* Connects. It takes over `endpoint`, and returns NULL if that is NULL. */
Probe *probe_open(Endpoint *endpoint, Side side, const Settings *settings, GError **error);
void probe_free(Probe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_free)

static inline gboolean probe_has_template(const Probe *probe, const char *template)
{
    return dialect_get(probe->server.dialect, template) != NULL;
}

/* Returns the first cell of each row of a template, as strings. A template that the dialect lacks
 * has no rows. */
GPtrArray *probe_list(Probe *probe, const char *template, GError **error);
