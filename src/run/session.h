/* A Session is the two servers and the connections to them. It lasts for the whole command, and
 * knows nothing of tables: each pass over the tables is a Job (run/job.h). */
#pragma once

#include "db/pool.h"
#include "report/run-summary.h"
#include "run/settings.h"

typedef struct {
    const Settings *settings;
    Endpoint *endpoints[SIDES];
    Server servers[SIDES];
    Dialect *script_dialect; /* NULL unless plan's --dialect differs from the target's */
    Pool *pool;
    guint writers; /* how many transactions may write at once: --jobs, or what a pooler allows */
    gboolean has_reported; /* a job has begun to write its report */
    RunSummary *summary;   /* that counts the reports; may be NULL */
} Session;

/* Parses the endpoints, and loads --templates and --dialect. It contacts no server. The session
 * must be released even if this fails. */
gboolean session_init(Session *session, const Settings *settings, GError **error);
void session_release(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_release)

/* Begins a further session on the endpoints of `original`, which shares no connection with it. */
void session_init_copy(Session *session, const Session *original, const Settings *settings);

/* Makes the first connection to each server, and checks the settings that depend on the servers. */
gboolean session_connect(Session *session, GError **error);

/* Returns whether a plan for the target must be translated into the script's dialect. */
gboolean session_needs_translation(const Session *session);
