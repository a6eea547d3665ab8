#include "script/shadow-tables.h"

#include "db/catalog/catalog.h"
#include "model/step.h"
#include "sql/trigger-writes.h"

/* The cells of "replica-trigger-bodies", after the table's name. */
enum {
    TRIGGER_EVENT,
    TRIGGER_BODY
};

typedef struct {
    const char *functions;
    Kinds kinds;
    GPtrArray *tables;
    gboolean is_unknown;
} TriggerWrites;

static void read_trigger(Table *table, const Value *cells, gpointer data)
{
    TriggerWrites *writes = data;
    FOR_EACH_CHANGE_KIND (kind) {
        if (!(writes->kinds & KIND(kind)) ||
            !g_str_equal(cells[TRIGGER_EVENT].data, change_kind_name(kind)))
            continue;
        GPtrArray *written =
            cells[TRIGGER_BODY].length > 0
                ? trigger_writes_find(cells[TRIGGER_BODY].data, table->schema, writes->functions)
                : NULL;
        if (written)
            g_ptr_array_extend_and_steal(writes->tables, written);
        else
            writes->is_unknown = TRUE;
    }
}

gboolean shadow_tables_list(Connection *target, const Table *table, Kinds kinds, GPtrArray **found,
                            GError **error)
{
    const Dialect *dialect = connection_dialect(target);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    g_autoptr(GPtrArray) written = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    TriggerWrites writes = {dialect_get(dialect, "pure-functions"), kinds, written, FALSE};
    *found = NULL;
    if (!dialect_get(dialect, "replica-trigger-bodies"))
        return TRUE;
    g_ptr_array_add(asked, (gpointer)table);
    if (!catalog_ask(target, "replica-trigger-bodies", asked, read_trigger, &writes, error))
        return FALSE;
    if (!writes.is_unknown)
        *found = g_steal_pointer(&written);
    return TRUE;
}

gboolean shadow_tables_find(const Repair *repair, const TablePair *pair, Kinds kinds,
                            Connection *target, int *count, GError **error)
{
    GPtrArray *written = NULL;
    if (!shadow_tables_list(target, pair->side[TARGET], kinds, &written, error))
        return FALSE;
    *count = written ? (int)written->len : -1;
    if (written)
        g_hash_table_insert(repair->preflight.shadowed, (gpointer)pair, written);
    return TRUE;
}

static gboolean have_same_name(gconstpointer a, gconstpointer b)
{
    const Table *one = a, *other = b;
    return g_str_equal(one->schema, other->schema) && g_str_equal(one->name, other->name);
}

/* Returns the Tables that need a shadow, each once. */
static GPtrArray *list_tables(const Repair *repair, const GPtrArray *groups)
{
    GPtrArray *tables = g_ptr_array_new();
    GHashTable *shadowed = repair->preflight.shadowed;
    for (guint g = 0; shadowed && g_hash_table_size(shadowed) > 0 && g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint c = 0; c < changes->len; c++) {
            const GPtrArray *written =
                g_hash_table_lookup(shadowed, ((const Change *)changes->pdata[c])->pair);
            for (guint i = 0; written && i < written->len; i++)
                if (!g_ptr_array_find_with_equal_func(tables, written->pdata[i], have_same_name,
                                                      NULL))
                    g_ptr_array_add(tables, written->pdata[i]);
        }
    }
    return tables;
}

gboolean shadow_tables_are_needed(const Repair *repair, const GPtrArray *groups)
{
    g_autoptr(GPtrArray) tables = list_tables(repair, groups);
    return tables->len > 0;
}

static gboolean run_for_each(const GPtrArray *tables, Connection *target, const char *template,
                             GError **error)
{
    for (guint i = 0; i < tables->len; i++) {
        const Table *table = tables->pdata[i];
        guint first = 0;
        g_ptr_array_find_with_equal_func((GPtrArray *)tables, table, have_same_name, &first);
        if (first < i)
            continue;
        g_autofree char *sql =
            dialect_expand(connection_dialect(target), template, ABOUT_TABLE(table), NULL);
        if (!connection_query(target, sql, NULL, NULL, error)) {
            error_prefix(error, "cannot keep a trigger from writing to \"%s\"", table->name);
            return connection_hint_if_denied(target, "shadow-grant", error);
        }
    }
    return TRUE;
}

gboolean shadow_tables_create(const Repair *repair, const GPtrArray *groups, Connection *target,
                              GError **error)
{
    g_autoptr(GPtrArray) tables = list_tables(repair, groups);
    return run_for_each(tables, target, "create-shadow", error);
}

gboolean shadow_tables_drop(const Repair *repair, const GPtrArray *groups, Connection *target,
                            GError **error)
{
    g_autoptr(GPtrArray) tables = list_tables(repair, groups);
    return run_for_each(tables, target, "drop-shadow", error);
}

gboolean shadow_tables_create_listed(const GPtrArray *tables, Connection *target, GError **error)
{
    return run_for_each(tables, target, "create-shadow", error);
}
