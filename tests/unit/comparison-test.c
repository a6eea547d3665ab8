#include "types/comparison.h"

#include "samples.h"
#include "util/text.h"

static void test_choice(void)
{
    static const struct {
        const char *a, *b;
        gboolean same_engine;
        const char *comparison;
    } cases[] = {
        {"point", "point", TRUE, "exact"},
        {"text", "varchar(3)", TRUE, "exact"},
        {"sqlite untyped", "sqlite real", TRUE, "exact"},
        {"numeric", "decimal(5,2)", TRUE, "number"},
        {"boolean", "smallint", FALSE, "number"},
        {"text", "double", FALSE, "number"},
        {"char(5)", "char(5)", FALSE, "padded"},
        {"char(5)", "text", FALSE, "text"},
        {"text", "bytea", FALSE, "bytes"},
        {"date", "timestamp", FALSE, "timestamp"},
        {"uuid", "binary(16)", FALSE, "uuid"},
        {"sqlite untyped", "json", FALSE, "json"},
        {"point", "point", FALSE, "none"},
        {"date", "smallint", FALSE, "none"},
        {"date", "time(0)", FALSE, "none"},
    };
    g_autoptr(Table) table = table_new("", "t");
    FOR_EACH (sample, cases) {
        ColumnPair forth = sample_pair(table, sample->a, sample->b, sample->same_engine);
        ColumnPair back = sample_pair(table, sample->b, sample->a, sample->same_engine);
        expect_text(sample->a, comparison_name(forth.comparison), sample->comparison);
        expect_text(sample->b, comparison_name(back.comparison), sample->comparison);
    }
}

static int identity_order(const ColumnPair *pair, const Value *source, const Value *target)
{
    g_autoptr(GString) a = g_string_new(NULL);
    g_autoptr(GString) b = g_string_new(NULL);
    column_pair_identify(pair, SOURCE, source, a);
    column_pair_identify(pair, TARGET, target, b);
    int order = text_compare(a->str, a->len, b->str, b->len);
    return CLAMP(order, -1, 1);
}

typedef enum {
    EQUAL,
    LOOSELY_EQUAL, /* within 0.01, to the millisecond, or when trimmed */
    UNEQUAL
} Likeness;

static const struct {
    const char *source_type;
    Value source;
    const char *target_type;
    Value target;
    Likeness likeness;
} likenesses[] = {
    {"text", NOTHING, "text", NOTHING, EQUAL},
    {"text", NOTHING, "text", TEXT(""), UNEQUAL},
    {"text", TEXT("a\0b"), "text", TEXT("a\0c"), UNEQUAL},
    {"text", TEXT(" a "), "text", TEXT("a"), LOOSELY_EQUAL},
    {"text", TEXT("a\t"), "text", TEXT("a"), UNEQUAL},
    {"char(5)", TEXT("a    "), "char(5)", TEXT("a"), EQUAL},
    {"text", TEXT("é"), "bytea", BLOB("é"), EQUAL},
    {"sqlite text", BLOB("a"), "text", TEXT("a"), UNEQUAL},
    {"smallint", INTEGER("10"), "numeric", DECIMAL("10.00"), EQUAL},
    {"text", TEXT("007"), "smallint", INTEGER("7"), UNEQUAL},
    {"boolean", TEXT("true"), "smallint", INTEGER("1"), EQUAL},
    {"bit(4)", TEXT("0101"), "smallint", INTEGER("5"), EQUAL},
    {"double", REAL("0.1"), "numeric", DECIMAL("0.10"), EQUAL},
    {"double", REAL("0.1"), "float", REAL("0.1"), LOOSELY_EQUAL},
    {"double", REAL("-0"), "numeric", DECIMAL("0"), LOOSELY_EQUAL},
    {"double", REAL("NaN"), "numeric", DECIMAL("NaN"), EQUAL},
    {"double", REAL("Infinity"), "numeric", DECIMAL("1"), UNEQUAL},
    {"double", REAL("9007199254740992"), "numeric", DECIMAL("9007199254740993"), UNEQUAL},
    {"numeric", DECIMAL("1.01"), "numeric", DECIMAL("1"), LOOSELY_EQUAL},
    {"numeric", DECIMAL("1.0100001"), "numeric", DECIMAL("1"), UNEQUAL},
    {"text", TEXT("10e999999999"), "numeric", DECIMAL("1"), UNEQUAL},
    {"date", TEXT("2024-03-01"), "timestamp", TEXT("2024-03-01 00:00:00"), EQUAL},
    {"date", TEXT("2024-03-01"), "text", TEXT("2024-03-01 00:00:01"), UNEQUAL},
    {"text", TEXT("n/a"), "date", TEXT("n/a"), EQUAL},
    {"time(0)", TEXT("10:00:00"), "text", TEXT("10:00:00.0004"), LOOSELY_EQUAL},
    {"uuid", TEXT("30313233-3435-3637-3839-4A4B4C4D4E4F"), "bytea", BLOB("0123456789JKLMNO"),
     EQUAL},
    {"json", TEXT("{\"b\":1.0,\"a\":2}"), "jsonb", TEXT("{\"a\": 2, \"b\": 1}"), EQUAL},
    {"json", TEXT("[1, 2]"), "jsonb", TEXT("[2, 1]"), UNEQUAL},
};

