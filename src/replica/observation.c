#include "replica/observation.h"

/* Between two reads, a key's state is kept in a Change. The source's cells that have changed are
 * absent in it, and its `copies` holds these flags and a count. */
enum {
    SOURCE_MOVED = 1, /* the source has gained or lost a row with this key */
    TARGET_MOVED = 2,
    WAS_PRESENT = 4, /* on the source, at the first read */
    STILL_READ = 8,  /* added for each consecutive read that has found the target unchanged */
};

static gboolean has_both_rows(const RowPair *rows)
{
    return rows->held[SOURCE] > 0 && rows->held[TARGET] > 0 && !rows->change->pair->keyless;
}

static gboolean cells_differ(const TablePair *pair, guint position, Row *const rows[SIDES])
{
    const ColumnPair *column = &pair->columns[position];
    const Value *source = &rows[SOURCE]->cells[position];
    return column_pair_is_compared(column) && source->type != VALUE_ABSENT &&
           !column_pair_equal(column, source, &rows[TARGET]->cells[position]);
}

/* Makes absent the source's cells in `now` that are not as in `before`. Returns whether any is. */
static gboolean blank_changed_cells(Change *now, const Change *before)
{
    const TablePair *pair = now->pair;
    gboolean has_changed = FALSE;
    if (now->held[SOURCE] == 0 || before->held[SOURCE] == 0)
        return FALSE;
    g_autoptr(Row) row = now->row[SOURCE];
    g_autofree Value *cells = g_memdup2(row->cells, row->count * sizeof(Value));
    for (guint i = pair->key_count; i < pair->column_count; i++) {
        if (column_pair_is_compared(&pair->columns[i]) &&
            !value_identical(&cells[i], &before->row[SOURCE]->cells[i])) {
            cells[i] = VALUE_OF_ABSENT;
            has_changed = TRUE;
        }
    }
    now->row[SOURCE] = row_new(cells, row->count);
    return has_changed;
}

/* These two look only at the columns that have held still on the source. */

static gboolean differs(const Change *now)
{
    const TablePair *pair = now->pair;
    if (now->held[SOURCE] != now->held[TARGET])
        return TRUE;
    for (guint i = 0; now->held[SOURCE] > 0 && !pair->keyless && i < pair->column_count; i++)
        if (cells_differ(pair, i, now->row))
            return TRUE;
    return FALSE;
}

static gboolean has_target_held_still(const RowPair *rows, const Change *now)
{
    const Change *before = rows->change;
    if (!has_both_rows(rows) || before->held[TARGET] != rows->held[TARGET])
        return row_pair_is_unchanged(rows, TARGET);
    for (guint i = 0; i < now->pair->column_count; i++)
        if (cells_differ(now->pair, i, now->row) &&
            !value_identical(&now->row[TARGET]->cells[i], &before->row[TARGET]->cells[i]))
            return FALSE;
    return TRUE;
}

/* A keyless row that is edited becomes another key, so its moves count from the scan on. */
static guint64 update_state(const ObservationStep *step, const RowPair *rows, const Change *now)
{
    const Change *before = rows->change;
    guint64 state = step->is_first ? (rows->held[SOURCE] > 0 ? WAS_PRESENT : 0) : before->copies;
    if (step->is_first && !before->pair->keyless)
        return state;
    state |= rows->held[SOURCE] != before->held[SOURCE] ? SOURCE_MOVED : 0;
    state |= rows->held[TARGET] != before->held[TARGET] ? TARGET_MOVED : 0;
    return has_target_held_still(rows, now) ? state + STILL_READ : state % STILL_READ;
}

/* Judges a key that the source has inserted or deleted during the series. That replaces the whole
 * row, and the replica can follow unless it was wrong about the row's presence. */
static ObservationResult decide_moved(const ObservationStep *step, const Change *now)
{
    gboolean has_followed = (now->copies & TARGET_MOVED) != 0;

    /* A statement may have edited a keyless row that was damaged, which is then lost to view. */
    gboolean is_lost = step->has_statements && now->held[SOURCE] == 0 && !has_followed;
    if (now->pair->keyless)
        return step->is_last && is_lost ? OBSERVED_UNDECIDABLE : OBSERVED_OPEN;
    gboolean was_alike = (now->held[TARGET] > 0) == ((now->copies & WAS_PRESENT) != 0);
    return !step->has_statements && table_pair_has_enforced_key(now->pair) &&
                   (has_followed || was_alike)
               ? OBSERVED_EQUAL
               : OBSERVED_OPEN;
}

/* Returns the change that repairs the columns that have held still, and leaves the others alone. */
static Change *plan_repair(const RowPair *rows, const Change *now)
{
    if (!has_both_rows(rows))
        return row_pair_to_change(rows);
    const Row *source = now->row[SOURCE];
    g_autofree Value *cells = g_memdup2(source->cells, source->count * sizeof(Value));
    for (guint i = 0; i < source->count; i++)
        if (cells[i].type == VALUE_ABSENT && column_pair_is_compared(&now->pair->columns[i]))
            cells[i] = rows->row[TARGET]->cells[i];
    g_autoptr(Row) merged = row_new(cells, source->count);
    RowPair repair = *rows;
    repair.row[SOURCE] = merged;
    return row_pair_to_change(&repair);
}

ObservationResult observation_judge(const ObservationStep *step, const RowPair *rows, Change **next)
{
    Change *now = *next = row_pair_to_change(rows);
    gboolean is_busy = !step->is_first && blank_changed_cells(now, rows->change);
    now->copies = update_state(step, rows, now);
    if (step->after_barrier == 0)
        return OBSERVED_OPEN;
    if (now->copies & SOURCE_MOVED)
        return decide_moved(step, now);
    if (!differs(now))
        return is_busy && step->has_statements ? OBSERVED_OPEN : OBSERVED_EQUAL;
    if (!step->is_last || now->copies / STILL_READ + 1 < step->after_barrier ||
        (is_busy && step->has_history))
        return OBSERVED_OPEN;
    *next = plan_repair(rows, now);
    change_free(now);
    return OBSERVED_DIFFERENT;
}

gboolean observation_is_mended(const RowPair *rows, gboolean has_statements)
{
    const Change *change = rows->change;
    if (row_pair_is_unchanged(rows, SOURCE) && !row_pair_differs(rows))
        return TRUE;
    if (has_statements || change->kind != CHANGE_UPDATE || !has_both_rows(rows))
        return FALSE;
    for (guint i = 0; i < change->pair->column_count; i++)
        if (cells_differ(change->pair, i, change->row) && cells_differ(change->pair, i, rows->row))
            return FALSE;
    return TRUE;
}

Row *observation_merge_update(const RowPair *rows)
{
    const Change *planned = rows->change;
    const TablePair *pair = planned->pair;
    if (planned->kind != CHANGE_UPDATE || !has_both_rows(rows))
        return NULL;
    g_autofree Value *cells =
        g_memdup2(rows->row[SOURCE]->cells, pair->column_count * sizeof(Value));
    for (guint i = pair->key_count; i < pair->column_count; i++) {
        if (!cells_differ(pair, i, planned->row)) {
            if (column_pair_is_compared(&pair->columns[i]))
                cells[i] = rows->row[TARGET]->cells[i];
            continue;
        }
        FOR_EACH_SIDE (side)
            if (!value_identical(&rows->row[side]->cells[i], &planned->row[side]->cells[i]))
                return NULL;
    }
    return row_new(cells, pair->column_count);
}
