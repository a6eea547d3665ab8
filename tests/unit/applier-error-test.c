#include "replica/applier-error.h"

static void check(const char *message, const char *expected)
{
    g_autoptr(ApplierError) failure = applier_error_parse(message);
    g_autofree char *found =
        failure ? g_strdup_printf("%s %s:%" G_GUINT64_FORMAT " %s=%s", failure->table,
                                  failure->file ? failure->file : "", failure->offset,
                                  failure->index ? failure->index : "",
                                  failure->entry ? failure->entry : "")
                : NULL;
    g_assert_cmpstr(found, ==, expected);
}

static void test_rows_events(void)
{
    check("Could not execute Update_rows_v1 event on table s.t; Can't find record in 't', "
          "Error_code: 1032; the event's master log b.000001, end_log_pos 99",
          "s.t b.000001:99 =");
    check(
        "Worker 2 failed executing transaction 'a:1' at source log b.000002, end_log_pos 7; Could "
        "not execute Write_rows event on table s.t; Duplicate entry 'it's-1' for key 't.u', "
        "Error_code: 1062; the event's source log b.000002, end_log_pos 7",
        "s.t b.000002:7 t.u=it's-1");
    check("Coordinator stopped because there were error(s) in the worker(s).", NULL);
}

static void test_statements(void)
{
    static const char *const cases[][2] = {
        {"/* app */ insert into t values (5)", "s.t :0 PRIMARY=5"},
        {"INSERT `a``b` . `into`(id) SELECT id FROM u", "a`b.into :0 PRIMARY=5"},
        {"UPDATE t AS x SET id = 5", "s.t :0 PRIMARY=5"},
        {"UPDATE t SET id = 5", "s.t :0 PRIMARY=5"},
        {"UPDATE t JOIN u USING (id) SET u.id = 5", NULL},
        {"ALTER TABLE t ADD PRIMARY KEY (id)", NULL},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message =
            g_strdup_printf("Error 'Duplicate entry '5' for key 'PRIMARY'' on query. Default "
                            "database: 's'. Query: '%s'",
                            cases[i][0]);
        check(message, cases[i][1]);
    }
}

static void test_escapes(void)
{
    g_autoptr(GString) bytes = applier_error_unescape("a\\x00\\xFF\\x");
    g_assert_cmpmem(bytes->str, bytes->len, "a\0\xff\\x", 5);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/applier-error/rows-events", test_rows_events);
    g_test_add_func("/applier-error/statements", test_statements);
    g_test_add_func("/applier-error/escapes", test_escapes);
    return g_test_run();
}
