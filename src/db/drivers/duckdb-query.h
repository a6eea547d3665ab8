/* Runs SQL on a connection to DuckDB, and streams the rows. */
#pragma once

#include "db/driver.h"
#include "db/drivers/duckdb-library.h"

/* Does what the slot `run` of a Driver promises. */
gboolean duckdb_query_run(DuckdbConnection *connection, const Request *request, GError **error);

/* Runs the statements, which it frees. Their Rows are added to `rows`, unless that is NULL. */
gboolean duckdb_query_take(DuckdbConnection *connection, char *sql, GPtrArray *rows,
                           GError **error);
