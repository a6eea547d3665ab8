/* Checks the options that require or exclude one another. */
#include "run/settings.h"

#include "db/load-limit.h"
#include "db/snapshot.h"
#include "transform/options.h"
#include "util/error.h"

static gboolean require(const char *option, const char *needed, GError **error)
{
    return error_set(error, ERROR_USAGE, "%s needs %s", option, needed);
}

static gboolean refuse(const char *option, const char *other, const char *why, GError **error)
{
    error_set(error, ERROR_USAGE, "%s cannot be used with %s", option, other);
    return error_set_detail(error, "%s", why);
}

static gboolean has_snapshot(const Settings *settings)
{
    return settings->snapshots[SOURCE] || settings_pin_target(settings);
}

static gboolean refuse_schema(const char *option, const char *why, GError **error)
{
    error_set(error, ERROR_USAGE, "the schema cannot be changed with %s", option);
    return error_set_detail(error, "%s", why);
}

static gboolean check_schema(const Settings *settings, GError **error)
{
    if (!settings_alter_schema(settings))
        return TRUE;
    if (settings->is_two_way)
        return refuse_schema("--two-way",
                             "in a two-way run, neither side's schema takes precedence", error);
    if (settings_pin_target(settings))
        return refuse_schema(settings->syncpoint ? "--syncpoint" : "--target-snapshot",
                             "the target's snapshot does not have the new tables and columns",
                             error);
    if (settings->undo_directory) {
        refuse_schema("--undo",
                      "tablemend never drops a table or a column, so it could not undo adding one",
                      error);
        return error_set_hint(error, "run with --schema-only first, and then with --undo alone");
    }
    if (settings->is_schema_only && (settings->backup_name || settings->checkpoint_path))
        return error_set(error, ERROR_USAGE, "%s is of no use with --schema-only, which %s",
                         settings->backup_name ? "--backup-as" : "--checkpoint",
                         settings->backup_name ? "changes no rows" : "compares no rows");
    return TRUE;
}

static gboolean check_baseline(const Settings *settings, GError **error)
{
    if (!settings->baseline.path && settings->restore.is_restore)
        return require("--restore", "--baseline", error);
    if (!settings->baseline.path)
        return !settings->baseline.amendment || require("--amend-baseline", "--baseline", error);
    if (!settings->is_two_way)
        return require("--baseline", "--two-way", error);
    if (!settings->undo_directory)
        return TRUE;
    refuse("--baseline", "--undo",
           "the next run would mistake the undone rows for edits, and copy them to the other side",
           error);
    return error_set_hint(error, "keep the old rows with --backup-as");
}

static gboolean check_two_way(const Settings *settings, GError **error)
{
    if (!settings->is_two_way)
        return !settings->conflict.text || require("--conflict", "--two-way", error);
    if (settings->is_replica)
        return refuse("--two-way", "--replica",
                      "a write to the source would reach the replica twice", error);
    if (settings->compares_counters)
        return refuse("--two-way", "--sequences",
                      "two sides that both take inserts must not give out the same ids", error);
    if (has_snapshot(settings))
        return refuse("--two-way", "a snapshot",
                      "a side that is written to must be seen as it is now", error);
    if (settings->command == COMMAND_PLAN && settings->dialect)
        return refuse("--two-way", "plan --dialect", "each script is in its own side's dialect",
                      error);
    if (settings->command == COMMAND_PLAN && !settings->script_path) {
        error_set(error, ERROR_USAGE, "plan --two-way writes a script for each side");
        return error_set_hint(error, "name a directory for them with -o");
    }
    return TRUE;
}

static gboolean check_resumption(const Settings *settings, GError **error)
{
    if (!settings->is_replica)
        return require("--resume-replication", "--replica", error);
    if (settings_hide_values(settings))
        return refuse("--resume-replication", "masked or omitted columns",
                      "the applier needs rows with their real values", error);
    if (settings->replica_options.logs_repair)
        return refuse("--resume-replication", "--log-repair",
                      "the rows that the applier needs would be errant transactions", error);
    if (settings->undo_directory || settings->backup_name)
        return refuse("--resume-replication", settings->undo_directory ? "--undo" : "--backup-as",
                      "what the applier has applied cannot be taken back", error);
    return !settings->pairing.where ||
           refuse("--resume-replication", "--where",
                  "any row that is put right for the applier must then be repaired", error);
}

