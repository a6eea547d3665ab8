#include "state/checkpoint.h"

#include "state/statefile.h"
#include "util/error.h"

#include <errno.h>
#include <unistd.h>

/* Keys and bounds are stored as row_pack() writes them, so that encoding is part of the format. The
 * table "bookmarks" holds ResumePoints, and "suspects" holds candidate keys. */
static const char SCHEMA[] =
    "CREATE TABLE run (salt, tables, options, started DEFAULT CURRENT_TIMESTAMP);"
    "CREATE TABLE bookmarks (pair, side, finished, rows, width, bounds, digests, recipe, modulus,"
    "                        PRIMARY KEY (pair, side));"
    "CREATE TABLE suspects (pair, source_key, target_key,"
    "                       PRIMARY KEY (pair, source_key, target_key)) WITHOUT ROWID";

static const StateFormat FORMAT = {"checkpoint", SCHEMA, 0x746d6370 /* "tmcp" */, 1};

/* Files from the first release lack these tables. That release ignores them, so they were added
 * without a new format version. */
static const char LATER_SCHEMA[] =
    "CREATE TABLE IF NOT EXISTS locations (source, target);"
    "CREATE TABLE IF NOT EXISTS searches (pair PRIMARY KEY, began);"
    "CREATE TABLE IF NOT EXISTS pairs (pair PRIMARY KEY, name, description);"
    "CREATE TABLE IF NOT EXISTS checked (pair PRIMARY KEY);"
    "INSERT OR IGNORE INTO searches SELECT pair, strftime('%s', started) FROM bookmarks, run";

struct Checkpoint {
    StateFile *file;
    GMutex lock;
    sqlite3_stmt *add_candidate;
    gint64 saved_at;  /* on the monotonic clock */
    gint64 opened_at; /* in seconds since 1970 */
    gboolean has_advanced;
};

static gboolean suggest_new_file(GError **error)
{
    return error_set_hint(error, "name another file, or remove this one to start afresh");
}

static gboolean refuse(const Checkpoint *checkpoint, const char *why, GError **error)
{
    error_set(error, ERROR_USAGE, "cannot resume from the checkpoint \"%s\": %s",
              statefile_path(checkpoint->file), why);
    return suggest_new_file(error);
}

/* Prepares a statement, and binds the id of `pair`, unless that is NULL, as its first parameter. */
static sqlite3_stmt *prepare(Checkpoint *checkpoint, const char *sql, const TablePair *pair)
{
    sqlite3_stmt *statement = statefile_prepare(checkpoint->file, sql);
    if (pair)
        sqlite3_bind_int64(statement, 1, pair->id);
    return statement;
}

/* Opening */

static void bind_digest(sqlite3_stmt *statement, int parameter, const char *text)
{
    if (statement)
        sqlite3_bind_text(statement, parameter,
                          g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1), -1, g_free);
}

static void bind_purpose(sqlite3_stmt *statement, CheckpointPurpose purpose)
{
    bind_digest(statement, 1, purpose.tables);
    bind_digest(statement, 2, purpose.options);
}

/* Moves each table's progress to the id that the table has now, which `current_pairs` lists. Ids
 * are negated on the way, as a new one may still be another table's old one. */
static gboolean renumber(Checkpoint *checkpoint, const char *table, GError **error)
{
    g_autofree char *sql =
        g_strdup_printf("DELETE FROM %1$s WHERE pair NOT IN (SELECT old FROM moves);"
                        "UPDATE %1$s SET pair = -1 - (SELECT new FROM moves WHERE old = pair);"
                        "UPDATE %1$s SET pair = -1 - pair",
                        table);
    return statefile_run(checkpoint->file, sql, error);
}

static gboolean list_current_pairs(Checkpoint *checkpoint, CheckpointPurpose purpose,
                                   GError **error)
{
    if (!statefile_run(checkpoint->file, LATER_SCHEMA, error) ||
        !statefile_run(checkpoint->file,
                       "CREATE TEMP TABLE current_pairs (pair PRIMARY KEY, name, description)",
                       error))
        return FALSE;
    g_autoptr(sqlite3_stmt) insert =
        prepare(checkpoint, "INSERT INTO current_pairs VALUES (?, ?, ?)", NULL);
    for (guint id = 0; purpose.pairs && id < purpose.pairs->len; id++) {
        sqlite3_bind_int64(insert, 1, id);
        bind_digest(insert, 2, purpose.names->pdata[id]);
        bind_digest(insert, 3, purpose.pairs->pdata[id]);
        if (!statefile_step(checkpoint->file, insert, NULL, error))
            return FALSE;
    }
    return TRUE;
}

