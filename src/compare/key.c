#include "compare/key.h"

#include "compare/lookup.h"
#include "db/shards.h"
#include "sql/clause.h"
#include "util/error.h"
#include "util/suggest.h"
#include "util/text.h"

static ColumnPair *find_paired(GArray *matched, Side side, const Column *column)
{
    for (guint i = 0; column && i < matched->len; i++) {
        ColumnPair *candidate = &g_array_index(matched, ColumnPair, i);
        if (candidate->side[side] == column)
            return candidate->side[side_other(side)] ? candidate : NULL;
    }
    return NULL;
}

static gboolean key_has(const GPtrArray *key, Side side, const Column *column)
{
    for (guint i = 0; i < key->len; i++)
        if (((const ColumnPair *)key->pdata[i])->side[side] == column)
            return TRUE;
    return FALSE;
}

/* Records whether the side's indexes can find the key, and keep it unique. A warehouse's
 * keys do not help lookups, and most warehouses only declare them. */
static void note_indexes(TablePair *pair, const GPtrArray *key, Side side)
{
    const GPtrArray *indexes = pair->side[side]->indexes;
    gboolean is_warehouse = pair->side[side]->is_warehouse;
    gboolean enforces_keys =
        !is_warehouse || text_is_among(pair->side[side]->words, "enforces-keys");
    pair->key_is_unique[side] = pair->key_is_indexed[side] = FALSE;
    for (guint i = 0; i < indexes->len && enforces_keys; i++) {
        const Index *index = indexes->pdata[i];
        guint covered = 0;
        while (covered < index->columns->len && key_has(key, side, index->columns->pdata[covered]))
            covered++;
        pair->key_is_indexed[side] |= covered > 0 && !is_warehouse;
        pair->key_is_unique[side] |=
            index->unique && covered == index->columns->len && !pair->key_holds_nulls;
    }
}

/* NULL in keys */

typedef struct {
    const TablePair *pair;
    const GPtrArray *key;
    gboolean only_duplicates; /* only a key that occurs twice counts */
    gboolean found[SIDES];
} NullSearch;

static gboolean look_for_null(Connection *connection, Side side, gpointer data, GError **error)
{
    NullSearch *search = data;
    const Dialect *dialect = connection_dialect(connection);
    g_autoptr(GString) tests = g_string_new(NULL);
    g_autoptr(GString) groups = g_string_new(NULL);
    for (guint i = 0; i < search->key->len; i++) {
        const Column *column = ((const ColumnPair *)search->key->pdata[i])->side[side];
        dialect_append(dialect, text_separate(groups, ", "), "group", ABOUT_COLUMN(column), NULL);
        if (column_has(column, TRAIT_NULLABLE))
            dialect_append(dialect, g_string_append(tests, tests->len > 0 ? " OR " : "("),
                           "guard-null", ABOUT_COLUMN(column), NULL);
    }
    if (tests->len == 0)
        return TRUE;

    clause_add_filter(g_string_append_c(tests, ')'), search->pair->scope[side]);
    g_autoptr(Row) row = NULL;
    gboolean answered =
        shards_query_row(connection, &row, error, search->only_duplicates ? "duplicate" : "first",
                         ABOUT_TABLE(search->pair->side[side]), "list", "1", "where", tests->str,
                         "groups", groups->str, "short", NULL, NULL);
    search->found[side] = row != NULL;
    return answered;
}

static gboolean is_nullable(const GPtrArray *key, Side side)
{
    for (guint i = 0; i < key->len; i++)
        if (column_has(((const ColumnPair *)key->pdata[i])->side[side], TRAIT_NULLABLE))
            return TRUE;
    return FALSE;
}

