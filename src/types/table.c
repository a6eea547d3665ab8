#include "types/table.h"

#include "util/text.h"

#include <string.h>

static const char *const family_names[] = {
    [FAMILY_ANY] = "any",
    [FAMILY_BOOLEAN] = "boolean",
    [FAMILY_INTEGER] = "integer",
    [FAMILY_DECIMAL] = "decimal",
    [FAMILY_FLOAT] = "float",
    [FAMILY_DOUBLE] = "double",
    [FAMILY_BITS] = "bits",
    [FAMILY_TEXT] = "text",
    [FAMILY_CHAR] = "char",
    [FAMILY_BINARY] = "binary",
    [FAMILY_DATE] = "date",
    [FAMILY_TIME] = "time",
    [FAMILY_TIMESTAMP] = "timestamp",
    [FAMILY_UUID] = "uuid",
    [FAMILY_JSON] = "json",
};

static const struct {
    const char *word;
    Trait trait;
} trait_words[] = {
    {"nullable", TRAIT_NULLABLE},
    {"generated", TRAIT_GENERATED},
    {"stamped", TRAIT_STAMPED},
    {"unreadable", TRAIT_UNREADABLE},
    {"fixed", TRAIT_FIXED},
    {"listed", TRAIT_LISTED},
    {"lossy", TRAIT_LOSSY},
    {"dynamic", TRAIT_DYNAMIC},
    {"prefers-text", TRAIT_PREFERS_TEXT},
    {"prefers-number", TRAIT_PREFERS_NUMBER},
    {"prefers-real", TRAIT_PREFERS_REAL},
    {"nan", TRAIT_NAN},
    {"infinity", TRAIT_INFINITY},
    {"minus-zero", TRAIT_MINUS_ZERO},
    {"nul", TRAIT_NUL},
    {"any-bytes", TRAIT_ANY_BYTES},
    {"any-day", TRAIT_ANY_DAY},
    {"any-year", TRAIT_ANY_YEAR},
    {"long-numbers", TRAIT_LONG_NUMBERS},
    {"hex", TRAIT_HEX},
    {"altered", TRAIT_ALTERED},
    {"insert-only", TRAIT_INSERT_ONLY},
    {"large-object", TRAIT_LARGE_OBJECT},
    {"computed", TRAIT_COMPUTED},
    {"retyped", TRAIT_RETYPED},
    {"omitted", TRAIT_OMITTED},
};

static Family family_of(const char *variant)
{
    gsize length = strcspn(variant, ".");
    for (guint i = 0; i < G_N_ELEMENTS(family_names); i++)
        if (text_compare(variant, length, family_names[i], strlen(family_names[i])) == 0)
            return (Family)i;
    return FAMILY_OTHER;
}

static void read_traits(Column *column)
{
    for (guint i = 0; i < G_N_ELEMENTS(trait_words); i++)
        if (column_has_word(column, trait_words[i].word))
            column->traits |= trait_words[i].trait;
}

Column *column_new(const char *name, const char *type, const char *variant, const char *words)
{
    Column *column = g_new(Column, 1);
    *column = (Column){
        .name = g_strdup(name),
        .type = g_strdup(type),
        .variant = g_strdup(variant),
        .family = family_of(variant),
        .words = g_strsplit(words, " ", -1),
        .length = -1,
        .precision = -1,
        .scale = -1,
    };
    read_traits(column);
    return column;
}

void column_free(gpointer data)
{
    Column *column = data;
    g_free(column->name);
    g_free(column->type);
    g_free(column->variant);
    g_strfreev(column->words);
    g_free(column->charset);
    g_free(column->collation);
    g_free(column->order);
    g_free(column->minimum);
    g_free(column->maximum);
    g_free(column->expression);
    g_free(column);
}

gboolean column_has_word(const Column *column, const char *word)
{
    return text_is_among(column->words, word);
}

