/* The entry point for cli/ when a command has several targets or databases. For each database it
 * runs one job for each target, and those jobs share their scan of the source. */
#pragma once

#include "run/run.h"

gboolean fleet_is_wanted(const Settings *settings);

/* As run_command(). An error about one target or database is reported here, and the others go on.
 */
Status fleet_run(const Settings *settings, RunSummary *summary, GError **error);