/* Sets `*found` if either side has a key with a NULL in it. */
static gboolean find_nulls(ConnectionPair *connections, const TablePair *pair, const GPtrArray *key,
                           gboolean only_duplicates, gboolean *found, GError **error)
{
    NullSearch search = {.pair = pair, .key = key, .only_duplicates = only_duplicates};
    if ((is_nullable(key, SOURCE) || is_nullable(key, TARGET)) &&
        !connection_pair_both(connections, look_for_null, &search, error))
        return error_prefix(error, "cannot read table \"%s\"", pair->name);
    *found = search.found[SOURCE] || search.found[TARGET];
    return TRUE;
}

/* Choosing the key */

static void suggest_paired(const GArray *matched, const char *name, GError **error)
{
    Suggestion suggestion = {.word = name};
    for (guint i = 0; i < matched->len; i++) {
        const ColumnPair *column = &g_array_index(matched, ColumnPair, i);
        if (column->side[SOURCE] && column->side[TARGET])
            suggestion_consider(&suggestion, column->side[SOURCE]->name);
    }
    suggestion_hint(&suggestion, "", error);
}

static GPtrArray *key_of_names(const TablePair *pair, GArray *matched, const GPtrArray *names,
                               GError **error)
{
    g_autoptr(GPtrArray) key = g_ptr_array_new();
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        ColumnPair *column = NULL;
        FOR_EACH_SIDE (side)
            if (!column)
                column = find_paired(matched, side, table_find_column(pair->side[side], name));
        if (!column) {
            error_set(error, ERROR_USAGE,
                      "--key names \"%s\", but \"%s\" does not have such a column on both sides",
                      name, pair->name);
            suggest_paired(matched, name, error);
            return NULL;
        }
        if (!g_ptr_array_find(key, column, NULL))
            g_ptr_array_add(key, column);
    }
    return g_steal_pointer(&key);
}

/* Returns the index's columns if they can serve as the key, and otherwise NULL. A primary key
 * qualifies even if it is nullable, which SQLite allows. */
static GPtrArray *key_of_index(GArray *matched, Side side, const Index *index)
{
    g_autoptr(GPtrArray) key = g_ptr_array_new();
    for (guint i = 0; i < index->columns->len; i++) {
        ColumnPair *column = find_paired(matched, side, index->columns->pdata[i]);
        if (!column)
            return NULL;
        if (!g_ptr_array_find(key, column, NULL))
            g_ptr_array_add(key, column);
    }
    return index->unique && (index->primary || !is_nullable(key, side)) ? g_steal_pointer(&key)
                                                                        : NULL;
}

typedef struct {
    gboolean primary;
    gboolean with_nulls; /* it may hold NULLs, as long as no such key occurs twice */
} KeyKind;

/* In the order of preference. */
static const KeyKind KEY_KINDS[] = {{TRUE, FALSE}, {FALSE, FALSE}, {TRUE, TRUE}, {FALSE, TRUE}};

/* If --source-expr supplies a part of the target's key, such as the number of a shard, then the
 * source's key does not identify the target's rows. */
static gboolean is_target_key_supplied(const TablePair *pair, GArray *matched)
{
    const GPtrArray *indexes = pair->side[TARGET]->indexes;
    const Index *first = indexes->len > 0 ? indexes->pdata[0] : NULL;
    for (guint i = 0; first && first->unique && i < first->columns->len; i++) {
        const ColumnPair *column = find_paired(matched, TARGET, first->columns->pdata[i]);
        if (column && column_has_word(column->side[SOURCE], "supplied"))
            return TRUE;
    }
    return FALSE;
}

/* Tries the indexes of the sides from `first` on. Leaves `*key` NULL if no index of this kind
 * identifies the rows. */
static gboolean try_indexes(ConnectionPair *connections, TablePair *pair, GArray *matched,
                            KeyKind kind, Side first, GPtrArray **key, GError **error)
{
    for (Side side = first; side <= TARGET; side++) {
        const GPtrArray *indexes = pair->side[side]->indexes;
        for (guint i = 0; i < indexes->len && !*key; i++) {
            const Index *index = indexes->pdata[i];
            g_autoptr(GPtrArray) candidate =
                index->primary == kind.primary ? key_of_index(matched, side, index) : NULL;
            gboolean is_unfit = candidate == NULL;
            if (candidate &&
                !find_nulls(connections, pair, candidate, kind.with_nulls, &is_unfit, error))
                return FALSE;
            if (!is_unfit)
                *key = g_steal_pointer(&candidate);
        }
    }
    pair->key_holds_nulls = kind.with_nulls;
    return TRUE;
}

