#include "compare/scan.h"

#include "compare/digest.h"
#include "compare/shard-merge.h"
#include "util/error.h"
#include "util/text.h"

#include <math.h>

enum {
    /* Rows in a segment of the first level. */
    NARROWEST = 4,
    WIDEST = 4096,
    WIDEST_SEPARATE = 16384,
    PAGE_BUCKET_ROWS = 32,
    STORAGE_BUCKET_ROWS = 128,
    FORCED_SAMPLED_ROWS = 4, /* so that even the first chunk is sampled */

    FEWEST_SEPARATE = 4,         /* segments in a chunk, as its first and last are grouped anyway */
    FEWEST_STORAGE_ROWS = 20000, /* for which a scan in storage order pays */
    FETCHED_ROWS = 10000,        /* about what a Join holds without spilling to disk */
};

/* These are macros so that -v can quote them. */
#define FEWEST_PAGE_ROWS 1000 /* for which a page scan pays */
#define CACHED_ROWS 50000     /* a larger table is slow to read out of its stored order */

/* Where a greater share of the rows differs, digests cannot save anything. */
static const double DENSE = 0.125;

/* With this correlation, an index reads the rows almost in the order in which they are stored. */
static const double ORDERED = 0.9;

/* -v leaves out these two reasons, which would only be noise. */
static const char NOT_OFFERED[] = "these engines do not offer it";
static const char NOT_FASTER[] = "it is not faster";

/* What a table allows. Each check returns the reason why its scan is impossible, or NULL. */

static const char *check_warehouse(const TablePair *pair, G_GNUC_UNUSED const Capabilities *can)
{
    return table_pair_is_warehouse(pair) ? NULL : NOT_OFFERED;
}

static const char *check_filter_index(const TablePair *pair, G_GNUC_UNUSED const Capabilities *can)
{
    return table_pair_is_filtered(pair) ? NULL : "there is no filter";
}

static const char *check_storage_order(G_GNUC_UNUSED const TablePair *pair, const Capabilities *can)
{
    return can->has_layouts ? NULL : NOT_OFFERED;
}

static const char *check_table_fetch(const TablePair *pair, G_GNUC_UNUSED const Capabilities *can)
{
    return table_pair_is_warehouse(pair) ? "one side is a warehouse" : NULL;
}

/* Equal pages mean equal rows only if each compared column is stored, and in the same position. */
static const char *check_pages(const TablePair *pair, const Capabilities *can)
{
    if (!can->hashes_pages)
        return NOT_OFFERED;
    if (!can->has_pages)
        return "a table's pages cannot be read directly";
    for (guint i = 0; i < pair->column_count; i++) {
        const ColumnPair *column = &pair->columns[i];
        guint places[SIDES];
        if (i >= pair->key_count && !column_pair_is_checked(column))
            continue;
        FOR_EACH_SIDE (side)
            if (!g_ptr_array_find(pair->side[side]->columns, column->side[side], &places[side]) ||
                column_has(column->side[side], TRAIT_GENERATED))
                return "a compared column is not stored";
        if (places[SOURCE] != places[TARGET])
            return "the tables store their columns in different orders";
    }
    return NULL;
}

static const char *check_page_buckets(const TablePair *pair, const Capabilities *can)
{
    if (!can->hashes_page_buckets)
        return NOT_OFFERED;
    return pair->side[SOURCE]->rowid && pair->side[TARGET]->rowid ? check_pages(pair, can)
                                                                  : "a table has no rowid";
}

static const char *check_chunks(const TablePair *pair, const Capabilities *can)
{
    if (can->shared_index != SHARED_INDEX_NONE)
        return NULL;
    return pair->keyless ? "the table has no key" : "no index sorts the key alike on both sides";
}

static const char *check_ranges(const TablePair *pair, const Capabilities *can)
{
    if (can->shared_index == SHARED_INDEX_INTEGER)
        return NULL;
    const char *reason = check_chunks(pair, can);
    return reason ? reason : "the key is not one integer";
}

static const char *check_page_ranges(const TablePair *pair, const Capabilities *can)
{
    return check_pages(pair, can) ? check_pages(pair, can) : check_ranges(pair, can);
}

