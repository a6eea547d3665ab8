#include "sql/definition.h"

#include <string.h>

typedef struct {
    const char *start, *end;
} Span;

static gboolean is_word_character(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$' || (guchar)c >= 0x80;
}

static const char *skip_past(const char *at, const char *closing)
{
    const char *found = strstr(at, closing);
    return found ? found + strlen(closing) : at + strlen(at);
}

static gboolean is_comment(const char *at)
{
    return strncmp(at, "--", 2) == 0 || strncmp(at, "/*", 2) == 0;
}

/* A doubled quote ends one token and starts the next, which does no harm here. */
static const char *skip_token(const char *at)
{
    if (is_comment(at))
        return skip_past(at + 2, *at == '-' ? "\n" : "*/");
    if (strchr("'\"`[", *at))
        return skip_past(at + 1, *at == '[' ? "]" : (char[]){*at, '\0'});
    if (!is_word_character(*at))
        return at + 1;
    while (is_word_character(*at))
        at++;
    return at;
}

/* Takes a token, or all that is in a pair of parentheses, off the front. FALSE at the end. */
static gboolean next_term(Span *rest, Span *term)
{
    const char *at = rest->start;
    while (at < rest->end && (g_ascii_isspace(*at) || is_comment(at)))
        at = skip_token(at);
    term->start = at;
    for (int depth = 0; at < rest->end && (at == term->start || depth > 0); at = skip_token(at))
        depth += (*at == '(') - (*at == ')');
    term->end = rest->start = at;
    return term->end > term->start;
}

static gboolean term_is(Span term, const char *word)
{
    return (gsize)(term.end - term.start) == strlen(word) &&
           g_ascii_strncasecmp(term.start, word, strlen(word)) == 0;
}

static gboolean skip_to_word(Span *rest, const char *word)
{
    for (Span term; next_term(rest, &term);)
        if (term_is(term, word))
            return TRUE;
    return FALSE;
}

static char *copy_span(Span span)
{
    GString *text = g_string_new(NULL);
    for (const char *at = span.start; at < span.end; at = skip_token(at)) {
        if (is_comment(at))
            g_string_append_c(text, ' ');
        else
            g_string_append_len(text, at, skip_token(at) - at);
    }
    return g_string_free(text, FALSE);
}

static Span whole(const char *text)
{
    return (Span){text, text + strlen(text)};
}

/* What is inside the statement's first parentheses. */
static Span list_of(const char *statement)
{
    Span rest = whole(statement);
    for (Span term; next_term(&rest, &term);)
        if (*term.start == '(')
            return (Span){term.start + 1, term.end - 1};
    return rest;
}

static Span item_of(const char *statement, guint number)
{
    Span rest = list_of(statement);
    for (guint i = 0; i < number; i++)
        skip_to_word(&rest, ",");
    Span item = rest;
    if (skip_to_word(&rest, ","))
        item.end = rest.start - 1;
    return item;
}

char *definition_index_member(const char *create_index, guint number)
{
    Span rest = item_of(create_index, number);
    Span member = {rest.start, rest.start};
    for (Span term; next_term(&rest, &term);)
        if (!term_is(term, "ASC") && !term_is(term, "DESC"))
            member.end = term.end;
    return copy_span(member);
}

char *definition_index_predicate(const char *create_index)
{
    Span rest = whole(create_index);
    return skip_to_word(&rest, "WHERE") ? copy_span(rest) : NULL;
}

char *definition_generation(const char *create_table, guint number)
{
    Span rest = item_of(create_table, number);
    Span term;
    return skip_to_word(&rest, "AS") && next_term(&rest, &term) ? copy_span(term) : NULL;
}

char *definition_checks(const char *create_table)
{
    GString *checks = g_string_new(NULL);
    Span rest = list_of(create_table);
    for (Span term; skip_to_word(&rest, "CHECK") && next_term(&rest, &term);) {
        g_autofree char *check = copy_span(term);
        g_string_append_printf(checks, "%s%s", checks->len > 0 ? " AND " : "", check);
    }
    return g_string_free(checks, checks->len == 0);
}

gboolean definition_mentions(const char *expression, const char *column)
{
    gsize length = strlen(column);
    if (strpbrk(column, "\"`")) /* it is spelled otherwise between quotes */
        return TRUE;
    for (const char *at = expression; *at; at++)
        if (g_ascii_strncasecmp(at, column, length) == 0 && !is_word_character(at[length]) &&
            (at == expression || !is_word_character(at[-1])))
            return TRUE;
    return FALSE;
}
