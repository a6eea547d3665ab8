/* Reports a database that only one side has. */
#pragma once

#include "fleet/parts.h"

/* `side` is the one that has it. A database that the target lacks is a difference, and each of its
 * chosen tables is missing. One that only the target has is noted, as a table would be. Nothing is
 * reported if the options leave out all of its tables. */
gboolean lone_database_report(Fleet *fleet, const Target *target, const DatabaseChoice *database,
                              Side side, GError **error);
