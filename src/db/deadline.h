/* --run-time: the moment after which the command starts no more work. Unlike an interrupt, it
 * cancels nothing. Scans and writers ask before each chunk, and fail their table with
 * ERROR_OUT_OF_TIME, which makes it partial. The deadline belongs to the whole process, and any
 * thread may ask. */
#pragma once

#include <glib.h>

/* Sets the deadline, before any other thread has started. */
void deadline_start(guint seconds);
gboolean deadline_is_set(void);

gboolean deadline_check(GError **error);

/* The same for a scan, which ends earlier while some time is reserved. */
gboolean deadline_check_scan(GError **error);

/* Between these two calls, the last quarter of the time is kept for repairing the differences that
 * have been found. They may be nested. */
void deadline_reserve(void);
void deadline_release(void);
