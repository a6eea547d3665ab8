#include "cli/jobfile.h"

#include "cli/keyfile.h"
#include "cli/variables.h"
#include "util/error.h"
#include "util/suggest.h"

#include <string.h>

typedef struct {
    const char *table; /* NULL for [tablemend] */
    guint line;
    OptionValues *values;
    Arguments *own; /* only these values, parsed at once so that an error can name its line */
} Section;

typedef struct {
    Arguments *arguments;
    GPtrArray *sections; /* [tablemend] first, whether or not the file has it */
    GHashTable *by_table;
    Section *current;
} JobFile;

static void section_free(gpointer data)
{
    g_hash_table_unref(((Section *)data)->values);
    g_free(data);
}

static const char *keep_text(const JobFile *file, const char *text)
{
    return g_string_chunk_insert(file->arguments->job_strings, text);
}

static Section *add_section(JobFile *file, const char *table, guint line)
{
    Section *section = g_new(Section, 1);
    *section = (Section){table, line, option_values_new(), arguments_add_section(file->arguments)};
    g_ptr_array_add(file->sections, section);
    if (table)
        g_hash_table_insert(file->by_table, (gpointer)table, section);
    return section;
}

/* Where an option may appear */

static gboolean is_allowed_in_file(const Option *option)
{
    return option->name && !option->command_line_only;
}

static gboolean is_allowed_per_table(const Option *option)
{
    gsize start = offsetof(Arguments, settings.pairing);
    return is_allowed_in_file(option) && option->field >= start &&
           option->field < start + sizeof(PairingOptions);
}

/* Reading lines */

/* A malformed line may be a password, or an endpoint that contains one. */
static gboolean is_safe_to_print(const char *key)
{
    return *key && !key[strspn(key, G_CSET_a_2_z "- ")];
}

static gboolean fail_for_key(const char *key, GError **error)
{
    if (!is_safe_to_print(key))
        return error_set(error, ERROR_USAGE,
                         "unknown key: a line is \"option = value\", "
                         "\"option\", a [heading] or a # comment");
    error_set(error, ERROR_USAGE, "unknown key \"%s\"", key);
    error_set_hint(error, "the keys are source, target and the long options of tablemend --help");
    Suggestion suggestion = {.word = key};
    for (const Option *option = options; option < options + option_count; option++)
        if (is_allowed_in_file(option))
            suggestion_consider(&suggestion, option->name);
    return suggestion_hint(&suggestion, "", error);
}

static gboolean fail_for_table_section(const char *key, GError **error)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    for (const Option *option = options; option < options + option_count; option++)
        if (is_allowed_per_table(option))
            g_string_append_printf(keys, " %s", option->name);
    error_set(error, ERROR_USAGE, "\"%s\" applies to all tables, and belongs under [tablemend]",
              key);
    return error_set_hint(error, "a table can have its own:%s", keys->str);
}

static gboolean read_heading(JobFile *file, const KeyLine *line, GError **error)
{
    if (g_str_equal(line->key, "tablemend") && !line->value) {
        file->current = file->sections->pdata[0];
        return TRUE;
    }
    if (!g_str_equal(line->key, "table") || !line->value || !*line->value) {
        if (is_safe_to_print(line->key) && !line->value)
            error_set(error, ERROR_USAGE, "unknown section [%s]", line->key);
        else
            error_set(error, ERROR_USAGE, "unknown section");
        return error_set_hint(error, "the sections are [tablemend] and [table NAME]");
    }
    file->current = g_hash_table_lookup(file->by_table, line->value);
    if (!file->current)
        file->current = add_section(file, keep_text(file, line->value), line->number);
    return TRUE;
}

static const char *read_value(const JobFile *file, const KeyLine *line, gboolean is_endpoint,
                              GError **error)
{
    g_autofree char *value = variables_expand(line->value ? line->value : "", is_endpoint, error);
    if (value && !value[strspn(value, " \t\n")])
        error_set(error, ERROR_USAGE, "\"%s\" needs a value", line->key);
    else if (value)
        return keep_text(file, value);
    return NULL;
}

static gboolean read_flag(JobFile *file, const KeyLine *line, const Option *option, GError **error)
{
    static const char *const yes[] = {"true", "yes", "on", "1", NULL};
    static const char *const no[] = {"false", "no", "off", "0", NULL};
    const char *value = line->value ? read_value(file, line, FALSE, error) : *yes;
    if (!value)
        return FALSE;
    g_autofree char *word = g_ascii_strdown(value, -1);
    GPtrArray *values = option_values_of(file->current->values, option);
    if (g_strv_contains(yes, word))
        g_ptr_array_add(values, NULL);
    else if (g_strv_contains(no, word))
        g_ptr_array_set_size(values, 0);
    else
        return error_set(error, ERROR_USAGE, "\"%s\" takes true or false, or no value", line->key);
    return TRUE;
}

static gboolean read_option(JobFile *file, const KeyLine *line, const Option *option,
                            GError **error)
{
    if (!is_allowed_in_file(option))
        return error_set(error, ERROR_USAGE, "--%s is only for the command line", option->name);
    if (file->current->table && !is_allowed_per_table(option))
        return fail_for_table_section(option->name, error);
    if (!option->argument)
        return read_flag(file, line, option, error);
    const char *value = read_value(file, line, option->takes_endpoint, error);
    if (!value || !option_read(option, value, file->current->own, error))
        return FALSE;
    g_ptr_array_add(option_values_of(file->current->values, option), (gpointer)value);
    return TRUE;
}

