#include "compare/pending-keys.h"

#include "compare/decide.h"
#include "compare/key.h"
#include "compare/row-read.h"
#include "state/scratch.h"
#include "util/error.h"

enum {
    BATCH_KEYS = 1000,
    WAREHOUSE_KEYS = 10000,
    FEWEST_KEYS = 16,
    BATCH_BYTES = 16 << 20,
    EARLY_MICROSECONDS = 5000, /* a key that is due this soon joins the batch */
};

typedef enum {
    ADD,
    MAKE_DUE,
    SELECT_DUE,
    FIRST_DUE,
    POSTPONE,
    REMOVE,
    DROP,
    STATEMENTS
} Statement;

static const char SCHEMA[] =
    "CREATE TABLE keys (id INTEGER PRIMARY KEY, pair, identity, due, history, source, target);"
    "CREATE UNIQUE INDEX by_identity ON keys (pair, identity);"
    "CREATE INDEX by_due ON keys (pair, due)";
static const char *const STATEMENT_TEXTS[STATEMENTS] = {
    [ADD] = "INSERT OR IGNORE INTO keys VALUES (NULL, ?, ?, ?, ?, ?, ?)",
    [MAKE_DUE] = "UPDATE keys SET due = ?3 WHERE pair = ?1 AND identity = ?2 AND due > ?3",
    [SELECT_DUE] = "SELECT * FROM keys WHERE pair = ? AND due <= ? ORDER BY due LIMIT ?",
    [FIRST_DUE] = "SELECT min(due) FROM keys WHERE pair = ?",
    [POSTPONE] = "UPDATE keys SET due = ?2, history = ?3 WHERE id = ?1",
    [REMOVE] = "DELETE FROM keys WHERE id = ?",
    [DROP] = "DELETE FROM keys WHERE pair = ?",
};

/* The column numbers of "keys", which are also the parameter numbers of ADD. */
enum {
    AT_ID,
    AT_PAIR,
    AT_IDENTITY,
    AT_DUE,
    AT_HISTORY,
    AT_KEY
};

typedef struct {
    const TablePair *pair;
    guint64 count;
    gint64 due;          /* of its earliest key, if it has any */
    gint64 rests_until;  /* after a read without an index, which scans the whole table */
    gsize bytes_per_key; /* in its latest batch; 0 before the first */
} PendingTable;

struct PendingKeys {
    PendingOptions options;
    sqlite3 *database;
    sqlite3_stmt *statements[STATEMENTS];
    GArray *tables; /* PendingTable, indexed by the pair's id */
};

PendingKeys *pending_keys_new(const PendingOptions *options, GError **error)
{
    g_autoptr(PendingKeys) keys = g_new0(PendingKeys, 1);
    keys->options = *options;
    keys->tables = g_array_new(FALSE, TRUE, sizeof(PendingTable));
    if (!(keys->database = scratch_open(SCHEMA, error)))
        return NULL;
    for (guint i = 0; i < STATEMENTS; i++)
        if (!(keys->statements[i] = scratch_prepare(keys->database, STATEMENT_TEXTS[i], error)))
            return NULL;
    return g_steal_pointer(&keys);
}

