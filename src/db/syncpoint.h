/* Reads the pairs of matching snapshots that a changefeed records on its target. */
#pragma once

#include "db/connection.h"

/* `choice` is [CLUSTER/]CHANGEFEED or "auto", and then perhaps @TIME. Gives the names of the newest
 * pair, or of the newest by that time, for the caller to free. */
gboolean syncpoint_read(Connection *target, const char *choice, char *names[SIDES], GError **error);
