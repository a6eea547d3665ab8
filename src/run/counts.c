/* --counts-only: counts each table's rows in place of comparing them. Unequal counts prove that the
 * tables differ, but equal counts prove nothing. */
#include "run/job.h"

#include "compare/pass.h"
#include "db/deadline.h"
#include "db/interrupt.h"
#include "model/progress.h"
#include "util/error.h"

#include <string.h>

enum {
    POLL_MICROSECONDS = 50000
};

static gboolean count_table(TableResult *result, ConnectionPair *connections, guint64 rows[SIDES])
{
    GError *error = NULL;
    gint64 start = g_get_monotonic_time();
    progress_begin_table("counting", result->pair, 0);
    gboolean is_counted = deadline_check(&error) && connection_pair_open(connections, &error) &&
                          pass_count_sides(result->pair, connections, rows, &error);
    result->compare.microseconds += g_get_monotonic_time() - start;
    if (!is_counted) {
        error_prefix(&error, "table \"%s\"", result->name);
        table_result_fail(result, error);
    }
    return is_counted;
}

static gboolean await_target(const Job *job, GError **error)
{
    if (job->replica)
        return replica_catch_up(job->replica, error);
    gint64 end = g_get_monotonic_time() + job->compare.recheck_delay;
    while (g_get_monotonic_time() < end && interrupt_check(NULL))
        g_usleep(POLL_MICROSECONDS);
    return interrupt_check(error);
}

/* Where the target may lag, a difference counts only if neither count has changed once the target
 * has had the time to catch up. */
static gboolean count_again(const Job *job, ConnectionPair *connections, const GPtrArray *unequal,
                            GError **error)
{
    for (guint i = 0; i < unequal->len; i++)
        ((TableResult *)unequal->pdata[i])->compare.has_unequal_counts = FALSE;
    g_autoptr(GError) failure = NULL;
    if (!await_target(job, &failure))
        return error_is(failure, ERROR_OUT_OF_TIME) || error_move(error, &failure);
    for (guint i = 0; i < unequal->len; i++) {
        CompareResult *compare = &((TableResult *)unequal->pdata[i])->compare;
        DiffCounts before = compare->counts;
        compare->has_unequal_counts =
            count_table(unequal->pdata[i], connections, compare->counts.rows) &&
            memcmp(before.rows, compare->counts.rows, sizeof before.rows) == 0;
    }
    return TRUE;
}

gboolean job_count_rows(const Job *job, GError **error)
{
    g_autoptr(GPtrArray) unequal = g_ptr_array_new();
    ConnectionPair *connections = pool_take(job->session->pool);
    for (guint i = 0; i < job->tables.results->len; i++) {
        TableResult *result = job->tables.results->pdata[i];
        CompareResult *compare = &result->compare;
        if (!result->pair || table_result_has_failed(result) ||
            !count_table(result, connections, compare->counts.rows))
            continue;
        compare->is_done = compare->is_only_counted = compare->counts.partial = TRUE;
        compare->last_scan = compare->counts;
        compare->has_unequal_counts = compare->counts.rows[SOURCE] != compare->counts.rows[TARGET];
        if (compare->has_unequal_counts)
            g_ptr_array_add(unequal, result);
    }
    gboolean is_counted =
        unequal->len == 0 || !job_rechecks(job) || count_again(job, connections, unequal, error);
    pool_give_back(job->session->pool, connections);
    return is_counted && interrupt_check(error);
}
