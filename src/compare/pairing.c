#include "compare/pairing.h"

#include "compare/column-names.h"
#include "compare/column-reading.h"
#include "compare/key.h"
#include "compare/soft-delete.h"
#include "db/shards.h"
#include "util/error.h"
#include "util/suggest.h"

#include <string.h>

static guint length_of(const GPtrArray *list)
{
    return list ? list->len : 0;
}

/* Names that the user gave */

static gboolean any_table_has(const GPtrArray *tables, const char *name)
{
    for (guint i = 0; i < tables->len; i++)
        if (table_find_column(tables->pdata[i], name))
            return TRUE;
    return FALSE;
}

static gboolean fail_for_name(const char *option, const char *name, const GPtrArray *tables,
                              GError **error)
{
    Suggestion suggestion = {.word = name};
    for (guint i = 0; i < tables->len; i++)
        suggestion_consider_columns(&suggestion, tables->pdata[i]);
    if (tables->len != 1)
        error_set(error, ERROR_USAGE, "%s names \"%s\", but no table has such a column", option,
                  name);
    else
        error_set(error, ERROR_USAGE, "%s names \"%s\", but \"%s\" has no such column", option,
                  name, ((const Table *)tables->pdata[0])->label);
    return suggestion_hint(&suggestion, "", error);
}

static gboolean check_list(GPtrArray *const tables[SIDES], const char *option,
                           const GPtrArray *names, GError **error)
{
    for (guint i = 0; i < length_of(names); i++)
        if (!any_table_has(tables[SOURCE], names->pdata[i]) &&
            !any_table_has(tables[TARGET], names->pdata[i]))
            return fail_for_name(option, names->pdata[i], tables[SOURCE], error);
    return TRUE;
}

gboolean pairing_check_names(GPtrArray *const tables[SIDES], const PairingOptions *options,
                             GError **error)
{
    for (guint i = 0; i < length_of(options->mappings); i++) {
        g_auto(GStrv) names = g_strsplit(options->mappings->pdata[i], "=", SIDES);
        FOR_EACH_SIDE (side)
            if (!any_table_has(tables[side], names[side]))
                return fail_for_name("--map-column", names[side], tables[side], error);
    }
    if (options->soft_delete && !any_table_has(tables[TARGET], options->soft_delete))
        return fail_for_name("--soft-delete", options->soft_delete, tables[TARGET], error);
    return check_list(tables, "--columns", options->columns, error) &&
           check_list(tables, "--check-columns", options->checked, error) &&
           check_list(tables, "--ignore-columns", options->ignored, error);
}

static gboolean is_named(const Table *table, const Column *column, const GPtrArray *names)
{
    for (guint i = 0; column && i < length_of(names); i++)
        if (table_find_column(table, names->pdata[i]) == column)
            return TRUE;
    return FALSE;
}

static gboolean is_either_named(const TablePair *pair, const ColumnPair *column,
                                const GPtrArray *names)
{
    return is_named(pair->side[SOURCE], column->side[SOURCE], names) ||
           is_named(pair->side[TARGET], column->side[TARGET], names);
}

/* Pairing the columns */

/* Gives each source column the target column that --map-column names. */
static gboolean apply_mappings(const TablePair *pair, const GPtrArray *mappings,
                               GHashTable *partners, GError **error)
{
    for (guint i = 0; i < length_of(mappings); i++) {
        g_auto(GStrv) names = g_strsplit(mappings->pdata[i], "=", SIDES);
        Column *source = table_find_column(pair->side[SOURCE], names[SOURCE]);
        Column *target = table_find_column(pair->side[TARGET], names[TARGET]);
        if (!source || !target)
            continue;
        if (!g_hash_table_insert(partners, source, target) ||
            !g_hash_table_insert(partners, target, source))
            return error_set(error, ERROR_USAGE, "--map-column %s names a column a second time",
                             (const char *)mappings->pdata[i]);
    }
    return TRUE;
}

