/* What a run has found out about one table, and what it has done to it. Each part of a TableResult
 * is filled in by one stage. The verdict, and the totals that reports show, are derived from the
 * parts and never stored. */
#pragma once

#include "model/diff-counts.h"
#include "model/drift.h"

typedef enum {
    VERDICT_EQUAL,
    VERDICT_READY, /* the schema needs no more changes, and the rows were not compared */
    VERDICT_REPAIRED,
    VERDICT_DIFFERENT,
    VERDICT_MISSING,   /* the target lacks the table */
    VERDICT_PARTIAL,   /* --limit, --run-time or --counts-only left rows unread */
    VERDICT_UNSETTLED, /* some rows kept changing while they were compared or repaired */
    VERDICT_CONFLICT,  /* a two-way run left conflicting rows unchanged */
    VERDICT_FAILED,
} Verdict;

typedef enum {
    STATUS_EQUAL,
    STATUS_DIFFERENT,
    STATUS_TROUBLE
} Status;

/* What a table's comparison takes over from earlier runs, through a checkpoint. */
typedef struct {
    gint64 began; /* when the first of those runs began, in seconds since 1970; 0 if none did */
    gboolean is_finished;
    gboolean is_checked; /* they have also made the checks that follow the scan */
} Resumption;

/* Filled in when the tables are chosen and their definitions are compared. */
typedef struct {
    gboolean is_missing;     /* the target lacks the table */
    gboolean is_schema_only; /* the rows are not to be compared */
    GPtrArray *drifts;       /* Drift */
} SchemaResult;

/* Filled in by the comparison, and by each recheck of its differences. */
typedef struct {
    gboolean is_done;     /* the comparison reached the end of the table, or --limit */
    DiffCounts counts;    /* the differences in the spool, and those that are left out */
    DiffCounts last_scan; /* what the latest scan of the whole table counted */
    Resumption resumption;
    gboolean is_only_counted;    /* --counts-only; `counts` is then partial */
    gboolean has_unequal_counts; /* ... and lag does not explain that they differ */
    gboolean has_estimated_rows; /* a watch has derived `counts.rows` from a scan and a log */
    Row *key_range[2];      /* the source's first and last key, if the report needs them; or NULL */
    gint64 microseconds;    /* how long the scans of the table took */
    GPtrArray *suggestions; /* sentences about options that explain the differences; or NULL */
} CompareResult;

/* Filled in by the code that writes to the table. */
typedef struct {
    gboolean is_created; /* by this run, so it has no rows that a failure could harm */
    gboolean is_backed_up;
    char *version_before; /* of a target table that keeps a history; otherwise NULL */

    guint64 copied;         /* rows that a bulk copy committed before the comparison */
    guint64 perhaps_copied; /* further rows of that copy, whose COMMIT got no answer */
    guint64 written;        /* rows whose change was committed after the comparison */
    guint64 deleted;        /* how many of the written rows were deleted */

    gboolean is_finished;   /* the repair ran to its end, and verified what it wrote */
    gboolean is_unverified; /* the run ended with differences or side effects unaccounted for */
    guint64 unsettled;      /* rows that still differed after the last round of a finished repair */

    guint logged_writers; /* a bit for each choice of writer that -v has printed */
} ApplyResult;

typedef struct {
    char *name;
    char *target_name; /* set for the report, if it is not the same as `name` */
    TablePair *pair;   /* NULL if the table is missing, or could not be paired */
    SchemaResult schema;
    CompareResult compare;
    ApplyResult apply;
    GPtrArray *errors; /* GError */
} TableResult;

TableResult *table_result_new(const char *name);
void table_result_free(gpointer data);

/* Marks the table as failed, and takes ownership of the error. */
void table_result_fail(TableResult *result, GError *error);

static inline gboolean table_result_has_failed(const TableResult *result)
{
    return result->errors->len > 0;
}

/* Returns whether only --run-time has stopped the table. Later stages skip it as if it had failed,
 * but it is reported as partial. */
gboolean table_result_is_out_of_time(const TableResult *result);

/* Returns whether the table has been compared and has not failed. */
static inline gboolean table_result_is_usable(const TableResult *result)
{
    return result->compare.is_done && !table_result_has_failed(result);
}

/* Returns how many rows a bulk copy has added, and how many rows were committed in all. */
guint64 table_result_copied(const TableResult *result);
guint64 table_result_committed(const TableResult *result);

/* Returns the counts for a report. They describe the table as it was before the run, so the rows of
 * a bulk copy count as inserts and not as rows of the target. */
DiffCounts table_result_counts(const TableResult *result);

/* Sets `rows` to each side's count after a repair. Returns FALSE if no row was committed, or if the
 * counts cannot be known. */
gboolean table_result_rows_after(const TableResult *result, guint64 rows[SIDES]);

/* Returns how many of the TableResults have been compared and have not failed. */
guint table_results_count_usable(const GPtrArray *results);

/* Returns one side's Table for each result that has a pair. */
GPtrArray *table_results_list_tables(const GPtrArray *results, Side side);

/* A table is called equal only if a complete comparison has shown that it is. */
Verdict table_result_verdict(const TableResult *result);

const char *verdict_name(Verdict verdict);
Status verdict_status(Verdict verdict);
Status table_results_worst_status(const GPtrArray *results);
