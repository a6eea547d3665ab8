#include "run/pattern.h"

#include "util/error.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

enum {
    LONGEST_NAME = 4096,
    LONGEST_MESSAGE = 256
};

typedef struct {
    const char *option, *text;
    pcre2_code *code;
    const char *replacement;
} Pattern;

struct Patterns {
    const TableChoice *choice;
    GArray *includes, *excludes, *renames;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcre2_match_data, pcre2_match_data_free)

static gboolean fail(const Pattern *pattern, int code, GError **error)
{
    PCRE2_UCHAR message[LONGEST_MESSAGE];
    pcre2_get_error_message(code, message, sizeof message);
    return error_set(error, ERROR_USAGE, "%s \"%s\": %s", pattern->option, pattern->text, message);
}

static void pattern_clear(gpointer pattern)
{
    pcre2_code_free(((Pattern *)pattern)->code);
}

static GArray *compile_list(const char *option, const GPtrArray *texts, gboolean replaces,
                            GError **error)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Pattern));
    g_array_set_clear_func(list, pattern_clear);
    for (guint i = 0; texts && i < texts->len; i++) {
        const char *text = texts->pdata[i];
        /* The last "=" ends the expression, which may have one of its own in (?=...). */
        const char *end = replaces ? strrchr(text, '=') : text + strlen(text);
        Pattern pattern = {option, text, NULL, replaces ? end + 1 : NULL};
        int code = 0;
        PCRE2_SIZE offset = 0;
        pattern.code = pcre2_compile((PCRE2_SPTR)text, (PCRE2_SIZE)(end - text),
                                     PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &code, &offset, NULL);
        if (!pattern.code) {
            fail(&pattern, code, error);
            return NULL;
        }
        g_array_append_val(list, pattern);
    }
    return g_steal_pointer(&list);
}

Patterns *patterns_compile(const TableChoice *choice, GError **error)
{
    g_autoptr(Patterns) patterns = g_new0(Patterns, 1);
    patterns->choice = choice;
    if (!(patterns->includes = compile_list("--include", choice->includes, FALSE, error)) ||
        !(patterns->excludes = compile_list("--exclude", choice->excludes, FALSE, error)) ||
        !(patterns->renames = compile_list("--rename", choice->renames, TRUE, error)))
        return NULL;
    return g_steal_pointer(&patterns);
}

void patterns_free(Patterns *patterns)
{
    g_clear_pointer(&patterns->includes, g_array_unref);
    g_clear_pointer(&patterns->excludes, g_array_unref);
    g_clear_pointer(&patterns->renames, g_array_unref);
    g_free(patterns);
}

static gboolean match_name(const Pattern *pattern, const char *name, gboolean *matched,
                           GError **error)
{
    g_autoptr(pcre2_match_data) match = pcre2_match_data_create(1, NULL);
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)name, strlen(name), 0, 0, match, NULL);
    *matched = result >= 0;
    return *matched || result == PCRE2_ERROR_NOMATCH || fail(pattern, result, error);
}

/* Returns whether the expression, without its replacement, contains the schema's name and a dot
 * that is meant literally. */
static gboolean names_schema(const Pattern *pattern, const char *schema)
{
    gssize length = pattern->replacement ? pattern->replacement - pattern->text : -1;
    g_autofree char *prefix = g_strconcat(schema, ".", NULL);
    const char *unescaped = g_strstr_len(pattern->text, length, prefix);
    return (unescaped && g_ascii_isalpha(unescaped[strlen(prefix)])) ||
           (g_strstr_len(pattern->text, length, schema) &&
            g_strstr_len(pattern->text, length, "\\."));
}

char *choice_name_table(const TableChoice *choice, Side side, const Table *table)
{
    if (!choice->databases[side])
        return g_strdup(table->label);
    return choice->has_schemas
               ? g_strjoin(".", choice->databases[side], table->schema, table->name, NULL)
               : g_strjoin(".", choice->databases[side], table->name, NULL);
}

/* Sets `*name` to the table's label or to its schema.name, whichever matches; or else to NULL.
 * Under
 * --all-databases, either follows the database's name. */
static gboolean match_table(const TableChoice *choice, const Pattern *pattern, const Table *table,
                            char **name, GError **error)
{
    const char *database = choice->databases[SOURCE];
    gboolean matched = FALSE;
    g_autofree char *tried =
        database ? g_strconcat(database, ".", table->label, NULL) : g_strdup(table->label);
    if (!match_name(pattern, tried, &matched, error))
        return FALSE;
    if (!matched && (database || names_schema(pattern, table->schema))) {
        g_free(tried);
        tried = database ? choice_name_table(choice, SOURCE, table)
                         : g_strconcat(table->schema, ".", table->name, NULL);
        if (!match_name(pattern, tried, &matched, error))
            return FALSE;
    }
    *name = matched ? g_steal_pointer(&tried) : NULL;
    return TRUE;
}

