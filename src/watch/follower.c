#include "watch/follower.h"

#include "changelog/log-set.h"
#include "util/error.h"
#include "watch/wakeup.h"

enum {
    WAIT_MILLISECONDS = 25,  /* bounds the time that the thread takes to notice a mark */
    IDLE_MILLISECONDS = 500, /* between two reads of a quiet log, each of which may send a query */
    RETRY_MILLISECONDS = 500,
    INBOX_BYTES = 16 << 20,
    BACKLOG_BYTES = 1 << 30
};

struct Follower {
    Server *server;
    gboolean hides_values;
    LogSet *log; /* the thread's while that runs; NULL if it is not open */
    char *lack;
    gboolean is_blocked; /* a long transaction has kept the log from being opened */
    Arrivals *arrivals;
    GThread *thread;
    gboolean has_events; /* the thread's latest read has delivered some */

    GMutex lock;   /* protects the fields below */
    GCond changed; /* a mark is wanted, or the thread must stop */
    gboolean must_stop;
    Inbox *inbox;
    GError *failure;
    guint64 wanted_mark, passed_mark; /* marks are numbered from 1 */
};

Follower *follower_new(Server *server, gboolean hides_values, Arrivals *arrivals)
{
    Follower *follower = g_new0(Follower, 1);
    follower->server = server;
    follower->hides_values = hides_values;
    follower->arrivals = arrivals;
    follower->inbox = inbox_new(server->side, INBOX_BYTES);
    g_mutex_init(&follower->lock);
    g_cond_init(&follower->changed);
    return follower;
}

void follower_free(Follower *follower)
{
    follower_stop(follower);
    g_clear_pointer(&follower->log, log_set_close);
    g_free(follower->lack);
    inbox_free(follower->inbox);
    g_clear_error(&follower->failure);
    g_mutex_clear(&follower->lock);
    g_cond_clear(&follower->changed);
    g_free(follower);
}

/* The thread */

static gboolean take_event(const LogEvent *event, gpointer data, G_GNUC_UNUSED GError **error)
{
    Follower *follower = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    inbox_add(follower->inbox, event);
    if (follower->arrivals)
        arrivals_add(follower->arrivals, follower->server->side, event, g_get_monotonic_time());
    follower->has_events = TRUE;
    return TRUE;
}

static void wait_after_failure(Follower *follower, GError *failure)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    error_prefix(&failure, "cannot read the %s's change log", server_name(follower->server));
    g_clear_error(&follower->failure);
    follower->failure = failure;
    wakeup_send();
    gint64 until = g_get_monotonic_time() + MILLISECONDS(RETRY_MILLISECONDS);
    while (!follower->must_stop && g_cond_wait_until(&follower->changed, &follower->lock, until))
        continue;
}

static void wait_while_idle(Follower *follower)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    gint64 until = g_get_monotonic_time() + MILLISECONDS(IDLE_MILLISECONDS);
    while (!follower->must_stop && follower->wanted_mark == follower->passed_mark &&
           g_cond_wait_until(&follower->changed, &follower->lock, until))
        continue;
}

/* Reads one batch. `*mark` is the mark that is set in the log and not yet passed, or 0. A log that
 * has lost its position cannot be marked until it has been read again. */
static gboolean read_batch(Follower *follower, guint64 *mark, GError **error)
{
    g_mutex_lock(&follower->lock);
    guint64 wanted = follower->wanted_mark;
    gboolean must_mark = wanted > MAX(follower->passed_mark, *mark) && !follower->failure;
    g_mutex_unlock(&follower->lock);
    if (must_mark)
        *mark = wanted;
    if ((must_mark && !log_set_mark_end(follower->log, error)) ||
        !log_set_read(follower->log, must_mark ? 0 : WAIT_MILLISECONDS, take_event, follower,
                      error))
        return FALSE;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    g_clear_error(&follower->failure);
    if (*mark && log_set_has_passed_mark(follower->log)) {
        follower->passed_mark = *mark;
        *mark = 0;
        wakeup_send();
    }
    return TRUE;
}

static gboolean must_stop(Follower *follower)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    return follower->must_stop;
}

