#include "model/constraint.h"

static void part_clear(gpointer data)
{
    Part *part = data;
    g_free(part->expression);
    g_free(part->collation);
    g_free(part->form);
    g_free(part->referring);
}

static void generation_clear(gpointer generation)
{
    g_free(((Generation *)generation)->expression);
}

Constraint *constraint_new(ConstraintKind kind, const char *name)
{
    Constraint *constraint = g_new(Constraint, 1);
    *constraint = (Constraint){
        .kind = kind,
        .name = g_strdup(name),
        .parts = g_array_new(FALSE, FALSE, sizeof(Part)),
        .inputs = g_ptr_array_new(),
        .generations = g_array_new(FALSE, FALSE, sizeof(Generation)),
    };
    g_array_set_clear_func(constraint->parts, part_clear);
    g_array_set_clear_func(constraint->generations, generation_clear);
    for (End end = HOLDER; end <= REFERRER; end++)
        constraint->end[end].positions = g_array_new(FALSE, FALSE, sizeof(guint));
    return constraint;
}

void constraint_free(gpointer data)
{
    Constraint *constraint = data;
    for (End end = HOLDER; end <= REFERRER; end++)
        g_array_unref(constraint->end[end].positions);
    g_free(constraint->name);
    g_array_unref(constraint->parts);
    g_free(constraint->predicate);
    g_ptr_array_unref(constraint->inputs);
    g_array_unref(constraint->generations);
    g_free(constraint);
}

void constraint_make_reversible(Constraint *constraint)
{
    constraint->both_ways = TRUE;
    if (constraint->kind != CONSTRAINT_FOREIGN || (constraint->on[CHANGE_DELETE] == ACTION_WAIT &&
                                                   constraint->on[CHANGE_UPDATE] == ACTION_WAIT))
        return;
    constraint->deferrable = FALSE;
    for (guint kind = 0; kind < G_N_ELEMENTS(constraint->on); kind++)
        if (constraint->on[kind] == ACTION_WAIT)
            constraint->on[kind] = ACTION_RESTRICT;
}

char *constraint_describe(const Constraint *constraint)
{
    gboolean is_foreign = constraint->kind == CONSTRAINT_FOREIGN;
    GString *text = g_string_new(is_foreign ? "foreign key" : "unique index");
    if (*constraint->name)
        g_string_append_printf(text, " \"%s\"", constraint->name);
    g_string_append_printf(text, " of \"%s\" (",
                           constraint->end[is_foreign ? REFERRER : HOLDER].table->label);
    for (guint i = 0; i < constraint->inputs->len; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "",
                               is_foreign ? g_array_index(constraint->parts, Part, i).referring
                                          : ((const Column *)constraint->inputs->pdata[i])->name);
    return g_string_free(g_string_append_c(text, ')'), FALSE);
}

gboolean constraint_reads(const Constraint *constraint, End end, const TablePair *pair,
                          guint position)
{
    for (guint i = 0; constraint->end[end].pair == pair && i < constraint->inputs->len; i++)
        if (constraint_position(constraint, end, i) == position)
            return TRUE;
    return FALSE;
}

gboolean constraint_overlaps(const Constraint *a, End a_end, const Constraint *b, End b_end)
{
    for (guint i = 0; a->end[a_end].pair && i < a->inputs->len; i++)
        if (constraint_reads(b, b_end, a->end[a_end].pair, constraint_position(a, a_end, i)))
            return TRUE;
    return FALSE;
}

Row *constraint_project(const Constraint *constraint, End end, const Row *row)
{
    if (!row)
        return NULL;
    g_autofree Value *cells = g_new(Value, constraint->inputs->len);
    for (guint i = 0; i < constraint->inputs->len; i++) {
        cells[i] = row->cells[constraint_position(constraint, end, i)];
        if (cells[i].type == VALUE_ABSENT ||
            (cells[i].type == VALUE_NULL && constraint->kind == CONSTRAINT_FOREIGN))
            return NULL;
    }
    return row_new(cells, constraint->inputs->len);
}

gboolean constraint_is_untouched(const Constraint *constraint, End end, const Row *a, const Row *b)
{
    for (guint i = 0; a && b && i < constraint->inputs->len; i++) {
        guint position = constraint_position(constraint, end, i);
        if (!value_identical(&a->cells[position], &b->cells[position]))
            return FALSE;
    }
    return a && b;
}
