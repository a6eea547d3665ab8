/* The entry point for cli/. A run opens a Session and takes one Job through its stages. */
#pragma once

#include "report/run-summary.h"
#include "run/settings.h"

/* Runs the command, writes its report and returns its exit status. An error that ends the whole run
 * is set in `error`, which must not be NULL, and is left for the caller to print. */
Status run_command(const Settings *settings, RunSummary *summary, GError **error);

/* Counts and writes one report. The caller sets what the report is about, and this sets how it is
 * written. `summary` may be NULL. */
gboolean run_report(const Settings *settings, RunSummary *summary, Report *report, GError **error);

/* Ends the output of any command, even one that never began. It prints `error`, which is the one
 * that ended the run or NULL, and writes what the format has to say of the whole run. Returns the
 * exit status. */
Status run_report_end(const Settings *settings, RunSummary *summary, Status status,
                      const GError *error);

/* Starts the time of --run-time. */
void run_start_clock(const Settings *settings);

/* Makes the run end soon, and roll back any open transaction. Any thread may call this. */
void run_interrupt(void);

/* Returns the names of the drivers that were built in. */
char *run_list_drivers(void);
