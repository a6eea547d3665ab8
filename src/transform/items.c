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

/* Returns what follows "TABLE." in the name, or NULL. */
static const char *after_table(const char *name, const char *table)
{
    gsize length = strlen(table);
    return g_ascii_strncasecmp(name, table, length) == 0 && name[length] == '.' ? name + length + 1
                                                                                : NULL;
}

Column *item_find_column(const Table *table, const Table *source, const char *name)
{
    if (!table)
        return NULL;
    g_autofree char *qualified = g_strconcat(source->schema, ".", source->name, NULL);
    const char *const names[] = {name, after_table(name, source->label),
                                 after_table(name, source->name), after_table(name, qualified)};
    Column *column = NULL;
    for (guint i = 0; i < G_N_ELEMENTS(names) && !column; i++)
        column = names[i] ? table_find_column(table, names[i]) : NULL;
    return column;
}

gboolean item_mentions(const char *sql, const Column *column)
{
    g_autofree char *name = g_regex_escape_string(column->name, -1);
    g_autofree char *word = g_strdup_printf("(?<!\\w)%s(?!\\w)", name);
    return sql && g_regex_match_simple(word, sql, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}
