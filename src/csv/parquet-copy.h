/* All tables of an endpoint must be in one database. In a folder that has CSV files too, a Parquet
 * table is therefore read through DuckDB and copied into the database of those files. Its columns
 * keep their own types. */
#pragma once

#include "csv/columns.h"
#include "db/connection.h"

/* Sets `*rows` to the number of rows that it has copied. */
gboolean csv_copy_parquet(Connection *connection, const Table *table,
                          const CsvExpectation *expectation, guint64 *rows, GError **error);
