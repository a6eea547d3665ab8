/* The statements that take back a chunk's steps. They lead through the same states in the opposite
 * order, so the constraints that held on the way there hold on the way back. */
#pragma once

#include "repair/census.h"
#include "repair/scribe.h"

/* `census` is verified and keeps balances, or is NULL. */
gboolean reverse_groups(Scribe *scribe, const GPtrArray *groups, const Census *census,
                        GError **error);
