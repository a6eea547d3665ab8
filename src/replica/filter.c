#include "replica/filter.h"

#include "util/text.h"

#include <string.h>

static gboolean is_listed(const char *list, const char *name)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    return text_is_among(names, name);
}

/* Matches as SQL's LIKE does, ignoring case. */
static gboolean is_like(const char *name, const char *pattern)
{
    g_autoptr(GString) regex = g_string_new("^");
    for (const char *at = pattern; *at; at = g_utf8_next_char(at)) {
        if (*at == '%' || *at == '_') {
            g_string_append(regex, *at == '%' ? ".*" : ".");
            continue;
        }
        at += *at == '\\' && at[1] ? 1 : 0;
        g_string_append_printf(regex, "\\x{%x}", g_utf8_get_char(at));
    }
    return g_regex_match_simple(g_string_append(regex, "\\z")->str, name,
                                G_REGEX_DOTALL | G_REGEX_CASELESS, 0);
}

static gboolean is_like_any(const char *list, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(list, -1);
    g_auto(GStrv) patterns = g_strsplit(valid, ",", -1);
    for (char **pattern = patterns; *pattern; pattern++)
        if (is_like(name, *pattern))
            return TRUE;
    return FALSE;
}

gboolean filter_passes_schema(const char *schema, const char *wanted, const char *ignored)
{
    return *wanted ? is_listed(wanted, schema) : !is_listed(ignored, schema);
}

/* The first rule that matches decides, in this order. */
gboolean filter_passes_table(const Channel *channel, const Table *table)
{
    g_autofree char *name = g_strjoin(".", table->schema, table->name, NULL);
    const char *tables = channel_get(channel, CHANNEL_DO_TABLES);
    const char *patterns = channel_get(channel, CHANNEL_DO_PATTERNS);
    if (!filter_passes_schema(table->schema, channel_get(channel, CHANNEL_DO_SCHEMAS),
                              channel_get(channel, CHANNEL_IGNORE_SCHEMAS)))
        return FALSE;
    if (is_listed(tables, name))
        return TRUE;
    if (is_listed(channel_get(channel, CHANNEL_IGNORE_TABLES), name))
        return FALSE;
    if (is_like_any(patterns, name))
        return TRUE;
    return !is_like_any(channel_get(channel, CHANNEL_IGNORE_PATTERNS), name) && !*tables &&
           !*patterns;
}

/* Each rule has the form "from->to". */
static char *rewrite_schema(const Channel *channel, const char *schema)
{
    g_autofree char *start = g_strconcat(schema, "->", NULL);
    g_auto(GStrv) rules = g_strsplit(channel_get(channel, CHANNEL_REWRITES), ",", -1);
    for (char **rule = rules; *rule; rule++)
        if (g_str_has_prefix(*rule, start))
            return g_strdup(*rule + strlen(start));
    return g_strdup(schema);
}

gboolean filter_maps_table(const Channel *channel, const Table *primary, const Table *replica)
{
    g_autofree char *schema = rewrite_schema(channel, primary->schema);
    return g_str_equal(schema, replica->schema) && g_str_equal(primary->name, replica->name);
}

gboolean filter_passes_primary_table(const Channel *channel, const Table *primary)
{
    g_autofree char *schema = rewrite_schema(channel, primary->schema);
    g_autoptr(Table) replica = table_new(schema, primary->name);
    return filter_passes_table(channel, replica);
}
