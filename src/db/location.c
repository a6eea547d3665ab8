#include "db/location.h"

#include "db/endpoint-parse.h"

Endpoint *location_resolve(const Location *location, const Endpoint *earlier, GError **error)
{
    g_autoptr(Endpoint) endpoint = endpoint_parse(location->text, earlier, error);
    if (!endpoint ||
        ((location->host || location->database) &&
         !endpoint_relocate(endpoint, location->host, location->port, location->database, error)))
        return NULL;
    if (location->password)
        endpoint_set_password(endpoint, location->password);
    return g_steal_pointer(&endpoint);
}
