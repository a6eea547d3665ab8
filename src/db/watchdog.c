/* Each watchdog has a timer thread, which never waits for the network. Anything that might block
 * runs in a helper thread. A helper has its own reference to the watchdog, so a stuck one can be
 * abandoned. */
#include "db/watchdog.h"

#include "db/interrupt.h"
#include "db/socket.h"
#include "util/error.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

/* Time is counted in timer ticks, so a process that was suspended does not time out on resuming. */
enum {
    TICKS_PER_SECOND = 10,
    CANCEL_TICKS = 3 * TICKS_PER_SECOND, /* for the server to answer a cancellation */
    CHECKS_PER_TIMEOUT = 4,
    IDLE_ANSWERS = 2,         /* a single one may have overtaken the request's reply */
    UNCONFIRMED_TIMEOUTS = 10 /* to wait for a server that refuses the second connection */
};

/* What has happened since the running request last made progress. */
typedef struct {
    guint64 ticks;
    guint64 unanswered;  /* ticks since a check got any answer, even a refused login */
    guint64 unconfirmed; /* ticks since a check found the server working on the request */
    guint idle_answers;  /* checks since then that found the session idle */
} Silence;

typedef struct {
    GThread *thread; /* until it is joined */
    gboolean is_running;
} Helper;

struct Watchdog {
    Endpoint *endpoint;
    const Server *server; /* valid only while a request runs */
    gboolean writable;
    guint64 timeout; /* in ticks */
    gpointer session;
    GError *failure; /* why the session could not be opened */
    int socket;      /* a duplicate, as the driver may close its own at any time */
    GThread *timer;

    GMutex session_lock; /* locked during each request or ping */

    /* Incremented before and after each row callback, so it is odd while the callback runs. */
    atomic_uint rows;

    GMutex lock; /* protects the fields below */
    GCond changed;
    const Dialect *dialect;
    char *instance, *process;
    Helper opener, checker, canceller, pinger;
    gboolean is_busy, is_shut, is_closed;
    guint64 requests;
    guint64 progress; /* the sum of requests, rows and bytes at the last tick */
    guint64 ticks;    /* since a request began or ended */
    guint64 interrupted_ticks;
    Silence silence;
    Stall stall;
    int check_socket; /* of the check that is waiting for its answer, or -1 */
};

static void watchdog_clear(gpointer data)
{
    Watchdog *watchdog = data;
    if (watchdog->session)
        watchdog->endpoint->driver->close(watchdog->session);
    if (watchdog->socket >= 0)
        close(watchdog->socket);
    endpoint_free(watchdog->endpoint);
    g_clear_error(&watchdog->failure);
    g_free(watchdog->instance);
    g_free(watchdog->process);
    g_mutex_clear(&watchdog->session_lock);
    g_mutex_clear(&watchdog->lock);
    g_cond_clear(&watchdog->changed);
}

