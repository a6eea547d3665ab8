/* Lets other threads end the sleep of the watch's main thread. */
#pragma once

#include <glib.h>

#define MILLISECONDS(count) ((gint64)(count)*G_TIME_SPAN_MILLISECOND)
#define SECONDS(count) ((gint64)(count)*G_TIME_SPAN_SECOND)

void wakeup_send(void);

/* Sleeps until the monotonic time `until`, unless a wakeup has been sent since the last call. */
void wakeup_wait(gint64 until);

/* Any thread may request the gate, which also sends a wakeup, or ask whether that has been done. */
void wakeup_request_gate(void);
gboolean wakeup_is_gate_requested(void);
