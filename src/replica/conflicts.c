#include "replica/conflicts.h"

#include "replica/applier-error.h"
#include "sql/clause.h"
#include "sql/literal.h"
#include "util/text.h"

#include <xxhash.h>

/* Tables */

static const Index *find_identifying_index(const Table *table)
{
    for (guint i = 0; i < table->indexes->len; i++) {
        const Index *index = table->indexes->pdata[i];
        gboolean is_usable = index->unique;
        for (guint j = 0; j < index->columns->len; j++)
            is_usable &= !column_has(index->columns->pdata[j], TRAIT_NULLABLE);
        if (is_usable)
            return index;
    }
    return NULL;
}

static void add_column(TablePair *pair, const Column *column, Role role)
{
    pair->columns[pair->column_count++] =
        (ColumnPair){.side = {column, column},
                     .role = role,
                     .comparison = comparison_choose(column, column, TRUE)};
}

AppliedTable *applied_table_new(const Table *table, const char *logged_schema, const char *scope)
{
    const Index *key = find_identifying_index(table);
    AppliedTable *applied = g_new(AppliedTable, 1);
    TablePair *pair = &applied->pair;
    applied->logged = *table;
    applied->logged.schema = g_strdup(logged_schema);
    *pair = (TablePair){.name = table->label,
                        .side = {&applied->logged, table},
                        .columns = g_new(ColumnPair, table->columns->len),
                        .keyless = !key,
                        .scope = {NULL, scope}};
    for (guint i = 0; key && i < key->columns->len; i++)
        add_column(pair, key->columns->pdata[i], ROLE_KEY);
    for (guint i = 0; !key && i < table->columns->len; i++)
        if (!column_has(table->columns->pdata[i], TRAIT_GENERATED))
            add_column(pair, table->columns->pdata[i], ROLE_KEY);
    pair->key_count = pair->column_count;
    for (guint i = 0; i < table->columns->len; i++)
        if (table_pair_position(pair, TARGET, table->columns->pdata[i]) < 0)
            add_column(pair, table->columns->pdata[i], ROLE_COMPARED);
    return applied;
}

void applied_table_free(gpointer data)
{
    AppliedTable *applied = data;
    g_free(applied->logged.schema);
    g_free(applied->pair.columns);
    g_free(applied);
}

static void add_equality(GString *conditions, const Dialect *dialect, const Column *column,
                         const Value *value)
{
    dialect_append_name(dialect, clause_and(conditions), column->name);
    literal_append_operand(dialect, column, value, g_string_append(conditions, " = "));
}

char *applied_table_match_key(const Dialect *dialect, const TablePair *pair, const Value *cells)
{
    GString *conditions = g_string_new(NULL);
    g_autoptr(Row) key = row_new(cells, pair->key_count);
    if (pair->keyless)
        clause_add_guard(conditions, dialect, pair, key, TRUE);
    for (guint i = 0; !pair->keyless && i < pair->key_count; i++)
        add_equality(conditions, dialect, pair->columns[i].side[TARGET], &cells[i]);
    return g_string_free(conditions, FALSE);
}

/* Conflicts */

char *conflict_describe(const Conflict *conflict)
{
    g_autofree char *key = table_pair_describe_key(conflict->pair, TARGET, conflict->row->cells);
    g_autofree char *row = g_strdup_printf("the row (%s) of \"%s\"", key, conflict->pair->name);
    return conflict->kind == CONFLICT_MISSING
               ? g_strdup_printf("%s is missing, and the source has updated or deleted it", row)
               : g_strdup_printf("%s is in the way, as the source has written a duplicate of its "
                                 "key \"%s\"",
                                 row, conflict->index->name);
}

static void clear_conflict(gpointer data)
{
    row_free(((Conflict *)data)->row);
}