/* Lists every column of either table once, in the source's order. */
static GArray *match_columns(const TablePair *pair, const PairingOptions *options, GError **error)
{
    g_autoptr(GHashTable) partners = g_hash_table_new(NULL, NULL);
    if (!apply_mappings(pair, options->mappings, partners, error))
        return NULL;
    column_names_pair(pair->side, partners);
    if (!options->as_first_release)
        column_names_pair_loosely(pair->side, partners);

    GArray *matched = g_array_new(FALSE, FALSE, sizeof(ColumnPair));
    FOR_EACH_SIDE (side) {
        const GPtrArray *columns = pair->side[side]->columns;
        for (guint i = 0; i < columns->len; i++) {
            ColumnPair column = {.role = ROLE_KEPT};
            column.side[side] = columns->pdata[i];
            const Column *partner = g_hash_table_lookup(partners, column.side[side]);
            if (side == SOURCE)
                column.side[TARGET] = partner;
            if (side == SOURCE || !partner)
                g_array_append_val(matched, column);
        }
    }
    return matched;
}

/* The role of each column */

static gboolean is_wanted(const TablePair *pair, const ColumnPair *column,
                          const PairingOptions *options)
{
    FOR_EACH_SIDE (side)
        if (column->side[side] && column_has(column->side[side], TRAIT_OMITTED))
            return FALSE;
    return (!options->columns || is_either_named(pair, column, options->columns)) &&
           !is_either_named(pair, column, options->ignored);
}

GArray *pairing_match(const Table *const tables[SIDES], const PairingOptions *options,
                      GError **error)
{
    TablePair pair = {.side = {tables[SOURCE], tables[TARGET]}};
    GArray *matched = match_columns(&pair, options, error);
    for (guint i = 0; matched && i < matched->len; i++) {
        ColumnPair *column = &g_array_index(matched, ColumnPair, i);
        if (is_wanted(&pair, column, options) || is_either_named(&pair, column, options->key))
            column->role = ROLE_COMPARED;
    }
    return matched;
}

static gboolean fail_for_one_sided(const TablePair *pair, const ColumnPair *column, GError **error)
{
    Side side = column->side[SOURCE] ? SOURCE : TARGET;
    return error_set(error, ERROR_USAGE, "--columns names \"%s\", which only the %s's \"%s\" has",
                     column->side[side]->name, side_name(side), pair->side[side]->label);
}

static gboolean assign_roles(const TablePair *pair, GArray *matched, gboolean same_engine,
                             const PairingOptions *options, GError **error)
{
    for (guint i = 0; i < matched->len; i++) {
        ColumnPair *column = &g_array_index(matched, ColumnPair, i);
        gboolean wanted = is_wanted(pair, column, options);
        if (column->side[SOURCE] && column->side[TARGET]) {
            column->role = wanted ? ROLE_COMPARED : ROLE_CARRIED;
            column->comparison =
                comparison_choose(column->side[SOURCE], column->side[TARGET], same_engine);
        } else if (wanted && options->columns) {
            return fail_for_one_sided(pair, column, error);
        }
    }
    return TRUE;
}

static gboolean check_comparable(const TablePair *pair, const ColumnPair *column, GError **error)
{
    const Column *source = column->side[SOURCE];
    if (column->comparison != COMPARE_NONE)
        return TRUE;
    error_set(error, ERROR_DATA, "cannot compare column \"%s\".\"%s\"", pair->name, source->name);
    error_set_detail(error, "it is %s in the source and %s in the target", source->type,
                     column->side[TARGET]->type);
    FOR_EACH_SIDE (side)
        if (column_has_word(column->side[side], "listed-objects"))
            error_set_detail(error, "the %s's arrays or composite values refer to large objects",
                             side_name(side));
        else if (column_has(column->side[side], TRAIT_LARGE_OBJECT))
            error_set_detail(
                error,
                "the %s's column refers to large objects, which pair only with binary columns",
                side_name(side));
    return error_set_hint(error, "leave it out with --ignore-columns");
}

/* Returns whether a column that is not compared must still be read, as it must for a repair. If its
 * value cannot be copied from the source, it becomes a column of the target alone. */
