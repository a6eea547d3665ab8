#include "compare/compare.h"

#include "compare/absence.h"
#include "compare/candidates.h"
#include "compare/key.h"
#include "compare/keyless-filter.h"
#include "compare/pass-check.h"
#include "compare/unstorable.h"
#include "db/shards.h"
#include "model/invariants.h"
#include "util/error.h"

static ChangeSink change_sink_for(const CompareOptions *options, Spool *spool)
{
    return (ChangeSink){
        .spool = spool,
        .leave_out = options->leave_out,
        .for_repair = options->for_repair && !options->is_preliminary,
        .checkpoint = options->checkpoint,
    };
}

typedef struct {
    const TablePair *pair;
    Spool *spool;
    gboolean checks_indexes;
} AbsenceCheck;

static gboolean check_absences_in(const ShardCall *call, gpointer data, GError **error)
{
    const AbsenceCheck *check = data;
    Connection *connection = call->connection;
    TablePair pair = table_pair_with_table(check->pair, connection->server->side, call->table);
    return absence_check_children(connection, &pair, check->spool, error) &&
           (!check->checks_indexes ||
            absence_check_indexes(connection, &pair, check->spool, error));
}

/* Confirms that neither side is hiding the rows that it was found to lack. `is_miscounted` says
 * that the counts do not add up, which a damaged index may explain. */
static gboolean check_absences(const TablePair *pair, ConnectionPair *connections,
                               const CompareOptions *options, Spool *spool, const DiffCounts *found,
                               gboolean is_miscounted, GError **error)
{
    FOR_EACH_SIDE (side) {
        Connection *connection = &connections->side[side];
        gboolean leads_to_deletes =
            compare_options_may_delete(options, side) && diff_counts_lacking(found, side) > 0;
        gboolean checks_indexes = is_miscounted || (leads_to_deletes && !options->trusts_indexes);
        if (!shards_run_in_turn(connection, pair->side[side], check_absences_in,
                                &(AbsenceCheck){pair, spool, checks_indexes}, error))
            return FALSE;
    }
    return TRUE;
}

/* Finds the rows outside --where that the target lacks, for compare/keyless-filter.c. */
static gboolean check_keyless_deletes(const TablePair *pair, ConnectionPair *connections,
                                      const CompareOptions *options, Spool *spool, GError **error)
{
    if (!pair->keyless || !pair->where || spool_count(spool, pair, CHANGE_DELETE) == 0)
        return TRUE;
    g_autofree char *complement =
        dialect_expand(connection_dialect(&connections->side[SOURCE]), "fails-filter",
                       ABOUT_NOTHING, "filter", pair->where, NULL);
    TablePair outside = *pair;
    outside.where = complement;
    guint max_rows = KEYLESS_FILTER_MAX_VALUES / MAX(pair->key_count, 1);
    CompareOptions only_inserts = {
        .bisection = options->bisection,
        .sha256_only = options->sha256_only,
        .salt = options->salt,
        .limit = {.number = max_rows},
        .leave_out = {[CHANGE_DELETE] = TRUE},
        .trusts_indexes = options->trusts_indexes,
    };
    DiffCounts counts = {0};
    g_autoptr(Spool) missing = spool_new(error);
    return missing &&
           compare_table(&outside, connections, NULL, &only_inserts, missing, &counts, error) &&
           keyless_filter_check(pair, spool, missing, counts.partial, error);
}

/* PostgreSQL allows a table without columns, whose rows are all alike. */
static gboolean compare_counts(const TablePair *pair, ConnectionPair *connections,
                               const CompareOptions *options, Spool *spool, DiffCounts *counts,
                               GError **error)
{
    g_auto(ChangeSink) sink = change_sink_for(options, spool);
    const guint64 *rows = sink.counts.rows;
    if (!pass_count_sides(pair, connections, sink.counts.rows, error))
        return FALSE;
    Side larger = rows[SOURCE] > rows[TARGET] ? SOURCE : TARGET;
    g_autoptr(Row) row = row_new(&VALUE_OF_ABSENT, 0);
    Change change = {.pair = pair,
                     .kind = larger == SOURCE ? CHANGE_INSERT : CHANGE_DELETE,
                     .copies = rows[larger] - rows[side_other(larger)],
                     .held = {rows[SOURCE], rows[TARGET]}};
    change.row[larger] = row;
    if (change.copies > 0 && options->for_repair && !options->leave_out[change.kind]) {
        error_set(error, ERROR_REFUSED, "cannot repair \"%s\", which has no columns", pair->name);
        error_set_detail(
            error, "the source has %" G_GUINT64_FORMAT " rows, and the target %" G_GUINT64_FORMAT,
            rows[SOURCE], rows[TARGET]);
        return error_set_hint(error,
                              "add or delete rows by hand, or leave the table out with --exclude");
    }
    g_autoptr(GString) identity = g_string_new("all");
    gboolean added = change.copies == 0 || change_sink_add(&sink, &change, identity, error);
    *counts = sink.counts;
    return added;
}