/* A file that has none of the tables is for another run. One from the first release does not say
 * which tables it has. */
static gboolean follow_changed_tables(Checkpoint *checkpoint, GError **error)
{
    static const char *const tables[] = {"bookmarks", "suspects", "searches", "checked"};
    gboolean has_any = FALSE;
    g_autoptr(sqlite3_stmt) select = prepare(
        checkpoint, "SELECT 1 FROM pairs WHERE name IN (SELECT name FROM current_pairs)", NULL);
    if (!statefile_step(checkpoint->file, select, &has_any, error))
        return FALSE;
    if (!has_any)
        return refuse(checkpoint, "it is for other tables, or they have been altered", error);
    sqlite3_reset(select);
    gboolean is_moved =
        statefile_run(checkpoint->file,
                      "CREATE TEMP TABLE moves (old PRIMARY KEY, new UNIQUE);"
                      "INSERT OR IGNORE INTO moves SELECT pairs.pair, current_pairs.pair"
                      "  FROM pairs JOIN current_pairs USING (description)",
                      error);
    for (guint i = 0; is_moved && i < G_N_ELEMENTS(tables); i++)
        is_moved = renumber(checkpoint, tables[i], error);
    return is_moved;
}

static gboolean store_pairs(Checkpoint *checkpoint, CheckpointPurpose purpose, GError **error)
{
    g_autoptr(sqlite3_stmt) update = prepare(checkpoint, "UPDATE run SET tables = ?", NULL);
    bind_digest(update, 1, purpose.tables);
    return statefile_step(checkpoint->file, update, NULL, error) &&
           statefile_run(checkpoint->file,
                         "DELETE FROM pairs; INSERT INTO pairs SELECT * FROM current_pairs", error);
}

/* Records where the two databases are, or fails if the file already names other ones. */
static gboolean check_locations(Checkpoint *checkpoint, CheckpointPurpose purpose, GError **error)
{
    g_autoptr(sqlite3_stmt) insert = prepare(
        checkpoint, "INSERT INTO locations SELECT ?, ? WHERE NOT EXISTS (SELECT 1 FROM locations)",
        NULL);
    g_autoptr(sqlite3_stmt) select = prepare(
        checkpoint, "SELECT source, target FROM locations WHERE (source, target) <> (?, ?)", NULL);
    FOR_EACH_SIDE (side) {
        sqlite3_bind_text(insert, 1 + (int)side, purpose.locations[side], -1, SQLITE_STATIC);
        sqlite3_bind_text(select, 1 + (int)side, purpose.locations[side], -1, SQLITE_STATIC);
    }
    gboolean differs = FALSE;
    if (!statefile_step(checkpoint->file, insert, NULL, error) ||
        !statefile_step(checkpoint->file, select, &differs, error))
        return FALSE;
    if (!differs)
        return checkpoint_save(checkpoint, error);
    refuse(checkpoint, "it is for other databases", error);
    return error_set_detail(error, "its source is %s, and its target %s",
                            sqlite3_column_text(select, SOURCE),
                            sqlite3_column_text(select, TARGET));
}

static gboolean create(Checkpoint *checkpoint, CheckpointPurpose purpose, guint64 salt,
                       GError **error)
{
    g_autoptr(sqlite3_stmt) insert =
        prepare(checkpoint, "INSERT INTO run (tables, options, salt) VALUES (?, ?, ?)", NULL);
    bind_purpose(insert, purpose);
    sqlite3_bind_int64(insert, 3, (gint64)salt);
    return statefile_step(checkpoint->file, insert, NULL, error) &&
           list_current_pairs(checkpoint, purpose, error) &&
           store_pairs(checkpoint, purpose, error) && check_locations(checkpoint, purpose, error);
}

static gboolean is_from_first_release(Checkpoint *checkpoint)
{
    g_autoptr(sqlite3_stmt) select = prepare(checkpoint, "SELECT * FROM locations", NULL);
    return select == NULL;
}

/* Adapts a file from the first release to the way that the tables are paired now. A file that is
 * for another run is refused later, and then none of this is committed. */
