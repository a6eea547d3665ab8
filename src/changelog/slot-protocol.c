#include "changelog/slot-protocol.h"

#include "changelog/bytes.h"

#include <string.h>

enum {
    STATUS_BYTES = 34 /* 'r', three positions, a time, a request to reply */
};

gboolean slot_protocol_parse(const GByteArray *packet, SlotMessage *message, GError **error)
{
    Bytes rest = {packet->data, packet->len, FALSE};
    guint64 kind = bytes_take_big(&rest, 1);
    *message = (SlotMessage){.position = bytes_take_big(&rest, 8)};
    if (kind == 'w') {
        bytes_take(&rest, 16); /* the server's position and time */
        message->text = (const char *)rest.data;
        message->length = rest.size;
    }
    return (!rest.has_failed && (kind == 'w' || kind == 'k')) ||
           error_set(error, ERROR_CONNECTION, "the server has sent an unknown message");
}

gboolean slot_protocol_confirm(LogStream *stream, guint64 position, gboolean asks_for_reply,
                               GError **error)
{
    guint8 status[STATUS_BYTES] = {'r', [STATUS_BYTES - 1] = (guint8)asks_for_reply};
    position = GUINT64_TO_BE(position);
    for (gsize i = 0; i < 3; i++)
        memcpy(status + 1 + i * sizeof position, &position, sizeof position);
    return log_stream_send(stream, status, sizeof status, error);
}

char *slot_protocol_make_name(void)
{
    return g_strdup_printf("tablemend_%08x%08x", g_random_int(), g_random_int());
}
