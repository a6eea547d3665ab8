#include "compare/region-read.h"

#include "compare/ranges.h"
#include "compare/sampled-ranges.h"
#include "compare/segment-filter.h"
#include "compare/shard-reads.h"
#include "db/deadline.h"
#include "model/progress.h"
#include "sql/clause.h"
#include "util/text.h"

/* Where the key's index is stored apart from the rows, the server finds the keys of the buckets in
 * the index alone, and reads only their rows. That would read the whole index if only a filter
 * limits the rows. */
static void filter_by_index_first(const Reader *reader, GString *where)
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

static gboolean read_warehouse_segments(const Reader *reader, const Chunk *chunk, GError **error)
{
    for (guint next = 0; next < reader->segment_set->segments->len;) {
        g_autoptr(GString) where = g_string_new(chunk->condition[reader->side]);
        g_autoptr(GString) sql = g_string_new(NULL);
        segment_filter_add(where, reader->dialect, reader->region, reader->side,
                           reader->segment_set, &next);
        reader_append_select(reader, NULL, NULL, where, sql);
        if (!reader_run(reader, sql, error))
            return FALSE;
    }
    return TRUE;
}

/* Returns a new condition for the chunk's rows that lie in the reader's buckets. */
static GString *condition_of(const Reader *reader, const Chunk *chunk)
{
    const SegmentSet *segment_set = reader->segment_set;
    GString *where = g_string_new(chunk->condition[reader->side]);
    if (!segment_set->segments)
        return where;
    g_autoptr(GString) buckets = g_string_new(NULL);
    Digits digits;
    for (guint i = 0; i < segment_set->segments->len; i++)
        text_join(buckets, ",",
                  digits_spell(digits, g_array_index(segment_set->segments, gint64, i)));
    if (segment_set->partitioning.method == METHOD_PAGES) {
        reader_append_page_scan(reader, "in-stored-buckets", chunk, &segment_set->partitioning,
                                buckets->str, g_string_truncate(where, 0));
        return where;
    }
    dialect_append(reader->dialect, clause_and(where), "in-buckets", ABOUT_NOTHING, "spread",
                   reader->region->row_hash->key_hash[reader->side], "size",
                   digits_spell(digits, segment_set->partitioning.size), "buckets", buckets->str,
                   NULL);
    const TablePair *pair = reader->region->pair;
    if (*chunk->condition[reader->side] || !(pair->where || pair->scope[reader->side]))
        filter_by_index_first(reader, where);
    return where;
}

static gboolean select_chunk(const Reader *reader, const Chunk *chunk, GError **error)
{
    const Partitioning *partitioning = reader->request->partitioning;
    if (reader->segment_set->segments && table_pair_is_warehouse(reader->region->pair))
        return read_warehouse_segments(reader, chunk, error);
    g_autoptr(GString) sql = g_string_new(NULL);
    if (partitioning && partitioning->method == METHOD_PAGES) {
        reader_append_page_scan(reader,
                                partitioning->by_range ? "digest-stored" : "digest-stored-buckets",
                                chunk, partitioning, NULL, sql);
    } else {
        g_autoptr(GString) where = condition_of(reader, chunk);
        reader_append_select(reader, NULL, NULL, where, sql);
    }
    return reader_run(reader, sql, error);
}

static gboolean read_own_chunk(const Reader *reader, const Chunk *chunk, GError **error)
{
    if (!shard_reads_run(reader, chunk, select_chunk, error))
        return FALSE;
    gboolean reads_listed_segments =
        reader->segment_set->segments && table_pair_is_warehouse(reader->region->pair);
    if (!chunk->is_last && !reads_listed_segments)
        progress_advance(reader->region->pair, chunk->planned_rows / SIDES);
    return TRUE;
}

/* Reads a whole table chunk by chunk. The first read sets the chunks' bounds to suit the server's
 * speed, and later reads use the same bounds. */
static gboolean read_own_chunks(const Reader *reader, ConnectionPair *connections, GError **error)
{
    const ReadRequest *request = reader->request;
    Chunker *chunker = reader->region->chunkers[reader->side];
    GPtrArray *chunks = reader->region->chunks[reader->side];
    if (chunks->len > request->skipped)
        progress_repeat(reader->region->pair);
    for (guint i = request->skipped; i < chunks->len; i++)
        if (!read_own_chunk(reader, chunks->pdata[i], error))
            return FALSE;
    for (;;) {
        Chunk *chunk = NULL;
        if (!chunker_next(chunker, connections, reader->region->most_rows, &chunk, error))
            return FALSE;
        if (!chunk)
            return TRUE;
        g_ptr_array_add(chunks, chunk);
        if (!deadline_check_scan(error))
            return FALSE;
        reader->region->microseconds[reader->side] = 0;
        guint64 earlier_rows = request->rows ? *request->rows : 0;
        if (!read_own_chunk(reader, chunk, error) ||
            (request->on_chunk && !request->on_chunk(chunk, request->data, error)))
            return FALSE;
        guint64 rows = request->rows ? *request->rows - earlier_rows : chunk->planned_rows;
        chunker_report(chunker, chunk, rows, reader->region->microseconds[reader->side]);
    }
}

static gboolean read_shared_chunk(const Reader *reader, const Chunk *chunk, GError **error)
{
    const SegmentSet *segment_set = reader->segment_set;
    const Partitioning *partitioning = reader->request->partitioning;
    if (segment_set->partitioning.is_sampled || (partitioning && partitioning->is_sampled))
        return sampled_ranges_read(reader, error);
    DigestMethod method = partitioning ? partitioning->method : METHOD_GROUPED;
    if (method == METHOD_CONCATENATED ||
        (method == METHOD_SEPARATE && dialect_get(reader->dialect, "range-cost")))
        return ranges_digest_separately(reader, error);
    return segment_set->segments && segment_set->partitioning.by_range &&
                   !reader->region->pair->side[reader->side]->is_warehouse
               ? ranges_read_segment_set(reader, error)
               : select_chunk(reader, chunk, error);
}

gboolean region_read(Region *region, const SegmentSet *segment_set, ConnectionPair *connections,
                     Side side, const ReadRequest *request, GError **error)
{
    Connection *connection = &connections->side[side];
    Reader reader = {.region = region,
                     .segment_set = segment_set,
                     .request = request,
                     .connection = connection,
                     .dialect = connection_dialect(connection),
                     .side = side};
    region->microseconds[side] = 0;
    return region->chunk ? shard_reads_run(&reader, region->chunk, read_shared_chunk, error)
                         : read_own_chunks(&reader, connections, error);
}