static void watchdog_unref(Watchdog *watchdog)
{
    g_atomic_rc_box_release_full(watchdog, watchdog_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watchdog, watchdog_unref)

/* The next four functions are called with the lock held. */

/* An exiting thread runs the client libraries' destructors, which must not race with the exit of
 * the process. So a finished helper is joined, and only a running one is detached. */
static void release_helper(Helper *helper)
{
    if (helper->thread && helper->is_running)
        g_thread_unref(helper->thread);
    else if (helper->thread)
        g_thread_join(helper->thread);
    helper->thread = NULL;
}

static void start_helper(Watchdog *watchdog, Helper *helper, GThreadFunc work)
{
    if (helper->is_running)
        return;
    release_helper(helper);
    *helper = (Helper){g_thread_new("watchdog", work, g_atomic_rc_box_acquire(watchdog)), TRUE};
}

static void wait_a_tick(Watchdog *watchdog)
{
    g_cond_wait_until(&watchdog->changed, &watchdog->lock,
                      g_get_monotonic_time() + G_USEC_PER_SEC / TICKS_PER_SECOND);
}

static void shut_down(Watchdog *watchdog, Stall stall)
{
    watchdog->is_shut = TRUE;
    watchdog->stall = stall;
    shutdown(watchdog->socket, SHUT_RDWR);
}

static gpointer end_helper(Watchdog *watchdog, Helper *helper)
{
    g_mutex_lock(&watchdog->lock);
    helper->is_running = FALSE;
    if (!watchdog->timer || watchdog->is_closed)
        g_cond_broadcast(&watchdog->changed);
    g_mutex_unlock(&watchdog->lock);
    watchdog_unref(watchdog);
    return NULL;
}

/* Requests */

static void begin_request(Watchdog *watchdog)
{
    g_mutex_lock(&watchdog->session_lock);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    watchdog->is_busy = TRUE;
    watchdog->requests++;
    watchdog->silence = (Silence){0};
    watchdog->ticks = 0;
}

/* The server ends a silent writer at about the same time as the watchdog, and may be first. So a
 * connection that is lost after most of the timeout also counts as a stall. */
static Stall end_request(Watchdog *watchdog, gboolean is_lost)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    if (is_lost && !watchdog->is_shut && watchdog->silence.unanswered > watchdog->timeout * 3 / 4)
        shut_down(watchdog, STALL_SERVER);
    watchdog->is_busy = FALSE;
    watchdog->ticks = 0;
    if (watchdog->check_socket >= 0)
        shutdown(watchdog->check_socket, SHUT_RDWR);
    g_mutex_unlock(&watchdog->session_lock);
    return watchdog->stall;
}

typedef struct {
    atomic_uint *rows;
    const Request *request;
} RowCounter;

static gboolean count_row(Value *cells, guint count, gpointer data, GError **error)
{
    const RowCounter *counter = data;
    guint rows = atomic_load_explicit(counter->rows, memory_order_relaxed);
    atomic_store_explicit(counter->rows, rows + 1, memory_order_relaxed);
    gboolean taken = counter->request->on_row(cells, count, counter->request->data, error);
    atomic_store_explicit(counter->rows, rows + 2, memory_order_relaxed);
    return taken;
}

gboolean watchdog_run(Connection *connection, SendFunc send, const Request *request, Stall *stall,
                      GError **error)
{
    Watchdog *watchdog = connection->watchdog;
    RowCounter counter = {&watchdog->rows, request};
    Request watched = *request;
    watched.on_row = request->on_row ? count_row : NULL;
    watched.data = &counter;
    begin_request(watchdog);
    g_autoptr(GError) failure = NULL;
    gboolean succeeded = send(connection, &watched, &failure);
    *stall = end_request(watchdog, error_is(failure, ERROR_CONNECTION));
    return succeeded || error_move(error, &failure);
}

/* After a failed ping the transaction may have been rolled back, so the socket is shut down to keep
 * later statements from running outside it. */
static gpointer ping(gpointer data)
{
    Watchdog *watchdog = data;
    begin_request(watchdog);
    gboolean is_lost = !watchdog->endpoint->driver->ping(watchdog->session);
    if (is_lost)
        shutdown(watchdog->socket, SHUT_RDWR);
    end_request(watchdog, is_lost);
    return end_helper(watchdog, &watchdog->pinger);
}

static gpointer cancel(gpointer data)
{
    Watchdog *watchdog = data;
    watchdog->endpoint->driver->cancel(watchdog->session, watchdog->endpoint);
    return end_helper(watchdog, &watchdog->canceller);
}

/* Checks, which ask the server about the request over a second connection */

typedef struct {
    Watchdog *watchdog;
    guint64 progress; /* the answer is void if the request has made progress since */
    char *activity_sql, *terminate_sql;
} Check;

static void check_clear(Check *check)
{
    g_free(check->activity_sql);
    g_free(check->terminate_sql);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Check, check_clear)

static char *expand(const Watchdog *watchdog, const char *template)
{
    g_autofree char *longest =
        g_strdup_printf("%" G_GUINT64_FORMAT, watchdog->ticks / TICKS_PER_SECOND * 5 / 4 + 2);
    return dialect_get(watchdog->dialect, template)
               ? dialect_expand(watchdog->dialect, template, ABOUT_NOTHING, "process",
                                watchdog->process, "seconds", longest, NULL)
               : NULL;
}

