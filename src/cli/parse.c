#include "cli/parse.h"

#include "cli/jobfile.h"
#include "cli/keyfile.h"
#include "util/error.h"
#include "util/suggest.h"

#include <getopt.h>
#include <string.h>

enum {
    OPERAND = 1,
    FIRST_LONG_OPTION = 256,
    HELP_COLUMN = 34
};

static const char *const command_names[] = {[COMMAND_DIFF] = "diff",
                                            [COMMAND_PLAN] = "plan",
                                            [COMMAND_APPLY] = "apply",
                                            [COMMAND_WATCH] = "watch"};

char *parse_describe_usage(void)
{
    GString *text = g_string_new(
        "Usage: tablemend diff  [OPTION...] SOURCE TARGET   report the differences\n"
        "       tablemend plan  [OPTION...] SOURCE TARGET   write the repair script\n"
        "       tablemend apply [OPTION...] SOURCE TARGET   repair TARGET and verify it\n"
        "       tablemend watch [OPTION...] SOURCE TARGET   keep comparing what changes\n"
        "\n"
        "SOURCE and TARGET are each postgresql://user@host:port/database,\n"
        "mysql://user@host:port/database, h=host,u=user,D=database, a SQLite file,\n"
        "trino://user@host:port/catalog/schema, redshift://... or odbc:NAME.\n");
    for (const Option *option = options; option < options + option_count; option++) {
        if (!option->name) {
            g_string_append_printf(text, "\n%s:\n", option->help);
            continue;
        }
        char letter[] = {'-', option->letter, ',', '\0'};
        g_autofree char *form =
            g_strdup_printf("  %3s --%s %s", option->letter ? letter : "", option->name,
                            option->argument ? option->argument : "");
        g_string_append_printf(text, "%-*s %s\n", HELP_COLUMN, form, option->help);
    }
    g_string_append(text, "\nExit status: 0 equal or repaired, 1 different, 2 error.\n"
                          "See tablemend(1) for the manual, and tablemend-recipes(7) for "
                          "worked examples.\n");
    return g_string_free(text, FALSE);
}

static gboolean point_to_help(GError **error)
{
    return error_set_hint(error, "see tablemend --help");
}

/* Builds the two tables of getopt_long(). The leading "-" makes it return operands in their order,
 * and the ":" makes it report a missing value without printing. */
static void build_getopt_tables(GString *letters, GArray *names)
{
    g_string_assign(letters, "-:");
    for (guint i = 0; i < option_count; i++) {
        const Option *option = &options[i];
        struct option name = {option->name, option->argument ? required_argument : no_argument,
                              NULL, FIRST_LONG_OPTION + (int)i};
        if (option->name)
            g_array_append_val(names, name);
        if (option->letter)
            g_string_append(g_string_append_c(letters, option->letter),
                            option->argument ? ":" : "");
    }
}

/* Returns the option for a result of getopt_long(), or NULL. An abbreviation is not accepted,
 * because a later release could make it ambiguous. */
static const Option *find_option(int code, const char *word)
{
    if (code >= FIRST_LONG_OPTION) {
        const Option *option = &options[code - FIRST_LONG_OPTION];
        return strcspn(word + 2, "=") == strlen(option->name) ? option : NULL;
    }
    for (guint i = 0; i < option_count; i++)
        if (options[i].letter == code)
            return &options[i];
    return NULL;
}

static gboolean fail_for_unknown_option(const char *name, GError **error)
{
    Suggestion suggestion = {.word = name + strspn(name, "-")};
    for (guint i = 0; i < option_count; i++)
        if (options[i].name)
            suggestion_consider(&suggestion, options[i].name);
    error_set(error, ERROR_USAGE, "unknown option %s", name);
    point_to_help(error);
    return suggestion_hint(&suggestion, "--", error);
}

static gboolean fail_for_option(int code, const char *word, GError **error)
{
    g_autofree char *name = g_str_has_prefix(word, "--") ? g_strndup(word, strcspn(word, "="))
                                                         : g_strdup_printf("-%c", optopt);
    if (code == ':')
        error_set(error, ERROR_USAGE, "option %s needs a value", name);
    else if (code == '?' && optopt >= FIRST_LONG_OPTION)
        error_set(error, ERROR_USAGE, "option %s takes no value", name);
    else
        return fail_for_unknown_option(name, error);
    return point_to_help(error);
}

static gboolean read_options(int count, char **words, Arguments *arguments, GPtrArray *operands,
                             OptionValues *given, GError **error)
{
    g_autoptr(GString) letters = g_string_new(NULL);
    g_autoptr(GArray) names = g_array_new(TRUE, TRUE, sizeof(struct option));
    build_getopt_tables(letters, names);
    for (;;) {
        const char *word = words[optind];
        int code = getopt_long(count, words, letters->str, (struct option *)names->data, NULL);
        if (code == -1)
            break;
        if (code == OPERAND) {
            g_ptr_array_add(operands, optarg);
            continue;
        }
        const Option *option = find_option(code, word);
        if (!option)
            return fail_for_option(code, word, error);
        if (!option_read(option, optarg, arguments, error))
            return FALSE;
        g_ptr_array_add(option_values_of(given, option), optarg);
    }
    while (optind < count)
        g_ptr_array_add(operands, words[optind++]);
    return TRUE;
}

