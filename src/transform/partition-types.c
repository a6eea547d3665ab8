#include "transform/partition-types.h"

#include "transform/items.h"
#include "util/text.h"

static gboolean is_partition(const Column *column)
{
    return column && column_has_word(column, "from-folder");
}

static gboolean has_partitions(const Table *table)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (is_partition(table->columns->pdata[i]))
            return TRUE;
    return FALSE;
}

/* Indexes may point to the column, so it keeps its address. */
static void retype(Column *column, gboolean is_boolean)
{
    g_autoptr(Column) other = is_boolean
                                  ? column_new(column->name, "BOOLEAN", "boolean", "nullable")
                                  : column_new(column->name, "BIGINT", "integer.plain", "nullable");
    if (!is_boolean) {
        other->order = g_strdup("number.integer");
        other->minimum = g_strdup_printf("%" G_GINT64_FORMAT, G_MININT64);
        other->maximum = g_strdup_printf("%" G_GINT64_FORMAT, G_MAXINT64);
    }
    Column old = *column;
    *column = *other;
    *other = old;
}

/* An expression gets the folder's text as it is. It may name the column as either side does. */
static gboolean has_expression(const Table *const tables[SIDES], const ColumnPair *pair,
                               const GPtrArray *expressions)
{
    for (guint i = 0; i < items_count(expressions); i++) {
        g_auto(Item) item = item_parse(expressions->pdata[i]);
        FOR_EACH_SIDE (side)
            if (item_find_column(tables[side], tables[SOURCE], item.name) == pair->side[side])
                return TRUE;
    }
    return FALSE;
}

void partition_types_adopt(const Dialect *dialect, const Table *const tables[SIDES], Side side,
                           const PairingOptions *options)
{
    Table *table = (Table *)tables[side];
    if (!tables[TARGET] || !has_partitions(table))
        return;
    g_autoptr(GArray) pairs = pairing_match(tables, options, NULL);
    g_autoptr(GString) casts = g_string_new(NULL);
    for (guint i = 0; pairs && i < pairs->len; i++) {
        const ColumnPair *pair = &g_array_index(pairs, ColumnPair, i);
        const Column *partner = pair->side[side_other(side)];
        if (!is_partition(pair->side[side]) || !partner ||
            (partner->family != FAMILY_BOOLEAN && partner->family != FAMILY_INTEGER) ||
            has_expression(tables, pair, options->transform.expressions[side]))
            continue;
        retype((Column *)pair->side[side], partner->family == FAMILY_BOOLEAN);
        dialect_append(dialect, text_separate(casts, ", "), "partition-cast",
                       ABOUT_COLUMN(pair->side[side]), NULL);
    }
    g_autofree char *alias = dialect_quote(dialect, table->name);
    if (casts->len > 0)
        table->subquery = dialect_expand(dialect, "with-casts", ABOUT_TABLE(table), "casts",
                                         casts->str, "alias", alias, NULL);
}
