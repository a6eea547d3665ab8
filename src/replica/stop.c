#include "replica/stop.h"

#include "changelog/backlog.h"
#include "model/table-result.h"
#include "replica/applier-error.h"

#include <string.h>

enum {
    FIRST_EVENT_OFFSET = 4,
    MOST_CONFLICTS = 10000,
    MOST_CONFLICT_BYTES = 64 << 20,

    /* How far a subscription's backlog is read past the latest conflict. Its worker waits seconds
     * before each restart, so it pays to find many at once. */
    ROWS_AFTER_CONFLICT = 2000,

    /* The first transactions may be ones that the publications leave out. */
    TRANSACTIONS_BEFORE_CONFLICT = 1000,
};

/* The cells of "replica-stop". */
enum {
    PLACE_LOG = 1, /* a file, or a slot */
    PLACE_OFFSET,
    PLACE_MESSAGE
};

static Row *read_place(Connection *replica, const Channel *channel, GError **error)
{
    g_autoptr(GPtrArray) places = channels_ask(replica, "replica-stop", error);
    const Row *place = places ? channels_find(places, channel_get(channel, CHANNEL_NAME)) : NULL;
    if (places && !place)
        error_set(error, ERROR_REFUSED, "the target is no longer a replica");
    return row_copy(place);
}

/* With parallel workers, the channel's own message does not name the table. */
static char *read_message(Connection *replica, const Channel *channel, const Row *place,
                          GError **error)
{
    const Dialect *dialect = connection_dialect(replica);
    const char *own = place->cells[PLACE_MESSAGE].data;
    g_autoptr(ApplierError) parsed = applier_error_parse(own);
    if (parsed || !*own || !dialect_get(dialect, "replica-stop-message"))
        return g_strdup(own);
    g_autofree char *sql =
        channel_expand(channel, dialect, "replica-stop-message", (ChannelValues){0});
    g_autoptr(Row) row = NULL;
    return connection_query_row(replica, sql, &row, error)
               ? g_strdup(row ? row->cells[0].data : own)
               : NULL;
}

Stop *stop_read(Connection *replica, const Channel *channel, GError **error)
{
    g_autoptr(Stop) stop = g_new0(Stop, 1);
    stop->tables = g_ptr_array_new_with_free_func(applied_table_free);
    conflict_search_init(&stop->search, replica);
    if ((stop->place = read_place(replica, channel, error)) &&
        (stop->message = read_message(replica, channel, stop->place, error)))
        return g_steal_pointer(&stop);
    connection_hint_if_denied(replica, "replica-stop-grant", error);
    return NULL;
}

void stop_free(Stop *stop)
{
    row_free(stop->place);
    g_free(stop->message);
    conflict_search_release(&stop->search);
    g_ptr_array_unref(stop->tables);
    g_clear_pointer(&stop->catalog, catalog_free);
    g_free(stop);
}

gboolean stop_names_table(const Stop *stop)
{
    g_autoptr(ApplierError) failure = applier_error_parse(stop->message);
    return failure != NULL;
}

/* Another worker may get the same transaction, so the worker's number does not count. */
static const char *skip_worker(const char *message)
{
    return g_str_has_prefix(message, "Worker ") ? message + strspn(message, "Worker 0123456789")
                                                : message;
}

gboolean stop_has_same_place(const Stop *a, const Stop *b)
{
    return value_identical(&a->place->cells[PLACE_LOG], &b->place->cells[PLACE_LOG]) &&
           value_identical(&a->place->cells[PLACE_OFFSET], &b->place->cells[PLACE_OFFSET]);
}

gboolean stop_is_same(const Stop *a, const Stop *b)
{
    return stop_has_same_place(a, b) &&
           g_str_equal(skip_worker(a->message), skip_worker(b->message));
}

/* Tables */

static char *find_logged_schema(const Channel *channel, const char *schema)
{
    g_auto(GStrv) rewrites = g_strsplit(channel_get(channel, CHANNEL_REWRITES), ",", 0);
    for (guint i = 0; rewrites[i]; i++) {
        const char *arrow = strstr(rewrites[i], "->");
        if (arrow && g_str_equal(arrow + 2, schema))
            return g_strndup(rewrites[i], (gsize)(arrow - rewrites[i]));
    }
    return g_strdup(schema);
}

