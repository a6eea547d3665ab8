#include "watch/shared-job.h"

SharedJob *shared_job_new(const Session *original, const Settings *settings, GError **error)
{
    g_autoptr(SharedJob) shared = g_rc_box_new0(SharedJob);
    session_init_copy(&shared->session, original, settings);
    if (!job_init(&shared->job, &shared->session, error) ||
        !session_connect(&shared->session, error) || !job_prepare(&shared->job, error))
        return NULL;
    pool_close(shared->session.pool);
    return g_steal_pointer(&shared);
}

SharedJob *shared_job_ref(SharedJob *shared)
{
    return g_rc_box_acquire(shared);
}

static void shared_job_release(gpointer data)
{
    SharedJob *shared = data;
    job_release(&shared->job);
    session_release(&shared->session);
}

void shared_job_unref(SharedJob *shared)
{
    g_rc_box_release_full(shared, shared_job_release);
}
