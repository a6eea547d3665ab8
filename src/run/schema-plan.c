/* Reads the definitions of the chosen tables, and passes them to the planner in schema/, which asks
 * no server itself. */
#include "run/table-set.h"

#include "db/catalog/schema-objects.h"
#include "db/catalog/table-definitions.h"
#include "schema/planner.h"
#include "util/error.h"

static gboolean read_definitions(Connection *connection, Side side, gpointer data, GError **error)
{
    TableSet *set = data;
    gboolean alters = settings_alter_schema(set->settings);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (guint i = 0; i < set->schema_plans->len; i++) {
        const SchemaPlan *schema_plan = set->schema_plans->pdata[i];
        gpointer table = (gpointer)schema_plan->side[side];
        if (table && (alters || schema_plan->side[TARGET]) && g_hash_table_add(seen, table))
            g_ptr_array_add(tables, table);
    }
    set->definitions[side] = table_definitions_read(connection, tables, alters, error);
    if (!set->definitions[side] || !alters)
        return set->definitions[side] != NULL;
    set->objects[side] = schema_objects_read_database(connection, error);
    return set->objects[side] &&
           schema_objects_read_tables(connection, set->definitions[side], error);
}

/* Errors are ignored here: an option that does not fit the table is reported when it is paired. */
static void match_columns(const TableSet *set, SchemaPlan *schema_plan)
{
    g_autoptr(Table) empty = table_new("", "");
    const Table *tables[SIDES] = {schema_plan->side[SOURCE],
                                  schema_plan->side[TARGET] ? schema_plan->side[TARGET] : empty};
    FOR_EACH_SIDE (side)
        schema_plan->definition[side] =
            g_hash_table_lookup(set->definitions[side], schema_plan->side[side]);
    if (schema_plan->definition[SOURCE] &&
        (schema_plan->side[TARGET] || settings_alter_schema(set->settings)))
        schema_plan->matched =
            pairing_match(tables, table_set_pairing_options(set, tables[SOURCE]), NULL);
}

/* Reads what only DDL needs: the full definitions, and the source values that decide a type. */
static gboolean read_details(const TableSet *set, ConnectionPair *connections,
                             SchemaPlan *schema_plan, const SchemaOptions *options, GError **error)
{
    Connection *source = &connections->side[SOURCE];
    g_autoptr(GPtrArray) fields = schema_plan_list_observable(schema_plan, options);
    gboolean has_one_dialect = schema_options_have_one_dialect(options);
    FOR_EACH_SIDE (side) {
        Connection *connection = &connections->side[side];
        TableDefinition *definition = schema_plan->definition[side];
        gboolean is_needed = side == TARGET || has_one_dialect ||
                             dialect_get(options->dialects[SOURCE], "definition-has-more");
        if (definition && is_needed &&
            (!table_definitions_read_definition(connection, definition, error) ||
             (has_one_dialect && !schema_objects_parse(connection, definition, error))))
            return FALSE;
    }
    if (schema_plan->definition[TARGET])
        schema_plan->create_statement = g_strdup(schema_plan->definition[TARGET]->create_statement);
    /* The values of one shard say nothing of the others, so the declared types must serve. */
    const ShardGroup *group = set->groups->pdata[schema_plan->id];
    return group->shards->len > 1 ||
           table_definitions_observe(
               source, schema_plan->definition[SOURCE], fields,
               table_outer_filter(
                   schema_plan->side[SOURCE],
                   table_set_pairing_options(set, schema_plan->side[SOURCE])->scope[SOURCE]),
               error);
}

/* A table whose details cannot be read fails, and gets no alterations. Nor does a view. */
static gboolean read_all_details(const TableSet *set, ConnectionPair *connections,
                                 const SchemaOptions *options, GError **error)
{
    for (guint i = 0; i < set->schema_plans->len; i++) {
        SchemaPlan *schema_plan = set->schema_plans->pdata[i];
        const Table *target = schema_plan->side[TARGET];
        GError *failure = NULL;
        if (target && target->kind == TABLE_VIEW)
            g_clear_pointer(&schema_plan->matched, g_array_unref);
        if (!schema_plan->matched || read_details(set, connections, schema_plan, options, &failure))
            continue;
        if (error_is(failure, ERROR_INTERRUPTED) || error_is(failure, ERROR_CONNECTION))
            return error_move(error, &failure);
        table_result_fail(set->results->pdata[i], failure);
        g_clear_pointer(&schema_plan->matched, g_array_unref);
    }
    return TRUE;
}

static gboolean lacks_table(const TableSet *set)
{
    for (guint i = 0; i < set->schema_plans->len; i++)
        if (!((const SchemaPlan *)set->schema_plans->pdata[i])->side[TARGET])
            return TRUE;
    return FALSE;
}

static gboolean is_planned(const TableSet *set, const Drift *drift)
{
    for (guint i = 0; i < set->schema_plans->len; i++) {
        const GPtrArray *drifts = ((const SchemaPlan *)set->schema_plans->pdata[i])->drifts;
        for (guint d = 0; d < drifts->len; d++) {
            const Drift *other = drifts->pdata[d];
            if (other->state == DRIFT_PLANNED && g_str_equal(other->object, drift->object) &&
                g_str_equal(other->name, drift->name))
                return TRUE;
        }
    }
    return FALSE;
}

/* A missing full-text index has been noted as a relation, but is now planned with its table. */
static void report_database(TableSet *set, const SchemaOptions *options)
{
    for (guint i = set->drifts->len; i-- > 0;)
        if (((const Drift *)set->drifts->pdata[i])->side[SOURCE] &&
            is_planned(set, set->drifts->pdata[i]))
            g_ptr_array_remove_index(set->drifts, i);
    schema_plans_report_database(set->schema_plans, options, set->drifts);
}

gboolean table_set_plan_schema(TableSet *set, ConnectionPair *connections, GError **error)
{
    Connection *target = &connections->side[TARGET];
    SchemaOptions options = {
        .dialects = {connection_dialect(&connections->side[SOURCE]), connection_dialect(target)},
        .alters = settings_alter_schema(set->settings),
        .is_schema_only = set->settings->is_schema_only,
    };
    if (!connection_pair_both(connections, read_definitions, set, error))
        return FALSE;
    for (guint i = 0; i < set->schema_plans->len; i++)
        if (!table_result_has_failed(set->results->pdata[i]))
            match_columns(set, set->schema_plans->pdata[i]);

    g_autofree char *schema = NULL;
    g_autoptr(GHashTable) names = NULL;
    if (options.alters &&
        ((lacks_table(set) && !(schema = table_definitions_read_default_schema(target, error))) ||
         !(names = table_definitions_read_names(target, error)) ||
         !read_all_details(set, connections, &options, error)))
        return FALSE;
    options.default_schema = schema;
    options.taken_names = names;
    FOR_EACH_SIDE (side)
        options.objects[side] = set->objects[side];
    schema_plans_make(set->schema_plans, &options);
    if (options.alters && set->is_whole_database)
        report_database(set, &options);
    return TRUE;
}
