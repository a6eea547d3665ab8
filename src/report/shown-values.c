#include "report/shown-values.h"

/* Whether the change inserts a row, and gives it a value in a column that is not compared. */
static gboolean inserts_uncompared(const Change *change, const ColumnPair *column)
{
    Side written = change->route == ROUTE_TO_SOURCE ? SOURCE : TARGET;
    return column->role == ROLE_CARRIED && change->route != ROUTE_CONFLICT &&
           change_routed_kind(change) == CHANGE_INSERT &&
           !column_has(column->side[written], TRAIT_GENERATED);
}

gboolean report_shows_column(const Change *change, guint position)
{
    const ColumnPair *column = &change->pair->columns[position];
    if (column->compared_as)
        return FALSE;
    if (inserts_uncompared(change, column))
        return TRUE;
    if (column->role != (change->pair->keyless ? ROLE_KEY : ROLE_COMPARED))
        return FALSE;
    if (change->kind != CHANGE_UPDATE)
        return TRUE;
    const Value *source = &change->row[SOURCE]->cells[position];
    const Value *target = &change->row[TARGET]->cells[position];
    return source->type != VALUE_ABSENT && target->type != VALUE_ABSENT &&
           !column_pair_equal(column, source, target);
}

gboolean report_shows_side(const Change *change, Side side)
{
    return change->kind == CHANGE_UPDATE || side == change_side(change);
}
