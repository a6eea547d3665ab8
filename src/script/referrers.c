#include "script/referrers.h"

#include "model/constraint.h"
#include "sql/clause.h"
#include "sql/literal.h"

enum {
    TERMS_IN_GROUP = 200 /* parsers limit the depth of expressions */
};

/* A Selection builds the condition that matches some rows of one table */

typedef struct {
    const Dialect *dialect;
    const TablePair *pair;
    GPtrArray *keys;  /* the cells of the rows that an IN list can match by key */
    GPtrArray *terms; /* a condition for each other row */
} Selection;

static Selection selection_start(const Dialect *dialect, const TablePair *pair)
{
    return (Selection){dialect, pair, g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free)};
}

static void selection_release(Selection *selection)
{
    g_ptr_array_unref(selection->keys);
    g_ptr_array_unref(selection->terms);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_release)

/* Adds a row. If `unless` is not NULL, the row matches only while that condition is false. */
static void selection_add(Selection *selection, const Row *row, const char *unless)
{
    const TablePair *pair = selection->pair;
    gboolean is_listed = !unless && !pair->keyless && pair->key_is_unique[TARGET];
    for (guint i = 0; i < pair->key_count; i++)
        is_listed &= value_is_set(&row->cells[i]);
    if (is_listed) {
        g_ptr_array_add(selection->keys, (gpointer)row->cells);
        return;
    }
    GString *term = g_string_new(NULL);
    clause_add_guard(term, selection->dialect, pair, row, TRUE);
    if (unless)
        dialect_append(selection->dialect, clause_and(term), "unless", ABOUT_NOTHING, "conditions",
                       unless, NULL);
    g_ptr_array_add(selection->terms, g_string_free(term, FALSE));
}

/*
 * Appends an IN list of composite keys. ORs would take the server quadratic time, and a cycle may
 * have any number of rows.
 */
static void append_tuples(const Selection *selection, GString *out)
{
    const Dialect *dialect = selection->dialect;
    const TablePair *pair = selection->pair;
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) tuples = g_string_new(NULL);
    g_autoptr(GString) literal = g_string_new(NULL);
    for (guint i = 0; i < pair->key_count; i++)
        dialect_append_name(dialect, g_string_append(names, i > 0 ? ", " : ""),
                            pair->columns[i].side[TARGET]->name);
    for (guint k = 0; k < selection->keys->len; k++) {
        const Value *cells = selection->keys->pdata[k];
        g_string_append(tuples, k > 0 ? ", (" : "(");
        for (guint i = 0; i < pair->key_count; i++) {
            const Column *column = pair->columns[i].side[TARGET];
            literal_append(dialect, column, &cells[i], g_string_truncate(literal, 0));
            dialect_append(dialect, g_string_append(tuples, i > 0 ? ", " : ""), "image-value",
                           ABOUT_COLUMN(column), "value", literal->str, NULL);
        }
        g_string_append_c(tuples, ')');
    }
    dialect_append(dialect, out, "in-tuples", ABOUT_NOTHING, "columns", names->str, "rows",
                   tuples->str, NULL);
}

/* Returns the condition, combined with `gate`, or NULL if no row was added. */
static char *selection_finish(const Selection *selection, const char *gate)
{
    g_autoptr(GString) any = g_string_new(NULL);
    const GPtrArray *terms = selection->terms;
    if (selection->keys->len > 0 && selection->pair->key_count > 1)
        append_tuples(selection, any);
    else if (selection->keys->len > 0)
        clause_add_keys(any, selection->dialect, selection->pair, TARGET,
                        (const Value *const *)selection->keys->pdata, selection->keys->len);
    for (guint i = 0; i < terms->len; i++) {
        gboolean closes = (i + 1) % TERMS_IN_GROUP == 0 || i + 1 == terms->len;
        g_string_append_printf(any, "%s%s%s%s", any->len > 0 ? "\n  OR " : "",
                               i % TERMS_IN_GROUP == 0 ? "(" : "", (const char *)terms->pdata[i],
                               closes ? ")" : "");
    }
    if (any->len == 0)
        return NULL;
    GString *condition = g_string_new(gate);
    g_string_append_printf(clause_and(condition), terms->len > 0 ? "(%s)" : "%s", any->str);
    clause_add_filter(condition, table_pair_whole_scope(selection->pair));
    return g_string_free(condition, FALSE);
}

/* The rows at the ends of one foreign key */

