/* Turns the changes of tables with --soft-delete into the ones that are really written. A delete
 * becomes an update that sets the mark. An insert becomes an update that clears it, if the target
 * has one marked row with that key. The planner and the safety checks then see the constraints,
 * triggers and privileges that apply, while reports keep showing deletes and inserts. */
#pragma once

#include "script/repair.h"
#include "state/spool.h"

/* Sets `repair->preflight.marked_changes` to a copy of `spool` with those updates, or leaves it
 * NULL if no table with pending changes has a mark. A table that cannot be repaired so fails. */
gboolean marks_rewrite_changes(Repair *repair, ConnectionPair *connections, Spool *spool,
                               GError **error);
