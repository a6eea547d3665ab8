#include "compare/digest.h"

#include "compare/region-read.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdlib.h>

/* One side's digests. The first `combined` of them are sorted, with one for each segment. */
typedef struct {
    GArray *digests;
    guint combined;
    guint64 rows;
    const Dialect *dialect;

    /* The first scan of a whole table keeps its sums in the checkpoint. */
    const Region *region;
    Side side;
    ResumePoint resume_point;
} Sums;

void digests_release(Digests *digests)
{
    segment_set_release(&digests->unequal);
}

static int segment_order(gconstpointer a, gconstpointer b)
{
    gint64 first = ((const Digest *)a)->segment;
    gint64 second = ((const Digest *)b)->segment;
    return (first > second) - (first < second);
}

static gboolean are_sorted(const GArray *digests)
{
    for (guint i = 1; i < digests->len; i++)
        if (g_array_index(digests, Digest, i - 1).segment >
            g_array_index(digests, Digest, i).segment)
            return FALSE;
    return TRUE;
}

/* Sorts the digests, and adds up those of the same segment. */
static void sums_combine(Sums *sums)
{
    if (!are_sorted(sums->digests))
        g_array_sort(sums->digests, segment_order);
    guint kept = 0;
    for (guint i = 0; i < sums->digests->len; i++) {
        Digest digest = g_array_index(sums->digests, Digest, i);
        Digest *last = kept > 0 ? &g_array_index(sums->digests, Digest, kept - 1) : NULL;
        if (last && last->segment == digest.segment)
            *last = (Digest){digest.segment, last->rows + digest.rows, last->sum + digest.sum};
        else
            g_array_index(sums->digests, Digest, kept++) = digest;
    }
    g_array_set_size(sums->digests, kept);
    sums->combined = kept;
}

/* Parses any number of "segment rows sum", with the sum in hex. */
static gboolean parse_digests(const char *text, GArray *digests, GError **error)
{
    for (const char *at = text; *at; at += *at == ' ') {
        char *ends[3];
        Digest digest;
        digest.segment = strtoll(at, &ends[0], 10);
        digest.rows = strtoull(ends[0], &ends[1], 10);
        digest.sum = strtoull(ends[1], &ends[2], 16);
        if (ends[0] == at || ends[1] == ends[0] || ends[2] == ends[1])
            return error_set(error, ERROR_QUERY, "a digest is malformed");
        g_array_append_val(digests, digest);
        at = ends[2];
    }
    return TRUE;
}

gboolean digests_are_packed(const ConnectionPair *connections)
{
    FOR_EACH_SIDE (side)
        if (!dialect_get(connection_dialect(&connections->side[side]), "packed-digests"))
            return FALSE;
    return TRUE;
}

gboolean digests_unpack(const Dialect *dialect, const Value *cell, GArray *digests, GError **error)
{
    if (!dialect_get(dialect, "packed-digests"))
        return parse_digests(cell->data, digests, error);
    g_array_append_vals(digests, cell->data, (guint)(cell->length / sizeof(Digest)));
    return TRUE;
}

static gboolean take_digests(Value *cells, G_GNUC_UNUSED guint count, gpointer data, GError **error)
{
    Sums *sums = data;
    guint first = sums->digests->len;
    if (!digests_unpack(sums->dialect, &cells[0], sums->digests, error))
        return FALSE;
    for (guint i = first; i < sums->digests->len; i++)
        sums->rows += g_array_index(sums->digests, Digest, i).rows;
    if (sums->digests->len > 2 * MAX(sums->combined, 1 << 16))
        sums_combine(sums);
    return TRUE;
}

/* Checkpoints */

static gboolean save_sums(const Chunk *chunk, gpointer data, GError **error)
{
    Sums *sums = data;
    ResumePoint *resume_point = &sums->resume_point;
    if (chunk->is_last)
        return TRUE;
    sums_combine(sums);
    g_string_truncate(resume_point->digests, 0);
    for (guint i = 0; i < sums->digests->len; i++) {
        const Digest *digest = &g_array_index(sums->digests, Digest, i);
        g_string_append_printf(resume_point->digests, "%" PRId64 " %" PRIu64 " %" PRIx64 " ",
                               digest->segment, digest->rows, digest->sum);
    }
    g_ptr_array_add(resume_point->bounds, row_copy(chunk->end[sums->side]));
    const ResumePoint *points[SIDES] = {NULL, NULL};
    points[sums->side] = resume_point;
    return checkpoint_put(sums->region->checkpoint, sums->region->pair, points, error);
}

