#include "cli/options.h"

#include "types/number.h"
#include "util/error.h"
#include "util/suggest.h"

#include <string.h>

/* Readers */

static gboolean fail(const Option *option, const char *value, const char *wanted, GError **error)
{
    return error_set(error, ERROR_USAGE, "--%s takes %s, not \"%s\"", option->name, wanted, value);
}

static gboolean read_flag(G_GNUC_UNUSED const Option *option, G_GNUC_UNUSED const char *value,
                          gpointer field, G_GNUC_UNUSED GError **error)
{
    *(gboolean *)field = TRUE;
    return TRUE;
}

static gboolean read_verbosity(const Option *option, G_GNUC_UNUSED const char *value,
                               gpointer field, G_GNUC_UNUSED GError **error)
{
    int *verbosity = field;
    *verbosity = option->letter == 'q' ? -1 : MAX(*verbosity, 0) + 1;
    return TRUE;
}

/* A second filter that silently replaced the first would widen a repair. */
static gboolean read_text(const Option *option, const char *value, gpointer field, GError **error)
{
    const char **text = field;
    if (*text)
        return error_set(error, ERROR_USAGE, "--%s is given twice", option->name);
    *text = value;
    return TRUE;
}

static gboolean read_output(const Option *option, const char *value, gpointer field, GError **error)
{
    return g_str_equal(value, "-") || read_text(option, value, field, error);
}

static void append(gpointer field, char *item)
{
    GPtrArray **list = field;
    if (!*list)
        *list = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(*list, item);
}

static gboolean read_item(G_GNUC_UNUSED const Option *option, const char *value, gpointer field,
                          G_GNUC_UNUSED GError **error)
{
    append(field, g_strdup(value));
    return TRUE;
}

static gboolean read_mapping(const Option *option, const char *value, gpointer field,
                             GError **error)
{
    if (!strchr(value + 1, '='))
        return fail(option, value, option->argument, error);
    return read_item(option, value, field, error);
}

static gboolean read_names(const Option *option, const char *value, gpointer field, GError **error)
{
    g_auto(GStrv) names = g_regex_split_simple("\\s*(?<!\\\\),\\s*", value, G_REGEX_RAW, 0);
    for (char **name = names; *name; name++) {
        if (!**name)
            return fail(option, value, "names with commas between them", error);
        GString *plain = g_string_new(*name);
        g_string_replace(plain, "\\,", ",", 0);
        append(field, g_string_free(plain, FALSE));
    }
    return TRUE;
}

static gboolean read_load_limits(const Option *option, const char *value, gpointer field,
                                 GError **error)
{
    return read_names(option, value, field, error) &&
           (settings_have_valid_load_limits(*(GPtrArray **)field) ||
            fail(option, value, "a limit such as Threads_running=25", error));
}

static gboolean read_number(const Option *option, const char *value, gpointer field, GError **error)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(value, 10, option->least, option->most, &number, NULL)) {
        g_autofree char *wanted =
            g_strdup_printf("a whole number from %u to %u", option->least, option->most);
        return fail(option, value, wanted, error);
    }
    *(guint *)field = (guint)number;
    return TRUE;
}

static gboolean read_percentage(const Option *option, const char *value, gpointer field,
                                GError **error)
{
    g_autofree char *number = g_strndup(value, strlen(value) - g_str_has_suffix(value, "%"));
    return read_number(option, number, field, error);
}

/* Reads a number of seconds, which may have a fraction, as microseconds. */
static gboolean read_duration(const Option *option, const char *value, gpointer field,
                              GError **error)
{
    double seconds = g_ascii_strtod(value, NULL);
    if (!g_regex_match_simple("^\\d*\\.?\\d+\\z", value, G_REGEX_RAW, 0) || seconds < 0.001 ||
        seconds > option->most) {
        g_autofree char *wanted =
            g_strdup_printf("a number of seconds from 0.001 to %u", option->most);
        return fail(option, value, wanted, error);
    }
    *(gint64 *)field = (gint64)(seconds * G_USEC_PER_SEC);
    return TRUE;
}

