/* The concatenated digest (see compare/row-hash.c) of rows that came from a CSV file. Their values
 * are stored in normal form, so they can be hashed as they are. It halves a server's work. */
#pragma once

#include <sqlite3.h>

/* Adds the aggregate tablemend_concatenated(SEGMENT, SALT, IS_SIZED, VALUE, ...), with two
 * arguments for each column. It returns one packed Digest. This function returns SQLite's status.
 */
int csv_digest_register(sqlite3 *database);
