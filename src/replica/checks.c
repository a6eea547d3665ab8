#include "replica/checks.h"

#include "db/catalog/catalog.h"
#include "replica/coverage.h"
#include "script/repair.h"

/* A subscriber need not have the columns that are not published. */
static void ignore_unpublished_drift(const Coverage *coverage, const Channel *channel,
                                     TableResult *result)
{
    for (guint i = 0; i < result->schema.drifts->len; i++) {
        Drift *drift = result->schema.drifts->pdata[i];
        if (drift->is_difference &&
            coverage_withholds(coverage, channel, result->pair->side[SOURCE], drift->name))
            drift->is_difference = FALSE;
    }
}

static gboolean admit_on_one_link(Replica *replica, GPtrArray *const tables[SIDES],
                                  const GPtrArray *results, GError **error)
{
    ConnectionPair *connections = replica_connections(replica);
    g_autoptr(Coverage) coverage = coverage_read(
        &connections->side[TARGET], replica_all_channels(replica), tables[TARGET], error);
    if (!coverage || !coverage_ask_source(coverage, replica_feeder(replica), tables[SOURCE], error))
        return FALSE;
    for (guint i = 0; i < results->len; i++) {
        TableResult *result = results->pdata[i];
        GError *refusal = NULL;
        if (!result->pair)
            continue;
        const Channel *channel =
            coverage_narrow(coverage, replica_source_channels(replica), result->pair, &refusal);
        if (!channel)
            table_result_fail(result, refusal);
        else if (!replica_follow(replica, channel, error))
            return FALSE;
        else
            ignore_unpublished_drift(coverage, channel, result);
    }
    return TRUE;
}

/* A table reaches a chained replica only through every link of the chain. */
gboolean checks_admit_tables(Replica *replica, GPtrArray *const tables[SIDES],
                             const GPtrArray *results, GError **error)
{
    for (Replica *link = replica; link; link = replica_upstream(link))
        if (!admit_on_one_link(link, tables, results, error))
            return link == replica ? FALSE : replica_blame_relay(link, error);
    return TRUE;
}

gboolean checks_follow_tables(Replica *replica, const GPtrArray *targets, GError **error)
{
    const GPtrArray *from_source = replica_source_channels(replica);
    g_autoptr(Coverage) coverage =
        coverage_read(&replica_connections(replica)->side[TARGET], from_source, targets, error);
    for (guint i = 0; coverage && i < from_source->len; i++)
        if (coverage_find_included(coverage, from_source->pdata[i], targets) &&
            !replica_follow(replica, from_source->pdata[i], error))
            return FALSE;
    return coverage != NULL;
}

gboolean checks_need_refresh(Replica *replica)
{
    return dialect_get(connection_dialect(&replica_connections(replica)->side[TARGET]),
                       "replica-refresh") != NULL;
}

static gboolean includes_all(const Coverage *coverage, const GPtrArray *channels,
                             const GPtrArray *targets)
{
    for (guint i = 0; i < targets->len; i++) {
        gboolean is_included = FALSE;
        for (guint c = 0; c < channels->len; c++)
            is_included |= coverage_includes(coverage, channels->pdata[c], targets->pdata[i]);
        if (!is_included)
            return FALSE;
    }
    return TRUE;
}

gboolean checks_refresh_channels(Replica *replica, const GPtrArray *targets, GError **error)
{
    const GPtrArray *channels = replica_source_channels(replica);
    g_autoptr(Coverage) coverage =
        coverage_read(&replica_connections(replica)->side[TARGET], channels, targets, error);
    if (!coverage || includes_all(coverage, channels, targets))
        return coverage != NULL;
    Connection target = {.server = replica_connections(replica)->side[TARGET].server,
                         .writable = TRUE,
                         .manual_throttle = TRUE};
    gboolean is_refreshed = connection_open(&target, error);
    for (guint i = 0; is_refreshed && i < channels->len; i++) {
        const Dialect *dialect = connection_dialect(&target);
        g_autofree char *name =
            dialect_quote(dialect, channel_get(channels->pdata[i], CHANNEL_NAME));
        g_autofree char *sql =
            dialect_expand(dialect, "replica-refresh", ABOUT_NOTHING, "name", name, NULL);
        is_refreshed =
            connection_query(&target, sql, NULL, NULL, error) ||
            error_prefix(error, "cannot add the new tables to the subscription %s", name);
    }
    connection_close(&target);
    return is_refreshed;
}

