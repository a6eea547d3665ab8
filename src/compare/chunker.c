#include "compare/chunker.h"

#include "compare/query-plan.h"
#include "db/shards.h"
#include "model/progress.h"
#include "sql/clause.h"
#include "types/convert.h"
#include "util/text.h"

#include <string.h>

enum {
    MOST_COLUMNS = 16,
    FIRST_ROWS = 256, /* the server's speed is unknown, so start small and grow fast */
    FEWEST_ROWS = 16, /* also the size of the first chunk, if rows may be huge */
    GROWTH = 16,
    SPARSEST = 16,     /* keys for each row, up to which ranges of keys make even segments */
    FEWEST_RANGES = 4, /* in a chunk whose keys are sampled */
    SAMPLES_IN_RANGE = 4,
    CHUNK_MICROSECONDS = 500000,
    OWN_CHUNK_MICROSECONDS = 700000, /* longer, as each chunk returns all the table's buckets */
};

struct Chunker {
    const TablePair *pair;
    gboolean cuts[SIDES];
    guint column_count;
    const Column *columns[SIDES][MOST_COLUMNS];
    const ColumnPair *paired[MOST_COLUMNS]; /* only in a shared chunker */

    GMutex lock;
    Row *position[SIDES]; /* where the next chunk starts; NULL before the first */
    guint chunk_count;
    gboolean ended;

    /* For a key that is one integer, the least and greatest values are read once. Where the keys
     * are dense, a bound is then computed without a query. */
    gboolean has_integer_key, is_measured;
    Extent extent;

    /* Before keys are first sampled, each server is asked whether it must sort to order them. */
    gboolean is_explained;
    PlanMatch sorts[SIDES];

    GMutex size_lock; /* for the fields below; `lock` is held during queries */
    guint64 rows;
    gboolean is_dense;
};

static void drop_range_bounds(Chunk *chunk)
{
    FOR_EACH_SIDE (side)
        g_clear_pointer(&chunk->range_bounds[side], g_ptr_array_unref);
}

void chunk_free(gpointer data)
{
    Chunk *chunk = data;
    drop_range_bounds(chunk);
    FOR_EACH_SIDE (side) {
        g_free(chunk->condition[side]);
        row_free(chunk->end[side]);
    }
    g_clear_pointer(&chunk->answers, source_answers_unref);
    g_free(chunk);
}

static gpointer copy_bound(gconstpointer bound, G_GNUC_UNUSED gpointer data)
{
    return row_copy(bound);
}

Chunk *chunk_copy(const Chunk *chunk)
{
    Chunk *copy = g_memdup2(chunk, sizeof *chunk);
    FOR_EACH_SIDE (side) {
        copy->condition[side] = g_strdup(chunk->condition[side]);
        copy->end[side] = row_copy(chunk->end[side]);
        if (chunk->range_bounds[side])
            copy->range_bounds[side] =
                g_ptr_array_copy(chunk->range_bounds[side], copy_bound, NULL);
    }
    copy->answers = chunk->answers ? source_answers_ref(chunk->answers) : NULL;
    return copy;
}

gboolean chunk_is_sparse(const Chunk *chunk)
{
    return chunk->span / SPARSEST > chunk->planned_rows;
}

guint chunk_count_ranges(const Chunk *chunk)
{
    return chunk->range_bounds[SOURCE] ? chunk->range_bounds[SOURCE]->len - 1 : 0;
}

/* Choosing the index */

static Chunker *chunker_new(const TablePair *pair)
{
    Chunker *chunker = g_new(Chunker, 1);
    guint64 rows = table_pair_may_be_bulky(pair) ? FEWEST_ROWS : FIRST_ROWS;
    *chunker = (Chunker){.pair = pair, .rows = rows, .is_dense = TRUE};
    g_mutex_init(&chunker->lock);
    g_mutex_init(&chunker->size_lock);
    return chunker;
}

void chunker_free(Chunker *chunker)
{
    FOR_EACH_SIDE (side)
        row_free(chunker->position[side]);
    g_mutex_clear(&chunker->lock);
    g_mutex_clear(&chunker->size_lock);
    g_free(chunker);
}

