#include "transform/query-masks.h"

#include "db/catalog/catalog.h"
#include "db/masked-errors.h"
#include "sql/tokens.h"
#include "transform/generated.h"
#include "transform/items.h"
#include "util/error.h"

#include <string.h>

void hidden_columns_release(HiddenColumns *hidden)
{
    g_clear_pointer(&hidden->masks, g_ptr_array_unref);
    g_clear_pointer(&hidden->omitted, g_ptr_array_unref);
}

static gboolean mentions_any(const char *sql, const GPtrArray *items)
{
    g_autofree char *name = items_find_mentioned(items, sql);
    return name != NULL;
}

/* The columns to look for */

/* Takes in a table that the query reads. A generated column may feed a later one, so the columns
 * are taken in their order. */
static gboolean note_table(Connection *connection, Table *table, HiddenColumns *hidden,
                           GError **error)
{
    g_autoptr(GHashTable) definitions = generated_read(connection, table, error);
    for (guint i = 0; definitions && i < table->columns->len; i++) {
        const Column *column = table->columns->pdata[i];
        const char *sql = g_hash_table_lookup(definitions, column);
        hidden->is_read |= items_name_column(hidden->masks, column->name) ||
                           items_name_column(hidden->omitted, column->name);
        if (mentions_any(sql, hidden->masks))
            g_ptr_array_add(hidden->masks, g_strdup(column->name));
        else if (mentions_any(sql, hidden->omitted))
            g_ptr_array_add(hidden->omitted, g_strdup(column->name));
    }
    return definitions != NULL;
}

gboolean query_masks_prepare(Connection *connection, Table *table, HiddenColumns *hidden,
                             GError **error)
{
    items_keep_for_query(hidden->masks, table->subquery);
    items_keep_for_query(hidden->omitted, table->subquery);
    if (hidden->masks->len + hidden->omitted->len == 0)
        return TRUE;
    /* In the run's own catalog, the query may have taken the place of a table that it reads. */
    g_autoptr(Catalog) catalog = catalog_read(connection, error);
    g_autoptr(GPtrArray) read = g_ptr_array_new();
    if (!catalog)
        return FALSE;
    const GPtrArray *all = catalog_tables(catalog);
    for (guint i = 0; i < all->len; i++)
        if (item_mentions_table(table->subquery, all->pdata[i]))
            g_ptr_array_add(read, all->pdata[i]);
    if (!catalog_describe(connection, read, error))
        return FALSE;
    for (guint i = 0; i < read->len; i++)
        if (!note_table(connection, read->pdata[i], hidden, error))
            return FALSE;
    g_autofree char *sql = g_steal_pointer(&table->subquery);
    hidden->is_read |= mentions_any(sql, hidden->masks); /* perhaps in another database */
    table->subquery = g_strconcat(hidden->is_read ? MASKED_COMMENT " " : "", sql, NULL);
    return TRUE;
}

/* Select lists */

static gboolean mentions_masked(Span span, const GPtrArray *masks)
{
    g_autofree char *sql = span_copy(span);
    return mentions_any(sql, masks);
}

static Span last_term(Span entry, Span *before)
{
    Span last = *before = (Span){entry.start, entry.start};
    for (Span term; span_next_term(&entry, &term); last = term)
        *before = last;
    return last;
}

/* An entry's name is its last term, unless that is an operand. */
static gboolean has_masked_name(Span entry, const GPtrArray *masks)
{
    Span before;
    Span last = last_term(entry, &before);
    while (term_is(before, ".")) { /* step back over the names of the table and its schema */
        entry.end = before.start;
        last_term(entry, &before);
    }
    gboolean is_operand = before.start < before.end && strchr("+-*/%|&^~<>=:#@", *before.start);
    return !is_operand && *last.start != '(' && mentions_masked(last, masks);
}

static gboolean is_star(Span entry)
{
    Span before;
    return term_is(last_term(entry, &before), "*");
}

/* A string such as 'email' counts in any other entry, as it may choose a field of a row. */
static gboolean is_named_string(Span entry)
{
    Span term;
    return span_next_term(&entry, &term) && *term.start == '\'' && span_next_term(&entry, &term) &&
           term_is(term, "AS");
}

/* Removes the text up to the FROM of this SELECT from `rest`, and returns its entries. */
static Span take_select_list(Span *rest)
{
    Span list = *rest;
    Span before = {rest->start, rest->start};
    for (Span term; span_next_term(rest, &term); before = term) {
        if (term_is(term, "FROM") && !term_is(before, "DISTINCT"))
            return (Span){list.start, term.start};
        if (before.end == list.start && (term_is(term, "DISTINCT") || term_is(term, "ALL") ||
                                         term_is(term, "ON") || term_is(before, "ON")))
            list.start = term.end;
    }
    return list;
}

