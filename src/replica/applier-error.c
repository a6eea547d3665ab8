#include "replica/applier-error.h"

#include "sql/tokens.h"

#include <string.h>

#define WORKER "^(?:Worker [^;]*; )?"
#define DUPLICATE "Duplicate entry '(?<entry>.*?)' for key '(?<index>[^']*)'"
#define NAME "(?:`(?:[^`]|``)+`|\"(?:[^\"]|\"\")+\"|[^\\s.,()`\"]+)"

static GMatchInfo *match(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    return g_regex_match(regex, text, 0, &found) ? g_steal_pointer(&found) : NULL;
}

static char *fetch(const GMatchInfo *found, const char *group)
{
    int start = -1;
    return g_match_info_fetch_named_pos(found, group, &start, NULL) && start >= 0
               ? g_match_info_fetch_named(found, group)
               : NULL;
}

static char *fetch_name(const GMatchInfo *found, const char *group)
{
    g_autofree char *quoted = fetch(found, group);
    if (!quoted || !strchr("`\"", *quoted))
        return g_steal_pointer(&quoted);
    Span rest = span_of(quoted);
    return span_take_name(&rest);
}

/* An UPDATE that joins tables may write to any of them, so it does not count. */
static char *find_written_table(const char *statement, const char *database)
{
    g_autoptr(GMatchInfo) found =
        match("^(?:\\s|/\\*.*?\\*/)*(?:INSERT(?:\\s+(?:LOW_PRIORITY|HIGH_PRIORITY|INTO)\\b)*|"
              "(?<update>UPDATE)(?:\\s+LOW_PRIORITY\\b)?)\\s*(?:(?<schema>" NAME ")\\s*\\.\\s*)?"
              "(?<name>(?>" NAME "))(?(<update>)(?:\\s+AS)?(?:\\s+\\w+)??\\s*\\bSET\\b)",
              statement);
    if (!found)
        return NULL;
    g_autofree char *schema = fetch_name(found, "schema");
    g_autofree char *name = fetch_name(found, "name");
    return g_strconcat(schema ? schema : database, ".", name, NULL);
}

static GMatchInfo *parse_rows_error(const char *message, ApplierError *failure)
{
    GMatchInfo *found = match(WORKER "Could not execute \\w+ event on table (?<table>.*?); "
                                     "(?:" DUPLICATE ", )?",
                              message);
    g_autoptr(GMatchInfo) place =
        match(".*(?:master|source) log (\\S+), end_log_pos (\\d+)", message);
    failure->table = found ? fetch(found, "table") : NULL;
    if (found && place) {
        g_autofree char *offset = g_match_info_fetch(place, 2);
        failure->file = g_match_info_fetch(place, 1);
        failure->offset = g_ascii_strtoull(offset, NULL, 10);
    }
    return found;
}

static GMatchInfo *parse_statement_error(const char *message, ApplierError *failure)
{
    GMatchInfo *found = match(WORKER "Error '" DUPLICATE "' on query\\. Default database: "
                                     "'(?<database>.*?)'\\. Query: '(?<statement>.*)",
                              message);
    if (found) {
        g_autofree char *statement = fetch(found, "statement");
        g_autofree char *database = fetch(found, "database");
        failure->table = find_written_table(statement, database);
    }
    return found;
}

ApplierError *applier_error_parse(const char *message)
{
    g_autoptr(ApplierError) failure = g_new0(ApplierError, 1);
    g_autoptr(GMatchInfo) found = parse_rows_error(message, failure);
    if (!found)
        found = parse_statement_error(message, failure);
    if (!failure->table)
        return NULL;
    failure->index = fetch(found, "index");
    failure->entry = fetch(found, "entry");
    return g_steal_pointer(&failure);
}

void applier_error_free(ApplierError *failure)
{
    g_free(failure->table);
    g_free(failure->file);
    g_free(failure->index);
    g_free(failure->entry);
    g_free(failure);
}

GString *applier_error_unescape(const char *entry)
{
    GString *bytes = g_string_new(NULL);
    for (const char *at = entry; *at; at++) {
        if (g_str_has_prefix(at, "\\x") && g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3])) {
            g_string_append_c(
                bytes, (char)(g_ascii_xdigit_value(at[2]) * 16 + g_ascii_xdigit_value(at[3])));
            at += 3;
        } else {
            g_string_append_c(bytes, *at);
        }
    }
    return bytes;
}
