/*
 * Plans a new table as an exact copy, from the source's own text. That needs both sides to have one
 * dialect; create.c translates the table otherwise.
 *
 * One alteration creates the table with all the parts that a later run would not add, such as its
 * partitions, sequences and comments, so an interruption cannot leave those out. Secondary indexes
 * and foreign keys come after the rows, and objects.c and references.c plan them.
 */
#include "schema/planner.h"

#include "sql/create-table.h"
#include "types/attributes.h"
#include "util/text.h"

static const GPtrArray *objects_of(const SchemaPlan *plan)
{
    return plan->definition[SOURCE]->objects;
}

/* Whether to copy */

static const char *find_missing(const SchemaPlanner *planner, const SchemaPlan *plan)
{
    const GPtrArray *objects = objects_of(plan);
    const char *missing = NULL;
    for (guint i = 0; i < objects->len && !missing; i++)
        if (schema_object_has(objects->pdata[i], "part"))
            missing = prerequisites_find_missing(planner, objects->pdata[i]);
    return missing;
}

static gboolean has_taken_partition(const SchemaPlanner *planner, const SchemaPlan *plan)
{
    const GPtrArray *objects = objects_of(plan);
    for (guint i = 0; i < objects->len; i++) {
        const SchemaObject *object = objects->pdata[i];
        g_autofree char *key = schema_object_key(object);
        if (object->owner && schema_object_is(object, "table") &&
            inventory_find(planner->inventory, TARGET, key))
            return TRUE;
    }
    return FALSE;
}

/*
 * A table with partitions or a parent is not copied under another name: it would take the names of
 * the original's partitions, or add its rows to the original's parent.
 */
static gboolean is_possible(const SchemaPlanner *planner, const SchemaPlan *plan)
{
    if (!plan->slots || plan->side[TARGET] || !planner_has_one_dialect(planner))
        return FALSE;
    FOR_EACH_SLOT (slot, plan)
        if (!slot->model || column_has(slot->model->column, TRAIT_RETYPED))
            return FALSE;
    const SchemaObject *table = schema_objects_find_table(objects_of(plan));
    const char *missing = find_missing(planner, plan);
    return table && (planner_keeps_name(plan) || !schema_object_has(table, "linked")) &&
           !has_taken_partition(planner, plan) && !(missing && g_str_has_prefix(missing, "table "));
}

gboolean copy_is_expected(const SchemaPlanner *planner, const SchemaPlan *plan)
{
    return is_possible(planner, plan) && !find_missing(planner, plan);
}

static gboolean refuse(const SchemaPlanner *planner, Drift *drift)
{
    const SchemaPlan *plan = planner->plan;
    const char *missing = find_missing(planner, plan);
    g_autofree char *reason = dialect_get(planner->dialect, "copy-refusal")
                                  ? dialect_expand(planner->dialect, "copy-refusal",
                                                   ABOUT_TABLE(plan->side[SOURCE]), NULL)
                                  : NULL;
    if (missing)
        prerequisites_refuse(planner, drift, missing);
    else if (reason && *reason)
        drift_refuse(drift, reason);
    return drift->state == DRIFT_REFUSED;
}

/* Which parts are created with the table */

static const Index *primary_key_of(const Table *table)
{
    const Index *first = table->indexes->len > 0 ? table->indexes->pdata[0] : NULL;
    return first && first->primary ? first : NULL;
}

/* MySQL's AUTO_INCREMENT needs an index that starts with its column. */
static gboolean counter_needs_secondary_index(const SchemaPlan *plan)
{
    const Index *key = primary_key_of(plan->side[SOURCE]);
    FOR_EACH_SLOT (slot, plan)
        if (slot->model->default_kind == DEFAULT_COUNTER &&
            !(key && key->columns->pdata[0] == slot->model->column))
            return TRUE;
    return FALSE;
}

/* Whether the object is a default that the server may not show exactly. */
static gboolean is_garbled(const SchemaPlan *plan, const SchemaObject *object)
{
    const Slot *slot = schema_object_is(object, "default") && object->end > 0
                           ? schema_plan_slot(plan, SOURCE, object->name)
                           : NULL;
    return slot && column_has_word(slot->model->refined, "garbled");
}

/* A table without a primary key needs its unique keys to find rows. */
static gboolean comes_with_table(const SchemaPlanner *planner, const SchemaObject *object)
{
    const SchemaPlan *plan = planner->plan;
    gboolean is_in_text = object->end > 0;
    if (schema_object_is(object, "foreign key"))
        return FALSE;
    if (schema_object_is(object, "default"))
        return !is_garbled(plan, object);
    if (schema_object_is(object, "check") && plan->definition[SOURCE]->create_statement)
        return !is_in_text || !schema_object_has(object, "scoped") || planner_keeps_name(plan);
    return schema_object_has(object, "part") || schema_object_has(object, "early") ||
           (schema_object_is(object, "unique key") && !primary_key_of(plan->side[SOURCE])) ||
           (is_in_text && counter_needs_secondary_index(plan));
}

gboolean copy_defers(const SchemaPlanner *planner, const SchemaObject *object)
{
    return (schema_object_has(object, "late") || schema_object_has(object, "last")) &&
           (!comes_with_table(planner, object) || prerequisites_find_missing(planner, object));
}

/* The table as it will be */

