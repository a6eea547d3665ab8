#include "replica/history.h"

#include "replica/gtid.h"
#include "sql/clause.h"

/* A delayed replica applies a second's transactions at once, and then rests. So the samples have to
 * span two such rests, and more if they may miss some versions of a row. */
enum {
    QUIET_MICROSECONDS = 2100000,
    BUSY_MICROSECONDS = 3200000,
    FEWEST_SAMPLES = 12,
    SHORTEST_PAUSE_MICROSECONDS = 500,
    LONGEST_PAUSE_MICROSECONDS = 16000,
    SETTLE_MICROSECONDS = 2000,
    LAST_REST_MICROSECONDS = 200000,
};

typedef struct {
    GArray *spans;        /* HistorySpan, in order */
    gboolean has_changed; /* since the last span, which therefore cannot be extended */
    guint misses;         /* consecutive samples during which the row changed */
    HistorySpan lasting;  /* see history_find_lasting(); `held` is 0 once the row was absent */
} KeyHistory;

struct History {
    Replica *replica;
    KeyHistory *keys;
    guint count;
    gsize bytes;
    guint changes; /* how often a row was seen to change */

    char *reference; /* the first position, as text */
    guint64 first, last;
    GArray *sampled; /* guint64: the positions of the samples of all keys, in order */
    gint64 duration; /* of the sampling */

    guint64 applied;
    gint64 applied_since;
};

static void span_clear(gpointer span)
{
    row_free(((HistorySpan *)span)->row);
}

void history_free(History *history)
{
    for (guint i = 0; i < history->count; i++) {
        g_array_unref(history->keys[i].spans);
        span_clear(&history->keys[i].lasting);
    }
    g_free(history->keys);
    g_array_unref(history->sampled);
    g_free(history->reference);
    g_free(history);
}

/* Positions */

/* Sets `*text` to the side's GTIDs, or to NULL if it has none that can be ordered. */
static gboolean read_gtids(Replica *replica, Side side, char **text, GError **error)
{
    Connection *connection = &replica_connections(replica)->side[side];
    const char *template = side == SOURCE ? "primary-gtids" : "replica-gtids";
    g_autoptr(Row) row = NULL;
    *text = NULL;
    if (!dialect_get(connection_dialect(connection), template))
        return TRUE;
    g_autofree char *sql =
        dialect_expand(connection_dialect(connection), template, ABOUT_NOTHING, NULL);
    if (!connection_open(connection, error) || !connection_query_row(connection, sql, &row, error))
        return FALSE;
    *text = row && row->cells[0].length > 0 ? value_dup_text(&row->cells[0]) : NULL;
    return TRUE;
}

gboolean history_is_possible(Replica *replica, gboolean *answer, GError **error)
{
    *answer = TRUE;
    FOR_EACH_SIDE (side) {
        g_autofree char *text = NULL;
        if (!read_gtids(replica, side, &text, error))
            return FALSE;
        *answer &= text != NULL;
    }
    return TRUE;
}

static gboolean read_position(History *history, Side side, guint64 *position, GError **error)
{
    g_autofree char *text = NULL;
    if (!read_gtids(history->replica, side, &text, error))
        return FALSE;
    if (!text)
        return error_set(error, ERROR_QUERY, "the %s no longer has GTIDs", side_name(side));
    if (!history->reference) {
        history->reference = g_strdup(text);
        history->first = gtid_count(text, text);
    }
    *position = gtid_count(text, history->reference);
    return TRUE;
}

/* Sampling the source */

static void add_sample(History *history, KeyHistory *key, const RowPair *rows, guint64 position)
{
    HistorySpan *last =
        key->spans->len > 0 ? &g_array_index(key->spans, HistorySpan, key->spans->len - 1) : NULL;
    RowPair before = last ? history_pair_with(last, rows) : *rows;
    gboolean is_same = row_pairs_agree(&before, rows, SOURCE);
    history->changes += is_same ? 0 : 1;
    if (last && is_same && !key->has_changed) {
        last->to = position;
        return;
    }
    HistorySpan span = {position, position, rows->held[SOURCE], row_copy(rows->row[SOURCE])};
    g_array_append_val(key->spans, span);
    history->bytes += sizeof span + (span.row ? span.row->size : 0);
    key->has_changed = FALSE;
}

