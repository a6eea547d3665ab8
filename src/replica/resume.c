#include "replica/resume.h"

#include "replica/conflict-writer.h"

enum {
    MOST_RECURRENCES = 3, /* of one error in one transaction */
    MOST_MESSAGES = 20,   /* further rows are named only by --verbose */
    POLL_MICROSECONDS = 20000,
    QUIET_MICROSECONDS = 400000, /* after which a restarted applier is left to the barrier */
};

/* What has been tried on one channel. */
typedef struct {
    Stop *latest;
    GHashTable *errors; /* a message -> how often it has come at the latest place */
} Attempts;

struct Resumer {
    ResumeOptions options;
    const GPtrArray *results;
    GHashTable *attempts; /* a server's label and a channel's name -> Attempts */
    GHashTable *deletes;  /* a table's label -> how many of its rows were in the way */
    guint restarts, messages;
};

static void free_attempts(gpointer data)
{
    Attempts *attempts = data;
    g_clear_pointer(&attempts->latest, stop_free);
    g_hash_table_unref(attempts->errors);
    g_free(attempts);
}

Resumer *resumer_new(const ResumeOptions *options, const GPtrArray *results)
{
    Resumer *resumer = g_new(Resumer, 1);
    *resumer =
        (Resumer){.options = *options,
                  .results = results,
                  .attempts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_attempts),
                  .deletes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return resumer;
}

void resumer_free(Resumer *resumer)
{
    g_hash_table_unref(resumer->attempts);
    g_hash_table_unref(resumer->deletes);
    g_free(resumer);
}

guint resumer_count_restarts(const Resumer *resumer)
{
    return resumer->restarts;
}

gboolean resumer_may_handle(const Channel *channel, const Dialect *dialect)
{
    g_autofree char *template =
        g_strconcat("resumable.", channel_get(channel, CHANNEL_TROUBLE), NULL);
    return dialect_get(dialect, template) != NULL;
}

static guint count_up(GHashTable *counts, const char *key)
{
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;
    g_hash_table_insert(counts, g_strdup(key), GUINT_TO_POINTER(count));
    return count;
}

static Attempts *find_attempts(Resumer *resumer, const Connection *replica, const Channel *channel)
{
    g_autofree char *key = g_strjoin(LIST_SEPARATOR, replica->server->endpoint->label,
                                     channel_get(channel, CHANNEL_NAME), NULL);
    Attempts *attempts = g_hash_table_lookup(resumer->attempts, key);
    if (!attempts) {
        attempts = g_new(Attempts, 1);
        *attempts = (Attempts){NULL, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        g_hash_table_insert(resumer->attempts, g_steal_pointer(&key), attempts);
    }
    return attempts;
}

static void keep_stop(Attempts *attempts, Stop *stop)
{
    g_clear_pointer(&attempts->latest, stop_free);
    attempts->latest = stop;
}

/* Explaining */

/* Fails with the channel's usual error, followed by `cause`. */
static gboolean fail_at_stop(const StopContext *context, const Channel *channel, const Stop *stop,
                             const char *cause, const char *advice, GError **error)
{
    g_autoptr(GError) usual = NULL;
    channel_check(channel, context->replica, &usual);
    const char *detail = stop && *stop->message ? stop->message : error_detail(usual);
    error_set(error, ERROR_REFUSED, "%s: %s", usual->message, cause);
    if (detail)
        error_set_detail(error, "%s", detail);
    return error_set_hint(error, "%s%s%s", advice ? advice : "", advice ? "; or by hand: " : "",
                          error_hint(usual));
}

/* Trouble that may pass by itself is left to the barrier, unless a row is found to be its cause. */
static gboolean fail_to_find(const StopContext *context, const Channel *channel, const Stop *stop,
                             GError **failure, GError **error)
{
    if (error_is(*failure, ERROR_INTERRUPTED))
        return error_move(error, failure);
    if (dialect_get(connection_dialect(context->replica), "resume-applier"))
        return fail_at_stop(context, channel, stop, (*failure)->message, error_hint(*failure),
                            error);
    g_message("cannot tell whether a row is in the way of replication: %s%s%s", (*failure)->message,
              error_hint(*failure) ? "; " : "", error_hint(*failure) ? error_hint(*failure) : "");
    return TRUE;
}

static gboolean explain(const StopContext *context, const Channel *channel, const Stop *stop,
                        GError **error)
{
    if (stop->search.conflicts->len == 0)
        return !stop_names_table(stop) ||
               fail_at_stop(context, channel, stop, "the row cannot be found there now",
                            "try apply --replica --resume-replication", error);
    g_autofree char *cause = conflict_describe(&g_array_index(stop->search.conflicts, Conflict, 0));
    return fail_at_stop(context, channel, stop, cause, "run apply --replica --resume-replication",
                        error);
}

/* Resuming */

static gboolean is_chosen(const Resumer *resumer, const StopContext *context, const Table *table)
{
    const ResumeOptions *options = &resumer->options;
    return stop_context_find_pair(context, table) ||
           (options->has_all_tables &&
            (options->has_all_databases ||
             dialect_get(connection_dialect(context->replica), "lists-all-schemas")));
}

/* A table is written to only if the run then repairs it. */
static gboolean check_conflict(Resumer *resumer, const StopContext *context, const Channel *channel,
                               const Stop *stop, const Conflict *conflict, GError **error)
{
    const GuardOptions *guards = resumer->options.guards;
    const Table *table = conflict->pair->side[TARGET];
    g_autofree char *cause = conflict_describe(conflict);
    if (!is_chosen(resumer, context, table))
        return fail_at_stop(
            context, channel, stop, cause,
            "this run does not repair that table, so choose it too, with --table or "
            "--all-databases",
            error);
    return conflict->kind != CONFLICT_DUPLICATE || !guards->has_max_deletes ||
           count_up(resumer->deletes, table->label) <=
               amount_of(guards->max_deletes, (guint64)MAX(table->rows_estimate, 0)) ||
           fail_at_stop(context, channel, stop, cause, "allow more with --max-deletes", error);
}

static gboolean resolve(Resumer *resumer, const StopContext *context, const Channel *channel,
                        const Stop *stop, GError **error)
{
    const GArray *conflicts = stop->search.conflicts;
    for (guint i = 0; i < conflicts->len; i++)
        if (!check_conflict(resumer, context, channel, stop, &g_array_index(conflicts, Conflict, i),
                            error))
            return FALSE;
    if (conflicts->len > 0 && !conflicts_resolve(stop, context, channel, error))
        return error_prefix(error, "cannot resume replication");
    for (guint i = 0; i < conflicts->len; i++) {
        const Conflict *conflict = &g_array_index(conflicts, Conflict, i);
        g_autofree char *cause = conflict_describe(conflict);
        g_log(G_LOG_DOMAIN,
              resumer->messages++ < MOST_MESSAGES ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_INFO,
              "resuming replication: %s; %s it", cause,
              conflict->kind == CONFLICT_MISSING ? "inserted" : "removed");
    }
    resumer->restarts += conflicts->len > 0;
    return TRUE;
}

/* A subscription's worker starts again by itself, and until then stays at the same place. */
static gboolean handle_once(Resumer *resumer, const StopContext *context, const Channel *channel,
                            GError **error)
{
    Attempts *attempts = find_attempts(resumer, context->replica, channel);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Stop) stop = stop_read(context->replica, channel, &failure);
    if (stop && !*stop->message && attempts->latest && stop_is_same(stop, attempts->latest) &&
        attempts->latest->search.conflicts->len == 0)
        return TRUE;
    if (!stop || !stop_find_conflicts(stop, context, channel, FALSE, &failure))
        return fail_to_find(context, channel, stop, &failure, error);
    gboolean is_handled = resumer->options.resumes ? resolve(resumer, context, channel, stop, error)
                                                   : explain(context, channel, stop, error);
    keep_stop(attempts, g_steal_pointer(&stop));
    return is_handled;
}