/* Saved sums are discarded unless they were made with the same hash expressions, which another
 * release or another server may not choose. */
static gboolean load_resume_point(Sums *sums, GError **error)
{
    const Region *region = sums->region;
    g_autofree char *expressions = g_strconcat(region->row_hash->hash[sums->side],
                                               region->row_hash->key_hash[sums->side], NULL);
    g_autofree char *recipe = g_compute_checksum_for_string(G_CHECKSUM_SHA256, expressions, -1);
    if (!checkpoint_get(region->checkpoint, region->pair, sums->side, &sums->resume_point, error))
        return FALSE;
    if (!g_str_equal(sums->resume_point.recipe->str, recipe) || sums->resume_point.modulus <= 0)
        g_ptr_array_set_size(sums->resume_point.bounds, 0);
    g_string_assign(sums->resume_point.recipe, recipe);
    return TRUE;
}

/* Loads the sums that an earlier run has saved, and adopts that run's number of buckets. */
static gboolean resume(Sums sums[SIDES], Region *region, const ConnectionPair *connections,
                       Partitioning *partitioning, GError **error)
{
    FOR_EACH_SIDE (side) {
        if (!load_resume_point(&sums[side], error))
            return FALSE;
        if (sums[side].resume_point.bounds->len > 0)
            partitioning->size = sums[side].resume_point.modulus;
    }
    FOR_EACH_SIDE (side) {
        ResumePoint *resume_point = &sums[side].resume_point;
        if (resume_point->modulus != partitioning->size)
            g_ptr_array_set_size(resume_point->bounds, 0);
        resume_point->modulus = partitioning->size;
        for (guint i = 0; i < resume_point->bounds->len; i++)
            g_ptr_array_add(region->chunks[side],
                            chunker_repeat(region->chunkers[side], connections, side,
                                           resume_point->bounds->pdata[i]));
        if (resume_point->bounds->len > 0 &&
            !parse_digests(resume_point->digests->str, sums[side].digests, error))
            return FALSE;
    }
    return TRUE;
}

/* Comparing */

typedef struct {
    Region *region;
    const SegmentSet *segment_set;
    const Partitioning *partitioning;
    ConnectionPair *connections;
    gboolean is_saved;
    Sums sums[SIDES];
} Level;