static gboolean read_limit(const Option *option, const char *value, gpointer field, GError **error)
{
    Amount *limit = field;
    return (amount_parse(limit, value) && limit->number > 0) ||
           fail(option, value, "a number of rows or a percentage, above zero", error);
}

static gboolean read_max_deletes(const Option *option, const char *value, gpointer field,
                                 GError **error)
{
    GuardOptions *guards = field;
    guards->has_max_deletes = TRUE;
    if (amount_parse(&guards->max_deletes, g_str_equal(value, "all") ? "100%" : value))
        return TRUE;
    Suggestion suggestion = {.word = value};
    suggestion_consider(&suggestion, "all");
    fail(option, value, "a number of rows, a percentage or \"all\"", error);
    return suggestion_hint(&suggestion, "", error);
}

static gboolean read_tolerance(const Option *option, const char *value, gpointer field,
                               GError **error)
{
    g_autofree char *text = g_strconcat(*value == '.' ? "0" : "", value, NULL);
    g_autoptr(GString) number = g_string_new(NULL);
    if (!g_ascii_isdigit(*text) || !number_normalize(text, strlen(text), number))
        return fail(option, value, "a number that is not negative", error);
    *(const char **)field = g_intern_string(number->str);
    return TRUE;
}

/* Returns the index of `value` among the alternatives in the option's argument, "a|b|c". Returns -1
 * and sets the error if it is none of them. */
static int read_word(const Option *option, const char *value, GError **error)
{
    g_auto(GStrv) words = g_strsplit(option->argument, "|", -1);
    for (int i = 0; words[i]; i++)
        if (g_str_equal(words[i], value))
            return i;
    g_autoptr(GString) wanted = g_string_new(words[0]);
    for (int i = 1; words[i]; i++)
        g_string_append_printf(wanted, "%s%s", words[i + 1] ? ", " : " or ", words[i]);
    Suggestion suggestion = {.word = value};
    suggestion_consider_all(&suggestion, (const char *const *)words);
    fail(option, value, wanted->str, error);
    suggestion_hint(&suggestion, "", error);
    return -1;
}

/* The field is an enum or a gboolean whose values are in the order of the alternatives. */
static gboolean read_choice(const Option *option, const char *value, gpointer field, GError **error)
{
    *(int *)field = read_word(option, value, error);
    return *(int *)field >= 0;
}

static gboolean read_format(const Option *option, const char *value, gpointer field, GError **error)
{
    static const ReportFormat *const formats[] = {&report_text, &report_jsonl, &report_html};
    int index = read_word(option, value, error);
    g_assert(index < (int)G_N_ELEMENTS(formats));
    if (index >= 0)
        *(const ReportFormat **)field = formats[index];
    return index >= 0;
}

/* With --two-way even `diff` needs whole rows, to find the constraints that they would violate. */
static gboolean read_two_way(G_GNUC_UNUSED const Option *option, G_GNUC_UNUSED const char *value,
                             gpointer field, G_GNUC_UNUSED GError **error)
{
    Settings *settings = field;
    settings->is_two_way = settings->pairing.for_repair = TRUE;
    return TRUE;
}

static gboolean read_rule(const Option *option, const char *value, gpointer field, GError **error)
{
    Rule *rule = field;
    return read_text(option, value, &rule->text, error) &&
           (rule_parse(rule, value) ||
            fail(option, value, "skip, source, target, newest:COLUMN or oldest:COLUMN", error));
}

static gboolean read_restore(const Option *option, const char *value, gpointer field,
                             GError **error)
{
    int side = read_word(option, value, error);
    *(Rule *)field = (Rule){.kind = side == SOURCE ? RULE_TARGET : RULE_SOURCE, .is_restore = TRUE};
    return side >= 0;
}

static gboolean read_amendment(const Option *option, const char *value, gpointer field,
                               GError **error)
{
    int index = read_word(option, value, error);
    *(Amendment *)field = (Amendment)(AMEND_ENDPOINTS + index);
    return index >= 0;
}

/* The table */

enum {
    PLAN = 1 << COMMAND_PLAN,
    APPLY = 1 << COMMAND_APPLY,
    WATCH = 1 << COMMAND_WATCH,
    ONCE = 1 << COMMAND_DIFF | PLAN | APPLY, /* the commands that compare once */
    ALL = ONCE | WATCH,
};