void conflict_search_init(ConflictSearch *search, Connection *replica)
{
    *search = (ConflictSearch){replica, g_array_new(FALSE, FALSE, sizeof(Conflict)),
                               g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(search->conflicts, clear_conflict);
}

void conflict_search_release(ConflictSearch *search)
{
    g_clear_pointer(&search->conflicts, g_array_unref);
    g_clear_pointer(&search->balances, g_hash_table_unref);
}

void conflict_search_restart(ConflictSearch *search)
{
    g_hash_table_remove_all(search->balances);
}

static gpointer hash_key(const TablePair *pair, const Value *cells)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    table_pair_identify(pair, TARGET, cells, identity);
    return GSIZE_TO_POINTER(XXH3_64bits_withSeed(identity->str, identity->len, (gsize)pair));
}

static int get_balance(const ConflictSearch *search, gpointer key)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(search->balances, key));
}

static void add_to_balance(ConflictSearch *search, gpointer key, int copies)
{
    g_hash_table_insert(search->balances, key, GINT_TO_POINTER(get_balance(search, key) + copies));
}

static GPtrArray *select_rows(Connection *replica, const TablePair *pair, GString *conditions,
                              GError **error)
{
    const Dialect *dialect = connection_dialect(replica);
    clause_add_filter(conditions, pair->scope[TARGET]);
    g_autofree char *list = clause_select_list(dialect, pair, TARGET, pair->column_count);
    g_autofree char *sql =
        dialect_expand(dialect, "select-sample", ABOUT_TABLE(pair->side[TARGET]), "list", list,
                       "where", conditions->str, "limit", "2", NULL);
    GPtrArray *rows = connection_query_rows(replica, sql, error);
    for (guint i = 0; rows && i < rows->len; i++)
        clause_type_cells(pair, TARGET, ((Row *)rows->pdata[i])->cells, pair->column_count);
    return rows;
}

/* The row then counts as deleted. */
static void add_duplicate(ConflictSearch *search, const TablePair *pair, const Index *index,
                          const Row *row)
{
    gpointer key = hash_key(pair, row->cells);
    if (g_hash_table_contains(search->balances, key))
        return;
    add_to_balance(search, key, -1);
    Conflict conflict = {CONFLICT_DUPLICATE, pair, row_new(row->cells, row->count), index};
    g_array_append_val(search->conflicts, conflict);
}

/* Returns NULL if the new row cannot be seen to have a new entry in the index. */
static GString *match_entry(const Dialect *dialect, const TablePair *pair, const Index *index,
                            const Value *before, const Value *after)
{
    g_autoptr(GString) conditions = g_string_new(NULL);
    gboolean is_new = !before;
    for (guint i = 0; i < index->columns->len; i++) {
        const Column *column = index->columns->pdata[i];
        int at = table_pair_position(pair, TARGET, column);
        if (!value_is_set(&after[at]))
            return NULL;
        is_new = is_new || !value_identical(&before[at], &after[at]);
        add_equality(conditions, dialect, column, &after[at]);
    }
    return is_new ? g_steal_pointer(&conditions) : NULL;
}

static gboolean find_duplicates(ConflictSearch *search, const TablePair *pair, const Value *before,
                                const Value *after, GError **error)
{
    const GPtrArray *indexes = pair->side[TARGET]->indexes;
    for (guint i = 0; i < indexes->len; i++) {
        const Index *index = indexes->pdata[i];
        g_autoptr(GString) conditions =
            index->unique
                ? match_entry(connection_dialect(search->replica), pair, index, before, after)
                : NULL;
        if (!conditions)
            continue;
        g_autoptr(GPtrArray) rows = select_rows(search->replica, pair, conditions, error);
        if (!rows)
            return FALSE;
        if (rows->len == 1)
            add_duplicate(search, pair, index, rows->pdata[0]);
    }
    return TRUE;
}

