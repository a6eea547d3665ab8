/* What follows SET in an UPDATE. */
#pragma once

#include "model/step.h"
#include "sql/dialect.h"

/* Whether the dialect can choose by key among the values of steps that write like this one. */
gboolean assignments_can_join(const Dialect *dialect, const Step *step);

/* For one step, or for several that write alike and can be joined. A column that the server would
 * stamp is set to itself. */
char *assignments_of(const Dialect *dialect, const Step *const *steps, guint count);
