#include "sql/ddl.h"

#include "sql/clause.h"
#include "sql/create-table.h"
#include "sql/definition.h"
#include "sql/literal.h"
#include "util/text.h"

/* Names */

char *ddl_names(const Dialect *dialect, const GPtrArray *columns)
{
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++)
        dialect_append_name(dialect, text_separate(names, ", "),
                            ((const Column *)columns->pdata[i])->name);
    return g_string_free(names, FALSE);
}

char *ddl_table(const Dialect *dialect, const Table *table)
{
    return dialect_expand(dialect, "table-name", ABOUT_TABLE(table), NULL);
}

/* Expands a template about the alteration's table and column, with up to four more variables. */
typedef struct {
    const char *name, *value;
} Variable;

static char *expand(const Dialect *dialect, const char *template, const Alteration *alteration,
                    const Variable more[4])
{
    const Table *table = alteration->table;
    const Column *column = alteration->column;
    g_autofree char *quoted = ddl_table(dialect, table);
    g_autofree char *whole = literal_of_string(dialect, quoted);
    g_autofree char *schema = literal_of_string(dialect, table->schema);
    g_autofree char *name = literal_of_string(dialect, table->name);
    g_autofree char *column_name = column ? literal_of_string(dialect, column->name) : NULL;
    g_autofree char *type = column ? literal_of_string(dialect, column->type) : NULL;
    g_autofree char *own_name = alteration->name ? dialect_quote(dialect, alteration->name) : NULL;
    g_autofree char *previous =
        alteration->previous ? dialect_quote(dialect, alteration->previous->name) : NULL;
    return dialect_expand(dialect, template, (Subject){table, column}, "table-literal", whole,
                          "schema-literal", schema, "name-literal", name, "column-literal",
                          column_name, "type-literal", type, "name", own_name, "previous", previous,
                          "collate", alteration->collate, more[0].name, more[0].value, more[1].name,
                          more[1].value, more[2].name, more[2].value, more[3].name, more[3].value,
                          NULL);
}

/* Statements */

static const char *name_before(const Table *table, const Column *column)
{
    guint place = 0;
    while (!g_str_equal(((const Column *)table->columns->pdata[place + 1])->name, column->name))
        place++;
    return ((const Column *)table->columns->pdata[place])->name;
}

/* Applies the alteration to the CREATE statement. Returns the column's new definition, "" if the
 * alteration has no column, or NULL if the text cannot be parsed. */
static char *edit(const Dialect *dialect, const Alteration *alteration, Definition *table)
{
    const Column *column = alteration->column;
    g_autofree char *clause = NULL;
    switch (alteration->kind) {
    case ALTER_ADD_COLUMN:
        definition_add_item(table, name_before(alteration->table, column), alteration->sql);
        return g_strdup(alteration->sql);
    case ALTER_WIDEN:
        if (column->family == FAMILY_TIMESTAMP)
            definition_restamp(table, column->name, alteration->sql);
        return definition_retype(table, column->name, column->type, alteration->sql);
    case ALTER_ALLOW_NULL:
        return definition_allow_null(table, column->name);
    case ALTER_FORBID_NULL:
        return definition_add_attribute(table, column->name, "NOT NULL");
    case ALTER_SET_DEFAULT:
        clause = dialect_expand(dialect, "column-default", ABOUT_COLUMN(column), "default",
                                alteration->sql, NULL);
        return definition_add_attribute(table, column->name, clause);
    case ALTER_ADD_CHECK:
    case ALTER_ADD_FOREIGN_KEY:
        if (!alteration->original ||
            !create_table_restore_key(dialect, table->text, alteration->original,
                                      alteration->position))
            definition_add_item(table, NULL, alteration->sql);
        return g_strdup("");
    default:
        return g_strdup("");
    }
}

/* Returns the name of the template variable that receives the alteration's `sql`. */
static const char *variable_of(AlterationKind kind)
{
    switch (kind) {
    case ALTER_WIDEN:
        return "new-type";
    case ALTER_SET_DEFAULT:
        return "default";
    case ALTER_ADD_FOREIGN_KEY:
        return "references";
    default:
        return kind == ALTER_ADD_COLUMN ? "definition" : "columns";
    }
}

