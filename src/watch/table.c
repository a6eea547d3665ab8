#include "watch/table.h"

#include "watch/wakeup.h"

enum {
    FORGIVEN_FAILURES = 1,
    LONGEST_BACKOFF_EXPONENT = 9 /* 512 seconds */
};

char *watched_table_define(const TableResult *result)
{
    const TablePair *pair = result->pair;
    if (!pair || table_result_has_failed(result))
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u %d", pair->key_count, pair->keyless);
    FOR_EACH_SIDE (side) {
        g_string_append_printf(text, "\n%s.%s", pair->side[side]->schema, pair->side[side]->name);
        for (guint i = 0; i < pair->column_count; i++) {
            const Column *column = pair->columns[i].side[side];
            if (column)
                g_string_append_printf(text, "\n%s %s", column->name, column->type);
        }
    }
    const GPtrArray *shards = pair->side[SOURCE]->shards;
    for (guint i = 0; shards && i < shards->len; i++)
        g_string_append_printf(text, "\n%s", ((const Shard *)shards->pdata[i])->name);
    return g_string_free(text, FALSE);
}

WatchedTable *watched_table_new(TableResult *result, guint id)
{
    WatchedTable *table = g_new0(WatchedTable, 1);
    table->pair.id = id;
    table->definition = watched_table_define(result);
    table->needs_scan = table->is_stale = table->definition != NULL;
    table->has_compared = !table->definition;
    table->stale_reason = g_strdup("it has not been compared in its present form");
    watched_table_rebind(table, result);
    return table;
}

void watched_table_free(gpointer data)
{
    WatchedTable *table = data;
    g_free(table->definition);
    g_free(table->stale_reason);
    g_clear_error(&table->error);
    g_clear_error(&table->repair_error);
    g_free(table);
}

void watched_table_rebind(WatchedTable *table, TableResult *result)
{
    guint id = table->pair.id;
    table->result = result;
    if (table->definition)
        table->pair = *result->pair;
    table->pair.id = id;
}

void watched_table_ask_for_scan(WatchedTable *table, const char *reason)
{
    if (!table->definition || table->needs_scan)
        return;
    table->needs_scan = table->is_stale = TRUE;
    g_free(table->stale_reason);
    table->stale_reason = g_strdup(reason);
}

gint64 watched_table_backoff(guint failures)
{
    return SECONDS(1 << MIN(failures - 1, LONGEST_BACKOFF_EXPONENT));
}

void watched_table_fail(WatchedTable *table, GError *error, gint64 now)
{
    g_clear_error(&table->error);
    table->error = error;
    table->failures++;
    table->earliest_scan = MAX(table->earliest_scan, now + watched_table_backoff(table->failures));
    table->has_compared |= watched_table_has_failed(table);
    watched_table_ask_for_scan(table, error->message);
}

gboolean watched_table_has_failed(const WatchedTable *table)
{
    return table->error && table->failures > FORGIVEN_FAILURES;
}

void watched_table_count_key(WatchedTable *table, const KnownKey *key, int sign)
{
    if (key->state != KNOWN_NOTHING)
        table->keys[key->state] += (guint64)sign;
    if (key->state == KNOWN_DIFFERENT)
        diff_counts_count(&table->differences, key->change, sign);
}

void watched_table_update(WatchedTable *table)
{
    if (table->repair_error && table->keys[KNOWN_DIFFERENT] == 0) {
        g_clear_error(&table->repair_error);
        table->repair_failures = 0;
        table->earliest_repair = 0;
    }
    if (table->keys[KNOWN_CANDIDATE] > 0)
        return;
    table->checked_at = table->scanned_at;
    table->has_compared |= table->checked_at != 0;
    table->is_stale = table->needs_scan || table->is_scanning;
}

Verdict watched_table_verdict(const WatchedTable *table)
{
    if (!table->definition)
        return table_result_verdict(table->result);
    if (watched_table_has_failed(table))
        return VERDICT_FAILED;
    if (table->keys[KNOWN_DIFFERENT] > 0 || drifts_have_open(table->result->schema.drifts))
        return VERDICT_DIFFERENT;
    return table->is_stale || table->keys[KNOWN_UNSETTLED] > 0 ? VERDICT_UNSETTLED : VERDICT_EQUAL;
}

/* Under --where each side counts the rows that match there, so the differences do not explain one
 * side's number by the other's. */
DiffCounts watched_table_counts(const WatchedTable *table)
{
    DiffCounts counts = table->differences;
    gint64 surplus = (gint64)counts.changes[CHANGE_DELETE] - (gint64)counts.changes[CHANGE_INSERT];
    gint64 source = MAX(table->rows[SOURCE], (gint64)counts.changes[CHANGE_INSERT]);
    counts.rows[SOURCE] = (guint64)(table->pair.where ? MAX(table->rows[SOURCE], 0) : source);
    counts.rows[TARGET] =
        (guint64)(table->pair.where ? MAX(table->rows[TARGET], 0) : source + surplus);
    return counts;
}
