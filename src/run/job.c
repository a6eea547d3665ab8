#include "run/job.h"

#include "compare/row-hash.h"
#include "db/snapshot.h"
#include "preflight/setup.h"
#include "replica/source-lock.h"
#include "run/part.h"
#include "script/backup.h"
#include "script/undo.h"

gboolean job_init(Job *job, Session *session, GError **error)
{
    const Settings *settings = session->settings;
    *job = (Job){.settings = settings, .session = session, .compare = settings->compare};
    job->compare.salt = settings->part ? settings->part->salt : 0;
    return (settings->part || row_hash_make_salt(&job->compare.salt, error)) &&
           (job->spool = spool_new(error));
}

void job_release(Job *job)
{
    Server *servers = job->session->servers;
    FOR_EACH_SIDE (side)
        g_clear_pointer(&job->ddl_watches[side], ddl_watch_stop);
    pool_close(job->session->pool); /* the connections may be pinned to this job's snapshots */
    g_clear_pointer(&job->sync, sync_free);
    g_clear_pointer(&job->source_lock, source_lock_free);
    g_clear_pointer(&job->replica, replica_free);
    g_clear_pointer(&job->spool, spool_free);
    g_clear_pointer(&job->checkpoint, checkpoint_free);
    table_set_release(&job->tables);
    FOR_EACH_SIDE (side) {
        servers[side].pacer = NULL;
        snapshot_unpin(&servers[side]);
    }
}

static gboolean check_undo(const Settings *settings, GError **error)
{
    g_autoptr(Undo) undo = undo_open(settings->undo_directory, error);
    return undo && (!settings->script_path || undo_check_apart(undo, settings->script_path, error));
}

gboolean job_check_setup(const Job *job, ConnectionPair *connections, GError **error)
{
    const Settings *settings = job->settings;
    const GPtrArray *results = job->tables.results;
    return setup_check_distinct(connections, results, settings->command != COMMAND_DIFF, error) &&
           setup_check_visible(connections, results, error) &&
           (!settings->backup_name ||
            backup_check_name(settings->backup_name, results->len, error)) &&
           (!settings->undo_directory || check_undo(settings, error));
}

static gboolean prepare_tables(Job *job, ConnectionPair *connections, GError **error)
{
    return job_check_setup(job, connections, error) &&
           job_lock_snapshots(job, connections, error) &&
           job_open_replica(job, connections, error) &&
           job_check_counters(job, connections, error) && job_open_sync(job, connections, error);
}

/* If filters seem to leave out every table, the source may be the wrong server. */
static gboolean check_no_tables(Job *job, ConnectionPair *connections, GError **error)
{
    return !job->settings->is_replica || job->settings->has_all_databases ||
           job_open_replica(job, connections, error);
}

gboolean job_prepare(Job *job, GError **error)
{
    ConnectionPair *connections = pool_take(job->session->pool);
    gboolean prepared =
        connection_pair_open(connections, error) && job_pin_snapshots(job, connections, error) &&
        table_set_choose(&job->tables, job->settings, connections, error) &&
        (job->tables.results->len > 0 ? prepare_tables : check_no_tables)(job, connections, error);
    pool_give_back(job->session->pool, connections);
    return prepared;
}
