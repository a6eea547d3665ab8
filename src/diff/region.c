#include "diff/region.h"

#include "diff/cover.h"
#include "diff/ranges.h"
#include "model/meter.h"
#include "model/text.h"
#include "sql/clause.h"

void region_init(Region *region, const TablePair *pair, const Fingerprint *fingerprint,
                 const Chunk *chunk)
{
    *region = (Region){
        .pair = pair, .fingerprint = fingerprint, .chunk = chunk, .most_rows = G_MAXUINT64};
    FOR_EACH_SIDE (side) {
        region->walks[side] = chunk ? NULL : walk_new_own(pair, side);
        region->chunks[side] = chunk ? NULL : g_ptr_array_new_with_free_func(chunk_free);
    }
}

void region_init_by_address(Region *region, const TablePair *pair, const Fingerprint *fingerprint,
                            guint64 most_rows)
{
    *region = (Region){.pair = pair, .fingerprint = fingerprint, .most_rows = most_rows};
    FOR_EACH_SIDE (side) {
        region->walks[side] = walk_new_by_address(pair, side);
        region->chunks[side] = g_ptr_array_new_with_free_func(chunk_free);
    }
}

void region_release(Region *region)
{
    FOR_EACH_SIDE (side) {
        g_clear_pointer(&region->walks[side], walk_free);
        g_clear_pointer(&region->chunks[side], g_ptr_array_unref);
    }
}

/* Chunks, whole or narrowed to some buckets */

/* Where an index lies apart from the rows, it alone tells which keys are in the buckets. */
static void sift_keys_first(const Reader *reader, GString *where)
{
    const TablePair *pair = reader->region->pair;
    Subject key = reader_key(reader);
    if (pair->keyless || pair->key_count > 1 || pair->key_holds_nulls ||
        !pair->key_is_unique[reader->side] ||
        !dialect_covers(reader->dialect, "sifted", key.column))
        return;
    g_autofree char *condition = g_strdup(where->str);
    dialect_append(reader->dialect, g_string_truncate(where, 0), "sifted", key, "where", condition,
                   NULL);
}

static gboolean read_covered(const Reader *reader, const Chunk *chunk, GError **error)
{
    for (guint next = 0; next < reader->focus->segments->len;) {
        g_autoptr(GString) where = g_string_new(chunk->condition[reader->side]);
        g_autoptr(GString) sql = g_string_new(NULL);
        cover_add(where, reader->dialect, reader->region, reader->side, reader->focus, &next);
        reader_append_select(reader, NULL, NULL, where, sql);
        if (!reader_run(reader, sql, error))
            return FALSE;
    }
    return TRUE;
}

static GString *condition_of(const Reader *reader, const Chunk *chunk)
{
    const Focus *focus = reader->focus;
    GString *where = g_string_new(chunk->condition[reader->side]);
    if (!focus->segments)
        return where;
    g_autoptr(GString) buckets = g_string_new(NULL);
    Digits digits;
    for (guint i = 0; i < focus->segments->len; i++)
        text_join(buckets, ",", digits_spell(digits, g_array_index(focus->segments, gint64, i)));
    if (focus->grid.by_storage) {
        reader_append_stored(reader, "in-stored-buckets", chunk, &focus->grid, buckets->str,
                             g_string_truncate(where, 0));
        return where;
    }
    dialect_append(reader->dialect, clause_and(where), "in-buckets", ABOUT_NOTHING, "spread",
                   reader->region->fingerprint->spread[reader->side], "size",
                   digits_spell(digits, focus->grid.size), "buckets", buckets->str, NULL);
    sift_keys_first(reader, where);
    return where;
}

static gboolean read_chunk(const Reader *reader, const Chunk *chunk, GError **error)
{
    const Grid *grid = reader->reading->grid;
    if (reader->focus->segments && table_pair_is_swept(reader->region->pair))
        return read_covered(reader, chunk, error);
    g_autoptr(GString) sql = g_string_new(NULL);
    if (grid && grid->by_storage) {
        reader_append_stored(reader, grid->by_range ? "digest-stored" : "digest-stored-buckets",
                             chunk, grid, NULL, sql);
    } else {
        g_autoptr(GString) where = condition_of(reader, chunk);
        reader_append_select(reader, NULL, NULL, where, sql);
    }
    if (!reader_run(reader, sql, error))
        return FALSE;
    if (!reader->region->chunk && !chunk->is_last)
        meter_advance(reader->region->pair, chunk->planned_rows / SIDES);
    return TRUE;
}

/* The first reading sets the bounds, by its own pace. Later ones use them again. */
static gboolean read_own_chunks(const Reader *reader, Link *link, GError **error)
{
    const Reading *reading = reader->reading;
    Walk *walk = reader->region->walks[reader->side];
    GPtrArray *chunks = reader->region->chunks[reader->side];
    if (chunks->len > reading->skipped)
        meter_repeat(reader->region->pair);
    for (guint i = reading->skipped; i < chunks->len; i++)
        if (!read_chunk(reader, chunks->pdata[i], error))
            return FALSE;
    for (;;) {
        Chunk *chunk = NULL;
        if (!walk_next(walk, link, reader->region->most_rows, &chunk, error))
            return FALSE;
        if (!chunk)
            return TRUE;
        g_ptr_array_add(chunks, chunk);
        reader->region->microseconds[reader->side] = 0;
        guint64 earlier_rows = reading->rows ? *reading->rows : 0;
        if (!read_chunk(reader, chunk, error) ||
            (reading->on_chunk && !reading->on_chunk(chunk, reading->data, error)))
            return FALSE;
        guint64 rows = reading->rows ? *reading->rows - earlier_rows : chunk->planned_rows;
        walk_report(walk, chunk, rows, reader->region->microseconds[reader->side]);
    }
}

gboolean region_read(Region *region, const Focus *focus, Link *link, Side side,
                     const Reading *reading, GError **error)
{
    Connection *connection = &link->side[side];
    Reader reader = {region, focus, reading, connection, connection_dialect(connection), side};
    region->microseconds[side] = 0;
    if (!region->chunk)
        return read_own_chunks(&reader, link, error);
    if (reading->grid && reading->grid->is_wide && dialect_get(reader.dialect, "range-cost"))
        return ranges_digest_apart(&reader, error);
    return focus->segments && focus->grid.by_range ? ranges_read_focus(&reader, error)
                                                   : read_chunk(&reader, region->chunk, error);
}
