#include "replica/source-lock.h"

#include "db/interrupt.h"
#include "util/error.h"

enum {
    ACQUIRE_MICROSECONDS = 900000, /* for the locks and the barrier */
};

struct SourceLock {
    Replica *replica;
    Connection source;
    gboolean is_held;
    gint64 deadline; /* the lock is not renewed after this monotonic time */
};

SourceLock *source_lock_new(Replica *replica)
{
    SourceLock *lock = g_new(SourceLock, 1);
    *lock = (SourceLock){
        .replica = replica,
        .source = {.server = replica_connections(replica)->side[SOURCE].server,
                   .manual_throttle = TRUE},
    };
    return lock;
}

void source_lock_free(SourceLock *lock)
{
    connection_close(&lock->source);
    g_free(lock);
}

Replica *source_lock_replica(const SourceLock *lock)
{
    return lock->replica;
}

gboolean source_lock_test_barrier(SourceLock *lock, gboolean *is_quick, GError **error)
{
    gboolean is_lagging = FALSE;
    if (!replica_is_mutual(lock->replica)) {
        gboolean is_known = replica_is_lagging(lock->replica, &is_lagging, error);
        *is_quick = !is_lagging;
        return is_known;
    }
    gint64 start = g_get_monotonic_time();
    gboolean passed = replica_catch_up(lock->replica, error);
    *is_quick = g_get_monotonic_time() - start < QUICK_BARRIER_MICROSECONDS;
    return passed;
}

static gboolean run_template(SourceLock *lock, const char *template, GError **error)
{
    g_autofree char *sql =
        dialect_expand(connection_dialect(&lock->source), template, ABOUT_NOTHING, NULL);
    return connection_run_each(&lock->source, sql, error);
}

/* Taking the lock */

/* Where the engine has row versions, the target is read both before and under the lock, which shows
 * whether a row was written in between. */
static gboolean read_target(SourceLock *lock, GArray *rows, gboolean only_if_versioned,
                            GError **error)
{
    Connection *target = &replica_connections(lock->replica)->side[TARGET];
    gboolean is_versioned = dialect_get(connection_dialect(target), "select-versioned") != NULL;
    RowReadQuery query = {.template = is_versioned ? "select-versioned" : "select",
                          .has_version = is_versioned};
    return (only_if_versioned && !is_versioned) ||
           (connection_open(target, error) && row_read_run(rows, target, query, error));
}

/* In a cluster or in two-way replication, the source's locks do not stop writes on other nodes, so
 * the target may be ahead. When such a write reaches the source, it either waits for the locks or
 * breaks them. So this passes a reverse barrier, and checks that the source's rows are
 * unchanged. */
static gboolean check_source_is_current(SourceLock *lock, const GArray *rows, GError **error)
{
    Connection *source = &replica_connections(lock->replica)->side[SOURCE];
    g_autoptr(GArray) again = row_read_new();
    gboolean is_current = FALSE;
    for (guint i = 0; i < rows->len; i++)
        row_read_add(again, g_array_index(rows, RowPair, i).change);
    if (!replica_try_barrier(lock->replica, SOURCE, lock->deadline, &is_current, error) ||
        !row_read_run(again, source, (RowReadQuery){.template = "select"}, error))
        return FALSE;
    for (guint i = 0; i < rows->len; i++)
        is_current &= row_pairs_agree(&g_array_index(rows, RowPair, i),
                                      &g_array_index(again, RowPair, i), SOURCE);
    return is_current || error_set(error, ERROR_LOCK_LOST, "the source is behind the target");
}

/* Several keys are locked with NOWAIT. Waiting for one while others are locked could cause a
 * deadlock, with the application as its victim. */
static gboolean lock_rows(SourceLock *lock, GArray *rows, GError **error)
{
    RowReadQuery query = {.template = rows->len > 1 ? "select-held-at-once" : "select-held",
                          .deadline = lock->deadline};
    return run_template(lock, "hold-begin", error) &&
           row_read_run(rows, &lock->source, query, error);
}

