#include "model/change.h"

#include "types/convert.h"
#include "types/large-object.h"
#include "util/buffer.h"
#include "util/error.h"
#include "util/text.h"

const char *change_kind_name(ChangeKind kind)
{
    static const char *const names[CHANGE_KINDS] = {"delete", "update", "insert"};
    return names[kind];
}

void change_free(gpointer data)
{
    Change *change = data;
    if (change->expected != change->row[SOURCE])
        row_free(change->expected);
    FOR_EACH_SIDE (side)
        row_free(change->row[side]);
    g_free(change->note);
    g_free(change);
}

ChangeKind change_routed_kind(const Change *change)
{
    if (change->route != ROUTE_TO_SOURCE || change->kind == CHANGE_UPDATE)
        return change->kind;
    return change->kind == CHANGE_INSERT ? CHANGE_DELETE : CHANGE_INSERT;
}

const char *change_action(const Change *change)
{
    return change->route == ROUTE_CONFLICT ? "conflict"
                                           : change_kind_name(change_routed_kind(change));
}

const char *change_route_name(const Change *change)
{
    static const char *const names[] = {
        [ROUTE_TO_SOURCE] = "source", [ROUTE_TO_TARGET] = "target", [ROUTE_CONFLICT] = "both"};
    return names[change->route];
}

void change_view_rows(const Change *change, const Value *rows[SIDES])
{
    FOR_EACH_SIDE (side)
        rows[side] = change->row[side] ? change->row[side]->cells : NULL;
}

char *change_describe_key(const Change *change)
{
    Side side = change_side(change);
    return table_pair_describe_key(change->pair, side, change->row[side]->cells);
}

void change_identify(const Change *change, GString *identity)
{
    Side side = change_side(change);
    table_pair_identify(change->pair, side, change->row[side]->cells, identity);
}

gsize change_size(const Change *change)
{
    const Row *rows[] = {change->row[SOURCE], change->row[TARGET], change->expected};
    gsize size = sizeof *change;
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++)
        size += rows[i] ? rows[i]->size + rows[i]->count * sizeof(Value) : 0;
    return size;
}

gboolean change_fail_to_store(const Change *change, guint position, GError **error)
{
    const TablePair *pair = change->pair;
    g_autofree char *key = change_describe_key(change);
    return error_set(error, ERROR_DATA, "cannot store source value in \"%s\".\"%s\" (%s)",
                     pair->side[TARGET]->label, pair->columns[position].side[TARGET]->name, key);
}

static gboolean fail_to_convert(const Change *change, guint position, const char *problem,
                                GError **error)
{
    const char *type = change->pair->columns[position].side[TARGET]->type;
    g_autoptr(GString) value = g_string_new(NULL);
    value_describe(&change->row[SOURCE]->cells[position], value);
    change_fail_to_store(change, position, error);
    error_set_detail(error, "the source has %s, but %s %s", value->str, *type ? type : "the column",
                     problem);
    return error_set_hint(error, "change the column or the value, or leave the column out with "
                                 "--ignore-columns");
}

/* Returns whether the change writes the source's value to the column. */
static gboolean takes_from_source(const Change *change, guint position)
{
    const ColumnPair *column = &change->pair->columns[position];
    if (change->kind == CHANGE_INSERT)
        return column->role != ROLE_KEPT;
    return column_pair_is_compared(column) && change->row[SOURCE] &&
           change->row[SOURCE]->cells[position].type != VALUE_ABSENT &&
           !table_pair_agrees_at(change->pair, position, change->row[SOURCE]->cells,
                                 change->row[TARGET]->cells);
}

const char *change_check_column(const Change *change, guint position, GString *buffer)
{
    Value value;
    return takes_from_source(change, position)
               ? column_pair_convert(&change->pair->columns[position], TARGET,
                                     &change->row[SOURCE]->cells[position],
                                     g_string_truncate(buffer, 0), &value)
               : NULL;
}

