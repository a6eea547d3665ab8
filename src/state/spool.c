#include "state/spool.h"

#include "state/scratch.h"

typedef enum {
    MARK_UNWRITTEN,
    SET_ROWS,
    TAKE_UNWRITTEN,
    COUNT_WITHDRAWN,
    REMOVE_OF_KIND,
    EDITS
} Edit;

struct Spool {
    GMutex lock;
    sqlite3 *database;
    sqlite3_stmt *insert, *fetch;
    sqlite3_stmt *edits[EDITS]; /* each is NULL until it is needed */
    gboolean has_unwritten;
    GArray *counts;  /* guint64, for each table and kind */
    GError *failure; /* without a journal, a failed write may have damaged what was there */
};

struct SpoolReader {
    Spool *spool;
    const TablePair *pair;
    sqlite3_stmt *select; /* NULL after the last change */
};

static const char SCHEMA[] =
    "CREATE TABLE changes (id INTEGER PRIMARY KEY, pair, identity, kind, copies,"
    "                      source_held, target_held, source_row, target_row, route, note,"
    "                      spelled_otherwise, is_unwritten);"
    "CREATE UNIQUE INDEX by_identity ON changes (pair, identity);"
    "CREATE TABLE withdrawn (pair, identity, copies, PRIMARY KEY (pair, identity)) WITHOUT ROWID";
static const char INSERT[] =
    "INSERT OR IGNORE INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
static const char FETCH[] = "SELECT * FROM changes WHERE id = ?";
static const char SELECT[] =
    "SELECT * FROM changes WHERE pair = ?1 AND (?2 < 0 OR kind = ?2) ORDER BY identity";

#define LATEST_UNDER_KEY \
    "SELECT max(id) FROM changes WHERE pair = ?1 AND identity BETWEEN ?2 AND ?3"
static const char *const EDIT_TEXTS[EDITS] = {
    [MARK_UNWRITTEN] = "UPDATE changes SET is_unwritten = 1"
                       " WHERE id = (" LATEST_UNDER_KEY " AND route = ?4 AND NOT is_unwritten)",
    [SET_ROWS] = "UPDATE changes SET source_row = ?4, target_row = ?5"
                 " WHERE id = (" LATEST_UNDER_KEY ")",
    [TAKE_UNWRITTEN] = "DELETE FROM changes"
                       " WHERE id = (" LATEST_UNDER_KEY " AND is_unwritten) RETURNING *",
    [COUNT_WITHDRAWN] =
        "SELECT sum(copies) FROM withdrawn WHERE pair = ?1 AND identity BETWEEN ?2 AND ?3",
    [REMOVE_OF_KIND] = "DELETE FROM changes WHERE pair = ?1 AND identity = ?2 AND kind = ?4",
};

/* The column numbers of "changes", which are also the parameter numbers of INSERT. */
enum {
    AT_ID,
    AT_PAIR,
    AT_IDENTITY,
    AT_KIND,
    AT_COPIES,
    AT_HELD,
    AT_ROW = AT_HELD + SIDES,
    AT_ROUTE = AT_ROW + SIDES,
    AT_NOTE,
    AT_SPELLED_OTHERWISE,
    AT_IS_UNWRITTEN
};

Spool *spool_new(GError **error)
{
    g_autoptr(Spool) spool = g_new0(Spool, 1);
    g_mutex_init(&spool->lock);
    spool->counts = g_array_new(FALSE, TRUE, sizeof(guint64));
    spool->database = scratch_open(SCHEMA, error);
    spool->insert = spool->database ? scratch_prepare(spool->database, INSERT, error) : NULL;
    spool->fetch = spool->insert ? scratch_prepare(spool->database, FETCH, error) : NULL;
    return spool->fetch ? g_steal_pointer(&spool) : NULL;
}

void spool_free(Spool *spool)
{
    sqlite3_finalize(spool->insert);
    sqlite3_finalize(spool->fetch);
    for (guint i = 0; i < EDITS; i++)
        sqlite3_finalize(spool->edits[i]);
    sqlite3_close_v2(spool->database);
    g_array_unref(spool->counts);
    g_clear_error(&spool->failure);
    g_mutex_clear(&spool->lock);
    g_free(spool);
}

gboolean spool_renew(Spool **spool, GError **error)
{
    g_clear_pointer(spool, spool_free);
    *spool = spool_new(error);
    return *spool != NULL;
}

static gboolean check_usable(const Spool *spool, GError **error)
{
    if (spool->failure)
        g_propagate_error(error, g_error_copy(spool->failure));
    return !spool->failure;
}

static guint64 *count_of(Spool *spool, const TablePair *pair, ChangeKind kind)
{
    guint index = pair->id * CHANGE_KINDS + kind;
    g_array_set_size(spool->counts, MAX(spool->counts->len, index + 1));
    return &g_array_index(spool->counts, guint64, index);
}

guint64 spool_count(Spool *spool, const TablePair *pair, ChangeKind kind)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    return *count_of(spool, pair, kind);
}

