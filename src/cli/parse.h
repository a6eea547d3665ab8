/* The command line. */
#pragma once

#include "cli/options.h"

/* No error repeats an argument that could be an endpoint, and so hold a password. */
gboolean parse_command_line(int count, char **words, Arguments *arguments, GError **error);

char *parse_describe_usage(void);
