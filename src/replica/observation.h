/* Decides a key of a lagging replica from a series of reads of both sides. This does no I/O.
 *
 * The first read precedes a barrier, and the last ones follow it. A column that has held still on
 * the source all that time must have the same value on the replica. If rows are logged, a column
 * that has changed needs no judging, as replication is about to overwrite it. */
#pragma once

#include "compare/row-read.h"

/* Where a read stands in its series. */
typedef struct {
    gboolean is_first, is_last;
    guint after_barrier; /* the reads since the barrier was passed, this one included */

    gboolean has_statements; /* the source may log statements, which preserve wrong values */
    gboolean has_history;    /* a later stage can judge the columns that change */
} ObservationStep;

typedef enum {
    OBSERVED_EQUAL,
    OBSERVED_DIFFERENT,
    OBSERVED_OPEN,
    OBSERVED_UNDECIDABLE
} ObservationResult;

/* Judges the latest read of a key, and sets `*next` to a new Change. For a difference, that is the
 * repair. For an open key, it is what the next read's RowPair must have as its change. */
ObservationResult observation_judge(const ObservationStep *step, const RowPair *rows,
                                    Change **next);

/* Whether a difference that was found earlier is gone, as far as that shows without a barrier. */
gboolean observation_is_mended(const RowPair *rows, gboolean has_statements);

/* For an update that was planned earlier, returns the target's present row with the planned columns
 * set. Returns NULL if one of those columns has changed on either side. */
Row *observation_merge_update(const RowPair *rows);