static gboolean lock_and_read(SourceLock *lock, GArray *rows, GError **error)
{
    gint64 deadline = lock->deadline;
    gboolean passed = FALSE;
    if (!lock_rows(lock, rows, error) ||
        !replica_try_barrier(lock->replica, TARGET, deadline, &passed, error))
        return FALSE;
    if (!passed || g_get_monotonic_time() > deadline)
        return error_set(error, ERROR_LOCK_LOST, "the replica took too long to catch up");
    return run_template(lock, "hold-renew", error) && read_target(lock, rows, FALSE, error) &&
           (!replica_is_mutual(lock->replica) || check_source_is_current(lock, rows, error));
}

static gboolean hold(SourceLock *lock, GArray *rows,
                     gboolean (*take)(SourceLock *lock, GArray *rows, GError **error),
                     GError **error)
{
    g_autoptr(GError) failure = NULL;
    lock->deadline = g_get_monotonic_time() + ACQUIRE_MICROSECONDS;
    lock->is_held = TRUE;
    if (take(lock, rows, &failure))
        return TRUE;

    /* The source's timeouts show up as a query that fails after the deadline, or as a lost
     * connection. */
    if (error_is(failure, ERROR_CONTENTION) || !lock->source.session ||
        (error_is(failure, ERROR_QUERY) && g_get_monotonic_time() >= lock->deadline))
        failure->code = ERROR_LOCK_LOST;
    source_lock_release(lock, NULL);
    return interrupt_check(error) && error_move(error, &failure);
}

gboolean source_lock_take(SourceLock *lock, GArray *rows, GError **error)
{
    return connection_open(&lock->source, error) && read_target(lock, rows, TRUE, error) &&
           hold(lock, rows, lock_and_read, error);
}

/* The renewal gives the transaction that held the rows before a moment to publish its position. */
gboolean source_lock_read(SourceLock *lock, GArray *rows, GError **error)
{
    return connection_open(&lock->source, error) && hold(lock, rows, lock_rows, error) &&
           run_template(lock, "hold-renew", error);
}

gboolean source_lock_covers(const RowPair *row_pair)
{
    return row_pair->held[SOURCE] > 0 || !row_pair->was_rewritten;
}

/* If the source accepts the statement, the transaction and its locks have lasted until now. */
gboolean source_lock_release(SourceLock *lock, GError **error)
{
    gboolean has_lasted = lock->is_held && run_template(lock, "hold-end", NULL);
    if (lock->is_held && !has_lasted)
        connection_close(&lock->source);
    lock->is_held = FALSE;
    return has_lasted || (interrupt_check(error) &&
                          error_set(error, ERROR_LOCK_LOST, "the rows took too long to write"));
}

/* Fails with ERROR_LOCK_LOST unless the lock has lasted until now, and releases it if its time is
 * up.
 */
static gboolean confirm(gpointer data, G_GNUC_UNUSED const PendingCommit *commit, GError **error)
{
    SourceLock *lock = data;
    if (!lock->is_held || g_get_monotonic_time() > lock->deadline)
        return source_lock_release(lock, error);
    if (run_template(lock, "hold-renew", NULL))
        return TRUE;
    connection_close(&lock->source);
    return source_lock_release(lock, error);
}

void source_lock_attach(SourceLock *lock, Repair *repair)
{
    repair->source_lock = lock;
    repair->hooks[HOOK_SOURCE_LOCK] = (CommitHooks){confirm, NULL, lock};
}

gboolean source_lock_check_table(SourceLock *lock, const TablePair *pair, GError **error)
{
    const Dialect *dialect = connection_dialect(&lock->source);
    g_autofree char *sql = dialect_expand(dialect, "select-held", ABOUT_TABLE(pair->side[SOURCE]),
                                          "list", "1", "where", "1 = 0", NULL);
    g_autoptr(GError) failure = NULL;
    if (!connection_open(&lock->source, error))
        return FALSE;
    lock->is_held = TRUE;
    if (run_template(lock, "hold-begin", &failure))
        connection_query(&lock->source, sql, NULL, NULL, &failure);
    source_lock_release(lock, NULL);
    if (!error_is(failure, ERROR_DENIED))
        return interrupt_check(error); /* other trouble is met again, and tried again, later */
    error_prefix(&failure, "cannot lock rows of the source's \"%s\"", pair->name);
    error_set_hint(&failure, "%s", dialect_get(dialect, "select-held-grant"));
    return error_move(error, &failure);
}
