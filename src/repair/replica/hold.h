/* A hold keeps a few keys still on the source, and has the replica apply all that came before. From
 * then on, whatever differs under those keys is damage, and no change to them is on its way.
 *
 * It never lasts two seconds, even if this program stands still: the source ends a hold's session
 * when that has been idle for one second, and the session is renewed only within the first. */
#pragma once

#include "db/replica.h"
#include "repair/repair.h"
#include "repair/replica/glance.h"

enum {
    HOLD_KEYS = 200 /* at once, unless a cycle needs more */
};

/* It has its own connection to the source. */
Hold *hold_new(Replica *replica);
void hold_free(Hold *hold);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hold, hold_free)

Replica *hold_replica(const Hold *hold);

/* Passes a barrier without locks, and tells whether that was quick enough for a hold. */
gboolean hold_test_barrier(Hold *hold, gboolean *is_quick, GError **error);

/* Takes the hold, and reads both sides under it. The error is ERROR_LAPSED if the source's rows are
 * in use, or the replica is too slow; nothing is held after any error. */
gboolean hold_take(Hold *hold, GArray *glance, GError **error);

/* Whether the hold vouches for the sight. Some engines cannot lock a key that the source lacks.
 * Then a target's row is surplus only if it has not been written since before the hold. */
gboolean hold_covers(const Sight *sight);

/* Both fail with ERROR_LAPSED unless the hold has lasted until now. The second ends it, and so does
 * the first if its time is up. Writes that were made by then may still be committed, as the applier
 * waits for their locks. */
gboolean hold_confirm(Hold *hold, GError **error);
gboolean hold_release(Hold *hold, GError **error);

/* Fails, naming the grant, if the account may not lock the source's rows. */
gboolean hold_check_table(Hold *hold, const TablePair *pair, GError **error);