static const char *check_separate(const TablePair *pair, const Capabilities *can)
{
    return can->digests_separately ? check_ranges(pair, can) : NOT_OFFERED;
}

static const char *check_concatenated(const TablePair *pair, const Capabilities *can)
{
    if (check_separate(pair, can))
        return check_separate(pair, can);
    if (can->has_native_hash)
        return "the servers' own hash is cheaper";
    return can->concatenates ? NULL : "a server cannot concatenate these rows";
}

/* The concatenated digest needs a key column that is never NULL. */
static const char *check_sampled(const TablePair *pair, const Capabilities *can)
{
    if (can->sampled_range_cost <= 0)
        return NOT_OFFERED;
    return pair->keyless || pair->key_holds_nulls ? "the rows have no key without NULLs"
                                                  : check_chunks(pair, can);
}

static const char *check_sampled_concatenated(const TablePair *pair, const Capabilities *can)
{
    return can->concatenates ? check_sampled(pair, can) : NOT_OFFERED;
}

/* The width of segments */

/* A segment costs one digest, and an unequal segment also a second reading of its rows. The two
 * costs balance at a width that grows with the square root of the distance between differences. */
static guint64 grouped_segment_rows(double density, gboolean are_packed)
{
    if (are_packed)
        return (guint64)CLAMP(0.15 / sqrt(density), 1, WIDEST);
    return (guint64)CLAMP(1.2 / sqrt(density), NARROWEST, WIDEST);
}

/* A SELECT for each segment costs more than a digest, so the balance lies at a greater width. */
static double separate_segment_rows(const ScanStats *stats, DigestMethod method)
{
    return MIN(sqrt(stats->range_cost / stats->density),
               method == METHOD_CONCATENATED ? WIDEST : WIDEST_SEPARATE);
}

/* What pays. Each function returns the reason why its scan is too slow here, or NULL. */

typedef struct {
    const ScanSet *scans;
    const Chunk *chunk;
    const ScanStats *stats;
} Situation;

/* Chunks need less work from the other server, and can be compared on several connections. */
static const char *weigh_warehouse(const Situation *here)
{
    return here->scans->capabilities.shared_index == SHARED_INDEX_NONE ? NULL : NOT_FASTER;
}

static const char *weigh_table_buckets(const Situation *here)
{
    SharedIndex index = here->scans->capabilities.shared_index;
    if (index == SHARED_INDEX_SCATTERED)
        return here->stats->rows > CACHED_ROWS
                   ? NULL
                   : "the table has at most " G_STRINGIFY(CACHED_ROWS) " rows";
    return index == SHARED_INDEX_NONE ? NULL : NOT_FASTER;
}

static const char *weigh_filter_index(const Situation *here)
{
    return here->stats->has_narrow_filter ? NULL : NOT_FASTER;
}

/* Without statistics, integer keys are taken to have been inserted in order, and others not. */
static gboolean is_stored_in_key_order(const StorageLayout *layout, SharedIndex index)
{
    return layout->correlation < 0 ? index == SHARED_INDEX_INTEGER : layout->correlation >= ORDERED;
}

/* Where the rows are stored in the order of their key, chunks are as fast to read. They are then
 * better for an integer key, whose unequal ranges need no second scan, and for SHA-256. */
static const char *weigh_storage_order(const Situation *here)
{
    const StorageLayout *layout = here->stats->layout;
    const Capabilities *can = &here->scans->capabilities;
    if (!layout || !layout[SOURCE].is_known || !layout[TARGET].is_known)
        return NOT_FASTER;
    guint64 larger = MAX(layout[SOURCE].rows, layout[TARGET].rows);
    gboolean prefers_chunks = can->shared_index == SHARED_INDEX_INTEGER ||
                              (can->shared_index != SHARED_INDEX_NONE && !can->has_native_hash);
    FOR_EACH_SIDE (side)
        prefers_chunks &= is_stored_in_key_order(&layout[side], can->shared_index);
    if (prefers_chunks || larger < FEWEST_STORAGE_ROWS)
        return NOT_FASTER;
    if (!layout[SOURCE].reads_pages || !layout[TARGET].reads_pages)
        return "a server is too old to read ranges of pages";
    return MIN(layout[SOURCE].rows, layout[TARGET].rows) < larger / 8 ? "a side has far fewer rows"
                                                                      : NULL;
}

