#include "sql/statement-writer.h"

#include "sql/assignments.h"
#include "sql/batch.h"
#include "sql/clause.h"
#include "sql/json-update.h"
#include "sql/large-object.h"
#include "sql/shared-scan.h"
#include "sql/trigger-effects.h"
#include "util/error.h"
#include "util/text.h"

#include <string.h>

enum {
    INSERT_BYTES = 256 << 10
};

struct StatementWriter {
    const Dialect *dialect;
    Joining joining;
    gsize size_limit;
    StatementFunc emit;
    gpointer data;

    /* The multi-row INSERT that is being built. */
    Step first;
    guint64 row_count;
    GString *rows;

    const Change *deferring; /* the change for which constraints are now deferred, or NULL */
    const Change *unchecked; /* the change for which foreign keys are now off, or NULL */
    GString *row;            /* scratch */
};

StatementWriter *statement_writer_new(const Dialect *dialect, Joining joining, StatementFunc emit,
                                      gpointer data)
{
    StatementWriter *writer = g_new(StatementWriter, 1);
    *writer = (StatementWriter){
        .dialect = dialect,
        .joining = joining,
        .size_limit = statement_size_limit(dialect),
        .emit = emit,
        .data = data,
        .rows = g_string_new(NULL),
        .row = g_string_new(NULL),
    };
    return writer;
}

void statement_writer_free(StatementWriter *writer)
{
    g_string_free(writer->rows, TRUE);
    g_string_free(writer->row, TRUE);
    g_free(writer);
}

static gboolean emit(const StatementWriter *writer, const Statement *statement, GError **error)
{
    if (statement->sql->len <= writer->size_limit)
        return writer->emit(statement, writer->data, error);
    return statement_fail_for_size(writer->dialect, statement->change, statement->sql->len, error);
}

static gboolean flush_inserts(StatementWriter *writer, GError **error)
{
    if (writer->row_count == 0)
        return TRUE;

    const Change *change = writer->first.change;
    g_autofree char *names = clause_written_names(writer->dialect, &writer->first);
    g_autoptr(GString) sql = g_string_new(NULL);
    dialect_append(writer->dialect, sql, "insert", ABOUT_TABLE(change->pair->side[TARGET]),
                   "columns", names, "rows", writer->rows->str, "lenient",
                   dialect_flag(step_is_lenient(&writer->first)), NULL);
    Statement statement = {STATEMENT_INSERT, sql, writer->row_count, change};
    writer->row_count = 0;
    g_string_truncate(writer->rows, 0);
    return emit(writer, &statement, error);
}

static GString *guard_of(const StatementWriter *writer, const TablePair *pair, const Row *row,
                         gboolean key_only, const char *scope)
{
    GString *guard = g_string_new(NULL);
    clause_add_guard(guard, writer->dialect, pair, row, key_only);
    clause_add_filter(guard, scope);
    return guard;
}

/* Returns how many rows the guard on the change's old row may match. */
static guint64 count_guarded(const Change *change)
{
    if (change->spelled_otherwise == SPELLINGS_UNKNOWN)
        return G_MAXUINT64;
    return change->held[TARGET] - change->spelled_otherwise;
}

/* Emits a count of the rows with the step's key, if nothing else would detect a stale plan. A
 * unique key detects a stale INSERT, and the number of affected rows a stale DELETE of every copy.
 * If the count is unknown, an earlier insert of the same row has already been checked. */
static gboolean add_count(StatementWriter *writer, const Step *step, GError **error)
{
    const Change *change = step->change;
    const TablePair *pair = change->pair;
    if (change->spelled_otherwise == SPELLINGS_UNKNOWN)
        return TRUE;
    guint64 held = step->kind == change->kind ? count_guarded(change) : 0;
    if (step->kind == CHANGE_INSERT ? pair->key_is_unique[TARGET] : held <= change->copies)
        return TRUE;
    if (held > 0 && !flush_inserts(writer, error))
        return FALSE;

    g_autoptr(GString) guard =
        guard_of(writer, pair, held > 0 && change->row[TARGET] ? change->row[TARGET] : step->after,
                 TRUE, pair->scope[TARGET]);
    g_autoptr(GString) sql = g_string_new(NULL);
    dialect_append(writer->dialect, sql, "count", ABOUT_TABLE(pair->side[TARGET]), "where",
                   guard->str, NULL);
    return emit(writer, &(Statement){STATEMENT_COUNT, sql, held, change}, error);
}

static void append_delete(const StatementWriter *writer, const Step *step, const char *guard,
                          GString *sql)
{
    const Change *change = step->change;
    g_autofree char *copies = g_strdup_printf("%" G_GUINT64_FORMAT, change->copies);
    dialect_append(writer->dialect, sql,
                   count_guarded(change) > change->copies ? "delete-some" : "delete",
                   ABOUT_TABLE(change->pair->side[TARGET]), "where", guard, "copies", copies, NULL);
}

