/* Splits CSV text into records with libcsv, in its strict mode. It adds what the library does not
 * tell: the line on which a record begins, and whether a field was quoted. */
#pragma once

#include <glib.h>

/* These are macros so that messages can quote them. */
#define CSV_MOST_MEGABYTES 64 /* in one record */
#define CSV_MOST_FIELDS 1900  /* in one record; SQLite has at most 2,000 columns */

typedef struct {
    char separator;
    char quote;      /* NUL if fields are never quoted */
    gboolean trims;  /* spaces around a field are not part of it */
    gboolean is_lax; /* a stray or an open quote is no error */
} CsvSyntax;

typedef struct {
    char *text; /* followed by a NUL; the receiver may change it */
    gsize length;
    gboolean is_quoted;
} CsvField;

/* An empty line is a record without fields. */
typedef struct {
    guint64 line;
    CsvField *fields;
    guint count;
    gboolean is_plain;   /* it has only ASCII, and neither a NUL nor a line break */
    gboolean ends_in_cr; /* or in CR LF */
} CsvRecord;

typedef gboolean (*CsvRecordFunc)(CsvRecord *record, gpointer data, GError **error);

typedef struct CsvParser CsvParser;

CsvParser *csv_parser_new(CsvSyntax syntax, guint64 first_line, CsvRecordFunc on_record,
                          gpointer data);
void csv_parser_free(CsvParser *parser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CsvParser, csv_parser_free)

/* These pass each complete record to `on_record`. After a failure, the parser can only be freed. */
gboolean csv_parser_feed(CsvParser *parser, const char *text, gsize length, GError **error);
gboolean csv_parser_finish(CsvParser *parser, GError **error);

/* Returns the fields of one line, without the blanks around them. It accepts any quotes. */
GPtrArray *csv_split_line(CsvSyntax syntax, const char *line, gsize length);
