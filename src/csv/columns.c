#include "csv/columns.h"

#include "csv/header.h"
#include "types/number.h"
#include "util/error.h"
#include "util/text.h"

static guint length_of(const GPtrArray *list)
{
    return list ? list->len : 0;
}

/* Names */

static const Column *find_other(const CsvExpectation *expectation, const char *name)
{
    return expectation->other ? table_find_column(expectation->other, name) : NULL;
}

/* Returns the other name that --map-column gives to `side`'s column, or NULL. */
static char *find_mapped_name(const CsvExpectation *expectation, Side side, const char *name)
{
    for (guint i = 0; i < length_of(expectation->mappings); i++) {
        g_auto(GStrv) names = g_strsplit(expectation->mappings->pdata[i], "=", SIDES);
        if (text_find_name((const char *const *)&names[side], 1, name) == 0)
            return g_strdup(names[side_other(side)]);
    }
    return NULL;
}

GPtrArray *csv_expected_names(const CsvExpectation *expectation)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; expectation->other && i < expectation->other->columns->len; i++)
        g_ptr_array_add(names, g_strdup(((Column *)expectation->other->columns->pdata[i])->name));
    for (guint i = 0; !expectation->other && i < length_of(expectation->key); i++)
        g_ptr_array_add(names, g_strdup(expectation->key->pdata[i]));
    for (guint i = 0; i < length_of(expectation->mappings); i++) {
        g_auto(GStrv) sides = g_strsplit(expectation->mappings->pdata[i], "=", SIDES);
        if (!g_ptr_array_find_with_equal_func(names, sides[expectation->side], g_str_equal, NULL))
            g_ptr_array_add(names, g_strdup(sides[expectation->side]));
    }
    return names;
}

/* Maps each folded name to the expected name, or to NULL if several have it. */
static GHashTable *index_folded_names(const GPtrArray *names)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < names->len; i++) {
        char *folded = csv_fold_name(names->pdata[i]);
        g_hash_table_insert(index, folded,
                            g_hash_table_contains(index, folded) ? NULL : names->pdata[i]);
    }
    return index;
}

static gboolean is_listed(const GPtrArray *names, const char *name)
{
    return names && text_find_name((const char *const *)names->pdata, names->len, name) >= 0;
}

/* Types */

static gboolean fits_64_bits(const Column *column)
{
    gint64 limit = 0;
    return column_has(column, TRAIT_DYNAMIC) ||
           (column->maximum && number_to_int64(column->maximum, &limit));
}

/* Returns the family in which the values for `other` are kept. Types that tablemend cannot parse
 * are compared by the server's text for them. */
static const char *choose_family(const Column *other)
{
    static const char *const families[FAMILY_OTHER + 1] = {
        [FAMILY_BOOLEAN] = "boolean", [FAMILY_INTEGER] = "integer",
        [FAMILY_DECIMAL] = "decimal", [FAMILY_FLOAT] = "double",
        [FAMILY_DOUBLE] = "double",   [FAMILY_CHAR] = "char",
        [FAMILY_BINARY] = "binary",   [FAMILY_DATE] = "date",
        [FAMILY_TIME] = "time",       [FAMILY_TIMESTAMP] = "timestamp",
        [FAMILY_UUID] = "uuid",       [FAMILY_JSON] = "json",
    };
    if (other && other->family == FAMILY_BITS && other->length == 1)
        return "boolean";
    if (!other || !families[other->family] ||
        (other->family == FAMILY_CHAR && column_has(other, TRAIT_DYNAMIC)))
        return "text";
    return other->family == FAMILY_INTEGER && !fits_64_bits(other) ? "decimal"
                                                                   : families[other->family];
}

static CsvColumn make_column(const char *name, guint position, const CsvExpectation *expectation)
{
    g_autofree char *mapped = find_mapped_name(expectation, expectation->side, name);
    g_autofree char *claimed = find_mapped_name(expectation, side_other(expectation->side), name);
    CsvColumn column = {.is_secret = is_listed(expectation->secret, name)};
    if (expectation->own)
        column.other = expectation->own->columns->pdata[position];
    else if (!is_listed(expectation->untyped, name) && (mapped || !claimed))
        column.other = find_other(expectation, mapped ? mapped : name);
    const char *family = choose_family(column.other);
    column.own = column_new(name, family, family, "");
    column.own->traits = TRAIT_NULLABLE;
    if (!column.other)
        return column;
    column.pair = (ColumnPair){.role = ROLE_COMPARED,
                               .comparison = comparison_choose(column.own, column.other, FALSE),
                               .looseness = expectation->looseness};
    column.pair.side[expectation->side] = column.own;
    column.pair.side[side_other(expectation->side)] = column.other;
    return column;
}

/* The key */

/* Returns the position of the column that has this name on either side, or -1. */
static int find_position(const CsvColumns *columns, const CsvExpectation *expectation,
                         const char *name)
{
    g_autofree char *mapped = find_mapped_name(expectation, side_other(expectation->side), name);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < columns->all->len; i++) {
        const Column *own = csv_column_at(columns, i)->own;
        g_ptr_array_add(names, own ? own->name : "");
    }
    return text_find_name((const char *const *)names->pdata, names->len, mapped ? mapped : name);
}

/* Makes the named columns the key. Returns the first name that the file lacks, or NULL. */
static const char *try_key(CsvColumns *columns, const CsvExpectation *expectation,
                           const GPtrArray *names)
{
    g_array_set_size(columns->key, 0);
    for (guint i = 0; i < names->len; i++) {
        int position = find_position(columns, expectation, names->pdata[i]);
        if (position < 0)
            return names->pdata[i];
        g_array_append_val(columns->key, position);
    }
    return NULL;
}

