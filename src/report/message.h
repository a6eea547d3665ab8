/*
 * Prints errors, warnings and notes on the standard error, with secrets hidden and control
 * characters escaped.
 *
 * Other layers use GLib's log: g_warning(), g_message() for a note, g_info() for -v and g_debug()
 * for -vv.
 */
#pragma once

#include "report/terminal.h"

/* Installs the log handler. With a negative `verbosity`, only warnings and errors are shown. */
void message_configure(int verbosity, ColorChoice color);

/* From now on, a warning or a note is dropped if it was printed in the last few minutes. This is
 * for a command that reads the same tables again and again. */
void message_drop_repeats(void);

/* Begins this thread's messages with `text`, such as one of several targets, until it is set to
 * NULL. The text is not copied. */
void message_set_subject(const char *text);

void message_show_error(const GError *error);

/* Prints why the exit status is not 0, as "tablemend: VERDICT: TABLE: REASON". */
void message_show_reason(const char *verdict, const char *table, const char *reason);
