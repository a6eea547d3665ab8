#include "compare/row-check.h"

#include "compare/row-read.h"
#include "util/error.h"
#include "util/text.h"

/* What is known about one key. Several changes share one only in a table without a key. */
typedef struct {
    const RowPair *rows;
    Row *old_row; /* the target's row as it was locked; set when the rows are read back */

    GPtrArray *balances; /* Balance; NULL unless they are wanted */
    GHashTable *balance_by_row;

    const Change *expected; /* the latest change to this key that is being written, or NULL */
    guint64 expected_count;
} Entry;

struct RowCheck {
    GArray *rows;          /* a RowPair for each key */
    Entry *entries;        /* in the same order */
    GHashTable *by_change; /* Change -> Entry */
};

static void balance_free(gpointer data)
{
    Balance *balance = data;
    row_free(balance->row);
    g_free(balance);
}

/* Returns the entry for a change's key, which it adds if the key is new. */
static Entry *find_entry(RowCheck *row_check, GHashTable *by_key, const Change *change)
{
    g_autoptr(GString) key = g_string_new(NULL);
    change_identify(change, key);
    g_string_append_len(key, (const char *)&change->pair->id, sizeof change->pair->id);
    Entry *entry = g_hash_table_lookup(by_key, key);
    if (!entry) {
        entry = &row_check->entries[row_check->rows->len];
        row_read_add(row_check->rows, change);
        g_hash_table_insert(by_key, g_steal_pointer(&key), entry);
    }
    return entry;
}

RowCheck *row_check_new(const GPtrArray *groups, gboolean with_balances)
{
    guint count = 0;
    for (guint g = 0; g < groups->len; g++)
        count += ((const StepGroup *)groups->pdata[g])->changes->len;
    RowCheck *row_check = g_new(RowCheck, 1);
    *row_check = (RowCheck){row_read_new(), g_new0(Entry, count), g_hash_table_new(NULL, NULL)};

    g_autoptr(GHashTable) by_key = identity_table_new(NULL);
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++)
            g_hash_table_insert(row_check->by_change, changes->pdata[i],
                                find_entry(row_check, by_key, changes->pdata[i]));
    }
    for (guint i = 0; i < row_check->rows->len; i++) {
        Entry *entry = &row_check->entries[i];
        entry->rows = &g_array_index(row_check->rows, RowPair, i);
        if (with_balances && entry->rows->change->pair->keyless) {
            entry->balances = g_ptr_array_new_with_free_func(balance_free);
            entry->balance_by_row = identity_table_new(NULL);
        }
    }
    return row_check;
}

void row_check_free(RowCheck *row_check)
{
    for (guint i = 0; i < row_check->rows->len; i++) {
        Entry *entry = &row_check->entries[i];
        row_free(entry->old_row);
        g_clear_pointer(&entry->balances, g_ptr_array_unref);
        g_clear_pointer(&entry->balance_by_row, g_hash_table_unref);
    }
    g_free(row_check->entries);
    g_array_unref(row_check->rows);
    g_hash_table_unref(row_check->by_change);
    g_free(row_check);
}

/* Reading */

static void add_to_balance(Entry *entry, const Value *cells, gint64 gained)
{
    if (!entry->balances)
        return;
    guint count = entry->rows->change->pair->column_count;
    g_autoptr(GString) packed = g_string_new(NULL);
    row_pack(packed, cells, count);
    Balance *balance = g_hash_table_lookup(entry->balance_by_row, packed);
    if (!balance) {
        balance = g_new0(Balance, 1);
        balance->row = row_new(cells, count);
        g_ptr_array_add(entry->balances, balance);
        g_hash_table_insert(entry->balance_by_row, g_steal_pointer(&packed), balance);
    }
    balance->gained += gained;
    balance->held += gained > 0 ? 1 : 0;
}

static void count_old_row(guint index, const Value *cells, gpointer entries)
{
    add_to_balance((Entry *)entries + index, cells, -1);
}

static void count_new_row(guint index, const Value *cells, gpointer entries)
{
    add_to_balance((Entry *)entries + index, cells, 1);
}