/* Binds the row's bytes, or the id of a large row that it has stored apart. */
static gboolean bind_row(Spool *spool, sqlite3_stmt *statement, int parameter, const Row *row)
{
    gint64 large_id = 0;
    if (!row || row->size <= SCRATCH_LARGE_BYTES)
        scratch_bind_bytes(statement, parameter, row ? row->packed : NULL, row ? row->size : 0);
    else if (scratch_store_large(spool->database, row->packed, row->size, &large_id,
                                 &spool->failure))
        sqlite3_bind_int64(statement, parameter, large_id);
    return !spool->failure;
}

gboolean spool_add(Spool *spool, const Change *change, const GString *identity, gboolean *added,
                   GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    sqlite3_stmt *insert = spool->insert;
    if (!check_usable(spool, error))
        return FALSE;
    sqlite3_bind_int64(insert, AT_PAIR, change->pair->id);
    scratch_bind_bytes(insert, AT_IDENTITY, identity->str, identity->len);
    sqlite3_bind_int(insert, AT_KIND, (int)change->kind);
    sqlite3_bind_int64(insert, AT_COPIES, (gint64)change->copies);
    sqlite3_bind_int64(insert, AT_SPELLED_OTHERWISE, (gint64)change->spelled_otherwise);
    sqlite3_bind_int(insert, AT_IS_UNWRITTEN, change->is_unwritten);
    sqlite3_bind_int(insert, AT_ROUTE, (int)change->route);
    sqlite3_bind_text(insert, AT_NOTE, change->note, -1, SQLITE_STATIC);
    FOR_EACH_SIDE (side) {
        sqlite3_bind_int64(insert, AT_HELD + (int)side, (gint64)change->held[side]);
        if (!bind_row(spool, insert, AT_ROW + (int)side, change->row[side]))
            return check_usable(spool, error);
    }
    *added = scratch_step(insert, NULL, &spool->failure) && sqlite3_changes(spool->database) > 0;
    *count_of(spool, change->pair, change->kind) += *added ? 1 : 0;
    return check_usable(spool, error);
}

SpoolReader *spool_reader_new(Spool *spool, const TablePair *pair, int kind, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    sqlite3_stmt *select =
        check_usable(spool, error) ? scratch_prepare(spool->database, SELECT, error) : NULL;
    if (!select)
        return NULL;
    sqlite3_bind_int64(select, 1, pair->id);
    sqlite3_bind_int(select, 2, kind);
    SpoolReader *reader = g_new(SpoolReader, 1);
    *reader = (SpoolReader){spool, pair, select};
    return reader;
}

void spool_reader_free(SpoolReader *reader)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->spool->lock);
    sqlite3_finalize(reader->select);
    g_free(reader);
}

/* Reads what bind_row() has bound. `*row` stays NULL if there is none. */
static gboolean read_row(sqlite3_stmt *select, int column, guint count, Row **row, GError **error)
{
    if (sqlite3_column_type(select, column) != SQLITE_INTEGER) {
        const char *packed = sqlite3_column_blob(select, column);
        if (packed)
            *row = row_unpack(packed, (gsize)sqlite3_column_bytes(select, column), count);
        return TRUE;
    }
    gsize size = 0;
    char *large = scratch_load_large(sqlite3_db_handle(select),
                                     sqlite3_column_int64(select, column), &size, error);
    if (large)
        *row = row_adopt(large, size, count);
    return large != NULL;
}

static Change *change_at(sqlite3_stmt *select, const TablePair *pair, GError **error)
{
    g_autoptr(Change) change = g_new(Change, 1);
    *change = (Change){
        .id = sqlite3_column_int64(select, AT_ID),
        .pair = pair,
        .kind = (ChangeKind)sqlite3_column_int(select, AT_KIND),
        .copies = (guint64)sqlite3_column_int64(select, AT_COPIES),
        .spelled_otherwise = (guint64)sqlite3_column_int64(select, AT_SPELLED_OTHERWISE),
        .is_unwritten = sqlite3_column_int(select, AT_IS_UNWRITTEN),
        .route = (Route)sqlite3_column_int(select, AT_ROUTE),
        .note = g_strdup((const char *)sqlite3_column_text(select, AT_NOTE)),
    };
    FOR_EACH_SIDE (side) {
        change->held[side] = (guint64)sqlite3_column_int64(select, AT_HELD + (int)side);
        if (!read_row(select, AT_ROW + (int)side, pair->column_count, &change->row[side], error))
            return NULL;
    }
    return g_steal_pointer(&change);
}

Change *spool_fetch(Spool *spool, const TablePair *pair, gint64 id, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    sqlite3_bind_int64(spool->fetch, 1, id);
    if (!check_usable(spool, error) || !scratch_step(spool->fetch, NULL, error))
        return NULL;
    Change *change = change_at(spool->fetch, pair, error);
    sqlite3_reset(spool->fetch);
    return change;
}

