#include "compare/compare.h"

#include "compare/absence.h"
#include "compare/candidates.h"
#include "compare/key.h"
#include "compare/keyless-filter.h"
#include "compare/pass-check.h"
#include "compare/unstorable.h"
#include "db/shards.h"
#include "model/invariants.h"
#include "sql/clause.h"
#include "util/error.h"
#include "util/text.h"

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

/* Moves `*change` on to the reader's first change whose identity is not below `wanted`, and sets
 * `*is_found` if it is that one. A spool's changes come in the order of their identities. */
static gboolean skip_to(SpoolReader *reader, Change **change, const GString *wanted,
                        gboolean *is_found, GError **error)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    int order = -1;
    while (*change) {
        change_identify(*change, identity);
        order = text_compare(identity->str, identity->len, wanted->str, wanted->len);
        if (order >= 0)
            break;
        g_clear_pointer(change, change_free);
        if (!spool_reader_next(reader, change, error))
            return FALSE;
    }
    *is_found = order == 0;
    return TRUE;
}

/* Adds the keys that have changes in `spool` and, unless it is NULL, in `among` too. */
static gboolean collect_changed_keys(CandidateKeys *candidates, const TablePair *pair, Spool *spool,
                                     Spool *among, GError **error)
{
    g_autoptr(SpoolReader) others =
        among ? spool_reader_new(among, pair, SPOOL_ALL_KINDS, error) : NULL;
    g_autoptr(Change) other = NULL;
    if (among && (!others || !spool_reader_next(others, &other, error)))
        return FALSE;
    g_autoptr(SpoolReader) reader = spool_reader_new(spool, pair, SPOOL_ALL_KINDS, error);
    g_autoptr(GString) identity = g_string_new(NULL);
    for (;;) {
        g_autoptr(Change) change = NULL;
        if (!reader || !spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            return TRUE;
        gboolean is_wanted = TRUE;
        if (among) {
            change_identify(change, identity);
            if (!skip_to(others, &other, identity, &is_wanted, error))
                return FALSE;
        }
        const Value *rows[SIDES];
        change_view_rows(change, rows);
        if (is_wanted && !candidates_add_key(candidates, rows, error))
            return FALSE;
    }
}

/* Where each batch of lookups would scan the source, one comparison of the whole table first rules
 * out the keys that are equal. */
static gboolean collect_keys_to_look_up(CandidateKeys *candidates, const TablePair *pair,
                                        ConnectionPair *connections, const CompareOptions *options,
                                        Spool *earlier, GError **error)
{
    guint64 keys = 0;
    FOR_EACH_CHANGE_KIND (kind)
        keys += spool_count(earlier, pair, kind);
    if (!table_pair_computes_keys(pair, SOURCE) || keys <= clause_keys_at_once(pair, SOURCE))
        return collect_changed_keys(candidates, pair, earlier, NULL, error);

    CompareOptions plain = {.bisection = options->bisection,
                            .sha256_only = options->sha256_only,
                            .salt = options->salt,
                            .trusts_indexes = options->trusts_indexes};
    DiffCounts counts = {0};
    g_autoptr(Spool) differing = spool_new(error);
    return differing && compare_table(pair, connections, NULL, &plain, differing, &counts, error) &&
           collect_changed_keys(candidates, pair, earlier, differing, error);
}

gboolean compare_keys_again(const TablePair *pair, ConnectionPair *connections,
                            const CompareOptions *options, Spool *earlier, Spool *spool,
                            DiffCounts *counts, GError **error)
{
    g_autoptr(CandidateKeys) candidates = candidates_new(pair, CANDIDATES_OLD);
    g_auto(ChangeSink) sink = change_sink_for(options, spool);
    gboolean compared =
        collect_keys_to_look_up(candidates, pair, connections, options, earlier, error) &&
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