static const ColumnPair *key_column(const TablePair *pair, Side side, const Column *column)
{
    int position = table_pair_position(pair, side, column);
    return position >= 0 && (guint)position < pair->key_count ? &pair->columns[position] : NULL;
}

/* No range condition matches NULL, so a column that may hold NULL cannot bound chunks. */
static gboolean is_chunkable(const TablePair *pair, Side side, const Column *column)
{
    if (pair->side[side]->is_warehouse)
        return FALSE;
    return column->order && (!column_has(column, TRAIT_NULLABLE) ||
                             (key_column(pair, side, column) && !pair->key_holds_nulls));
}

static gboolean sort_alike(const Column *a, const Column *b)
{
    return g_str_equal(a->order, b->order) ||
           (g_str_has_prefix(a->order, "number") && g_str_has_prefix(b->order, "number"));
}

/* How many leading columns of the two indexes are the same key columns, in the same order. */
static guint count_shared_columns(const TablePair *pair, const Index *source, const Index *target)
{
    guint count = 0;
    for (; count < MIN(MIN(source->columns->len, target->columns->len), MOST_COLUMNS); count++) {
        const ColumnPair *column = key_column(pair, SOURCE, source->columns->pdata[count]);
        if (!column || column->side[TARGET] != target->columns->pdata[count] ||
            !is_chunkable(pair, SOURCE, column->side[SOURCE]) ||
            !is_chunkable(pair, TARGET, column->side[TARGET]) ||
            !sort_alike(column->side[SOURCE], column->side[TARGET]))
            break;
    }
    return count;
}

Chunker *chunker_new_shared(const TablePair *pair)
{
    const GPtrArray *sources = pair->side[SOURCE]->indexes;
    const GPtrArray *targets = pair->side[TARGET]->indexes;
    const Index *best = NULL;
    guint most = 0;
    for (guint s = 0; s < sources->len; s++) {
        for (guint t = 0; t < targets->len; t++) {
            guint count = count_shared_columns(pair, sources->pdata[s], targets->pdata[t]);
            best = count > most ? sources->pdata[s] : best;
            most = MAX(most, count);
        }
    }
    if (!best)
        return NULL;

    Chunker *chunker = chunker_new(pair);
    chunker->column_count = most;
    chunker->has_integer_key = pair->key_count == 1 && !pair->keyless;
    FOR_EACH_SIDE (side) {
        chunker->cuts[side] = TRUE;
        for (guint i = 0; i < most; i++) {
            chunker->paired[i] = key_column(pair, SOURCE, best->columns->pdata[i]);
            chunker->columns[side][i] = chunker->paired[i]->side[side];
            chunker->has_integer_key &=
                g_str_equal(chunker->columns[side][i]->order, "number.integer");
        }
    }
    return chunker;
}

Chunker *chunker_new_by_integer_key(const TablePair *pair)
{
    Chunker *chunker = chunker_new(pair);
    chunker->has_integer_key = TRUE;
    chunker->paired[chunker->column_count++] = &pair->columns[0];
    FOR_EACH_SIDE (side) {
        chunker->cuts[side] = TRUE;
        chunker->columns[side][0] = pair->columns[0].side[side];
    }
    return chunker;
}

Chunker *chunker_new_own(const TablePair *pair, Side side)
{
    Chunker *chunker = chunker_new(pair);
    chunker->cuts[side] = TRUE;
    const GPtrArray *indexes = pair->side[side]->indexes;
    for (guint i = 0; i < indexes->len && chunker->column_count == 0; i++) {
        const Index *index = indexes->pdata[i];
        for (guint c = 0; index->unique && c < MIN(index->columns->len, MOST_COLUMNS); c++) {
            const Column *column = index->columns->pdata[c];
            if (!is_chunkable(pair, side, column) || column_has(column, TRAIT_UNREADABLE))
                break;
            chunker->columns[side][chunker->column_count++] = column;
        }
    }
    if (chunker->column_count > 0 && pair->side[side]->rowid) {
        chunker->columns[side][0] = pair->side[side]->rowid;
        chunker->column_count = 1;
    }
    return chunker;
}