static gboolean check_replica(const Settings *settings, GError **error)
{
    const ReplicaOptions *options = &settings->replica_options;
    if (options->resumes && !check_resumption(settings, error))
        return FALSE;
    if (!settings->is_replica && (options->wait || options->max_lag))
        return require(options->wait ? "--wait" : "--max-lag", "--replica", error);
    if (!settings->is_replica && options->logs_repair)
        return require("--log-repair", "--replica", error);
    if (settings->is_replica && has_snapshot(settings))
        return refuse(
            "--replica", "a snapshot",
            "--replica must read both sides live to tell replication lag from real differences",
            error);
    return TRUE;
}

static gboolean check_recheck(const Settings *settings, GError **error)
{
    if (settings->compare.recheck_delay == 0)
        return TRUE;
    if (settings->is_replica)
        return refuse("--recheck", "--replica",
                      "--replica asks the servers how far the target has got, and needs no delay",
                      error);
    if (settings->is_two_way)
        return refuse("--recheck", "--two-way", "--recheck is for a target that follows the source",
                      error);
    return !has_snapshot(settings) ||
           refuse("--recheck", "a snapshot",
                  "--recheck must read both sides live to tell lag from real differences", error);
}

static gboolean check_snapshots(const Settings *settings, GError **error)
{
    FOR_EACH_SIDE (side) {
        if (settings->snapshots[side] && settings->syncpoint)
            return error_set(error, ERROR_USAGE, "--syncpoint cannot be used with --%s-snapshot",
                             side_name(side));
        if (g_strcmp0(settings->snapshots[side], SNAPSHOT_NOW) == 0 && settings->checkpoint_path) {
            error_set(error, ERROR_USAGE, "--checkpoint cannot be used with --%s-snapshot now",
                      side_name(side));
            return error_set_detail(error, "a run that resumed would read another snapshot");
        }
    }
    return TRUE;
}

/* Returns an option that relies on rolling a chunk back after it has been written, or NULL. */
static const char *find_rollback_option(const Settings *settings)
{
    if (settings->undo_directory)
        return "--undo";
    if (settings->baseline.path)
        return "--baseline";
    return settings->is_replica ? "--replica" : NULL;
}

static gboolean check_safeguards(const Settings *settings, GError **error)
{
    if (settings->guards.locks_tables && find_rollback_option(settings))
        return refuse("--lock-tables", find_rollback_option(settings),
                      "that option relies on rolling back a chunk that it cannot complete", error);
    if (settings->guards.foreign_keys == FOREIGN_KEYS_SKIP && settings->is_two_way)
        return refuse("--foreign-keys skip", "--two-way",
                      "a row without a parent is a conflict in a two-way run", error);
    if (settings->guards.shallow_backup && !settings->backup_name)
        return require("--shallow", "--backup-as", error);
    if (settings->undo_directory && settings->guards.cascade)
        return refuse("--undo", "--cascade", "rows that foreign keys change could not be restored",
                      error);
    return TRUE;
}

static gboolean has_check_columns(const Settings *settings)
{
    for (guint i = 0; settings->sections && i < settings->sections->len; i++)
        if (g_array_index(settings->sections, TableSection, i).pairing->checked)
            return TRUE;
    return settings->pairing.checked != NULL;
}

static gboolean check_hashed_columns(const Settings *settings, GError **error)
{
    if (!has_check_columns(settings))
        return TRUE;
    if (settings->baseline.path)
        return refuse("--check-columns", "--baseline",
                      "the baseline must record edits to every column", error);
    if (settings_alter_schema(settings) && !settings->is_schema_only)
        return refuse("--check-columns", "--schema",
                      "a new column must be filled in every row, not only in those that differ",
                      error);
    return TRUE;
}

gboolean settings_check_for_shards(const Settings *settings, GError **error)
{
    if (settings->is_two_way)
        return refuse("--two-way", "shards", "nothing says which shard should get a new row",
                      error);
    if (settings->is_replica)
        return refuse("--replica", "shards",
                      "it follows the replication of one table to a table of the same name", error);
    return !settings->compares_counters ||
           refuse("--sequences", "shards", "each shard has counters of its own", error);
}

