#include "db/reconnect.h"

gboolean reconnect_connections(ConnectionPair *connections, guint tries)
{
    gboolean is_reopened = FALSE;
    FOR_EACH_SIDE (side) {
        for (Connection *own = &connections->side[side]; own; own = own->next_source) {
            if (!own->has_partial_read)
                continue;
            if (!connection_reopen_after_partial_read(own, tries))
                return FALSE;
            is_reopened = TRUE;
        }
    }
    return is_reopened;
}
