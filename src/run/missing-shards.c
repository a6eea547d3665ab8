#include "run/missing-shards.h"

#include "run/omissions.h"
#include "util/error.h"

typedef struct {
    const TableSet *set;
    const Patterns *patterns;
} Search;

/* Shards that the account cannot see */

static gboolean is_merged_by_pattern(const ShardGroup *group)
{
    return group->is_renamed && group->is_by_pattern && group->shards->len > 1;
}

static gboolean check_hidden(const TableSet *set, Connection *source, GError **error)
{
    gboolean is_asked = FALSE;
    gboolean may_hide = FALSE;
    for (guint id = 0; id < set->groups->len; id++) {
        const ShardGroup *group = set->groups->pdata[id];
        if (!is_merged_by_pattern(group))
            continue;
        if (!is_asked && !omissions_may_hide_tables(source, &may_hide, error))
            return FALSE;
        is_asked = TRUE;
        if (!may_hide)
            break;
        GError *failure = NULL;
        error_set(&failure, ERROR_DENIED,
                  "the source %s may have shards of \"%s\" that the account "
                  "cannot see",
                  source->server->endpoint->label, group->name);
        error_set_hint(&failure,
                       "grant SELECT on the whole database, or name each shard with --table");
        table_result_fail(set->results->pdata[id], failure);
    }
    return TRUE;
}

/* Shards that --table leaves out */

/* A user who limits the target's rows, or deletes none, may well repair one shard at a time. */
static gboolean would_delete_other_rows(const TableSet *set, guint id)
{
    const Settings *settings = set->settings;
    const SchemaPlan *schema_plan = set->schema_plans->pdata[id];
    const PairingOptions *options = table_set_pairing_options(set, schema_plan->side[SOURCE]);
    return settings->command != COMMAND_DIFF && schema_plan->side[TARGET] &&
           !settings->compare.leave_out[CHANGE_DELETE] && !options->scope[TARGET] &&
           !options->where;
}

static gboolean check_left_out(const Search *search, guint id, GError **error)
{
    const TableSet *set = search->set;
    const ShardGroup *group = set->groups->pdata[id];
    TableResult *result = set->results->pdata[id];
    if (table_result_has_failed(result) || !would_delete_other_rows(set, id))
        return TRUE;
    g_autoptr(GPtrArray) shards = patterns_find_renamed(
        search->patterns, catalog_tables(set->catalogs[SOURCE]), group->name, error);
    for (guint i = 0; shards && i < shards->len; i++) {
        const Table *shard = shards->pdata[i];
        if (shard_group_has_table(group, shard) ||
            (!group->is_renamed && g_str_equal(shard->label, group->name)))
            continue;
        GError *failure = NULL;
        error_set(&failure, ERROR_REFUSED,
                  "--rename sends \"%s\" to \"%s\" too, but --table leaves it out", shard->label,
                  group->name);
        error_set_detail(&failure, "the rows of that shard would be deleted from the target");
        error_set_hint(&failure, "name every shard, or limit the repair with --target-where or "
                                 "--no-delete");
        table_result_fail(result, failure);
        break;
    }
    return shards != NULL;
}

static gboolean check_source(ConnectionPair *connections, G_GNUC_UNUSED guint source, gpointer data,
                             GError **error)
{
    const Search *search = data;
    for (guint id = 0; !search->set->is_whole_database && id < search->set->groups->len; id++)
        if (!check_left_out(search, id, error))
            return FALSE;
    return check_hidden(search->set, &connections->side[SOURCE], error);
}

gboolean missing_shards_check(TableSet *set, ConnectionPair *connections, const Patterns *patterns,
                              GError **error)
{
    return table_set_for_each_source(set, connections, check_source, &(Search){set, patterns},
                                     error);
}

/* Shards that have vanished. The record maps a group's name to the set of its shards' names. */

GHashTable *missing_shards_new_record(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)g_hash_table_unref);
}

static gboolean is_absent(gpointer name, G_GNUC_UNUSED gpointer value, gpointer data)
{
    const ShardGroup *group = data;
    for (guint i = 0; i < group->shards->len; i++)
        if (g_str_equal(((const Shard *)group->shards->pdata[i])->name, name))
            return FALSE;
    return TRUE;
}

void missing_shards_check_again(const TableSet *set, GHashTable *record)
{
    for (guint id = 0; id < set->groups->len; id++) {
        ShardGroup *group = set->groups->pdata[id];
        GHashTable *names = g_hash_table_lookup(record, group->name);
        if (!names && group->shards->len == 1)
            continue;
        if (!names) {
            names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
            g_hash_table_insert(record, g_strdup(group->name), names);
        }
        for (guint i = 0; i < group->shards->len; i++)
            g_hash_table_add(names, g_strdup(((const Shard *)group->shards->pdata[i])->name));

        const char *absent = g_hash_table_find(names, is_absent, group);
        GError *failure = NULL;
        if (!absent || table_result_has_failed(set->results->pdata[id]))
            continue;
        error_set(&failure, ERROR_DATA, "shard %s of \"%s\" is gone", absent, group->name);
        error_set_hint(&failure, "if its rows are meant to leave the target too, start again");
        table_result_fail(set->results->pdata[id], failure);
    }
}
