/* Hands the changes that were found to the script writer, or to the applier in rounds. */
#include "run/state.h"

#include "model/error.h"
#include "repair/apply.h"
#include "repair/probe/probe.h"
#include "repair/script.h"

enum {
    MOST_ROUNDS = 5
};

static Plan *make_plan(const Run *run, Link *link, Spool *spool, GError **error)
{
    const Settings *settings = run->settings;
    ProbeOptions options = {
        .cascade = settings->guards.cascade,
        .warn_only = settings->command == COMMAND_PLAN,
        .no_delete = settings->search.leave_out[CHANGE_DELETE],
    };
    if (!connection_open(&link->side[TARGET], error))
        return NULL;
    return probe_and_plan(&link->side[TARGET], spool, run->outcomes, &options, error);
}

static gboolean has_sound_table(const Run *run)
{
    for (guint i = 0; i < run->outcomes->len; i++) {
        const Outcome *outcome = run->outcomes->pdata[i];
        if (outcome->compared && !outcome_has_failed(outcome))
            return TRUE;
    }
    return FALSE;
}

gboolean run_write_script(Run *run, Output *output, GError **error)
{
    if (!has_sound_table(run))
        return TRUE;
    Link *link = pool_take(run->pool);
    g_autoptr(Plan) plan = make_plan(run, link, run->spool, error);
    pool_give_back(run->pool, link);
    if (!plan || !has_sound_table(run))
        return plan != NULL;
    ScriptOptions options = {run->servers, run->outcomes, run->settings->chunk_rows};
    return script_write(plan, &options, output, error) && output_finish(output, error);
}

/* Finds what the rows that were set aside need now. Leaves the count of those in `unsettled`. */
static void look_again(Run *run, Link *link, Outcome *outcome, Spool *set_aside, Spool *next)
{
    Tally tally = {0};
    GError *error = NULL;
    if (!link_open(link, &error) ||
        !search_again(outcome->pair, link, &run->search, set_aside, next, &tally, &error)) {
        error_prefix(&error, "table \"%s\"", outcome->name);
        outcome_fail(outcome, error);
    }
    outcome->unsettled = tally_total(&tally) - tally_left_out(&tally);
    FOR_EACH_CHANGE_KIND (kind) {
        guint64 left_out = tally.is_left_out[kind] ? tally.changes[kind] : 0;
        outcome->tally.changes[kind] += left_out;
        outcome->tally.is_left_out[kind] |= left_out > 0;
    }
}

/* Applies the changes in `spool`, and gives a new spool with those that are still needed. */
static Spool *apply_round(Run *run, Link *link, Spool *spool, gboolean *settled, GError **error)
{
    g_autoptr(Spool) set_aside = spool_new(error);
    g_autoptr(Spool) next = set_aside ? spool_new(error) : NULL;
    if (!next)
        return NULL;
    for (guint i = 0; i < run->outcomes->len; i++)
        ((Outcome *)run->outcomes->pdata[i])->unsettled = 0;

    g_autoptr(Plan) plan = make_plan(run, link, spool, error);
    Applier applier = {link, run->settings->chunk_rows, run->outcomes, set_aside};
    if (!plan || !apply_plan(&applier, plan, error))
        return NULL;

    *settled = TRUE;
    for (guint i = 0; i < run->outcomes->len; i++) {
        Outcome *outcome = run->outcomes->pdata[i];
        if (outcome->unsettled > 0 && !outcome_has_failed(outcome))
            look_again(run, link, outcome, set_aside, next);
        outcome->repaired = TRUE;
        *settled &= outcome->unsettled == 0 || outcome_has_failed(outcome);
    }
    return g_steal_pointer(&next);
}

gboolean run_apply_changes(Run *run, GError **error)
{
    g_clear_pointer(&run->pool, pool_free); /* to stay within --jobs */
    g_autoptr(Link) link = link_new(run->servers, TRUE);
    g_autoptr(Spool) remaining = NULL;
    gboolean settled = FALSE;
    for (int round = 0; round < MOST_ROUNDS && !settled; round++) {
        g_autoptr(Spool) current = g_steal_pointer(&remaining);
        remaining = apply_round(run, link, current ? current : run->spool, &settled, error);
        if (!remaining)
            return FALSE;
    }
    return TRUE;
}