/* In a union, the first SELECT names the columns, so a later * may put any value anywhere. `names`
 * has the entries of the first, or none if this is the first. */
static char *find_in_list(Span list, GArray *names, const GPtrArray *masks)
{
    gboolean is_first = names->len == 0;
    guint position = 0;
    for (Span entry; span_next_item(&list, &entry); position++) {
        if (is_first)
            g_array_append_val(names, entry);
        gboolean is_named =
            position < names->len && has_masked_name(g_array_index(names, Span, position), masks);
        if ((mentions_masked(entry, masks) && !is_named_string(entry) && !is_named) ||
            (!is_first && is_star(entry)))
            return g_strstrip(span_copy(entry));
    }
    return NULL;
}

/* Returns whether a group in parentheses after this term is a query of the same union. */
static gboolean precedes_branch(Span term)
{
    return term.start == term.end || term_is(term, "UNION") || term_is(term, "ALL") ||
           term_is(term, "DISTINCT") || term_is(term, "INTERSECT") || term_is(term, "EXCEPT");
}

/* Returns the first entry of any select list that reads a masked column and does not get the name
 * of one; or NULL. A subquery within an entry counts as a part of that entry, and one within a
 * filter returns nothing to the result. */
static char *find_renaming_entry(Span rest, GArray *names, const GPtrArray *masks)
{
    char *entry = NULL;
    gboolean is_in_filter = FALSE;
    Span before = {rest.start, rest.start};
    for (Span term; !entry && span_next_term(&rest, &term); before = term) {
        g_autoptr(GArray) own_names = g_array_new(FALSE, FALSE, sizeof(Span));
        is_in_filter = term_is(term, "WHERE") || (is_in_filter && !term_is(term, "SELECT"));
        if (term_is(term, "SELECT"))
            entry = find_in_list(take_select_list(&rest), names, masks);
        else if (*term.start == '(' && (!is_in_filter || precedes_branch(before)))
            entry = find_renaming_entry((Span){term.start + 1, term.end - 1},
                                        precedes_branch(before) ? names : own_names, masks);
    }
    return entry;
}

/* Returns SQL that reaches columns without their names: a list that renames them by position, as in
 * "c (a, b) AS (...)", or one of DuckDB's #2, COLUMNS() and UNPIVOT. */
static char *find_nameless_access(const char *sql)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "(?(DEFINE)(?<list>\\w+\\s*\\(\\s*[a-z_\"`][\\w\\s,\"`]*\\)))"
        "(?:\\b(?&list)(?=\\s*as\\s*(not\\s+)?(materialized\\s*)?\\()|\\)\\s*as\\s+\\K(?&list))"
        "|#\\d+|\\bcolumns(?=\\s*\\()|\\bunpivot\\b",
        G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, sql, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

/* The result */

/* DuckDB calls a second column "email" email_1, and SQLite email:1. */
static char *remove_repeat_number(const char *name)
{
    g_autoptr(GRegex) regex = g_regex_new("[_:]\\d+\\z", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(regex, name, -1, 0, "", 0, NULL);
}

static char *find_exposed_column(const Table *table, const GPtrArray *items)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = table->columns->pdata[i];
        g_autofree char *first = remove_repeat_number(column->name);
        if (!column_has_word(column, "masked") && !column_has(column, TRAIT_UNREADABLE) &&
            (items_name_column(items, column->name) || items_name_column(items, first)))
            return g_strdup(column->name);
    }
    return NULL;
}

static char *find_escape(const Table *table, const char *sql, const HiddenColumns *hidden)
{
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(Span));
    if (!hidden->is_read)
        return NULL;
    char *place = find_renaming_entry(span_of(sql), names, hidden->masks);
    if (!place)
        place = find_nameless_access(sql);
    if (!place)
        place = find_exposed_column(table, hidden->masks);
    return place ? place : find_exposed_column(table, hidden->omitted);
}

gboolean query_masks_check(const Table *table, const char *sql, const HiddenColumns *hidden,
                           GError **error)
{
    g_autofree char *place = find_escape(table, sql, hidden);
    if (!place)
        return TRUE;
    error_set(error, ERROR_USAGE,
              "--source-query %s may pass a masked or omitted column on in \"%s\"", table->label,
              place);
    error_set_detail(error, "a query sees the real values, and would copy them");
    return error_set_hint(
        error,
        "select each column by its name; give what comes from a masked one a name "
        "with AS, and mask that column of \"%s\" too",
        table->label);
}
