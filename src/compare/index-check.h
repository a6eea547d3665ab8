/* Checks that the indexes which a comparison has read agree with their tables, since a damaged
 * index can hide rows and so cause a wrong repair. compare/index-choice.c chooses the checks.
 *
 * The usual check is a count of the rows that uses no index. If that differs from the scan's total,
 * either an index has hidden rows or somebody is writing. So an index is reported as damaged only
 * by a single statement that reads both the index and the table at the same moment. */
#pragma once

#include "compare/source-answers.h"
#include "db/connection-pair.h"
#include "model/diff-counts.h"

typedef struct {
    const TablePair *pair;
    const DiffCounts *found; /* by the comparison; NULL if it has not counted the rows */
    SourceAnswers *answers;  /* for sharing the source's checks between targets; may be NULL */
    gboolean is_one_region;  /* each side was chunked separately, by rowid if it has those */
    gboolean is_inconsistent[SIDES]; /* the side's answers have contradicted each other */
    gboolean only_inconsistent;      /* skip the other sides */
    gboolean awaits_lookups;         /* lookups alone will later confirm the changes */
    gboolean is_in_storage_order;    /* the scan read no index, so its total needs no count */
    gboolean avoids_full_reads;      /* read a whole table only on a sign of damage */

    /* The results. */
    guint64 counted[SIDES];        /* the rows, counted without indexes, if that was needed */
    gboolean is_miscounted[SIDES]; /* that count differs from the scan's total */
    gboolean is_steady[SIDES];     /* ... and a second count agreed, so no writer was seen */
} IndexAudit;

/* Runs the checks. If an index is damaged, the error names it and says how to rebuild it. */
gboolean index_check(IndexAudit *audit, ConnectionPair *connections, GError **error);

/* Counts the rows that pass the filters, without indexes where the dialect has a way. */
gboolean index_count_rows(Connection *connection, const TablePair *pair, guint64 *rows,
                          GError **error);

/* Whether the error is a server's own report of damage, which a check might trace to an index. */
gboolean index_check_may_explain(const ConnectionPair *connections, const GError *failure);

/* Checks one index of any table, whatever the signs, and fails as index_check() does. */
gboolean index_check_one(Connection *connection, const Table *table, const Index *index,
                         GError **error);
