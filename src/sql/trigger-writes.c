#include "sql/trigger-writes.h"

#include <string.h>

#define NAME "(?:`(?:[^`]|``)+`|[\\w$]+)"
#define TABLE "(?:(?<schema>" NAME ")\\s*\\.\\s*)?(?<table>" NAME ")"
#define MODIFIERS "(?:(?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE|INTO)\\b\\s*)*+"

/* The start of a statement that writes to one table. */
static const char WRITE[] =
    "\\b(?:(?:INSERT|REPLACE)\\b\\s*" MODIFIERS TABLE "(?![\\w$]|\\s*[.`])"
    "|(?<!KEY )UPDATE\\b\\s*" MODIFIERS TABLE "(?:\\s+(?:AS\\s+)?" NAME ")??\\s*\\bSET\\b"
    "|DELETE\\s+" MODIFIERS "FROM\\b\\s*" TABLE "(?=\\s*(?:;|$|\\b(?:WHERE|ORDER|LIMIT)\\b)))";

/* These may hide a write, unless WRITE has matched them. */
static const char OTHER_WRITE[] = "\\b(?:INSERT|REPLACE)\\b(?!\\s*\\()|(?<!KEY |FOR )\\bUPDATE\\b"
                                  "|\\b(?:DELETE|CALL|NEXTVAL|NEXT VALUE)\\b";

/* A quoted name, which is kept, or else a string or a comment. */
static const char QUOTED[] = "(`[^`]*`)|'[^']*'|\"[^\"]*\"|/\\*.*?\\*/|(?:#|--\\s)[^\\n]*";

/* Backslashes depend on sql_mode, and some comments are executed. */
static const char AMBIGUOUS[] = "\\\\['\"]|/\\*M?!";

enum {
    FLAGS = G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_DUPNAMES
};

static gboolean matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, (GRegexCompileFlags)FLAGS, 0);
}

static char *substitute(const char *pattern, const char *text, GRegexEvalCallback replace,
                        gpointer data)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, (GRegexCompileFlags)FLAGS, 0, NULL);
    return g_regex_replace_eval(regex, text, -1, 0, 0, replace, data, NULL);
}

/* A text in double quotes may be a name, so it becomes one that no statement and no function can
 * have. */
static gboolean blank(const GMatchInfo *match, GString *out, G_GNUC_UNUSED gpointer data)
{
    g_autofree char *text = g_match_info_fetch(match, 0);
    g_string_append(out, *text == '`' ? text : *text == '"' ? "\"" : *text == '\'' ? "''" : " ");
    return FALSE;
}

static gboolean put_space(G_GNUC_UNUSED const GMatchInfo *match, GString *out,
                          G_GNUC_UNUSED gpointer data)
{
    g_string_append_c(out, ' ');
    return FALSE;
}

static char *fetch_name(const GMatchInfo *match, const char *group)
{
    g_autofree char *text = g_match_info_fetch_named(match, group);
    if (!text || *text != '`')
        return text && *text ? g_steal_pointer(&text) : NULL;
    GString *name = g_string_new_len(text + 1, (gssize)strlen(text) - 2);
    g_string_replace(name, "``", "`", 0);
    return g_string_free(name, FALSE);
}

typedef struct {
    const char *schema;
    GPtrArray *tables;
} Writes;

static gboolean take_write(const GMatchInfo *match, GString *out, gpointer data)
{
    const Writes *writes = data;
    g_autofree char *schema = fetch_name(match, "schema");
    g_autofree char *name = fetch_name(match, "table");
    g_ptr_array_add(writes->tables, table_new(schema ? schema : writes->schema, name));
    g_string_append(out, " , ");
    return FALSE;
}

GPtrArray *trigger_writes_find(const char *body, const char *schema, const char *functions)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    if (!g_utf8_validate(body, -1, NULL) || matches(AMBIGUOUS, body))
        return NULL;
    g_autofree char *code = substitute(QUOTED, body, blank, NULL);
    g_autofree char *spaced = substitute("`[^`]*`(*SKIP)(*FAIL)|\\s+", code, put_space, NULL);
    g_autofree char *rest = substitute(WRITE, spaced, take_write, &(Writes){schema, tables});
    g_autofree char *call = g_strdup_printf(
        "[`\"] ?\\(|\\. ?[\\w$]+ ?\\(|(?<![\\w$])(?!(?:%s) ?\\()[\\w$]+ ?\\(", functions);
    return matches(OTHER_WRITE, rest) || matches(call, rest) ? NULL : g_steal_pointer(&tables);
}

char *trigger_writes_find_stamp(const char *body)
{
    g_autoptr(GRegex) regex =
        g_regex_new("(?:\\bSET|,)\\s+NEW\\s*\\.\\s*(?<column>" NAME ")\\s*:?=\\s*"
                    "(?:NOW|CURRENT_TIMESTAMP|LOCALTIME(?:STAMP)?|UTC_TIMESTAMP)\\b",
                    (GRegexCompileFlags)FLAGS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_utf8_validate(body, -1, NULL) && g_regex_match(regex, body, 0, &match)
               ? fetch_name(match, "column")
               : NULL;
}
