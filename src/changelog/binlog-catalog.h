/* Reads from the catalog what a binary log does not say about its tables. */
#pragma once

#include "changelog/binlog-tables.h"
#include "changelog/reader.h"

/* Describes the context's pairs, and adds their omissions. */
BinlogTables *binlog_catalog_read(LogContext *context, GError **error);

/* Describes one pair as the replica has it, under the name of its SOURCE Table. */
BinlogTables *binlog_catalog_read_replica(Connection *replica, const TablePair *pair,
                                          GError **error);
