/* The state of a watch, and the steps that its main thread repeats:
 *
 *   followers -> events -+-> keys -> pending -> outcomes -> known keys -> status, repair, report
 *                        +-> scans ----^
 *
 * Neither a log nor a scan decides anything. Both only name keys, which are then read on both sides
 * until they are equal or lastingly different. The logs are opened before the first scan, so every
 * change is seen by a scan, named by a log, or both.
 *
 * A step fails only for an error that concerns the whole watch, such as a lost connection. An error
 * about one table goes into that table, and the other tables go on. */
#pragma once

#include "compare/pending-keys.h"
#include "report/metrics.h"
#include "watch/background-scan.h"
#include "watch/follower.h"
#include "watch/replica-keys.h"

enum {
    METRICS_SECONDS = 5 /* between two writes of --metrics, if nothing changes */
};

typedef struct {
    const Settings *settings; /* its command is diff, or apply for --repair */
    Session session;          /* lasts for the whole watch, and serves the followers */
    Follower *followers[SIDES];
    Arrivals *arrivals; /* NULL with --replica, where the gate asks the replica how far it is */

    SharedJob *catalogs;
    ConnectionPair *connections; /* to the servers of `catalogs`, for reading keys */
    GPtrArray *tables;           /* a WatchedTable for each of the job's results, in their order */
    GHashTable *tables_by_id;
    GHashTable *known_shards; /* for missing_shards_check_again() */
    guint next_id;
    gboolean needs_reload; /* the catalogs must be read again before anything else */
    gint64 loaded, listed; /* when they were last read, and when the tables were last listed */

    BackgroundScan *needed_scan, *periodic_scan; /* each is NULL unless it is running */

    /* One of the first two holds the keys that are not decided. */
    PendingKeys *pending;
    ReplicaKeys *replica_keys;
    KnownKeys *known;
    GArray *unfiltered; /* KnownKey: outcomes that have yet to be checked against --where */
    gint64 decided;     /* when a key was last added or decided */
    guint64 undecided;  /* how often a key has been found busy since then */
    gint64 confirmed;   /* when a difference was last confirmed */

    GError *trouble; /* why the watch cannot tell anything at present; or NULL */
    gboolean is_at_gate;

    GString *output;   /* lines that have not been flushed yet */
    char *last_status; /* describes the status that was printed last; NULL before the first */
    Metrics *metrics;  /* NULL without --metrics */
    gint64 next_metrics;
} Watcher;

static inline WatchedTable *watcher_find_table(const Watcher *watcher, guint id)
{
    return g_hash_table_lookup(watcher->tables_by_id, GUINT_TO_POINTER(id));
}

/* catalogs.c */

/* Reads the catalogs, on new connections, and gives the logs the new tables. A table whose columns
 * are as before keeps its state. */
gboolean watcher_reload(Watcher *watcher, GError **error);

/* Sets `needs_reload` if a table has been created, dropped or renamed, which no log need show. */
gboolean watcher_list_tables(Watcher *watcher, GError **error);

/* Takes ownership of `failure`, an error from reading the table. Fails with it if it concerns the
 * whole watch. Either way, the table will be scanned. */
gboolean watcher_fail_table(Watcher *watcher, WatchedTable *table, GError *failure, GError **error);

/* Whether the error must end the watch, because no retry can help. */
gboolean watcher_must_end(const GError *error);

/* coverage.c */

/* Finds out which tables have all their changes shown by the logs, and warns of the others. The
 * followers must be stopped. */
void watcher_note_coverage(const Watcher *watcher);

/* events.c */

/* Turns the logs' events into pending keys and into scans that are needed. Fails if a log cannot be
 * read. Sets `has_events`, which may be NULL, for each side that had any. */
gboolean watcher_take_events(Watcher *watcher, gboolean has_events[SIDES], GError **error);

/* Records the error as the watch's trouble, takes ownership of it, and prepares for a retry. */
void watcher_note_trouble(Watcher *watcher, GError *trouble);

/* keys.c */

gboolean watcher_open_keys(Watcher *watcher, GError **error);
void watcher_close_keys(Watcher *watcher);

/* Makes the keys of these Changes pending, except those that --where leaves out. */
gboolean watcher_add_keys(Watcher *watcher, WatchedTable *table, GPtrArray *changes,
                          GError **error);

/* Makes a key pending that a scan has found to differ. */
gboolean watcher_add_candidate(Watcher *watcher, WatchedTable *table, Change *change,
                               GError **error);

/* Forgets the table's pending keys, because a scan will find them. Its differences stay. */
gboolean watcher_drop_pending(Watcher *watcher, WatchedTable *table, GError **error);

/* Returns the number of a table's pending keys, or of all if `table` is NULL. */
guint64 watcher_count_pending(const Watcher *watcher, const WatchedTable *table);

/* Returns when a pending key is next due, or G_MAXINT64. The second function makes all due now. */
gint64 watcher_next_due(const Watcher *watcher);
gboolean watcher_hasten(Watcher *watcher, GError **error);

/* Reads some of the keys that are due, and records what has become of them. */
gboolean watcher_check_keys(Watcher *watcher, GError **error);

/* Reads the table's known differences again. A key heals if it is equal, and becomes pending if its
 * rows have changed. Any other is added to `unchanged`, unless that is NULL, with the pair of the
 * table's result. */
gboolean watcher_review(Watcher *watcher, WatchedTable *table, ChangeSink *unchanged,
                        GError **error);

/* Reviews the tables whose time has come. A write that bypasses the log can heal a row too. */
gboolean watcher_review_due(Watcher *watcher, GError **error);

/* scans.c */

/* Takes over the results of scans that have ended. */
gboolean watcher_collect_scans(Watcher *watcher, GError **error);

/* Starts the scans that are due. */
gboolean watcher_start_scans(Watcher *watcher, GError **error);

/* repair.c */

/* With --repair, repairs the lasting differences that are due, in one run of apply's stages. */
gboolean watcher_repair(Watcher *watcher, GError **error);

/* Returns the table's result as it was before any comparison. */
TableResult *watcher_reset_result(WatchedTable *table);

/* status.c */

/* Prints that a difference has been confirmed, or has healed. */
gboolean watcher_print_row(Watcher *watcher, const WatchedTable *table, const Change *change,
                           gboolean is_healed, GError **error);

/* Flushes the rows, prints the status if it has changed, and keeps --metrics current. */
gboolean watcher_publish(Watcher *watcher, GError **error);

/* Does the same for the last time, with the verdicts of the job's results. */
gboolean watcher_publish_final(Watcher *watcher, Status status, GError **error);

/* gate.c */

/* Reads the logs to their end, decides every key, and writes the report. */
Status watcher_pass_gate(Watcher *watcher, RunSummary *summary, GError **error);
