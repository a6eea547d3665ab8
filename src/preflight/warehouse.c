#include "preflight/warehouse.h"

#include "preflight/refusal.h"
#include "script/backup.h"
#include "sql/batch.h"

enum {
    MAX_LITERAL_GROWTH = 64, /* the most bytes of SQL that one byte of a row can become */
    FILTER_TEST_ROWS = 10000,
    FILTER_TEST_BYTES = 8 << 20
};

static void check_key(TableResult *result)
{
    GError *refusal = NULL;
    if (!result->pair->keyless)
        return;
    error_set(&refusal, ERROR_REFUSED, "\"%s\" has no key, and the target needs one for a repair",
              result->pair->side[TARGET]->label);
    error_set_hint(&refusal, "name columns that identify a row with --key");
    table_result_fail(result, refusal);
}

/* An undo script is right only if the rows were locked, and the chunk can still be rolled back. */
static void check_undo(const Repair *repair, TableResult *result)
{
    GError *refusal = NULL;
    if (!repair->undo)
        return;
    error_set(&refusal, ERROR_REFUSED,
              "--undo cannot be used to change \"%s\", which is in a warehouse",
              result->pair->side[TARGET]->label);
    error_set_hint(&refusal, "use --backup-as instead");
    table_result_fail(result, refusal);
}

/* Timestamps that the engine shows with fewer digits than its files may hold. The catalog marks
 * such a column with the word "blurred". */

/* Whether the comparison needs digits that a side does not show. A key is always compared
 * exactly. */
static gboolean hides_digits(const ColumnPair *column, Side side)
{
    int digits = column->looseness ? column->looseness->time_digits : -1;
    return column_pair_is_compared(column) && column_has_word(column->side[side], "blurred") &&
           (digits < 0 || digits > column->side[side]->scale);
}

static gboolean fail_for_hidden_digits(const TablePair *pair, const ColumnPair *column, Side side,
                                       GError **error)
{
    error_set(error, ERROR_REFUSED, "cannot compare all the digits of \"%s\".\"%s\"",
              pair->side[side]->label, column->side[side]->name);
    error_set_detail(error, "the %s shows only its milliseconds, though it may hold more",
                     side_name(side));
    return error_set_hint(error, "compare only the milliseconds, with %s",
                          column->role == ROLE_KEY || column->side[side]->scale < 0
                              ? "--cut-timestamps"
                              : "--time-precision 3");
}

gboolean warehouse_check_comparable(const TablePair *pair, const GuardOptions *guards,
                                    GError **error)
{
    for (guint i = 0; i < pair->column_count && !guards->cut_timestamps; i++)
        FOR_EACH_SIDE (side)
            if (hides_digits(&pair->columns[i], side))
                return fail_for_hidden_digits(pair, &pair->columns[i], side, error);
    return TRUE;
}

/* Returns a source column whose truncated values the changes would write, or NULL. */
static const Column *find_truncated_source(const TableResult *result, const TableRound *round)
{
    for (guint i = 0; i < result->pair->column_count; i++) {
        const ColumnPair *column = &result->pair->columns[i];
        if (column->side[SOURCE] && column_has_word(column->side[SOURCE], "blurred") &&
            (round->pending[CHANGE_INSERT] > 0 ||
             (round->pending[CHANGE_UPDATE] > 0 && column->role == ROLE_COMPARED)))
            return column->side[SOURCE];
    }
    return NULL;
}

static const Column *find_truncated(const Table *table)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (column_has_word(table->columns->pdata[i], "blurred"))
            return table->columns->pdata[i];
    return NULL;
}

static void refuse_digit_loss(const Repair *repair, TableResult *result, const Column *column,
                              Side side, const char *cause)
{
    GError *refusal = NULL;
    error_set(&refusal, ERROR_REFUSED, "repairing \"%s\" could lose digits of \"%s\"",
              result->pair->side[TARGET]->label, column->name);
    error_set_detail(&refusal, "the %s %s", server_name(&repair->servers[side]), cause);
    error_set_hint(&refusal, "use --cut-timestamps if there are no such digits, or they do not "
                             "matter");
    safety_refuse(repair, result, refusal);
}

/* Updates and deletes rewrite whole files through the engine, which drops the hidden digits;
 * inserts only add files. A backup is read through the engine too, and so does not keep those
 * digits. */
static void check_timestamps(const Repair *repair, TableResult *result)
{
    const Table *table = result->pair->side[TARGET];
    const Column *stored = find_truncated(table);
    const TableRound *round = repair_round(repair, result->pair);
    const Column *copied = find_truncated_source(result, round);
    if (stored && backup_is_due(repair, result) && !repair->options.guards->cut_timestamps)
        refuse_digit_loss(repair, result, stored, TARGET,
                          "shows only its milliseconds, and the backup is read through it");
    else if (stored && backup_is_due(repair, result))
        g_warning("a backup of \"%s\" has only the milliseconds of \"%s\"", table->label,
                  stored->name);
    if (repair->options.guards->cut_timestamps)
        return;
    if (stored && round->pending[CHANGE_DELETE] + round->pending[CHANGE_UPDATE] > 0)
        refuse_digit_loss(repair, result, stored, TARGET,
                          "cuts it to milliseconds in each row that it rewrites, and may "
                          "rewrite rows that do not differ");
    else if (copied)
        refuse_digit_loss(repair, result, copied, SOURCE,
                          "shows only its milliseconds, though it may hold more");
}

