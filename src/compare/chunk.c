#include "compare/chunk.h"

enum {
    SPARSEST = 16 /* keys for each row, up to which ranges of keys make even segments */
};

void chunk_drop_range_bounds(Chunk *chunk)
{
    FOR_EACH_SIDE (side)
        g_clear_pointer(&chunk->range_bounds[side], g_ptr_array_unref);
}

void chunk_free(gpointer data)
{
    Chunk *chunk = data;
    chunk_drop_range_bounds(chunk);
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
