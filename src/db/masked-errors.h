/* Keeps real values out of errors. A server that fails on a row, as when a cast fails in a view or
 * a filter, often quotes the value in its message. */
#pragma once

#include "db/driver.h"
#include "sql/dialect.h"

/* Every query that reads a table with masked or omitted columns has this comment. */
#define MASKED_COMMENT "/* masked */"

/* Replaces the server's message if it is about such a query, and may quote a value. */
void masked_errors_withhold(const Dialect *dialect, const Request *request, GError **failure);
