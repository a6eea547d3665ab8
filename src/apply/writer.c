#include "apply/writer.h"

#include "model/constraint.h"
#include "model/step.h"
#include "util/error.h"

/* These are macros so that -v can quote them. */
#define OPTIMISTIC_MIN_ROWS 100
#define PARALLEL_MIN_ROWS 2000

static const char NO_ROLLBACK[] = "the table's storage engine cannot roll back";

/* Returns a reason not to use a writer, or NULL if it has found none. */
typedef const char *(*CheckFunc)(const WriteCase *write);

/* Bulk copy. It skips the comparison, the dependency probe and the safety checks, so it is allowed
 * only where none of them could find anything. */

/* Whether the target's column can hold any value of the source's, and a digest can verify it. */
static gboolean is_copied_unchanged(const ColumnPair *column)
{
    const Column *from = column->side[SOURCE];
    const Column *to = column->side[TARGET];
    if (column->role == ROLE_KEPT)
        return TRUE;
    return column->comparison == COMPARE_EXACT && g_str_equal(from->type, to->type) &&
           g_strcmp0(from->charset, to->charset) == 0 &&
           (column_has(to, TRAIT_NULLABLE) || !column_has(from, TRAIT_NULLABLE));
}

/* Whether rows that are distinct in the source's index are also distinct in the target's. */
static gboolean index_implies(const TablePair *pair, const Index *source, const Index *target)
{
    for (guint i = 0; i < source->columns->len; i++) {
        const Column *from = source->columns->pdata[i];
        int position = table_pair_position(pair, SOURCE, from);
        const Column *to = position >= 0 ? pair->columns[position].side[TARGET] : NULL;
        if (!to || !g_ptr_array_find(target->columns, to, NULL) ||
            g_strcmp0(from->collation, to->collation) != 0)
            return FALSE;
    }
    return TRUE;
}

/* Whether the source's rows are sure to satisfy a unique constraint of the target. */
static gboolean source_enforces(const TablePair *pair, const Constraint *unique)
{
    const GPtrArray *sources = pair->side[SOURCE]->indexes;
    const GPtrArray *targets = pair->side[TARGET]->indexes;
    for (guint t = 0; t < targets->len && !unique->nulls_equal; t++) {
        const Index *target = targets->pdata[t];
        for (guint s = 0; s < sources->len && g_strcmp0(target->name, unique->name) == 0; s++) {
            const Index *source = sources->pdata[s];
            if (source->unique && index_implies(pair, source, target))
                return TRUE;
        }
    }
    return unique->is_key && unique->is_exact;
}

static const char *check_constraints(const TablePair *pair, const GPtrArray *constraints)
{
    for (guint i = 0; i < constraints->len; i++) {
        const Constraint *constraint = constraints->pdata[i];
        if (constraint->kind == CONSTRAINT_FOREIGN &&
            constraint->end[REFERRER].table == pair->side[TARGET])
            return "the table has a foreign key";
        if (constraint->kind == CONSTRAINT_UNIQUE &&
            constraint->end[HOLDER].table == pair->side[TARGET] &&
            !source_enforces(pair, constraint))
            return "the target has a unique constraint that the source lacks";
    }
    return NULL;
}

/* A writer that verifies only afterwards needs a rollback to leave no trace. */
static const char *check_rollback_is_clean(const TableFacts *facts)
{
    if (facts->storage_without_rollback)
        return NO_ROLLBACK;
    if (facts->triggers->len > 0)
        return "the table has triggers";
    return facts->text_indexes->len > 0 ? "a full-text index must be updated with the rows" : NULL;
}

static const char *check_copy_facts(const TableFacts *facts)
{
    for (guint i = 0; i < facts->sequences->len; i++)
        if (!g_array_index(facts->sequences, Sequence, i).may_advance)
            return "the account may not advance the table's sequence";
    if (facts->lacks->len > 0)
        return "the account may lack a privilege on the table";
    return check_rollback_is_clean(facts);
}

