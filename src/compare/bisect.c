#include "compare/bisect.h"

#include "compare/leaf.h"

#include <math.h>
#include <string.h>

enum {
    FACTOR = 16,

    /* Segments of at most so many rows are not split. Another level reads only the unequal ranges
     * again, but for buckets it reads the whole region. */
    RANGE_THRESHOLD = 32,
    SAMPLED_THRESHOLD = 64,
    BUCKET_THRESHOLD = 256,

    LARGE_REGION_ROWS = 10000,

    FEW = 64,       /* fetching one row in so many is cheaper than another scan */
    CLUSTERED = 16, /* sparse keys lie in clusters if the unequal ranges hold one row in so many */
};

static gboolean are_few(const Bisection *bisection, const Digests *digests)
{
    return digests->unequal_rows < bisection->expected_rows / FEW;
}

static gboolean refine(const Bisection *bisection, const Digests *digests, guint64 rows,
                       Partitioning *finer)
{
    const BisectOptions *options = bisection->options;
    Partitioning partitioning = digests->unequal.partitioning;
    guint64 count = digests->unequal.segments->len;
    guint64 threshold = partitioning.by_range ? RANGE_THRESHOLD : BUCKET_THRESHOLD;
    guint64 factor = options->factor;
    if (options->threshold)
        threshold = options->threshold;
    else if (!partitioning.by_range && are_few(bisection, digests))
        return FALSE;
    if (!factor)
        factor = partitioning.by_range ? FACTOR : MAX(rows / UNINDEXED_BUCKET_ROWS, FACTOR);
    factor = MIN(factor, PARTITIONING_MOST_SEGMENTS / count);

    if (rows <= threshold || factor < 2)
        return FALSE;
    /* Buckets nest only if the finer modulus is a multiple of the coarser. */
    *finer = (Partitioning){
        .by_range = partitioning.by_range,
        .size = partitioning.by_range ? MAX(partitioning.size / (gint64)factor, 1)
                                      : partitioning.size * (gint64)factor,
    };
    return finer->size != partitioning.size &&
           (partitioning.by_range || finer->size <= PARTITIONING_LARGEST_MODULUS);
}

/* No keys are known inside a sampled range, so each unequal range is split into buckets, once. A
 * range usually has one difference, and the least is then sent if there are as many buckets as rows
 * in each. */
static gboolean refine_sampled(G_GNUC_UNUSED const Bisection *bisection, const Digests *digests,
                               guint64 rows, Partitioning *finer)
{
    guint64 count = MIN((guint64)sqrt((double)rows),
                        PARTITIONING_MOST_SEGMENTS / digests->unequal.segments->len);
    if (digests->unequal.partitioning.size > 1 || rows <= SAMPLED_THRESHOLD || count < 2)
        return FALSE;
    *finer = partitioning_of_buckets(count, FALSE);
    finer->is_sampled = TRUE;
    return TRUE;
}

static gboolean fetches_rows(const Bisection *bisection, const Digests *digests, guint64 rows)
{
    return (rows == 1 && digests_are_packed(bisection->connections)) ||
           (!table_pair_is_indexed(bisection->region->pair) && are_few(bisection, digests));
}

/* Whether the unequal buckets hold so much of a large region that a server reads all of it faster
 * than it picks out their rows. */
static gboolean are_nearly_all(const Bisection *bisection, const Digests *digests)
{
    const Partitioning *partitioning = &digests->unequal.partitioning;
    guint64 rows = MAX(bisection->rows[SOURCE], bisection->rows[TARGET]);
    return !partitioning->by_range && !partitioning->is_sampled &&
           partitioning->method != METHOD_PAGES && rows >= LARGE_REGION_ROWS &&
           digests->unequal_rows > rows - rows / 4;
}

