/* The input is three bytes, which choose two types of columns and a type of value, and then the
 * value. It is converted from one column to the other, and spelled as a literal. */
#include "types/convert.h"
#include "../unit/samples.h"
#include "sql/literal.h"
#include "target.h"
#include "types/number.h"

#include <math.h>
#include <sqlite3.h>
#include <string.h>

static ValueType type_of(const Column *column, guchar choice)
{
    static const ValueType dynamic[] = {VALUE_INTEGER, VALUE_REAL, VALUE_TEXT, VALUE_BLOB};
    if (column_has(column, TRAIT_DYNAMIC))
        return dynamic[choice % G_N_ELEMENTS(dynamic)];
    switch (column->family) {
    case FAMILY_INTEGER:
        return VALUE_INTEGER;
    case FAMILY_DECIMAL:
        return VALUE_DECIMAL;
    case FAMILY_FLOAT:
    case FAMILY_DOUBLE:
        return VALUE_REAL;
    default:
        return column->family == FAMILY_BINARY ? VALUE_BLOB : VALUE_TEXT;
    }
}

/* Servers send only well-formed numbers. FALSE if the text does not make one. */
static gboolean respell_number(const Column *column, Value *value, GString *buffer)
{
    gint64 integer = 0;
    double real = g_ascii_strtod(value->data, NULL);
    if (value->type == VALUE_REAL)
        number_spell_double(column->family == FAMILY_FLOAT ? (float)real : real, buffer);
    else if (!number_normalize(value->data, value->length, buffer) || strchr(buffer->str, 'e') ||
             (value->type == VALUE_INTEGER && !number_to_int64(buffer->str, &integer)))
        return FALSE;
    *value = (Value){value->type, buffer->len, buffer->str};
    return TRUE;
}

static void check_sqlite_reads(const char *literal, const Value *value)
{
    static sqlite3 *database;
    if (!database)
        g_assert_cmpint(sqlite3_open(":memory:", &database), ==, SQLITE_OK);
    g_autofree char *sql = g_strconcat("SELECT ", literal, NULL);
    sqlite3_stmt *query = NULL;
    g_assert_cmpint(sqlite3_prepare_v2(database, sql, -1, &query, NULL), ==, SQLITE_OK);
    g_assert_cmpint(sqlite3_step(query), ==, SQLITE_ROW);
    int type = sqlite3_column_type(query, 0);
    if (value->type == VALUE_REAL) {
        g_assert_cmpint(type, ==, SQLITE_FLOAT);
        g_assert_true(sqlite3_column_double(query, 0) == g_ascii_strtod(value->data, NULL));
    } else {
        const char *bytes = sqlite3_column_blob(query, 0);
        g_assert_true((type == SQLITE_BLOB) == (value->type == VALUE_BLOB));
        g_assert_true((type == SQLITE_TEXT) == (value->type == VALUE_TEXT));
        g_assert_cmpmem(bytes, sqlite3_column_bytes(query, 0), value->data, (int)value->length);
    }
    sqlite3_finalize(query);
}

static void check_literals(const Value *value)
{
    static const char *const names[] = {"sqlite",   "postgresql", "mysql",
                                        "redshift", "snowflake",  "trino"};
    static Dialect *dialects[G_N_ELEMENTS(names)];
    gboolean is_nan = value->type == VALUE_REAL && isnan(g_ascii_strtod(value->data, NULL));
    for (guint i = is_nan || value->type == VALUE_DECIMAL; i < G_N_ELEMENTS(names); i++) {
        if (!dialects[i])
            dialects[i] = dialect_load(names[i], NULL);
        g_autoptr(GString) literal = g_string_new(NULL);
        literal_append(dialects[i], NULL, value, literal);
        g_assert_true(g_utf8_validate(literal->str, (gssize)literal->len, NULL));
        guint quotes = 0;
        for (const char *at = literal->str; *at; at++) {
            g_assert_false(g_ascii_iscntrl(*at) || (*at == ';' && quotes % 2 == 0));
            quotes += *at == '\'';
        }
        g_assert_cmpuint(quotes % 2, ==, 0);
        if (i == 0) /* SQLite has neither NaN nor decimals, and so is skipped for those */
            check_sqlite_reads(literal->str, value);
    }
}

static void check_conversion(ColumnPair pair, const Value *value)
{
    static const Looseness loose = {.tolerance = "0.005", .time_digits = 3, .trim = TRUE};
    g_autoptr(GString) buffer = g_string_new(NULL);
    Value result;
    if (column_pair_convert(&pair, TARGET, value, buffer, &result)) {
        pair.looseness = &loose;
        column_pair_convert(&pair, TARGET, value, g_string_truncate(buffer, 0), &result);
        return;
    }
    /* What is written must be found equal, and under the same key. */
    g_autoptr(GString) source = g_string_new(NULL);
    g_autoptr(GString) target = g_string_new(NULL);
    column_pair_identify(&pair, SOURCE, value, source);
    column_pair_identify(&pair, TARGET, &result, target);
    g_assert_true(column_pair_equal(&pair, value, &result));
    g_assert_true(g_string_equal(source, target));
    g_assert_true(result.data[result.length] == '\0');
    check_literals(&result);
}

void fuzz_one(const char *input, gsize length)
{
    if (length < 3)
        return;
    g_autoptr(Table) table = table_new("", "t");
    ColumnPair pair =
        sample_pair(table, sample_type((guchar)input[0]), sample_type((guchar)input[1]), FALSE);
    Value value = {type_of(pair.side[SOURCE], (guchar)input[2]), length - 3, input + 3};
    g_autoptr(GString) number = g_string_new(NULL);
    if (value_is_number(&value) && !respell_number(pair.side[SOURCE], &value, number))
        return;
    check_literals(&value);
    if (pair.comparison != COMPARE_NONE)
        check_conversion(pair, &value);
}
