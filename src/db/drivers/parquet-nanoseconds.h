/* DuckDB reads Parquet's nanoseconds only from timestamps without a zone. It cuts those of zoned
 * timestamps and of times to microseconds, which would make different values look equal. All three
 * are stored alike, so it is given a copy of the file that declares them all as the first kind.
 *
 * It cuts those of the obsolete type INT96 too. A copy that declares these values as 12 bytes shows
 * whether any has nanoseconds. */
#pragma once

#include <glib.h>

typedef enum {
    RETYPE_AS_TIMESTAMP, /* zoned timestamps and times */
    RETYPE_AS_BYTES,     /* INT96 */
} Retyping;

/* Copies a file that has so many such `columns` into `folder`. Returns the path of the copy, or
 * NULL on error. */
char *parquet_nanoseconds_copy(const char *path, Retyping retyping, guint columns,
                               const char *folder, GError **error);