Chunker *chunker_new_by_rowid(const TablePair *pair, Side side)
{
    Chunker *chunker = chunker_new(pair);
    chunker->cuts[side] = chunker->has_integer_key = TRUE;
    chunker->columns[side][chunker->column_count++] = pair->side[side]->rowid;
    return chunker;
}

SharedIndex chunker_shared_index(const Chunker *chunker)
{
    const Table *const *tables = chunker->pair->side;
    if (chunker->has_integer_key)
        return SHARED_INDEX_INTEGER;
    return tables[SOURCE]->rowid || tables[TARGET]->rowid ? SHARED_INDEX_SCATTERED
                                                          : SHARED_INDEX_OTHER;
}

/* Bounds from the servers */

/* The parts of a query for one side's keys, in order, from the chunker's position up to a bound. */
typedef struct {
    const Column *const *columns;
    GString *list, *where, *order;
    GPtrArray *keys; /* the Rows that it has returned */
} KeyQuery;

static KeyQuery key_query_start(const Chunker *chunker, const Connection *connection,
                                const Row *high)
{
    const Dialect *dialect = connection_dialect(connection);
    Side side = connection->server->side;
    KeyQuery query = {chunker->columns[side], g_string_new(NULL), g_string_new(NULL),
                      g_string_new(NULL), g_ptr_array_new_with_free_func(row_free)};
    for (guint i = 0; i < chunker->column_count; i++) {
        dialect_append(dialect, text_separate(query.list, ", "), "read",
                       ABOUT_COLUMN(query.columns[i]), NULL);
        g_string_append_printf(query.list, " AS tablemend_%u", i); /* ORDER BY must not mean this */
        dialect_append_name(dialect, text_separate(query.order, ", "), query.columns[i]->name);
    }
    clause_add_range(query.where, dialect, query.columns, chunker->position[side], TRUE, high);
    clause_add_filters(query.where, chunker->pair, side);
    return query;
}

static void key_query_release(KeyQuery *query)
{
    g_string_free(query->list, TRUE);
    g_string_free(query->where, TRUE);
    g_string_free(query->order, TRUE);
    g_ptr_array_unref(query->keys);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeyQuery, key_query_release)

static gboolean take_key(Value *cells, guint count, gpointer data, G_GNUC_UNUSED GError **error)
{
    KeyQuery *query = data;
    for (guint i = 0; i < count; i++)
        clause_type_cell(query->columns[i], &cells[i]);
    g_ptr_array_add(query->keys, row_new(cells, count));
    return TRUE;
}

typedef struct {
    const Chunker *chunker;
    const Row *high;
    guint64 offset;
    Row **bound;
} BoundSearch;

static gboolean lower_bound(const ShardCall *call, gpointer data, GError **error)
{
    const BoundSearch *search = data;
    Connection *connection = call->connection;
    g_auto(KeyQuery) query = key_query_start(search->chunker, connection,
                                             *search->bound ? *search->bound : search->high);
    g_autofree char *skipped = g_strdup_printf("%" G_GUINT64_FORMAT, search->offset);
    g_autofree char *sql = dialect_expand(
        connection_dialect(connection), "bound", ABOUT_TABLE(call->table), "list", query.list->str,
        "where", query.where->str, "order", query.order->str, "offset", skipped, NULL);
    if (!connection_query(connection, sql, take_key, &query, error))
        return FALSE;
    if (query.keys->len > 0) {
        row_free(*search->bound);
        *search->bound = g_ptr_array_steal_index(query.keys, 0);
    }
    return TRUE;
}

/* Sets `*bound` to the key `offset` rows after the chunker's position, or leaves it NULL if there
 * is no such key below `high`. Of the shards' keys it takes the lowest. Only the servers know the
 * order, so each shard is asked for a key below the one found so far. */
