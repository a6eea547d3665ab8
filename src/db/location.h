/* An endpoint as the user wrote it, with some of its parts replaced. A replica that the source has
 * named is reached with the source's endpoint at another address, and --all-databases reaches each
 * database with one endpoint. */
#pragma once

#include "db/endpoint.h"

/* The strings belong to the caller. All but `text` may be NULL, which replaces nothing. */
typedef struct {
    const char *text;
    const char *host, *port; /* without a port, a new host keeps the endpoint's */
    const char *database;    /* empty for none */
    const char *password;
} Location;

/* `earlier` is as for endpoint_parse(). Fails if the endpoint has no address or database that could
 * be replaced. */
Endpoint *location_resolve(const Location *location, const Endpoint *earlier, GError **error);
