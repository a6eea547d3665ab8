/* Reads a CSV file into its side's temporary database, where it is then compared like any table.
 *
 * The whole file is read and checked before the comparison begins. So a row that cannot be read
 * fails the table, and is never taken for a row that the file lacks. */
#pragma once

#include "csv/columns.h"
#include "db/connection.h"

/* `table` is from the catalog of the connection, and has not been described yet. `other` is the
 * other side's connection. */
gboolean csv_load(Connection *connection, Connection *other, Table *table,
                  const CsvExpectation *expectation, GError **error);
