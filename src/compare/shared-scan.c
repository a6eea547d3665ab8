#include "compare/shared-scan.h"

/* The members that take the same chunks. */
typedef struct {
    Extent extent;
    guint members; /* those that have not left */

    /* What the members that wait for the next chunk have asked for. */
    guint waiting;
    guint64 most_rows;
    ScanStats wanted;
    gboolean is_cutting; /* one of them is asking its servers for the chunk's end */

    /* The latest chunk, of which each member takes a copy. */
    guint chunks;
    Chunk *chunk;
    ScanStats agreed;
} Team;

struct SharedScan {
    SourceAnswers *answers;

    GMutex lock; /* protects the fields below, and the teams */
    GCond changed;
    guint absent; /* the members that have neither begun nor left */
    guint64 rows;
    GHashTable *teams; /* the description of a chunker -> its Team */
};

struct ScanMember {
    SharedScan *scan;
    gboolean has_arrived;
    Team *team;
    Chunker *chunker;
    GMutex lock; /* lets one of the member's threads at a time take a chunk */
};

static void team_free(gpointer data)
{
    g_clear_pointer(&((Team *)data)->chunk, chunk_free);
    g_free(data);
}

SharedScan *shared_scan_new(void)
{
    SharedScan *scan = g_atomic_rc_box_new0(SharedScan);
    scan->answers = source_answers_new();
    scan->teams = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, team_free);
    g_mutex_init(&scan->lock);
    g_cond_init(&scan->changed);
    return scan;
}

static void shared_scan_clear(gpointer data)
{
    SharedScan *scan = data;
    source_answers_unref(scan->answers);
    g_hash_table_unref(scan->teams);
    g_mutex_clear(&scan->lock);
    g_cond_clear(&scan->changed);
}

void shared_scan_unref(SharedScan *scan)
{
    g_atomic_rc_box_release_full(scan, shared_scan_clear);
}

ScanMember *shared_scan_add(SharedScan *scan)
{
    ScanMember *member = g_new0(ScanMember, 1);
    member->scan = g_atomic_rc_box_acquire(scan);
    g_mutex_init(&member->lock);
    scan->absent++;
    return member;
}

static void note_arrival(ScanMember *member)
{
    member->scan->absent -= member->has_arrived ? 0 : 1;
    member->has_arrived = TRUE;
    g_cond_broadcast(&member->scan->changed);
}

void scan_member_leave(ScanMember *member)
{
    if (!member)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&member->scan->lock);
    if (member->team)
        member->team->members--;
    member->team = NULL;
    note_arrival(member);
}

void scan_member_free(ScanMember *member)
{
    if (!member)
        return;
    scan_member_leave(member);
    shared_scan_unref(member->scan);
    g_mutex_clear(&member->lock);
    g_free(member);
}

SourceAnswers *scan_member_answers(const ScanMember *member)
{
    return member ? member->scan->answers : NULL;
}

/* Before the table */

static Team *join_team(SharedScan *scan, Chunker *chunker, const ConnectionPair *connections)
{
    g_autofree char *description = chunker_describe(chunker, connections);
    if (!g_hash_table_contains(scan->teams, description))
        g_hash_table_insert(scan->teams, g_strdup(description), g_new0(Team, 1));
    Team *team = g_hash_table_lookup(scan->teams, description);
    team->members++;
    extent_widen(&team->extent, chunker_extent(chunker));
    return team;
}

void scan_member_begin(ScanMember *member, Chunker *chunker, const ConnectionPair *connections,
                       guint64 *rows)
{
    SharedScan *scan = member->scan;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scan->lock);
    member->chunker = chunker;
    member->team = chunker ? join_team(scan, chunker, connections) : NULL;
    scan->rows = MAX(scan->rows, *rows);
    note_arrival(member);
    while (scan->absent > 0)
        g_cond_wait(&scan->changed, &scan->lock);
    *rows = scan->rows;
    if (member->team)
        extent_widen(chunker_extent(chunker), &member->team->extent);
}

/* Before each chunk */

/* A member with so many differences fetches its rows, and has no say in the others' digests. */
static gboolean needs_no_digests(const ScanStats *stats)
{
    return scan_is_dense(stats->density + stats->false_alarms);
}

static void add_request(Team *team, const ScanSet *scans, const ScanStats *stats)
{
    gboolean is_first = team->waiting++ == 0;
    guint64 most_rows = scans_most_chunk_rows(scans, stats);
    team->most_rows = is_first ? most_rows : MIN(team->most_rows, most_rows);
    if (is_first || needs_no_digests(&team->wanted) ||
        (!needs_no_digests(stats) && stats->density > team->wanted.density))
        team->wanted = *stats;
}

/* The scan's lock is released during the queries. If they fail, another member tries. */
static gboolean cut_chunk(ScanMember *member, ConnectionPair *connections, const ScanSet *scans,
                          Chunk **next, GError **error)
{
    Team *team = member->team;
    guint64 most_rows = team->most_rows;
    guint64 range_rows = scans_sampled_range_rows(scans, &team->wanted);
    team->is_cutting = TRUE;
    g_mutex_unlock(&member->scan->lock);
    gboolean is_cut =
        chunker_next_sampled(member->chunker, connections, most_rows, range_rows, next, error);
    g_mutex_lock(&member->scan->lock);
    team->is_cutting = FALSE;
    g_cond_broadcast(&member->scan->changed);
    if (!is_cut) {
        team->waiting--;
        return FALSE;
    }
    (*next)->answers = source_answers_new();
    g_clear_pointer(&team->chunk, chunk_free);
    team->chunk = chunk_copy(*next);
    team->agreed = team->wanted;
    team->chunks++;
    team->waiting = 0;
    return TRUE;
}

/* The last member to ask cuts the chunk. It is usually the slowest, so the chunk suits its speed.
 */
gboolean scan_member_next_chunk(ScanMember *member, ConnectionPair *connections,
                                const ScanSet *scans, ScanStats *stats, Chunk **next,
                                GError **error)
{
    SharedScan *scan = member->scan;
    g_autoptr(GMutexLocker) own_locker = g_mutex_locker_new(&member->lock);
    *next = NULL;
    if (chunker_has_ended(member->chunker))
        return TRUE;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scan->lock);
    Team *team = member->team;
    if (!team)
        return TRUE;
    guint taken = team->chunks;
    add_request(team, scans, stats);
    while (team->chunks == taken && (team->is_cutting || team->waiting < team->members))
        g_cond_wait(&scan->changed, &scan->lock);
    if (team->chunks != taken) {
        *next = chunker_follow(member->chunker, team->chunk);
    } else if (!cut_chunk(member, connections, scans, next, error)) {
        team->members--;
        member->team = NULL;
        return FALSE;
    }
    if (!needs_no_digests(stats)) {
        stats->density = team->agreed.density;
        stats->range_cost = team->agreed.range_cost;
    }
    return TRUE;
}
