#include "watch/background-scan.h"

#include "compare/recheck.h"
#include "db/interrupt.h"
#include "watch/wakeup.h"

enum {
    PERIODIC_THROTTLE = 25 /* percent */
};

static Settings adapt_settings(const Settings *settings, gboolean is_periodic)
{
    Settings adapted = *settings;
    adapted.command = COMMAND_DIFF;
    adapted.compare = recheck_compare_options(&settings->compare);
    if (is_periodic) {
        adapted.jobs = 1;
        adapted.throttle = settings->throttle < 100 ? settings->throttle : PERIODIC_THROTTLE;
    }
    return adapted;
}

static gboolean open_replica(Job *job, GError **error)
{
    ConnectionPair *connections = pool_take(job->session->pool);
    gboolean is_open =
        connection_pair_open(connections, error) && job_open_replica(job, connections, error);
    pool_give_back(job->session->pool, connections);
    return is_open;
}

static gpointer run_scan(gpointer data)
{
    BackgroundScan *scan = data;
    if (session_connect(&scan->session, &scan->error) && open_replica(&scan->job, &scan->error))
        job_compare_tables(&scan->job, scan->job.spool, NULL, &scan->error);
    g_atomic_int_set(&scan->has_ended, TRUE);
    wakeup_send();
    return NULL;
}

/* The results only borrow their pairs. */
static void free_result(gpointer data)
{
    ((TableResult *)data)->pair = NULL;
    table_result_free(data);
}

BackgroundScan *background_scan_start(SharedJob *catalogs, const GPtrArray *tables,
                                      gboolean is_periodic, GError **error)
{
    g_autoptr(BackgroundScan) scan = g_new(BackgroundScan, 1);
    *scan = (BackgroundScan){.is_periodic = is_periodic,
                             .began = g_get_monotonic_time(),
                             .began_at = g_get_real_time() / G_USEC_PER_SEC,
                             .tables = g_array_new(FALSE, FALSE, sizeof(ScannedTable)),
                             .settings = adapt_settings(catalogs->job.settings, is_periodic),
                             .catalogs = shared_job_ref(catalogs)};
    session_init_copy(&scan->session, &catalogs->session, &scan->settings);
    if (!job_init(&scan->job, &scan->session, error))
        return NULL;

    g_array_set_size(scan->tables, tables->len);
    scan->job.tables.settings = catalogs->job.settings;
    scan->job.tables.sections = g_hash_table_ref(catalogs->job.tables.sections);
    scan->job.tables.has_shards = catalogs->job.tables.has_shards;
    scan->job.tables.results = g_ptr_array_new_with_free_func(free_result);
    for (guint i = 0; i < tables->len; i++) {
        const WatchedTable *table = tables->pdata[i];
        ScannedTable *scanned = &g_array_index(scan->tables, ScannedTable, i);
        *scanned = (ScannedTable){table->pair, table->pair.id, table->resizes};
        scanned->pair.id = i;
        TableResult *result = table_result_new(table->result->name);
        result->pair = &scanned->pair;
        g_ptr_array_add(scan->job.tables.results, result);
    }
    scan->thread = g_thread_new("scan", run_scan, scan);
    return g_steal_pointer(&scan);
}

gboolean background_scan_has_ended(BackgroundScan *scan)
{
    if (scan->thread && g_atomic_int_get(&scan->has_ended))
        g_thread_join(g_steal_pointer(&scan->thread));
    return !scan->thread;
}

void background_scan_cancel(BackgroundScan *scan)
{
    if (background_scan_has_ended(scan))
        return;
    scan->is_cancelled = TRUE;
    FOR_EACH_SIDE (side)
        for (Server *server = &scan->session.servers[side]; server; server = server->next_source)
            interrupt_raise_for(server);
    g_thread_join(g_steal_pointer(&scan->thread));
}

void background_scan_free(BackgroundScan *scan)
{
    background_scan_cancel(scan);
    job_release(&scan->job);
    session_release(&scan->session);
    g_array_unref(scan->tables);
    g_clear_error(&scan->error);
    shared_job_unref(scan->catalogs);
    g_free(scan);
}
