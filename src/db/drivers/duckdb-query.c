#include "db/drivers/duckdb-query.h"

#include "types/number.h"
#include "util/text.h"

#include <string.h>

enum {
    WAIT_MICROSECONDS = 200
};

/* A message has the form "Kind Error: cause". Its further lines quote the statement. */
static gboolean fail(const char *message, GError **error)
{
    static const struct {
        const char *start;
        ErrorCode code;
    } kinds[] = {
        {"Constraint Error", ERROR_CONSTRAINT},
        {"Conversion Error", ERROR_CONSTRAINT},
        {"Out of Range Error", ERROR_CONSTRAINT},
        {"TransactionContext Error: Conflict", ERROR_CONTENTION},
        {"FATAL Error", ERROR_CONNECTION},
    };
    ErrorCode code = ERROR_QUERY;
    message = message ? message : "the statement failed";
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(message, kinds[i].start))
            code = kinds[i].code;
    const char *cause = strstr(message, " Error: ");
    cause = cause ? cause + strlen(" Error: ") : message;
    return error_set(error, code, "%.*s", (int)strcspn(cause, "\n"), cause);
}

/* Rows */

/* One column of the current chunk, with a reusable buffer for its cell. */
typedef struct {
    DuckdbType type;
    const void *data;
    const guint64 *validity;
    GString *copy;
} ResultColumn;

static void result_column_clear(gpointer column)
{
    g_string_free(((ResultColumn *)column)->copy, TRUE);
}

static void append_integer(gint64 integer, GString *out)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, integer);
    g_string_append(out, digits);
}

/* Returns FALSE for a type that the templates never produce. */
static gboolean read_cell(const ResultColumn *column, guint64 row, Value *cell)
{
    GString *copy = g_string_truncate(column->copy, 0);
    ValueType type = VALUE_TEXT;
    if (column->type == DUCKDB_NULL || duckdb_is_null(column->validity, row)) {
        type = VALUE_NULL;
    } else if (column->type == DUCKDB_VARCHAR || column->type == DUCKDB_BLOB) {
        const DuckdbString *string = (const DuckdbString *)column->data + row;
        text_assign(copy, duckdb_string_bytes(string), string->inlined.length);
        type = column->type == DUCKDB_BLOB ? VALUE_BLOB : VALUE_TEXT;
    } else if (column->type == DUCKDB_INTEGER) {
        append_integer(((const gint32 *)column->data)[row], copy);
    } else if (column->type == DUCKDB_BIGINT) {
        append_integer(((const gint64 *)column->data)[row], copy);
    } else if (column->type == DUCKDB_DOUBLE) {
        number_spell_double(((const double *)column->data)[row], copy);
    } else {
        return FALSE;
    }
    *cell = (Value){type, copy->len, copy->str};
    return TRUE;
}

static gboolean deliver_chunk(DuckdbChunk *chunk, GArray *all, const Request *request,
                              GError **error)
{
    ResultColumn *columns = (ResultColumn *)all->data;
    g_autofree Value *cells = g_new(Value, all->len);
    for (guint i = 0; i < all->len; i++) {
        DuckdbVector *vector = duckdb->data_chunk_get_vector(chunk, i);
        columns[i].data = duckdb->vector_get_data(vector);
        columns[i].validity = duckdb->vector_get_validity(vector);
    }
    for (guint64 row = 0, rows = duckdb->data_chunk_get_size(chunk); row < rows; row++) {
        for (guint i = 0; i < all->len; i++)
            if (!read_cell(&columns[i], row, &cells[i]))
                return error_set(error, ERROR_QUERY, "a value is neither a string nor a number");
        if (!request->on_row(cells, all->len, request->data, error))
            return FALSE;
    }
    return TRUE;
}

/* The chunks also end when the query fails, so the result is asked afterwards. */
static gboolean deliver_rows(DuckdbResult *result, const Request *request, GError **error)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(ResultColumn));
    g_array_set_clear_func(columns, result_column_clear);
    for (guint64 i = 0; i < duckdb->column_count(result); i++) {
        ResultColumn column = {.type = duckdb->column_type(result, i), .copy = g_string_new(NULL)};
        g_array_append_val(columns, column);
    }
    for (DuckdbChunk *chunk = NULL; (chunk = duckdb->fetch_chunk(*result));) {
        gboolean delivered = !request->on_row || deliver_chunk(chunk, columns, request, error);
        duckdb->destroy_data_chunk(&chunk);
        if (!delivered)
            return FALSE;
    }
    return !duckdb->result_error(result) || fail(duckdb->result_error(result), error);
}

/* Statements */

/* Works on the statement until its first rows are ready. Left to itself, DuckDB would keep this
 * thread's core busy even while it only waits for the other threads. */
static gboolean execute(DuckdbPrepared *prepared, DuckdbResult *result, GError **error)
{
    DuckdbPending *pending = NULL;
    DuckdbProgress progress =
        duckdb->pending_prepared_streaming(prepared, &pending) == DUCKDB_SUCCESS ? DUCKDB_NOT_READY
                                                                                 : DUCKDB_FAILED;
    while (progress != DUCKDB_READY && progress != DUCKDB_FAILED) {
        if (progress == DUCKDB_NO_TASKS)
            g_usleep(WAIT_MICROSECONDS);
        progress = duckdb->pending_execute_task(pending);
    }
    gboolean succeeded = progress == DUCKDB_FAILED
                             ? fail(duckdb->pending_error(pending), error)
                             : duckdb->execute_pending(pending, result) == DUCKDB_SUCCESS ||
                                   fail(duckdb->result_error(result), error);
    duckdb->destroy_pending(&pending);
    return succeeded;
}

static gboolean run_prepared(DuckdbPrepared *prepared, const Request *request, GError **error)
{
    DuckdbResult result = {0};
    guint64 affected = 0;
    gboolean succeeded = execute(prepared, &result, error);
    if (succeeded && duckdb->result_return_type(result) == DUCKDB_RETURNS_ROWS)
        succeeded = deliver_rows(&result, request, error);
    else if (succeeded)
        affected = duckdb->rows_changed(&result);
    duckdb->destroy_result(&result);
    if (succeeded && request->affected)
        g_array_append_val(request->affected, affected);
    return succeeded;
}

gboolean duckdb_query_run(DuckdbConnection *connection, const Request *request, GError **error)
{
    DuckdbStatements *statements = NULL;
    guint64 count = duckdb->extract_statements(connection, request->sql, &statements);
    const char *message = count == 0 ? duckdb->extract_statements_error(statements) : NULL;
    gboolean succeeded = !message || fail(message, error);
    if (count > 1 && !request->several)
        succeeded = error_set(error, ERROR_QUERY, "a query may have only one statement");
    for (guint64 i = 0; succeeded && i < count; i++) {
        DuckdbPrepared *prepared = NULL;
        int status = duckdb->prepare_extracted_statement(connection, statements, i, &prepared);
        succeeded = status == DUCKDB_SUCCESS ? run_prepared(prepared, request, error)
                                             : fail(duckdb->prepare_error(prepared), error);
        duckdb->destroy_prepare(&prepared);
    }
    duckdb->destroy_extracted(&statements);
    return succeeded;
}

gboolean duckdb_query_take(DuckdbConnection *connection, char *sql, GPtrArray *rows, GError **error)
{
    Request request = {
        .sql = sql, .several = TRUE, .on_row = rows ? driver_keep_row : NULL, .data = rows};
    gboolean succeeded = duckdb_query_run(connection, &request, error);
    g_free(sql);
    return succeeded;
}