static gboolean query_bound(const Chunker *chunker, Connection *connection, const Row *high,
                            guint64 offset, Row **bound, GError **error)
{
    return shards_run_in_turn(connection, chunker->pair->side[connection->server->side],
                              lower_bound, &(BoundSearch){chunker, high, offset, bound}, error);
}

/* Returns the bound as side `to` spells it, or NULL if that side cannot hold it. */
static Row *convert_bound(const Chunker *chunker, Side to, const Row *bound)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    for (guint i = 0; i < bound->count; i++) {
        g_autoptr(GString) buffer = g_string_new(NULL);
        Value value;
        if (column_pair_convert(chunker->paired[i], to, &bound->cells[i], buffer, &value))
            return NULL;
        row_pack(packed, &value, 1);
    }
    return row_unpack(packed->str, packed->len, bound->count);
}

static gboolean is_at(const Row *position, const Row *bound)
{
    return position && position->size == bound->size &&
           memcmp(position->packed, bound->packed, bound->size) == 0;
}

/* Sampled keys */

/* An index on a prefix or a hash of the key cannot find a range, and would be read in full for
 * each. Such an index cannot give the key's order either, which shows in the plan as a sort. */
static gboolean explain_side(Connection *connection, Side side, gpointer data, GError **error)
{
    Chunker *chunker = data;
    const Dialect *dialect = connection_dialect(connection);
    g_auto(KeyQuery) query = key_query_start(chunker, connection, NULL);
    g_autofree char *sql =
        dialect_expand(dialect, "sample-plan", ABOUT_TABLE(chunker->pair->side[side]), "list",
                       query.list->str, "where", query.where->str, "order", query.order->str, NULL);
    return query_plan_search(connection, sql, dialect_get(dialect, "sample-plan-sorts"),
                             &chunker->sorts[side], error);
}

/* Sets `*range_rows` to 0 unless keys can be sampled for a chunk of so many `rows`. */
static gboolean decide_sampling(Chunker *chunker, ConnectionPair *connections, guint64 rows,
                                guint64 *range_rows, GError **error)
{
    if (*range_rows == 0 || rows / *range_rows < FEWEST_RANGES) {
        *range_rows = 0;
        return TRUE;
    }
    if (!chunker->is_explained && !connection_pair_both(connections, explain_side, chunker, error))
        return FALSE;
    chunker->is_explained = TRUE;
    if (chunker->sorts[SOURCE] != PLAN_LACKS_TEXT || chunker->sorts[TARGET] != PLAN_LACKS_TEXT)
        *range_rows = 0;
    return TRUE;
}

/* Sets `*bound` as query_bound() does on the source, and gives the chunk the keys before it that
 * will bound its ranges. The server picks rows at random, as that costs hardly more than skipping
 * them. Keeping only every few of those makes the ranges more even. */
static gboolean sample_keys(const Chunker *chunker, Connection *source, Chunk *chunk,
                            guint64 range_rows, Row **bound, GError **error)
{
    guint64 count = chunk->planned_rows / range_rows * SAMPLES_IN_RANGE;
    g_auto(KeyQuery) query = key_query_start(chunker, source, NULL);
    g_autofree char *limit = g_strdup_printf("%" G_GUINT64_FORMAT, count);
    g_autofree char *spacing =
        g_strdup_printf("%" G_GUINT64_FORMAT, MAX(range_rows / SAMPLES_IN_RANGE, 1));
    g_autofree char *sql = dialect_expand(
        connection_dialect(source), "sample", ABOUT_TABLE(chunker->pair->side[SOURCE]), "list",
        query.list->str, "where", query.where->str, "order", query.order->str, "spacing", spacing,
        "limit", limit, NULL);
    if (!connection_query(source, sql, take_key, &query, error))
        return FALSE;
    if (query.keys->len == count)
        *bound = g_ptr_array_steal_index(query.keys, query.keys->len - 1);

    FOR_EACH_SIDE (side)
        chunk->range_bounds[side] = g_ptr_array_new_with_free_func(row_free);
    for (guint i = SAMPLES_IN_RANGE - 1; i < query.keys->len; i += SAMPLES_IN_RANGE) {
        Row *converted = convert_bound(chunker, TARGET, query.keys->pdata[i]);
        if (!converted)
            continue;
        g_ptr_array_add(chunk->range_bounds[SOURCE], row_copy(query.keys->pdata[i]));
        g_ptr_array_add(chunk->range_bounds[TARGET], converted);
    }
    return TRUE;
}

