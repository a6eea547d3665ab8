#include "compare/pass.h"

#include "compare/candidates.h"
#include "compare/filter-scan.h"
#include "compare/hash-sample.h"
#include "compare/page-scan.h"
#include "compare/ranges.h"
#include "compare/shared-scan.h"
#include "compare/sorted-copy.h"
#include "compare/storage-scan.h"
#include "compare/warehouse-scan.h"
#include "db/deadline.h"
#include "db/reconnect.h"
#include "db/shards.h"
#include "db/workers.h"
#include "model/progress.h"
#include "sql/clause.h"
#include "util/error.h"

#include <string.h>

enum {
    SHARED_CHUNK_ROWS = 20000,  /* smaller chunks are not worth another pair of connections */
    SAMPLED_TABLE_ROWS = 10000, /* a smaller table is quick to compare by any scan */
    CHUNKS_PER_SAMPLE = 4,
};

/* Counting */

typedef struct {
    const TablePair *pair;
    SourceAnswers *answers;
    guint64 rows[SIDES];
} Count;

static gboolean count_rows(Connection *connection, const TablePair *pair, guint64 *rows,
                           GError **error)
{
    Side side = connection->server->side;
    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_filters(where, pair, side);
    return shards_query_count(connection, rows, error, "count", ABOUT_TABLE(pair->side[side]),
                              "where", where->str, NULL);
}

static gboolean count_side(Connection *connection, Side side, gpointer data, GError **error)
{
    Count *count = data;
    return source_answers_count(count->answers, "count", count_rows, connection, count->pair,
                                &count->rows[side], error);
}

gboolean pass_count_sides(const TablePair *pair, ConnectionPair *connections, guint64 rows[SIDES],
                          GError **error)
{
    Count count = {.pair = pair};
    gboolean counted = connection_pair_both(connections, count_side, &count, error);
    FOR_EACH_SIDE (side)
        rows[side] = count.rows[side];
    return counted;
}

gboolean pass_count_rows(const TablePair *pair, ConnectionPair *connections, guint64 *rows,
                         GError **error)
{
    guint64 sides[SIDES];
    gboolean counted = pass_count_sides(pair, connections, sides, error);
    *rows = MAX(sides[SOURCE], sides[TARGET]);
    return counted;
}

/* Estimates the rows of the larger side. Statistics can be missing or far too low, so a table that
 * they call small is counted. */
static gboolean estimate_rows(const TableComparison *comparison, ConnectionPair *connections,
                              guint64 *rows, GError **error)
{
    const TablePair *pair = comparison->pair;
    gint64 estimate = MAX(pair->side[SOURCE]->rows_estimate, pair->side[TARGET]->rows_estimate);
    Count count = {.pair = pair, .answers = scan_member_answers(comparison->options->shared)};
    *rows = (guint64)MAX(estimate, 0);
    if (estimate >= SHARED_CHUNK_ROWS)
        return TRUE;
    gboolean counted = connection_pair_both(connections, count_side, &count, error);
    *rows = MAX(count.rows[SOURCE], count.rows[TARGET]);
    return counted;
}

/* Choosing a scan */

/* Reading this many bytes of SQL takes a server about as long as hashing one row. */
enum {
    SQL_BYTES_PER_ROW = 20,
    SHORT_SUBQUERY_BYTES = 2000
};

static gboolean is_short_derivation(const Table *table)
{
    return table->derivation && !table->is_query && strlen(table->subquery) <= SHORT_SUBQUERY_BYTES;
}

/* A server that cannot loop over the ranges reads the subquery's text again for each of them. */
static double parsing_cost(const TablePair *pair, const ConnectionPair *connections)
{
    const char *subquery = pair->side[SOURCE]->subquery;
    return subquery &&
                   !dialect_get(connection_dialect(&connections->side[SOURCE]), "for-each-segment")
               ? (double)strlen(subquery) / SQL_BYTES_PER_ROW
               : 0;
}

