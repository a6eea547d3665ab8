#include "db/endpoint.h"

Endpoint *endpoint_new(void)
{
    Endpoint *endpoint = g_atomic_rc_box_new0(Endpoint);
    endpoint->settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return endpoint;
}

const char *endpoint_get(const Endpoint *endpoint, const char *setting)
{
    return g_hash_table_lookup(endpoint->settings, setting);
}

void endpoint_set(Endpoint *endpoint, const char *setting, const char *value)
{
    if (value && (*value || g_str_equal(setting, "password")))
        g_hash_table_insert(endpoint->settings, g_strdup(setting), g_strdup(value));
}

gboolean endpoint_is_local(const Endpoint *endpoint)
{
    return endpoint->is_read_only || g_str_equal(endpoint->driver_name, "sqlite") ||
           g_str_equal(endpoint->driver_name, "duckdb");
}

gboolean endpoint_lacks_password(const Endpoint *endpoint)
{
    return !endpoint_is_local(endpoint) && !endpoint_get(endpoint, "password") &&
           !endpoint_get(endpoint, "token") &&
           !(endpoint->address &&
             g_regex_match_simple("^[a-z]+://[^/?@]*:[^/?]*@|(?i)(^|[?&;])(password|pwd)=",
                                  endpoint->address, G_REGEX_RAW, 0));
}

void endpoint_set_password(Endpoint *endpoint, const char *password)
{
    endpoint_set(endpoint, "password", password);
}

char *endpoint_list_labels(const Endpoint *endpoint)
{
    GString *labels = g_string_new(endpoint->label);
    while ((endpoint = endpoint->next_source))
        g_string_append_printf(labels, ", %s", endpoint->label);
    return g_string_free(labels, FALSE);
}

Endpoint *endpoint_share(const Endpoint *endpoint)
{
    return g_atomic_rc_box_acquire((gpointer)endpoint);
}

static void endpoint_clear(gpointer data)
{
    Endpoint *endpoint = data;
    g_free(endpoint->label);
    g_free(endpoint->address);
    g_clear_pointer(&endpoint->next_source, endpoint_free);
    g_datalist_clear(&endpoint->attachments);
    g_hash_table_unref(endpoint->settings);
}

void endpoint_free(Endpoint *endpoint)
{
    g_atomic_rc_box_release_full(endpoint, endpoint_clear);
}
