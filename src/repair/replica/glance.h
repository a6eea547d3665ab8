/* What each side holds under the keys of a few changes, read one side at a time. */
#pragma once

#include "db/connection.h"
#include "model/change.h"

typedef struct {
    const Change *change;
    Row *row[SIDES]; /* the first that was found, or NULL */
    guint64 held[SIDES];

    /* The target's row changed between two reads, as its version shows. */
    gboolean was_rewritten;
    char *version;
} Sight;

/* A glance is an array of Sights. The changes must outlive it, and have different keys. */
GArray *glance_new(void);
void glance_add(GArray *glance, const Change *change);

typedef struct {
    const char *template; /* "select" or a variant of it */
    gboolean has_version; /* in one more cell */
    gint64 deadline;      /* a row that comes after this monotonic time is ERROR_LAPSED; or 0 */
} GlanceQuery;

gboolean glance_read(GArray *glance, Connection *connection, GlanceQuery query, GError **error);

/* Whether the side holds what it did when the change was found. */
gboolean sight_is_still(const Sight *sight, Side side);

gboolean sight_differs(const Sight *sight);

/* A new change from what was seen. If the sides are equal, it only records that: it has no copies,
 * and a row that neither side holds is there for its key. */
Change *sight_to_change(const Sight *sight);