static const char *weigh_page_ranges(const Situation *here)
{
    return here->stats->rows >= FEWEST_PAGE_ROWS
               ? NULL
               : "there are fewer than " G_STRINGIFY(FEWEST_PAGE_ROWS) " rows to read";
}

static const char *weigh_page_buckets(const Situation *here)
{
    return weigh_table_buckets(here) ? weigh_table_buckets(here) : weigh_page_ranges(here);
}

gboolean scan_is_dense(double share)
{
    return share > DENSE;
}

static gboolean is_too_dense_for_digests(const ScanStats *stats)
{
    return !stats->options.factor && !stats->options.threshold &&
           scan_is_dense(stats->density + stats->false_alarms);
}

/* Where chunks pay, fetching them needs no temporary files. */
static const char *weigh_table_fetch(const Situation *here)
{
    gboolean is_scanned_whole = !weigh_table_buckets(here) || !weigh_storage_order(here);
    return is_scanned_whole && scan_is_dense(here->stats->false_alarms) ? NULL : NOT_FASTER;
}

static const char *weigh_fetch(const Situation *here)
{
    gboolean is_one_sided = here->chunk->is_empty[SOURCE] || here->chunk->is_empty[TARGET];
    return is_one_sided || is_too_dense_for_digests(here->stats) ? NULL : NOT_FASTER;
}

static const char *weigh_ranges(const Situation *here)
{
    return chunk_is_sparse(here->chunk) ? "the keys have wide gaps" : NULL;
}

/* Separate SELECTs spare the server the grouping, which is a quarter of its work. Concatenation
 * spares it half. */
static const char *weigh_selects(const Situation *here, DigestMethod method)
{
    const ScanStats *stats = here->stats;
    double rows = separate_segment_rows(stats, method);
    if (weigh_ranges(here))
        return weigh_ranges(here);
    if (rows * FEWEST_SEPARATE > (double)stats->rows)
        return "there are too few rows";
    if (rows < 1 || rows < stats->range_cost * (method == METHOD_CONCATENATED ? 4 : 8))
        return "differences may be too frequent";
    return NULL;
}

/* Concatenated digests do not add up, so a range that spans two shards is always flagged. */
static const char *weigh_concatenated(const Situation *here)
{
    return here->chunk->is_interleaved ? "the shards' keys are interleaved"
                                       : weigh_selects(here, METHOD_CONCATENATED);
}

static const char *weigh_separate(const Situation *here)
{
    return weigh_selects(here, METHOD_SEPARATE);
}

static double sampled_range_rows(const ScanSet *scans, const ScanStats *stats)
{
    return MIN(sqrt(scans->capabilities.sampled_range_cost / stats->density), WIDEST);
}

static gboolean do_sampled_ranges_pay(const ScanSet *scans, const ScanStats *stats)
{
    return stats->density <= scans->capabilities.sampled_density;
}

static const char *weigh_sampled(const Situation *here)
{
    return do_sampled_ranges_pay(here->scans, here->stats) || chunk_count_ranges(here->chunk) > 0
               ? NULL
               : "differences may be too frequent";
}

/* The scans */

typedef struct {
    const char *name, *summary;
    Needs supports;
    const char *(*check)(const TablePair *, const Capabilities *); /* NULL if always possible */
    const char *(*weigh)(const Situation *);                       /* NULL if it always pays */
    gboolean by_range;
    DigestMethod method;
    gboolean is_sampled;
} ScanDefinition;

/* Only the general scans use these two. A shortcut names each need that it supports. */
#define EVERY_NEED ((Needs)~0U)
#define EVERY_NEED_BUT_ORDER ((Needs) ~(guint)NEED_KEY_ORDER)