/* The source is read second, or it could change unnoticed while the target waits for a lock. */
gboolean row_check_read(RowCheck *row_check, ConnectionPair *connections, GError **error)
{
    RowReadQuery lock = {.locking = TRUE, .on_row = count_old_row, .data = row_check->entries};
    return row_read_run(row_check->rows, &connections->side[TARGET], lock, error) &&
           row_read_run(row_check->rows, &connections->side[SOURCE], (RowReadQuery){0}, error);
}

gboolean row_check_read_target(RowCheck *row_check, Connection *target, GError **error)
{
    RowReadQuery lock = {.locking = TRUE, .on_row = count_old_row, .data = row_check->entries};
    for (guint i = 0; i < row_check->rows->len; i++) {
        RowPair *rows = &g_array_index(row_check->rows, RowPair, i);
        rows->row[SOURCE] = row_copy(rows->change->row[SOURCE]);
        rows->held[SOURCE] = rows->change->held[SOURCE];
    }
    return row_read_run(row_check->rows, target, lock, error);
}

gboolean row_check_read_back(RowCheck *row_check, Connection *target, gboolean may_leave_filter,
                             GError **error)
{
    for (guint i = 0; i < row_check->rows->len; i++)
        row_check->entries[i].old_row =
            g_steal_pointer(&g_array_index(row_check->rows, RowPair, i).row[TARGET]);
    RowReadQuery query = {
        .may_leave_filter = may_leave_filter, .on_row = count_new_row, .data = row_check->entries};
    return row_read_run(row_check->rows, target, query, error);
}

/* Classifying */

guint64 row_check_count_after(const Change *change)
{
    if (change_effect(change) == CHANGE_UPDATE)
        return change->held[TARGET];
    return change_effect(change) == CHANGE_INSERT ? change->held[TARGET] + change->copies
                                                  : change->held[TARGET] - change->copies;
}

static gboolean is_unchanged(const Change *change, const Entry *entry, Side side)
{
    RowPair rows = *entry->rows;
    rows.change = change;
    if (entry->expected)
        rows.held[TARGET] = entry->expected_count;
    return row_pair_is_unchanged(&rows, side);
}

gboolean row_check_target_is_unchanged(const RowCheck *row_check, const Change *change)
{
    return is_unchanged(change, g_hash_table_lookup(row_check->by_change, change), TARGET);
}

int row_check_find_mismatch(const Change *change, const Value *cells, gboolean carried_too)
{
    const TablePair *pair = change->pair;
    for (guint i = 0;
         change_effect(change) != CHANGE_DELETE && !pair->keyless && i < pair->column_count; i++) {
        const ColumnPair *column = &pair->columns[i];
        gboolean is_carried = column->role == ROLE_CARRIED && change->kind == CHANGE_INSERT &&
                              !column_has(column->side[TARGET], TRAIT_GENERATED);
        if (column->compared_as && change->kind == CHANGE_UPDATE &&
            table_pair_agrees_at(pair, i, change->row[SOURCE]->cells, change->row[TARGET]->cells))
            continue;
        if ((column_pair_is_compared(column) || (carried_too && is_carried)) &&
            change->row[SOURCE]->cells[i].type != VALUE_ABSENT &&
            !column_pair_equal(column, &change->row[SOURCE]->cells[i], &cells[i]))
            return (int)i;
    }
    return -1;
}

static int find_mismatch(const Change *change, const Row *row, gboolean carried_too)
{
    return row ? row_check_find_mismatch(change, row->cells, carried_too) : -1;
}

static GroupState classify_change(const Change *change, const Entry *entry)
{
    if (!is_unchanged(change, entry, SOURCE))
        return GROUP_CHANGED;
    if (is_unchanged(change, entry, TARGET))
        return GROUP_DUE;
    gboolean is_done = !entry->expected &&
                       entry->rows->held[TARGET] == row_check_count_after(change) &&
                       find_mismatch(change, entry->rows->row[TARGET], FALSE) < 0;
    return is_done ? GROUP_DONE : GROUP_CHANGED;
}

/* To break a cycle, an update may be made as a delete and an insert. The insert writes the values
 * that the comparison saw, also to uncompared columns, so no column may have changed since. */
