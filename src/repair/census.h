/* What both sides hold, at this moment, under the keys of one chunk's changes. The applier takes a
 * census before it writes, to see what has moved, and after, to see what the target has kept. */
#pragma once

#include "db/link.h"
#include "model/step.h"

typedef struct Census Census;

/* `groups` holds StepGroups, which must outlive the census. */
Census *census_new(const GPtrArray *groups);
void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

/* Reads the source's rows, and locks and reads the target's. */
gboolean census_take(Census *census, Link *link, GError **error);

typedef enum {
    GROUP_DUE,   /* its rows are as they were when it was planned */
    GROUP_DONE,  /* the target already has what it would write */
    GROUP_MOVED, /* somebody has changed one of its rows */
} GroupState;

GroupState census_judge(const Census *census, const StepGroup *group);

/* Notes that a group that is due will be carried out. Later groups are judged as if it had been. */
void census_expect(Census *census, const StepGroup *group);

/* Reads the target's rows again, and fails, naming row and column, unless each is as expected. */
gboolean census_verify(Census *census, Connection *target, GError **error);
