/* Turns a GTID position of MySQL or MariaDB into a number, so that positions can be ordered. */
#pragma once

#include <glib.h>

/* Returns how many transactions `position` has from the origins (server UUIDs or MariaDB's domains)
 * that `reference` names. A replica's own transactions, and those of other sources, are thus left
 * out if `reference` is a position of the source. */
guint64 gtid_count(const char *position, const char *reference);
