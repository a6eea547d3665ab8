#include "compare/candidates.h"

#include "compare/decide.h"
#include "compare/lookup.h"
#include "model/progress.h"
#include "util/text.h"

#include <string.h>

enum {
    BATCH_KEYS = 1000,
    SCAN_KEYS = 10000,
    FEWEST_KEYS = 16,
    BATCH_BYTES = 2 << 20,
    FETCHED_BYTES = 16 << 20 /* by one side for one batch, if the rows are like the last ones */
};

struct CandidateKeys {
    const TablePair *pair;
    CandidateKind kind;
    guint width;    /* the cells that are kept of each side's row */
    Sorter *sorter; /* the source's cells and then the target's; absent for a side without a row */
    Value *cells;
};

CandidateKeys *candidates_new(const TablePair *pair, CandidateKind kind)
{
    CandidateKeys *candidates = g_new(CandidateKeys, 1);
    guint width = kind == CANDIDATES_FETCHED ? pair->column_count : pair->key_count;
    *candidates =
        (CandidateKeys){pair, kind, width, sorter_new(), g_new(Value, (gsize)SIDES * width)};
    return candidates;
}

void candidates_free(CandidateKeys *candidates)
{
    sorter_free(candidates->sorter);
    g_free(candidates->cells);
    g_free(candidates);
}

gboolean candidates_add(CandidateKeys *candidates, const GString *identity,
                        const Value *const rows[SIDES], GError **error)
{
    Value *cell = candidates->cells;
    FOR_EACH_SIDE (side)
        for (guint i = 0; i < candidates->width; i++)
            *cell++ = rows[side] ? rows[side][i] : VALUE_OF_ABSENT;
    return sorter_add(candidates->sorter, identity, candidates->cells, SIDES * candidates->width,
                      error);
}

gboolean candidates_add_key(CandidateKeys *candidates, const Value *const rows[SIDES],
                            GError **error)
{
    Side side = rows[SOURCE] ? SOURCE : TARGET;
    g_autoptr(GString) identity = g_string_new(NULL);
    table_pair_identify(candidates->pair, side, rows[side], identity);
    return candidates_add(candidates, identity, rows, error);
}

guint64 candidates_count(const CandidateKeys *candidates)
{
    return sorter_count(candidates->sorter);
}

/* One side's lookups for a batch. */
typedef struct {
    const TablePair *pair;
    Side side;
    Join *join;
    const Value **keys;
    gboolean *is_missing; /* for each key: the side should have it, and has yet to return it */
    gsize fetched_bytes;
} BatchSide;

typedef struct {
    const TablePair *pair;
    guint count;
    GPtrArray *rows; /* what the keys point into */
    Join join;
    BatchSide sides[SIDES];
} Batch;

static Batch *batch_new(const TablePair *pair, guint keys)
{
    Batch *batch = g_new0(Batch, 1);
    batch->pair = pair;
    batch->rows = g_ptr_array_new_with_free_func(row_free);
    join_init(&batch->join, pair->column_count);
    FOR_EACH_SIDE (side) {
        batch->sides[side].pair = pair;
        batch->sides[side].side = side;
        batch->sides[side].join = &batch->join;
        batch->sides[side].keys = g_new0(const Value *, keys);
        batch->sides[side].is_missing = g_new0(gboolean, keys);
    }
    return batch;
}

