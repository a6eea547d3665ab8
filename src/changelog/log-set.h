/* Follows all the change logs of one side as if they were one: a source with shards has a log on
 * each of its servers. An event of a shard is delivered as an event of the whole table.
 *
 * The functions are those of changelog/changelog.h, and apply to all the logs. */
#pragma once

#include "changelog/changelog.h"

typedef struct LogSet LogSet;

/* The side lacks a log if any of its servers does. */
LogSet *log_set_open(Server *first, const GPtrArray *pairs, char **lack, GError **error);
void log_set_close(LogSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogSet, log_set_close)

gboolean log_set_set_pairs(LogSet *set, const GPtrArray *pairs, GError **error);
const char *log_set_explain_omission(const LogSet *set, const TablePair *pair);

/* If one log fails, the others are still read, so that their servers need not keep them. */
gboolean log_set_read(LogSet *set, guint wait_ms, LogEventFunc on_event, gpointer data,
                      GError **error);

gboolean log_set_mark_end(LogSet *set, GError **error);
gboolean log_set_has_passed_mark(const LogSet *set);

/* Returns the largest backlog of any log. */
guint64 log_set_get_backlog(const LogSet *set);
void log_set_skip(LogSet *set, const char *reason);
