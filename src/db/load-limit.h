/* --max-load: pauses the work on a server while the application keeps it busy. The load is read
 * through a connection of its own, which no snapshot or transaction affects. */
#pragma once

#include "db/connection.h"

/* Returns whether `text` is of the form NAME=NUMBER, or only a number. */
gboolean load_limit_is_valid(const char *text);

/* Sets the server's `load_gate`, unless its engine has no load to read. `limits` holds valid texts.
 * Fails if the server has no such figure. The server must have been connected to. */
gboolean load_limit_attach(Server *server, const GPtrArray *limits, GError **error);
void load_limit_detach(Server *server);
