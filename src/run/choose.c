/* Chooses the tables from --table, the endpoints or the whole catalog. It finds the target table
 * for each source table, and then pairs their columns. */
#include "run/table-set.h"

#include "apply/alter.h"
#include "compare/column-reading.h"
#include "db/endpoint-parse.h"
#include "preflight/warehouse.h"
#include "replica/coverage.h"
#include "run/counterpart.h"
#include "run/csv-tables.h"
#include "run/inheritance.h"
#include "run/missing-shards.h"
#include "run/omissions.h"
#include "run/pattern.h"
#include "run/unreadable-tables.h"
#include "util/error.h"
#include "util/suggest.h"

#include <string.h>

typedef struct {
    TableSet *set;
    ConnectionPair *connections;
    const Patterns *patterns;
    GPtrArray *tables[SIDES]; /* the tables whose columns must be read, each listed once */
    GHashTable *matched;      /* a target Table -> its ShardGroup */
    GHashTable *missing;      /* a name that the target lacks -> its ShardGroup */
    GHashTable *found;        /* the names from --table that some source has */
    guint source;             /* the number of the source whose tables are being matched */
    gboolean is_last_source;
    gboolean has_unreplicated; /* a table was selected, but replication leaves it out */
} Chooser;

static const Endpoint *endpoint_of(const Chooser *chooser, Side side)
{
    return chooser->connections->side[side].server->endpoint;
}

static gboolean read_catalog(Connection *connection, Side side, gpointer data, GError **error)
{
    TableSet *set = data;
    if (side == SOURCE)
        return table_set_read_source_catalogs(set, connection, error);
    set->catalogs[TARGET] = catalog_read(connection, error);
    return set->catalogs[TARGET] != NULL;
}

static gboolean add_result(Chooser *chooser, const Table *const tables[SIDES], const char *name,
                           GError **error)
{
    const TableSet *set = chooser->set;
    const char *label = tables[SOURCE]->label;
    TableResult *result = table_result_new(label);
    g_ptr_array_add(set->schema_plans,
                    schema_plan_new(set->results->len, tables, name, result->schema.drifts));
    g_ptr_array_add(set->results, result);
    if (!tables[TARGET] &&
        !omissions_check_missing(chooser->connections, tables[SOURCE], name, result, error))
        return FALSE;
    result->schema.is_missing = !tables[TARGET] && !table_result_has_failed(result);
    result->schema.is_schema_only = set->settings->is_schema_only;
    if (result->schema.is_missing)
        drifts_add(result->schema.drifts, label, "table", name, "", NULL)->is_difference = TRUE;
    omissions_add_history(tables, result->schema.drifts);
    return TRUE;
}

/* A source table, and where it goes. */
typedef struct {
    Table *source;
    Table *target;       /* NULL if the target lacks the table */
    const char *name;    /* the name that the target's table has, or would have */
    const char *renamed; /* the source table's name after --rename */
    gboolean is_by_pattern;
} Match;

static ShardGroup *add_group(Chooser *chooser, Match match, GError **error)
{
    if (!add_result(chooser, (const Table *[]){match.source, match.target}, match.name, error))
        return NULL;
    ShardGroup *group = shard_group_new(match.renamed);
    g_ptr_array_add(chooser->set->groups, group);
    if (match.target) {
        g_hash_table_insert(chooser->matched, match.target, group);
        g_ptr_array_add(chooser->tables[TARGET], match.target);
    } else {
        g_hash_table_insert(chooser->missing, g_strdup(match.name), group);
    }
    if (chooser->source == 0 && (match.target || settings_alter_schema(chooser->set->settings)) &&
        !g_ptr_array_find(chooser->tables[SOURCE], match.source, NULL))
        g_ptr_array_add(chooser->tables[SOURCE], match.source);
    return group;
}

