/* Fetches one side's rows by key, in as few queries as the server allows. --source-where and
 * --target-where apply, but by default --where does not: a row that fails it on one side
 * still exists there. */
#pragma once

#include "db/connection.h"
#include "model/pair.h"

/* Receives the whole row whose key is exactly `keys[index]`. */
typedef gboolean (*LookupFunc)(guint index, const Value *cells, gpointer data, GError **error);

typedef struct {
    const TablePair *pair;
    const Value *const *keys; /* all different, in this side's spelling; a NULL is skipped */
    guint count;
    gboolean locking;       /* keep the rows from changing until the transaction ends */
    gboolean applies_where; /* find only the rows that pass --where too */
    LookupFunc on_row;      /* may be NULL for a table with shards */
    gpointer data;

    const char *template; /* a variant of "select", which may add cells to each row; or NULL */
    const char *extra;    /* expressions whose cells follow each row's own; or NULL */
    gboolean
        fits_in_memory; /* the rows are known to fit in memory together, which may be quicker */
} Lookup;

/* Calls on_row() for each row that it finds, in no particular order. A key that two shards have is
 * an error. */
gboolean lookup_run(const Lookup *lookup, Connection *connection, GError **error);