static gboolean read_line(const KeyLine *line, gpointer data, GError **error)
{
    JobFile *file = data;
    if (line->is_heading)
        return read_heading(file, line, error);
    if (!file->current)
        return error_set(error, ERROR_USAGE, "a heading must come first: [tablemend]");
    for (const Option *option = options; option < options + option_count; option++)
        if (g_strcmp0(option->name, line->key) == 0)
            return read_option(file, line, option, error);
    return fail_for_key(line->key, error);
}

/* Merging the command line, the table sections and [tablemend] */

/* Returns whether `values` has this option, or another that sets the same field, as --quiet does
 * for --verbose. */
static gboolean overrides(OptionValues *values, const Option *option)
{
    for (const Option *other = options; other < options + option_count; other++)
        if (other->field == option->field && other->read == option->read &&
            g_hash_table_contains(values, other))
            return TRUE;
    return FALSE;
}

static gboolean read_values(OptionValues *values, const Option *option, Arguments *into,
                            GError **error)
{
    const GPtrArray *list = g_hash_table_lookup(values, option);
    for (guint i = 0; list && i < list->len; i++)
        if (!option_read(option, list->pdata[i], into, error))
            return FALSE;
    return TRUE;
}

/* One job file serves all commands, so an option that this command does not take is ignored. */
static gboolean applies_to_command(const JobFile *file, const Option *option)
{
    return is_allowed_in_file(option) && option->commands & 1U << file->arguments->settings.command;
}

/* A section or the command line must not drop a mask by adding another. The most specific values
 * come last, where they prevail. `own` is NULL for the tables that have no section. */
static gboolean add_up_values(const JobFile *file, OptionValues *own, OptionValues *given,
                              const Option *option, Arguments *into, GError **error)
{
    const Section *general = file->sections->pdata[0];
    g_clear_pointer(&G_STRUCT_MEMBER(GPtrArray *, into, option->field), g_ptr_array_unref);
    return read_values(general->values, option, into, error) &&
           (!own || read_values(own, option, into, error)) &&
           read_values(given, option, into, error);
}

static gboolean apply_general(const JobFile *file, OptionValues *given, GError **error)
{
    const Section *general = file->sections->pdata[0];
    for (const Option *option = options; option < options + option_count; option++) {
        if (!applies_to_command(file, option))
            continue;
        if (option->adds_up ? !add_up_values(file, NULL, given, option, file->arguments, error)
                            : !overrides(given, option) &&
                                  !read_values(general->values, option, file->arguments, error))
            return FALSE;
    }
    return TRUE;
}

/* Returns as one text the section's options but for source-expr, which each shard may have its
 * own of. */
static const char *list_common_options(const JobFile *file, const Section *section)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const Option *option = options; option < options + option_count; option++) {
        const GPtrArray *values = g_hash_table_lookup(section->values, option);
        for (guint i = 0; values && !g_str_equal(option->name, "source-expr") && i < values->len;
             i++)
            g_string_append_printf(text, "%s=%s\n", option->name,
                                   values->pdata[i] ? (const char *)values->pdata[i] : "");
    }
    return keep_text(file, text->str);
}

static gboolean apply_section(const JobFile *file, const Section *section, OptionValues *given,
                              GError **error)
{
    const Section *general = file->sections->pdata[0];
    Settings *settings = &file->arguments->settings;
    Arguments *merged = arguments_add_section(file->arguments);
    merged->settings.pairing.for_repair = settings->pairing.for_repair;
    for (const Option *option = options; option < options + option_count; option++) {
        if (!is_allowed_per_table(option) || !applies_to_command(file, option))
            continue;
        OptionValues *values =
            overrides(section->values, option) ? section->values : general->values;
        if (option->adds_up
                ? !add_up_values(file, section->values, given, option, merged, error)
                : !read_values(overrides(given, option) ? given : values, option, merged, error))
            return FALSE;
    }

    g_autofree char *place =
        g_strdup_printf("%s, line %u", file->arguments->settings.job_path, section->line);
    TableSection result = {section->table, keep_text(file, place), &merged->settings.pairing,
                           &section->own->settings.pairing, list_common_options(file, section)};
    g_array_append_val(settings->sections, result);
    return TRUE;
}

gboolean jobfile_apply(const GString *text, OptionValues *given, Arguments *arguments,
                       GError **error)
{
    g_autoptr(GPtrArray) sections = g_ptr_array_new_with_free_func(section_free);
    g_autoptr(GHashTable) by_table = g_hash_table_new(g_str_hash, g_str_equal);
    JobFile file = {arguments, sections, by_table, NULL};
    arguments->job_strings = g_string_chunk_new(BUFSIZ);
    arguments->settings.sections = g_array_new(FALSE, FALSE, sizeof(TableSection));
    add_section(&file, NULL, 0);
    if (!keyfile_parse(arguments->settings.job_path, text, read_line, &file, error))
        return FALSE;
    /* A file that was emptied by accident must not start a repair without its filters. */
    if (!file.current)
        return error_set(error, ERROR_USAGE, "%s: the job is empty", arguments->settings.job_path);

    if (!apply_general(&file, given, error))
        return FALSE;
    for (guint i = 1; i < sections->len; i++)
        if (!apply_section(&file, sections->pdata[i], given, error))
            return FALSE;
    return TRUE;
}