static Needs find_needs(const TableComparison *comparison)
{
    const TablePair *pair = comparison->pair;
    const CompareOptions *options = comparison->options;
    Needs needs = 0;
    if (table_pair_is_filtered(pair))
        needs |= NEED_FILTER;
    FOR_EACH_SIDE (side)
        if (pair->side[side]->subquery)
            needs |= is_short_derivation(pair->side[side]) ? NEED_DERIVATION : NEED_SUBQUERY;
    if (pair->computed)
        needs |= NEED_SUBQUERY;
    if (pair->side[SOURCE]->shards)
        needs |= NEED_SHARDS;
    if (options->sha256_only)
        needs |= NEED_SHA256;
    /* --limit reports the lowest keys, and --checkpoint must resume in the same order however the
     * table grows. */
    if (comparison->sink.limit)
        needs |= NEED_KEY_ORDER;
    if (options->checkpoint || deadline_is_set())
        needs |= NEED_CHECKPOINT | NEED_KEY_ORDER;
    if (options->bisection.factor)
        needs |= NEED_BISECTION_FACTOR;
    if (options->bisection.threshold)
        needs |= NEED_BISECTION_THRESHOLD;
    return needs;
}

/* A file has no index, but can be cut into chunks if its rows lie in the order of the key. Unless
 * the other side has an index, that gains nothing. */
static gboolean chunk_sorted_file(const TableComparison *comparison, ConnectionPair *connections,
                                  Chunker **chunker, GError **error)
{
    const TablePair *pair = comparison->pair;
    const Needs supported = NEED_SHA256 | NEED_BISECTION_FACTOR | NEED_BISECTION_THRESHOLD;
    Side file = pair->side[SOURCE]->is_warehouse ? SOURCE : TARGET;
    gboolean is_sorted = FALSE;
    if (*chunker || !pair->key_is_indexed[side_other(file)] || comparison->options->shared ||
        find_needs(comparison) & ~supported)
        return TRUE;
    if (!sorted_copy_is_needless(pair, &connections->side[file], &is_sorted, error))
        return FALSE;
    *chunker = is_sorted ? chunker_new_by_integer_key(pair) : NULL;
    return TRUE;
}

static gboolean allow_scans(TableComparison *comparison, const ConnectionPair *connections,
                            const Chunker *chunker, GError **error)
{
    const char *forced = g_getenv("TABLEMEND_FORCE_SCAN");
    Capabilities capabilities =
        scan_capabilities(comparison->pair, connections, &comparison->row_hash, chunker);
    comparison->scans = scans_allowed(comparison->pair, &capabilities, find_needs(comparison));
    if (comparison->options->shared && !comparison->scans.ruled_out[SCAN_STORAGE_ORDER])
        comparison->scans.ruled_out[SCAN_STORAGE_ORDER] = "several targets cannot share it";
    return !forced || !*forced || scans_force(&comparison->scans, forced, error);
}

static ScanStats gather_stats(TableComparison *comparison, const ConnectionPair *connections,
                              guint64 rows)
{
    /* Each shard runs its own SELECT for a range, and the target runs one. */
    const GPtrArray *shards = comparison->pair->side[SOURCE]->shards;
    double selects = shards ? (shards->len + 1.0) / SIDES : 1;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&comparison->lock);
    return (ScanStats){
        .rows = rows,
        .density = (comparison->recent_differing + 0.25) / (comparison->recent_rows + 256),
        .range_cost = selects * (ranges_cost(connections, comparison->loop_plans) +
                                 parsing_cost(comparison->pair, connections)),
        .abandoned = comparison->abandoned,
        .options = comparison->options->bisection,
        .false_alarms = comparison->false_alarms,
        .layout = comparison->layout,
        .has_narrow_filter = comparison->has_narrow_filter,
    };
}

static gboolean read_layout(Connection *connection, Side side, gpointer data, GError **error)
{
    TableComparison *comparison = data;
    return storage_layout_read(&comparison->layout[side], connection, comparison->pair, error);
}

/* Finds out what choose_scan() needs to know of the table. If that includes the number of rows to
 * compare, it sets `*rows`. */
static gboolean measure_table(TableComparison *comparison, ConnectionPair *connections,
                              guint64 *rows, GError **error)
{
    const ScanSet *scans = &comparison->scans;
    if (!scans->ruled_out[SCAN_FILTER_INDEX] &&
        !filter_scan_measure(comparison->pair, connections, scans->is_forced,
                             &comparison->has_narrow_filter, rows, error))
        return FALSE;
    if (comparison->has_narrow_filter)
        return TRUE;
    if (scans_need_layouts(scans) &&
        !connection_pair_both(connections, read_layout, comparison, error))
        return FALSE;

    ScanStats stats = gather_stats(comparison, connections, 0);
    *rows = 0;
    if (choose_scan(scans, NULL, &stats, NULL).kind == SCAN_STORAGE_ORDER) {
        *rows = MAX(comparison->layout[SOURCE].rows, comparison->layout[TARGET].rows);
        return TRUE;
    }
    return !scans_need_table_size(scans, stats) ||
           estimate_rows(comparison, connections, rows, error);
}

