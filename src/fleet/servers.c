#include "fleet/servers.h"

#include "db/endpoint-parse.h"
#include "run/password.h"
#include "util/error.h"

#include <string.h>

static const char *keep(const FleetServers *servers, const char *text)
{
    return text ? g_string_chunk_insert_const(servers->strings, text) : NULL;
}

Location servers_locate(const FleetServer *server, const char *database)
{
    Location location = server->location;
    location.database = database ? database : location.database;
    return location;
}

Endpoint *servers_resolve(const FleetServers *servers, const FleetServer *server,
                          const char *database, GError **error)
{
    Location location = servers_locate(server, database);
    return location_resolve(&location, server == &servers->source ? NULL : servers->source_endpoint,
                            error);
}

/* Names */

/* Returns "db2:3306+shop" for mysql://user@db2:3306/shop. A plus sign of the text's own is
 * escaped, so different texts get different names. */
static char *escape_for_file(const char *text)
{
    return g_strdelimit(g_uri_escape_string(text, ":,/", TRUE), "/", '+');
}

static char *shorten_label(const char *label)
{
    const char *scheme_end = strstr(label, "://");
    if (!scheme_end)
        return g_strdup(label);
    const char *start = scheme_end + strlen("://");
    const char *user_end = g_strrstr_len(start, (gssize)strcspn(start, "/"), "@");
    start = user_end ? user_end + 1 : start;
    return g_strndup(start, strlen(start) - (g_str_has_suffix(start, "/") ? 1 : 0));
}

static gboolean is_file_name_among(const GPtrArray *list, const char *file_name)
{
    for (guint i = 0; i < list->len; i++)
        if (g_strcmp0(((const FleetServer *)list->pdata[i])->file_name, file_name) == 0)
            return TRUE;
    return FALSE;
}

/* A label leaves out a socket and a URL's parameters, so a repeated one gets a number. */
static gboolean name_server(const FleetServers *servers, FleetServer *server, GError **error)
{
    g_autoptr(Endpoint) endpoint =
        servers_resolve(servers, server, servers->settings->has_all_databases ? "" : NULL, error);
    for (guint number = 1; endpoint && !server->label; number++) {
        g_autofree char *suffix = number > 1 ? g_strdup_printf("~%u", number) : g_strdup("");
        g_autofree char *address = shorten_label(endpoint->label);
        g_autofree char *escaped = escape_for_file(*address ? address : "localhost");
        g_autofree char *file_name = g_strconcat(escaped, suffix, NULL);
        g_autofree char *label = g_strconcat(endpoint->label, suffix, NULL);
        if (is_file_name_among(servers->named, file_name) ||
            is_file_name_among(servers->found, file_name))
            continue;
        server->label = keep(servers, label);
        server->file_name = keep(servers, file_name);
    }
    return endpoint != NULL;
}

char *servers_build_path(const FleetServer *target, const char *directory, const char *database,
                         const char *extension)
{
    g_autofree char *escaped = database ? escape_for_file(database) : NULL;
    g_autofree char *name =
        g_strconcat(target->file_name, escaped ? "+" : "", escaped ? escaped : "", extension, NULL);
    return g_build_filename(directory, name, NULL);
}

/* The endpoints that the user has given */

/* PostgreSQL needs some database to connect to, and would otherwise try the user's name. */
static gboolean choose_first_database(FleetServer *server, const Endpoint *endpoint, GError **error)
{
    g_autofree char *database = endpoint_name_database(endpoint);
    if (endpoint_get(endpoint, "table")) {
        error_set(error, ERROR_USAGE, "--all-databases cannot be used with a DSN's table");
        return error_set_hint(error, "name it with --table DATABASE.TABLE");
    }
    server->location.database = database ? NULL : endpoint_default_database(endpoint);
    return TRUE;
}

static gboolean read_server(const FleetServers *servers, FleetServer *server, Side side,
                            GError **error)
{
    const Settings *settings = servers->settings;
    g_autoptr(Endpoint) endpoint = servers_resolve(servers, server, NULL, error);
    if (!endpoint || !name_server(servers, server, error))
        return error_prefix(error, "cannot read the %s", side_name(side));
    if (settings->has_all_databases && !choose_first_database(server, endpoint, error))
        return FALSE;
    if (!settings->asks_passwords || !endpoint_lacks_password(endpoint))
        return TRUE;
    if (!password_ask(endpoint, side, error))
        return FALSE;
    server->location.password = keep(servers, endpoint_get(endpoint, "password"));
    return TRUE;
}

gboolean servers_init(FleetServers *servers, const Settings *settings, GError **error)
{
    const GPtrArray *texts = settings->endpoint_lists[TARGET];
    *servers = (FleetServers){.settings = settings,
                              .source.location.text = settings->endpoints[SOURCE],
                              .named = g_ptr_array_new_with_free_func(g_free),
                              .found = g_ptr_array_new_with_free_func(g_free),
                              .strings = g_string_chunk_new(BUFSIZ)};
    if (!read_server(servers, &servers->source, SOURCE, error) ||
        !(servers->source_endpoint =
              location_resolve(&(Location){.text = settings->endpoints[SOURCE]}, NULL, error)))
        return FALSE;
    for (guint i = 0; i < texts->len; i++) {
        FleetServer *target = g_new0(FleetServer, 1);
        target->location.text = texts->pdata[i];
        g_ptr_array_add(servers->named, target);
        if (!read_server(servers, target, TARGET, error))
            return FALSE;
        for (guint earlier = 0; earlier < i; earlier++)
            if (g_str_equal(texts->pdata[earlier], texts->pdata[i]))
                return error_set(error, ERROR_USAGE, "the target %s is given twice",
                                 ((FleetServer *)servers->named->pdata[earlier])->label);
    }
    return TRUE;
}

void servers_release(FleetServers *servers)
{
    g_clear_pointer(&servers->source_endpoint, endpoint_free);
    g_clear_pointer(&servers->named, g_ptr_array_unref);
    g_clear_pointer(&servers->found, g_ptr_array_unref);
    g_clear_pointer(&servers->strings, g_string_chunk_free);
}

/* Replicas */

const FleetServer *servers_find_replica(FleetServers *servers, const char *host, const char *port,
                                        GError **error)
{
    for (guint i = 0; i < servers->found->len; i++) {
        const FleetServer *known = servers->found->pdata[i];
        if (g_str_equal(known->location.host, host) && g_strcmp0(known->location.port, port) == 0)
            return known;
    }
    g_autofree FleetServer *replica = g_new0(FleetServer, 1);
    replica->location = servers->source.location;
    replica->location.host = keep(servers, host);
    replica->location.port = keep(servers, port);
    if (!name_server(servers, replica, error))
        return NULL;
    g_ptr_array_add(servers->found, replica);
    return g_steal_pointer(&replica);
}
