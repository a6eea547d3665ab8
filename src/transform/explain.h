/* Explains why a server failed to read a table through an expression, a query or a rule. */
#pragma once

#include "compare/pairing.h"

/* If a row has a time that cannot be converted, replaces the error with one that names the row.
 * Otherwise adds the option that may be to blame. Other kinds of errors are left alone. */
void explain_read_failure(ConnectionPair *connections, const TablePair *pair,
                          const PairingOptions *options, GError **error);

/* Returns the option whose SQL one side of the pair is read with, or NULL. */
const char *explain_find_user_sql(const TablePair *pair, Side side);