typedef struct {
    const Dialect *dialect;
    const GPtrArray *groups;
    gboolean backwards;
    const char *gate; /* see ScriptWriter.gate */
    const Constraint *key;
} KeyScan;

/* A row's old and new state, swapped if the steps are being undone. Either may be NULL. */
typedef struct {
    const Row *from, *to;
} Transition;

static Transition transition_of(const KeyScan *scan, const Row *before, const Row *after)
{
    return scan->backwards ? (Transition){after, before} : (Transition){before, after};
}

static Transition transition_of_change(const KeyScan *scan, const Change *change)
{
    Step step = step_of_change(change);
    return transition_of(scan, step.before, step.after);
}

/*
 * Whether the foreign key may consider the old and new values equal. Even an exact constraint does
 * so for 1 and 1.0.
 */
static gboolean may_stay_equal(const Constraint *key, Transition transition)
{
    if (!transition.to || key->minds_spelling)
        return FALSE;
    for (guint i = 0; key->is_exact && i < key->inputs->len; i++) {
        guint position = constraint_position(key, HOLDER, i);
        if (transition.from->cells[position].type != transition.to->cells[position].type)
            return TRUE;
    }
    return !key->is_exact;
}

/*
 * If only the target can tell whether the new value equals the old one, returns the condition that
 * it does. Otherwise returns NULL.
 */
static char *stays_equal(const KeyScan *scan, Transition transition)
{
    const Constraint *key = scan->key;
    g_autoptr(Row) image =
        may_stay_equal(key, transition) ? constraint_project(key, HOLDER, transition.to) : NULL;
    if (!image)
        return NULL;
    GString *condition = g_string_new(NULL);
    for (guint i = 0; i < image->count; i++) {
        g_autoptr(GString) value = g_string_new(NULL);
        literal_append_operand(scan->dialect, key->inputs->pdata[i], &image->cells[i], value);
        dialect_append(scan->dialect, clause_and(condition), "probe-equal", ABOUT_NOTHING, "own",
                       g_array_index(key->parts, Part, i).expression, "value", value->str, NULL);
    }
    return g_string_free(condition, FALSE);
}

/*
 * Selects the row if its change triggers an action that the user has not allowed. --cascade allows
 * the changes that the source's rows call for, and the undoing of an update. It does not allow
 * deleting a row to insert it again, or to undo its insert.
 */
static void add_holder(const KeyScan *scan, const Change *change, Transition transition,
                       Selection *holders)
{
    const Constraint *key = scan->key;
    if (change->pair != holders->pair || !transition.from ||
        key->on[transition.to ? CHANGE_UPDATE : CHANGE_DELETE] < ACTION_CASCADE ||
        (key->may_cascade && (transition.to || change->kind == CHANGE_DELETE)) ||
        constraint_is_untouched(key, HOLDER, transition.from, transition.to))
        return;
    g_autofree char *unless = stays_equal(scan, transition);
    selection_add(holders, transition.from, unless);
}

/*
 * Returns the condition for the rows that free a value. In a cycle, that includes rows that only a
 * cascade updates, which have no step.
 */
static char *select_holders(const KeyScan *scan)
{
    g_auto(Selection) holders = selection_start(scan->dialect, scan->key->end[HOLDER].pair);
    for (guint g = 0; g < scan->groups->len; g++) {
        const StepGroup *group = scan->groups->pdata[g];
        if (group->steps->len > 0 && step_group_first(group)->keys != KEYS_CHECKED &&
            !dialect_get(scan->dialect, "unchecked-keys-act"))
            continue;
        for (guint i = 0; i < group->steps->len; i++) {
            const Step *step = &g_array_index(group->steps, Step, i);
            add_holder(scan, step->change, transition_of(scan, step->before, step->after),
                       &holders);
        }
        for (guint i = 0; group->changes->len > 1 && i < group->changes->len; i++) {
            const Change *change = group->changes->pdata[i];
            if (change->kind == CHANGE_UPDATE)
                add_holder(scan, change, transition_of_change(scan, change), &holders);
        }
    }
    return selection_finish(&holders, scan->gate);
}

/*
 * Returns the condition for the chunk's own rows that drop their reference. They are not counted,
 * because the plan changes them before their parent.
 */
static char *select_leavers(const KeyScan *scan)
{
    const Constraint *key = scan->key;
    g_auto(Selection) leavers = selection_start(scan->dialect, key->end[REFERRER].pair);
    for (guint g = 0; g < scan->groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)scan->groups->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++) {
            const Change *change = changes->pdata[i];
            if (change->pair != leavers.pair)
                continue;
            Transition transition = transition_of_change(scan, change);
            g_autoptr(Row) reference = constraint_project(key, REFERRER, transition.from);
            if (reference &&
                !constraint_is_untouched(key, REFERRER, transition.from, transition.to))
                selection_add(&leavers, transition.from, NULL);
        }
    }
    return selection_finish(&leavers, NULL);
}

