/* The opening of an undo script, which asks the rows whether their chunk is in effect.
 *
 * It is not if some row is as it was before the chunk, and none is as the chunk left it. In every
 * other case the steps run, and their guards stop them at a row that has changed since. */
#pragma once

#include "repair/census.h"
#include "repair/scribe.h"

/* `census` may be NULL. */
gboolean witness_write(const Scribe *scribe, const GPtrArray *groups, const Census *census,
                       GError **error);
