#include "changelog/binlog-catalog.h"

#include "db/catalog/catalog.h"

#include <string.h>

/* The cells of "changelog-foreign-keys", after the table's name. */
enum {
    KEY_NAME,
    KEY_PARENT_SCHEMA,
    KEY_PARENT,
    KEY_COLUMN,
    KEY_ACTIONS,
    KEY_CELLS
};

/* The cells of "log-status". */
enum {
    STATUS_DO_DATABASES = 2,
    STATUS_IGNORE_DATABASES
};

typedef struct {
    LogContext *context;
    BinlogTables *tables;
    GHashTable *keys; /* a Table that is being described -> the Rows of its foreign keys */
} Description;

static BinlogTable *find_table(const Description *description, const Table *table)
{
    return binlog_tables_find(description->tables, table->schema, table->name);
}

static void omit_table(LogContext *context, const BinlogTable *table, const char *reason)
{
    for (guint i = 0; i < table->pairs->len; i++)
        log_context_omit(context, table->pairs->pdata[i], reason);
}

static void omit_descendants(LogContext *context, const BinlogTable *table, const char *reason)
{
    g_autoptr(GPtrArray) descendants = binlog_table_list_descendants(table);
    for (guint i = 1; i < descendants->len; i++)
        omit_table(context, descendants->pdata[i], reason);
}

/* Columns and foreign keys */

static void keep_own_position(G_GNUC_UNUSED Table *table, const Value *cells, gpointer positions)
{
    g_hash_table_insert(positions, g_strdup(cells[0].data),
                        GUINT_TO_POINTER(g_ascii_strtoull(cells[1].data, NULL, 10)));
}

static void keep_position(Table *table, const Value *cells, gpointer description)
{
    keep_own_position(table, cells, find_table(description, table)->positions);
}

static void keep_omission(Table *table, const Value *cells, gpointer data)
{
    const Description *description = data;
    if (value_is_set(&cells[0]))
        omit_table(description->context, find_table(description, table), cells[0].data);
}

static void keep_key(Table *table, const Value *cells, gpointer data)
{
    const Description *description = data;
    if (!g_hash_table_contains(description->keys, table))
        g_hash_table_insert(description->keys, table, g_ptr_array_new_with_free_func(row_free));
    g_ptr_array_add(g_hash_table_lookup(description->keys, table), row_new(cells, KEY_CELLS));
}

/* An account that may only read a table finds its keys' actions nowhere but in its definition. If
 * they are not there either, the key is taken to cascade. */
static char *read_actions(Connection *control, const Table *table, const char *key, GError **error)
{
    const Dialect *dialect = connection_dialect(control);
    g_autofree char *sql = dialect_expand(dialect, "check-table", ABOUT_TABLE(table), NULL);
    g_autofree char *name = dialect_quote(dialect, key);
    g_autofree char *start = g_strdup_printf("\n  CONSTRAINT %s FOREIGN KEY ", name);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Row) row = NULL;
    if (!connection_query_row(control, sql, &row, &failure) &&
        error_is(failure, ERROR_CONNECTION)) {
        error_move(error, &failure);
        return NULL;
    }
    const char *line = row && row->count > 1 ? strstr(row->cells[1].data, start) : NULL;
    return line ? g_strndup(line, 1 + strcspn(line + 1, "\n"))
                : g_strdup("ON DELETE CASCADE ON UPDATE CASCADE");
}

/* Adds the parents that are new to `parents`, as Tables. */
static gboolean add_cascades(const Description *description, const Table *child, GPtrArray *parents,
                             GError **error)
{
    const GPtrArray *keys = g_hash_table_lookup(description->keys, child);
    for (guint i = 0; keys && i < keys->len; i++) {
        const Value *cells = ((const Row *)keys->pdata[i])->cells;
        g_autofree char *actions =
            value_is_set(&cells[KEY_ACTIONS])
                ? g_strdup(cells[KEY_ACTIONS].data)
                : read_actions(description->context->control, child, cells[KEY_NAME].data, error);
        if (!actions)
            return FALSE;
        BinlogCascade cascade = {
            .child = find_table(description, child),
            .on_delete = strstr(actions, "ON DELETE CASCADE") || strstr(actions, "ON DELETE SET"),
            .on_update = strstr(actions, "ON UPDATE CASCADE") || strstr(actions, "ON UPDATE SET")};
        if (!cascade.on_delete && !cascade.on_update)
            continue;
        const char *schema = cells[KEY_PARENT_SCHEMA].data;
        const char *name = cells[KEY_PARENT].data;
        if (!binlog_tables_find(description->tables, schema, name))
            g_ptr_array_add(parents, table_new(schema, name));
        cascade.column = g_strdup(cells[KEY_COLUMN].data);
        g_array_append_val(binlog_tables_add(description->tables, schema, name)->cascades, cascade);
    }
    return TRUE;
}

/* Describes these Tables, and then their parents in turn. */
static gboolean describe(Description *description, const GPtrArray *tables, GError **error)
{
    Connection *control = description->context->control;
    g_autoptr(GPtrArray) parents = g_ptr_array_new_with_free_func(table_free);
    g_hash_table_remove_all(description->keys);
    if (!catalog_ask(control, "changelog-positions", tables, keep_position, description, error) ||
        !catalog_ask(control, "changelog-omissions", tables, keep_omission, description, error) ||
        !catalog_ask(control, "changelog-foreign-keys", tables, keep_key, description, error))
        return FALSE;
    for (guint i = 0; i < tables->len; i++)
        if (!add_cascades(description, tables->pdata[i], parents, error))
            return FALSE;
    return parents->len == 0 || describe(description, parents, error);
}