typedef struct {
    History *history;
    SourceLock *lock;
    Connection dirty;                /* reads uncommitted rows */
    GArray *committed, *uncommitted; /* a RowPair for each key */
} Sampler;

static void sampler_release(Sampler *sampler)
{
    connection_close(&sampler->dirty);
    g_array_unref(sampler->committed);
    g_array_unref(sampler->uncommitted);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sampler, sampler_release)

/* A transaction gets its position before other sessions see its rows. So the rows are read before
 * the position, and again after it with the uncommitted changes. A row that is the same in both
 * reads had that value at the position. */
static gboolean sample_all(Sampler *sampler, GError **error)
{
    History *history = sampler->history;
    Connection *source = &replica_connections(history->replica)->side[SOURCE];
    if (!row_read_run(sampler->committed, source, (RowReadQuery){0}, error) ||
        !read_position(history, SOURCE, &history->last, error) ||
        !row_read_run(sampler->uncommitted, &sampler->dirty, (RowReadQuery){0}, error))
        return FALSE;
    g_array_append_val(history->sampled, history->last);
    for (guint i = 0; i < history->count; i++) {
        KeyHistory *key = &history->keys[i];
        const RowPair *rows = &g_array_index(sampler->committed, RowPair, i);
        const RowPair *uncommitted = &g_array_index(sampler->uncommitted, RowPair, i);
        if (rows->held[SOURCE] == 0 || uncommitted->held[SOURCE] == 0)
            key->lasting.held = 0;
        if (row_pairs_agree(rows, uncommitted, SOURCE)) {
            add_sample(history, key, rows, history->last);
            key->misses = 0;
        } else {
            key->has_changed = TRUE;
            key->misses++;
            history->changes++;
        }
    }
    return TRUE;
}

/* Samples under a lock the row that has been missed most often, if any was missed twice. */
static gboolean sample_busiest(Sampler *sampler, GError **error)
{
    History *history = sampler->history;
    guint busiest = 0;
    for (guint i = 0; i < history->count; i++)
        if (history->keys[i].misses > history->keys[busiest].misses)
            busiest = i;
    if (!sampler->lock || history->keys[busiest].misses < 2)
        return TRUE;

    g_autoptr(GArray) rows = row_read_new();
    g_autoptr(GError) failure = NULL;
    row_read_add(rows, g_array_index(sampler->committed, RowPair, busiest).change);
    history->keys[busiest].misses = 1;
    if (source_lock_read(sampler->lock, rows, &failure) &&
        read_position(history, SOURCE, &history->last, &failure) &&
        source_lock_release(sampler->lock, &failure)) {
        add_sample(history, &history->keys[busiest], &g_array_index(rows, RowPair, 0),
                   history->last);
        return TRUE;
    }
    source_lock_release(sampler->lock, NULL);
    if (repair_must_end(failure))
        return error_move(error, &failure);
    g_info("sampling the source without locks: %s", failure->message);
    sampler->lock = NULL;
    return TRUE;
}

static gboolean take_samples(Sampler *sampler, GError **error)
{
    History *history = sampler->history;
    gint64 start = g_get_monotonic_time();
    gulong pause = SHORTEST_PAUSE_MICROSECONDS;
    for (guint samples = 1;; samples++) {
        guint changes = history->changes;
        if (!sample_all(sampler, error) || !sample_busiest(sampler, error))
            return FALSE;
        history->duration = g_get_monotonic_time() - start;
        if (history->bytes > 2 * (gsize)HISTORY_BYTES ||
            (samples >= FEWEST_SAMPLES &&
             history->duration > (history->changes > 0 ? BUSY_MICROSECONDS : QUIET_MICROSECONDS)))
            return TRUE;
        pause = history->changes > changes ? SHORTEST_PAUSE_MICROSECONDS
                                           : MIN(2 * pause, LONGEST_PAUSE_MICROSECONDS);
        g_usleep(pause);
    }
}

