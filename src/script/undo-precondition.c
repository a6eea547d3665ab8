#include "script/undo-precondition.h"

#include "script/reverse.h"
#include "sql/clause.h"

enum {
    OLD_ROWS_TESTED = 8,
    CONDITIONS_AT_ONCE = 100, /* parsers limit the depth of expressions */
    BYTES_AT_ONCE = 64 << 10
};

/* Adds the condition that the target has `copies` of the row, or for 0 that no row has its key. */
static void add_condition(GString *conditions, const Dialect *dialect, const TablePair *pair,
                          const Row *row, guint64 copies)
{
    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_guard(where, dialect, pair, row, copies == 0);
    if (!table_pair_has_enforced_key(pair)) /* else an update may have left the filter */
        clause_add_filter(where, pair->scope[TARGET]);
    else if (pair->mark)
        clause_add_filter(where, pair->mark->unmarked);
    g_autofree char *count = dialect_expand(dialect, "count", ABOUT_TABLE(pair->side[TARGET]),
                                            "where", where->str, NULL);
    g_string_append_printf(conditions, "%s(%s) = %" G_GUINT64_FORMAT,
                           conditions->len > 0 ? "\n  OR " : "", count, copies);
}

/* A guard matches only one spelling of a keyless row. If the target has others too, this adds the
 * condition on the one that the change writes, and returns TRUE. */
static gboolean add_state_of_spelling(GString *conditions, const Dialect *dialect,
                                      const Change *change, gboolean is_after)
{
    if (!change->pair->keyless || change_effect(change) != change->kind)
        return FALSE;
    guint64 after = reverse_count_copies(change);
    if (after == SPELLINGS_UNKNOWN || after == row_check_count_after(change))
        return FALSE;
    gboolean inserts = change->kind == CHANGE_INSERT;
    guint64 before = inserts ? after - change->copies : after + change->copies;
    add_condition(conditions, dialect, change->pair,
                  inserts ? change->expected : change->row[TARGET], is_after ? after : before);
    return TRUE;
}

static void add_old_state(GString *conditions, const Dialect *dialect, const Change *change)
{
    if (add_state_of_spelling(conditions, dialect, change, FALSE))
        return;
    add_condition(conditions, dialect, change->pair,
                  change->row[TARGET] ? change->row[TARGET] : change->expected,
                  change->held[TARGET]);
}

static void add_new_state(GString *conditions, const Dialect *dialect, const Change *change,
                          const RowCheck *row_check)
{
    if (add_state_of_spelling(conditions, dialect, change, TRUE))
        return;
    const Row *row = row_check ? row_check_new_row(row_check, change) : change->expected;
    add_condition(conditions, dialect, change->pair, row ? row : change->row[TARGET],
                  row_check_count_after(change));
}

static gboolean flush(const ScriptWriter *script, const char *template, GString *conditions,
                      GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    dialect_append(script->dialect, text, template, ABOUT_NOTHING, "conditions", conditions->str,
                   NULL);
    g_string_truncate(conditions, 0);
    return output_write(script->output, g_string_append_c(text, '\n'), error);
}

gboolean undo_precondition_write(const ScriptWriter *script, const GPtrArray *groups,
                                 const RowCheck *row_check, GError **error)
{
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    for (guint i = 0; i < groups->len; i++)
        g_ptr_array_extend(changes, ((const StepGroup *)groups->pdata[i])->changes, NULL, NULL);

    g_autoptr(GString) conditions = g_string_new(NULL);
    for (guint i = 0; i < MIN(changes->len, OLD_ROWS_TESTED) && conditions->len < BYTES_AT_ONCE;
         i++)
        add_old_state(conditions, script->dialect, changes->pdata[i]);
    if (!flush(script, "undo-unless", conditions, error))
        return FALSE;

    for (guint i = 1; i <= changes->len; i++) {
        add_new_state(conditions, script->dialect, changes->pdata[i - 1], row_check);
        gboolean is_full = i % CONDITIONS_AT_ONCE == 0 || conditions->len >= BYTES_AT_ONCE;
        if ((is_full || i == changes->len) && !flush(script, "undo-if", conditions, error))
            return FALSE;
    }
    return TRUE;
}