/* Required columns */

static void check_required(TableResult *result, const TableRound *round)
{
    const TablePair *pair = result->pair;
    const Table *table = pair->side[TARGET];
    for (guint i = 0; round->pending[CHANGE_INSERT] > 0 && i < table->columns->len; i++) {
        const Column *column = table->columns->pdata[i];
        int position = table_pair_position(pair, TARGET, column);
        GError *refusal = NULL;
        if (!column_has_word(column, "required") || (pair->mark && column == pair->mark->column) ||
            (position >= 0 && pair->columns[position].role != ROLE_KEPT))
            continue;
        error_set(&refusal, ERROR_REFUSED,
                  "new rows of \"%s\" need a value for \"%s\", and the source has none",
                  table->label, column->name);
        error_set_hint(&refusal, "pair the column with --map-column, or use --no-insert");
        table_result_fail(result, refusal);
    }
}

/* A dry run of the changes */

typedef struct {
    const Dialect *dialect;
    Connection *target; /* NULL if the filter need not be tested, or cannot be */
    GPtrArray *written; /* Change: updates and inserts not yet tested against --target-where */
    gsize bytes;
} DryRun;

/* Asks the target whether the new rows pass --target-where. The next run would not see a row that
 * does not, and would insert it again. */
static gboolean test_filter(DryRun *dry_run, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    for (guint next = 0, count = 0; next < dry_run->written->len; next += count) {
        const Change *const *changes = (const Change *const *)dry_run->written->pdata + next;
        g_autoptr(Row) rejected = NULL;
        count = dry_run->written->len - next;
        if (!batch_render(dry_run->dialect, "batch-strays", changes, &count, sql, error) ||
            !connection_query_row(dry_run->target, sql->str, &rejected, error))
            return FALSE;
        if (!rejected)
            continue;
        guint64 place = g_ascii_strtoull(rejected->cells[0].data, NULL, 10);
        g_autofree char *key = change_describe_key(changes[MIN(place, count - 1)]);
        error_set(error, ERROR_DATA, "a row of \"%s\" (%s) would not pass --target-where",
                  changes[0]->pair->side[TARGET]->label, key);
        return error_set_hint(error, "keep such rows out with --source-where");
    }
    g_ptr_array_set_size(dry_run->written, 0);
    dry_run->bytes = 0;
    return TRUE;
}

/* Checks that the target can store a change, and that it fits in a statement. May take the
 * change. */
static gboolean try_change(DryRun *dry_run, Change **change, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    gsize size = change_size(*change);
    if (!change_expect(*change, error) ||
        (size > statement_size_limit(dry_run->dialect) / MAX_LITERAL_GROWTH &&
         !batch_render(dry_run->dialect, "batch", (const Change *const *)change, &(guint){1}, sql,
                       error)))
        return FALSE;
    if (!dry_run->target || !(*change)->pair->scope[TARGET] ||
        change_effect(*change) == CHANGE_DELETE)
        return TRUE;
    g_ptr_array_add(dry_run->written, g_steal_pointer(change));
    dry_run->bytes += size;
    return (dry_run->written->len < FILTER_TEST_ROWS && dry_run->bytes < FILTER_TEST_BYTES) ||
           test_filter(dry_run, error);
}

static gboolean try_changes(const Repair *repair, Connection *target, Spool *spool,
                            const TablePair *pair, GError **error)
{
    g_autoptr(GPtrArray) written = g_ptr_array_new_with_free_func(change_free);
    gboolean can_ask = connection_dialect(target) == repair_dialect(repair) &&
                       !dialect_get(repair_dialect(repair), "rollback");
    DryRun dry_run = {repair_dialect(repair), can_ask ? target : NULL, written, 0};
    g_autoptr(SpoolReader) reader = spool_reader_new(spool, pair, SPOOL_ALL_KINDS, error);
    for (;;) {
        g_autoptr(Change) change = NULL;
        if (!reader || !spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            return test_filter(&dry_run, error);
        if (!try_change(&dry_run, &change, error))
            return FALSE;
    }
}

gboolean warehouse_check(const Repair *repair, Connection *target, Spool *spool,
                         TableResult *result, GError **error)
{
    GError *failure = NULL;
    check_timestamps(repair, result);
    if (!batch_is_used(repair_dialect(repair)))
        return TRUE;
    check_key(result);
    check_undo(repair, result);
    check_required(result, repair_round(repair, result->pair));
    if (result->pair->keyless || try_changes(repair, target, spool, result->pair, &failure))
        return TRUE;
    if (repair_must_end(failure) || error_is(failure, ERROR_CONNECTION))
        return error_move(error, &failure);
    table_result_fail(result, failure);
    return TRUE;
}
