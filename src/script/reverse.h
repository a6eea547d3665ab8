/*
 * Writes the statements that undo a chunk's steps, for undo.c. They pass through the same states in
 * reverse order, so the constraints that held during the repair also hold during the undo.
 */
#pragma once

#include "compare/row-check.h"
#include "script/script-writer.h"

/*
 * Writes the reverse of the StepGroups. `row_check` is NULL, or a verified RowCheck that keeps
 * balances.
 */
gboolean reverse_groups(ScriptWriter *script, const GPtrArray *groups, const RowCheck *row_check,
                        GError **error);

/* Returns how many copies the target has, after a change to a keyless table, in the spelling that
 * the change inserts or deletes; or SPELLINGS_UNKNOWN. */
guint64 reverse_count_copies(const Change *change);