/* Two tables of one source are shards of the same table only if --rename says so. */
static gboolean add_match(Chooser *chooser, Match match, GError **error)
{
    gboolean is_renamed = !g_str_equal(match.renamed, match.source->label);
    ShardGroup *group = match.target ? g_hash_table_lookup(chooser->matched, match.target)
                                     : g_hash_table_lookup(chooser->missing, match.name);
    if (group && shard_group_has_table(group, match.source))
        return TRUE;
    gboolean collides = group && !is_renamed && !group->is_renamed &&
                        shard_group_has_source(group, chooser->source);
    if (collides && (match.target || settings_alter_schema(chooser->set->settings))) {
        error_set(error, ERROR_USAGE, "both \"%s\" and \"%s\" would go to the target's \"%s\"",
                  ((const Shard *)group->shards->pdata[group->shards->len - 1])->table->label,
                  match.source->label, match.target ? match.target->label : match.name);
        return error_set_hint(error, "if they are shards of that table, say so with --rename");
    }
    if ((!group || collides) && !(group = add_group(chooser, match, error)))
        return FALSE;
    group->is_renamed |= is_renamed;
    group->is_by_pattern |= match.is_by_pattern;
    shard_group_add(group, match.source, chooser->source,
                    chooser->connections->side[SOURCE].server);
    return TRUE;
}

/* Matches a source table with the target table of the same name, after --rename. Does nothing for a
 * table that --include or --exclude leaves out. */
static gboolean match_by_name(Chooser *chooser, Table *source, Choice choice, GError **error)
{
    gboolean is_selected = FALSE;
    if (!patterns_select(chooser->patterns, source, &is_selected, error))
        return FALSE;
    if (!is_selected)
        return TRUE;
    g_autofree char *name = patterns_rename(chooser->patterns, source, error);
    g_auto(Counterpart) target = {NULL, NULL};
    return name &&
           counterpart_find(chooser->connections, chooser->set->catalogs, source, name, choice,
                            &target, error) &&
           add_match(chooser,
                     (Match){source, target.table, target.name, name, choice == CHOSEN_BY_DEFAULT},
                     error);
}

static gboolean fail_for_name(const Chooser *chooser, Side side, const char *name, GError **error)
{
    const TableSet *set = chooser->set;
    Suggestion suggestion = {.word = name};
    suggestion_consider_tables(&suggestion, catalog_tables(set->catalogs[side]));
    error_set(error, ERROR_USAGE, "the %s, %s, has no table \"%s\"", side_name(side),
              endpoint_of(chooser, side)->label, name);
    suggestion_hint(&suggestion, "", error);
    return FALSE;
}

static gboolean find_named_target(Chooser *chooser, const char *name, Table **table, GError **error)
{
    const TableSet *set = chooser->set;
    return catalog_seek(set->catalogs[TARGET], &chooser->connections->side[TARGET], name, table,
                        error) &&
           (*table || settings_alter_schema(set->settings) ||
            fail_for_name(chooser, TARGET, name, error));
}

/* --table may name shards by the name that --rename gives them. */
static gboolean match_renamed(Chooser *chooser, const char *name, GError **error)
{
    g_autoptr(GPtrArray) shards = patterns_find_renamed(
        chooser->patterns, catalog_tables(chooser->set->catalogs[SOURCE]), name, error);
    for (guint i = 0; shards && i < shards->len; i++) {
        g_hash_table_add(chooser->found, g_strdup(name));
        if (!match_by_name(chooser, shards->pdata[i], CHOSEN_BY_DEFAULT, error))
            return FALSE;
    }
    return shards != NULL;
}

static gboolean match_named(Chooser *chooser, const char *source_name, const char *target_name,
                            GError **error)
{
    Table *source = NULL;
    Table *target = NULL;
    if (!catalog_seek(chooser->set->catalogs[SOURCE], &chooser->connections->side[SOURCE],
                      source_name, &source, error) ||
        (!source && !target_name && !match_renamed(chooser, source_name, error)))
        return FALSE;
    if (!source)
        return !chooser->is_last_source || g_hash_table_contains(chooser->found, source_name) ||
               fail_for_name(chooser, SOURCE, source_name, error);
    g_hash_table_add(chooser->found, g_strdup(source_name));
    gboolean has_schema =
        strchr(source_name, '.') && g_ascii_strcasecmp(source_name, source->name) != 0;
    if (!target_name)
        return match_by_name(chooser, source,
                             has_schema ? CHOSEN_BY_SCHEMA_AND_NAME : CHOSEN_BY_NAME, error);
    return find_named_target(chooser, target_name, &target, error) &&
           add_match(chooser, (Match){source, target, target_name, source->label, FALSE}, error);
}

