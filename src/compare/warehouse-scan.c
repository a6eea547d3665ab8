#include "compare/warehouse-scan.h"

#include "compare/extent.h"
#include "db/shards.h"
#include "model/progress.h"
#include "util/error.h"

enum {
    FIRST_ROWS = 64,      /* rows in a segment of the first level */
    LAST_ROWS = 4,        /* ... and of the last */
    MOST_CROWDED = 16,    /* how many times its share of the rows a range may have */
    FETCHED_ROWS = 20000, /* fetching so many whole rows is cheaper than another query */
    TRUSTED_ROWS = 20000, /* a lower estimate may be far too low, so the table is counted */
};

/* Measuring */

typedef struct {
    const TablePair *pair;
    gboolean has_integer_key; /* or one whose first column is an integer */
    guint64 rows[SIDES];
    Extent keys;
} Measurement;

static gboolean measure_at_once(Connection *connection, Subject key, Measurement *measurement,
                                GError **error)
{
    Side side = connection->server->side;
    g_autoptr(Row) row = NULL;
    if (!shards_query_row(connection, &row, error, "count-and-extent", key, NULL))
        return FALSE;
    if (!row)
        return error_set(error, ERROR_QUERY, "the %s did not count its rows", side_name(side));
    measurement->rows[side] = g_ascii_strtoull(row->cells[0].data, NULL, 10);
    extent_note(&measurement->keys, side, &row->cells[1]);
    return TRUE;
}

/* A warehouse gets one query for both its count and its extent. Another server reads the extent
 * from an index, and counts only if its estimate is low, because counting is slow there. */
static gboolean measure_side(Connection *connection, Side side, gpointer data, GError **error)
{
    Measurement *measurement = data;
    const Table *table = measurement->pair->side[side];
    Subject key = {table, measurement->pair->columns[0].side[side]};
    if (table->is_warehouse && !table->shards && measurement->has_integer_key)
        return measure_at_once(connection, key, measurement, error);
    measurement->rows[side] = (guint64)MAX(table->rows_estimate, 0);
    return (measurement->rows[side] >= TRUSTED_ROWS ||
            shards_query_count(connection, &measurement->rows[side], error, "count", key, NULL)) &&
           (!measurement->has_integer_key ||
            extent_read(&measurement->keys, key, connection, error));
}

/* Returns the number of keys from the least to the greatest, or 0 if there are none or they exceed
 * 64 bits. */
static guint64 span_of(const Extent *keys)
{
    gint64 least = G_MININT64;
    gint64 greatest = G_MAXINT64;
    return extent_fits_64_bits(keys) && extent_narrow(keys, &least, &greatest)
               ? (guint64)greatest - (guint64)least + 1
               : 0;
}

/* Choosing the segments */

static guint64 count_first_segments(const BisectOptions *options, guint64 rows)
{
    return CLAMP(options->factor ? options->factor : rows / FIRST_ROWS, 1,
                 PARTITIONING_MOST_SEGMENTS);
}

/* Whether the unequal ranges hold far more than their `share` of the rows. Keys that lie in
 * clusters, or have the same first column, may not be separated by narrower ranges either. */
static gboolean are_crowded(const Digests *digests, guint64 share)
{
    return !digests_are_one_sided(digests) && digests->unequal_rows > FETCHED_ROWS &&
           digests->unequal_rows / digests->unequal.segments->len / MOST_CROWDED > share;
}

static gboolean refine(const Bisection *bisection, const Digests *digests, guint64 rows,
                       Partitioning *finer)
{
    const BisectOptions *options = bisection->options;
    Partitioning partitioning = digests->unequal.partitioning;
    guint64 count = digests->unequal.segments->len;
    guint64 factor = MIN(options->factor ? options->factor : rows / LAST_ROWS,
                         PARTITIONING_MOST_SEGMENTS / count);
    if (options->threshold ? rows <= options->threshold : digests->unequal_rows <= FETCHED_ROWS)
        return FALSE;
    if (factor < 2)
        return FALSE;
    /* Buckets nest only if the finer modulus is a multiple of the coarser. */
    *finer = partitioning;
    finer->size = partitioning.by_range
                      ? MAX(partitioning.size / (gint64)factor, 1)
                      : partitioning.size *
                            MIN((gint64)factor, PARTITIONING_LARGEST_MODULUS / partitioning.size);
    return finer->size != partitioning.size;
}

static gboolean fetches_rows(G_GNUC_UNUSED const Bisection *bisection, const Digests *digests,
                             guint64 rows)
{
    return rows <= LAST_ROWS || digests->unequal_rows <= FETCHED_ROWS;
}

static gboolean digest_all(Bisection *bisection, Partitioning partitioning, Digests *digests,
                           GError **error)
{
    digests_release(digests);
    return digests_compare(digests, bisection->region, &(SegmentSet){0}, partitioning,
                           bisection->connections, error);
}

gboolean warehouse_scan_run(Bisection *bisection, GError **error)
{
    const Region *region = bisection->region;
    /* A checkpoint can save the sums of buckets, but not those of ranges. */
    Measurement measurement = {.pair = region->pair,
                               .has_integer_key =
                                   extent_suits_key(region->pair) && !region->checkpoint};
    if (!connection_pair_both(bisection->connections, measure_side, &measurement, error))
        return FALSE;
    guint64 rows = MAX(measurement.rows[SOURCE], measurement.rows[TARGET]);
    progress_expect(region->pair, rows);

    /* Ranges let the engine skip files, so they are tried even where they may turn out uneven. */
    g_auto(Digests) digests = {0};
    guint64 count = count_first_segments(bisection->options, rows);
    guint64 span = span_of(&measurement.keys);
    gboolean by_range = span > 0 && (region->pair->key_count == 1 || span >= count);
    if (by_range && !digest_all(bisection, partitioning_of_ranges(span, count), &digests, error))
        return FALSE;
    if ((!by_range || are_crowded(&digests, rows / count)) &&
        !digest_all(bisection, partitioning_of_buckets(count, bisection->options->factor > 0),
                    &digests, error))
        return FALSE;
    return bisect_descend(bisection, &digests, &(RefinePolicy){refine, fetches_rows}, error);
}
