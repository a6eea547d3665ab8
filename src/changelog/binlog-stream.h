/* Asks a server for its binary log, under a server id that no replica has. */
#pragma once

#include "db/log-stream.h"

/* Starts at the offset in the named file. `first` gets the first event, which shows that the server
 * has accepted the request. */
LogStream *binlog_stream_open(Connection *control, const char *file, guint64 offset,
                              GByteArray *first, GError **error);