static void append_update(const StatementWriter *writer, const Step *step, const char *guard,
                          GString *sql)
{
    g_autofree char *assignments = assignments_of(writer->dialect, &step, 1);
    dialect_append(writer->dialect, sql, "update", ABOUT_TABLE(step->change->pair->side[TARGET]),
                   "assignments", assignments, "where", guard, "lenient",
                   dialect_flag(step_is_lenient(step)), NULL);
}

/* A row that is deleted and reinserted gets all its old values back, so guard every column. */
static GString *guard_of_step(const StatementWriter *writer, const Step *step)
{
    if (step->kind != CHANGE_DELETE || step->change->kind == CHANGE_DELETE)
        return guard_of(writer, step->change->pair, step->before, FALSE, step_scope(step));
    TablePair pair = *step->change->pair;
    g_autofree ColumnPair *columns = pair.columns = table_pair_compare_all(&pair);
    return guard_of(writer, &pair, step->before, FALSE, step_scope(step));
}

/* Counts the rows that the guard matches, for a script that cannot learn how many it has changed.
 */
static gboolean count_first(const StatementWriter *writer, const Step *step, const char *guard,
                            GError **error)
{
    const Change *change = step->change;
    if (step->may_be_done || count_guarded(change) > change->copies ||
        !dialect_get(writer->dialect, "counts-first"))
        return TRUE;
    g_autoptr(GString) sql = g_string_new(NULL);
    dialect_append(writer->dialect, sql, "count", ABOUT_TABLE(change->pair->side[TARGET]), "where",
                   guard, NULL);
    return emit(writer, &(Statement){STATEMENT_COUNT, sql, change->copies, change}, error);
}

static gboolean add_guarded(StatementWriter *writer, const Step *step, GError **error)
{
    GString *guard = guard_of_step(writer, step);
    g_autoptr(GString) sql = g_string_new(NULL);
    (step->kind == CHANGE_DELETE ? append_delete : append_update)(writer, step, guard->str, sql);
    gboolean counted = count_first(writer, step, guard->str, error);
    g_string_free(guard, TRUE); /* before the statement is copied, as a guard may be large */
    StatementKind kind = step->may_be_done ? STATEMENT_INSERT : STATEMENT_GUARDED;
    return counted &&
           emit(writer, &(Statement){kind, sql, step->change->copies, step->change}, error);
}

static gboolean add_guarded_in_steps(StatementWriter *writer, const Step *step, GError **error)
{
    g_autoptr(Row) temporary = json_update_temporary_row(writer->dialect, step);
    if (!temporary)
        return add_guarded(writer, step, error);
    Step first = *step;
    Step second = *step;
    first.after = second.before = temporary;
    return add_guarded(writer, &first, error) && add_guarded(writer, &second, error);
}

static gboolean can_join(const StatementWriter *writer, const Step *step)
{
    return writer->joining != JOIN_NOTHING &&
           writer->rows->len + writer->row->len <= MIN(INSERT_BYTES, writer->size_limit / 2) &&
           step_writes_alike(step, &writer->first);
}

static gboolean add_insert(StatementWriter *writer, const Step *step, GError **error)
{
    GString *row = g_string_assign(writer->row, "  (");
    assignments_append_values(writer->dialect, step, row);
    g_string_append_c(row, ')');

    for (guint64 copy = 0; copy < step->change->copies; copy++) {
        if (writer->row_count > 0 && !can_join(writer, step) && !flush_inserts(writer, error))
            return FALSE;
        if (writer->row_count++ == 0)
            writer->first = *step;
        else
            g_string_append(writer->rows, ",\n");
        g_string_append_len(writer->rows, row->str, (gssize)row->len);
    }
    return TRUE;
}

/* Enters a mode for `change`, or leaves it if `change` is NULL. `*mode` is the change that the mode
 * is on for, and `enter` and `leave` are optional templates. */
static gboolean switch_mode(StatementWriter *writer, const Change **mode, const Change *change,
                            const char *enter, const char *leave, GError **error)
{
    if (!change == !*mode)
        return TRUE;
    const Change *served = change ? change : *mode;
    const char *setting = dialect_get(writer->dialect, change ? enter : leave);
    *mode = change;
    if (!setting)
        return TRUE;
    g_autoptr(GString) sql = g_string_new(setting);
    return flush_inserts(writer, error) &&
           emit(writer, &(Statement){STATEMENT_INSERT, sql, 0, served}, error);
}

/* Makes the server check constraints as the step needs, or as usual if `step` is NULL. Turning
 * foreign keys on again may also end the deferral, so the deferral is nested inside that mode. */
