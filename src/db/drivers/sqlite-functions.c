#include "db/drivers/sqlite-functions.h"

#include "db/drivers/sqlite-definitions.h"
#include "db/drivers/sqlite-page-scan.h"
#include "db/drivers/sqlite-transforms.h"
#include "model/digest.h"
#include "types/comparison.h"
#include "types/number.h"
#include "util/text.h"

#include <openssl/evp.h>
#include <string.h>
#include <xxhash.h>

enum {
    LARGEST_KEPT_BUFFER = 2 << 20
};

/* Buffers that one session's functions reuse from row to row. */
typedef struct {
    GString *out, *normalized;
    EVP_MD_CTX *context;
    EVP_MD *sha256; /* fetched on first use, because fetching is slow */
} Workspace;

static void workspace_free(void *data)
{
    Workspace *workspace = data;
    g_string_free(workspace->out, TRUE);
    g_string_free(workspace->normalized, TRUE);
    EVP_MD_CTX_free(workspace->context);
    EVP_MD_free(workspace->sha256);
    g_free(workspace);
}

/* Appends the storage class, then 8 bytes that are the number or the length, then the string. */
static void append_exact(sqlite3_value *value, GString *out)
{
    int type = sqlite3_value_type(value);
    const void *bytes = NULL;
    gsize length = 0;
    union {
        gint64 integer;
        double real;
    } head = {0};
    if (type == SQLITE_INTEGER) {
        head.integer = sqlite3_value_int64(value);
    } else if (type == SQLITE_FLOAT) {
        head.real = sqlite3_value_double(value);
    } else if (type != SQLITE_NULL) {
        bytes = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
        length = (gsize)sqlite3_value_bytes(value);
        head.integer = (gint64)length;
    }

    gsize start = out->len;
    gsize end = start + 1 + sizeof head + length;
    if (end < out->allocated_len)
        out->len = end; /* the usual case; saves a function call for each value */
    else
        g_string_set_size(out, end);
    out->str[start] = (char)type;
    memcpy(out->str + start + 1, &head, sizeof head);
    if (bytes)
        memcpy(out->str + start + 1 + sizeof head, bytes, length);
}

static void hash_function(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    Workspace *workspace = sqlite3_user_data(call);
    GString *out = workspace->out;
    out->len = 0;
    for (int i = 0; i < count; i++)
        append_exact(arguments[i], out);
    guint64 seed = (guint64)sqlite3_value_int64(arguments[0]);
    sqlite3_result_int64(call, (gint64)(XXH3_64bits_withSeed(out->str, out->len, seed) >> 1));
    if (out->len > LARGEST_KEPT_BUFFER) {
        g_string_free(out, TRUE);
        workspace->out = g_string_new(NULL);
    }
}

static Comparison comparison_named(const char *name)
{
    Comparison comparison = COMPARE_JSON;
    while (comparison > COMPARE_NONE && g_strcmp0(comparison_name(comparison), name) != 0)
        comparison--;
    return comparison;
}

/* Appends the value in the form that the other engines' dialects hash. Returns FALSE if its storage
 * class does not suit the comparison. */
static gboolean append_normalized(Workspace *workspace, Comparison comparison,
                                  sqlite3_value *argument)
{
    GString *normalized = workspace->normalized;
    int type = sqlite3_value_type(argument);
    if (comparison == COMPARE_EXACT) {
        append_exact(argument, normalized);
        return TRUE;
    }
    if (type == SQLITE_FLOAT) {
        number_normalize_double(sqlite3_value_double(argument), normalized);
        return comparison == COMPARE_NUMBER;
    }

    Value value = {.type = type == SQLITE_TEXT ? VALUE_TEXT : VALUE_INTEGER};
    value.type = type == SQLITE_BLOB ? VALUE_BLOB : value.type;
    value.data = type == SQLITE_BLOB ? sqlite3_value_blob(argument) : sqlite3_value_text(argument);
    value.length = (gsize)sqlite3_value_bytes(argument);
    if (comparison != COMPARE_BYTES)
        return comparison_normalize(comparison, FAMILY_ANY, &value, normalized);
    text_append_hex(normalized, value.data, value.length);
    return type != SQLITE_INTEGER;
}

