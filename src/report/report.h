/*
 * Writes the results of a run as text, JSON Lines or HTML. A format appends to a buffer, which is
 * flushed while the rows are read from the spool, so a report of any size takes little memory.
 */
#pragma once

#include "model/needs.h"
#include "report/live.h"
#include "report/run-summary.h"
#include "report/section.h"
#include "report/terminal.h"
#include "state/spool.h"

typedef struct {
    const char *labels[SIDES];
    const char *database; /* the source's; may be NULL */

    /* A command with several targets or databases writes a part for each. */
    gboolean is_part;
    gboolean names_database; /* the labels lack it */
    guint part_number;       /* from 1 */

    const GPtrArray *results;
    const GPtrArray *drifts; /* the Drifts of tables that have no TableResult */
    Spool *spool;
    const GError *trouble; /* the error that ended the run early, or NULL */
    gboolean summary_only;
    gboolean is_verbose;                   /* harmless notes are listed, and not only counted */
    gboolean (*may_go_on)(GError **error); /* once it fails, only summaries are written */

    FILE *stream;
    Terminal terminal;
    GString *text;   /* output that has not been flushed yet */
    guint64 written; /* the bytes flushed so far */
    GError *failure; /* the first error; nothing is written after it */
} Report;

typedef struct {
    void (*write)(Report *report); /* appends to report->text */

    /* Appends what ends the command's output, whether or not a report has been written. Of the
     * report's subject, only `trouble` is set. */
    void (*end)(Report *report, const RunSummary *summary, Status status);

    gboolean holds_parts_back; /* they go to the summary's file, and `end` copies them */

    const LiveFormat *live; /* for watch; NULL if the format is only written at the end */

    gboolean shows_key_range;   /* it needs each result's compare.key_range */
    Needs needs, summary_needs; /* what it requires of a writer, without and with --summary */
} ReportFormat;

extern const ReportFormat report_text, report_jsonl, report_html;

/*
 * Writes the report. The caller sets the fields up to `terminal`. Fails with ERROR_BROKEN_PIPE if
 * the reader has closed the pipe.
 */
gboolean report_write(Report *report, const ReportFormat *format, GError **error);

/* Writes the end of the command's output, and fails likewise. */
gboolean report_end(Report *report, const ReportFormat *format, const RunSummary *summary,
                    Status status, GError **error);

/* Writes `text` to the stream, and empties it. */
gboolean report_flush(GString *text, FILE *stream, GError **error);

/* For the formats */

#define REPORT_UNWRITTEN "not written, as the rows changed during the repair"

/*
 * Calls `visit` for a table's changes in key order: those of one section, or all if `section` is
 * NULL. Flushes the report's text as it grows. Returns FALSE if it was interrupted or failed.
 */
typedef void (*ChangeFunc)(const Change *change, gpointer data);
gboolean report_visit(Report *report, const TableResult *result, const RowSection *section,
                      ChangeFunc visit, gpointer data);

/* Returns the table's ranked ColumnCounts, which takes a pass over its updates. The array is empty
 * if that was interrupted. */
GArray *report_count_columns(Report *report, const TableResult *result);

/* Returns the table's Drifts that are to be listed, and adds the number of the others, which are
 * harmless, to `*harmless`. `counts` is from report_count_columns(). */
GPtrArray *report_select_drifts(const Report *report, const TableResult *result,
                                const GArray *counts, guint *harmless);

static inline guint64 report_size(const Report *report)
{
    return report->written + report->text->len;
}
