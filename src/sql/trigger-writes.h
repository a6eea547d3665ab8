/* Finds the tables that the body of a MySQL or MariaDB trigger writes to. */
#pragma once

#include "types/table.h"

/* Returns those Tables, with only their names set; `schema` is the trigger's own. Returns NULL if
 * the body may write in a way that does not show: through a routine, a sequence, or a statement on
 * several tables. `functions` is a regular expression for the words that may precede a
 * parenthesis without being a routine. */
GPtrArray *trigger_writes_find(const char *body, const char *schema, const char *functions);

/* Returns the name of the first column that the body sets to the current time, or NULL. */
char *trigger_writes_find_stamp(const char *body);
