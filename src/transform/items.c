#include "transform/items.h"

#include <string.h>

Item item_parse(const char *text)
{
    const char *sign = strchr(text, '=');
    if (!sign)
        return (Item){g_strdup(text), NULL};
    return (Item){g_strstrip(g_strndup(text, (gsize)(sign - text))),
                  sign + 1 + strspn(sign + 1, " \t\n")};
}

void item_release(Item *item)
{
    g_free(item->name);
}

/* Returns the column if the name is SCOPE.COLUMN, or NULL. */
static Column *find_in_scope(const Table *table, const char *scope, const char *name)
{
    gsize length = strlen(scope);
    return g_ascii_strncasecmp(name, scope, length) == 0 && name[length] == '.'
               ? table_find_column(table, name + length + 1)
               : NULL;
}

Column *item_find_column(const Table *table, const Table *source, const char *name)
{
    if (!table)
        return NULL;
    Column *column = table_find_column(table, name);
    /* By one shard's name, a mask would leave the real values of the others in the same column. */
    if (source->merged_name)
        return column ? column : find_in_scope(table, source->merged_name, name);
    g_autofree char *qualified = g_strconcat(source->schema, ".", source->name, NULL);
    const char *const scopes[] = {source->label, source->name, qualified};
    for (guint i = 0; i < G_N_ELEMENTS(scopes) && !column; i++)
        column = find_in_scope(table, scopes[i], name);
    return column;
}

static gboolean mentions_name(const char *sql, const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *word = g_strdup_printf("(?<!\\w)%s(?!\\w)", escaped);
    return sql && g_regex_match_simple(word, sql, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

gboolean item_mentions(const char *sql, const Column *column)
{
    return mentions_name(sql, column->name);
}

gboolean item_mentions_table(const char *sql, const Table *table)
{
    return mentions_name(sql, table->name);
}

static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

char *items_find_mentioned(const GPtrArray *items, const char *sql)
{
    for (guint i = 0; i < items_count(items); i++) {
        g_auto(Item) item = item_parse(items->pdata[i]);
        if (mentions_name(sql, last_part(item.name)))
            return g_steal_pointer(&item.name);
    }
    return NULL;
}

gboolean items_name_column(const GPtrArray *items, const char *name)
{
    for (guint i = 0; i < items_count(items); i++) {
        g_auto(Item) item = item_parse(items->pdata[i]);
        if (g_ascii_strcasecmp(last_part(item.name), name) == 0)
            return TRUE;
    }
    return FALSE;
}

void items_keep_for_query(GPtrArray *items, const char *sql)
{
    for (guint i = items->len; i-- > 0;) {
        g_auto(Item) item = item_parse(items->pdata[i]);
        char *dot = strrchr(item.name, '.');
        if (!dot)
            continue;
        *dot = '\0';
        if (!mentions_name(sql, last_part(item.name)))
            g_ptr_array_remove_index(items, i);
    }
}

/* The table's name alone is the row, unless it is in a string, follows FROM or JOIN, or is also the
 * name of a column. DuckDB also reaches any column by #2 or COLUMNS(). */
gboolean item_reads_whole_row(const char *sql, const Table *table)
{
    g_autofree char *name = g_regex_escape_string(table->name, -1);
    g_autofree char *pattern = g_strdup_printf(
        "(?:'[^']*'|\\b(?:from|join)\\s+[\\w.\"`]+)(*SKIP)(*FAIL)|"
        "#\\d|\\bcolumns\\s*\\(|"
        "(?<!\\w)%s[\"`]?+(?:\\s*\\.\\s*\\*|%s)",
        name, table_find_column(table, table->name) ? "(*FAIL)" : "(?!\\w|\\s*[.(])");
    return sql && g_regex_match_simple(pattern, sql, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}