/* What every bulk copy requires. */
static const char *check_any_copy(const WriteCase *write)
{
    const TablePair *pair = write->pair;
    if (write->is_warehouse || table_pair_is_warehouse(pair))
        return "one side is a warehouse";
    if (pair->key_holds_nulls || !pair->key_is_unique[SOURCE] || !pair->key_is_unique[TARGET])
        return "the key is not unique and NOT NULL on both sides";
    for (guint i = 0; i < pair->column_count; i++)
        if (pair->columns[i].role != ROLE_KEPT && !column_pair_is_checked(&pair->columns[i]))
            return "a column is not compared";
    if (pair->computed)
        return "--target-expr must be checked as each row is written";
    if (write->is_unrepairable)
        return "the table can only be compared";
    if (write->has_failed_check)
        return "a check of the table has failed";
    if (write->target_has_rows)
        return "the target is not empty";
    const char *reason = write->facts ? check_copy_facts(write->facts) : NULL;
    return reason || !write->constraints ? reason : check_constraints(pair, write->constraints);
}

/* Returns why the rows cannot be written as they are read and verified by the servers, or NULL. */
static const char *check_tables_alike(const WriteCase *write)
{
    for (guint i = 0; i < write->pair->column_count; i++)
        if (!is_copied_unchanged(&write->pair->columns[i]))
            return "a column differs in type";
    return write->lacks_shared_index ? "the sides share no index on the key" : NULL;
}

static const char *check_bulk_copy(const WriteCase *write)
{
    const char *reason = check_any_copy(write);
    return reason ? reason : check_tables_alike(write);
}

static const char *check_converting_copy(const WriteCase *write)
{
    const TablePair *pair = write->pair;
    for (guint i = 0; i < pair->column_count; i++) {
        const ColumnPair *column = &pair->columns[i];
        if (i < pair->key_count && !column->side[SOURCE]->order)
            return "the source cannot be read in ranges of its key";
        if (column->role != ROLE_KEPT && (column_has(column->side[SOURCE], TRAIT_LARGE_OBJECT) ||
                                          column_has(column->side[TARGET], TRAIT_LARGE_OBJECT)))
            return "a column refers to large objects";
    }
    return check_any_copy(write);
}

static const char *check_passthrough(const WriteCase *write)
{
    const char *reason = check_bulk_copy(write);
    return reason || !write->lacks_bulk_format ? reason
                                               : "the servers share no bulk format for the table";
}

static const char *weigh_bulk_copy(const WriteCase *write)
{
    gint64 estimate = write->pair->side[SOURCE]->rows_estimate;
    gboolean is_small =
        write->source_is_small || (estimate >= 0 && estimate < BULK_COPY_MIN_ROWS / 2);
    return is_small ? "the source seems to have fewer than " G_STRINGIFY(BULK_COPY_MIN_ROWS) " rows"
                    : NULL;
}

/* The writers of chunks */

static const char *check_warehouse(const WriteCase *write)
{
    return write->is_warehouse ? NULL : "the target is not a warehouse";
}

static const char *check_multi_chunk(const WriteCase *write)
{
    if (write->facts->storage_without_rollback)
        return NO_ROLLBACK;
    return write->replaces_rows ? NULL : "the chunk replaces no rows of a table without a key";
}

/* Whether the chunk can be a transaction of its own. */
static const char *check_own_transaction(const WriteCase *write)
{
    if (write->is_warehouse)
        return "the target is a warehouse";
    return write->replaces_rows ? "rows without a key must be replaced in one transaction" : NULL;
}

static const char *check_optimistic_insert(const WriteCase *write)
{
    const TablePair *pair = write->pair;
    for (guint i = 0; i < write->chunk->len; i++) {
        const StepGroup *group = write->chunk->pdata[i];
        const Step *step = step_group_first(group);
        if (group->steps->len != 1 || group->changes->len != 1 || step->kind != CHANGE_INSERT ||
            step->change->pair != pair)
            return "the chunk has other changes than plain inserts";
    }
    if (pair->keyless || pair->key_holds_nulls || !pair->key_is_unique[TARGET])
        return "the target's key is not unique and NOT NULL";
    const char *reason = check_own_transaction(write);
    return reason ? reason : check_rollback_is_clean(write->facts);
}

static const char *weigh_optimistic_insert(const WriteCase *write)
{
    return write->chunk->len < OPTIMISTIC_MIN_ROWS
               ? "the chunk has fewer than " G_STRINGIFY(OPTIMISTIC_MIN_ROWS) " rows"
               : NULL;
}

/* A trigger may rely on the order of the rows, or have to be suspended for the whole table. Without
 * a unique key, the lock on a row may also cover the rows of another chunk. */
static const char *check_parallel(const WriteCase *write)
{
    if (write->facts->triggers->len > 0)
        return "the table has triggers";
    if (write->facts->storage_without_rollback)
        return NO_ROLLBACK;
    if (!write->pair->key_is_unique[TARGET])
        return "the target's key is not unique";
    const char *reason = check_own_transaction(write);
    return reason || write->connections > 1 ? reason : "only one connection may write";
}

