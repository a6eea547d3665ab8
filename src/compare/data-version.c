#include "compare/data-version.h"

#include "db/shards.h"
#include "sql/literal.h"

void data_version_release(DataVersion *version)
{
    g_clear_pointer(&version->value, g_free);
    g_clear_pointer(&version->position, g_free);
}

/* A view, or a table without an index, may have its rows on another server, whose writes this
 * server's version does not show. */
static gboolean read_version(DataVersion *version, Connection *connection, const Table *table,
                             GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    if (connection->snapshot || table->indexes->len == 0 || !dialect_get(dialect, "data-version"))
        return TRUE;
    g_autofree char *schema = literal_of_string(dialect, table->schema);
    g_autofree char *name = literal_of_string(dialect, table->name);
    g_autofree char *sql = dialect_expand(dialect, "data-version", ABOUT_NOTHING, "schema", schema,
                                          "name", name, NULL);
    g_autoptr(Row) row = NULL;
    if (!connection_query_row(connection, sql, &row, error))
        return FALSE;
    version->value = row ? g_strdup(row->cells[0].data) : NULL;
    version->position = row && row->count > 1 ? g_strdup(row->cells[1].data) : NULL;
    return TRUE;
}

static gboolean read_shard_version(const ShardCall *call, gpointer versions, GError **error)
{
    g_auto(DataVersion) version = {0};
    if (!read_version(&version, call->connection, call->table, error))
        return FALSE;
    ((char **)versions)[call->number] = g_steal_pointer(&version.value);
    return TRUE;
}

/* The version of shards is the list of their versions, if each has one. It has no position. */
gboolean data_version_read(DataVersion *version, Connection *connection, const Table *table,
                           GError **error)
{
    if (!table->shards)
        return read_version(version, connection, table, error);
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(list, (gint)table->shards->len + 1);
    GStrv versions = (GStrv)list->pdata;
    if (!shards_run(connection, table, read_shard_version, versions, error))
        return FALSE;
    if (g_strv_length(versions) == table->shards->len)
        version->value = g_strjoinv(" ", versions);
    return TRUE;
}

gboolean data_version_check(const DataVersion *version, Connection *connection, const Table *table,
                            gboolean *is_unchanged, GError **error)
{
    g_auto(DataVersion) now = {0};
    if (version->value && !data_version_read(&now, connection, table, error))
        return FALSE;
    *is_unchanged = connection->snapshot || (now.value && g_str_equal(now.value, version->value));
    return TRUE;
}
