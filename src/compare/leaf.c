#include "compare/leaf.h"

#include "compare/candidates.h"
#include "compare/decide.h"
#include "compare/key.h"
#include "compare/lookup.h"
#include "compare/region-read.h"
#include "sql/clause.h"
#include "util/text.h"

/* Up to so many candidates are always looked up. More may be cheaper to fetch with their segments,
 * above all without an index, where each batch of lookups scans the table. */
enum {
    FEW_CANDIDATES = 2000
};

/* Receives one side's rows. They go into the join, or straight to the sink if there is no join. */
typedef struct {
    Leaf *leaf;
    Side side;
    Join *join;
    gboolean hashes_only;
    GString *identity;
} RowReceiver;

static gboolean take_row(Value *cells, guint count, gpointer data, GError **error)
{
    const RowReceiver *receiver = data;
    Leaf *leaf = receiver->leaf;
    const TablePair *pair = leaf->region->pair;
    clause_type_cells(pair, receiver->side, cells, count - (receiver->hashes_only ? 1 : 0));
    table_pair_identify(pair, receiver->side, cells, receiver->identity);
    leaf->rows[receiver->side]++;
    if (receiver->join)
        return join_add(receiver->join, receiver->side, receiver->identity, cells, error);

    const Value *rows[SIDES] = {NULL, NULL};
    rows[receiver->side] = cells;
    leaf->differing++;
    return decide_key(pair, receiver->identity, rows, leaf->sink, error);
}

static gboolean read_side(Connection *connection, Side side, gpointer data, GError **error)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    RowReceiver receiver = *(const RowReceiver *)data;
    receiver.side = side;
    receiver.identity = identity;

    Leaf *leaf = receiver.leaf;
    const TablePair *pair = leaf->region->pair;
    g_autofree char *columns =
        clause_select_list(connection_dialect(connection), pair, side,
                           receiver.hashes_only ? pair->key_count : pair->column_count);
    g_autofree char *list = g_strjoin(
        ", ", columns, receiver.hashes_only ? leaf->region->row_hash->hash[side] : NULL, NULL);
    leaf->rows[side] = 0;
    return region_read(leaf->region, leaf->segment_set, leaf->connections, side,
                       &(ReadRequest){.list = list, .on_row = take_row, .data = &receiver}, error);
}

static gboolean add_candidate(const GString *identity, const Value *const rows[SIDES],
                              gpointer candidates, GError **error)
{
    return candidates_add(candidates, identity, rows, error);
}

static gboolean count_copy(G_GNUC_UNUSED guint index, G_GNUC_UNUSED const Value *cells,
                           gpointer copies, G_GNUC_UNUSED GError **error)
{
    (*(guint *)copies)++;
    return TRUE;
}

/* A key that the shards have sent twice is looked up. That names the two shards, and excuses a row
 * that has only moved from one to the other. */
static gboolean check_repeated_key(const Value *row, gpointer data, GError **error)
{
    const Leaf *leaf = data;
    const TablePair *pair = leaf->region->pair;
    guint copies = 0;
    Lookup lookup = {.pair = pair, .keys = &row, .count = 1, .on_row = count_copy, .data = &copies};
    return lookup_run(&lookup, &leaf->connections->side[SOURCE], error) &&
           (copies < 2 || key_fail_for_duplicate(pair, SOURCE, row, error));
}

static gboolean decide_rows(Leaf *leaf, Decision *decision, GError **error)
{
    decision->on_repeated = leaf->region->pair->side[SOURCE]->shards ? check_repeated_key : NULL;
    decision->repeated_data = leaf;
    g_auto(Join) join;
    join_init(&join, leaf->region->pair->column_count);
    return connection_pair_both(leaf->connections, read_side,
                                &(RowReceiver){.leaf = leaf, .join = &join}, error) &&
           decide_join(leaf->region->pair, &join, decision, error);
}

/* Whether a row that only the target has is looked up on the source before it counts as a delete. A
 * new row may have reached both sides after the source was read. */
static gboolean confirms_deletes(const TablePair *pair)
{
    return !pair->keyless && pair->key_is_indexed[SOURCE];
}

/* Fetches and compares the rows. `is_complete` says that a row which a side does not return does
 * not exist there; otherwise unpaired rows are looked up. The copies of a keyless row are then
 * counted anew on both sides, which sets `*lost` as candidates_confirm() does. */
