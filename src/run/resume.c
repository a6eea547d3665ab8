/* Opens and closes the file of --checkpoint. A checkpoint is valid only for the tables and options
 * that it was made with, so it stores a description of both. */
#include "run/job.h"

#include "db/interrupt.h"
#include "db/snapshot.h"
#include "run/files.h"
#include "run/part.h"
#include "run/upgrade.h"
#include "transform/options.h"
#include "util/error.h"

#include <unistd.h>

/* The texts that the describe_ functions produce are part of the checkpoint's format. If they
 * change, existing checkpoints are refused. */

static void describe_table(const Table *table, GString *out)
{
    g_string_append_printf(out, "table %s.%s\n", table->schema, table->name);
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = table->columns->pdata[i];
        g_string_append_printf(out, "column %s %s %s %d\n", column->name, column->type,
                               column->collation ? column->collation : "",
                               column_has(column, TRAIT_NULLABLE));
    }
    for (guint i = 0; i < table->indexes->len; i++) {
        const Index *index = table->indexes->pdata[i];
        g_string_append_printf(out, "index %d", index->unique);
        for (guint c = 0; c < index->columns->len; c++)
            g_string_append_printf(out, " %s", ((const Column *)index->columns->pdata[c])->name);
        g_string_append_c(out, '\n');
    }
}

static void describe_lists(const GPtrArray *const *lists, guint count, GString *out)
{
    for (guint i = 0; i < count; i++)
        for (guint item = 0; lists[i] && item < lists[i]->len; item++)
            g_string_append_printf(out, "list %u %s\n", i, (const char *)lists[i]->pdata[item]);
}

static GString *describe_endpoints(const Job *job)
{
    GString *out = g_string_new(NULL);
    FOR_EACH_SIDE (side) {
        g_autofree char *labels = endpoint_list_labels(job->session->endpoints[side]);
        g_string_append_printf(out, "%s\n", labels);
    }
    return out;
}

static void describe_pair(const char *name, const TablePair *pair, GString *out)
{
    g_string_append_printf(out, "pair %s\n", name);
    if (!pair)
        return;
    FOR_EACH_SIDE (side)
        describe_table(pair->side[side], out);
    const GPtrArray *shards = pair->side[SOURCE]->shards;
    for (guint i = 0; shards && i < shards->len; i++) {
        const Shard *shard = shards->pdata[i];
        g_string_append_printf(out, "shard %s\n", shard->name);
        describe_table(shard->table, out);
    }
    g_string_append_printf(out, "key %u %d\n", pair->key_count, pair->key_holds_nulls);
}

/* Tables may come and go in the databases, but not through other options. */
static GString *describe_choice(const Job *job)
{
    const TableChoice *choice = &job->settings->choice;
    const GPtrArray *const lists[] = {choice->tables, choice->includes, choice->excludes,
                                      choice->renames};
    GString *out = describe_endpoints(job);
    describe_lists(lists, G_N_ELEMENTS(lists), out);
    return out;
}

/* Also adds each table's name to `names`, and its own description to `pairs`. */
static char *describe_tables(const Job *job, GPtrArray *names, GPtrArray *pairs)
{
    g_autoptr(GString) endpoints = describe_endpoints(job);
    g_autoptr(GString) choice = describe_choice(job);
    GString *out = g_string_new(endpoints->str);
    for (guint i = 0; i < job->tables.results->len; i++) {
        const TableResult *result = job->tables.results->pdata[i];
        gsize start = out->len;
        describe_pair(result->name, result->pair, out);
        g_ptr_array_add(names, g_strconcat(choice->str, result->name, NULL));
        g_ptr_array_add(pairs, g_strconcat(endpoints->str, out->str + start, NULL));
    }
    return g_string_free(out, FALSE);
}

typedef struct {
    const Job *job;
    ConnectionPair *connections;
} UpgradeContext;

static char *describe_tables_as_before(gpointer data, GPtrArray *outdated)
{
    const UpgradeContext *context = data;
    const Job *job = context->job;
    GString *out = describe_endpoints(job);
    for (guint i = 0; i < job->tables.results->len; i++) {
        const TableResult *result = job->tables.results->pdata[i];
        g_autoptr(TablePair) before =
            result->pair ? upgrade_pair_as_before(&job->tables, context->connections, result->pair)
                         : NULL;
        describe_pair(result->name, before, out);
        if (result->pair && !upgrade_compares_alike(context->connections, before, result->pair))
            g_ptr_array_add(outdated, result->pair);
    }
    return g_string_free(out, FALSE);
}

