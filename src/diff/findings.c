#include "diff/findings.h"

#include "model/error.h"

void findings_release(Findings *findings)
{
    g_mutex_clear(&findings->lock);
}

static guint64 room_left(const Findings *findings)
{
    return findings->limit > 0 ? findings->limit - findings->spooled : G_MAXUINT64;
}

gboolean findings_add(Findings *findings, Change *change, const GString *identity, GError **error)
{
    gboolean wanted = !findings->leave_out[change->kind];
    g_autoptr(GError) unstorable = NULL;
    if (wanted && findings->for_repair && change_expect(change, &unstorable))
        g_clear_pointer(&change->expected, row_free);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&findings->lock);
    Change kept = *change;
    gboolean counts = TRUE;
    if (wanted) {
        kept.copies = MIN(change->copies, room_left(findings));
        findings->tally.partial |= kept.copies < change->copies;
        if (kept.copies == 0)
            return TRUE;
        if (unstorable)
            return error_move(error, &unstorable);
        if (!spool_add(findings->spool, &kept, identity, &counts, error))
            return FALSE;
    }
    if (counts) {
        findings->tally.changes[kept.kind] += kept.copies;
        findings->tally.is_left_out[kept.kind] = !wanted;
        findings->spooled += wanted ? kept.copies : 0;
    }
    return TRUE;
}

void findings_count_rows(Findings *findings, const guint64 rows[SIDES])
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&findings->lock);
    FOR_EACH_SIDE (side)
        findings->tally.rows[side] += rows[side];
}

gboolean findings_stop_at_limit(Findings *findings)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&findings->lock);
    findings->tally.partial |= room_left(findings) == 0;
    return room_left(findings) == 0;
}
