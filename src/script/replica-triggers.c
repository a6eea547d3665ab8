#include "script/replica-triggers.h"

#include "db/catalog/catalog.h"
#include "sql/literal.h"
#include "sql/trigger-writes.h"

/* The cells of "replica-trigger-bodies", after the table's name. */
enum {
    TRIGGER_EVENT,
    TRIGGER_BODY
};

/* What one table's triggers do. */
typedef struct {
    const TablePair *pair;
    const char *functions;
    Kinds kinds;

    GPtrArray *tables; /* that they write to */
    gboolean is_unknown;
    guint stamped[CHANGE_KINDS]; /* the position of a column that gets the time; 0 for none */
} TriggerEffects;

static void effects_free(gpointer data)
{
    TriggerEffects *effects = data;
    g_ptr_array_unref(effects->tables);
    g_free(effects);
}

GHashTable *replica_triggers_new_table(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, effects_free);
}

static void note_stamp(TriggerEffects *effects, ChangeKind kind, const char *body)
{
    g_autofree char *name = trigger_writes_find_stamp(body);
    for (guint i = 0; name && i < effects->pair->column_count; i++) {
        const Column *column = effects->pair->columns[i].side[TARGET];
        if (column && g_ascii_strcasecmp(column->name, name) == 0)
            effects->stamped[kind] = i;
    }
}

static void read_trigger(Table *table, const Value *cells, gpointer data)
{
    TriggerEffects *effects = data;
    const char *body = cells[TRIGGER_BODY].data;
    FOR_EACH_CHANGE_KIND (kind) {
        if (!(effects->kinds & KIND(kind)) ||
            !g_str_equal(cells[TRIGGER_EVENT].data, change_kind_name(kind)))
            continue;
        GPtrArray *written =
            *body ? trigger_writes_find(body, table->schema, effects->functions) : NULL;
        if (written)
            g_ptr_array_extend_and_steal(effects->tables, written);
        else
            effects->is_unknown = TRUE;
        if (effects->pair)
            note_stamp(effects, kind, body);
    }
}

/* `pair` may be NULL. */
static TriggerEffects *read_effects(Connection *target, const Table *table, const TablePair *pair,
                                    Kinds kinds, GError **error)
{
    const Dialect *dialect = connection_dialect(target);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    TriggerEffects *effects = g_new(TriggerEffects, 1);
    *effects =
        (TriggerEffects){.pair = pair,
                         .functions = dialect_get(dialect, "pure-functions"),
                         .kinds = kinds,
                         .tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free),
                         .is_unknown = !dialect_get(dialect, "replica-trigger-bodies")};
    g_ptr_array_add(asked, (gpointer)table);
    if (!effects->is_unknown &&
        !catalog_ask(target, "replica-trigger-bodies", asked, read_trigger, effects, error))
        g_clear_pointer(&effects, effects_free);
    return effects;
}

gboolean replica_triggers_find(const Repair *repair, const TablePair *pair, Kinds kinds,
                               Connection *target, int *count, GError **error)
{
    TriggerEffects *effects = read_effects(target, pair->side[TARGET], pair, kinds, error);
    if (!effects)
        return FALSE;
    g_hash_table_insert(repair->preflight.contained, (gpointer)pair, effects);
    *count = effects->is_unknown ? -1 : (int)effects->tables->len;
    return TRUE;
}

gboolean replica_triggers_list_written(Connection *target, const Table *table, Kinds kinds,
                                       GPtrArray **found, GError **error)
{
    TriggerEffects *effects = read_effects(target, table, NULL, kinds, error);
    if (!effects)
        return FALSE;
    *found = effects->is_unknown ? NULL : g_ptr_array_ref(effects->tables);
    effects_free(effects);
    return TRUE;
}

static const TriggerEffects *effects_of(const Repair *repair, const Change *change)
{
    GHashTable *contained = repair->preflight.contained;
    return contained ? g_hash_table_lookup(contained, change->pair) : NULL;
}

/* The clock */

static guint find_stamped(const Repair *repair, const Step *step)
{
    const TriggerEffects *effects = effects_of(repair, step->change);
    return effects && step->after ? effects->stamped[step->kind] : 0;
}

gboolean replica_triggers_need_clock(const Repair *repair, const GPtrArray *groups)
{
    for (guint i = 0; i < groups->len; i++)
        if (find_stamped(repair, step_group_first(groups->pdata[i])) > 0)
            return TRUE;
    return FALSE;
}

/* `time` is a literal, or NULL for the real time. */
static gboolean set_clock(Connection *target, const char *time, GError **error)
{
    g_autofree char *sql =
        dialect_expand(connection_dialect(target), "set-clock", ABOUT_NOTHING, "time", time, NULL);
    return connection_query(target, sql, NULL, NULL, error);
}

gboolean replica_triggers_set_clock(const Repair *repair, const Step *step, Connection *target,
                                    GError **error)
{
    guint position = find_stamped(repair, step);
    const Value *value = position > 0 ? &step->after->cells[position] : NULL;
    g_autofree char *time = value && value_is_set(value)
                                ? literal_of_string(connection_dialect(target), value->data)
                                : NULL;
    return set_clock(target, time, error);
}

/* Shadow tables */

static gboolean have_same_name(gconstpointer a, gconstpointer b)
{
    const Table *one = a, *other = b;
    return g_str_equal(one->schema, other->schema) && g_str_equal(one->name, other->name);
}

/* Returns the Tables that need a shadow, each once. */
static GPtrArray *list_tables(const Repair *repair, const GPtrArray *groups)
{
    GPtrArray *tables = g_ptr_array_new();
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint c = 0; c < changes->len; c++) {
            const TriggerEffects *effects = effects_of(repair, changes->pdata[c]);
            const GPtrArray *written = effects ? effects->tables : NULL;
            for (guint i = 0; written && i < written->len; i++)
                if (!g_ptr_array_find_with_equal_func(tables, written->pdata[i], have_same_name,
                                                      NULL))
                    g_ptr_array_add(tables, written->pdata[i]);
        }
    }
    return tables;
}

gboolean replica_triggers_change_session(const Repair *repair, const GPtrArray *groups)
{
    g_autoptr(GPtrArray) tables = list_tables(repair, groups);
    return tables->len > 0 || replica_triggers_need_clock(repair, groups);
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

gboolean replica_triggers_contain(const Repair *repair, const GPtrArray *groups, Connection *target,
                                  GError **error)
{
    g_autoptr(GPtrArray) tables = list_tables(repair, groups);
    return run_for_each(tables, target, "create-shadow", error);
}

gboolean replica_triggers_release(const Repair *repair, const GPtrArray *groups, Connection *target,
                                  GError **error)
{
    g_autoptr(GPtrArray) tables = list_tables(repair, groups);
    return run_for_each(tables, target, "drop-shadow", error) &&
           (!replica_triggers_need_clock(repair, groups) || set_clock(target, NULL, error));
}

gboolean replica_triggers_contain_listed(const GPtrArray *tables, Connection *target,
                                         GError **error)
{
    return run_for_each(tables, target, "create-shadow", error);
}
