#include "script/repair.h"

void repair_release(Repair *repair)
{
    g_clear_pointer(&repair->preflight.marked_changes, spool_free);
    g_clear_pointer(&repair->preflight.warnings, g_ptr_array_unref);
    g_clear_pointer(&repair->preflight.write_facts, write_facts_free);
    g_clear_pointer(&repair->preflight.orphan_errors, g_hash_table_unref);
    g_clear_pointer(&repair->preflight.contained, g_hash_table_unref);
    repair->preflight = (Preflight){0};
}

void repair_fail_for_orphans(Repair *repair, TableResult *result)
{
    gpointer refusal = NULL;
    if (table_result_is_usable(result) &&
        g_hash_table_steal_extended(repair->preflight.orphan_errors, result->pair, NULL, &refusal))
        table_result_fail(result, refusal);
}

gboolean repair_before_commit(const PendingCommit *commit, GError **error)
{
    for (int slot = 0; slot < HOOK_COUNT && commit->groups->len > 0; slot++) {
        const CommitHooks *hooks = &commit->repair->hooks[slot];
        if (hooks->before_commit && !hooks->before_commit(hooks->data, commit, error))
            return FALSE;
    }
    return TRUE;
}

gboolean repair_after_commit(const PendingCommit *commit, gboolean has_committed, GError **error)
{
    for (int slot = HOOK_COUNT - 1; slot >= 0 && commit->groups->len > 0; slot--) {
        const CommitHooks *hooks = &commit->repair->hooks[slot];
        if (hooks->after_commit && !hooks->after_commit(hooks->data, has_committed, error))
            return FALSE;
    }
    return TRUE;
}

guint repair_chunk_rows(const Repair *repair)
{
    if (repair->options.chunk_rows)
        return repair->options.chunk_rows;
    const char *rows = dialect_get(repair_dialect(repair), "chunk-rows");
    return (guint)MAX(g_ascii_strtoll(rows, NULL, 10), 1);
}