static GPtrArray *key_of_whole_row(TablePair *pair, GArray *matched, GError **error)
{
    g_autoptr(GPtrArray) key = g_ptr_array_new();
    for (guint i = 0; i < matched->len; i++)
        if (g_array_index(matched, ColumnPair, i).role == ROLE_COMPARED)
            g_ptr_array_add(key, &g_array_index(matched, ColumnPair, i));
    if (key->len == 0 && matched->len > 0) {
        error_set(error, ERROR_DATA, "table \"%s\" has no column to compare", pair->name);
        error_set_hint(error, "pair columns of different names with --map-column");
        return NULL;
    }
    pair->keyless = TRUE;
    pair->key_holds_nulls = is_nullable(key, SOURCE) || is_nullable(key, TARGET);
    return g_steal_pointer(&key);
}

GPtrArray *key_choose(ConnectionPair *connections, TablePair *pair, GArray *matched,
                      const GPtrArray *names, gboolean allows_nulls, GError **error)
{
    g_autoptr(GPtrArray) key = NULL;
    if (names) {
        key = key_of_names(pair, matched, names, error);
        if (!key || !find_nulls(connections, pair, key, FALSE, &pair->key_holds_nulls, error))
            return NULL;
    }
    /* A shard's own key may repeat in the next shard, so the target's keys are preferred. */
    gboolean prefers_target = pair->side[SOURCE]->shards || is_target_key_supplied(pair, matched);
    for (guint i = 0; !key && prefers_target && !KEY_KINDS[i].with_nulls; i++)
        if (!try_indexes(connections, pair, matched, KEY_KINDS[i], TARGET, &key, error))
            return NULL;
    for (guint i = 0; !key && i < G_N_ELEMENTS(KEY_KINDS); i++)
        if ((allows_nulls || !KEY_KINDS[i].with_nulls) &&
            !try_indexes(connections, pair, matched, KEY_KINDS[i], SOURCE, &key, error))
            return NULL;
    if (!key && !(key = key_of_whole_row(pair, matched, error)))
        return NULL;
    FOR_EACH_SIDE (side)
        note_indexes(pair, key, side);
    return g_steal_pointer(&key);
}

/* Keys that do not pair */

static gboolean is_ignored(const Table *table, const Column *column, const GPtrArray *ignored)
{
    for (guint i = 0; ignored && i < ignored->len; i++)
        if (table_find_column(table, ignored->pdata[i]) == column)
            return TRUE;
    return FALSE;
}

/* A key of one table, and its first column that the other table lacks. */
typedef struct {
    const Index *index;
    const Column *unpaired;
} UnpairedKey;

static UnpairedKey find_unpaired_key(const TablePair *pair, GArray *matched, Side side,
                                     const GPtrArray *ignored)
{
    const Table *table = pair->side[side];
    for (guint i = 0; i < table->indexes->len; i++) {
        const Index *index = table->indexes->pdata[i];
        const Column *unpaired = NULL;
        gboolean is_key = index->unique;
        for (guint c = index->columns->len; c-- > 0;) {
            const Column *column = index->columns->pdata[c];
            is_key &= (index->primary || !column_has(column, TRAIT_NULLABLE)) &&
                      !is_ignored(table, column, ignored);
            if (!find_paired(matched, side, column))
                unpaired = column;
        }
        if (is_key && unpaired)
            return (UnpairedKey){index, unpaired};
    }
    return (UnpairedKey){NULL, NULL};
}

