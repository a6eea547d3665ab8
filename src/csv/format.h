/* How a CSV file is written, as far as the parameters of its csv: endpoint say. */
#pragma once

#include "db/endpoint.h"

typedef enum {
    DATE_ORDER_UNKNOWN,
    DATE_ORDER_YMD,
    DATE_ORDER_DMY,
    DATE_ORDER_MDY,
} DateOrder;

/* What to do with something that may be data, or may have been added when the file was saved. */
typedef enum {
    DOUBT_REFUSE,
    DOUBT_KEEP,
    DOUBT_DROP,
} Doubt;

typedef struct {
    const char *null;     /* the unquoted field that stands for NULL */
    const char *encoding; /* NULL for UTF-8 */
    char separator;       /* NUL if the header is to tell */
    char quote;           /* NUL if fields are never quoted */
    char decimal;         /* NUL if each number must tell */
    DateOrder date_order;
    gboolean has_short_years;
    guint header_line;      /* from 1; or 0 if the column names are to tell */
    Doubt empty_rows;       /* rows without values, in a table without a key */
    Doubt carriage_returns; /* those before a line feed within a field, in a file with CR LF */
} CsvFormat;

/* Fails for a parameter that is unknown or has a wrong value. The endpoint must outlive `format`.
 */
gboolean csv_format_read(CsvFormat *format, const Endpoint *endpoint, GError **error);
