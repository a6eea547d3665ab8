#include "preflight/uncompared.h"

#include "sql/clause.h"
#include "util/error.h"
#include "util/text.h"

/* A comparison that --limit has ended may have found the delete of an edited row but not its
 * insert. */
static gboolean may_replace_rows(const TableResult *result, const TableRound *round)
{
    const DiffCounts *counts = &result->compare.counts;
    return result->pair->keyless && !result->pair->mark && round->pending[CHANGE_DELETE] > 0 &&
           (round->pending[CHANGE_INSERT] > 0 ||
            (counts->partial && !counts->is_left_out[CHANGE_INSERT]));
}

static gboolean is_uncompared(const TablePair *pair, const Column *column)
{
    int position = table_pair_position(pair, TARGET, column);
    return !column_has(column, TRAIT_GENERATED) &&
           (position < 0 || !column_pair_is_compared(&pair->columns[position]));
}

/* Sets `*holds` if the column has a value in some row. An unreadable column is assumed to have
 * one. */
static gboolean holds_values(Connection *target, const TablePair *pair, const Column *column,
                             gboolean *holds, GError **error)
{
    const Dialect *dialect = connection_dialect(target);
    *holds = column_has(column, TRAIT_UNREADABLE);
    if (*holds)
        return TRUE;
    g_autoptr(GString) where = g_string_new(NULL);
    dialect_append(dialect, where, "not-null", ABOUT_COLUMN(column), NULL);
    clause_add_filter(where, pair->scope[TARGET]);
    g_autofree char *sql = dialect_expand(dialect, "first", ABOUT_TABLE(pair->side[TARGET]), "list",
                                          "1", "where", where->str, NULL);
    g_autoptr(Row) row = NULL;
    gboolean answered = connection_query_row(target, sql, &row, error);
    *holds = row != NULL;
    return answered;
}

/* Lists the uncompared columns that hold values, for an error message. */
static gboolean list_columns(Connection *target, const TablePair *pair, GString *list,
                             GError **error)
{
    const Table *table = pair->side[TARGET];
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = table->columns->pdata[i];
        gboolean holds = FALSE;
        if (is_uncompared(pair, column) && !holds_values(target, pair, column, &holds, error))
            return FALSE;
        if (holds)
            g_string_append_printf(text_separate(list, ", "), "\"%s\"", column->name);
    }
    if (pair->has_hidden_columns[TARGET])
        text_join(list, ", ", "the columns that the account cannot see");
    return TRUE;
}

gboolean uncompared_find_loss(Connection *target, const TableResult *result,
                              const TableRound *round, GError **loss, GError **error)
{
    g_autoptr(GString) columns = g_string_new(NULL);
    if (may_replace_rows(result, round) && !list_columns(target, result->pair, columns, error))
        return FALSE;
    if (columns->len == 0)
        return TRUE;
    error_set(loss, ERROR_REFUSED, "replacing rows of \"%s\" would discard the values of %s",
              result->pair->side[TARGET]->label, columns->str);
    error_set_detail(loss, "the table has no key, so a changed row is deleted and inserted again, "
                           "and loses the values that are not compared");
    error_set_hint(loss, "name columns that identify a row with --key; or, if those values are not "
                         "needed, delete the old rows first in a run with --no-insert");
    return TRUE;
}
