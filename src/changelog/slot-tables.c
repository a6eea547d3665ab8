#include "changelog/slot-tables.h"

#include "db/catalog/catalog.h"
#include "util/text.h"

/* The cells of "changelog-relations", after the table's name. */
enum {
    RELATION_SCHEMA,
    RELATION_NAME,
    RELATION_OMISSION,
    RELATION_IS_FULL,
    RELATION_IDENTITY,
    RELATION_CELLS
};

void slot_tables_release(SlotTables *tables)
{
    g_clear_pointer(&tables->decoder, test_decoder_free);
    g_clear_pointer(&tables->versions, g_hash_table_unref);
    g_clear_pointer(&tables->list_version, g_free);
}

/* Versions */

static char *name_table(const Table *table)
{
    return g_strjoin("\x1f", table->schema, table->name, NULL);
}

static void keep_version(Table *table, const Value *cells, gpointer versions)
{
    g_hash_table_insert(versions, name_table(table), g_strdup(cells[0].data));
}

static GHashTable *read_versions(LogContext *context, GError **error)
{
    g_autoptr(GPtrArray) chosen = log_context_list_tables(context);
    g_autoptr(GHashTable) versions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < chosen->len; i++)
        g_hash_table_insert(versions, name_table(chosen->pdata[i]), g_strdup("missing"));
    return catalog_ask(context->control, "changelog-versions", chosen, keep_version, versions,
                       error)
               ? g_steal_pointer(&versions)
               : NULL;
}

static gboolean read_list_version(SlotTables *tables, gboolean *has_changed, GError **error)
{
    g_autoptr(Row) row = log_context_ask(tables->context, "changelog-list-version", error);
    if (!row)
        return FALSE;
    *has_changed |= g_strcmp0(tables->list_version, row->cells[0].data) != 0;
    g_free(tables->list_version);
    tables->list_version = g_strdup(row->cells[0].data);
    return TRUE;
}

gboolean slot_tables_detect_ddl(SlotTables *tables, LogSink *sink, GError **error)
{
    LogContext *context = tables->context;
    GHashTable *versions = read_versions(context, error);
    if (!versions)
        return FALSE;
    for (guint i = 0; i < context->pairs->len; i++) {
        const TablePair *pair = context->pairs->pdata[i];
        g_autofree char *name = name_table(log_context_get_table(context, pair));
        if (g_strcmp0(g_hash_table_lookup(versions, name),
                      g_hash_table_lookup(tables->versions, name)) != 0)
            log_sink_add_redefinition(sink, pair, "the table was altered or truncated");
    }
    g_hash_table_unref(tables->versions);
    tables->versions = versions;
    return read_list_version(tables, &sink->has_catalog_changed, error);
}

/* A table keeps the version that it had before the caller read the catalog, so that DDL since then
 * is still detected. */
static gboolean add_versions(SlotTables *tables, GError **error)
{
    GHashTable *versions = read_versions(tables->context, error);
    if (!versions)
        return FALSE;
    g_autoptr(GHashTable) earlier = tables->versions;
    tables->versions = versions;
    if (!earlier) {
        gboolean has_changed = FALSE;
        return read_list_version(tables, &has_changed, error);
    }
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, versions);
    for (gpointer name = NULL; g_hash_table_iter_next(&entries, &name, NULL);)
        if (g_hash_table_contains(earlier, name))
            g_hash_table_iter_replace(&entries, g_strdup(g_hash_table_lookup(earlier, name)));
    return TRUE;
}

/* Relations */

static void keep_relation(Table *table, const Value *cells, gpointer relations)
{
    g_autofree char *name = name_table(table);
    if (!g_hash_table_contains(relations, name))
        g_hash_table_insert(relations, g_strdup(name), g_ptr_array_new_with_free_func(row_free));
    g_ptr_array_add(g_hash_table_lookup(relations, name), row_new(cells, RELATION_CELLS));
}

static gboolean logs_old_key(const TablePair *pair, Side side, const Value *relation)
{
    if (value_is_set(&relation[RELATION_IS_FULL]))
        return TRUE;
    g_auto(GStrv) identity = g_strsplit(relation[RELATION_IDENTITY].data, "\x1f", 0);
    for (guint i = 0; i < pair->key_count; i++) {
        const Column *column = pair->columns[i].side[side];
        if (!column || !text_is_among(identity, column->name))
            return FALSE;
    }
    return TRUE;
}

static void add_relations(SlotTables *tables, const TablePair *pair, const GPtrArray *relations)
{
    Side side = tables->context->control->server->side;
    if (!relations)
        log_context_omit(tables->context, pair, "it does not exist");
    for (guint i = 0; relations && i < relations->len; i++) {
        const Value *cells = ((const Row *)relations->pdata[i])->cells;
        if (value_is_set(&cells[RELATION_OMISSION]))
            log_context_omit(tables->context, pair, cells[RELATION_OMISSION].data);
        test_decoder_add_relation(tables->decoder, cells[RELATION_SCHEMA].data,
                                  cells[RELATION_NAME].data,
                                  (DecodedRelation){pair, logs_old_key(pair, side, cells)});
    }
}

gboolean slot_tables_describe(SlotTables *tables, GError **error)
{
    LogContext *context = tables->context;
    g_autoptr(GPtrArray) chosen = log_context_list_tables(context);
    g_autoptr(GHashTable) relations =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(Row) charset = log_context_ask(context, "changelog-charset", error);
    if (!charset || !add_versions(tables, error) ||
        !catalog_ask(context->control, "changelog-relations", chosen, keep_relation, relations,
                     error))
        return FALSE;
    test_decoder_free(tables->decoder);
    tables->decoder =
        test_decoder_new(context->control->server->side,
                         value_is_set(&charset->cells[0]) ? charset->cells[0].data : NULL);
    for (guint i = 0; i < context->pairs->len; i++) {
        const TablePair *pair = context->pairs->pdata[i];
        g_autofree char *name = name_table(log_context_get_table(context, pair));
        add_relations(tables, pair, g_hash_table_lookup(relations, name));
    }
    return TRUE;
}
