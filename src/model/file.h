/* Questions about files that their names do not answer. */
#pragma once

#include <glib.h>

/* Whether both paths lead to one file or directory. Either may be NULL, or lead nowhere. */
gboolean file_is_same(const char *a, const char *b);