gboolean spool_reader_next(SpoolReader *reader, Change **change, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->spool->lock);
    gboolean has_row = FALSE;
    *change = NULL;
    if (reader->select && !scratch_step(reader->select, &has_row, error))
        return FALSE;
    if (has_row)
        *change = change_at(reader->select, reader->pair, error);
    else
        sqlite3_finalize(g_steal_pointer(&reader->select));
    return !has_row || *change;
}

/* Editing the report's spool */

/* Prepares the statement and binds the range of identities that begin with `identity`. The range
 * ends at the byte 0xff, with which no suffix begins. */
static sqlite3_stmt *start_edit(Spool *spool, Edit edit, const TablePair *pair,
                                const GString *identity, GError **error)
{
    sqlite3_stmt **statement = &spool->edits[edit];
    if (!check_usable(spool, error) ||
        (!*statement && !(*statement = scratch_prepare(spool->database, EDIT_TEXTS[edit], error))))
        return NULL;
    g_autoptr(GString) end = g_string_new_len(identity->str, (gssize)identity->len);
    g_string_append_c(end, '\xff');
    sqlite3_bind_int64(*statement, 1, pair->id);
    scratch_bind_bytes(*statement, 2, identity->str, identity->len);
    sqlite3_bind_blob64(*statement, 3, end->str, end->len, SQLITE_TRANSIENT);
    return *statement;
}

gboolean spool_mark_unwritten(Spool *spool, const TablePair *pair, const GString *identity,
                              Route route, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    sqlite3_stmt *update = start_edit(spool, MARK_UNWRITTEN, pair, identity, error);
    if (!update)
        return FALSE;
    spool->has_unwritten = TRUE;
    sqlite3_bind_int(update, 4, (int)route);
    scratch_step(update, NULL, &spool->failure);
    return check_usable(spool, error);
}

gboolean spool_set_rows(Spool *spool, const Change *change, const GString *identity, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    sqlite3_stmt *update = start_edit(spool, SET_ROWS, change->pair, identity, error);
    if (!update)
        return FALSE;
    FOR_EACH_SIDE (side)
        if (!bind_row(spool, update, 4 + (int)side, change->row[side]))
            return check_usable(spool, error);
    scratch_step(update, NULL, &spool->failure);
    return check_usable(spool, error);
}

gboolean spool_take_unwritten(Spool *spool, const TablePair *pair, const GString *identity,
                              Change **change, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    gboolean has_row = FALSE;
    *change = NULL;
    if (!spool->has_unwritten)
        return TRUE;
    sqlite3_stmt *delete = start_edit(spool, TAKE_UNWRITTEN, pair, identity, error);
    if (!delete)
        return FALSE;
    if (scratch_step(delete, &has_row, &spool->failure) && has_row &&
        (*change = change_at(delete, pair, &spool->failure))) {
        (*count_of(spool, pair, (*change)->kind))--;
        scratch_step(delete, NULL, &spool->failure);
    }
    return check_usable(spool, error);
}

/* Withdrawing deletes */

gboolean spool_withdraw_deletes(Spool *spool, const TablePair *pair, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    g_autofree char *deletes =
        g_strdup_printf("FROM changes WHERE pair = %u AND kind = %d", pair->id, CHANGE_DELETE);
    g_autofree char *sql = g_strdup_printf(
        "REPLACE INTO withdrawn SELECT pair, identity, copies %s; DELETE %s", deletes, deletes);
    if (!spool->failure && scratch_run(spool->database, sql, &spool->failure))
        *count_of(spool, pair, CHANGE_DELETE) = 0;
    return check_usable(spool, error);
}

gboolean spool_count_withdrawn(Spool *spool, const TablePair *pair, const GString *identity,
                               guint64 *copies, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    sqlite3_stmt *select = start_edit(spool, COUNT_WITHDRAWN, pair, identity, error);
    gboolean has_row = FALSE;
    if (!select || !scratch_step(select, &has_row, error))
        return FALSE;
    *copies = (guint64)sqlite3_column_int64(select, 0);
    sqlite3_reset(select);
    return TRUE;
}

gboolean spool_remove_delete(Spool *spool, const TablePair *pair, const GString *identity,
                             gboolean *removed, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    sqlite3_stmt *delete = start_edit(spool, REMOVE_OF_KIND, pair, identity, error);
    if (!delete)
        return FALSE;
    sqlite3_bind_int(delete, 4, CHANGE_DELETE);
    *removed = scratch_step(delete, NULL, &spool->failure) && sqlite3_changes(spool->database) > 0;
    *count_of(spool, pair, CHANGE_DELETE) -= *removed ? 1 : 0;
    return check_usable(spool, error);
}

gboolean spool_copy_table(Spool *from, Spool *to, const TablePair *pair, GError **error)
{
    g_autoptr(SpoolReader) reader = spool_reader_new(from, pair, SPOOL_ALL_KINDS, error);
    g_autoptr(GString) identity = g_string_new(NULL);
    for (;;) {
        g_autoptr(Change) change = NULL;
        gboolean added = FALSE;
        if (!reader || !spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            return TRUE;
        change_identify(change, identity);
        if (!spool_add(to, change, identity, &added, error))
            return FALSE;
    }
}
