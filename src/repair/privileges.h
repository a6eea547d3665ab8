/* Finds out, without writing, whether the account may make a table's changes. */
#pragma once

#include "model/spool.h"
#include "repair/repair.h"

/* Fails the Outcome for each privilege that these kinds of step need and that the account lacks. */
gboolean privileges_check(const TableFacts *facts, Connection *target, Spool *spool,
                          Outcome *outcome, Kinds kinds, GError **error);
