/* Makes Chunkers: chooses the index that each follows, and the columns of it that bound its chunks.
 */
#include "compare/chunker-state.h"
#include "compare/chunker.h"

enum {
    FIRST_ROWS = 256 /* the server's speed is unknown, so start small and grow fast */
};

static Chunker *chunker_new(const TablePair *pair)
{
    Chunker *chunker = g_new(Chunker, 1);
    guint64 rows = table_pair_may_be_bulky(pair) ? CHUNKER_FEWEST_ROWS : FIRST_ROWS;
    *chunker = (Chunker){.pair = pair, .rows = rows, .is_dense = TRUE};
    g_mutex_init(&chunker->lock);
    g_mutex_init(&chunker->size_lock);
    return chunker;
}

void chunker_free(Chunker *chunker)
{
    FOR_EACH_SIDE (side)
        row_free(chunker->position[side]);
    g_mutex_clear(&chunker->lock);
    g_mutex_clear(&chunker->size_lock);
    g_free(chunker);
}

static const ColumnPair *key_column(const TablePair *pair, Side side, const Column *column)
{
    int position = table_pair_position(pair, side, column);
    return position >= 0 && (guint)position < pair->key_count ? &pair->columns[position] : NULL;
}

/* No range condition matches NULL, so a column that may hold NULL cannot bound chunks. */
static gboolean is_chunkable(const TablePair *pair, Side side, const Column *column)
{
    if (pair->side[side]->is_warehouse)
        return FALSE;
    return column->order && (!column_has(column, TRAIT_NULLABLE) ||
                             (key_column(pair, side, column) && !pair->key_holds_nulls));
}

static gboolean sort_alike(const Column *a, const Column *b)
{
    return g_str_equal(a->order, b->order) ||
           (g_str_has_prefix(a->order, "number") && g_str_has_prefix(b->order, "number"));
}

/* How many leading columns of the two indexes are the same key columns, in the same order. */
static guint count_shared_columns(const TablePair *pair, const Index *source, const Index *target)
{
    guint count = 0;
    for (; count < MIN(MIN(source->columns->len, target->columns->len), CHUNKER_MOST_COLUMNS);
         count++) {
        const ColumnPair *column = key_column(pair, SOURCE, source->columns->pdata[count]);
        if (!column || column->side[TARGET] != target->columns->pdata[count] ||
            !is_chunkable(pair, SOURCE, column->side[SOURCE]) ||
            !is_chunkable(pair, TARGET, column->side[TARGET]) ||
            !sort_alike(column->side[SOURCE], column->side[TARGET]))
            break;
    }
    return count;
}

Chunker *chunker_new_shared(const TablePair *pair)
{
    const GPtrArray *sources = pair->side[SOURCE]->indexes;
    const GPtrArray *targets = pair->side[TARGET]->indexes;
    const Index *best = NULL;
    guint most = 0;
    for (guint s = 0; s < sources->len; s++) {
        for (guint t = 0; t < targets->len; t++) {
            guint count = count_shared_columns(pair, sources->pdata[s], targets->pdata[t]);
            best = count > most ? sources->pdata[s] : best;
            most = MAX(most, count);
        }
    }
    if (!best)
        return NULL;

    Chunker *chunker = chunker_new(pair);
    chunker->column_count = most;
    chunker->has_integer_key = pair->key_count == 1 && !pair->keyless;
    FOR_EACH_SIDE (side) {
        chunker->cuts[side] = TRUE;
        for (guint i = 0; i < most; i++) {
            chunker->paired[i] = key_column(pair, SOURCE, best->columns->pdata[i]);
            chunker->columns[side][i] = chunker->paired[i]->side[side];
            chunker->has_integer_key &=
                g_str_equal(chunker->columns[side][i]->order, "number.integer");
        }
    }
    return chunker;
}

Chunker *chunker_new_by_integer_key(const TablePair *pair)
{
    Chunker *chunker = chunker_new(pair);
    chunker->has_integer_key = TRUE;
    chunker->paired[chunker->column_count++] = &pair->columns[0];
    FOR_EACH_SIDE (side) {
        chunker->cuts[side] = TRUE;
        chunker->columns[side][0] = pair->columns[0].side[side];
    }
    return chunker;
}

Chunker *chunker_new_own(const TablePair *pair, Side side)
{
    Chunker *chunker = chunker_new(pair);
    chunker->cuts[side] = TRUE;
    const GPtrArray *indexes = pair->side[side]->indexes;
    for (guint i = 0; i < indexes->len && chunker->column_count == 0; i++) {
        const Index *index = indexes->pdata[i];
        for (guint c = 0; index->unique && c < MIN(index->columns->len, CHUNKER_MOST_COLUMNS);
             c++) {
            const Column *column = index->columns->pdata[c];
            if (!is_chunkable(pair, side, column) || column_has(column, TRAIT_UNREADABLE))
                break;
            chunker->columns[side][chunker->column_count++] = column;
        }
    }
    if (chunker->column_count > 0 && pair->side[side]->rowid) {
        chunker->columns[side][0] = pair->side[side]->rowid;
        chunker->column_count = 1;
    }
    return chunker;
}

Chunker *chunker_new_by_rowid(const TablePair *pair, Side side)
{
    Chunker *chunker = chunker_new(pair);
    chunker->cuts[side] = chunker->has_integer_key = TRUE;
    chunker->columns[side][chunker->column_count++] = pair->side[side]->rowid;
    return chunker;
}

SharedIndex chunker_shared_index(const Chunker *chunker)
{
    const Table *const *tables = chunker->pair->side;
    if (chunker->has_integer_key)
        return SHARED_INDEX_INTEGER;
    return tables[SOURCE]->rowid || tables[TARGET]->rowid ? SHARED_INDEX_SCATTERED
                                                          : SHARED_INDEX_OTHER;
}
