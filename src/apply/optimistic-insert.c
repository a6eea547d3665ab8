#include "apply/optimistic-insert.h"

#include "compare/row-check.h"
#include "compare/row-read.h"
#include "util/error.h"

typedef struct {
    const GArray *rows; /* RowPair */
    Side side;
    gboolean is_as_expected;
} SideCheck;

static void check_row(guint index, const Value *cells, gpointer data)
{
    SideCheck *check = data;
    const Change *change = g_array_index(check->rows, RowPair, index).change;
    check->is_as_expected &= check->side == SOURCE
                                 ? row_read_matches(change, SOURCE, cells)
                                 : row_check_find_mismatch(change, cells, TRUE) < 0;
}

static gboolean check_side(Connection *connection, Side side, gpointer data, GError **error)
{
    GArray *rows = data;
    const TablePair *pair = g_array_index(rows, RowPair, 0).change->pair;
    SideCheck check = {rows, side, TRUE};
    RowReadQuery query = {.on_row = check_row, .data = &check, .keeps_no_rows = TRUE};
    query.fits_in_memory =
        pair->key_is_unique[side] && (side == TARGET || !table_pair_may_be_bulky(pair));
    if (!row_read_run(rows, connection, query, error))
        return FALSE;
    for (guint i = 0; i < rows->len; i++)
        check.is_as_expected &= g_array_index(rows, RowPair, i).held[side] == 1;
    return check.is_as_expected || error_set(error, ERROR_DATA, "the %s's rows are not as expected",
                                             server_name(connection->server));
}

gboolean optimistic_insert_verify(const GPtrArray *groups, ConnectionPair *connections,
                                  gboolean only_target, GError **error)
{
    g_autoptr(GArray) rows = row_read_new();
    for (guint i = 0; i < groups->len; i++)
        row_read_add(rows, step_group_first(groups->pdata[i])->change);
    return only_target ? check_side(&connections->side[TARGET], TARGET, rows, error)
                       : connection_pair_both(connections, check_side, rows, error);
}