static char *describe_index(const Index *index)
{
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < index->columns->len; i++)
        g_string_append_printf(text_separate(names, ", "), "\"%s\"",
                               ((const Column *)index->columns->pdata[i])->name);
    return g_string_free(names, FALSE);
}

gboolean key_check_paired(const TablePair *pair, GArray *matched, const GPtrArray *ignored,
                          GError **error)
{
    UnpairedKey source = find_unpaired_key(pair, matched, SOURCE, ignored);
    UnpairedKey target = find_unpaired_key(pair, matched, TARGET, ignored);
    if (!pair->keyless || !source.index || !target.index)
        return TRUE;
    g_autofree char *source_names = describe_index(source.index);
    g_autofree char *target_names = describe_index(target.index);
    error_set(error, ERROR_DATA, "the key of \"%s\" is %s in the source and %s in the target",
              pair->name, source_names, target_names);
    return error_set_hint(error,
                          "pair them with --map-column %s=%s, or name other columns that identify "
                          "a row with --key",
                          source.unpaired->name, target.unpaired->name);
}

/* Duplicates */

gboolean key_fail_for_duplicate(const TablePair *pair, Side side, const Value *cells,
                                GError **error)
{
    g_autofree char *key = table_pair_describe_key(pair, side, cells);
    error_set(error, ERROR_DATA, "the key has a duplicate in the %s: %s", side_name(side), key);
    return error_set_hint(error, "name columns that identify a row with --key");
}

typedef struct {
    const TablePair *pair;
    Row *found[SIDES];
} DuplicateSearch;

static gboolean look_for_duplicate(Connection *connection, Side side, gpointer data, GError **error)
{
    DuplicateSearch *search = data;
    const TablePair *pair = search->pair;
    const Dialect *dialect = connection_dialect(connection);
    if (pair->key_is_unique[side])
        return TRUE;

    g_autoptr(GString) groups = g_string_new(NULL);
    for (guint i = 0; i < pair->key_count; i++)
        dialect_append(dialect, text_separate(groups, ", "), "group",
                       ABOUT_COLUMN(pair->columns[i].side[side]), NULL);
    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_filters(where, pair, side);
    g_autofree char *list = clause_select_list(dialect, pair, side, pair->key_count);
    g_autoptr(Row) row = NULL;
    if (!shards_query_row(connection, &row, error, "duplicate", ABOUT_TABLE(pair->side[side]),
                          "list", list, "where", where->str, "groups", groups->str, "short",
                          dialect_flag(table_pair_has_short_key(pair, side)), NULL))
        return FALSE;
    if (row)
        clause_type_cells(pair, side, row->cells, pair->key_count);
    search->found[side] = g_steal_pointer(&row);
    return TRUE;
}

/* The target may have got its duplicate from two shards, which a lookup then names. */
static gboolean fail_for_target(Connection *source, const TablePair *pair, const Row *duplicate,
                                GError **error)
{
    g_autoptr(Row) key =
        pair->side[SOURCE]->shards ? table_pair_convert_key(pair, SOURCE, duplicate->cells) : NULL;
    const Value *cells = key ? key->cells : NULL;
    return (!key ||
            lookup_run(&(Lookup){.pair = pair, .keys = &cells, .count = 1}, source, error)) &&
           key_fail_for_duplicate(pair, TARGET, duplicate->cells, error);
}

gboolean key_check_unique(ConnectionPair *connections, const TablePair *pair, GError **error)
{
    if (pair->keyless || (pair->key_is_unique[SOURCE] && pair->key_is_unique[TARGET]))
        return TRUE;
    DuplicateSearch search = {.pair = pair};
    gboolean is_searched = connection_pair_both(connections, look_for_duplicate, &search, error);
    g_autoptr(Row) in_source = search.found[SOURCE];
    g_autoptr(Row) in_target = search.found[TARGET];
    return is_searched &&
           (!in_source || key_fail_for_duplicate(pair, SOURCE, in_source->cells, error)) &&
           (!in_target || fail_for_target(&connections->side[SOURCE], pair, in_target, error));
}
