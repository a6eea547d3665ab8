/* Builds a TablePair from two tables and the user's options. It pairs their columns, chooses the
 * key, and checks that the filters and the privileges fit, all before the comparison starts. */
#pragma once

#include "db/connection-pair.h"
#include "model/pair.h"
#include "model/transform-options.h"

/* The lists hold names, and may be NULL. A name may be either side's. */
typedef struct {
    GPtrArray *key;
    GPtrArray *columns;
    GPtrArray *ignored;
    GPtrArray *checked;
    GPtrArray *mappings; /* "SOURCE=TARGET" */
    const char *where;
    const char *scope[SIDES];
    const char *soft_delete; /* the name of the target's column that marks a row as deleted */
    Looseness looseness;
    TransformOptions transform;
    gboolean for_repair;       /* rows will be written, so columns that are left out are read too */
    gboolean as_first_release; /* underscores count in names, and no chosen key holds NULLs */
} PairingOptions;

/* Checks that each column that the options name is in some table. `tables` holds each side's
 * described Tables. */
gboolean pairing_check_names(GPtrArray *const tables[SIDES], const PairingOptions *options,
                             GError **error);

/* Lists each column of either table once, in ColumnPairs whose role is ROLE_COMPARED unless the
 * options leave them out. */
GArray *pairing_match(const Table *const tables[SIDES], const PairingOptions *options,
                      GError **error);

/* Fails, naming `option`, unless the server accepts the filter for the table. It may be NULL. */
gboolean pairing_check_filter(Connection *connection, const Table *table, const char *option,
                              const char *filter, GError **error);

/* Returns a new pair. It fails with ERROR_USAGE if the options are wrong, and with another code if
 * the tables cannot be compared. The tables and the options must outlive the pair. */
TablePair *pairing_build(ConnectionPair *connections, const Table *const tables[SIDES],
                         const PairingOptions *options, GError **error);
