#include "apply/attempt.h"

#include "apply/execute.h"
#include "script/cycle-check.h"
#include "script/referrers.h"
#include "script/replica-triggers.h"
#include "script/sequences.h"
#include "script/triggers.h"
#include "util/file.h"

enum {
    DEADLOCK_MICROSECONDS = 5 * G_USEC_PER_SEC
};

void attempt_init(Attempt *attempt, const Applier *applier, Plan *plan, const GPtrArray *chunk)
{
    *attempt = (Attempt){.applier = applier,
                         .plan = plan,
                         .chunk = chunk,
                         .due = g_ptr_array_new(),
                         .done = g_ptr_array_new(),
                         .deferred = g_ptr_array_new(),
                         .consequence = ROW_CHECK_ROLLED_BACK};
}

void attempt_release(Attempt *attempt)
{
    g_ptr_array_unref(attempt->due);
    g_ptr_array_unref(attempt->done);
    g_ptr_array_unref(attempt->deferred);
}

void attempt_reset(Attempt *attempt)
{
    g_ptr_array_set_size(attempt->due, 0);
    g_ptr_array_set_size(attempt->done, 0);
    g_ptr_array_set_size(attempt->deferred, 0);
    attempt->would_cascade = attempt->is_outdated = FALSE;
}

/* In a table without a key, the row that an insert replaces has already been deleted. So even if
 * the source's row has changed again, the version that was compared is inserted, and a later round
 * updates it. */
static gboolean is_due_though_outdated(const Attempt *attempt, const RowCheck *row_check,
                                       const StepGroup *group)
{
    const Change *change = group->changes->pdata[0];
    return attempt->replacement && group->changes->len == 1 && change->kind == CHANGE_INSERT &&
           replacement_covers(attempt->replacement, change->pair) &&
           row_check_target_is_unchanged(row_check, change);
}

static GroupState classify_group(Attempt *attempt, const RowCheck *row_check,
                                 const StepGroup *group)
{
    if (!plan_allows(attempt->plan, group) ||
        (attempt->replacement && apply_touches_failed_table(attempt->applier, group)))
        return GROUP_CHANGED;
    GroupState state = row_check_classify(row_check, group);
    if (state == GROUP_CHANGED && is_due_though_outdated(attempt, row_check, group)) {
        attempt->is_outdated = TRUE;
        return GROUP_DUE;
    }
    /* The unanswered COMMIT may have succeeded, and the row been reverted since. Leave the row to
     * the in-doubt recovery of a two-way sync. */
    if (state == GROUP_DUE && attempt->may_have_committed &&
        attempt->applier->repair->hooks[HOOK_JOURNAL].data)
        return GROUP_CHANGED;
    return state;
}

static void classify_groups(Attempt *attempt, RowCheck *row_check)
{
    GPtrArray *const lists[] = {[GROUP_DUE] = attempt->due,
                                [GROUP_DONE] = attempt->done,
                                [GROUP_CHANGED] = attempt->deferred};
    for (guint i = 0; i < attempt->chunk->len; i++) {
        StepGroup *group = attempt->chunk->pdata[i];
        GroupState state = classify_group(attempt, row_check, group);
        if (state == GROUP_DUE)
            row_check_expect(row_check, group);
        if (state == GROUP_CHANGED)
            plan_drop(attempt->plan, group);
        g_ptr_array_add(lists[state], group);
    }
}

static gboolean run_statements(Connection *target, const GString *sql, GError **error)
{
    return sql->len == 0 ||
           connection_run(target, &(Request){.sql = sql->str, .several = TRUE}, error);
}

static gboolean turns_foreign_keys_off(const GPtrArray *groups)
{
    for (guint i = 0; i < groups->len; i++)
        if (step_group_first(groups->pdata[i])->keys != KEYS_CHECKED)
            return TRUE;
    return FALSE;
}

static gboolean execute(const Repair *repair, Connection *target, const GPtrArray *groups,
                        Joining joining, GError **error)
{
    if (!replica_triggers_need_clock(repair, groups))
        return execute_groups(target, groups, joining, error);
    for (guint i = 0; i < groups->len; i++) {
        g_autoptr(GPtrArray) one = g_ptr_array_new();
        g_ptr_array_add(one, groups->pdata[i]);
        if (!replica_triggers_set_clock(repair, step_group_first(one->pdata[0]), target, error) ||
            !execute_groups(target, one, joining, error))
            return FALSE;
    }
    return TRUE;
}

/* Sequences are advanced first, so that no committed row has an id that is still to be handed
 * out. */
