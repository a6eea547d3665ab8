#include "changelog/reader.h"

GPtrArray *log_context_list_tables(const LogContext *context)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *tables = g_ptr_array_new();
    for (guint i = 0; i < context->pairs->len; i++) {
        gpointer table = (gpointer)log_context_get_table(context, context->pairs->pdata[i]);
        if (g_hash_table_add(seen, table))
            g_ptr_array_add(tables, table);
    }
    return tables;
}

void log_context_omit(LogContext *context, const TablePair *pair, const char *reason)
{
    g_hash_table_insert(context->omissions, (gpointer)pair, (gpointer)g_intern_string(reason));
}

Row *log_context_ask(LogContext *context, const char *template, GError **error)
{
    g_autofree char *sql =
        dialect_expand(connection_dialect(context->control), template, ABOUT_NOTHING, NULL);
    Row *row = NULL;
    if (connection_query_row(context->control, sql, &row, error) && !row)
        error_set(error, ERROR_QUERY, "the query \"%s\" has returned no row", template);
    return row;
}

gboolean log_context_check(LogContext *context, const char *template, GError **error)
{
    g_autoptr(Row) row = log_context_ask(context, template, error);
    if (!row)
        return FALSE;
    return !value_is_set(&row->cells[0]) ||
           error_set(error, ERROR_REFUSED, "%s", row->cells[0].data);
}

int log_count_ms_until(gint64 deadline)
{
    return (int)CLAMP((deadline - g_get_monotonic_time() + 999) / 1000, 0, G_MAXINT);
}