static Check prepare_check(Watchdog *watchdog)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    if (watchdog->is_closed)
        return (Check){0};
    return (Check){watchdog, watchdog->progress, expand(watchdog, "session-activity"),
                   watchdog->process ? expand(watchdog, "session-terminate") : NULL};
}

static gboolean is_current(const Check *check)
{
    const Watchdog *watchdog = check->watchdog;
    return watchdog->is_busy && !watchdog->is_shut && watchdog->progress == check->progress;
}

/* Returns whether the session has stalled. The answer's cells are the server's identity and whether
 * the session is active. A server that rejects the query is assumed to be working. */
static gboolean record_answer(const Check *check, const GPtrArray *rows, const GError *failure)
{
    Watchdog *watchdog = check->watchdog;
    Silence *silence = &watchdog->silence;
    const Row *row = rows->len > 0 ? rows->pdata[0] : NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    if (!is_current(check) || error_is(failure, ERROR_CONNECTION) ||
        (row && g_strcmp0(row->cells[0].data, watchdog->instance) != 0))
        return FALSE;
    if (row && g_strcmp0(row->cells[1].data, "0") == 0)
        return ++silence->idle_answers >= IDLE_ANSWERS;
    silence->unconfirmed = silence->idle_answers = 0;
    return FALSE;
}

static void set_check_socket(Watchdog *watchdog, int socket)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    if (watchdog->check_socket >= 0)
        close(watchdog->check_socket);
    watchdog->check_socket = socket >= 0 ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
    watchdog->silence.unanswered = 0;
}

static void ask_server(const Check *check, gpointer second_session)
{
    Watchdog *watchdog = check->watchdog;
    const Driver *driver = watchdog->endpoint->driver;
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    g_autoptr(GError) failure = NULL;
    set_check_socket(watchdog, driver->socket(second_session));
    driver->run(second_session,
                &(Request){.sql = check->activity_sql, .on_row = driver_keep_row, .data = rows},
                &failure);
    if (record_answer(check, rows, failure)) {
        if (check->terminate_sql)
            driver->run(second_session, &(Request){.sql = check->terminate_sql}, NULL);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
        shut_down(watchdog, STALL_SESSION);
    }
    set_check_socket(watchdog, -1);
}

/* A login that fails at once was refused, as by a connection limit, which shows that the server is
 * alive. One that fails later has timed out. */
static gpointer check_on_server(gpointer data)
{
    Watchdog *watchdog = data;
    const Driver *driver = watchdog->endpoint->driver;
    g_auto(Check) check = prepare_check(watchdog);
    gint64 start = g_get_monotonic_time();
    gpointer second_session =
        check.activity_sql ? driver->open(watchdog->endpoint, FALSE, NULL) : NULL;
    if (second_session) {
        ask_server(&check, second_session);
        driver->close(second_session);
    } else if (g_get_monotonic_time() - start < G_USEC_PER_SEC) {
        set_check_socket(watchdog, -1);
    }
    return end_helper(watchdog, &watchdog->checker);
}

/* The timer */

static gboolean has_made_progress(Watchdog *watchdog)
{
    guint rows = atomic_load_explicit(&watchdog->rows, memory_order_relaxed);
    guint64 before = watchdog->progress;
    watchdog->progress = watchdog->requests + rows + socket_count_traffic(watchdog->socket);
    return watchdog->progress != before || rows % 2 == 1;
}

static void watch_request(Watchdog *watchdog)
{
    Silence *silence = &watchdog->silence;
    if (has_made_progress(watchdog) ||
        (watchdog->dialect && !dialect_get(watchdog->dialect, "session-activity"))) {
        *silence = (Silence){0};
        return;
    }
    silence->ticks++;
    silence->unconfirmed++;
    silence->unanswered += watchdog->check_socket < 0; /* a connected check may wait in a pooler */
    if (silence->unanswered >= watchdog->timeout ||
        silence->unconfirmed >= watchdog->timeout * UNCONFIRMED_TIMEOUTS)
        shut_down(watchdog, STALL_SERVER);
    else if (watchdog->dialect && silence->ticks % (watchdog->timeout / CHECKS_PER_TIMEOUT) == 0)
        start_helper(watchdog, &watchdog->checker, check_on_server);
}

