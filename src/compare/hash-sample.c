#include "compare/hash-sample.h"

#include "compare/lookup.h"
#include "db/shards.h"
#include "sql/clause.h"

enum {
    SAMPLE_ROWS = 64,
    SAMPLE_BYTES = 2 << 20 /* rows beyond this are not kept */
};

typedef struct {
    const TablePair *pair;
    const Region *region;
    GPtrArray *rows; /* the source's, each with its hash in one more cell */
    gsize bytes;
    guint false_alarms;
} Sample;

gboolean hash_sample_is_useful(const TablePair *pair)
{
    if (pair->keyless || !table_pair_is_indexed(pair) || table_pair_is_warehouse(pair))
        return FALSE;
    for (guint i = pair->key_count; i < pair->column_count; i++) {
        const ColumnPair *column = &pair->columns[i];
        if (column_pair_is_checked(column) &&
            (column->comparison != COMPARE_EXACT || column->looseness))
            return TRUE;
    }
    return FALSE;
}

static gboolean keep_source_row(Value *cells, guint count, gpointer data,
                                G_GNUC_UNUSED GError **error)
{
    Sample *sample = data;
    if (sample->bytes >= SAMPLE_BYTES)
        return TRUE;
    clause_type_cells(sample->pair, SOURCE, cells, sample->pair->column_count);
    Row *row = row_new(cells, count);
    g_ptr_array_add(sample->rows, row);
    sample->bytes += row->size;
    return TRUE;
}

/* Later shards are read only while the sample is empty, so that it has no key twice. */
static gboolean read_source(const ShardCall *call, gpointer data, GError **error)
{
    Sample *sample = data;
    if (sample->rows->len > 0)
        return TRUE;
    const Region *region = sample->region;
    Connection *source = call->connection;
    const TablePair *pair = sample->pair;
    const Dialect *dialect = connection_dialect(source);
    g_autofree char *columns = clause_select_list(dialect, pair, SOURCE, pair->column_count);
    g_autofree char *list = g_strjoin(", ", columns, region->row_hash->hash[SOURCE], NULL);
    g_autoptr(GString) where =
        g_string_new(region->chunk ? region->chunk->condition[SOURCE] : NULL);
    clause_add_filters(where, pair, SOURCE);
    g_autofree char *limit = g_strdup_printf("%d", SAMPLE_ROWS);
    g_autofree char *sql = dialect_expand(dialect, "select-sample", ABOUT_TABLE(call->table),
                                          "list", list, "where", where->str, "limit", limit, NULL);
    return connection_query(source, sql, keep_source_row, sample, error);
}

static gboolean compare_target_row(guint index, const Value *target, gpointer data,
                                   G_GNUC_UNUSED GError **error)
{
    Sample *sample = data;
    const Value *source = ((const Row *)sample->rows->pdata[index])->cells;
    guint hash = sample->pair->column_count;
    if (!g_str_equal(source[hash].data, target[hash].data) &&
        !table_pair_check_differs(sample->pair, source, target))
        sample->false_alarms++;
    return TRUE;
}

static gboolean look_up_target(Sample *sample, const Region *region, Connection *target,
                               GError **error)
{
    g_autoptr(GPtrArray) converted = g_ptr_array_new_with_free_func(row_free);
    const Value *keys[SAMPLE_ROWS];
    guint count = MIN(sample->rows->len, SAMPLE_ROWS);
    for (guint i = 0; i < count; i++) {
        const Row *row = sample->rows->pdata[i];
        Row *key = table_pair_convert_key(sample->pair, TARGET, row->cells);
        g_ptr_array_add(converted, key);
        keys[i] = key ? key->cells : NULL;
    }
    Lookup lookup = {.pair = sample->pair,
                     .keys = keys,
                     .count = count,
                     .on_row = compare_target_row,
                     .data = sample,
                     .extra = region->row_hash->hash[TARGET]};
    return lookup_run(&lookup, target, error);
}

gboolean hash_sample_take(const Region *region, ConnectionPair *connections, double *false_alarms,
                          GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    Sample sample = {.pair = region->pair, .region = region, .rows = rows};
    if (!shards_run_in_turn(&connections->side[SOURCE], region->pair->side[SOURCE], read_source,
                            &sample, error) ||
        !look_up_target(&sample, region, &connections->side[TARGET], error))
        return FALSE;
    *false_alarms = (double)sample.false_alarms / MAX(rows->len, 1);
    return TRUE;
}
