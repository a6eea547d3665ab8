#include "sql/clause.h"

#include "sql/key-bounds.h"
#include "sql/large-object.h"
#include "sql/literal.h"
#include "types/number.h"
#include "util/buffer.h"
#include "util/text.h"

#include <string.h>

enum {
    LONG_VALUE = 4096,     /* a longer value is guarded by its hash */
    GUARDS_IN_GROUP = 100, /* parsers limit the depth of expressions */
    KEYS_IN_LIST = 1000,
    KEYS_IN_SCAN = 10000,
    KEYS_IN_DISJUNCTION = 200,
    MAX_LISTS = 8,
};

GString *clause_and(GString *conditions)
{
    return text_separate(conditions, " AND ");
}

void clause_add_filter(GString *conditions, const char *filter)
{
    if (!filter)
        return;
    gboolean may_end_in_comment = strstr(filter, "--") || strchr(filter, '#');
    g_string_append_printf(clause_and(conditions), "(%s%s)", filter,
                           may_end_in_comment ? "\n" : "");
}

void clause_add_filters(GString *conditions, const TablePair *pair, Side side)
{
    clause_add_filter(conditions, pair->scope[side]);
    clause_add_filter(conditions, pair->where);
}

char *clause_select_list(const Dialect *dialect, const TablePair *pair, Side side, guint count)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        const Column *column = pair->columns[i].side[side];
        text_separate(list, ", ");
        if (column)
            dialect_append(dialect, list, "read", ABOUT_COLUMN(column), NULL);
        else
            g_string_append(list, "NULL");
    }
    return g_string_free(list, FALSE);
}

char *clause_written_names(const Dialect *dialect, const Step *step)
{
    const TablePair *pair = step->change->pair;
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < pair->column_count; i++)
        if (step_writes(step, pair->layout[i]))
            dialect_append_name(dialect, text_separate(names, ", "),
                                pair->columns[pair->layout[i]].side[TARGET]->name);
    return g_string_free(names, FALSE);
}

void clause_type_cell(const Column *column, Value *cell)
{
    static const ValueType types[FAMILY_OTHER + 1] = {
        [FAMILY_INTEGER] = VALUE_INTEGER, [FAMILY_DECIMAL] = VALUE_DECIMAL,
        [FAMILY_FLOAT] = VALUE_REAL,      [FAMILY_DOUBLE] = VALUE_REAL,
        [FAMILY_BINARY] = VALUE_BLOB,
    };
    if (column && column_has(column, TRAIT_HEX) && cell->type == VALUE_TEXT)
        cell->length = text_decode_hex((char *)cell->data, cell->data, cell->length);
    if (!column)
        *cell = VALUE_OF_ABSENT;
    else if (value_is_set(cell) && column_has(column, TRAIT_LARGE_OBJECT))
        cell->type = VALUE_TEXT;
    else if (value_is_set(cell) && !column_has(column, TRAIT_DYNAMIC))
        cell->type = types[column->family] ? types[column->family] : VALUE_TEXT;
}

void clause_type_cells(const TablePair *pair, Side side, Value *cells, guint count)
{
    for (guint i = 0; i < count; i++)
        clause_type_cell(pair->columns[i].side[side], &cells[i]);
}

/* Appends "column OPERATOR value", which compares under the column's own collation. */
static void append_comparison(GString *out, const Dialect *dialect, const Column *column,
                              const char *sign, const Value *value)
{
    dialect_append_name(dialect, out, column->name);
    if (value_is_set(value)) {
        g_string_append_printf(out, " %s ", sign);
        literal_append_operand(dialect, column, value, out);
    } else {
        g_string_append(out, " IS NULL");
    }
}

/* Guards */

static void append_guard(GString *out, const Dialect *dialect, const Column *column,
                         const Value *value)
{
    static const char *const storage[] = {
        [VALUE_INTEGER] = "integer", [VALUE_DECIMAL] = "decimal", [VALUE_REAL] = "real",
        [VALUE_TEXT] = "text",       [VALUE_BLOB] = "blob",
    };
    if (!value_is_set(value)) {
        dialect_append(dialect, out, "guard-null", ABOUT_COLUMN(column), NULL);
    } else if (column_has(column, TRAIT_LARGE_OBJECT)) {
        large_object_append_guard(dialect, column, value, out);
    } else if (value->length > LONG_VALUE && dialect_covers(dialect, "guard-long", column)) {
        g_autofree char *digest = g_compute_checksum_for_data(
            G_CHECKSUM_SHA256, (const guchar *)value->data, value->length);
        dialect_append(dialect, out, "guard-long", ABOUT_COLUMN(column), "sha256", digest, NULL);
    } else {
        g_autoptr(GString) literal = g_string_new(NULL);
        literal_append(dialect, column, value, literal);
        gboolean zero = value->type == VALUE_REAL && g_ascii_strtod(value->data, NULL) == 0;
        dialect_append(dialect, out, "guard", ABOUT_COLUMN(column), "value", literal->str,
                       "storage", storage[value->type], "textual",
                       dialect_flag(value->type == VALUE_TEXT), "zero", dialect_flag(zero), NULL);
    }
}