static gboolean match_any(const TableChoice *choice, const GArray *list, const Table *table,
                          gboolean *matched, GError **error)
{
    g_autofree char *name = NULL;
    for (guint i = 0; i < list->len && !name; i++)
        if (!match_table(choice, &g_array_index(list, Pattern, i), table, &name, error))
            return FALSE;
    *matched = name != NULL;
    return TRUE;
}

gboolean patterns_select(const Patterns *patterns, const Table *table, gboolean *is_selected,
                         GError **error)
{
    gboolean included = FALSE;
    gboolean excluded = FALSE;
    if (!match_any(patterns->choice, patterns->includes, table, &included, error) ||
        !match_any(patterns->choice, patterns->excludes, table, &excluded, error))
        return FALSE;
    *is_selected = (included || patterns->includes->len == 0) && !excluded;
    return TRUE;
}

static char *substitute(const Pattern *pattern, const char *name, GError **error)
{
    PCRE2_UCHAR renamed[LONGEST_NAME];
    PCRE2_SIZE size = sizeof renamed;
    int result = pcre2_substitute(
        pattern->code, (PCRE2_SPTR)name, strlen(name), 0, PCRE2_SUBSTITUTE_UNSET_EMPTY, NULL, NULL,
        (PCRE2_SPTR)pattern->replacement, PCRE2_ZERO_TERMINATED, renamed, &size);
    if (result >= 0)
        return g_strdup((const char *)renamed);
    fail(pattern, result, error);
    return NULL;
}

gboolean patterns_fail_for_database(const char *name, const char *database, GError **error)
{
    error_set(error, ERROR_USAGE, "\"%s\" names a table outside the target's database \"%s\"", name,
              database);
    return error_set_hint(error, "write both names as DATABASE.TABLE; to pair two databases, use "
                                 "--rename '^OLD\\.=NEW.'");
}

char *patterns_rename(const Patterns *patterns, const Table *table, GError **error)
{
    const char *database = patterns->choice->databases[TARGET];
    for (guint i = 0; i < patterns->renames->len; i++) {
        const Pattern *pattern = &g_array_index(patterns->renames, Pattern, i);
        g_autofree char *name = NULL;
        if (!match_table(patterns->choice, pattern, table, &name, error))
            return NULL;
        if (!name)
            continue;
        g_autofree char *renamed = substitute(pattern, name, error);
        if (!renamed || !database)
            return g_steal_pointer(&renamed);
        if (g_str_has_prefix(renamed, database) && renamed[strlen(database)] == '.')
            return g_strdup(renamed + strlen(database) + 1);
        patterns_fail_for_database(renamed, database, error);
        return NULL;
    }
    return g_strdup(table->label);
}

GPtrArray *patterns_find_renamed(const Patterns *patterns, const GPtrArray *tables,
                                 const char *name, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (guint i = 0; patterns->renames->len > 0 && i < tables->len; i++) {
        Table *table = tables->pdata[i];
        gboolean is_selected = FALSE;
        g_autofree char *renamed = patterns_rename(patterns, table, error);
        if (!renamed || !patterns_select(patterns, table, &is_selected, error))
            return NULL;
        if (is_selected && table->kind == TABLE_BASE && g_str_equal(renamed, name))
            g_ptr_array_add(found, table);
    }
    return g_steal_pointer(&found);
}

char *patterns_rename_database(const Patterns *patterns, const char *database, GError **error)
{
    g_autofree char *start = g_strconcat(database, ".", NULL);
    for (guint i = 0; i < patterns->renames->len; i++) {
        g_autofree char *renamed =
            substitute(&g_array_index(patterns->renames, Pattern, i), start, error);
        if (!renamed)
            return NULL;
        if (strlen(renamed) > 1 && g_str_has_suffix(renamed, ".") && !g_str_equal(renamed, start))
            return g_strndup(renamed, strlen(renamed) - 1);
    }
    return g_strdup(database);
}

/* A hard partial match reports success only if no text that follows could change the result. */
gboolean patterns_exclude_database(const Patterns *patterns, const char *database)
{
    g_autofree char *start = g_strconcat(database, ".", NULL);
    g_autoptr(pcre2_match_data) match = pcre2_match_data_create(1, NULL);
    for (guint i = 0; i < patterns->excludes->len; i++)
        if (pcre2_match(g_array_index(patterns->excludes, Pattern, i).code, (PCRE2_SPTR)start,
                        strlen(start), 0, PCRE2_PARTIAL_HARD, match, NULL) >= 0)
            return TRUE;
    return FALSE;
}