void pending_keys_free(PendingKeys *keys)
{
    for (guint i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(keys->statements[i]);
    sqlite3_close_v2(keys->database);
    g_array_unref(keys->tables);
    g_free(keys);
}

static PendingTable *table_at(const PendingKeys *keys, guint id)
{
    return &g_array_index(keys->tables, PendingTable, id);
}

static gint64 table_due(const PendingTable *table)
{
    return table->count > 0 ? MAX(table->due, table->rests_until) : G_MAXINT64;
}

guint64 pending_keys_count(const PendingKeys *keys, const TablePair *pair)
{
    if (pair)
        return pair->id < keys->tables->len ? table_at(keys, pair->id)->count : 0;
    guint64 count = 0;
    for (guint i = 0; i < keys->tables->len; i++)
        count += table_at(keys, i)->count;
    return count;
}

gint64 pending_keys_next_due(const PendingKeys *keys)
{
    gint64 due = G_MAXINT64;
    for (guint i = 0; i < keys->tables->len; i++)
        due = MIN(due, table_due(table_at(keys, i)));
    return due;
}

/* Adding and dropping keys */

/* Rows are read into a RowPair, whose change must have whole rows. So the cells after the key are
 * stored as absent ones. */
static void bind_key(sqlite3_stmt *add, const TablePair *pair, Side side, const Value *cells,
                     GString *packed)
{
    for (guint i = 0; cells && i < pair->column_count; i++)
        row_pack(packed, i < pair->key_count ? &cells[i] : &VALUE_OF_ABSENT, 1);
    scratch_bind_bytes(add, AT_KEY + (int)side, cells ? packed->str : NULL, packed->len);
}

static void bind_place(sqlite3_stmt *statement, const TablePair *pair, const GString *identity,
                       gint64 due)
{
    sqlite3_bind_int64(statement, AT_PAIR, pair->id);
    scratch_bind_bytes(statement, AT_IDENTITY, identity->str, identity->len);
    sqlite3_bind_int64(statement, AT_DUE, due);
}

static gboolean add_key(PendingKeys *keys, const TablePair *pair, const Value *const rows[SIDES],
                        const GString *history, GError **error)
{
    sqlite3_stmt *add = keys->statements[ADD];
    gint64 now = g_get_monotonic_time();
    Side side = rows[SOURCE] ? SOURCE : TARGET;
    g_autoptr(GString) identity = g_string_new(NULL);
    g_autoptr(GString) source = g_string_new(NULL);
    g_autoptr(GString) target = g_string_new(NULL);
    table_pair_identify(pair, side, rows[side], identity);
    bind_place(add, pair, identity, now);
    scratch_bind_bytes(add, AT_HISTORY, history ? history->str : "", history ? history->len : 0);
    bind_key(add, pair, SOURCE, rows[SOURCE], source);
    bind_key(add, pair, TARGET, rows[TARGET], target);
    if (!scratch_step(add, NULL, error))
        return FALSE;

    g_array_set_size(keys->tables, MAX(keys->tables->len, pair->id + 1));
    PendingTable *table = table_at(keys, pair->id);
    table->pair = pair;
    table->due = table->count > 0 ? MIN(table->due, now) : now;
    if (sqlite3_changes(keys->database) > 0) {
        table->count++;
        return TRUE;
    }
    bind_place(keys->statements[MAKE_DUE], pair, identity, now);
    return scratch_step(keys->statements[MAKE_DUE], NULL, error);
}

gboolean pending_keys_add(PendingKeys *keys, const TablePair *pair, Side side, const Value *cells,
                          GError **error)
{
    const Value *rows[SIDES] = {NULL, NULL};
    rows[side] = cells;
    return add_key(keys, pair, rows, NULL, error);
}

/* A caller that follows a log hears of the source's next change, so for it an equal row is simply
 * equal, and what the scan saw is not needed. */
gboolean pending_keys_add_spool(PendingKeys *keys, const TablePair *pair, Spool *spool,
                                GError **error)
{
    g_autoptr(SpoolReader) reader = spool_reader_new(spool, pair, SPOOL_ALL_KINDS, error);
    g_autoptr(GString) history = g_string_new(NULL);
    for (;;) {
        g_autoptr(Change) change = NULL;
        if (!reader || !spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            return TRUE;
        KeyReading scanned = {.pair = pair, .held = {change->held[SOURCE], change->held[TARGET]}};
        change_view_rows(change, scanned.rows);
        if (!keys->options.is_continuous)
            key_history_start(history, &scanned);
        if (!add_key(keys, pair, scanned.rows, history, error))
            return FALSE;
    }
}

gboolean pending_keys_drop(PendingKeys *keys, const TablePair *pair, GError **error)
{
    if (pending_keys_count(keys, pair) == 0)
        return TRUE;
    *table_at(keys, pair->id) = (PendingTable){0};
    sqlite3_bind_int64(keys->statements[DROP], 1, pair->id);
    return scratch_step(keys->statements[DROP], NULL, error);
}

gboolean pending_keys_hasten(PendingKeys *keys, GError **error)
{
    for (guint i = 0; i < keys->tables->len; i++)
        table_at(keys, i)->due = table_at(keys, i)->rests_until = 0;
    return scratch_run(keys->database, "UPDATE keys SET due = 0", error);
}

/* One batch */

typedef struct {
    Change *key; /* its id is the key's own */
    GString *identity, *history;
} Entry;

typedef struct {
    PendingKeys *keys;
    PendingTable *table;
    GArray *entries; /* Entry */
    GArray *rows;    /* a RowPair for each entry */
    gint64 began, ended;

    /* Only for a keyless table: every copy that was read, and the lasting differences' entries. */
    Join copies;
    Side side; /* the one that is being read */
    GError *failure;
    GHashTable *lasting;
} Batch;

static void entry_clear(gpointer data)
{
    Entry *entry = data;
    change_free(entry->key);
    g_string_free(entry->identity, TRUE);
    g_string_free(entry->history, TRUE);
}

static void batch_init(Batch *batch, PendingKeys *keys, PendingTable *table)
{
    *batch = (Batch){.keys = keys,
                     .table = table,
                     .entries = g_array_new(FALSE, FALSE, sizeof(Entry)),
                     .rows = row_read_new(),
                     .lasting = identity_table_new(NULL)};
    g_array_set_clear_func(batch->entries, entry_clear);
    join_init(&batch->copies, table->pair->column_count);
}

static void batch_release(Batch *batch)
{
    g_array_unref(batch->rows);
    g_array_unref(batch->entries);
    join_release(&batch->copies);
    g_clear_error(&batch->failure);
    g_hash_table_unref(batch->lasting);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Batch, batch_release)

static GString *column_bytes(sqlite3_stmt *select, int column)
{
    const char *bytes = sqlite3_column_blob(select, column);
    return g_string_new_len(bytes, sqlite3_column_bytes(select, column));
}

static Entry entry_at(sqlite3_stmt *select, const TablePair *pair)
{
    Change *key = g_new(Change, 1);
    *key = (Change){.id = sqlite3_column_int64(select, AT_ID), .pair = pair};
    FOR_EACH_SIDE (side) {
        int column = AT_KEY + (int)side;
        const char *packed = sqlite3_column_blob(select, column);
        if (packed)
            key->row[side] =
                row_unpack(packed, (gsize)sqlite3_column_bytes(select, column), pair->column_count);
    }
    key->kind = key->row[SOURCE] ? CHANGE_INSERT : CHANGE_DELETE;
    return (Entry){key, column_bytes(select, AT_IDENTITY), column_bytes(select, AT_HISTORY)};
}

/* Large rows call for small batches. */
static gint64 count_batch_keys(const PendingTable *table)
{
    gsize most = table_pair_is_warehouse(table->pair) ? WAREHOUSE_KEYS : BATCH_KEYS;
    if (table->bytes_per_key > 0)
        return (gint64)CLAMP(BATCH_BYTES / table->bytes_per_key, 1, most);
    return table_pair_may_be_bulky(table->pair) ? FEWEST_KEYS : (gint64)most;
}

static gboolean batch_fill(Batch *batch, GError **error)
{
    const TablePair *pair = batch->table->pair;
    sqlite3_stmt *select = batch->keys->statements[SELECT_DUE];
    sqlite3_bind_int64(select, 1, pair->id);
    sqlite3_bind_int64(select, 2, g_get_monotonic_time() + EARLY_MICROSECONDS);
    sqlite3_bind_int64(select, 3, count_batch_keys(batch->table));
    for (gboolean has_row = FALSE; scratch_step(select, &has_row, error);) {
        if (!has_row)
            return TRUE;
        Entry entry = entry_at(select, pair);
        g_array_append_val(batch->entries, entry);
        row_read_add(batch->rows, entry.key);
    }
    return FALSE;
}

static void keep_copy(guint index, const Value *cells, gpointer data)
{
    Batch *batch = data;
    if (!batch->failure)
        join_add(&batch->copies, batch->side, g_array_index(batch->entries, Entry, index).identity,
                 cells, &batch->failure);
}

static gboolean batch_read_side(Batch *batch, ConnectionPair *connections, Side side,
                                GError **error)
{
    RowReadQuery query = {.on_row = batch->table->pair->keyless ? keep_copy : NULL, .data = batch};
    batch->side = side;
    return row_read_run(batch->rows, &connections->side[side], query, error) &&
           (!batch->failure || error_move(error, &batch->failure));
}

/* The target comes first, so that it cannot show a newer version than the source. */
static gboolean batch_read(Batch *batch, ConnectionPair *connections, GError **error)
{
    PendingTable *table = batch->table;
    batch->began = g_get_monotonic_time();
    if (!batch_read_side(batch, connections, TARGET, error) ||
        !batch_read_side(batch, connections, SOURCE, error))
        return FALSE;
    batch->ended = g_get_monotonic_time();
    if (!table_pair_is_indexed(table->pair) && batch->entries->len < count_batch_keys(table))
        table->rests_until = batch->ended + (batch->ended - batch->began);
    gsize bytes = 0;
    for (guint i = 0; i < batch->rows->len; i++) {
        const RowPair *row_pair = &g_array_index(batch->rows, RowPair, i);
        bytes += change_size(row_pair->change);
        FOR_EACH_SIDE (side)
            bytes += row_pair->row[side] ? row_pair->row[side]->size : 0;
    }
    table->bytes_per_key = bytes / MAX(batch->rows->len, 1);
    return TRUE;
}

/* Outcomes */

static gboolean notify(const Batch *batch, KeyOutcome outcome, Change *change,
                       const GString *identity, GError **error)
{
    const PendingOptions *options = &batch->keys->options;
    return options->on_outcome(outcome, change, identity, options->data, error);
}

static gboolean remove_entry(const Batch *batch, const Entry *entry, GError **error)
{
    sqlite3_stmt *delete = batch->keys->statements[REMOVE];
    sqlite3_bind_int64(delete, 1, entry->key->id);
    if (!scratch_step(delete, NULL, error))
        return FALSE;
    batch->table->count--;
    return TRUE;
}

static gboolean postpone_entry(const Batch *batch, const Entry *entry, GError **error)
{
    sqlite3_stmt *update = batch->keys->statements[POSTPONE];
    gint64 delay = batch->keys->options.delay;
    sqlite3_bind_int64(update, 1, entry->key->id);
    sqlite3_bind_int64(update, 2, key_history_next_read(entry->history, batch->ended, delay));
    scratch_bind_bytes(update, 3, entry->history->str, entry->history->len);
    return scratch_step(update, NULL, error);
}

static gboolean report_difference(Batch *batch, Entry *entry, const RowPair *row_pair,
                                  GError **error)
{
    const TablePair *pair = batch->table->pair;
    if (pair->keyless) {
        g_hash_table_insert(batch->lasting,
                            g_string_new_len(entry->identity->str, (gssize)entry->identity->len),
                            entry);
        return TRUE;
    }
    g_autoptr(Change) change = row_pair_to_change(row_pair);
    return notify(batch, KEY_DIFFERENT, change, entry->identity, error) &&
           remove_entry(batch, entry, error);
}

static gboolean decide_entry(Batch *batch, Entry *entry, const RowPair *row_pair, GError **error)
{
    const PendingOptions *options = &batch->keys->options;
    const TablePair *pair = batch->table->pair;
    KeyReading reading = {.pair = pair, .began = batch->began, .ended = batch->ended};
    FOR_EACH_SIDE (side) {
        reading.rows[side] = row_pair->row[side] ? row_pair->row[side]->cells : NULL;
        reading.held[side] = row_pair->held[side];
        if (reading.held[side] > 1 && !pair->keyless)
            return key_fail_for_duplicate(pair, side, reading.rows[side], error);
    }
    KeyOutcome outcome = KEY_UNSETTLED;
    if (!key_history_add(entry->history, &reading, options->delay, &outcome))
        return postpone_entry(batch, entry, error);
    if (outcome == KEY_DIFFERENT)
        return report_difference(batch, entry, row_pair, error);
    return notify(batch, outcome, entry->key, entry->identity, error) &&
           (outcome == KEY_EQUAL || !options->is_continuous ? remove_entry
                                                            : postpone_entry)(batch, entry, error);
}

/* Reports those of a keyless table's changes that are lasting. */
static gboolean report_copies(const Batch *batch, Spool *changes, GError **error)
{
    g_autoptr(SpoolReader) reader =
        spool_reader_new(changes, batch->table->pair, SPOOL_ALL_KINDS, error);
    g_autoptr(GString) identity = g_string_new(NULL);
    const Entry *previous = NULL;
    for (guint number = 0;;) {
        g_autoptr(Change) change = NULL;
        if (!reader || !spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            return TRUE;
        change_identify(change, identity);
        const Entry *entry = g_hash_table_lookup(batch->lasting, identity);
        if (!entry)
            continue;
        number = entry == previous ? number + 1 : 0;
        previous = entry;
        guint suffix = GUINT_TO_BE(number);
        g_string_append_len(identity, (const char *)&suffix, sizeof suffix);
        if (!notify(batch, KEY_DIFFERENT, change, identity, error) ||
            (number == 0 && !remove_entry(batch, entry, error)))
            return FALSE;
    }
}

/* The copies of a keyless row may differ in spelling, or in the columns that are not compared, so
 * their changes are made from all of them. */
static gboolean decide_copies(Batch *batch, GError **error)
{
    static const gboolean none[CHANGE_KINDS] = {FALSE};
    if (g_hash_table_size(batch->lasting) == 0)
        return TRUE;
    g_autoptr(Spool) changes = spool_new(error);
    g_auto(ChangeSink) sink = {.spool = changes, .leave_out = none};
    return changes &&
           decide_join(batch->table->pair, &batch->copies, &(Decision){.sink = &sink}, error) &&
           report_copies(batch, changes, error);
}

/* A pass */

static gboolean update_due(const PendingKeys *keys, PendingTable *table, GError **error)
{
    sqlite3_stmt *select = keys->statements[FIRST_DUE];
    sqlite3_bind_int64(select, 1, table->pair->id);
    if (!scratch_step(select, NULL, error))
        return FALSE;
    table->due = sqlite3_column_int64(select, 0);
    sqlite3_reset(select);
    return TRUE;
}

static gboolean read_due_keys(PendingKeys *keys, PendingTable *table, ConnectionPair *connections,
                              GError **error)
{
    g_auto(Batch) batch;
    batch_init(&batch, keys, table);
    if (!connection_pair_open(connections, error) || !batch_fill(&batch, error) ||
        !batch_read(&batch, connections, error))
        return FALSE;
    for (guint i = 0; i < batch.entries->len; i++)
        if (!decide_entry(&batch, &g_array_index(batch.entries, Entry, i),
                          &g_array_index(batch.rows, RowPair, i), error))
            return FALSE;
    return decide_copies(&batch, error) && update_due(keys, table, error);
}

gboolean pending_keys_pass(PendingKeys *keys, ConnectionPair *connections, const TablePair **failed,
                           GError **error)
{
    for (guint i = 0; i < keys->tables->len; i++) {
        PendingTable *table = table_at(keys, i);
        if (table_due(table) <= g_get_monotonic_time() &&
            !read_due_keys(keys, table, connections, error)) {
            *failed = table->pair;
            return FALSE;
        }
    }
    return TRUE;
}
