/* Applies --target-expr to a pair that is going to be repaired. Statements must name the stored
 * table, so no subquery can stand for it.
 *
 * Instead the pair gets a second entry for the column. The new one has the expression: it is hashed
 * and compared, and like a generated column it is checked after a write but never written. The old
 * one has the stored value: it is guarded and restored, and is written if the new one differs. */
#pragma once

#include "compare/pairing.h"

gboolean target_expressions_add(Connection *target, TablePair *pair, const PairingOptions *options,
                                gboolean same_engine, GError **error);