static void append_word(GStrv *words, const char *word)
{
    guint count = g_strv_length(*words);
    *words = g_renew(char *, *words, count + 2);
    (*words)[count] = g_strdup(word);
    (*words)[count + 1] = NULL;
}

void column_add_word(Column *column, const char *word)
{
    if (column_has_word(column, word))
        return;
    append_word(&column->words, word);
    read_traits(column);
}

void table_add_word(Table *table, const char *word)
{
    append_word(&table->words, word);
}

gboolean column_has_error_value(const Column *column)
{
    return column_has(column, TRAIT_LISTED) && g_str_equal(column->variant, "text.enum") &&
           !g_regex_match_simple("[(,]''[,)]", column->type, G_REGEX_RAW, 0);
}

gboolean family_is_number(Family family)
{
    return family >= FAMILY_BOOLEAN && family <= FAMILY_BITS;
}

gboolean family_is_text(Family family)
{
    return family == FAMILY_TEXT || family == FAMILY_CHAR;
}

Index *index_new(const char *name, gboolean primary, gboolean unique)
{
    Index *index = g_new(Index, 1);
    *index = (Index){g_strdup(name), primary, unique, g_ptr_array_new(), g_ptr_array_new()};
    return index;
}

static void index_free(gpointer data)
{
    Index *index = data;
    g_free(index->name);
    g_ptr_array_unref(index->columns);
    g_ptr_array_unref(index->included);
    g_free(index);
}

Derivation *derivation_new(void)
{
    Derivation *derivation = g_new(Derivation, 1);
    *derivation = (Derivation){
        .unusable_indexes = g_ptr_array_new_with_free_func(index_free),
        .doubtful_rows = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return derivation;
}

void derivation_free(Derivation *derivation)
{
    g_ptr_array_unref(derivation->unusable_indexes);
    g_hash_table_unref(derivation->doubtful_rows);
    g_free(derivation->with_children);
    g_free(derivation);
}

Table *table_new(const char *schema, const char *name)
{
    Table *table = g_new(Table, 1);
    *table = (Table){
        .schema = g_strdup(schema),
        .name = g_strdup(name),
        .rows_estimate = -1,
        .columns = g_ptr_array_new_with_free_func(column_free),
        .indexes = g_ptr_array_new_with_free_func(index_free),
    };
    return table;
}

void table_free(gpointer data)
{
    Table *table = data;
    g_free(table->schema);
    g_free(table->name);
    g_free(table->label);
    g_free(table->subquery);
    g_clear_pointer(&table->derivation, derivation_free);
    g_strfreev(table->words);
    g_clear_pointer(&table->rowid, column_free);
    g_ptr_array_unref(table->columns);
    g_ptr_array_unref(table->indexes);
    g_free(table);
}

gboolean table_has_part_named_like(const Table *table, const Table *other)
{
    for (guint i = 0; i < (table->shards ? table->shards->len : 1); i++) {
        const Table *part = table->shards ? ((const Shard *)table->shards->pdata[i])->table : table;
        if (g_strcmp0(part->schema, other->schema) == 0 && g_str_equal(part->name, other->name))
            return TRUE;
    }
    return FALSE;
}

Column *table_find_column(const Table *table, const char *name)
{
    g_autofree const char **names = g_new(const char *, table->columns->len + 1);
    for (guint i = 0; i < table->columns->len; i++)
        names[i] = ((const Column *)table->columns->pdata[i])->name;
    int found = text_find_name(names, table->columns->len, name);
    return found < 0 ? NULL : table->columns->pdata[found];
}

void suggestion_consider_tables(Suggestion *suggestion, const GPtrArray *tables)
{
    for (guint i = 0; i < tables->len; i++)
        suggestion_consider(suggestion, ((const Table *)tables->pdata[i])->label);
}

void suggestion_consider_columns(Suggestion *suggestion, const Table *table)
{
    for (guint i = 0; i < table->columns->len; i++)
        suggestion_consider(suggestion, ((const Column *)table->columns->pdata[i])->name);
}
