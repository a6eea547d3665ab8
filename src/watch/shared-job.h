/* A prepared Job with a Session of its own. It holds the catalogs as they were at one time. A watch
 * replaces it after DDL or a lost connection, and a scan that is still running keeps the old one.
 */
#pragma once

#include "run/job.h"

typedef struct {
    Session session;
    Job job;
} SharedJob;

/* Connects to the endpoints of `original`, and chooses the tables. */
SharedJob *shared_job_new(const Session *original, const Settings *settings, GError **error);
SharedJob *shared_job_ref(SharedJob *shared);
void shared_job_unref(SharedJob *shared);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SharedJob, shared_job_unref)