static gboolean fail_for_command(const char *name, GError **error)
{
    Suggestion suggestion = {.word = name};
    for (guint i = 0; i < G_N_ELEMENTS(command_names); i++)
        suggestion_consider(&suggestion, command_names[i]);
    suggestion_consider_all(&suggestion, (const char *const[]){"help", "version", NULL});
    error_set(error, ERROR_USAGE, "unknown command \"%s\": use diff, plan, apply or watch", name);
    point_to_help(error);
    return suggestion_hint(&suggestion, "", error);
}

static gboolean read_command(const char *name, Settings *settings, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(command_names); i++) {
        if (g_str_equal(name, command_names[i])) {
            settings->command = (Command)i;
            settings->compare.for_repair = i == COMMAND_PLAN || i == COMMAND_APPLY;
            settings->pairing.for_repair |= settings->compare.for_repair;
            return TRUE;
        }
    }
    if (*name && !strpbrk(name, ":=@"))
        return fail_for_command(name, error);
    error_set(error, ERROR_USAGE, "a command must come first: diff, plan, apply or watch");
    return point_to_help(error);
}

static gboolean check_options_fit_command(OptionValues *given, Command command, GError **error)
{
    for (const Option *option = options; option < options + option_count; option++)
        if (g_hash_table_contains(given, option) && !(option->commands & 1U << command))
            return error_set(error, ERROR_USAGE, "%s does not take --%s", command_names[command],
                             option->name);
    return TRUE;
}

static gboolean read_job_file(OptionValues *given, Arguments *arguments, GError **error)
{
    if (!arguments->settings.job_path)
        return TRUE;
    g_autoptr(GString) text = keyfile_load(arguments->settings.job_path, error);
    return text && jobfile_apply(text, given, arguments, error);
}

static gboolean is_given(OptionValues *given, const char *name)
{
    for (const Option *option = options; option < options + option_count; option++)
        if (g_strcmp0(option->name, name) == 0)
            return g_hash_table_contains(given, option);
    return FALSE;
}

static gboolean fail_for_operands(const Settings *settings, guint count, guint known,
                                  GError **error)
{
    error_set(error, ERROR_USAGE, "%s takes a SOURCE and a TARGET, but was given %u",
              command_names[settings->command], count);
    if (settings->job_path)
        return error_set_hint(error, "the job has %u: give just those that it lacks, or both",
                              known);
    if (count > SIDES)
        return error_set_hint(error, "name several targets with --target; see tablemend --help");
    return point_to_help(error);
}

/* Two operands replace the job file's endpoints, and come before those of --source and --target.
 * Otherwise the operands must be exactly the endpoints that are lacking. */
static gboolean read_endpoints(char **operands, guint count, OptionValues *given,
                               Settings *settings, GError **error)
{
    GPtrArray **lists = settings->endpoint_lists;
    const gboolean is_known[SIDES] = {lists[SOURCE] != NULL,
                                      lists[TARGET] || settings->has_all_replicas};
    guint known = (guint)(is_known[SOURCE] + is_known[TARGET]);
    if (count != SIDES && count + known != SIDES)
        return fail_for_operands(settings, count, known, error);
    FOR_EACH_SIDE (side) {
        if (count == SIDES && !is_given(given, side_name(side)))
            g_clear_pointer(&lists[side], g_ptr_array_unref);
        if (!lists[side])
            lists[side] = g_ptr_array_new_with_free_func(g_free);
        if (count == SIDES || !is_known[side])
            g_ptr_array_insert(lists[side], 0, g_strdup(*operands++));
        settings->endpoints[side] = lists[side]->len > 0 ? lists[side]->pdata[0] : NULL;
    }
    settings->is_replica |= settings->has_all_replicas;
    return TRUE;
}

gboolean parse_command_line(int count, char **words, Arguments *arguments, GError **error)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_autoptr(GHashTable) given = option_values_new();
    if (!read_options(count, words, arguments, operands, given, error))
        return FALSE;
    const char *command = operands->len > 0 ? operands->pdata[0] : "";
    arguments->wants_help |= g_str_equal(command, "help");
    arguments->wants_version |= g_str_equal(command, "version");
    if (arguments->wants_help || arguments->wants_version)
        return TRUE;
    return read_command(command, &arguments->settings, error) &&
           check_options_fit_command(given, arguments->settings.command, error) &&
           read_job_file(given, arguments, error) &&
           read_endpoints((char **)operands->pdata + 1, operands->len - 1, given,
                          &arguments->settings, error);
}