#define HEADING(text)  \
    {                  \
        .help = (text) \
    }
#define INTO(reader, member) .read = (reader), .field = offsetof(Arguments, settings.member)

// clang-format off
const Option options[] = {
    HEADING("Jobs and passwords"),
    {"job", 0, "FILE", "read the endpoints and options from FILE",
     ALL, INTO(read_text, job_path), .command_line_only = TRUE},
    {"ask-pass", 0, NULL, "ask for each password that is not given",
     ALL, INTO(read_flag, asks_passwords)},

    HEADING("Several servers and databases"),
    {"source", 0, "ENDPOINT", "name the source; repeat it for each shard",
     ALL, INTO(read_item, endpoint_lists[SOURCE]), .takes_endpoint = TRUE},
    {"target", 0, "ENDPOINT", "name a target; may be repeated",
     ALL, INTO(read_item, endpoint_lists[TARGET]), .takes_endpoint = TRUE},
    {"all-replicas", 0, NULL, "take the source's replicas as the targets",
     ONCE, INTO(read_flag, has_all_replicas)},
    {"all-databases", 0, NULL, "compare every database of the servers",
     ONCE, INTO(read_flag, has_all_databases)},

    HEADING("Tables"),
    {"table", 't', "NAME[=TARGET]", "compare only this table; may be repeated",
     ALL, INTO(read_item, choice.tables)},
    {"include", 0, "REGEX", "compare only the tables whose names match",
     ALL, INTO(read_item, choice.includes)},
    {"exclude", 0, "REGEX", "skip the tables whose names match",
     ALL, INTO(read_item, choice.excludes)},
    {"rename", 0, "REGEX=NAME", "derive target table names from the source's",
     ALL, INTO(read_mapping, choice.renames)},

    HEADING("Columns"),
    {"key", 'k', "A,B", "identify rows by these columns",
     ALL, INTO(read_names, pairing.key)},
    {"columns", 'c', "A,B", "compare only these columns and the key",
     ALL, INTO(read_names, pairing.columns)},
    {"ignore-columns", 0, "A,B", "compare all columns except these",
     ALL, INTO(read_names, pairing.ignored)},
    {"check-columns", 0, "A,B", "hash only these; still repair whole rows",
     ALL, INTO(read_names, pairing.checked)},
    {"map-column", 0, "SOURCE=TARGET", "pair two columns of different names",
     ALL, INTO(read_mapping, pairing.mappings)},

    HEADING("Rows"),
    {"where", 'w', "SQL", "compare rows that pass on either side",
     ALL, INTO(read_text, pairing.where)},
    {"source-where", 0, "SQL", "ignore the source's rows that do not pass",
     ALL, INTO(read_text, pairing.scope[SOURCE])},
    {"target-where", 0, "SQL", "ignore the target's rows that do not pass",
     ALL, INTO(read_text, pairing.scope[TARGET])},
    {"soft-delete", 0, "COLUMN", "treat target rows marked in COLUMN as absent",
     ALL, INTO(read_text, pairing.soft_delete)},
    {"limit", 0, "N|P%", "stop a table after this many differing rows",
     ONCE, INTO(read_limit, compare.limit)},
    {"no-delete", 0, NULL, "leave out the deletes",
     ALL, INTO(read_flag, compare.leave_out[CHANGE_DELETE])},
    {"no-update", 0, NULL, "leave out the updates",
     ALL, INTO(read_flag, compare.leave_out[CHANGE_UPDATE])},
    {"no-insert", 0, NULL, "leave out the inserts",
     ALL, INTO(read_flag, compare.leave_out[CHANGE_INSERT])},

    HEADING("Looser comparison"),
    {"tolerance", 0, "X", "let numbers differ by up to X",
     ALL, INTO(read_tolerance, pairing.looseness.tolerance)},
    {"time-precision", 0, "DIGITS", "compare only this many digits of a second",
     ALL, INTO(read_number, pairing.looseness.time_digits), .most = 9},
    {"trim", 0, NULL, "ignore spaces at both ends of text",
     ALL, INTO(read_flag, pairing.looseness.trim)},

    HEADING("Converting and masking"),
    {"source-expr", 0, "COLUMN=SQL", "compare and write this as the source's column",
     ALL, INTO(read_mapping, pairing.transform.expressions[SOURCE]), .adds_up = TRUE},
    {"target-expr", 0, "COLUMN=SQL", "compare this as the target's column",
     ALL, INTO(read_mapping, pairing.transform.expressions[TARGET]), .adds_up = TRUE},
    {"source-query", 0, "NAME=SQL", "use a SELECT as the source's table NAME",
     ALL, INTO(read_item, pairing.transform.queries[SOURCE])},
    {"target-query", 0, "NAME=SQL", "diff: use a SELECT as the target's table NAME",
     ALL, INTO(read_item, pairing.transform.queries[TARGET])},
    {"source-timezone", 0, "ZONE", "the source's timestamps are local times there",
     ALL, INTO(read_text, pairing.transform.zones[SOURCE])},
    {"target-timezone", 0, "ZONE", "the target's timestamps are local times there",
     ALL, INTO(read_text, pairing.transform.zones[TARGET])},
    {"zero-dates", 0, "keep|null", "keep 0000-00-00, or read it as NULL",
     ALL, INTO(read_choice, pairing.looseness.zero_dates_as_null)},
    {"empty-as-null", 0, NULL, "read an empty string as NULL",
     ALL, INTO(read_flag, pairing.looseness.empty_as_null)},
    {"mask", 0, "COLUMN=RULE", "hide values by null, value:TEXT, hash or email",
     ALL, INTO(read_mapping, pairing.transform.masks), .adds_up = TRUE},
    {"omit-columns", 0, "A,B", "neither read nor write these columns",
     ALL, INTO(read_names, pairing.transform.omitted), .adds_up = TRUE},

    HEADING("Speed and load"),
    {"jobs", 'j', "N", "use N connections to each side (default 2)",
     ALL, INTO(read_number, jobs), .least = 1, .most = 256},
    {"throttle", 0, "PERCENT", "be busy for at most this share of the time",
     ALL, INTO(read_percentage, throttle), .least = 1, .most = 100},
    {"max-load", 0, "NAME=N", "pause while a server is busier than this",
     ALL, INTO(read_load_limits, load_limits)},
    {"run-time", 0, "SECONDS", "start no more work after this time",
     ONCE, INTO(read_number, run_seconds), .least = 1, .most = G_MAXINT},
    {"counts-only", 0, NULL, "diff: only count the rows; never says equal",
     1 << COMMAND_DIFF, INTO(read_flag, counts_only)},
    {"stall-timeout", 0, "SECONDS", "give up on a silent server (default 40)",
     ALL, INTO(read_number, stall_seconds), .least = 2, .most = 86400},
    {"hash", 0, "auto|sha256", "use the fastest hash, or always SHA-256",
     ALL, INTO(read_choice, compare.sha256_only)},
    {"bisection-factor", 0, "N", "split each differing range into N parts",
     ALL, INTO(read_number, compare.bisection.factor), .least = 2, .most = G_MAXUINT},
    {"bisection-threshold", 0, "N", "fetch ranges of at most N rows",
     ALL, INTO(read_number, compare.bisection.threshold), .least = 2, .most = G_MAXUINT},
    {"trust-indexes", 0, NULL, "skip the count that detects damaged indexes",
     ALL, INTO(read_flag, compare.trusts_indexes)},
    {"checkpoint", 0, "FILE", "save progress in FILE, and resume from it",
     ONCE, INTO(read_text, checkpoint_path)},

    HEADING("Replicas and snapshots"),
    {"replica", 0, NULL, "TARGET replicates from SOURCE",
     ALL, INTO(read_flag, is_replica)},
    {"wait", 0, "SECONDS", "fail if the replica needs longer (default 60)",
     ALL, INTO(read_number, replica_options.wait), .least = 1, .most = 1000000},
    {"max-lag", 0, "SECONDS", "pause while the replica is further behind",
     ALL, INTO(read_number, replica_options.max_lag), .least = 1, .most = 1000000},
    {"log-repair", 0, NULL, "leave the replica's binary log on",
     APPLY | WATCH, INTO(read_flag, replica_options.logs_repair)},
    {"resume-replication", 0, NULL, "get a replica that a row has stopped going again",
     APPLY, INTO(read_flag, replica_options.resumes)},
    {"recheck", 0, "SECONDS", "TARGET may be up to this far behind",
     ALL, INTO(read_duration, compare.recheck_delay), .most = 1000000},
    {"source-snapshot", 0, "now|NAME", "read the source as it was at one moment",
     ONCE, INTO(read_text, snapshots[SOURCE])},
    {"target-snapshot", 0, "now|NAME", "read the target as it was at one moment",
     ONCE, INTO(read_text, snapshots[TARGET])},
    {"syncpoint", 0, "CHANGEFEED", "compare at TiCDC's matching snapshots",
     ONCE, INTO(read_text, syncpoint)},

    HEADING("Watching"),
    {"rescan", 0, "SECONDS", "watch: scan all rows this often (default: a day)",
     WATCH, INTO(read_number, watch.rescan_seconds), .least = 1, .most = G_MAXINT},
    {"repair", 0, NULL, "watch: repair the differences that last",
     WATCH, INTO(read_flag, watch.repairs)},

    HEADING("Repairing"),
    {"output", 'o', "FILE", "plan: write the script here, not to stdout",
     PLAN, INTO(read_output, script_path)},
    {"sequences", 0, NULL, "also compare sequences and counters, and advance them",
     ALL, INTO(read_flag, compares_counters)},
    {"schema", 0, NULL, "also add missing tables, columns and indexes",
     PLAN | APPLY, INTO(read_flag, is_schema)},
    {"schema-only", 0, NULL, "repair the schema, but not the rows",
     PLAN | APPLY, INTO(read_flag, is_schema_only)},
    {"chunk-size", 0, "N", "change at most N rows in each transaction",
     ALL, INTO(read_number, chunk_rows), .least = 1, .most = G_MAXUINT},
    {"undo", 0, "DIR", "write scripts that undo the repair",
     PLAN | APPLY | WATCH, INTO(read_text, undo_directory)},
    {"backup-as", 0, "NAME", "copy each table before changing it",
     PLAN | APPLY | WATCH, INTO(read_text, backup_name)},
    {"shallow", 0, NULL, "Databricks: make that copy a shallow clone",
     PLAN | APPLY | WATCH, INTO(read_flag, guards.shallow_backup)},

    HEADING("Safety checks"),
    {"max-deletes", 0, "N|P%|all", "let a table lose at most this many rows",
     ALL, INTO(read_max_deletes, guards)},
    {"triggers", 0, "refuse|fire|skip|override", "say what to do if a trigger would fire",
     ALL, INTO(read_choice, guards.triggers)},
    {"cascade", 0, NULL, "let foreign keys change rows outside the plan",
     ALL, INTO(read_flag, guards.cascade)},
    {"foreign-keys", 0, "check|skip", "leave out or copy the source's orphan rows",
     ALL, INTO(read_choice, guards.foreign_keys)},
    {"trust-catalog", 0, NULL, "assume that no hidden table has foreign keys",
     ALL, INTO(read_flag, guards.trusts_catalog)},
    {"lock-tables", 0, NULL, "repair tables without rollback, under locks",
     ALL, INTO(read_flag, guards.locks_tables)},
    {"cut-timestamps", 0, NULL, "let a warehouse keep only milliseconds",
     ALL, INTO(read_flag, guards.cut_timestamps)},

    HEADING("Two-way sync"),
    {"two-way", 0, NULL, "give each side what the other has",
     ONCE, .read = read_two_way, .field = offsetof(Arguments, settings)},
    {"conflict", 0, "RULE", "skip, source, target, newest:COL or oldest:COL",
     ONCE, INTO(read_rule, conflict)},
    {"baseline", 0, "FILE", "record syncs, to pass on edits and deletes",
     ONCE, INTO(read_text, baseline.path)},
    {"amend-baseline", 0, "endpoints|tables|reverts", "use a refused baseline anyway",
     ONCE, INTO(read_amendment, baseline.amendment)},
    {"restore", 0, "source|target", "declare this side restored from an older copy",
     ONCE, INTO(read_restore, restore)},

    HEADING("Dialects"),
    {"dialect", 0, "NAME", "set the dialect of the script or ODBC server",
     ALL, INTO(read_text, dialect)},
    {"templates", 0, "DIR", "override built-in SQL templates",
     ALL, INTO(read_text, templates_directory)},

    HEADING("Reporting"),
    {"format", 0, "text|jsonl|html", "report as text, JSON Lines or one web page",
     ALL, INTO(read_format, format)},
    {"color", 0, "auto|always|never", "use colour (default: on a terminal)",
     ALL, INTO(read_choice, color)},
    {"summary", 0, NULL, "report verdicts and counts, but no rows",
     ALL, INTO(read_flag, summary_only)},
    {"metrics", 0, "FILE", "keep the results in FILE, for Prometheus",
     ALL, INTO(read_text, metrics_path)},
    {"quiet", 'q', NULL, "print only warnings and errors",
     ALL, INTO(read_verbosity, verbosity)},
    {"verbose", 'v', NULL, "log each step; if given twice, each query",
     ALL, INTO(read_verbosity, verbosity)},
    {"help", 'h', NULL, "show this help",
     ALL, .read = read_flag, .field = offsetof(Arguments, wants_help), .command_line_only = TRUE},
    {"version", 0, NULL, "show the version",
     ALL, .read = read_flag, .field = offsetof(Arguments, wants_version), .command_line_only = TRUE},
};
// clang-format on

