#include "changelog/binlog-tables.h"

#include "changelog/binlog-statement.h"
#include "changelog/binlog-value.h"

#include <string.h>

static void clear_cascade(gpointer data)
{
    g_free(((BinlogCascade *)data)->column);
}

static void free_table(gpointer data)
{
    BinlogTable *table = data;
    g_free(table->schema);
    g_free(table->name);
    g_ptr_array_unref(table->pairs);
    g_hash_table_unref(table->positions);
    g_array_unref(table->cascades);
    g_free(table);
}

BinlogTables *binlog_tables_new(Side side, gboolean ignores_case)
{
    BinlogTables *tables = g_new(BinlogTables, 1);
    *tables = (BinlogTables){side, ignores_case,
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_table),
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), FALSE};
    return tables;
}

void binlog_tables_free(BinlogTables *tables)
{
    if (!tables)
        return;
    g_hash_table_unref(tables->by_name);
    g_hash_table_unref(tables->characters);
    g_free(tables);
}

static char *make_key(const BinlogTables *tables, const char *schema, const char *name)
{
    g_autofree char *key = g_strdup_printf("%zu %s%s", strlen(schema), schema, name);
    return tables->ignores_case && g_utf8_validate(key, -1, NULL) ? g_utf8_strdown(key, -1)
                                                                  : g_steal_pointer(&key);
}

BinlogTable *binlog_tables_find(const BinlogTables *tables, const char *schema, const char *name)
{
    g_autofree char *key = make_key(tables, schema, name);
    return g_hash_table_lookup(tables->by_name, key);
}

BinlogTable *binlog_tables_add(BinlogTables *tables, const char *schema, const char *name)
{
    BinlogTable *table = binlog_tables_find(tables, schema, name);
    if (table)
        return table;
    table = g_new(BinlogTable, 1);
    *table = (BinlogTable){g_strdup(schema), g_strdup(name), g_ptr_array_new(),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           g_array_new(FALSE, FALSE, sizeof(BinlogCascade))};
    g_array_set_clear_func(table->cascades, clear_cascade);
    g_hash_table_insert(tables->by_name, make_key(tables, schema, name), table);
    return table;
}

/* Returns -1 unless both the catalog and the map have the column. */
static int find_position(const BinlogTable *table, const BinlogTableMap *map, const char *column)
{
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(table->positions, column));
    return position <= map->columns->len ? (int)position - 1 : -1;
}

/* Cascades */

GPtrArray *binlog_table_list_descendants(const BinlogTable *table)
{
    GPtrArray *found = g_ptr_array_new();
    g_ptr_array_add(found, (gpointer)table);
    for (guint i = 0; i < found->len; i++) {
        const GArray *cascades = ((const BinlogTable *)found->pdata[i])->cascades;
        for (guint j = 0; j < cascades->len; j++) {
            BinlogTable *child = g_array_index(cascades, BinlogCascade, j).child;
            if (!g_ptr_array_find(found, child, NULL))
                g_ptr_array_add(found, child);
        }
    }
    return found;
}

typedef void (*RescanFunc)(LogSink *sink, const TablePair *pair, const char *reason);

static void rescan_table(const BinlogTable *table, RescanFunc add, const char *reason,
                         LogSink *sink)
{
    for (guint i = 0; i < table->pairs->len; i++)
        add(sink, table->pairs->pdata[i], reason);
}

static void rescan_descendants(const BinlogTable *table, RescanFunc add, const char *reason,
                               LogSink *sink)
{
    g_autoptr(GPtrArray) descendants = binlog_table_list_descendants(table);
    for (guint i = 0; i < descendants->len; i++)
        rescan_table(descendants->pdata[i], add, reason, sink);
}

/* An after image omits only columns that have not changed. */
static gboolean may_have_changed(const BinlogCell *before, const BinlogCell *after)
{
    return after->state != BINLOG_CELL_OMITTED &&
           (before->state != after->state || before->bytes.size != after->bytes.size ||
            (after->bytes.size > 0 &&
             memcmp(before->bytes.data, after->bytes.data, after->bytes.size) != 0));
}

static void add_cascades(const BinlogTable *table, const BinlogTableMap *map, BinlogRowsKind kind,
                         const BinlogCell *before, const BinlogCell *after, LogSink *sink)
{
    for (guint i = 0; kind.has_before && i < table->cascades->len; i++) {
        const BinlogCascade *cascade = &g_array_index(table->cascades, BinlogCascade, i);
        int at = find_position(table, map, cascade->column);
        if (kind.has_after
                ? cascade->on_update && (at < 0 || may_have_changed(&before[at], &after[at]))
                : cascade->on_delete)
            rescan_descendants(
                cascade->child, log_sink_add_rescan,
                "a foreign key may have cascaded into it, which the log does not show", sink);
    }
}

/* Rows */

