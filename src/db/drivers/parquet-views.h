/* Makes a view in DuckDB for each table of a Parquet file or folder. */
#pragma once

#include "db/drivers/duckdb-library.h"
#include "sql/dialect.h"

/* A table that cannot be read whole and exactly gets a view that fails with the reason, so that the
 * other tables can still be compared. `scratch` is a folder for copies of parts. */
gboolean parquet_views_create(DuckdbConnection *connection, const Dialect *dialect,
                              const char *path, const char *scratch, GError **error);
