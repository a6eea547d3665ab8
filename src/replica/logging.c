#include "replica/logging.h"

#include "util/error.h"

static gboolean refuse(const char *reason, GError **error)
{
    error_set(error, ERROR_REFUSED, "--log-repair could stop replication");
    return error_set_detail(error, "%s", reason);
}

static gboolean check_logged_repair(Replica *replica, GError **error)
{
    Connection *target = &replica_connections(replica)->side[TARGET];
    const GPtrArray *channels = replica_all_channels(replica);
    if (replica_is_mutual(replica))
        return refuse("the target's writes reach the source", error);
    for (guint i = 0; i < channels->len; i++)
        if (*channel_get(channels->pdata[i], CHANNEL_LOG_HAZARD))
            return refuse(channel_get(channels->pdata[i], CHANNEL_LOG_HAZARD), error);
    g_autofree char *sql =
        dialect_expand(connection_dialect(target), "replica-log-hazard", ABOUT_NOTHING, NULL);
    g_autoptr(Row) hazard = NULL;
    return connection_query_row(target, sql, &hazard, error) &&
           (!hazard || !value_is_set(&hazard->cells[0]) || refuse(hazard->cells[0].data, error));
}

gboolean logging_choose(Replica *replica, gboolean may_log, gboolean *is_logged, GError **error)
{
    Connection *target = &replica_connections(replica)->side[TARGET];
    gboolean has_log = FALSE;
    *is_logged = FALSE;
    if (!dialect_get(connection_dialect(target), "replica-logs-writes"))
        return TRUE;
    if (!connection_query_flag(target, "replica-logs-writes", &has_log, error))
        return FALSE;
    if (!may_log && (has_log || replica_is_mutual(replica)))
        return TRUE;
    if ((has_log || replica_is_mutual(replica)) && !check_logged_repair(replica, error))
        return FALSE;
    *is_logged = has_log;
    if (has_log)
        g_warning("the repair is logged, so the replica will have transactions that its primary "
                  "lacks");
    dialect_set_fact(target->server->dialect, "leaves-log-alone", dialect_flag(TRUE));
    return TRUE;
}
