/* The stages of a run, in order. Every table is compared before the first row is repaired, so that
 * the changes can be ordered across tables. */
#include "run/run.h"

#include "db/deadline.h"
#include "db/interrupt.h"
#include "report/metrics.h"
#include "run/files.h"
#include "run/job.h"
#include "run/part.h"
#include "run/password.h"
#include "script/script.h"

/* If the DDL fails, the report tells which statements have already been committed. */
static gboolean alter_schema(Job *job, GError **error)
{
    if (table_set_alter_before_rows(&job->tables, job->session->pool, error) &&
        job_follow_altered_replica(job, error))
        return TRUE;
    job_report(job, *error, NULL);
    return FALSE;
}

static gboolean compare(Job *job, GError **error)
{
    if (job->settings->is_schema_only)
        return TRUE;
    job_bulk_copy(job);
    gboolean is_compared = job_compare_tables(job, job->spool, job->checkpoint, error) &&
                           job_restart_if_stuck(job, error);
    job_find_key_ranges(job);
    return is_compared;
}

static gboolean repair(Job *job, gboolean is_compared, Output *script, GError **error)
{
    if (job->settings->is_two_way)
        return job_sync(job, is_compared, error) && job_finish_counters(job, NULL, error);
    gboolean is_rechecked = job_recheck_replica(job, is_compared, error);
    job_group_take_turn(part_member(job->settings->part));
    if (!is_rechecked || !job_leave_snapshots(job, error))
        return FALSE;
    if (job->settings->command == COMMAND_PLAN)
        return job_write_script(job, script, error);
    if (job->settings->command == COMMAND_APPLY &&
        !(job_apply_changes(job, error) &&
          table_set_alter_after_rows(&job->tables, job->session->pool, error)))
        return FALSE;
    return job_finish_counters(job, NULL, error);
}

/* The report is written even after an error, because rows may have been committed. */
static Status finish(Job *job, gboolean is_complete, GError **error)
{
    is_complete &= job_report(job, *error, is_complete ? error : NULL);
    is_complete &= job_close_checkpoint(job, is_complete, is_complete ? error : NULL);
    if (!is_complete)
        return STATUS_TROUBLE;
    Status least = drifts_have_open(job->tables.drifts) ? STATUS_DIFFERENT : STATUS_EQUAL;
    return MAX(least, table_results_worst_status(job->tables.results));
}

static Status run_job(Session *session, Output *script, Metrics *metrics, GError **error)
{
    g_auto(Job) job;
    if (!job_init(&job, session, error) || !job_prepare(&job, error))
        return STATUS_TROUBLE;
    if (job.tables.results->len == 0) /* one of several databases may have no chosen table */
        return finish(&job, TRUE, error);
    if (!alter_schema(&job, error) || !job_open_checkpoint(&job, error))
        return STATUS_TROUBLE;
    gboolean is_complete = job.settings->counts_only
                               ? job_count_rows(&job, error)
                               : repair(&job, compare(&job, error), script, error);
    Status status = finish(&job, is_complete, error);
    if (metrics)
        metrics_add_results(metrics, job.tables.results, NULL, NULL);
    return status;
}

/* The script is opened first, so that a wrong path is reported before a long comparison. */
static gboolean open_script(const Settings *settings, Output **script, GError **error)
{
    return settings->command != COMMAND_PLAN || settings->is_two_way ||
           (*script = script_open(settings->script_path, error));
}

static Status connect_and_run(Session *session, Metrics *metrics, GError **error)
{
    const Settings *settings = session->settings;
    g_autoptr(Output) script = NULL;
    if (!open_script(settings, &script, error) ||
        (settings->asks_passwords && !password_ask_all(session->endpoints, error)) ||
        !session_connect(session, error))
        return STATUS_TROUBLE;
    return run_job(session, script, metrics, error);
}

Status run_command(const Settings *settings, RunSummary *summary, GError **error)
{
    g_auto(Session) session = {0};
    g_autoptr(Metrics) metrics = NULL;
    if (!settings_check(settings, error) || !session_init(&session, settings, error) ||
        !files_check_distinct(settings, session.endpoints, error) ||
        (settings->metrics_path && !settings->part &&
         !(metrics = metrics_new(settings->metrics_path, 0, error))))
        return STATUS_TROUBLE;
    session.summary = summary;
    Status status = connect_and_run(&session, metrics, error);
    if (metrics && !metrics_write(metrics, status, *error ? NULL : error))
        return STATUS_TROUBLE;
    return status;
}

void run_start_clock(const Settings *settings)
{
    deadline_start(settings->run_seconds);
}

void run_interrupt(void)
{
    interrupt_raise();
}

char *run_list_drivers(void)
{
    return driver_list();
}
