#include "compare/shard-merge.h"

#include "types/large-object.h"
#include "util/error.h"

/* The traits that have no bearing on how a value is read, or that widen_column() takes over. */
static const guint VARYING_TRAITS = TRAIT_NULLABLE | TRAIT_UNREADABLE | TRAIT_LARGE_OBJECT |
                                    TRAIT_GENERATED | TRAIT_STAMPED | TRAIT_INSERT_ONLY |
                                    TRAIT_COMPUTED | TRAIT_RETYPED;

/* A name must match exactly, as the same quoted name is sent to every shard. */
static Column *find_column(const Table *table, const char *name)
{
    Column *column = table_find_column(table, name);
    return column && g_str_equal(column->name, name) ? column : NULL;
}

static gboolean check_has_columns(const Shard *shard, const Shard *model, GError **error)
{
    for (guint i = 0; i < model->table->columns->len; i++) {
        const Column *column = model->table->columns->pdata[i];
        if (find_column(shard->table, column->name))
            continue;
        error_set(error, ERROR_DATA, "shard %s lacks the column \"%s\", which shard %s has",
                  shard->name, column->name, model->name);
        return error_set_hint(error,
                              "give all shards the same columns, or read them through views");
    }
    return TRUE;
}

/* Whether the column is a text that is read in the same way whatever its length. A mask is not, as
 * it is cut to that length. */
static gboolean may_vary_in_length(const Column *column)
{
    if (column->family != FAMILY_TEXT)
        return FALSE;
    return column_has(column, TRAIT_RETYPED) ||
           ((column->length >= 0 || column_has(column, TRAIT_DYNAMIC)) &&
            !column_has(column, TRAIT_LISTED) && !column_has_word(column, "masked"));
}

static gboolean have_same_type(const Column *a, const Column *b)
{
    gboolean has_objects = column_has(a, TRAIT_LARGE_OBJECT) || column_has(b, TRAIT_LARGE_OBJECT);
    return (g_ascii_strcasecmp(a->type, b->type) == 0 ||
            (may_vary_in_length(a) && may_vary_in_length(b))) &&
           g_strcmp0(a->charset, b->charset) == 0 &&
           (has_objects || (g_str_equal(a->variant, b->variant) &&
                            ((a->traits ^ b->traits) & ~VARYING_TRAITS) == 0));
}

static char *describe_type(const Column *column)
{
    return g_strjoin(" in ", column->type, column->charset, NULL);
}

static gboolean check_types(const Shard *first, const Shard *other, GError **error)
{
    for (guint i = 0; i < first->table->columns->len; i++) {
        const Column *column = first->table->columns->pdata[i];
        const Column *counterpart = find_column(other->table, column->name);
        if (have_same_type(column, counterpart))
            continue;
        g_autofree char *type = describe_type(column);
        g_autofree char *other_type = describe_type(counterpart);
        error_set(error, ERROR_DATA, "the shards have different types for column \"%s\"",
                  column->name);
        error_set_detail(error, "it is %s in %s, and %s in %s", type, first->name, other_type,
                         other->name);
        return error_set_hint(error, "convert it to one type with --source-expr");
    }
    return TRUE;
}

/* Where the shards sort a column differently, its ranges could miss a row or hold it twice. */
static void widen_column(Column *column, const Column *other)
{
    static const char *const words[] = {"nullable", "unreadable", "listed-objects", "computed",
                                        "retyped"};
    for (guint i = 0; i < G_N_ELEMENTS(words); i++)
        if (column_has_word(other, words[i]) && !column_has_word(column, words[i]))
            column_add_word(column, words[i]);
    if (column_has(other, TRAIT_LARGE_OBJECT) && !column_has(column, TRAIT_LARGE_OBJECT))
        column_mark_as_large_objects(column);
    if (column->length >= 0 && (other->length < 0 || other->length > column->length)) {
        column->length = other->length;
        g_free(column->type);
        column->type = g_strdup(other->type);
    }
    if (g_strcmp0(column->order, other->order) != 0)
        g_clear_pointer(&column->order, g_free);
}

/* --source-where moves into the subquery if it mentions a column that an expression changes. */
static gboolean check_filters(const Shard *first, const Shard *other, GError **error)
{
    const Derivation *own = first->table->derivation;
    const Derivation *others = other->table->derivation;
    return (own && own->filter) == (others && others->filter) ||
           error_set(
               error, ERROR_DATA,
               "--source-where names a column that has an expression in only one of %s and %s",
               first->name, other->name);
}

static void refer_to(const Table *table, GPtrArray *columns)
{
    for (guint i = 0; i < columns->len; i++)
        columns->pdata[i] = find_column(table, ((const Column *)columns->pdata[i])->name);
}

gboolean shard_merge(const Shard *first, const Shard *other, GError **error)
{
    if (!check_has_columns(other, first, error) || !check_has_columns(first, other, error) ||
        !check_types(first, other, error) || !check_filters(first, other, error))
        return FALSE;
    Table *whole = first->table;
    const Table *part = other->table;
    for (guint i = 0; i < whole->columns->len; i++) {
        Column *column = whole->columns->pdata[i];
        widen_column(column, find_column(part, column->name));
    }
    for (guint i = 0; i < part->indexes->len; i++) {
        const Index *index = part->indexes->pdata[i];
        refer_to(whole, index->columns);
        refer_to(whole, index->included);
    }
    if (!part->rowid)
        g_clear_pointer(&whole->rowid, column_free);
    whole->rows_estimate = whole->rows_estimate < 0 || part->rows_estimate < 0
                               ? -1
                               : whole->rows_estimate + part->rows_estimate;
    return TRUE;
}

gboolean shards_are_stored_alike(const Table *table)
{
    for (guint s = 0; s < table->shards->len; s++) {
        const Table *shard = ((const Shard *)table->shards->pdata[s])->table;
        if (!shard->rowid || shard->subquery)
            return FALSE;
        for (guint i = 0; i < table->columns->len; i++) {
            const Column *first = table->columns->pdata[i];
            const Column *own = shard->columns->pdata[i];
            if (!g_str_equal(own->name, first->name) ||
                column_has(own, TRAIT_GENERATED) != column_has(first, TRAIT_GENERATED))
                return FALSE;
        }
    }
    return TRUE;
}
