#include "plan/plan.h"

enum {
    CHUNK_BYTES = 8 << 20
};

/* One kind of change to one table. */
typedef struct {
    const TablePair *pair;
    ChangeKind kind;
} Phase;

struct Plan {
    Spool *spool;
    GArray *phases;
    guint next_phase;
    SpoolReader *reader;
    StepGroup *ahead;    /* read, but left for the next chunk */
    GHashTable *dropped; /* ids of changes */
};

Plan *plan_new(Spool *spool, const GPtrArray *pairs)
{
    Plan *plan = g_new0(Plan, 1);
    plan->spool = spool;
    plan->phases = g_array_new(FALSE, FALSE, sizeof(Phase));
    plan->dropped = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (guint i = pairs->len; i-- > 0;)
        g_array_append_vals(plan->phases, &(Phase){pairs->pdata[i], CHANGE_DELETE}, 1);
    for (guint i = 0; i < pairs->len; i++) {
        Phase phases[] = {{pairs->pdata[i], CHANGE_UPDATE}, {pairs->pdata[i], CHANGE_INSERT}};
        g_array_append_vals(plan->phases, phases, G_N_ELEMENTS(phases));
    }
    return plan;
}

void plan_free(Plan *plan)
{
    g_array_unref(plan->phases);
    g_clear_pointer(&plan->reader, spool_reader_free);
    g_clear_pointer(&plan->ahead, step_group_free);
    g_hash_table_unref(plan->dropped);
    g_free(plan);
}

gboolean plan_uses(const Plan *plan, const TablePair *pair, ChangeKind kind)
{
    g_autoptr(SpoolReader) reader = spool_reader_new(plan->spool, pair, (int)kind, NULL);
    g_autoptr(Change) change = NULL;
    return !reader || !spool_reader_next(reader, &change, NULL) || change;
}

gboolean plan_cascades(G_GNUC_UNUSED const Plan *plan)
{
    return FALSE;
}

static gboolean next_change(Plan *plan, Change **change, GError **error)
{
    *change = NULL;
    while (!*change && (plan->reader || plan->next_phase < plan->phases->len)) {
        if (!plan->reader) {
            Phase phase = g_array_index(plan->phases, Phase, plan->next_phase++);
            plan->reader = spool_reader_new(plan->spool, phase.pair, (int)phase.kind, error);
        }
        if (!plan->reader || !spool_reader_next(plan->reader, change, error))
            return FALSE;
        if (!*change)
            g_clear_pointer(&plan->reader, spool_reader_free);
    }
    return TRUE;
}

static gboolean read_ahead(Plan *plan, GError **error)
{
    g_autoptr(Change) change = NULL;
    if (plan->ahead)
        return TRUE;
    if (!next_change(plan, &change, error) || (change && !change_expect(change, error)))
        return FALSE;
    if (change) {
        plan->ahead = step_group_new();
        step_group_add_change(plan->ahead, g_steal_pointer(&change));
    }
    return TRUE;
}

static const TablePair *table_of(const StepGroup *group)
{
    return ((const Change *)group->changes->pdata[0])->pair;
}

gboolean plan_next_chunk(Plan *plan, guint rows, GPtrArray **chunk, GError **error)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(step_group_free);
    guint64 taken = 0;
    for (gsize bytes = 0; taken < rows && bytes < CHUNK_BYTES;) {
        if (!read_ahead(plan, error))
            return FALSE;
        if (!plan->ahead ||
            (groups->len > 0 && table_of(plan->ahead) != table_of(groups->pdata[0])))
            break;
        for (guint i = 0; i < plan->ahead->changes->len; i++) {
            const Change *change = plan->ahead->changes->pdata[i];
            taken += change->copies;
            bytes += change_size(change);
        }
        g_ptr_array_add(groups, g_steal_pointer(&plan->ahead));
    }
    *chunk = groups->len > 0 ? g_steal_pointer(&groups) : NULL;
    return TRUE;
}

void plan_drop(Plan *plan, const StepGroup *group)
{
    for (guint i = 0; i < group->changes->len; i++) {
        const Change *change = group->changes->pdata[i];
        g_hash_table_add(plan->dropped, g_memdup2(&change->id, sizeof change->id));
    }
}

gboolean plan_allows(const Plan *plan, const StepGroup *group)
{
    for (guint i = 0; group->needs && i < group->needs->len; i++)
        if (g_hash_table_contains(plan->dropped, &g_array_index(group->needs, gint64, i)))
            return FALSE;
    return TRUE;
}
