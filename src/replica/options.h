/* The options that say how to wait for a replica and how to write to it. */
#pragma once

#include <glib.h>

typedef struct {
    guint wait;       /* --wait, in seconds; 0 for the default */
    guint max_lag;    /* --max-lag, in seconds; 0 for no limit */
    gboolean resumes; /* --resume-replication */

    /* For a chained replica, the Endpoints of the replicas between the source and the target, from
     * the top down. It may be NULL. */
    GPtrArray *relays;
    gboolean logs_repair; /* --log-repair */

    gboolean holds_up_others; /* other targets wait while this one pauses for --max-lag */
} ReplicaOptions;
