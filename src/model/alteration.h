/* An alteration is one change to the target's schema. schema/ plans them, and sql/ddl.c renders
 * them. No alteration loses a value. */
#pragma once

#include "model/drift.h"

/* The kinds from ALTER_FORBID_NULL on are applied after the rows have been repaired. */
typedef enum {
    ALTER_ADD_LABEL, /* of an enum */
    ALTER_PREPARE,   /* creates a schema, a type or a sequence */
    ALTER_CREATE_TABLE,
    ALTER_ADD_PARTITION,
    ALTER_ADD_COLUMN,
    ALTER_WIDEN,
    ALTER_ALLOW_NULL,
    ALTER_SET_DEFAULT,
    ALTER_FORBID_NULL,
    ALTER_ADD_CHECK,
    ALTER_ADD_UNIQUE, /* also an exclusion constraint */
    ALTER_ADD_INDEX,
    ALTER_ADVANCE_COUNTER,
    ALTER_ADD_FOREIGN_KEY,
} AlterationKind;

/* Some columns of a table. */
typedef struct {
    const Table *table;
    GPtrArray *columns; /* Column, borrowed; NULL if there is no table */
} ColumnList;

typedef struct Alteration Alteration;
struct Alteration {
    AlterationKind kind;
    gboolean is_late; /* it is applied after the rows are repaired */
    Drift *drift;     /* the drift that it fixes; NULL if it only prepares another alteration */

    const Table *table;
    const Column *column;   /* as it is before the change; NULL for a change to the whole table */
    const Column *previous; /* the source's column before one that is added, or NULL */
    char *name;             /* of an index or a foreign key */
    char *sql;              /* what is added: a statement, a definition, a type or a list */
    char *collate;          /* the collation that a widened column must keep */
    char *sequence;         /* as SQL: the sequence that is widened with its column, or NULL */

    /* The finished SQL, if it is copied from the source; otherwise the kind's template is used. */
    char *statement;

    char *condition;       /* what a new check requires of each row, or NULL */
    gboolean is_unchecked; /* the source's own rows need not satisfy the constraint */

    /* A foreign key is put back into the table's CREATE statement where this one, the source's, has
     * it; or NULL. `position` counts the statement's foreign keys from 0. */
    char *original;
    guint position;

    /* A new constraint's columns, and the columns that it references, on each side. They are not
     * set if it has expressions, or belongs to a partition. */
    ColumnList own[SIDES], parent[SIDES];
    guint parent_id;         /* the referenced table's index in the run */
    const Alteration *needs; /* the referenced unique key, if that is new too */
};

void alteration_free(gpointer data);

/* Returns the name of the template that renders this kind, or NULL. */
const char *alteration_template(AlterationKind kind);

/* Returns the word for a Drift's `action`, such as "added", or NULL. */
const char *alteration_action(AlterationKind kind);
