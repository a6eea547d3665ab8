#include "state/known-keys.h"

#include "state/scratch.h"
#include "util/text.h"

enum {
    BATCH_KEYS = 1000,
    BATCH_BYTES = 8 << 20
};

typedef enum {
    FIND,
    STORE,
    REMOVE,
    LIST,
    DROP,
    STATEMENTS
} Statement;

struct KnownKeys {
    sqlite3 *database;
    sqlite3_stmt *statements[STATEMENTS];
};

static const char SCHEMA[] =
    "CREATE TABLE keys (id INTEGER PRIMARY KEY, pair, identity, state, was_confirmed, kind, copies,"
    "                   source_held, target_held, source_row, target_row);"
    "CREATE UNIQUE INDEX by_identity ON keys (pair, identity)";
static const char *const TEXTS[STATEMENTS] = {
    [FIND] = "SELECT * FROM keys WHERE pair = ?1 AND identity = ?2",
    [STORE] = "REPLACE INTO keys VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    [REMOVE] = "DELETE FROM keys WHERE pair = ?1 AND identity = ?2",
    [LIST] =
        "SELECT * FROM keys WHERE pair = ?1 AND identity > ?2 AND state = ?3 ORDER BY identity",
    [DROP] = "DELETE FROM keys WHERE pair = ?1",
};

/* The column numbers of "keys", which are also the parameter numbers of the statements. */
enum {
    AT_PAIR = 1,
    AT_IDENTITY,
    AT_STATE,
    AT_WAS_CONFIRMED,
    AT_KIND,
    AT_COPIES,
    AT_HELD,
    AT_ROW = AT_HELD + SIDES
};

KnownKeys *known_keys_new(GError **error)
{
    KnownKeys *keys = g_new0(KnownKeys, 1);
    gboolean is_ready = (keys->database = scratch_open(SCHEMA, error)) != NULL;
    for (guint i = 0; is_ready && i < STATEMENTS; i++)
        is_ready = (keys->statements[i] = scratch_prepare(keys->database, TEXTS[i], error)) != NULL;
    if (!is_ready)
        g_clear_pointer(&keys, known_keys_free);
    return keys;
}

void known_keys_free(KnownKeys *keys)
{
    for (guint i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(keys->statements[i]);
    sqlite3_close_v2(keys->database);
    g_free(keys);
}

static sqlite3_stmt *bind_identity(const KnownKeys *keys, Statement which, const TablePair *pair,
                                   const GString *identity)
{
    sqlite3_stmt *statement = keys->statements[which];
    sqlite3_bind_int64(statement, AT_PAIR, pair->id);
    sqlite3_bind_blob64(statement, AT_IDENTITY, identity->str, identity->len, SQLITE_TRANSIENT);
    return statement;
}

static sqlite3_stmt *bind_key(const KnownKeys *keys, Statement which, const Change *change)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    change_identify(change, identity);
    return bind_identity(keys, which, change->pair, identity);
}

static Change *read_change(sqlite3_stmt *select, const TablePair *pair)
{
    Change *change = g_new(Change, 1);
    *change = (Change){.pair = pair,
                       .kind = (ChangeKind)sqlite3_column_int(select, AT_KIND),
                       .copies = (guint64)sqlite3_column_int64(select, AT_COPIES)};
    FOR_EACH_SIDE (side) {
        const char *packed = sqlite3_column_blob(select, AT_ROW + (int)side);
        gsize size = (gsize)sqlite3_column_bytes(select, AT_ROW + (int)side);
        change->row[side] = packed ? row_unpack(packed, size, pair->column_count) : NULL;
        change->held[side] = (guint64)sqlite3_column_int64(select, AT_HELD + (int)side);
    }
    return change;
}

gboolean known_keys_find(KnownKeys *keys, const Change *change, KnownKey *found, GError **error)
{
    sqlite3_stmt *select = bind_key(keys, FIND, change);
    gboolean has_row = FALSE;
    *found = (KnownKey){KNOWN_NOTHING, FALSE, NULL};
    if (!scratch_step(select, &has_row, error))
        return FALSE;
    if (has_row)
        *found = (KnownKey){(KnownState)sqlite3_column_int(select, AT_STATE),
                            sqlite3_column_int(select, AT_WAS_CONFIRMED),
                            read_change(select, change->pair)};
    sqlite3_reset(select);
    return TRUE;
}

gboolean known_keys_store(KnownKeys *keys, const KnownKey *key, GError **error)
{
    const Change *change = key->change;
    if (key->state == KNOWN_NOTHING)
        return scratch_step(bind_key(keys, REMOVE, change), NULL, error);
    sqlite3_stmt *store = bind_key(keys, STORE, change);
    sqlite3_bind_int(store, AT_STATE, (int)key->state);
    sqlite3_bind_int(store, AT_WAS_CONFIRMED, key->was_confirmed);
    sqlite3_bind_int(store, AT_KIND, (int)change->kind);
    sqlite3_bind_int64(store, AT_COPIES, (gint64)change->copies);
    FOR_EACH_SIDE (side) {
        const Row *row = change->row[side];
        sqlite3_bind_int64(store, AT_HELD + (int)side, (gint64)change->held[side]);
        scratch_bind_bytes(store, AT_ROW + (int)side, row ? row->packed : NULL,
                           row ? row->size : 0);
    }
    return scratch_step(store, NULL, error);
}

GPtrArray *known_keys_list(KnownKeys *keys, const TablePair *pair, KnownState state,
                           GString *position, GError **error)
{
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(change_free);
    sqlite3_stmt *select = bind_identity(keys, LIST, pair, position);
    sqlite3_bind_int(select, AT_STATE, (int)state);
    for (gsize bytes = 0; changes->len < BATCH_KEYS && bytes < BATCH_BYTES;) {
        gboolean has_row = FALSE;
        if (!scratch_step(select, &has_row, error))
            return NULL;
        if (!has_row)
            break;
        Change *change = read_change(select, pair);
        const char *identity = sqlite3_column_blob(select, AT_IDENTITY);
        text_assign(position, identity, (gsize)sqlite3_column_bytes(select, AT_IDENTITY));
        bytes += change_size(change);
        g_ptr_array_add(changes, change);
    }
    sqlite3_reset(select);
    return g_steal_pointer(&changes);
}

gboolean known_keys_drop(KnownKeys *keys, const TablePair *pair, GError **error)
{
    sqlite3_bind_int64(keys->statements[DROP], AT_PAIR, pair->id);
    return scratch_step(keys->statements[DROP], NULL, error);
}
