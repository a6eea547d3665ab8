#include "csv/respell.h"

#include "sql/literal.h"
#include "util/error.h"
#include "util/text.h"

enum {
    BATCH_BYTES = 1 << 20
};

/* The cells of "file-values". */
enum {
    CELL_TEXT,
    CELL_ROWID,
    CELL_LINE
};

typedef struct {
    Connection *file, *other;
    const Table *table;
    const CsvColumn *column;
    GPtrArray *rows; /* the next Rows of "file-values" */
    gsize bytes;
} Batch;

static const Value *cells_at(const Batch *batch, guint index)
{
    return ((const Row *)batch->rows->pdata[index])->cells;
}

/* The rows that do not fit are read again for the next batch. */
static gboolean keep_row(Value *cells, guint count, gpointer data, GError **error)
{
    Batch *batch = data;
    if (batch->bytes >= BATCH_BYTES)
        return TRUE;
    batch->bytes += cells[CELL_TEXT].length;
    return driver_keep_row(cells, count, batch->rows, error);
}

static gboolean read_next(Batch *batch, GError **error)
{
    guint count = batch->rows->len;
    g_autofree char *sql = dialect_expand(
        connection_dialect(batch->file), "file-values", (Subject){batch->table, batch->column->own},
        "after", count > 0 ? cells_at(batch, count - 1)[CELL_ROWID].data : NULL, NULL);
    g_ptr_array_set_size(batch->rows, 0);
    batch->bytes = 0;
    return connection_query(batch->file, sql, keep_row, batch, error);
}

/* Returns a Row with the server's text for each of the first `count` values, or NULL on error. */
static GPtrArray *parse(const Batch *batch, guint count, GError **error)
{
    const Dialect *dialect = connection_dialect(batch->other);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < count; i++)
        literal_append(dialect, NULL, &cells_at(batch, i)[CELL_TEXT], text_separate(list, ", "));
    g_autofree char *sql = dialect_expand(
        dialect, "parse-values", ABOUT_COLUMN(batch->column->other), "list", list->str, NULL);
    return connection_query_rows(batch->other, sql, error);
}

/* Finds the first value that the server rejects, by bisection. If it also fails without any value,
 * the `error` has another cause, and is kept. */
static gboolean blame_line(const Batch *batch, GError **error)
{
    guint low = 0;
    guint high = batch->rows->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        g_autoptr(GPtrArray) parsed = parse(batch, middle, NULL);
        if (parsed)
            low = middle + 1;
        else
            high = middle;
    }
    if (high == 0 || error_is(*error, ERROR_INTERRUPTED) || error_is(*error, ERROR_CONNECTION))
        return FALSE;
    return error_prefix(error, "line %s, column \"%s\"", cells_at(batch, high - 1)[CELL_LINE].data,
                        batch->column->own->name);
}

static gboolean respell_batch(const Batch *batch, GError **error)
{
    GError *failure = NULL;
    g_autoptr(GPtrArray) parsed = parse(batch, batch->rows->len, &failure);
    if (!parsed)
        return blame_line(batch, &failure) || error_move(error, &failure);
    g_autoptr(GString) changes = g_string_new(NULL);
    for (guint i = 0; i < MIN(parsed->len, batch->rows->len); i++) {
        const Value *cells = cells_at(batch, i);
        Value change[] = {((const Row *)parsed->pdata[i])->cells[0], cells[CELL_ROWID]};
        change[0].type = VALUE_TEXT;
        if (!value_identical(&change[0], &cells[CELL_TEXT]))
            row_pack(changes, change, G_N_ELEMENTS(change));
    }
    g_autofree char *sql = dialect_expand(connection_dialect(batch->file), "file-respell",
                                          (Subject){batch->table, batch->column->own}, NULL);
    return changes->len == 0 ||
           connection_run(batch->file, &(Request){.sql = sql, .lines = changes}, error) ||
           error_prefix(error, "column \"%s\" may have one key in two spellings",
                        batch->column->own->name);
}

/* The real values of a masked column must not reach the other server. */
static gboolean is_respelled(const CsvColumn *column, const Dialect *dialect)
{
    const char *types = dialect_get(dialect, "parsed-types");
    return types && column->other && !column->is_secret &&
           g_regex_match_simple(types, column->other->type, G_REGEX_RAW, 0);
}

gboolean csv_respell(Connection *file, const Table *table, const CsvColumns *columns,
                     Connection *other, GError **error)
{
    for (guint i = 0; i < columns->all->len; i++) {
        g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
        Batch batch = {file, other, table, csv_column_at(columns, i), rows, 0};
        if (!is_respelled(batch.column, connection_dialect(other)))
            continue;
        do {
            if (!read_next(&batch, error) || (rows->len > 0 && !respell_batch(&batch, error)))
                return FALSE;
        } while (rows->len > 0);
    }
    return TRUE;
}
