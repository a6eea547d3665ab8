/* A knot is a set of moves that all wait for each other. Untying it gives one group of steps. */
#pragma once

#include "plan/agenda.h"

typedef struct Strand Strand;

/* An edge within a knot. */
typedef struct {
    Strand *earlier, *later;
    const Constraint *constraint;
    EdgeKind kind;

    /* From the probe: cells that take tie_parked() out of the constraint's way and break no other,
     * in a row that is otherwise absent. NULL if there are none. */
    Row *parking;

    gboolean is_met;       /* the later move no longer waits for it */
    gboolean is_released;  /* ... because the earlier row has really got out of the way */
    gboolean is_carried;   /* ... because ON UPDATE CASCADE will take the earlier row along */
    gboolean is_postponed; /* ... because the later row leaves its reference NULL at first */
} Tie;

/* A move within a knot. */
struct Strand {
    StepGroup *move;
    GSList *in[EDGE_KINDS], *out[EDGE_KINDS]; /* Tie */

    /* From the probe: the foreign keys through which rows refer to it that no tie accounts for. */
    GSList *pins;

    const Row *row; /* what the target holds by now, or NULL */
    guint waits;    /* for so many ties */
    gboolean is_done;
    GSList *unmet[EDGE_KINDS]; /* the tails of `in` that may still have unmet ties */
    guint depth;               /* its position in the search for a cycle, from 1; or 0 */
};

typedef struct {
    GPtrArray *strands; /* in their natural order */
    GPtrArray *ties;
    const TablePair *at_fault; /* if it cannot be untied, the table that the error names */
} Knot;

Knot *knot_new(void);
void knot_free(gpointer data);

/* Takes the move. */
Strand *knot_add_move(Knot *knot, StepGroup *move);
void knot_add_tie(Knot *knot, Strand *earlier, Strand *later, const Constraint *constraint,
                  EdgeKind kind);

static inline const Step *strand_step(const Strand *strand)
{
    return step_group_first(strand->move);
}

static inline const TablePair *strand_pair(const Strand *strand)
{
    return strand_step(strand)->change->pair;
}

/* The row that parking would alter: the one that joins, or else the one that is in the way. */
static inline Strand *tie_parked(const Tie *tie)
{
    return tie->kind == EDGE_JOIN ? tie->later : tie->earlier;
}

/* A new row with the cells of `patch` that are not absent, and otherwise those of `row`. What the
 * server generates is no longer known, and so absent. */
Row *knot_patch_row(const TablePair *pair, const Row *row, const Row *patch);

/* Moves the knot's changes into a new group. Fails, naming the rows and constraints of a cycle, if
 * they have no order. Rows are deleted and inserted again only if `may_delete`. */
StepGroup *knot_untie(Knot *knot, const GPtrArray *constraints, gboolean may_delete,
                      GError **error);
