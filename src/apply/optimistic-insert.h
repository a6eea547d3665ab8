/* Verifies a chunk of inserts that apply.c has written without reading its rows first.
 *
 * Such a chunk needs no row check beforehand. There are no rows to lock, and the target's unique
 * key rejects a row that somebody has inserted meanwhile. Both sides are read before COMMIT
 * instead. */
#pragma once

#include "db/connection-pair.h"

/* Fails with ERROR_DATA unless both sides, or with `only_target` that one, hold exactly the
 * inserted rows. The error names no row: the caller tries the chunk again with the checked writer,
 * which does. */
gboolean optimistic_insert_verify(const GPtrArray *groups, ConnectionPair *connections,
                                  gboolean only_target, GError **error);