/* If a scan gives up, the next one that pays takes over. */
static const ScanDefinition SCANS[SCAN_KINDS] = {
    [SCAN_WAREHOUSE] = {"warehouse", "one query for each level of the whole table",
                        EVERY_NEED_BUT_ORDER, check_warehouse, weigh_warehouse},
    [SCAN_FILTER_INDEX] = {"filter-index", "the few rows that the filter's index finds, in buckets",
                           NEED_FILTER | NEED_SHA256 | NEED_BISECTION_FACTOR |
                               NEED_BISECTION_THRESHOLD,
                           check_filter_index, weigh_filter_index},
    [SCAN_TABLE_FETCH] = {"table-fetch", "every row of the table, sorted and merged here",
                          NEED_FILTER | NEED_SUBQUERY | NEED_DERIVATION | NEED_SHA256 | NEED_SHARDS,
                          check_table_fetch, weigh_table_fetch},
    [SCAN_STORAGE_ORDER] = {"storage-order", "the whole table as it is stored, in buckets",
                            NEED_SHA256, check_storage_order, weigh_storage_order},
    [SCAN_PAGE_BUCKETS] = {"page-buckets", "the table's pages, hashed into buckets", 0,
                           check_page_buckets, weigh_page_buckets, .method = METHOD_PAGES},
    [SCAN_TABLE_BUCKETS] = {"table-buckets", "the whole table, in buckets by a hash of the key",
                            EVERY_NEED_BUT_ORDER, NULL, weigh_table_buckets},
    [SCAN_FETCH] = {"fetch", "every row of a chunk, without digests", EVERY_NEED, check_chunks,
                    weigh_fetch},
    [SCAN_PAGE_RANGES] = {"page-ranges", "the table's pages, hashed by ranges of the key",
                          NEED_CHECKPOINT | NEED_KEY_ORDER | NEED_BISECTION_FACTOR |
                              NEED_BISECTION_THRESHOLD | NEED_SHARDS,
                          check_page_ranges, weigh_page_ranges, TRUE, METHOD_PAGES},
    [SCAN_CONCATENATED] = {"concatenated", "each range of the key, hashed as one text",
                           NEED_FILTER | NEED_SUBQUERY | NEED_DERIVATION | NEED_SHA256 |
                               NEED_CHECKPOINT | NEED_KEY_ORDER | NEED_BISECTION_THRESHOLD |
                               NEED_SHARDS,
                           check_concatenated, weigh_concatenated, TRUE, METHOD_CONCATENATED},
    [SCAN_SEPARATE_RANGES] = {"separate-ranges", "one SELECT for each range of the key",
                              NEED_FILTER | NEED_SUBQUERY | NEED_DERIVATION | NEED_SHA256 |
                                  NEED_CHECKPOINT | NEED_KEY_ORDER | NEED_BISECTION_THRESHOLD |
                                  NEED_SHARDS,
                              check_separate, weigh_separate, TRUE, METHOD_SEPARATE},
    [SCAN_RANGES] = {"ranges", "each chunk, grouped by ranges of the key", EVERY_NEED, check_ranges,
                     weigh_ranges, TRUE},
    [SCAN_SAMPLED_CONCATENATED] = {"sampled-concatenated",
                                   "each range between sampled keys, hashed as one text",
                                   NEED_FILTER | NEED_DERIVATION | NEED_SHA256 | NEED_CHECKPOINT |
                                       NEED_KEY_ORDER,
                                   check_sampled_concatenated, weigh_sampled,
                                   .method = METHOD_CONCATENATED, .is_sampled = TRUE},
    [SCAN_SAMPLED_RANGES] = {"sampled-ranges", "one SELECT for each range between sampled keys",
                             NEED_FILTER | NEED_DERIVATION | NEED_SHA256 | NEED_CHECKPOINT |
                                 NEED_KEY_ORDER,
                             check_sampled, weigh_sampled, .method = METHOD_SEPARATE,
                             .is_sampled = TRUE},
    [SCAN_BUCKETS] = {"buckets", "each chunk, in buckets by a hash of the key", EVERY_NEED,
                      check_chunks},
};

const char *scan_name(ScanKind kind)
{
    return SCANS[kind].name;
}