static gboolean upgrade(Checkpoint *checkpoint, CheckpointPurpose purpose, GError **error)
{
    g_autoptr(GPtrArray) outdated = g_ptr_array_new();
    g_autofree char *before = purpose.describe_as_before(purpose.data, outdated);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, before, -1);
    g_autoptr(sqlite3_stmt) update =
        prepare(checkpoint, "UPDATE run SET tables = ? WHERE options = ? AND tables = ?", NULL);
    bind_purpose(update, purpose);
    sqlite3_bind_text(update, 3, digest, -1, SQLITE_STATIC);
    if (!statefile_step(checkpoint->file, update, NULL, error) ||
        !statefile_run(checkpoint->file, LATER_SCHEMA, error))
        return FALSE;
    for (guint i = 0; i < outdated->len; i++)
        if (!checkpoint_forget(checkpoint, outdated->pdata[i], error))
            return FALSE;
    return TRUE;
}

static gboolean resume(Checkpoint *checkpoint, CheckpointPurpose purpose, guint64 *salt,
                       GError **error)
{
    if (is_from_first_release(checkpoint) && !upgrade(checkpoint, purpose, error))
        return FALSE;
    g_autoptr(sqlite3_stmt) select =
        prepare(checkpoint, "SELECT tables = ?, options = ?, salt, started FROM run", NULL);
    gboolean has_row = FALSE;
    bind_purpose(select, purpose);
    if (!statefile_step(checkpoint->file, select, &has_row, error))
        return FALSE;
    if (!has_row)
        return refuse(checkpoint, "it is damaged", error);
    if (!sqlite3_column_int(select, 1))
        return refuse(checkpoint, "it was made with other options", error);
    gboolean has_same_tables = sqlite3_column_int(select, 0);
    g_autofree char *began = g_strdup((const char *)sqlite3_column_text(select, 3));
    *salt = (guint64)sqlite3_column_int64(select, 2) & G_MAXINT64;
    sqlite3_reset(select);
    if (!list_current_pairs(checkpoint, purpose, error) ||
        (!has_same_tables && !follow_changed_tables(checkpoint, error)) ||
        !store_pairs(checkpoint, purpose, error) || !check_locations(checkpoint, purpose, error))
        return FALSE;
    g_message("resuming the comparison that began at %s UTC%s", began,
              has_same_tables ? "" : "; new and altered tables start afresh");
    return TRUE;
}

Checkpoint *checkpoint_open(const char *path, CheckpointPurpose purpose, guint64 *salt,
                            GError **error)
{
    g_autoptr(Checkpoint) checkpoint = g_new0(Checkpoint, 1);
    gboolean is_new = FALSE;
    checkpoint->opened_at = g_get_real_time() / G_USEC_PER_SEC;
    g_mutex_init(&checkpoint->lock);

    g_autoptr(GError) failure = NULL;
    checkpoint->file = statefile_open(path, &FORMAT, TRUE, &is_new, &failure);
    if (failure) {
        if (error_is(failure, ERROR_USAGE))
            suggest_new_file(&failure);
        error_move(error, &failure);
        return NULL;
    }
    if (!(is_new ? create(checkpoint, purpose, *salt, error)
                 : resume(checkpoint, purpose, salt, error)))
        return NULL;
    checkpoint->add_candidate =
        prepare(checkpoint, "INSERT OR IGNORE INTO suspects VALUES (?, ?, ?)", NULL);
    return g_steal_pointer(&checkpoint);
}

void checkpoint_free(Checkpoint *checkpoint)
{
    sqlite3_finalize(checkpoint->add_candidate);
    g_clear_pointer(&checkpoint->file, statefile_free);
    g_mutex_clear(&checkpoint->lock);
    g_free(checkpoint);
}

static gboolean commit(Checkpoint *checkpoint, GError **error)
{
    checkpoint->saved_at = g_get_monotonic_time();
    return statefile_commit(checkpoint->file, error);
}

gboolean checkpoint_save(Checkpoint *checkpoint, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checkpoint->lock);
    return commit(checkpoint, error);
}

gboolean checkpoint_rewind(Checkpoint *checkpoint, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checkpoint->lock);
    return statefile_run(checkpoint->file,
                         "DELETE FROM bookmarks; DELETE FROM suspects; DELETE FROM searches;"
                         "DELETE FROM checked",
                         error) &&
           commit(checkpoint, error);
}

