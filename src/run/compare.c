/* Compares the tables, up to --jobs of them at once. */
#include "run/job.h"

#include "compare/recheck.h"
#include "compare/shared-scan.h"
#include "db/deadline.h"
#include "db/interrupt.h"
#include "db/workers.h"
#include "model/invariants.h"
#include "model/progress.h"
#include "run/part.h"
#include "transform/explain.h"
#include "util/error.h"

typedef struct {
    const TableSet *tables;
    const GPtrArray *results;
    Pool *pool;
    CompareOptions options;
    GPtrArray *shared; /* a ScanMember or NULL for each result; NULL if there is one target */
    Spool *spool;
    ConnectionPair **reserved;    /* one for each worker */
    gint next_worker, next_table; /* atomic */
    gboolean is_for_apply;
    gint has_reserved_time; /* atomic */
} TableQueue;

static void compare_and_record(TableQueue *queue, ConnectionPair *connections, TableResult *result,
                               ScanMember *shared)
{
    GError *error = NULL;
    CompareOptions options = queue->options;
    options.shared = shared;
    options.is_checked_already = options.checkpoint && result->compare.resumption.is_checked;
    gint64 start = g_get_monotonic_time();
    result->compare.is_done = (options.is_checked_already || deadline_check_scan(&error)) &&
                              connection_pair_open(connections, &error) &&
                              compare_table(result->pair, connections, queue->pool, &options,
                                            queue->spool, &result->compare.counts, &error);
    result->compare.microseconds += g_get_monotonic_time() - start;
    progress_finish(result->pair);
    if (!result->compare.is_done) {
        explain_read_failure(connections, result->pair,
                             table_set_pairing_options(queue->tables, result->pair->side[SOURCE]),
                             &error);
        error_prefix(&error, "table \"%s\"", result->name);
        table_result_fail(result, error);
        return;
    }
    result->compare.last_scan = result->compare.counts;
    invariants_enforce(result);
    if (options.checkpoint && !table_result_has_failed(result) && !result->compare.counts.partial &&
        !checkpoint_mark_checked(options.checkpoint, result->pair, &error))
        table_result_fail(result, error);
    if (queue->is_for_apply && diff_counts_total(&result->compare.counts) > 0 &&
        g_atomic_int_compare_and_exchange(&queue->has_reserved_time, FALSE, TRUE))
        deadline_reserve();
    g_info("compared \"%s\" in %.2f s", result->name,
           (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
}

/* Takes tables until none is left. The connections then go back to the pool, where the comparison
 * of a large table may borrow them. Only the first worker is required to connect. */
static void compare_queued_tables(gpointer data)
{
    TableQueue *queue = data;
    gint worker = g_atomic_int_add(&queue->next_worker, 1);
    ConnectionPair *connections = queue->reserved[worker];
    g_autoptr(GError) error = NULL;
    if (worker > 0 && !connection_pair_open(connections, &error))
        g_info("going on with fewer connections: %s", error->message);
    while (!error) {
        guint id = (guint)g_atomic_int_add(&queue->next_table, 1);
        if (id >= queue->results->len)
            break;
        TableResult *result = queue->results->pdata[id];
        ScanMember *shared = queue->shared ? g_steal_pointer(&queue->shared->pdata[id]) : NULL;
        if (result->pair && !result->compare.is_done && !table_result_has_failed(result))
            compare_and_record(queue, connections, result, shared);
        scan_member_free(shared);
    }
    pool_give_back(queue->pool, connections);
}

gboolean job_compare_tables(const Job *job, Spool *spool, Checkpoint *checkpoint, GError **error)
{
    guint workers = MIN(job->settings->jobs, job->tables.results->len);
    g_autofree ConnectionPair **reserved = g_new(ConnectionPair *, workers);
    g_autoptr(GPtrArray) shared =
        job_group_share_scans(part_member(job->settings->part), job->tables.results);
    TableQueue queue = {
        .shared = shared,
        .tables = &job->tables,
        .results = job->tables.results,
        .pool = job->session->pool,
        .options = job_rechecks(job) ? recheck_compare_options(&job->compare) : job->compare,
        .spool = spool,
        .reserved = reserved,
        .is_for_apply = job->settings->command == COMMAND_APPLY,
    };
    queue.options.checkpoint = checkpoint;
    queue.options.is_preliminary = job_rechecks(job);
    progress_begin_compare(queue.results);

    /* Reserve the connections now, or the first large table could borrow them all. */
    for (guint i = 0; i < workers; i++)
        reserved[i] = pool_take(queue.pool);
    workers_run(workers, compare_queued_tables, &queue);
    if (queue.has_reserved_time)
        deadline_release();
    return (!checkpoint || checkpoint_save(checkpoint, error)) && interrupt_check(error);
}
