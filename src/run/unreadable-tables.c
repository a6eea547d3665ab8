#include "run/unreadable-tables.h"

#include "util/error.h"
#include "util/text.h"

/* Reading the table gives the reason. */
static gboolean check_table(Connection *connection, const Table *table, GError **error)
{
    if (!table || !text_is_among(table->words, "unreadable"))
        return TRUE;
    g_autofree char *sql =
        dialect_expand(connection_dialect(connection), "count", ABOUT_TABLE(table), NULL);
    return connection_query(connection, sql, NULL, NULL, error) ||
           error_prefix(error, "cannot read the %s's table \"%s\"", server_name(connection->server),
                        table->label);
}

void unreadable_tables_fail(const TableSet *set, ConnectionPair *connections)
{
    for (guint id = 0; id < set->schema_plans->len; id++) {
        const SchemaPlan *plan = set->schema_plans->pdata[id];
        GError *failure = NULL;
        if (!check_table(&connections->side[SOURCE], plan->side[SOURCE], &failure) ||
            !check_table(&connections->side[TARGET], plan->side[TARGET], &failure))
            table_result_fail(set->results->pdata[id], failure);
    }
}
