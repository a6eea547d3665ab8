/* Reads the chosen CSV files, once the other side's tables have been described. */
#pragma once

#include "run/table-set.h"

/* Fails for an option that a CSV endpoint cannot serve, or a wrong parameter. */
gboolean csv_tables_check_settings(const Settings *settings, Endpoint *const endpoints[SIDES],
                                   GError **error);

/* Loads and describes the files of either side. A file that cannot be read fails its table, and is
 * removed from `described`, which holds each side's Tables. */
gboolean csv_tables_load(const TableSet *set, ConnectionPair *connections,
                         GPtrArray *const described[SIDES], GError **error);

/* A file has no defaults or constraints of its own, so only its columns can drift, and in Parquet
 * their types. */
void csv_tables_drop_drifts(const TableSet *set, const ConnectionPair *connections);