const TablePair *stop_context_find_pair(const StopContext *context, const Table *table)
{
    for (guint i = 0; i < context->results->len; i++) {
        const TablePair *pair = ((const TableResult *)context->results->pdata[i])->pair;
        if (pair && g_str_equal(pair->side[TARGET]->schema, table->schema) &&
            g_str_equal(pair->side[TARGET]->name, table->name))
            return pair;
    }
    return NULL;
}

/* The catalog is read anew, since the backlog may have altered the tables. */
static gboolean describe_tables(Stop *stop, const StopContext *context, const Channel *channel,
                                const GPtrArray *names, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    if (!(stop->catalog = catalog_read(context->replica, error)))
        return FALSE;
    for (guint i = 0; i < names->len; i++) {
        Table *table = NULL;
        if (!catalog_seek(stop->catalog, context->replica, names->pdata[i], &table, error))
            return FALSE;
        if (table && !g_ptr_array_find(tables, table, NULL))
            g_ptr_array_add(tables, table);
    }
    if (!catalog_describe(context->replica, tables, error))
        return FALSE;
    for (guint i = 0; i < tables->len; i++) {
        const Table *table = tables->pdata[i];
        g_autofree char *schema = find_logged_schema(channel, table->schema);
        const TablePair *chosen = stop_context_find_pair(context, table);
        g_ptr_array_add(stop->tables,
                        applied_table_new(table, schema, chosen ? chosen->scope[TARGET] : NULL));
    }
    return TRUE;
}

/* Reading the backlog */

typedef struct {
    BacklogVisitor visitor;
    ConflictSearch *search;
    gsize bytes;            /* of the conflicts so far */
    GHashTable *unknown;    /* the pairs whose changes so far are not all known */
    guint rows;             /* since the latest conflict */
    guint transactions;     /* that have had rows */
    gboolean is_in_counted; /* the present transaction is one of those */
} Reading;

static gboolean check_change(Reading *reading, const LogEvent *event, ConflictChecks checks,
                             GError **error)
{
    const GArray *conflicts = reading->search->conflicts;
    guint known = conflicts->len;
    if (!conflict_search_add(reading->search, event, checks, error))
        return FALSE;
    reading->rows = conflicts->len > known ? 0 : reading->rows + 1;
    for (guint i = known; i < conflicts->len; i++)
        reading->bytes += g_array_index(conflicts, Conflict, i).row->size;
    reading->visitor.is_done =
        conflicts->len >= MOST_CONFLICTS || reading->bytes >= MOST_CONFLICT_BYTES;
    return TRUE;
}

static gboolean visit_binlog_event(const LogEvent *event, gpointer data, GError **error)
{
    Reading *reading = data;
    if (event->kind != LOG_EVENT_ROW || reading->visitor.is_done)
        return TRUE;
    return check_change(
        reading, event,
        reading->visitor.is_at_failure ? CHECK_DUPLICATES | CHECK_MISSING : CHECK_NOTHING, error);
}

/* Only the failed transaction is sure not to have been applied. */
static void visit_binlog_transaction(gpointer data)
{
    conflict_search_restart(((Reading *)data)->search);
}

static gboolean search_binlog(Stop *stop, const StopContext *context, const TablePair *pair,
                              const ApplierError *failure, GError **error)
{
    guint64 applied = g_ascii_strtoull(stop->place->cells[PLACE_OFFSET].data, NULL, 10);
    if (!g_str_equal(stop->place->cells[PLACE_LOG].data, failure->file) ||
        applied >= failure->offset)
        applied = 0;
    Reading reading = {.visitor = {visit_binlog_event, visit_binlog_transaction, &reading},
                       .search = &stop->search};
    if (backlog_read_binlog(context->primary, context->replica, pair, failure->file,
                            MAX(applied, FIRST_EVENT_OFFSET), failure->offset, &reading.visitor,
                            error))
        return TRUE;
    error_prefix(error, "cannot read the failed event from the primary's %s", failure->file);
    return connection_hint_if_denied(context->primary, "changelog-grant", error);
}