/* Returns whether `column = value` is valid for this type, and finds every matching row. */
static gboolean can_look_up(const TablePair *pair, Side side, const Column *column)
{
    gboolean may_lack_equality = column->family == FAMILY_JSON || column->family == FAMILY_OTHER ||
                                 g_str_equal(column->variant, "binary.structured");
    if (column_has(column, TRAIT_LARGE_OBJECT))
        return column_has_word(column, "numbered");
    if (column_has_word(column, "ambiguous"))
        return FALSE;
    /* A warehouse's "=" may not find NaN. */
    if (pair->side[side]->is_warehouse &&
        (column->family == FAMILY_FLOAT || column->family == FAMILY_DOUBLE))
        return FALSE;
    return !may_lack_equality || pair->key_is_unique[side];
}

/* An exact guard may prevent the use of an index, so a key column also gets a plain `=`. */
static void append_key_guard(GString *out, const Dialect *dialect, const Column *column,
                             const Value *value)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    gsize start = out->len;
    append_comparison(plain, dialect, column, "=", value);
    append_guard(out, dialect, column, value);
    if (!g_str_equal(out->str + start, plain->str))
        g_string_insert(out, (gssize)start, g_string_append(plain, " AND ")->str);
}

/* PostgreSQL's planner compares every equality with every other. So the groups after the first are
 * hidden from it in a CASE, unless an index may need them. */
void clause_add_guard(GString *conditions, const Dialect *dialect, const TablePair *pair,
                      const Row *row, gboolean key_only)
{
    gboolean hides_groups = pair->key_count <= GUARDS_IN_GROUP || !pair->key_is_indexed[TARGET];
    const char *group_start = hides_groups ? "CASE WHEN " : "(";
    const char *group_end = hides_groups ? " THEN 1 END = 1" : ")";
    guint guards = 0;
    for (guint i = 0; i < (key_only ? pair->key_count : pair->column_count); i++) {
        const Column *column = pair->columns[i].side[TARGET];
        const Value *value = &row->cells[i];
        if (!column_pair_is_compared(&pair->columns[i]) || value->type == VALUE_ABSENT ||
            pair->columns[i].is_unguarded ||
            (i >= pair->key_count && column_has(column, TRAIT_ALTERED)))
            continue;

        gboolean opens_group = guards > 0 && guards % GUARDS_IN_GROUP == 0;
        g_string_append(conditions, opens_group && guards > GUARDS_IN_GROUP ? group_end : "");
        g_string_append(clause_and(conditions), opens_group ? group_start : "");
        guards++;
        if (i < pair->key_count && pair->key_is_indexed[TARGET] &&
            can_look_up(pair, TARGET, column) &&
            (value->length <= LONG_VALUE || column_has(column, TRAIT_LARGE_OBJECT)))
            append_key_guard(conditions, dialect, column, value);
        else
            append_guard(conditions, dialect, column, value);
    }
    g_string_append(conditions, guards > GUARDS_IN_GROUP ? group_end : "");
}

/* Lookups */

static gboolean is_looked_up_by_disjunction(const TablePair *pair, Side side)
{
    return pair->key_count > 1 && !pair->keyless && pair->key_is_indexed[side];
}

guint clause_keys_at_once(const TablePair *pair, Side side)
{
    if (pair->side[side]->is_warehouse || table_pair_computes_keys(pair, side))
        return KEYS_IN_SCAN;
    return is_looked_up_by_disjunction(pair, side) ? KEYS_IN_DISJUNCTION : KEYS_IN_LIST;
}

/* Returns whether a string in a key may stand for a number in this side's dynamic column, and sets
 * `number` to that. SQL's "=" does not find the number by its spelling, so a lookup names both. */
