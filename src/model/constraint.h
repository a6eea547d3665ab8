/* A constraint of the target that has a say in the order of a repair. */
#pragma once

#include "model/change.h"

typedef enum {
    CONSTRAINT_UNIQUE,
    CONSTRAINT_FOREIGN,
    CONSTRAINT_CHECK, /* it only limits the values that a row may be parked at */
} ConstraintKind;

/* What becomes of the rows that refer to a value when its holder gives it up. */
typedef enum {
    ACTION_WAIT, /* nothing, and the check can be deferred */
    ACTION_RESTRICT,
    ACTION_CASCADE,
    ACTION_OTHER, /* SET NULL, SET DEFAULT, or one that the account may not see */
} Action;

/* Every constraint has a table whose rows hold its values. A foreign key also has one whose rows
 * refer to them. */
typedef enum {
    HOLDER,
    REFERRER
} End;
enum {
    ENDS = 2
};

typedef struct {
    const Table *table;
    const TablePair *pair; /* NULL unless the table has changes in the plan */
    GArray *positions;     /* guint: where the pair's rows have the constraint's inputs */
} ConstraintEnd;

/* One member of a constraint's value. */
typedef struct {
    char *expression; /* SQL over the holder's columns */
    char *collation;  /* SQL, or NULL */
    char *form;       /* the template that spells equal values alike; NULL if they are already */
    char *referring;  /* the name of the referrer's column, or NULL */
} Part;

typedef struct {
    const Column *column;
    char *expression;
} Generation;

typedef struct {
    guint id; /* its index among the run's constraints */
    ConstraintKind kind;
    char *name; /* may be empty */
    ConstraintEnd end[ENDS];

    GArray *parts;       /* Part */
    char *predicate;     /* the rows that a partial index covers, or that fail a check; or NULL */
    GPtrArray *inputs;   /* the holder's Columns that those are computed from... */
    GArray *generations; /* ...through these Generations, in order */

    Action on[CHANGE_INSERT]; /* by the kind of change to the holder */
    gboolean deferrable;
    gboolean is_key;         /* it is a unique index on just the pair's key */
    gboolean is_exact;       /* it calls no two different values equal */
    gboolean nulls_equal;    /* NULLS NOT DISTINCT */
    gboolean match_full;     /* either all of a reference's columns are NULL, or none */
    gboolean minds_spelling; /* to respell a value is to give it up */
    gboolean row_by_row;     /* a row's reference to itself stands in its own way */
    gboolean both_ways;      /* it must also hold while the steps are taken back, last first */
    gboolean may_cascade;    /* the guard has let its actions reach rows outside the plan */
} Constraint;

Constraint *constraint_new(ConstraintKind kind, const char *name);
void constraint_free(gpointer data);

/* Sets `both_ways`. A row that refers to a value ahead of its holder would, on the way back, meet
 * the action of that holder: so a foreign key can then be deferred only if it has none at all. */
void constraint_make_reversible(Constraint *constraint);

/* For a message: foreign key "fk" of "orders" (customer_id) */
char *constraint_describe(const Constraint *constraint);

static inline guint constraint_position(const Constraint *constraint, End end, guint input)
{
    return g_array_index(constraint->end[end].positions, guint, input);
}

/* Whether a holder can give up a value and take the same one, spelled otherwise. */
static inline gboolean constraint_may_respell(const Constraint *constraint)
{
    return constraint->minds_spelling && !constraint->is_exact;
}

/* Whether that end is the pair's table, and has an input at the position. */
gboolean constraint_reads(const Constraint *constraint, End end, const TablePair *pair,
                          guint position);

/* Whether the two ends have an input in common. */
gboolean constraint_overlaps(const Constraint *a, End a_end, const Constraint *b, End b_end);

/* A new row of just the inputs. NULL if there is no row, if the server is left to fill one in, or
 * if a NULL exempts it from a foreign key. */
Row *constraint_project(const Constraint *constraint, End end, const Row *row);

/* Whether both rows exist and have identical inputs. */
gboolean constraint_is_untouched(const Constraint *constraint, End end, const Row *a, const Row *b);
