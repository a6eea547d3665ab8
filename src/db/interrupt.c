#include "db/interrupt.h"

#include "util/error.h"

enum {
    REPEAT_MICROSECONDS = 200000,
    POLL_MICROSECONDS = 10000
};

static gint raised;
static GMutex lock; /* protects `busy`, and keeps its sessions open during a cancellation */
static GSList *busy;

/* Cancels the queries of one server, or of all for NULL. Returns whether there were any. */
static gboolean cancel_all(const Server *server)
{
    gboolean has_any = FALSE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (const GSList *item = busy; item; item = item->next) {
        const Connection *connection = item->data;
        const Endpoint *endpoint = connection->server->endpoint;
        if (server && connection->server != server)
            continue;
        endpoint->driver->cancel(connection->session, endpoint);
        has_any = TRUE;
    }
    return has_any;
}

/* A cancellation that arrives before its query has no effect, so it is repeated until the query has
 * ended. */
void interrupt_raise(void)
{
    g_atomic_int_set(&raised, TRUE);
    while (cancel_all(NULL))
        g_usleep(REPEAT_MICROSECONDS);
}

gboolean interrupt_check(GError **error)
{
    return !g_atomic_int_get(&raised) || error_set(error, ERROR_INTERRUPTED, "interrupted");
}

void interrupt_raise_for(Server *server)
{
    g_atomic_int_set(&server->is_cancelled, TRUE);
    while (cancel_all(server))
        g_usleep(POLL_MICROSECONDS);
}

gboolean interrupt_check_for(const Server *server, GError **error)
{
    return g_atomic_int_get(&server->is_cancelled)
               ? error_set(error, ERROR_INTERRUPTED, "interrupted")
               : interrupt_check(error);
}

void interrupt_watch(Connection *connection)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    busy = g_slist_prepend(busy, connection);
}

void interrupt_unwatch(Connection *connection)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    busy = g_slist_remove(busy, connection);
}