static void test_equality(void)
{
    static const Looseness loose = {.tolerance = "0.01", .time_digits = 3, .trim = TRUE};
    g_autoptr(Table) table = table_new("", "t");
    FOR_EACH (sample, likenesses) {
        ColumnPair pair = sample_pair(table, sample->source_type, sample->target_type, FALSE);
        const Value *source = &sample->source;
        const Value *target = &sample->target;
        gboolean equal = sample->likeness == EQUAL;
        expect_number(source->data, column_pair_equal(&pair, source, target), equal);
        expect_number(source->data, identity_order(&pair, source, target) == 0, equal);
        pair.looseness = &loose;
        expect_number(source->data, column_pair_equal(&pair, source, target),
                      sample->likeness != UNEQUAL);
    }
}

static void test_identities_sort(void)
{
    static const Value rising[] = {
        NOTHING,       INTEGER("-9223372036854775808"),
        INTEGER("-1"), INTEGER("9"),
        INTEGER("10"), REAL("10.0"),
        TEXT(""),      TEXT("10"),
        TEXT("a"),     TEXT("a\0"),
        TEXT("a\1"),   BLOB("a"),
    };
    g_autoptr(Table) table = table_new("", "t");
    ColumnPair pair = sample_pair(table, "sqlite untyped", "sqlite untyped", TRUE);
    FOR_EACH (a, rising) {
        FOR_EACH (b, rising) {
            expect_number(a->data, identity_order(&pair, a, b), (a > b) - (a < b));
            expect_number(a->data, column_pair_equal(&pair, a, b), a == b);
        }
    }
}

/* The values hold the bytes that end one identity and begin the next. */
static void test_joined_identities_differ(void)
{
    static const Value values[] = {
        NOTHING, TEXT(""), TEXT("\0"), TEXT("\0\1"), TEXT("\0\0\3"), TEXT("\1"), TEXT("\3"),
    };
    g_autoptr(Table) table = table_new("", "t");
    ColumnPair pair = sample_pair(table, "text", "text", FALSE);
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    FOR_EACH (a, values) {
        FOR_EACH (b, values) {
            GString *joined = g_string_new(NULL);
            column_pair_identify(&pair, SOURCE, a, joined);
            column_pair_identify(&pair, SOURCE, b, joined);
            g_assert_true(g_hash_table_add(seen, g_string_free_to_bytes(joined)));
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/comparison/choice", test_choice);
    g_test_add_func("/comparison/equality", test_equality);
    g_test_add_func("/comparison/identities-sort", test_identities_sort);
    g_test_add_func("/comparison/joined-identities-differ", test_joined_identities_differ);
    return g_test_run();
}