static const char *weigh_parallel(const WriteCase *write)
{
    return write->independent_rows <= PARALLEL_MIN_ROWS
               ? "it starts only after " G_STRINGIFY(PARALLEL_MIN_ROWS) " independent changes"
               : NULL;
}

/* The table of writers */

enum {
    EVERY_NEED = ~0,

    /* These decide which changes are found, or act before and after a repair. */
    NEEDS_OUTSIDE_CHUNKS = NEED_FILTER | NEED_SHARDS | NEED_SHA256 | NEED_CHECKPOINT |
                           NEED_ROW_LIST | NEED_LIMIT | NEED_NO_INSERT | NEED_BACKUP |
                           NEED_SNAPSHOT | NEED_REPLICA | NEED_RECHECK
};

static const struct {
    const char *name, *summary;
    int supports;    /* Needs */
    CheckFunc check; /* rules the writer out where it would be wrong */
    CheckFunc weigh; /* where it would not pay, unless it is forced; NULL if it is no shortcut */
} writers[WRITER_NONE] = {
    [WRITER_COPY_PASSTHROUGH] = {"copy-passthrough", "rows are copied in the servers' bulk format",
                                 0, check_passthrough, weigh_bulk_copy},
    [WRITER_BULK_COPY] = {"bulk-copy", "rows are copied, and verified by digests", NEED_SHA256,
                          check_bulk_copy, weigh_bulk_copy},
    [WRITER_CONVERTING_COPY] = {"converting-copy", "rows are converted, copied, and read back", 0,
                                check_converting_copy, weigh_bulk_copy},
    [WRITER_WAREHOUSE] = {"warehouse", "each statement is a batch, and commits by itself",
                          NEEDS_OUTSIDE_CHUNKS | NEED_TWO_WAY | NEED_JOURNAL | NEED_SIDE_EFFECTS,
                          check_warehouse, NULL},
    [WRITER_MULTI_CHUNK] = {"multi-chunk", "rows without a key are replaced in one transaction",
                            NEEDS_OUTSIDE_CHUNKS | NEED_UNDO | NEED_SIDE_EFFECTS, check_multi_chunk,
                            NULL},
    [WRITER_OPTIMISTIC_INSERT] = {"optimistic-insert", "rows are inserted first, and then verified",
                                  NEEDS_OUTSIDE_CHUNKS | NEED_TWO_WAY | NEED_JOURNAL,
                                  check_optimistic_insert, weigh_optimistic_insert},
    [WRITER_CHECKED] = {"checked", "rows are locked and read, written, and read back", EVERY_NEED,
                        check_own_transaction, NULL},
    [WRITER_PARALLEL] = {"parallel", NULL, NEEDS_OUTSIDE_CHUNKS, check_parallel, weigh_parallel},
};

const char *writer_name(WriterKind kind)
{
    return writers[kind].name;
}

