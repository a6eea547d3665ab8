/* The counts and sentences about a table or a run that several report formats share. */
#pragma once

#include "model/table-result.h"

/* Appends 1,234,567, and returns `out`. */
GString *summary_append_number(GString *out, guint64 number);

/* Appends "1 row" or "1,234 rows", and returns `out`. */
GString *summary_append_count(GString *out, guint64 count, const char *noun);

/* Whether the table was compared and has differing rows. */
gboolean summary_has_changes(const TableResult *result);

gboolean summary_has_conflicts(const GPtrArray *results);

/* Returns the table's name, as "o -> p" if the target's differs by more than case. */
char *summary_title(const TableResult *result);

/* Returns the TableResults with the worst status first, and otherwise in their order. */
GPtrArray *summary_sort_results(const GPtrArray *results);

/* Returns the counts for people: like table_result_counts(), but with the numbers of rows as they
 * are after a repair, where those are known. */
DiffCounts summary_present_counts(const TableResult *result);

/* Returns how many of the source's columns are compared. */
guint summary_count_compared(const TablePair *pair);

/* Returns in one line why the table's status is not 0, or NULL if it is. */
char *summary_explain(const TableResult *result);

/*
 * Whether the drift only says that a column's type or collation is not the same on both sides,
 * while no row differs in that column. `counts` is the table's ranked ColumnCounts.
 */
gboolean summary_is_harmless(const TableResult *result, const Drift *drift, const GArray *counts);

/* Returns the line that stands for this many harmless drifts. */
char *summary_describe_harmless(guint count);

/* Returns the status whose colour the drift is shown in. */
Status summary_drift_status(const Drift *drift);

/*
 * If the table's comparison was resumed from a checkpoint, returns when it first began; else NULL.
 */
GDateTime *summary_resumed_since(const TableResult *result);

/* Returns the notes that qualify a table's verdict and counts. The caller must escape them. */
GPtrArray *summary_list_notes(const TableResult *result);

/* Appends "12 tables: 9 equal, 3 different" for a count of each Verdict, and returns `out`. */
GString *summary_append_verdicts(GString *out, const guint *counts);

/* Returns a line such as "12 tables: 9 equal, 2 different, 1 failed". It also counts those of
 * `drifts`, which belong to no result, that are differences. */
char *summary_describe_run(const GPtrArray *results, const GPtrArray *drifts);

/* The number of rows in which one column differs. */
typedef struct {
    const char *name;
    guint64 rows;
    guint64 conflicts; /* how many of those rows are conflicts in a two-way run */
} ColumnCount;

/* Returns a zeroed array of ColumnCount, indexed by column position. */
GArray *summary_new_counts(const TablePair *pair);

/* A ChangeFunc that adds an update's differing columns to such an array. */
void summary_count_columns(const Change *change, gpointer counts);

/* Keeps only the columns that differ, and puts those that differ most first. */
void summary_rank_columns(GArray *counts);
