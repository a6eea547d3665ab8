#include "fleet/lone-databases.h"

#include "db/catalog/catalog.h"
#include "fleet/probe.h"
#include "replica/filter.h"
#include "util/error.h"

static Probe *open_probe(const Fleet *fleet, const FleetServer *server, const char *database,
                         Side side, GError **error)
{
    return probe_open(servers_resolve(&fleet->servers, server, database, error), side,
                      fleet->settings, error);
}

static gboolean is_named(const TableChoice *choice, const Catalog *catalog, const Table *table)
{
    for (guint i = 0; i < choice->tables->len; i++) {
        g_auto(GStrv) names = g_strsplit(choice->tables->pdata[i], "=", SIDES);
        if (names[SOURCE] && catalog_find(catalog, names[SOURCE]) == table)
            return TRUE;
    }
    return FALSE;
}

static GPtrArray *choose_tables(const TableChoice *choice, const Catalog *catalog, GError **error)
{
    const GPtrArray *tables = catalog_tables(catalog);
    g_autoptr(Patterns) patterns = patterns_compile(choice, error);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (guint i = 0; patterns && i < tables->len; i++) {
        Table *table = tables->pdata[i];
        gboolean is_selected = FALSE;
        if (!patterns_select(patterns, table, &is_selected, error))
            return NULL;
        if (is_selected &&
            (choice->tables ? is_named(choice, catalog, table) : table->kind == TABLE_BASE))
            g_ptr_array_add(chosen, table);
    }
    return patterns ? g_steal_pointer(&chosen) : NULL;
}

/* Whether the target is a replica whose filters leave out all of these tables. */
static gboolean are_filtered_out(const Fleet *fleet, const Target *target, const GPtrArray *tables)
{
    if (!fleet->settings->is_replica || tables->len == 0)
        return FALSE;
    g_autoptr(Probe) probe = open_probe(fleet, target->server, NULL, TARGET, NULL);
    g_autoptr(GPtrArray) channels = probe ? channels_read(&probe->connection, NULL) : NULL;
    if (!channels || channels->len == 0)
        return FALSE;
    for (guint c = 0; c < channels->len; c++)
        for (guint i = 0; i < tables->len; i++)
            if (filter_passes_table(channels->pdata[c], tables->pdata[i]))
                return FALSE;
    return TRUE;
}

static gboolean is_filtered_on_the_way(const Fleet *fleet, const Target *target,
                                       const GPtrArray *tables)
{
    for (; target; target = target->relay)
        if (are_filtered_out(fleet, target, tables))
            return TRUE;
    return FALSE;
}

static gboolean report_tables(Fleet *fleet, const Target *target, const DatabaseChoice *database,
                              Side side, const GPtrArray *tables, GError **error)
{
    const char *name = database->names[SOURCE];
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(table_result_free);
    g_autoptr(GPtrArray) drifts = drifts_new();
    Drift *drift = drifts_add(drifts, name, "database", database->names[side],
                              side == SOURCE ? "" : NULL, side == TARGET ? "" : NULL);
    if (side == SOURCE && is_filtered_on_the_way(fleet, target, tables))
        drift->reason = g_strdup("a replication filter leaves it out");
    else
        drift->is_difference = side == SOURCE;
    if (drift->is_difference && settings_alter_schema(fleet->settings))
        drift_refuse(drift, "tablemend creates no databases");
    for (guint i = 0; drift->is_difference && i < tables->len; i++) {
        g_autofree char *table = choice_name_table(&database->choice, SOURCE, tables->pdata[i]);
        TableResult *result = table_result_new(table);
        result->schema.is_missing = TRUE;
        g_ptr_array_add(results, result);
    }
    return parts_report(fleet, target->label, name, results, drifts, error);
}

gboolean lone_database_report(Fleet *fleet, const Target *target, const DatabaseChoice *database,
                              Side side, GError **error)
{
    const TableChoice *choice = &database->choice;
    const FleetServer *server = side == SOURCE ? &fleet->servers.source : target->server;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Probe) probe = open_probe(fleet, server, database->names[side], side, &failure);
    g_autoptr(Catalog) catalog = probe ? catalog_read(&probe->connection, &failure) : NULL;
    if (error_is(failure, ERROR_INTERRUPTED))
        return error_move(error, &failure);

    /* A database that cannot be read is still reported, without its tables. */
    g_autoptr(GPtrArray) tables =
        catalog ? choose_tables(choice, catalog, error) : g_ptr_array_new();
    if (!tables)
        return FALSE;
    gboolean is_empty = catalog && catalog_tables(catalog)->len == 0;
    gboolean is_chosen =
        tables->len > 0 || !catalog || choice->tables || (is_empty && !choice->includes);
    return !is_chosen || report_tables(fleet, target, database, side, tables, error);
}
