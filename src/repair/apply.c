#include "repair/apply.h"

#include "model/error.h"
#include "repair/census.h"
#include "repair/execute.h"
#include "repair/fill.h"
#include "repair/referrers.h"
#include "repair/replica/hold.h"
#include "repair/sequences.h"
#include "repair/triggers.h"
#include "repair/undo.h"

enum {
    ATTEMPTS = 3,
    PAUSE_MICROSECONDS = 100000,
    PATIENCE_MICROSECONDS = 5 * G_USEC_PER_SEC
};

/* One try at one chunk. The arrays borrow its StepGroups. */
typedef struct {
    const Applier *applier;
    Plan *plan;
    const GPtrArray *chunk;
    GPtrArray *due, *done, *moved;
    gboolean singly, may_have_committed;
} Attempt;

static GMutex outcomes_lock; /* for chunks that run at once */

static Outcome *outcome_of(const Applier *applier, const Change *change)
{
    return applier->repair->outcomes->pdata[change->pair->id];
}

static gboolean touches_failed_table(const Applier *applier, const StepGroup *group)
{
    for (guint i = 0; i < group->changes->len; i++)
        if (outcome_has_failed(outcome_of(applier, group->changes->pdata[i])))
            return TRUE;
    return FALSE;
}

static void sort_groups(Attempt *attempt, Census *census)
{
    for (guint i = 0; i < attempt->chunk->len; i++) {
        StepGroup *group = attempt->chunk->pdata[i];
        GroupState state =
            plan_allows(attempt->plan, group) ? census_judge(census, group) : GROUP_MOVED;
        /* It may have been written and put back since. The journal's keeper decides. */
        if (state == GROUP_DUE && attempt->may_have_committed &&
            attempt->applier->repair->journal.data)
            state = GROUP_MOVED;
        if (state == GROUP_DUE)
            census_expect(census, group);
        if (state == GROUP_MOVED)
            plan_drop(attempt->plan, group);
        GPtrArray *const lists[] = {[GROUP_DUE] = attempt->due,
                                    [GROUP_DONE] = attempt->done,
                                    [GROUP_MOVED] = attempt->moved};
        g_ptr_array_add(lists[state], group);
    }
}

static gboolean run_statements(Connection *target, const GString *sql, GError **error)
{
    return sql->len == 0 ||
           connection_run(target, &(Request){.sql = sql->str, .several = TRUE}, error);
}

/* A sequence moves first, and for good, so that no committed row is ever ahead of it. */
static gboolean write_due_groups(const Attempt *attempt, Connection *target, GError **error)
{
    const Repair *repair = attempt->applier->repair;
    Joining joining = repair->has_side_effects ? JOIN_INSERTS : JOIN_ALL;
    return sequences_advance(repair, attempt->due, target, error) &&
           execute_groups(target, attempt->due, attempt->singly ? JOIN_NOTHING : joining, error);
}

static gboolean commit(Attempt *attempt, const Census *census, GError **error)
{
    const Repair *repair = attempt->applier->repair;
    gboolean has_undo = repair->undo && attempt->due->len > 0;
    if (repair->hold && attempt->due->len > 0 && !hold_confirm(repair->hold, error))
        return FALSE;
    if ((has_undo && !undo_add(repair, attempt->due, census, error)) ||
        !repair_intend(repair, attempt->due, &attempt->applier->link->side[TARGET], error))
        return FALSE;

    g_autoptr(GError) failure = NULL;
    if (connection_execute(&attempt->applier->link->side[TARGET], "commit", &failure))
        return repair_conclude(repair, attempt->due, TRUE, error);
    if (error_is(failure, ERROR_CONNECTION) || error_is(failure, ERROR_INTERRUPTED))
        attempt->may_have_committed = TRUE;
    else if (!repair_conclude(repair, attempt->due, FALSE, error))
        return FALSE;
    else if (has_undo)
        undo_withdraw(repair->undo, 1);
    return error_move(error, &failure);
}

/* The next round's probe decides about the rows that have come to refer to the chunk's. */
static gboolean stand_back(Attempt *attempt, Connection *target, GError **error)
{
    g_ptr_array_extend(attempt->moved, attempt->due, NULL, NULL);
    g_ptr_array_set_size(attempt->due, 0);
    return connection_execute(target, "rollback", error);
}

static gboolean transact(Attempt *attempt, GError **error)
{
    const Repair *repair = attempt->applier->repair;
    Link *link = attempt->applier->link;
    Connection *target = &link->side[TARGET];
    g_autoptr(Census) census = census_new(attempt->chunk, repair->undo != NULL);
    g_auto(Suspension) triggers = triggers_suspend(repair, attempt->chunk, FALSE);
    if (!link_open(link, error) || !connection_execute(target, "begin", error) ||
        !run_statements(target, triggers.before, error) || !census_take(census, link, error))
        return FALSE;
    sort_groups(attempt, census);
    gboolean would_cascade = FALSE;
    if (!referrers_find(repair, attempt->due, target, &would_cascade, error))
        return FALSE;
    if (would_cascade)
        return stand_back(attempt, target, error);
    return write_due_groups(attempt, target, error) &&
           run_statements(target, triggers.after, error) && census_verify(census, target, error) &&
           commit(attempt, census, error);
}

