/* Turns a table into the subquery through which the options have it read. Every later stage sees
 * only the subquery's values: expressions first, then the rules for types, then masks.
 *
 * A column that no option changes passes through, so the server can still use its indexes. */
#pragma once

#include "compare/pairing.h"

typedef struct {
    const PairingOptions *options;
    const Dialect *other_dialect;
    const Table *other; /* the other side's table; NULL if --schema is going to create it */
} DeriveInput;

/* Changes a described table of the connection's side in place. It does nothing if no option applies
 * to the table. A target that is going to be repaired is left as it is: see target-expressions.h.
 */
gboolean derive_table(Connection *connection, Table *table, const DeriveInput *input,
                      GError **error);

/* Takes away the indexes on changed columns, which no query on the subquery can use. Call this
 * after the schema has been planned, because that still needs them. */
void derive_set_indexes_aside(Table *table);
