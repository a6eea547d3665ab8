#include "preflight/marks.h"

#include "compare/row-read.h"
#include "compare/soft-delete.h"

enum {
    BATCH_ROWS = 1000,
    BULKY_BATCH_ROWS = 100, /* the marked rows may be much larger than the changes */
    BATCH_BYTES = 8 << 20
};

/* The rewriting of one table. */
typedef struct {
    const TablePair *pair;
    Connection *target;
    Spool *rewritten;
    guint64 count; /* of the changes that have been stored */
} Rewriter;

/* A spool keeps changes in the order of their identities, which a number preserves. */
static gboolean store(Rewriter *rewriter, const Change *change, GError **error)
{
    guint64 number = GUINT64_TO_BE(rewriter->count);
    g_autoptr(GString) identity = g_string_new(NULL);
    gboolean added = FALSE;
    rewriter->count++;
    g_string_append_len(identity, (const char *)&number, sizeof number);
    return spool_add(rewriter->rewritten, change, identity, &added, error);
}

static gboolean store_delete(Rewriter *rewriter, Change *change, GError **error)
{
    if (change->copies == change->held[TARGET]) {
        change->kind = CHANGE_UPDATE;
        return store(rewriter, change, error);
    }
    g_autofree char *key = change_describe_key(change);
    error_set(error, ERROR_REFUSED, "cannot mark only some copies of a row (%s)", key);
    return error_set_hint(error, "name columns that identify a row with --key, or use --no-delete");
}

/* Among several marked rows, none is the obvious one to bring back, so the insert stays. */
static gboolean store_insert(Rewriter *rewriter, Change *change, const RowPair *marked,
                             GError **error)
{
    if (marked->held[TARGET] == 1) {
        change->kind = CHANGE_UPDATE;
        change->row[TARGET] = row_copy(marked->row[TARGET]);
    }
    return store(rewriter, change, error);
}

static gboolean may_have_marked_row(const Change *change)
{
    return change->kind == CHANGE_INSERT && change->held[TARGET] == 0 && change->held[SOURCE] == 1;
}

static gboolean rewrite_batch(Rewriter *rewriter, const GPtrArray *changes, GError **error)
{
    g_autoptr(GArray) marked = row_read_new();
    for (guint i = 0; i < changes->len; i++)
        if (may_have_marked_row(changes->pdata[i]))
            row_read_add(marked, changes->pdata[i]);
    if (!row_read_run(marked, rewriter->target, (RowReadQuery){.reads_marked = TRUE}, error))
        return FALSE;
    for (guint i = 0, next = 0; i < changes->len; i++) {
        Change *change = changes->pdata[i];
        gboolean is_stored = FALSE;
        if (may_have_marked_row(change))
            is_stored =
                store_insert(rewriter, change, &g_array_index(marked, RowPair, next++), error);
        else if (change->kind == CHANGE_DELETE)
            is_stored = store_delete(rewriter, change, error);
        else
            is_stored = store(rewriter, change, error);
        if (!is_stored)
            return FALSE;
    }
    return TRUE;
}

static gboolean store_batch(Rewriter *rewriter, const GPtrArray *changes, GError **error)
{
    if (rewriter->pair->mark)
        return rewrite_batch(rewriter, changes, error);
    for (guint i = 0; i < changes->len; i++)
        if (!store(rewriter, changes->pdata[i], error))
            return FALSE;
    return TRUE;
}

static gboolean rewrite_table(Rewriter *rewriter, Spool *spool, GError **error)
{
    const TablePair *pair = rewriter->pair;
    guint most = table_pair_may_be_bulky(pair) && table_pair_is_indexed(pair) ? BULKY_BATCH_ROWS
                                                                              : BATCH_ROWS;
    g_autoptr(SpoolReader) reader = spool_reader_new(spool, pair, SPOOL_ALL_KINDS, error);
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(change_free);
    for (gsize bytes = 0;;) {
        Change *change = NULL;
        if (!reader || !spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            return store_batch(rewriter, changes, error);
        g_ptr_array_add(changes, change);
        bytes += change_size(change);
        if (changes->len < most && bytes < BATCH_BYTES)
            continue;
        if (!store_batch(rewriter, changes, error))
            return FALSE;
        g_ptr_array_set_size(changes, 0);
        bytes = 0;
    }
}

static gboolean prepare_mark(const Repair *repair, DeleteMark *mark, GError **error)
{
    if (repair->source_lock)
        return error_set(error, ERROR_REFUSED,
                         "--soft-delete cannot repair a node of the source's own cluster");
    if (repair->options.translation)
        return error_set(error, ERROR_REFUSED,
                         "--soft-delete cannot be used with the --dialect of another engine");
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    return soft_delete_choose_values(mark, now, error);
}

static gboolean has_mark(gconstpointer result, G_GNUC_UNUSED gconstpointer unused)
{
    return ((const TableResult *)result)->pair->mark != NULL;
}

gboolean marks_rewrite_changes(Repair *repair, ConnectionPair *connections, Spool *spool,
                               GError **error)
{
    g_autoptr(GPtrArray) changing = round_list_changing(repair->round, repair->results);
    if (!g_ptr_array_find_with_equal_func(changing, NULL, has_mark, NULL))
        return TRUE;
    if (!(repair->preflight.marked_changes = spool_new(error)))
        return FALSE;
    for (guint i = 0; i < changing->len; i++) {
        TableResult *result = changing->pdata[i];
        Rewriter rewriter = {result->pair, &connections->side[TARGET],
                             repair->preflight.marked_changes, 0};
        GError *failure = NULL;
        if ((!result->pair->mark || prepare_mark(repair, result->pair->mark, &failure)) &&
            rewrite_table(&rewriter, spool, &failure))
            continue;
        if (repair_must_end(failure))
            return error_move(error, &failure);
        error_prefix(&failure, "table \"%s\"", result->name);
        table_result_fail(result, failure);
    }
    return TRUE;
}
