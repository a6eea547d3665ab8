#include "report/report.h"

#include "report/summary.h"
#include "types/large-object.h"
#include "util/error.h"

#include <errno.h>

enum {
    BUFFERED_BYTES = 64 << 10
};

gboolean report_flush(GString *text, FILE *stream, GError **error)
{
    gboolean written = fwrite(text->str, 1, text->len, stream) == text->len && fflush(stream) == 0;
    if (!written)
        return error_set(error, errno == EPIPE ? ERROR_BROKEN_PIPE : ERROR_FILE,
                         "cannot write the report: %s", g_strerror(errno));
    g_string_truncate(text, 0);
    return TRUE;
}

gboolean report_write(Report *report, const ReportFormat *format, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    report->text = text;
    format->write(report);
    return report->failure ? error_move(error, &report->failure)
                           : report_flush(text, report->stream, error);
}

gboolean report_end(Report *report, const ReportFormat *format, const RunSummary *summary,
                    Status status, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    report->text = text;
    format->end(report, summary, status);
    return report->failure ? error_move(error, &report->failure)
                           : report_flush(text, report->stream, error);
}

gboolean report_visit(Report *report, const TableResult *result, const RowSection *section,
                      ChangeFunc visit, gpointer data)
{
    GError **error = &report->failure;
    if (*error || !result->compare.is_done || diff_counts_total(&result->compare.counts) == 0)
        return !*error;
    if (!report->may_go_on(NULL))
        return FALSE;
    int kind = section ? (int)section->kind : SPOOL_ALL_KINDS;
    g_autoptr(SpoolReader) reader = spool_reader_new(report->spool, result->pair, kind, error);
    while (reader && report->may_go_on(NULL)) {
        g_autoptr(Change) change = NULL;
        if (!spool_reader_next(reader, &change, error) || !change)
            return !*error;
        change_unwrap_large_objects(change);
        if (!section || change->route == section->route)
            visit(change, data);
        if (report->text->len < BUFFERED_BYTES)
            continue;
        report->written += report->text->len;
        if (!report_flush(report->text, report->stream, error))
            break;
    }
    return FALSE;
}

GArray *report_count_columns(Report *report, const TableResult *result)
{
    GArray *counts = summary_new_counts(result->pair);
    g_autoptr(GArray) sections = section_list(result);
    gboolean is_whole = TRUE;
    for (guint i = 0; is_whole && i < sections->len; i++) {
        const RowSection *section = &g_array_index(sections, RowSection, i);
        if (section->kind == CHANGE_UPDATE)
            is_whole = report_visit(report, result, section, summary_count_columns, counts);
    }
    summary_rank_columns(is_whole ? counts : g_array_set_size(counts, 0));
    return counts;
}

GPtrArray *report_select_drifts(const Report *report, const TableResult *result,
                                const GArray *counts, guint *harmless)
{
    GPtrArray *listed = g_ptr_array_new();
    for (guint i = 0; i < result->schema.drifts->len; i++) {
        Drift *drift = result->schema.drifts->pdata[i];
        if (!report->is_verbose && summary_is_harmless(result, drift, counts))
            ++*harmless;
        else
            g_ptr_array_add(listed, drift);
    }
    return listed;
}