/* Returns the names of the index's columns, or NULL unless they identify every row. */
static GPtrArray *list_key_names(const Index *index)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < index->columns->len; i++) {
        const Column *column = index->columns->pdata[i];
        if (!index->primary && (!index->unique || column_has(column, TRAIT_NULLABLE)))
            return NULL;
        g_ptr_array_add(names, column->name);
    }
    return g_steal_pointer(&names);
}

/* Without the table's key, the rows would be matched by all their values, and each changed row
 * would be deleted and inserted under a new key. */
static gboolean choose_key(CsvColumns *columns, const CsvExpectation *expectation, guint64 line,
                           GError **error)
{
    const char *lacking = expectation->key ? try_key(columns, expectation, expectation->key) : NULL;
    for (guint i = 0; !expectation->key && i < expectation->other->indexes->len; i++) {
        g_autoptr(GPtrArray) names = list_key_names(expectation->other->indexes->pdata[i]);
        const char *name = names ? try_key(columns, expectation, names) : NULL;
        if (names && !name)
            return TRUE;
        lacking = lacking ? lacking : name;
    }
    if (lacking) /* an expression may supply it */
        g_array_set_size(columns->key, 0);
    if (!lacking || is_listed(expectation->untyped, lacking))
        return TRUE;
    error_set(error, ERROR_DATA,
              "the header in line %" G_GUINT64_FORMAT " lacks the key column \"%s\"", line,
              lacking);
    return error_set_hint(error, "pair another name with --map-column, or name the columns that "
                                 "identify a row with --key");
}

/* If each side has a column that the other lacks, one name is probably misspelt. A repair would
 * then insert rows without that value. */
static gboolean check_spelling(const CsvColumns *columns, const CsvExpectation *expectation,
                               guint64 line, GError **error)
{
    const char *unknown = NULL;
    for (guint i = columns->all->len; i-- > 0;) {
        const CsvColumn *column = csv_column_at(columns, i);
        if (column->own && !column->other && !is_listed(expectation->untyped, column->own->name) &&
            !is_listed(expectation->ignored, column->own->name))
            unknown = column->own->name;
    }
    for (guint i = 0; unknown && i < expectation->other->columns->len; i++) {
        const Column *other = expectation->other->columns->pdata[i];
        if (find_position(columns, expectation, other->name) >= 0 ||
            column_has(other, TRAIT_GENERATED) || is_listed(expectation->ignored, other->name) ||
            is_listed(expectation->untyped, other->name))
            continue;
        error_set(error, ERROR_DATA,
                  "the header in line %" G_GUINT64_FORMAT
                  " has \"%s\", which the target lacks, and "
                  "lacks \"%s\"",
                  line, unknown, other->name);
        return error_set_hint(error, "pair them with --map-column, or leave one out with "
                                     "--ignore-columns");
    }
    return TRUE;
}

static gboolean names_every_column(const CsvColumns *columns, const CsvExpectation *expectation)
{
    for (guint i = 0; expectation->other && i < expectation->other->columns->len; i++) {
        const Column *other = expectation->other->columns->pdata[i];
        if (find_position(columns, expectation, other->name) < 0)
            return FALSE;
    }
    return expectation->other != NULL;
}

static void column_clear(gpointer data)
{
    CsvColumn *column = data;
    g_clear_pointer(&column->own, column_free);
}

gboolean csv_columns_init(CsvColumns *columns, const CsvRecord *header,
                          const CsvExpectation *expectation, GError **error)
{
    g_autoptr(GPtrArray) expected = csv_expected_names(expectation);
    g_autoptr(GHashTable) by_folded_name = index_folded_names(expected);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    columns->key = g_array_new(FALSE, FALSE, sizeof(guint));
    columns->all = g_array_new(FALSE, TRUE, sizeof(CsvColumn));
    g_array_set_clear_func(columns->all, column_clear);
    g_array_set_size(columns->all, header->count);
    for (guint i = 0; i < header->count; i++) {
        g_autofree char *written = g_strstrip(g_strdup(header->fields[i].text));
        g_autofree char *folded = csv_fold_name(written);
        const char *name = g_hash_table_lookup(by_folded_name, folded);
        name = name ? name : written;
        if (!*written)
            continue;
        if (!g_hash_table_add(taken, g_ascii_strdown(name, -1)))
            return error_set(error, ERROR_DATA,
                             "the header in line %" G_GUINT64_FORMAT " has \"%s\" twice",
                             header->line, name);
        *csv_column_at(columns, i) = make_column(name, i, expectation);
    }
    if (header->count > 0 && !csv_column_at(columns, 0)->own)
        csv_column_at(columns, 0)->numbers_rows = names_every_column(columns, expectation);
    if (!choose_key(columns, expectation, header->line, error) ||
        (expectation->for_repair && !check_spelling(columns, expectation, header->line, error)))
        return FALSE;
    for (guint i = 0; i < columns->key->len; i++) {
        CsvColumn *column = csv_column_at(columns, g_array_index(columns->key, guint, i));
        column->pair.looseness = NULL;
        /* SQLite lets a primary key hold NULL, but an empty one is far more likely a mistake. */
        if (!expectation->key || !column->other || !column_has(column->other, TRAIT_NULLABLE))
            column->own->traits &= ~(guint)TRAIT_NULLABLE;
    }
    return TRUE;
}

void csv_columns_release(CsvColumns *columns)
{
    g_clear_pointer(&columns->all, g_array_unref);
    g_clear_pointer(&columns->key, g_array_unref);
}
