#include "apply/one-way.h"

#include "apply/parallel.h"
#include "apply/rounds.h"
#include "compare/recheck.h"
#include "model/progress.h"
#include "state/report-spool.h"

enum {
    FIRST_ROUND_WITH_INDEX_CHECK = 3, /* a damaged index may be why the rows still differ */
    MIN_CHANGES_FOR_RESCAN = 10000,
    MOST_SOURCE_SCANS = 4 /* by the chunks of one table in one round */
};

static const char CANNOT_VERIFY[] = "cannot verify table";

typedef struct {
    Rounds rounds;
    Repair *repair;
    const TargetOps *target;
    guint jobs;
    ConnectionPair *connections; /* taken from the pool when they are needed; or NULL */
    Plan *plan;

    Spool *report;   /* the first round's changes, to which those of later rounds are added */
    Spool *deferred; /* the changes that this round has left unwritten */
    Spool *next;     /* the changes for the next round */

    /* A comparison after a round. With --recheck, it only finds candidates for `next`. */
    CompareOptions compare;
    Spool *differences;
    gboolean collects_keys; /* see TargetOps.is_lagging */
    DiffCounts *found;      /* for each table */
} OneWay;

static ConnectionPair *take_connections(OneWay *self)
{
    if (!self->connections)
        self->connections = pool_take_writer(self->rounds.pool);
    return self->connections;
}

static void give_back_connections(OneWay *self)
{
    if (self->connections)
        pool_give_back(self->rounds.pool, g_steal_pointer(&self->connections));
}

static void one_way_release(OneWay *self)
{
    g_clear_pointer(&self->plan, plan_free);
    give_back_connections(self);
    pool_close(self->rounds.pool);
    g_clear_pointer(&self->deferred, spool_free);
    g_clear_pointer(&self->next, spool_free);
    g_free(self->found);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OneWay, one_way_release)

/* When a lookup no longer finds a key, the row may have got another key, or the lookup may be
 * wrong. Only a scan of the whole table can tell. A replica gets any new key by replication. */
static void note_lost_keys(const Repair *repair, TableRound *table, gboolean has_lost_keys)
{
    table->needs_rescan |= has_lost_keys && !repair->source_lock &&
                           !(repair->options.needs & NEED_RECHECK) &&
                           !repair->options.keeps_to_keys;
}

/* Planning and writing */

static gboolean plan_round(Rounds *rounds, GError **error)
{
    OneWay *self = rounds->data;
    Spool *changes = rounds->number == 1 ? self->report : self->next;
    self->plan = apply_prepare(self->repair, take_connections(self), changes, error);
    rounds->has_side_effects = self->repair->preflight.has_side_effects;
    return self->plan && spool_renew(&self->deferred, error);
}

/* The rows of a table that --limit has cut short are not verified. --recheck expects a replicator,
 * whose writes an outdated row must not undo even for a moment. */
static gboolean may_skip_source_reads(const Repair *repair, const TableResult *result)
{
    if (!table_result_is_usable(result) || !table_pair_computes_keys(result->pair, SOURCE) ||
        result->compare.counts.partial || (repair->options.needs & NEED_RECHECK))
        return FALSE;
    guint64 pending = table_round_pending(repair_round(repair, result->pair));
    if (pending <= (guint64)MOST_SOURCE_SCANS * repair_chunk_rows(repair))
        return FALSE;
    g_info(
        "no index finds the source's keys of \"%s\", so its rows are checked after the last chunk",
        result->pair->name);
    return TRUE;
}

static gboolean write_round(Rounds *rounds, GError **error)
{
    OneWay *self = rounds->data;
    const GPtrArray *results = rounds->results;
    g_autoptr(Plan) plan = g_steal_pointer(&self->plan);
    g_autofree guint64 *expected_deletes = g_new(guint64, results->len);
    for (guint i = 0; i < results->len; i++) {
        const TableResult *result = results->pdata[i];
        expected_deletes[i] = result->apply.deleted + rounds->tables[i].pending[CHANGE_DELETE];
        rounds->tables[i] =
            (TableRound){.needs_rescan = rounds->tables[i].needs_rescan,
                         .skips_source_reads = may_skip_source_reads(self->repair, result)};
    }
    Applier applier = {self->repair, take_connections(self), self->deferred, self->report, FALSE};
    if (!self->target->write(&applier, plan, self->jobs, error))
        return FALSE;

    /* A writer skips the delete of a row that its lookup does not find. */
    for (guint i = 0; i < results->len; i++) {
        TableResult *result = results->pdata[i];
        note_lost_keys(self->repair, &rounds->tables[i],
                       result->apply.deleted < expected_deletes[i]);
        /* Deferred rows get their next round first. The verification finds the orphans again. */
        if (rounds->tables[i].deferred == 0)
            repair_fail_for_orphans(self->repair, result);
    }
    return TRUE;
}

/* Comparing again */