static gboolean check_sources(const Settings *settings, GError **error)
{
    if (settings_count_endpoints(settings, SOURCE) < 2)
        return TRUE;
    if (settings->snapshots[SOURCE] || settings->syncpoint)
        return refuse(settings->syncpoint ? "--syncpoint" : "--source-snapshot", "several sources",
                      "their snapshots would be of different moments, and a row that moves between "
                      "shards could be in none",
                      error);
    return settings_check_for_shards(settings, error);
}

static gboolean has_soft_delete(const Settings *settings)
{
    for (guint i = 0; settings->sections && i < settings->sections->len; i++)
        if (g_array_index(settings->sections, TableSection, i).pairing->soft_delete)
            return TRUE;
    return settings->pairing.soft_delete != NULL;
}

static gboolean check_soft_delete(const Settings *settings, GError **error)
{
    if (!has_soft_delete(settings))
        return TRUE;
    if (settings->is_two_way)
        return refuse("--soft-delete", "--two-way",
                      "compare the mark as an ordinary column, so that it reaches the other side",
                      error);
    if (settings->is_replica)
        return refuse("--soft-delete", "--replica",
                      "a server's own replication deletes rows; for any other, use --recheck",
                      error);
    return TRUE;
}

static gboolean check_table_transforms(const Settings *settings, const PairingOptions *pairing,
                                       GError **error)
{
    const char *option = transform_options_find_any(pairing);
    if (option && settings->is_two_way)
        return refuse(option, "--two-way", "a converted value cannot be converted back", error);
    if (option && settings->is_replica)
        return refuse(option, "--replica",
                      "replication needs the replica to hold the source's rows as they are", error);
    if (pairing->transform.expressions[TARGET] && settings->guards.locks_tables)
        return refuse("--target-expr", "--lock-tables",
                      "a row that still differs once it is written must be rolled back", error);
    if (pairing->transform.expressions[TARGET] && settings->command == COMMAND_PLAN &&
        settings->dialect)
        return refuse("--target-expr", "plan --dialect",
                      "the script checks each row with the expression, which is in the target's "
                      "own dialect",
                      error);
    return transform_options_check(pairing, error);
}

static gboolean check_transforms(const Settings *settings, GError **error)
{
    for (guint i = 0; settings->sections && i < settings->sections->len; i++)
        if (!check_table_transforms(
                settings, g_array_index(settings->sections, TableSection, i).pairing, error))
            return FALSE;
    return check_table_transforms(settings, &settings->pairing, error);
}

gboolean settings_hide_values(const Settings *settings)
{
    for (guint i = 0; settings->sections && i < settings->sections->len; i++)
        if (transform_options_hide_values(
                &g_array_index(settings->sections, TableSection, i).pairing->transform))
            return TRUE;
    return transform_options_hide_values(&settings->pairing.transform);
}

gboolean settings_have_valid_load_limits(const GPtrArray *limits)
{
    for (guint i = 0; i < limits->len; i++)
        if (!load_limit_is_valid(limits->pdata[i]))
            return FALSE;
    return TRUE;
}

static gboolean check_schedule(const Settings *settings, GError **error)
{
    if (settings->run_seconds && settings->is_two_way)
        return refuse("--run-time", "--two-way", "a sync must see all of both sides", error);
    if (settings->counts_only && (settings->is_two_way || settings->checkpoint_path))
        return refuse("--counts-only", settings->is_two_way ? "--two-way" : "--checkpoint",
                      "it compares no rows", error);
    return TRUE;
}

gboolean settings_check(const Settings *settings, GError **error)
{
    return check_schedule(settings, error) && check_sources(settings, error) &&
           check_schema(settings, error) && check_baseline(settings, error) &&
           check_two_way(settings, error) && check_replica(settings, error) &&
           check_recheck(settings, error) && check_snapshots(settings, error) &&
           check_safeguards(settings, error) && check_transforms(settings, error) &&
           check_hashed_columns(settings, error) && check_soft_delete(settings, error);
}
