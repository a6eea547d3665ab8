/* Some types, such as intervals and arrays, are compared by the server's text for them. A file may
 * spell such a value in another way ("1 hour" for 01:00:00), or may have one that is not valid.
 * Only the other side's server can tell, so it is asked to parse them. */
#pragma once

#include "csv/columns.h"
#include "db/connection.h"

/* Rewrites the values of the loaded `table` as `other` spells them. Fails, with the line, for a
 * value that `other` rejects. */
gboolean csv_respell(Connection *file, const Table *table, const CsvColumns *columns,
                     Connection *other, GError **error);
