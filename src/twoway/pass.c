#include "twoway/pass.h"

#include "apply/parallel.h"
#include "order/probe/probe.h"
#include "preflight/safety-checks.h"
#include "script/script.h"
#include "script/undo.h"

#include <errno.h>

void pass_init(Pass *pass, const SyncOptions *options, Side side, const SyncTable *tables)
{
    *pass = (Pass){.side = side,
                   .options = options,
                   .results = g_ptr_array_new_with_free_func(table_result_free)};
    FOR_EACH_SIDE (role) {
        pass->servers[role] = options->servers[role == TARGET ? side : side_other(side)];
        pass->servers[role].side = role;
        pass->servers[role].is_swapped = side == SOURCE;
    }
    for (guint i = 0; i < options->results->len; i++) {
        const TableResult *whole = options->results->pdata[i];
        TableResult *result = table_result_new(whole->name);
        result->schema.is_missing = whole->schema.is_missing;
        result->pair = tables[i].directed_pairs[side].pair;
        g_ptr_array_add(pass->results, result);
    }
    pass->repair = (Repair){.servers = pass->servers,
                            .results = pass->results,
                            .round = round_new(pass->results),
                            .options = options->write[side]};
}

void pass_release(Pass *pass)
{
    g_clear_pointer(&pass->plan, plan_free);
    g_clear_pointer(&pass->script, output_free);
    g_clear_pointer(&pass->repair.undo, undo_free);
    repair_release(&pass->repair);
    g_free(pass->repair.round);
    intents_release(&pass->intents);
    g_ptr_array_unref(pass->results);
}

ConnectionPair *pass_take_connections(Pass *pass)
{
    return pool_take_for(pass->options->pool, pass->servers, pass->options->mode == SYNC_APPLY);
}

/* Running a stage */

typedef gboolean (*Stage)(Pass *pass, gpointer data, GError **error);

/* Makes each table that has failed elsewhere fail in this pass too, so that the stage skips it. */
static void import_failures(Pass *pass)
{
    for (guint i = 0; i < pass->results->len; i++) {
        const TableResult *whole = pass->options->results->pdata[i];
        if (table_result_has_failed(whole) && !table_result_has_failed(pass->results->pdata[i]))
            table_result_fail(pass->results->pdata[i], g_error_copy(whole->errors->pdata[0]));
    }
}

/* Runs a stage, and adds its errors to the run's results, with the sides named as the user does. */
static gboolean run_stage(Pass *pass, Stage stage, gpointer data, GError **error)
{
    const GPtrArray *results = pass->results;
    g_autofree guint *known = g_new(guint, results->len);
    import_failures(pass);
    for (guint i = 0; i < results->len; i++)
        known[i] = ((const TableResult *)results->pdata[i])->errors->len;

    pass->connections = pass_take_connections(pass);
    gboolean succeeded = stage(pass, data, error);
    pool_give_back(pass->options->pool, g_steal_pointer(&pass->connections));
    directed_pair_reword(pass->side, error);
    for (guint i = 0; i < results->len; i++) {
        const GPtrArray *errors = ((const TableResult *)results->pdata[i])->errors;
        for (guint e = known[i]; e < errors->len; e++) {
            GError *failure = g_error_copy(errors->pdata[e]);
            directed_pair_reword(pass->side, &failure);
            table_result_fail(pass->options->results->pdata[i], failure);
        }
    }
    return succeeded;
}

/* Opening */

static gboolean open_script(Pass *pass, const char *directory, GError **error)
{
    g_autofree char *name = g_strconcat(side_name(pass->side), ".sql", NULL);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    if (g_mkdir_with_parents(directory, 0700) != 0)
        return error_set(error, ERROR_FILE, "cannot create the script directory \"%s\": %s",
                         directory, g_strerror(errno));
    pass->script = script_open(path, error);
    return pass->script != NULL;
}

static gboolean open_undo(Pass *pass, const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, side_name(pass->side), NULL);
    const char *scripts = pass->options->script_directory;
    Undo *undo = undo_open(path, error);
    if (!undo)
        return FALSE;
    undo_attach(undo, &pass->repair);
    g_autofree char *script = scripts ? g_build_filename(scripts, "target.sql", NULL) : NULL;
    return !script || undo_check_apart(undo, script, error);
}

gboolean pass_open(Pass *pass, GError **error)
{
    const SyncOptions *options = pass->options;
    return (!options->undo_directory || open_undo(pass, options->undo_directory, error)) &&
           (options->mode != SYNC_PLAN || open_script(pass, options->script_directory, error));
}

