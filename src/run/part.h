/* One target and database of a command that has several. fleet/ runs each such part as a command of
 * its own, whose Settings point to its RunPart. */
#pragma once

#include "db/location.h"
#include "run/job-group.h"
#include "run/settings.h"

struct RunPart {
    Location locations[SIDES]; /* these replace the endpoints of the Settings */
    const char *labels[SIDES]; /* for the report */
    GroupMember *member;       /* its place among the jobs that run together */
    guint64 salt;              /* the same for all of those jobs */

    /* The results. */
    gboolean has_reported_trouble; /* its report holds the error that ended it */
    gboolean is_checkpoint_spent;  /* it is complete, and its checkpoint is left to be removed */
    gboolean is_out_of_time;       /* --run-time has left it unfinished */
};

static inline GroupMember *part_member(const RunPart *part)
{
    return part ? part->member : NULL;
}
