/* Reads from the catalog what a binary log does not say about its tables. */
#pragma once

#include "changelog/binlog-tables.h"
#include "changelog/reader.h"

/* Describes the context's pairs, and adds their omissions. */
BinlogTables *binlog_catalog_read(LogContext *context, GError **error);