/* The map may have further columns, which the server hides from the catalog. */
static gboolean fits_map(const BinlogTables *tables, const BinlogTable *table,
                         const BinlogTableMap *map)
{
    for (guint i = 0; i < table->pairs->len; i++) {
        const TablePair *pair = table->pairs->pdata[i];
        for (guint j = 0; j < pair->column_count; j++) {
            const Column *column = pair->columns[j].side[tables->side];
            if (!column_is_stored(column) || !g_hash_table_contains(table->positions, column->name))
                continue;
            int at = find_position(table, map, column->name);
            if (at < 0 ||
                !binlog_column_matches(&g_array_index(map->columns, BinlogColumn, at), column))
                return FALSE;
        }
    }
    return TRUE;
}

static void add_row(const BinlogTables *tables, const BinlogTable *table, const TablePair *pair,
                    const BinlogTableMap *map, BinlogRowsKind kind, const BinlogCell *old_cells,
                    const BinlogCell *new_cells, LogSink *sink)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    g_autofree Value *before = log_cells_new(pair);
    g_autofree Value *after = log_cells_new(pair);
    for (guint i = 0; i < pair->column_count; i++) {
        const Column *column = pair->columns[i].side[tables->side];
        int at = column_is_stored(column) ? find_position(table, map, column->name) : -1;
        if (at < 0)
            continue;
        const BinlogColumn *logged = &g_array_index(map->columns, BinlogColumn, at);
        const gunichar *characters =
            column->charset ? g_hash_table_lookup(tables->characters, column->charset) : NULL;
        before[i] = binlog_value_decode(logged, &old_cells[at], column, characters, texts);
        if (new_cells[at].state == BINLOG_CELL_OMITTED && !column_has(column, TRAIT_GENERATED))
            after[i] = before[i];
        else
            after[i] = binlog_value_decode(logged, &new_cells[at], column, characters, texts);
    }
    log_sink_add_row(sink, pair, kind.has_before ? before : NULL, kind.has_after ? after : NULL);
}

void binlog_tables_add_rows(const BinlogTables *tables, const BinlogTable *table,
                            const BinlogTableMap *map, BinlogRows *rows, LogSink *sink)
{
    if (!map->columns) {
        rescan_descendants(table, log_sink_add_rescan,
                           "the log has a type of column that is unknown", sink);
        return;
    }
    g_autofree BinlogCell *before = g_new(BinlogCell, map->columns->len);
    g_autofree BinlogCell *after = g_new(BinlogCell, map->columns->len);
    gboolean fits = fits_map(tables, table, map);
    while (fits && rows->images.size > 0 && (fits = binlog_rows_take(rows, map, before, after))) {
        for (guint i = 0; i < table->pairs->len; i++)
            add_row(tables, table, table->pairs->pdata[i], map, rows->kind, before, after, sink);
        add_cascades(table, map, rows->kind, before, after, sink);
    }
    if (!fits)
        rescan_descendants(table, log_sink_add_redefinition,
                           "the rows in the log do not fit the table's definition", sink);
}

/* Statements */

static gboolean is_named(const BinlogTable *table, StatementEffect effect, const char *statement,
                         const char *schema)
{
    if (effect == STATEMENT_DATABASE)
        return binlog_statement_mentions(statement, table->schema);
    return binlog_statement_mentions(statement, table->name) &&
           (g_ascii_strcasecmp(schema, table->schema) == 0 ||
            binlog_statement_mentions(statement, table->schema));
}

void binlog_tables_add_statement(const BinlogTables *tables, const char *statement,
                                 const char *schema, LogSink *sink)
{
    static const char reason[] = "a change was logged as a statement, and not as rows";
    const char *rest = NULL;
    StatementEffect effect = binlog_statement_classify(statement, &rest);
    gboolean is_ddl = effect == STATEMENT_DDL || effect == STATEMENT_DATABASE;

    /* Through a trigger, a function or a view, a write may reach any table. */
    if (effect == STATEMENT_WRITE && !tables->expects_statements)
        log_sink_add_rescan(sink, NULL, reason);
    if (effect == STATEMENT_UNKNOWN)
        log_sink_add_redefinition(sink, NULL, reason);
    if (!is_ddl && effect != STATEMENT_TRUNCATE &&
        !(effect == STATEMENT_WRITE && tables->expects_statements))
        return;

    GHashTableIter entries;
    g_hash_table_iter_init(&entries, tables->by_name);
    for (gpointer data = NULL; g_hash_table_iter_next(&entries, NULL, &data);) {
        const BinlogTable *table = data;
        if (is_ddl && table->pairs->len > 0)
            sink->has_catalog_changed |= g_ascii_strcasecmp(schema, table->schema) == 0 ||
                                         binlog_statement_mentions(statement, table->schema);
        if (!is_named(table, effect, rest, schema))
            continue;
        if (effect == STATEMENT_TRUNCATE)
            rescan_table(table, log_sink_add_rescan, "the table was truncated", sink);
        else if (effect == STATEMENT_WRITE)
            rescan_descendants(table, log_sink_add_rescan, reason, sink);
        else
            rescan_descendants(table, log_sink_add_redefinition,
                               "the table, or one that cascades into it, was altered", sink);
    }
}