/* A large table that is scanned whole gets a sample first, because its digests would show only at
 * the end that they were useless. A chunk gets one after digests have flagged many rows. While
 * chunks are then fetched, further samples show when digests would pay again. */
static gboolean needs_sample(TableComparison *comparison, const Chunk *chunk, guint64 rows)
{
    if (!hash_sample_is_useful(comparison->pair) || comparison->scans.is_forced)
        return FALSE;
    if (!chunk)
        return rows >= SAMPLED_TABLE_ROWS && !comparison->has_narrow_filter &&
               !comparison->scans.ruled_out[SCAN_TABLE_FETCH];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&comparison->lock);
    return comparison->has_flagged_many ||
           (scan_is_dense(comparison->false_alarms) && chunk->number % CHUNKS_PER_SAMPLE == 0);
}

static gboolean take_sample(TableComparison *comparison, ConnectionPair *connections,
                            const Region *region, GError **error)
{
    double false_alarms = 0;
    if (!hash_sample_take(region, connections, &false_alarms, error))
        return FALSE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&comparison->lock);
    if (scan_is_dense(false_alarms) && !scan_is_dense(comparison->false_alarms))
        g_info("%.0f%% of a sample of \"%s\" is equal but has different checksums",
               100 * false_alarms, comparison->pair->name);
    comparison->false_alarms = false_alarms;
    comparison->has_flagged_many = FALSE;
    return TRUE;
}

/* Chooses a scan, and logs it the first time that the table uses it. */
static Scan choose_and_announce(TableComparison *comparison, const Chunk *chunk,
                                const ScanStats *stats)
{
    g_autoptr(GString) why = g_string_new(chunk ? comparison->why_chunks->str : NULL);
    Scan scan = choose_scan(&comparison->scans, chunk, stats, why);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&comparison->lock);
    if (scan.kind == SCAN_BY_CHUNKS || comparison->announced & 1U << scan.kind)
        return scan;
    comparison->announced |= 1U << scan.kind;
    g_info("scanning \"%s\" with the %s scan (%s)%s", comparison->pair->name, scan_name(scan.kind),
           scan_summary(scan.kind), why->str);
    return scan;
}

/* Comparing a region */

static gboolean run_scan(const TableComparison *comparison, Bisection *bisection, Scan scan,
                         GError **error)
{
    switch (scan.kind) {
    case SCAN_FILTER_INDEX:
        return filter_scan_run(bisection, scan.partitioning, error);
    case SCAN_STORAGE_ORDER:
        return storage_scan_run(bisection, scan.partitioning, comparison->layout, comparison->pool,
                                error);
    case SCAN_WAREHOUSE:
        return warehouse_scan_run(bisection, error);
    case SCAN_PAGE_BUCKETS:
        return page_scan_run(bisection, scan.partitioning, error);
    case SCAN_TABLE_FETCH:
    case SCAN_FETCH:
        return bisect_fetch_all(bisection, error);
    default:
        bisection->region->answers = bisection->region->chunk
                                         ? bisection->region->chunk->answers
                                         : scan_member_answers(comparison->options->shared);
        return bisect_run(bisection, scan.partitioning, error);
    }
}