/* Writes first, and then sees whether it should have. */
static gboolean transact_boldly(Attempt *attempt, GError **error)
{
    Link *link = attempt->applier->link;
    Connection *target = &link->side[TARGET];
    g_ptr_array_extend(attempt->due, (GPtrArray *)attempt->chunk, NULL, NULL);
    return link_open(link, error) && connection_execute(target, "begin", error) &&
           write_due_groups(attempt, target, error) && fill_verify(attempt->chunk, link, error) &&
           commit(attempt, NULL, error);
}

/* A deadlock is found at once, and is worth another try. A wait that has timed out is not. */
static gboolean may_pass(const GError *failure, gint64 start)
{
    return error_is(failure, ERROR_CONNECTION) ||
           (error_is(failure, ERROR_CONTENTION) &&
            g_get_monotonic_time() - start < PATIENCE_MICROSECONDS);
}

/* If the connection is lost during COMMIT, the next try's census tells whether that happened. */
static gboolean transact_with_retries(Attempt *attempt, GError **error)
{
    Connection *target = &attempt->applier->link->side[TARGET];
    gboolean boldly = fill_suits(attempt->applier->repair, attempt->plan, attempt->chunk);
    for (gulong tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        gint64 start = g_get_monotonic_time();
        g_ptr_array_set_size(attempt->due, 0);
        g_ptr_array_set_size(attempt->done, 0);
        g_ptr_array_set_size(attempt->moved, 0);
        if ((boldly ? transact_boldly : transact)(attempt, &failure))
            return TRUE;
        if (!connection_execute(target, "rollback", NULL))
            connection_close(target);

        gboolean is_about_a_row =
            error_is(failure, ERROR_CONSTRAINT) || error_is(failure, ERROR_DATA);
        if (is_about_a_row && boldly) {
            g_info("trying a chunk again, with a census: %s", failure->message);
        } else if (is_about_a_row && !attempt->singly) {
            /* To learn which row it is. Or somebody has just inserted one, which no lock could
             * prevent, and the next census sees it. */
            attempt->singly = TRUE;
        } else if (tries < ATTEMPTS && may_pass(failure, start)) {
            g_info("trying a chunk again: %s", failure->message);
            g_usleep(tries * PAUSE_MICROSECONDS);
        } else {
            return error_move(error, &failure);
        }
        boldly = FALSE;
    }
}

static void count_applied(const Applier *applier, const GPtrArray *groups)
{
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++) {
            const Change *change = changes->pdata[i];
            Outcome *outcome = outcome_of(applier, change);
            outcome->applied += change->copies;
            outcome->deleted += change->kind == CHANGE_DELETE ? change->copies : 0;
        }
    }
}

static void fail_table(Outcome *outcome, GError *failure)
{
    if (error_is(failure, ERROR_CONTENTION)) {
        error_prefix(&failure, "table \"%s\"", outcome->name);
        error_set_hint(&failure, "another transaction holds a lock; run the command again when it "
                                 "has ended");
    }
    outcome_fail(outcome, failure);
}

static gboolean set_aside(const Applier *applier, Plan *plan, const StepGroup *group,
                          GError **error)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    plan_drop(plan, group);
    for (guint i = 0; i < group->changes->len; i++) {
        const Change *change = group->changes->pdata[i];
        Outcome *outcome = outcome_of(applier, change);
        gboolean added = FALSE;
        if (outcome_has_failed(outcome))
            continue;
        change_identify(change, identity);
        if (!spool_add(applier->set_aside, change, identity, &added, error))
            return FALSE;
        outcome->unsettled += added || change->pair->keyless ? change->copies : 0;
    }
    return TRUE;
}

gboolean apply_leave(const Applier *applier, Plan *plan, const GPtrArray *groups, GError *failure,
                     GError **error)
{
    if (failure)
        fail_table(outcome_of(applier, ((const StepGroup *)groups->pdata[0])->changes->pdata[0]),
                   failure);
    for (guint i = 0; i < groups->len; i++)
        if (!set_aside(applier, plan, groups->pdata[i], error))
            return FALSE;
    return TRUE;
}

static gboolean pick_live_groups(const Applier *applier, Plan *plan, const GPtrArray *chunk,
                                 GPtrArray *live, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outcomes_lock);
    for (guint i = 0; i < chunk->len; i++) {
        if (!touches_failed_table(applier, chunk->pdata[i]))
            g_ptr_array_add(live, chunk->pdata[i]);
        else if (!set_aside(applier, plan, chunk->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

gboolean apply_chunk(const Applier *applier, Plan *plan, const GPtrArray *chunk, GError **error)
{
    g_autoptr(GPtrArray) live = g_ptr_array_sized_new(chunk->len);
    if (!pick_live_groups(applier, plan, chunk, live, error))
        return FALSE;
    if (live->len == 0)
        return TRUE;

    g_autoptr(GPtrArray) due = g_ptr_array_new();
    g_autoptr(GPtrArray) done = g_ptr_array_new();
    g_autoptr(GPtrArray) moved = g_ptr_array_new();
    Attempt attempt = {applier, plan, live, due, done, moved, FALSE, FALSE};
    if (!transact_with_retries(&attempt, error))
        return FALSE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outcomes_lock);
    count_applied(applier, due);
    if (attempt.may_have_committed)
        count_applied(applier, done);
    return apply_leave(applier, plan, moved, NULL, error);
}
