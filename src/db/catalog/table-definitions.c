#include "db/catalog/table-definitions.h"

#include "db/catalog/catalog.h"
#include "sql/clause.h"
#include "sql/definition.h"
#include "sql/literal.h"
#include "types/attributes.h"
#include "util/error.h"
#include "util/text.h"

/* The cells of the templates' rows, after the table's name. */
enum {
    DETAIL_COLUMN,
    DETAIL_ATTRIBUTES,
    DETAIL_OWN_TYPE,
    DETAIL_COLLATE,
    DETAIL_TYPE_DEFINITION,
    DETAIL_DEFAULT_KIND, /* constant, now, counter, expression or NULL */
    DETAIL_DEFAULT,
};
enum {
    REFERENCE_GROUP, /* the same for the parts of one foreign key, which come together */
    REFERENCE_NAME,
    REFERENCE_COLUMN,
    REFERENCE_PARENT_SCHEMA,
    REFERENCE_PARENT,
    REFERENCE_PARENT_COLUMN,
    REFERENCE_ON_DELETE,
    REFERENCE_ON_UPDATE,
    REFERENCE_WORDS,
};
enum {
    EXTRA_NOUN,
    EXTRA_NAME,
    EXTRA_COLUMN
};
enum {
    DEFINITION_TEXT = 1,
    DEFINITION_OPTIONS /* may be left out */
};

typedef struct {
    GHashTable *definitions;
    const Table *table; /* with `group`, the foreign key that is being read */
    char *group;
} Reader;

static char *text_unless_empty(const Value *cell)
{
    return cell->length > 0 ? g_strdup(cell->data) : NULL;
}

static Field *find_field(const Reader *reader, const Table *table, const Value *name)
{
    return table_definition_field(g_hash_table_lookup(reader->definitions, table),
                                  table_find_column(table, name->data));
}

static DefaultKind default_kind_named(const char *name)
{
    static const char *const names[] = {"", "constant", "now", "counter"};
    DefaultKind kind = DEFAULT_NONE;
    while (kind < DEFAULT_EXPRESSION && !g_str_equal(name, names[kind]))
        kind++;
    return kind;
}

static void keep_detail(Table *table, const Value *cells, gpointer reader)
{
    Field *field = find_field(reader, table, &cells[DETAIL_COLUMN]);
    if (!field || field->default_value || column_has(field->column, TRAIT_RETYPED))
        return;
    field_refine(field, cells[DETAIL_ATTRIBUTES].data);
    field->own_type = text_unless_empty(&cells[DETAIL_OWN_TYPE]);
    field->collate = text_unless_empty(&cells[DETAIL_COLLATE]);
    field->type_definition = text_unless_empty(&cells[DETAIL_TYPE_DEFINITION]);
    field->default_kind = default_kind_named(cells[DETAIL_DEFAULT_KIND].data);
    field->default_value = row_new(&cells[DETAIL_DEFAULT], 1);
    if (field->default_kind == DEFAULT_CONSTANT)
        clause_type_cell(field->column, field->default_value->cells);
}

static void keep_linked(Table *table, const Value *cells, gpointer reader)
{
    Field *field = find_field(reader, table, &cells[0]);
    if (field && !column_has_word(field->refined, "linked"))
        field_refine(field, "linked");
}

static void keep_reference(Table *table, const Value *cells, gpointer data)
{
    Reader *reader = data;
    TableDefinition *definition = g_hash_table_lookup(reader->definitions, table);
    if (table != reader->table || !g_str_equal(reader->group, cells[REFERENCE_GROUP].data)) {
        ForeignKey *key = table_definition_add_foreign_key(definition);
        key->name = g_strdup(cells[REFERENCE_NAME].data);
        key->parent_schema = g_strdup(cells[REFERENCE_PARENT_SCHEMA].data);
        key->parent_name = g_strdup(cells[REFERENCE_PARENT].data);
        key->on[CHANGE_DELETE] = text_unless_empty(&cells[REFERENCE_ON_DELETE]);
        key->on[CHANGE_UPDATE] = text_unless_empty(&cells[REFERENCE_ON_UPDATE]);
        key->words = g_strsplit(cells[REFERENCE_WORDS].data, " ", -1);
        g_free(reader->group);
        reader->group = g_strdup(cells[REFERENCE_GROUP].data);
        reader->table = table;
    }
    ForeignKey *key = definition->foreign_keys->pdata[definition->foreign_keys->len - 1];
    g_ptr_array_add(key->columns, g_strdup(cells[REFERENCE_COLUMN].data));
    g_ptr_array_add(key->parent_columns, g_strdup(cells[REFERENCE_PARENT_COLUMN].data));
    keep_linked(table, &cells[REFERENCE_COLUMN], reader);
}

static void keep_extra(Table *table, const Value *cells, gpointer data)
{
    const Reader *reader = data;
    const Value *column = &cells[EXTRA_COLUMN];
    table_definition_add_extra(g_hash_table_lookup(reader->definitions, table),
                               cells[EXTRA_NOUN].data, cells[EXTRA_NAME].data,
                               value_is_set(column) ? table_find_column(table, column->data)
                                                    : NULL);
}

