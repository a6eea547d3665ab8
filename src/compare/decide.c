#include "compare/decide.h"

#include "compare/key.h"
#include "util/text.h"

#include <string.h>

/* Tables with a key */

/* Takes the rows, of which one may be NULL. */
static gboolean record(const TablePair *pair, const GString *identity, Row *const rows[SIDES],
                       ChangeSink *sink, GError **error)
{
    g_autoptr(Change) change = g_new(Change, 1);
    *change = (Change){.pair = pair, .kind = CHANGE_UPDATE, .copies = 1};
    if (!rows[SOURCE] || !rows[TARGET])
        change->kind = rows[SOURCE] ? CHANGE_INSERT : CHANGE_DELETE;
    FOR_EACH_SIDE (side) {
        change->row[side] = rows[side];
        change->held[side] = rows[side] != NULL;
    }
    return change_sink_add(sink, change, identity, error);
}

static gboolean differ(const TablePair *pair, const Value *const rows[SIDES])
{
    if (!rows[SOURCE] || !rows[TARGET])
        return rows[SOURCE] || rows[TARGET];
    return table_pair_check_differs(pair, rows[SOURCE], rows[TARGET]);
}

gboolean decide_key(const TablePair *pair, const GString *identity, const Value *const rows[SIDES],
                    ChangeSink *sink, GError **error)
{
    if (!differ(pair, rows))
        return TRUE;
    Row *copies[SIDES];
    FOR_EACH_SIDE (side)
        copies[side] = rows[side] ? row_new(rows[side], pair->column_count) : NULL;
    return record(pair, identity, copies, sink, error);
}

static gboolean record_joined(const TablePair *pair, const Join *join, ChangeSink *sink,
                              GError **error)
{
    Row *rows[SIDES] = {join_borrow_row(join, SOURCE), join_borrow_row(join, TARGET)};
    return record(pair, join->identity, rows, sink, error);
}

static gboolean decide_keyed(const TablePair *pair, Join *join, Decision *decision, GError **error)
{
    g_autoptr(GString) previous = g_string_new(NULL);
    while (join_next(join, error)) {
        if (join_has_ended(join))
            return TRUE;
        Side side = join->row[SOURCE] ? SOURCE : TARGET;
        if (g_string_equal(previous, join->identity)) {
            change_sink_count_lost(decision->sink, side);
            if (join->row[TARGET] || !decision->on_repeated)
                return key_fail_for_duplicate(pair, side, join->row[side], error);
            if (!decision->on_repeated(join->row[SOURCE], decision->repeated_data, error))
                return FALSE;
            continue;
        }
        text_assign(previous, join->identity->str, join->identity->len);
        if (!differ(pair, join->row))
            continue;

        decision->differing++;
        gboolean needs_lookup = decision->on_unpaired && !join->row[side_other(side)] &&
                                (side == TARGET || !decision->inserts_are_certain);
        if (needs_lookup ? !decision->on_unpaired(join->identity, join->row, decision->data, error)
                         : !record_joined(pair, join, decision->sink, error))
            return FALSE;
    }
    return FALSE;
}

/* Keyless tables. The copies of each row are counted, and the difference is inserted or deleted.
 *
 * Copies that compare equal may still be stored differently, such as 1.0 and 1.00. Each such form
 * is a spelling. A statement's guard matches only one spelling, so a change records how many of the
 * target's copies are spelled otherwise. */

typedef struct {
    GString *identity;
    Row *sample[SIDES];  /* each side's first copy */
    guint64 held[SIDES]; /* each side's number of copies */

    /* The number of the target's copies in each spelling; NULL while all are like the sample. */
    GHashTable *spellings;

    /* The Changes for the copies that one side has in excess. There are several if those copies
     * differ in spelling, or in columns that are not compared but would be inserted. */
    GPtrArray *surplus;
} Copies;

static void copies_release(Copies *copies)
{
    g_string_free(copies->identity, TRUE);
    g_ptr_array_unref(copies->surplus);
    g_clear_pointer(&copies->spellings, g_hash_table_unref);
    FOR_EACH_SIDE (side)
        row_free(copies->sample[side]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Copies, copies_release)

static gboolean are_identical(const Value *a, const Value *b, guint count)
{
    for (guint i = 0; i < count; i++)
        if (!value_identical(&a[i], &b[i]))
            return FALSE;
    return TRUE;
}

static gboolean is_another_copy(const Change *change, const Value *cells)
{
    const TablePair *pair = change->pair;
    return are_identical(change->row[change_side(change)]->cells, cells,
                         change->kind == CHANGE_INSERT ? pair->column_count : pair->key_count);
}

static guint64 *count_of_spelling(const Copies *copies, const TablePair *pair, const Value *cells)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    row_pack(packed, cells, pair->key_count);
    guint64 *count = g_hash_table_lookup(copies->spellings, packed);
    if (!count)
        g_hash_table_insert(copies->spellings, g_steal_pointer(&packed),
                            count = g_new0(guint64, 1));
    return count;
}

/* Counts the spelling of a target row that has just been added to `held`, and is not the first
 * copy. */
static void count_spelling(Copies *copies, const TablePair *pair, const Value *cells)
{
    const Value *sample = copies->sample[TARGET]->cells;
    if (!copies->spellings && !are_identical(sample, cells, pair->key_count)) {
        copies->spellings = identity_table_new(g_free);
        *count_of_spelling(copies, pair, sample) = copies->held[TARGET] - 1;
    }
    if (copies->spellings)
        (*count_of_spelling(copies, pair, cells))++;
}

