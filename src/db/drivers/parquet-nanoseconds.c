#include "db/drivers/parquet-nanoseconds.h"

#include "util/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    TRAILER_BYTES = 8, /* the footer's length, and "PAR1" */
    BLOCK_BYTES = 1 << 20
};

/* The bytes of a type in Thrift's compact encoding, and those that replace them. */
typedef struct {
    Retyping retyping;
    const char *from, *to;
    gsize from_length, to_length;
} Replacement;

#define BYTES(from, to) from, to, sizeof(from) - 1, sizeof(to) - 1
#define PLAIN_TIMESTAMP "\x8c\x12\x1c\x3c\0\0\0\0"
#define TWELVE_BYTES "\x15\x0e\x15\x18\x15"

static const Replacement REPLACEMENTS[] = {
    /* A logical type: TIMESTAMP or TIME, whether it is zoned, and the unit NANOS. */
    {RETYPE_AS_TIMESTAMP, BYTES("\x8c\x11\x1c\x3c\0\0\0\0", PLAIN_TIMESTAMP)},
    {RETYPE_AS_TIMESTAMP, BYTES("\x7c\x11\x1c\x3c\0\0\0\0", PLAIN_TIMESTAMP)},
    {RETYPE_AS_TIMESTAMP, BYTES("\x7c\x12\x1c\x3c\0\0\0\0", PLAIN_TIMESTAMP)},

    /* A physical type, perhaps its length, and the start of the field that follows. */
    {RETYPE_AS_BYTES, BYTES("\x15\x06\x25", TWELVE_BYTES)},
    {RETYPE_AS_BYTES, BYTES("\x15\x06\x15\0\x15", TWELVE_BYTES)},
    {RETYPE_AS_BYTES, BYTES("\x15\x06\x15\x18\x15", TWELVE_BYTES)},
};

/* The footer begins with the schema, so the first matches are types, and not statistics. */
static void replace_types(GString *footer, Retyping retyping, guint columns)
{
    for (gsize at = 0; columns > 0 && at < footer->len; at++) {
        for (guint i = 0; i < G_N_ELEMENTS(REPLACEMENTS); i++) {
            const Replacement *type = &REPLACEMENTS[i];
            if (type->retyping != retyping || type->from_length > footer->len - at ||
                memcmp(footer->str + at, type->from, type->from_length) != 0)
                continue;
            g_string_erase(footer, (gssize)at, (gssize)type->from_length);
            g_string_insert_len(footer, (gssize)at, type->to, (gssize)type->to_length);
            columns--;
        }
    }
}

static gboolean read_block(FILE *from, gsize length, GString *block)
{
    return fread(g_string_set_size(block, length)->str, 1, length, from) == length;
}

static gboolean write_block(FILE *to, const GString *block)
{
    return fwrite(block->str, 1, block->len, to) == block->len;
}

static gboolean copy_file(FILE *from, FILE *to, Retyping retyping, guint columns)
{
    g_autoptr(GString) block = g_string_new(NULL);
    guint32 footer = 0;
    if (fseeko(from, -TRAILER_BYTES, SEEK_END) != 0)
        return FALSE;
    off_t left = ftello(from);
    if (fread(&footer, sizeof footer, 1, from) != 1 || fseeko(from, 0, SEEK_SET) != 0)
        return FALSE;
    footer = GUINT32_FROM_LE(footer);
    for (left -= footer; left > 0; left -= BLOCK_BYTES)
        if (!read_block(from, (gsize)MIN(left, BLOCK_BYTES), block) || !write_block(to, block))
            return FALSE;
    if (!read_block(from, footer, block))
        return FALSE;
    replace_types(block, retyping, columns);
    footer = GUINT32_TO_LE((guint32)block->len);
    g_string_append_len(block, (const char *)&footer, sizeof footer);
    return write_block(to, g_string_append(block, "PAR1"));
}

char *parquet_nanoseconds_copy(const char *path, Retyping retyping, guint columns,
                               const char *folder, GError **error)
{
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *copy = g_build_filename(folder, name, NULL);
    errno = 0;
    FILE *from = fopen(path, "rbe");
    FILE *to = from ? fopen(copy, "wbxe") : NULL;
    gboolean copied = to && copy_file(from, to, retyping, columns);
    if (to && fclose(to) != 0)
        copied = FALSE;
    if (!copied)
        error_set(error, ERROR_FILE, "cannot copy \"%s\" to TMPDIR to read its nanoseconds: %s",
                  path, errno ? g_strerror(errno) : "it has changed");
    if (from)
        (void)fclose(from);
    return copied ? g_steal_pointer(&copy) : NULL;
}
