/* The address and login of a database. db/endpoint-parse fills one in from the command line, and a
 * driver connects with it. */
#pragma once

#include <glib.h>

typedef struct Driver Driver;

typedef struct Endpoint {
    const Driver *driver;
    const char *driver_name;
    char *label;   /* for messages and scripts; never contains the password */
    char *address; /* a file's path, or a URL that the driver parses itself */

    /* The parts of a MySQL or Trino URL, or of a DSN: host, port, user, password, database, socket,
     * table and the URL's parameters. */
    GHashTable *settings;
    GData *attachments; /* what a driver keeps for as long as the endpoint lasts */
    gboolean is_dsn;
    gboolean may_be_missing; /* a missing file reads as empty, and a writer creates it */
    gboolean is_read_only;   /* files that tablemend reads but never writes */
    gboolean is_written;     /* the run may open a writable session later */

    struct Endpoint *next_source; /* the next --source, which this one owns; or NULL */
} Endpoint;

Endpoint *endpoint_new(void);
void endpoint_free(Endpoint *endpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoint, endpoint_free)

/* Returns the labels of the endpoint and of the sources after it, separated by commas. */
char *endpoint_list_labels(const Endpoint *endpoint);

/* Adds a reference. Any thread may release it with endpoint_free(). */
Endpoint *endpoint_share(const Endpoint *endpoint);

/* Whether the endpoint names a server, and has no password or token. */
gboolean endpoint_lacks_password(const Endpoint *endpoint);
void endpoint_set_password(Endpoint *endpoint, const char *password);

/* Ignores a value that is NULL or empty, except for an empty password. */
void endpoint_set(Endpoint *endpoint, const char *setting, const char *value);

/* Returns NULL if the setting was not given. */
const char *endpoint_get(const Endpoint *endpoint, const char *setting);

/* Whether the address is the path of a file or folder. */
gboolean endpoint_is_local(const Endpoint *endpoint);

static inline gboolean endpoint_is_odbc(const Endpoint *endpoint)
{
    return g_str_equal(endpoint->driver_name, "odbc");
}