/* The end of a chunk */

/* Makes one side's `*bound` the chunk's end, and takes it over. Returns FALSE instead if there is
 * no bound, if the other side cannot hold it, or if the chunk would be empty. */
static gboolean adopt_bound(const Chunker *chunker, Side side, Row **bound, Row *high[SIDES])
{
    Side other = side_other(side);
    if (!*bound || is_at(chunker->position[side], *bound))
        return FALSE;
    Row *converted = chunker->cuts[other] ? convert_bound(chunker, other, *bound) : NULL;
    if (chunker->cuts[other] && !converted)
        return FALSE;
    row_free(high[side]);
    row_free(high[other]);
    high[side] = g_steal_pointer(bound);
    high[other] = converted;
    return TRUE;
}

/* The source proposes a bound, and the target proposes an earlier one if it has far more rows
 * before the source's. The sampled keys are then dropped, as some lie beyond the chunk. If the
 * source has shards, the target goes first, as it alone can count the rows of them all. */
static gboolean find_bounds(Chunker *chunker, ConnectionPair *connections, Chunk *chunk,
                            guint64 range_rows, Row *high[SIDES], GError **error)
{
    guint64 rows = chunk->planned_rows;
    if (!decide_sampling(chunker, connections, rows, &range_rows, error))
        return FALSE;
    FOR_EACH_SIDE (turn) {
        Side side = chunker->pair->side[SOURCE]->shards ? side_other(turn) : turn;
        Connection *connection = &connections->side[side];
        g_autoptr(Row) bound = NULL;
        if (!chunker->cuts[side])
            continue;
        if (side == SOURCE && range_rows > 0
                ? !sample_keys(chunker, connection, chunk, range_rows, &bound, error)
                : !query_bound(chunker, connection, high[side], high[side] ? 2 * rows : rows,
                               &bound, error))
            return FALSE;
        if (adopt_bound(chunker, side, &bound, high) && side == TARGET)
            drop_range_bounds(chunk);
    }
    return TRUE;
}

/* Bounds of an integer key */

static gboolean is_shared(const Chunker *chunker)
{
    return chunker->cuts[SOURCE] && chunker->cuts[TARGET];
}

static Side leading_side(const Chunker *chunker)
{
    return chunker->cuts[SOURCE] ? SOURCE : TARGET;
}

static gboolean measure_side(Connection *connection, Side side, gpointer data, GError **error)
{
    Chunker *chunker = data;
    Subject key = {chunker->pair->side[side], chunker->columns[side][0]};
    return extent_read(&chunker->extent, key, connection, error);
}

gboolean chunker_measure(Chunker *chunker, ConnectionPair *connections, GError **error)
{
    Side side = leading_side(chunker);
    if (!chunker->has_integer_key || chunker->is_measured)
        return TRUE;
    chunker->is_measured = TRUE;
    if (is_shared(chunker) ? !connection_pair_both(connections, measure_side, chunker, error)
                           : !measure_side(&connections->side[side], side, chunker, error))
        return FALSE;
    chunker->has_integer_key = extent_fits_64_bits(&chunker->extent);
    return TRUE;
}

/* Finds the first and the last key that lie both within the chunk's bounds and within the tables'
 * extent. Returns FALSE if there are none. */
static gboolean find_extent(const Chunker *chunker, const Chunk *chunk, gint64 *first, gint64 *last)
{
    *first = chunk->lowest;
    *last = chunk->highest;
    return extent_narrow(&chunker->extent, first, last);
}

static gint64 integer_of(const Row *bound)
{
    return g_ascii_strtoll(bound->cells[0].data, NULL, 10);
}

