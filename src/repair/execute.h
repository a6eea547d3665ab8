/* Sends steps to the target, many statements to a round trip, inside the caller's transaction. */
#pragma once

#include "db/connection.h"

/* `groups` holds StepGroups. Fails if a statement does, or affects other rows than it should. The
 * error names the row; among inserts it can do so only if they are sent `singly`. */
gboolean execute_groups(Connection *target, const GPtrArray *groups, gboolean singly,
                        GError **error);
