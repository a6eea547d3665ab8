#include "compare/soft-delete.h"

#include "db/shards.h"
#include "sql/clause.h"
#include "types/convert.h"
#include "util/error.h"

#include <string.h>

/* Recognizing a mark */

static gboolean is_time(const Column *column)
{
    return column->family == FAMILY_TIMESTAMP || column->family == FAMILY_DATE;
}

/* Returns the template for the condition that a row is not marked, or NULL if there is none. */
static const char *choose_template(const Column *column)
{
    if (column_has(column, TRAIT_DYNAMIC))
        return "unmarked-dynamic";
    if (column->family == FAMILY_BOOLEAN)
        return "unmarked-boolean";
    if (family_is_number(column->family))
        return "unmarked-number";
    if (is_time(column))
        return "unmarked-time";
    return family_is_text(column->family) ? "unmarked-text" : NULL;
}

static gboolean check_column(const TablePair *pair, Side side, const Column *column, GError **error)
{
    const char *reason = NULL;
    if (!choose_template(column))
        reason = "a mark is a boolean, a number, a date, a timestamp, or text that spells one";
    else if (column_has(column, TRAIT_UNREADABLE))
        reason = "the account may not read it";
    else if (is_time(column) && !column_has(column, TRAIT_NULLABLE | TRAIT_ANY_DAY | TRAIT_DYNAMIC))
        reason = "it is never NULL, so every row would count as deleted";
    if (!reason)
        return TRUE;
    error_set(error, ERROR_USAGE, "--soft-delete cannot use the %s's \"%s\".\"%s\" (%s)",
              side_name(side), pair->side[side]->label, column->name, column->type);
    return error_set_detail(error, "%s", reason);
}

/* The mark is not compared, so a row with a status such as 'deleted' would pass for a live one. */
static gboolean check_texts(const TablePair *pair, Connection *connection, const Column *column,
                            GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    Side side = connection->server->side;
    gboolean is_dynamic = column_has(column, TRAIT_DYNAMIC);
    if (!is_dynamic && !family_is_text(column->family))
        return TRUE;
    g_autoptr(GString) where = g_string_new(NULL);
    dialect_append(dialect, where, is_dynamic ? "unknown-dynamic-mark" : "unknown-mark",
                   ABOUT_COLUMN(column), NULL);
    clause_add_filter(where, pair->scope[side]);
    g_autofree char *text = dialect_expand(dialect, "mark-as-text", ABOUT_COLUMN(column), NULL);
    g_autoptr(Row) row = NULL;
    if (!shards_query_row(connection, &row, error, "first", ABOUT_TABLE(pair->side[side]), "list",
                          text, "where", where->str, NULL))
        return FALSE;
    if (!row)
        return TRUE;
    g_autoptr(GString) value = g_string_new(NULL);
    value_describe(&row->cells[0], value);
    error_set(error, ERROR_DATA,
              "--soft-delete cannot tell whether %s in the %s's \"%s\".\"%s\" marks a row",
              value->str, side_name(side), pair->side[side]->label, column->name);
    return error_set_hint(error, "name a column that holds truth values or dates, or filter the "
                                 "rows with --target-where");
}

static const char *join_filters(const char *first, const char *second)
{
    g_autoptr(GString) both = g_string_new(NULL);
    clause_add_filter(both, first);
    clause_add_filter(both, second);
    return g_intern_string(first ? both->str : second);
}

gboolean soft_delete_attach(TablePair *pair, ColumnPair *column, ConnectionPair *connections,
                            GError **error)
{
    DeleteMark *mark = pair->mark = g_new0(DeleteMark, 1);
    mark->column = column->side[TARGET];
    mark->whole_scope = pair->scope[TARGET];
    FOR_EACH_SIDE (side) {
        const Dialect *dialect = connection_dialect(&connections->side[side]);
        const Column *own = column->side[side];
        if (!own)
            continue;
        if (!check_column(pair, side, own, error) ||
            !check_texts(pair, &connections->side[side], own, error))
            return FALSE;
        g_autofree char *unmarked =
            dialect_expand(dialect, choose_template(own), ABOUT_COLUMN(own), NULL);
        pair->scope[side] = join_filters(pair->scope[side], unmarked);
        if (side == SOURCE)
            continue;
        g_autofree char *marked =
            dialect_expand(dialect, "fails-filter", ABOUT_NOTHING, "filter", unmarked, NULL);
        mark->unmarked = g_intern_string(unmarked);
        mark->marked_scope = join_filters(mark->whole_scope, marked);
    }
    *column = (ColumnPair){.side[TARGET] = mark->column, .role = ROLE_KEPT};
    return TRUE;
}

