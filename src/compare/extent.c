#include "compare/extent.h"

#include "db/shards.h"
#include "types/number.h"
#include "util/error.h"

/* Shards overlap widely if their spans add up to so many times that of the whole table. */
static const double WIDE_OVERLAP = 1.25;

static double measure_span(const Extent *extent, Side side)
{
    return extent->has_keys[side] ? (double)extent->greatest[side] - (double)extent->least[side]
                                  : 0;
}

void extent_note(Extent *extent, Side side, const Value ends[2])
{
    extent->has_keys[side] = value_is_set(&ends[0]);
    extent->too_large[side] =
        extent->has_keys[side] && !(number_to_int64(ends[0].data, &extent->least[side]) &&
                                    number_to_int64(ends[1].data, &extent->greatest[side]));
}

gboolean extent_read(Extent *extent, Subject key, Connection *connection, GError **error)
{
    Side side = connection->server->side;
    g_autoptr(GPtrArray) rows = shards_query_rows(connection, error, "extent", key, NULL);
    if (!rows)
        return FALSE;
    if (rows->len == 0)
        return error_set(error, ERROR_QUERY, "the %s did not give its least and greatest key",
                         side_name(side));
    extent->has_keys[side] = extent->too_large[side] = FALSE;
    double spans = 0;
    for (guint i = 0; i < rows->len; i++) {
        Extent of_shard = {0};
        extent_note(&of_shard, side, ((const Row *)rows->pdata[i])->cells);
        extent_widen(extent, &of_shard);
        spans += measure_span(&of_shard, side);
    }
    if (side == SOURCE)
        extent->is_interleaved = spans > WIDE_OVERLAP * measure_span(extent, side);
    return TRUE;
}

void extent_widen(Extent *extent, const Extent *other)
{
    FOR_EACH_SIDE (side) {
        if (!other->has_keys[side])
            continue;
        if (!extent->has_keys[side] || other->least[side] < extent->least[side])
            extent->least[side] = other->least[side];
        if (!extent->has_keys[side] || other->greatest[side] > extent->greatest[side])
            extent->greatest[side] = other->greatest[side];
        extent->has_keys[side] = TRUE;
        extent->too_large[side] |= other->too_large[side];
    }
}

gboolean extent_narrow(const Extent *extent, gint64 *first, gint64 *last)
{
    gint64 least = G_MAXINT64;
    gint64 greatest = G_MININT64;
    FOR_EACH_SIDE (side) {
        least = extent->has_keys[side] ? MIN(least, extent->least[side]) : least;
        greatest = extent->has_keys[side] ? MAX(greatest, extent->greatest[side]) : greatest;
    }
    *first = MAX(*first, least);
    *last = MIN(*last, greatest);
    return *first <= *last;
}

gboolean extent_suits_key(const TablePair *pair)
{
    FOR_EACH_SIDE (side)
        if (g_strcmp0(pair->columns[0].side[side]->order, "number.integer") != 0)
            return FALSE;
    return !pair->keyless && !pair->key_holds_nulls;
}
