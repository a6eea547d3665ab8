#include "sql/dialect.h"

#include "sql/template-loader.h"
#include "sql/template.h"
#include "util/error.h"
#include "util/text.h"

#include <string.h>

enum {
    MAX_ARGUMENTS = 12,
    LONGEST_NAME = 128
};

struct Dialect {
    char *name;
    GHashTable *templates, *facts;
    char quote;
};

static DialectFaultFunc on_fault;

/* Loading */

static GHashTable *names_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

Dialect *dialect_load(const char *name, GError **error)
{
    g_autoptr(Dialect) dialect = g_new(Dialect, 1);
    *dialect = (Dialect){g_strdup(name), names_new(), names_new(), '"'};
    if (!template_loader_read_dialect(name, dialect->templates, error))
        return NULL;
    static const char *const settings[] = {"engine", "quote", "statement-limit",
                                           "statement-limit-name", "script-client"};
    for (guint i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (!dialect_get(dialect, settings[i])) {
            error_set(error, ERROR_USAGE, "dialect \"%s\" lacks the setting \"%s\"", name,
                      settings[i]);
            return NULL;
        }
    }
    dialect->quote = *dialect_get(dialect, "quote");
    return g_steal_pointer(&dialect);
}

void dialect_free(Dialect *dialect)
{
    g_free(dialect->name);
    g_hash_table_unref(dialect->templates);
    g_hash_table_unref(dialect->facts);
    g_free(dialect);
}

/* Looking things up */

const char *dialect_name(const Dialect *dialect)
{
    return dialect->name;
}

gboolean dialect_same_engine(const Dialect *a, const Dialect *b)
{
    return g_strcmp0(dialect_get(a, "engine"), dialect_get(b, "engine")) == 0;
}

gboolean dialect_includes(const Dialect *dialect, const Dialect *other)
{
    GHashTableIter iterator;
    gpointer name = NULL;
    for (g_hash_table_iter_init(&iterator, other->templates);
         g_hash_table_iter_next(&iterator, &name, NULL);)
        if (dialect_get(other, name) && !dialect_get(dialect, name))
            return FALSE;
    return dialect_same_engine(dialect, other);
}

static void copy_fact(gpointer name, gpointer value, gpointer dialect)
{
    dialect_set_fact(dialect, name, value);
}

void dialect_copy_facts(Dialect *to, const Dialect *from)
{
    g_hash_table_foreach(from->facts, copy_fact, to);
}

void dialect_set_fact(Dialect *dialect, const char *name, const char *value)
{
    g_hash_table_insert(dialect->facts, g_strdup(name), g_strdup(value));
}

const char *dialect_get(const Dialect *dialect, const char *name)
{
    const char *text = g_hash_table_lookup(dialect->facts, name);
    if (!text)
        text = g_hash_table_lookup(dialect->templates, name);
    return text && *text ? text : NULL;
}

static const char *find_template(const Dialect *dialect, const char *name, const Column *column)
{
    if (!column)
        return g_hash_table_lookup(dialect->templates, name);

    char key[LONGEST_NAME];
    g_strlcpy(key, name, sizeof key);
    g_strlcat(key, ".", sizeof key);
    g_strlcat(key, column->variant, sizeof key);
    for (;;) {
        const char *text = g_hash_table_lookup(dialect->templates, key);
        char *dot = strrchr(key, '.');
        if (text || !dot)
            return text;
        *dot = '\0';
    }
}

gboolean dialect_covers(const Dialect *dialect, const char *name, const Column *column)
{
    const char *text = find_template(dialect, name, column);
    return text && *text;
}

/* Expanding */

static void append_quoted(GString *out, char quote, const char *identifier)
{
    g_string_append_c(out, quote);
    for (const char *at = identifier; *at; at++) {
        if (*at == quote)
            g_string_append_c(out, *at);
        g_string_append_c(out, *at);
    }
    g_string_append_c(out, quote);
}

void dialect_append_name(const Dialect *dialect, GString *out, const char *identifier)
{
    append_quoted(out, dialect->quote, identifier);
}

char *dialect_quote(const Dialect *dialect, const char *identifier)
{
    GString *quoted = g_string_new(NULL);
    dialect_append_name(dialect, quoted, identifier);
    return g_string_free(quoted, FALSE);
}

void dialect_fold_name(const Dialect *dialect, char *name)
{
    const char *wanted = dialect_get(dialect, "name-case");
    gboolean raises = g_strcmp0(wanted, "upper") == 0;
    if (!wanted || (raises && !g_regex_match_simple("^[a-z0-9_]*\\z", name, G_REGEX_RAW, 0)))
        return;
    for (char *at = name; *at; at++)
        *at = (raises ? g_ascii_toupper : g_ascii_tolower)(*at);
}

