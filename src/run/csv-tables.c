#include "run/csv-tables.h"

#include "csv/format.h"
#include "csv/load.h"
#include "db/csv-endpoint.h"
#include "db/shards.h"
#include "model/progress.h"
#include "transform/items.h"
#include "util/error.h"

#include <string.h>

static gboolean is_csv(const ConnectionPair *connections, Side side)
{
    return csv_endpoint_files(connections->side[side].server->endpoint) != NULL;
}

/* Returns the name of an option that needs more of one side than its rows, or NULL. */
static const char *find_unfit_option(const Settings *settings, Side side)
{
    if (settings_alter_schema(settings))
        return "--schema";
    if (settings->is_replica)
        return "--replica";
    if (settings->compares_counters)
        return "--sequences";
    if (settings->snapshots[side])
        return side == SOURCE ? "--source-snapshot" : "--target-snapshot";
    return settings->is_two_way ? "--two-way" : NULL;
}

gboolean csv_tables_check_settings(const Settings *settings, Endpoint *const endpoints[SIDES],
                                   GError **error)
{
    FOR_EACH_SIDE (side) {
        CsvFormat format;
        if (!csv_endpoint_files(endpoints[side]))
            continue;
        const char *option = find_unfit_option(settings, side);
        if (option) {
            error_set(error, ERROR_USAGE, "%s cannot be used with a CSV file", option);
            return error_set_detail(error, "a file has only rows, which are read once; its types "
                                           "and its key come from the other side");
        }
        if (!csv_format_read(&format, endpoints[side], error))
            return error_prefix(error, "cannot read the %s", side_name(side));
    }
    return TRUE;
}

/* Adds the columns that the items name. An item may put the source table's name before a column's.
 */
static void add_columns(GPtrArray *names, const GPtrArray *items, const Table *source)
{
    g_autofree char *scope = g_strconcat(source->name, ".", NULL);
    for (guint i = 0; i < items_count(items); i++) {
        g_auto(Item) item = item_parse(items->pdata[i]);
        gsize skipped = g_ascii_strncasecmp(item.name, scope, strlen(scope)) ? 0 : strlen(scope);
        g_ptr_array_add(names, g_strdup(item.name + skipped));
    }
}

static gboolean load_file(const TableSet *set, ConnectionPair *connections,
                          const SchemaPlan *schema_plan, Connection *connection, Table *table,
                          GError **error)
{
    Side side = connection->server->side;
    const PairingOptions *options = table_set_pairing_options(set, schema_plan->side[SOURCE]);
    const Table *other = schema_plan->side[side_other(side)];
    if (!is_csv(connections, side) || table->rows_estimate >= 0) /* it has been loaded */
        return TRUE;
    g_ptr_array_set_size(table->indexes, 0); /* those of an earlier job */
    g_ptr_array_set_size(table->columns, 0);
    g_autoptr(GPtrArray) untyped = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) secret = g_ptr_array_new_with_free_func(g_free);
    const TransformOptions *transform = &options->transform;
    add_columns(untyped, transform->expressions[side], schema_plan->side[SOURCE]);
    add_columns(untyped, transform->omitted, schema_plan->side[SOURCE]);
    add_columns(untyped, options->for_repair ? NULL : options->ignored, schema_plan->side[SOURCE]);
    add_columns(secret, transform->omitted, schema_plan->side[SOURCE]);
    add_columns(secret, side == SOURCE ? transform->masks : NULL, schema_plan->side[SOURCE]);
    CsvExpectation expectation = {
        .side = side,
        .other = is_csv(connections, side_other(side)) && side == SOURCE ? NULL : other,
        .key = options->key,
        .mappings = options->mappings,
        .untyped = untyped,
        .secret = secret,
        .has_time_zone = transform->zones[side] != NULL,
        .ignored = options->ignored,
        .looseness = &options->looseness,
        .for_repair = options->for_repair && side == SOURCE,
    };
    if (!expectation.other && !expectation.key) {
        error_set(error, ERROR_USAGE, "the files of \"%s\" have no key", table->label);
        return error_set_hint(error, "name the columns that identify a row with --key");
    }
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_ptr_array_add(tables, table);
    progress_begin("reading the files");
    return csv_load(connection, &connections->side[side_other(side)], table, &expectation, error) &&
           catalog_describe(connection, tables, error);
}

static gboolean load_files(const TableSet *set, ConnectionPair *connections,
                           const SchemaPlan *schema_plan, GError **error)
{
    const ShardGroup *group = set->groups->pdata[schema_plan->id];
    for (guint i = 0; i < group->shards->len; i++) {
        const Shard *shard = group->shards->pdata[i];
        if (!load_file(set, connections, schema_plan,
                       shards_connection(&connections->side[SOURCE], shard->source), shard->table,
                       error))
            return FALSE;
    }
    return load_file(set, connections, schema_plan, &connections->side[TARGET],
                     (Table *)schema_plan->side[TARGET], error);
}

/* A file's name is often not its table's, which is a mistake rather than a difference. */
static gboolean check_any_matched(const TableSet *set, const ConnectionPair *connections,
                                  GError **error)
{
    const TableResult *first = set->results->pdata[0];
    if (!is_csv(connections, SOURCE) || set->results->len > 1 || !first->schema.is_missing)
        return TRUE;
    error_set(error, ERROR_USAGE, "the target has no table \"%s\"", first->name);
    return error_set_hint(error, "name the file's table, as in -t %s=TABLE", first->name);
}

gboolean csv_tables_load(const TableSet *set, ConnectionPair *connections,
                         GPtrArray *const described[SIDES], GError **error)
{
    for (guint i = 0; i < set->results->len; i++) {
        const SchemaPlan *schema_plan = set->schema_plans->pdata[i];
        GError *failure = NULL;
        if (!schema_plan->side[TARGET] || load_files(set, connections, schema_plan, &failure))
            continue;
        if (error_is(failure, ERROR_INTERRUPTED))
            return error_move(error, &failure);
        table_result_fail(set->results->pdata[i], failure);
        FOR_EACH_SIDE (side)
            g_ptr_array_remove(described[side], (gpointer)schema_plan->side[side]);
    }
    return check_any_matched(set, connections, error);
}

void csv_tables_drop_drifts(const TableSet *set, const ConnectionPair *connections)
{
    gboolean has_types = !is_csv(connections, SOURCE) && !is_csv(connections, TARGET);
    if (settings_alter_schema(set->settings) ||
        (!connections->side[SOURCE].server->endpoint->is_read_only &&
         !connections->side[TARGET].server->endpoint->is_read_only))
        return;
    for (guint i = 0; i < set->results->len; i++) {
        GPtrArray *drifts = ((TableResult *)set->results->pdata[i])->schema.drifts;
        for (guint d = drifts->len; d-- > 0;) {
            const Drift *drift = drifts->pdata[d];
            if (!drift->is_difference && !g_str_equal(drift->object, "column") &&
                !(has_types && g_str_equal(drift->object, "type")))
                g_ptr_array_remove_index(drifts, d);
        }
    }
}