static void frames_function(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    Workspace *workspace = sqlite3_user_data(call);
    GString *out = g_string_truncate(workspace->out, 0);
    for (int i = 0; i + 2 < count; i += 3) {
        Comparison comparison = comparison_named((const char *)sqlite3_value_text(arguments[i]));
        gboolean sized = sqlite3_value_int(arguments[i + 1]);
        gboolean is_null = sqlite3_value_type(arguments[i + 2]) == SQLITE_NULL;
        GString *normalized = g_string_truncate(workspace->normalized, 0);
        if (!is_null && !append_normalized(workspace, comparison, arguments[i + 2]))
            return;

        char length[24];
        if (sized && !is_null)
            g_string_append(
                out, sqlite3_snprintf(sizeof length, length, "%lld", (long long)normalized->len));
        g_string_append(out, sized ? ":" : "");
        g_string_append_len(out, normalized->str, (gssize)normalized->len);
        g_string_append(out, sized ? "" : ",");
    }
    sqlite3_result_blob64(call, out->str, out->len, SQLITE_TRANSIENT);
}

static void sha256_function(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    Workspace *workspace = sqlite3_user_data(call);
    if (!workspace->sha256)
        workspace->sha256 = EVP_MD_fetch(NULL, "sha256", NULL);

    int working =
        workspace->sha256 && EVP_DigestInit_ex(workspace->context, workspace->sha256, NULL);
    for (int i = 0; working && i < count; i++) {
        int type = sqlite3_value_type(arguments[i]);
        if (type == SQLITE_NULL)
            return;
        const void *bytes = type == SQLITE_BLOB ? sqlite3_value_blob(arguments[i])
                                                : sqlite3_value_text(arguments[i]);
        working =
            EVP_DigestUpdate(workspace->context, bytes, (gsize)sqlite3_value_bytes(arguments[i]));
    }
    guint64 digest[EVP_MAX_MD_SIZE / sizeof(guint64)];
    if (working && EVP_DigestFinal_ex(workspace->context, (unsigned char *)digest, NULL))
        sqlite3_result_int64(call, (gint64)(GUINT64_FROM_BE(digest[0]) >> 4));
    else
        sqlite3_result_error(call, "OpenSSL does not offer SHA-256", -1);
}

/* The aggregate */

/* The state of tablemend_sums(). Key ranges arrive in ascending order, so the hash table is built
 * only once a segment arrives out of order. */
typedef struct {
    GArray *digests;
    guint latest;
    GHashTable *by_segment; /* segment -> its position in `digests`, plus 1; or NULL */
} Sums;

static void index_digest(Sums *sums, guint position)
{
    const Digest *digest = &g_array_index(sums->digests, Digest, position);
    g_hash_table_insert(sums->by_segment, g_memdup2(&digest->segment, sizeof digest->segment),
                        GUINT_TO_POINTER(position + 1));
}

static guint find_or_add_digest(Sums *sums, gint64 segment)
{
    guint count = sums->digests->len;
    if (!sums->by_segment && count > 0 &&
        segment < g_array_index(sums->digests, Digest, count - 1).segment) {
        sums->by_segment = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
        for (guint i = 0; i < count; i++)
            index_digest(sums, i);
    }
    guint found =
        sums->by_segment ? GPOINTER_TO_UINT(g_hash_table_lookup(sums->by_segment, &segment)) : 0;
    if (found)
        return found - 1;
    g_array_append_vals(sums->digests, &(Digest){.segment = segment}, 1);
    if (sums->by_segment)
        index_digest(sums, count);
    return count;
}

static void sums_step(sqlite3_context *call, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
    Sums *sums = sqlite3_aggregate_context(call, sizeof *sums);
    if (!sums) {
        sqlite3_result_error_nomem(call);
        return;
    }
    gint64 segment = sqlite3_value_int64(arguments[0]);
    if (!sums->digests)
        sums->digests = g_array_new(FALSE, FALSE, sizeof(Digest));
    if (sums->digests->len == 0 ||
        g_array_index(sums->digests, Digest, sums->latest).segment != segment)
        sums->latest = find_or_add_digest(sums, segment);
    Digest *digest = &g_array_index(sums->digests, Digest, sums->latest);
    digest->rows++;
    digest->sum += (guint64)sqlite3_value_int64(arguments[1]);
}