static const char *describe_needs(Needs needs)
{
    static const struct {
        Needs need;
        const char *reason;
    } reasons[] = {
        {NEED_UNDO, "--undo needs the old rows of each chunk, in commit order"},
        {NEED_JOURNAL, "--baseline records each chunk, in commit order"},
        {NEED_TWO_WAY, "the run is a two-way sync"},
        {NEED_SOURCE_LOCK, "--replica locks the source's rows for each chunk"},
        {NEED_REPLICA, "the target is a replica"},
        {NEED_RECHECK, "--recheck writes only lasting differences"},
        {NEED_SNAPSHOT, "the target is compared in a snapshot"},
        {NEED_SIDE_EFFECTS, "triggers or cascades may change other rows"},
        {NEED_BACKUP, "--backup-as must copy the table first"},
        {NEED_CHECKPOINT, "--checkpoint cannot resume it, nor --run-time stop it"},
        {NEED_LIMIT, "--limit is set"},
        {NEED_NO_INSERT, "--no-insert is set"},
        {NEED_SHARDS, "the shards must be checked for shared keys first"},
        {NEED_FILTER, "the rows are filtered"},
        {NEED_ROW_LIST, "the report lists every row"},
        {NEED_SHA256, "--hash asks for SHA-256"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (needs & reasons[i].need)
            return reasons[i].reason;
    return needs ? "it does not support an option of this run" : NULL;
}

/* Choosing */

/* Returns why the writer would be wrong, or NULL if it is allowed. */
static const char *find_obstacle(const WriteCase *write, WriterKind kind)
{
    const char *reason = describe_needs(write->needs & ~(guint)writers[kind].supports);
    return reason ? reason : writers[kind].check(write);
}

/* Returns whether a writer is allowed and worth using. If a shortcut is not, `why` says so. */
static gboolean suits(const WriteCase *write, WriterKind kind, GString *why)
{
    const char *reason = find_obstacle(write, kind);
    if (!writers[kind].weigh)
        return !reason;
    if (reason || (reason = writers[kind].weigh(write)))
        g_string_append_printf(why, "; ruled out: %s, because %s", writers[kind].name, reason);
    return !reason;
}

static WriterKind choose_for_table(const WriteCase *write, GString *why)
{
    if (check_tables_alike(write))
        return suits(write, WRITER_CONVERTING_COPY, why) ? WRITER_CONVERTING_COPY : WRITER_NONE;
    if (!suits(write, WRITER_BULK_COPY, why))
        return WRITER_NONE;
    return suits(write, WRITER_COPY_PASSTHROUGH, why) ? WRITER_COPY_PASSTHROUGH : WRITER_BULK_COPY;
}

static WriterKind choose_for_chunk(const WriteCase *write, GString *why)
{
    for (WriterKind kind = WRITER_WAREHOUSE; kind <= WRITER_CHECKED; kind++)
        if (suits(write, kind, why))
            return kind;
    return WRITER_NONE;
}

/* Sets `*forced` to the writer that is forced, or to WRITER_NONE. The chunks that follow a forced
 * bulk copy may use any writer. */
static gboolean find_forced(const WriteCase *write, WriterKind *forced, GError **error)
{
    *forced = 0;
    while (*forced < WRITER_NONE && g_strcmp0(write->forced, writers[*forced].name) != 0)
        (*forced)++;
    if (write->forced && *forced == WRITER_NONE)
        return error_set(error, ERROR_USAGE, "TABLEMEND_FORCE_WRITER names no writer: \"%s\"",
                         write->forced);
    if (*forced == WRITER_NONE || (*forced > WRITER_CONVERTING_COPY) != (write->chunk != NULL)) {
        *forced = WRITER_NONE;
        return TRUE;
    }
    const char *obstacle = find_obstacle(write, *forced);
    if (!obstacle)
        return TRUE;
    error_set(error, ERROR_USAGE, "cannot write \"%s\" with the %s writer, because %s",
              write->pair->name, write->forced, obstacle);
    return error_set_hint(error, "unset TABLEMEND_FORCE_WRITER");
}

gboolean choose_writer(const WriteCase *write, Writer *writer, GString *why, GError **error)
{
    WriterKind forced = WRITER_NONE;
    if (!find_forced(write, &forced, error))
        return FALSE;
    *writer = (Writer){forced, FALSE};
    if (forced < WRITER_PARALLEL)
        return TRUE;
    if (!write->chunk) {
        writer->kind = write->forced ? WRITER_NONE : choose_for_table(write, why);
        return TRUE;
    }

    writer->kind = choose_for_chunk(write, why);
    if (writer->kind == WRITER_NONE)
        return error_set(error, ERROR_REFUSED, "no writer for \"%s\" supports this run's options",
                         write->pair->name);
    /* Even a forced parallel writer must not overlap chunks that depend on each other. */
    writer->is_parallel = forced == WRITER_PARALLEL ? write->independent_rows > 0
                                                    : suits(write, WRITER_PARALLEL, why);
    return TRUE;
}

gboolean choose_writer_and_log(const WriteCase *write, TableResult *result, Writer *writer,
                               GError **error)
{
    g_autoptr(GString) why = g_string_new(NULL);
    if (!choose_writer(write, writer, why, error))
        return FALSE;
    guint bit = 1U << (2 * writer->kind + (writer->is_parallel ? 1 : 0));
    if (result->apply.logged_writers & bit)
        return TRUE;
    result->apply.logged_writers |= bit;
    if (writer->kind == WRITER_NONE) {
        g_info("comparing \"%s\" first%s", write->pair->name, why->str);
        return TRUE;
    }
    g_autofree char *side = write->side ? g_strconcat(" in the ", write->side, NULL) : g_strdup("");
    g_info("writing \"%s\"%s with the %s writer%s (%s)%s", write->pair->name, side,
           writers[writer->kind].name, writer->is_parallel ? " in parallel" : "",
           writers[writer->kind].summary, why->str);
    return TRUE;
}
