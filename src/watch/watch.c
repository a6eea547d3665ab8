/* Checks the options, starts the watch, and repeats its steps until the gate is requested. */
#include "watch/watch.h"

#include "report/message.h"
#include "run/files.h"
#include "run/missing-shards.h"
#include "run/password.h"
#include "util/error.h"
#include "watch/wakeup.h"
#include "watch/watcher.h"

enum {
    STEP_MILLISECONDS = 200, /* for which events are collected, so that keys are read in batches */
    RETRY_SECONDS = 1,
    LIST_SECONDS = 30,
    DEFAULT_RESCAN_SECONDS = 24 * 60 * 60
};

void watch_request_gate(void)
{
    wakeup_request_gate();
}

/* Starting */

static gboolean check_settings(const Settings *settings, GError **error)
{
    if (!settings->is_replica && settings->compare.recheck_delay == 0) {
        error_set(error, ERROR_USAGE, "watch needs --replica or --recheck");
        error_set_detail(error, "it must be able to tell a row in flight from a difference");
        return error_set_hint(error, "use --replica for the server's own replication, and else "
                                     "--recheck with the seconds that the target may be behind");
    }
    if (settings_count_endpoints(settings, TARGET) > 1) {
        error_set(error, ERROR_USAGE, "watch takes one target");
        return error_set_hint(error, "start a watch for each");
    }
    if (!settings->watch.repairs && (settings->undo_directory || settings->backup_name))
        return error_set(error, ERROR_USAGE, "--%s needs --repair",
                         settings->undo_directory ? "undo" : "backup-as");
    return settings_check(settings, error);
}

static gboolean check_endpoints(const Session *session, GError **error)
{
    FOR_EACH_SIDE (side) {
        if (session->endpoints[side]->is_read_only) {
            error_set(error, ERROR_USAGE, "cannot watch the %s, %s", side_name(side),
                      session->endpoints[side]->label);
            return error_set_hint(error, "compare such files with diff");
        }
    }
    return files_check_distinct(session->settings, session->endpoints, error);
}

/* Returns the settings as the stages of a job are to see them. */
static Settings adapt_settings(const Settings *settings)
{
    Settings adapted = *settings;
    adapted.command = settings->watch.repairs ? COMMAND_APPLY : COMMAND_DIFF;
    adapted.compare.for_repair = adapted.pairing.for_repair = settings->watch.repairs;
    if (!settings->watch.rescan_seconds)
        adapted.watch.rescan_seconds = DEFAULT_RESCAN_SECONDS;
    return adapted;
}

static void watcher_init(Watcher *watcher, const Settings *settings)
{
    *watcher = (Watcher){.settings = settings,
                         .tables = g_ptr_array_new_with_free_func(watched_table_free),
                         .tables_by_id = g_hash_table_new(NULL, NULL),
                         .known_shards = missing_shards_new_record(),
                         .output = g_string_new(NULL)};
}

static void watcher_release(Watcher *watcher)
{
    g_clear_pointer(&watcher->needed_scan, background_scan_free);
    g_clear_pointer(&watcher->periodic_scan, background_scan_free);
    FOR_EACH_SIDE (side)
        g_clear_pointer(&watcher->followers[side], follower_free);
    g_clear_pointer(&watcher->arrivals, arrivals_free);
    watcher_close_keys(watcher);
    g_ptr_array_unref(watcher->tables);
    g_hash_table_unref(watcher->tables_by_id);
    g_hash_table_unref(watcher->known_shards);
    g_clear_pointer(&watcher->connections, connection_pair_free);
    g_clear_pointer(&watcher->catalogs, shared_job_unref);
    session_release(&watcher->session);
    g_clear_pointer(&watcher->metrics, metrics_free);
    g_clear_error(&watcher->trouble);
    g_string_free(watcher->output, TRUE);
    g_free(watcher->last_status);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watcher, watcher_release)

/* An error here ends the command, as it is likelier a mistake than a restart. */
static gboolean start(Watcher *watcher, GError **error)
{
    const Settings *settings = watcher->settings;
    Session *session = &watcher->session;
    if (!check_settings(settings, error) || !session_init(session, settings, error) ||
        !check_endpoints(session, error) ||
        (settings->metrics_path &&
         !(watcher->metrics = metrics_new(settings->metrics_path, METRICS_SECONDS, error))) ||
        (settings->asks_passwords && !password_ask_all(session->endpoints, error)) ||
        !session_connect(session, error) || !watcher_open_keys(watcher, error))
        return FALSE;
    pool_close(session->pool);
    if (!settings->is_replica)
        watcher->arrivals = arrivals_new(settings->compare.recheck_delay);
    FOR_EACH_SIDE (side)
        watcher->followers[side] =
            follower_new(&session->servers[side], side == SOURCE && settings_hide_values(settings),
                         watcher->arrivals);
    message_drop_repeats();
    return watcher_reload(watcher, error);
}

/* Watching */

/* Whatever the logs say, the catalogs are read again as often as the tables are scanned. */
static gboolean refresh_catalogs(Watcher *watcher, GError **error)
{
    gint64 now = g_get_monotonic_time();
    watcher->needs_reload |=
        now >= watcher->loaded + SECONDS(watcher->settings->watch.rescan_seconds);
    if (!watcher->needs_reload && now >= watcher->listed + SECONDS(LIST_SECONDS) &&
        !watcher_list_tables(watcher, error))
        return FALSE;
    return !watcher->needs_reload || watcher_reload(watcher, error);
}

/* New connections come first after trouble, and new catalogs follow the events that ask for them.
 * The status is published before a repair, so that the user sees what is being repaired. */
static gboolean step(Watcher *watcher, GError **error)
{
    if (!refresh_catalogs(watcher, error) || !watcher_take_events(watcher, NULL, error) ||
        !watcher_collect_scans(watcher, error) || !refresh_catalogs(watcher, error) ||
        !watcher_start_scans(watcher, error) || !watcher_check_keys(watcher, error) ||
        !watcher_review_due(watcher, error))
        return FALSE;
    g_clear_error(&watcher->trouble);
    return watcher_publish(watcher, error) && watcher_repair(watcher, error);
}

static gboolean watch_until_gate(Watcher *watcher, GError **error)
{
    while (!wakeup_is_gate_requested()) {
        GError *failure = NULL;
        if (!step(watcher, &failure) && watcher_must_end(failure))
            return error_move(error, &failure);
        if (failure)
            watcher_note_trouble(watcher, failure);
        if (!watcher_publish(watcher, error))
            return FALSE;
        gint64 now = g_get_monotonic_time();
        wakeup_wait(failure
                        ? now + SECONDS(RETRY_SECONDS)
                        : MIN(now + MILLISECONDS(STEP_MILLISECONDS), watcher_next_due(watcher)));
    }
    return TRUE;
}

Status watch_command(const Settings *settings, RunSummary *summary, GError **error)
{
    const Settings adapted = adapt_settings(settings);
    g_auto(Watcher) watcher;
    watcher_init(&watcher, &adapted);
    if (!start(&watcher, error) || !watch_until_gate(&watcher, error))
        return STATUS_TROUBLE;
    return watcher_pass_gate(&watcher, summary, error);
}