/* A cancellation that arrives before its query has no effect, so it is repeated on every tick. */
static void stop_request(Watchdog *watchdog)
{
    if (++watchdog->interrupted_ticks > CANCEL_TICKS)
        shut_down(watchdog, STALL_NONE);
    else
        start_helper(watchdog, &watchdog->canceller, cancel);
}

static gpointer run_timer(gpointer data)
{
    Watchdog *watchdog = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    for (; !watchdog->is_closed && !watchdog->is_shut; wait_a_tick(watchdog)) {
        watchdog->ticks++;
        if (watchdog->is_busy)
            (interrupt_check_for(watchdog->server, NULL) ? watch_request : stop_request)(watchdog);
        else if (watchdog->writable && watchdog->ticks >= watchdog->timeout / CHECKS_PER_TIMEOUT)
            start_helper(watchdog, &watchdog->pinger, ping);
    }
    return NULL;
}

/* Opening and closing */

static gpointer open_session(gpointer data)
{
    Watchdog *watchdog = data;
    const Driver *driver = watchdog->endpoint->driver;
    watchdog->session = driver->open(watchdog->endpoint, watchdog->writable, &watchdog->failure);
    if (watchdog->session)
        watchdog->socket = fcntl(driver->socket(watchdog->session), F_DUPFD_CLOEXEC, 0);
    return end_helper(watchdog, &watchdog->opener);
}

Watchdog *watchdog_open(const Server *server, gboolean writable, GError **error)
{
    g_autoptr(Watchdog) watchdog = g_atomic_rc_box_new0(Watchdog);
    watchdog->endpoint = endpoint_share(server->endpoint);
    watchdog->server = server;
    watchdog->writable = writable;
    watchdog->timeout = (guint64)server->stall_seconds * TICKS_PER_SECOND;
    watchdog->socket = watchdog->check_socket = -1;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    start_helper(watchdog, &watchdog->opener, open_session);
    while (watchdog->opener.is_running && interrupt_check_for(server, error) &&
           server_check_reachable(server, error))
        wait_a_tick(watchdog);
    release_helper(&watchdog->opener);
    if (watchdog->opener.is_running)
        return NULL;
    if (!watchdog->session) {
        error_move(error, &watchdog->failure);
        return NULL;
    }
    watchdog->timer = g_thread_new("timer", run_timer, watchdog);
    return g_steal_pointer(&watchdog);
}

gpointer watchdog_session(const Watchdog *watchdog)
{
    return watchdog->session;
}

void watchdog_identify(Watchdog *watchdog, const Dialect *dialect, const char *instance,
                       const char *process)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    watchdog->dialect = dialect;
    watchdog->instance = g_strdup(instance);
    watchdog->process = g_strdup(process);
}

static gboolean has_helpers(const Watchdog *watchdog)
{
    return watchdog->checker.is_running || watchdog->canceller.is_running ||
           watchdog->pinger.is_running;
}

/* Helpers get a second to finish, so that none is inside a client library when the process exits. A
 * stuck helper closes the session later, so the socket is shut down for the server to notice
 * now. */
void watchdog_close(Watchdog *watchdog)
{
    g_mutex_lock(&watchdog->lock);
    watchdog->is_closed = TRUE;
    g_cond_broadcast(&watchdog->changed);
    for (guint i = 0;
         i < TICKS_PER_SECOND && has_helpers(watchdog) && watchdog->stall != STALL_SERVER; i++)
        wait_a_tick(watchdog);
    if (has_helpers(watchdog))
        shut_down(watchdog, STALL_NONE);
    release_helper(&watchdog->checker);
    release_helper(&watchdog->canceller);
    release_helper(&watchdog->pinger);
    g_mutex_unlock(&watchdog->lock);
    g_thread_join(watchdog->timer);
    watchdog_unref(watchdog);
}