gboolean compare_table(const TablePair *pair, ConnectionPair *connections, Pool *pool,
                       const CompareOptions *options, Spool *spool, DiffCounts *counts,
                       GError **error)
{
    guint64 rows = 0;
    if (pair->column_count == 0)
        return compare_counts(pair, connections, options, spool, counts, error);
    if ((!options->is_checked_already && !key_check_unique(connections, pair, error)) ||
        (options->limit.is_percentage && !pass_count_rows(pair, connections, &rows, error)))
        return FALSE;

    TableComparison comparison = {
        .pair = pair, .options = options, .sink = change_sink_for(options, spool)};
    comparison.sink.defers_unstorable = TRUE;
    if (options->limit.number > 0)
        comparison.sink.limit = MAX(amount_of(options->limit, rows), 1);
    else
        comparison.pool = pool; /* --limit needs one connection, to find the lowest keys */
    row_hash_init(&comparison.row_hash, connections, pair, options->salt, options->sha256_only);

    gboolean compared = pass_run_checked(&comparison, connections, error);
    *counts = comparison.sink.counts;
    if (compared && comparison.sink.unstorable) {
        error_move(error, &comparison.sink.unstorable);
        compared = unstorable_describe_all(pair, spool, error);
    }
    row_hash_release(&comparison.row_hash);
    change_sink_release(&comparison.sink);
    g_mutex_clear(&comparison.lock);
    return compared &&
           check_absences(pair, connections, options, spool, counts,
                          !invariants_counts_add_up(counts), error) &&
           (!compare_options_may_delete(options, SOURCE) ||
            check_keyless_deletes(pair, connections, options, spool, error));
}

static gboolean collect_changed_keys(CandidateKeys *candidates, const TablePair *pair, Spool *spool,
                                     GError **error)
{
    g_autoptr(SpoolReader) reader = spool_reader_new(spool, pair, SPOOL_ALL_KINDS, error);
    for (;;) {
        g_autoptr(Change) change = NULL;
        if (!reader || !spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            return TRUE;
        const Value *rows[SIDES];
        change_view_rows(change, rows);
        if (!candidates_add_key(candidates, rows, error))
            return FALSE;
    }
}

gboolean compare_keys_again(const TablePair *pair, ConnectionPair *connections,
                            const CompareOptions *options, Spool *earlier, Spool *spool,
                            DiffCounts *counts, GError **error)
{
    g_autoptr(CandidateKeys) candidates = candidates_new(pair, CANDIDATES_OLD);
    g_auto(ChangeSink) sink = change_sink_for(options, spool);
    gboolean compared =
        collect_changed_keys(candidates, pair, earlier, error) &&
        candidates_confirm(candidates, connections, &sink, NULL, error) &&
        pass_check_lost_keys(pair, connections, &sink.counts, error) &&
        check_absences(pair, connections, options, spool, &sink.counts, FALSE, error);
    *counts = sink.counts;
    return compared;
}

gboolean compare_check_deletes(const TablePair *pair, ConnectionPair *connections,
                               const CompareOptions *options, Spool *spool,
                               const DiffCounts *counts, GError **error)
{
    return !compare_options_may_delete(options, SOURCE) || counts->changes[CHANGE_DELETE] == 0 ||
           (connection_pair_open(connections, error) &&
            check_absences(pair, connections, options, spool, counts, FALSE, error) &&
            check_keyless_deletes(pair, connections, options, spool, error));
}