gboolean checkpoint_forget(Checkpoint *checkpoint, const TablePair *pair, GError **error)
{
    static const char *const statements[] = {
        "DELETE FROM bookmarks WHERE pair = ?", "DELETE FROM suspects WHERE pair = ?",
        "DELETE FROM searches WHERE pair = ?", "DELETE FROM checked WHERE pair = ?"};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checkpoint->lock);
    for (guint i = 0; i < G_N_ELEMENTS(statements); i++) {
        g_autoptr(sqlite3_stmt) delete = prepare(checkpoint, statements[i], pair);
        if (!statefile_step(checkpoint->file, delete, NULL, error))
            return FALSE;
    }
    return TRUE;
}

gboolean checkpoint_mark_checked(Checkpoint *checkpoint, const TablePair *pair, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checkpoint->lock);
    g_autoptr(sqlite3_stmt) insert =
        prepare(checkpoint, "INSERT OR IGNORE INTO checked VALUES (?)", pair);
    return statefile_step(checkpoint->file, insert, NULL, error);
}

gboolean checkpoint_has_advanced(const Checkpoint *checkpoint)
{
    return checkpoint->has_advanced;
}

gboolean checkpoint_get_resumption(Checkpoint *checkpoint, const TablePair *pair,
                                   Resumption *resumption, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checkpoint->lock);
    g_autoptr(sqlite3_stmt) select =
        prepare(checkpoint,
                "SELECT began, min(finished), min(finished) AND pair IN checked"
                "  FROM searches JOIN bookmarks USING (pair) WHERE pair = ?",
                pair);
    if (!statefile_step(checkpoint->file, select, NULL, error))
        return FALSE;
    *resumption = (Resumption){sqlite3_column_int64(select, 0), sqlite3_column_int(select, 1),
                               sqlite3_column_int(select, 2)};
    return TRUE;
}

gboolean checkpoint_remove(Checkpoint *checkpoint, GError **error)
{
    const char *path = statefile_path(checkpoint->file);
    return unlink(path) == 0 || errno == ENOENT ||
           error_set(error, ERROR_FILE, "cannot remove the checkpoint \"%s\": %s", path,
                     g_strerror(errno));
}

/* Resume points */

enum {
    AT_FINISHED = 2,
    AT_ROWS,
    AT_WIDTH,
    AT_BOUNDS,
    AT_DIGESTS,
    AT_RECIPE,
    AT_MODULUS
};

void resume_point_init(ResumePoint *resume_point)
{
    *resume_point = (ResumePoint){.bounds = g_ptr_array_new_with_free_func(row_free),
                                  .digests = g_string_new(NULL),
                                  .recipe = g_string_new(NULL)};
}

void resume_point_release(ResumePoint *resume_point)
{
    g_ptr_array_unref(resume_point->bounds);
    g_string_free(resume_point->digests, TRUE);
    g_string_free(resume_point->recipe, TRUE);
}

/* Unpacks the rows of `width` cells in a column of the result, and appends them to `rows`. Returns
 * FALSE if the bytes are not such rows. */
static gboolean read_rows(sqlite3_stmt *select, int column, guint width, GPtrArray *rows)
{
    const char *packed = sqlite3_column_blob(select, column);
    for (gsize left = (gsize)sqlite3_column_bytes(select, column); left > 0;) {
        gsize size = row_measure(packed, left, width);
        if (size == 0)
            return FALSE;
        g_ptr_array_add(rows, row_unpack(packed, size, width));
        packed += size;
        left -= size;
    }
    return TRUE;
}

static void read_text(sqlite3_stmt *select, int column, GString *text)
{
    const char *stored = (const char *)sqlite3_column_text(select, column);
    g_string_assign(text, stored ? stored : "");
}

gboolean checkpoint_get(Checkpoint *checkpoint, const TablePair *pair, Side side,
                        ResumePoint *resume_point, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checkpoint->lock);
    g_autoptr(sqlite3_stmt) select =
        prepare(checkpoint, "SELECT * FROM bookmarks WHERE pair = ? AND side = ?", pair);
    gboolean has_row = FALSE;
    sqlite3_bind_int(select, 2, (int)side);
    if (!statefile_step(checkpoint->file, select, &has_row, error))
        return FALSE;
    if (!has_row)
        return TRUE;
    resume_point->finished = sqlite3_column_int(select, AT_FINISHED);
    resume_point->rows = (guint64)sqlite3_column_int64(select, AT_ROWS);
    resume_point->modulus = sqlite3_column_int64(select, AT_MODULUS);
    read_text(select, AT_DIGESTS, resume_point->digests);
    read_text(select, AT_RECIPE, resume_point->recipe);
    return read_rows(select, AT_BOUNDS, (guint)sqlite3_column_int(select, AT_WIDTH),
                     resume_point->bounds) ||
           refuse(checkpoint, "it is damaged", error);
}