/* An error that comes again was not due to the rows that were found for it. After rows from the
 * log, the error's own message gets a try. */
static gboolean restart_applier(Resumer *resumer, const StopContext *context,
                                const Channel *channel, GError **error)
{
    Attempts *attempts = find_attempts(resumer, context->replica, channel);
    const Stop *latest = attempts->latest;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Stop) stop = stop_read(context->replica, channel, &failure);
    if (!stop)
        return fail_to_find(context, channel, stop, &failure, error);
    gboolean is_repeated = latest && stop_is_same(stop, latest);
    gboolean was_in_vain = is_repeated && latest->is_from_message;
    if (was_in_vain && latest->search.conflicts->len > 0 &&
        !conflicts_restore(latest, context, error))
        return FALSE;
    if (latest && !stop_has_same_place(stop, latest))
        g_hash_table_remove_all(attempts->errors);
    if (was_in_vain || !stop_names_table(stop) ||
        count_up(attempts->errors, stop->message) > MOST_RECURRENCES)
        return fail_at_stop(context, channel, stop, "tablemend cannot find the row", NULL, error);

    if (!stop_find_conflicts(stop, context, channel, is_repeated, &failure))
        return fail_to_find(context, channel, stop, &failure, error);
    if (!resolve(resumer, context, channel, stop, error))
        return FALSE;
    keep_stop(attempts, g_steal_pointer(&stop));
    resumer->restarts++;
    g_autofree char *sql = channel_expand(channel, connection_dialect(context->replica),
                                          "resume-applier", (ChannelValues){0});
    Connection starter = {
        .server = context->replica->server, .writable = TRUE, .manual_throttle = TRUE};
    gboolean has_started =
        connection_open(&starter, error) && connection_query(&starter, sql, NULL, NULL, error);
    connection_close(&starter);
    return has_started ||
           connection_hint_if_denied(context->replica, "resume-applier-grant", error) ||
           error_prefix(error, "cannot restart the applier");
}

/* Restarts the applier for as long as it stops again at once. */
static gboolean keep_restarting(Resumer *resumer, const StopContext *context, const char *name,
                                GError **error)
{
    for (gint64 quiet_at = 0;; g_usleep(POLL_MICROSECONDS)) {
        g_autoptr(GPtrArray) channels = channels_read(context->replica, error);
        if (!channels)
            return FALSE;
        const Channel *channel = channels_find(channels, name);
        if (channel && resumer_may_handle(channel, connection_dialect(context->replica))) {
            if (!restart_applier(resumer, context, channel, error))
                return FALSE;
            quiet_at = g_get_monotonic_time() + QUIET_MICROSECONDS;
        } else if (g_get_monotonic_time() >= quiet_at) {
            return TRUE;
        }
    }
}

gboolean resumer_handle(Resumer *resumer, Connection *primary, Connection *replica,
                        const Channel *channel, GError **error)
{
    /* The jobs of chained replicas all look after the replicas above them. */
    static GMutex handling;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&handling);
    StopContext context = {primary, replica, resumer->results};
    if (resumer->options.hides_values)
        return TRUE;
    if (!connection_open(primary, error))
        return FALSE;
    return resumer->options.resumes && dialect_get(connection_dialect(replica), "resume-applier")
               ? keep_restarting(resumer, &context, channel_get(channel, CHANNEL_NAME), error)
               : handle_once(resumer, &context, channel, error);
}
