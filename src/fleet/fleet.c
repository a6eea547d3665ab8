#include "fleet/fleet.h"

#include "db/interrupt.h"
#include "fleet/column-check.h"
#include "fleet/lone-databases.h"
#include "fleet/probe.h"
#include "model/progress.h"
#include "run/files.h"
#include "sql/template-loader.h"
#include "util/error.h"

#include <errno.h>
#include <unistd.h>

gboolean fleet_is_wanted(const Settings *settings)
{
    return settings->has_all_databases || settings->has_all_replicas ||
           settings->replica_options.resumes || settings_count_endpoints(settings, TARGET) > 1;
}

/* Checking the options */

static gboolean check_options(const Settings *settings, GError **error)
{
    const char *what = settings->has_all_replicas          ? "--all-replicas"
                       : settings->has_all_databases       ? "--all-databases"
                       : settings->replica_options.resumes ? "--resume-replication"
                                                           : "several targets";
    if (settings->is_two_way) {
        error_set(error, ERROR_USAGE, "--two-way cannot be used with %s", what);
        return error_set_detail(error,
                                "a sync is between two databases, with a baseline of its own");
    }
    if (settings_count_endpoints(settings, SOURCE) > 1) {
        error_set(error, ERROR_USAGE, "several sources cannot be used with %s", what);
        return error_set_detail(error, "shards are compared with one database of one target");
    }
    GPtrArray *const *queries = settings->pairing.transform.queries;
    if (settings->has_all_databases && (queries[SOURCE] || queries[TARGET])) {
        error_set(error, ERROR_USAGE, "with --all-databases, a query must name its database");
        return error_set_hint(error, "put it in a job file, under [table DATABASE.TABLE]");
    }
    if (settings->command == COMMAND_PLAN && !settings->script_path) {
        error_set(error, ERROR_USAGE, "plan with %s writes a script for each target and database",
                  what);
        return error_set_hint(error, "name a directory for them with -o");
    }
    g_autoptr(Patterns) patterns = patterns_compile(&settings->choice, error);
    return patterns && settings_check(settings, error) &&
           (!settings->templates_directory ||
            template_loader_add_directory(settings->templates_directory, error) ||
            error_prefix(error, "cannot use --templates"));
}

static gboolean make_directory(const char *path, const char *option, GError **error)
{
    if (!path || (g_mkdir_with_parents(path, 0700) == 0 && access(path, W_OK) == 0))
        return TRUE;
    error_set(error, ERROR_FILE, "cannot use \"%s\" as a directory: %s", path, g_strerror(errno));
    return error_set_hint(error, "%s names a directory here, for each target's own files", option);
}

static gboolean make_directories(const Settings *settings, GError **error)
{
    return make_directory(settings->script_path, "--output", error) &&
           make_directory(settings->checkpoint_path, "--checkpoint", error) &&
           make_directory(settings->undo_directory, "--undo", error);
}

/* All parts share the file of --metrics, so it is checked against every endpoint before it is
 * opened. Each part checks its own files. */
static gboolean open_metrics(const Fleet *fleet, GError **error)
{
    const FleetServers *servers = &fleet->servers;
    Settings shared = *fleet->settings;
    shared.script_path = shared.checkpoint_path = NULL;
    if (!shared.metrics_path)
        return TRUE;
    for (guint i = 0; i <= servers->named->len; i++) {
        const FleetServer *server =
            i < servers->named->len ? servers->named->pdata[i] : &servers->source;
        g_autoptr(Endpoint) endpoint = servers_resolve(servers, server, NULL, error);
        if (!endpoint || !files_check_distinct(
                             &shared, (Endpoint *[]){servers->source_endpoint, endpoint}, error))
            return FALSE;
    }
    fleet->summary->metrics = metrics_new(shared.metrics_path, 0, error);
    return fleet->summary->metrics != NULL;
}

/* The targets */

