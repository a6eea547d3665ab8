#include "script/readback.h"

#include "script/triggers.h"
#include "sql/batch.h"
#include "sql/clause.h"

/*
 * Whether the server may store the value in another spelling. Most values were already checked
 * against the column's type, and so were an enum's labels if they are ASCII.
 */
static gboolean may_be_respelled(const ColumnPair *column, const Value *value)
{
    const Column *from = column->side[SOURCE];
    const Column *to = column->side[TARGET];
    if (!from || value->type != VALUE_TEXT)
        return FALSE;
    if (column_has(to, TRAIT_LISTED))
        return !g_str_is_ascii(value->data);
    return to->family == FAMILY_OTHER &&
           (column->comparison != COMPARE_EXACT || !g_str_equal(from->type, to->type));
}

/*
 * Returns the new row with only its key and the values that the server or a trigger may alter, or
 * NULL if there are no such values.
 */
static Row *row_to_check(const Change *change, gboolean fires_trigger)
{
    const TablePair *pair = change->pair;
    Step step = step_of_change(change);
    g_autofree Value *cells = g_new(Value, pair->column_count);
    gboolean has_any = FALSE;
    for (guint i = 0; i < pair->column_count; i++) {
        const Value *value = &change->expected->cells[i];
        gboolean is_written = step_writes(&step, i);
        gboolean is_checked = fires_trigger
                                  ? is_written || column_pair_is_compared(&pair->columns[i])
                                  : is_written && may_be_respelled(&pair->columns[i], value);
        is_checked |= pair->columns[i].is_unguarded;
        cells[i] = is_checked || i < pair->key_count ? *value : VALUE_OF_ABSENT;
        has_any |= is_checked;
    }
    return has_any ? row_new(cells, pair->column_count) : NULL;
}

/* Returns the fewest rows that must match the new row: in a table without a key, the inserted
 * copies and the old ones that are spelled alike. */
static guint64 count_required(const Change *change)
{
    const Row *old = change->row[TARGET];
    if (change->kind != CHANGE_INSERT || !old || change->spelled_otherwise == SPELLINGS_UNKNOWN)
        return change->copies;
    for (guint i = 0; i < old->count; i++)
        if (!value_identical(&old->cells[i], &change->expected->cells[i]))
            return change->copies;
    return change->copies + (change->pair->key_count < old->count
                                 ? 0
                                 : change->held[TARGET] - change->spelled_otherwise);
}

static void append_check(const Dialect *dialect, const Change *change, const Row *row, GString *out)
{
    TablePair pair = *change->pair;
    g_autofree ColumnPair *columns = pair.columns = table_pair_compare_all(&pair);
    for (guint i = 0; i < pair.column_count; i++)
        columns[i].is_unguarded = FALSE;
    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_guard(where, dialect, &pair, row, FALSE);
    g_autofree char *count =
        dialect_expand(dialect, "count", ABOUT_TABLE(pair.side[TARGET]), "where", where->str, NULL);
    if (count_required(change) > 1) {
        g_autofree char *query = count;
        g_autofree char *rows = g_strdup_printf("%" G_GUINT64_FORMAT, count_required(change));
        count = dialect_expand(dialect, "count-at-least", ABOUT_NOTHING, "query", query, "rows",
                               rows, NULL);
    }
    dialect_append(dialect, out, "script-readback", ABOUT_NOTHING, "statement", count, NULL);
    g_string_append_c(out, '\n');
}

gboolean readback_write_checks(const ScriptWriter *script, const Repair *repair,
                               const GPtrArray *groups, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (batch_is_used(script->dialect) || !dialect_get(script->dialect, "script-readback"))
        return TRUE;
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++) {
            const Change *change = changes->pdata[i];
            g_autoptr(Row) row =
                change->expected
                    ? row_to_check(change, triggers_may_fire(repair, change->pair, change->kind))
                    : NULL;
            if (row)
                append_check(script->dialect, change, row, text);
        }
    }
    return output_write(script->output, text, error);
}
