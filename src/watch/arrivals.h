/* Tells whether the replicator may still hold changes that cancel out, such as a row's insert and
 * its delete. Both sides are then equal, but would not stay so if it were stopped between the two.
 *
 * Each recent key's changes are counted in both logs. Once a change has arrived in the target, the
 * earlier ones are taken to have arrived or been merged, so only the source's last changes matter.
 * This module does no I/O, and any thread may call it. Times are monotonic. */
#pragma once

#include "changelog/event.h"

typedef struct Arrivals Arrivals;

/* `delay` is how far the target may be behind. */
Arrivals *arrivals_new(gint64 delay);
void arrivals_free(Arrivals *arrivals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arrivals, arrivals_free)

void arrivals_add(Arrivals *arrivals, Side side, const LogEvent *event, gint64 now);

/* Returns the time until which such changes may arrive, or 0 if none is outstanding. */
gint64 arrivals_find_deadline(Arrivals *arrivals);