/* A duplicate can also be found without the log, which may have been purged. */
static gboolean find_by_error(Stop *stop, const StopContext *context, const Channel *channel,
                              gboolean skips_log, GError **error)
{
    g_autoptr(ApplierError) failure = applier_error_parse(stop->message);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GError) unread = NULL;
    if (!failure)
        return TRUE;
    g_ptr_array_add(names, failure->table);
    if (!describe_tables(stop, context, channel, names, error))
        return FALSE;
    if (stop->tables->len == 0)
        return error_set(error, ERROR_DENIED, "the account cannot see the table %s",
                         failure->table);
    const TablePair *pair = stop->tables->pdata[0];
    if (failure->file && !skips_log && search_binlog(stop, context, pair, failure, &unread) &&
        stop->search.conflicts->len > 0)
        return TRUE;
    g_array_set_size(stop->search.conflicts, 0);
    stop->is_from_message = TRUE;
    if (failure->entry &&
        !conflict_search_entry(&stop->search, pair, failure->index, failure->entry, error))
        return FALSE;
    return !unread || stop->search.conflicts->len > 0 || error_move(error, &unread);
}

/* A subscriber skips an update or a delete whose row is missing. */
static gboolean visit_slot_event(const LogEvent *event, gpointer data, GError **error)
{
    Reading *reading = data;
    if (event->kind != LOG_EVENT_ROW) {
        g_hash_table_add(reading->unknown, (gpointer)event->pair);
        reading->visitor.is_done |= !event->pair;
        return TRUE;
    }
    reading->transactions += !reading->is_in_counted;
    reading->is_in_counted = TRUE;
    if (!g_hash_table_contains(reading->unknown, event->pair) &&
        !check_change(reading, event, CHECK_DUPLICATES, error))
        return FALSE;
    reading->visitor.is_done |= reading->search->conflicts->len > 0
                                    ? reading->rows >= ROWS_AFTER_CONFLICT
                                    : reading->transactions > TRANSACTIONS_BEFORE_CONFLICT;
    return TRUE;
}

static void visit_slot_transaction(gpointer data)
{
    ((Reading *)data)->is_in_counted = FALSE;
}

static gboolean keep_name(Value *cells, G_GNUC_UNUSED guint count, gpointer names,
                          G_GNUC_UNUSED GError **error)
{
    g_ptr_array_add(names, g_strdup(cells[0].data));
    return TRUE;
}

static gboolean find_in_slot(Stop *stop, const StopContext *context, const Channel *channel,
                             GError **error)
{
    g_autofree char *sql = channel_expand(channel, connection_dialect(context->replica),
                                          "replica-stop-tables", (ChannelValues){0});
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!connection_query(context->replica, sql, keep_name, names, error) ||
        !describe_tables(stop, context, channel, names, error))
        return FALSE;
    g_autoptr(GHashTable) unknown = g_hash_table_new(NULL, NULL);
    Reading reading = {.visitor = {visit_slot_event, visit_slot_transaction, &reading},
                       .search = &stop->search,
                       .unknown = unknown};
    return backlog_read_slot(context->primary, stop->tables, stop->place->cells[PLACE_LOG].data,
                             g_ascii_strtoull(stop->place->cells[PLACE_OFFSET].data, NULL, 10),
                             &reading.visitor, error) ||
           error_prefix(error, "cannot read the subscription's backlog");
}

gboolean stop_find_conflicts(Stop *stop, const StopContext *context, const Channel *channel,
                             gboolean skips_log, GError **error)
{
    gboolean is_searched = dialect_get(connection_dialect(context->replica), "replica-stop-tables")
                               ? find_in_slot(stop, context, channel, error)
                               : find_by_error(stop, context, channel, skips_log, error);
    if (!is_searched || stop->search.conflicts->len == 0)
        return is_searched;

    /* If the applier has moved meanwhile, the rows that seem to be in its way may be its own. */
    g_autoptr(Stop) now = stop_read(context->replica, channel, error);
    if (now && !stop_is_same(stop, now))
        g_array_set_size(stop->search.conflicts, 0);
    return now != NULL;
}