static gboolean compare_keys(OneWay *self, const TablePair *pair, Spool *earlier, Spool *spool,
                             DiffCounts *found, GError **error)
{
    guint64 keys = 0;
    if (self->collects_keys)
        return spool_copy_table(earlier, spool, pair, error);
    FOR_EACH_CHANGE_KIND (kind)
        keys += spool_count(earlier, pair, kind);
    progress_begin_table("verifying", pair, keys);
    return self->target->compare_keys(self->repair, pair, take_connections(self), &self->compare,
                                      earlier, spool, found, error);
}

static gboolean compare_whole_table(OneWay *self, TableResult *result, DiffCounts *found,
                                    GError **error)
{
    Rounds *rounds = &self->rounds;
    gboolean compared = FALSE;
    give_back_connections(self);
    if (self->target->candidate_options) {
        CompareOptions options = self->target->candidate_options(&self->compare);
        g_autoptr(Spool) candidates = spool_new(error);
        compared = candidates &&
                   rounds_rescan(rounds, result, &options, candidates, found, error) &&
                   compare_keys(self, result->pair, candidates, self->differences, found, error);
    } else {
        compared = rounds_rescan(rounds, result, &self->compare, self->differences, found, error);
    }
    rounds->tables[result->pair->id].needs_rescan = !compared;
    return compared;
}

/* Compares the rows that have changes in `earlier`. In a keyless table, a row that has changed
 * again looks like a delete, and only a scan finds the matching insert. So such a table is first
 * compared into a temporary spool, to see whether it needs that scan. */
static gboolean compare_changed_rows(OneWay *self, TableResult *result, Spool *earlier,
                                     DiffCounts *found, GError **error)
{
    const TablePair *pair = result->pair;
    if (!pair->keyless || result->compare.counts.partial || self->repair->options.keeps_to_keys)
        return compare_keys(self, pair, earlier, self->differences, found, error);
    g_autoptr(Spool) preview = spool_new(error);
    if (!preview || !compare_keys(self, pair, earlier, preview, found, error))
        return FALSE;
    if (self->rounds.tables[pair->id].needs_rescan || spool_count(preview, pair, CHANGE_DELETE) > 0)
        return compare_whole_table(self, result, found, error);
    return spool_count(preview, pair, CHANGE_INSERT) == 0 ||
           compare_keys(self, pair, earlier, self->differences, found, error);
}

/* Adds the changes that a recheck has found to the next round. A row may now need a kind of change
 * that the user has left out, which is only counted. */
static void add_pending(TableResult *result, TableRound *table, const DiffCounts *found)
{
    DiffCounts *counts = &result->compare.counts;
    FOR_EACH_CHANGE_KIND (kind) {
        if (found->is_left_out[kind]) {
            counts->is_left_out[kind] = TRUE;
            counts->changes[kind] = MAX(counts->changes[kind], found->changes[kind]);
        } else {
            table->pending[kind] += found->changes[kind];
        }
    }
    counts->still_changing = MAX(counts->still_changing, found->still_changing);
    table->is_retry = TRUE;
}

static gboolean recheck_deferred(TableResult *result, gpointer data, GError **error)
{
    OneWay *self = data;
    TableRound *table = &self->rounds.tables[result->pair->id];
    DiffCounts *found = &self->found[result->pair->id];
    if (table->deferred > 0 && !compare_changed_rows(self, result, self->deferred, found, error))
        return FALSE;
    note_lost_keys(self->repair, table, found->lost[SOURCE] > 0);
    return TRUE;
}

/* Fetching a row costs about as much as hashing four. */
static gboolean is_cheaper_to_rescan(const DiffCounts *counts)
{
    guint64 changes = diff_counts_total(counts) - diff_counts_left_out(counts);
    return changes >= MIN_CHANGES_FOR_RESCAN &&
           changes > MAX(counts->rows[SOURCE], counts->rows[TARGET]) / 4;
}

/* Replication lag can hide a difference for a moment, as when a replica's counter is too high by
 * one and has yet to receive an increment. */
static gboolean may_hide_differences(const DiffCounts *counts)
{
    return counts->is_live && diff_counts_total(counts) > 0;
}

/* A query that is not deterministic can agree on the changed keys by chance, and differ in others.
 */
static gboolean prefers_rescan(const TableResult *result)
{
    const DiffCounts *counts = &result->compare.counts;
    return is_cheaper_to_rescan(counts) ||
           (result->pair->side[SOURCE]->is_query && diff_counts_total(counts) > 0);
}

/* A table that --limit has cut short is skipped: it is known to differ, and the user wants no more
 * changes. */
static gboolean verify_table(TableResult *result, gpointer data, GError **error)
{
    OneWay *self = data;
    TableRound *table = &self->rounds.tables[result->pair->id];
    const DiffCounts *counts = &result->compare.counts;
    DiffCounts *found = &self->found[result->pair->id];
    if (counts->partial)
        return TRUE;
    if (table->needs_rescan || may_hide_differences(counts) ||
        (!self->repair->options.keeps_to_keys && prefers_rescan(result)))
        return compare_whole_table(self, result, found, error);
    if (diff_counts_total(counts) > 0 &&
        !compare_changed_rows(self, result, self->report, found, error))
        return FALSE;
    note_lost_keys(self->repair, table,
                   !result->pair->keyless && !found->is_left_out[CHANGE_DELETE] &&
                       found->changes[CHANGE_DELETE] > 0);
    return TRUE;
}

