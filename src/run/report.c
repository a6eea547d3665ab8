/* Writes the report in the chosen format, and then prints each table's errors. With --quiet, the
 * reasons for a status of 1 take the report's place. */
#include "run/job.h"

#include "db/interrupt.h"
#include "model/invariants.h"
#include "model/progress.h"
#include "report/message.h"
#include "report/metrics.h"
#include "report/progress-line.h"
#include "report/summary.h"
#include "run/run.h"
#include "util/error.h"

static FILE *report_stream(const Settings *settings)
{
    return settings->command == COMMAND_PLAN && !settings->script_path ? stderr : stdout;
}

static gboolean write_report(const Job *job, const GError *trouble, GError **error)
{
    const Settings *settings = job->settings;
    FILE *stream = report_stream(settings);
    g_autofree char *sources = endpoint_list_labels(job->session->endpoints[SOURCE]);
    Report report = {
        .labels = {sources, job->session->endpoints[TARGET]->label},
        .results = job->tables.results,
        .drifts = job->tables.drifts,
        .spool = job->spool,
        .trouble = trouble,
        .summary_only = settings->summary_only,
        .is_verbose = settings->verbosity > 0,
        .may_go_on = interrupt_check,
        .stream = stream,
        .terminal = terminal_of(stream, settings->color),
    };
    job->session->has_reported = TRUE;
    progress_begin("reporting");
    progress_line_make_way(stream);

    /* A closed pipe is no error: the work is done, and its exit status stays valid. */
    g_autoptr(GError) failure = NULL;
    return report_write(&report, settings->format, &failure) ||
           error_is(failure, ERROR_BROKEN_PIPE) || error_move(error, &failure);
}

static void show_errors(const TableResult *result)
{
    for (guint i = 0; i < result->errors->len; i++)
        if (!error_is(result->errors->pdata[i],
                      ERROR_INTERRUPTED)) /* printed once, by the caller */
            message_show_error(result->errors->pdata[i]);
}

/* A failed table needs no reason here, because its error is printed. */
static void show_reasons(const TableSet *tables)
{
    for (guint i = 0; i < tables->results->len; i++) {
        const TableResult *result = tables->results->pdata[i];
        Verdict verdict = table_result_verdict(result);
        if (verdict_status(verdict) != STATUS_DIFFERENT)
            continue;
        g_autofree char *title = summary_title(result);
        g_autofree char *reason = summary_explain(result);
        message_show_reason(verdict_name(verdict), title, reason);
    }
    for (guint i = 0; i < tables->drifts->len; i++) {
        const Drift *drift = tables->drifts->pdata[i];
        g_autofree char *reason = drift_is_open(drift) ? drift_describe(drift) : NULL;
        if (reason)
            message_show_reason(drift_state_name(drift), drift->table, reason);
    }
}

static void name_target(TableResult *result, const SchemaPlan *schema_plan)
{
    const Table *table = result->pair ? result->pair->side[TARGET] : schema_plan->side[TARGET];
    const char *name = table ? table->label : schema_plan->new_name;
    if (!result->target_name && g_strcmp0(name, result->name) != 0)
        result->target_name = g_strdup(name);
}

gboolean job_report(const Job *job, const GError *trouble, GError **error)
{
    for (guint i = 0; i < job->tables.results->len; i++) {
        invariants_enforce(job->tables.results->pdata[i]);
        name_target(job->tables.results->pdata[i], job->tables.schema_plans->pdata[i]);
    }
    if (job->settings->verbosity < 0)
        show_reasons(&job->tables);
    gboolean written = job->settings->verbosity < 0 || error_is(trouble, ERROR_BROKEN_PIPE) ||
                       write_report(job, trouble, error);
    for (guint i = 0; i < job->tables.results->len; i++)
        show_errors(job->tables.results->pdata[i]);
    return written && interrupt_check(error);
}

void run_report_error(const Settings *settings, gboolean has_reported, const GError *error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (settings->verbosity >= 0 && settings->format->write_error)
        settings->format->write_error(error, has_reported, text);
    report_flush(text, report_stream(settings), NULL);
    message_show_error(error);
    if (settings->metrics_path)
        metrics_note_trouble(settings->metrics_path);
}