static gboolean is_chosen_by_default(const Table *table)
{
    return table->kind == TABLE_BASE || table->is_query;
}

/* Lists a table that is not replicated, unless --include or --exclude leaves it out anyway. */
static gboolean leave_out_unreplicated(Chooser *chooser, Table *source, GError **error)
{
    const Table *target = catalog_find(chooser->set->catalogs[TARGET], source->label);
    gboolean is_selected = FALSE;
    if (!patterns_select(chooser->patterns, source, &is_selected, error))
        return FALSE;
    if (is_selected)
        omissions_add_unreplicated(source, chooser->set->drifts);
    if (is_selected && target)
        g_hash_table_insert(chooser->matched, (gpointer)target, source);
    chooser->has_unreplicated |= is_selected;
    return TRUE;
}

static gboolean match_all(Chooser *chooser, GError **error)
{
    const TableSet *set = chooser->set;
    const GPtrArray *tables = catalog_tables(set->catalogs[SOURCE]);
    g_autoptr(GHashTable) unreplicated = NULL;
    if (set->settings->is_replica &&
        !(unreplicated = coverage_find_left_out(chooser->connections, tables, error)))
        return FALSE;
    for (guint i = 0; i < tables->len; i++) {
        Table *table = tables->pdata[i];
        if (is_chosen_by_default(table) &&
            !(unreplicated && g_hash_table_contains(unreplicated, table)
                  ? leave_out_unreplicated(chooser, table, error)
                  : match_by_name(chooser, table, CHOSEN_BY_DEFAULT, error)))
            return FALSE;
    }
    return TRUE;
}

/* Records as drift the tables of one side that a run over all tables does not compare. */
static gboolean record_unmatched(Chooser *chooser, Side side, GError **error)
{
    const TableSet *set = chooser->set;
    const GPtrArray *tables = catalog_tables(set->catalogs[side]);
    for (guint i = 0; i < tables->len; i++) {
        const Table *table = tables->pdata[i];
        gboolean is_selected = FALSE;
        if (!patterns_select(chooser->patterns, table, &is_selected, error))
            return FALSE;
        if (is_selected && side == SOURCE && !is_chosen_by_default(table))
            omissions_add_relation(table, set->catalogs[TARGET], set->drifts);
        else if (is_selected && side == TARGET && table->kind == TABLE_BASE &&
                 !g_hash_table_contains(chooser->matched, table))
            drifts_add(set->drifts, table->label, "table", table->label, NULL, "");
    }
    return TRUE;
}

static gboolean match_tables(Chooser *chooser, GError **error)
{
    const TableSet *set = chooser->set;
    g_autoptr(GPtrArray) named = table_set_list_named(set);
    for (guint i = 0; named && i < named->len; i++) {
        gboolean is_one_name = catalog_find(set->catalogs[SOURCE], named->pdata[i]) != NULL;
        g_auto(GStrv) names = g_strsplit(named->pdata[i], "=", is_one_name ? 1 : SIDES);
        if (!match_named(chooser, names[SOURCE], names[TARGET], error))
            return FALSE;
    }
    if (named)
        return TRUE;

    const char *source_name = endpoint_get(endpoint_of(chooser, SOURCE), "table");
    const char *target_name = endpoint_get(endpoint_of(chooser, TARGET), "table");
    if (source_name || target_name)
        return match_named(chooser, source_name ? source_name : target_name, target_name, error);

    chooser->set->is_whole_database = TRUE;
    chooser->set->has_all_tables = TRUE;
    return match_all(chooser, error) &&
           (chooser->source > 0 || record_unmatched(chooser, SOURCE, error)) &&
           (!chooser->is_last_source || record_unmatched(chooser, TARGET, error)) &&
           omissions_add_hidden_tables(&chooser->connections->side[SOURCE], set->drifts, error);
}

