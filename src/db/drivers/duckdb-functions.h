/* The SQL functions that tablemend adds to DuckDB. Each returns a BIGINT.
 *
 *   tablemend_sha256(salt, text)               the first 60 bits of SHA-256(salt, text)
 *   tablemend_concatenated(salt, text)         the same of SHA-256(salt, hex of SHA-256(text))
 *   tablemend_zone_shift(from, to, seconds)    zone_find_shift() for two zones that are constants
 *
 * The hashes come from OpenSSL, whose SHA-256 is several times as fast as DuckDB's own. */
#pragma once

#include "db/drivers/duckdb-library.h"

/* Registers them for all connections to this one's database. */
gboolean duckdb_functions_register(DuckdbConnection *connection, GError **error);
