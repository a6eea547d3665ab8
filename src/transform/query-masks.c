#include "transform/query-masks.h"

#include "sql/tokens.h"
#include "transform/items.h"
#include "util/error.h"

static gboolean is_hidden(Span span, const GPtrArray *hidden)
{
    g_autofree char *sql = span_copy(span);
    g_autofree char *name = items_find_mentioned(hidden, sql);
    return name != NULL;
}

/* An entry's name is its last term, unless that is a group in parentheses or an operand. */
static gboolean has_hidden_name(Span entry, const GPtrArray *hidden)
{
    Span before = {entry.start, entry.start};
    Span last = before;
    guint count = 0;
    gboolean is_column = TRUE;
    for (Span term; span_next_term(&entry, &term);) {
        if (count == 0 && (term_is(term, "DISTINCT") || term_is(term, "ALL")))
            continue;
        is_column &= count++ % 2 == 0 || term_is(term, ".");
        before = last;
        last = term;
    }
    return (is_column || term_is(before, "AS")) && *last.start != '(' && is_hidden(last, hidden);
}

static char *find_in_list(Span list, const GPtrArray *hidden)
{
    for (Span entry; span_next_item(&list, &entry);)
        if (is_hidden(entry, hidden) && !has_hidden_name(entry, hidden))
            return g_strstrip(span_copy(entry));
    return NULL;
}

/* Removes the text up to the FROM of this SELECT from `rest`, and returns it. */
static Span take_select_list(Span *rest)
{
    Span list = *rest;
    Span before = {rest->start, rest->start};
    for (Span term; span_next_term(rest, &term); before = term)
        if (term_is(term, "FROM") && !term_is(before, "DISTINCT"))
            return (Span){list.start, term.start};
    return list;
}

/* Returns the first entry of any select list that reads a hidden column and does not have the name
 * of one; or NULL. A subquery within an entry counts as a part of that entry. */
static char *find_renaming_entry(const char *sql, const GPtrArray *hidden)
{
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(Span));
    g_array_append_vals(groups, (Span[]){span_of(sql)}, 1);
    for (guint i = 0; i < groups->len; i++) {
        Span rest = g_array_index(groups, Span, i);
        for (Span term; span_next_term(&rest, &term);) {
            char *entry =
                term_is(term, "SELECT") ? find_in_list(take_select_list(&rest), hidden) : NULL;
            if (entry)
                return entry;
            if (*term.start == '(')
                g_array_append_vals(groups, (Span[]){{term.start + 1, term.end - 1}}, 1);
        }
    }
    return NULL;
}

static char *find_unmasked_column(const Table *table, const GPtrArray *hidden)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = table->columns->pdata[i];
        if (!column_has_word(column, "masked") && !column_has(column, TRAIT_UNREADABLE) &&
            items_name_column(hidden, column))
            return g_strdup(column->name);
    }
    return NULL;
}

gboolean query_check_masks(const Table *table, const char *sql, const GPtrArray *masks,
                           GError **error)
{
    g_autoptr(GPtrArray) hidden = items_choose_for_query(masks, sql);
    g_autofree char *entry = find_renaming_entry(sql, hidden);
    if (!entry && !(entry = find_unmasked_column(table, hidden)))
        return TRUE;
    error_set(error, ERROR_USAGE, "--source-query %s reads a masked column in \"%s\"", table->label,
              entry);
    error_set_detail(error, "a query sees the real values, and would copy them");
    return error_set_hint(error, "name the result with AS, and mask that column of \"%s\" too",
                          table->label);
}
