#include "fleet/database-choice.h"

#include "util/error.h"
#include "util/suggest.h"

#include <string.h>

/* Returns what follows "DATABASE." in `name`, or NULL. */
static const char *skip_database(const char *name, const char *database)
{
    gsize length = strlen(database);
    return g_str_has_prefix(name, database) && name[length] == '.' ? name + length + 1 : NULL;
}

static gboolean check_name(const char *name, const GPtrArray *databases, GError **error)
{
    g_autofree char *first = g_strndup(name, strcspn(name, "."));
    Suggestion suggestion = {.word = first};
    for (guint i = 0; i < databases->len; i++) {
        if (skip_database(name, databases->pdata[i]))
            return TRUE;
        suggestion_consider(&suggestion, databases->pdata[i]);
    }
    error_set(error, ERROR_USAGE, "\"%s\" is in none of the source's databases", name);
    error_set_hint(error, "with --all-databases, name a table as DATABASE.TABLE");
    return strchr(name, '.') ? suggestion_hint(&suggestion, "", error) : FALSE;
}

gboolean database_choice_check(const Settings *settings, const GPtrArray *databases, GError **error)
{
    const GPtrArray *tables = settings->choice.tables;
    for (guint i = 0; tables && i < tables->len; i++)
        if (!check_name(tables->pdata[i], databases, error))
            return FALSE;
    for (guint i = 0; settings->sections && i < settings->sections->len; i++) {
        const TableSection *section = &g_array_index(settings->sections, TableSection, i);
        if (!check_name(section->name, databases, error))
            return error_prefix(error, "%s", section->place);
    }
    return TRUE;
}

/* `given` is "DATABASE.TABLE", and may go on with "=DATABASE.TABLE" for the target. */
static gboolean add_table(DatabaseChoice *database, const char *given, GError **error)
{
    const char *rest = skip_database(given, database->names[SOURCE]);
    if (!rest)
        return TRUE;
    g_auto(GStrv) names = g_strsplit(rest, "=", SIDES);
    if (!names[SOURCE] || !names[TARGET]) {
        g_ptr_array_add(database->choice.tables, g_strdup(rest));
        return TRUE;
    }
    const char *target = skip_database(names[TARGET], database->names[TARGET]);
    if (!target)
        return patterns_fail_for_database(given, database->names[TARGET], error);
    g_ptr_array_add(database->choice.tables, g_strconcat(names[SOURCE], "=", target, NULL));
    return TRUE;
}

static GArray *pick_sections(const GArray *sections, const char *database)
{
    GArray *picked = g_array_new(FALSE, FALSE, sizeof(TableSection));
    for (guint i = 0; i < sections->len; i++) {
        TableSection section = g_array_index(sections, TableSection, i);
        section.name = skip_database(section.name, database);
        if (section.name)
            g_array_append_val(picked, section);
    }
    return picked;
}

DatabaseChoice *database_choice_new(const Settings *settings, const char *name,
                                    gboolean has_schemas, GError **error)
{
    const GPtrArray *tables = settings->choice.tables;
    g_autoptr(Patterns) patterns = patterns_compile(&settings->choice, error);
    g_autoptr(DatabaseChoice) database = g_new0(DatabaseChoice, 1);
    database->names[SOURCE] = g_strdup(name);
    if (!patterns || !(database->names[TARGET] = patterns_rename_database(patterns, name, error)))
        return NULL;
    database->choice = settings->choice;
    database->choice.has_schemas = has_schemas;
    FOR_EACH_SIDE (side)
        database->choice.databases[side] = database->names[side];
    database->choice.tables = tables ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (guint i = 0; tables && i < tables->len; i++)
        if (!add_table(database, tables->pdata[i], error))
            return NULL;
    database->sections = settings->sections ? pick_sections(settings->sections, name) : NULL;
    return g_steal_pointer(&database);
}

void database_choice_free(DatabaseChoice *database)
{
    FOR_EACH_SIDE (side)
        g_free(database->names[side]);
    g_clear_pointer(&database->choice.tables, g_ptr_array_unref);
    g_clear_pointer(&database->sections, g_array_unref);
    g_free(database);
}

gboolean database_choice_is_empty(const DatabaseChoice *database)
{
    g_autoptr(Patterns) patterns = patterns_compile(&database->choice, NULL);
    return (database->choice.tables && database->choice.tables->len == 0) ||
           patterns_exclude_database(patterns, database->names[SOURCE]);
}
