#include "compare/row-read.h"

#include "compare/lookup.h"
#include "util/error.h"

static void row_pair_clear(gpointer data)
{
    RowPair *row_pair = data;
    FOR_EACH_SIDE (side)
        row_free(row_pair->row[side]);
    g_free(row_pair->version);
}

GArray *row_read_new(void)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(RowPair));
    g_array_set_clear_func(rows, row_pair_clear);
    return rows;
}

void row_read_add(GArray *rows, const Change *change)
{
    g_array_append_vals(rows, &(RowPair){.change = change}, 1);
}

GArray *row_read_new_for(const GPtrArray *changes)
{
    GArray *rows = row_read_new();
    for (guint i = 0; i < changes->len; i++)
        row_read_add(rows, changes->pdata[i]);
    return rows;
}

/* Reading */

typedef struct {
    GArray *rows;
    Side side;
    RowReadQuery query;
} Reader;

static gboolean has_cells(const Row *row, const Value *cells)
{
    for (guint i = 0; row && i < row->count; i++)
        if (!value_identical(&row->cells[i], &cells[i]))
            return FALSE;
    return row != NULL;
}

/* A row is usually as the change has found it or will leave it, and then needs no second copy. */
static Row *keep_row(const Change *change, Side side, const Value *cells)
{
    if (has_cells(change->row[side], cells))
        return row_share(change->row[side]);
    if (side == TARGET && has_cells(change->expected, cells))
        return row_share(change->expected);
    return row_new(cells, change->pair->column_count);
}

static gboolean take_row(guint index, const Value *cells, gpointer data, GError **error)
{
    const Reader *reader = data;
    RowPair *row_pair = &g_array_index(reader->rows, RowPair, index);
    guint count = row_pair->change->pair->column_count;
    if (reader->query.deadline && g_get_monotonic_time() > reader->query.deadline)
        return error_set(error, ERROR_LOCK_LOST, "the rows took too long to lock");
    if (reader->query.on_row)
        reader->query.on_row(index, cells, reader->query.data);
    if (row_pair->held[reader->side]++ > 0 || reader->query.keeps_no_rows)
        return TRUE;
    row_pair->row[reader->side] = keep_row(row_pair->change, reader->side, cells);
    if (reader->query.has_version) {
        row_pair->was_rewritten = g_strcmp0(row_pair->version, cells[count].data) != 0;
        g_free(row_pair->version);
        row_pair->version = g_strdup(cells[count].data);
    }
    return TRUE;
}

/* Returns the change's key as one side spells it, or NULL if that side cannot hold such a key. A
 * key that has to be converted is added to `converted`, which owns it. */
static const Value *key_on(const Change *change, Side side, GPtrArray *converted)
{
    const Row *own = change->row[side] || side == SOURCE ? change->row[side] : change->expected;
    const Row *other = change->row[side_other(side)];
    if (own)
        return own->cells;
    Row *key = table_pair_convert_key(change->pair, side, other->cells);
    g_ptr_array_add(converted, key);
    return key ? key->cells : NULL;
}

static gboolean read_table(Reader *reader, const TablePair *pair, Connection *connection,
                           GError **error)
{
    GArray *rows = reader->rows;
    g_autoptr(GPtrArray) converted = g_ptr_array_new_with_free_func(row_free);
    g_autofree const Value **keys = g_new0(const Value *, rows->len);
    for (guint i = 0; i < rows->len; i++) {
        RowPair *row_pair = &g_array_index(rows, RowPair, i);
        if (row_pair->change->pair != pair)
            continue;
        keys[i] = key_on(row_pair->change, reader->side, converted);
        row_pair->held[reader->side] = 0;
        if (reader->side == TARGET)
            row_pair->was_rewritten = FALSE;
        g_clear_pointer(&row_pair->row[reader->side], row_free);
    }
    TablePair scoped = *pair;
    if (reader->query.reads_marked)
        scoped.scope[TARGET] = pair->mark->marked_scope;
    else if (reader->query.may_leave_filter && table_pair_has_enforced_key(pair))
        scoped.scope[TARGET] = pair->mark ? pair->mark->unmarked : NULL;
    Lookup lookup = {.pair = &scoped,
                     .keys = keys,
                     .count = rows->len,
                     .on_row = take_row,
                     .data = reader,
                     .locking = reader->query.locking,
                     .applies_where = reader->query.applies_where,
                     .fits_in_memory = reader->query.fits_in_memory,
                     .template = reader->query.template};
    return lookup_run(&lookup, connection, error);
}