GHashTable *table_definitions_read(Connection *connection, const GPtrArray *tables,
                                   gboolean for_change, GError **error)
{
    const struct {
        const char *template;
        CatalogRowFunc keep;
        gboolean is_wanted;
    } queries[] = {
        {"catalog-details", keep_detail, TRUE},
        {"catalog-references", keep_reference, TRUE},
        {"catalog-extras", keep_extra, for_change && connection->server->side == SOURCE},
        {"catalog-linked", keep_linked, for_change && connection->server->side == TARGET},
    };
    g_autoptr(GHashTable) definitions =
        g_hash_table_new_full(NULL, NULL, NULL, table_definition_free);
    for (guint i = 0; i < tables->len; i++)
        g_hash_table_insert(definitions, tables->pdata[i], table_definition_new(tables->pdata[i]));

    Reader reader = {.definitions = definitions};
    gboolean read = TRUE;
    for (guint i = 0; read && i < G_N_ELEMENTS(queries); i++)
        if (queries[i].is_wanted &&
            dialect_get(connection_dialect(connection), queries[i].template))
            read = catalog_ask(connection, queries[i].template, tables, queries[i].keep, &reader,
                               error);
    g_free(reader.group);
    return read ? g_steal_pointer(&definitions) : NULL;
}

/* CREATE statements */

/* Extracts the collations, quoted types and checks that the catalog shows only in this text. */
static void parse_create_statement(const Dialect *dialect, TableDefinition *definition)
{
    for (guint i = 0; i < definition->fields->len; i++) {
        Field *field = definition->fields->pdata[i];
        field->collate = definition_collation(definition->create_statement, field->column->name);
        if (!definition_quotes_type(definition->create_statement, field->column->name))
            continue;
        field_refine(field, "quoted-type");
        field->own_type = dialect_quote(dialect, field->column->type);
    }
    g_autofree char *checks = definition_checks(definition->create_statement);
    if (checks)
        table_definition_add_extra(definition, "check", checks, NULL);
}

gboolean table_definitions_read_definition(Connection *connection, TableDefinition *definition,
                                           GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    if (definition->create_statement || definition->table->kind == TABLE_VIEW ||
        !dialect_get(dialect, "catalog-definition"))
        return TRUE;
    g_autofree char *name = literal_of_string(dialect, definition->table->name);
    g_autofree char *sql = dialect_expand(
        dialect, "catalog-definition", ABOUT_TABLE(definition->table), "name-literal", name, NULL);
    g_autoptr(Row) row = NULL;
    if (!connection_query_row(connection, sql, &row, error))
        return error_prefix(error, "cannot read the definition of the %s's \"%s\"",
                            side_name(connection->server->side), definition->table->label);
    if (!row)
        return TRUE;
    definition->create_statement = g_strdup(row->cells[DEFINITION_TEXT].data);
    if (row->count > DEFINITION_OPTIONS)
        definition->options = text_unless_empty(&row->cells[DEFINITION_OPTIONS]);
    if (dialect_get(dialect, "definition-has-more"))
        parse_create_statement(dialect, definition);
    return TRUE;
}

/* Values */

gboolean table_definitions_observe(Connection *connection, const TableDefinition *definition,
                                   const GPtrArray *fields, const char *filter, GError **error)
{
    /* Special values count as absent, unless the query's answer adds them back. */
    static const char ORDINARY[] = "-nan -infinity -minus-zero -nul -any-day -any-year ";
    const Dialect *dialect = connection_dialect(connection);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < fields->len; i++) {
        Field *field = fields->pdata[i];
        if (field->observed || !dialect_covers(dialect, "observe", field->refined))
            continue;
        dialect_append(dialect, text_separate(list, ", "),
                       dialect_get(dialect, "observe-column") ? "observe-column" : "observe",
                       ABOUT_COLUMN(field->refined), NULL);
        g_ptr_array_add(asked, field);
    }
    if (asked->len == 0)
        return TRUE;

    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_filter(where, filter);
    g_autofree char *sql = dialect_expand(dialect, "first", ABOUT_TABLE(definition->table), "list",
                                          list->str, "where", where->str, NULL);
    g_autoptr(Row) row = NULL;
    if (!connection_query_row(connection, sql, &row, error))
        return error_prefix(error, "cannot choose types for table \"%s\"",
                            definition->table->label);
    for (guint i = 0; row && i < asked->len; i++) {
        Field *field = asked->pdata[i];
        g_autofree char *attributes = g_strconcat(ORDINARY, row->cells[i].data, NULL);
        field->observed = column_refine(field->refined, attributes);
    }
    return TRUE;
}

/* Names */

static gboolean keep_name(Value *cells, G_GNUC_UNUSED guint count, gpointer names,
                          G_GNUC_UNUSED GError **error)
{
    g_autofree char *name = g_strconcat(cells[0].data, " ", cells[1].data, NULL);
    g_hash_table_add(names, g_ascii_strdown(name, -1));
    return TRUE;
}

GHashTable *table_definitions_read_names(Connection *connection, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *sql = dialect_get(dialect, "catalog-names")
                               ? dialect_expand(dialect, "catalog-names", ABOUT_NOTHING, NULL)
                               : NULL;
    return !sql || connection_query(connection, sql, keep_name, names, error)
               ? g_steal_pointer(&names)
               : NULL;
}

char *table_definitions_read_default_schema(Connection *connection, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    const char *schema = dialect_get(dialect, "implied-schema");
    g_autoptr(Row) row = NULL;
    if (dialect_get(dialect, "default-schema")) {
        g_autofree char *sql = dialect_expand(dialect, "default-schema", ABOUT_NOTHING, NULL);
        if (!connection_query_row(connection, sql, &row, error))
            return NULL;
        schema = row && value_is_set(row->cells) ? row->cells[0].data : NULL;
    }
    if (!schema) {
        error_set(error, ERROR_USAGE, "the target has no default schema to create tables in");
        error_set_hint(error, "name one in its endpoint");
    }
    return g_strdup(schema);
}
