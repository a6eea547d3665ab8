#include "script/reverse.h"

#include "compare/decide.h"
#include "sql/clause.h"
#include "sql/large-object.h"
#include "sql/statement-writer.h"

/* Writes the statements that undo the steps on one table. */
typedef struct {
    ScriptWriter *script;
    const TablePair *original;

    /* A copy of `original` whose guards cover every column and test the writer's gate. */
    TablePair pair;
    GString *scope;
} Reverser;

static void reverser_release(Reverser *reverser)
{
    g_free(reverser->pair.columns);
    if (reverser->scope)
        g_string_free(reverser->scope, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reverser, reverser_release)

static void reverser_set_table(Reverser *reverser, const TablePair *pair)
{
    if (reverser->original == pair)
        return;
    reverser_release(reverser);
    reverser->original = pair;
    reverser->pair = *pair;
    reverser->pair.mark = NULL; /* the mark is guarded and restored like any other column */
    reverser->pair.columns = table_pair_compare_all(pair);
    reverser->scope = g_string_new(reverser->script->gate);
    if (!table_pair_has_enforced_key(pair)) /* else an update may have left the filter */
        clause_add_filter(reverser->scope, table_pair_whole_scope(pair));
    reverser->pair.scope[TARGET] = reverser->scope->len > 0 ? reverser->scope->str : NULL;
}

/* Checks */

static gboolean require_copies(Reverser *reverser, const Row *row, guint64 copies, GError **error)
{
    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_guard(where, reverser->script->dialect, &reverser->pair, row, TRUE);
    clause_add_filter(where, reverser->pair.scope[TARGET]);
    g_autoptr(GString) sql = g_string_new(NULL);
    dialect_append(reverser->script->dialect, sql, "count",
                   ABOUT_TABLE(reverser->pair.side[TARGET]), "where", where->str, NULL);
    return script_writer_statement(
        &(Statement){.kind = STATEMENT_COUNT, .sql = sql, .rows = copies}, reverser->script, error);
}

/* Statements */

/*
 * Writes a guarded UPDATE of `before` to `after`. If `after` is NULL, writes a DELETE of `copies`
 * of the `held` rows that have this key, a number that may be SPELLINGS_UNKNOWN.
 */
static gboolean write_guarded(Reverser *reverser, const Row *before, const Row *after, guint64 held,
                              guint64 copies, GError **error)
{
    ChangeKind kind = after ? CHANGE_UPDATE : CHANGE_DELETE;
    Change change = {.pair = &reverser->pair,
                     .kind = kind,
                     .row = {(Row *)before, (Row *)before},
                     .held[TARGET] = held,
                     .spelled_otherwise = held == SPELLINGS_UNKNOWN ? SPELLINGS_UNKNOWN : 0,
                     .copies = copies};
    Step step = {.change = &change, .kind = kind, .before = before, .after = after};
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(step_group_free);
    StepGroup *group = step_group_new();
    g_array_append_val(group->steps, step);
    g_ptr_array_add(groups, group);
    g_autoptr(StatementWriter) writer = statement_writer_new(
        reverser->script->dialect, JOIN_NOTHING, script_writer_statement, reverser->script);
    return statement_writer_add_groups(writer, groups, error);
}

/*
 * A column that is not compared, and that the step did not write, is neither guarded nor restored:
 * the application may have changed it. The mark of --soft-delete is always guarded.
 */
static gboolean write_update(Reverser *reverser, const Row *before, const Row *after,
                             guint64 copies, GError **error)
{
    const DeleteMark *mark = reverser->original->mark;
    g_autofree Value *guarded = g_memdup2(before->cells, before->count * sizeof(Value));
    g_autofree Value *written = g_memdup2(after->cells, after->count * sizeof(Value));
    for (guint i = 0; i < before->count; i++)
        if (!column_pair_is_compared(&reverser->original->columns[i]) &&
            (!mark || reverser->original->columns[i].side[TARGET] != mark->column) &&
            (value_identical(&guarded[i], &written[i]) || written[i].type == VALUE_ABSENT))
            guarded[i] = written[i] = VALUE_OF_ABSENT;
    g_autoptr(Row) guard = row_new(guarded, before->count);
    g_autoptr(Row) row = row_new(written, after->count);
    return write_guarded(reverser, guard, row, copies, copies, error);
}

static gboolean write_insert(Reverser *reverser, const Row *row, guint64 copies, GError **error)
{
    const Dialect *dialect = reverser->script->dialect;
    const TablePair *pair = &reverser->pair;
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new(NULL);
    Step step = {.change = &(Change){.pair = pair}, .kind = CHANGE_INSERT, .after = row};
    for (guint i = 0; i < pair->column_count; i++) {
        const Column *column = pair->columns[pair->layout[i]].side[TARGET];
        const Value *value = &row->cells[pair->layout[i]];
        if (value->type == VALUE_ABSENT || column_has(column, TRAIT_GENERATED))
            continue;
        const char *separator = columns->len > 0 ? ", " : "";
        dialect_append_name(dialect, g_string_append(columns, separator), column->name);
        large_object_append_written(dialect, &step, pair->layout[i],
                                    g_string_append(values, separator));
        g_autoptr(GString) store = large_object_store(dialect, &step, pair->layout[i]);
        if (store && !script_writer_statement(&(Statement){.kind = STATEMENT_INSERT, .sql = store},
                                              reverser->script, error))
            return FALSE;
    }
    g_autoptr(GString) sql = g_string_new(NULL);
    dialect_append(dialect, sql, "undo-insert", ABOUT_TABLE(pair->side[TARGET]), "columns",
                   columns->str, "values", values->str, "lenient",
                   dialect_flag(step_is_lenient(&step)), NULL);
    for (guint64 copy = 0; copy < copies; copy++)
        if (!script_writer_statement(&(Statement){.kind = STATEMENT_INSERT, .sql = sql, .rows = 1},
                                     reverser->script, error))
            return FALSE;
    return TRUE;
}

/* Steps */

/* The row check has read every column under a lock, so its rows are preferred to the plan's.
 * It does not see the rows that --soft-delete has marked. */

static const Row *row_replaced(const Step *step, const RowCheck *row_check)
{
    return row_check && step->before == step->change->row[TARGET] &&
                   row_check_old_row(row_check, step->change)
               ? row_check_old_row(row_check, step->change)
               : step->before;
}

static const Row *row_written(const Step *step, const RowCheck *row_check)
{
    return row_check && step->after == step->change->expected &&
                   row_check_new_row(row_check, step->change)
               ? row_check_new_row(row_check, step->change)
               : step->after;
}

static gboolean reverse_keyed(Reverser *reverser, const Step *step, const RowCheck *row_check,
                              GError **error)
{
    if (step->kind == CHANGE_INSERT)
        return write_guarded(reverser, row_written(step, row_check), NULL, 1, 1, error);
    const Row *replaced = row_replaced(step, row_check);
    if (step->kind == CHANGE_UPDATE)
        return write_update(reverser, row_written(step, row_check), replaced, step->change->copies,
                            error);
    return (step->change->pair->key_is_unique[TARGET] ||
            require_copies(reverser, replaced, 0, error)) &&
           write_insert(reverser, replaced, 1, error);
}

static gboolean reverse_balance(Reverser *reverser, const Balance *balance, guint64 *held,
                                GError **error)
{
    guint64 before = *held;
    guint64 copies = (guint64)ABS(balance->gained);
    *held = balance->gained > 0 ? before - copies : before + copies;
    if (balance->gained > 0)
        return write_guarded(reverser, balance->row, NULL, before, copies, error);
    return copies == 0 || (require_copies(reverser, balance->row, before, error) &&
                           write_insert(reverser, balance->row, copies, error));
}

/* A guard matches only one spelling of a keyless row, such as NULL but not '' under
 * --empty-as-null. So the copies are counted for each spelling. */

guint64 reverse_count_copies(const Change *change)
{
    if (change->spelled_otherwise == SPELLINGS_UNKNOWN)
        return SPELLINGS_UNKNOWN;
    if (change->kind == CHANGE_INSERT && change->row[TARGET] &&
        !decide_have_same_nulls(change->pair, change->row[TARGET], change->expected))
        return change->copies;
    return row_check_count_after(change) - change->spelled_otherwise;
}

static guint64 *count_of_spelling(GHashTable *counts, const TablePair *pair, const Row *row)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    row_pack(packed, row->cells, pair->key_count);
    guint64 *count = g_hash_table_lookup(counts, packed);
    if (!count)
        g_hash_table_insert(counts, g_steal_pointer(&packed), count = g_new0(guint64, 1));
    return count;
}

