/* --checkpoint: a state file that records how far each table has been compared, and which keys were
 * found to differ on the way. An interrupted run continues from there, and compares those keys
 * again instead of trusting stored rows. Any thread may call these functions. */
#pragma once

#include "model/table-result.h"

typedef struct Checkpoint Checkpoint;

/* Describes the run that a checkpoint belongs to. Only digests of `tables` and `options` are
 * stored. */
typedef struct {
    const char *tables, *options;
    const char *locations[SIDES];
    const GPtrArray *names, *pairs; /* each pair's name and its own part of `tables`, by its id */

    /* This is called for a file from version 0.1.0. It returns `tables` as that version wrote it,
     * in a new string, and adds to `outdated` each TablePair whose progress must be dropped. */
    char *(*describe_as_before)(gpointer data, GPtrArray *outdated);
    gpointer data;
} CheckpointPurpose;

/* Creates the file and stores `*salt` in it, or opens it and reads `*salt`. A file that belongs to
 * another run, has a newer format or is in use is refused and left unchanged. If tables have been
 * added, altered or dropped, only the others keep their progress. */
Checkpoint *checkpoint_open(const char *path, CheckpointPurpose purpose, guint64 *salt,
                            GError **error);
void checkpoint_free(Checkpoint *checkpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checkpoint, checkpoint_free)

/* How far one side of one table has been read. */
typedef struct {
    gboolean finished;
    guint64 rows;
    GPtrArray *bounds; /* Row: where chunks ended, in order */

    /* These are used when each side is scanned in its own order: the bucket digests so far, as the
     * server returned them; a description of the hash that made them; and the number of buckets. */
    GString *digests;
    GString *recipe;
    gint64 modulus;
} ResumePoint;

void resume_point_init(ResumePoint *resume_point);
void resume_point_release(ResumePoint *resume_point);

/* Reads the stored position into an initialized ResumePoint, which stays empty if there is none. */
gboolean checkpoint_get(Checkpoint *checkpoint, const TablePair *pair, Side side,
                        ResumePoint *resume_point, GError **error);

/* Stores the points that are not NULL. Saves the file at most once a second. */
gboolean checkpoint_put(Checkpoint *checkpoint, const TablePair *pair,
                        const ResumePoint *const points[SIDES], GError **error);

/* Candidate keys. `keys` has the key as each side stores it, or NULL for a side without the row. */
typedef gboolean (*CandidateFunc)(const Value *const keys[SIDES], gpointer data, GError **error);
gboolean checkpoint_add_candidate(Checkpoint *checkpoint, const TablePair *pair,
                                  const Value *const keys[SIDES], GError **error);
gboolean checkpoint_list_candidates(Checkpoint *checkpoint, const TablePair *pair,
                                    CandidateFunc take, gpointer data, GError **error);

/* Writes everything stored so far to disk, in one transaction. */
gboolean checkpoint_save(Checkpoint *checkpoint, GError **error);

/* Deletes all progress and saves the file, so that a later run compares every table from the
 * start. */
gboolean checkpoint_rewind(Checkpoint *checkpoint, GError **error);

/* Deletes one table's progress. The next save makes that permanent. */
gboolean checkpoint_forget(Checkpoint *checkpoint, const TablePair *pair, GError **error);

/* Records that the table's scan is finished, and has passed the checks that follow it. */
gboolean checkpoint_mark_checked(Checkpoint *checkpoint, const TablePair *pair, GError **error);

/* Returns whether this run has stored a resume point. */
gboolean checkpoint_has_advanced(const Checkpoint *checkpoint);

/* Reads when earlier runs began to compare the table, and whether they finished it. */
gboolean checkpoint_get_resumption(Checkpoint *checkpoint, const TablePair *pair,
                                   Resumption *resumption, GError **error);

/* Deletes the file. */
gboolean checkpoint_remove(Checkpoint *checkpoint, GError **error);
