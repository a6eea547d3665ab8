#include "db/connection-pair.h"

#include "db/shards.h"
#include "util/error.h"

ConnectionPair *connection_pair_new(Server servers[SIDES])
{
    ConnectionPair *connections = g_new(ConnectionPair, 1);
    FOR_EACH_SIDE (side)
        connections->side[side] = (Connection){.server = &servers[side]};
    return connections;
}

void connection_pair_close(ConnectionPair *connections)
{
    FOR_EACH_SIDE (side)
        connection_close(&connections->side[side]);
}

void connection_pair_free(ConnectionPair *connections)
{
    connection_pair_close(connections);
    g_free(connections);
}

typedef struct {
    Connection *connection;
    SideFunc work;
    gpointer data;
    GError *error;
    gboolean succeeded;
} Task;

static gpointer task_run(gpointer data)
{
    Task *task = data;
    task->succeeded =
        task->work(task->connection, task->connection->server->side, task->data, &task->error);
    return NULL;
}

gboolean connection_pair_both(ConnectionPair *connections, SideFunc work, gpointer data,
                              GError **error)
{
    const Pacer *pacer = connections->side[TARGET].server->pacer;
    if (pacer && pacer->between_sides)
        return work(&connections->side[SOURCE], SOURCE, data, error) &&
               pacer->between_sides(pacer->data, error) &&
               work(&connections->side[TARGET], TARGET, data, error);

    Task tasks[SIDES];
    FOR_EACH_SIDE (side)
        tasks[side] = (Task){.connection = &connections->side[side], .work = work, .data = data};
    GThread *other = g_thread_new("target", task_run, &tasks[TARGET]);
    task_run(&tasks[SOURCE]);
    g_thread_join(other);

    Side failed = tasks[SOURCE].succeeded ? TARGET : SOURCE;
    g_clear_error(&tasks[side_other(failed)].error);
    return tasks[failed].succeeded || error_move(error, &tasks[failed].error);
}

static gboolean open_side(Connection *connection, G_GNUC_UNUSED Side side,
                          G_GNUC_UNUSED gpointer data, GError **error)
{
    return shards_open(connection, error);
}

gboolean connection_pair_open(ConnectionPair *connections, GError **error)
{
    gboolean is_open = TRUE;
    FOR_EACH_SIDE (side) {
        for (guint i = 0; i < shards_count_sources(connections->side[side].server); i++) {
            const Connection *connection = shards_connection(&connections->side[side], i);
            connection_throttle(connection);
            is_open &= connection->session != NULL;
        }
    }
    return is_open || connection_pair_both(connections, open_side, NULL, error);
}

static void exchange(Connection *a, Connection *b)
{
    Connection first = *a;
    *a = *b;
    *b = first;
}

gboolean connection_pair_for_each_source(ConnectionPair *connections, SourceFunc work,
                                         gpointer data, GError **error)
{
    Connection *first = &connections->side[SOURCE];
    guint count = shards_count_sources(first->server);
    gboolean succeeded = TRUE;
    for (guint i = 0; succeeded && i < count; i++) {
        Connection *own = shards_connection(first, i);
        exchange(first, own);
        succeeded = work(connections, i, data, error);
        exchange(first, own);
    }
    return succeeded;
}
