/* Checks the SQL that the user has written, and asks the server for its types. Only SELECT is used.
 * Each error names the option and the table. */
#pragma once

#include "db/connection.h"

/* Fails, naming `option`, unless the connection's dialect can read tables through subqueries. */
gboolean expression_check_supported(const Connection *connection, const char *option,
                                    GError **error);

/* Returns a new Column called `name`, whose `expression` is the SQL and whose type is the server's.
 * Fails if the SQL is no expression of one row of `table`, or calls a volatile function. */
Column *expression_describe(Connection *connection, const Table *table, const char *name,
                            const char *sql, GError **error);

/* Makes the table stand for the query, and gives it the query's columns. */
gboolean expression_describe_query(Connection *connection, Table *table, const char *sql,
                                   GError **error);

typedef struct {
    const Column *masked;   /* a masked column of the table that the SQL names, or NULL */
    gboolean is_in_row;     /* the table has a masked or omitted column */
    const GPtrArray *masks; /* the items of --mask, for the SQL that reads other tables */
} HiddenInputs;

/* Fails if `sql`, the expression of a column without a mask, would pass hidden values on. */
gboolean expression_check_hides(const Table *table, const Column *column, const char *sql,
                                const HiddenInputs *hidden, GError **error);

/* Reads a few rows several times, and fails if a column that the user's SQL computes keeps changing
 * while the rows stay the same. */
gboolean expression_check_stable(Connection *connection, const Table *table, GError **error);
