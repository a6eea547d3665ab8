#include "compare/pass-check.h"

#include "compare/data-version.h"
#include "compare/index-check.h"
#include "compare/recent-rows.h"
#include "compare/shared-scan.h"
#include "model/invariants.h"
#include "util/error.h"

#include <string.h>

enum {
    MOST_REPEATS = 6 /* of a comparison whose counts do not add up */
};

/* Counts that do not add up */

/* Marks the counts as inexact if they differ from those of the pass before, which proves that
 * somebody is writing. Only that excuses counts that do not add up. */
static void note_changed_counts(DiffCounts *counts, const DiffCounts *before)
{
    counts->has_inexact_counts |=
        memcmp(counts->changes, before->changes, sizeof counts->changes) != 0;
    FOR_EACH_SIDE (side) {
        gboolean has_changed = counts->rows[side] != before->rows[side];
        counts->has_inexact_counts |= has_changed;
        counts->is_recounted[side] &= !has_changed;
    }
}

static gboolean check_indexes_in_full(const TableComparison *comparison,
                                      ConnectionPair *connections, GError **error)
{
    return index_check(&(IndexAudit){.pair = comparison->pair, .is_inconsistent = {TRUE, TRUE}},
                       connections, error);
}

typedef struct {
    const TablePair *pair;
    guint64 rows[SIDES];
} Count;

static gboolean recount_side(Connection *connection, Side side, gpointer data, GError **error)
{
    Count *count = data;
    return index_count_rows(connection, count->pair, &count->rows[side], error);
}

/* If the counts do not add up, counts the rows again, which is the cheapest way to detect a
 * writer. */
static gboolean look_for_writers(TableComparison *comparison, ConnectionPair *connections,
                                 GError **error)
{
    DiffCounts *counts = &comparison->sink.counts;
    Count count = {.pair = comparison->pair};
    if (invariants_counts_add_up(counts))
        return TRUE;
    if (!connection_pair_both(connections, recount_side, &count, error))
        return FALSE;
    FOR_EACH_SIDE (side) {
        guint64 before = counts->is_recounted[side] ? counts->recounted[side] : counts->rows[side];
        counts->has_inexact_counts |= count.rows[side] != before;
        counts->is_recounted[side] &= count.rows[side] == before;
    }
    return TRUE;
}

/* Repeats the comparison until its counts add up, or a writer is seen. A damaged index may hide
 * different rows from each pass, and so look like a writer; the indexes are therefore checked
 * first. A writer that adds and removes rows by turns, as in a queue, can go unseen several
 * times. */
static gboolean reconcile_counts(TableComparison *comparison, ConnectionPair *connections,
                                 GError **error)
{
    DiffCounts *counts = &comparison->sink.counts;
    for (int repeats = 0; repeats < MOST_REPEATS && !invariants_counts_add_up(counts); repeats++) {
        DiffCounts before = *counts;
        g_info("comparing \"%s\" again, as its counts do not add up", comparison->pair->name);
        if (!pass_repeat(comparison, connections, error) ||
            (repeats == 0 && !invariants_counts_add_up(counts) &&
             !check_indexes_in_full(comparison, connections, error)))
            return FALSE;
        note_changed_counts(counts, &before);
        if (!look_for_writers(comparison, connections, error))
            return FALSE;
    }
    return TRUE;
}

/* Whether the rows that passed the filter on one side only can all be among the updates. If not,
 * the filter's index may be hiding rows. */
static gboolean filtered_counts_are_plausible(const DiffCounts *counts)
{
    guint64 source = counts->rows[SOURCE] + counts->changes[CHANGE_DELETE];
    guint64 target = counts->rows[TARGET] + counts->changes[CHANGE_INSERT];
    return MAX(source, target) - MIN(source, target) <= counts->changes[CHANGE_UPDATE];
}

/* Reading the whole table would cost more than the scan of a narrow filter, which has already
 * cross-checked its index. So the full checks are made only if there is something to write. */
static gboolean avoids_full_reads(const TableComparison *comparison)
{
    const DiffCounts *counts = &comparison->sink.counts;
    return comparison->whole_scan == SCAN_FILTER_INDEX && filtered_counts_are_plausible(counts) &&
           !(comparison->options->for_repair && diff_counts_total(counts) > 0);
}