static gboolean spells_number(const ColumnPair *column, Side side, const Value *value,
                              Value *number)
{
    if (!value_is_set(value) || value_is_number(value) ||
        !column_pair_spells_numbers(column, side) ||
        column_has(column->side[side], TRAIT_PREFERS_TEXT))
        return FALSE;
    g_autoptr(Buffer) normal = buffer_take();
    gboolean is_integer = strspn(value->data, "-0123456789") == value->length;
    *number = (Value){is_integer ? VALUE_INTEGER : VALUE_REAL, value->length, value->data};
    return number_normalize(value->data, value->length, normal) && !g_str_equal(normal->str, "NaN");
}

/* Appends the condition that finds one cell of a key. */
static void append_lookup(GString *out, const Dialect *dialect, const ColumnPair *column, Side side,
                          const Value *value)
{
    Value number;
    if (!spells_number(column, side, value, &number)) {
        append_comparison(out, dialect, column->side[side], "=", value);
        return;
    }
    dialect_append_name(dialect, out, column->side[side]->name);
    literal_append_operand(dialect, column->side[side], value, g_string_append(out, " IN ("));
    literal_append_operand(dialect, column->side[side], &number, g_string_append(out, ", "));
    g_string_append_c(out, ')');
}

/* Adds ((a = 1 AND b = 2) OR ...), the only form for which every engine uses a composite index. */
static void add_disjunction(GString *conditions, const Dialect *dialect, const TablePair *pair,
                            Side side, const Value *const *keys, guint count)
{
    g_string_append_c(clause_and(conditions), '(');
    for (guint k = 0; k < count; k++) {
        g_autoptr(GString) term = g_string_new(NULL);
        for (guint i = 0; i < pair->key_count; i++)
            if (can_look_up(pair, side, pair->columns[i].side[side]))
                append_lookup(clause_and(term), dialect, &pair->columns[i], side, &keys[k][i]);
        g_string_append_printf(conditions, "%s(%s)", k > 0 ? " OR " : "",
                               term->len > 0 ? term->str : "1 = 1");
    }
    g_string_append_c(conditions, ')');
}

/* Adds (a IN (...) OR a IS NULL) for the keys' cells at `position`. */
static void add_list(GString *conditions, const Dialect *dialect, const TablePair *pair, Side side,
                     guint position, const Value *const *keys, guint count)
{
    const Column *column = pair->columns[position].side[side];
    gboolean each_once = pair->side[side]->is_warehouse;
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GHashTable) listed = each_once ? identity_table_new(NULL) : NULL;
    gboolean has_null = FALSE;
    for (guint k = 0; k < count; k++) {
        const Value *value = &keys[k][position];
        has_null |= !value_is_set(value);
        if (value_is_set(value) &&
            (!listed ||
             g_hash_table_add(listed, g_string_new_len(value->data, (gssize)value->length))))
            literal_append_operand(dialect, column, value, text_separate(list, ", "));
        Value number;
        if (spells_number(&pair->columns[position], side, value, &number))
            literal_append_operand(dialect, column, &number, text_separate(list, ", "));
    }
    g_string_append_c(clause_and(conditions), '(');
    if (list->len > 0) {
        dialect_append_name(dialect, conditions, column->name);
        g_string_append_printf(conditions, " IN (%s)%s", list->str, has_null ? " OR " : "");
    }
    if (has_null)
        append_comparison(conditions, dialect, column, "=", &VALUE_OF_NULL);
    g_string_append_c(conditions, ')');
}

/* Returns whether the keys are consecutive integers, as when an empty table is filled. One range
 * scan then replaces an index lookup for each key. */
static gboolean are_consecutive(const Value *const *keys, guint count)
{
    gint64 previous = 0;
    for (guint k = 0; k < count; k++) {
        gint64 key = 0;
        if (keys[k]->type != VALUE_INTEGER || !number_to_int64(keys[k]->data, &key) ||
            (k > 0 && (key <= previous || key - 1 != previous)))
            return FALSE;
        previous = key;
    }
    return count > 1;
}

static gboolean any_is_long(const Value *const *keys, guint count, guint position)
{
    for (guint k = 0; k < count; k++)
        if (keys[k][position].length > LONG_VALUE)
            return TRUE;
    return FALSE;
}

