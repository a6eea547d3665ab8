#include "replica/lagged-recheck.h"

#include "replica/history-recheck.h"
#include "replica/history.h"
#include "replica/observation.h"
#include "replica/source-writes.h"

enum {
    ROUNDS = 4,

    /* A delayed replica moves once a second, so the reads after the barrier take longer. */
    CONFIRMING_MICROSECONDS = 1100000,
    CONFIRMING_READS = 4,
    SECOND_BARRIER_MICROSECONDS = 1500000, /* after the first one was started */
    PAUSE_MICROSECONDS = 40000,
    PAUSES_PER_DELAY = 250,
};

/* One round reads the keys in `open`, and leaves in `next` those that it cannot decide. */
typedef struct {
    const Rechecker *rechecker;
    gboolean has_statements, has_history;
    gboolean has_overflowed; /* the round before had more keys than its history could take */
    Spool *open, *next;
} Round;

static GArray *read_both_sides(const Rechecker *rechecker, const GPtrArray *changes, GError **error)
{
    ConnectionPair *connections = rechecker->connections;
    g_autoptr(GArray) rows = row_read_new_for(changes);
    return connection_pair_open(connections, error) &&
                   row_read_run(rows, &connections->side[TARGET], (RowReadQuery){0}, error) &&
                   row_read_run(rows, &connections->side[SOURCE], (RowReadQuery){0}, error)
               ? g_steal_pointer(&rows)
               : NULL;
}

static gboolean find_log_format(Round *round, GError **error)
{
    Replica *replica = round->rechecker->replica;
    return round->has_statements ||
           (replica_has_had_statements(replica, &round->has_statements, error) &&
            (!round->has_statements || history_is_possible(replica, &round->has_history, error)));
}

/* The barriers of a series of reads.
 *
 * A replica may pass the first barrier and then stand still halfway through a change that the
 * source has undone between two reads. So a row must also keep its difference while the replica
 * passes a second barrier. That one is started early, so that a steady lag is not waited for twice.
 */

typedef struct {
    Replica *replica;
    Barrier *first, *second;
    gint64 started_at, passed_at; /* of the first */
    guint reads_after;            /* the reads since the first was passed, the next one included */
    gboolean has_passed_second;
} Barriers;

