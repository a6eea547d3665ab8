#include "transform/placeholders.h"

#include "sql/literal.h"
#include "util/error.h"

#include <string.h>

static const char SOURCE_PLACEHOLDER[] = "{source}";
static const char TABLE_PLACEHOLDER[] = "{table}";

static const char *placeholder_at(const char *text)
{
    if (g_str_has_prefix(text, SOURCE_PLACEHOLDER))
        return SOURCE_PLACEHOLDER;
    return g_str_has_prefix(text, TABLE_PLACEHOLDER) ? TABLE_PLACEHOLDER : NULL;
}

/* Returns a placeholder that stands inside quotes, and so was left as it is; or NULL. */
static const char *append_filled(GString *out, const char *text, const char *number,
                                 const char *name)
{
    const char *quoted = NULL;
    for (char quote = '\0'; *text;) {
        const char *placeholder = placeholder_at(text);
        if (placeholder && !quote) {
            g_string_append(out, placeholder == SOURCE_PLACEHOLDER ? number : name);
            text += strlen(placeholder);
            continue;
        }
        quoted = placeholder ? placeholder : quoted;
        if (*text == quote)
            quote = '\0';
        else if (!quote && strchr("'\"`", *text))
            quote = *text;
        g_string_append_c(out, *text++);
    }
    return quoted;
}

GPtrArray *placeholders_fill(const GPtrArray *items, const Dialect *dialect, const Shard *shard,
                             gboolean has_shards, GError **error)
{
    g_autofree char *number = g_strdup_printf("%u", shard->source + 1);
    g_autofree char *name = literal_of_string(dialect, shard->table->name);
    g_autoptr(GPtrArray) filled = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < items->len; i++) {
        GString *item = g_string_new(NULL);
        const char *quoted = append_filled(item, items->pdata[i], number, name);
        g_ptr_array_add(filled, g_string_free(item, FALSE));
        if (!quoted || !has_shards)
            continue;
        error_set(error, ERROR_USAGE, "--source-expr has %s inside quotes", quoted);
        error_set_hint(error, "it stands for a value, so join it to other text with CONCAT or ||");
        return NULL;
    }
    return g_steal_pointer(&filled);
}
