#include "run/partition-types.h"

#include "compare/pairing.h"
#include "db/shards.h"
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

static void cast_partitions(const TableSet *set, const Dialect *dialect,
                            const Table *const tables[SIDES], Side side)
{
    Table *table = (Table *)tables[side];
    if (!has_partitions(table))
        return;
    const PairingOptions *options = table_set_pairing_options(set, tables[SOURCE]);
    g_autoptr(GArray) pairs = pairing_match(tables, options, NULL);
    g_autoptr(GString) casts = g_string_new(NULL);
    for (guint i = 0; pairs && i < pairs->len; i++) {
        const ColumnPair *pair = &g_array_index(pairs, ColumnPair, i);
        const Column *partner = pair->side[side_other(side)];
        if (!is_partition(pair->side[side]) || !partner ||
            (partner->family != FAMILY_BOOLEAN && partner->family != FAMILY_INTEGER) ||
            items_name_column(options->transform.expressions[side], pair->side[side]))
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

void partition_types_adopt(const TableSet *set, ConnectionPair *connections)
{
    for (guint id = 0; id < set->results->len; id++) {
        const Table *const *tables = ((const SchemaPlan *)set->schema_plans->pdata[id])->side;
        const ShardGroup *group = set->groups->pdata[id];
        if (!tables[TARGET] || table_result_has_failed(set->results->pdata[id]))
            continue;
        for (guint i = 0; i < group->shards->len; i++) {
            const Shard *shard = group->shards->pdata[i];
            Connection *source = shards_connection(&connections->side[SOURCE], shard->source);
            cast_partitions(set, connection_dialect(source),
                            (const Table *[]){shard->table, tables[TARGET]}, SOURCE);
        }
        cast_partitions(set, connection_dialect(&connections->side[TARGET]), tables, TARGET);
    }
}
