/* Lets the jobs of several targets, each on a thread of its own, share one scan of their source.
 *
 * The jobs prepare one after another, compare their tables at the same time, and then repair and
 * report one after another, in the order in which they were added. A job that fails only drops out.
 * A job on its own passes NULL as its member, and never waits. */
#pragma once

#include <glib.h>

typedef struct JobGroup JobGroup;
typedef struct GroupMember GroupMember;

JobGroup *job_group_new(void);
void job_group_free(JobGroup *group);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobGroup, job_group_free)

/* Add every member before the first one starts. The group owns it. */
GroupMember *job_group_add(JobGroup *group);

/* Waits until the members before this one have prepared. */
void job_group_start(GroupMember *member);

/* Waits until each other member is about to compare its tables too, or has finished comparing.
 * Returns a ScanMember for each of the TableResults, or NULL in its place if the table is not to be
 * compared. Returns NULL if the job has no group, or has taken its turn. */
GPtrArray *job_group_share_scans(GroupMember *member, const GPtrArray *results);

/* Stops sharing, and waits until the members before this one have ended. A job calls this before it
 * repairs or reports, as often as it likes. */
void job_group_take_turn(GroupMember *member);

/* Lets the next member take its turn. */
void job_group_end(GroupMember *member);