static gboolean keep_uncompared(ColumnPair *column, const PairingOptions *options)
{
    if (!options->for_repair || !column->side[TARGET] ||
        column_has(column->side[TARGET], TRAIT_UNREADABLE))
        return FALSE;
    if (column->comparison == COMPARE_NONE || column_has(column->side[SOURCE], TRAIT_UNREADABLE))
        *column = (ColumnPair){.side[TARGET] = column->side[TARGET], .role = ROLE_KEPT};
    return TRUE;
}

static gboolean is_loose(const Looseness *looseness)
{
    return looseness->tolerance || looseness->time_digits >= 0 || looseness->trim;
}

static gboolean has_nulls_rule(const Looseness *looseness)
{
    return looseness->zero_dates_as_null || looseness->empty_as_null;
}

/* Puts the key's columns first, in its order, and then the others that are needed. */
static gboolean arrange(TablePair *pair, GArray *matched, const GPtrArray *key,
                        const PairingOptions *options, GError **error)
{
    pair->columns = g_new(ColumnPair, matched->len);
    pair->layout = g_new(guint, matched->len);
    pair->key_count = key->len;
    guint next = key->len;
    for (guint i = 0; i < matched->len; i++) {
        ColumnPair *column = &g_array_index(matched, ColumnPair, i);
        guint position = 0;
        if (g_ptr_array_find((GPtrArray *)key, column, &position)) {
            column->role = ROLE_KEY;
        } else if (column->role == ROLE_COMPARED || keep_uncompared(column, options)) {
            column->looseness = is_loose(&options->looseness) || has_nulls_rule(&options->looseness)
                                    ? &options->looseness
                                    : NULL;
            position = next++;
        } else {
            continue;
        }
        if (column_pair_is_compared(column) && !check_comparable(pair, column, error))
            return FALSE;
        pair->columns[position] = *column;
        pair->layout[pair->column_count++] = position;
    }
    return TRUE;
}

static gboolean fail_to_check(const TablePair *pair, const ColumnPair *column, GError **error)
{
    Side side = column->side[SOURCE] ? SOURCE : TARGET;
    error_set(error, ERROR_USAGE, "--check-columns names \"%s\".\"%s\", which is not compared",
              pair->side[side]->label, column->side[side]->name);
    if (!column->side[side_other(side)])
        return error_set_detail(error, "only the %s has that column", side_name(side));
    return error_set_detail(error, "--columns or --ignore-columns leaves it out");
}

/* Applies --check-columns. All the columns stay checked in a table that has none of the named ones,
 * or has no key. */
static gboolean choose_checked(const TablePair *pair, GArray *matched, const GPtrArray *key,
                               const PairingOptions *options, GError **error)
{
    gboolean has_named = FALSE;
    for (guint i = 0; i < matched->len; i++) {
        const ColumnPair *column = &g_array_index(matched, ColumnPair, i);
        if (!is_either_named(pair, column, options->checked))
            continue;
        if (column->role != ROLE_COMPARED && !g_ptr_array_find((GPtrArray *)key, column, NULL))
            return fail_to_check(pair, column, error);
        has_named = TRUE;
    }
    for (guint i = 0; has_named && i < matched->len; i++) {
        ColumnPair *column = &g_array_index(matched, ColumnPair, i);
        column->is_unchecked = column->role == ROLE_COMPARED &&
                               !g_ptr_array_find((GPtrArray *)key, column, NULL) &&
                               !is_either_named(pair, column, options->checked);
    }
    return TRUE;
}

/* Checks that need a query */

