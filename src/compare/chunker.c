#include "compare/chunker.h"

#include "compare/chunk-bounds.h"
#include "model/progress.h"
#include "sql/clause.h"
#include "util/text.h"

enum {
    GROWTH = 16,
    CHUNK_MICROSECONDS = 500000,
    OWN_CHUNK_MICROSECONDS = 700000, /* longer, as each chunk returns all the table's buckets */
};

static gboolean measure_side(Connection *connection, Side side, gpointer data, GError **error)
{
    Chunker *chunker = data;
    Subject key = {chunker->pair->side[side], chunker->columns[side][0]};
    return extent_read(&chunker->extent, key, connection, error);
}

gboolean chunker_measure(Chunker *chunker, ConnectionPair *connections, GError **error)
{
    Side side = chunker_leading_side(chunker);
    if (!chunker->has_integer_key || chunker->is_measured)
        return TRUE;
    chunker->is_measured = TRUE;
    if (chunker_is_shared(chunker)
            ? !connection_pair_both(connections, measure_side, chunker, error)
            : !measure_side(&connections->side[side], side, chunker, error))
        return FALSE;
    chunker->has_integer_key = extent_fits_64_bits(&chunker->extent);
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
    gboolean found =
        chunk_bounds_find(chunker, connections, chunk, is_dense, range_rows, high, error);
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
    if (chunk->has_integer_key && chunker_is_shared(chunker) &&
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
    guint64 in_time = rows *
                      (chunker_is_shared(chunker) ? CHUNK_MICROSECONDS : OWN_CHUNK_MICROSECONDS) /
                      (guint64)MAX(microseconds, 100);
    chunker->rows = CLAMP(in_time, CHUNKER_FEWEST_ROWS, MAX(rows * GROWTH, chunker->rows));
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