/* What has been learned of the targets so far. Each table is keyed by the targets' labels. */
typedef struct {
    Fleet *fleet;
    GHashTable *announced;
    GHashTable *failed;    /* those whose failure has been reported, and is not tried again */
    GHashTable *databases; /* a GPtrArray with the names of each target's databases */
} KnownTargets;

static void known_targets_release(KnownTargets *known)
{
    g_hash_table_unref(known->announced);
    g_hash_table_unref(known->failed);
    g_hash_table_unref(known->databases);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KnownTargets, known_targets_release)

static void give_up_on(KnownTargets *known, const Target *target, const GError *failure)
{
    if (g_hash_table_add(known->failed, g_strdup(target->label)))
        parts_report_failure(known->fleet, target->label, NULL, failure);
}

static GPtrArray *find_targets(KnownTargets *known, const char *database, GError **error)
{
    const Settings *settings = known->fleet->settings;
    progress_begin("finding the targets");
    GPtrArray *targets = tree_find_targets(&known->fleet->servers, database, error);
    for (guint i = 0; targets && i < targets->len; i++) {
        const Target *target = targets->pdata[i];
        gboolean is_new = g_hash_table_add(known->announced, g_strdup(target->label));
        if (target->failure)
            give_up_on(known, target, target->failure);
        else if (is_new && (settings->has_all_replicas ||
                            (settings->replica_options.resumes && target->relay)))
            g_message("found the replica %s%s%s", target->label, target->relay ? ", below " : "",
                      target->relay ? target->relay->label : "");
    }
    return targets;
}

static gboolean check_some_target(const KnownTargets *known, GError **error)
{
    if (g_hash_table_size(known->announced) > 0)
        return TRUE;
    error_set(error, ERROR_REFUSED, "the source, %s, lists no replicas",
              known->fleet->servers.source.label);
    return error_set_hint(error, "a replica that is not connected may be unknown to it; name such "
                                 "a replica with --target");
}

/* One database */

/* The source is tried first, so that a mistake in it is reported once and not for each target. */
static gboolean run_one_database(KnownTargets *known, GError **error)
{
    Fleet *fleet = known->fleet;
    Probe *source =
        probe_open(servers_resolve(&fleet->servers, &fleet->servers.source, NULL, error), SOURCE,
                   fleet->settings, error);
    if (!source)
        return FALSE;
    probe_free(source);
    g_autoptr(GPtrArray) targets = find_targets(known, NULL, error);
    g_autoptr(GPtrArray) usable = g_ptr_array_new();
    for (guint i = 0; targets && i < targets->len; i++)
        if (!((const Target *)targets->pdata[i])->failure)
            g_ptr_array_add(usable, targets->pdata[i]);
    return targets && check_some_target(known, error) && parts_run(fleet, usable, NULL, error);
}

/* All databases */

static GPtrArray *list_databases(Probe *probe, GError **error)
{
    if (probe && !probe_has_template(probe, "databases")) {
        error_set(error, ERROR_USAGE, "--all-databases does not work on %s",
                  dialect_name(probe->server.dialect));
        return NULL;
    }
    return probe ? probe_list(probe, "databases", error) : NULL;
}

static gboolean has_name(const GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, NULL);
}

/* `paired` has the names that the source's databases have on a target. */
static gboolean report_surplus(Fleet *fleet, const Target *target, const GPtrArray *names,
                               const GPtrArray *paired, gboolean has_schemas, GError **error)
{
    Settings unrenamed = *fleet->settings;
    unrenamed.choice.renames = NULL;
    for (guint i = 0; !fleet->settings->choice.tables && i < names->len; i++) {
        if (has_name(paired, names->pdata[i]))
            continue;
        g_autoptr(DatabaseChoice) database =
            database_choice_new(&unrenamed, names->pdata[i], has_schemas, error);
        if (!database || (!database_choice_is_empty(database) &&
                          !lone_database_report(fleet, target, database, TARGET, error)))
            return FALSE;
    }
    return TRUE;
}