static gboolean match_source(ConnectionPair *connections, guint source, gpointer data,
                             GError **error)
{
    Chooser *chooser = data;
    chooser->source = source;
    chooser->is_last_source = !connections->side[SOURCE].server->next_source;
    return match_tables(chooser, error);
}

static gboolean describe_side(Connection *connection, Side side, gpointer data, GError **error)
{
    const Chooser *chooser = data;
    return catalog_describe(connection, chooser->tables[side], error) &&
           column_reading_find_large_objects(connection, chooser->tables[side], error);
}

gboolean table_set_pair(const TableSet *set, ConnectionPair *connections, guint id,
                        const Table *target, GError **error)
{
    TableResult *result = set->results->pdata[id];
    const Table *source = ((const SchemaPlan *)set->schema_plans->pdata[id])->side[SOURCE];
    const Table *const tables[SIDES] = {source, target};
    g_clear_pointer(&result->pair, table_pair_free);

    g_autoptr(GError) failure = NULL;
    if (set->settings->command != COMMAND_DIFF && target->kind == TABLE_VIEW)
        error_set(&failure, ERROR_REFUSED,
                  "the target's \"%s\" is a view, which can only be compared", target->label);
    else if (table_set_check_section(set, (Table *const *)tables, &failure) &&
             connection_pair_open(connections, &failure))
        result->pair =
            pairing_build(connections, tables, table_set_pairing_options(set, source), &failure);
    if (result->pair && !table_set_transform_pair(set, connections, result->pair, error))
        return FALSE;
    if (result->pair && !result->schema.is_schema_only &&
        !warehouse_check_comparable(result->pair, &set->settings->guards, &failure))
        g_clear_pointer(&result->pair, table_pair_free);
    if (error_is(failure, ERROR_INTERRUPTED))
        return error_move(error, &failure);
    if (result->pair) {
        result->pair->id = id;
        result->pair->name = result->name;
    } else {
        table_result_fail(result, g_steal_pointer(&failure));
    }
    return TRUE;
}

/* Pairs a table with its target as that will be after the planned DDL. Options that do not fit the
 * table are thus found before anything is altered. */
static gboolean pair_as_planned(const TableSet *set, ConnectionPair *connections, guint id,
                                GError **error)
{
    const SchemaPlan *schema_plan = set->schema_plans->pdata[id];
    TableResult *result = set->results->pdata[id];
    const Table *target = schema_plan_target(schema_plan);
    if (!target || table_result_has_failed(result))
        return TRUE;
    result->schema.is_missing = FALSE;
    result->apply.is_backed_up = target->is_new; /* a new table has no rows to back up */
    if (!table_set_pair(set, connections, id, target, error))
        return FALSE;
    if (result->pair)
        alter_check(connections, schema_plan, result);
    return TRUE;
}

/* A --key or a filter that fits only some tables fails the others. If it fits no table, the run
 * ends with one error instead of the same error for every table. */
static gboolean check_options_fit(const GPtrArray *results, GError **error)
{
    const GError *usage_error = NULL;
    for (guint i = results->len; i-- > 0;) {
        const TableResult *result = results->pdata[i];
        if (result->pair)
            return TRUE;
        if (table_result_has_failed(result) && error_is(result->errors->pdata[0], ERROR_USAGE))
            usage_error = result->errors->pdata[0];
    }
    if (usage_error)
        g_propagate_error(error, g_error_copy(usage_error));
    return !usage_error;
}