/* The values to write */

/* A number or a text may be a flag or a time, which only its name tells. */
static gboolean is_named_as_time(const Column *column)
{
    return g_regex_match_simple("(?i:_at|_on|_ts|time|timestamp|date)\\z|[a-z]At\\z", column->name,
                                G_REGEX_RAW, 0);
}

/* Appends the text, or NULL, as the column stores it. Returns whether it can. */
static gboolean pack_value(const Column *column, const char *text, gboolean is_number,
                           GString *packed)
{
    Value stored = VALUE_OF_NULL;
    g_autoptr(GString) buffer = g_string_new(NULL);
    g_autoptr(Column) from =
        is_number ? column_new("", "bigint", "integer", "") : column_new("", "text", "text", "");
    ColumnPair conversion = {.side = {from, column},
                             .comparison = comparison_choose(from, column, FALSE)};
    Value value = {is_number ? VALUE_INTEGER : VALUE_TEXT, text ? strlen(text) : 0, text};
    if (text ? column_pair_convert(&conversion, TARGET, &value, buffer, &stored) != NULL
             : !column_has(column, TRAIT_NULLABLE))
        return FALSE;
    row_pack(packed, &stored, 1);
    return TRUE;
}

static gboolean try_values(DeleteMark *mark, const char *cleared, const char *set,
                           gboolean are_numbers)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    if (!pack_value(mark->column, cleared, are_numbers, packed) ||
        !pack_value(mark->column, set, are_numbers, packed))
        return FALSE;
    mark->values = row_unpack(packed->str, packed->len, MARK_STATES);
    return TRUE;
}

static gboolean try_times(DeleteMark *mark, GDateTime *now)
{
    gboolean is_date = mark->column->family == FAMILY_DATE;
    g_autofree char *time = g_date_time_format(now, is_date ? "%F" : "%F %T");
    return try_values(mark, NULL, time, FALSE) ||
           try_values(mark, is_date ? "0000-00-00" : "0000-00-00 00:00:00", time, FALSE);
}

static gboolean try_numbers(DeleteMark *mark, GDateTime *now)
{
    g_autofree char *seconds = g_strdup_printf("%" G_GINT64_FORMAT, g_date_time_to_unix(now));
    return (is_named_as_time(mark->column) &&
            (try_values(mark, NULL, seconds, TRUE) || try_values(mark, "0", seconds, TRUE))) ||
           try_values(mark, "0", "1", TRUE);
}

static gboolean try_any(DeleteMark *mark, GDateTime *now)
{
    const Column *column = mark->column;
    if (column->family == FAMILY_BOOLEAN)
        return try_values(mark, "0", "1", TRUE);
    if (is_time(column) || (!family_is_number(column->family) && is_named_as_time(column)))
        return try_times(mark, now);
    if (!family_is_text(column->family))
        return try_numbers(mark, now);
    return try_values(mark, "false", "true", FALSE) || try_values(mark, "N", "Y", FALSE) ||
           try_values(mark, "0", "1", FALSE);
}

gboolean soft_delete_choose_values(DeleteMark *mark, GDateTime *now, GError **error)
{
    g_clear_pointer(&mark->values, row_free);
    if (!column_has(mark->column, TRAIT_GENERATED) && try_any(mark, now))
        return TRUE;
    error_set(error, ERROR_REFUSED, "cannot set or clear the mark in \"%s\" (%s)",
              mark->column->name, mark->column->type);
    return error_set_detail(error, column_has(mark->column, TRAIT_GENERATED)
                                       ? "the column is generated"
                                       : "the column cannot store the values that it would need");
}