/* `agreed` is set if the comparisons of several targets must choose the same scan for the chunk. */
static gboolean try_region(TableComparison *comparison, ConnectionPair *connections,
                           const Chunk *chunk, guint64 expected_rows, const ScanStats *agreed,
                           GError **error)
{
    g_auto(Region) region;
    region_init(&region, comparison->pair, &comparison->row_hash, chunk);
    region.checkpoint = comparison->options->checkpoint;
    region.loop_plans = comparison->loop_plans;
    if (needs_sample(comparison, chunk, expected_rows) &&
        !take_sample(comparison, connections, &region, error))
        return FALSE;
    ScanStats stats = gather_stats(comparison, connections, expected_rows);
    stats.density = agreed ? agreed->density : stats.density;
    stats.range_cost = agreed ? agreed->range_cost : stats.range_cost;
    Bisection bisection;
    Scan scan;
    do {
        bisection = (Bisection){.region = &region,
                                .connections = connections,
                                .sink = &comparison->sink,
                                .options = &comparison->options->bisection,
                                .expected_rows = expected_rows};
        scan = choose_and_announce(comparison, chunk, &stats);
        if (!chunk)
            comparison->whole_scan = scan.kind;
        if (scan.kind == SCAN_BY_CHUNKS) {
            comparison->abandoned = stats.abandoned;
            return TRUE;
        }
        if (!run_scan(comparison, &bisection, scan, error))
            return FALSE;
        stats.abandoned |= 1U << scan.kind;
    } while (bisection.gave_up);
    if (!change_sink_is_partial(&comparison->sink) &&
        !resume_tracker_note(comparison->tracker, chunk, bisection.rows, error))
        return FALSE;

    guint64 rows = MAX(bisection.rows[SOURCE], bisection.rows[TARGET]);
    change_sink_count_rows(&comparison->sink, bisection.rows);
    progress_advance(comparison->pair, chunk ? rows : 0);
    if (chunk)
        chunker_report(comparison->chunker, chunk, rows, bisection.microseconds);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&comparison->lock);
    comparison->recent_rows = comparison->recent_rows / 2 + (double)rows;
    comparison->recent_differing = comparison->recent_differing / 2 + (double)bisection.differing;
    if (scan.kind != SCAN_FETCH &&
        scan_is_dense((double)bisection.differing / (double)MAX(rows, 1)))
        comparison->has_flagged_many = TRUE;
    if (bisection.had_false_alarms)
        comparison->abandoned |= 1U << scan.kind;
    return TRUE;
}

/* Compares a chunk, or the whole table if `chunk` is NULL, and starts again after a lost
 * connection. That is safe because a region's rows are counted only once it is complete, and a
 * change that is found twice counts once. If no scan of the whole table pays, or all give up, this
 * only sets `whole_scan` to SCAN_BY_CHUNKS. */
static gboolean compare_region(TableComparison *comparison, ConnectionPair *connections,
                               const Chunk *chunk, guint64 expected_rows, const ScanStats *agreed,
                               GError **error)
{
    for (guint tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        if (try_region(comparison, connections, chunk, expected_rows, agreed, &failure))
            return TRUE;
        if (!reconnect_connections(connections, tries))
            return error_move(error, &failure);
        g_info("reading a part of \"%s\" again: %s", comparison->pair->name, failure->message);
    }
}

/* Comparing chunk by chunk, on one pair of connections or several */

typedef struct {
    TableComparison *comparison;
    ConnectionPair *connections;
    Worker *worker;
} Helper;

static void start_helpers(TableComparison *comparison, GPtrArray *helpers);

static gboolean has_failed(TableComparison *comparison)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&comparison->lock);
    return comparison->error != NULL;
}

/* Compares chunks until none is left. Only the first thread passes `helpers`, and adds to them. */
static void compare_chunks(TableComparison *comparison, ConnectionPair *connections,
                           GPtrArray *helpers)
{
    g_autoptr(GError) error = NULL;
    while (!has_failed(comparison) && !chunker_has_ended(comparison->chunker) &&
           !change_sink_stop_at_limit(&comparison->sink)) {
        g_autoptr(Chunk) chunk = NULL;
        ScanStats stats = gather_stats(comparison, connections, 0);
        guint64 most_rows = scans_most_chunk_rows(&comparison->scans, &stats);
        guint64 range_rows = scans_sampled_range_rows(&comparison->scans, &stats);
        ScanMember *shared = comparison->options->shared;
        if (!deadline_check_scan(&error) ||
            !(shared ? scan_member_next_chunk(shared, connections, &comparison->scans, &stats,
                                              &chunk, &error)
                     : chunker_next_sampled(comparison->chunker, connections, most_rows, range_rows,
                                            &chunk, &error)) ||
            !chunk)
            break;
        if (helpers && !chunk->is_last && chunk->planned_rows >= MIN(most_rows, SHARED_CHUNK_ROWS))
            start_helpers(comparison, helpers);
        if (!compare_region(comparison, connections, chunk, chunk->planned_rows,
                            shared ? &stats : NULL, &error))
            break;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&comparison->lock);
    if (!comparison->error)
        comparison->error = g_steal_pointer(&error);
}

