#include "plan/knot.h"

static void strand_free(gpointer data)
{
    Strand *strand = data;
    step_group_free(strand->move);
    for (guint kind = 0; kind < EDGE_KINDS; kind++) {
        g_slist_free(strand->in[kind]);
        g_slist_free(strand->out[kind]);
    }
    g_slist_free(strand->pins);
    g_free(strand);
}

static void tie_free(gpointer tie)
{
    row_free(((Tie *)tie)->parking);
    g_free(tie);
}

Knot *knot_new(void)
{
    Knot *knot = g_new(Knot, 1);
    *knot = (Knot){.strands = g_ptr_array_new_with_free_func(strand_free),
                   .ties = g_ptr_array_new_with_free_func(tie_free)};
    return knot;
}

void knot_free(gpointer data)
{
    Knot *knot = data;
    g_ptr_array_unref(knot->strands);
    g_ptr_array_unref(knot->ties);
    g_free(knot);
}

Strand *knot_add_move(Knot *knot, StepGroup *move)
{
    Strand *strand = g_new(Strand, 1);
    *strand = (Strand){.move = move, .row = step_group_first(move)->before};
    g_ptr_array_add(knot->strands, strand);
    return strand;
}

void knot_add_tie(Knot *knot, Strand *earlier, Strand *later, const Constraint *constraint,
                  EdgeKind kind)
{
    Tie *tie = g_new(Tie, 1);
    *tie = (Tie){.earlier = earlier, .later = later, .constraint = constraint, .kind = kind};
    g_ptr_array_add(knot->ties, tie);
    earlier->out[kind] = g_slist_prepend(earlier->out[kind], tie);
    later->unmet[kind] = later->in[kind] = g_slist_prepend(later->in[kind], tie);
    later->waits++;
}

Row *knot_patch_row(const TablePair *pair, const Row *row, const Row *patch)
{
    g_autofree Value *cells = g_new(Value, row->count);
    for (guint i = 0; i < row->count; i++) {
        if (column_has(pair->columns[i].side[TARGET], TRAIT_GENERATED) && i >= pair->key_count)
            cells[i] = VALUE_OF_ABSENT;
        else
            cells[i] = (patch->cells[i].type == VALUE_ABSENT ? row : patch)->cells[i];
    }
    return row_new(cells, row->count);
}
