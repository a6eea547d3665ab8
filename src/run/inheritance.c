#include "run/inheritance.h"

#include "util/error.h"
#include "util/text.h"

typedef struct {
    TableSet *set;
    GHashTable *descendants[SIDES]; /* a chosen Table -> the set of its descendants' full names */
} Hierarchies;

static const Table *table_at(const TableSet *set, guint id, Side side)
{
    return ((const SchemaPlan *)set->schema_plans->pdata[id])->side[side];
}

static char *full_name(const char *schema, const char *name)
{
    return g_strconcat(schema, "\x1f", name, NULL);
}

static void keep_descendant(Table *table, const Value *cells, gpointer descendants)
{
    GHashTable *names = g_hash_table_lookup(descendants, table);
    if (!names) {
        names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(descendants, table, names);
    }
    g_hash_table_add(names, full_name(cells[0].data, cells[1].data));
}

static gboolean read_descendants(Connection *connection, Side side, gpointer data, GError **error)
{
    const Hierarchies *hierarchies = data;
    g_autoptr(GPtrArray) parents = g_ptr_array_new();
    for (guint id = 0; id < hierarchies->set->schema_plans->len; id++) {
        const Table *table = table_at(hierarchies->set, id, side);
        if (table && (text_is_among(table->words, "inherited") ||
                      text_is_among(table->words, "partitioned")))
            g_ptr_array_add(parents, (gpointer)table);
    }
    return catalog_ask(connection, "catalog-descendants", parents, keep_descendant,
                       hierarchies->descendants[side], error);
}

/* Returns whether one side's table in the pair `id` descends from its table in the pair `parent`.
 */
static gboolean descends(const Hierarchies *hierarchies, Side side, guint id, guint parent)
{
    const Table *table = table_at(hierarchies->set, id, side);
    GHashTable *names = g_hash_table_lookup(hierarchies->descendants[side],
                                            table_at(hierarchies->set, parent, side));
    g_autofree char *name = table && names ? full_name(table->schema, table->name) : NULL;
    return name && g_hash_table_contains(names, name);
}

static gboolean has_children(const Hierarchies *hierarchies, Side side, guint id)
{
    const Table *table = table_at(hierarchies->set, id, side);
    return text_is_among(table->words, "inherited") &&
           g_hash_table_contains(hierarchies->descendants[side], table);
}

static gboolean has_unpaired_children(const Hierarchies *hierarchies, Side side, guint parent)
{
    const TableSet *set = hierarchies->set;
    g_autoptr(GHashTable) paired = g_hash_table_new(NULL, NULL);
    for (guint id = 0; id < set->schema_plans->len; id++)
        if (descends(hierarchies, side, id, parent) &&
            (table_at(set, id, TARGET) || settings_alter_schema(set->settings)))
            g_hash_table_add(paired, (gpointer)table_at(set, id, side));
    GHashTable *all =
        g_hash_table_lookup(hierarchies->descendants[side], table_at(set, parent, side));
    return g_hash_table_size(paired) < g_hash_table_size(all);
}

static gboolean check_kinds(const Hierarchies *hierarchies, guint id, GError **error)
{
    FOR_EACH_SIDE (side) {
        Table *table = (Table *)table_at(hierarchies->set, id, side);
        const Table *other = table_at(hierarchies->set, id, side_other(side));
        if (!has_children(hierarchies, side, id) || has_children(hierarchies, side_other(side), id))
            continue;
        if (text_is_among(other->words, "partitioned")) {
            error_set(error, ERROR_REFUSED,
                      "the %s's \"%s\" has child tables, but the %s's \"%s\" has partitions",
                      side_name(side), table->label, side_name(side_other(side)), other->label);
            error_set_detail(error, "a table is compared with the rows of its partitions, but "
                                    "without the rows of the tables that inherit from it");
            return error_set_hint(error,
                                  "pair each child with a partition, as in --table a=b, or "
                                  "name a view of the whole hierarchy in its parent's place");
        }
        if (has_unpaired_children(hierarchies, side, id))
            table_add_word(table, "unpaired-children");
    }
    return TRUE;
}

/* The repair of a partitioned table would undo that of a partition which has another source. */
static gboolean check_partitions(const Hierarchies *hierarchies, guint parent, GError **error)
{
    const TableSet *set = hierarchies->set;
    if (!text_is_among(table_at(set, parent, TARGET)->words, "partitioned"))
        return TRUE;
    for (guint id = 0; id < set->schema_plans->len; id++) {
        if (!descends(hierarchies, TARGET, id, parent) || descends(hierarchies, SOURCE, id, parent))
            continue;
        error_set(error, ERROR_REFUSED,
                  "the target's \"%s\" is a partition of \"%s\", but the source's \"%s\" is not a "
                  "partition of \"%s\"",
                  table_at(set, id, TARGET)->label, table_at(set, parent, TARGET)->label,
                  table_at(set, id, SOURCE)->label, table_at(set, parent, SOURCE)->label);
        return error_set_hint(error, "pair each source table with a partition, as in --table a=b");
    }
    return TRUE;
}

gboolean inheritance_check(TableSet *set, ConnectionPair *connections, GError **error)
{
    GDestroyNotify free_names = (GDestroyNotify)g_hash_table_unref;
    g_autoptr(GHashTable) of_source = g_hash_table_new_full(NULL, NULL, NULL, free_names);
    g_autoptr(GHashTable) of_target = g_hash_table_new_full(NULL, NULL, NULL, free_names);
    Hierarchies hierarchies = {set, {of_source, of_target}};
    if (!connection_pair_both(connections, read_descendants, &hierarchies, error))
        return FALSE;
    for (guint id = 0; id < set->schema_plans->len; id++) {
        GError *refusal = NULL;
        if (table_at(set, id, TARGET) && !(check_kinds(&hierarchies, id, &refusal) &&
                                           check_partitions(&hierarchies, id, &refusal)))
            table_result_fail(set->results->pdata[id], refusal);
    }
    return TRUE;
}

static gboolean is_hidden(const Column *column)
{
    return column_has_word(column, "masked") || column_has(column, TRAIT_UNREADABLE);
}

static gboolean check_child_hides(const Table *parent, const Table *child, GError **error)
{
    for (guint i = 0; parent->derivation && i < parent->columns->len; i++) {
        const Column *column = parent->columns->pdata[i];
        const Column *inherited = table_find_column(child, column->name);
        if (!is_hidden(column) || !inherited || is_hidden(inherited))
            continue;
        error_set(error, ERROR_USAGE,
                  "column \"%s\" is hidden in \"%s\", but not in its child \"%s\"", column->name,
                  parent->label, child->label);
        return error_set_hint(error, "mask or omit it in all tables, or leave the child out");
    }
    return TRUE;
}

gboolean inheritance_check_masks(TableSet *set, ConnectionPair *connections, GError **error)
{
    if (!settings_hide_values(set->settings))
        return TRUE;
    g_autoptr(GHashTable) of_source =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    Hierarchies hierarchies = {set, {of_source, NULL}};
    if (!read_descendants(&connections->side[SOURCE], SOURCE, &hierarchies, error))
        return FALSE;
    for (guint parent = 0; parent < set->schema_plans->len; parent++) {
        const Table *table = table_at(set, parent, SOURCE);
        for (guint id = 0; g_hash_table_contains(of_source, table) && id < set->schema_plans->len;
             id++)
            if (descends(&hierarchies, SOURCE, id, parent) &&
                !check_child_hides(table, table_at(set, id, SOURCE), error))
                return FALSE;
    }
    return TRUE;
}
