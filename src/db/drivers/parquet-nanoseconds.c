#include "db/drivers/parquet-nanoseconds.h"

#include "util/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    TRAILER_BYTES = 8, /* the footer's length, and "PAR1" */
    BLOCK_BYTES = 1 << 20
};

/* A logical type in Thrift's compact encoding: TIMESTAMP or TIME, whether it is zoned, and the unit
 * NANOS. */
static const char PLAIN_TIMESTAMP[] = "\x8c\x12\x1c\x3c\0\0\0";
static const char TRUNCATED_TYPES[][sizeof PLAIN_TIMESTAMP] = {
    "\x8c\x11\x1c\x3c\0\0\0",
    "\x7c\x11\x1c\x3c\0\0\0",
    "\x7c\x12\x1c\x3c\0\0\0",
};

/* The footer begins with the schema, so the first matches are types, and not statistics. */
static void replace_types(char *footer, gsize length, guint columns)
{
    for (gsize at = 0; columns > 0 && at + sizeof PLAIN_TIMESTAMP <= length; at++) {
        for (guint i = 0; i < G_N_ELEMENTS(TRUNCATED_TYPES); i++) {
            if (memcmp(footer + at, TRUNCATED_TYPES[i], sizeof PLAIN_TIMESTAMP) == 0) {
                memcpy(footer + at, PLAIN_TIMESTAMP, sizeof PLAIN_TIMESTAMP);
                columns--;
            }
        }
    }
}

/* Copies the next `length` bytes, and replaces the first types of so many `columns` in them. */
static gboolean copy_block(FILE *from, FILE *to, gsize length, guint columns)
{
    g_autofree char *block = g_malloc(length);
    if (fread(block, 1, length, from) != length)
        return FALSE;
    replace_types(block, length, columns);
    return fwrite(block, 1, length, to) == length;
}

static gboolean copy_file(FILE *from, FILE *to, guint columns)
{
    guint32 footer = 0;
    if (fseeko(from, -TRAILER_BYTES, SEEK_END) != 0)
        return FALSE;
    off_t left = ftello(from);
    if (fread(&footer, sizeof footer, 1, from) != 1 || fseeko(from, 0, SEEK_SET) != 0)
        return FALSE;
    footer = GUINT32_FROM_LE(footer);
    for (left -= footer; left > 0; left -= BLOCK_BYTES)
        if (!copy_block(from, to, (gsize)MIN(left, BLOCK_BYTES), 0))
            return FALSE;
    return copy_block(from, to, (gsize)footer + TRAILER_BYTES, columns);
}

char *parquet_nanoseconds_copy(const char *path, guint columns, const char *folder, GError **error)
{
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *copy = g_build_filename(folder, name, NULL);
    errno = 0;
    FILE *from = fopen(path, "rbe");
    FILE *to = from ? fopen(copy, "wbxe") : NULL;
    gboolean copied = to && copy_file(from, to, columns);
    if (to && fclose(to) != 0)
        copied = FALSE;
    if (!copied)
        error_set(error, ERROR_FILE, "cannot copy \"%s\" to TMPDIR to read its nanoseconds: %s",
                  path, errno ? g_strerror(errno) : "it has changed");
    if (from)
        (void)fclose(from);
    return copied ? g_steal_pointer(&copy) : NULL;
}
