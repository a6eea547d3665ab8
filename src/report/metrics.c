#include "report/metrics.h"

#include "util/error.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MISSED_REFRESHES = 3,  /* after which the file expires */
    READABLE_BY_ALL = 0666 /* less the umask: node_exporter runs as another user */
};

typedef enum {
    METRIC_VERDICT,
    METRIC_EQUAL,
    METRIC_DIFFERING,
    METRIC_PENDING,
    METRIC_CHECKED,
    METRIC_STATUS,
    METRIC_WRITTEN,
    METRIC_EXPIRY,
    METRICS
} Metric;

static const struct {
    const char *name, *help;
} DESCRIPTIONS[METRICS] = {
    [METRIC_VERDICT] = {"tablemend_table_verdict", "The table's verdict, in the label."},
    [METRIC_EQUAL] = {"tablemend_table_equal", "1 if the table is known to be equal, or else 0."},
    [METRIC_DIFFERING] = {"tablemend_table_differing_rows", "Rows that are known to differ."},
    [METRIC_PENDING] = {"tablemend_table_pending_rows", "Rows that are not decided."},
    [METRIC_CHECKED] = {"tablemend_table_last_full_check_timestamp_seconds",
                        "When the whole table was last compared."},
    [METRIC_STATUS] = {"tablemend_status", "The exit status: 0 equal, 1 different, 2 trouble."},
    [METRIC_WRITTEN] = {"tablemend_last_update_timestamp_seconds", "When this file was written."},
    [METRIC_EXPIRY] = {"tablemend_expiry_timestamp_seconds",
                       "When a running process will have written this file again."},
};

static const char OPENING[] = "# HELP tablemend_"; /* how each file begins */

struct Metrics {
    char *path;
    guint refresh_seconds;
    GString *check;            /* the label that every series has */
    GString *samples[METRICS]; /* the format wants each metric's lines together */
};