/* A cell that counts as NULL may be stored as NULL, as an empty string or as a zero date. */
static gboolean any_has_null_spellings(const TablePair *pair, Side side, const Value *const *keys,
                                       guint count, guint position)
{
    const ColumnPair *column = &pair->columns[position];
    for (guint k = 0; column->looseness && k < count; k++)
        if (column_pair_counts_as_null(column, side, &keys[k][position]))
            return TRUE;
    return FALSE;
}

/* Returns whether the column stores numbers or JSON as text, so that 25 and 25.0 differ in SQL. */
static gboolean keeps_spellings(const ColumnPair *column, Side side)
{
    const Column *own = column->side[side];
    return (column->comparison == COMPARE_NUMBER || column->comparison == COMPARE_JSON) &&
           (family_is_text(own->family) || column_has(own, TRAIT_PREFERS_TEXT));
}

void clause_add_keys(GString *conditions, const Dialect *dialect, const TablePair *pair, Side side,
                     const Value *const *keys, guint count)
{
    if (is_looked_up_by_disjunction(pair, side)) {
        add_disjunction(conditions, dialect, pair, side, keys, count);
        return;
    }
    if (pair->key_count == 1 && are_consecutive(keys, count)) {
        dialect_append(dialect, clause_and(conditions), "in-range",
                       ABOUT_COLUMN(pair->columns[0].side[side]), "first", keys[0]->data, "last",
                       keys[count - 1]->data, NULL);
        return;
    }
    if (pair->side[side]->is_warehouse)
        key_bounds_add(conditions, dialect, pair, side, keys, count);
    /* Without an index the table is scanned, and an IN list per column is the cheapest filter. */
    for (guint i = 0, lists = 0; i < pair->key_count && lists < MAX_LISTS; i++) {
        const Column *column = pair->columns[i].side[side];
        gboolean may_miss_copies =
            pair->keyless &&
            (keeps_spellings(&pair->columns[i], side) || any_is_long(keys, count, i) ||
             any_has_null_spellings(pair, side, keys, count, i));
        if (can_look_up(pair, side, column) && !may_miss_copies) {
            add_list(conditions, dialect, pair, side, i, keys, count);
            lists++;
        }
    }
}

/* Ranges */

static void append_row_comparison(GString *out, const Dialect *dialect,
                                  const Column *const *columns, const Value *bound, guint count,
                                  const char *sign)
{
    for (guint i = 0; i < count; i++)
        dialect_append_name(dialect, g_string_append(out, i > 0 ? ", " : "("), columns[i]->name);
    g_string_append_printf(out, ") %s ", sign);
    for (guint i = 0; i < count; i++)
        literal_append_operand(dialect, columns[i], &bound[i],
                               g_string_append(out, i > 0 ? ", " : "("));
    g_string_append_c(out, ')');
}

/* Adds (a, b) >= (x, y), or (a > x OR a = x AND b >= y) if only that form uses an index. */
static void add_bound(GString *conditions, const Dialect *dialect, const Column *const *columns,
                      const Value *bound, guint count, const char *sign)
{
    const char strict[] = {sign[0], '\0'};
    clause_and(conditions);
    if (count > 1 && dialect_get(dialect, "row-comparisons")) {
        append_row_comparison(conditions, dialect, columns, bound, count, sign);
        return;
    }
    g_string_append(conditions, count > 1 ? "(" : "");
    for (guint last = 0; last < count; last++) {
        g_string_append(conditions, last > 0 ? " OR " : "");
        for (guint i = 0; i < last; i++) {
            append_comparison(conditions, dialect, columns[i], "=", &bound[i]);
            g_string_append(conditions, " AND ");
        }
        append_comparison(conditions, dialect, columns[last], last + 1 < count ? strict : sign,
                          &bound[last]);
    }
    g_string_append(conditions, count > 1 ? ")" : "");
}

void clause_add_range(GString *conditions, const Dialect *dialect, const Column *const *columns,
                      const Row *low, gboolean after_low, const Row *high)
{
    /* PostgreSQL ends a row comparison's index scan by the first column alone, so the columns that
     * both bounds share are split off. */
    guint shared = 0;
    for (; low && high && shared + 1 < low->count &&
           value_identical(&low->cells[shared], &high->cells[shared]);
         shared++)
        append_comparison(clause_and(conditions), dialect, columns[shared], "=",
                          &low->cells[shared]);
    if (low)
        add_bound(conditions, dialect, columns + shared, low->cells + shared, low->count - shared,
                  after_low ? ">" : ">=");
    if (high)
        add_bound(conditions, dialect, columns + shared, high->cells + shared, high->count - shared,
                  "<");
}
