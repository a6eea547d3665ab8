#include "compare/scan.h"

#include "samples.h"

#define SQLITE(index)                                                                           \
    {                                                                                           \
        SHARED_INDEX_##index, .hashes_pages = TRUE, .hashes_page_buckets = TRUE,                \
                              .has_pages = TRUE, .has_native_hash = TRUE, .packs_digests = TRUE \
    }
#define SERVERS(index)                                                         \
    {                                                                          \
        SHARED_INDEX_##index, .digests_separately = TRUE, .concatenates = TRUE \
    }
#define MYSQL(index)                                                             \
    {                                                                            \
        SHARED_INDEX_##index, .digests_separately = TRUE, .concatenates = TRUE,  \
                              .sampled_range_cost = 50, .sampled_density = 0.002 \
    }
#define NATIVE(index)                                                             \
    {                                                                             \
        SHARED_INDEX_##index, .digests_separately = TRUE, .has_native_hash = TRUE \
    }
#define HEAP(index)                                                        \
    {                                                                      \
        SHARED_INDEX_##index, .has_native_hash = TRUE, .has_layouts = TRUE \
    }
#define LAYOUT(order)                                                                  \
    {                                                                                  \
        .is_known = TRUE, .reads_pages = TRUE, .rows = 1000000, .correlation = (order) \
    }

typedef struct {
    const char *expected; /* the scan's name and the reasons, or the error */
    Capabilities capabilities;
    Needs needs;
    const char *forced;
    guint64 rows, span; /* of the table and of its chunk; 0 for a million */
    double density;     /* 0 for one in a million */
    double false_alarms;
    guint abandoned;
    StorageLayout layout; /* of both sides */
    gboolean has_narrow_filter;
    gboolean is_warehouse, is_target_empty, has_huge_keys, is_sampled;
} Case;

/* Chooses as compare_table() does, for a table t(id) that is one chunk. */
static char *choose(const Case *sample)
{
    g_autoptr(Table) table = table_new("main", "t");
    Column *id = column_new("id", "int", "integer", "");
    g_ptr_array_add(table->columns, id);
    table->rowid = column_new("rowid", "int", "integer", "");
    table->is_warehouse = sample->is_warehouse;
    TablePair pair = {.side = {table, table},
                      .columns = &(ColumnPair){.side = {id, id}, .role = ROLE_KEY},
                      .column_count = 1,
                      .key_count = 1,
                      .where = sample->has_narrow_filter ? "id > 7" : NULL};
    ScanStats stats = {.rows = sample->rows ? sample->rows : 1000000,
                       .density = sample->density > 0 ? sample->density : 1e-6,
                       .range_cost = sample->capabilities.digests_separately ? 6 : 0,
                       .false_alarms = sample->false_alarms,
                       .abandoned = sample->abandoned,
                       .layout = (StorageLayout[]){sample->layout, sample->layout},
                       .has_narrow_filter = sample->has_narrow_filter};
    Chunk chunk = {.planned_rows = stats.rows,
                   .span = sample->span ? sample->span : stats.rows,
                   .has_integer_key = sample->capabilities.shared_index == SHARED_INDEX_INTEGER &&
                                      !sample->has_huge_keys,
                   .is_empty = {FALSE, sample->is_target_empty}};
    g_autoptr(GPtrArray) bounds = g_ptr_array_new();
    g_ptr_array_set_size(bounds, 10);
    chunk.range_bounds[SOURCE] = sample->is_sampled ? bounds : NULL;

    g_autoptr(GError) error = NULL;
    ScanSet scans = scans_allowed(&pair, &sample->capabilities, sample->needs);
    if (sample->forced && !scans_force(&scans, sample->forced, &error))
        return g_strdup(error->message);
    g_autoptr(GString) why = g_string_new(NULL);
    Scan scan = choose_scan(&scans, NULL, &stats, why);
    if (scan.kind == SCAN_BY_CHUNKS)
        scan = choose_scan(&scans, &chunk, &stats, why);
    g_assert_cmpint(scan.partitioning.size, >, 0);
    return g_strconcat(scan_name(scan.kind), why->str, NULL);
}

