/* Everything that the user has asked for, on the command line or in a job file. cli/ fills in the
 * Settings, and the stages of a run only read them. */
#pragma once

#include "compare/compare.h"
#include "compare/pairing.h"
#include "preflight/safety-checks.h"
#include "replica/replica.h"
#include "report/report.h"
#include "twoway/baseline.h"
#include "twoway/rule.h"

typedef enum {
    COMMAND_DIFF,
    COMMAND_PLAN,
    COMMAND_APPLY,
    COMMAND_WATCH /* the stages never see this: a watch runs them as diff or as apply */
} Command;

typedef struct {
    guint rescan_seconds; /* 0 for the default */
    gboolean repairs;
} WatchOptions;

/* The lists hold strings, and may be NULL. */
typedef struct {
    GPtrArray *tables; /* "NAME" or "NAME=TARGET_NAME" */
    GPtrArray *includes, *excludes;
    GPtrArray *renames; /* "PATTERN=REPLACEMENT" */

    /* These are set only for one database of --all-databases. The expressions then match names that
     * begin with the database, followed by the schema if the engine `has_schemas` in a database. */
    const char *databases[SIDES];
    gboolean has_schemas;
} TableChoice;

typedef struct RunPart RunPart;

/* A job file's [table NAME]. */
typedef struct {
    const char *name;              /* the name of the source table */
    const char *place;             /* the file and the line, for messages */
    const PairingOptions *pairing; /* all the options that apply to the table */
    const PairingOptions *own;     /* only those that the section itself sets */
    const char *common_options;    /* as text, those of `own` that all shards of a table share */
} TableSection;

typedef struct {
    Command command;
    const char *job_path;
    const char *endpoints[SIDES];     /* the pair that a Session works on */
    GPtrArray *endpoint_lists[SIDES]; /* all the sources and all the targets; may be NULL */
    gboolean has_all_databases, has_all_replicas;
    RunPart *part; /* set if these are the settings for one of several targets or databases */
    const char *dialect, *templates_directory;
    gboolean asks_passwords;

    TableChoice choice;
    PairingOptions pairing; /* for the tables that have no section */
    GArray *sections;       /* TableSection; may be NULL */
    CompareOptions compare;
    guint jobs;
    guint throttle;
    GPtrArray *load_limits; /* --max-load; may be NULL */
    guint run_seconds;      /* --run-time; 0 for no limit */
    gboolean counts_only;
    guint stall_seconds;
    const char *checkpoint_path;

    gboolean is_replica;
    ReplicaOptions replica_options;
    const char *snapshots[SIDES];
    const char *syncpoint;

    WatchOptions watch;

    gboolean is_two_way;
    Rule conflict;
    Rule restore; /* replaces `conflict` if its is_restore is set */
    BaselineOptions baseline;

    gboolean is_schema, is_schema_only;
    gboolean compares_counters; /* --sequences */
    guint chunk_rows;           /* 0 for the dialect's default */
    GuardOptions guards;
    const char *undo_directory, *backup_name;
    const char *script_path; /* NULL for the standard output */

    const ReportFormat *format;
    ColorChoice color;
    const char *metrics_path;
    gboolean summary_only;
    int verbosity; /* -1 for --quiet, which writes no report */
} Settings;

/* Returns how many endpoints the user has given for a side. */
static inline guint settings_count_endpoints(const Settings *settings, Side side)
{
    return settings->endpoint_lists[side] ? settings->endpoint_lists[side]->len : 0;
}

static inline gboolean settings_alter_schema(const Settings *settings)
{
    return settings->is_schema || settings->is_schema_only;
}

/* Returns whether the target is read from a snapshot. */
static inline gboolean settings_pin_target(const Settings *settings)
{
    return settings->snapshots[TARGET] || settings->syncpoint;
}

/* Returns whether some table has masked or omitted columns, whose values no code may fetch. */
gboolean settings_hide_values(const Settings *settings);

gboolean settings_have_valid_load_limits(const GPtrArray *limits);

/* Fails if the options contradict each other. These checks need no server. */
gboolean settings_check(const Settings *settings, GError **error);

/* Fails if an option cannot serve a table that has shards. */
gboolean settings_check_for_shards(const Settings *settings, GError **error);