/* The checks */

typedef struct {
    GString *lock; /* empty if the transaction already locks the whole database */
    GString *count;
} Check;

static void check_clear(gpointer data)
{
    Check *check = data;
    g_string_free(check->lock, TRUE);
    g_string_free(check->count, TRUE);
}

static void add_check(const KeyScan *scan, GArray *checks)
{
    const Dialect *dialect = scan->dialect;
    const Constraint *key = scan->key;
    g_autofree char *holders = select_holders(scan);
    if (!holders)
        return;

    g_autoptr(GString) referenced = g_string_new(NULL);
    g_autoptr(GString) referring = g_string_new(NULL);
    for (guint i = 0; i < key->parts->len; i++) {
        const Part *part = &g_array_index(key->parts, Part, i);
        dialect_append(dialect, g_string_append(referenced, i > 0 ? ", " : ""), "held",
                       ABOUT_NOTHING, "value", part->expression, "under", part->collation, NULL);
        dialect_append_name(dialect, g_string_append(referring, i > 0 ? ", " : ""),
                            part->referring);
    }
    Subject holder = ABOUT_TABLE(key->end[HOLDER].table);
    g_autofree char *values =
        dialect_expand(dialect, "select", holder, "list", referenced->str, "where", holders, NULL);
    g_autofree char *leavers = select_leavers(scan);

    Check check = {g_string_new(NULL), g_string_new(NULL)};
    if (dialect_get(dialect, "lock-holders"))
        dialect_append(dialect, check.lock, "lock-holders", holder, "columns", referenced->str,
                       "query", values, NULL);
    dialect_append(dialect, check.count, "count-referrers", ABOUT_TABLE(key->end[REFERRER].table),
                   "columns", referring->str, "query", values, "conditions", leavers, NULL);
    g_array_append_val(checks, check);
}

static GArray *list_checks(const Repair *repair, const GPtrArray *groups, gboolean backwards,
                           const char *gate)
{
    g_autoptr(GHashTable) pairs = g_hash_table_new(NULL, NULL);
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++)
            g_hash_table_add(pairs, (gpointer)((const Change *)changes->pdata[i])->pair);
    }
    GArray *checks = g_array_new(FALSE, FALSE, sizeof(Check));
    g_array_set_clear_func(checks, check_clear);
    for (guint i = 0; i < repair->preflight.constraints->len; i++) {
        const Constraint *key = repair->preflight.constraints->pdata[i];
        if (key->kind == CONSTRAINT_FOREIGN && g_hash_table_contains(pairs, key->end[HOLDER].pair))
            add_check(&(KeyScan){repair_dialect(repair), groups, backwards, gate, key}, checks);
    }
    return checks;
}

gboolean referrers_find(const Repair *repair, const GPtrArray *groups, Connection *target,
                        gboolean *found, GError **error)
{
    g_autoptr(GArray) checks = list_checks(repair, groups, FALSE, NULL);
    *found = FALSE;
    for (guint i = 0; !*found && i < checks->len; i++) {
        const Check *check = &g_array_index(checks, Check, i);
        g_autoptr(Row) count = NULL;
        if ((check->lock->len > 0 &&
             !connection_run(target, &(Request){.sql = check->lock->str}, error)) ||
            !connection_query_row(target, check->count->str, &count, error))
            return error_prefix(error, "cannot look for referring rows");
        *found = !g_str_equal(count->cells[0].data, "0");
    }
    return TRUE;
}

gboolean referrers_write_checks(ScriptWriter *script, const Repair *repair, const GPtrArray *groups,
                                gboolean backwards, GError **error)
{
    g_autoptr(GArray) checks = list_checks(repair, groups, backwards, script->gate);
    for (guint i = 0; i < checks->len; i++) {
        const Check *check = &g_array_index(checks, Check, i);
        Statement lock = {.kind = STATEMENT_INSERT, .sql = check->lock};
        Statement count = {.kind = STATEMENT_COUNT, .sql = check->count};
        if ((check->lock->len > 0 && !script_writer_statement(&lock, script, error)) ||
            !script_writer_statement(&count, script, error))
            return FALSE;
    }
    return TRUE;
}
