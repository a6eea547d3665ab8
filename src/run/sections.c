/* Connects the [table NAME] sections of a job file with the source's tables. */
#include "run/table-set.h"

#include "util/error.h"
#include "util/suggest.h"

static gboolean fail_for_name(const TableSet *set, const Connection *source,
                              const TableSection *section, GError **error)
{
    Suggestion suggestion = {.word = section->name};
    suggestion_consider_tables(&suggestion, catalog_tables(set->catalogs[SOURCE]));
    error_set(error, ERROR_USAGE, "%s: the source, %s, has no table \"%s\"", section->place,
              source->server->endpoint->label, section->name);
    return suggestion_hint(&suggestion, "", error);
}

typedef struct {
    TableSet *set;
    const Patterns *patterns;
    TableSection *section;
    gboolean is_found;
} SectionSearch;

static gboolean add_table(SectionSearch *search, Table *table, GError **error)
{
    search->is_found = TRUE;
    return g_hash_table_insert(search->set->sections, table, search->section) ||
           error_set(error, ERROR_USAGE, "%s: table \"%s\" has a section already",
                     search->section->place, table->label);
}

/* A name that the source lacks may be the one that --rename gives to shards. */
static gboolean search_source(ConnectionPair *connections, G_GNUC_UNUSED guint source,
                              gpointer data, GError **error)
{
    SectionSearch *search = data;
    Catalog *catalog = search->set->catalogs[SOURCE];
    const char *name = search->section->name;
    Table *table = NULL;
    if (!catalog_seek(catalog, &connections->side[SOURCE], name, &table, error))
        return FALSE;
    if (table)
        return add_table(search, table, error);
    g_autoptr(GPtrArray) renamed =
        patterns_find_renamed(search->patterns, catalog_tables(catalog), name, error);
    for (guint i = 0; renamed && i < renamed->len; i++)
        if (!add_table(search, renamed->pdata[i], error))
            return FALSE;
    return renamed != NULL;
}

gboolean table_set_find_sections(TableSet *set, ConnectionPair *connections,
                                 const Patterns *patterns, GError **error)
{
    const GArray *sections = set->settings->sections;
    set->sections = g_hash_table_new(NULL, NULL);
    for (guint i = 0; sections && i < sections->len; i++) {
        SectionSearch search = {set, patterns, &g_array_index(sections, TableSection, i), FALSE};
        if (!table_set_for_each_source(set, connections, search_source, &search, error))
            return FALSE;
        /* Ignoring a misspelt name would repair the intended table without its filter. */
        if (!search.is_found)
            return fail_for_name(set, &connections->side[SOURCE], search.section, error);
    }
    return TRUE;
}

const PairingOptions *table_set_pairing_options(const TableSet *set, const Table *source)
{
    const TableSection *section = g_hash_table_lookup(set->sections, source);
    return section ? section->pairing : &set->settings->pairing;
}

gboolean table_set_check_section(const TableSet *set, Table *const tables[SIDES], GError **error)
{
    const TableSection *section = g_hash_table_lookup(set->sections, tables[SOURCE]);
    if (!section)
        return TRUE;
    g_autoptr(GPtrArray) source = g_ptr_array_new();
    g_autoptr(GPtrArray) target = g_ptr_array_new();
    g_ptr_array_add(source, tables[SOURCE]);
    g_ptr_array_add(target, tables[TARGET]);
    return pairing_check_names((GPtrArray *[]){source, target}, section->own, error) ||
           error_prefix(error, "%s", section->place);
}
