#include "fleet/column-check.h"

#include "db/catalog/catalog.h"
#include "db/interrupt.h"
#include "fleet/probe.h"
#include "transform/options.h"

/* The tables are not paired yet, so each is listed as a source without a target. */
static void add_unpaired(GPtrArray *pairs, const GPtrArray *tables)
{
    for (guint i = 0; i < tables->len; i++) {
        g_ptr_array_add(pairs, tables->pdata[i]);
        g_ptr_array_add(pairs, NULL);
    }
}

/* A mask hides nothing if only the target has its column, unless --map-column pairs that. */
static gboolean check_names(const PairingOptions *pairing, GPtrArray *const tables[SIDES],
                            GError **error)
{
    const TransformOptions masks = {.masks = pairing->transform.masks};
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    add_unpaired(pairs, tables[SOURCE]);
    if (!pairing->mappings && !transform_options_check_names(&masks, pairs, error))
        return FALSE;
    add_unpaired(pairs, tables[TARGET]);
    return pairing_check_names(tables, pairing, error) &&
           transform_options_check_names(&pairing->transform, pairs, error);
}

/* A database that cannot be read adds nothing. Its own job will report the error. */
static void add_tables(const Fleet *fleet, const FleetServer *server, const char *database,
                       Side side, GPtrArray *catalogs, GPtrArray *tables)
{
    g_autoptr(Probe) probe = probe_open(servers_resolve(&fleet->servers, server, database, NULL),
                                        side, fleet->settings, NULL);
    Catalog *catalog = probe ? catalog_read(&probe->connection, NULL) : NULL;
    if (!catalog)
        return;
    g_ptr_array_add(catalogs, catalog);
    if (catalog_describe(&probe->connection, catalog_tables(catalog), NULL))
        g_ptr_array_extend(tables, (GPtrArray *)catalog_tables(catalog), NULL, NULL);
}

/* It reads only as many databases as it takes to find every name. The source stands in for the
 * replicas that are yet to be found. */
gboolean column_check_run(const Fleet *fleet, const GPtrArray *databases, GError **error)
{
    const FleetServers *servers = &fleet->servers;
    const PairingOptions *pairing = &fleet->settings->pairing;
    g_autoptr(GPtrArray) catalogs = g_ptr_array_new_with_free_func((GDestroyNotify)catalog_free);
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    GPtrArray *const tables[SIDES] = {sources, servers->named->len > 0 ? targets : sources};
    for (guint i = 0; i < databases->len && !check_names(pairing, tables, NULL); i++) {
        const DatabaseChoice *database = databases->pdata[i];
        add_tables(fleet, &servers->source, database->names[SOURCE], SOURCE, catalogs, sources);
        for (guint t = 0; t < servers->named->len && !check_names(pairing, tables, NULL); t++)
            add_tables(fleet, servers->named->pdata[t], database->names[TARGET], TARGET, catalogs,
                       targets);
    }
    return interrupt_check(error) && (databases->len == 0 || check_names(pairing, tables, error));
}
