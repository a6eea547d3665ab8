/* --ask-pass: reads passwords from the terminal or, if there is none, from the standard input. */
#pragma once

#include "db/endpoint.h"
#include "types/side.h"

/* Asks for the password of each endpoint that lacks one. An empty answer sets no password. */
gboolean password_ask_all(Endpoint *const endpoints[SIDES], GError **error);

/* The same for one side. */
gboolean password_ask(Endpoint *first, Side side, GError **error);
