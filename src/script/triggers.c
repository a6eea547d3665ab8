#include "script/triggers.h"

#include "model/step.h"

static gboolean may_update(const Change *change, guint position)
{
    const ColumnPair *column = &change->pair->columns[position];
    if (!column_pair_is_compared(column))
        return column_has(column->side[TARGET], TRAIT_GENERATED) ||
               (change_effect(change) != CHANGE_UPDATE &&
                column->side[TARGET] == change->pair->mark->column);
    const Value *source = change->row[SOURCE] ? &change->row[SOURCE]->cells[position] : NULL;
    return source && source->type != VALUE_ABSENT &&
           !column_pair_equal(column, source, &change->row[TARGET]->cells[position]);
}

/* Adds to `columns` the target's Columns that the table's spooled updates may change. */
static gboolean find_updated_columns(const TablePair *pair, Spool *spool, GHashTable *columns,
                                     GError **error)
{
    g_autoptr(SpoolReader) reader = spool_reader_new(spool, pair, CHANGE_UPDATE, error);
    for (;;) {
        g_autoptr(Change) change = NULL;
        if (!reader || !spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            return TRUE;
        for (guint i = 0; i < pair->column_count; i++) {
            const ColumnPair *column = &pair->columns[i];
            if (may_update(change, i))
                g_hash_table_add(columns, (gpointer)column->side[TARGET]);
        }
    }
}

/* Whether a key collision may turn a delete and an insert into an update of this key column. */
static gboolean may_be_respelled(const Repair *repair, const TablePair *pair, const Column *column)
{
    const TableRound *round = repair_round(repair, pair);
    int position = table_pair_position(pair, TARGET, column);
    return position >= 0 && (guint)position < pair->key_count && column->family != FAMILY_INTEGER &&
           column->family != FAMILY_UUID && round->pending[CHANGE_DELETE] > 0 &&
           round->pending[CHANGE_INSERT] > 0;
}

gboolean triggers_narrow(const Repair *repair, const TablePair *pair, Spool *spool, GError **error)
{
    GArray *triggers =
        write_facts_of_table(repair->preflight.write_facts, pair->side[TARGET])->triggers;
    g_autoptr(GHashTable) updated = NULL;
    for (guint i = triggers->len; i-- > 0;) {
        const Trigger *trigger = &g_array_index(triggers, Trigger, i);
        gboolean needs_column = trigger->referred && trigger->fired_by == KIND(CHANGE_UPDATE);
        if (needs_column && !updated &&
            !find_updated_columns(pair, spool, updated = g_hash_table_new(NULL, NULL), error))
            return FALSE;
        if ((trigger->is_indirect && !repair->options.guards->cascade) ||
            (needs_column && !g_hash_table_contains(updated, trigger->referred) &&
             !may_be_respelled(repair, pair, trigger->referred)))
            g_array_remove_index(triggers, i);
    }
    return TRUE;
}

char *triggers_describe(const TableFacts *facts, Kinds kinds)
{
    GString *names = g_string_new(NULL);
    const char *last = NULL; /* a trigger is listed once for each partition */
    for (guint i = 0; i < facts->triggers->len; i++) {
        const Trigger *trigger = &g_array_index(facts->triggers, Trigger, i);
        if (!(trigger->fired_by & kinds) || g_strcmp0(trigger->name, last) == 0)
            continue;
        g_string_append_printf(names, "%s%s \"%s\"", last ? ", " : "", trigger->noun,
                               trigger->name);
        if (trigger->table)
            g_string_append_printf(names, " on \"%s\"", trigger->table);
        last = trigger->name;
    }
    return g_string_free(names, last == NULL);
}

gboolean triggers_are_hidden(const TableFacts *facts)
{
    for (guint i = 0; i < facts->lacks->len; i++)
        if (g_str_equal(g_array_index(facts->lacks, MissingPrivilege, i).privilege, "trigger"))
            return facts->triggers->len == 0;
    return FALSE;
}

void suspension_release(Suspension *suspension)
{
    g_string_free(suspension->before, TRUE);
    g_string_free(suspension->after, TRUE);
}

static gboolean fires_any(const TableFacts *facts, ChangeKind kind)
{
    for (guint i = 0; i < facts->triggers->len; i++)
        if (g_array_index(facts->triggers, Trigger, i).fired_by & KIND(kind))
            return TRUE;
    return FALSE;
}

gboolean triggers_may_fire(const Repair *repair, const TablePair *pair, ChangeKind kind)
{
    const TableFacts *facts = write_facts_of_pair(repair->preflight.write_facts, pair);
    return repair->options.guards->triggers != TRIGGERS_SKIP &&
           (fires_any(facts, kind) || triggers_are_hidden(facts));
}

gboolean triggers_could_be_skipped(const Repair *repair, const TablePair *pair, ChangeKind kind)
{
    const TableFacts *facts = write_facts_of_pair(repair->preflight.write_facts, pair);
    return repair->options.guards->triggers != TRIGGERS_SKIP && fires_any(facts, kind) &&
           g_array_index(facts->triggers, Trigger, 0).may_suspend;
}

/* Whether a count of rows can show that the step has been made, by whoever. */
static gboolean has_countable_result(const Change *change)
{
    return change->spelled_otherwise == 0 && change_effect(change) == change->kind &&
           (change->kind != CHANGE_DELETE || change->copies == change->held[TARGET]);
}

/* `apply` needs no `may_be_done`, because it reads each row before it writes. */
void triggers_mark_steps(const Repair *repair, const Plan *plan, const GPtrArray *groups)
{
    gboolean overrides = repair->options.guards->triggers == TRIGGERS_OVERRIDE;
    for (guint g = 0; (overrides || repair->options.is_script) && g < groups->len; g++) {
        const StepGroup *group = groups->pdata[g];
        for (guint i = 0; i < group->steps->len; i++) {
            Step *step = &g_array_index(group->steps, Step, i);
            const TablePair *pair = step->change->pair;
            step->is_corrected = overrides && step->kind == CHANGE_INSERT && !pair->keyless &&
                                 triggers_may_fire(repair, pair, CHANGE_INSERT);
            step->may_be_done = repair->options.is_script && group->steps->len == 1 &&
                                has_countable_result(step->change) &&
                                plan_triggers_write(plan, pair);
        }
    }
}

/* Suspends and resumes all of a table's triggers together, which preserves their firing order. */
static void suspend_table(const Dialect *dialect, const TableFacts *facts, Suspension *suspension)
{
    const char *before_resume = dialect_get(dialect, "before-triggers-resume");
    if (before_resume && suspension->after->len == 0)
        g_string_append_printf(suspension->after, "%s;\n", before_resume);
    for (guint i = 0; i < facts->triggers->len; i++) {
        const Trigger *trigger = &g_array_index(facts->triggers, Trigger, i);
        if (!trigger->suspend)
            continue;
        g_string_append_printf(suspension->before, "%s;\n", trigger->suspend);
        g_string_append_printf(suspension->after, "%s;\n", trigger->resume);
    }
}

/* Adds the table's facts to `fired`, once, if that kind of step would fire a trigger. */
static void note_firing(const Repair *repair, const Change *change, ChangeKind kind,
                        GPtrArray *fired)
{
    const TableFacts *facts = write_facts_of_pair(repair->preflight.write_facts, change->pair);
    if (fires_any(facts, kind) && !g_ptr_array_find(fired, facts, NULL))
        g_ptr_array_add(fired, (gpointer)facts);
}

/* Returns the TableFacts of the tables whose triggers are to be suspended. */
static GPtrArray *list_fired(const Repair *repair, const GPtrArray *groups, gboolean reversed)
{
    GPtrArray *fired = g_ptr_array_new();
    for (guint g = 0; repair->options.guards->triggers == TRIGGERS_SKIP && g < groups->len; g++) {
        const StepGroup *group = groups->pdata[g];
        for (guint i = 0; i < group->steps->len; i++) {
            const Step *step = &g_array_index(group->steps, Step, i);
            note_firing(repair, step->change, reversed ? kind_reversed(step->kind) : step->kind,
                        fired);
        }
        /* In a cycle, ON UPDATE CASCADE may make a change that has no step. */
        for (guint i = 0; i < group->changes->len; i++) {
            const Change *change = group->changes->pdata[i];
            if (change->kind == CHANGE_UPDATE)
                note_firing(repair, change, CHANGE_UPDATE, fired);
        }
    }
    return fired;
}

/*
 * Adds the statements that keep the table's full-text indexes up to date. Several tables may share
 * an index, so `kept` has the names of those already handled.
 */
static void keep_text_indexes(const TableFacts *facts, gboolean is_suspended,
                              gboolean without_triggers, GHashTable *kept, Suspension *suspension)
{
    for (guint i = 0; i < facts->text_indexes->len; i++) {
        const TextIndex *index = &g_array_index(facts->text_indexes, TextIndex, i);
        if ((index->is_left_to_triggers && !is_suspended && !without_triggers) ||
            !g_hash_table_add(kept, (gpointer)index->name))
            continue;
        g_string_append(suspension->before,
                        without_triggers ? index->opening_without_triggers : index->opening);
        g_string_prepend(suspension->after, index->closing);
    }
}

/* `off` is the client's command that disables all triggers, or NULL. */
static Suspension suspend(const Repair *repair, const GPtrArray *groups, gboolean reversed,
                          const char *off)
{
    const Dialect *dialect = repair_dialect(repair);
    g_autoptr(GPtrArray) fired = list_fired(repair, groups, reversed);
    gboolean is_switched = off && fired->len > 0;
    Suspension suspension = {g_string_new(NULL), g_string_new(NULL)};
    if (is_switched) {
        g_string_printf(suspension.before, "%s\n", off);
        g_string_printf(suspension.after, "%s\n", dialect_get(dialect, "script-triggers-resume"));
    }
    for (guint i = 0; !is_switched && i < fired->len; i++)
        suspend_table(dialect, fired->pdata[i], &suspension);

    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    const TablePair *last = NULL;
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++) {
            const TablePair *pair = ((const Change *)changes->pdata[i])->pair;
            if (pair == last)
                continue;
            const TableFacts *facts =
                write_facts_of_pair(repair->preflight.write_facts, last = pair);
            keep_text_indexes(facts, g_ptr_array_find(fired, facts, NULL), is_switched, kept,
                              &suspension);
        }
    }
    return suspension;
}

Suspension triggers_suspend(const Repair *repair, const GPtrArray *groups, gboolean reversed)
{
    return suspend(repair, groups, reversed, NULL);
}

/*
 * A script prefers the client's own command, because a trigger's definition may change before the
 * script runs.
 */
Suspension triggers_suspend_in_script(const Repair *repair, const GPtrArray *groups,
                                      gboolean reversed)
{
    return suspend(repair, groups, reversed,
                   dialect_get(repair_dialect(repair), "script-triggers-suspend"));
}
