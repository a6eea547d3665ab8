/* Gives the columns of a CSV file their names, their types and their key, all of which come from
 * the other side's table. Nothing is guessed from the values. */
#pragma once

#include "csv/parser.h"
#include "types/comparison.h"

/* What is known of a table before its file is read. The lists hold names, and may be NULL. */
typedef struct {
    Side side;          /* the file's */
    const Table *other; /* the other side's table; NULL if that is a file which is still unread */
    const Table *own;   /* set only for a Parquet table, whose columns have types of their own */
    const GPtrArray *key;
    const GPtrArray *mappings; /* "SOURCE=TARGET" */
    const GPtrArray *untyped;  /* the file's columns that are text, whatever the other side has */
    const GPtrArray *secret;   /* the file's columns whose values no message may show */
    const GPtrArray *ignored;  /* columns of either side that are not compared */
    const Looseness *looseness;
    gboolean for_repair;    /* the other side must be able to store each value */
    gboolean has_time_zone; /* an option says in which zone the file's times are */
} CsvExpectation;

typedef struct {
    Column *own;         /* NULL for a field that the header gives no name */
    const Column *other; /* the column that gives the type; NULL for one that is read as text */
    ColumnPair pair;     /* of those two */
    gboolean is_secret;
    gboolean numbers_rows; /* it has no name, and may have the row numbers that pandas and R add */
} CsvColumn;

typedef struct {
    GArray *all; /* CsvColumn, one for each field of the header */
    GArray *key; /* guint, positions in `all`; empty if the table has no key */
} CsvColumns;

/* Returns the names that the header may have. */
GPtrArray *csv_expected_names(const CsvExpectation *expectation);

/* Fills zeroed columns, which must be released even if this fails. */
gboolean csv_columns_init(CsvColumns *columns, const CsvRecord *header,
                          const CsvExpectation *expectation, GError **error);
void csv_columns_release(CsvColumns *columns);

static inline CsvColumn *csv_column_at(const CsvColumns *columns, guint position)
{
    return &g_array_index(columns->all, CsvColumn, position);
}