/* Keeps those of the candidates that are not lag. */
static gboolean keep_lasting(OneWay *self, Spool *candidates, GError **error)
{
    const GPtrArray *results = self->rounds.results;
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(RecheckTable));
    for (guint i = 0; i < results->len; i++) {
        const TableResult *result = results->pdata[i];
        if (table_result_is_usable(result))
            g_array_append_vals(tables, &(RecheckTable){.pair = result->pair}, 1);
    }
    ConnectionPair *connections = take_connections(self);
    const CompareOptions *options = &self->rounds.compare;
    gboolean is_decided =
        self->collects_keys
            ? self->target->compare_all_keys(self->repair, connections, options, tables, candidates,
                                             self->next, error)
            : recheck_until_decided(connections, options, tables, candidates, self->next, error);
    for (guint i = 0; i < tables->len; i++) {
        RecheckTable *table = &g_array_index(tables, RecheckTable, i);
        self->found[table->pair->id] = table->found;
        if (table->error) {
            error_prefix(&table->error, "%s \"%s\"", CANNOT_VERIFY, table->pair->name);
            table_result_fail(results->pdata[table->pair->id], table->error);
        }
    }
    return is_decided;
}

/* Runs `step` for all tables, and then waits once for any lag. */
static gboolean find_differences(OneWay *self, TableStep step, GError **error)
{
    const Rounds *rounds = &self->rounds;
    g_autoptr(Spool) candidates = NULL;
    self->collects_keys = self->target->is_lagging && self->target->is_lagging(self->repair);
    if ((rounds->compare.recheck_delay > 0 || self->collects_keys) &&
        !(candidates = spool_new(error)))
        return FALSE;
    self->compare = candidates ? recheck_compare_options(&rounds->compare) : rounds->compare;
    self->differences = candidates ? candidates : self->next;
    g_free(self->found);
    self->found = g_new0(DiffCounts, rounds->results->len);
    return for_each_usable_table(rounds->results, CANNOT_VERIFY, step, self, error) &&
           (!candidates || keep_lasting(self, candidates, error));
}

/* Deferred keys were never left out, so they add to the earlier count of such keys. */
static void add_differences(OneWay *self, gboolean were_deferred)
{
    for (guint i = 0; i < self->rounds.results->len; i++) {
        TableResult *result = self->rounds.results->pdata[i];
        DiffCounts *found = &self->found[i];
        if (!table_result_is_usable(result))
            continue;
        FOR_EACH_CHANGE_KIND (kind)
            if (were_deferred && found->is_left_out[kind] && !result->pair->keyless)
                found->changes[kind] += result->compare.counts.changes[kind];
        add_pending(result, &self->rounds.tables[i], found);
    }
}

static gboolean recheck_round(Rounds *rounds, GError **error)
{
    OneWay *self = rounds->data;
    rounds->compare.checks_indexes_fully = rounds->number >= FIRST_ROUND_WITH_INDEX_CHECK;
    if (!spool_renew(&self->next, error) || !find_differences(self, recheck_deferred, error))
        return FALSE;
    add_differences(self, TRUE);
    if (rounds->number < MAX_ROUNDS && round_has_changes(rounds->tables, rounds->results))
        return TRUE;
    if (!find_differences(self, verify_table, error))
        return FALSE;
    add_differences(self, FALSE);
    return TRUE;
}

/* In a one-way repair every difference is a change, so this only has to update the report. */
static gboolean report_round(Rounds *rounds, GError **error)
{
    const OneWay *self = rounds->data;
    g_autoptr(GPtrArray) changing = round_list_changing(rounds->tables, rounds->results);
    for (guint i = 0; i < changing->len; i++) {
        TableResult *result = changing->pdata[i];
        if (!report_spool_add_all(self->report, self->next, result->pair,
                                  rounds->number < MAX_ROUNDS, &result->compare.counts, error))
            return FALSE;
    }
    return TRUE;
}

gboolean one_way_apply(Repair *repair, const TargetOps *target, Spool *spool,
                       const CompareOptions *compare, guint jobs, GError **error)
{
    static const RoundOps ops = {plan_round, write_round, recheck_round, report_round};
    g_auto(OneWay) self = {.repair = repair, .target = target, .jobs = jobs, .report = spool};
    self.rounds = (Rounds){.data = &self,
                           .results = repair->results,
                           .tables = repair->round,
                           .pool = repair->pool,
                           .compare = *compare,
                           .checkpoint = repair->checkpoint};
    return rounds_run(&self.rounds, &ops, error);
}

/* An ordinary target */

static gboolean look_up_keys(G_GNUC_UNUSED const Repair *repair, const TablePair *pair,
                             ConnectionPair *connections, const CompareOptions *options,
                             Spool *earlier, Spool *spool, DiffCounts *found, GError **error)
{
    return connection_pair_open(connections, error) &&
           compare_keys_again(pair, connections, options, earlier, spool, found, error);
}

const TargetOps ORDINARY_TARGET = {.write = parallel_apply, .compare_keys = look_up_keys};
