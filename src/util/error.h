/* Errors are returned as GError and printed once, by the top-level caller. Besides its message, an
 * error can carry a detail and a hint, as PostgreSQL's errors do. */
#pragma once

#include <glib.h>

typedef enum {
    ERROR_USAGE,       /* an option, a name or an endpoint is wrong */
    ERROR_CONNECTION,  /* no connection could be made, or it was lost */
    ERROR_QUERY,       /* the server rejected a statement */
    ERROR_DENIED,      /* ... because a privilege is missing */
    ERROR_CONSTRAINT,  /* ... because a row breaks a constraint or does not fit its column */
    ERROR_CONTENTION,  /* ... after a deadlock or a lock timeout; a retry may succeed */
    ERROR_ABORTED,     /* ... for another transaction's sake; db/ makes it ERROR_CONTENTION */
    ERROR_LOCK_LOST,   /* rows of a replica's source could not be locked, or kept locked */
    ERROR_DATA,        /* the rows cannot be compared or stored */
    ERROR_REFUSED,     /* a safety check forbids the repair */
    ERROR_FILE,        /* a local file cannot be read or written */
    ERROR_BROKEN_PIPE, /* the output pipe was closed, as by head(1); never printed */
    ERROR_OUT_OF_TIME, /* --run-time ended the work on a table, which is no failure */
    ERROR_INTERRUPTED, /* a signal ended the work */
} ErrorCode;

#define TABLEMEND_ERROR (tablemend_error_quark())
GQuark tablemend_error_quark(void);

/* All of these return FALSE, so that a caller can end with `return error_set(...)`. */
gboolean error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
gboolean error_set_detail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean error_set_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean error_prefix(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean error_move(GError **to, GError **from);

/* Exchanges the words "source" and "target" in the error's texts, for a two-way sync that writes to
 * the source. Names and values that were inserted into the texts are left alone. */
void error_swap_sides(GError *error);

gboolean error_is(const GError *error, ErrorCode code);

/* These return NULL if the error has no detail or no hint. */
const char *error_detail(const GError *error);
const char *error_hint(const GError *error);
