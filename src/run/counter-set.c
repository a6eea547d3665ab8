#include "run/counter-set.h"

#include "db/catalog/counters.h"
#include "run/pattern.h"
#include "util/text.h"

#include <string.h>

enum {
    SMALL_TABLE_ROWS = 100000 /* a scan of this many rows takes a few milliseconds */
};

static gboolean has_both_tables(const TableResult *result)
{
    return result->pair && !table_result_has_failed(result) && !result->pair->side[TARGET]->is_new;
}

static void add_pair(CounterSet *set, GHashTable *seen, CounterPair pair)
{
    g_array_append_val(set->pairs, pair);
    FOR_EACH_SIDE (side)
        if (pair.side[side] && g_hash_table_add(seen, pair.side[side]))
            g_ptr_array_add(set->counters[side], pair.side[side]);
}

/* The counters of columns */

static gboolean list_side(CounterSet *set, const GPtrArray *results, Connection *connection,
                          Side side, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (guint i = 0; i < results->len; i++) {
        const TableResult *result = results->pdata[i];
        if (has_both_tables(result) && g_hash_table_add(seen, (gpointer)result->pair->side[side]))
            g_ptr_array_add(tables, (gpointer)result->pair->side[side]);
    }
    set->of_columns[side] = counters_list(connection, tables, error);
    return set->of_columns[side] != NULL;
}

static gboolean may_read_ids(const TablePair *pair, Side side, const Column *column)
{
    return side == TARGET && !table_pair_whole_scope(pair) &&
           !column_has(column, TRAIT_UNREADABLE) &&
           (column->family == FAMILY_INTEGER || column->family == FAMILY_DECIMAL);
}

static gboolean is_in_unique_key(const Counter *counter)
{
    const GPtrArray *indexes = counter->table->indexes;
    for (guint i = 0; i < indexes->len; i++) {
        const Index *index = indexes->pdata[i];
        if (index->unique && g_ptr_array_find(index->columns, counter->column, NULL))
            return TRUE;
    }
    return FALSE;
}

/* Returns about how many rows the target's table has, now that it may have been repaired, or -1. */
static gint64 estimate_rows(const TableResult *result)
{
    const DiffCounts *counts = &result->compare.counts;
    gint64 estimate = result->pair->side[TARGET]->rows_estimate;
    if (!result->compare.is_done || (estimate < 0 && (result->pair->where || counts->partial)))
        return -1;
    gint64 counted = (gint64)counts->rows[TARGET];
    return MAX(estimate, counted + (gint64)table_result_committed(result));
}

/* Whether the rows' highest id is cheap to find, and the side's filter allows looking for it. */
static gboolean can_read_rows(const TableResult *result, Side side, const Counter *counter)
{
    const GPtrArray *indexes = result->pair->side[side]->indexes;
    if (text_is_among(counter->words, "follows"))
        return TRUE;
    if (!may_read_ids(result->pair, side, counter->column))
        return FALSE;
    for (guint i = 0; i < indexes->len; i++)
        if (((const Index *)indexes->pdata[i])->columns->pdata[0] == counter->column)
            return TRUE;
    gint64 rows = estimate_rows(result);
    return is_in_unique_key(counter) && rows >= 0 && rows <= SMALL_TABLE_ROWS;
}

gboolean counter_pair_needs_scan(const CounterPair *pair)
{
    const Counter *counter = pair->side[TARGET];
    if (!pair->result || !counter || !counter->next || counter->reads_rows ||
        !may_read_ids(pair->result->pair, TARGET, counter->column) || !is_in_unique_key(counter))
        return FALSE;
    double used = g_ascii_strtod(counter->next, NULL) / (double)counter->increment - 1;
    return used >= 0 && used < (double)pair->result->compare.counts.rows[TARGET];
}

static void add_column(CounterSet *set, GHashTable *seen, TableResult *result, const char *name,
                       Counter *source, Counter *target)
{
    CounterPair pair = {result, name, {source, target}};
    FOR_EACH_SIDE (side)
        if (pair.side[side])
            pair.side[side]->reads_rows = can_read_rows(result, side, pair.side[side]);
    add_pair(set, seen, pair);
}

/* Goes through the target's columns, so as to include a counter of a column that is not paired. */
static void pair_columns(CounterSet *set, GHashTable *seen, GHashTable *by_column,
                         TableResult *result)
{
    const TablePair *pair = result->pair;
    const GPtrArray *columns = pair->side[TARGET]->columns;
    for (guint i = 0; i < columns->len; i++) {
        const Column *column = columns->pdata[i];
        int position = table_pair_position(pair, TARGET, column);
        Counter *source =
            position < 0 ? NULL
                         : g_hash_table_lookup(by_column, pair->columns[position].side[SOURCE]);
        Counter *target = g_hash_table_lookup(by_column, column);
        if (target || (source && counter_is_stored(source) && !column_has(column, TRAIT_ALTERED)))
            add_column(set, seen, result, column->name, source, target);
    }
}

/* The other sequences */