static gboolean put_side(Checkpoint *checkpoint, const TablePair *pair, Side side,
                         const ResumePoint *resume_point, GError **error)
{
    g_autoptr(GString) bounds = g_string_new(NULL);
    guint width = 0;
    for (guint i = 0; i < resume_point->bounds->len; i++) {
        const Row *bound = resume_point->bounds->pdata[i];
        g_string_append_len(bounds, bound->packed, (gssize)bound->size);
        width = bound->count;
    }
    g_autoptr(sqlite3_stmt) replace =
        prepare(checkpoint, "REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", pair);
    sqlite3_bind_int(replace, 2, (int)side);
    sqlite3_bind_int(replace, 1 + AT_FINISHED, resume_point->finished);
    sqlite3_bind_int64(replace, 1 + AT_ROWS, (gint64)resume_point->rows);
    sqlite3_bind_int(replace, 1 + AT_WIDTH, (int)width);
    scratch_bind_bytes(replace, 1 + AT_BOUNDS, bounds->str, bounds->len);
    sqlite3_bind_text(replace, 1 + AT_DIGESTS, resume_point->digests->str, -1, SQLITE_STATIC);
    sqlite3_bind_text(replace, 1 + AT_RECIPE, resume_point->recipe->str, -1, SQLITE_STATIC);
    sqlite3_bind_int64(replace, 1 + AT_MODULUS, resume_point->modulus);
    return statefile_step(checkpoint->file, replace, NULL, error);
}

gboolean checkpoint_put(Checkpoint *checkpoint, const TablePair *pair,
                        const ResumePoint *const points[SIDES], GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checkpoint->lock);
    g_autoptr(sqlite3_stmt) insert =
        prepare(checkpoint, "INSERT OR IGNORE INTO searches VALUES (?, ?)", pair);
    sqlite3_bind_int64(insert, 2, checkpoint->opened_at);
    if (!statefile_step(checkpoint->file, insert, NULL, error))
        return FALSE;
    checkpoint->has_advanced = TRUE;
    FOR_EACH_SIDE (side)
        if (points[side] && !put_side(checkpoint, pair, side, points[side], error))
            return FALSE;
    return g_get_monotonic_time() - checkpoint->saved_at < G_USEC_PER_SEC ||
           commit(checkpoint, error);
}

/* Candidate keys */

gboolean checkpoint_add_candidate(Checkpoint *checkpoint, const TablePair *pair,
                                  const Value *const keys[SIDES], GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checkpoint->lock);
    g_autoptr(GString) source = g_string_new(NULL);
    g_autoptr(GString) target = g_string_new(NULL);
    GString *const packed[SIDES] = {source, target};
    sqlite3_bind_int64(checkpoint->add_candidate, 1, pair->id);
    FOR_EACH_SIDE (side) {
        if (keys[side])
            row_pack(packed[side], keys[side], pair->key_count);
        scratch_bind_bytes(checkpoint->add_candidate, 2 + (int)side, packed[side]->str,
                           packed[side]->len);
    }
    return statefile_step(checkpoint->file, checkpoint->add_candidate, NULL, error);
}

gboolean checkpoint_list_candidates(Checkpoint *checkpoint, const TablePair *pair,
                                    CandidateFunc take, gpointer data, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checkpoint->lock);
    g_autoptr(sqlite3_stmt) select =
        prepare(checkpoint, "SELECT source_key, target_key FROM suspects WHERE pair = ?", pair);
    for (gboolean has_row = FALSE; statefile_step(checkpoint->file, select, &has_row, error);) {
        if (!has_row)
            return TRUE;
        g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
        const Value *keys[SIDES] = {NULL, NULL};
        gboolean is_valid = TRUE;
        FOR_EACH_SIDE (side) {
            guint before = rows->len;
            is_valid &= read_rows(select, (int)side, pair->key_count, rows);
            keys[side] = rows->len > before ? ((const Row *)rows->pdata[before])->cells : NULL;
        }
        if (!(is_valid && rows->len > 0 ? take(keys, data, error)
                                        : refuse(checkpoint, "it is damaged", error)))
            return FALSE;
    }
    return FALSE;
}
