/* The messages that a logical slot and its reader exchange. */
#pragma once

#include "db/log-stream.h"

/* The cells of "changelog-state". */
enum {
    SLOT_STATE_SNAPSHOT,
    SLOT_STATE_FLUSHED,
    SLOT_STATE_END
};

typedef struct {
    guint64 position; /* everything that was committed before it has been sent */
    const char *text; /* the plugin's output, within the packet; NULL in a keepalive */
    gsize length;
} SlotMessage;

gboolean slot_protocol_parse(const GByteArray *packet, SlotMessage *message, GError **error);

/* Lets the server discard its log up to the position. The reply is a keepalive. */
gboolean slot_protocol_confirm(LogStream *stream, guint64 position, gboolean asks_for_reply,
                               GError **error);

/* Returns a name for a new slot. */
char *slot_protocol_make_name(void);
