/* Pins each side to the snapshot that the user has asked for. If the target is pinned, a repair
 * cannot rely on what the snapshots show, so the differing keys are compared again on live data. */
#include "run/job.h"

#include "db/interrupt.h"
#include "db/shards.h"
#include "db/snapshot.h"
#include "db/syncpoint.h"
#include "preflight/setup.h"
#include "util/error.h"

static gboolean pin_side(Connection *connection, Side side, gpointer data, GError **error)
{
    const char *const *names = data;
    if (!names[side])
        return TRUE;
    connection_close(connection);
    return snapshot_pin(connection->server, names[side], error) &&
           connection_open(connection, error);
}

static gboolean pin_to_syncpoint(ConnectionPair *connections, const char *choice, GError **error)
{
    char *names[SIDES] = {NULL, NULL};
    gboolean pinned = syncpoint_read(&connections->side[TARGET], choice, names, error) &&
                      connection_pair_both(connections, pin_side, names, error);
    FOR_EACH_SIDE (side)
        g_free(names[side]);
    return pinned;
}

/* One snapshot for both sides */

/* Two sides with one snapshot may have to share a session, which requires the same account. */
static gboolean have_same_account(ConnectionPair *connections, gboolean *same, GError **error)
{
    const char *sql =
        dialect_get(connection_dialect(&connections->side[SOURCE]), "snapshot-account");
    g_autoptr(Row) source = NULL;
    g_autoptr(Row) target = NULL;
    if (sql && !(connection_query_row(&connections->side[SOURCE], sql, &source, error) &&
                 connection_query_row(&connections->side[TARGET], sql, &target, error)))
        return FALSE;
    *same = !sql || g_str_equal(source->cells[0].data, target->cells[0].data);
    if (!*same)
        g_warning("the two snapshots are a moment apart; with one account for both sides of this "
                  "server they would be the same");
    return TRUE;
}

static gboolean can_share_snapshot(ConnectionPair *connections, const char *const names[SIDES],
                                   gboolean *can, GError **error)
{
    *can = FALSE;
    if (g_strcmp0(names[SOURCE], SNAPSHOT_NOW) != 0 ||
        g_strcmp0(names[TARGET], SNAPSHOT_NOW) != 0 ||
        !dialect_same_engine(connection_dialect(&connections->side[SOURCE]),
                             connection_dialect(&connections->side[TARGET])))
        return TRUE;
    return setup_is_same_server(connections, can, error) &&
           (!*can || have_same_account(connections, can, error));
}

static gboolean pin_sides(ConnectionPair *connections, const char **names, gboolean shares_snapshot,
                          GError **error)
{
    if (!shares_snapshot)
        return connection_pair_both(connections, pin_side, (gpointer)names, error);
    Connection *target = &connections->side[TARGET];
    connection_close(target);
    return pin_side(&connections->side[SOURCE], SOURCE, (gpointer)names, error) &&
           snapshot_pin_like(target->server, connections->side[SOURCE].server, error) &&
           connection_open(target, error);
}

/* Sets `names` to the requested snapshots that need table locks, or to those that do not. */
static void list_snapshots(const Job *job, gboolean under_locks, const char *names[SIDES])
{
    FOR_EACH_SIDE (side) {
        gboolean needs_locks =
            dialect_get(job->session->servers[side].dialect, "snapshot-lock") != NULL;
        names[side] = needs_locks == under_locks ? job->settings->snapshots[side] : NULL;
    }
}

gboolean job_pin_snapshots(const Job *job, ConnectionPair *connections, GError **error)
{
    const char *names[SIDES];
    gboolean shares_snapshot = FALSE;
    if (job->settings->syncpoint)
        return pin_to_syncpoint(connections, job->settings->syncpoint, error);
    list_snapshots(job, FALSE, names);
    return can_share_snapshot(connections, names, &shares_snapshot, error) &&
           pin_sides(connections, names, shares_snapshot, error);
}

/* Snapshots that are taken under locks */

static GPtrArray *list_tables_to_lock(const GPtrArray *results, Side side)
{
    GPtrArray *tables = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < results->len; i++) {
        const TableResult *result = results->pdata[i];
        if (result->pair && !table_result_has_failed(result))
            shards_list(result->pair->side[side], tables);
    }
    return tables;
}

static gboolean lock_tables(const GPtrArray *results, Connection *connection, GError **error)
{
    Side side = connection->server->side;
    g_autoptr(GPtrArray) tables = list_tables_to_lock(results, side);
    for (guint i = 0; i < tables->len; i++) {
        const Table *table = tables->pdata[i];
        g_autofree char *sql = dialect_expand(connection_dialect(connection), "snapshot-lock",
                                              ABOUT_TABLE(table), NULL);
        if (!connection_query(connection, sql, NULL, NULL, error))
            return error_prefix(error, "cannot take a snapshot of the %s's \"%s\"", side_name(side),
                                table->label);
    }
    return TRUE;
}

/* On some servers, DDL such as TRUNCATE silently removes rows from a snapshot, so the tables must
 * be locked against DDL before the snapshot is taken. A snapshot begins with its transaction, so
 * the old, unpinned sessions hold the locks until the pinned sessions have taken their own. */
