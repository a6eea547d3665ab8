#include "types/convert.h"

#include "samples.h"

static void test_conversions(void)
{
    static const struct {
        const char *from;
        Value value;
        const char *to;
        Value result;
    } cases[] = {
        {"smallint", NOTHING, "text", NOTHING},
        {"numeric", DECIMAL("-32768.00"), "smallint", INTEGER("-32768")},
        {"numeric", DECIMAL("1.50"), "text", TEXT("1.50")},
        {"numeric", DECIMAL("0.10"), "double", REAL("0.1")},
        {"numeric", DECIMAL("2.00"), "sqlite numeric", INTEGER("2")},
        {"double", REAL("999.99"), "decimal(5,2)", DECIMAL("999.99")},
        {"double", REAL("2"), "sqlite untyped", REAL("2.0")},
        {"float", REAL("0.1"), "double", REAL("0.10000000149011612")},
        {"numeric", INTEGER("-9999"), "smallint", INTEGER("-9999")},
        {"smallint", INTEGER("2"), "sqlite real", REAL("2.0")},
        {"smallint", INTEGER("1"), "boolean", TEXT("true")},
        {"smallint", INTEGER("5"), "bit(4)", TEXT("0101")},
        {"boolean", TEXT("false"), "smallint", INTEGER("0")},
        {"text", TEXT("é😀é"), "varchar(3)", TEXT("é😀é")},
        {"text", TEXT("done"), "enum('open','done')", TEXT("done")},
        {"text", TEXT("é"), "bytea", BLOB("é")},
        {"text", TEXT("2024-03-01T00:30+01"), "timestamp", TEXT("2024-02-29 23:30:00")},
        {"text", TEXT("0000-00-00"), "datetime(3)", TEXT("0000-00-00 00:00:00")},
        {"text", TEXT("-infinity"), "timestamp", TEXT("-infinity")},
        {"timestamp", TEXT("2024-03-01 00:00:00"), "date", TEXT("2024-03-01")},
        {"uuid", TEXT("30313233-3435-3637-3839-4a4b4c4d4e4f"), "binary(16)",
         BLOB("0123456789JKLMNO")},
        {"text", TEXT("{\"b\":1.0,\"a\":2}"), "json", TEXT("{\"b\":1.0,\"a\":2}")},
    };
    g_autoptr(Table) table = table_new("", "t");
    FOR_EACH (sample, cases) {
        ColumnPair pair = sample_pair(table, sample->from, sample->to, FALSE);
        const char *label = sample->value.data;
        g_autoptr(GString) buffer = g_string_new(NULL);
        Value result;
        expect_text(label, column_pair_convert(&pair, TARGET, &sample->value, buffer, &result),
                    NULL);
        expect_text(label, result.data, sample->result.data);
        expect_number(label, result.type, sample->result.type);
        expect_number(label, column_pair_equal(&pair, &sample->value, &result), TRUE);
    }
}

