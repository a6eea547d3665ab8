#include "db/drivers/duckdb-functions.h"

#include "types/zone.h"
#include "util/error.h"
#include "util/text.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

typedef struct {
    const char *bytes;
    gsize length;
} Text;

typedef struct {
    const DuckdbString *strings;
    const guint64 *validity;
} Argument;

static Argument read_argument(DuckdbChunk *input, guint position)
{
    DuckdbVector *vector = duckdb->data_chunk_get_vector(input, position);
    return (Argument){duckdb->vector_get_data(vector), duckdb->vector_get_validity(vector)};
}

static Text text_at(Argument argument, guint64 row)
{
    const DuckdbString *string = &argument.strings[row];
    return duckdb_is_null(argument.validity, row)
               ? (Text){"", 0}
               : (Text){duckdb_string_bytes(string), string->inlined.length};
}

/* Hashes */

/* The context has been given its algorithm once, because finding that is slow. */
static gboolean hash(EVP_MD_CTX *context, Text salt, Text text, guchar *digest)
{
    return EVP_DigestInit_ex(context, NULL, NULL) &&
           EVP_DigestUpdate(context, salt.bytes, salt.length) &&
           EVP_DigestUpdate(context, text.bytes, text.length) &&
           EVP_DigestFinal_ex(context, digest, NULL);
}

static void hash_rows(DuckdbCall *call, DuckdbChunk *input, DuckdbVector *output, gboolean is_twice)
{
    Argument salts = read_argument(input, 0);
    Argument texts = read_argument(input, 1);
    guint64 *results = duckdb->vector_get_data(output);
    g_autoptr(GString) hex = g_string_new(NULL);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    gboolean hashed = context && EVP_DigestInit_ex(context, EVP_sha256(), NULL);
    for (guint64 row = 0, rows = duckdb->data_chunk_get_size(input); hashed && row < rows; row++) {
        guchar digest[SHA256_DIGEST_LENGTH] = {0};
        Text text = text_at(texts, row);
        if (is_twice) {
            hashed = hash(context, (Text){"", 0}, text, digest);
            text_append_hex(g_string_truncate(hex, 0), (const char *)digest, sizeof digest);
            text = (Text){hex->str, hex->len};
        }
        hashed = hashed && hash(context, text_at(salts, row), text, digest);
        memcpy(&results[row], digest, sizeof *results);
        results[row] = GUINT64_FROM_BE(results[row]) >> 4;
    }
    EVP_MD_CTX_free(context);
    if (!hashed)
        duckdb->scalar_function_set_error(call, "cannot compute SHA-256");
}

static void hash_once(DuckdbCall *call, DuckdbChunk *input, DuckdbVector *output)
{
    hash_rows(call, input, output, FALSE);
}

static void hash_twice(DuckdbCall *call, DuckdbChunk *input, DuckdbVector *output)
{
    hash_rows(call, input, output, TRUE);
}

/* Time zones */

static char *copy_constant(DuckdbChunk *input, guint position)
{
    Text text = text_at(read_argument(input, position), 0);
    return g_strndup(text.bytes, text.length);
}

static void find_shifts(DuckdbCall *call, DuckdbChunk *input, DuckdbVector *output)
{
    guint64 rows = duckdb->data_chunk_get_size(input);
    if (rows == 0)
        return;
    g_autofree char *from = copy_constant(input, 0);
    g_autofree char *to = copy_constant(input, 1);
    if (!zone_exists(from) || !zone_exists(to)) {
        duckdb->scalar_function_set_error(call, "unknown time zone");
        return;
    }
    const GArray *periods = zone_periods(from, to);
    DuckdbVector *vector = duckdb->data_chunk_get_vector(input, 2);
    const gint64 *times = duckdb->vector_get_data(vector);
    const guint64 *validity = duckdb->vector_get_validity(vector);
    gint64 *shifts = duckdb->vector_get_data(output);
    for (guint64 row = 0; row < rows; row++)
        shifts[row] = duckdb_is_null(validity, row) ? 0 : zone_find_shift(periods, times[row]);
}

/* Registration */

/* Each function takes two texts, and with `takes_number` then a BIGINT. */
static gboolean add_function(DuckdbConnection *connection, const char *name, DuckdbCallback body,
                             gboolean takes_number)
{
    DuckdbFunction *function = duckdb->create_scalar_function();
    DuckdbLogicalType *text = duckdb->create_logical_type(DUCKDB_VARCHAR);
    DuckdbLogicalType *number = duckdb->create_logical_type(DUCKDB_BIGINT);
    duckdb->scalar_function_set_name(function, name);
    duckdb->scalar_function_add_parameter(function, text);
    duckdb->scalar_function_add_parameter(function, text);
    if (takes_number)
        duckdb->scalar_function_add_parameter(function, number);
    duckdb->scalar_function_set_return_type(function, number);
    duckdb->scalar_function_set_function(function, body);
    int status = duckdb->register_scalar_function(connection, function);
    duckdb->destroy_logical_type(&number);
    duckdb->destroy_logical_type(&text);
    duckdb->destroy_scalar_function(&function);
    return status == DUCKDB_SUCCESS;
}

gboolean duckdb_functions_register(DuckdbConnection *connection, GError **error)
{
    return (add_function(connection, "tablemend_sha256", hash_once, FALSE) &&
            add_function(connection, "tablemend_concatenated", hash_twice, FALSE) &&
            add_function(connection, "tablemend_zone_shift", find_shifts, TRUE)) ||
           error_set(error, ERROR_CONNECTION, "DuckDB refused tablemend's functions");
}
