/* Temporary SQLite databases, and helpers for any SQLite statement. Data that grows with the number
 * of differences is kept in such a database, so that memory use stays constant: each has a small
 * cache and overflows into an unnamed file. Only one thread at a time may use each. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* Configures SQLite. Call this before any other use of the library. */
void scratch_start_library(void);

/* Returns freed cache memory to the system. glibc would otherwise keep it for the thread that
 * allocated it. */
void scratch_trim_memory(void);

/* Opens a temporary database and runs `schema` in it. Close it with sqlite3_close_v2(). */
sqlite3 *scratch_open(const char *schema, GError **error);

/* The same for a database that several threads may use, and that gets a larger cache. */
sqlite3 *scratch_open_shared(const char *schema, GError **error);

gboolean scratch_run(sqlite3 *database, const char *sql, GError **error);
sqlite3_stmt *scratch_prepare(sqlite3 *database, const char *sql, GError **error);

/* Moves to the next row. At the end, `*has_row` is FALSE and the statement has been reset.
 * `has_row` may be NULL for a statement that returns none. */
gboolean scratch_step(sqlite3_stmt *statement, gboolean *has_row, GError **error);

/* SQLite makes several copies of a value to store, sort or read its record. So a value of more than
 * SCRATCH_LARGE_BYTES goes into a table of its own, without a copy, and the record gets its id. */
enum {
    SCRATCH_LARGE_BYTES = 2 << 20
};
gboolean scratch_store_large(sqlite3 *database, const char *bytes, gsize size, gint64 *id,
                             GError **error);

/* Returns a stored value, which the caller must g_free(), or NULL on failure. */
char *scratch_load_large(sqlite3 *database, gint64 id, gsize *size, GError **error);

/* Binds a blob without copying it, so the bytes must outlive the next step. NULL binds SQL NULL. */
void scratch_bind_bytes(sqlite3_stmt *statement, int parameter, const char *bytes, gsize length);
