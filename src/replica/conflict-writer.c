#include "replica/conflict-writer.h"

#include "db/catalog/write-facts.h"
#include "script/replica-triggers.h"
#include "script/triggers.h"
#include "sql/clause.h"
#include "sql/literal.h"
#include "util/text.h"

typedef struct {
    Connection connection;
    Connection *primary;
} ConflictWriter;

static void conflict_writer_release(ConflictWriter *writer)
{
    connection_close(&writer->connection);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ConflictWriter, conflict_writer_release)

/* Statements */

static gboolean is_writable(const TablePair *pair, guint position, const Value *cells)
{
    return cells[position].type != VALUE_ABSENT &&
           !column_has(pair->columns[position].side[TARGET], TRAIT_GENERATED);
}

static gboolean insert_row(Connection *replica, const TablePair *pair, const Value *cells,
                           GError **error)
{
    const Dialect *dialect = connection_dialect(replica);
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new(NULL);
    for (guint i = 0; i < pair->column_count; i++) {
        if (!is_writable(pair, i, cells))
            continue;
        const Column *column = pair->columns[i].side[TARGET];
        dialect_append_name(dialect, text_separate(names, ", "), column->name);
        literal_append(dialect, column, &cells[i], text_separate(values, ", "));
    }
    g_string_append_c(g_string_prepend_c(values, '('), ')');
    g_autofree char *sql = dialect_expand(dialect, "insert", ABOUT_TABLE(pair->side[TARGET]),
                                          "columns", names->str, "rows", values->str, NULL);
    return connection_query(replica, sql, NULL, NULL, error);
}

static gboolean delete_row(Connection *replica, const Conflict *conflict, GError **error)
{
    const Dialect *dialect = connection_dialect(replica);
    g_autofree char *where = applied_table_match_key(dialect, conflict->pair, conflict->row->cells);
    g_autofree char *sql = dialect_expand(
        dialect, "delete", ABOUT_TABLE(conflict->pair->side[TARGET]), "where", where, NULL);
    return connection_query(replica, sql, NULL, NULL, error);
}

/* The primary's table may have been altered since, so a failure only means that there is no row. */
static Row *read_primary_row(Connection *primary, const Conflict *conflict)
{
    const Dialect *dialect = connection_dialect(primary);
    const TablePair *pair = conflict->pair;
    g_autofree char *list = clause_select_list(dialect, pair, SOURCE, pair->column_count);
    g_autofree char *where = applied_table_match_key(dialect, pair, conflict->row->cells);
    g_autofree char *sql = dialect_expand(dialect, "select", ABOUT_TABLE(pair->side[SOURCE]),
                                          "list", list, "where", where, NULL);
    Row *row = NULL;
    if (!pair->keyless && connection_query_row(primary, sql, &row, NULL) && row)
        clause_type_cells(pair, SOURCE, row->cells, row->count);
    return row;
}

/* Sets `*is_inserted` unless a constraint rejects the row, which leaves the transaction usable. */
static gboolean try_insert(Connection *replica, const TablePair *pair, const Value *cells,
                           gboolean *is_inserted, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!connection_execute(replica, "resume-savepoint", error))
        return FALSE;
    if ((*is_inserted = insert_row(replica, pair, cells, &failure)))
        return TRUE;
    return error_is(failure, ERROR_CONSTRAINT)
               ? connection_execute(replica, "resume-savepoint-rollback", error)
               : error_move(error, &failure);
}

/* The cells that a minimal image lacks come from the source's present row, or else are defaults. */
static gboolean insert_missing(ConflictWriter *writer, const Conflict *conflict, GError **error)
{
    const Row *image = conflict->row;
    g_autoptr(Row) present = read_primary_row(writer->primary, conflict);
    gboolean is_inserted = FALSE;
    for (guint i = 0; present && i < image->count; i++)
        if (image->cells[i].type != VALUE_ABSENT)
            present->cells[i] = image->cells[i];
    return (!present ||
            try_insert(&writer->connection, conflict->pair, present->cells, &is_inserted, error)) &&
           (is_inserted || insert_row(&writer->connection, conflict->pair, image->cells, error));
}

/* A row that the source has too may be the parent of rows in the backlog, so it is put back, with
 * the source's values in the index. That fails, or would be in vain, if those are in the way too.
 */
static gboolean keep_if_genuine(ConflictWriter *writer, const Conflict *conflict, GError **error)
{
    g_autoptr(Row) present = read_primary_row(writer->primary, conflict);
    g_autofree Value *cells = g_memdup2(conflict->row->cells, conflict->row->count * sizeof(Value));
    gboolean differs = FALSE;
    gboolean is_inserted = FALSE;
    for (guint i = 0; present && i < conflict->index->columns->len; i++) {
        int at = table_pair_position(conflict->pair, TARGET, conflict->index->columns->pdata[i]);
        differs |= (guint)at >= conflict->pair->key_count &&
                   !value_identical(&cells[at], &present->cells[at]);
        cells[at] = present->cells[at];
    }
    return !differs || try_insert(&writer->connection, conflict->pair, cells, &is_inserted, error);
}

/* The transaction */

