/* The moves that must leave the natural order. They follow all the others, each after those that it
 * depends on. Only their edges are held in memory, and the rows of those that form knots. */
#pragma once

#include "plan/knot.h"

typedef struct Tangle Tangle;

/* Reads the edges from the agenda's ledger. */
Tangle *tangle_new(const Agenda *agenda, GError **error);
void tangle_free(Tangle *tangle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tangle, tangle_free)

/* The Knots, for the probe to complete. */
const GPtrArray *tangle_knots(const Tangle *tangle);

/* Unties the knot with that index; see knot_untie(). All must be, before any group is read. */
gboolean tangle_untie(Tangle *tangle, guint index, gboolean may_delete, GError **error);

/* Whether untying took a step of that kind in the table. */
gboolean tangle_uses(const Tangle *tangle, const TablePair *pair, ChangeKind kind);

/* Whether it counts on ON UPDATE CASCADE. */
gboolean tangle_cascades(const Tangle *tangle);

gboolean tangle_contains(const Tangle *tangle, gint64 place);

/* Gives a new group, or NULL at the end. */
gboolean tangle_next(Tangle *tangle, StepGroup **group, GError **error);