History *history_record(Replica *replica, SourceLock *lock, const GPtrArray *changes,
                        GError **error)
{
    g_autoptr(History) history = g_new(History, 1);
    *history = (History){.replica = replica,
                         .keys = g_new0(KeyHistory, changes->len),
                         .count = changes->len,
                         .sampled = g_array_new(FALSE, FALSE, sizeof(guint64))};
    Connection dirty = {.server = replica_connections(replica)->side[SOURCE].server,
                        .manual_throttle = TRUE};
    g_auto(Sampler) sampler = {history, lock, dirty, row_read_new(), row_read_new()};
    for (guint i = 0; i < changes->len; i++) {
        history->keys[i].spans = g_array_new(FALSE, FALSE, sizeof(HistorySpan));
        g_array_set_clear_func(history->keys[i].spans, span_clear);
        history->keys[i].lasting.held = 1;
        row_read_add(sampler.committed, changes->pdata[i]);
        row_read_add(sampler.uncommitted, changes->pdata[i]);
    }
    if (!replica_pace(replica, error) || !connection_open(&sampler.dirty, error) ||
        !connection_execute(&sampler.dirty, "read-uncommitted", error))
        return NULL;
    sampler.dirty.is_replaceable = FALSE;

    g_autoptr(Barrier) start = barrier_start(replica, error);
    if (!start || !take_samples(&sampler, error) || !barrier_finish(start, error))
        return NULL;
    for (guint i = 0; i < changes->len; i++) {
        HistorySpan *lasting = &history->keys[i].lasting;
        Row **row = &g_array_index(sampler.committed, RowPair, i).row[SOURCE];
        *lasting =
            (HistorySpan){history->first, history->last, lasting->held, g_steal_pointer(row)};
    }
    history->applied_since = g_get_monotonic_time();
    return g_steal_pointer(&history);
}

/* Following the replica */

gboolean history_locate_replica(History *history, guint64 *position, GError **error)
{
    if (!read_position(history, TARGET, position, error))
        return FALSE;
    if (*position != history->applied)
        history->applied_since = g_get_monotonic_time();
    history->applied = *position;
    return TRUE;
}

/* The position is read a moment after the lock is granted, as the transaction that held the lock
 * before may not have been counted yet. */
gboolean history_step_replica(History *history, Connection *target, const Change *change,
                              guint64 *position, GError **error)
{
    const Dialect *dialect = connection_dialect(target);
    const Value *key = change->row[change->row[TARGET] ? TARGET : SOURCE]->cells;
    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_keys(where, dialect, change->pair, TARGET, &key, 1);
    g_autofree char *sql =
        dialect_expand(dialect, "lock-again", ABOUT_TABLE(change->pair->side[TARGET]), "list", "1",
                       "where", where->str, "locking", dialect_flag(TRUE), NULL);
    if (!connection_open(target, error) ||
        !connection_run(target, &(Request){.sql = sql, .several = TRUE}, error))
        return FALSE;
    g_usleep(SETTLE_MICROSECONDS);
    return history_locate_replica(history, position, error);
}

gboolean history_is_over(const History *history)
{
    gint64 rest = g_get_monotonic_time() - history->applied_since;
    return history->applied > history->last ||
           rest > (history->applied == history->last ? LAST_REST_MICROSECONDS
                                                     : history->duration + BUSY_MICROSECONDS);
}

gboolean history_is_one_position(const History *history)
{
    return history->first == history->last;
}

const HistorySpan *history_find(const History *history, guint index, guint64 position)
{
    const GArray *spans = history->keys[index].spans;
    for (guint i = spans->len; i-- > 0;) {
        const HistorySpan *span = &g_array_index(spans, HistorySpan, i);
        if (span->from <= position)
            return position <= span->to ? span : NULL;
    }
    return NULL;
}

guint64 history_find_sample(const History *history, guint64 position)
{
    for (guint i = history->sampled->len; i-- > 0;)
        if (g_array_index(history->sampled, guint64, i) <= position)
            return g_array_index(history->sampled, guint64, i);
    return history->first;
}

const HistorySpan *history_find_lasting(const History *history, guint index, guint64 position)
{
    const HistorySpan *span = &history->keys[index].lasting;
    return span->held > 0 && span->from <= position && position <= span->to ? span : NULL;
}

gboolean history_is_sparse(const History *history, guint index)
{
    const GArray *spans = history->keys[index].spans;
    guint64 known = 0;
    for (guint i = 0; i < spans->len; i++)
        known +=
            g_array_index(spans, HistorySpan, i).to - g_array_index(spans, HistorySpan, i).from + 1;
    return 2 * known <= history->last - history->first;
}

RowPair history_pair_with(const HistorySpan *span, const RowPair *rows)
{
    RowPair paired = *rows;
    paired.row[SOURCE] = span->row;
    paired.held[SOURCE] = span->held;
    return paired;
}
