/* The options that change the values of a table as it is read. transform/ carries them out. */
#pragma once

#include "types/side.h"

#include <glib.h>

/* The lists hold strings, and may be NULL. Of two items for one column, the later one counts. */
typedef struct {
    GPtrArray *expressions[SIDES]; /* "COLUMN=SQL" */
    GPtrArray *queries[SIDES];     /* "NAME=SQL"; in a table's section, the name may be left out */
    const char *zones[SIDES];      /* of the timestamps that have none; may be NULL */
    GPtrArray *masks;              /* "COLUMN=RULE" */
    GPtrArray *omitted;            /* names of columns */
} TransformOptions;

/* Returns whether some of the source's values must stay on its server. */
static inline gboolean transform_options_hide_values(const TransformOptions *options)
{
    return options->masks || options->omitted;
}
