#include "db/interrupt.h"

#include "model/error.h"

static gint raised;

void interrupt_raise(void)
{
    g_atomic_int_set(&raised, TRUE);
}

gboolean interrupt_check(GError **error)
{
    return !g_atomic_int_get(&raised) || error_set(error, ERROR_INTERRUPTED, "interrupted");
}