const char *scan_summary(ScanKind kind)
{
    return SCANS[kind].summary;
}

/* For a table */

static double find_sampled_range_cost(const TablePair *pair, const ConnectionPair *connections)
{
    double cost = 0;
    FOR_EACH_SIDE (side) {
        const Dialect *dialect = connection_dialect(&connections->side[side]);
        g_autofree char *text =
            dialect_get(dialect, "sampled-range-cost")
                ? dialect_expand(dialect, "sampled-range-cost", ABOUT_TABLE(pair->side[side]), NULL)
                : NULL;
        if (!text || !*text)
            return 0;
        cost = MAX(cost, g_ascii_strtod(text, NULL));
    }
    return cost;
}

/* Of a table with shards, every one must have pages, on whichever source it is. */
static gboolean has_pages(const Server *server, const Table *table)
{
    for (; server; server = server->next_source) {
        g_autofree char *answer =
            dialect_expand(server->dialect, "has-stored-rows", ABOUT_TABLE(table), NULL);
        if (!*answer)
            return FALSE;
    }
    return !table->shards || shards_are_stored_alike(table);
}

Capabilities scan_capabilities(const TablePair *pair, const ConnectionPair *connections,
                               const RowHashSql *row_hash, const Chunker *chunker)
{
    const Dialect *source = connection_dialect(&connections->side[SOURCE]);
    const char *page_digest = dialect_get(source, "digest-stored");
    Capabilities can = {
        .shared_index = chunker ? chunker_shared_index(chunker) : SHARED_INDEX_NONE,
        .hashes_pages = page_digest != NULL,
        .hashes_page_buckets = TRUE,
        .has_pages = TRUE,
        .has_layouts = TRUE,
        .has_native_hash = row_hash->is_native,
        .concatenates = row_hash->concatenated[SOURCE] != NULL,
        .packs_digests = digests_are_packed(connections),
        .sampled_density = 1,
        .sampled_range_cost = find_sampled_range_cost(pair, connections),
    };
    FOR_EACH_SIDE (side) {
        const Dialect *dialect = connection_dialect(&connections->side[side]);
        can.hashes_pages &= g_strcmp0(page_digest, dialect_get(dialect, "digest-stored")) == 0;
        can.has_layouts &= storage_layout_is_offered(&connections->side[side], pair);
        const char *density = dialect_get(dialect, "sampled-density");
        if (density)
            can.sampled_density = MIN(can.sampled_density, g_ascii_strtod(density, NULL));
        can.hashes_page_buckets &= dialect_get(dialect, "digest-stored-buckets") != NULL;
        can.digests_separately |=
            dialect_get(dialect, "range-cost") || dialect_get(dialect, "loop-cost");
        can.has_pages &=
            can.hashes_pages && has_pages(connections->side[side].server, pair->side[side]);
    }
    return can;
}

