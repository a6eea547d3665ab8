/* The stages for a target that replicates from the source, or is a node of the same cluster. Before
 * the comparison, they find out how the servers are related. After it, they separate real
 * differences from replication lag. */
#include "run/job.h"

#include "db/deadline.h"
#include "model/progress.h"
#include "replica/checks.h"
#include "replica/detect.h"
#include "replica/logging.h"
#include "replica/recheck.h"
#include "replica/reverse-channels.h"
#include "replica/topology.h"
#include "util/error.h"

enum {
    STAGE_SECONDS = 2 /* that a stage goes on after a delayed replica has caught up */
};

/* Before the comparison */

static void set_target_fact(const Job *job, const char *name)
{
    dialect_set_fact(job->session->servers[TARGET].dialect, name, dialect_flag(TRUE));
}

static gboolean is_pinned(const Settings *settings)
{
    return settings->snapshots[SOURCE] || settings_pin_target(settings);
}

static gboolean is_pinned_or_altered(const Settings *settings)
{
    return is_pinned(settings) || settings_alter_schema(settings);
}

static gboolean refuse_loop(ConnectionPair *connections, G_GNUC_UNUSED guint source,
                            gpointer results, GError **error)
{
    return reverse_channels_refuse(connections, results, error);
}

/* If the repair cannot be kept out of the target's log, checks that it would not be replicated back
 * to the source. */
static gboolean check_no_loop(const Job *job, ConnectionPair *connections, GError **error)
{
    const Dialect *dialect = job->session->servers[TARGET].dialect;
    gboolean is_unlogged =
        dialect_get(dialect, "replica-logs-writes") &&
        (dialect_get(dialect, "is-replica") || dialect_get(dialect, "may-be-replica"));
    return job->settings->command == COMMAND_DIFF || is_unlogged ||
           connection_pair_for_each_source(connections, refuse_loop, job->tables.results, error);
}

/* Each stage of a run waits for a delayed replica once. Statements add two stages to a repair, and
 * one to a comparison. */
static gboolean announce_delay(const Job *job, GError **error)
{
    gint64 delay = replica_delay(job->replica) / G_USEC_PER_SEC;
    gboolean has_statements = FALSE;
    if (!connection_query_flag(&replica_connections(job->replica)->side[SOURCE],
                               "primary-logs-statements", &has_statements, error))
        return FALSE;
    gint64 waits = job->settings->command == COMMAND_APPLY ? 2 : 1;
    g_message("the replica is deliberately delayed by %" G_GINT64_FORMAT " s; if the source is "
              "taking writes, the run will wait about %" G_GINT64_FORMAT " s for it%s",
              delay, (delay + STAGE_SECONDS) * waits * (has_statements ? 2 : 1),
              job->settings->has_all_databases ? " in each database" : "");
    return TRUE;
}

/* A delayed replica never catches up with a busy source, so the comparison starts at once. But the
 * source's own DDL must have arrived before a table is altered, or it would stop replication. */
static gboolean await_start(const Job *job, GError **error)
{
    Replica *replica = job->replica;
    gboolean is_lagging = FALSE;
    if (replica_delay(replica) == 0)
        return replica_pace(replica, error) && deadline_check(error) &&
               replica_catch_up(replica, error);
    return announce_delay(job, error) && replica_pace(replica, error) &&
           replica_is_lagging(replica, &is_lagging, error) &&
           (!is_lagging || !settings_alter_schema(job->settings) ||
            replica_catch_up(replica, error));
}

/* If the time is up, the job goes on so as to report its tables as partial. */
static gboolean await_replica(const Job *job, GError **error)
{
    g_autoptr(GError) failure = NULL;
    return await_start(job, &failure) ||
           (error_is(failure, ERROR_OUT_OF_TIME) && !settings_alter_schema(job->settings)) ||
           error_move(error, &failure);
}

static gboolean prepare_to_write(Job *job, const GPtrArray *targets, GError **error)
{
    gboolean is_logged = FALSE;
    if (!logging_choose(job->replica, job->settings->replica_options.logs_repair, &is_logged,
                        error) ||
        (is_logged &&
         !reverse_channels_refuse(replica_connections(job->replica), job->tables.results, error)) ||
        !checks_can_write(&job->session->servers[TARGET], targets->pdata[0], error))
        return FALSE;
    job->source_lock = source_lock_new(job->replica);
    return TRUE;
}

