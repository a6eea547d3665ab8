/* What the user has asked for. */
#pragma once

#include "db/replica.h"
#include "diff/pairing.h"
#include "diff/search.h"
#include "repair/guard.h"
#include "report/report.h"

typedef enum {
    COMMAND_DIFF,
    COMMAND_PLAN,
    COMMAND_APPLY
} Command;

/* The lists hold strings, and may be NULL. */
typedef struct {
    GPtrArray *tables; /* "NAME" or "NAME=TARGET_NAME" */
    GPtrArray *includes, *excludes;
    GPtrArray *renames; /* "PATTERN=REPLACEMENT" */
} TableChoice;

typedef struct {
    Command command;
    const char *endpoints[SIDES];

    TableChoice choice;
    PairingOptions pairing;
    SearchOptions search;
    guint jobs;
    guint throttle;
    const char *checkpoint_path;

    gboolean is_replica;
    ReplicaOptions replica_options;
    const char *snapshots[SIDES];
    const char *syncpoint;

    guint chunk_rows;
    GuardOptions guards;
    const char *undo_directory, *backup_name;
    const char *script_path; /* NULL for the standard output */

    const ReportFormat *format;
    gboolean summary_only;
    int verbosity; /* below zero there is no report */
} Settings;
