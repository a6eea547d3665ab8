/* Applies expressions, queries, rules and masks to the chosen tables. A mistake in one of them ends
 * the run, before any table is written to. */
#include "run/table-set.h"

#include "db/csv-endpoint.h"
#include "db/shards.h"
#include "transform/derive.h"
#include "transform/expression.h"
#include "transform/items.h"
#include "transform/options.h"
#include "transform/partition-types.h"
#include "transform/placeholders.h"
#include "transform/query-masks.h"
#include "transform/rules.h"
#include "transform/target-expressions.h"
#include "util/error.h"

/* Queries */

/* In a table's section, the query needs no name. */
static Item parse_query(const char *text, const char *section)
{
    gboolean is_bare = g_regex_match_simple("^\\s*(\\(|--|/\\*|(select|with|values|table)[\\s(*])",
                                            text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return is_bare ? (Item){g_strdup(section), text} : item_parse(text);
}

static gboolean add_queries(const TableSet *set, Connection *connection, const GPtrArray *queries,
                            const char *section, GError **error)
{
    Side side = connection->server->side;
    for (guint i = 0; i < items_count(queries); i++) {
        g_auto(Item) query = parse_query(queries->pdata[i], section);
        if (!query.name || !*query.name || !query.value || !*query.value)
            return error_set(error, ERROR_USAGE, "--%s-query takes NAME=SQL, not \"%s\"",
                             side_name(side), (const char *)queries->pdata[i]);
        if (csv_endpoint_files(connection->server->endpoint))
            return error_set(error, ERROR_USAGE, "--%s-query cannot be used with a CSV file",
                             side_name(side));
        Table *table = catalog_add_query(set->catalogs[side], connection, query.name);
        if (!expression_describe_query(connection, table, query.value, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_side_queries(const TableSet *set, Connection *connection, GError **error)
{
    const GArray *sections = set->settings->sections;
    Side side = connection->server->side;
    if (!add_queries(set, connection, set->settings->pairing.transform.queries[side], NULL, error))
        return FALSE;
    for (guint i = 0; sections && i < sections->len; i++) {
        const TableSection *section = &g_array_index(sections, TableSection, i);
        if (!add_queries(set, connection, section->own->transform.queries[side], section->name,
                         error))
            return error_prefix(error, "%s", section->place);
    }
    return TRUE;
}

static gboolean add_source_queries(ConnectionPair *connections, G_GNUC_UNUSED guint source,
                                   gpointer set, GError **error)
{
    return add_side_queries(set, &connections->side[SOURCE], error);
}

gboolean table_set_add_queries(TableSet *set, ConnectionPair *connections, GError **error)
{
    return table_set_for_each_source(set, connections, add_source_queries, set, error) &&
           add_side_queries(set, &connections->side[TARGET], error);
}

GPtrArray *table_set_list_named(const TableSet *set)
{
    const Settings *settings = set->settings;
    if (settings->choice.tables || settings->choice.includes)
        return settings->choice.tables ? g_ptr_array_ref(settings->choice.tables) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_SIDE (side) {
        const GPtrArray *queries = settings->pairing.transform.queries[side];
        for (guint i = 0; i < items_count(queries); i++)
            g_ptr_array_add(names, item_parse(queries->pdata[i]).name);
        if (names->len > 0)
            return g_steal_pointer(&names);
    }
    return NULL;
}

/* The other options */

static const SchemaPlan *plan_of(const TableSet *set, guint id)
{
    return set->schema_plans->pdata[id];
}

/* The columns of a table that will be neither compared nor created have not been read. */
static gboolean is_described(const TableSet *set, guint id)
{
    return plan_of(set, id)->side[SOURCE]->columns->len > 0 &&
           !table_result_has_failed(set->results->pdata[id]);
}

static gboolean check_names(const TableSet *set, GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (guint id = 0; id < set->results->len; id++) {
        const Table *const *tables = plan_of(set, id)->side;
        const TableSection *section = g_hash_table_lookup(set->sections, tables[SOURCE]);
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        FOR_EACH_SIDE (side)
            g_ptr_array_add(own, (gpointer)tables[side]);
        if (!is_described(set, id))
            continue;
        if (section && !transform_options_check_names(&section->own->transform, own, error))
            return error_prefix(error, "%s", section->place);
        g_ptr_array_extend(all, own, NULL, NULL);
    }
    return all->len == 0 || set->settings->has_all_databases ||
           transform_options_check_names(&set->settings->pairing.transform, all, error);
}

/* What an option does to a table depends on the table that it is paired with. */
static gboolean check_used_once(const TableSet *set, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint id = 0; id < set->results->len; id++) {
        const Table *source = plan_of(set, id)->side[SOURCE];
        const char *option =
            transform_options_find_used(table_set_pairing_options(set, source), SOURCE);
        if (!g_hash_table_add(seen, (gpointer)source) && option)
            return error_set(error, ERROR_USAGE, "with %s, \"%s\" can go to only one target table",
                             option, source->label);
    }
    return TRUE;
}

/* The source's counter is as high as the real values of its key. */
static gboolean check_counters_hide(const TableSet *set, const Table *table, GError **error)
{
    const Index *key = table->indexes->len > 0 ? table->indexes->pdata[0] : NULL;
    for (guint i = 0; set->settings->compares_counters && key && i < key->columns->len; i++) {
        const Column *column = key->columns->pdata[i];
        if (column->family != FAMILY_INTEGER || !column_has_word(column, "masked"))
            continue;
        error_set(error, ERROR_USAGE,
                  "--sequences cannot be used with the masked key \"%s\".\"%s\"", table->label,
                  column->name);
        return error_set_detail(error, "its counter would show a real value");
    }
    return TRUE;
}

static void add_hidden(const TransformOptions *options, const char *scope, HiddenColumns *hidden)
{
    for (guint i = 0; i < items_count(options->masks); i++)
        g_ptr_array_add(hidden->masks, g_strconcat(scope, options->masks->pdata[i], NULL));
    for (guint i = 0; i < items_count(options->omitted); i++)
        g_ptr_array_add(hidden->omitted, g_strconcat(scope, options->omitted->pdata[i], NULL));
}

/* A query may read any table, so it must respect the masks of them all. */
static gboolean derive_query(const Settings *settings, Connection *source, Table *table,
                             const DeriveInput *input, GError **error)
{
    g_auto(HiddenColumns) hidden = {.masks = g_ptr_array_new_with_free_func(g_free),
                                    .omitted = g_ptr_array_new_with_free_func(g_free)};
    add_hidden(&settings->pairing.transform, "", &hidden);
    for (guint i = 0; settings->sections && i < settings->sections->len; i++) {
        const TableSection *section = &g_array_index(settings->sections, TableSection, i);
        g_autofree char *scope = g_strconcat(section->name, ".", NULL);
        add_hidden(&section->own->transform, scope, &hidden);
    }
    g_autofree char *sql = g_strdup(table->subquery);
    return query_masks_prepare(source, table, &hidden, error) &&
           derive_table(source, table, input, error) &&
           query_masks_check(table, sql, &hidden, error);
}

static gboolean derive_shard(const TableSet *set, ConnectionPair *connections, guint id,
                             const Shard *shard, GError **error)
{
    const ShardGroup *group = set->groups->pdata[id];
    Connection *source = shards_connection(&connections->side[SOURCE], shard->source);
    PairingOptions options = *table_set_pairing_options(set, shard->table);
    const GPtrArray *given = options.transform.expressions[SOURCE];
    g_autoptr(GPtrArray) filled = NULL;
    if (given && !(filled = placeholders_fill(given, connection_dialect(source), shard,
                                              group->shards->len > 1, error)))
        return FALSE;
    options.transform.expressions[SOURCE] = filled;
    DeriveInput input = {&options, connection_dialect(&connections->side[TARGET]),
                         plan_of(set, id)->side[TARGET]};
    partition_types_adopt(connection_dialect(source), (const Table *[]){shard->table, input.other},
                          SOURCE, &options);
    return shard->table->is_query ? derive_query(set->settings, source, shard->table, &input, error)
                                  : derive_table(source, shard->table, &input, error);
}

static gboolean transform_table(const TableSet *set, ConnectionPair *connections, guint id,
                                GError **error)
{
    const ShardGroup *group = set->groups->pdata[id];
    const Table *const *tables = plan_of(set, id)->side;
    Connection *target = &connections->side[TARGET];
    for (guint i = 0; i < group->shards->len; i++) {
        const Shard *shard = group->shards->pdata[i];
        if (derive_shard(set, connections, id, shard, error))
            continue;
        return group->shards->len > 1 && error_prefix(error, "shard %s", shard->name);
    }
    DeriveInput input = {table_set_pairing_options(set, tables[SOURCE]),
                         connection_dialect(&connections->side[SOURCE]), tables[SOURCE]};
    partition_types_adopt(connection_dialect(target), tables, TARGET, input.options);
    return check_counters_hide(set, tables[SOURCE], error) &&
           (!tables[TARGET] || derive_table(target, (Table *)tables[TARGET], &input, error));
}

/* Returns whether the name stands for a source column of the table, or for the partner of one. */
static gboolean names_source_column(const TableSet *set, guint id, const char *name)
{
    const Table *const *tables = plan_of(set, id)->side;
    const Column *target = item_find_column(tables[TARGET], tables[SOURCE], name);
    if (item_find_column(tables[SOURCE], tables[SOURCE], name))
        return TRUE;
    g_autoptr(GArray) matched =
        target ? pairing_match(tables, table_set_pairing_options(set, tables[SOURCE]), NULL) : NULL;
    for (guint i = 0; matched && i < matched->len; i++)
        if (g_array_index(matched, ColumnPair, i).side[TARGET] == target)
            return g_array_index(matched, ColumnPair, i).side[SOURCE] != NULL;
    return FALSE;
}

/* A mask for a column of the target alone hides nothing. It looks at the tables from `first` up to
 * `end`. */
static gboolean check_masks_match(const TableSet *set, const GPtrArray *masks, guint first,
                                  guint end, GError **error)
{
    for (guint i = 0; i < items_count(masks); i++) {
        g_auto(Item) item = item_parse(masks->pdata[i]);
        guint id = first;
        while (id < end && !(is_described(set, id) && names_source_column(set, id, item.name)))
            id++;
        if (id < end)
            continue;
        error_set(error, ERROR_USAGE, "--mask names \"%s\", which only the target has", item.name);
        return error_set_hint(error, "name the source's column, or pair the two with --map-column");
    }
    return TRUE;
}

gboolean table_set_transform(const TableSet *set, ConnectionPair *connections, GError **error)
{
    if (!check_names(set, error) || !check_used_once(set, error))
        return FALSE;
    gboolean has_any = FALSE;
    for (guint id = 0; id < set->results->len; id++) {
        const TableSection *section =
            g_hash_table_lookup(set->sections, plan_of(set, id)->side[SOURCE]);
        if (!is_described(set, id))
            continue;
        has_any = TRUE;
        if (!transform_table(set, connections, id, error) ||
            (section && !check_masks_match(set, section->own->transform.masks, id, id + 1, error)))
            return FALSE;
    }
    return !has_any || set->settings->has_all_databases ||
           check_masks_match(set, set->settings->pairing.transform.masks, 0, set->results->len,
                             error);
}

void table_set_set_indexes_aside(const TableSet *set)
{
    for (guint id = 0; id < set->results->len; id++) {
        const ShardGroup *group = set->groups->pdata[id];
        for (guint i = 0; i < group->shards->len; i++)
            derive_set_indexes_aside(((const Shard *)group->shards->pdata[i])->table);
        if (plan_of(set, id)->side[TARGET])
            derive_set_indexes_aside((Table *)plan_of(set, id)->side[TARGET]);
    }
}

gboolean table_set_transform_pair(const TableSet *set, ConnectionPair *connections, TablePair *pair,
                                  GError **error)
{
    const PairingOptions *options = table_set_pairing_options(set, pair->side[SOURCE]);
    const Dialect *dialects[SIDES];
    FOR_EACH_SIDE (side)
        dialects[side] = connection_dialect(&connections->side[side]);
    rules_match_keyless_rows(dialects, pair, &options->looseness);
    return target_expressions_add(&connections->side[TARGET], pair, options,
                                  dialect_same_engine(dialects[SOURCE], dialects[TARGET]), error);
}