static gboolean find_integer_bounds(Chunker *chunker, ConnectionPair *connections, Chunk *chunk,
                                    gboolean is_dense, guint64 range_rows, Row *high[SIDES],
                                    GError **error)
{
    gint64 first = 0;
    gint64 last = 0;
    Side leader = leading_side(chunker);
    chunk->lowest = chunker->position[leader] ? integer_of(chunker->position[leader]) : G_MININT64;
    chunk->highest = G_MAXINT64;
    gboolean is_long = find_extent(chunker, chunk, &first, &last) &&
                       (guint64)last - (guint64)first >= chunk->planned_rows;
    if (is_long && is_dense) {
        g_autofree char *text =
            g_strdup_printf("%" G_GINT64_FORMAT, first + (gint64)chunk->planned_rows);
        FOR_EACH_SIDE (side)
            high[side] = row_new(&(Value){VALUE_INTEGER, strlen(text), text}, 1);
    } else if (is_long && !find_bounds(chunker, connections, chunk, range_rows, high, error)) {
        return FALSE;
    }

    chunk->highest = high[leader] ? integer_of(high[leader]) - 1 : G_MAXINT64;
    if (find_extent(chunker, chunk, &chunk->first, &last))
        chunk->span = MIN((guint64)last - (guint64)chunk->first, G_MAXUINT64 - 1) + 1;
    chunk->is_interleaved = chunker->extent.is_interleaved;
    chunk->planned_rows = CLAMP(chunk->span, 1, chunk->planned_rows);
    FOR_EACH_SIDE (side)
        chunk->is_empty[side] = !chunker->extent.has_keys[side] ||
                                chunker->extent.least[side] > chunk->highest ||
                                chunker->extent.greatest[side] < chunk->lowest;
    return TRUE;
}

/* Taking chunks */

static gboolean is_cut_alike(const Chunker *chunker)
{
    for (guint i = 0; i < chunker->column_count; i++)
        FOR_EACH_SIDE (side)
            if (chunker->cuts[side] && chunker->columns[side][i]->collation)
                return FALSE;
    return TRUE;
}

/* Gives the chunk its conditions, and moves the chunker to `high`, which it takes over. */
static void advance(Chunker *chunker, const ConnectionPair *connections, Row *high[SIDES],
                    Chunk *chunk)
{
    chunk->number = chunker->chunk_count++;
    FOR_EACH_SIDE (side) {
        if (!chunker->cuts[side])
            continue;
        GString *condition = g_string_new(NULL);
        clause_add_range(condition, connection_dialect(&connections->side[side]),
                         chunker->columns[side], chunker->position[side], FALSE, high[side]);
        chunk->condition[side] = g_string_free(condition, FALSE);
        chunk->end[side] = row_copy(high[side]);
        if (chunk->range_bounds[side]) {
            chunk->columns[side] = chunker->columns[side];
            g_ptr_array_insert(chunk->range_bounds[side], 0, row_copy(chunker->position[side]));
            g_ptr_array_add(chunk->range_bounds[side], row_copy(high[side]));
        }
        chunker->ended = chunk->is_last = high[side] == NULL;
        row_free(chunker->position[side]);
        chunker->position[side] = g_steal_pointer(&high[side]);
    }
}

gboolean chunker_next_sampled(Chunker *chunker, ConnectionPair *connections, guint64 most_rows,
                              guint64 range_rows, Chunk **next, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&chunker->lock);
    *next = NULL;
    if (chunker->ended)
        return TRUE;
    if (!chunker_measure(chunker, connections, error))
        return FALSE;

    g_autoptr(Chunk) chunk = g_new0(Chunk, 1);
    g_mutex_lock(&chunker->size_lock);
    chunk->planned_rows = MIN(chunker->rows, most_rows);
    gboolean is_dense = chunker->is_dense;
    g_mutex_unlock(&chunker->size_lock);
    chunk->cut_alike = is_cut_alike(chunker);
    chunk->has_integer_key = chunker->has_integer_key;

    Row *high[SIDES] = {NULL, NULL};
    gboolean found = TRUE;
    if (chunker->has_integer_key)
        found = find_integer_bounds(chunker, connections, chunk, is_dense, range_rows, high, error);
    else if (chunker->column_count > 0)
        found = find_bounds(chunker, connections, chunk, range_rows, high, error);
    if (found) {
        advance(chunker, connections, high, chunk);
        *next = g_steal_pointer(&chunk);
    }
    FOR_EACH_SIDE (side)
        row_free(high[side]);
    return found;
}