/* For `plan` without --replica, tables that are not replicated are accepted too. */
static gboolean follow_tables(Job *job, gboolean is_cluster, GError **error)
{
    const Settings *settings = job->settings;
    Replica *replica = job->replica;
    g_autoptr(GPtrArray) sources = table_results_list_tables(job->tables.results, SOURCE);
    g_autoptr(GPtrArray) targets = table_results_list_tables(job->tables.results, TARGET);
    if (!(settings->is_replica || is_cluster
              ? checks_admit_tables(replica, (GPtrArray *[]){sources, targets}, job->tables.results,
                                    error)
              : checks_follow_tables(replica, targets, error)) ||
        !check_no_loop(job, replica_connections(replica), error) ||
        (!is_cluster && !reverse_channels_follow(replica, job->tables.results,
                                                 settings->command != COMMAND_DIFF, error)))
        return FALSE;
    FOR_EACH_SIDE (side)
        job->session->servers[side].pacer = replica_pacer(replica);
    return (settings->command != COMMAND_APPLY || targets->len == 0 ||
            prepare_to_write(job, targets, error)) &&
           replica_check_running(replica, error) && await_replica(job, error) &&
           replica_await_source(replica, error);
}

/* A subscription gets no DDL from the source, and cannot go on while it lacks a table or a column.
 * So its tables are altered before anything waits for it. */
static gboolean is_altered_first(const Job *job)
{
    return job->replica && job->settings->command == COMMAND_APPLY &&
           settings_alter_schema(job->settings) && checks_need_refresh(job->replica);
}

static gboolean is_empty(const GPtrArray *list)
{
    return !list || list->len == 0;
}

static Resumer *make_resumer(const Job *job)
{
    const Settings *settings = job->settings;
    const TableChoice *choice = &settings->choice;
    ResumeOptions options = {.resumes = settings->replica_options.resumes,
                             .hides_values = settings_hide_values(settings),
                             .has_all_tables = is_empty(choice->tables) &&
                                               is_empty(choice->includes) &&
                                               is_empty(choice->excludes),
                             .has_all_databases = settings->has_all_databases,
                             .guards = &settings->guards};
    return resumer_new(&options, job->tables.results);
}

/* Opens the replica, and waits until it has caught up. `cluster` is NULL for ordinary
 * replication. */
static gboolean follow_replica(Job *job, const Channel *cluster, GError **error)
{
    job->replica =
        replica_open(job->session->servers, &job->settings->replica_options, cluster, error);
    set_target_fact(job, "is-replica");
    if (job->replica)
        replica_set_resumer(job->replica, make_resumer(job));
    return job->replica && (is_altered_first(job) || follow_tables(job, cluster != NULL, error));
}

gboolean job_follow_altered_replica(Job *job, GError **error)
{
    if (!is_altered_first(job))
        return TRUE;
    g_autoptr(GPtrArray) targets = table_results_list_tables(job->tables.results, TARGET);
    return checks_refresh_channels(job->replica, targets, error) &&
           follow_tables(job, FALSE, error);
}

/* Returns whether some pair has the same name on both sides. Only such a pair is replicated within
 * a cluster; between different tables, a repair is an ordinary write that all nodes need. */
static gboolean has_same_named_pair(const GPtrArray *results)
{
    for (guint i = 0; i < results->len; i++) {
        const TablePair *pair = ((const TableResult *)results->pdata[i])->pair;
        if (pair && table_has_part_named_like(pair->side[SOURCE], pair->side[TARGET]))
            return TRUE;
    }
    return FALSE;
}