static const struct {
    const char *from;
    Value value;
    const char *to, *problem;
    gboolean passes_loosely; /* within 0.004, to the second, or when trimmed */
} rejected_values[] = {
    {"text", NOTHING, "smallint", "is NOT NULL", FALSE},
    {"numeric", DECIMAL("32768"), "smallint", "has too small a range", FALSE},
    {"numeric", DECIMAL("1000"), "decimal(5,2)", "has too small a range", FALSE},
    {"numeric", DECIMAL("1.234"), "decimal(5,2)", "keeps too few digits", TRUE},
    {"numeric", DECIMAL("1.235"), "decimal(5,2)", "keeps too few digits", FALSE},
    {"numeric", DECIMAL("-1.236"), "decimal(5,2)", "keeps too few digits", TRUE},
    {"numeric", DECIMAL("9007199254740993"), "double", "keeps too few digits", FALSE},
    {"double", REAL("0.1"), "float", "keeps too few digits", TRUE},
    {"double", REAL("1e300"), "float", "keeps too few digits", FALSE},
    {"double", REAL("NaN"), "sqlite real", "has no NaN", FALSE},
    {"double", REAL("-Infinity"), "float", "has no infinity", FALSE},
    {"numeric", INTEGER("32768"), "smallint", "has too small a range", FALSE},
    {"numeric", INTEGER("-32769"), "smallint", "has too small a range", FALSE},
    {"smallint", INTEGER("2"), "boolean", "holds no such value", FALSE},
    {"smallint", INTEGER("16"), "bit(4)", "is too short", FALSE},
    {"text", TEXT("007"), "smallint", "holds no such value", FALSE},
    {"text", TEXT("10e999999999"), "smallint", "holds no such value", FALSE},
    {"text", TEXT("007"), "sqlite numeric", "would turn it into a number", FALSE},
    {"text", TEXT("four"), "varchar(3)", "is too short", FALSE},
    {"text", TEXT("a "), "char(5)", "does not keep trailing spaces", TRUE},
    {"text", TEXT("DONE"), "enum('open','done')", "holds no such value", FALSE},
    {"sqlite text", TEXT("a\0"), "text", "cannot hold a NUL character", FALSE},
    {"bytea", BLOB("\xff"), "text", "holds only valid Unicode text", FALSE},
    {"bytea", BLOB("short"), "binary(16)", "would pad it", FALSE},
    {"text", TEXT("2023-02-29"), "date", "holds only dates that are on the calendar", FALSE},
    {"text", TEXT("-00:00:01"), "time(0)", "has too small a range", FALSE},
    {"text", TEXT("10:00:00.5"), "time(0)", "keeps too few digits", TRUE},
    {"timestamp", TEXT("2024-03-01 00:00:01"), "date", "keeps no time of day", FALSE},
    {"timestamp", TEXT("0044-03-15 00:00:00 BC"), "datetime(3)", "has too small a range", FALSE},
    {"timestamp", TEXT("infinity"), "datetime(3)", "holds no such value", FALSE},
    {"jsonb", TEXT("[0.10000000000000001]"), "json", "keeps too few digits", FALSE},
    {"text", TEXT("{"), "jsonb", "holds no such value", FALSE},
};

static const char *problem_with(const ColumnPair *pair, const Value *value)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    Value result;
    return column_pair_convert(pair, TARGET, value, buffer, &result);
}

static void test_rejected_values(void)
{
    static const Looseness loose = {.tolerance = "0.004", .time_digits = 0, .trim = TRUE};
    g_autoptr(Table) table = table_new("", "t");
    FOR_EACH (sample, rejected_values) {
        ColumnPair pair = sample_pair(table, sample->from, sample->to, FALSE);
        expect_text(sample->value.data, problem_with(&pair, &sample->value), sample->problem);
        pair.looseness = &loose;
        expect_text(sample->value.data, problem_with(&pair, &sample->value),
                    sample->passes_loosely ? NULL : sample->problem);
    }
}

static void test_coercions_within_sqlite(void)
{
    static const struct {
        Value value;
        const char *to, *problem;
    } cases[] = {
        {INTEGER("1"), "sqlite text", "would turn it into text"},
        {INTEGER("1"), "sqlite real", "would turn it into a real number"},
        {REAL("1.0"), "sqlite numeric", "would turn it into an integer"},
        {TEXT(" 1e3 "), "sqlite numeric", "would turn it into a number"},
        {REAL("1e19"), "sqlite numeric", NULL},
        {TEXT("1e"), "sqlite numeric", NULL},
        {BLOB("1"), "sqlite numeric", NULL},
    };
    g_autoptr(Table) table = table_new("", "t");
    FOR_EACH (sample, cases) {
        ColumnPair pair = sample_pair(table, "sqlite untyped", sample->to, TRUE);
        expect_text(sample->value.data, problem_with(&pair, &sample->value), sample->problem);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/convert/conversions", test_conversions);
    g_test_add_func("/convert/rejected-values", test_rejected_values);
    g_test_add_func("/convert/coercions-within-sqlite", test_coercions_within_sqlite);
    return g_test_run();
}