static gint64 seconds_now(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

/* The format allows only UTF-8, and has escapes for just three characters. Other bytes are spelled
 * out, so that different names stay different. */
static void append_label(GString *labels, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(labels, "%s%s=\"", labels->len > 0 ? "," : "", name);
    for (const char *valid_end = value; *value; value++) {
        if (value >= valid_end)
            g_utf8_validate(value, -1, &valid_end);
        if (value == valid_end)
            g_string_append_printf(labels, "\\\\x%02x", (guchar)*value);
        else if (strchr("\\\"\n", *value))
            g_string_append_c(g_string_append_c(labels, '\\'), *value == '\n' ? 'n' : *value);
        else
            g_string_append_c(labels, *value);
    }
    g_string_append_c(labels, '"');
}

/* The file is replaced by renaming another, which must not happen to a device or a link. */
static gboolean check_writable(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    GStatBuf status;
    if (g_lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, ERROR_FILE,
                         "cannot write the metrics to \"%s\", which is not a regular file", path);
    g_autofree char *inside = g_build_filename(directory, ".", NULL);
    return g_access(inside, W_OK | X_OK) == 0 ||
           error_set(error, ERROR_FILE, "cannot write the metrics to \"%s\": %s", path,
                     g_strerror(errno));
}

Metrics *metrics_new(const char *path, guint refresh_seconds, GError **error)
{
    if (!check_writable(path, error))
        return NULL;
    Metrics *metrics = g_new(Metrics, 1);
    *metrics = (Metrics){
        .path = g_strdup(path), .refresh_seconds = refresh_seconds, .check = g_string_new(NULL)};
    for (guint i = 0; i < METRICS; i++)
        metrics->samples[i] = g_string_new(NULL);
    g_autofree char *name = g_path_get_basename(path);
    char *extension = strrchr(name + 1, '.');
    if (extension)
        *extension = '\0';
    append_label(metrics->check, "check", name);
    return metrics;
}

void metrics_free(Metrics *metrics)
{
    for (guint i = 0; i < METRICS; i++)
        g_string_free(metrics->samples[i], TRUE);
    g_string_free(metrics->check, TRUE);
    g_free(metrics->path);
    g_free(metrics);
}

static void add_sample(Metrics *metrics, Metric metric, const GString *labels, guint64 value)
{
    g_string_append_printf(metrics->samples[metric], "%s{%s} %" G_GUINT64_FORMAT "\n",
                           DESCRIPTIONS[metric].name, labels->str, value);
}

void metrics_add(Metrics *metrics, const TableMetrics *table)
{
    g_autoptr(GString) labels = g_string_new(metrics->check->str);
    append_label(labels, "target", table->target);
    append_label(labels, "database", table->database);
    append_label(labels, "table", table->table);
    add_sample(metrics, METRIC_EQUAL, labels,
               g_str_equal(table->verdict, verdict_name(VERDICT_EQUAL)) ||
                   g_str_equal(table->verdict, verdict_name(VERDICT_REPAIRED)));
    add_sample(metrics, METRIC_DIFFERING, labels, table->differing);
    add_sample(metrics, METRIC_PENDING, labels, table->pending);
    add_sample(metrics, METRIC_CHECKED, labels, (guint64)table->checked_at);
    append_label(labels, "verdict", table->verdict);
    add_sample(metrics, METRIC_VERDICT, labels, 1);
}

/* Rows that a repair has written no longer differ. */
static guint64 count_differing(const TableResult *result)
{
    guint64 found = diff_counts_total(&result->compare.counts);
    guint64 gone = result->apply.written + result->apply.unsettled;
    if (!result->compare.is_done || table_result_verdict(result) == VERDICT_REPAIRED)
        return 0;
    return found - MIN(gone, found);
}

/* A comparison that was resumed is only as recent as its first part. */
static gint64 find_check_time(const TableResult *result)
{
    if (!table_result_is_usable(result) || result->compare.counts.partial)
        return 0;
    return result->compare.resumption.began > 0 ? result->compare.resumption.began : seconds_now();
}

void metrics_add_results(Metrics *metrics, const GPtrArray *results, const char *target,
                         const char *database)
{
    for (guint i = 0; i < results->len; i++) {
        const TableResult *result = results->pdata[i];
        TableMetrics table = {
            .table = result->name,
            .target = target,
            .database = database,
            .verdict = verdict_name(table_result_verdict(result)),
            .differing = count_differing(result),
            .pending = result->compare.counts.still_changing + result->apply.unsettled,
            .checked_at = find_check_time(result),
        };
        metrics_add(metrics, &table);
    }
}

gboolean metrics_write(Metrics *metrics, Status status, GError **error)
{
    guint64 now = (guint64)seconds_now();
    add_sample(metrics, METRIC_STATUS, metrics->check, status);
    add_sample(metrics, METRIC_WRITTEN, metrics->check, now);
    if (metrics->refresh_seconds > 0)
        add_sample(metrics, METRIC_EXPIRY, metrics->check,
                   now + (guint64)MISSED_REFRESHES * metrics->refresh_seconds);

    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < METRICS; i++) {
        if (metrics->samples[i]->len > 0)
            g_string_append_printf(text, "# HELP %s %s\n# TYPE %s gauge\n%s", DESCRIPTIONS[i].name,
                                   DESCRIPTIONS[i].help, DESCRIPTIONS[i].name,
                                   metrics->samples[i]->str);
        g_string_truncate(metrics->samples[i], 0);
    }
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents_full(metrics->path, text->str, (gssize)text->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT, READABLE_BY_ALL, &failure) ||
           error_set(error, ERROR_FILE, "cannot write the metrics: %s", failure->message);
}

void metrics_note_trouble(const char *path)
{
    g_autoptr(Metrics) metrics = metrics_new(path, 0, NULL);
    g_autoptr(GMappedFile) file = metrics ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    if (!file || g_mapped_file_get_length(file) == 0)
        return;
    const char *text = g_mapped_file_get_contents(file);
    gsize length = g_mapped_file_get_length(file);
    g_autofree char *trouble = g_strdup_printf("\n%s{%s} %d\n", DESCRIPTIONS[METRIC_STATUS].name,
                                               metrics->check->str, STATUS_TROUBLE);
    if (g_strstr_len(text, (gssize)MIN(length, strlen(OPENING)), OPENING) &&
        !g_strstr_len(text, (gssize)length, trouble))
        metrics_write(metrics, STATUS_TROUBLE, NULL);
}
