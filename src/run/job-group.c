#include "run/job-group.h"

#include "compare/shared-scan.h"
#include "model/table-result.h"

struct GroupMember {
    JobGroup *group;
    guint position;
    gboolean has_left; /* it will share no more scans */
};

struct JobGroup {
    GPtrArray *members;

    GMutex lock; /* protects the fields below */
    GCond changed;
    guint prepared, ended; /* how many members have, counting from the first */
    guint left;

    /* A round is one comparison of the tables by all the members that have not left. */
    guint round;
    guint waiting;     /* for the next round to begin */
    GHashTable *scans; /* of the next round: a table's id and name -> its SharedScan */
};

JobGroup *job_group_new(void)
{
    JobGroup *group = g_new(JobGroup, 1);
    *group = (JobGroup){.members = g_ptr_array_new_with_free_func(g_free),
                        .scans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                       (GDestroyNotify)shared_scan_unref)};
    g_mutex_init(&group->lock);
    g_cond_init(&group->changed);
    return group;
}

void job_group_free(JobGroup *group)
{
    g_ptr_array_unref(group->members);
    g_hash_table_unref(group->scans);
    g_mutex_clear(&group->lock);
    g_cond_clear(&group->changed);
    g_free(group);
}

GroupMember *job_group_add(JobGroup *group)
{
    GroupMember *member = g_new(GroupMember, 1);
    *member = (GroupMember){.group = group, .position = group->members->len};
    g_ptr_array_add(group->members, member);
    return member;
}

void job_group_start(GroupMember *member)
{
    JobGroup *group = member->group;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&group->lock);
    while (group->prepared < member->position)
        g_cond_wait(&group->changed, &group->lock);
}

/* Lets the next member prepare, and begins a round if no member is missing from it. */
static void note_arrival(const GroupMember *member)
{
    JobGroup *group = member->group;
    group->prepared = MAX(group->prepared, member->position + 1);
    if (group->waiting + group->left == group->members->len) {
        group->round++;
        group->waiting = 0;
        g_hash_table_remove_all(group->scans);
    }
    g_cond_broadcast(&group->changed);
}

/* Each job takes its tables in the order of their ids. Jobs share a table only if they give it the
 * same id, so no two of them can wait for each other at different tables. */
static ScanMember *join_scan(JobGroup *group, guint id, const TableResult *result)
{
    if (!result->pair || result->compare.is_done || table_result_has_failed(result))
        return NULL;
    g_autofree char *key = g_strdup_printf("%u %s", id, result->name);
    if (!g_hash_table_contains(group->scans, key))
        g_hash_table_insert(group->scans, g_strdup(key), shared_scan_new());
    return shared_scan_add(g_hash_table_lookup(group->scans, key));
}

GPtrArray *job_group_share_scans(GroupMember *member, const GPtrArray *results)
{
    if (!member || member->has_left || member->group->members->len == 1)
        return NULL;
    JobGroup *group = member->group;
    GPtrArray *scans = g_ptr_array_new_with_free_func((GDestroyNotify)scan_member_free);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&group->lock);
    for (guint id = 0; id < results->len; id++)
        g_ptr_array_add(scans, join_scan(group, id, results->pdata[id]));
    guint round = group->round;
    group->waiting++;
    note_arrival(member);
    while (group->round == round)
        g_cond_wait(&group->changed, &group->lock);
    return scans;
}

void job_group_take_turn(GroupMember *member)
{
    if (!member || member->has_left)
        return;
    JobGroup *group = member->group;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&group->lock);
    member->has_left = TRUE;
    group->left++;
    note_arrival(member);
    while (group->ended < member->position || group->prepared < group->members->len)
        g_cond_wait(&group->changed, &group->lock);
}

void job_group_end(GroupMember *member)
{
    JobGroup *group = member->group;
    job_group_take_turn(member);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&group->lock);
    group->ended++;
    g_cond_broadcast(&group->changed);
}
