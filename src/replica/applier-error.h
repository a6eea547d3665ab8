/* Parses the message with which the applier of MySQL or MariaDB has stopped at a row. */
#pragma once

#include <glib.h>

/* Each string is NULL if the message does not have it. */
typedef struct {
    char *table; /* as DATABASE.TABLE */

    /* For a rows event, where it ends in the primary's log. */
    char *file;
    guint64 offset;

    /* For a duplicate, the index and its values, joined by hyphens. */
    char *index, *entry;
} ApplierError;

/* Returns NULL unless the message names a table. For a statement, that is the one it writes to. */
ApplierError *applier_error_parse(const char *message);
void applier_error_free(ApplierError *failure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ApplierError, applier_error_free)

/* Returns the bytes of an entry in which the server has written the unprintable ones as \xNN. */
GString *applier_error_unescape(const char *entry);