static char *qualify(const char *schema, const char *name)
{
    return g_strdup_printf("%zu:%s.%s", strlen(schema), schema, name);
}

/* Returns the set of the qualified names of the source tables that take part. */
static GHashTable *list_chosen(const GPtrArray *results)
{
    GHashTable *chosen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < results->len; i++) {
        const TableResult *result = results->pdata[i];
        if (has_both_tables(result))
            g_hash_table_add(chosen, qualify(result->pair->side[SOURCE]->schema,
                                             result->pair->side[SOURCE]->name));
    }
    return chosen;
}

static const SequenceUse *find_in_schema(const GPtrArray *uses, const char *schema,
                                         const char *name)
{
    for (guint i = 0; i < uses->len; i++) {
        const SequenceUse *use = uses->pdata[i];
        if (g_str_equal(use->identity->name, name) && g_str_equal(use->identity->schema, schema))
            return use;
    }
    return NULL;
}

/* Finds the target's sequence for one of the source's, whose label after --rename is `label`. As
 * for tables, the schema of the same name comes first, and then the target's search path. */
static Counter *find_counterpart(const CounterSet *set, const Table *source, const char *label)
{
    const GPtrArray *uses = set->sequences[TARGET];
    const SequenceUse *found = find_in_schema(
        uses, source->schema, g_str_equal(label, source->label) ? source->name : label);
    for (guint i = 0; !found && i < uses->len; i++) {
        const SequenceUse *use = uses->pdata[i];
        g_autofree char *full = g_strconcat(use->identity->schema, ".", use->identity->name, NULL);
        gboolean belongs_to_other =
            g_str_equal(label, source->label) &&
            find_in_schema(set->sequences[SOURCE], use->identity->schema, use->identity->name);
        if ((g_str_equal(use->identity->label, label) || g_str_equal(full, label)) &&
            !belongs_to_other)
            found = use;
    }
    return found ? found->counter : NULL;
}

/* A sequence that belongs to a table takes part if the table does. One that belongs to none takes
 * part in a run over all tables, if the patterns select its name. */
static gboolean pair_sequences(CounterSet *set, GHashTable *seen, const TableSet *tables,
                               GError **error)
{
    g_autoptr(Patterns) patterns = patterns_compile(&tables->settings->choice, error);
    g_autoptr(GHashTable) chosen = list_chosen(tables->results);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < set->counters[SOURCE]->len; i++) {
        const Counter *counter = set->counters[SOURCE]->pdata[i];
        if (counter->sequence)
            g_hash_table_add(taken, counter->sequence);
    }
    for (guint i = 0; patterns && i < set->sequences[SOURCE]->len; i++) {
        const SequenceUse *use = set->sequences[SOURCE]->pdata[i];
        g_autofree char *table =
            use->table_name ? qualify(use->table_schema, use->table_name) : NULL;
        gboolean is_selected = table && g_hash_table_contains(chosen, table);
        if (!table && tables->has_all_tables &&
            !patterns_select(patterns, use->identity, &is_selected, error))
            return FALSE;
        if (!is_selected || !g_hash_table_add(taken, use->counter->sequence))
            continue;
        g_autofree char *label = patterns_rename(patterns, use->identity, error);
        if (!label)
            return FALSE;
        add_pair(set, seen,
                 (CounterPair){NULL,
                               use->identity->label,
                               {use->counter, find_counterpart(set, use->identity, label)}});
    }
    return patterns != NULL;
}

gboolean counter_set_choose(CounterSet *set, const TableSet *tables, ConnectionPair *connections,
                            GError **error)
{
    gboolean compares = tables->settings->compares_counters;
    *set = (CounterSet){.pairs = g_array_new(FALSE, FALSE, sizeof(CounterPair)),
                        .counters = {g_ptr_array_new(), g_ptr_array_new()}};
    g_autoptr(GHashTable) by_column = g_hash_table_new(NULL, NULL);
    FOR_EACH_SIDE (side) {
        Connection *connection = &connections->side[side];
        if (side == SOURCE && !compares)
            continue;
        if (!connection_open(connection, error) ||
            !list_side(set, tables->results, connection, side, error) ||
            (compares && !(set->sequences[side] = counters_list_sequences(connection, error))))
            return FALSE;
        for (guint i = 0; i < set->of_columns[side]->len; i++) {
            Counter *counter = set->of_columns[side]->pdata[i];
            g_hash_table_insert(by_column, (gpointer)counter->column, counter);
        }
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < tables->results->len; i++)
        if (has_both_tables(tables->results->pdata[i]))
            pair_columns(set, seen, by_column, tables->results->pdata[i]);
    return !compares || pair_sequences(set, seen, tables, error);
}

void counter_set_release(CounterSet *set)
{
    g_clear_pointer(&set->pairs, g_array_unref);
    FOR_EACH_SIDE (side) {
        g_clear_pointer(&set->counters[side], g_ptr_array_unref);
        g_clear_pointer(&set->of_columns[side], g_ptr_array_unref);
        g_clear_pointer(&set->sequences[side], g_ptr_array_unref);
    }
}
