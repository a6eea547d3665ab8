#include "replica/gtid.h"
#include "replica/observation.h"
#include "sql/trigger-writes.h"

#include "samples.h"

#include <string.h>

static void test_gtids(void)
{
    static const struct {
        const char *position, *reference;
        gint64 expected;
    } cases[] = {
        {"0-1-42", "0-1-7", 42},
        {"0-2-42,1-1-8,10-1-5", "0-1-7,1-1-1", 50},
        {"ab-cd:1-5:7:9-10", "ab-cd:1", 8},
        {"ab-cd:1-5,\nab-ef:1-100", "ab-cd:1-3", 5},
        {"ab-cd:1-5:tag:1-2,\nef-01:3", "ab-cd:1,\nef-01:1", 8},
        {"", "0-1-7", 0},
    };
    FOR_EACH (test, cases)
        expect_number(test->position, (gint64)gtid_count(test->position, test->reference),
                      test->expected);
}

static void test_trigger_writes(void)
{
    static const struct {
        const char *body, *expected; /* NULL if the writes are not known */
    } cases[] = {
        {"SET NEW.v = lower(NEW.v)", ""},
        {"INSERT INTO audit (id, v) VALUES (NEW.id, 'delete from x; call y()')", "s.audit"},
        {"insert ignore `o`.`a``b` SET v = 1 ON DUPLICATE KEY\n UPDATE v = 2", "o.a`b"},
        {"BEGIN -- update\n UPDATE sums s SET n = n + 1; DELETE FROM log WHERE 1; END",
         "s.sums s.log"},
        {"REPLACE INTO copy VALUES (replace(NEW.v, 'a', 'b'))", "s.copy"},
        {"UPDATE a, b SET a.v = b.v", NULL},
        {"UPDATE a JOIN b SET b.v = 1", NULL},
        {"DELETE a FROM a JOIN b", NULL},
        {"DELETE FROM a USING a JOIN b", NULL},
        {"INSERT INTO \"audit\" VALUES (1)", NULL},
        {"INSERT INTO o.\"audit\" VALUES (1)", NULL},
        {"CALL record", NULL},
        {"SET @v = record (1)", NULL},
        {"SET @v = other.lower(1)", NULL},
        {"SET @v = `lower`(1)", NULL},
        {"SET @v = NEXT VALUE FOR ids", NULL},
        {"SET @v = 1 /*!50000 + record() */", NULL},
        {"SET @v = 'a\\'; CALL record; -- '", NULL},
    };
    FOR_EACH (test, cases) {
        g_autoptr(GPtrArray) tables = trigger_writes_find(test->body, "s", "lower|replace|values");
        g_autoptr(GString) found = g_string_new(NULL);
        for (guint i = 0; tables && i < tables->len; i++) {
            const Table *table = tables->pdata[i];
            g_string_append_printf(found, "%s%s.%s", i > 0 ? " " : "", table->schema, table->name);
        }
        expect_text(test->body, tables ? found->str : NULL, test->expected);
    }
}

/* A read is the source's row, a slash and the target's. A row has one character for each of the two
 * columns after the key; "--" is no row. */
enum {
    COLUMNS = 3,
    READS = 4, /* the first two precede the barrier */
    READ_LENGTH = 6
};

static RowPair parse_read(const char *text, const Change *change)
{
    RowPair rows = {.change = change};
    FOR_EACH_SIDE (side) {
        const char *own = side == SOURCE ? text : text + COLUMNS;
        char texts[COLUMNS][2] = {"1", {own[0]}, {own[1]}};
        Value cells[COLUMNS];
        for (guint i = 0; i < COLUMNS; i++)
            cells[i] = (Value){VALUE_TEXT, 1, texts[i]};
        rows.held[side] = *own == '-' ? 0 : 1;
        rows.row[side] = *own == '-' ? NULL : row_new(cells, COLUMNS);
    }
    return rows;
}

static char *observe_reads(const TablePair *pair, const char *reads, gboolean has_statements)
{
    g_autoptr(Change) change = g_new0(Change, 1);
    ObservationResult result = OBSERVED_OPEN;
    change->pair = pair;
    for (guint i = 0; i < READS && result == OBSERVED_OPEN; i++) {
        ObservationStep step = {i == 0, i == READS - 1, MAX(i, 1) - 1, has_statements,
                                has_statements};
        g_autoptr(Change) before = change;
        RowPair rows = parse_read(reads + (gsize)i * READ_LENGTH, before);
        result = observation_judge(&step, &rows, &change);
        FOR_EACH_SIDE (side)
            row_free(rows.row[side]);
    }
    if (result != OBSERVED_DIFFERENT)
        return g_strdup(result == OBSERVED_EQUAL ? "equal" : "open");
    const Row *row = change->row[change_side(change)];
    return g_strconcat(change_kind_name(change->kind), " ", row->cells[1].data, row->cells[2].data,
                       NULL);
}

static void test_observations(void)
{
    static const struct {
        const char *reads, *with_rows, *with_statements;
    } cases[] = {
        {"ab/xb ab/xb ab/ab ab/ab", "equal", "equal"},
        {"ab/xb ab/xb ab/xb ab/xb", "update ab", "update ab"},
        {"ab/-- ab/-- ab/-- ab/--", "insert ab", "insert ab"},
        {"--/ab --/ab --/ab --/ab", "delete ab", "delete ab"},
        {"a3/a1 a4/a2 a5/a3 a6/a4", "equal", "open"},
        {"a3/x1 a4/x2 a5/x3 a6/x4", "update a4", "open"},
        {"a3/-- a4/-- a5/-- a6/--", "insert a6", "open"},
        {"ab/xb xb/xb ab/xb ab/xb", "equal", "open"},
        {"ab/xb ab/xb ab/xb ab/yb", "open", "open"},
        {"ab/-- --/-- ab/-- ab/--", "open", "open"},
        {"ab/-- --/ab ab/-- ab/--", "equal", "open"},
        {"--/ab ab/ab --/ab --/ab", "open", "open"},
    };
    g_autoptr(Table) table = table_new("s", "t");
    ColumnPair columns[COLUMNS];
    for (guint i = 0; i < COLUMNS; i++)
        columns[i] = sample_pair(table, "text", "text", TRUE);
    TablePair pair = {
        .columns = columns, .column_count = COLUMNS, .key_count = 1, .key_is_unique = {TRUE, TRUE}};
    FOR_EACH (test, cases) {
        g_autofree char *with_rows = observe_reads(&pair, test->reads, FALSE);
        g_autofree char *with_statements = observe_reads(&pair, test->reads, TRUE);
        expect_text(test->reads, with_rows, test->with_rows);
        expect_text(test->reads, with_statements, test->with_statements);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/replica/gtids", test_gtids);
    g_test_add_func("/replica/trigger-writes", test_trigger_writes);
    g_test_add_func("/replica/observations", test_observations);
    return g_test_run();
}
