/* Writes the rows of one CSV file into the temporary database that stands in for the file. Another
 * thread inserts each batch while the next one is parsed. */
#pragma once

#include "csv/columns.h"
#include "db/connection.h"

typedef struct CsvStore CsvStore;

/* Creates the table, in place of any that an earlier job has loaded. */
CsvStore *csv_store_new(Connection *connection, const Table *table, const CsvColumns *columns,
                        GError **error);
void csv_store_free(CsvStore *store);

/* `cells` has one value for each named column, and room for one more. */
gboolean csv_store_add(CsvStore *store, Value *cells, guint64 line, GError **error);

/* Writes the last rows, and fails if two have the same key. Sets `*rows` to their number. */
gboolean csv_store_finish(CsvStore *store, guint64 *rows, GError **error);