static void level_release(Level *level)
{
    FOR_EACH_SIDE (side) {
        g_array_unref(level->sums[side].digests);
        resume_point_release(&level->sums[side].resume_point);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Level, level_release)

static gboolean read_sums(Connection *connection, Side side, gpointer data, GError **error)
{
    Level *level = data;
    Sums *sums = &level->sums[side];
    sums->dialect = connection_dialect(connection);
    ReadRequest request = {
        .partitioning = level->partitioning,
        .on_row = take_digests,
        .data = sums,
        .rows = &sums->rows,
        .skipped = sums->resume_point.bounds->len,
        .on_chunk = level->is_saved ? save_sums : NULL,
    };
    if (!region_read(level->region, level->segment_set, level->connections, side, &request, error))
        return FALSE;
    sums_combine(sums);
    return TRUE;
}

/* Sharing the source's digests between targets */

/* Returns all that the first level's digests depend on, so that they are reused only for the same
 * rows, hash, salt and segments. */
static GString *describe_level(const Level *level)
{
    const Region *region = level->region;
    const RowHashSql *row_hash = region->row_hash;
    const Partitioning *partitioning = level->partitioning;
    const char *const texts[] = {
        row_hash->hash[SOURCE],
        row_hash->key_hash[SOURCE],
        row_hash->concatenated[SOURCE],
        row_hash->poison[SOURCE],
        row_hash->salt,
        row_hash->page_seed,
        partitioning->by_range ? region->pair->columns[0].side[SOURCE]->name : NULL,
        region->chunk ? region->chunk->condition[SOURCE] : NULL,
    };
    GString *key = source_answers_describe(region->pair);
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        g_string_append_printf(key, "%s\n", texts[i] ? texts[i] : "");
    g_string_append_printf(key, "%d %d %d %d %" PRId64, row_hash->key_hash_is_row_hash,
                           partitioning->by_range, partitioning->is_sampled,
                           (int)partitioning->method, partitioning->size);
    return key;
}

typedef struct {
    gint64 microseconds;
    Digest digests[];
} SharedLevel;

static GBytes *read_for_all(gpointer data, GError **error)
{
    Level *level = data;
    const GArray *digests = level->sums[SOURCE].digests;
    if (!read_sums(&level->connections->side[SOURCE], SOURCE, level, error))
        return NULL;
    GByteArray *bytes = g_byte_array_new();
    SharedLevel head = {level->region->microseconds[SOURCE]};
    g_byte_array_append(bytes, (const guint8 *)&head, sizeof head);
    g_byte_array_append(bytes, (const guint8 *)digests->data, digests->len * (guint)sizeof(Digest));
    return g_byte_array_free_to_bytes(bytes);
}

/* Sums that continue those of a checkpoint are partly old, and are not shared. */
static gboolean read_side(Connection *connection, Side side, gpointer data, GError **error)
{
    Level *level = data;
    Region *region = level->region;
    Sums *sums = &level->sums[side];
    if (side != SOURCE || !region->answers || level->segment_set->segments ||
        sums->resume_point.bounds->len > 0)
        return read_sums(connection, side, level, error);

    g_autoptr(GString) key = describe_level(level);
    g_autoptr(GBytes) answer =
        source_answers_get(region->answers, region->pair, key->str, read_for_all, level, error);
    if (!answer)
        return FALSE;
    gsize size = 0;
    const SharedLevel *shared = g_bytes_get_data(answer, &size);
    region->microseconds[SOURCE] = shared->microseconds;
    sums->combined = (guint)((size - sizeof *shared) / sizeof(Digest));
    g_array_append_vals(g_array_set_size(sums->digests, 0), shared->digests, sums->combined);
    return TRUE;
}

/* Finding the unequal segments */

static void find_unequal(const Sums sums[SIDES], Digests *result)
{
    guint next[SIDES] = {0, 0};
    while (next[SOURCE] < sums[SOURCE].combined || next[TARGET] < sums[TARGET].combined) {
        gint64 segment = G_MAXINT64;
        FOR_EACH_SIDE (side)
            if (next[side] < sums[side].combined)
                segment =
                    MIN(segment, g_array_index(sums[side].digests, Digest, next[side]).segment);

        Digest digest[SIDES] = {{0}};
        FOR_EACH_SIDE (side) {
            if (next[side] < sums[side].combined &&
                g_array_index(sums[side].digests, Digest, next[side]).segment == segment)
                digest[side] = g_array_index(sums[side].digests, Digest, next[side]++);
            result->rows[side] += digest[side].rows;
        }
        result->segment_count++;
        if (digest[SOURCE].rows != digest[TARGET].rows ||
            ((digest[SOURCE].sum ^ digest[TARGET].sum) & DIGEST_SUM_MASK) != 0) {
            g_array_append_val(result->unequal.segments, segment);
            result->unequal_rows += MAX(digest[SOURCE].rows, digest[TARGET].rows);
            FOR_EACH_SIDE (side)
                result->unequal_rows_in[side] += digest[side].rows;
        }
    }
}

static Level level_start(Digests *digests, Region *region, const SegmentSet *segment_set,
                         Partitioning partitioning, ConnectionPair *connections)
{
    *digests = (Digests){.unequal = {partitioning, g_array_new(FALSE, FALSE, sizeof(gint64))}};
    Level level = {.region = region,
                   .segment_set = segment_set,
                   .partitioning = &digests->unequal.partitioning,
                   .connections = connections};
    FOR_EACH_SIDE (side) {
        level.sums[side] = (Sums){
            .digests = g_array_new(FALSE, FALSE, sizeof(Digest)), .region = region, .side = side};
        resume_point_init(&level.sums[side].resume_point);
    }
    return level;
}

gboolean digests_compare(Digests *digests, Region *region, const SegmentSet *segment_set,
                         Partitioning partitioning, ConnectionPair *connections, GError **error)
{
    g_auto(Level) level = level_start(digests, region, segment_set, partitioning, connections);
    level.is_saved = region->checkpoint && !region->chunk && !segment_set->segments;
    if ((level.is_saved &&
         !resume(level.sums, region, connections, &digests->unequal.partitioning, error)) ||
        !connection_pair_both(connections, read_side, &level, error))
        return FALSE;
    find_unequal(level.sums, digests);
    return TRUE;
}

gboolean digests_compare_known(Digests *digests, Region *region, const SegmentSet *segment_set,
                               Partitioning partitioning, ConnectionPair *connections, Side side,
                               GArray *known, GError **error)
{
    g_auto(Level) level = level_start(digests, region, segment_set, partitioning, connections);
    if (!read_side(&connections->side[side], side, &level, error))
        return FALSE;
    Sums *other = &level.sums[side_other(side)];
    g_array_append_vals(other->digests, known->data, known->len);
    sums_combine(other);
    find_unequal(level.sums, digests);
    return TRUE;
}
