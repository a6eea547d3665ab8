/* Checks a chunk's rows around the write, inside the writer's transaction.
 *
 * Before the write, it locks and reads the rows, to find those that somebody has changed since the
 * comparison. After the write, it reads the target's rows back, to verify that they hold what was
 * written. Undo scripts are made from the rows that these two reads have found. */
#pragma once

#include "db/connection-pair.h"
#include "model/step.h"

typedef struct RowCheck RowCheck;

/* `groups` holds StepGroups, which must outlive the check. row_check_balances() may be called only
 * if `with_balances` is set. */
RowCheck *row_check_new(const GPtrArray *groups, gboolean with_balances);
void row_check_free(RowCheck *row_check);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowCheck, row_check_free)

/* Before the write */

/* Locks and reads the target's rows, and then reads the source's. */
gboolean row_check_read(RowCheck *row_check, ConnectionPair *connections, GError **error);

/* Locks and reads the target's rows, and takes the source's to be as the changes have them. */
gboolean row_check_read_target(RowCheck *row_check, Connection *target, GError **error);

typedef enum {
    GROUP_DUE,     /* its rows are as the comparison saw them, so it can be written */
    GROUP_DONE,    /* the target already has what the group would write */
    GROUP_CHANGED, /* somebody has changed one of its rows */
} GroupState;

GroupState row_check_classify(const RowCheck *row_check, const StepGroup *group);

/* Whether the target's rows are as the comparison saw them, whatever has become of the source's. */
gboolean row_check_target_is_unchanged(const RowCheck *row_check, const Change *change);

/* Notes that a group will be written. Later groups are classified as if it had been. */
void row_check_expect(RowCheck *row_check, const StepGroup *group);

/* After the write */

/* Reads the target's rows again. With `may_leave_filter`, they need not pass --target-where. */
gboolean row_check_read_back(RowCheck *row_check, Connection *target, gboolean may_leave_filter,
                             GError **error);

/* Fails, naming the row and the column, unless the rows that were read back are as expected. The
 * error's detail ends with `consequence`, such as ROW_CHECK_ROLLED_BACK. */
gboolean row_check_verify(const RowCheck *row_check, const char *consequence, GError **error);

#define ROW_CHECK_ROLLED_BACK "the chunk was rolled back"

/* Returns how many rows the target has under the change's key once the change is made. */
guint64 row_check_count_after(const Change *change);

/* Returns the position of a column in which the target's row, `cells`, does not hold what the
 * change writes, or -1. With `carried_too`, it also checks the uncompared columns that an insert
 * writes. */
int row_check_find_mismatch(const Change *change, const Value *cells, gboolean carried_too);

/* These return the target's whole row as it was locked, and as it was read back; NULL for none. */
const Row *row_check_old_row(const RowCheck *row_check, const Change *change);
const Row *row_check_new_row(const RowCheck *row_check, const Change *change);

/* How the number of copies of one whole row has changed. In a table without a key, rows that
 * compare equal may still differ in the columns that are not compared. */
typedef struct {
    Row *row;
    gint64 gained; /* negative if the target has lost copies of it */
    guint64 held;  /* the copies that it has now */
} Balance;

/* Returns a Balance for each distinct whole row that a change of a keyless table matches. Of
 * several changes to one key, only the last that is written has them; the others get NULL. */
const GPtrArray *row_check_balances(const RowCheck *row_check, const Change *change);
