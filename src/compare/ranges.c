#include "compare/ranges.h"

#include "compare/query-plan.h"
#include "util/text.h"

enum {
    RANGES_IN_QUERY = 2048,
    RANGES_IN_CONDITION = 32,
    QUERY_BYTES = 512 << 10,
    SEGMENTS_IN_LOOP = 2048,
    SEGMENTS_IN_UNION = 128,
    CONCATENATED_KEYS_IN_UNION = 1 << 17
};

static const char UNION_ALL[] = "\nUNION ALL ";

typedef struct {
    Digits first, last;
} Range;

static const Range JOINED_RANGE = {"tablemend_first", "tablemend_last"};

/* Returns the keys from segment `first` to segment `last` that lie within the chunk. */
static Range range_of(const Reader *reader, gint64 first, gint64 last)
{
    const Chunk *chunk = reader->region->chunk;
    const Partitioning *partitioning = reader->segment_set->segments
                                           ? &reader->segment_set->partitioning
                                           : reader->request->partitioning;
    Range range;
    digits_spell(range.first, MAX(partitioning_first_key(partitioning, first), chunk->lowest));
    digits_spell(range.last, MIN(partitioning_last_key(partitioning, last), chunk->highest));
    return range;
}

static void append_range(const Reader *reader, const Range *range, GString *where)
{
    dialect_append(reader->dialect, where, "in-range", reader_key(reader), "first", range->first,
                   "last", range->last, NULL);
}

/* Reading a set of segments */

/* Returns the keys of the adjacent segments that start at `*next`, and moves `*next` past them. */
static Range take_range(const Reader *reader, guint *next)
{
    const GArray *segments = reader->segment_set->segments;
    gint64 first = g_array_index(segments, gint64, *next);
    gint64 last = first;
    for ((*next)++; *next < segments->len && g_array_index(segments, gint64, *next) - 1 == last;
         (*next)++)
        last++;
    return range_of(reader, first, last);
}

/* Appends one SELECT that joins the table to a list of ranges. */
static void append_joined_ranges(const Reader *reader, guint *next, guint end, GString *sql)
{
    g_autoptr(GString) pairs = g_string_new(NULL);
    while (*next < end) {
        Range range = take_range(reader, next);
        g_string_append_printf(pairs, "%s(%s,%s)", pairs->len > 0 ? "," : "", range.first,
                               range.last);
    }
    g_autofree char *ranges =
        dialect_expand(reader->dialect, "ranges", ABOUT_NOTHING, "pairs", pairs->str, NULL);
    g_autoptr(GString) where = g_string_new(NULL);
    append_range(reader, &JOINED_RANGE, where);
    reader_append_select(reader, ranges, NULL, where, sql);
}

/* A server tries a condition's ranges one by one for each row, so each SELECT gets only a few. */
static void append_listed_ranges(const Reader *reader, guint *next, guint end, GString *sql)
{
    while (*next < end && sql->len < QUERY_BYTES) {
        g_autoptr(GString) where = g_string_new(NULL);
        for (int i = 0; i < RANGES_IN_CONDITION && *next < end; i++) {
            Range range = take_range(reader, next);
            append_range(reader, &range, g_string_append(where, i > 0 ? " OR " : "("));
        }
        reader_append_select(reader, NULL, NULL, g_string_append_c(where, ')'),
                             text_separate(sql, UNION_ALL));
    }
}

gboolean ranges_read_segment_set(const Reader *reader, GError **error)
{
    guint count = reader->segment_set->segments->len;
    for (guint next = 0; next < count;) {
        g_autoptr(GString) sql = g_string_new(NULL);
        guint end = MIN(count, next + RANGES_IN_QUERY);
        if (dialect_get(reader->dialect, "ranges") && end - next > RANGES_IN_CONDITION)
            append_joined_ranges(reader, &next, end, sql);
        else
            append_listed_ranges(reader, &next, end, sql);
        if (!reader_run(reader, sql, error))
            return FALSE;
    }
    return TRUE;
}

