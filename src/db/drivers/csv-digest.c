#include "db/drivers/csv-digest.h"

#include "model/digest.h"
#include "types/number.h"
#include "util/buffer.h"
#include "util/text.h"

#include <openssl/evp.h>

enum {
    FIRST_COLUMN = 2,     /* among the arguments */
    BLOCK_BYTES = 1 << 14 /* of text that is collected before it is hashed */
};

typedef struct {
    Digest digest;
    GString *salt;
    GString *text;
    EVP_MD_CTX *context;
    gboolean has_failed;
} Concatenation;

static void append_integer(GString *text, gint64 number)
{
    char digits[24];
    char *end = digits + sizeof digits;
    char *first = end;
    guint64 rest = number < 0 ? -(guint64)number : (guint64)number;
    do
        *--first = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (number < 0)
        *--first = '-';
    g_string_append_len(text, first, end - first);
}

/* Only an expression can put a number into a sized field, which then gets the number's text. */
static void append_field(GString *text, gboolean is_sized, sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER && !is_sized) {
        append_integer(text, sqlite3_value_int64(value));
        return;
    }
    if (type == SQLITE_NULL)
        return;
    g_autoptr(Buffer) spelled = type == SQLITE_FLOAT || type == SQLITE_BLOB ? buffer_take() : NULL;
    const char *bytes = type == SQLITE_FLOAT ? NULL : sqlite3_value_blob(value);
    if (type == SQLITE_FLOAT)
        number_normalize_double(sqlite3_value_double(value), spelled);
    else if (type == SQLITE_BLOB)
        text_append_hex(spelled, bytes, (gsize)sqlite3_value_bytes(value));
    gssize length = spelled ? (gssize)spelled->len : sqlite3_value_bytes(value);
    if (is_sized) {
        append_integer(text, length);
        g_string_append_c(text, ',');
    }
    g_string_append_len(text, spelled ? spelled->str : bytes, length);
}

static void hash_text(Concatenation *state)
{
    state->has_failed |= !EVP_DigestUpdate(state->context, state->text->str, state->text->len);
    g_string_truncate(state->text, 0);
}

static void add_row(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    Concatenation *state = sqlite3_aggregate_context(call, sizeof *state);
    if (!state) {
        sqlite3_result_error_nomem(call);
        return;
    }
    if (!state->text) {
        state->digest.segment = sqlite3_value_int64(arguments[0]);
        state->salt = g_string_new((const char *)sqlite3_value_text(arguments[1]));
        state->text = g_string_new(NULL);
        state->context = EVP_MD_CTX_new();
        state->has_failed = !EVP_DigestInit_ex(state->context, EVP_sha256(), NULL);
    }
    for (int i = FIRST_COLUMN; i + 1 < count; i += 2) {
        if (i > FIRST_COLUMN || state->digest.rows > 0)
            g_string_append_c(state->text, ',');
        append_field(state->text, sqlite3_value_int(arguments[i]), arguments[i + 1]);
    }
    state->digest.rows++;
    if (state->text->len >= BLOCK_BYTES)
        hash_text(state);
}

/* The hash of the text is hashed once more, in hex and after the salt. */
static void finish(sqlite3_context *call)
{
    Concatenation *state = sqlite3_aggregate_context(call, 0);
    if (!state || !state->text)
        return;
    guint64 hash[EVP_MAX_MD_SIZE / sizeof(guint64)] = {0};
    unsigned size = 0;
    hash_text(state);
    state->has_failed |= !EVP_DigestFinal_ex(state->context, (guchar *)hash, &size);
    text_append_hex(state->salt, (const char *)hash, size);
    state->has_failed |=
        !EVP_Digest(state->salt->str, state->salt->len, (guchar *)hash, NULL, EVP_sha256(), NULL);
    state->digest.sum = GUINT64_FROM_BE(hash[0]) >> 4;
    if (state->has_failed)
        sqlite3_result_error(call, "OpenSSL does not offer SHA-256", -1);
    else
        sqlite3_result_blob(call, &state->digest, sizeof state->digest, SQLITE_TRANSIENT);
    EVP_MD_CTX_free(state->context);
    g_string_free(state->text, TRUE);
    g_string_free(state->salt, TRUE);
}

int csv_digest_register(sqlite3 *database)
{
    return sqlite3_create_function(database, "tablemend_concatenated", -1,
                                   SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY, NULL,
                                   NULL, add_row, finish);
}