gboolean row_read_run(GArray *rows, Connection *connection, RowReadQuery query, GError **error)
{
    Reader reader = {rows, connection->server->side, query};
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    const TablePair *previous = NULL;
    for (guint i = 0; i < rows->len; i++) {
        const TablePair *pair = g_array_index(rows, RowPair, i).change->pair;
        if (pair != previous && g_hash_table_add(done, (gpointer)pair) &&
            !read_table(&reader, pair, connection, error))
            return FALSE;
        previous = pair;
    }
    return TRUE;
}

static gboolean read_side(Connection *connection, G_GNUC_UNUSED Side side, gpointer data,
                          GError **error)
{
    const Reader *both = data;
    return row_read_run(both->rows, connection, both->query, error);
}

gboolean row_read_both(GArray *rows, ConnectionPair *connections, RowReadQuery query,
                       GError **error)
{
    Reader both = {.rows = rows, .query = query};
    return connection_pair_open(connections, error) &&
           connection_pair_both(connections, read_side, &both, error);
}

/* Comparing what was read */

gboolean row_read_matches(const Change *change, Side side, const Value *cells)
{
    const Value *seen = change->row[side]->cells;
    for (guint i = 0; i < change->pair->column_count; i++)
        if (column_pair_is_compared(&change->pair->columns[i]) && seen[i].type != VALUE_ABSENT &&
            !value_identical(&cells[i], &seen[i]))
            return FALSE;
    return TRUE;
}

gboolean row_pair_is_unchanged(const RowPair *row_pair, Side side)
{
    const Change *change = row_pair->change;
    if (row_pair->held[side] != change->held[side])
        return FALSE;
    return row_pair->held[side] == 0 || change->pair->keyless ||
           (row_pair->row[side] && row_read_matches(change, side, row_pair->row[side]->cells));
}

gboolean row_pairs_agree(const RowPair *a, const RowPair *b, Side side)
{
    return a->held[side] == b->held[side] &&
           (!a->row[side] || has_cells(b->row[side], a->row[side]->cells));
}

gboolean row_pair_differs(const RowPair *row_pair)
{
    const TablePair *pair = row_pair->change->pair;
    if (row_pair->held[SOURCE] != row_pair->held[TARGET])
        return TRUE;
    return row_pair->held[SOURCE] > 0 && !pair->keyless &&
           table_pair_find_difference(pair, row_pair->row[SOURCE]->cells,
                                      row_pair->row[TARGET]->cells) >= 0;
}

Change *row_pair_to_change(const RowPair *row_pair)
{
    const guint64 *held = row_pair->held;
    gboolean is_gone = held[SOURCE] == 0 && held[TARGET] == 0;
    Change *change = g_new(Change, 1);
    *change = (Change){.pair = row_pair->change->pair, .kind = CHANGE_UPDATE};
    FOR_EACH_SIDE (side) {
        change->row[side] = row_copy(is_gone ? row_pair->change->row[side] : row_pair->row[side]);
        change->held[side] = held[side];
    }
    if (is_gone) {
        change->kind = row_pair->change->kind;
    } else if (held[SOURCE] == held[TARGET]) {
        change->copies = row_pair_differs(row_pair) ? 1 : 0;
    } else {
        change->kind = held[SOURCE] > held[TARGET] ? CHANGE_INSERT : CHANGE_DELETE;
        change->copies = MAX(held[SOURCE], held[TARGET]) - MIN(held[SOURCE], held[TARGET]);
    }
    return change;
}
