#include "compare/shard-merge.h"
#include "transform/placeholders.h"

#include "samples.h"

static Table *table_with(const char *type, const char *words, const char *order)
{
    Table *table = table_new("main", "it's");
    Column *column = column_new("v", type, "text", words);
    column->order = g_strdup(order);
    g_ptr_array_add(table->columns, column);
    Index *index = index_new("by_v", TRUE, TRUE);
    g_ptr_array_add(index->columns, column);
    g_ptr_array_add(table->indexes, index);
    return table;
}

static void test_types(void)
{
    static const struct {
        const char *label, *type, *words, *other_type, *other_words;
        gboolean merges;
    } cases[] = {
        {"same", "text", "", "TEXT", "", TRUE},
        {"nulls", "text", "", "text", "nullable", TRUE},
        {"lengths", "varchar(2)", "", "varchar(4)", "", FALSE},
        {"constants", "varchar(2)", "retyped", "varchar(4)", "retyped", TRUE},
        {"one constant", "varchar(2)", "retyped", "varchar(4)", "", FALSE},
        {"affinity", "text", "dynamic", "text", "", FALSE},
    };
    FOR_EACH (sample, cases) {
        g_autoptr(Table) first = table_with(sample->type, sample->words, "C");
        g_autoptr(Table) other = table_with(sample->other_type, sample->other_words, "C");
        expect_number(sample->label,
                      shard_merge(&(Shard){first, 0, "a"}, &(Shard){other, 1, "b"}, NULL),
                      sample->merges);
    }
}

static void test_first_shard_describes_both(void)
{
    g_autoptr(Table) first = table_with("text", "", "C");
    g_autoptr(Table) other = table_with("text", "nullable", "en");
    first->rows_estimate = 10;
    other->rows_estimate = 5;
    g_assert_true(shard_merge(&(Shard){first, 0, "a"}, &(Shard){other, 1, "b"}, NULL));
    const Column *column = first->columns->pdata[0];
    g_assert_true(column_has(column, TRAIT_NULLABLE));
    g_assert_null(column->order);
    g_assert_cmpint(first->rows_estimate, ==, 15);
    g_assert_true(((const Index *)other->indexes->pdata[0])->columns->pdata[0] == column);
}

static void test_placeholders(void)
{
    static const struct {
        const char *item;
        gboolean has_shards;
        const char *filled;
    } cases[] = {
        {"n={source} * 10 + {source}", TRUE, "n=3 * 10 + 3"},
        {"n='it''s ' || {table}", TRUE, "n='it''s ' || 'it''s'"},
        {"n='{a,b}' || {other}", TRUE, "n='{a,b}' || {other}"},
        {"n='{source}'", FALSE, "n='{source}'"},
        {"n='{source}'", TRUE, NULL},
    };
    g_autoptr(Dialect) dialect = dialect_load("sqlite", NULL);
    g_autoptr(Table) table = table_with("text", "", NULL);
    FOR_EACH (sample, cases) {
        g_autoptr(GPtrArray) items = g_ptr_array_new();
        g_ptr_array_add(items, (gpointer)sample->item);
        g_autoptr(GPtrArray) filled =
            placeholders_fill(items, dialect, &(Shard){table, 2, "c"}, sample->has_shards, NULL);
        expect_text(sample->item, filled ? filled->pdata[0] : NULL, sample->filled);
    }
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    g_test_add_func("/shards/types", test_types);
    g_test_add_func("/shards/first-shard-describes-both", test_first_shard_describes_both);
    g_test_add_func("/shards/placeholders", test_placeholders);
    return g_test_run();
}
