#include "compare/source-answers.h"
#include "db/location.h"
#include "fleet/database-choice.h"
#include "util/error.h"

static void test_locations(void)
{
    static const struct {
        Location location;
        const char *label, *address;
    } cases[] = {
        {{"mysql://me:p@a:1/db?socket=/s", .host = "b", .port = "2"}, "mysql://me@b:2/db", NULL},
        {{"h=a,P=1,D=db", .host = "::1", .database = ""}, "mysql://[::1]:1/", NULL},
        {{"postgresql://me:p@a:1/db?sslmode=require", .host = "::1"},
         "postgresql://me@[::1]:1/db",
         "postgresql://me:p@[::1]:1/db?sslmode=require"},
        {{"postgresql:///?host=/run&port=7&hostaddr=10.0.0.1&dbname=db", .host = "b",
          .database = "a/b?c"},
         "postgresql://b:7/a%2Fb%3Fc",
         "postgresql://b:7/a%2Fb%3Fc"},
        {{"postgresql://[::1]/db", .host = "b"}, "postgresql://b/db", "postgresql://b/db"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Endpoint) endpoint = location_resolve(&cases[i].location, NULL, NULL);
        g_assert_cmpstr(endpoint->label, ==, cases[i].label);
        g_assert_cmpstr(endpoint->address, ==, cases[i].address);
        g_assert_null(endpoint_get(endpoint, "socket"));
    }
}

/* A database is skipped only if the expression matches every table that it could have. */
static void test_excluded_databases(void)
{
    static const struct {
        const char *pattern;
        gboolean excludes;
    } cases[] = {
        {"^shop\\.", TRUE},     {"hop", TRUE},          {"^shop$", FALSE},
        {"^shop\\.a", FALSE},   {"^shop\\.$", FALSE},   {"^shop\\.(?!orders)", FALSE},
        {"^shop\\.\\B", FALSE}, {"^(?!.*keep)", FALSE}, {"^[^_]*$", FALSE},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) excludes = g_ptr_array_new();
        g_ptr_array_add(excludes, (gpointer)cases[i].pattern);
        Settings settings = {.choice.excludes = excludes};
        g_autoptr(DatabaseChoice) shop = database_choice_new(&settings, "shop", FALSE, NULL);
        g_test_message("%s", cases[i].pattern);
        g_assert_cmpint(database_choice_is_empty(shop), ==, cases[i].excludes);
    }
}

static void test_named_tables(void)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_ptr_array_add(tables, "shop.a=shop.b");
    g_ptr_array_add(tables, "shopping.c=shop.c");
    Settings settings = {.choice.tables = tables};
    g_autoptr(DatabaseChoice) shop = database_choice_new(&settings, "shop", FALSE, NULL);
    g_assert_cmpuint(shop->choice.tables->len, ==, 1);
    g_assert_cmpstr(shop->choice.tables->pdata[0], ==, "a=b");
    g_autoptr(DatabaseChoice) crm = database_choice_new(&settings, "crm", FALSE, NULL);
    g_assert_true(database_choice_is_empty(crm));
    g_autoptr(GError) error = NULL;
    g_assert_null(database_choice_new(&settings, "shopping", FALSE, &error));
    g_assert_true(error_is(error, ERROR_USAGE));
}

/* The first read fails, and each later one answers with its number. */
static GBytes *count_reads(gpointer data, GError **error)
{
    guint8 *reads = data;
    if (++*reads > 1)
        return g_bytes_new(reads, 1);
    error_set(error, ERROR_CONNECTION, "lost");
    return NULL;
}

static void test_answers_are_given_once(void)
{
    static const TablePair askers[3];
    static const struct {
        guint asker;
        const char *key;
        guint8 answer;
    } steps[] = {{0, "a", 0}, {1, "a", 2}, {2, "a", 2}, {2, "a", 3}, {2, "b", 4}, {0, "b", 4}};
    SourceAnswers *answers = source_answers_new();
    guint8 reads = 0;
    for (guint i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autoptr(GBytes) answer = source_answers_get(answers, &askers[steps[i].asker],
                                                      steps[i].key, count_reads, &reads, NULL);
        g_assert_cmpuint(answer ? *(const guint8 *)g_bytes_get_data(answer, NULL) : 0, ==,
                         steps[i].answer);
    }
    source_answers_unref(answers);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fleet/locations", test_locations);
    g_test_add_func("/fleet/excluded-databases", test_excluded_databases);
    g_test_add_func("/fleet/named-tables", test_named_tables);
    g_test_add_func("/fleet/answers-are-given-once", test_answers_are_given_once);
    return g_test_run();
}
