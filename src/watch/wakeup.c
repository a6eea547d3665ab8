#include "watch/wakeup.h"

static GMutex lock;
static GCond changed;
static gboolean is_sent;

void wakeup_send(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    is_sent = TRUE;
    g_cond_signal(&changed);
}

void wakeup_wait(gint64 until)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    while (!is_sent && g_cond_wait_until(&changed, &lock, until))
        continue;
    is_sent = FALSE;
}

static gint is_gate_requested;

void wakeup_request_gate(void)
{
    g_atomic_int_set(&is_gate_requested, TRUE);
    wakeup_send();
}

gboolean wakeup_is_gate_requested(void)
{
    return g_atomic_int_get(&is_gate_requested);
}