static void describe_pairing(const PairingOptions *pairing, GString *out)
{
    const GPtrArray *const lists[] = {pairing->key, pairing->columns, pairing->ignored,
                                      pairing->mappings, pairing->checked};
    const char *const texts[] = {pairing->where, pairing->scope[SOURCE], pairing->scope[TARGET],
                                 pairing->looseness.tolerance};
    describe_lists(lists, G_N_ELEMENTS(lists), out);
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        g_string_append_printf(out, "text %u %s\n", i, texts[i] ? texts[i] : "");
    if (pairing->soft_delete)
        g_string_append_printf(out, "soft-delete %s\n", pairing->soft_delete);
    g_string_append_printf(out, "%d %d", pairing->looseness.time_digits, pairing->looseness.trim);
    transform_options_describe(pairing, out);
}

static char *describe_options(const Job *job)
{
    const Settings *settings = job->settings;
    const CompareOptions *compare = &settings->compare;
    GString *out = g_string_new(NULL);
    describe_pairing(&settings->pairing, out);
    g_string_append_printf(out, " %d %u %u %g %d", compare->sha256_only, compare->bisection.factor,
                           compare->bisection.threshold, compare->limit.number,
                           compare->limit.is_percentage);
    FOR_EACH_CHANGE_KIND (kind)
        g_string_append_printf(out, " %d", compare->leave_out[kind]);
    if (compare->recheck_delay > 0)
        g_string_append(out, "\nrecheck");
    if (settings->is_replica)
        g_string_append(out, "\nreplica");
    FOR_EACH_SIDE (side)
        if (job->session->servers[side].snapshot)
            g_string_append_printf(out, "\nsnapshot %d %s", side,
                                   snapshot_name(job->session->servers[side].snapshot));
    for (guint i = 0; settings->sections && i < settings->sections->len; i++) {
        const TableSection *section = &g_array_index(settings->sections, TableSection, i);
        g_string_append_printf(out, "\nsection %s\n", section->name);
        describe_pairing(section->pairing, out);
    }
    return g_string_free(out, FALSE);
}

static Checkpoint *open_file(Job *job, const char *path, ConnectionPair *connections,
                             GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *tables = describe_tables(job, names, pairs);
    g_autofree char *options = describe_options(job);
    g_autofree char *source = connection_locate(&connections->side[SOURCE]);
    g_autofree char *target = connection_locate(&connections->side[TARGET]);
    UpgradeContext context = {job, connections};
    CheckpointPurpose purpose = {
        tables, options, {source, target}, names, pairs, describe_tables_as_before, &context};
    return checkpoint_open(path, purpose, &job->compare.salt, error);
}

static Checkpoint *connect_and_open_file(Job *job, const char *path, GError **error)
{
    ConnectionPair *connections = pool_take(job->session->pool);
    Checkpoint *checkpoint =
        connection_pair_open(connections, error) ? open_file(job, path, connections, error) : NULL;
    pool_give_back(job->session->pool, connections);
    return checkpoint;
}

static char *build_second_path(const Job *job)
{
    return g_strconcat(job->settings->checkpoint_path, SECOND_CHECKPOINT_SUFFIX, NULL);
}

static void remove_second_file(const Job *job)
{
    g_autofree char *path = build_second_path(job);
    unlink(path);
}

gboolean job_is_resumed(const Job *job)
{
    for (guint i = 0; i < job->tables.results->len; i++)
        if (((const TableResult *)job->tables.results->pdata[i])->compare.resumption.began)
            return TRUE;
    return FALSE;
}

gboolean job_open_checkpoint(Job *job, GError **error)
{
    if (!job->settings->checkpoint_path)
        return TRUE;
    job->checkpoint = connect_and_open_file(job, job->settings->checkpoint_path, error);
    gboolean opened = job->checkpoint != NULL;
    for (guint i = 0; opened && i < job->tables.results->len; i++) {
        TableResult *result = job->tables.results->pdata[i];
        opened = !result->pair || checkpoint_get_resumption(job->checkpoint, result->pair,
                                                            &result->compare.resumption, error);
    }
    if (opened && !job_is_resumed(job))
        remove_second_file(job);
    return opened;
}

/* A second comparison counts only if it has followed the end of the first. */
gboolean job_open_second_checkpoint(Job *job, Checkpoint **second, GError **error)
{
    if (!job->checkpoint)
        return TRUE;
    g_autofree char *path = build_second_path(job);
    if (!(*second = connect_and_open_file(job, path, error)))
        return FALSE;
    for (guint i = 0; i < job->tables.results->len; i++) {
        TableResult *result = job->tables.results->pdata[i];
        Resumption *first = &result->compare.resumption;
        Resumption again = {0};
        if (result->pair &&
            !(first->is_finished ? checkpoint_get_resumption(*second, result->pair, &again, error)
                                 : checkpoint_forget(*second, result->pair, error)))
            return FALSE;
        first->is_checked = again.is_checked;
    }
    return checkpoint_save(*second, error);
}