static gboolean join_rows(Leaf *leaf, gboolean is_complete, gboolean *lost, GError **error)
{
    const TablePair *pair = leaf->region->pair;
    g_autoptr(CandidateKeys) unpaired =
        candidates_new(pair, pair->keyless ? CANDIDATES_SEEN : CANDIDATES_FETCHED);
    Decision decision = {.sink = leaf->sink,
                         .on_unpaired =
                             !is_complete || confirms_deletes(pair) ? add_candidate : NULL,
                         .data = unpaired,
                         .inserts_are_certain = is_complete};
    if (!decide_rows(leaf, &decision, error))
        return FALSE;
    leaf->differing = decision.differing;
    return candidates_confirm(unpaired, leaf->connections, leaf->sink, lost, error);
}

/* A page scan picks a row's bucket by all its bytes, so the rows of one key may lie in different
 * buckets. */
static gboolean holds_whole_keys(const SegmentSet *segment_set)
{
    return segment_set->partitioning.by_range || segment_set->partitioning.method != METHOD_PAGES;
}

gboolean leaf_compare_rows(Leaf *leaf, GError **error)
{
    static const SegmentSet everything = {0};
    const Chunk *chunk = leaf->region->chunk;
    /* A row that only one side sent may have failed --where on the other, or sorted elsewhere. */
    gboolean is_complete = !leaf->region->pair->where && (!chunk || chunk->cut_alike) &&
                           holds_whole_keys(leaf->segment_set);
    leaf->differing = 0;
    /* The rows of shards always go through the join, which finds a key that two of them have. */
    if (is_complete && chunk && chunk->is_empty[TARGET] &&
        !leaf->region->pair->side[SOURCE]->shards)
        return read_side(&leaf->connections->side[SOURCE], SOURCE, &(RowReceiver){.leaf = leaf},
                         error);

    gboolean lost = FALSE;
    if (!join_rows(leaf, is_complete, &lost, error))
        return FALSE;
    if (lost && !holds_whole_keys(leaf->segment_set))
        leaf->segment_set = &everything;
    return !lost || join_rows(leaf, TRUE, NULL, error);
}

/* Fetches the keys and hashes, and makes a candidate of each key whose hashes do not match. */
static gboolean flag_unequal_hashes(Leaf *leaf, CandidateKeys *candidates, GError **error)
{
    guint hash = leaf->region->pair->key_count;
    g_auto(Join) join;
    join_init(&join, hash + 1);
    g_autoptr(GString) previous = g_string_new(NULL);
    RowReceiver receiver = {.leaf = leaf, .join = &join, .hashes_only = TRUE};
    if (!connection_pair_both(leaf->connections, read_side, &receiver, error))
        return FALSE;
    while (join_next(&join, error)) {
        if (join_has_ended(&join))
            return TRUE;
        if (g_string_equal(previous, join.identity))
            change_sink_count_lost(leaf->sink, join.row[SOURCE] ? SOURCE : TARGET);
        text_assign(previous, join.identity->str, join.identity->len);
        gboolean agree = join.row[SOURCE] && join.row[TARGET] &&
                         g_str_equal(join.row[SOURCE][hash].data, join.row[TARGET][hash].data);
        if (!agree && !candidates_add(candidates, join.identity, join.row, error))
            return FALSE;
    }
    return FALSE;
}

gboolean leaf_compare_hashes(Leaf *leaf, GError **error)
{
    const TablePair *pair = leaf->region->pair;
    g_autoptr(CandidateKeys) candidates = candidates_new(pair, CANDIDATES_SEEN);
    if (!flag_unequal_hashes(leaf, candidates, error))
        return FALSE;

    guint64 flagged = leaf->differing = candidates_count(candidates);
    gboolean is_indexed = TRUE;
    FOR_EACH_SIDE (side)
        is_indexed &= pair->key_is_indexed[side] || pair->side[side]->is_warehouse;
    gboolean too_many = flagged > FEW_CANDIDATES &&
                        (!is_indexed || flagged > MAX(leaf->rows[SOURCE], leaf->rows[TARGET]) / 2);
    gboolean lost = FALSE;
    if (!too_many && !candidates_confirm(candidates, leaf->connections, leaf->sink, &lost, error))
        return FALSE;
    if ((too_many || lost) && !leaf_compare_rows(leaf, error))
        return FALSE;
    leaf->differing = MAX(leaf->differing, flagged);
    return TRUE;
}