gboolean attempt_send_due(const Attempt *attempt, GError **error)
{
    const Repair *repair = attempt->applier->repair;
    Connection *target = &attempt->applier->connections->side[TARGET];
    Joining joining = repair->preflight.has_side_effects ? JOIN_INSERTS : JOIN_ALL;
    triggers_mark_steps(repair, attempt->plan, attempt->due);
    if (sequences_advance(repair, attempt->due, target, error) &&
        replica_triggers_contain(repair, attempt->due, target, error) &&
        execute(repair, target, attempt->due, attempt->is_row_by_row ? JOIN_NOTHING : joining,
                error) &&
        replica_triggers_release(repair, attempt->due, target, error))
        return cycle_check_run(repair, attempt->due, target, error);
    /* A rollback need not turn the foreign key checks on again, and it drops no shadow table. A
     * new session has neither problem. */
    if (turns_foreign_keys_off(attempt->due) ||
        replica_triggers_change_session(repair, attempt->due))
        connection_close(target);
    return FALSE;
}

static gboolean is_one_file(const ConnectionPair *connections)
{
    return file_is_same(connections->side[SOURCE].server->endpoint->address,
                        connections->side[TARGET].server->endpoint->address);
}

/* A long transaction may lock a database file against readers. If the source table is in the same
 * file, it is therefore read through the target's session. */
static gboolean read_rows(const Attempt *attempt, RowCheck *row_check, GError **error)
{
    ConnectionPair *connections = attempt->applier->connections;
    if (attempt->applier->has_locked_rows ||
        apply_skips_source_reads(attempt->applier, attempt->chunk))
        return row_check_read_target(row_check, &connections->side[TARGET], error);
    if (!attempt->replacement || connections->side[SOURCE].snapshot || !is_one_file(connections))
        return row_check_read(row_check, connections, error);
    ConnectionPair shared = *connections;
    shared.side[SOURCE].session = connections->side[TARGET].session;
    return row_check_read(row_check, &shared, error);
}

/* A row that has left --target-where looks missing to the next comparison. That does no harm if
 * missing rows are not inserted, and if no baseline takes them for deleted. */
static gboolean may_leave_filter(const Repair *repair)
{
    return (repair->options.needs & NEED_NO_INSERT) && !repair->options.is_two_way;
}

static gboolean fires_skippable_trigger(const Attempt *attempt)
{
    for (guint i = 0; i < attempt->chunk->len; i++) {
        const Change *change = step_group_first(attempt->chunk->pdata[i])->change;
        if (triggers_could_be_skipped(attempt->applier->repair, change->pair, change->kind))
            return TRUE;
    }
    return FALSE;
}

/* The row check's own hint cannot know which choice of --triggers would help. */
static gboolean verify(const Attempt *attempt, const RowCheck *row_check, GError **error)
{
    const Repair *repair = attempt->applier->repair;
    const Change *change = step_group_first(attempt->chunk->pdata[attempt->chunk->len - 1])->change;
    if (row_check_verify(row_check, attempt->consequence, error))
        return TRUE;
    if (table_pair_whole_scope(change->pair))
        return FALSE;
    gboolean can_skip = fires_skippable_trigger(attempt);
    if (repair->options.guards->triggers == TRIGGERS_FIRE && change->kind == CHANGE_INSERT &&
        !change->pair->keyless && triggers_may_fire(repair, change->pair, CHANGE_INSERT))
        return error_set_hint(
            error,
            "if a trigger alters the rows that are inserted, --triggers override corrects them%s",
            can_skip ? "; --triggers skip also covers updates" : "");
    return can_skip &&
           error_set_hint(error, "if a trigger alters the value, use --triggers skip, or "
                                 "leave the column out with --ignore-columns");
}

gboolean attempt_write(Attempt *attempt, RowCheck *row_check, GError **error)
{
    const Repair *repair = attempt->applier->repair;
    Connection *target = &attempt->applier->connections->side[TARGET];
    g_auto(Suspension) triggers = triggers_suspend(repair, attempt->chunk, FALSE);
    if (!run_statements(target, triggers.before, error) || !read_rows(attempt, row_check, error))
        return FALSE;
    classify_groups(attempt, row_check);
    if (!referrers_find(repair, attempt->due, target, &attempt->would_cascade, error))
        return FALSE;
    return attempt->would_cascade ||
           (attempt_send_due(attempt, error) && run_statements(target, triggers.after, error) &&
            row_check_read_back(row_check, target, may_leave_filter(repair), error) &&
            verify(attempt, row_check, error));
}

void attempt_roll_back(const Applier *applier)
{
    Connection *target = &applier->connections->side[TARGET];
    if (!connection_execute(target, "rollback", NULL))
        connection_close(target);
}

/* A server reports a deadlock quickly, and another try may succeed. Contention that is reported
 * late is a lock timeout, and another try would only wait again. */
gboolean attempt_is_worth_retrying(const GError *failure, gint64 start)
{
    return error_is(failure, ERROR_CONNECTION) ||
           (error_is(failure, ERROR_CONTENTION) &&
            g_get_monotonic_time() - start < DEADLOCK_MICROSECONDS);
}