static gboolean reverse_keyless(Reverser *reverser, const Change *change, const RowCheck *row_check,
                                GError **error)
{
    if (!row_check) {
        guint64 held = reverse_count_copies(change);
        gint64 copies = (gint64)change->copies;
        Balance planned = {.row = change->expected, .gained = copies};
        if (change->kind != CHANGE_INSERT)
            planned = (Balance){.row = change->row[TARGET], .gained = -copies};
        return reverse_balance(reverser, &planned, &held, error);
    }
    const GPtrArray *balances = row_check_balances(row_check, change);
    g_autoptr(GHashTable) counts = identity_table_new(g_free);
    for (guint i = 0; balances && i < balances->len; i++) {
        const Balance *balance = balances->pdata[i];
        *count_of_spelling(counts, change->pair, balance->row) += balance->held;
    }
    for (guint i = 0; balances && i < balances->len; i++) {
        const Balance *balance = balances->pdata[i];
        if (!reverse_balance(reverser, balance,
                             count_of_spelling(counts, change->pair, balance->row), error))
            return FALSE;
    }
    return TRUE;
}

/* Turning the checks on again may end the deferral that the script began with, so that is renewed.
 */
static gboolean switch_foreign_keys(ScriptWriter *script, gboolean on, GError **error)
{
    const char *templates[] = {on ? "foreign-keys-on" : "foreign-keys-off",
                               on ? "defer-constraints" : NULL};
    for (guint i = 0; i < G_N_ELEMENTS(templates) && templates[i]; i++) {
        g_autoptr(GString) sql = g_string_new(dialect_get(script->dialect, templates[i]));
        if (sql->len > 0 && !script_writer_statement(
                                &(Statement){.kind = STATEMENT_INSERT, .sql = sql}, script, error))
            return FALSE;
    }
    return TRUE;
}

gboolean reverse_groups(ScriptWriter *script, const GPtrArray *groups, const RowCheck *row_check,
                        GError **error)
{
    g_auto(Reverser) reverser = {.script = script};
    for (guint g = groups->len; g-- > 0;) {
        const GArray *steps = ((const StepGroup *)groups->pdata[g])->steps;
        gboolean is_unchecked =
            steps->len > 0 && g_array_index(steps, Step, 0).keys != KEYS_CHECKED;
        if (is_unchecked && !switch_foreign_keys(script, FALSE, error))
            return FALSE;
        for (guint i = steps->len; i-- > 0;) {
            const Step *step = &g_array_index(steps, Step, i);
            const TablePair *pair = step->change->pair;
            reverser_set_table(&reverser, pair);
            if (pair->keyless && change_effect(step->change) == step->change->kind
                    ? !reverse_keyless(&reverser, step->change, row_check, error)
                    : !reverse_keyed(&reverser, step, row_check, error))
                return FALSE;
        }
        if (is_unchecked && !switch_foreign_keys(script, TRUE, error))
            return FALSE;
    }
    return TRUE;
}