static void add_columns(const SchemaPlanner *planner)
{
    Table *future = planner->plan->future;
    g_strfreev(future->words);
    future->words = g_strdupv(planner->plan->side[SOURCE]->words);
    FOR_EACH_SLOT (slot, planner->plan) {
        g_autoptr(Column) chosen = slot->column;
        slot->column = column_refine(chosen, "-unreadable altered");
        g_ptr_array_add(future->columns, slot->column);
        create_set_column_subquery(planner, slot, NULL);
    }
}

static void add_indexes(const SchemaPlanner *planner)
{
    const SchemaPlan *plan = planner->plan;
    const GPtrArray *indexes = plan->side[SOURCE]->indexes;
    for (guint i = 0; i < indexes->len; i++) {
        const Index *index = indexes->pdata[i];
        const SchemaObject *object = objects_find_index(plan, index);
        if (object && copy_defers(planner, object))
            continue;
        g_autoptr(GPtrArray) columns = indexes_translate(plan, index->columns);
        Index *copy = index_new(index->name, index->primary, index->unique);
        g_ptr_array_extend(copy->columns, columns, NULL, NULL);
        g_ptr_array_add(plan->future->indexes, copy);
    }
}

/* A parent that the target already has must from now on be read without its children's rows. */
static void mark_parents(const SchemaPlanner *planner, const SchemaObject *table)
{
    for (GStrv key = table->needs; key && *key; key++) {
        const SchemaPlan *parent = inventory_plan(planner->inventory, *key);
        if (!parent || !parent->side[TARGET] ||
            !text_is_among(parent->side[SOURCE]->words, "inherited") ||
            text_is_among(parent->side[TARGET]->words, "partitioned"))
            continue;
        table_add_word((Table *)parent->side[TARGET], "inherited");
        if (parent->future)
            table_add_word(parent->future, "inherited");
    }
}

/* The statements */

/* Returns the table object's definition without the clauses that come after the rows. */
static char *define_table(const SchemaPlanner *planner, const SchemaObject *table)
{
    const GPtrArray *objects = objects_of(planner->plan);
    g_autoptr(GPtrArray) later = g_ptr_array_new();
    for (guint i = 0; i < objects->len; i++) {
        SchemaObject *object = objects->pdata[i];
        if (object->end > 0 && !comes_with_table(planner, object))
            g_ptr_array_add(later, object);
    }
    return create_table_without(table, later);
}

/* Whether the object needs a statement of its own, right after the table's. */
static gboolean follows_table(const SchemaPlanner *planner, const SchemaObject *object)
{
    g_autofree char *key = schema_object_key(object);
    gboolean is_in_text = object->end > 0 || (schema_object_is(object, "check") &&
                                              planner->plan->definition[SOURCE]->create_statement);
    return object->form && !is_in_text &&
           !(schema_object_has(object, "shared") &&
             inventory_find(planner->inventory, TARGET, key));
}

/* Appends the statements of one part. Those that advance its counter are added to `advances`. */
static void add_part(const SchemaPlanner *planner, const SchemaObject *object, GString *statements,
                     GPtrArray *advances)
{
    const char *missing = prerequisites_find_missing(planner, object);
    if (missing) {
        if (!schema_object_has(object, "late"))
            prerequisites_refuse(planner, objects_add_drift(planner, object), missing);
        return;
    }
    prerequisites_plan(planner, object);
    gboolean has_statement = follows_table(planner, object);
    g_autofree char *name =
        has_statement ? objects_choose_name(planner, object) : g_strdup(object->name);
    g_autofree char *sql = has_statement ? objects_render(planner, "copy", object, name) : NULL;
    if (sql)
        text_join(statements, ";\n", sql);
    if (schema_object_has(object, "drawn"))
        g_ptr_array_add(advances, objects_render(planner, "advance-copied-counter", object, name));
}

static void create_table(const SchemaPlanner *planner, Drift *drift)
{
    const GPtrArray *objects = objects_of(planner->plan);
    const SchemaObject *whole = schema_objects_find_table(objects);
    g_autofree char *definition = define_table(planner, whole);
    SchemaObject table = *whole;
    table.definition = definition;

    create_add_schema(planner);
    prerequisites_plan(planner, &table);
    g_autofree char *first = objects_render(planner, "copy", &table, table.name);
    GString *statements = g_string_new(first);
    g_autoptr(GPtrArray) advances = g_ptr_array_new();
    for (guint i = 0; i < objects->len; i++) {
        const SchemaObject *object = objects->pdata[i];
        if (object != whole &&
            (comes_with_table(planner, object) || schema_object_has(object, "drawn")))
            add_part(planner, object, statements, advances);
        else if (is_garbled(planner->plan, object))
            drift_leave_untranslated(objects_add_drift(planner, object),
                                     "the server may not show it exactly");
    }
    planner_add_statement(planner, ALTER_CREATE_TABLE, drift, g_string_free(statements, FALSE))
        ->sql = objects_stored_text(planner, &table, table.name);
    for (guint i = 0; i < advances->len; i++)
        planner_add_statement(planner, ALTER_ADVANCE_COUNTER, NULL, advances->pdata[i]);
}

gboolean copy_plan(const SchemaPlanner *planner, Drift *drift)
{
    SchemaPlan *plan = planner->plan;
    if (!is_possible(planner, plan))
        return FALSE;
    if (refuse(planner, drift))
        return TRUE;
    const SchemaObject *table = schema_objects_find_table(objects_of(plan));
    plan->is_copy = TRUE;
    plan->level = prerequisites_level(planner, table);
    add_columns(planner);
    add_indexes(planner);
    mark_parents(planner, table);
    create_table(planner, drift);
    return TRUE;
}
