#include "sql/batch.h"

#include "sql/clause.h"
#include "sql/key-bounds.h"
#include "sql/literal.h"
#include "util/text.h"

#include <string.h>

/* One column of the table of values. A row of that table has the kind of change, then the old row
 * (for an insert, the new row), and then the new values of the columns that any update sets. */
typedef struct {
    guint position; /* in the pair */
    gboolean is_new;
    char *name;
} Cell;

typedef struct {
    const Dialect *dialect;
    const TablePair *pair;
    const Change *const *changes;
    guint count;
    gboolean as_new_rows; /* a row is instead an index and the target's whole new row */

    const Change *sample[CHANGE_KINDS]; /* one change of each kind in the batch, or NULL */
    GArray *cells;                      /* Cell */
} Batch;

static void cell_clear(gpointer cell)
{
    g_free(((Cell *)cell)->name);
}

static const Column *column_at(const Batch *batch, guint position)
{
    return batch->pair->columns[position].side[TARGET];
}

static const Row *own_row(const Change *change)
{
    return change->kind == CHANGE_INSERT ? change->expected : change->row[TARGET];
}

static gboolean writes(const Change *change, guint position)
{
    if (!change)
        return FALSE;
    Step step = step_of_change(change);
    return step_writes(&step, position);
}

/* Choosing the cells */

static gboolean any_update_writes(const Batch *batch, guint position)
{
    for (guint i = 0; i < batch->count; i++)
        if (batch->changes[i]->kind == CHANGE_UPDATE && writes(batch->changes[i], position))
            return TRUE;
    return FALSE;
}

static void add_cell(Batch *batch, guint position, gboolean is_new)
{
    Cell cell = {position, is_new,
                 g_strdup_printf("tablemend_%s%u", is_new ? "new_" : "", position + 1)};
    g_array_append_val(batch->cells, cell);
}

static void choose_cells(Batch *batch)
{
    const TablePair *pair = batch->pair;
    for (guint i = 0; i < batch->count; i++)
        batch->sample[batch->changes[i]->kind] = batch->changes[i];
    for (guint i = 0; i < pair->column_count; i++)
        if (column_pair_is_compared(&pair->columns[i]) || writes(batch->sample[CHANGE_INSERT], i))
            add_cell(batch, i, FALSE);
    for (guint i = 0; i < pair->column_count; i++)
        if (any_update_writes(batch, i))
            add_cell(batch, i, TRUE);
}

/* The table of values */

static const Value *value_of(const Batch *batch, const Change *change, const Cell *cell)
{
    static const Value unused = {VALUE_NULL, 0, ""};
    if (batch->as_new_rows)
        return &change->expected->cells[cell->position];
    if (cell->is_new)
        return change->kind == CHANGE_UPDATE ? &change->expected->cells[cell->position] : &unused;
    gboolean is_used = change->kind == CHANGE_INSERT ||
                       column_pair_is_compared(&batch->pair->columns[cell->position]);
    return is_used ? &own_row(change)->cells[cell->position] : &unused;
}

/* Appends the value as a JSON string, quoted for a SQL string that has no backslash escapes. */
static void append_json(const Value *value, GString *out)
{
    if (!value_is_set(value)) {
        g_string_append(out, "null");
        return;
    }
    g_string_append_c(out, '"');
    for (gsize i = 0; i < value->length; i++) {
        char c = value->data[i];
        if (value->type == VALUE_BLOB)
            text_append_hex(out, &c, 1);
        else if ((guchar)c < ' ' || c == '\x7f')
            g_string_append_printf(out, "\\u%04x", (guint)c);
        else if (c == '"' || c == '\\' || c == '\'')
            g_string_append_c(g_string_append_c(out, c == '\'' ? c : '\\'), c);
        else
            g_string_append_c(out, c);
    }
    g_string_append_c(out, '"');
}

static void append_value(const Batch *batch, const Column *column, const Value *value, GString *out)
{
    if (dialect_get(batch->dialect, "batch-as-json")) {
        append_json(value, out);
    } else if (column) {
        g_autoptr(GString) literal = g_string_new(NULL);
        literal_append(batch->dialect, column, value, literal);
        dialect_append(batch->dialect, out, "batch-cell", ABOUT_COLUMN(column), "value",
                       literal->str, "null", dialect_flag(!value_is_set(value)), NULL);
    } else {
        literal_append(batch->dialect, NULL, value, out);
    }
}

static void append_row(const Batch *batch, guint place, GString *rows)
{
    const Change *change = batch->changes[place];
    g_autoptr(GString) list = g_string_new(NULL);
    g_autofree char *label = batch->as_new_rows ? g_strdup_printf("%u", place)
                                                : g_strdup(change_kind_name(change->kind));
    append_value(batch, NULL, &(Value){VALUE_TEXT, strlen(label), label}, list);
    for (guint i = 0; i < batch->cells->len; i++) {
        const Cell *cell = &g_array_index(batch->cells, Cell, i);
        append_value(batch, column_at(batch, cell->position), value_of(batch, change, cell),
                     g_string_append(list, ", "));
    }
    dialect_append(batch->dialect, rows, "batch-row", ABOUT_NOTHING, "list", list->str, NULL);
}