/* Where triggers cannot be silenced, the tables that they write to get shadows. */
static gboolean contain_triggers(Connection *replica, const Table *table, GError **error)
{
    static const Kinds kinds = KIND(CHANGE_INSERT) | KIND(CHANGE_DELETE);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_ptr_array_add(tables, (gpointer)table);
    g_autoptr(WriteFacts) facts = write_facts_read(replica, tables, error);
    g_autoptr(GPtrArray) written = NULL;
    if (!facts || !replica_triggers_list_written(replica, table, kinds, &written, error))
        return FALSE;
    if (triggers_are_hidden(write_facts_of_table(facts, table))) {
        error_set(error, ERROR_REFUSED, "the account cannot see whether \"%s\" has triggers",
                  table->label);
        return error_set_hint(error, "grant TRIGGER on the table");
    }
    if (written)
        return replica_triggers_contain_listed(written, replica, error);
    g_autofree char *remedy =
        dialect_expand(connection_dialect(replica), "replica-triggers-remedy", ABOUT_NOTHING, NULL);
    error_set(error, ERROR_REFUSED, "it is not known what the triggers of \"%s\" write to",
              table->label);
    return error_set_hint(error, "%s", remedy);
}

static gboolean silence_triggers(Connection *replica, const Table *table, GError **error)
{
    const Dialect *dialect = connection_dialect(replica);
    g_autofree char *schema = literal_of_string(dialect, table->schema);
    g_autofree char *name = literal_of_string(dialect, table->name);
    g_autofree char *sql = dialect_expand(dialect, "resume-settings", ABOUT_NOTHING, "schema",
                                          schema, "name", name, NULL);
    return connection_query(replica, sql, NULL, NULL, error) ||
           connection_hint_if_denied(replica, "resume-settings-grant", error);
}

static gboolean begin(ConflictWriter *writer, const Stop *stop, const StopContext *context,
                      GError **error)
{
    Connection *replica = &writer->connection;
    const GArray *conflicts = stop->search.conflicts;
    g_autoptr(GHashTable) prepared = g_hash_table_new(NULL, NULL);
    *writer = (ConflictWriter){
        {.server = context->replica->server, .writable = TRUE, .manual_throttle = TRUE},
        context->primary};
    if (!connection_open(replica, error) || !connection_execute(replica, "resume-session", error) ||
        !connection_execute(replica, "begin", error))
        return FALSE;
    for (guint i = 0; i < conflicts->len; i++) {
        const Table *table = g_array_index(conflicts, Conflict, i).pair->side[TARGET];
        if (g_hash_table_add(prepared, (gpointer)table) &&
            !(dialect_get(connection_dialect(replica), "resume-settings")
                  ? silence_triggers(replica, table, error)
                  : contain_triggers(replica, table, error)))
            return FALSE;
    }
    return TRUE;
}

/* All that is in the way goes first. A genuine row comes back last, as it matters least. */
static gboolean write_rows(ConflictWriter *writer, const GArray *conflicts, GError **error)
{
    const Conflict *all = (const Conflict *)conflicts->data;
    for (guint i = 0; i < conflicts->len; i++)
        if (all[i].kind == CONFLICT_DUPLICATE && !delete_row(&writer->connection, &all[i], error))
            return FALSE;
    for (guint i = 0; i < conflicts->len; i++)
        if (all[i].kind == CONFLICT_MISSING && !insert_missing(writer, &all[i], error))
            return FALSE;
    for (guint i = 0; i < conflicts->len; i++)
        if (all[i].kind == CONFLICT_DUPLICATE && !keep_if_genuine(writer, &all[i], error))
            return FALSE;
    return TRUE;
}

/* A subscription that its error has disabled is enabled along with the change. */
static gboolean enable(Connection *replica, const Channel *channel, GError **error)
{
    const Dialect *dialect = connection_dialect(replica);
    if (!dialect_get(dialect, "resume-enable") || channel_may_recover(channel, dialect))
        return TRUE;
    g_autofree char *name = dialect_quote(dialect, channel_get(channel, CHANNEL_NAME));
    g_autofree char *sql =
        dialect_expand(dialect, "resume-enable", ABOUT_NOTHING, "name", name, NULL);
    return connection_query(replica, sql, NULL, NULL, error);
}

gboolean conflicts_resolve(const Stop *stop, const StopContext *context, const Channel *channel,
                           GError **error)
{
    g_auto(ConflictWriter) writer = {0};
    if (!begin(&writer, stop, context, error) ||
        !write_rows(&writer, stop->search.conflicts, error))
        return FALSE;
    g_autoptr(Stop) now = stop_read(context->replica, channel, error);
    if (!now || !stop_is_same(stop, now))
        return now != NULL;
    return enable(&writer.connection, channel, error) &&
           connection_execute(&writer.connection, "commit", error);
}

gboolean conflicts_restore(const Stop *stop, const StopContext *context, GError **error)
{
    g_auto(ConflictWriter) writer = {0};
    if (!begin(&writer, stop, context, error))
        return FALSE;
    for (guint i = 0; i < stop->search.conflicts->len; i++) {
        const Conflict *conflict = &g_array_index(stop->search.conflicts, Conflict, i);
        if (!delete_row(&writer.connection, conflict, error) ||
            !insert_row(&writer.connection, conflict->pair, conflict->row->cells, error))
            return FALSE;
    }
    return connection_execute(&writer.connection, "commit", error);
}