char *ddl_render(const Dialect *dialect, const Alteration *alteration, const char *definition,
                 char **redefined)
{
    const char *template = alteration_template(alteration->kind);
    Variable added = {variable_of(alteration->kind), alteration->sql};
    if (alteration->statement) {
        gboolean defines =
            alteration->kind == ALTER_CREATE_TABLE && dialect_get(dialect, "catalog-definition");
        *redefined = g_strdup(defines ? alteration->sql : definition);
        return g_strdup(alteration->statement);
    }
    if (!definition)
        return expand(dialect, template, alteration,
                      (Variable[4]){added, {"sequence", alteration->sequence}});

    g_autoptr(GString) text = g_string_new(definition);
    Definition table = {text, dialect_get(dialect, "literal-escaped") != NULL};
    g_autofree char *item = edit(dialect, alteration, &table);
    if (!item)
        return NULL;
    g_autofree char *old_text = literal_of_string(dialect, definition);
    g_autofree char *new_text = literal_of_string(dialect, text->str);
    *redefined = g_strdup(text->str);
    return expand(
        dialect, template, alteration,
        (Variable[]){added, {"definition", item}, {"old-text", old_text}, {"new-text", new_text}});
}

/* Checks before an alteration */

char *ddl_count_unchanged(const Dialect *dialect, const Alteration *alteration)
{
    return dialect_get(dialect, "count-unchanged")
               ? expand(dialect, "count-unchanged", alteration, (Variable[4]){{0}})
               : NULL;
}

char *ddl_select_attributes(const Dialect *dialect, const Alteration *alteration)
{
    gboolean restates = alteration->kind >= ALTER_WIDEN && alteration->kind <= ALTER_FORBID_NULL;
    return restates && dialect_get(dialect, "attributes-checksum")
               ? expand(dialect, "attributes-checksum", alteration, (Variable[4]){{0}})
               : NULL;
}

static char *count_duplicates(const Dialect *dialect, const ColumnList *own)
{
    g_autofree char *columns = ddl_names(dialect, own->columns);
    g_autoptr(GString) present = g_string_new(NULL);
    for (guint i = 0; i < own->columns->len; i++)
        dialect_append(dialect, clause_and(present), "is-present",
                       ABOUT_COLUMN(own->columns->pdata[i]), NULL);
    return dialect_expand(dialect, "count-duplicates", ABOUT_TABLE(own->table), "columns", columns,
                          "present", present->str, NULL);
}

/* The referencing columns get aliases, so that the parent's column names cannot shadow them. */
static char *count_orphans(const Dialect *dialect, const ColumnList *own, const ColumnList *parent)
{
    g_autoptr(GString) referring = g_string_new(NULL);
    g_autoptr(GString) present = g_string_new(NULL);
    g_autoptr(GString) equal = g_string_new(NULL);
    for (guint i = 0; i < own->columns->len; i++) {
        g_autofree char *alias = g_strdup_printf("tablemend_%u", i + 1);
        dialect_append(dialect, text_separate(referring, ", "), "aliased",
                       ABOUT_COLUMN(own->columns->pdata[i]), "alias", alias, NULL);
        dialect_append(dialect, clause_and(present), "is-present", ABOUT_NOTHING, "column", alias,
                       NULL);
        dialect_append(dialect, clause_and(equal), "is-referred",
                       ABOUT_COLUMN(parent->columns->pdata[i]), "alias", alias, NULL);
    }
    g_autofree char *relation =
        parent->table->subquery
            ? g_strdup(parent->table->subquery)
            : dialect_expand(dialect, "relation", ABOUT_TABLE(parent->table), NULL);
    return dialect_expand(dialect, "count-orphans", ABOUT_TABLE(own->table), "referring",
                          referring->str, "present", present->str, "parent", relation, "equal",
                          equal->str, NULL);
}

char *ddl_count_obstacles(const Dialect *dialect, const Alteration *alteration, Side side)
{
    if (alteration->is_unchecked)
        return NULL;
    if (alteration->condition)
        return dialect_expand(dialect, "count-violations", ABOUT_TABLE(alteration->table),
                              "condition", alteration->condition, NULL);
    if (!alteration->own[side].columns)
        return NULL;
    if (alteration->kind == ALTER_ADD_UNIQUE)
        return count_duplicates(dialect, &alteration->own[side]);
    if (alteration->kind == ALTER_ADD_FOREIGN_KEY)
        return count_orphans(dialect, &alteration->own[side], &alteration->parent[side]);
    if (alteration->kind != ALTER_FORBID_NULL)
        return NULL;
    const ColumnList *own = &alteration->own[side];
    g_autofree char *where =
        dialect_expand(dialect, "guard-null", ABOUT_COLUMN(own->columns->pdata[0]), NULL);
    return dialect_expand(dialect, "count", ABOUT_TABLE(own->table), "where", where, NULL);
}