/* Tests set TABLEMEND_BACKLOG_BYTES. */
static guint64 find_backlog_limit(void)
{
    const char *forced = g_getenv("TABLEMEND_BACKLOG_BYTES");
    return forced ? g_ascii_strtoull(forced, NULL, 10) : BACKLOG_BYTES;
}

static gpointer follow(gpointer data)
{
    Follower *follower = data;
    for (guint64 mark = 0; !must_stop(follower);) {
        GError *failure = NULL;
        follower->has_events = FALSE;
        gboolean is_read = read_batch(follower, &mark, &failure);
        if (is_read && log_set_get_backlog(follower->log) > find_backlog_limit()) {
            log_set_skip(follower->log, CANNOT_KEEP_UP);
            mark = 0;
            is_read = log_set_read(follower->log, 0, take_event, follower, &failure);
        }
        if (!is_read) {
            mark = 0;
            wait_after_failure(follower, failure);
        } else if (!follower->has_events && log_set_get_backlog(follower->log) == 0) {
            wait_while_idle(follower);
        }
    }
    return NULL;
}

/* The main thread */

void follower_start(Follower *follower)
{
    follower->must_stop = FALSE;
    if (follower->log)
        follower->thread = g_thread_new("follower", follow, follower);
}

void follower_stop(Follower *follower)
{
    g_mutex_lock(&follower->lock);
    follower->must_stop = TRUE;
    g_cond_signal(&follower->changed);
    g_mutex_unlock(&follower->lock);
    if (follower->thread)
        g_thread_join(g_steal_pointer(&follower->thread));
}

static void open_log(Follower *follower, const GPtrArray *pairs)
{
    while (!follower->is_blocked || !wakeup_is_gate_requested()) {
        follower->log = log_set_open(follower->server, pairs, &follower->lack, &follower->failure);
        follower->is_blocked = error_is(follower->failure, ERROR_CONTENTION);
        if (!follower->is_blocked)
            return;
        g_clear_error(&follower->failure);
        g_message("waiting for a long transaction on the %s to end, to start its change log",
                  server_name(follower->server));
    }
    follower->lack = g_strdup("a long transaction keeps it from starting");
}

/* A log that has failed is opened anew, because its server may have come back without one. It will
 * not show the DDL since the pairs were made, so the catalogs must be read again. */
gboolean follower_set_pairs(Follower *follower, const GPtrArray *pairs, GError **error)
{
    if (follower->hides_values) {
        g_free(follower->lack);
        follower->lack = g_strdup("it would carry the real values of masked or omitted columns");
        return TRUE;
    }
    gboolean was_open = follower->log != NULL;
    if (was_open && !follower->failure && log_set_set_pairs(follower->log, pairs, NULL))
        return TRUE;
    g_clear_pointer(&follower->log, log_set_close);
    g_clear_pointer(&follower->lack, g_free);
    g_clear_error(&follower->failure);
    open_log(follower, pairs);
    if (was_open || follower->log)
        inbox_add(follower->inbox, &(LogEvent){.kind = LOG_EVENT_RESCAN,
                                               .reason = "the change log was interrupted",
                                               .may_be_redefined = TRUE});
    if (!follower->failure)
        return TRUE;
    error_prefix(&follower->failure, "cannot open the %s's change log",
                 server_name(follower->server));
    g_propagate_error(error, g_error_copy(follower->failure));
    return FALSE;
}

const char *follower_get_lack(const Follower *follower)
{
    return follower->lack;
}

const char *follower_explain_omission(const Follower *follower, const TablePair *pair)
{
    return follower->log ? log_set_explain_omission(follower->log, pair) : NULL;
}

Inbox *follower_take(Follower *follower, GError **failure)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    Inbox *inbox = follower->inbox;
    follower->inbox = inbox_new(inbox->side, INBOX_BYTES);
    if (follower->failure)
        g_propagate_error(failure, g_error_copy(follower->failure));
    return inbox;
}

void follower_mark_end(Follower *follower)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    follower->wanted_mark++;
    g_cond_signal(&follower->changed);
}

gboolean follower_has_passed_mark(Follower *follower, GError **failure)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
    if (follower->failure)
        g_propagate_error(failure, g_error_copy(follower->failure));
    return !follower->failure && (follower->lack || follower->passed_mark == follower->wanted_mark);
}