/* A table that fails in every run must not keep the checkpoint alive for ever, because each of
 * those runs would report the other tables' old verdicts without comparing them again. */

typedef enum {
    RECURS_BY_CHANCE,
    RECURS_LIKELY,
    RECURS_SURELY
} Recurrence;

static Recurrence recurrence_of(const TableResult *result)
{
    const GError *error = result->errors->pdata[0];
    if (!result->pair || error_is(error, ERROR_USAGE) || error_is(error, ERROR_DATA) ||
        error_is(error, ERROR_REFUSED) || error_is(error, ERROR_CONSTRAINT) ||
        error_is(error, ERROR_DENIED))
        return RECURS_SURELY;
    return error_is(error, ERROR_QUERY) ? RECURS_LIKELY : RECURS_BY_CHANCE;
}

static gboolean forget_compared_tables(const Job *job, Checkpoint *checkpoint, GError **error)
{
    for (guint i = 0; i < job->tables.results->len; i++) {
        const TableResult *result = job->tables.results->pdata[i];
        if (result->compare.is_done && !checkpoint_forget(checkpoint, result->pair, error))
            return FALSE;
    }
    return checkpoint_save(checkpoint, error);
}

static gboolean has_run_out_of_time(const Job *job)
{
    for (guint i = 0; i < job->tables.results->len; i++)
        if (table_result_is_out_of_time(job->tables.results->pdata[i]))
            return TRUE;
    return FALSE;
}

/* Returns whether this run has only reused finished comparisons, while a table has failed with an
 * error that is likely to recur. */
static gboolean is_stuck(const Job *job)
{
    gboolean has_lasting_error = FALSE;
    gboolean has_old_verdict = FALSE;
    for (guint i = 0; i < job->tables.results->len; i++) {
        const TableResult *result = job->tables.results->pdata[i];
        if (result->compare.is_done && !result->compare.resumption.is_finished &&
            !result->compare.counts.partial)
            return FALSE;
        has_old_verdict |= result->compare.is_done && result->compare.resumption.is_finished;
        has_lasting_error |=
            table_result_has_failed(result) && recurrence_of(result) != RECURS_BY_CHANCE;
    }
    return has_lasting_error && has_old_verdict && !has_run_out_of_time(job);
}

gboolean job_restart_if_stuck(Job *job, GError **error)
{
    if (!is_stuck(job))
        return TRUE;
    g_message("a table has failed again, so the others are compared afresh");
    Spool *spool = forget_compared_tables(job, job->checkpoint, error) ? spool_new(error) : NULL;
    if (!spool)
        return FALSE;
    spool_free(job->spool);
    job->spool = spool;
    for (guint i = 0; i < job->tables.results->len; i++) {
        TableResult *result = job->tables.results->pdata[i];
        result->compare.is_done = FALSE;
        result->compare.resumption = (Resumption){0};
    }
    return job_compare_tables(job, spool, job->checkpoint, error);
}

gboolean job_close_checkpoint(Job *job, gboolean is_complete, GError **error)
{
    g_autoptr(Checkpoint) checkpoint = g_steal_pointer(&job->checkpoint);
    if (!checkpoint)
        return TRUE;
    gboolean must_restart = !checkpoint_has_advanced(checkpoint) && !has_run_out_of_time(job);
    for (guint i = 0; i < job->tables.results->len; i++) {
        const TableResult *result = job->tables.results->pdata[i];
        if (!table_result_has_failed(result))
            continue;
        is_complete &= recurrence_of(result) == RECURS_SURELY;
        must_restart |= result->compare.is_done && recurrence_of(result) == RECURS_LIKELY;
    }
    if (job->settings->part)
        job->settings->part->is_out_of_time = has_run_out_of_time(job);
    if (is_complete && job->settings->part) {
        job->settings->part->is_checkpoint_spent = TRUE;
        return checkpoint_save(checkpoint, error);
    }
    if (is_complete) {
        remove_second_file(job);
        return checkpoint_remove(checkpoint, error);
    }

    /* If this run made no progress, or the server rejected its repair, the next run must compare
     * the finished tables again. It resumes only the unfinished ones. */
    if (must_restart && interrupt_check(NULL) && !forget_compared_tables(job, checkpoint, error))
        return FALSE;
    if (!job->settings->part || !has_run_out_of_time(job))
        g_message("the same command will resume from \"%s\"", job->settings->checkpoint_path);
    return TRUE;
}
