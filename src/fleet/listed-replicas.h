/* Reads what one server says of the replicas that read directly from it. */
#pragma once

#include "fleet/probe.h"

typedef struct {
    guint number;     /* its place in the list, from 1 */
    char *id;         /* a server_id, or the name of a replication slot; may be empty */
    GPtrArray *hosts; /* the one that it has reported, or else all from which the log is read */
    char *port;       /* NULL if the server does not know it */
} ListedReplica;

/* Returns the ListedReplicas, or NULL on error. */
GPtrArray *listed_replicas_read(Probe *primary, GError **error);