static gboolean names_column(const char *filter, const Column *column)
{
    g_autofree char *name = g_regex_escape_string(column->name, -1);
    g_autofree char *word = g_strdup_printf("(?<!\\w)%s(?!\\w)", name);
    return g_regex_match_simple(word, filter, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Refuses a filter with a time that has no zone, if this server forces a zone on the session. The
 * other side reads such a time as UTC, and so would choose other rows. */
static gboolean check_filter_zone(const Connection *connection, const Table *table,
                                  const char *option, const char *filter, GError **error)
{
    const char *zone = dialect_get(connection_dialect(connection), "forced-zone");
    if (!zone || !g_regex_match_simple("'\\d{4}-\\d\\d-\\d\\d[\\d :.]*'|current_date", filter,
                                       G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return TRUE;
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = table->columns->pdata[i];
        if (!g_str_equal(column->variant, "timestamp.zoned") || !names_column(filter, column))
            continue;
        error_set(error, ERROR_USAGE,
                  "%s has a time without a zone, which the %s would take for %s", option,
                  side_name(connection->server->side), zone);
        return error_set_hint(error, "name the zone, as in TIMESTAMP '2024-01-31 00:00:00 UTC'");
    }
    return TRUE;
}

gboolean pairing_check_filter(Connection *connection, const Table *table, const char *option,
                              const char *filter, GError **error)
{
    if (!filter)
        return TRUE;
    g_autofree char *sql = dialect_expand(connection_dialect(connection), "check-filter",
                                          ABOUT_TABLE(table), "filter", filter, NULL);
    g_autoptr(GError) failure = NULL;
    if (connection_query(connection, sql, NULL, NULL, &failure))
        return check_filter_zone(connection, table, option, filter, error);
    if (!error_is(failure, ERROR_QUERY) && !error_is(failure, ERROR_CONSTRAINT))
        return error_move(error, &failure);
    return error_set(error, ERROR_USAGE, "%s does not fit the %s's table \"%s\": %s", option,
                     side_name(connection->server->side), table->label, failure->message);
}

/* Some catalogs do not list the columns that the account may not read. */
static gboolean find_hidden_columns(Connection *connection, const Table *table, gboolean *found,
                                    GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    if (!dialect_get(dialect, "check-columns") || table->is_new)
        return TRUE;
    g_autofree char *sql = dialect_expand(dialect, "check-columns", ABOUT_TABLE(table), NULL);
    g_autoptr(GError) failure = NULL;
    *found = !connection_query(connection, sql, NULL, NULL, &failure);
    if (!failure || error_is(failure, ERROR_DENIED))
        return TRUE;
    error_move(error, &failure);
    return error_prefix(error, "cannot read the %s's table \"%s\"",
                        side_name(connection->server->side), table->label);
}

static gboolean check_readable(const Connection *connection, const Table *table, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autofree char *reason =
        dialect_get(dialect, "compare-refusal")
            ? dialect_expand(dialect, "compare-refusal", ABOUT_TABLE(table), NULL)
            : NULL;
    if (!reason || !*reason)
        return TRUE;
    error_set(error, ERROR_REFUSED, "the %s's \"%s\" cannot be compared",
              side_name(connection->server->side), table->label);
    error_set_detail(error, "%s", reason);
    return error_set_hint(error, "leave it out with --exclude");
}

static gboolean check_table(const ShardCall *call, gpointer data, GError **error)
{
    TablePair *pair = data;
    Connection *connection = call->connection;
    const Table *table = call->table;
    Side side = connection->server->side;
    gboolean has_hidden_columns = FALSE;
    if (!check_readable(connection, table, error) ||
        !find_hidden_columns(connection, table, &has_hidden_columns, error))
        return FALSE;
    pair->has_hidden_columns[side] |= has_hidden_columns;
    return pairing_check_filter(connection, table, "--where", pair->where, error) &&
           pairing_check_filter(connection, table,
                                side == SOURCE ? "--source-where" : "--target-where",
                                pair->scope[side], error);
}

static gboolean check_side(Connection *connection, Side side, gpointer pair, GError **error)
{
    return shards_run_in_turn(connection, ((const TablePair *)pair)->side[side], check_table, pair,
                              error);
}

/* Whether the user has ignored all the columns that this side hides. Only the other side can tell
 * their names, so it must hide none itself, and each of its unpaired columns must be ignored. */
static gboolean ignores_hidden_columns(const TablePair *pair, const GArray *matched, Side side,
                                       const GPtrArray *ignored)
{
    guint unpaired = 0;
    for (guint i = 0; i < matched->len; i++) {
        const ColumnPair *column = &g_array_index(matched, ColumnPair, i);
        if (column->side[side])
            continue;
        if (!is_either_named(pair, column, ignored))
            return FALSE;
        unpaired++;
    }
    return unpaired > 0 && !pair->has_hidden_columns[side_other(side)];
}

static gboolean check_hidden_columns(const TablePair *pair, const GArray *matched,
                                     const PairingOptions *options, GError **error)
{
    FOR_EACH_SIDE (side) {
        if (!pair->has_hidden_columns[side] || options->columns ||
            ignores_hidden_columns(pair, matched, side, options->ignored))
            continue;
        error_set(error, ERROR_DENIED, "the account cannot read all of the %s's table \"%s\"",
                  side_name(side), pair->side[side]->label);
        return error_set_hint(error,
                              "grant SELECT on the whole table, or choose columns with --columns");
    }
    return TRUE;
}

/* A table that lacks the column is compared as usual. A safety check refuses to delete from it. */
static gboolean attach_mark(TablePair *pair, GArray *matched, ConnectionPair *connections,
                            const PairingOptions *options, GError **error)
{
    if (!options->soft_delete)
        return TRUE;
    const Column *mark = table_find_column(pair->side[TARGET], options->soft_delete);
    for (guint i = 0; mark && i < matched->len; i++) {
        ColumnPair *column = &g_array_index(matched, ColumnPair, i);
        if (column->side[TARGET] != mark)
            continue;
        if (is_either_named(pair, column, options->key))
            return error_set(error, ERROR_USAGE,
                             "--key cannot name \"%s\", the column of --soft-delete", mark->name);
        return soft_delete_attach(pair, column, connections, error);
    }
    g_message("the target's \"%s\" has no column \"%s\", so --soft-delete does not apply to it",
              pair->side[TARGET]->label, options->soft_delete);
    return TRUE;
}

TablePair *pairing_build(ConnectionPair *connections, const Table *const tables[SIDES],
                         const PairingOptions *options, GError **error)
{
    g_autoptr(TablePair) pair = g_new0(TablePair, 1);
    pair->name = tables[SOURCE]->label;
    pair->where = options->where;
    memcpy(pair->side, tables, sizeof pair->side);
    FOR_EACH_SIDE (side)
        pair->scope[side] = table_outer_filter(tables[side], options->scope[side]);
    if (!connection_pair_both(connections, check_side, pair, error))
        return NULL;

    gboolean same_engine = dialect_same_engine(connection_dialect(&connections->side[SOURCE]),
                                               connection_dialect(&connections->side[TARGET]));
    g_autoptr(GArray) matched = match_columns(pair, options, error);
    if (!matched || !check_hidden_columns(pair, matched, options, error) ||
        !assign_roles(pair, matched, same_engine, options, error) ||
        !attach_mark(pair, matched, connections, options, error))
        return NULL;
    column_reading_choose_for_pairs(connections, matched);
    g_autoptr(GPtrArray) key =
        key_choose(connections, pair, matched, options->key, !options->as_first_release, error);
    if (!key ||
        (!options->as_first_release && !key_check_paired(pair, matched, options->ignored, error)))
        return NULL;
    for (guint i = 0; i < key->len; i++) {
        const ColumnPair *column = key->pdata[i];
        if (is_either_named(pair, column, options->ignored)) {
            error_set(error, ERROR_USAGE,
                      "column \"%s\".\"%s\" is in the key, and cannot be ignored", pair->name,
                      column->side[SOURCE]->name);
            error_set_hint(error, "choose another key with --key");
            return NULL;
        }
    }
    if (pair->keyless && is_loose(&options->looseness))
        g_message("\"%s\" has no key, so its rows are compared exactly", pair->name);
    if (!choose_checked(pair, matched, key, options, error) ||
        !arrange(pair, matched, key, options, error))
        return NULL;
    column_reading_choose_for_key(connections, pair);
    return g_steal_pointer(&pair);
}