static void batch_free(Batch *batch)
{
    g_ptr_array_unref(batch->rows);
    join_release(&batch->join);
    FOR_EACH_SIDE (side) {
        g_free(batch->sides[side].keys);
        g_free(batch->sides[side].is_missing);
    }
    g_free(batch);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

static gboolean batch_add(Batch *batch, const CandidateKeys *candidates, const GString *identity,
                          const SorterEntry *entry, GError **error)
{
    Row *both = row_unpack(entry->packed, entry->packed_size, SIDES * candidates->width);
    const Value *const cells[SIDES] = {both->cells, both->cells + candidates->width};
    g_ptr_array_add(batch->rows, both);
    FOR_EACH_SIDE (side) {
        BatchSide *own = &batch->sides[side];
        if (cells[side]->type == VALUE_ABSENT) {
            Row *key = table_pair_convert_key(batch->pair, side, cells[side_other(side)]);
            g_ptr_array_add(batch->rows, key);
            own->keys[batch->count] = key ? key->cells : NULL;
        } else if (candidates->kind != CANDIDATES_FETCHED) {
            own->keys[batch->count] = cells[side];
            own->is_missing[batch->count] = TRUE;
        } else if (!join_add(&batch->join, side, identity, cells[side], error)) {
            return FALSE;
        }
    }
    batch->count++;
    return TRUE;
}

/* Takes up to `keys` candidates into the batch. `identity` holds the latest one taken, so that a
 * key that was added twice is looked up once. */
static gboolean batch_fill(Batch *batch, CandidateKeys *candidates, guint keys, GString *identity,
                           GError **error)
{
    for (gsize bytes = 0; batch->count < keys && bytes < BATCH_BYTES;) {
        const SorterEntry *entry = NULL;
        if (!sorter_next(candidates->sorter, &entry, error))
            return FALSE;
        if (!entry)
            break;
        if (candidates->kind != CANDIDATES_FETCHED && entry->identity_size == identity->len &&
            memcmp(entry->identity, identity->str, identity->len) == 0)
            continue;
        text_assign(identity, entry->identity, entry->identity_size);
        bytes += entry->packed_size;
        if (!batch_add(batch, candidates, identity, entry, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean take_row(guint index, const Value *cells, gpointer data, GError **error)
{
    BatchSide *own = data;
    g_autoptr(GString) identity = g_string_new(NULL);
    table_pair_identify(own->pair, own->side, cells, identity);
    own->is_missing[index] = FALSE;
    for (guint i = 0; i < own->pair->column_count; i++)
        own->fetched_bytes += cells[i].length;
    return join_add(own->join, own->side, identity, cells, error);
}

static gboolean fetch_side(Connection *connection, Side side, gpointer data, GError **error)
{
    Batch *batch = data;
    BatchSide *own = &batch->sides[side];
    Lookup lookup = {.pair = batch->pair,
                     .keys = own->keys,
                     .count = batch->count,
                     .on_row = take_row,
                     .data = own};
    return lookup_run(&lookup, connection, error);
}

/* Counts the batch's lost keys in the sink, and returns whether there are any. */
static gboolean count_lost_keys(const Batch *batch, ChangeSink *sink)
{
    gboolean has_any = FALSE;
    FOR_EACH_SIDE (side) {
        for (guint i = 0; i < batch->count; i++) {
            if (batch->sides[side].is_missing[i])
                change_sink_count_lost(sink, side);
            has_any |= batch->sides[side].is_missing[i];
        }
    }
    return has_any;
}

/* Returns how many keys the batch after `last` takes; `last` is NULL for the first. Large rows call
 * for small batches, but not without an index, where every batch scans the whole table. */
static guint count_next_keys(const TablePair *pair, const Batch *last)
{
    if (table_pair_is_warehouse(pair) || table_pair_computes_keys(pair, SOURCE))
        return SCAN_KEYS;
    if (!table_pair_may_be_bulky(pair) || !table_pair_is_indexed(pair))
        return BATCH_KEYS;
    if (!last)
        return FEWEST_KEYS;
    gsize bytes = MAX(last->sides[SOURCE].fetched_bytes, last->sides[TARGET].fetched_bytes);
    guint64 keys = (guint64)last->count * FETCHED_BYTES / (bytes + 1);
    return (guint)CLAMP(keys, FEWEST_KEYS, BATCH_KEYS);
}

gboolean candidates_confirm(CandidateKeys *candidates, ConnectionPair *connections,
                            ChangeSink *sink, gboolean *lost, GError **error)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    for (guint keys = count_next_keys(candidates->pair, NULL);;) {
        g_autoptr(Batch) batch = batch_new(candidates->pair, keys);
        if (!batch_fill(batch, candidates, keys, identity, error))
            return FALSE;
        if (batch->count == 0 || change_sink_stop_at_limit(sink))
            return TRUE;
        if (!connection_pair_both(connections, fetch_side, batch, error))
            return FALSE;
        if (count_lost_keys(batch, sink) && lost) {
            *lost = TRUE;
            return TRUE;
        }
        if (!decide_join(candidates->pair, &batch->join, &(Decision){.sink = sink}, error))
            return FALSE;
        progress_advance(candidates->pair, candidates->kind == CANDIDATES_OLD ? batch->count : 0);
        keys = count_next_keys(candidates->pair, batch);
    }
}
