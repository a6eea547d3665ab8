#include "apply/warehouse-writer.h"

#include "compare/row-check.h"
#include "db/deadline.h"
#include "sql/batch.h"
#include "util/text.h"

/* The part of a chunk that one statement writes. A warehouse has no constraints, so each StepGroup
 * is a single change. */
typedef struct {
    const Applier *applier;
    Connection *target;
    TableResult *result;
    gboolean can_roll_back;

    GPtrArray *due, *deferred; /* StepGroup, borrowed */
    GString *sql;              /* the statement for the groups that are due */
    PendingCommit pending;
    gboolean is_too_wide; /* the statement was rejected, as it writes to too many partitions */
} Batch;

static const Change *change_of(const StepGroup *group)
{
    return group->changes->pdata[0];
}

/* Renders a statement for as many of the first `*count` groups as fit, and sets `*count` to
 * that. */
static gboolean render(const Dialect *dialect, gpointer const *groups, guint *count, GString *sql,
                       GError **error)
{
    g_autofree const Change **changes = g_new(const Change *, *count);
    for (guint i = 0; i < *count; i++)
        changes[i] = change_of(groups[i]);
    return batch_render(dialect, "batch", changes, count, sql, error);
}

/* Before the statement */

static void defer_from(Batch *batch, guint first)
{
    for (guint i = first; i < batch->due->len; i++)
        g_ptr_array_add(batch->deferred, batch->due->pdata[i]);
    g_ptr_array_set_size(batch->due, (gint)first);
}

static gboolean classify_groups(Batch *batch, const GPtrArray *part, RowCheck *row_check,
                                GError **error)
{
    g_autoptr(GPtrArray) done = g_ptr_array_new();
    GPtrArray *const lists[] = {
        [GROUP_DUE] = batch->due, [GROUP_DONE] = done, [GROUP_CHANGED] = batch->deferred};
    for (guint i = 0; i < part->len; i++)
        g_ptr_array_add(lists[row_check_classify(row_check, part->pdata[i])], part->pdata[i]);
    if (!apply_skip(batch->applier, done, error))
        return FALSE;
    guint count = batch->due->len;
    if (count > 0 && count < part->len &&
        !render(connection_dialect(batch->target), batch->due->pdata, &count, batch->sql, error))
        return FALSE;
    defer_from(batch, count);
    for (guint i = 0; i < count; i++)
        row_check_expect(row_check, batch->due->pdata[i]);
    return TRUE;
}

/* Reads the table's version before its first write. It is printed at once, so that the user can
 * restore the table even if the program is killed. */
static gboolean note_version(const Batch *batch, GError **error)
{
    const Dialect *dialect = connection_dialect(batch->target);
    const Table *table = batch->result->pair->side[TARGET];
    if (batch->result->apply.version_before || !dialect_get(dialect, "table-version"))
        return TRUE;
    g_autofree char *suffix = dialect_expand(dialect, "history-suffix", ABOUT_TABLE(table), NULL);
    g_autofree char *name = g_strconcat(table->name, suffix, NULL);
    g_autoptr(Table) other = table_new(table->schema, name);
    g_autofree char *history = dialect_expand(dialect, "relation", ABOUT_TABLE(other), NULL);
    g_autofree char *sql =
        dialect_expand(dialect, "table-version", ABOUT_TABLE(table), "history", history, NULL);
    g_autoptr(Row) row = NULL;
    if (*sql && !connection_query_row(batch->target, sql, &row, error))
        return error_prefix(error, "cannot read the version of \"%s\"", table->label);
    if (row && value_is_set(&row->cells[0])) {
        batch->result->apply.version_before = g_strdup(row->cells[0].data);
        g_message("\"%s\" is at version %s before the repair", table->label, row->cells[0].data);
    }
    return TRUE;
}

/* After the statement */

static gboolean is_in_doubt(const GError *failure)
{
    return error_is(failure, ERROR_CONNECTION) || error_is(failure, ERROR_INTERRUPTED);
}

/* Reports a failed request. `was_commit` says whether that request would have committed the
 * batch. */
static gboolean fail_to_write(const Batch *batch, gboolean was_commit, GError **failure,
                              GError **error)
{
    const char *label = batch->result->pair->side[TARGET]->label;
    if (was_commit && !is_in_doubt(*failure) && !repair_after_commit(&batch->pending, FALSE, error))
        return FALSE;
    if (was_commit && is_in_doubt(*failure)) {
        g_warning("a statement that changes %u row%s of \"%s\" may have been committed, or may "
                  "still be running",
                  batch->due->len, text_plural(batch->due->len), label);
        error_set_hint(failure, "run the command again once that statement has ended");
    }
    error_prefix(failure, "cannot change the rows of \"%s\"", label);
    return error_move(error, failure);
}

/* Counts the rows of a statement that has committed only some, because the guards on the old values
 * of the others did not match. Those others are deferred. */
static gboolean count_partial_commit(Batch *batch, GError **error)
{
    g_autoptr(RowCheck) row_check = row_check_new(batch->due, FALSE);
    if (!row_check_read(row_check, batch->applier->connections, error))
        return FALSE;
    for (guint i = 0; i < batch->due->len; i++) {
        if (row_check_classify(row_check, batch->due->pdata[i]) == GROUP_DONE)
            apply_count_change(batch->applier, change_of(batch->due->pdata[i]));
        else
            g_ptr_array_add(batch->deferred, batch->due->pdata[i]);
    }
    return TRUE;
}

static gboolean defer_batch(Batch *batch, GError **error)
{
    if (!batch->can_roll_back && !repair_after_commit(&batch->pending, FALSE, error))
        return FALSE;
    defer_from(batch, 0);
    return connection_execute(batch->target, "rollback", error);
}

