/* Finds a file's header, and the separator, by the column names that the header should have. */
#pragma once

#include "csv/format.h"
#include "csv/parser.h"

#define CSV_MOST_TITLE_LINES 100 /* above a header that no parameter names */

typedef struct {
    guint line;
    gsize offset; /* of that line in the text */
    CsvSyntax syntax;
} CsvHeader;

/* Returns a name without case, spaces or punctuation, so that "Unit Price" matches unit_price. */
char *csv_fold_name(const char *name);

/* Chooses the line and the separator that give the most of `names`. `head` is the start of the
 * file, and `usual` the separator that the file's own name suggests. */
gboolean csv_header_find(CsvHeader *header, const GString *head, const CsvFormat *format,
                         char usual, const GPtrArray *names, GError **error);

/* Returns the length of the line at `*at`, and moves `*at` to the next one. */
gsize csv_take_line(const char **at, const char *end);
