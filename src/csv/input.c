#include "csv/input.h"

#include "db/interrupt.h"
#include "util/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    BLOCK_BYTES = 1 << 20
};

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

struct CsvInput {
    FILE *file;
    struct stat opened;
    GIConv decoder;     /* NULL for UTF-8 */
    GString *undecoded; /* the start of a character that the next block completes */
    gboolean has_begun;
};

static gboolean fail_to_read(GError **error)
{
    return error_set(error, ERROR_FILE, "%s", g_strerror(errno));
}

CsvInput *csv_input_open(const char *path, const char *encoding, GError **error)
{
    g_autoptr(CsvInput) input = g_new0(CsvInput, 1);
    input->undecoded = g_string_new(NULL);
    input->decoder = encoding ? g_iconv_open("UTF-8", encoding) : NULL;
    input->file = fopen(path, "re");
    if (input->file && fstat(fileno(input->file), &input->opened) == 0)
        return g_steal_pointer(&input);
    fail_to_read(error);
    return NULL;
}

void csv_input_free(CsvInput *input)
{
    if (input->file)
        (void)fclose(input->file);
    if (input->decoder)
        g_iconv_close(input->decoder);
    g_string_free(input->undecoded, TRUE);
    g_free(input);
}

gboolean csv_input_has_ended(const CsvInput *input)
{
    return feof(input->file);
}

static void decode(CsvInput *input, GString *out)
{
    char *from = input->undecoded->str;
    gsize left = input->undecoded->len;
    while (left > 0) {
        char block[4096];
        char *to = block;
        gsize room = sizeof block;
        int problem = g_iconv(input->decoder, &from, &left, &to, &room) == (gsize)-1 ? errno : 0;
        g_string_append_len(out, block, to - block);
        if (problem == EINVAL && !csv_input_has_ended(input))
            break;
        if (problem && problem != E2BIG) {
            g_string_append_c(out, '\xff');
            from++;
            left--;
        }
    }
    g_string_erase(input->undecoded, 0, from - input->undecoded->str);
}

/* A file that is still being written may end after any row, and the rest would become deletes. */
static gboolean check_unchanged(const CsvInput *input, GError **error)
{
    struct stat now;
    if (fstat(fileno(input->file), &now) != 0)
        return fail_to_read(error);
    if (!S_ISREG(now.st_mode) ||
        (now.st_size == input->opened.st_size &&
         memcmp(&now.st_mtim, &input->opened.st_mtim, sizeof now.st_mtim) == 0))
        return TRUE;
    error_set(error, ERROR_FILE, "it changed while it was read");
    return error_set_hint(error, "wait until it has been written completely");
}

gboolean csv_input_read(CsvInput *input, GString *out, GError **error)
{
    gsize start = out->len;
    GString *bytes = input->decoder ? input->undecoded : out;
    gsize kept = bytes->len;
    g_string_set_size(bytes, kept + BLOCK_BYTES);
    g_string_set_size(bytes, kept + fread(bytes->str + kept, 1, BLOCK_BYTES, input->file));
    if (ferror(input->file))
        return fail_to_read(error);
    if (input->decoder)
        decode(input, out);
    if (!input->has_begun && g_str_has_prefix(out->str + start, BYTE_ORDER_MARK))
        g_string_erase(out, (gssize)start, (gssize)strlen(BYTE_ORDER_MARK));
    input->has_begun = TRUE;
    return interrupt_check(error) && (!csv_input_has_ended(input) || check_unchanged(input, error));
}