static gboolean open_cluster(Job *job, const Channel *cluster, GError **error)
{
    const Settings *settings = job->settings;
    gboolean is_diff = settings->command == COMMAND_DIFF;
    if (settings->is_two_way || is_pinned_or_altered(settings)) {
        if (is_diff)
            return TRUE;
        error_set(error, ERROR_REFUSED, "the source and the target are nodes of one cluster");
        error_set_detail(error, "the changes would reach the other node too");
        return error_set_hint(error, "leave out %s",
                              settings->is_two_way              ? "--two-way"
                              : settings_alter_schema(settings) ? "the changes to the schema"
                                                                : "the snapshot");
    }
    g_autofree char *fact = g_strconcat("in-", channel_get(cluster, CHANNEL_KIND), NULL);
    set_target_fact(job, fact);
    g_info("the source and the target are nodes of one cluster");
    job->compare.recheck_delay = 0; /* the cluster's barrier tells lag from damage exactly */
    return follow_replica(job, cluster, error);
}

/* A script may be run on a replica, so it is made safe for one even without --replica. */
static gboolean prepare_script(Job *job, ConnectionPair *connections, const GPtrArray *targets,
                               GError **error)
{
    TargetRole role = TARGET_INDEPENDENT;
    if (session_needs_translation(job->session))
        return TRUE;
    if (!detect_target_role(connections, targets, &role, error))
        return FALSE;
    if (role != TARGET_INDEPENDENT) {
        g_warning(
            "the target %s a replica: run the script only while its rows are not being written to%s",
            role == TARGET_PERHAPS_REPLICA ? "may be" : "is",
            is_pinned_or_altered(job->settings) || job->tables.has_shards
                ? ""
                : ", or use apply --replica");
        set_target_fact(job, role == TARGET_PERHAPS_REPLICA ? "may-be-replica" : "is-replica");
    }
    return role == TARGET_REPLICA_OF_SOURCE && !is_pinned_or_altered(job->settings) &&
                   !job->tables.has_shards && job->compare.recheck_delay == 0
               ? follow_replica(job, NULL, error)
               : check_no_loop(job, connections, error);
}

/* The usual hint is to add --replica, which the other options may not allow. */
static gboolean refuse_replica(const Settings *settings, Connection *target,
                               const GPtrArray *tables, GError **error)
{
    if (detect_refuse_replica(target, tables, error))
        return TRUE;
    gboolean rechecks = settings->compare.recheck_delay > 0;
    if (!error_is(*error, ERROR_REFUSED) || !(is_pinned(settings) || rechecks))
        return FALSE;
    g_autofree char *usual = g_strdup(error_hint(*error));
    return error_set_hint(error, "leave out %s, and then %s",
                          rechecks ? "--recheck" : "the snapshot", usual);
}

/* A repair of the target would also change the shard that is another node of its cluster. */
static gboolean refuse_cluster(ConnectionPair *connections, G_GNUC_UNUSED guint source,
                               G_GNUC_UNUSED gpointer data, GError **error)
{
    g_autoptr(Row) cluster = NULL;
    return topology_find_cluster(connections, &cluster, error) &&
           (!cluster ||
            error_set(error, ERROR_REFUSED, "the source %s and the target are nodes of one cluster",
                      connections->side[SOURCE].server->endpoint->label));
}

gboolean job_open_replica(Job *job, ConnectionPair *connections, GError **error)
{
    const Settings *settings = job->settings;
    g_autoptr(Row) cluster = NULL;
    gboolean may_be_cluster = has_same_named_pair(job->tables.results);
    if (may_be_cluster && !job->tables.has_shards &&
        !topology_find_cluster(connections, &cluster, error))
        return FALSE;
    if (may_be_cluster && job->tables.has_shards && settings->command != COMMAND_DIFF &&
        !connection_pair_for_each_source(connections, refuse_cluster, NULL, error))
        return FALSE;
    if (cluster)
        return open_cluster(job, cluster, error);
    if (settings->is_replica)
        return follow_replica(job, NULL, error);
    if (settings->command == COMMAND_DIFF || settings->is_two_way)
        return TRUE;
    g_autoptr(GPtrArray) targets = table_results_list_tables(job->tables.results, TARGET);
    if (settings->command == COMMAND_PLAN)
        return prepare_script(job, connections, targets, error);
    return refuse_replica(settings, &connections->side[TARGET], targets, error) &&
           check_no_loop(job, connections, error);
}

/* After the comparison */

/* Lag can hide a difference for a moment, as when the target's counter is one too high and also one
 * increment behind. Row-based replication then overwrites the wrong value, but statement-based
 * replication preserves it. This second comparison waits for the replica between reading the source
 * and the target, and adds what it finds to the spool. */