typedef struct {
    const Dialect *dialect;
    Subject subject;
    const char *names[MAX_ARGUMENTS], *values[MAX_ARGUMENTS];
    guint count;
    GString *scratch; /* holds the value that was looked up last */
} Scope;

static const char *flag_among(GStrv words, const char *name)
{
    return text_is_among(words, name) ? dialect_flag(TRUE) : NULL;
}

/* Returns the quote character if `variable` is `noun` or its backticked- form, and else NUL. */
static char quote_for(const Scope *scope, const char *variable, const char *noun)
{
    if (g_str_has_prefix(variable, "backticked-"))
        return g_str_equal(variable + strlen("backticked-"), noun) ? '`' : '\0';
    return g_str_equal(variable, noun) ? scope->dialect->quote : '\0';
}

static const char *table_variable(const Scope *scope, const char *name)
{
    const Table *table = scope->subject.table;
    /* No server has this table, so a query fails if it would read only the first shard. */
    if (table->shards && (g_str_equal(name, "relation") || quote_for(scope, name, "table")))
        return "tablemend_cannot_ask_this_of_shards";
    if (table->subquery &&
        (g_str_equal(name, "relation") || (table->is_query && quote_for(scope, name, "table"))))
        return table->subquery;
    if (table->derivation && g_str_equal(name, "derived-with-children"))
        return table->derivation->with_children;
    char quote = quote_for(scope, name, "table");
    if (!quote)
        return flag_among(table->words, name);
    g_string_truncate(scope->scratch, 0);
    if (g_strcmp0(table->schema, dialect_get(scope->dialect, "implied-schema")) != 0) {
        append_quoted(scope->scratch, quote, table->schema);
        g_string_append_c(scope->scratch, '.');
    }
    append_quoted(scope->scratch, quote, table->name);
    return scope->scratch->str;
}

static const char *column_variable(const Scope *scope, const char *name)
{
    const Column *column = scope->subject.column;
    g_string_truncate(scope->scratch, 0);
    char quote = quote_for(scope, name, "column");
    if (quote && column->expression)
        return column->expression;
    if (quote) {
        append_quoted(scope->scratch, quote, column->name);
        return scope->scratch->str;
    }
    if (g_str_equal(name, "length") || g_str_equal(name, "scale")) {
        gint64 number = g_str_equal(name, "length") ? column->length : column->scale;
        if (number > 0)
            g_string_printf(scope->scratch, "%" G_GINT64_FORMAT, number);
        return scope->scratch->str;
    }
    if (g_str_equal(name, "type"))
        return column->type;
    if (g_str_equal(name, "charset"))
        return column->charset;
    if (g_str_equal(name, "collation"))
        return column->collation;
    return flag_among(column->words, name);
}

static const char *scope_lookup(const char *name, gboolean *is_template, gconstpointer data)
{
    const Scope *scope = data;
    for (guint i = 0; i < scope->count; i++)
        if (g_str_equal(scope->names[i], name))
            return scope->values[i] ? scope->values[i] : "";

    const char *value = scope->subject.column ? column_variable(scope, name) : NULL;
    if (!value && scope->subject.table)
        value = table_variable(scope, name);
    if (!value)
        value = g_hash_table_lookup(scope->dialect->facts, name);
    *is_template = value == NULL;
    return value ? value : find_template(scope->dialect, name, scope->subject.column);
}

void dialect_on_fault(DialectFaultFunc handler)
{
    on_fault = handler;
}

static void fail_to_expand(const Dialect *dialect, const char *name, gboolean exists)
{
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_USAGE, "template \"%s\" of dialect \"%s\" %s", name, dialect->name,
              exists ? "uses a name that is not set there, or includes itself" : "is missing");
    if (on_fault && template_loader_has_directory())
        on_fault(error);
    g_error("%s", error->message);
}

void dialect_append_list(const Dialect *dialect, GString *out, const char *name, Subject subject,
                         va_list arguments)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    Scope scope = {.dialect = dialect, .subject = subject, .scratch = scratch};
    for (const char *variable = NULL; (variable = va_arg(arguments, const char *));) {
        g_assert(scope.count < MAX_ARGUMENTS);
        scope.names[scope.count] = variable;
        scope.values[scope.count++] = va_arg(arguments, const char *);
    }
    const char *text = find_template(dialect, name, subject.column);
    if (!text || !template_expand(text, scope_lookup, &scope, out))
        fail_to_expand(dialect, name, text != NULL);
}

void dialect_append(const Dialect *dialect, GString *out, const char *name, Subject subject, ...)
{
    va_list arguments;
    va_start(arguments, subject);
    dialect_append_list(dialect, out, name, subject, arguments);
    va_end(arguments);
}

char *dialect_expand(const Dialect *dialect, const char *name, Subject subject, ...)
{
    GString *out = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, subject);
    dialect_append_list(dialect, out, name, subject, arguments);
    va_end(arguments);
    return g_string_free(out, FALSE);
}
