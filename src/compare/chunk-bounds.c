#include "compare/chunk-bounds.h"

#include "db/shards.h"
#include "sql/clause.h"
#include "types/convert.h"
#include "util/text.h"

#include <string.h>

enum {
    FEWEST_RANGES = 4, /* in a chunk whose keys are sampled */
    SAMPLES_IN_RANGE = 4,
};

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
            chunk_drop_range_bounds(chunk);
    }
    return TRUE;
}

/* Bounds of an integer key */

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
    Side leader = chunker_leading_side(chunker);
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

gboolean chunk_bounds_find(Chunker *chunker, ConnectionPair *connections, Chunk *chunk,
                           gboolean is_dense, guint64 range_rows, Row *high[SIDES], GError **error)
{
    if (chunker->has_integer_key)
        return find_integer_bounds(chunker, connections, chunk, is_dense, range_rows, high, error);
    return chunker->column_count == 0 ||
           find_bounds(chunker, connections, chunk, range_rows, high, error);
}
