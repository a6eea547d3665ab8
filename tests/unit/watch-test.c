#include "watch/arrivals.h"
#include "watch/inbox.h"
#include "watch/table.h"

#include "samples.h"
#include "util/error.h"

#include <string.h>

/* A table with a key and one more column, whose first scan has found it equal. */
typedef struct {
    Table *table;
    ColumnPair columns[2];
    TablePair pair;
    TableResult *result;
    WatchedTable *watched;
} Fixture;

static void set_up(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    Table *table = fixture->table = table_new("s", "t");
    FOR_EACH (column, fixture->columns)
        *column = sample_pair(table, "smallint", "smallint", FALSE);
    fixture->pair = (TablePair){
        .side = {table, table}, .columns = fixture->columns, .column_count = 2, .key_count = 1};
    fixture->result = table_result_new("t");
    fixture->result->pair = &fixture->pair;
    WatchedTable *watched = fixture->watched = watched_table_new(fixture->result, 7);
    g_assert_cmpint(watched_table_verdict(watched), ==, VERDICT_UNSETTLED);
    watched->needs_scan = FALSE;
    watched->scanned_at = 1;
    watched_table_update(watched);
    g_assert_cmpint(watched_table_verdict(watched), ==, VERDICT_EQUAL);
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    watched_table_free(fixture->watched);
    fixture->result->pair = NULL;
    table_result_free(fixture->result);
    table_free(fixture->table);
}

/* Adds an event for a row whose key was `before` and is `after`. Either may be NULL. */
static const TableEvents *add_row(Inbox *inbox, const TablePair *pair, const char *before,
                                  const char *after)
{
    const Value old[] = {{VALUE_INTEGER, before ? strlen(before) : 0, before}, VALUE_OF_ABSENT};
    const Value new[] = {{VALUE_INTEGER, after ? strlen(after) : 0, after}, VALUE_OF_ABSENT};
    inbox_add(inbox, &(LogEvent){.kind = LOG_EVENT_ROW,
                                 .pair = pair,
                                 .before = before ? old : NULL,
                                 .after = after ? new : NULL});
    return g_hash_table_lookup(inbox->tables, pair);
}

static void test_inbox_keeps_each_key_once(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(Inbox) inbox = inbox_new(SOURCE, 1 << 20);
    add_row(inbox, &fixture->pair, "1", "1");
    const TableEvents *events = add_row(inbox, &fixture->pair, "1", "2");
    g_assert_cmpuint(g_hash_table_size(events->keys), ==, 2);
    g_assert_false(events->may_have_resized);
    add_row(inbox, &fixture->pair, NULL, "3");
    add_row(inbox, &fixture->pair, NULL, "4");
    add_row(inbox, &fixture->pair, "2", NULL);
    g_assert_true(events->may_have_resized);
    g_assert_cmpint(events->growth, ==, 1);
}

static void test_full_inbox_asks_for_a_scan(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(Inbox) inbox = inbox_new(TARGET, 1000);
    const TableEvents *events = NULL;
    for (int key = 0; key < 100; key++) {
        g_autofree char *text = g_strdup_printf("%d", key);
        events = add_row(inbox, &fixture->pair, NULL, text);
    }
    g_assert_cmpstr(events->rescan_reason, ==, CANNOT_KEEP_UP);
    g_assert_cmpuint(g_hash_table_size(events->keys), ==, 0);
    g_assert_cmpuint(inbox->room, ==, 1000);
    g_assert_cmpint(events->growth, ==, 100);
}

static void test_stale_until_scan_is_decided(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    WatchedTable *table = fixture->watched;
    const KnownKey candidate = {.state = KNOWN_CANDIDATE};
    watched_table_ask_for_scan(table, "it was truncated");
    watched_table_update(table);
    g_assert_cmpint(watched_table_verdict(table), ==, VERDICT_UNSETTLED);

    table->needs_scan = FALSE;
    table->scanned_at = 2;
    watched_table_count_key(table, &candidate, 1);
    watched_table_update(table);
    g_assert_cmpint(watched_table_verdict(table), ==, VERDICT_UNSETTLED);
    g_assert_cmpint(table->checked_at, ==, 1);

    watched_table_count_key(table, &candidate, -1);
    watched_table_update(table);
    g_assert_cmpint(watched_table_verdict(table), ==, VERDICT_EQUAL);
    g_assert_cmpint(table->checked_at, ==, 2);
}

static void test_one_failure_is_forgiven(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    static const Verdict verdicts[] = {VERDICT_UNSETTLED, VERDICT_FAILED};
    FOR_EACH (verdict, verdicts) {
        GError *error = NULL;
        error_set(&error, ERROR_QUERY, "no such column");
        watched_table_fail(fixture->watched, error, 0);
        watched_table_update(fixture->watched);
        g_assert_cmpint(watched_table_verdict(fixture->watched), ==, *verdict);
    }
}

static void test_counts_add_up(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    WatchedTable *table = fixture->watched;
    Change missing = {.pair = &table->pair, .kind = CHANGE_INSERT, .copies = 3};
    watched_table_count_key(table, &(KnownKey){KNOWN_DIFFERENT, TRUE, &missing}, 1);
    g_assert_cmpint(watched_table_verdict(table), ==, VERDICT_DIFFERENT);
    table->rows[SOURCE] = 10;
    g_assert_cmpuint(watched_table_counts(table).rows[TARGET], ==, 7);
    table->rows[SOURCE] = -1; /* an estimate can be too low */
    g_assert_cmpuint(watched_table_counts(table).rows[SOURCE], ==, 3);
    g_assert_cmpuint(watched_table_counts(table).rows[TARGET], ==, 0);
}

static void note_change(Arrivals *arrivals, const TablePair *pair, Side side, const char *key,
                        gint64 now)
{
    const Value row[] = {{VALUE_INTEGER, strlen(key), key}, VALUE_OF_ABSENT};
    arrivals_add(arrivals, side, &(LogEvent){.pair = pair, .before = row, .after = row}, now);
}

static void test_only_last_changes_are_awaited(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    static const struct {
        Side side;
        const char *key;
        gint64 now, deadline;
    } steps[] = {
        {SOURCE, "1", 1, 0},   {SOURCE, "1", 2, 102}, /* two changes may cancel out */
        {TARGET, "1", 3, 0},   {TARGET, "1", 4, 0},   /* they arrive */
        {SOURCE, "2", 5, 0},   {SOURCE, "2", 6, 106}, /* these are merged away, */
        {SOURCE, "3", 7, 106}, {TARGET, "3", 8, 0},   /* as a later change shows */
        {SOURCE, "2", 200, 0},                        /* old changes are forgotten */
    };
    g_autoptr(Arrivals) arrivals = arrivals_new(100);
    for (guint i = 0; i < G_N_ELEMENTS(steps); i++) {
        note_change(arrivals, &fixture->pair, steps[i].side, steps[i].key, steps[i].now);
        g_assert_cmpint(arrivals_find_deadline(arrivals), ==, steps[i].deadline);
    }
}

static void add(const char *path, void (*test)(Fixture *, gconstpointer))
{
    g_test_add(path, Fixture, NULL, set_up, test, tear_down);
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    add("/inbox/keeps-each-key-once", test_inbox_keeps_each_key_once);
    add("/inbox/full", test_full_inbox_asks_for_a_scan);
    add("/arrivals/last-changes", test_only_last_changes_are_awaited);
    add("/table/stale", test_stale_until_scan_is_decided);
    add("/table/failures", test_one_failure_is_forgiven);
    add("/table/counts", test_counts_add_up);
    return g_test_run();
}