static gboolean pin_under_locks(Job *job, ConnectionPair *connections, GError **error)
{
    const char *names[SIDES];
    gboolean shares_snapshot = FALSE;
    list_snapshots(job, TRUE, names);
    gboolean pinned = can_share_snapshot(connections, names, &shares_snapshot, error);
    ConnectionPair holders = {0};
    FOR_EACH_SIDE (side) {
        if (!names[side])
            continue;
        Connection *holder = &holders.side[side];
        *holder = connections->side[side];
        connections->side[side] = (Connection){.server = holder->server};
        pinned = pinned && connection_open(holder, error) &&
                 connection_execute(holder, "begin", error) &&
                 lock_tables(job->tables.results, holder, error);
        g_autoptr(GPtrArray) tables = list_tables_to_lock(job->tables.results, side);
        job->ddl_watches[side] = pinned ? ddl_watch_start(holder->server, tables) : NULL;
    }
    pinned = pinned && pin_sides(connections, names, shares_snapshot, error);
    FOR_EACH_SIDE (side)
        pinned =
            pinned && (!names[side] ||
                       (lock_tables(job->tables.results, &connections->side[side], error) &&
                        connection_execute(&connections->side[side], "snapshot-savepoint", error)));
    connection_pair_close(&holders);
    return pinned;
}

/* Tables whose storage engine has no snapshots */

static void refuse_if_unversioned(TableResult *result, Side side, const Table *table,
                                  GHashTable *storages)
{
    const char *storage = g_hash_table_lookup(storages, table);
    GError *refusal = NULL;
    if (!storage)
        return;
    error_set(&refusal, ERROR_REFUSED, "the %s's \"%s\" is a %s table, which has no snapshots",
              side_name(side), table->label, storage);
    error_set_hint(&refusal, "compare it without --%s-snapshot", side_name(side));
    table_result_fail(result, refusal);
}

/* A source with a snapshot has all its shards on one server. */
static gboolean refuse_unversioned_tables(const GPtrArray *results, Connection *connection,
                                          GError **error)
{
    Side side = connection->server->side;
    g_autoptr(GPtrArray) tables = table_results_list_tables(results, side);
    if (!connection->snapshot)
        return TRUE;
    for (guint i = tables->len; i-- > 0;) {
        const GPtrArray *shards = ((const Table *)tables->pdata[i])->shards;
        for (guint s = 1; shards && s < shards->len; s++)
            g_ptr_array_add(tables, ((const Shard *)shards->pdata[s])->table);
    }
    g_autoptr(GHashTable) storages = catalog_read_storages(connection, tables, error);
    if (!storages)
        return FALSE;
    for (guint i = 0; i < results->len; i++) {
        TableResult *result = results->pdata[i];
        if (!result->pair)
            continue;
        const Table *table = result->pair->side[side];
        refuse_if_unversioned(result, side, table, storages);
        for (guint s = 1; table->shards && s < table->shards->len; s++)
            refuse_if_unversioned(result, side, ((const Shard *)table->shards->pdata[s])->table,
                                  storages);
    }
    return TRUE;
}

gboolean job_lock_snapshots(Job *job, ConnectionPair *connections, GError **error)
{
    return pin_under_locks(job, connections, error) &&
           refuse_unversioned_tables(job->tables.results, &connections->side[SOURCE], error) &&
           refuse_unversioned_tables(job->tables.results, &connections->side[TARGET], error);
}

/* Returning to live data */

static void recheck_live(const Job *job, ConnectionPair *connections, TableResult *result,
                         Spool *live)
{
    DiffCounts *counts = &result->compare.counts;
    DiffCounts found = {0};
    GError *error = NULL;
    if (!connection_pair_open(connections, &error) ||
        !compare_keys_again(result->pair, connections, &job->compare, job->spool, live, &found,
                            &error)) {
        error_prefix(&error, "table \"%s\"", result->name);
        table_result_fail(result, error);
    }
    FOR_EACH_CHANGE_KIND (kind) {
        counts->changes[kind] =
            found.changes[kind] + (counts->is_left_out[kind] ? counts->changes[kind] : 0);
        counts->is_left_out[kind] |= found.is_left_out[kind];
    }
}

gboolean job_leave_snapshots(Job *job, GError **error)
{
    if (!job->session->servers[TARGET].snapshot || job->settings->command == COMMAND_DIFF)
        return TRUE;
    Spool *live = spool_new(error);
    if (!live)
        return FALSE;
    pool_close(job->session->pool);
    FOR_EACH_SIDE (side) {
        g_clear_pointer(&job->ddl_watches[side], ddl_watch_stop);
        snapshot_unpin(&job->session->servers[side]);
    }

    ConnectionPair *connections = pool_take(job->session->pool);
    for (guint i = 0; i < job->tables.results->len; i++)
        if (table_result_is_usable(job->tables.results->pdata[i]))
            recheck_live(job, connections, job->tables.results->pdata[i], live);
    pool_give_back(job->session->pool, connections);
    spool_free(job->spool);
    job->spool = live;
    return interrupt_check(error);
}
