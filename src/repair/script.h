/* Writes a plan as a script for people to review and for the target's stock client to run. */
#pragma once

#include "db/connection.h"
#include "model/outcome.h"
#include "plan/plan.h"
#include "repair/output.h"

typedef struct {
    const Server *servers;     /* both sides */
    const GPtrArray *outcomes; /* every table's Outcome, for the header */
    guint chunk_rows;
} ScriptOptions;

/* Does not finish the output. */
gboolean script_write(Plan *plan, const ScriptOptions *options, Output *output, GError **error);
