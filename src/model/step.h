/* A repair plan consists of steps. Each step becomes one guarded statement, or one row of an
 * INSERT. order/ produces the steps, and sql/statement-writer.c renders them. */
#pragma once

#include "model/change.h"

/* How the target's foreign keys are enforced for a step. All steps of a group have the same. */
typedef enum {
    KEYS_CHECKED,            /* by the server */
    KEYS_CHECKED_AFTERWARDS, /* by tablemend, before COMMIT: see script/cycle-check.h */
    KEYS_UNCHECKED           /* not at all, because the source breaks them */
} KeyChecks;

typedef struct {
    const Change *change; /* the change that the step is part of */
    ChangeKind kind;

    /* The row before and after the step, as the target stores it. The change or the group owns
     * both. `before` guards an UPDATE or a DELETE, and an UPDATE sets the cells that differ. */
    const Row *before, *after;

    gboolean deferred; /* constraints are deferred until the last consecutive such step */
    KeyChecks keys;

    /* These are set by script/triggers.c, just before the step is written. */
    gboolean may_be_done;  /* another table's trigger may already have made the change */
    gboolean is_corrected; /* an UPDATE follows the INSERT, in case a trigger alters the row */
} Step;

/* Returns the step that makes the change in one statement. */
Step step_of_change(const Change *change);

/* Steps that must commit together, since the target is not consistent between them. Most groups
 * are one change made in one step; a cycle of changes makes a larger one. */
typedef struct {
    GPtrArray *changes; /* Change, each with its expected row */
    GArray *steps;      /* Step, in order */
    GPtrArray *rows;    /* Row: intermediate rows between steps, or NULL */

    gint64 place;       /* its number within the plan */
    GArray *needs;      /* gint64: the places of earlier groups that it depends on, or NULL */
    gboolean is_needed; /* a later group depends on it */
} StepGroup;

StepGroup *step_group_new(void);
void step_group_free(gpointer data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StepGroup, step_group_free)

/* Takes ownership of a change, and adds the single step that makes it. */
void step_group_add_change(StepGroup *group, Change *change);

/* Takes ownership of a row, and returns it. */
const Row *step_group_keep_row(StepGroup *group, Row *row);

static inline const Step *step_group_first(const StepGroup *group)
{
    return &g_array_index(group->steps, Step, 0);
}

/* Returns the filter that the row passes before the step, or NULL. */
const char *step_scope(const Step *step);

/* Returns whether the step's statement writes the column at `position`. */
gboolean step_writes(const Step *step, guint position);

/* Returns whether the step writes an ENUM's error value, which takes a lenient statement. */
gboolean step_is_lenient(const Step *step);

/* Returns whether two steps write the same columns of the same table, to the same effect, and
 * neither is lenient. */
gboolean step_writes_alike(const Step *a, const Step *b);