static gboolean compare_without_lag(Job *job, Checkpoint *checkpoint, GError **error)
{
    g_autoptr(Spool) found = spool_new(error);
    if (!found)
        return FALSE;
    for (guint i = 0; i < job->tables.results->len; i++)
        ((TableResult *)job->tables.results->pdata[i])->compare.is_done = FALSE;
    g_info("comparing again, as the source logs statements and is being written to");
    replica_set_ordered_reads(job->replica, TRUE);
    gboolean compared = job_compare_tables(job, found, checkpoint, error);
    replica_set_ordered_reads(job->replica, FALSE);
    for (guint i = 0; compared && i < job->tables.results->len; i++) {
        const TableResult *result = job->tables.results->pdata[i];
        compared = !table_result_is_usable(result) ||
                   spool_copy_table(found, job->spool, result->pair, error);
    }
    return compared;
}

/* Waiting between the reads would take too long on a replica that lags. There the second comparison
 * reads the source in a snapshot that the replica has passed. The replica is then ahead rather than
 * behind, so the same difference is not hidden twice. */
static gboolean compare_with_snapshot(Job *job, Checkpoint *checkpoint, ConnectionPair *connections,
                                      GError **error)
{
    Connection *source = &connections->side[SOURCE];
    CompareOptions options = recheck_compare_options(&job->compare);
    options.checkpoint = checkpoint;
    options.is_preliminary = TRUE;
    g_info("comparing again from a snapshot, as the source logs statements and the replica lags");
    g_autofree char *begin =
        dialect_expand(connection_dialect(source), "snapshot-begin", ABOUT_NOTHING, NULL);
    if (!connection_pair_open(connections, error) || !connection_run_each(source, begin, error))
        return FALSE;
    source->is_replaceable = FALSE;
    if (!replica_catch_up(job->replica, error))
        return FALSE;
    for (guint i = 0; i < job->tables.results->len; i++) {
        TableResult *result = job->tables.results->pdata[i];
        DiffCounts counts = {0};
        g_autoptr(GError) failure = NULL;
        if (!table_result_is_usable(result))
            continue;
        g_autoptr(Spool) found = spool_new(&failure);
        if (found &&
            compare_table(result->pair, connections, NULL, &options, found, &counts, &failure) &&
            spool_copy_table(found, job->spool, result->pair, &failure) &&
            connection_execute(source, "snapshot-unlock", &failure))
            continue;
        error_prefix(&failure, "table \"%s\"", result->name);
        if (!error_is(failure, ERROR_OUT_OF_TIME))
            return error_move(error, &failure);
        table_result_fail(result, g_steal_pointer(&failure));
    }
    return !checkpoint || checkpoint_save(checkpoint, error);
}

static gboolean has_candidates(const Job *job)
{
    for (guint i = 0; i < job->tables.results->len; i++) {
        const TableResult *result = job->tables.results->pdata[i];
        if (table_result_is_usable(result) && diff_counts_total(&result->compare.counts) > 0)
            return TRUE;
    }
    return FALSE;
}

/* Nothing is known of the writes during the earlier runs of a resumed comparison. */
static gboolean may_have_had_statements(const Job *job, gboolean *answer, GError **error)
{
    if (job->settings->is_replica && job_is_resumed(job))
        return connection_query_flag(&replica_connections(job->replica)->side[SOURCE],
                                     "primary-logs-statements", answer, error);
    return replica_has_had_statements(job->replica, answer, error);
}

/* A barrier must follow the comparison, as it fails if replication has stopped at a row that had
 * seemed equal. If the replica lags, the recheck's barrier serves for that too. */
static gboolean find_hidden_differences(Job *job, GError **error)
{
    gboolean is_lagging = FALSE;
    gboolean has_had_statements = FALSE;
    if (table_results_count_usable(job->tables.results) == 0)
        return TRUE;
    if (!replica_is_lagging(job->replica, &is_lagging, error) ||
        !may_have_had_statements(job, &has_had_statements, error))
        return FALSE;
    if (!has_had_statements)
        return !is_lagging || has_candidates(job) || replica_catch_up(job->replica, error);
    g_autoptr(Checkpoint) second = NULL;
    if (!job_open_second_checkpoint(job, &second, error))
        return FALSE;
    if (!is_lagging)
        return compare_without_lag(job, second, error);
    ConnectionPair *connections = pool_take(job->session->pool);
    gboolean is_compared = compare_with_snapshot(job, second, connections, error);
    connection_close(&connections->side[SOURCE]);
    pool_give_back(job->session->pool, connections);
    return is_compared;
}

