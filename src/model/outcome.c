#include "model/outcome.h"

Outcome *outcome_new(const char *name)
{
    Outcome *outcome = g_new0(Outcome, 1);
    outcome->name = g_strdup(name);
    outcome->errors = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    return outcome;
}

void outcome_free(gpointer data)
{
    Outcome *outcome = data;
    g_free(outcome->name);
    g_clear_pointer(&outcome->pair, table_pair_free);
    g_ptr_array_unref(outcome->errors);
    g_free(outcome);
}

void outcome_fail(Outcome *outcome, GError *error)
{
    g_ptr_array_add(outcome->errors, error);
}

Verdict outcome_verdict(const Outcome *outcome)
{
    if (outcome->missing)
        return VERDICT_MISSING;
    if (outcome_has_failed(outcome) || !outcome->compared)
        return VERDICT_FAILED;
    if (outcome->unsettled > 0)
        return VERDICT_UNSETTLED;
    if (outcome->tally.partial)
        return VERDICT_PARTIAL;
    if (tally_total(&outcome->tally) == 0)
        return VERDICT_EQUAL;
    return outcome->repaired && tally_left_out(&outcome->tally) == 0 ? VERDICT_REPAIRED
                                                                     : VERDICT_DIFFERENT;
}

const char *verdict_name(Verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_EQUAL] = "equal",         [VERDICT_REPAIRED] = "repaired",
        [VERDICT_DIFFERENT] = "different", [VERDICT_MISSING] = "missing",
        [VERDICT_PARTIAL] = "partial",     [VERDICT_UNSETTLED] = "unsettled",
        [VERDICT_FAILED] = "failed",
    };
    return names[verdict];
}

Status verdict_status(Verdict verdict)
{
    if (verdict == VERDICT_FAILED)
        return STATUS_TROUBLE;
    return verdict <= VERDICT_REPAIRED ? STATUS_EQUAL : STATUS_DIFFERENT;
}
