/* The context of one repair, whether it ends in a script (`plan`) or in writes (`apply`).
 *
 * Each part has one writer. run/ fills in the options and the hooks, which then stay fixed.
 * preflight/ fills in the Preflight for each plan. script/ and apply/ only read all three. */
#pragma once

#include "db/catalog/write-facts.h"
#include "db/pool.h"
#include "model/guard-options.h"
#include "model/needs.h"
#include "model/round.h"
#include "state/checkpoint.h"
#include "state/spool.h"
#include "util/error.h"

typedef struct Repair Repair;
typedef struct RowCheck RowCheck;
typedef struct SourceLock SourceLock;
typedef struct Translation Translation;
typedef struct Undo Undo;

/* What the user has asked for. */
typedef struct {
    Needs needs;               /* what the options require of a writer */
    const char *forced_writer; /* TABLEMEND_FORCE_WRITER, or NULL */

    gboolean is_script;
    gboolean is_two_way; /* this repair is one of the two directions of a sync */
    guint chunk_rows;    /* 0 for the dialect's default */
    const GuardOptions *guards;
    gboolean no_delete;
    const char *soft_delete; /* the column that the option names for all tables, or NULL */
    gboolean trusts_indexes;

    /* Repair only the keys that differed in the snapshots, as other rows may merely be late. */
    gboolean keeps_to_keys;

    const char *backup_name;        /* NULL without --backup-as */
    const GPtrArray *target_tables; /* the Tables whose names a backup may not take */

    const Dialect *dialect;         /* the script's dialect, or NULL for the target's */
    const Translation *translation; /* NULL unless the plan must be translated into `dialect` */
} WriteOptions;

/* What the safety checks have learned about the current plan. */
typedef struct {
    WriteFacts *write_facts;      /* the target's triggers, sequences and privileges */
    const GPtrArray *constraints; /* borrowed from the plan */
    Spool *marked_changes;        /* the changes as --soft-delete writes them, or NULL */
    GPtrArray *warnings;          /* strings for a script's header */
    GHashTable *orphan_errors;    /* TablePair -> the GError for its rows that are left out */
    GHashTable *contained;        /* for each TablePair: see script/replica-triggers.h */
    gboolean has_side_effects;    /* triggers or cascades may change rows outside the plan */
} Preflight;

/* A chunk that is about to be committed. */
typedef struct {
    const Repair *repair;
    const GPtrArray *groups;   /* the StepGroups that it writes */
    const RowCheck *row_check; /* its rows before and after the write, or NULL */
    Connection *target;        /* has the open transaction; NULL on a warehouse */
} PendingCommit;

/* Work that a feature does around each COMMIT. Either function may be NULL. */
typedef struct {
    /* A failure prevents the COMMIT. */
    gboolean (*before_commit)(gpointer data, const PendingCommit *commit, GError **error);
    /* This is not called if the outcome is unknown, as when the connection is lost in COMMIT. */
    gboolean (*after_commit)(gpointer data, gboolean has_committed, GError **error);
    gpointer data;
} CommitHooks;

/* The hooks run in this order before a COMMIT, and in the reverse order after it. */
typedef enum {
    HOOK_SOURCE_LOCK, /* confirms that the source's rows are still locked */
    HOOK_UNDO,        /* writes the chunk's undo script */
    HOOK_JOURNAL,     /* records the chunk in the baseline of a two-way sync */
    HOOK_COUNT
} HookSlot;

struct Repair {
    Server *servers;          /* both sides */
    Pool *pool;               /* for further connections */
    const GPtrArray *results; /* a TableResult for each table, indexed by its pair's id */
    TableRound *round;        /* the state of the current round, indexed the same way */
    WriteOptions options;
    CommitHooks hooks[HOOK_COUNT];
    Preflight preflight;

    /* These are borrowed, and NULL unless the feature is in use. */
    Undo *undo;
    SourceLock *source_lock;
    Checkpoint *checkpoint;
};

/* Frees the Preflight, which is all that a Repair owns, and leaves it empty. */
void repair_release(Repair *repair);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Repair, repair_release)

/* Fails the table if the plan leaves out some of its rows as orphans. The caller does this once the
 * other rows have been written. */
void repair_fail_for_orphans(Repair *repair, TableResult *result);

/* These run the hooks, and stop at the first that fails. They do nothing for an empty chunk. */
gboolean repair_before_commit(const PendingCommit *commit, GError **error);
gboolean repair_after_commit(const PendingCommit *commit, gboolean has_committed, GError **error);

/* The side that is written to, as the user knows it: in a sync, that may be "source". */
static inline const char *repair_side_name(const Repair *repair)
{
    return server_name(&repair->servers[TARGET]);
}

/* The dialect in which the changes are written. */
static inline const Dialect *repair_dialect(const Repair *repair)
{
    return repair->options.dialect ? repair->options.dialect : repair->servers[TARGET].dialect;
}

/* The table's state in the current round. */
static inline TableRound *repair_round(const Repair *repair, const TablePair *pair)
{
    return &repair->round[pair->id];
}

/* The most rows that one chunk may change. */
guint repair_chunk_rows(const Repair *repair);

/* Whether the error ends the whole repair, rather than the repair of one table. */
static inline gboolean repair_must_end(const GError *error)
{
    return error_is(error, ERROR_INTERRUPTED) || error_is(error, ERROR_FILE);
}
