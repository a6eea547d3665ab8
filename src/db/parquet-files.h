/* Finds the tables in a Parquet file or in a folder of them, from the names of the files alone.
 *
 * A file is a table, and so is a subfolder with its parts. Rows that are overlooked would become
 * deletes, so a table whose folder holds anything doubtful gets a problem instead of fewer parts.
 */
#pragma once

#include <glib.h>

typedef struct {
    char *path;        /* absolute */
    GPtrArray *values; /* the text of each of the table's partition columns, or NULL */
} ParquetPart;

typedef struct {
    char *name;
    GPtrArray *parts;             /* ParquetPart, sorted by path */
    GPtrArray *partition_columns; /* the names from folders such as region=north, outermost first */
    char *problem;                /* why the table cannot be read, or NULL */
} ParquetTable;

gboolean parquet_is_file_name(const char *name);

/* Returns whether `path` is a folder with a Parquet file in it or below it. */
gboolean parquet_is_in_folder(const char *path);

/* Returns the table's name if `path` is a file or a folder of parts, and NULL if it is a folder of
 * tables. */
char *parquet_name_only_table(const char *path);

/* Returns the ParquetTables, of which there is at least one, or NULL on error. */
GPtrArray *parquet_find_tables(const char *path, GError **error);

/* Adds the path of each part of each table to `paths`, as a new string. */
void parquet_list_parts(const char *path, GPtrArray *paths);
