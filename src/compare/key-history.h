/* Decides from repeated reads of one key whether the target is only behind, or really differs.
 *
 * A target that is at most `delay` behind always shows a version of the row that the source has had
 * within that time. So a difference is lasting once the source's row has held still for the whole
 * delay. A row that never holds still is in flight if the target is seen to move through versions
 * that the source has had, and is unsettled otherwise. The absence of a row is a version too.
 *
 * This module does no I/O and reads no clock. All times are in microseconds. */
#pragma once

#include "model/pair.h"

typedef enum {
    KEY_EQUAL,
    KEY_DIFFERENT, /* it has differed for the whole delay, while the source's row held still */
    KEY_IN_FLIGHT, /* the source's row keeps changing, and the target is seen to follow it */
    KEY_UNSETTLED, /* the source's row keeps changing, and the target is not seen to follow it */
} KeyOutcome;

/* One read of the target, followed by one of the source. */
typedef struct {
    const TablePair *pair;
    const Value *rows[SIDES]; /* NULL for a side without a row */
    guint64 held[SIDES];      /* how many rows have the key */
    gint64 began, ended;
} KeyReading;

/* A history is a string of bytes, so that it can be stored. It starts empty, and its size is
 * bounded.
 *
 * This starts one with the difference that a scan has found. The key is then not called equal just
 * because a busy source passes through the version on which the target is stuck. */
void key_history_start(GString *history, const KeyReading *scanned);

/* Adds a reading, and returns whether that gives an outcome. The history may go on afterwards. */
gboolean key_history_add(GString *history, const KeyReading *reading, gint64 delay,
                         KeyOutcome *outcome);

/* Returns when the key should be read again, given that its latest reading ended at `now`. */
gint64 key_history_next_read(const GString *history, gint64 now, gint64 delay);