static gboolean has_one_spelling(const TablePair *pair)
{
    for (guint i = 0; i < pair->key_count; i++)
        if (pair->columns[i].comparison != COMPARE_EXACT || pair->columns[i].looseness)
            return FALSE;
    return TRUE;
}

gboolean decide_have_same_nulls(const TablePair *pair, const Row *a, const Row *b)
{
    for (guint i = 0; i < pair->key_count; i++)
        if (value_is_set(&a->cells[i]) != value_is_set(&b->cells[i]))
            return FALSE;
    return TRUE;
}

static void choose_target_row_like_insert(const Copies *copies, Change *change)
{
    const TablePair *pair = change->pair;
    GHashTableIter iterator;
    gpointer key = NULL;
    g_hash_table_iter_init(&iterator, copies->spellings);
    while (!decide_have_same_nulls(pair, change->row[TARGET], change->row[SOURCE]) &&
           g_hash_table_iter_next(&iterator, &key, NULL)) {
        const GString *packed = key;
        g_autoptr(Row) spelling = row_unpack(packed->str, packed->len, pair->key_count);
        g_autoptr(Row) old = change->row[TARGET];
        g_autofree Value *cells = g_memdup2(old->cells, old->count * sizeof(Value));
        memcpy(cells, spelling->cells, pair->key_count * sizeof(Value));
        change->row[TARGET] = row_new(cells, old->count);
    }
}

/* Sets the change's `spelled_otherwise`. That number is unknown after an earlier insert of the same
 * row, because only the server knows how it spells what was inserted. */
static void note_spellings(const Copies *copies, Change *change, gboolean is_first)
{
    if (change->kind == CHANGE_INSERT && !is_first && !has_one_spelling(change->pair)) {
        change->spelled_otherwise = SPELLINGS_UNKNOWN;
    } else if (copies->spellings) {
        if (change->kind == CHANGE_INSERT)
            choose_target_row_like_insert(copies, change);
        guint64 *alike = count_of_spelling(copies, change->pair, change->row[TARGET]->cells);
        change->spelled_otherwise = change->held[TARGET] - *alike;
        *alike -= change->kind == CHANGE_DELETE ? change->copies : 0;
    }
}

static void copies_count(Copies *copies, const TablePair *pair, const Value *const rows[SIDES])
{
    FOR_EACH_SIDE (side)
        if (rows[side] && copies->held[side]++ == 0)
            copies->sample[side] = row_new(rows[side], pair->column_count);
    if (rows[TARGET] && copies->held[TARGET] > 1)
        count_spelling(copies, pair, rows[TARGET]);
    if (rows[SOURCE] && rows[TARGET])
        return;

    Side side = rows[SOURCE] ? SOURCE : TARGET;
    GPtrArray *surplus = copies->surplus;
    if (surplus->len == 0 || !is_another_copy(surplus->pdata[surplus->len - 1], rows[side])) {
        Change *change = g_new(Change, 1);
        *change = (Change){.pair = pair, .kind = side == SOURCE ? CHANGE_INSERT : CHANGE_DELETE};
        change->row[side] = row_new(rows[side], pair->column_count);
        change->row[side_other(side)] = row_copy(copies->sample[side_other(side)]);
        g_ptr_array_add(surplus, change);
    }
    ((Change *)surplus->pdata[surplus->len - 1])->copies++;
}

static gboolean copies_record(Copies *copies, Decision *decision, GError **error)
{
    gsize length = copies->identity->len;
    guint64 held = copies->held[TARGET];
    for (guint i = 0; i < copies->surplus->len; i++) {
        guint position = GUINT_TO_BE(i);
        g_string_append_len(g_string_truncate(copies->identity, length), (const char *)&position,
                            sizeof position);

        /* Each change finds the target as the one before it has left it. */
        Change *change = copies->surplus->pdata[i];
        change->held[SOURCE] = copies->held[SOURCE];
        change->held[TARGET] = held;
        note_spellings(copies, change, i == 0);
        held = change->kind == CHANGE_INSERT ? held + change->copies : held - change->copies;
        decision->differing += change->copies;
        if (!change_sink_add(decision->sink, change, copies->identity, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean copies_pass_on(const Copies *copies, Decision *decision, GError **error)
{
    const Value *rows[SIDES];
    FOR_EACH_SIDE (side)
        rows[side] = copies->sample[side] ? copies->sample[side]->cells : NULL;
    for (guint i = 0; i < copies->surplus->len; i++)
        decision->differing += ((const Change *)copies->surplus->pdata[i])->copies;
    return copies->surplus->len == 0 ||
           decision->on_unpaired(copies->identity, rows, decision->data, error);
}

static gboolean decide_keyless(const TablePair *pair, Join *join, Decision *decision,
                               GError **error)
{
    if (!join_next(join, error))
        return FALSE;
    while (!join_has_ended(join)) {
        g_auto(Copies) copies = {
            .identity = g_string_new_len(join->identity->str, (gssize)join->identity->len),
            .surplus = g_ptr_array_new_with_free_func(change_free),
        };
        do {
            copies_count(&copies, pair, join->row);
            if (!join_next(join, error))
                return FALSE;
        } while (!join_has_ended(join) && g_string_equal(join->identity, copies.identity));
        if (decision->on_unpaired ? !copies_pass_on(&copies, decision, error)
                                  : !copies_record(&copies, decision, error))
            return FALSE;
    }
    return TRUE;
}

gboolean decide_join(const TablePair *pair, Join *join, Decision *decision, GError **error)
{
    return (pair->keyless ? decide_keyless : decide_keyed)(pair, join, decision, error);
}