gboolean chunker_next(Chunker *chunker, ConnectionPair *connections, guint64 most_rows,
                      Chunk **next, GError **error)
{
    return chunker_next_sampled(chunker, connections, most_rows, 0, next, error);
}

gboolean chunker_has_ended(Chunker *chunker)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&chunker->lock);
    return chunker->ended;
}

void chunker_skip_to(Chunker *chunker, Side side, const Row *end)
{
    row_free(chunker->position[side]);
    chunker->position[side] = row_new(end->cells, MIN(end->count, chunker->column_count));
}

Chunk *chunker_repeat(Chunker *chunker, const ConnectionPair *connections, Side side,
                      const Row *end)
{
    Chunk *chunk = g_new0(Chunk, 1);
    Row *high[SIDES] = {NULL, NULL};
    high[side] = row_new(end->cells, MIN(end->count, chunker->column_count));
    advance(chunker, connections, high, chunk);
    return chunk;
}

static void report_position(const Chunker *chunker, const Chunk *chunk)
{
    gint64 first = G_MININT64;
    gint64 last = G_MAXINT64;
    if (chunk->has_integer_key && is_shared(chunker) &&
        extent_narrow(&chunker->extent, &first, &last))
        progress_locate(chunker->pair, ((double)MIN(chunk->highest, last) - (double)first + 1) /
                                           ((double)last - (double)first + 1));
}

void chunker_report(Chunker *chunker, const Chunk *chunk, guint64 rows, gint64 microseconds)
{
    report_position(chunker, chunk);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&chunker->size_lock);
    chunker->is_dense = rows >= chunk->span / 2;
    if (rows < chunk->planned_rows / 2)
        return; /* a gap in the keys says little about the server's speed */
    /* Each shard may have as many rows in a chunk as were planned. */
    if (chunker->cuts[SOURCE] && chunker->pair->side[SOURCE]->shards)
        rows = MIN(rows, chunk->planned_rows);
    guint64 in_time = rows * (is_shared(chunker) ? CHUNK_MICROSECONDS : OWN_CHUNK_MICROSECONDS) /
                      (guint64)MAX(microseconds, 100);
    chunker->rows = CLAMP(in_time, FEWEST_ROWS, MAX(rows * GROWTH, chunker->rows));
}

/* Sharing chunks */

Extent *chunker_extent(Chunker *chunker)
{
    return &chunker->extent;
}

char *chunker_describe(const Chunker *chunker, const ConnectionPair *connections)
{
    GString *text = g_string_new(chunker->has_integer_key ? "integer" : "other");
    FOR_EACH_SIDE (side) {
        const Row *position = chunker->position[side];
        g_string_append_printf(text, "\n%s ",
                               dialect_name(connection_dialect(&connections->side[side])));
        if (position)
            text_append_hex(text, position->packed, position->size);
        for (guint i = 0; i < chunker->column_count; i++) {
            const Column *column = chunker->columns[side][i];
            g_string_append_printf(text, "\n%s\t%s\t%s\t%s", column->name, column->type,
                                   column->order, column->collation ? column->collation : "");
        }
    }
    return g_string_free(text, FALSE);
}

Chunk *chunker_follow(Chunker *chunker, const Chunk *model)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&chunker->lock);
    Chunk *chunk = chunk_copy(model);
    chunk->number = chunker->chunk_count++;
    chunker->ended = chunk->is_last;
    FOR_EACH_SIDE (side) {
        chunk->columns[side] = chunk->range_bounds[side] ? chunker->columns[side] : NULL;
        row_free(chunker->position[side]);
        chunker->position[side] = row_copy(chunk->end[side]);
    }
    return chunk;
}
