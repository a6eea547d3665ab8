#include "changelog/binlog-statement.h"

#include <string.h>

static gboolean is_word_character(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$';
}

/* The server runs the text of a comment that begins with ! or M!, so only its marks are skipped. */
static const char *skip_blanks(const char *at)
{
    for (;;) {
        const char *end = NULL;
        if (g_ascii_isspace(*at))
            at++;
        else if (g_str_has_prefix(at, "/*!") || g_str_has_prefix(at, "/*M!"))
            at += 2 + strspn(at + 2, "M!0123456789");
        else if (g_str_has_prefix(at, "*/"))
            at += 2;
        else if (g_str_has_prefix(at, "/*") && (end = strstr(at + 2, "*/")))
            at = end + 2;
        else if (*at == '#' || g_str_has_prefix(at, "--"))
            at += strcspn(at, "\n");
        else
            return at;
    }
}

/* Moves past the words, which single spaces separate, if the text begins with them. */
static gboolean take_words(const char **text, const char *words)
{
    const char *at = *text;
    while (*words) {
        gsize length = strcspn(words, " ");
        if (g_ascii_strncasecmp(at, words, length) != 0 || is_word_character(at[length]))
            return FALSE;
        at = skip_blanks(at + length);
        words += length + (words[length] == ' ');
    }
    *text = at;
    return TRUE;
}

/* A version comment's digits may stand right before a name. */
gboolean binlog_statement_mentions(const char *statement, const char *name)
{
    gsize length = strlen(name);
    if (!g_str_is_ascii(name) || strpbrk(name, "`\""))
        return TRUE;
    for (const char *at = statement; *at; at++)
        if ((at == statement || !is_word_character(at[-1]) || g_ascii_isdigit(at[-1])) &&
            g_ascii_strncasecmp(at, name, length) == 0 && !is_word_character(at[length]))
            return TRUE;
    return FALSE;
}

StatementEffect binlog_statement_classify(const char *statement, const char **rest)
{
    static const struct {
        const char *words;
        StatementEffect effect;
    } beginnings[] = {
        {"BEGIN", STATEMENT_HARMLESS},
        {"COMMIT", STATEMENT_HARMLESS},
        {"ROLLBACK", STATEMENT_HARMLESS},
        {"SAVEPOINT", STATEMENT_HARMLESS},
        {"RELEASE", STATEMENT_HARMLESS},
        {"GRANT", STATEMENT_HARMLESS},
        {"REVOKE", STATEMENT_HARMLESS},
        {"FLUSH", STATEMENT_HARMLESS},
        {"ANALYZE TABLE", STATEMENT_HARMLESS},
        {"SET PASSWORD", STATEMENT_HARMLESS},
        {"SET DEFAULT ROLE", STATEMENT_HARMLESS},
        {"CREATE USER", STATEMENT_HARMLESS},
        {"ALTER USER", STATEMENT_HARMLESS},
        {"DROP USER", STATEMENT_HARMLESS},
        {"DROP TEMPORARY", STATEMENT_HARMLESS},
        {"XA START", STATEMENT_XA_START},
        {"XA END", STATEMENT_XA_END},
        {"XA COMMIT", STATEMENT_XA_COMMIT},
        {"XA ROLLBACK", STATEMENT_XA_ROLLBACK},
        {"TRUNCATE", STATEMENT_TRUNCATE},
        {"DROP DATABASE", STATEMENT_DATABASE},
        {"DROP SCHEMA", STATEMENT_DATABASE},
        {"CREATE OR REPLACE DATABASE", STATEMENT_DATABASE},
        {"CREATE OR REPLACE SCHEMA", STATEMENT_DATABASE},
        {"CREATE", STATEMENT_DDL},
        {"ALTER", STATEMENT_DDL},
        {"DROP", STATEMENT_DDL},
        {"RENAME", STATEMENT_DDL},
        {"OPTIMIZE", STATEMENT_DDL},
        {"REPAIR", STATEMENT_DDL},
        {"INSERT", STATEMENT_WRITE},
        {"REPLACE", STATEMENT_WRITE},
        {"UPDATE", STATEMENT_WRITE},
        {"DELETE", STATEMENT_WRITE},
    };
    const char *start = skip_blanks(statement);
    *rest = start;
    if (!*start)
        return STATEMENT_HARMLESS;

    /* CREATE TABLE ... SELECT may call a function that writes. */
    if ((take_words(rest, "CREATE TABLE") || take_words(rest, "CREATE TEMPORARY TABLE") ||
         take_words(rest, "CREATE OR REPLACE TABLE")) &&
        binlog_statement_mentions(*rest, "SELECT"))
        return STATEMENT_UNKNOWN;
    *rest = start;
    for (guint i = 0; i < G_N_ELEMENTS(beginnings); i++)
        if (take_words(rest, beginnings[i].words))
            return beginnings[i].effect;
    return STATEMENT_UNKNOWN;
}
