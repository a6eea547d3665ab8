#include "transform/target-expressions.h"

#include "transform/expression.h"
#include "transform/items.h"
#include "types/attributes.h"
#include "util/error.h"

static gboolean refuse(const TablePair *pair, const Column *column, const char *reason,
                       GError **error)
{
    error_set(error, ERROR_USAGE, "--target-expr %s can only be used with diff in table \"%s\"",
              column->name, pair->name);
    error_set_detail(error, "%s", reason);
    return error_set_hint(error, "convert the source's value instead, with --source-expr");
}

/* Returns why a repair cannot use an expression for the column at `position`, or NULL. */
static const char *find_obstacle(const TablePair *pair, guint position)
{
    if (position < pair->key_count)
        return pair->keyless
                   ? "a table without a key is repaired by the stored values of whole rows"
                   : "the column is in the key, by whose stored values rows are found";
    if (item_mentions(pair->where, pair->columns[position].side[TARGET]))
        return "--where names the column, and would see its stored values";
    return NULL;
}

/* A computed number need not have the storage class of the value that it equals. */
static Column *describe_expression(Connection *target, const TablePair *pair, const Column *stored,
                                   const char *sql, GError **error)
{
    g_autoptr(Column) described =
        expression_describe(target, pair->side[TARGET], stored->name, sql, error);
    if (!described)
        return NULL;
    Column *computed = column_refine(described, "generated -untyped");
    computed->expression = g_steal_pointer(&described->expression);
    return computed;
}

static gboolean add_entry(TablePair *pair, guint position, Column *computed, gboolean same_engine,
                          GError **error)
{
    table_pair_keep_column(pair, computed);
    ColumnPair entry = pair->columns[position];
    entry.side[TARGET] = computed;
    entry.comparison = comparison_choose(entry.side[SOURCE], computed, same_engine);
    entry.is_unguarded = TRUE;
    if (entry.comparison == COMPARE_NONE)
        return error_set(error, ERROR_USAGE,
                         "--target-expr %s is %s, and cannot be compared with %s in table \"%s\"",
                         computed->name, computed->type, entry.side[SOURCE]->type, pair->name);
    guint last = pair->column_count++;
    pair->columns = g_renew(ColumnPair, pair->columns, pair->column_count);
    pair->layout = g_renew(guint, pair->layout, pair->column_count);
    pair->columns[last] = entry;
    pair->layout[last] = pair->columns[position].compared_as = last;
    return TRUE;
}

/* Returns the position of the column that the name stands for on either side, or -1. */
static int find_position(const TablePair *pair, const char *name)
{
    for (int side = TARGET; side >= SOURCE; side--) {
        const Column *column = item_find_column(pair->side[side], pair->side[SOURCE], name);
        if (column)
            return table_pair_position(pair, (Side)side, column);
    }
    return -1;
}

gboolean target_expressions_add(Connection *target, TablePair *pair, const PairingOptions *options,
                                gboolean same_engine, GError **error)
{
    const GPtrArray *items = options->for_repair ? options->transform.expressions[TARGET] : NULL;
    if (items && !expression_check_supported(target, "--target-expr", error))
        return FALSE;
    for (guint i = items_count(items); i-- > 0;) {
        g_auto(Item) item = item_parse(items->pdata[i]);
        const Column *source = item_find_column(pair->side[SOURCE], pair->side[SOURCE], item.name);
        int position = find_position(pair, item.name);
        if (position < 0 && source && !table_find_column(pair->side[TARGET], source->name))
            return refuse(pair, source, "the target has no such column to write to", error);
        if (position < 0 || !column_pair_is_compared(&pair->columns[position]) ||
            pair->columns[position].compared_as)
            continue;
        const Column *stored = pair->columns[position].side[TARGET];
        const char *obstacle = find_obstacle(pair, (guint)position);
        if (obstacle)
            return refuse(pair, stored, obstacle, error);
        Column *computed = describe_expression(target, pair, stored, item.value, error);
        if (!computed || !add_entry(pair, (guint)position, computed, same_engine, error))
            return FALSE;
    }
    return TRUE;
}
