/* Reads a text file once from start to end, block by block, as UTF-8. */
#pragma once

#include <glib.h>

typedef struct CsvInput CsvInput;

/* `encoding` is NULL for UTF-8, or else a name that iconv knows. */
CsvInput *csv_input_open(const char *path, const char *encoding, GError **error);
void csv_input_free(CsvInput *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CsvInput, csv_input_free)

/* Appends the next block, of about a megabyte, without the file's byte order mark. Bytes that are
 * invalid in the encoding are passed on as invalid UTF-8, so that the caller can name their line.
 * Fails at the end if the file has changed since it was opened. */
gboolean csv_input_read(CsvInput *input, GString *out, GError **error);

gboolean csv_input_has_ended(const CsvInput *input);
