#include "csv/load.h"

#include "csv/header.h"
#include "csv/input.h"
#include "csv/parquet-copy.h"
#include "csv/respell.h"
#include "csv/store.h"
#include "csv/values.h"
#include "db/csv-endpoint.h"
#include "util/error.h"
#include "util/text.h"

#include <string.h>

typedef struct {
    Connection *connection;
    const Table *table;
    const CsvExpectation *expectation;
    CsvFormat format;
    GString *text; /* the latest block of the file */
    CsvHeader header;

    /* These are set once the header has been parsed. */
    GPtrArray *names; /* as the header spells them */
    CsvColumns columns;
    CsvValues *values;
    CsvStore *store;
    Value *cells;
} Loader;

static void loader_release(Loader *loader)
{
    g_free(loader->cells);
    g_clear_pointer(&loader->store, csv_store_free);
    g_clear_pointer(&loader->values, csv_values_free);
    csv_columns_release(&loader->columns);
    g_ptr_array_unref(loader->names);
    g_string_free(loader->text, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loader, loader_release)

/* The header */

/* A title may be padded with separators, but then has only one value, and that is text. */
static gboolean looks_like_row(const Loader *loader, const GPtrArray *texts)
{
    if (texts->len != loader->names->len)
        return FALSE;
    g_autofree CsvField *fields = g_new(CsvField, texts->len);
    guint weight = 0;
    for (guint i = 0; i < texts->len; i++) {
        const Column *column = csv_column_at(&loader->columns, i)->own;
        fields[i] = (CsvField){texts->pdata[i], strlen(texts->pdata[i]), TRUE};
        if (fields[i].length > 0)
            weight += column && family_is_text(column->family) && texts->len > 1 ? 1 : 2;
    }
    CsvExpectation lenient = *loader->expectation;
    lenient.for_repair = FALSE;
    g_autoptr(CsvValues) values =
        csv_values_new(&loader->columns, &loader->format, loader->header.syntax, &lenient);
    return weight > 1 &&
           csv_values_read(values, &(CsvRecord){.fields = fields, .count = texts->len},
                           loader->cells, NULL);
}

/* sort(1) moves the header in among the rows. Those above it must not be skipped as a title. */
static gboolean check_title(const Loader *loader, GError **error)
{
    const char *next = loader->text->str;
    const char *end = next + loader->header.offset;
    for (guint line = 1; next < end && !loader->format.header_line; line++) {
        const char *start = next;
        g_autoptr(GPtrArray) texts =
            csv_split_line(loader->header.syntax, start, csv_take_line(&next, end));
        if (!looks_like_row(loader, texts))
            continue;
        error_set(error, ERROR_DATA, "line %u looks like a row, but the header is in line %u", line,
                  loader->header.line);
        return error_set_hint(error,
                              "move the header to the top, or skip the lines above it with the "
                              "parameter header=%u",
                              loader->header.line);
    }
    return TRUE;
}

static gboolean take_header(Loader *loader, const CsvRecord *record, GError **error)
{
    for (guint i = 0; i < record->count; i++) {
        if (!csv_check_encoding(record, i, NULL, &loader->format, error))
            return FALSE;
        g_ptr_array_add(loader->names, g_strdup(record->fields[i].text));
    }
    loader->cells = g_new(Value, record->count + 1);
    if (!csv_columns_init(&loader->columns, record, loader->expectation, error) ||
        !check_title(loader, error))
        return FALSE;
    loader->values = csv_values_new(&loader->columns, &loader->format, loader->header.syntax,
                                    loader->expectation);
    loader->store = csv_store_new(loader->connection, loader->table, &loader->columns, error);
    return loader->store != NULL;
}

/* The rows */

static gboolean has_no_values(const CsvRecord *record)
{
    for (guint i = 0; i < record->count; i++) {
        const CsvField *field = &record->fields[i];
        if (*field->text > ' ' || strspn(field->text, " \t") < field->length ||
            (field->is_quoted && record->count == 1))
            return FALSE;
    }
    return TRUE;
}

static gboolean may_be_all_null(const Loader *loader)
{
    for (guint i = 0; i < loader->columns.all->len; i++) {
        const Column *other = csv_column_at(&loader->columns, i)->other;
        if (other && !column_has(other, TRAIT_NULLABLE) && !family_is_text(other->family))
            return FALSE;
    }
    return loader->columns.key->len == 0;
}

/* Spreadsheets leave rows without values behind, but a table without a key may have such rows. */
static gboolean decide_empty_row(const Loader *loader, const CsvRecord *record, gboolean *is_kept,
                                 GError **error)
{
    *is_kept = MAX(record->count, 1) == loader->names->len && may_be_all_null(loader) &&
               loader->format.empty_rows != DOUBT_DROP;
    if (!*is_kept || loader->format.empty_rows == DOUBT_KEEP)
        return TRUE;
    error_set(error, ERROR_DATA,
              "line %" G_GUINT64_FORMAT " has no values, and may be a row of this table, which has "
              "no key",
              record->line);
    return error_set_hint(error, "use the parameter empty-rows=drop or empty-rows=keep");
}

static gboolean repeats_header(const Loader *loader, const CsvRecord *record)
{
    for (guint i = 0; i < record->count; i++)
        if (strcmp(record->fields[i].text, loader->names->pdata[i]) != 0)
            return FALSE;
    return record->count > 1;
}

static gboolean take_row(Loader *loader, const CsvRecord *record, GError **error)
{
    if (record->count != loader->names->len)
        return error_set(
            error, ERROR_DATA, "line %" G_GUINT64_FORMAT " has %u field%s, but the header has %u",
            record->line, record->count, text_plural(record->count), loader->names->len);
    if (repeats_header(loader, record))
        return error_set(error, ERROR_DATA, "line %" G_GUINT64_FORMAT " repeats the header",
                         record->line);
    return csv_values_read(loader->values, record, loader->cells, error) &&
           csv_store_add(loader->store, loader->cells, record->line, error);
}

static gboolean take_record(CsvRecord *record, gpointer data, GError **error)
{
    Loader *loader = data;
    gboolean is_kept = TRUE;
    if (!loader->store)
        return take_header(loader, record, error);
    if (has_no_values(record) && !decide_empty_row(loader, record, &is_kept, error))
        return FALSE;
    if (record->count > 0 || !is_kept)
        return !is_kept || take_row(loader, record, error);
    CsvField empty = {(char[]){""}, 0, FALSE};
    return take_row(loader, &(CsvRecord){.line = record->line, .fields = &empty, .count = 1},
                    error);
}

static gboolean read_file(Loader *loader, const char *path, guint64 *rows, GError **error)
{
    GString *text = loader->text;
    g_autoptr(GPtrArray) names = csv_expected_names(loader->expectation);
    g_autoptr(CsvInput) input = csv_input_open(path, loader->format.encoding, error);
    if (!input || !csv_input_read(input, text, error) ||
        !csv_header_find(&loader->header, text, &loader->format, csv_endpoint_usual_separator(path),
                         names, error))
        return FALSE;

    const CsvHeader *header = &loader->header;
    g_autoptr(CsvParser) parser = csv_parser_new(header->syntax, header->line, take_record, loader);
    if (!csv_parser_feed(parser, text->str + header->offset, text->len - header->offset, error))
        return FALSE;
    while (!csv_input_has_ended(input)) {
        /* check_title() needs the first block until the header has ended. */
        gsize start = loader->store ? 0 : text->len;
        if (!csv_input_read(input, g_string_truncate(text, start), error) ||
            !csv_parser_feed(parser, text->str + start, text->len - start, error))
            return FALSE;
    }
    return csv_parser_finish(parser, error) && csv_values_finish(loader->values, error) &&
           csv_store_finish(loader->store, rows, error);
}

gboolean csv_load(Connection *connection, Connection *other, Table *table,
                  const CsvExpectation *expectation, GError **error)
{
    const Endpoint *endpoint = connection->server->endpoint;
    const char *path = g_hash_table_lookup(csv_endpoint_files(endpoint), table->name);
    g_auto(Loader) loader = {.connection = connection,
                             .table = table,
                             .expectation = expectation,
                             .text = g_string_new(NULL),
                             .names = g_ptr_array_new_with_free_func(g_free)};
    guint64 rows = 0;
    if (!path && !csv_copy_parquet(connection, table, expectation, &rows, error))
        return error_prefix(error, "cannot read the Parquet table \"%s\"", table->name);
    if (path && (!csv_format_read(&loader.format, endpoint, error) ||
                 !read_file(&loader, path, &rows, error) ||
                 !csv_respell(connection, table, &loader.columns, other, error)))
        return error_prefix(error, "cannot read \"%s\"", path);
    table->rows_estimate = (gint64)rows;
    return TRUE;
}
