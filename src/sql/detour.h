/* A server may skip an UPDATE that only respells JSON, as from 1 to 1.0. Two get the row there. */
#pragma once

#include "model/step.h"
#include "sql/dialect.h"

/* A new row for the step to pass through, or NULL if it needs none. */
Row *detour_for(const Dialect *dialect, const Step *step);
