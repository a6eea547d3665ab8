/* The entry point of `tablemend watch`, which compares everything once, and then rechecks the keys
 * that either side's change log names. watch/watcher.h describes its parts. */
#pragma once

#include "report/run-summary.h"
#include "run/settings.h"

/* Watches until watch_request_gate() has been called, and then ends as run_command() does. */
Status watch_command(const Settings *settings, RunSummary *summary, GError **error);

/* Makes the watch decide all that is open, and report. Any thread may call this, at any time. */
void watch_request_gate(void);
