/* Spells the cells of a binary log as a query would return them. By default the log says nothing
 * about signs, character sets or an ENUM's labels, so those come from the catalog. */
#pragma once

#include "changelog/binlog-rows.h"
#include "types/table.h"
#include "types/value.h"

/* Returns whether the log's column can be the catalog's. If not, the table has been altered. */
gboolean binlog_column_matches(const BinlogColumn *logged, const Column *column);

/* Returns VALUE_ABSENT if the cell is omitted, or cannot be spelled with certainty. `texts` keeps
 * the bytes. For a character set of single bytes, `characters` has the Unicode character of each
 * byte, or 0 if it has none; otherwise it is NULL. */
Value binlog_value_decode(const BinlogColumn *logged, const BinlogCell *cell, const Column *column,
                          const gunichar *characters, GStringChunk *texts);