static gboolean set_modes(StatementWriter *writer, const Step *step, GError **error)
{
    const Change *unchecked = step && step->keys != KEYS_CHECKED ? step->change : NULL;
    const Change *deferring = step && step->deferred ? step->change : NULL;
    if (!unchecked != !writer->unchecked &&
        !(switch_mode(writer, &writer->deferring, NULL, NULL, "check-constraints", error) &&
          switch_mode(writer, &writer->unchecked, unchecked, "foreign-keys-off", "foreign-keys-on",
                      error)))
        return FALSE;
    return switch_mode(writer, &writer->deferring, deferring, "defer-constraints",
                       "check-constraints", error);
}

/* Flushes the pending INSERT first, because it may refer to the objects that were stored last. */
static gboolean store_large_objects(StatementWriter *writer, const Step *step, GError **error)
{
    for (guint i = 0; i < step->change->pair->column_count; i++) {
        g_autoptr(GString) sql = large_object_store(writer->dialect, step, i);
        if (sql && (!flush_inserts(writer, error) ||
                    !emit(writer, &(Statement){STATEMENT_INSERT, sql, 0, step->change}, error)))
            return FALSE;
    }
    return TRUE;
}

/* Emits the statement, if there is one, and frees its text. */
static gboolean add_rendered(StatementWriter *writer, Statement statement, GError **error)
{
    g_autoptr(GString) sql = (GString *)statement.sql;
    return !sql || (flush_inserts(writer, error) && emit(writer, &statement, error));
}

static gboolean add_correction(StatementWriter *writer, const Step *step, GError **error)
{
    return !step->is_corrected ||
           add_rendered(writer,
                        (Statement){STATEMENT_INSERT,
                                    trigger_effects_correct(writer->dialect, step), 0,
                                    step->change},
                        error);
}

/* The step may affect no row, so a count then requires the state that the step should leave. */
static gboolean add_unless_done(StatementWriter *writer, const Step *step, GError **error)
{
    const Change *change = step->change;
    guint64 rows = step->kind == CHANGE_UPDATE ? 1 : 0;
    if (step->kind == CHANGE_INSERT) {
        for (rows = change->held[TARGET]; rows < change->held[TARGET] + change->copies; rows++)
            if (!add_rendered(writer,
                              (Statement){STATEMENT_INSERT,
                                          trigger_effects_insert(writer->dialect, step, rows), 0,
                                          change},
                              error))
                return FALSE;
    } else if (!flush_inserts(writer, error) || !add_guarded_in_steps(writer, step, error)) {
        return FALSE;
    }
    return add_correction(writer, step, error) &&
           add_rendered(writer,
                        (Statement){STATEMENT_COUNT, trigger_effects_count(writer->dialect, step),
                                    rows, change},
                        error);
}

static gboolean add_step(StatementWriter *writer, const Step *step, GError **error)
{
    if (!set_modes(writer, step, error) || !store_large_objects(writer, step, error))
        return FALSE;
    if (step->may_be_done)
        return add_unless_done(writer, step, error);
    if (step->kind == CHANGE_INSERT)
        return add_count(writer, step, error) && add_insert(writer, step, error) &&
               add_correction(writer, step, error);
    return flush_inserts(writer, error) && add_count(writer, step, error) &&
           add_guarded_in_steps(writer, step, error);
}

static gboolean add_group(StatementWriter *writer, const StepGroup *group, GError **error)
{
    for (guint i = 0; i < group->steps->len; i++)
        if (!add_step(writer, &g_array_index(group->steps, Step, i), error))
            return FALSE;
    return TRUE;
}

/* Writes `count` groups that shared_scan_count_groups() has accepted. */
static gboolean add_with_shared_scans(StatementWriter *writer, const GPtrArray *groups, guint first,
                                      guint count, GError **error)
{
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    if (!flush_inserts(writer, error) || !set_modes(writer, NULL, error) ||
        !shared_scan_write(writer->dialect, groups, first, count, covered, writer->emit,
                           writer->data, error))
        return FALSE;
    for (guint i = first; i < first + count; i++) {
        const StepGroup *group = groups->pdata[i];
        const Step *step = step_group_first(group);
        gboolean added = g_hash_table_contains(covered, group)
                             ? step->kind == CHANGE_DELETE || add_insert(writer, step, error)
                             : add_group(writer, group, error);
        if (!added)
            return FALSE;
    }
    return TRUE;
}

gboolean statement_writer_add_groups(StatementWriter *writer, const GPtrArray *groups,
                                     GError **error)
{
    if (batch_is_used(writer->dialect))
        return batch_write_groups(writer->dialect, groups, writer->emit, writer->data, error);
    for (guint next = 0; next < groups->len;) {
        guint shared = writer->joining == JOIN_ALL ? shared_scan_count_groups(groups, next) : 0;
        if (shared > 0 ? !add_with_shared_scans(writer, groups, next, shared, error)
                       : !add_group(writer, groups->pdata[next], error))
            return FALSE;
        next += MAX(shared, 1);
    }
    return flush_inserts(writer, error) && set_modes(writer, NULL, error);
}