gboolean change_check_dates(const Change *change, GError **error)
{
    const TablePair *pair = change->pair;
    for (guint i = 0; i < pair->column_count; i++)
        FOR_EACH_SIDE (side) {
            const ColumnPair *column = &pair->columns[i];
            if (!change->row[side] ||
                !column_pair_is_numeric_date(column, side, &change->row[side]->cells[i]) ||
                (change->kind == CHANGE_DELETE && i >= pair->key_count))
                continue;
            g_autofree char *key = change_describe_key(change);
            error_set(error, ERROR_DATA,
                      "cannot read a number as a date in the %s's \"%s\".\"%s\" (%s)",
                      side_name(side), pair->side[side]->label, column->side[side]->name, key);
            error_set_detail(error, "%s may be seconds or milliseconds since 1970, or a Julian day",
                             change->row[side]->cells[i].data);
            return error_set_hint(
                error, "convert the column, in the table or in a view: "
                       "datetime(x, 'unixepoch') for seconds, "
                       "strftime('%%Y-%%m-%%d %%H:%%M:%%f', x / 1000.0, 'unixepoch') for "
                       "milliseconds, datetime(x) for a Julian day");
        }
    return TRUE;
}

/* Returns the value that the change gives to the mark of --soft-delete, if that is the column at
 * `position`; or NULL. An insert does not rely on the column's default. */
static const Value *find_new_mark(const Change *change, guint position)
{
    const DeleteMark *mark = change->pair->mark;
    ChangeKind effect = change_effect(change);
    if (!mark || !mark->values || effect == CHANGE_UPDATE ||
        change->pair->columns[position].side[TARGET] != mark->column)
        return NULL;
    return &mark->values->cells[effect == CHANGE_DELETE ? MARK_SET : MARK_CLEARED];
}

gboolean change_expect(Change *change, GError **error)
{
    const TablePair *pair = change->pair;
    if (change->kind == CHANGE_DELETE || change->expected)
        return TRUE;

    g_autoptr(Buffer) packed = buffer_take();
    g_autoptr(Buffer) buffer = buffer_take();
    int generated = -1;
    gboolean writes = change->kind == CHANGE_INSERT;
    for (guint i = 0; i < pair->column_count; i++) {
        Value value =
            change->kind == CHANGE_UPDATE ? change->row[TARGET]->cells[i] : VALUE_OF_ABSENT;
        const Value *mark = find_new_mark(change, i);
        if (mark) {
            value = *mark;
            writes = TRUE;
        } else if (takes_from_source(change, i)) {
            const char *problem =
                column_pair_convert(&pair->columns[i], TARGET, &change->row[SOURCE]->cells[i],
                                    g_string_truncate(buffer, 0), &value);
            if (problem)
                return fail_to_convert(change, i, problem, error);
            if (change->kind == CHANGE_UPDATE &&
                column_has(pair->columns[i].side[TARGET], TRAIT_INSERT_ONLY))
                return fail_to_convert(change, i, "is an identity that no update may set", error);
            if (column_has(pair->columns[i].side[TARGET], TRAIT_GENERATED))
                generated = (int)i;
            else
                writes = TRUE;
        }
        row_pack(packed, &value, 1);
    }
    if (!writes && generated >= 0)
        return fail_to_convert(change, (guint)generated, "is generated from other columns", error);
    Row *source = change->row[SOURCE];
    change->expected =
        source && text_compare(source->packed, source->size, packed->str, packed->len) == 0
            ? row_share(source)
            : row_unpack(packed->str, packed->len, pair->column_count);
    return TRUE;
}

static void unwrap_cell(Row **row, guint position, gboolean is_numbered)
{
    LargeObject object = large_object_parse(&(*row)->cells[position]);
    g_autofree char *number = g_strdup_printf("%u", object.number);
    g_autofree Value *cells = g_memdup2((*row)->cells, (*row)->count * sizeof(Value));
    cells[position] = is_numbered || !value_is_set(&object.contents)
                          ? (Value){VALUE_TEXT, strlen(number), number}
                          : object.contents;
    g_autoptr(Row) wrapped = *row;
    *row = row_new(cells, wrapped->count);
}

void change_unwrap_large_objects(Change *change)
{
    for (guint i = 0; i < change->pair->column_count; i++) {
        FOR_EACH_SIDE (side) {
            const Column *column = change->pair->columns[i].side[side];
            if (column && column_has(column, TRAIT_LARGE_OBJECT) && change->row[side] &&
                value_is_set(&change->row[side]->cells[i]))
                unwrap_cell(&change->row[side], i, column_has_word(column, "numbered"));
        }
    }
}