/* Checks the indexes that the comparison has read, and that its counts add up. */
static gboolean check_result(TableComparison *comparison, ConnectionPair *connections,
                             GError **error)
{
    DiffCounts *counts = &comparison->sink.counts;
    ScanKind scan = comparison->whole_scan;
    if (comparison->options->is_checked_already &&
        (diff_counts_total(counts) == 0 || !comparison->options->for_repair)) {
        counts->has_inexact_counts = TRUE; /* rows may have been repaired since they were counted */
        return TRUE;
    }
    IndexAudit audit = {.pair = comparison->pair,
                        .found = counts,
                        .answers = scan_member_answers(comparison->options->shared),
                        .is_one_region = scan != SCAN_BY_CHUNKS && scan != SCAN_FILTER_INDEX,
                        .is_in_storage_order = scan == SCAN_STORAGE_ORDER,
                        .avoids_full_reads = avoids_full_reads(comparison)};
    FOR_EACH_SIDE (side)
        audit.is_inconsistent[side] = comparison->options->checks_indexes_fully ||
                                      counts->lost[side] > 0 || counts->unread[side] > 0;
    audit.only_inconsistent = comparison->options->trusts_indexes;
    audit.awaits_lookups = comparison->options->is_preliminary && diff_counts_total(counts) > 0;
    if (!index_check(&audit, connections, error))
        return FALSE;
    counts->has_inexact_counts |=
        comparison->pair->where || audit.is_miscounted[SOURCE] || audit.is_miscounted[TARGET];

    /* The counts in a checkpoint may be old, and another pass would waste the saved work. */
    if (comparison->options->checkpoint && (audit.is_steady[SOURCE] || audit.is_steady[TARGET]))
        return check_indexes_in_full(comparison, connections, error);
    FOR_EACH_SIDE (side) {
        counts->is_recounted[side] = audit.is_steady[side];
        counts->recounted[side] = audit.counted[side];
    }
    return (counts->has_inexact_counts || look_for_writers(comparison, connections, error)) &&
           reconcile_counts(comparison, connections, error);
}

gboolean pass_check_lost_keys(const TablePair *pair, ConnectionPair *connections,
                              const DiffCounts *found, GError **error)
{
    IndexAudit audit = {.pair = pair, .only_inconsistent = TRUE};
    FOR_EACH_SIDE (side)
        audit.is_inconsistent[side] = found->lost[side] > 0 && diff_counts_lacking(found, side) > 0;
    return index_check(&audit, connections, error);
}

/* Replaces an error about a duplicate key or a damaged file with one that names the index. */
static void explain_failure(const TableComparison *comparison, ConnectionPair *connections,
                            GError **failure)
{
    IndexAudit audit = {.pair = comparison->pair, .only_inconsistent = TRUE};
    FOR_EACH_SIDE (side)
        audit.is_inconsistent[side] =
            index_check_may_explain(connections, *failure) ||
            (error_is(*failure, ERROR_DATA) && comparison->sink.counts.lost[side] > 0);
    g_autoptr(GError) cause = NULL;
    if (!index_check(&audit, connections, &cause) && error_is(cause, ERROR_DATA)) {
        g_clear_error(failure);
        error_move(failure, &cause);
    }
}

/* Keys that move */

static gboolean note_versions(const TableComparison *comparison, ConnectionPair *connections,
                              DataVersion versions[SIDES], GError **error)
{
    /* A checkpoint may hold what was read long ago, so the table's present version would prove
     * nothing. */
    FOR_EACH_SIDE (side)
        if (compare_options_may_delete(comparison->options, side) &&
            !comparison->options->checkpoint &&
            !data_version_read(&versions[side], &connections->side[side],
                               comparison->pair->side[side], error))
            return FALSE;
    return TRUE;
}

/* Compares the whole table again. Its keys alone would not do, because a row may have taken the key
 * of another that was deleted or renumbered after the first pass had read it.
 *
 * A delete is kept only if both passes find it. Its key may have been taken meanwhile, and without
 * an index, it may be for a new row that reached both sides between the reads of the two. */
static gboolean compare_once_more(TableComparison *comparison, ConnectionPair *connections,
                                  GError **error)
{
    DiffCounts *counts = &comparison->sink.counts;
    const DiffCounts before = *counts;
    g_info("comparing \"%s\" again, for rows whose keys have changed", comparison->pair->name);
    if (!comparison->options->deletes_both_ways &&
        !change_sink_withdraw_deletes(&comparison->sink, comparison->pair, error))
        return FALSE;
    gboolean compared = pass_repeat(comparison, connections, error);
    note_changed_counts(counts, &before);
    counts->has_inexact_counts |= counts->unread[SOURCE] > 0 || counts->unread[TARGET] > 0;
    return compared;
}

