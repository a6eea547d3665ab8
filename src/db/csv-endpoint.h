/* Endpoints that are a CSV file or a folder of them. Each file is a table named after it. */
#pragma once

#include "db/endpoint.h"

/* Returns whether `path` is named like a CSV or TSV file, or is a folder that has one. */
gboolean csv_endpoint_recognizes(const char *path);

/* Reads PATH[?NAME=VALUE&...], and lists the files. csv/format.c checks the parameters' values. */
gboolean csv_endpoint_read(Endpoint *endpoint, const char *text, GError **error);

/* Returns a map from each table's name to its file's path, or NULL for any other endpoint. The
 * Parquet tables of the same folder are listed too, without a path. */
GHashTable *csv_endpoint_files(const Endpoint *endpoint);

/* Returns the separator that the name of a file suggests. */
char csv_endpoint_usual_separator(const char *path);
