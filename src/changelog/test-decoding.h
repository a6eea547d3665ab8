/* Parses the messages of test_decoding, the output plugin that ships with PostgreSQL, and turns
 * them into events. It does no I/O. A message looks like this:
 *
 *     table public.t: UPDATE: old-key: id[integer]:1 new-tuple: id[integer]:2 note[text]:'it''s'
 */
#pragma once

#include "changelog/sink.h"

/* One table or partition whose changes belong to a pair. */
typedef struct {
    const TablePair *pair;
    gboolean logs_old_key; /* its replica identity includes the pair's key */
} DecodedRelation;

typedef struct TestDecoder TestDecoder;

/* `charset` is iconv's name for the server's encoding. It is NULL if text needs no conversion, and
 * empty if iconv cannot be trusted with it. */
TestDecoder *test_decoder_new(Side side, const char *charset);
void test_decoder_free(TestDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestDecoder, test_decoder_free)

void test_decoder_add_relation(TestDecoder *decoder, const char *schema, const char *name,
                               DecodedRelation relation);

/* Returns whether the message begins a transaction, and if so sets its id. */
gboolean test_decoding_parse_begin(const char *message, gsize length, guint32 *xid);

/* A message that cannot be parsed leads to a rescan. */
void test_decoder_decode(TestDecoder *decoder, const char *message, gsize length, LogSink *sink);

/* Returns whether a transaction had ended for a snapshot, which is given as "xmin:xmax:xid,xid". */
gboolean test_decoding_is_visible(guint32 xid, const char *snapshot);
