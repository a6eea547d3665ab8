#include "db/sqlite-stored.h"

#include "db/sqlite-pages.h"
#include "model/digest.h"

#include <stdlib.h>
#include <xxhash.h>

/* The arguments */
enum {
    ROOT,
    FIRST,
    LAST,
    SIZE,
    SEED,
    WITH_ROWID,
    BUCKETS
};

enum {
    MOST_BUCKETS = 1 << 20,
    MOST_WAITING = 256
};

typedef struct {
    gint64 size;
    guint64 seed;
    gboolean with_rowid;
    GArray *digests;

    guint64 waiting[MOST_WAITING]; /* hashes that are not yet in their buckets */
    guint waiting_count;

    guint8 *is_listed; /* by bucket */
    GString *rowids;
} Harvest;

static Harvest harvest_for(int count, sqlite3_value **arguments)
{
    gboolean by_bucket = count > WITH_ROWID;
    gint64 size = sqlite3_value_int64(arguments[SIZE]);
    return (Harvest){
        .size = CLAMP(size, 1, by_bucket ? MOST_BUCKETS : G_MAXINT64),
        .seed = (guint64)sqlite3_value_int64(arguments[SEED]),
        .with_rowid = !by_bucket || sqlite3_value_int(arguments[WITH_ROWID]),
        .digests = g_array_new(FALSE, TRUE, sizeof(Digest)),
        .rowids = g_string_new(NULL),
    };
}

static void harvest_release(Harvest *harvest)
{
    g_array_unref(harvest->digests);
    g_free(harvest->is_listed);
    g_string_free(harvest->rowids, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Harvest, harvest_release)

/* The file is read through SQLite's own descriptor, as to close another would drop the locks. */
static gboolean gather(sqlite3_context *call, sqlite3_value **arguments,
                       void (*on_row)(gint64, guint64, gpointer), Harvest *harvest)
{
    sqlite3 *session = sqlite3_context_db_handle(call);
    PageWalk walk = {
        .root = (guint32)sqlite3_value_int64(arguments[ROOT]),
        .first = sqlite3_value_int64(arguments[FIRST]),
        .last = sqlite3_value_int64(arguments[LAST]),
        .seed = harvest->seed,
        .on_row = on_row,
        .data = harvest,
    };
    sqlite3_file_control(session, "main", SQLITE_FCNTL_FILE_POINTER, &walk.file);
    if (sqlite3_value_type(arguments[ROOT]) == SQLITE_NULL || !walk.file || !walk.file->pMethods ||
        sqlite3_txn_state(session, "main") != SQLITE_TXN_READ) {
        sqlite3_result_error(
            call, "the table was dropped or WAL was turned on; run the command again", -1);
        return FALSE;
    }
    int status = sqlite_pages_walk(&walk);
    if (status != SQLITE_OK)
        sqlite3_result_error_code(call, status);
    return status == SQLITE_OK;
}

static guint64 hash_row(const Harvest *harvest, gint64 rowid, guint64 record)
{
    const guint64 parts[] = {(guint64)rowid, record};
    return harvest->with_rowid ? XXH3_64bits_withSeed(parts, sizeof parts, harvest->seed) : record;
}

static void give_digests(sqlite3_context *call, GArray *digests)
{
    gsize count = 0;
    if (digests->len == 0)
        return;
    gpointer packed = g_array_steal(digests, &count);
    sqlite3_result_blob64(call, packed, count * sizeof(Digest), g_free);
}

/* Ranges */

static void add_to_range(gint64 rowid, guint64 record, gpointer data)
{
    Harvest *harvest = data;
    GArray *digests = harvest->digests;
    gint64 segment = rowid / harvest->size;
    if (digests->len == 0 || g_array_index(digests, Digest, digests->len - 1).segment != segment)
        g_array_append_vals(digests, &(Digest){.segment = segment}, 1);
    Digest *digest = &g_array_index(digests, Digest, digests->len - 1);
    digest->rows++;
    digest->sum += hash_row(harvest, rowid, record);
}

static void sums_function(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    g_auto(Harvest) harvest = harvest_for(count, arguments);
    if (gather(call, arguments, add_to_range, &harvest))
        give_digests(call, harvest.digests);
}

/* Buckets */

/* Buckets are seldom in the processor's cache. In a short loop, it fetches many at once. */
static void add_waiting(Harvest *harvest)
{
    for (guint i = 0; i < harvest->waiting_count; i++) {
        guint64 hash = harvest->waiting[i];
        Digest *digest = &g_array_index(harvest->digests, Digest, hash % (guint64)harvest->size);
        digest->rows++;
        digest->sum += hash;
    }
    harvest->waiting_count = 0;
}

static void add_to_bucket(gint64 rowid, guint64 record, gpointer data)
{
    Harvest *harvest = data;
    harvest->waiting[harvest->waiting_count++] = hash_row(harvest, rowid, record);
    if (harvest->waiting_count == MOST_WAITING)
        add_waiting(harvest);
}

static void buckets_function(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    g_auto(Harvest) harvest = harvest_for(count, arguments);
    GArray *digests = g_array_set_size(harvest.digests, (guint)harvest.size);
    if (!gather(call, arguments, add_to_bucket, &harvest))
        return;
    add_waiting(&harvest);
    guint kept = 0;
    for (guint bucket = 0; bucket < digests->len; bucket++) {
        Digest digest = g_array_index(digests, Digest, bucket);
        if (digest.rows > 0)
            g_array_index(digests, Digest, kept++) = (Digest){bucket, digest.rows, digest.sum};
    }
    give_digests(call, g_array_set_size(digests, kept));
}

static void list_rowid(gint64 rowid, guint64 record, gpointer data)
{
    Harvest *harvest = data;
    if (harvest->is_listed[hash_row(harvest, rowid, record) % (guint64)harvest->size])
        g_string_append_printf(harvest->rowids, "%s%" G_GINT64_FORMAT,
                               harvest->rowids->len > 1 ? "," : "", rowid);
}

static void rowids_function(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    g_auto(Harvest) harvest = harvest_for(count, arguments);
    harvest.is_listed = g_malloc0((gsize)harvest.size);
    for (char *at = (char *)sqlite3_value_text(arguments[BUCKETS]); at && g_ascii_isdigit(*at);
         at += *at == ',')
        harvest.is_listed[strtoull(at, &at, 10) % (guint64)harvest.size] = TRUE;

    g_string_append_c(harvest.rowids, '[');
    if (gather(call, arguments, list_rowid, &harvest))
        sqlite3_result_text(call, g_string_append_c(harvest.rowids, ']')->str, -1,
                            SQLITE_TRANSIENT);
}

int sqlite_stored_register(sqlite3 *session)
{
    const int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
    return sqlite3_create_function(session, "tablemend_stored_sums", SEED + 1, flags, NULL,
                                   sums_function, NULL, NULL) ||
           sqlite3_create_function(session, "tablemend_stored_buckets", WITH_ROWID + 1, flags, NULL,
                                   buckets_function, NULL, NULL) ||
           sqlite3_create_function(session, "tablemend_stored_rowids", BUCKETS + 1, flags, NULL,
                                   rowids_function, NULL, NULL);
}
