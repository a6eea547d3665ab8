/* Reads numbers as people and spreadsheets write them: 007, +5, .5, 12,5 and 1,234.56. */
#pragma once

#include <glib.h>

/* What a number shows about the file's decimal mark. */
typedef enum {
    MARK_UNSEEN,
    MARK_POINT,
    MARK_COMMA,
    MARK_POINT_OR_THOUSANDS, /* as in 1.234, which is then read with a decimal point */
    MARK_COMMA_OR_THOUSANDS, /* as in 1,234, likewise */
} DecimalMark;

/* Appends the number's normal form (see types/number.h), or returns FALSE if the text is no number.
 * `decimal` is the file's decimal mark; if it is NUL, `*mark` is set to what the number shows. */
gboolean csv_number_read(const char *text, gsize length, char decimal, DecimalMark *mark,
                         GString *out);
