/* Checks and describes the options of this folder. These functions ask no server. */
#pragma once

#include "compare/pairing.h"

/* Returns the name of an option in use that changes how `side` is read, or NULL. Queries do not
 * count. */
const char *transform_options_find_used(const PairingOptions *options, Side side);

/* Returns the name of any option of this folder that is in use, or NULL. */
const char *transform_options_find_any(const PairingOptions *options);

/* Fails for an unknown zone or mask, or for a mask without its key. */
gboolean transform_options_check(const PairingOptions *options, GError **error);

/* Fails if an expression, a mask or an omitted column names a column that none of the tables has.
 * `tables` holds, for each source Table, that Table and then the target's, which may be NULL. */
gboolean transform_options_check_names(const TransformOptions *options, const GPtrArray *tables,
                                       GError **error);

/* Appends a line for each option in use, for a checkpoint. */
void transform_options_describe(const PairingOptions *options, GString *out);