static gboolean refuse_read_only(const Connection *target, const char *remedy, GError **error)
{
    error_set(error, ERROR_REFUSED, "the replica is read-only");
    return error_set_hint(error, "%s", dialect_get(connection_dialect(target), remedy));
}

static gboolean try_to_write(Connection *target, const Table *table, GError **error)
{
    gboolean rejects_all_writes = FALSE;
    gboolean needs_privilege = FALSE;
    if (!connection_open(target, error) ||
        !connection_query_flag(target, "replica-is-closed", &rejects_all_writes, error) ||
        !connection_query_flag(target, "replica-is-guarded", &needs_privilege, error))
        return FALSE;
    if (rejects_all_writes)
        return refuse_read_only(target, "replica-closed-remedy", error);
    if (!needs_privilege || table->is_new)
        return TRUE;

    /* A missing privilege on the table is left for preflight/ to report. */
    g_autofree char *sql =
        dialect_expand(connection_dialect(target), "try-lock", ABOUT_TABLE(table), NULL);
    g_autoptr(GError) failure = NULL;
    if (connection_query(target, sql, NULL, NULL, &failure) || error_is(failure, ERROR_DENIED))
        return TRUE;
    return error_is(failure, ERROR_QUERY) ? refuse_read_only(target, "replica-guarded-grant", error)
                                          : error_move(error, &failure);
}

gboolean checks_can_write(Server *target, const Table *table, GError **error)
{
    Connection connection = {.server = target, .writable = TRUE, .manual_throttle = TRUE};
    gboolean can_write = try_to_write(&connection, table, error);
    connection_close(&connection);
    return can_write;
}

/* Locking the source's rows */

gboolean checks_can_lock(const TablePair *pair)
{
    return !pair->keyless && pair->key_is_unique[SOURCE] && pair->key_is_unique[TARGET] &&
           !pair->key_holds_nulls;
}

static gboolean check_lockable(SourceLock *lock, const TablePair *pair, const char *storage,
                               GError **error)
{
    const Replica *replica = source_lock_replica(lock);
    gboolean needs_locks =
        replica_is_mutual(replica) || (checks_can_lock(pair) && !replica_was_lagging(replica));
    if (!needs_locks && !storage)
        return TRUE;
    if (checks_can_lock(pair) && !storage)
        return source_lock_check_table(lock, pair, error);
    error_set(error, ERROR_REFUSED, "\"%s\" cannot be repaired on a live replica", pair->name);
    if (storage)
        error_set_detail(error, "the source's is a %s table, whose rows cannot be locked", storage);
    else
        error_set_detail(error,
                         "as both sides take writes, it needs a key that is unique and NOT NULL");
    return error_set_hint(
        error, "stop all writes to the table, let the replica catch up, and run the script of "
               "tablemend plan --replica");
}

gboolean checks_refuse_unlockable(SourceLock *lock, const GPtrArray *results,
                                  const TableRound *round, GError **error)
{
    Connection *source = &replica_connections(source_lock_replica(lock))->side[SOURCE];
    g_autoptr(GPtrArray) changing = round_list_changing(round, results);
    g_autoptr(GPtrArray) tables = table_results_list_tables(changing, SOURCE);
    g_autoptr(GHashTable) storages = catalog_read_storages(source, tables, error);
    if (!storages)
        return FALSE;

    for (guint i = 0; i < changing->len; i++) {
        TableResult *result = changing->pdata[i];
        GError *refusal = NULL;
        if (check_lockable(lock, result->pair, g_hash_table_lookup(storages, tables->pdata[i]),
                           &refusal))
            continue;
        if (repair_must_end(refusal))
            return error_move(error, &refusal);
        table_result_fail(result, refusal);
    }
    return TRUE;
}