void pass_record_intents(Pass *pass, Baseline *baseline, const SyncTable *tables)
{
    pass->intents = (Intents){.baseline = baseline, .tables = tables, .side = pass->side};
    pass->repair.hooks[HOOK_JOURNAL] =
        (CommitHooks){intents_record, intents_conclude, &pass->intents};
}

/* The stages of a round */

void pass_load(Pass *pass, const Routing *routing, const DiffCounts *routed, gboolean is_retry)
{
    pass->changes = routing->changes[pass->side];
    for (guint i = 0; i < pass->results->len; i++) {
        const TableResult *whole = pass->options->results->pdata[i];
        TableResult *result = pass->results->pdata[i];
        result->compare.is_done = whole->compare.is_done;
        result->compare.counts = (DiffCounts){
            .rows = {whole->compare.counts.rows[side_other(pass->side)],
                     whole->compare.counts.rows[pass->side]},
            .partial = whole->compare.counts.partial,
            .conflicts = routed[i].conflicts,
        };
        FOR_EACH_CHANGE_KIND (kind) {
            result->compare.counts.changes[kind] = routed[i].by_side[pass->side][kind];
            result->compare.counts.is_left_out[kind] =
                routed[i].is_left_out[kind] && result->compare.counts.changes[kind] > 0;
        }
        table_round_set_pending(&pass->repair.round[i], &result->compare.counts);
        pass->repair.round[i].is_retry = is_retry;
    }
}

static gboolean has_changes(const Pass *pass)
{
    return round_has_changes(pass->repair.round, pass->options->results);
}

typedef struct {
    Side side;
    ConstraintConflicts *conflicts;
    Route route;
} ConflictSink;

static gboolean add_conflict(const ConflictRow *row, const char *cause, gpointer data,
                             GError **error)
{
    const ConflictSink *sink = data;
    g_autofree char *reason = g_strdup_printf("in the %s, %s", side_name(sink->side), cause);
    if (row->columns)
        return constraint_conflicts_add_parent(sink->conflicts, row->pair, sink->side, row->columns,
                                               row->identity, reason, error);
    return constraint_conflicts_add(sink->conflicts, row->pair, row->identity, sink->route, reason,
                                    error);
}

/* Finds the changes that would violate a constraint of this side. Also finds this side's rows that
 * refer to a one-sided row in conflict: they cannot be copied to the side that lacks that row. */
static gboolean find_conflicts(Pass *pass, gpointer data, GError **error)
{
    const Routing *routing = data;
    Connection *target = &pass->connections->side[TARGET];
    Side other = side_other(pass->side);
    ConflictSink forbidden = {pass->side, routing->constraint_conflicts, ROUTE_CONFLICT};
    ConflictSink dependent = {pass->side, routing->constraint_conflicts, route_to(other)};
    if (has_changes(pass) && !(connection_open(target, error) &&
                               probe_find_conflicts(target, pass->changes, pass->results,
                                                    add_conflict, &forbidden, error)))
        return FALSE;
    return probe_find_dependents(target, routing->one_sided[pass->side], routing->changes[other],
                                 pass->results, add_conflict, &dependent, error);
}

gboolean pass_find_conflicts(Pass *pass, Routing *routing, GError **error)
{
    return run_stage(pass, find_conflicts, routing, error);
}

static gboolean make_plan(Pass *pass, G_GNUC_UNUSED gpointer data, GError **error)
{
    pass->plan = (pass->repair.options.is_script ? safety_check_plan : apply_prepare)(
        &pass->repair, pass->connections, pass->changes, error);
    return pass->plan != NULL;
}

gboolean pass_plan(Pass *pass, GError **error)
{
    g_clear_pointer(&pass->plan, plan_free);
    pass->repair.preflight.has_side_effects = FALSE;
    return (!has_changes(pass) && !pass->script) || run_stage(pass, make_plan, NULL, error);
}

static gboolean write_script(Pass *pass, G_GNUC_UNUSED gpointer data, GError **error)
{
    g_autoptr(Plan) plan = g_steal_pointer(&pass->plan);
    return script_write(&pass->repair, plan, NULL, NULL, pass->script, error);
}

gboolean pass_write_script(Pass *pass, GError **error)
{
    return run_stage(pass, write_script, NULL, error);
}

/* The deferred changes are discarded, because the recheck compares every key that differed. */
static gboolean apply(Pass *pass, gpointer report, GError **error)
{
    g_autoptr(Plan) plan = g_steal_pointer(&pass->plan);
    g_autoptr(Spool) deferred = spool_new(error);
    Applier applier = {&pass->repair, pass->connections, deferred, report, FALSE};
    return deferred && parallel_apply(&applier, plan, 1, error);
}

gboolean pass_apply(Pass *pass, Spool *report, GError **error)
{
    return !pass->plan || run_stage(pass, apply, report, error);
}
