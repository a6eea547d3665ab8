/* Turns the fields of a CSV file into values of their columns' types. A field that could mean two
 * things is an error, which names its line, its column and the parameter that settles it. */
#pragma once

#include "csv/columns.h"
#include "csv/format.h"

typedef struct CsvValues CsvValues;

/* The arguments must outlive the result. */
CsvValues *csv_values_new(const CsvColumns *columns, const CsvFormat *format, CsvSyntax syntax,
                          const CsvExpectation *expectation);
void csv_values_free(CsvValues *values);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CsvValues, csv_values_free)

/* Sets one cell for each named column. The record must have as many fields as the header. The cells
 * last until the next call, and no longer than the record. */
gboolean csv_values_read(CsvValues *values, const CsvRecord *record, Value *cells, GError **error);

/* After the last record: fails if the file as a whole has left the meaning of a value open. */
gboolean csv_values_finish(const CsvValues *values, GError **error);

/* Fails unless the field is UTF-8. `column` is its name, or NULL if it has none yet. */
gboolean csv_check_encoding(const CsvRecord *record, guint position, const char *column,
                            const CsvFormat *format, GError **error);