static void sums_final(sqlite3_context *call)
{
    Sums *sums = sqlite3_aggregate_context(call, 0);
    if (!sums || !sums->digests)
        return;
    gsize size = sums->digests->len * sizeof(Digest);
    g_clear_pointer(&sums->by_segment, g_hash_table_unref);
    sqlite3_result_blob64(call, g_array_free(sums->digests, FALSE), size, g_free);
}

/* Returns the change counter in the file's header, or 0 in WAL mode, where commits do not update
 * it. The file is read through SQLite's own descriptor, because closing another would release this
 * process's POSIX locks. */
static void commits_function(sqlite3_context *call, G_GNUC_UNUSED int count,
                             G_GNUC_UNUSED sqlite3_value **arguments)
{
    enum {
        AT_FORMAT = 18,
        AT_COUNTER = 24,
        FORMAT_JOURNAL = 1
    };
    sqlite3_file *file = NULL;
    guint8 format = 0;
    guint32 counter = 0;
    sqlite3_file_control(sqlite3_context_db_handle(call), "main", SQLITE_FCNTL_FILE_POINTER, &file);
    gboolean is_read =
        file && file->pMethods && file->pMethods->xRead(file, &format, 1, AT_FORMAT) == SQLITE_OK &&
        file->pMethods->xRead(file, &counter, sizeof counter, AT_COUNTER) == SQLITE_OK;
    sqlite3_result_int64(call, is_read && format == FORMAT_JOURNAL ? GUINT32_FROM_BE(counter) : 0);
}

/* SQLite treats any surrogate and the unit after it as a pair, so two different malformed texts
 * could convert to the same UTF-8. */
static void unicode_function(sqlite3_context *call, G_GNUC_UNUSED int count,
                             sqlite3_value **arguments)
{
    gboolean is_text = sqlite3_value_type(arguments[0]) == SQLITE_TEXT;
    const gunichar2 *units = is_text ? sqlite3_value_text16(arguments[0]) : NULL;
    gsize length = units ? (gsize)sqlite3_value_bytes16(arguments[0]) / sizeof *units : 0;
    for (gsize i = 0; i + 1 < length; i++) {
        if ((units[i] & 0xf800) != 0xd800)
            continue;
        if (units[i] >= 0xdc00 || (units[++i] & 0xfc00) != 0xdc00) {
            sqlite3_result_error(call, "a text is not valid UTF-16, and cannot be read exactly",
                                 -1);
            return;
        }
    }
    sqlite3_result_value(call, arguments[0]);
}

int sqlite_functions_register(sqlite3 *session)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;
    Workspace *workspace = g_new0(Workspace, 1);
    workspace->out = g_string_new(NULL);
    workspace->normalized = g_string_new(NULL);
    workspace->context = EVP_MD_CTX_new();

    /* The first function owns the workspace. */
    return sqlite3_create_function_v2(session, "tablemend_hash", -1, flags, workspace,
                                      hash_function, NULL, NULL, workspace_free) ||
           sqlite3_create_function(session, "tablemend_frames", -1, flags, workspace,
                                   frames_function, NULL, NULL) ||
           sqlite3_create_function(session, "tablemend_sha256", -1, flags, workspace,
                                   sha256_function, NULL, NULL) ||
           sqlite3_create_function(session, "tablemend_commits", 0, flags & ~SQLITE_DETERMINISTIC,
                                   NULL, commits_function, NULL, NULL) ||
           sqlite3_create_function(session, "tablemend_unicode", 1, flags, NULL, unicode_function,
                                   NULL, NULL) ||
           sqlite_page_scan_register(session) || sqlite_definitions_register(session) ||
           sqlite_transforms_register(session) ||
           sqlite3_create_function(session, "tablemend_sums", 2, flags, NULL, NULL, sums_step,
                                   sums_final);
}
