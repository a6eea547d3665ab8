/* Writes --metrics: a file in Prometheus's text format, for node_exporter's textfile collector.
 *
 * The caller adds the tables, and then writes the file, which is replaced atomically. Every series
 * has the label `check`, the file's name without its extension, so that several files can share a
 * directory. Only one thread at a time may use a Metrics. */
#pragma once

#include "model/table-result.h"

typedef struct Metrics Metrics;

typedef struct {
    const char *table;
    const char *target, *database; /* further labels; each may be NULL */
    const char *verdict;           /* that of verdict_name(), or a word such as "pending" */
    guint64 differing;             /* rows that are known to differ */
    guint64 pending;               /* rows that are not decided */
    gint64 checked_at; /* when the last full comparison ended, in seconds since 1970; 0 for never */
} TableMetrics;

/* Fails if the file could not be written, but leaves it as it is. A command that keeps running
 * passes the most seconds that it lets go by between two writes, and any other passes 0. The file
 * then says when it expires, so that an alert notices a process that has died. */
Metrics *metrics_new(const char *path, guint refresh_seconds, GError **error);
void metrics_free(Metrics *metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metrics, metrics_free)

/* Adds a table to the next file. The texts are copied. */
void metrics_add(Metrics *metrics, const TableMetrics *table);

/* Adds the TableResults of a job that has just ended. `target` and `database` may be NULL. */
void metrics_add_results(Metrics *metrics, const GPtrArray *results, const char *target,
                         const char *database);

/* Writes the tables that were added since the last write. `status` is the exit status that the
 * command has, or would have now. Call this after a failure too, even with no table, so that the
 * verdicts of an earlier run do not remain. */
gboolean metrics_write(Metrics *metrics, Status status, GError **error);

/* For an error that ends the command, perhaps before it has checked its options. If the file holds
 * tablemend's metrics, and they do not report trouble yet, replaces them with ones that do. */
void metrics_note_trouble(const char *path);
