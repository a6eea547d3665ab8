/* Parses the SOURCE and TARGET arguments: a URL, a Percona Toolkit DSN, an ODBC connection string,
 * or the path of a SQLite file. */
#pragma once

#include "db/endpoint.h"

/* A DSN inherits the parts that it omits from `earlier`, which may be NULL. No error quotes the
 * text, because a mistyped URL may have its password anywhere. */
Endpoint *endpoint_parse(const char *text, const Endpoint *earlier, GError **error);

/* Replaces the parts of a MySQL or PostgreSQL endpoint that are not NULL. An empty `database`
 * leaves it without one. */
gboolean endpoint_relocate(Endpoint *endpoint, const char *host, const char *port,
                           const char *database, GError **error);

/* Returns a copy of the name of the database that the endpoint spells out, or NULL. */
char *endpoint_name_database(const Endpoint *endpoint);

/* Returns a database that every server of the endpoint's engine has, or NULL if a connection needs
 * none. */
const char *endpoint_default_database(const Endpoint *endpoint);
