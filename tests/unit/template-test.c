#include "sql/template.h"

#include "samples.h"

static const char *look_up(const char *name, gboolean *is_template,
                           G_GNUC_UNUSED gconstpointer data)
{
    static const struct {
        const char *name, *value;
        gboolean is_template;
    } known[] = {
        {"a", "A", FALSE},
        {"empty", "", FALSE},
        {"data", "${a}$]", FALSE},
        {"inner", "<${a}>", TRUE},
        {"broken", "<${unset}>", TRUE},
        {"blank", "${empty}", TRUE},
        {"loop", "${loop}${loop}", TRUE},
        {"guarded", "$[${?unset}${guarded}${guarded}$|end$]", TRUE},
    };
    FOR_EACH (entry, known) {
        if (g_str_equal(entry->name, name)) {
            *is_template = entry->is_template;
            return entry->value;
        }
    }
    return NULL;
}

static void test_expansions(void)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"$1 $$ [a|b] $", "$1 $$ [a|b] $"},
        {"x${a}${empty}${inner}", "xA<A>"},
        {"$[${data}$|no$]", "${a}$]"},
        {"$[x${unset}$|y${empty}$|z${a}$|w$]", "zA"},
        {"($[x${unset}$])", "()"},
        {"$[${broken}$|x${blank}$|z$]", "z"},
        {"$[${?a}yes$|no$] $[${?empty}yes$|no$]", "yes no"},
        {"$[${!a}yes$|no$] $[${!unset}yes$|no$]", "no yes"},
        {"$[x$[${unset}$]$|y$]", "x"},
        {"$[x$|$[y$|z$]$$]!", "x!"},
        {"${guarded}", "end"},
        {"${unset}", NULL},
        {"${broken}", NULL},
        {"${loop}", NULL},
    };
    FOR_EACH (pair, cases) {
        const char *text = (*pair)[0];
        g_autoptr(GString) out = g_string_new(NULL);
        g_assert_null(template_check(text));
        expect_text(text, template_expand(text, look_up, NULL, out) ? out->str : NULL, (*pair)[1]);
    }
}

static void test_syntax_errors(void)
{
    g_autofree char *letters = g_strnfill(64, 'a');
    g_autofree char *long_name = g_strdup_printf("${%s}", letters);
    g_autoptr(GString) deep = g_string_new(NULL);
    for (int depth = 0; depth < 100; depth++)
        g_string_append(g_string_prepend(deep, "$["), "$]");
    const char *const texts[] = {
        "${", "${a", "${}", "${a b}", "${a${b}}", "$[", "$]", "a$|b", "$]$[", long_name, deep->str,
    };
    FOR_EACH (text, texts)
        expect_number(*text, template_check(*text) != NULL, TRUE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/template/expansions", test_expansions);
    g_test_add_func("/template/syntax-errors", test_syntax_errors);
    return g_test_run();
}
