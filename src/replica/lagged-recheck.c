#include "replica/lagged-recheck.h"

#include "replica/history-recheck.h"
#include "replica/history.h"
#include "replica/observation.h"

enum {
    ROUNDS = 4,

    /* A delayed replica moves once a second, so the reads after the barrier take longer. */
    CONFIRMING_MICROSECONDS = 1100000,
    CONFIRMING_READS = 4,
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

/* A series of reads around one barrier */

typedef struct {
    const Rechecker *rechecker;
    ObservationStep step;
    Spool *next;
} Read;

static gboolean observe_batch(OpenKeys *keys, GPtrArray *changes, gpointer data, GError **error)
{
    const Read *read = data;
    g_autoptr(GArray) rows = read_both_sides(read->rechecker, changes, error);
    for (guint i = 0; rows && i < rows->len; i++) {
        g_autoptr(Change) change = NULL;
        ObservationResult result =
            observation_judge(&read->step, &g_array_index(rows, RowPair, i), &change);
        if (result == OBSERVED_UNDECIDABLE)
            open_keys_give_up(keys, change);
        if ((result == OBSERVED_DIFFERENT && !open_keys_confirm(keys, change, error)) ||
            (result == OBSERVED_OPEN && !open_keys_keep(keys, change, read->next, error)))
            return FALSE;
    }
    return rows != NULL;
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

static gboolean observe(const Round *round, const GPtrArray *tables, GError **error)
{
    Replica *replica = round->rechecker->replica;
    ObservationStep step = {.is_first = TRUE,
                            .has_statements = round->has_statements,
                            .has_history = round->has_history};
    g_autoptr(Barrier) barrier = NULL;
    g_autoptr(Spool) open = NULL;
    gint64 passed_at = 0;
    while (open_keys_total(tables) > 0) {
        gint64 began = g_get_monotonic_time();
        step.is_last =
            step.after_barrier >= CONFIRMING_READS && began - passed_at > CONFIRMING_MICROSECONDS;
        g_autoptr(Spool) next = step.is_last ? NULL : spool_new(error);
        Read read = {round->rechecker, step, step.is_last ? round->next : next};
        if (!read.next ||
            !open_keys_visit_all(tables, open ? open : round->open, observe_batch, &read, error))
            return FALSE;
        if (step.is_last)
            break;
        g_clear_pointer(&open, spool_free);
        open = g_steal_pointer(&next);

        g_autoptr(GError) failure = NULL;
        gboolean has_passed = step.after_barrier > 0;
        if (step.is_first && !(barrier = barrier_start(replica, &failure)))
            return open_keys_fail(tables, failure, error);
        pause_after_read(replica, began, has_passed);
        if (!has_passed && !barrier_poll(barrier, &has_passed, &failure))
            return open_keys_fail(tables, failure, error);
        if (has_passed && step.after_barrier++ == 0)
            passed_at = g_get_monotonic_time();
        step.is_first = FALSE;
    }
    return TRUE;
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
    if (!replica_has_had_statements(rechecker->replica, &round.has_statements, &failure) ||
        (round.has_statements &&
         !history_is_possible(rechecker->replica, &round.has_history, &failure)))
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
        if (number > 1 && open_keys_total(tables) == before && before <= HISTORY_KEYS)
            break;
    }
    return open_keys_visit_all(tables, round.open, give_up, NULL, error);
}
