#include "repair/apply.h"

#include "model/error.h"
#include "repair/census.h"
#include "repair/execute.h"

enum {
    ATTEMPTS = 3,
    PAUSE_MICROSECONDS = 100000
};

/* One try at one chunk. The arrays borrow its StepGroups. */
typedef struct {
    const Applier *applier;
    Plan *plan;
    const GPtrArray *chunk;
    gboolean singly;
    GPtrArray *due, *done, *moved;
} Attempt;

static Outcome *outcome_of(const Applier *applier, const Change *change)
{
    return applier->outcomes->pdata[change->pair->id];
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

static gboolean transact(Attempt *attempt, GError **error)
{
    Link *link = attempt->applier->link;
    Connection *target = &link->side[TARGET];
    g_autoptr(Census) census = census_new(attempt->chunk);
    if (!link_open(link, error) || !connection_execute(target, "begin", error) ||
        !census_take(census, link, error))
        return FALSE;
    sort_groups(attempt, census);
    return execute_groups(target, attempt->due, attempt->singly, error) &&
           census_verify(census, target, error) && connection_execute(target, "commit", error);
}

/* If the connection is lost during COMMIT, the next try's census tells whether that happened. */
static gboolean transact_with_retries(Attempt *attempt, GError **error)
{
    Connection *target = &attempt->applier->link->side[TARGET];
    for (gulong tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        g_ptr_array_set_size(attempt->due, 0);
        g_ptr_array_set_size(attempt->done, 0);
        g_ptr_array_set_size(attempt->moved, 0);
        if (transact(attempt, &failure))
            return TRUE;
        if (!connection_execute(target, "rollback", NULL))
            connection_close(target);

        if (error_is(failure, ERROR_CONSTRAINT) && !attempt->singly) {
            attempt->singly = TRUE; /* to learn which row it is */
        } else if (tries < ATTEMPTS &&
                   (error_is(failure, ERROR_CONNECTION) || error_is(failure, ERROR_CONTENTION))) {
            g_info("trying a chunk again: %s", failure->message);
            g_usleep(tries * PAUSE_MICROSECONDS);
        } else {
            return error_move(error, &failure);
        }
    }
}

static void count_applied(const Applier *applier, const GPtrArray *groups)
{
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++) {
            const Change *change = changes->pdata[i];
            outcome_of(applier, change)->applied += change->copies;
        }
    }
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
        outcome->unsettled += change->copies;
        if (!spool_add(applier->set_aside, change, identity, &added, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean apply_chunk(const Applier *applier, Plan *plan, const GPtrArray *chunk,
                            GError **error)
{
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    for (guint i = 0; i < chunk->len; i++) {
        if (!touches_failed_table(applier, chunk->pdata[i]))
            g_ptr_array_add(live, chunk->pdata[i]);
        else if (!set_aside(applier, plan, chunk->pdata[i], error))
            return FALSE;
    }
    if (live->len == 0)
        return TRUE;

    g_autoptr(GPtrArray) due = g_ptr_array_new();
    g_autoptr(GPtrArray) done = g_ptr_array_new();
    g_autoptr(GPtrArray) moved = g_ptr_array_new();
    Attempt attempt = {applier, plan, live, FALSE, due, done, moved};
    GError *failure = NULL;
    const GPtrArray *left = moved;
    if (transact_with_retries(&attempt, &failure)) {
        count_applied(applier, due);
        count_applied(applier, done);
    } else {
        const StepGroup *first = live->pdata[0];
        outcome_fail(outcome_of(applier, first->changes->pdata[0]), failure);
        left = live;
    }
    for (guint i = 0; i < left->len; i++)
        if (!set_aside(applier, plan, left->pdata[i], error))
            return FALSE;
    return TRUE;
}

gboolean apply_plan(const Applier *applier, Plan *plan, GError **error)
{
    for (;;) {
        g_autoptr(GPtrArray) chunk = NULL;
        if (!plan_next_chunk(plan, applier->chunk_rows, &chunk, error))
            return FALSE;
        if (!chunk)
            return TRUE;
        if (!apply_chunk(applier, plan, chunk, error))
            return FALSE;
    }
}