static const char *explain_needs(Needs unmet)
{
    static const struct {
        Needs need;
        const char *reason;
    } reasons[] = {
        {NEED_SHARDS, "the source has shards"},
        {NEED_FILTER, "the rows are filtered"},
        {NEED_SUBQUERY, "the table is read through a subquery"},
        {NEED_DERIVATION, "options convert, mask or omit columns"},
        {NEED_SHA256, "--hash asks for SHA-256"},
        {NEED_CHECKPOINT, "--checkpoint cannot resume it, nor --run-time stop it"},
        {NEED_KEY_ORDER, "--limit and --checkpoint read in key order"},
        {NEED_BISECTION_FACTOR, "--bisection-factor is set"},
        {NEED_BISECTION_THRESHOLD, "--bisection-threshold is set"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (unmet & reasons[i].need)
            return reasons[i].reason;
    return unmet ? "it does not support an option of this run" : NULL;
}

ScanSet scans_allowed(const TablePair *pair, const Capabilities *capabilities, Needs needs)
{
    ScanSet scans = {.pair = pair, .capabilities = *capabilities};
    /* Without a shared index the keys have no common order, so no scan is expected to follow it. */
    if (capabilities->shared_index == SHARED_INDEX_NONE)
        needs &= EVERY_NEED_BUT_ORDER;
    for (ScanKind kind = 0; kind < SCAN_KINDS; kind++) {
        const char *reason = SCANS[kind].check ? SCANS[kind].check(pair, capabilities) : NULL;
        scans.ruled_out[kind] = reason ? reason : explain_needs(needs & ~SCANS[kind].supports);
    }
    return scans;
}

static ScanKind general_scan(gboolean for_chunk)
{
    return for_chunk ? SCAN_BUCKETS : SCAN_TABLE_BUCKETS;
}

gboolean scans_force(ScanSet *scans, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    ScanKind forced = 0;
    for (; forced < SCAN_KINDS && !g_str_equal(name, SCANS[forced].name); forced++)
        text_join(names, ", ", SCANS[forced].name);
    if (forced == SCAN_KINDS) {
        error_set(error, ERROR_USAGE, "TABLEMEND_FORCE_SCAN names no scan: \"%s\"", name);
        return error_set_hint(error, "the scans are %s", names->str);
    }
    if (scans->ruled_out[forced]) {
        error_set(error, ERROR_USAGE, "cannot use the %s scan, because %s", name,
                  scans->ruled_out[forced]);
        return error_set_hint(error, "unset TABLEMEND_FORCE_SCAN");
    }
    for (ScanKind kind = 0; kind < SCAN_KINDS; kind++)
        if (kind != forced && kind != general_scan(forced > SCAN_TABLE_BUCKETS))
            scans->ruled_out[kind] = NOT_OFFERED;
    scans->is_forced = TRUE;
    return TRUE;
}

/* For a chunk, or for the table's one region */

static guint64 count_segments(ScanKind kind, const Situation *here)
{
    const ScanStats *stats = here->stats;
    const TablePair *pair = here->scans->pair;
    DigestMethod method = SCANS[kind].method;
    guint64 rows = 0;
    if (kind == SCAN_PAGE_BUCKETS)
        rows = PAGE_BUCKET_ROWS;
    else if (kind == SCAN_STORAGE_ORDER)
        rows = STORAGE_BUCKET_ROWS;
    else if (method == METHOD_SEPARATE || method == METHOD_CONCATENATED)
        rows = MIN((guint64)separate_segment_rows(stats, method), stats->rows / FEWEST_SEPARATE);
    else if (!here->chunk || pair->keyless)
        rows = table_pair_is_indexed(pair) ? INDEXED_BUCKET_ROWS : UNINDEXED_BUCKET_ROWS;
    else
        rows = grouped_segment_rows(stats->density, SCANS[kind].by_range &&
                                                        here->scans->capabilities.packs_digests);
    return CLAMP(stats->options.factor ? stats->options.factor : stats->rows / MAX(rows, 1), 1,
                 PARTITIONING_MOST_SEGMENTS);
}

static Partitioning first_partitioning(ScanKind kind, const Situation *here)
{
    if (SCANS[kind].is_sampled)
        return (Partitioning){.size = 1, .method = SCANS[kind].method, .is_sampled = TRUE};
    guint64 count = count_segments(kind, here);
    Partitioning partitioning =
        here->chunk && SCANS[kind].by_range
            ? partitioning_of_ranges(here->chunk->span, count)
            : partitioning_of_buckets(count, here->stats->options.factor > 0);
    partitioning.method = SCANS[kind].method;
    return partitioning;
}

/* Returns the reason for passing over a scan, or NULL if it is to be used. */
static const char *find_reason_against(ScanKind kind, const Situation *here)
{
    const ScanSet *scans = here->scans;
    const char *too_slow = SCANS[kind].weigh && !scans->is_forced ? SCANS[kind].weigh(here) : NULL;
    if (scans->ruled_out[kind] && too_slow != NOT_FASTER)
        return scans->ruled_out[kind];
    if (here->chunk && SCANS[kind].by_range && !here->chunk->has_integer_key)
        return "the keys do not fit in 64 bits";
    if (SCANS[kind].is_sampled && !too_slow && chunk_count_ranges(here->chunk) == 0)
        return "the chunk's keys cannot be sampled (it is small, the target has far more rows "
               "in it, or a server would sort them)";
    return here->stats->abandoned & 1U << kind ? "it was tried and given up" : too_slow;
}

/* Consecutive scans with the same reason share one clause. */
static void explain(const char *const reasons[SCAN_KINDS], GString *why)
{
    const char *pending = NULL;
    for (ScanKind kind = 0; kind < SCAN_KINDS; kind++) {
        const char *reason = reasons[kind];
        if (!reason || reason == NOT_OFFERED || reason == NOT_FASTER)
            continue;
        gboolean is_same = g_strcmp0(reason, pending) == 0;
        if (pending && !is_same)
            g_string_append_printf(why, ", because %s", pending);
        g_string_append_printf(why, is_same ? " and %s" : "; ruled out: %s", SCANS[kind].name);
        pending = reason;
    }
    if (pending)
        g_string_append_printf(why, ", because %s", pending);
}

/* Says why a scan that computes no digests was chosen, which is always for one of these reasons. */
static const char *explain_fetch(const Situation *here)
{
    if (here->chunk && (here->chunk->is_empty[SOURCE] || here->chunk->is_empty[TARGET]))
        return "one side has no rows in the chunk";
    return !here->chunk || here->stats->false_alarms > here->stats->density
               ? "many equal rows have different checksums"
               : "many rows differ";
}

Scan choose_scan(const ScanSet *scans, const Chunk *chunk, const ScanStats *stats, GString *why)
{
    const Situation here = {scans, chunk, stats};
    const ScanKind last = general_scan(chunk != NULL);
    const char *reasons[SCAN_KINDS] = {NULL};
    ScanKind kind = chunk ? SCAN_TABLE_BUCKETS + 1 : 0;
    while (kind <= last && (reasons[kind] = find_reason_against(kind, &here)))
        kind++;
    if (kind == SCAN_TABLE_BUCKETS) /* ranges would be faster, although they come later */
        reasons[SCAN_RANGES] = scans->ruled_out[SCAN_RANGES];
    if (why)
        explain(reasons, why);
    if (why && kind <= last && (kind == SCAN_FETCH || kind == SCAN_TABLE_FETCH) &&
        !scans->is_forced)
        g_string_append_printf(why, "; chosen because %s", explain_fetch(&here));
    return kind <= last ? (Scan){kind, first_partitioning(kind, &here)}
                        : (Scan){.kind = SCAN_BY_CHUNKS};
}

gboolean scans_need_table_size(const ScanSet *scans, ScanStats stats)
{
    /* If even a huge table would be read in chunks, its size is of no use. A warehouse scan
     * measures the table itself. */
    stats.rows = G_MAXUINT64;
    ScanKind kind = choose_scan(scans, NULL, &stats, NULL).kind;
    return kind != SCAN_BY_CHUNKS && kind != SCAN_WAREHOUSE;
}

gboolean scans_need_layouts(const ScanSet *scans)
{
    const Table *const *tables = scans->pair->side;
    gint64 estimate = MAX(tables[SOURCE]->rows_estimate, tables[TARGET]->rows_estimate);
    return !scans->ruled_out[SCAN_STORAGE_ORDER] &&
           (scans->is_forced || estimate < 0 || estimate >= FEWEST_STORAGE_ROWS);
}

guint64 scans_most_chunk_rows(const ScanSet *scans, const ScanStats *stats)
{
    if (is_too_dense_for_digests(stats))
        return FETCHED_ROWS;
    return grouped_segment_rows(stats->density, scans->capabilities.packs_digests) *
           PARTITIONING_MOST_SEGMENTS / 2;
}

guint64 scans_sampled_range_rows(const ScanSet *scans, const ScanStats *stats)
{
    if (scans->ruled_out[SCAN_SAMPLED_CONCATENATED] && scans->ruled_out[SCAN_SAMPLED_RANGES])
        return 0;
    if (scans->is_forced)
        return FORCED_SAMPLED_ROWS;
    return do_sampled_ranges_pay(scans, stats) ? (guint64)sampled_range_rows(scans, stats) : 0;
}