static gboolean would_restore_old_values(const RowCheck *row_check, const StepGroup *group)
{
    for (guint i = 0; i < group->steps->len; i++) {
        const Step *step = &g_array_index(group->steps, Step, i);
        if (step->kind != CHANGE_DELETE || step->change->kind != CHANGE_UPDATE)
            continue;
        const Entry *entry = g_hash_table_lookup(row_check->by_change, step->change);
        const Row *seen = step->change->row[TARGET];
        const Row *locked = entry->rows->row[TARGET];
        if (locked && text_compare(seen->packed, seen->size, locked->packed, locked->size) != 0)
            return TRUE;
    }
    return FALSE;
}

GroupState row_check_classify(const RowCheck *row_check, const StepGroup *group)
{
    GroupState state = GROUP_CHANGED;
    for (guint i = 0; i < group->changes->len; i++) {
        const Change *change = group->changes->pdata[i];
        GroupState own = classify_change(change, g_hash_table_lookup(row_check->by_change, change));
        if (i > 0 && own != state)
            return GROUP_CHANGED;
        state = own;
    }
    return state == GROUP_DUE && would_restore_old_values(row_check, group) ? GROUP_CHANGED : state;
}

void row_check_expect(RowCheck *row_check, const StepGroup *group)
{
    for (guint i = 0; i < group->changes->len; i++) {
        const Change *change = group->changes->pdata[i];
        Entry *entry = g_hash_table_lookup(row_check->by_change, change);
        entry->expected = change;
        entry->expected_count = row_check_count_after(change);
    }
}

/* Verifying */

static gboolean fail_for_count(const Entry *entry, const char *consequence, GError **error)
{
    const Change *change = entry->expected;
    const TablePair *pair = change->pair;
    g_autofree char *key = change_describe_key(change);
    error_set(error, ERROR_DATA, "the target did not keep the %s of a row in \"%s\" (%s)",
              change_kind_name(change->kind), pair->side[TARGET]->label, key);
    error_set_detail(error,
                     "it then had %" G_GUINT64_FORMAT " such rows, not %" G_GUINT64_FORMAT "; %s",
                     entry->rows->held[TARGET], entry->expected_count, consequence);
    if (table_pair_whole_scope(pair))
        error_set_hint(error, "the source's rows must also pass --target-where%s",
                       change->kind == CHANGE_UPDATE && table_pair_has_enforced_key(pair)
                           ? ", unless a one-way run has --no-insert"
                           : "");
    return FALSE;
}

static gboolean verify_entry(const Entry *entry, const char *consequence, GError **error)
{
    const Change *change = entry->expected;
    if (entry->rows->held[TARGET] != entry->expected_count)
        return fail_for_count(entry, consequence, error);
    int position = find_mismatch(change, entry->rows->row[TARGET], TRUE);
    if (position < 0)
        return TRUE;

    g_autoptr(GString) detail = g_string_new(NULL);
    value_describe(&change->row[SOURCE]->cells[position], detail);
    value_describe(&entry->rows->row[TARGET]->cells[position], g_string_append(detail, " became "));
    change_fail_to_store(change, (guint)position, error);
    error_set_detail(error, "%s in %s; %s", detail->str,
                     change->pair->columns[position].side[TARGET]->type, consequence);
    if (change->pair->columns[position].side[TARGET]->expression)
        return error_set_hint(error, "--target-expr alters the value that was written; to convert "
                                     "what is written, use --source-expr");
    return error_set_hint(error, "look for a trigger or a type that alters the value, or leave the "
                                 "column out with --ignore-columns");
}

gboolean row_check_verify(const RowCheck *row_check, const char *consequence, GError **error)
{
    for (guint i = 0; i < row_check->rows->len; i++)
        if (row_check->entries[i].expected &&
            !verify_entry(&row_check->entries[i], consequence, error))
            return FALSE;
    return TRUE;
}

const Row *row_check_old_row(const RowCheck *row_check, const Change *change)
{
    return ((const Entry *)g_hash_table_lookup(row_check->by_change, change))->old_row;
}

const Row *row_check_new_row(const RowCheck *row_check, const Change *change)
{
    return ((const Entry *)g_hash_table_lookup(row_check->by_change, change))->rows->row[TARGET];
}

const GPtrArray *row_check_balances(const RowCheck *row_check, const Change *change)
{
    const Entry *entry = g_hash_table_lookup(row_check->by_change, change);
    return entry->expected == change ? entry->balances : NULL;
}