static void test_choices(void)
{
    static const Case cases[] = {
        {"warehouse", SERVERS(NONE), .is_warehouse = TRUE},
        {"filter-index", SERVERS(INTEGER), .needs = NEED_FILTER, .has_narrow_filter = TRUE},
        {"storage-order", HEAP(OTHER), .layout = LAYOUT(1)},
        {"storage-order", HEAP(INTEGER), .layout = LAYOUT(0.5)},
        {"ranges", HEAP(INTEGER), .layout = LAYOUT(0.99)},
        {"ranges", HEAP(INTEGER), .layout = LAYOUT(-1)},
        {"ranges; ruled out: storage-order, because it was tried and given up", HEAP(INTEGER),
         .layout = LAYOUT(0), .abandoned = 1 << SCAN_STORAGE_ORDER},
        {"page-buckets", SQLITE(SCATTERED), .needs = 0},
        {"page-buckets", SQLITE(NONE), .needs = NEED_KEY_ORDER},
        {"table-buckets; ruled out: page-buckets, because it was tried and given up; ruled out: "
         "ranges, because the key is not one integer",
         SQLITE(SCATTERED), .abandoned = 1 << SCAN_PAGE_BUCKETS},
        {"table-buckets; ruled out: ranges, because no index sorts the key alike on both sides",
         SERVERS(NONE), .needs = NEED_CHECKPOINT | NEED_KEY_ORDER},
        {"buckets; ruled out: page-buckets and table-buckets, because --limit and --checkpoint "
         "read in key order; ruled out: page-ranges and ranges, because the key is not one "
         "integer",
         SQLITE(SCATTERED), .needs = NEED_KEY_ORDER},
        {"buckets; ruled out: page-buckets and table-buckets, because the table has at most "
         "50000 rows; ruled out: page-ranges and ranges, because the key is not one integer",
         SQLITE(SCATTERED), .rows = 5000},
        {"page-ranges", SQLITE(INTEGER), .span = 1000000000},
        {"ranges; ruled out: page-ranges, because the rows are filtered", SQLITE(INTEGER),
         .needs = NEED_FILTER},
        {"ranges; ruled out: page-ranges, because there are fewer than 1000 rows to read",
         SQLITE(INTEGER), .rows = 999},
        {"concatenated", SERVERS(INTEGER), .needs = NEED_SHA256 | NEED_FILTER},
        {"separate-ranges; ruled out: concatenated, because it was tried and given up",
         SERVERS(INTEGER), .abandoned = 1 << SCAN_CONCATENATED},
        {"separate-ranges; ruled out: concatenated, because the servers' own hash is cheaper",
         NATIVE(INTEGER), .needs = 0},
        {"ranges; ruled out: concatenated and separate-ranges, because differences may be too "
         "frequent",
         SERVERS(INTEGER), .density = 0.1},
        {"buckets; ruled out: concatenated and separate-ranges and ranges, because the keys have"
         " wide gaps",
         SERVERS(INTEGER), .span = 1000000000},
        {"sampled-concatenated; ruled out: concatenated and separate-ranges and ranges, because "
         "the keys have wide gaps",
         MYSQL(INTEGER), .span = 1000000000, .is_sampled = TRUE},
        {"buckets; ruled out: concatenated and separate-ranges and ranges, because the key is "
         "not one integer; ruled out: sampled-concatenated and sampled-ranges, because "
         "differences may be too frequent",
         MYSQL(OTHER), .density = 0.01},
        {"fetch; chosen because many rows differ", SERVERS(INTEGER), .density = 0.2},
        {"fetch; chosen because many equal rows have different checksums", SERVERS(INTEGER),
         .false_alarms = 0.2},
        {"table-fetch; chosen because many equal rows have different checksums", SERVERS(NONE),
         .false_alarms = 0.2},
        {"table-buckets; ruled out: table-fetch, because --checkpoint cannot resume it, nor "
         "--run-time stop it; ruled "
         "out: ranges, because no index sorts the key alike on both sides",
         SERVERS(NONE), .needs = NEED_CHECKPOINT, .false_alarms = 0.2},
        {"fetch; chosen because one side has no rows in the chunk", SERVERS(INTEGER),
         .is_target_empty = TRUE},

        {"concatenated", SERVERS(INTEGER), .forced = "concatenated", .rows = 1, .density = 0.9},
        {"table-buckets", SERVERS(INTEGER), .forced = "table-buckets"},
        {"buckets; ruled out: ranges, because the keys do not fit in 64 bits", SERVERS(INTEGER),
         .forced = "ranges", .has_huge_keys = TRUE},
        {"cannot use the ranges scan, because the key is not one integer", SERVERS(OTHER),
         .forced = "ranges"},
        {"TABLEMEND_FORCE_SCAN names no scan: \"quick\"", SERVERS(OTHER), .forced = "quick"},
    };
    FOR_EACH (sample, cases) {
        g_autofree char *found = choose(sample);
        expect_text(sample->expected, found, sample->expected);
    }
}

/* Every bit is tried, so this also covers the needs that have yet to be invented. */
static void test_shortcuts_serve_only_listed_needs(void)
{
    const Needs by_sql = NEED_FILTER | NEED_SUBQUERY | NEED_SHA256 | NEED_CHECKPOINT |
                         NEED_KEY_ORDER | NEED_BISECTION_THRESHOLD | NEED_DERIVATION | NEED_SHARDS;
    const struct {
        Case sample;
        guint served;
    } scans[] = {
        {{"filter-index", .capabilities = SERVERS(OTHER), .has_narrow_filter = TRUE},
         NEED_FILTER | NEED_SHA256 | NEED_BISECTION_FACTOR | NEED_BISECTION_THRESHOLD},
        {{"storage-order", .capabilities = HEAP(OTHER), .layout = LAYOUT(0)}, NEED_SHA256},
        {{"page-buckets", .capabilities = SQLITE(SCATTERED)}, 0},
        {{"page-ranges", .capabilities = SQLITE(INTEGER)},
         NEED_CHECKPOINT | NEED_KEY_ORDER | NEED_BISECTION_FACTOR | NEED_BISECTION_THRESHOLD |
             NEED_SHARDS},
        {{"concatenated", .capabilities = SERVERS(INTEGER)}, by_sql},
        {{"separate-ranges", .capabilities = NATIVE(INTEGER)}, by_sql},
        {{"sampled-concatenated", .capabilities = MYSQL(OTHER), .is_sampled = TRUE},
         NEED_FILTER | NEED_SHA256 | NEED_CHECKPOINT | NEED_KEY_ORDER | NEED_DERIVATION},
        {{"buckets", .capabilities = SERVERS(OTHER)}, ~0U},
        {{"table-buckets", .capabilities = SERVERS(NONE)}, ~0U},
    };
    FOR_EACH (scan, scans) {
        guint served = 0;
        for (guint need = 1; need != 0; need <<= 1) {
            Case sample = scan->sample;
            sample.needs = need;
            g_autofree char *found = choose(&sample);
            served |= g_str_has_prefix(found, sample.expected) ? need : 0;
        }
        expect_number(scan->sample.expected, served, scan->served);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    g_test_add_func("/scan/choices", test_choices);
    g_test_add_func("/scan/needs", test_shortcuts_serve_only_listed_needs);
    return g_test_run();
}
