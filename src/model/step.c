#include "model/step.h"

StepGroup *step_group_new(void)
{
    StepGroup *group = g_new0(StepGroup, 1);
    group->changes = g_ptr_array_new_full(1, change_free);
    group->steps = g_array_sized_new(FALSE, FALSE, sizeof(Step), 1);
    return group;
}

void step_group_free(gpointer data)
{
    StepGroup *group = data;
    g_ptr_array_unref(group->changes);
    g_array_unref(group->steps);
    g_clear_pointer(&group->rows, g_ptr_array_unref);
    g_clear_pointer(&group->needs, g_array_unref);
    g_free(group);
}

Step step_of_change(const Change *change)
{
    return (Step){
        .change = change,
        .kind = change->kind,
        .before = change->kind == CHANGE_INSERT ? NULL : change->row[TARGET],
        .after = change->expected,
    };
}

void step_group_add_change(StepGroup *group, Change *change)
{
    Step step = step_of_change(change);
    g_ptr_array_add(group->changes, change);
    g_array_append_val(group->steps, step);
}

const Row *step_group_keep_row(StepGroup *group, Row *row)
{
    if (!group->rows)
        group->rows = g_ptr_array_new_with_free_func(row_free);
    g_ptr_array_add(group->rows, row);
    return row;
}

/* A change in a cycle takes several steps, of which any may be the one that writes the mark. */
const char *step_scope(const Step *step)
{
    const Change *change = step->change;
    const TablePair *pair = change->pair;
    if (change_effect(change) == change->kind || !step->before)
        return pair->scope[TARGET];
    int position = table_pair_position(pair, TARGET, pair->mark->column);
    gboolean has_old_mark =
        value_identical(&step->before->cells[position], &change->row[TARGET]->cells[position]);
    gboolean was_marked = change_effect(change) == CHANGE_INSERT;
    return has_old_mark == was_marked ? pair->mark->marked_scope : pair->scope[TARGET];
}

gboolean step_writes(const Step *step, guint position)
{
    const Column *column = step->change->pair->columns[position].side[TARGET];
    if (!step->after || step->after->cells[position].type == VALUE_ABSENT ||
        column_has(column, TRAIT_GENERATED))
        return FALSE;
    return !step->before ||
           !value_identical(&step->before->cells[position], &step->after->cells[position]);
}

gboolean step_is_lenient(const Step *step)
{
    const TablePair *pair = step->change->pair;
    for (guint i = 0; step->after && i < pair->column_count; i++)
        if (step->after->cells[i].type == VALUE_TEXT && step->after->cells[i].length == 0 &&
            column_has_error_value(pair->columns[i].side[TARGET]) && step_writes(step, i))
            return TRUE;
    return FALSE;
}

gboolean step_writes_alike(const Step *a, const Step *b)
{
    const TablePair *pair = a->change->pair;
    if (pair != b->change->pair ||
        (pair->mark && change_effect(a->change) != change_effect(b->change)) ||
        step_is_lenient(a) || step_is_lenient(b))
        return FALSE;
    for (guint i = 0; i < pair->column_count; i++)
        if (step_writes(a, i) != step_writes(b, i))
            return FALSE;
    return TRUE;
}
