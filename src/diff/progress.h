/* One table's place in the checkpoint, for a shared walk.
 *
 * Chunks may end in any order. The bookmark stands after the last one that has no unfinished chunk
 * before it; suspects from beyond it are harmless, as they are only found twice. */
#pragma once

#include "diff/walk.h"
#include "model/checkpoint.h"

typedef struct Progress Progress;

/* With no checkpoint there is nothing to resume, and nothing is stored. */
Progress *progress_load(Checkpoint *checkpoint, const TablePair *pair, GError **error);
void progress_free(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_free)

/* Gives the rows that earlier runs have searched, and whether those are all. If they are not, moves
 * the walk, which may be NULL, past them. */
gboolean progress_resume(const Progress *progress, Walk *walk, guint64 rows[SIDES]);

/* Notes that all the differences in a chunk, or for NULL in the table, are among the suspects. Any
 * thread may call this. */
gboolean progress_note(Progress *progress, const Chunk *chunk, const guint64 rows[SIDES],
                       GError **error);