static void barriers_release(Barriers *barriers)
{
    g_clear_pointer(&barriers->first, barrier_free);
    g_clear_pointer(&barriers->second, barrier_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Barriers, barriers_release)

static gboolean start_once(Replica *replica, Barrier **barrier, GError **error)
{
    return *barrier || (*barrier = barrier_start(replica, error));
}

static gboolean poll_first(Barriers *barriers, GError **error)
{
    gboolean has_passed = FALSE;
    if (!barriers->first)
        barriers->started_at = g_get_monotonic_time();
    if (!start_once(barriers->replica, &barriers->first, error) ||
        !barrier_poll(barriers->first, &has_passed, error))
        return FALSE;
    barriers->reads_after = has_passed ? 1 : 0;
    barriers->passed_at = g_get_monotonic_time();
    return barriers->passed_at - barriers->started_at < SECOND_BARRIER_MICROSECONDS ||
           start_once(barriers->replica, &barriers->second, error);
}

/* A second barrier shows nothing if it was passed before the first read that counts. */
static gboolean poll_second(Barriers *barriers, GError **error)
{
    gboolean is_too_early = FALSE;
    if (barriers->reads_after++ == 1 && barriers->second &&
        !barrier_poll(barriers->second, &is_too_early, error))
        return FALSE;
    if (is_too_early)
        g_clear_pointer(&barriers->second, barrier_free);
    return barriers->has_passed_second ||
           (start_once(barriers->replica, &barriers->second, error) &&
            barrier_poll(barriers->second, &barriers->has_passed_second, error));
}

static gboolean barriers_advance(Barriers *barriers, GError **error)
{
    return barriers->reads_after == 0 ? poll_first(barriers, error) : poll_second(barriers, error);
}

static gboolean barriers_are_passed(const Barriers *barriers)
{
    return barriers->has_passed_second && barriers->reads_after >= CONFIRMING_READS &&
           g_get_monotonic_time() - barriers->passed_at > CONFIRMING_MICROSECONDS;
}

/* A series of reads */

typedef struct {
    Round *round;
    SourceWrites *writes;
    ObservationStep step;
    Spool *next;
} Read;

/* The log is read after the rows, so that it has every change that they may show. */
static gboolean update_from_log(Read *read, GError **error)
{
    Round *round = read->round;
    if (!read->step.is_first && !source_writes_update(read->writes, error))
        return FALSE;
    if (read->step.after_barrier > 0 && !find_log_format(round, error))
        return FALSE;
    read->step.has_statements = round->has_statements;
    read->step.has_history = round->has_history;
    return TRUE;
}

static gboolean observe_batch(OpenKeys *keys, GPtrArray *changes, gpointer data, GError **error)
{
    Read *read = data;
    g_autoptr(GArray) rows = read_both_sides(read->round->rechecker, changes, error);
    if (!rows || !update_from_log(read, error))
        return FALSE;
    for (guint i = 0; i < rows->len; i++) {
        g_autoptr(Change) change = NULL;
        if (read->step.is_first)
            source_writes_follow(read->writes, changes->pdata[i]);
        ObservationResult result =
            observation_judge(&read->step, &g_array_index(rows, RowPair, i), &change);
        if (result == OBSERVED_DIFFERENT && source_writes_explain(read->writes, change))
            result = OBSERVED_OPEN;
        if (result == OBSERVED_UNDECIDABLE)
            open_keys_give_up(keys, change);
        if ((result == OBSERVED_DIFFERENT && !open_keys_confirm(keys, change, error)) ||
            (result == OBSERVED_OPEN && !open_keys_keep(keys, change, read->next, error)))
            return FALSE;
    }
    return TRUE;
}

/* The servers get at least as much rest as work. The pause varies, so that the reads cannot keep in
 * step with a writer. */
static void pause_after_read(const Replica *replica, gint64 began, gboolean is_confirming)
{
    gint64 pause = is_confirming ? 0
                                 : MAX(g_get_monotonic_time() - began,
                                       replica_delay(replica) / PAUSES_PER_DELAY);
    pause = MAX(pause, PAUSE_MICROSECONDS);
    g_usleep((gulong)((double)pause * g_random_double_range(0.5, 1.5)));
}

static SourceWrites *follow_writes(Replica *replica, const GPtrArray *tables, GError **error)
{
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    for (guint i = 0; i < tables->len; i++) {
        const OpenKeys *keys = tables->pdata[i];
        if (keys->count > 0)
            g_ptr_array_add(pairs, (gpointer)keys->table->pair);
    }
    return source_writes_open(replica, pairs, error);
}

static gboolean observe(Round *round, const GPtrArray *tables, GError **error)
{
    if (open_keys_total(tables) == 0)
        return TRUE;
    g_auto(Barriers) barriers = {.replica = round->rechecker->replica};
    g_autoptr(SourceWrites) writes = follow_writes(barriers.replica, tables, error);
    g_autoptr(Spool) open = NULL;
    while (writes && open_keys_total(tables) > 0) {
        gint64 began = g_get_monotonic_time();
        ObservationStep step = {.is_first = !open,
                                .is_last = barriers_are_passed(&barriers),
                                .after_barrier = barriers.reads_after};
        g_autoptr(Spool) next = step.is_last ? NULL : spool_new(error);
        Read read = {round, writes, step, step.is_last ? round->next : next};
        if (!read.next ||
            !open_keys_visit_all(tables, open ? open : round->open, observe_batch, &read, error))
            return FALSE;
        if (step.is_last)
            break;
        g_clear_pointer(&open, spool_free);
        open = g_steal_pointer(&next);

        g_autoptr(GError) failure = NULL;
        if (open_keys_total(tables) > 0 && !barriers_advance(&barriers, &failure))
            return open_keys_fail(tables, failure, error);
        pause_after_read(barriers.replica, began,
                         step.after_barrier > 0 && step.after_barrier < CONFIRMING_READS);
    }
    return writes != NULL;
}

/* Rounds */

static gboolean drop_mended(OpenKeys *keys, GPtrArray *changes, gpointer data, GError **error)
{
    const Round *round = data;
    g_autoptr(GArray) rows = read_both_sides(round->rechecker, changes, error);
    for (guint i = 0; rows && i < rows->len; i++)
        if (!observation_is_mended(&g_array_index(rows, RowPair, i), round->has_statements) &&
            !open_keys_keep(keys, changes->pdata[i], round->next, error))
            return FALSE;
    return rows != NULL;
}

static gboolean give_up(OpenKeys *keys, GPtrArray *changes, G_GNUC_UNUSED gpointer data,
                        G_GNUC_UNUSED GError **error)
{
    for (guint i = 0; i < changes->len; i++)
        open_keys_give_up(keys, changes->pdata[i]);
    return TRUE;
}

/* If the keys are too many for a history, a series of reads first decides those that hold still. */
static gboolean run_round(Round *round, const GPtrArray *tables, guint number, GError **error)
{
    g_autoptr(GPtrArray) observed = g_ptr_array_new();
    g_autoptr(GPtrArray) sampled = g_ptr_array_new();
    gboolean fits = !round->has_overflowed && open_keys_total(tables) <= HISTORY_KEYS;
    gboolean uses_history = round->has_history && (fits || number > 2);
    for (guint i = 0; i < tables->len; i++) {
        OpenKeys *keys = tables->pdata[i];
        g_ptr_array_add(uses_history && !keys->table->pair->keyless ? sampled : observed, keys);
    }
    return observe(round, observed, error) &&
           history_recheck(round->rechecker, sampled, round->open, round->next,
                           &round->has_overflowed, error);
}

gboolean lagged_recheck(const Rechecker *rechecker, const GPtrArray *tables, Spool *earlier,
                        gboolean is_verification, GError **error)
{
    Round round = {.rechecker = rechecker, .open = earlier};
    g_autoptr(Spool) open = NULL;
    g_autoptr(GError) failure = NULL;
    if (open_keys_total(tables) == 0)
        return TRUE;
    if (!find_log_format(&round, &failure))
        return open_keys_fail(tables, failure, error);

    for (guint number = is_verification ? 0 : 1; number <= ROUNDS && open_keys_total(tables) > 0;
         number++) {
        guint64 before = open_keys_total(tables);
        g_autoptr(Spool) next = round.next = spool_new(error);
        if (!next ||
            !(number == 0 ? open_keys_visit_all(tables, round.open, drop_mended, &round, error)
                          : run_round(&round, tables, number, error)))
            return FALSE;
        g_clear_pointer(&open, spool_free);
        round.open = open = g_steal_pointer(&next);
        /* A history can miss a busy row by chance, so a repair uses all of its rounds. */
        gboolean may_succeed = before > HISTORY_KEYS || (round.has_history && rechecker->lock);
        if (number > 1 && open_keys_total(tables) == before && !may_succeed)
            break;
    }
    return open_keys_visit_all(tables, round.open, give_up, NULL, error);
}