/* Digesting every segment separately */

double ranges_cost(const ConnectionPair *connections, const gint loop_plans[SIDES])
{
    double cost = 0;
    FOR_EACH_SIDE (side) {
        const Dialect *dialect = connection_dialect(&connections->side[side]);
        gboolean loops = dialect_get(dialect, "loop-cost") &&
                         g_atomic_int_get(&loop_plans[side]) != LOOP_PLAN_BAD;
        const char *text = dialect_get(dialect, loops ? "loop-cost" : "range-cost");
        if (text)
            cost = MAX(cost, g_ascii_strtod(text, NULL));
    }
    return cost;
}

static void append_one_range(const Reader *reader, const Range *range, const char *segment,
                             GString *sql)
{
    g_autoptr(GString) where = g_string_new(NULL);
    append_range(reader, range, where);
    reader_append_select(reader, NULL, segment, where, sql);
}

/* Replaces `sql` with a query that also digests the segments `from` to `to`, in a loop on the
 * server. With `explained`, the query asks only for its plan. */
static void loop_wrap(const Reader *reader, gint64 from, gint64 to, gboolean explained,
                      GString *sql)
{
    const char *joined = dialect_get(reader->dialect, "segments");
    g_autoptr(GString) triples = g_string_new(NULL);
    for (gint64 segment = from; joined && segment <= to; segment++) {
        Range range = range_of(reader, segment, segment);
        g_string_append_printf(text_separate(triples, ","), "(%" G_GINT64_FORMAT ",%s,%s)", segment,
                               range.first, range.last);
    }
    g_autoptr(GString) where = g_string_new(NULL);
    g_autoptr(GString) digest = g_string_new(NULL);
    append_range(reader, &JOINED_RANGE, where);
    reader_append_select(reader, joined, "tablemend_segment", where, digest);

    Digits size, first, last;
    g_autofree char *others = g_strdup(sql->str);
    dialect_append(reader->dialect, g_string_truncate(sql, 0), "for-each-segment", ABOUT_NOTHING,
                   "from", digits_spell(first, from), "to", digits_spell(last, to), "size",
                   digits_spell(size, reader->request->partitioning->size), "triples", triples->str,
                   "query", digest->str, "others", others, "explained", dialect_flag(explained),
                   NULL);
}

/* Sets `*plan` to LOOP_PLAN_GOOD if the server's plan for the loop has the text that the dialect
 * expects. A filter may bring other tables into the plan, so a filtered table never passes. */
static gboolean explain_loop(const Reader *reader, gint64 from, gint64 to, gint *plan,
                             GError **error)
{
    const TablePair *pair = reader->region->pair;
    g_autofree char *wanted =
        dialect_expand(reader->dialect, "segments-plan", reader_key(reader), NULL);
    *plan = LOOP_PLAN_BAD;
    if (!*wanted || pair->where || pair->scope[reader->side])
        return TRUE;

    g_autoptr(GString) sql = g_string_new(NULL);
    PlanMatch match = PLAN_REFUSED;
    loop_wrap(reader, from, MIN(to, from + SEGMENTS_IN_LOOP - 1), TRUE, sql);
    if (!query_plan_search(reader->connection, sql->str, wanted, &match, error))
        return FALSE;
    *plan = match == PLAN_HAS_TEXT ? LOOP_PLAN_GOOD : LOOP_PLAN_BAD;
    return TRUE;
}

/* Sets `*loops` if the server can loop over the segments. Where the loop is a join, a bad plan
 * would scan the table once for each segment, so the server is asked for its plan, once for each
 * table. */