/* Lists a target's databases when it is first met, and reports those that the source lacks. */
static gboolean meet_target(KnownTargets *known, const Target *target, const GPtrArray *paired,
                            GError **error)
{
    Fleet *fleet = known->fleet;
    g_autoptr(GError) failure = NULL;
    if (g_hash_table_contains(known->failed, target->label) ||
        g_hash_table_contains(known->databases, target->label))
        return TRUE;
    g_autoptr(Probe) probe =
        probe_open(servers_resolve(&fleet->servers, target->server, NULL, &failure), TARGET,
                   fleet->settings, &failure);
    GPtrArray *names = list_databases(probe, &failure);
    if (error_is(failure, ERROR_INTERRUPTED))
        return error_move(error, &failure);
    if (!names) {
        give_up_on(known, target, failure);
        return TRUE;
    }
    g_hash_table_insert(known->databases, g_strdup(target->label), names);
    return report_surplus(fleet, target, names, paired,
                          probe_has_template(probe, "lists-all-schemas"), error);
}

static gboolean run_database(KnownTargets *known, const GPtrArray *targets,
                             const DatabaseChoice *database, const GPtrArray *paired,
                             GError **error)
{
    g_autoptr(GPtrArray) usable = g_ptr_array_new();
    for (guint i = 0; i < targets->len; i++) {
        Target *target = targets->pdata[i];
        if (!meet_target(known, target, paired, error))
            return FALSE;
        const GPtrArray *names = g_hash_table_lookup(known->databases, target->label);
        if (!names || target->failure)
            continue;
        if (has_name(names, database->names[TARGET]))
            g_ptr_array_add(usable, target);
        else if (!lone_database_report(known->fleet, target, database, SOURCE, error))
            return FALSE;
    }
    return parts_run(known->fleet, usable, database, error);
}

/* Returns a DatabaseChoice for each of the source's databases that may have chosen tables, and adds
 * the target's name for every database to `paired`. */
static GPtrArray *choose_databases(const Settings *settings, Probe *source, GPtrArray *paired,
                                   GError **error)
{
    g_autoptr(GPtrArray) names = list_databases(source, error);
    g_autoptr(GPtrArray) chosen =
        g_ptr_array_new_with_free_func((GDestroyNotify)database_choice_free);
    if (!names || !database_choice_check(settings, names, error))
        return NULL;
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(DatabaseChoice) database = database_choice_new(
            settings, names->pdata[i], probe_has_template(source, "lists-all-schemas"), error);
        if (!database)
            return NULL;
        g_ptr_array_add(paired, g_strdup(database->names[TARGET]));
        if (database_choice_is_empty(database))
            continue;
        for (guint c = 0; c < chosen->len; c++) {
            const DatabaseChoice *earlier = chosen->pdata[c];
            if (!g_str_equal(earlier->names[TARGET], database->names[TARGET]))
                continue;
            error_set(error, ERROR_USAGE, "both \"%s\" and \"%s\" would go to the target's \"%s\"",
                      earlier->names[SOURCE], database->names[SOURCE], database->names[TARGET]);
            return NULL;
        }
        g_ptr_array_add(chosen, g_steal_pointer(&database));
    }
    return g_steal_pointer(&chosen);
}

/* Finished databases are reported again in every window, which takes time. So a window begins with
 * the database in which the one before has run out of time, and comes to the finished ones last. */

static char *build_next_database_path(const Settings *settings)
{
    return settings->checkpoint_path
               ? g_build_filename(settings->checkpoint_path, "next-database", NULL)
               : NULL;
}

static guint find_first_database(const char *next_path, const GPtrArray *databases)
{
    g_autofree char *name = NULL;
    if (next_path && g_file_get_contents(next_path, &name, NULL, NULL))
        for (guint i = 0; i < databases->len; i++)
            if (g_str_equal(((const DatabaseChoice *)databases->pdata[i])->names[SOURCE], name))
                return i;
    return 0;
}

static gboolean save_next_database(const char *next_path, const char *database, GError **error)
{
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents(next_path, database, -1, &failure) ||
           error_set(error, ERROR_FILE, "cannot save the progress: %s", failure->message);
}