static gboolean fail_for_no_table(const Chooser *chooser, GError **error)
{
    if (catalog_tables(chooser->set->catalogs[SOURCE])->len > 0)
        return error_set(error, ERROR_USAGE, "no table is selected");
    error_set(error, ERROR_USAGE, "no table is selected: the source, %s, shows none",
              endpoint_of(chooser, SOURCE)->label);
    g_autofree char *database = endpoint_name_database(endpoint_of(chooser, SOURCE));
    if ((!database || !*database) &&
        dialect_get(connection_dialect(&chooser->connections->side[SOURCE]), "databases"))
        return error_set_hint(error, "name a database in the endpoint, or use --all-databases");
    return error_set_hint(error, "check the database's name, and the account's privileges");
}

static void name_with_database(const TableSet *set)
{
    for (guint i = 0; set->settings->has_all_databases && i < set->results->len; i++) {
        TableResult *result = set->results->pdata[i];
        const TableChoice *choice = &set->settings->choice;
        const Table *table = ((const SchemaPlan *)set->schema_plans->pdata[i])->side[SOURCE];
        g_autofree char *name = result->name;
        result->name = g_str_equal(name, table->label)
                           ? choice_name_table(choice, SOURCE, table)
                           : g_strconcat(choice->databases[SOURCE], ".", name, NULL);
    }
}

gboolean table_set_choose(TableSet *set, const Settings *settings, ConnectionPair *connections,
                          GError **error)
{
    *set = (TableSet){
        .settings = settings,
        .results = g_ptr_array_new_with_free_func(table_result_free),
        .schema_plans = g_ptr_array_new_with_free_func(schema_plan_free),
        .groups = g_ptr_array_new_with_free_func(shard_group_free),
        .drifts = drifts_new(),
    };
    g_autoptr(Patterns) patterns = patterns_compile(&settings->choice, error);
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) missing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Chooser chooser = {set,     connections, patterns,      {sources, targets},
                       matched, missing,     .found = found};
    if (!patterns || !connection_pair_both(connections, read_catalog, set, error) ||
        !table_set_add_queries(set, connections, error) ||
        !table_set_find_sections(set, connections, patterns, error) ||
        !table_set_for_each_source(set, connections, match_source, &chooser, error))
        return FALSE;
    if (set->results->len == 0) /* another database may have tables */
        return settings->has_all_databases || chooser.has_unreplicated ||
               fail_for_no_table(&chooser, error);
    unreadable_tables_fail(set, connections);
    if (!connection_pair_both(connections, describe_side, &chooser, error) ||
        !table_set_describe_shards(set, connections, error) ||
        !missing_shards_check(set, connections, patterns, error) ||
        !csv_tables_load(set, connections, chooser.tables, error) ||
        (sources->len > 0 && !settings->has_all_databases &&
         !pairing_check_names(chooser.tables, &settings->pairing, error)) ||
        !inheritance_check(set, connections, error) ||
        !table_set_transform(set, connections, error) ||
        !inheritance_check_masks(set, connections, error))
        return FALSE;
    table_set_merge_shards(set);
    name_with_database(set);
    if (!table_set_plan_schema(set, connections, error))
        return FALSE;
    table_set_attach_shards(set);
    table_set_set_indexes_aside(set);

    csv_tables_drop_drifts(set, connections);
    for (guint i = 0; i < set->results->len; i++)
        if (!pair_as_planned(set, connections, i, error))
            return FALSE;
    return check_options_fit(set->results, error);
}

void table_set_release(TableSet *set)
{
    g_clear_pointer(&set->sections, g_hash_table_unref);
    g_clear_pointer(&set->results, g_ptr_array_unref);
    g_clear_pointer(&set->drifts, g_ptr_array_unref);
    g_clear_pointer(&set->schema_plans, g_ptr_array_unref);
    g_clear_pointer(&set->groups, g_ptr_array_unref);
    g_clear_pointer(&set->other_catalogs, g_ptr_array_unref);
    g_clear_pointer(&set->altered_catalog, catalog_free);
    FOR_EACH_SIDE (side) {
        g_clear_pointer(&set->definitions[side], g_hash_table_unref);
        g_clear_pointer(&set->objects[side], g_ptr_array_unref);
        g_clear_pointer(&set->catalogs[side], catalog_free);
    }
}
