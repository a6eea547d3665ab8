/* Gathers the source tables that go to one target table, and makes one table of them. Each result
 * has a group, which in most runs has only one table and changes nothing. */
#include "run/table-set.h"

#include "compare/column-reading.h"
#include "compare/shard-merge.h"
#include "db/shards.h"
#include "util/error.h"
#include "util/text.h"

/* The sources */

static gboolean read_catalog(Connection *connection, guint source, gpointer data, GError **error)
{
    TableSet *set = data;
    Catalog *catalog = catalog_read(connection, error);
    if (source == 0) {
        set->catalogs[SOURCE] = catalog;
        return catalog != NULL;
    }
    set->other_catalogs->pdata[source - 1] = catalog;
    return catalog || error_prefix(error, "%s", connection->server->endpoint->label);
}

static void free_catalog(gpointer catalog)
{
    if (catalog)
        catalog_free(catalog);
}

gboolean table_set_read_source_catalogs(TableSet *set, Connection *first, GError **error)
{
    set->other_catalogs = g_ptr_array_new_with_free_func(free_catalog);
    g_ptr_array_set_size(set->other_catalogs, (gint)shards_count_sources(first->server) - 1);
    return shards_run_on_sources(first, read_catalog, set, error);
}

typedef struct {
    TableSet *set;
    SourceFunc work;
    gpointer data;
} SourceVisit;

static gboolean visit_source(ConnectionPair *connections, guint source, gpointer data,
                             GError **error)
{
    const SourceVisit *visit = data;
    TableSet *set = visit->set;
    if (source == 0)
        return visit->work(connections, source, visit->data, error);
    Catalog *first = set->catalogs[SOURCE];
    set->catalogs[SOURCE] = set->other_catalogs->pdata[source - 1];
    gboolean succeeded = visit->work(connections, source, visit->data, error);
    set->catalogs[SOURCE] = first;
    return succeeded;
}

gboolean table_set_for_each_source(TableSet *set, ConnectionPair *connections, SourceFunc work,
                                   gpointer data, GError **error)
{
    return connection_pair_for_each_source(connections, visit_source,
                                           &(SourceVisit){set, work, data}, error);
}

/* Gathering */

static void shard_free(gpointer data)
{
    g_free(((Shard *)data)->name);
    g_free(data);
}

ShardGroup *shard_group_new(const char *name)
{
    ShardGroup *group = g_new(ShardGroup, 1);
    *group =
        (ShardGroup){.name = g_strdup(name), .shards = g_ptr_array_new_with_free_func(shard_free)};
    return group;
}

void shard_group_free(gpointer data)
{
    ShardGroup *group = data;
    g_free(group->name);
    g_ptr_array_unref(group->shards);
    g_free(group);
}

static Shard *shard_at(const ShardGroup *group, guint number)
{
    return group->shards->pdata[number];
}

void shard_group_add(ShardGroup *group, Table *table, guint source, const Server *server)
{
    Shard *shard = g_new(Shard, 1);
    *shard = (Shard){table, source,
                     source > 0 || server->next_source
                         ? g_strdup_printf("\"%s\" of %s", table->label, server->endpoint->label)
                         : g_strdup_printf("\"%s\"", table->label)};
    g_ptr_array_add(group->shards, shard);
}

gboolean shard_group_has_table(const ShardGroup *group, const Table *table)
{
    for (guint i = 0; i < group->shards->len; i++)
        if (shard_at(group, i)->table == table)
            return TRUE;
    return FALSE;
}

gboolean shard_group_has_source(const ShardGroup *group, guint source)
{
    for (guint i = 0; i < group->shards->len; i++)
        if (shard_at(group, i)->source == source)
            return TRUE;
    return FALSE;
}

/* Describing */

/* Whether the table will be compared or created, and so needs its columns. */
static gboolean is_wanted(const TableSet *set, guint id)
{
    const SchemaPlan *schema_plan = set->schema_plans->pdata[id];
    return schema_plan->side[TARGET] || settings_alter_schema(set->settings);
}

/* A source that has no table for a group may have lost it, and its rows would then be deleted. */
static void check_has_shard(const TableSet *set, guint id, const Server *server, guint source)
{
    const ShardGroup *group = set->groups->pdata[id];
    TableResult *result = set->results->pdata[id];
    if (shard_group_has_source(group, source) || table_result_has_failed(result))
        return;
    GError *failure = NULL;
    error_set(&failure, ERROR_DATA, "the source %s has no shard of table \"%s\"",
              server->endpoint->label, group->name);
    error_set_detail(&failure, "every source must have a part of each table, such as %s",
                     shard_at(group, 0)->name);
    error_set_hint(&failure, "check that source's tables and grants, or leave the table out with "
                             "--exclude");
    table_result_fail(result, failure);
}