static gboolean run_all_databases(KnownTargets *known, GError **error)
{
    Fleet *fleet = known->fleet;
    g_autoptr(Probe) source =
        probe_open(servers_resolve(&fleet->servers, &fleet->servers.source, NULL, error), SOURCE,
                   fleet->settings, error);
    g_autoptr(GPtrArray) paired = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) databases = choose_databases(fleet->settings, source, paired, error);
    g_autoptr(GPtrArray) targets = NULL;
    if (!databases || !column_check_run(fleet, databases, error))
        return FALSE;
    gboolean has_own_replicas = probe_has_template(source, "replicates-by-database");
    g_clear_pointer(&source, probe_free);
    if (!has_own_replicas && !(targets = find_targets(known, NULL, error)))
        return FALSE;

    g_autofree char *next_path = build_next_database_path(fleet->settings);
    guint first = find_first_database(next_path, databases);
    if (next_path)
        g_ptr_array_add(fleet->spent_checkpoints, g_strdup(next_path));
    for (guint i = 0; i < databases->len; i++) {
        const DatabaseChoice *database = databases->pdata[(first + i) % databases->len];
        const char *name = database->names[SOURCE];
        gboolean had_time = !fleet->is_out_of_time;
        g_autoptr(GError) failure = NULL;
        g_autoptr(GPtrArray) own = targets ? NULL : find_targets(known, name, &failure);
        if (!interrupt_check(error))
            return FALSE;
        if (!targets && !own)
            parts_report_failure(fleet, fleet->servers.source.label, name, failure);
        else if (own && own->len == 0)
            g_message("the database \"%s\" has no replicas", name);
        else if (!run_database(known, own ? own : targets, database, paired, error))
            return FALSE;
        if (had_time && fleet->is_out_of_time && !save_next_database(next_path, name, error))
            return FALSE;
    }
    TargetSummary total = run_summary_total(fleet->summary);
    return (databases->len == 0 || check_some_target(known, error)) &&
           (target_summary_count_tables(&total) > 0 || total.status != STATUS_EQUAL ||
            error_set(error, ERROR_USAGE, "no table is selected"));
}

/* The whole command */

/* A part's checkpoint stays until the last part has finished. Otherwise a command that is always
 * ended early would begin with the first database again each time. */
static gboolean remove_checkpoints(const Fleet *fleet, GError **error)
{
    const GPtrArray *paths = fleet->spent_checkpoints;
    if (fleet->is_out_of_time) {
        g_message("the same command will resume from \"%s\"", fleet->settings->checkpoint_path);
        return TRUE;
    }
    for (guint i = 0; i < paths->len; i++)
        if (unlink(paths->pdata[i]) != 0 && errno != ENOENT)
            return error_set(error, ERROR_FILE, "cannot remove the checkpoint \"%s\": %s",
                             (const char *)paths->pdata[i], g_strerror(errno));
    return TRUE;
}

static GHashTable *table_by_label_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

Status fleet_run(const Settings *settings, RunSummary *summary, GError **error)
{
    g_autoptr(GPtrArray) spent = g_ptr_array_new_with_free_func(g_free);
    Fleet fleet = {.settings = settings, .summary = summary, .spent_checkpoints = spent};
    g_auto(KnownTargets) known = {&fleet, table_by_label_new(NULL), table_by_label_new(NULL),
                                  table_by_label_new((GDestroyNotify)g_ptr_array_unref)};
    gboolean has_ended =
        check_options(settings, error) && servers_init(&fleet.servers, settings, error) &&
        open_metrics(&fleet, error) && make_directories(settings, error) &&
        (settings->has_all_databases ? run_all_databases : run_one_database)(&known, error) &&
        remove_checkpoints(&fleet, error);
    servers_release(&fleet.servers);
    Status status =
        has_ended ? MAX(fleet.status, run_summary_total(summary).status) : STATUS_TROUBLE;
    if (summary->metrics && !metrics_write(summary->metrics, status, has_ended ? error : NULL))
        return STATUS_TROUBLE;
    return status;
}
