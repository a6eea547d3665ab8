/* An option may name a column that only some databases have. So under --all-databases the names are
 * checked here, against all databases and before any is repaired, and not by each job. */
#pragma once

#include "fleet/parts.h"

/* `databases` holds the DatabaseChoices. */
gboolean column_check_run(const Fleet *fleet, const GPtrArray *databases, GError **error);
