#include "replica/refresh.h"

static gboolean is_in_unique_index(const Table *table, const Column *column)
{
    for (guint i = 0; i < table->indexes->len; i++) {
        const Index *index = table->indexes->pdata[i];
        if (index->unique && g_ptr_array_find(index->columns, column, NULL))
            return TRUE;
    }
    return FALSE;
}

/* Other steps may wait for a unique value, and foreign keys cascade from one. So the plan's order
 * stays valid only if no such value has changed. */
static gboolean keeps_unique_values(const Change *planned, const Change *fresh)
{
    const TablePair *pair = planned->pair;
    for (guint i = 0; i < pair->column_count; i++) {
        if (!is_in_unique_index(pair->side[TARGET], pair->columns[i].side[TARGET]))
            continue;
        FOR_EACH_SIDE (side)
            if (planned->row[side] &&
                !value_identical(&planned->row[side]->cells[i], &fresh->row[side]->cells[i]))
                return FALSE;
    }
    return TRUE;
}

gboolean refresh_is_possible(const StepGroup *group)
{
    const Step *step = step_group_first(group);
    return group->changes->len == 1 && group->steps->len == 1 && !step->deferred &&
           step->keys == KEYS_CHECKED && step->kind != CHANGE_DELETE;
}

StepGroup *refresh_group(const StepGroup *group, const RowPair *row_pair)
{
    g_autoptr(Change) fresh = row_pair_to_change(row_pair);
    if (!refresh_is_possible(group) || fresh->copies != 1 ||
        fresh->kind != step_group_first(group)->kind ||
        !keeps_unique_values(row_pair->change, fresh) || !change_expect(fresh, NULL))
        return NULL;
    StepGroup *refreshed = step_group_new();
    refreshed->place = group->place;
    refreshed->needs = group->needs ? g_array_ref(group->needs) : NULL;
    refreshed->is_needed = group->is_needed;
    step_group_add_change(refreshed, g_steal_pointer(&fresh));
    return refreshed;
}
