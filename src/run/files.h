/* Protects the files that a run uses, such as SQLite databases, from the files that it writes. */
#pragma once

#include "db/endpoint.h"
#include "run/settings.h"

/* A job that compares its tables twice keeps the second comparison's progress in a file whose name
 * is that of --checkpoint and this. */
#define SECOND_CHECKPOINT_SUFFIX ".second"

/* Fails if the run would overwrite a file that it reads, or write two things to one file. */
gboolean files_check_distinct(const Settings *settings, Endpoint *const endpoints[SIDES],
                              GError **error);
