/* The SQL functions with which SQLite masks values and converts times between zones.
 *
 *   tablemend_digest(key, value)             the SHA-256 of both, as a blob; NULL for NULL
 *   tablemend_convert_zone(time, from, to)   the time in the zone `to`; fails if that is in doubt
 *   tablemend_zone_in_doubt(time, from, to)  whether that conversion would fail
 *
 * A time that names its own offset is not read in the zone `from`. A value that is no timestamp is
 * returned as it is. */
#pragma once

#include <sqlite3.h>

/* Returns SQLITE_OK, or another number on failure. */
int sqlite_transforms_register(sqlite3 *session);
