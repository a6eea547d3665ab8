/* Hands the differences in the spool to the script writer (plan) or to the repair loop (apply). */
#include "run/job.h"

#include "apply/one-way.h"
#include "preflight/safety-checks.h"
#include "replica/checks.h"
#include "replica/repair.h"
#include "report/progress-line.h"
#include "script/script.h"
#include "script/translation.h"
#include "script/undo.h"

static Needs need_if(gboolean condition, Needs need)
{
    return condition ? need : 0;
}

/* Returns what the run's options require of a writer. An option that bears on how rows are written,
 * or that must see each change, has to set a bit here. */
static Needs list_write_needs(const Job *job)
{
    const Settings *settings = job->settings;
    const ReportFormat *format = settings->format;
    return need_if(settings->verbosity >= 0,
                   settings->summary_only ? format->summary_needs : format->needs) |
           need_if(settings->compare.sha256_only, NEED_SHA256) |
           need_if(settings->compare.limit.number > 0, NEED_LIMIT) |
           need_if(settings->compare.leave_out[CHANGE_INSERT], NEED_NO_INSERT) |
           need_if(settings->checkpoint_path || settings->run_seconds, NEED_CHECKPOINT) |
           need_if(settings->backup_name != NULL, NEED_BACKUP) |
           need_if(settings->undo_directory != NULL, NEED_UNDO) |
           need_if(settings->is_two_way, NEED_TWO_WAY) |
           need_if(settings->baseline.path != NULL, NEED_JOURNAL) |
           need_if(settings_pin_target(settings), NEED_SNAPSHOT) |
           need_if(job->compare.recheck_delay > 0, NEED_RECHECK) |
           need_if(job->replica != NULL, NEED_REPLICA) |
           need_if(job->source_lock != NULL, NEED_SOURCE_LOCK);
}

Repair job_new_repair(const Job *job, Side side, Server *servers, const GPtrArray *results)
{
    const Settings *settings = job->settings;
    return (Repair){
        .servers = servers,
        .pool = job->session->pool,
        .results = results,
        .options =
            {
                .needs = list_write_needs(job),
                .forced_writer = g_getenv("TABLEMEND_FORCE_WRITER"),
                .is_script = settings->command == COMMAND_PLAN,
                .is_two_way = settings->is_two_way,
                .chunk_rows = settings->chunk_rows,
                .guards = &settings->guards,
                .no_delete = settings->compare.leave_out[CHANGE_DELETE],
                .soft_delete = settings->pairing.soft_delete,
                .trusts_indexes = settings->compare.trusts_indexes,
                .keeps_to_keys = settings_pin_target(settings),
                .backup_name = settings->backup_name,
                .target_tables = catalog_tables(job->tables.catalogs[side]),
            },
    };
}

static gboolean repair_init(Repair *repair, TableRound *round, Undo **undo, const Job *job,
                            GError **error)
{
    const Settings *settings = job->settings;
    *repair = job_new_repair(job, TARGET, job->session->servers, job->tables.results);
    repair->round = round;
    repair->checkpoint = job->checkpoint;
    if (job->source_lock)
        source_lock_attach(job->source_lock, repair);
    if (settings->undo_directory && (*undo = undo_open(settings->undo_directory, error)))
        undo_attach(*undo, repair);
    return !settings->undo_directory || *undo;
}

/* Returns whether any table may have statements in a script. */
static gboolean has_scriptable_table(const GPtrArray *results)
{
    for (guint i = 0; i < results->len; i++) {
        const TableResult *result = results->pdata[i];
        if (table_result_is_usable(result) ||
            (result->schema.is_schema_only && result->pair && !table_result_has_failed(result)))
            return TRUE;
    }
    return FALSE;
}

gboolean job_write_script(const Job *job, Output *output, GError **error)
{
    g_autoptr(Undo) undo = NULL;
    g_autofree TableRound *round = round_new(job->tables.results);
    g_auto(Repair) repair = {0};
    g_autoptr(Translation) translation = NULL;
    if (!has_scriptable_table(job->tables.results))
        return TRUE;
    if (!repair_init(&repair, round, &undo, job, error))
        return FALSE;
    repair.options.dialect = job->session->script_dialect;
    if (session_needs_translation(job->session)) {
        if (!(repair.options.translation = translation =
                  translation_new(&repair, job->spool, error)))
            return FALSE;
    } else if (job->session->script_dialect) {
        dialect_copy_facts(job->session->script_dialect, job->session->servers[TARGET].dialect);
    }
    ConnectionPair *connections = pool_take(job->session->pool);
    g_autoptr(Plan) plan = safety_check_plan(&repair, connections, job->spool, error);
    g_autoptr(GString) before = g_string_new(NULL);
    g_autoptr(GString) after = g_string_new(NULL);
    if (plan && !table_set_write_alterations(&job->tables, connections, before, after, error))
        g_clear_pointer(&plan, plan_free);
    pool_give_back(job->session->pool, connections);
    if (plan && !job_finish_counters(job, after, error))
        return FALSE;
    if (output_is_direct(output))
        progress_line_make_way(stdout);
    if (!plan || (has_scriptable_table(job->tables.results) &&
                  !script_write(&repair, plan, before, after, output, error)))
        return FALSE;
    for (guint i = 0; i < job->tables.results->len; i++)
        repair_fail_for_orphans(&repair, job->tables.results->pdata[i]);
    return TRUE;
}

gboolean job_apply_changes(const Job *job, GError **error)
{
    g_autoptr(Undo) undo = NULL;
    g_autofree TableRound *round = round_new(job->tables.results);
    g_auto(Repair) repair = {0};
    /* Idle readers must not keep a snapshot's table locks for the whole of a long repair. */
    pool_close(job->session->pool);
    if (!repair_init(&repair, round, &undo, job, error))
        return FALSE;

    /* The source's triggers have already had their effect, which replication brings. */
    GuardOptions guards = *repair.options.guards;
    if (job->source_lock && guards.triggers == TRIGGERS_REFUSE)
        guards.triggers = TRIGGERS_SKIP;
    repair.options.guards = &guards;
    return (!job->source_lock ||
            checks_refuse_unlockable(job->source_lock, job->tables.results, round, error)) &&
           one_way_apply(&repair, job->source_lock ? &REPLICA_TARGET : &ORDINARY_TARGET, job->spool,
                         &job->compare, job->session->writers, error);
}
