/* Undoes the two kinds of compression in a binary log. Both fail on malformed input. */
#pragma once

#include "changelog/bytes.h"

/* Inflates the rows or the statement of one of MariaDB's compressed events. */
gboolean binlog_inflate(Bytes compressed, GByteArray *out);

typedef void (*BinlogEventFunc)(Bytes event, gpointer data);

/* Passes on the events in the body of MySQL's transaction payload, one at a time. They have no
 * checksums. A build without libzstd fails if they are compressed. */
gboolean binlog_unpack_payload(Bytes body, BinlogEventFunc on_event, gpointer data);