/* Without a transaction, a row that the target has altered is found only after the commit. */
static gboolean verify_committed(const Batch *batch, RowCheck *row_check, GError **error)
{
    if (!row_check_read_back(row_check, batch->target, FALSE, error))
        return error_prefix(error, "cannot verify table \"%s\"", batch->result->name);
    if (row_check_verify(row_check, "the statement was committed, and cannot be rolled back",
                         error))
        return TRUE;
    const char *version = batch->result->apply.version_before;
    return version &&
           error_set_hint(error, "the table was at version %s before the repair", version);
}

static gboolean commit_batch(const Batch *batch, RowCheck *row_check, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (batch->can_roll_back && !(row_check_read_back(row_check, batch->target, FALSE, error) &&
                                  row_check_verify(row_check, ROW_CHECK_ROLLED_BACK, error) &&
                                  repair_before_commit(&batch->pending, error)))
        return FALSE;
    if (!connection_execute(batch->target, "commit", &failure))
        return fail_to_write(batch, TRUE, &failure, error);
    for (guint i = 0; i < batch->due->len; i++)
        apply_count_change(batch->applier, change_of(batch->due->pdata[i]));
    return (batch->can_roll_back || verify_committed(batch, row_check, error)) &&
           repair_after_commit(&batch->pending, TRUE, error);
}

/* The statement */

/* Whether the server rejected the statement with an error that the template's pattern matches. */
static gboolean is_rejected_as(const Dialect *dialect, const char *template, const GError *failure)
{
    const char *pattern = dialect_get(dialect, template);
    return !is_in_doubt(failure) && pattern &&
           g_regex_match_simple(pattern, failure->message, G_REGEX_RAW, 0);
}

/* Whether the statement had no effect because another writer changed the table first. */
static gboolean has_lost_race(const Dialect *dialect, const GError *failure)
{
    return error_is(failure, ERROR_CONTENTION) || is_rejected_as(dialect, "batch-stale", failure);
}

static gboolean write_due(Batch *batch, RowCheck *row_check, GError **error)
{
    g_autoptr(GArray) affected = g_array_new(FALSE, FALSE, sizeof(guint64));
    g_autoptr(GError) failure = NULL;
    if (!batch->can_roll_back && !repair_before_commit(&batch->pending, error))
        return FALSE;
    if (!connection_run(batch->target, &(Request){.sql = batch->sql->str, .affected = affected},
                        &failure)) {
        batch->is_too_wide =
            batch->due->len > 1 && !batch->can_roll_back &&
            is_rejected_as(connection_dialect(batch->target), "batch-too-wide", failure);
        if (batch->is_too_wide)
            return repair_after_commit(&batch->pending, FALSE, error);
        if (!has_lost_race(connection_dialect(batch->target), failure))
            return fail_to_write(batch, !batch->can_roll_back, &failure, error);
        g_info("deferring %u rows to the next round: %s", batch->due->len, failure->message);
        return defer_batch(batch, error);
    }
    if (affected->len == 0 || g_array_index(affected, guint64, 0) == batch->due->len)
        return commit_batch(batch, row_check, error);
    return batch->can_roll_back ? defer_batch(batch, error) : count_partial_commit(batch, error);
}

static gboolean write_batch(Batch *batch, const GPtrArray *part, GError **error)
{
    ConnectionPair *connections = batch->applier->connections;
    g_autoptr(RowCheck) row_check = row_check_new(part, FALSE);
    if (!deadline_check(error) || !connection_pair_open(connections, error) ||
        !note_version(batch, error) || !connection_execute(batch->target, "begin", error) ||
        !row_check_read(row_check, connections, error) ||
        !classify_groups(batch, part, row_check, error))
        return FALSE;
    return batch->due->len > 0 ? write_due(batch, row_check, error) : defer_batch(batch, error);
}

/* Writes at most `*most` groups with each statement, and halves that number if it is too many. */
static gboolean write_groups(const Applier *applier, Plan *plan, const GPtrArray *chunk,
                             guint *most, GError **error)
{
    Connection *target = &applier->connections->side[TARGET];
    const Dialect *dialect = connection_dialect(target);
    TableResult *result = applier->repair->results->pdata[change_of(chunk->pdata[0])->pair->id];
    for (guint next = 0, count = 0; next < chunk->len && !table_result_has_failed(result);
         next += count) {
        g_autoptr(GString) sql = g_string_new(NULL);
        count = MIN(chunk->len - next, *most);
        if (!render(dialect, chunk->pdata + next, &count, sql, error))
            return FALSE;
        g_autoptr(GPtrArray) part = g_ptr_array_sized_new(count);
        for (guint i = 0; i < count; i++)
            g_ptr_array_add(part, chunk->pdata[next + i]);

        g_autoptr(GPtrArray) due = g_ptr_array_new();
        g_autoptr(GPtrArray) deferred = g_ptr_array_new();
        Batch batch = {applier, target,   result, dialect_get(dialect, "rollback") != NULL,
                       due,     deferred, sql,    {.repair = applier->repair, .groups = due},
                       FALSE};
        if (!write_batch(&batch, part, error)) {
            if (!connection_execute(target, "rollback", NULL))
                connection_close(target);
            return FALSE;
        }
        if (batch.is_too_wide)
            *most = (due->len + 1) / 2;
        if (!apply_defer(applier, plan, deferred, NULL, error) ||
            (batch.is_too_wide && !write_groups(applier, plan, due, most, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean warehouse_write_chunk(const Applier *applier, Plan *plan, const GPtrArray *chunk,
                               GError **error)
{
    guint most = chunk->len;
    return write_groups(applier, plan, chunk, &most, error);
}
