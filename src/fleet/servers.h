/* The source and the targets of a command: how each is reached, and what it is called in reports
 * and in the names of files. Nothing here contacts a server. */
#pragma once

#include "db/location.h"
#include "run/settings.h"

typedef struct {
    Location location;
    const char *label;     /* unique; it names no database under --all-databases */
    const char *file_name; /* unique too; the start of the names of this target's files */
} FleetServer;

typedef struct {
    const Settings *settings;
    FleetServer source;
    Endpoint *source_endpoint; /* from which a DSN takes what it lacks */
    GPtrArray *named;          /* the FleetServers of the targets that the user has named */
    GPtrArray *found;          /* ... and of the replicas that a server has named */
    GStringChunk *strings;
} FleetServers;

/* Reads the endpoints, and asks for their passwords if --ask-pass is given. Release `servers` even
 * if this fails. */
gboolean servers_init(FleetServers *servers, const Settings *settings, GError **error);
void servers_release(FleetServers *servers);

/* Returns the replica at this address, which is reached with the source's account. `port` may be
 * NULL for the source's. */
const FleetServer *servers_find_replica(FleetServers *servers, const char *host, const char *port,
                                        GError **error);

/* Returns the server's Location in one database, or in that of its endpoint for NULL. */
Location servers_locate(const FleetServer *server, const char *database);

/* Returns a new Endpoint for that Location. */
Endpoint *servers_resolve(const FleetServers *servers, const FleetServer *server,
                          const char *database, GError **error);

/* Returns the path in `directory` of a target's file for one database, which may be NULL. */
char *servers_build_path(const FleetServer *target, const char *directory, const char *database,
                         const char *extension);