const guint option_count = G_N_ELEMENTS(options);

void arguments_init(Arguments *arguments)
{
    *arguments = (Arguments){
        .settings =
            {
                .pairing.looseness.time_digits = -1,
                .jobs = 2,
                .throttle = 100,
                .stall_seconds = 40,
                .format = &report_text,
            },
    };
}

void arguments_release(Arguments *arguments)
{
    for (guint i = 0; i < option_count; i++) {
        OptionReader read = options[i].read;
        if (read == read_item || read == read_mapping || read == read_names ||
            read == read_load_limits)
            g_clear_pointer(&G_STRUCT_MEMBER(GPtrArray *, arguments, options[i].field),
                            g_ptr_array_unref);
    }
    g_clear_pointer(&arguments->settings.sections, g_array_unref);
    g_clear_pointer(&arguments->section_arguments, g_ptr_array_unref);
    g_clear_pointer(&arguments->job_strings, g_string_chunk_free);
}

static void section_arguments_free(gpointer section)
{
    arguments_release(section);
    g_free(section);
}

Arguments *arguments_add_section(Arguments *arguments)
{
    Arguments *section = g_new(Arguments, 1);
    arguments_init(section);
    if (!arguments->section_arguments)
        arguments->section_arguments = g_ptr_array_new_with_free_func(section_arguments_free);
    g_ptr_array_add(arguments->section_arguments, section);
    return section;
}

OptionValues *option_values_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

GPtrArray *option_values_of(OptionValues *values, const Option *option)
{
    if (!g_hash_table_contains(values, option))
        g_hash_table_insert(values, (gpointer)option, g_ptr_array_new());
    return g_hash_table_lookup(values, option);
}

/* An option whose value was forgotten takes the next argument instead. If that is an endpoint, the
 * option's error message would reveal its password. */
static gboolean may_hold_password(const char *value)
{
    return g_regex_match_simple("^(?i:[a-z]+://|odbc:)|^[hPSuDtAF]=.*,p=|^p=.*,[hPSuDtAF]=", value,
                                G_REGEX_RAW, 0);
}

gboolean option_read(const Option *option, const char *value, Arguments *arguments, GError **error)
{
    /* An unset shell variable must not silently remove a filter. */
    if (option->argument && value[strspn(value, " \t\n")] == '\0')
        return error_set(error, ERROR_USAGE, "--%s is given an empty value", option->name);
    if (option->argument && !option->takes_endpoint && may_hold_password(value))
        return error_set(error, ERROR_USAGE, "option --%s needs a value, not an endpoint",
                         option->name);
    return option->read(option, value, G_STRUCT_MEMBER_P(arguments, option->field), error);
}
