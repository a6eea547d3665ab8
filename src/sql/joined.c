#include "sql/joined.h"

#include "sql/assignments.h"
#include "sql/clause.h"
#include "util/text.h"

enum {
    MIN_ROWS = 4,
    MAX_ROWS = 32, /* the server tests each row against all earlier guards */

    /* Upper bounds on the SQL for one row: per byte of its values, and per column. */
    BYTES_PER_BYTE = 8,
    BYTES_PER_COLUMN = 1024,
    MAX_BYTES = 512 << 10
};

static const char *template_for(const Step *step)
{
    return step->kind == CHANGE_DELETE ? "delete-several" : "update-several";
}

/* The server chooses the order within a statement, so no joined row may depend on another. */
static gboolean is_plain(const StepGroup *group)
{
    const Step *step = step_group_first(group);
    const TablePair *pair = step->change->pair;
    return group->steps->len == 1 && step->kind != CHANGE_INSERT && !step->deferred &&
           step->keys == KEYS_CHECKED && (!group->needs || group->needs->len == 0) &&
           !pair->keyless && !pair->key_holds_nulls && pair->key_is_unique[TARGET] &&
           pair->key_is_indexed[TARGET];
}

/* Returns an upper bound on the step's SQL. An UPDATE repeats the key for each column it sets. */
static gsize max_sql_bytes(const Step *step)
{
    const TablePair *pair = step->change->pair;
    gsize key_bytes = 0;
    for (guint i = 0; i < pair->key_count; i++)
        key_bytes += step->before->cells[i].length;
    gsize bytes = step->before->size;
    for (guint i = 0; i < pair->column_count; i++)
        bytes += step_writes(step, i) ? key_bytes + step->after->cells[i].length : 0;
    return bytes * BYTES_PER_BYTE + (gsize)pair->column_count * BYTES_PER_COLUMN;
}

guint joined_count_groups(const Dialect *dialect, const GPtrArray *groups, guint first)
{
    const Step *head = step_group_first(groups->pdata[first]);
    if (!is_plain(groups->pdata[first]) || !dialect_get(dialect, template_for(head)) ||
        (head->kind == CHANGE_UPDATE && !assignments_can_join(dialect, head)))
        return 0;
    gsize room = MIN(MAX_BYTES, statement_size_limit(dialect) / 2);
    gsize bytes = 0;
    guint count = 0;
    for (; count < MIN(MAX_ROWS, groups->len - first); count++) {
        const StepGroup *group = groups->pdata[first + count];
        const Step *step = step_group_first(group);
        if (!is_plain(group) || step->kind != head->kind || !step_writes_alike(step, head))
            break;
        bytes += max_sql_bytes(step);
        if (bytes > room)
            break;
    }
    return count >= MIN_ROWS ? count : 0;
}

gboolean joined_write(const Dialect *dialect, const GPtrArray *groups, guint first, guint count,
                      StatementFunc emit, gpointer data, GError **error)
{
    const Step *head = step_group_first(groups->pdata[first]);
    const TablePair *pair = head->change->pair;
    const Step *steps[MAX_ROWS];
    const Value *keys[MAX_ROWS];
    g_autoptr(GString) guards = g_string_new(NULL);
    g_autoptr(GString) guard = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        steps[i] = step_group_first(groups->pdata[first + i]);
        keys[i] = steps[i]->before->cells;
        clause_add_guard(g_string_truncate(guard, 0), dialect, pair, steps[i]->before, FALSE);
        g_string_append_printf(text_separate(guards, "\nOR "), "(%s)", guard->str);
    }
    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_keys(where, dialect, pair, TARGET, keys, count);
    clause_add_filter(where, step_scope(head));
    g_autofree char *assignments =
        head->kind == CHANGE_UPDATE ? assignments_of(dialect, steps, count) : NULL;

    g_autoptr(GString) sql = g_string_new(NULL);
    dialect_append(dialect, sql, template_for(head), ABOUT_TABLE(pair->side[TARGET]), "keys",
                   where->str, "guards", guards->str, "assignments", assignments, NULL);
    return emit(&(Statement){STATEMENT_GUARDED, sql, count, head->change}, data, error);
}