/* Compares the rows of the unequal segments, or those of the whole region if `digests` is NULL. */
static gboolean compare_rows(Bisection *bisection, const Digests *digests, gboolean whole_rows,
                             GError **error)
{
    static const SegmentSet everything = {0};
    gboolean reads_all = !digests || are_nearly_all(bisection, digests);
    Leaf leaf = {.region = bisection->region,
                 .segment_set = reads_all ? &everything : &digests->unequal,
                 .connections = bisection->connections,
                 .sink = bisection->sink};
    if (!(whole_rows ? leaf_compare_rows : leaf_compare_hashes)(&leaf, error))
        return FALSE;
    bisection->differing = leaf.differing;
    if (digests)
        change_sink_count_unread(bisection->sink,
                                 reads_all ? bisection->rows : digests->unequal_rows_in, leaf.rows);
    else
        memcpy(bisection->rows, leaf.rows, sizeof leaf.rows);
    return TRUE;
}

/* Even a small chunk takes long to find in a file, so its time would make the chunks ever smaller.
 */
static void note_time(Bisection *bisection)
{
    const Region *region = bisection->region;
    bisection->microseconds = 0;
    FOR_EACH_SIDE (side)
        if (!region->pair->side[side]->is_warehouse)
            bisection->microseconds = MAX(bisection->microseconds, region->microseconds[side]);
}

gboolean bisect_descend(Bisection *bisection, Digests *digests, const RefinePolicy *policy,
                        GError **error)
{
    memcpy(bisection->rows, digests->rows, sizeof digests->rows);
    /* A level below the first is all equal only if a writer has just made the rows agree. */
    for (guint64 wider = G_MAXUINT64; digests->unequal.segments->len > 0;) {
        guint64 rows = digests->unequal_rows / digests->unequal.segments->len;
        gboolean one_sided = digests_are_one_sided(digests);
        Partitioning finer = {0};
        /* Stop if splitting has not made the segments smaller: the copies of one keyless row stay
         * together however finely they are cut. */
        if (one_sided || rows >= wider || !policy->refine ||
            !policy->refine(bisection, digests, rows, &finer)) {
            gboolean whole_rows = one_sided || bisection->region->pair->keyless ||
                                  policy->fetches_rows(bisection, digests, rows);
            return compare_rows(bisection, digests, whole_rows, error);
        }
        wider = rows;
        const guint64 digested[SIDES] = {digests->unequal_rows_in[SOURCE],
                                         digests->unequal_rows_in[TARGET]};
        g_auto(SegmentSet) segment_set = {digests->unequal.partitioning,
                                          g_steal_pointer(&digests->unequal.segments)};
        if (!digests_compare(digests, bisection->region, &segment_set, finer,
                             bisection->connections, error))
            return FALSE;
        change_sink_count_unread(bisection->sink, digested, digests->rows);
    }
    return TRUE;
}

gboolean bisect_fetch_all(Bisection *bisection, GError **error)
{
    gboolean compared = compare_rows(bisection, NULL, TRUE, error);
    note_time(bisection);
    return compared;
}

gboolean bisect_run(Bisection *bisection, Partitioning first, GError **error)
{
    g_auto(Digests) digests = {0};
    if (!digests_compare(&digests, bisection->region, &(SegmentSet){0}, first,
                         bisection->connections, error))
        return FALSE;
    /* Only a page scan tries ranges on sparse keys. Buckets split clusters that ranges cannot. */
    bisection->gave_up = first.method == METHOD_PAGES &&
                         chunk_is_sparse(bisection->region->chunk) &&
                         digests.unequal_rows > bisection->expected_rows / CLUSTERED;
    if (bisection->gave_up)
        return TRUE;

    note_time(bisection);
    guint64 segments = digests.segment_count;
    guint64 unequal = digests.unequal.segments->len;
    RefinePolicy policy = {first.is_sampled ? refine_sampled : refine, fetches_rows};
    if (!bisect_descend(bisection, &digests, &policy, error))
        return FALSE;
    bisection->had_false_alarms =
        (first.method == METHOD_CONCATENATED || first.method == METHOD_PAGES) &&
        unequal > bisection->differing + segments / 4;
    return TRUE;
}