/* A missing row then counts as inserted, after whatever is in its own way has been deleted. */
static gboolean find_missing(ConflictSearch *search, const TablePair *pair, const Value *before,
                             GError **error)
{
    gpointer key = hash_key(pair, before);
    if (get_balance(search, key) > 0 || (!pair->keyless && get_balance(search, key) == 0 &&
                                         g_hash_table_contains(search->balances, key)))
        return TRUE;
    const Dialect *dialect = connection_dialect(search->replica);
    g_autofree char *where = applied_table_match_key(dialect, pair, before);
    g_autofree char *sql =
        dialect_expand(dialect, "count", ABOUT_TABLE(pair->side[TARGET]), "where", where, NULL);
    guint64 copies = 0;
    if (!connection_query_count(search->replica, sql, &copies, error))
        return FALSE;
    if ((gint64)copies + get_balance(search, key) > 0)
        return TRUE;
    add_to_balance(search, key, 1);
    Conflict conflict = {CONFLICT_MISSING, pair, row_new(before, pair->column_count), NULL};
    g_array_append_val(search->conflicts, conflict);
    return find_duplicates(search, pair, NULL, before, error);
}

gboolean conflict_search_add(ConflictSearch *search, const LogEvent *change, ConflictChecks checks,
                             GError **error)
{
    const TablePair *pair = change->pair;
    if (change->before) {
        if ((checks & CHECK_MISSING) && !find_missing(search, pair, change->before, error))
            return FALSE;
        add_to_balance(search, hash_key(pair, change->before), -1);
    }
    if (change->after) {
        if ((checks & CHECK_DUPLICATES) &&
            !find_duplicates(search, pair, change->before, change->after, error))
            return FALSE;
        add_to_balance(search, hash_key(pair, change->after), 1);
    }
    return TRUE;
}

/* Entries in messages */

/* MySQL puts the table's name before the index's. */
static const Index *find_index(const Table *table, const char *name)
{
    for (guint i = 0; i < table->indexes->len; i++) {
        const Index *index = table->indexes->pdata[i];
        g_autofree char *qualified = g_strconcat(table->name, ".", index->name, NULL);
        if (index->unique && (g_str_equal(name, index->name) || g_str_equal(name, qualified)))
            return index;
    }
    return NULL;
}

static void append_text(const Dialect *dialect, const Column *column, const GString *entry,
                        gsize length, GString *out)
{
    g_autoptr(GString) text = g_string_new_len(entry->str, (gssize)length);
    gboolean is_binary = column->family == FAMILY_BINARY;
    literal_append(dialect, is_binary ? column : NULL,
                   &(Value){is_binary ? VALUE_BLOB : VALUE_TEXT, length, text->str}, out);
}

/* Any hyphen may end the first column's value. Naming all those values lets the index be used. */
static GString *match_message(const Dialect *dialect, const Index *index, const char *message)
{
    const Column *first = index->columns->pdata[0];
    const Column *widest = first;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < index->columns->len; i++) {
        const Column *column = index->columns->pdata[i];
        dialect_append_name(dialect, text_separate(names, ", "), column->name);
        widest = column->family == FAMILY_BINARY ? column : widest;
    }
    g_autoptr(GString) entry =
        widest->family == FAMILY_BINARY ? applier_error_unescape(message) : g_string_new(message);
    g_autoptr(GString) whole = g_string_new(NULL);
    g_autoptr(GString) starts = g_string_new(NULL);
    append_text(dialect, widest, entry, entry->len, whole);
    append_text(dialect, first, entry, entry->len, starts);
    for (gsize i = 0; index->columns->len > 1 && i < entry->len; i++)
        if (entry->str[i] == '-')
            append_text(dialect, first, entry, i, g_string_append(starts, ", "));
    GString *conditions = g_string_new(NULL);
    dialect_append(dialect, conditions, "resume-entry", ABOUT_COLUMN(first), "starts", starts->str,
                   "list", names->str, "entry", whole->str, NULL);
    return conditions;
}

gboolean conflict_search_entry(ConflictSearch *search, const TablePair *pair,
                               const char *index_name, const char *entry, GError **error)
{
    const Index *index = find_index(pair->side[TARGET], index_name);
    if (!index)
        return TRUE;
    g_autoptr(GString) conditions =
        match_message(connection_dialect(search->replica), index, entry);
    g_autoptr(GPtrArray) rows = select_rows(search->replica, pair, conditions, error);
    conflict_search_restart(search);
    if (rows && rows->len == 1)
        add_duplicate(search, pair, index, rows->pdata[0]);
    return rows != NULL;
}
