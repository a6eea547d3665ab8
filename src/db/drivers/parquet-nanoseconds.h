/* DuckDB reads Parquet's nanoseconds only from timestamps without a zone. It cuts those of zoned
 * timestamps and of times to microseconds, which would make different values look equal. All three
 * are stored alike, so it is given a copy of the file that declares them all as the first kind. */
#pragma once

#include <glib.h>

/* Copies a file that has so many such `columns` into `folder`. Returns the path of the copy, or
 * NULL on error. */
char *parquet_nanoseconds_copy(const char *path, guint columns, const char *folder, GError **error);
