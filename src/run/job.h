/* A Job is one pass over the tables of a Session: it chooses them, compares them, repairs them and
 * reports. It has its own catalogs, snapshots and salt, and leaves the session ready for another.
 *
 * The stages are listed in the order in which run.c calls them. A stage that the settings do not
 * ask for does nothing. A stage fails only for an error that ends the whole job; an error about one
 * table goes into that table's result, and the other tables go on. */
#pragma once

#include "db/ddl-watch.h"
#include "run/session.h"
#include "run/table-set.h"
#include "script/repair.h"
#include "twoway/sync.h"
#include "util/output.h"

typedef struct {
    const Settings *settings;
    Session *session;
    TableSet tables;
    CompareOptions compare; /* those of the settings, with this job's salt */
    Spool *spool;           /* the differences that have been found */

    /* Each of these is NULL unless its feature is in use. */
    Checkpoint *checkpoint;
    DdlWatch *ddl_watches[SIDES]; /* for a side whose snapshot holds table locks */
    Replica *replica;
    SourceLock *source_lock; /* for writing to a live replica */
    Sync *sync;              /* for --two-way */
} Job;

/* The job must be released even if this fails. */
gboolean job_init(Job *job, Session *session, GError **error);
void job_release(Job *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_release)

/* Returns whether the differences that a scan finds may be mere lag. */
static inline gboolean job_rechecks(const Job *job)
{
    return job->replica || job->compare.recheck_delay > 0;
}

/* Preparing */

/* Chooses the tables, and runs the stages from here to job_open_sync(). */
gboolean job_prepare(Job *job, GError **error);

/* Pins the snapshots that need no table locks, so that the catalogs are read in them. */
gboolean job_pin_snapshots(const Job *job, ConnectionPair *connections, GError **error);

/* Finds mistakes in the tables, the backup's name and the undo directory before any long work. */
gboolean job_check_setup(const Job *job, ConnectionPair *connections, GError **error);

/* Pins the snapshots that need table locks, and fails the tables that cannot have a snapshot. */
gboolean job_lock_snapshots(Job *job, ConnectionPair *connections, GError **error);

/* Finds out whether the target replicates from the source, and prepares for that or refuses it. */
gboolean job_open_replica(Job *job, ConnectionPair *connections, GError **error);

/* Finishes that for a subscriber, once --schema has created its tables. */
gboolean job_follow_altered_replica(Job *job, GError **error);

/* Refuses --sequences before anything is written, if some counter cannot be read. */
gboolean job_check_counters(const Job *job, ConnectionPair *connections, GError **error);

/* Opens the baseline and the scripts of a two-way sync, and fails the tables that cannot take part.
 */
gboolean job_open_sync(Job *job, ConnectionPair *connections, GError **error);

/* Opens or creates the checkpoint. A resumed job takes over its salt. */
gboolean job_open_checkpoint(Job *job, GError **error);

/* Returns whether an earlier run had begun some table. */
gboolean job_is_resumed(const Job *job);

/* Sets `*second` to a checkpoint for comparing the tables once more, if the job has a first one. */
gboolean job_open_second_checkpoint(Job *job, Checkpoint **second, GError **error);

/* Comparing */

/* With --counts-only, this is the only stage before the report. */
gboolean job_count_rows(const Job *job, GError **error);

/* Fills large, empty target tables. Whatever it fails to copy is found by the comparison. */
void job_bulk_copy(const Job *job);

/* Compares each table that has not been compared yet. `checkpoint` may be NULL. */
gboolean job_compare_tables(const Job *job, Spool *spool, Checkpoint *checkpoint, GError **error);

/* Compares all tables again if a resumed job got no further than the run before it. */
gboolean job_restart_if_stuck(Job *job, GError **error);

/* Reads the lowest and the highest key of each table that differs, if the report shows them. */
void job_find_key_ranges(const Job *job);

/* Repairing. `is_compared` says whether the stages above have succeeded. If they have not, a stage
 * that takes it only marks the unconfirmed differences as unknown, and returns FALSE. */

/* Replaces the spool with the differences that are not lag, for --replica or --recheck. */
gboolean job_recheck_replica(Job *job, gboolean is_compared, GError **error);

/* If the target is pinned, unpins both sides and compares the differing keys on live data. */
gboolean job_leave_snapshots(Job *job, GError **error);

gboolean job_write_script(const Job *job, Output *output, GError **error);
gboolean job_apply_changes(const Job *job, GError **error);

/* A two-way job runs this in place of the four stages above. */
gboolean job_sync(Job *job, gboolean is_compared, GError **error);

/* Notes the target's counters that can make an insert fail. With --sequences, also compares them
 * with the source's; apply then advances them, and plan appends the statements to `script`. For
 * plan, job_write_script() calls it. */
gboolean job_finish_counters(const Job *job, GString *script, GError **error);

/* Returns a Repair that writes to `side`, which `servers` and the pairs of `results` have as their
 * target. The caller adds any undo directory and checkpoint. */
Repair job_new_repair(const Job *job, Side side, Server *servers, const GPtrArray *results);

/* Ending */

/* Notes the options that would explain a table's updates. job_report() calls it. */
void job_suggest_rules(const Job *job);

/* Writes the report and the tables' errors. `trouble` is the error that ended the job, or NULL. */
gboolean job_report(const Job *job, const GError *trouble, GError **error);

/* Removes the checkpoint, unless the same command could get further by resuming from it. */
gboolean job_close_checkpoint(Job *job, gboolean is_complete, GError **error);
