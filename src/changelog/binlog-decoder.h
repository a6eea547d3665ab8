/* Turns the events of a binary log of MySQL or MariaDB into LogEvents, and keeps track of the
 * position. It does no I/O. An event that it cannot decode leads to a rescan. */
#pragma once

#include "changelog/binlog-tables.h"

typedef struct {
    guint64 file; /* the number at the end of its name */
    guint64 offset;
} BinlogPosition;

BinlogPosition binlog_position_parse(const char *file, const char *offset);

static inline gboolean binlog_position_precedes(BinlogPosition a, BinlogPosition b)
{
    return a.file < b.file || (a.file == b.file && a.offset < b.offset);
}

typedef struct BinlogDecoder BinlogDecoder;

BinlogDecoder *binlog_decoder_new(BinlogPosition start);
void binlog_decoder_free(BinlogDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BinlogDecoder, binlog_decoder_free)

/* Returns where the events that have been decoded end. */
BinlogPosition binlog_decoder_get_position(const BinlogDecoder *decoder);

/* A positional event holds no change, and only tells the reader where it is. One such is the
 * heartbeat, which the server sends at the end of its log. */
gboolean binlog_event_is_positional(Bytes event);
gboolean binlog_event_is_heartbeat(Bytes event);
gboolean binlog_event_has_rows(Bytes event);
gboolean binlog_event_begins_transaction(Bytes event);

void binlog_decoder_decode(BinlogDecoder *decoder, const BinlogTables *tables, Bytes event,
                           LogSink *sink);

/* The rows of an XA transaction are logged when it is prepared, and its commit is logged before the
 * storage engine knows of it. So the decoder keeps the rows, also after the commit, until this adds
 * those of the `count` oldest commits. */
void binlog_decoder_release_xa(BinlogDecoder *decoder, const BinlogTables *tables, guint count,
                               LogSink *sink);
guint binlog_decoder_count_committed_xa(const BinlogDecoder *decoder);

/* Makes the decoder add the rows of XA transactions where they are logged. */
void binlog_decoder_ignore_xa(BinlogDecoder *decoder);