/* Finds the rows that have got new keys on a side that `has_changed`: among those written lately if
 * the server can tell them, and else among all. A table without pages of its own may keep its rows
 * on other servers. */
static gboolean find_new_keys(TableComparison *comparison, ConnectionPair *connections,
                              const DataVersion versions[SIDES], const gboolean has_changed[SIDES],
                              GError **error)
{
    FOR_EACH_SIDE (side) {
        StorageLayout layout = {0};
        if (!has_changed[side])
            continue;
        if (versions[side].position &&
            !storage_layout_read(&layout, &connections->side[side], comparison->pair, error))
            return FALSE;
        if (layout.total_pages == 0)
            return compare_once_more(comparison, connections, error);
        comparison->sink.ignores_deletes = !comparison->options->deletes_both_ways;
        RecentRows recent = {.pair = comparison->pair, .side = side, .since = &versions[side]};
        if (!recent_rows_compare(&recent, connections, &comparison->sink, error))
            return FALSE;
    }
    return TRUE;
}

/* If a row's key is updated from a part of the table that is still to be read to a part that has
 * been read, the row is seen under neither key, and looks deleted. A second look finds it under its
 * new key. A row that looks deleted only then may have moved likewise, so it is left for the next
 * run. */
static gboolean follow_moved_keys(TableComparison *comparison, ConnectionPair *connections,
                                  const DataVersion versions[SIDES], GError **error)
{
    DiffCounts *counts = &comparison->sink.counts;
    gboolean has_changed[SIDES];
    FOR_EACH_SIDE (side) {
        gboolean is_unchanged = TRUE;
        if (!counts->partial && compare_options_may_delete(comparison->options, side) &&
            diff_counts_lacking(counts, side) > 0 &&
            !data_version_check(&versions[side], &connections->side[side],
                                comparison->pair->side[side], &is_unchanged, error))
            return FALSE;
        has_changed[side] = !is_unchanged;
    }
    if (!has_changed[SOURCE] && !has_changed[TARGET])
        return TRUE;

    const DiffCounts before = *counts;
    if (!find_new_keys(comparison, connections, versions, has_changed, error))
        return FALSE;
    FOR_EACH_SIDE (side)
        counts->lost[side] -= before.lost[side]; /* the first pass's have been checked */
    return pass_check_lost_keys(comparison->pair, connections, counts, error);
}

static gboolean run_and_check(TableComparison *comparison, ConnectionPair *connections,
                              const DataVersion versions[SIDES], GError **error)
{
    g_autoptr(GError) failure = NULL;
    gboolean has_passed = pass_run(comparison, connections, &failure);
    scan_member_leave(comparison->options->shared);
    if (has_passed)
        return check_result(comparison, connections, error) &&
               follow_moved_keys(comparison, connections, versions, error);
    explain_failure(comparison, connections, &failure);
    return error_move(error, &failure);
}

/* Unequal counts without a change are put down to writers. A query that returns other rows each
 * time looks the same, and must not pass for equal. */
static void doubt_query(const TableComparison *comparison, DiffCounts *counts)
{
    const CompareOptions *options = comparison->options;
    const TablePair *pair = comparison->pair;
    if ((pair->side[SOURCE]->is_query || pair->side[TARGET]->is_query) &&
        diff_counts_total(counts) == 0 && !counts->partial && !options->is_preliminary &&
        !options->is_checked_already && options->recheck_delay == 0)
        counts->still_changing += MAX(counts->rows[SOURCE], counts->rows[TARGET]) -
                                  MIN(counts->rows[SOURCE], counts->rows[TARGET]);
}

gboolean pass_run_checked(TableComparison *comparison, ConnectionPair *connections, GError **error)
{
    DataVersion versions[SIDES] = {0};
    gboolean compared = note_versions(comparison, connections, versions, error) &&
                        run_and_check(comparison, connections, versions, error);
    if (compared)
        doubt_query(comparison, &comparison->sink.counts);
    FOR_EACH_SIDE (side)
        data_version_release(&versions[side]);
    return compared;
}