/* Omissions */

/* A filter goes by the session's default database for a statement such as TRUNCATE, so it may leave
 * out a change to any table. */
static gboolean check_settings(LogContext *context, BinlogTables *tables, GError **error)
{
    g_autoptr(Row) status = log_context_ask(context, "log-status", error);
    g_autoptr(Row) format =
        status ? log_context_ask(context, "changelog-statement-format", error) : NULL;
    if (!format)
        return FALSE;
    tables->expects_statements = value_is_set(&format->cells[0]);
    const char *reason = tables->expects_statements ? format->cells[0].data : NULL;
    if (status->cells[STATUS_DO_DATABASES].length > 0 ||
        status->cells[STATUS_IGNORE_DATABASES].length > 0)
        reason = "binlog_do_db or binlog_ignore_db is set, which can leave out even a TRUNCATE";
    for (guint i = 0; reason && i < context->pairs->len; i++)
        log_context_omit(context, context->pairs->pdata[i], reason);
    return TRUE;
}

static void omit_invisible_tables(LogContext *context, const BinlogTables *tables)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, tables->by_name);
    for (gpointer data = NULL; g_hash_table_iter_next(&entries, NULL, &data);) {
        const BinlogTable *table = data;
        if (g_hash_table_size(table->positions) == 0) {
            omit_table(context, table, "it does not exist");
            omit_descendants(context, table,
                             "a foreign key cascades into it from a table that the account cannot "
                             "see; grant SELECT on that");
        }
    }
}

/* Character sets */

/* The server converts the bytes from 1 to 255. One that has no character becomes a question mark,
 * and one that does not survive the way back has a character in common with another. */
static gunichar *map_characters(const Row *row)
{
    const Value *unicode = &row->cells[0];
    const Value *restored = &row->cells[1];
    if (restored->length != 255 || !g_utf8_validate_len(unicode->data, unicode->length, NULL) ||
        g_utf8_strlen(unicode->data, -1) != 255)
        return NULL;
    gunichar *characters = g_new0(gunichar, 256);
    const char *at = unicode->data;
    for (guint byte = 1; byte < 256; byte++, at = g_utf8_next_char(at))
        if ((guint8)restored->data[byte - 1] == byte)
            characters[byte] = g_utf8_get_char(at);
    return characters;
}

static gboolean read_characters(Connection *control, const Column *column, GHashTable *maps,
                                GError **error)
{
    if (!column->charset || g_str_has_prefix(column->charset, "utf") ||
        g_hash_table_contains(maps, column->charset))
        return TRUE;
    g_autoptr(GString) hex = g_string_new(NULL);
    for (guint byte = 1; byte < 256; byte++)
        g_string_append_printf(hex, "%02x", byte);
    g_autofree char *sql = dialect_expand(connection_dialect(control), "changelog-characters",
                                          ABOUT_COLUMN(column), "hex", hex->str, NULL);
    g_autoptr(Row) row = NULL;
    if (!connection_query_row(control, sql, &row, error))
        return FALSE;
    g_hash_table_insert(maps, g_strdup(column->charset), row ? map_characters(row) : NULL);
    return TRUE;
}

static gboolean add_pair(Connection *control, BinlogTables *tables, const TablePair *pair,
                         GError **error)
{
    const Table *table = pair->side[tables->side];
    g_ptr_array_add(binlog_tables_add(tables, table->schema, table->name)->pairs, (gpointer)pair);
    for (guint i = 0; i < table->columns->len; i++)
        if (!read_characters(control, table->columns->pdata[i], tables->characters, error))
            return FALSE;
    return TRUE;
}

static BinlogTables *make_tables(Connection *control, Side side, GError **error)
{
    gboolean ignores_case = FALSE;
    return connection_query_flag(control, "changelog-ignores-case", &ignores_case, error)
               ? binlog_tables_new(side, ignores_case)
               : NULL;
}

BinlogTables *binlog_catalog_read_replica(Connection *replica, const TablePair *pair,
                                          GError **error)
{
    g_autoptr(BinlogTables) tables = make_tables(replica, SOURCE, error);
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    g_ptr_array_add(own, (gpointer)pair->side[TARGET]);
    if (!tables || !add_pair(replica, tables, pair, error))
        return NULL;
    const BinlogTable *table =
        binlog_tables_find(tables, pair->side[SOURCE]->schema, pair->side[SOURCE]->name);
    return catalog_ask(replica, "changelog-positions", own, keep_own_position, table->positions,
                       error)
               ? g_steal_pointer(&tables)
               : NULL;
}

BinlogTables *binlog_catalog_read(LogContext *context, GError **error)
{
    Connection *control = context->control;
    g_autoptr(BinlogTables) tables = make_tables(control, control->server->side, error);
    if (!tables)
        return NULL;
    for (guint i = 0; i < context->pairs->len; i++)
        if (!add_pair(control, tables, context->pairs->pdata[i], error))
            return NULL;
    g_autoptr(GPtrArray) chosen = log_context_list_tables(context);
    g_autoptr(GHashTable) keys =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    if (!check_settings(context, tables, error) ||
        !describe(&(Description){context, tables, keys}, chosen, error))
        return NULL;
    omit_invisible_tables(context, tables);
    return g_steal_pointer(&tables);
}
