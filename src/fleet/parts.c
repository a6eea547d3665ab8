#include "fleet/parts.h"

#include "compare/row-hash.h"
#include "db/interrupt.h"
#include "db/workers.h"
#include "report/message.h"
#include "run/files.h"
#include "run/part.h"
#include "run/run.h"
#include "util/error.h"

#include <string.h>

enum {
    LARGEST_GROUP = 10 /* each of its jobs has connections of its own to the source */
};

/* Reports without a job */

static gboolean write_report(Fleet *fleet, const char *target, Report *report, GError **error)
{
    report->labels[SOURCE] = fleet->servers.source.label;
    report->labels[TARGET] = target;
    report->is_part = TRUE;
    report->names_database = report->database != NULL;
    return run_report(fleet->settings, fleet->summary, report, error);
}

gboolean parts_report(Fleet *fleet, const char *target, const char *database,
                      const GPtrArray *results, const GPtrArray *drifts, GError **error)
{
    message_set_subject(target);
    gboolean written =
        write_report(fleet, target,
                     &(Report){.database = database, .results = results, .drifts = drifts}, error);
    message_set_subject(NULL);
    return written;
}

static void show_failure(const char *target, const char *database, const GError *failure)
{
    g_autofree char *subject =
        database ? g_strdup_printf("%s, database \"%s\"", target, database) : g_strdup(target);
    message_set_subject(!database && strstr(failure->message, target) ? NULL : subject);
    message_show_error(failure);
    message_set_subject(NULL);
}

void parts_report_failure(Fleet *fleet, const char *target, const char *database,
                          const GError *failure)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    fleet->status = STATUS_TROUBLE;
    write_report(
        fleet, target,
        &(Report){.database = database, .results = none, .drifts = none, .trouble = failure}, NULL);
    show_failure(target, database, failure);
}

/* One part */

typedef struct {
    Fleet *fleet;
    const char *database; /* the source's; NULL without --all-databases */
    Settings settings;
    RunPart run;
    char *script_path, *undo_directory, *checkpoint_path;
} PartCommand;

static void part_free(gpointer data)
{
    PartCommand *part = data;
    g_ptr_array_unref(part->settings.replica_options.relays);
    g_free(part->script_path);
    g_free(part->undo_directory);
    g_free(part->checkpoint_path);
    g_free(part);
}

static char *build_path(const PartCommand *part, const Target *target, const char *directory,
                        const char *extension)
{
    return directory ? servers_build_path(target->server, directory, part->database, extension)
                     : NULL;
}

/* The options that name a file name a directory here, in which each part has its own. */
static void give_own_files(PartCommand *part, const Target *target)
{
    Settings *settings = &part->settings;
    settings->script_path = part->script_path =
        build_path(part, target, settings->script_path, ".sql");
    settings->undo_directory = part->undo_directory =
        build_path(part, target, settings->undo_directory, "");
    settings->checkpoint_path = part->checkpoint_path =
        build_path(part, target, settings->checkpoint_path, ".checkpoint");
}

static gboolean add_part(GPtrArray *parts, Fleet *fleet, const Target *target,
                         const DatabaseChoice *database, GError **error)
{
    const FleetServer *const servers[SIDES] = {&fleet->servers.source, target->server};
    PartCommand *part = g_new(PartCommand, 1);
    Settings *settings = &part->settings;
    *part = (PartCommand){.fleet = fleet, .settings = *fleet->settings};
    g_ptr_array_add(parts, part);
    settings->part = &part->run;
    settings->asks_passwords = FALSE;
    FOR_EACH_SIDE (side) {
        part->run.locations[side] =
            servers_locate(servers[side], database ? database->names[side] : NULL);
        part->run.labels[side] = servers[side]->label;
        settings->endpoints[side] = servers[side]->location.text;
    }
    if (database) {
        part->database = database->names[SOURCE];
        settings->choice = database->choice;
        settings->sections = database->sections;
    }
    give_own_files(part, target);

    GPtrArray *relays = settings->replica_options.relays =
        g_ptr_array_new_with_free_func((GDestroyNotify)endpoint_free);
    for (const Target *relay = target->relay; relay; relay = relay->relay) {
        Endpoint *endpoint = servers_resolve(&fleet->servers, relay->server, part->database, error);
        if (!endpoint)
            return FALSE;
        g_ptr_array_insert(relays, 0, endpoint);
    }
    return TRUE;
}

/* The fleet is changed only during the part's turn. An interrupt is reported once, at the end. */
static void run_part(gpointer data)
{
    PartCommand *part = data;
    Fleet *fleet = part->fleet;
    const char *label = part->run.labels[TARGET];
    g_autoptr(GError) error = NULL;
    job_group_start(part->run.member);
    message_set_subject(label);
    Status status = run_command(&part->settings, fleet->summary, &error);
    message_set_subject(NULL);

    job_group_take_turn(part->run.member);
    fleet->status = MAX(fleet->status, status);
    fleet->is_out_of_time |= part->run.is_out_of_time;
    if (part->run.is_checkpoint_spent) {
        g_ptr_array_add(fleet->spent_checkpoints,
                        g_strconcat(part->checkpoint_path, SECOND_CHECKPOINT_SUFFIX, NULL));
        g_ptr_array_add(fleet->spent_checkpoints, g_strdup(part->checkpoint_path));
    }
    if (error && !error_is(error, ERROR_INTERRUPTED)) {
        if (part->run.has_reported_trouble)
            show_failure(label, part->database, error);
        else
            parts_report_failure(fleet, label, part->database, error);
    }
    job_group_end(part->run.member);
}

/* All parts of a database */

static gboolean run_group(const GPtrArray *parts, GError **error)
{
    g_autoptr(JobGroup) group = job_group_new();
    g_autoptr(GPtrArray) workers = g_ptr_array_new_with_free_func((GDestroyNotify)worker_join);
    guint64 salt = 0;
    if (!row_hash_make_salt(&salt, error))
        return FALSE;
    for (guint i = 0; i < parts->len; i++) {
        PartCommand *part = parts->pdata[i];
        part->run.member = job_group_add(group);
        part->run.salt = salt;
        part->settings.replica_options.holds_up_others = parts->len > 1;
    }
    for (guint i = 0; i < parts->len; i++)
        g_ptr_array_add(workers, worker_start(run_part, parts->pdata[i]));
    g_ptr_array_set_size(workers, 0);
    return interrupt_check(error);
}

/* Jobs share digests only if they read the same data. Each takes its own snapshots, and reads a
 * file's values as the types of its own target. */
static guint choose_group_size(const Fleet *fleet)
{
    const Settings *settings = fleet->settings;
    gboolean reads_alone = settings->snapshots[SOURCE] || settings_pin_target(settings) ||
                           fleet->servers.source_endpoint->is_read_only;
    return reads_alone ? 1 : LARGEST_GROUP;
}

gboolean parts_run(Fleet *fleet, const GPtrArray *targets, const DatabaseChoice *database,
                   GError **error)
{
    guint size = choose_group_size(fleet);
    for (guint first = 0; first < targets->len; first += size) {
        g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(part_free);
        for (guint i = first; i < MIN(first + size, targets->len); i++)
            if (!add_part(parts, fleet, targets->pdata[i], database, error))
                return FALSE;
        if (!run_group(parts, error))
            return FALSE;
    }
    return TRUE;
}
