/* Writes the report in the chosen format, and then prints each table's errors. With --quiet, the
 * reasons for a status of 1 take the report's place. */
#include "run/job.h"

#include "db/endpoint-parse.h"
#include "db/interrupt.h"
#include "model/invariants.h"
#include "model/progress.h"
#include "report/message.h"
#include "report/metrics.h"
#include "report/progress-line.h"
#include "report/summary.h"
#include "run/part.h"
#include "run/pattern.h"
#include "run/run.h"
#include "util/error.h"

static FILE *report_stream(const Settings *settings)
{
    return settings->command == COMMAND_PLAN && !settings->script_path ? stderr : stdout;
}

static void direct_report(const Settings *settings, Report *report)
{
    report->summary_only = settings->summary_only;
    report->is_verbose = settings->verbosity > 0;
    report->may_go_on = interrupt_check;
    report->stream = report_stream(settings);
    report->terminal = terminal_of(report->stream, settings->color);
    progress_line_make_way(report->stream);
}

/* A closed pipe is no error: the work is done, and its exit status stays valid. */
static gboolean write_report(const Settings *settings, RunSummary *summary, Report *report,
                             GError **error)
{
    g_autoptr(GError) failure = NULL;
    progress_begin("reporting");
    direct_report(settings, report);
    if (report->is_part && settings->format->holds_parts_back &&
        !(report->stream = run_summary_hold_back(summary, error)))
        return FALSE;
    if (summary) {
        summary->has_report = TRUE;
        report->part_number = report->is_part ? ++summary->parts : 0;
    }
    return report_write(report, settings->format, &failure) ||
           error_is(failure, ERROR_BROKEN_PIPE) || error_move(error, &failure);
}

static void show_errors(const TableResult *result)
{
    for (guint i = 0; i < result->errors->len && !table_result_is_out_of_time(result); i++)
        if (!error_is(result->errors->pdata[i],
                      ERROR_INTERRUPTED)) /* printed once, by the caller */
            message_show_error(result->errors->pdata[i]);
}

/* A failed table needs no reason here, because its error is printed. */
static void show_reasons(const Report *report)
{
    for (guint i = 0; i < report->results->len; i++) {
        const TableResult *result = report->results->pdata[i];
        Verdict verdict = table_result_verdict(result);
        if (verdict_status(verdict) != STATUS_DIFFERENT)
            continue;
        g_autofree char *title = summary_title(result);
        g_autofree char *reason = summary_explain(result);
        message_show_reason(verdict_name(verdict), title, reason);
    }
    for (guint i = 0; i < report->drifts->len; i++) {
        const Drift *drift = report->drifts->pdata[i];
        g_autofree char *reason = drift_is_open(drift) ? drift_describe(drift) : NULL;
        if (reason)
            message_show_reason(drift_state_name(drift), drift->table, reason);
    }
}

gboolean run_report(const Settings *settings, RunSummary *summary, Report *report, GError **error)
{
    gboolean is_empty = report->results->len == 0 && report->drifts->len == 0 && !report->trouble;
    if (summary)
        run_summary_add(summary, report->labels, report->results, report->drifts, report->trouble);
    if (report->is_part && summary->metrics)
        metrics_add_results(summary->metrics, report->results, report->labels[TARGET],
                            report->names_database ? report->database : NULL);
    if (settings->verbosity < 0)
        show_reasons(report);
    return settings->verbosity < 0 || is_empty || error_is(report->trouble, ERROR_BROKEN_PIPE) ||
           write_report(settings, summary, report, error);
}

/* Names */

static void name_target(const TableChoice *choice, TableResult *result,
                        const SchemaPlan *schema_plan)
{
    const Table *table = result->pair ? result->pair->side[TARGET] : schema_plan->side[TARGET];
    g_autofree char *name =
        table ? choice_name_table(choice, TARGET, table) : g_strdup(schema_plan->new_name);
    const char *own =
        table || !choice->databases[SOURCE] ? result->name : schema_plan->side[SOURCE]->label;
    if (!result->target_name && g_strcmp0(name, own) != 0)
        result->target_name = g_steal_pointer(&name);
}

static void rename_drift(Drift *drift, char *name)
{
    g_free(drift->table);
    drift->table = name;
}

/* Drifts are made with the labels of their tables, which lack the database. */
static void name_drifts_with_database(const TableSet *tables)
{
    const TableChoice *choice = &tables->settings->choice;
    for (guint i = 0; i < tables->results->len; i++) {
        const TableResult *result = tables->results->pdata[i];
        for (guint d = 0; d < result->schema.drifts->len; d++)
            rename_drift(result->schema.drifts->pdata[d], g_strdup(result->name));
    }
    for (guint i = 0; i < tables->drifts->len; i++) {
        Drift *drift = tables->drifts->pdata[i];
        Side side = drift->side[SOURCE] ? SOURCE : TARGET;
        const Table *table = catalog_find(tables->catalogs[side], drift->table);
        rename_drift(drift, table ? choice_name_table(choice, side, table)
                                  : g_strconcat(choice->databases[side], ".", drift->table, NULL));
    }
}

/* A job's report */

static gboolean report_tables(const Job *job, const GError *trouble, GError **error)
{
    const Settings *settings = job->settings;
    Endpoint *const *endpoints = job->session->endpoints;
    RunPart *part = settings->part;
    g_autofree char *sources = endpoint_list_labels(endpoints[SOURCE]);
    g_autofree char *database = endpoint_name_database(endpoints[SOURCE]);
    Report report = {
        .labels = {part ? part->labels[SOURCE] : sources,
                   part ? part->labels[TARGET] : endpoints[TARGET]->label},
        .database = database,
        .is_part = part != NULL,
        .names_database = settings->has_all_databases,
        .results = job->tables.results,
        .drifts = job->tables.drifts,
        .spool = job->spool,
        .trouble = trouble,
    };
    job->session->has_reported = TRUE;
    if (part)
        part->has_reported_trouble = trouble != NULL;
    return run_report(settings, job->session->summary, &report, error);
}

gboolean job_report(const Job *job, const GError *trouble, GError **error)
{
    const TableSet *tables = &job->tables;
    job_group_take_turn(part_member(job->settings->part));
    for (guint i = 0; i < tables->results->len; i++) {
        invariants_enforce(tables->results->pdata[i]);
        name_target(&job->settings->choice, tables->results->pdata[i],
                    tables->schema_plans->pdata[i]);
    }
    if (job->settings->has_all_databases)
        name_drifts_with_database(tables);
    job_suggest_rules(job);
    gboolean written = report_tables(job, trouble, error);
    for (guint i = 0; i < tables->results->len; i++)
        show_errors(tables->results->pdata[i]);
    return written && interrupt_check(error);
}

/* The end of the output */

Status run_report_end(const Settings *settings, RunSummary *summary, Status status,
                      const GError *error)
{
    g_autoptr(GError) failure = NULL;
    Report report = {.trouble = error};
    if (error_is(error, ERROR_BROKEN_PIPE))
        return status;
    if (error && settings->metrics_path)
        metrics_note_trouble(settings->metrics_path);
    if (error)
        message_show_error(error);
    direct_report(settings, &report);
    if (settings->verbosity < 0 ||
        report_end(&report, settings->format, summary, status, &failure) || error ||
        error_is(failure, ERROR_BROKEN_PIPE))
        return status;
    message_show_error(failure);
    return STATUS_TROUBLE;
}