static gboolean may_loop(const Reader *reader, gint64 from, gint64 to, gboolean *loops,
                         GError **error)
{
    *loops = dialect_get(reader->dialect, "for-each-segment") != NULL;
    if (!*loops || from > to || !dialect_get(reader->dialect, "segments-plan"))
        return TRUE;
    gint *known = &reader->region->loop_plans[reader->side];
    gint plan = g_atomic_int_get(known);
    if (plan == LOOP_PLAN_UNKNOWN && !explain_loop(reader, from, to, &plan, error))
        return FALSE;
    g_atomic_int_set(known, plan);
    *loops = plan == LOOP_PLAN_GOOD;
    return TRUE;
}

/* The next three functions add segments from `*next` up to `end` to the query, as many as fit, and
 * move `*next` past them. */

static void add_looped_segments(const Reader *reader, gint64 *next, gint64 end, GString *sql)
{
    gint64 from = *next;
    *next += MIN(end - from, SEGMENTS_IN_LOOP);
    loop_wrap(reader, from, *next - 1, FALSE, sql);
}

/* A server may keep each SELECT's table open, and its concatenated text in memory, until the query
 * ends. So a UNION gets only a limited number of them. */
static void add_listed_segments(const Reader *reader, gint64 *next, gint64 end, GString *sql)
{
    const Partitioning *partitioning = reader->request->partitioning;
    gint64 most = partitioning->method == METHOD_CONCATENATED
                      ? MIN(CONCATENATED_KEYS_IN_UNION / partitioning->size + 1, SEGMENTS_IN_UNION)
                      : SEGMENTS_IN_UNION;
    for (gint64 count = 0; *next < end && count < most && sql->len < QUERY_BYTES; count++) {
        Digits number;
        Range range = range_of(reader, *next, *next);
        append_one_range(reader, &range, digits_spell(number, (*next)++),
                         text_separate(sql, UNION_ALL));
    }
}

/* Without an index, each SELECT reads a large block of rows, so one groups many segments. */
static void add_grouped_segments(const Reader *reader, gint64 *next, gint64 end, GString *sql)
{
    gint64 width = reader->request->partitioning->size;
    gint64 from = *next;
    *next += MIN(end - from, CONCATENATED_KEYS_IN_UNION / width + 1);
    Digits size;
    g_autofree char *segment =
        dialect_expand(reader->dialect, "segment-by-range", reader_key(reader), "size",
                       digits_spell(size, width), NULL);
    Range range = range_of(reader, from, *next - 1);
    append_one_range(reader, &range, segment, text_separate(sql, UNION_ALL));
}

/* Keys may have been inserted since the table was measured. So the SELECTs for the first and the
 * last segment reach to the chunk's bounds, and group whatever they find. */
static void append_outer_segments(const Reader *reader, gint64 first, gint64 last, GString *sql)
{
    Range low = range_of(reader, first, first);
    Range high = range_of(reader, last, last);
    digits_spell(low.first, reader->region->chunk->lowest);
    digits_spell((first < last ? &high : &low)->last, reader->region->chunk->highest);
    append_one_range(reader, &low, NULL, sql);
    if (first < last)
        append_one_range(reader, &high, NULL, text_separate(sql, UNION_ALL));
}

gboolean ranges_digest_separately(const Reader *reader, GError **error)
{
    const Chunk *chunk = reader->region->chunk;
    gint64 width = reader->request->partitioning->size;
    gint64 first = chunk->first / width;
    gint64 last = (gint64)((guint64)chunk->first + MAX(chunk->span, 1) - 1) / width;
    gboolean loops = FALSE;
    if (first < last && !may_loop(reader, first + 1, last - 1, &loops, error))
        return FALSE;
    g_autoptr(GString) sql = g_string_new(NULL);
    append_outer_segments(reader, first, last, sql);
    for (gint64 next = first + (first < last); sql->len > 0 || next < last;) {
        if (next < last && reader_key(reader).table->is_warehouse)
            add_grouped_segments(reader, &next, last, sql);
        else if (next < last)
            (loops ? add_looped_segments : add_listed_segments)(reader, &next, last, sql);
        if (!reader_run(reader, sql, error))
            return FALSE;
        g_string_truncate(sql, 0);
    }
    return TRUE;
}
