/* SQL functions that compute the portable hashes with OpenSSL, whose SHA-256 is several times as
 * fast as DuckDB's own. Each returns the first 60 bits of its hash, as a BIGINT.
 *
 *   tablemend_sha256(salt, text)          SHA-256(salt, text)
 *   tablemend_concatenated(salt, text)    SHA-256(salt, hex of SHA-256(text)) */
#pragma once

#include "db/drivers/duckdb-library.h"

/* Registers them for all connections to this one's database. */
gboolean duckdb_hash_register(DuckdbConnection *connection, GError **error);