/* If a server accepts no more connections, the comparison goes on without this helper. */
static void helper_run(gpointer data)
{
    Helper *helper = data;
    g_autoptr(GError) error = NULL;
    if (connection_pair_open(helper->connections, &error))
        compare_chunks(helper->comparison, helper->connections, NULL);
    else
        g_info("going on with fewer connections: %s", error->message);
}

static void helper_finish(gpointer data)
{
    Helper *helper = data;
    worker_join(helper->worker);
    pool_give_back(helper->comparison->pool, helper->connections);
    g_free(helper);
}

static void start_helpers(TableComparison *comparison, GPtrArray *helpers)
{
    for (ConnectionPair *connections = NULL;
         comparison->pool && (connections = pool_take(comparison->pool));) {
        Helper *helper = g_new(Helper, 1);
        *helper = (Helper){comparison, connections, NULL};
        helper->worker = worker_start(helper_run, helper);
        g_ptr_array_add(helpers, helper);
    }
}

/* Keys from an earlier run */

static gboolean add_saved_key(const Value *const keys[SIDES], gpointer candidates, GError **error)
{
    return candidates_add_key(candidates, keys, error);
}

static gboolean confirm_saved_candidates(TableComparison *comparison, ConnectionPair *connections,
                                         GError **error)
{
    Checkpoint *checkpoint = comparison->options->checkpoint;
    g_autoptr(CandidateKeys) candidates = candidates_new(comparison->pair, CANDIDATES_OLD);
    return !checkpoint ||
           (checkpoint_list_candidates(checkpoint, comparison->pair, add_saved_key, candidates,
                                       error) &&
            candidates_confirm(candidates, connections, &comparison->sink, NULL, error));
}

/* One pass over the table */

static gboolean meet_other_targets(const TableComparison *comparison, ConnectionPair *connections,
                                   Chunker *chunker, guint64 *rows, GError **error)
{
    if (!comparison->options->shared)
        return TRUE;
    if (chunker && !chunker_measure(chunker, connections, error))
        return FALSE;
    scan_member_begin(comparison->options->shared, chunker, connections, rows);
    return TRUE;
}

gboolean pass_run(TableComparison *comparison, ConnectionPair *connections, GError **error)
{
    g_autoptr(Chunker) chunker = chunker_new_shared(comparison->pair);
    g_autoptr(ResumeTracker) tracker =
        resume_tracker_load(comparison->options->checkpoint, comparison->pair, error);
    if (!tracker || !confirm_saved_candidates(comparison, connections, error))
        return FALSE;
    comparison->whole_scan = SCAN_BY_CHUNKS;
    if (resume_tracker_resume(tracker, chunker, comparison->sink.counts.rows))
        return TRUE;
    comparison->tracker = tracker;

    guint64 rows = 0;
    if (!chunk_sorted_file(comparison, connections, &chunker, error) ||
        !allow_scans(comparison, connections, chunker, error) ||
        !measure_table(comparison, connections, &rows, error) ||
        !meet_other_targets(comparison, connections, chunker, &rows, error))
        return FALSE;
    progress_expect(comparison->pair, rows);
    progress_skip(comparison->pair, comparison->sink.counts.rows[SOURCE]);
    if (!compare_region(comparison, connections, NULL, rows, NULL, error))
        return FALSE;
    if (comparison->whole_scan != SCAN_BY_CHUNKS)
        return TRUE;

    g_autoptr(GString) why = g_string_new(NULL);
    ScanStats stats = gather_stats(comparison, connections, rows);
    choose_scan(&comparison->scans, NULL, &stats, why);
    comparison->why_chunks = why;
    comparison->chunker = chunker;
    GPtrArray *helpers = g_ptr_array_new_with_free_func(helper_finish);
    compare_chunks(comparison, connections, helpers);
    g_ptr_array_unref(helpers);
    return !comparison->error || error_move(error, &comparison->error);
}

gboolean pass_repeat(TableComparison *comparison, ConnectionPair *connections, GError **error)
{
    const CompareOptions *options = comparison->options;
    CompareOptions without_checkpoint = *options;
    without_checkpoint.checkpoint = NULL;
    without_checkpoint.shared = NULL;
    comparison->options = &without_checkpoint;
    FOR_EACH_SIDE (side) {
        comparison->sink.counts.rows[side] = comparison->sink.counts.unread[side] = 0;
        progress_repeat(comparison->pair);
    }
    gboolean compared = pass_run(comparison, connections, error);
    comparison->options = options;
    return compared;
}
