/* What a watch knows about one table, and what follows from that: its verdict, its counts, and when
 * it is to be scanned. This module does no I/O. Times are monotonic unless they are said to be in
 * seconds since 1970. */
#pragma once

#include "model/table-result.h"
#include "state/known-keys.h"

typedef struct {
    /* The table's part of the latest catalogs. Reading them again replaces both, as long as the
     * columns stay the same. `pair` is a shallow copy of the result's pair. Its address and its id
     * never change, so the keys that refer to it stay valid. */
    TableResult *result;
    TablePair pair;
    char *definition;   /* NULL for a table that cannot be compared, whose result says why */
    gboolean is_logged; /* both sides' logs show all of its changes */

    gboolean needs_scan;   /* it may have changed in ways that no running scan will see */
    gboolean is_scanning;  /* it is part of a running scan that it needed */
    gboolean is_stale;     /* that scan is to come, is running, or has undecided keys */
    gboolean has_compared; /* its first scan has been decided, or has failed */
    char *stale_reason;
    gint64 earliest_scan, next_rescan;
    guint failures; /* how many times in a row it could not be read */
    GError *error;  /* the latest such failure */

    DiffCounts last_scan;
    gint64 scanned_at; /* when the last complete scan began, in seconds since 1970 */
    gint64 checked_at; /* the same for the last scan whose keys have all been decided */

    gint64 rows[SIDES];
    gboolean has_exact_rows;
    guint64 resizes; /* how often a log has shown that `rows` may have changed */

    guint64 keys[KNOWN_STATES]; /* how many of its keys are stored in each state */
    DiffCounts differences;     /* the changes under the keys that are KNOWN_DIFFERENT */
    gint64 next_review;         /* when those keys are read again, though no log names them */

    /* For --repair. */
    guint64 deleted;
    gboolean is_backed_up;
    guint repair_failures;
    GError *repair_error; /* why the latest repair failed, or NULL */
    gint64 earliest_repair;
} WatchedTable;

/* Returns a text that changes if the result's rows get another form. Returns NULL if the result has
 * failed or has no pair. */
char *watched_table_define(const TableResult *result);

/* Returns a table that needs its first scan. `id` must never have been used before. */
WatchedTable *watched_table_new(TableResult *result, guint id);
void watched_table_free(gpointer data);

/* Moves the table to a result with the same definition. */
void watched_table_rebind(WatchedTable *table, TableResult *result);

void watched_table_ask_for_scan(WatchedTable *table, const char *reason);

/* Records a failure to read the table, takes ownership of the error, and asks for a scan. One
 * failure is forgiven, as DDL can cause it before the log has announced the DDL. */
void watched_table_fail(WatchedTable *table, GError *error, gint64 now);
gboolean watched_table_has_failed(const WatchedTable *table);

/* Returns how long to wait after the given number of failures in a row. */
gint64 watched_table_backoff(guint failures);

/* Counts a key in its state. A `sign` of -1 subtracts it again. */
void watched_table_count_key(WatchedTable *table, const KnownKey *key, int sign);

/* Call this after keys have been decided. It ends the staleness once no key of the last scan is
 * undecided, and forgets a failed repair once there is nothing left to repair. */
void watched_table_update(WatchedTable *table);

/* A table is equal only if a complete scan has shown that, and the logs have named every change
 * since. Keys that are merely pending do not count against it. */
Verdict watched_table_verdict(const WatchedTable *table);

/* Returns the table's differences, with the best known numbers of rows. */
DiffCounts watched_table_counts(const WatchedTable *table);