static char *list_rows(const Batch *batch)
{
    GString *rows = g_string_new(NULL);
    g_autofree char *separator =
        dialect_expand(batch->dialect, "batch-separator", ABOUT_NOTHING, NULL);
    for (guint i = 0; i < batch->count; i++) {
        if (i > 0)
            g_string_append_printf(rows, "%s%s\n", g_ascii_isalpha(*separator) ? " " : "",
                                   separator);
        append_row(batch, i, g_string_append(rows, "  "));
    }
    return g_string_free(rows, FALSE);
}

/* Appends the cell at `index`, cast to its column's type. */
static void append_cast(const Batch *batch, guint index, GString *casts)
{
    const Cell *cell = &g_array_index(batch->cells, Cell, index);
    g_autofree char *place = g_strdup_printf("%u", index + 2);
    dialect_append(batch->dialect, g_string_append(casts, ", "), "batch-cast",
                   ABOUT_COLUMN(column_at(batch, cell->position)), "value", cell->name, "place",
                   place, NULL);
    g_string_append(casts, " AS ");
}

/* The clauses */

typedef struct {
    GString *names, *casts, *match, *guards, *assignments, *columns, *values;
} Clauses;

static void clauses_release(Clauses *clauses)
{
    GString *all[] = {clauses->names,       clauses->casts,   clauses->match, clauses->guards,
                      clauses->assignments, clauses->columns, clauses->values};
    for (guint i = 0; i < G_N_ELEMENTS(all); i++)
        g_string_free(all[i], TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Clauses, clauses_release)

static void add_test(GString *conditions, const Dialect *dialect, const char *template,
                     const Column *column, const Cell *cell)
{
    g_autofree char *read =
        dialect_expand(dialect, "read", ABOUT_COLUMN(column), "column", cell->name, NULL);
    dialect_append(dialect, clause_and(conditions), template, ABOUT_COLUMN(column), "value",
                   cell->name, "value-read", read, NULL);
}

static void add_to_clauses(const Batch *batch, guint index, const Clauses *clauses)
{
    const Cell *cell = &g_array_index(batch->cells, Cell, index);
    const Dialect *dialect = batch->dialect;
    const TablePair *pair = batch->pair;
    const Column *column = column_at(batch, cell->position);
    text_join(clauses->names, ", ", cell->name);
    append_cast(batch, index, clauses->casts);
    g_string_append(clauses->casts, cell->name);
    if (cell->is_new) {
        dialect_append_name(dialect, text_separate(clauses->assignments, ", "), column->name);
        g_string_append_printf(clauses->assignments, " = %s", cell->name);
        return;
    }
    if (cell->position < pair->key_count)
        add_test(clauses->match, dialect, pair->key_holds_nulls ? "batch-null-key" : "batch-key",
                 column, cell);
    if (column_pair_is_compared(&pair->columns[cell->position]))
        add_test(clauses->guards, dialect, "batch-guard", column, cell);
    if (writes(batch->sample[CHANGE_INSERT], cell->position)) {
        dialect_append_name(dialect, text_separate(clauses->columns, ", "), column->name);
        g_string_append_printf(text_separate(clauses->values, ", "), "tablemend_batch.%s",
                               cell->name);
    }
}

static void add_key_bounds(const Batch *batch, GString *match)
{
    g_autofree const Value **keys = g_new(const Value *, batch->count);
    for (guint i = 0; i < batch->count; i++)
        keys[i] = own_row(batch->changes[i])->cells;
    key_bounds_add(match, batch->dialect, batch->pair, TARGET, keys, batch->count);
}

static void render_changes(Batch *batch, const char *template, GString *sql)
{
    g_auto(Clauses) clauses = {g_string_new("tablemend_change"),
                               g_string_new("tablemend_change"),
                               g_string_new(NULL),
                               g_string_new(NULL),
                               g_string_new(NULL),
                               g_string_new(NULL),
                               g_string_new(NULL)};
    choose_cells(batch);
    for (guint i = 0; i < batch->cells->len; i++)
        add_to_clauses(batch, i, &clauses);
    add_key_bounds(batch, clauses.match);
    Step first = step_of_change(batch->changes[0]);
    clause_add_filter(clauses.match, step_scope(&first));

    g_autofree char *rows = list_rows(batch);
    Subject subject = {batch->pair->side[TARGET], column_at(batch, 0)};
    dialect_append(batch->dialect, sql, template, subject, "rows", rows, "names",
                   clauses.names->str, "casts", clauses.casts->str, "match", clauses.match->str,
                   "guards", clauses.guards->str, "assignments", clauses.assignments->str,
                   "columns", clauses.columns->str, "values", clauses.values->str, "deletes",
                   dialect_flag(batch->sample[CHANGE_DELETE] != NULL), "updates",
                   dialect_flag(batch->sample[CHANGE_UPDATE] != NULL), "inserts",
                   dialect_flag(batch->sample[CHANGE_INSERT] != NULL), NULL);
}

/* Renders the new rows under the table's own column names, so that its filter can test them. */
static void render_new_rows(Batch *batch, const char *template, GString *sql)
{
    const Table *table = batch->pair->side[TARGET];
    g_autoptr(GString) names = g_string_new("tablemend_change");
    g_autoptr(GString) casts = g_string_new("tablemend_change");
    for (guint i = 0; i < batch->pair->column_count; i++) {
        add_cell(batch, i, FALSE);
        text_join(names, ", ", g_array_index(batch->cells, Cell, i).name);
        append_cast(batch, i, casts);
        dialect_append_name(batch->dialect, casts, column_at(batch, i)->name);
    }
    g_autofree char *alias = dialect_quote(batch->dialect, table->name);
    g_autoptr(GString) filter = g_string_new(NULL);

    clause_add_filter(filter, batch->pair->scope[TARGET]);
    g_autofree char *rows = list_rows(batch);
    dialect_append(batch->dialect, sql, template, ABOUT_TABLE(table), "rows", rows, "names",
                   names->str, "casts", casts->str, "alias", alias, "filter", filter->str, NULL);
}

static void render(const Dialect *dialect, const char *template, const Change *const *changes,
                   guint count, GString *sql)
{
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    g_array_set_clear_func(cells, cell_clear);
    gboolean as_new_rows = g_str_equal(template, "batch-strays");
    Batch batch = {dialect, changes[0]->pair, changes, count, as_new_rows, {NULL}, cells};
    (as_new_rows ? render_new_rows : render_changes)(&batch, template, g_string_truncate(sql, 0));
}

/* Fitting the size limit */

/* Returns how many changes could share a statement, from a low estimate of their size. */
static guint count_joinable(const Dialect *dialect, const Change *const *changes, guint most)
{
    gboolean mixes = dialect_get(dialect, "batch-mixes") != NULL;
    gsize limit = statement_size_limit(dialect);
    guint count = 1;
    Step first = step_of_change(changes[0]);
    for (gsize bytes = 0; count < most && bytes < limit; count++) {
        Step next = step_of_change(changes[count]);
        if (changes[count]->pair != changes[0]->pair || step_scope(&next) != step_scope(&first) ||
            (!mixes && changes[count]->kind != changes[0]->kind))
            break;
        bytes += own_row(changes[count])->size / 2;
    }
    return count;
}

gboolean batch_render(const Dialect *dialect, const char *template, const Change *const *changes,
                      guint *count, GString *sql, GError **error)
{
    gsize limit = statement_size_limit(dialect);
    *count = count_joinable(dialect, changes, *count);
    for (;;) {
        render(dialect, template, changes, *count, sql);
        if (sql->len <= limit)
            return TRUE;
        if (*count == 1)
            return statement_fail_for_size(dialect, changes[0], sql->len, error);
        *count = MAX((guint)(0.99 * *count * (double)limit / (double)sql->len), 1);
    }
}

/* The check and the statement must cover the same changes, so shrink the batch until both fit. */
static gboolean write_statement(const Dialect *dialect, const Change *const *changes, guint *count,
                                StatementFunc emit, gpointer data, GError **error)
{
    g_autoptr(GString) check = g_string_new(NULL);
    g_autoptr(GString) sql = g_string_new(NULL);
    gboolean is_checked = dialect_get(dialect, "batch-check") != NULL;
    for (guint checked = 0; checked != *count;) {
        if (is_checked && !batch_render(dialect, "batch-check", changes, count, check, error))
            return FALSE;
        checked = *count;
        if (!batch_render(dialect, "batch", changes, count, sql, error))
            return FALSE;
        checked = is_checked ? checked : *count;
    }
    return (!is_checked ||
            emit(&(Statement){STATEMENT_COUNT, check, *count, changes[0]}, data, error)) &&
           emit(&(Statement){STATEMENT_GUARDED, sql, *count, changes[0]}, data, error);
}

gboolean batch_write_groups(const Dialect *dialect, const GPtrArray *groups, StatementFunc emit,
                            gpointer data, GError **error)
{
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    for (guint i = 0; i < groups->len; i++)
        g_ptr_array_extend(changes, ((const StepGroup *)groups->pdata[i])->changes, NULL, NULL);
    for (guint next = 0, count = 0; next < changes->len; next += count) {
        count = changes->len - next;
        if (!write_statement(dialect, (const Change *const *)changes->pdata + next, &count, emit,
                             data, error))
            return FALSE;
    }
    return TRUE;
}
