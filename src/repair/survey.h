/* What the target's catalog says about writing to the tables that have changes. */
#pragma once

#include "db/connection.h"
#include "model/change.h"

/* A set of ChangeKinds. */
typedef guint Kinds;
#define KIND(kind) (1U << (kind))

/* The kind of step that takes back one of this kind. */
static inline ChangeKind kind_reversed(ChangeKind kind)
{
    if (kind == CHANGE_UPDATE)
        return kind;
    return kind == CHANGE_DELETE ? CHANGE_INSERT : CHANGE_DELETE;
}

/* A trigger, or a rule. */
typedef struct {
    const char *noun, *name;
    Kinds fired_by;
    const char *suspend, *resume; /* statements; NULL if the engine has none */
    gboolean may_suspend;         /* the account may run them */
} Trigger;

/* A privilege that the account seems to lack. */
typedef struct {
    const char *privilege; /* a kind of change, "lock", or "trigger" for seeing the triggers */
    const Column *column;  /* NULL if it is not a column's */
} Lack;

/* A sequence that fills a column, and that does not follow the rows by itself. */
typedef struct {
    const Column *column;
    const char *name; /* as SQL */
    gint64 increment, minimum, maximum;
    gboolean may_advance;
    gboolean has_last; /* it has been used, and the account may see how far */
    gint64 last;
} Sequence;

typedef struct {
    const char *storage_without_rollback; /* the storage engine's name, or NULL */
    GArray *triggers, *lacks, *sequences;
} TableFacts;

typedef struct Survey Survey;

/* `tables` holds the target's Tables. */
Survey *survey_take(Connection *target, const GPtrArray *tables, GError **error);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

/* The pair's target must have been surveyed. */
const TableFacts *survey_facts(const Survey *survey, const TablePair *pair);