/* The first source's first shard of each group has been described with the other tables. */
static gboolean describe_on_source(Connection *connection, guint source, gpointer data,
                                   GError **error)
{
    const TableSet *set = data;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (guint id = 0; id < set->groups->len; id++) {
        const ShardGroup *group = set->groups->pdata[id];
        if (!is_wanted(set, id))
            continue;
        for (guint i = source == 0 ? 1 : 0; i < group->shards->len; i++)
            if (shard_at(group, i)->source == source)
                g_ptr_array_add(tables, shard_at(group, i)->table);
    }
    return catalog_describe(connection, tables, error) &&
           column_reading_find_large_objects(connection, tables, error);
}

/* A Table can stand for only one group of shards. */
static gboolean check_used_once(const TableSet *set, GError **error)
{
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    for (guint id = 0; id < set->groups->len; id++) {
        ShardGroup *group = set->groups->pdata[id];
        for (guint i = 0; i < group->shards->len; i++) {
            const Shard *shard = shard_at(group, i);
            const ShardGroup *other = g_hash_table_lookup(groups, shard->table);
            if (other && (other->shards->len > 1 || group->shards->len > 1))
                return error_set(error, ERROR_USAGE, "shard %s would go to both \"%s\" and \"%s\"",
                                 shard->name, other->name, group->name);
            g_hash_table_insert(groups, shard->table, group);
        }
    }
    return TRUE;
}

/* One section serves all the shards of a table. If several have one, then each must, as there would
 * be no telling which of them the rest should follow. */
static gboolean share_section(const TableSet *set, const ShardGroup *group, GError **error)
{
    const TableSection *first = NULL;
    const Shard *lacking = NULL;
    gboolean has_several = FALSE;
    for (guint i = 0; i < group->shards->len; i++) {
        const TableSection *section = g_hash_table_lookup(set->sections, shard_at(group, i)->table);
        first = first ? first : section;
        lacking = section ? lacking : shard_at(group, i);
        has_several |= section && section != first;
        if (section && !g_str_equal(section->common_options, first->common_options))
            return error_set(error, ERROR_USAGE,
                             "%s: the sections for the shards of \"%s\" may differ only in "
                             "source-expr",
                             section->place, group->name);
    }
    if (has_several && lacking)
        return error_set(error, ERROR_USAGE,
                         "%s: other shards of \"%s\" have a section, but %s has none", first->place,
                         group->name, lacking->name);
    for (guint i = 0; first && !has_several && i < group->shards->len; i++)
        g_hash_table_insert(set->sections, shard_at(group, i)->table, (gpointer)first);
    return TRUE;
}

gboolean table_set_describe_shards(TableSet *set, ConnectionPair *connections, GError **error)
{
    for (guint id = 0; id < set->groups->len; id++) {
        const ShardGroup *group = set->groups->pdata[id];
        TableResult *result = set->results->pdata[id];
        const Server *server = connections->side[SOURCE].server;
        for (guint source = 0; server && is_wanted(set, id); server = server->next_source)
            check_has_shard(set, id, server, source++);
        if (group->shards->len == 1)
            continue;
        set->has_shards = TRUE;
        for (guint i = 0; i < group->shards->len; i++)
            shard_at(group, i)->table->merged_name = group->name;
        if (!share_section(set, group, error))
            return FALSE;
        if (group->is_renamed) {
            g_free(result->name);
            result->name = g_strdup(group->name);
        }
    }
    return (!set->has_shards ||
            (settings_check_for_shards(set->settings, error) && check_used_once(set, error))) &&
           shards_run_on_sources(&connections->side[SOURCE], describe_on_source, set, error);
}

/* Merging */

/* Only the first shard's child tables are looked for among the chosen tables. */
static void note_children(const Table *first, Table *other)
{
    if (text_is_among(other->words, "inherited") &&
        (!text_is_among(first->words, "inherited") ||
         text_is_among(first->words, "unpaired-children")))
        table_add_word(other, "unpaired-children");
}

void table_set_merge_shards(const TableSet *set)
{
    for (guint id = 0; id < set->groups->len; id++) {
        const ShardGroup *group = set->groups->pdata[id];
        TableResult *result = set->results->pdata[id];
        for (guint i = 1;
             i < group->shards->len && is_wanted(set, id) && !table_result_has_failed(result);
             i++) {
            GError *failure = NULL;
            note_children(shard_at(group, 0)->table, shard_at(group, i)->table);
            if (shard_merge(shard_at(group, 0), shard_at(group, i), &failure))
                continue;
            error_prefix(&failure, "table \"%s\"", result->name);
            table_result_fail(result, failure);
        }
    }
}

void table_set_attach_shards(const TableSet *set)
{
    for (guint id = 0; id < set->groups->len; id++) {
        const ShardGroup *group = set->groups->pdata[id];
        if (group->shards->len > 1)
            shard_at(group, 0)->table->shards = group->shards;
    }
}
