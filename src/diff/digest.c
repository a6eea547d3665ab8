#include "diff/digest.h"

#include "model/error.h"

#include <stdlib.h>

#define SUM_MASK ((G_GUINT64_CONSTANT(1) << 60) - 1)

typedef struct {
    gint64 segment;
    guint64 rows, sum;
} Digest;

/* One side's digests. Those beyond `combined` may repeat a segment. */
typedef struct {
    GArray *digests;
    guint combined;
} Sums;

void digests_release(Digests *digests)
{
    focus_release(&digests->unequal);
}

static int segment_order(gconstpointer a, gconstpointer b)
{
    gint64 first = ((const Digest *)a)->segment;
    gint64 second = ((const Digest *)b)->segment;
    return (first > second) - (first < second);
}

static void sums_combine(Sums *sums)
{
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

/* A row is any number of "segment rows sum", the sum in hex, or NULL for none. */
static gboolean take_digests(Value *cells, G_GNUC_UNUSED guint count, gpointer data, GError **error)
{
    Sums *sums = data;
    for (const char *at = cells[0].data; *at; at += *at == ' ') {
        char *ends[3];
        Digest digest;
        digest.segment = strtoll(at, &ends[0], 10);
        digest.rows = strtoull(ends[0], &ends[1], 10);
        digest.sum = strtoull(ends[1], &ends[2], 16);
        if (ends[0] == at || ends[1] == ends[0] || ends[2] == ends[1])
            return error_set(error, ERROR_QUERY, "the server sent a malformed digest");
        g_array_append_val(sums->digests, digest);
        at = ends[2];
    }
    if (sums->digests->len > 2 * MAX(sums->combined, 1 << 16))
        sums_combine(sums);
    return TRUE;
}

typedef struct {
    Region *region;
    const Focus *focus;
    Grid grid;
    Link *link;
    Sums sums[SIDES];
} Collection;

static gboolean collect_side(G_GNUC_UNUSED Connection *connection, Side side, gpointer data,
                             GError **error)
{
    Collection *collection = data;
    Reading reading = {&collection->grid, NULL, take_digests, &collection->sums[side]};
    if (!region_read(collection->region, collection->focus, collection->link, side, &reading,
                     error))
        return FALSE;
    sums_combine(&collection->sums[side]);
    return TRUE;
}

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
            ((digest[SOURCE].sum ^ digest[TARGET].sum) & SUM_MASK) != 0) {
            g_array_append_val(result->unequal.segments, segment);
            result->unequal_rows += MAX(digest[SOURCE].rows, digest[TARGET].rows);
        }
    }
}

gboolean digests_compare(Digests *digests, Region *region, const Focus *focus, Grid grid,
                         Link *link, GError **error)
{
    g_autoptr(GArray) source = g_array_new(FALSE, FALSE, sizeof(Digest));
    g_autoptr(GArray) target = g_array_new(FALSE, FALSE, sizeof(Digest));
    Collection collection = {region, focus, grid, link, {{source, 0}, {target, 0}}};
    *digests = (Digests){.unequal = {grid, g_array_new(FALSE, FALSE, sizeof(gint64))}};
    if (!link_both(link, collect_side, &collection, error))
        return FALSE;
    find_unequal(collection.sums, digests);
    return TRUE;
}
