#include "cli/signals.h"

#include "run/run.h"
#include "watch/watch.h"

#include <signal.h>
#include <unistd.h>

static sigset_t stopping_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

static gpointer interrupt_run(G_GNUC_UNUSED gpointer data)
{
    run_interrupt();
    return NULL;
}

/* Signals within a second of the last are ignored, because timeout(1) signals its child and then
 * the whole process group. */
static int wait_for_next(const sigset_t *signals)
{
    gint64 repeats_end = g_get_monotonic_time() + G_USEC_PER_SEC;
    int number = 0;
    do
        sigwait(signals, &number);
    while (g_get_monotonic_time() < repeats_end);
    return number;
}

/* The last signal is raised again with its default action. run_interrupt() may block, so it runs on
 * a thread of its own. */
static gpointer wait_for_signals(gpointer has_gate)
{
    sigset_t signals = stopping_signals();
    int number = 0;
    sigwait(&signals, &number);
    if (GPOINTER_TO_INT(has_gate)) {
        watch_request_gate();
        wait_for_next(&signals);
    }
    g_thread_unref(g_thread_new("interrupt", interrupt_run, NULL));
    number = wait_for_next(&signals);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    (void)raise(number);
    return NULL;
}

void signals_watch(gboolean has_gate)
{
    sigset_t signals = stopping_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    g_thread_unref(g_thread_new("signals", wait_for_signals, GINT_TO_POINTER(has_gate)));
}

void signals_ignore_failed_writes(void)
{
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGPIPE, SIG_IGN);
}
