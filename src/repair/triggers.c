#include "repair/triggers.h"

#include "repair/guard.h"

char *triggers_describe(const TableFacts *facts, Kinds kinds)
{
    GString *names = g_string_new(NULL);
    const char *last = NULL; /* a trigger comes once for each partition */
    for (guint i = 0; i < facts->triggers->len; i++) {
        const Trigger *trigger = &g_array_index(facts->triggers, Trigger, i);
        if (!(trigger->fired_by & kinds) || g_strcmp0(trigger->name, last) == 0)
            continue;
        g_string_append_printf(names, "%s%s \"%s\"", last ? ", " : "", trigger->noun,
                               trigger->name);
        last = trigger->name;
    }
    return g_string_free(names, last == NULL);
}

gboolean triggers_are_hidden(const TableFacts *facts)
{
    for (guint i = 0; i < facts->lacks->len; i++)
        if (g_str_equal(g_array_index(facts->lacks, Lack, i).privilege, "trigger"))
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

/* All of a table's triggers go and come back together, which keeps them in their order. */
static void suspend_table(const Dialect *dialect, const TableFacts *facts, Suspension *suspension)
{
    const char *settle = dialect_get(dialect, "before-triggers-resume");
    if (settle && suspension->after->len == 0)
        g_string_append_printf(suspension->after, "%s;\n", settle);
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
    const TableFacts *facts = survey_facts(repair->survey, change->pair);
    if (fires_any(facts, kind) && !g_ptr_array_find(fired, facts, NULL))
        g_ptr_array_add(fired, (gpointer)facts);
}

Suspension triggers_suspend(const Repair *repair, const GPtrArray *groups, gboolean reversed)
{
    g_autoptr(GPtrArray) fired = g_ptr_array_new();
    for (guint g = 0; repair->guards->triggers == TRIGGERS_SKIP && g < groups->len; g++) {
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
    Suspension suspension = {g_string_new(NULL), g_string_new(NULL)};
    for (guint i = 0; i < fired->len; i++)
        suspend_table(repair_dialect(repair), fired->pdata[i], &suspension);
    return suspension;
}

/* A client's own switch is better, as a script may outlive a trigger's definition. */
Suspension triggers_suspend_in_script(const Repair *repair, const GPtrArray *groups,
                                      gboolean reversed)
{
    const Dialect *dialect = repair_dialect(repair);
    const char *off = dialect_get(dialect, "script-triggers-suspend");
    Suspension suspension = triggers_suspend(repair, groups, reversed);
    if (off && suspension.before->len > 0) {
        g_string_printf(suspension.before, "%s\n", off);
        g_string_printf(suspension.after, "%s\n", dialect_get(dialect, "script-triggers-resume"));
    }
    return suspension;
}