static GArray *list_rechecks(const Job *job)
{
    Amount limit = job->compare.limit;
    GArray *rechecks = g_array_new(FALSE, FALSE, sizeof(RecheckTable));
    for (guint i = 0; i < job->tables.results->len; i++) {
        const TableResult *result = job->tables.results->pdata[i];
        guint64 rows =
            MAX(result->compare.counts.rows[SOURCE], result->compare.counts.rows[TARGET]);
        RecheckTable recheck = {.pair = result->pair,
                                .limit = limit.number > 0 ? MAX(amount_of(limit, rows), 1) : 0};
        if (table_result_is_usable(result))
            g_array_append_val(rechecks, recheck);
    }
    return rechecks;
}

/* The comparison has left out the checks that precede a delete, as its differences may have been
 * lag. */
static gboolean check_deletes(const Job *job, ConnectionPair *connections, GArray *rechecks,
                              GError **error)
{
    for (guint i = 0; i < rechecks->len; i++) {
        RecheckTable *recheck = &g_array_index(rechecks, RecheckTable, i);
        if (!recheck->error &&
            !compare_check_deletes(recheck->pair, connections, &job->compare, job->spool,
                                   &recheck->found, &recheck->error) &&
            repair_must_end(recheck->error))
            return error_move(error, &recheck->error);
    }
    return TRUE;
}

static void record_recheck(TableResult *result, RecheckTable *recheck)
{
    FOR_EACH_SIDE (side)
        recheck->found.rows[side] = result->compare.counts.rows[side];
    result->compare.counts = recheck->found;
    if (recheck->error) {
        error_prefix(&recheck->error, "table \"%s\"", result->name);
        table_result_fail(result, recheck->error);
    }
}

/* Until they are rechecked, the differences may be mere lag, so the table has no verdict. */
static gboolean recheck_differences(Job *job, gboolean is_compared, GError **error)
{
    is_compared = is_compared && (!job->replica || find_hidden_differences(job, error));
    progress_begin("rechecking differences for lag");
    g_autoptr(GArray) rechecks = list_rechecks(job);
    g_autoptr(Spool) candidates = g_steal_pointer(&job->spool);
    ConnectionPair *connections = pool_take(job->session->pool);
    Rechecker rechecker = {job->replica, job->source_lock, connections, &job->compare};
    gboolean is_rechecked =
        is_compared && (job->spool = spool_new(error)) &&
        (job->replica ? recheck_tables(&rechecker, rechecks, candidates, job->spool, error)
                      : recheck_until_decided(connections, &job->compare, rechecks, candidates,
                                              job->spool, error));
    is_rechecked = is_rechecked && check_deletes(job, connections, rechecks, error);
    pool_give_back(job->session->pool, connections);
    for (guint i = 0; i < rechecks->len; i++) {
        RecheckTable *recheck = &g_array_index(rechecks, RecheckTable, i);
        TableResult *result = job->tables.results->pdata[recheck->pair->id];
        result->compare.is_done = is_rechecked;
        record_recheck(result, recheck);
    }
    return is_rechecked;
}

gboolean job_recheck_replica(Job *job, gboolean is_compared, GError **error)
{
    if (!job_rechecks(job))
        return is_compared;
    gboolean is_rechecked = recheck_differences(job, is_compared, error);
    if (job->replica)
        replica_begin_repair(job->replica);
    if (is_rechecked || !error || !error_is(*error, ERROR_OUT_OF_TIME))
        return is_rechecked;
    for (guint i = 0; i < job->tables.results->len; i++) {
        TableResult *result = job->tables.results->pdata[i];
        if (result->pair && !table_result_has_failed(result))
            table_result_fail(result, g_error_copy(*error));
    }
    g_clear_error(error);
    g_clear_pointer(&job->spool, spool_free);
    return (job->spool = spool_new(error)) != NULL;
}
