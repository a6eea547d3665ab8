#include "compare/recheck.h"

#include "compare/change-sink.h"
#include "compare/pending-keys.h"
#include "db/interrupt.h"
#include "util/error.h"
#include "util/text.h"

enum {
    LONGEST_SLEEP = 50000, /* microseconds, between looks for an interrupt */
    NAMED_KEYS = 10,
};

typedef struct {
    RecheckTable *table;
    ChangeSink sink;
} TableState;

CompareOptions recheck_compare_options(const CompareOptions *options)
{
    CompareOptions all = *options;
    all.limit = (Amount){0};
    all.is_preliminary |= options->recheck_delay > 0;
    /* Without a barrier, deletes need the same checks as on a target that nobody else writes to. */
    all.for_repair = options->recheck_delay > 0 && compare_options_may_delete(options, SOURCE);
    FOR_EACH_CHANGE_KIND (kind)
        all.leave_out[kind] = FALSE;
    return all;
}

static void table_state_free(gpointer data)
{
    TableState *state = data;
    state->table->found = state->sink.counts;
    change_sink_release(&state->sink);
    g_free(state);
}

/* `data` maps each pair to its TableState. */
static gboolean record_outcome(KeyOutcome outcome, Change *change, const GString *identity,
                               gpointer data, GError **error)
{
    TableState *state = g_hash_table_lookup(data, change->pair);
    if (outcome == KEY_UNSETTLED && state->sink.counts.still_changing++ < NAMED_KEYS) {
        g_autofree char *key = change_describe_key(change);
        g_message("a row of \"%s\" (%s) kept changing, and the target was not seen to follow it",
                  change->pair->name, key);
    }
    return outcome != KEY_DIFFERENT || change_sink_add(&state->sink, change, identity, error);
}

/* A table without columns has no keys to read, so its difference cannot be decided. */
static gboolean add_table(PendingKeys *keys, TableState *state, Spool *earlier, GError **error)
{
    const TablePair *pair = state->table->pair;
    if (pair->column_count > 0)
        return pending_keys_add_spool(keys, pair, earlier, error);
    FOR_EACH_CHANGE_KIND (kind)
        state->sink.counts.still_changing += spool_count(earlier, pair, kind);
    return TRUE;
}

static gboolean sleep_until(gint64 time, GError **error)
{
    for (gint64 now = 0; interrupt_check(error);) {
        if ((now = g_get_monotonic_time()) >= time)
            return TRUE;
        g_usleep((gulong)MIN(time - now, LONGEST_SLEEP));
    }
    return FALSE;
}

/* Runs a pass, and drops the tables that it has failed or brought to their limits. */
static gboolean run_pass(PendingKeys *keys, GHashTable *states, ConnectionPair *connections,
                         GError **error)
{
    const TablePair *failed = NULL;
    GError *failure = NULL;
    if (!pending_keys_pass(keys, connections, &failed, &failure)) {
        if (error_is(failure, ERROR_INTERRUPTED) || error_is(failure, ERROR_FILE))
            return error_move(error, &failure);
        ((TableState *)g_hash_table_lookup(states, failed))->table->error = failure;
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, states);
    for (gpointer value = NULL; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const TableState *state = value;
        if ((state->table->error || state->sink.counts.partial) &&
            !pending_keys_drop(keys, state->table->pair, error))
            return FALSE;
    }
    return TRUE;
}

/* In a keyless table, a surplus row may be the old version of a row that is unsettled. Deleting it
 * would leave the target with no version at all. */
static gboolean withdraw_keyless_deletes(TableState *state, GError **error)
{
    DiffCounts *counts = &state->sink.counts;
    if (!state->table->pair->keyless || counts->still_changing == 0 ||
        counts->is_left_out[CHANGE_DELETE])
        return TRUE;
    counts->still_changing += counts->changes[CHANGE_DELETE];
    return change_sink_withdraw_deletes(&state->sink, state->table->pair, error);
}

gboolean recheck_until_decided(ConnectionPair *connections, const CompareOptions *options,
                               GArray *tables, Spool *earlier, Spool *spool, GError **error)
{
    g_autoptr(GHashTable) states = g_hash_table_new_full(NULL, NULL, NULL, table_state_free);
    PendingOptions pending = {options->recheck_delay, FALSE, record_outcome, states};
    g_autoptr(PendingKeys) keys = pending_keys_new(&pending, error);
    if (!keys)
        return FALSE;
    for (guint i = 0; i < tables->len; i++) {
        TableState *state = g_new0(TableState, 1);
        state->table = &g_array_index(tables, RecheckTable, i);
        state->sink = (ChangeSink){.spool = spool,
                                   .leave_out = options->leave_out,
                                   .limit = state->table->limit,
                                   .for_repair = options->for_repair};
        g_hash_table_insert(states, (gpointer)state->table->pair, state);
        if (!add_table(keys, state, earlier, error))
            return FALSE;
    }
    guint64 count = pending_keys_count(keys, NULL);
    if (count > 0)
        g_info("waiting for %" G_GUINT64_FORMAT " differing row%s to reach the target", count,
               text_plural(count));
    while (pending_keys_count(keys, NULL) > 0)
        if (!sleep_until(pending_keys_next_due(keys), error) ||
            !run_pass(keys, states, connections, error))
            return FALSE;
    for (guint i = 0; options->for_repair && i < tables->len; i++) {
        const TablePair *pair = g_array_index(tables, RecheckTable, i).pair;
        if (!withdraw_keyless_deletes(g_hash_table_lookup(states, pair), error))
            return FALSE;
    }
    return TRUE;
}
