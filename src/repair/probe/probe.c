#include "repair/probe/probe.h"

Plan *probe_and_plan(G_GNUC_UNUSED Connection *target, Spool *spool, const GPtrArray *outcomes,
                     G_GNUC_UNUSED const ProbeOptions *options, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    for (guint i = 0; i < outcomes->len; i++) {
        const Outcome *outcome = outcomes->pdata[i];
        if (outcome->compared && !outcome_has_failed(outcome))
            g_ptr_array_add(pairs, outcome->pair);
    }
    return plan_new(spool, pairs);
}
