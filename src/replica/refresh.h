/* A row that the application keeps updating has always changed again by the time it is written. So
 * newer values replace the planned ones, provided that this cannot affect the order of the steps or
 * the safety checks. */
#pragma once

#include "compare/row-read.h"
#include "model/step.h"

/* Whether the group is one plain insert or update. */
gboolean refresh_is_possible(const StepGroup *group);

/* Returns the same step with the values in `row_pair`, or NULL if the row has to be planned
 * again. */
StepGroup *refresh_group(const StepGroup *group, const RowPair *row_pair);
