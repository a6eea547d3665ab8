/*
 * Plans the tables and columns that the target lacks. A table that copy.c cannot copy is translated
 * here, and what is lost by that, such as a default expression, is reported as an untranslated
 * drift.
 */
#include "schema/planner.h"

#include "schema/typemap.h"
#include "sql/ddl.h"
#include "sql/literal.h"
#include "types/attributes.h"
#include "types/convert.h"
#include "util/text.h"

#include <string.h>

static gboolean is_new(const Slot *slot)
{
    return !slot->field[TARGET] && slot->column;
}

/* Types */

void create_choose_types(const SchemaPlanner *planner)
{
    const SchemaPlan *plan = planner->plan;
    FOR_EACH_SLOT (slot, plan) {
        const Field *source = slot->field[SOURCE];
        if (slot->field[TARGET] || !slot->is_wanted || !planner->options->alters)
            continue;
        if (planner_copies_type(planner, source)) {
            slot->model = source;
            slot->column = column_refine(source->column, "");
            continue;
        }
        TypeQuery query = {plan->definition[SOURCE], source,
                           indexes_key_length(planner, source->column), NULL};
        slot->column = typemap_choose(planner->dialect, &query);
    }
}

/* Gives the slot's new column its name and traits, and appends it to the future table. */
static void add_to_future(const SchemaPlanner *planner, Slot *slot, gboolean is_required)
{
    const Field *model = slot->model;
    g_autoptr(Column) chosen = slot->column;
    g_autofree char *words =
        g_strconcat("-generated -insert-only -stamped -unreadable -nullable altered",
                    is_required ? "" : " nullable", model && model->own_type ? " own-type" : "",
                    model && column_has_word(model->refined, "long") ? " long" : "", NULL);
    slot->column = column_refine(chosen, words);
    g_free(slot->column->name);
    slot->column->name = g_strdup(slot->field[SOURCE]->column->name);
    dialect_fold_name(planner->dialect, slot->column->name);
    g_ptr_array_add(planner->plan->future->columns, slot->column);
}

/* Defaults */

static gboolean is_printable(const Value *value)
{
    for (gsize i = 0; i < value->length; i++)
        if (g_ascii_iscntrl(value->data[i]))
            return FALSE;
    return value->type != VALUE_BLOB && text_is_utf8(value->data, value->length);
}

/* Within one dialect, a default is used as the source spells it. Returns NULL if it cannot be. */
static char *copy_default(const SchemaPlanner *planner, const Field *source)
{
    const SchemaPlan *plan = planner->plan;
    const SchemaObject *object =
        schema_objects_find(plan->definition[SOURCE]->objects, "default", source->column->name);
    if (!object || !planner_has_one_dialect(planner) || !objects_fit_columns(plan, object) ||
        column_has_word(source->refined, "garbled") || prerequisites_find_missing(planner, object))
        return NULL;
    prerequisites_plan(planner, object);
    return g_strdup(object->definition);
}

char *create_translate_default(const SchemaPlanner *planner, const Field *source, const Column *to)
{
    const Dialect *const *dialects = planner->options->dialects;
    g_autofree char *refusal = planner_refusal(planner, "column-default", to);
    if (refusal || !dialect_covers(planner->dialect, "column-default", to))
        return NULL;
    if (source->default_kind == DEFAULT_NOW && dialect_covers(planner->dialect, "now", to))
        return dialect_expand(planner->dialect, "now", ABOUT_COLUMN(to), NULL);
    if (source->default_kind == DEFAULT_EXPRESSION && g_str_equal(source->column->type, to->type))
        return copy_default(planner, source);
    if (source->default_kind != DEFAULT_CONSTANT)
        return NULL;

    ColumnPair pair = {.side = {source->column, to}, .role = ROLE_COMPARED};
    pair.comparison = comparison_choose(source->column, to,
                                        dialect_same_engine(dialects[SOURCE], dialects[TARGET]));
    g_autoptr(GString) buffer = g_string_new(NULL);
    Value value;
    if (pair.comparison == COMPARE_NONE ||
        column_pair_convert(&pair, TARGET, source->default_value->cells, buffer, &value) ||
        !is_printable(&value))
        return NULL;
    GString *literal = g_string_new(NULL);
    literal_append(planner->dialect, to, &value, literal);
    return g_string_free(literal, FALSE);
}

/* What is not carried over */

static Drift *report_untranslated(const SchemaPlanner *planner, const char *object,
                                  const char *name, const char *what)
{
    Drift *drift = planner_add_drift(planner, object, name, what, NULL);
    drift->state = DRIFT_UNTRANSLATED;
    return drift;
}

static void report_losses(const SchemaPlanner *planner, const Slot *slot, gboolean has_default)
{
    const Field *source = slot->field[SOURCE];
    const char *name = source->column->name;
    const char *reason = slot->column->family == FAMILY_BINARY
                             ? "a value has a NUL character, which the target's text cannot hold"
                             : "no closer type holds all of its values";
    if (column_has_word(slot->column, "makeshift"))
        planner_add_drift(planner, "type", name, source->column->type, slot->column->type)->reason =
            g_strdup(reason);
    if (source->default_kind != DEFAULT_NONE && !has_default)
        report_untranslated(planner, "default", name,
                            source->default_kind == DEFAULT_COUNTER
                                ? "a counter"
                                : source->default_value->cells[0].data);
    if (column_has(source->column, TRAIT_GENERATED))
        report_untranslated(planner, "formula", name, "");
    if (column_has(source->column, TRAIT_STAMPED))
        report_untranslated(planner, "auto-update", name, "");
}

/* Whether objects.c or listed.c takes care of the extra. A CREATE statement's checks are one extra.
 */
static gboolean is_known_object(const SchemaPlanner *planner, const Extra *extra)
{
    const TableDefinition *source = planner->plan->definition[SOURCE];
    for (guint i = 0; i < source->objects->len; i++) {
        const SchemaObject *object = source->objects->pdata[i];
        gboolean has_name = g_str_equal(object->name, extra->name);
        gboolean are_checks = source->create_statement && schema_object_is(object, "check") &&
                              g_str_equal(extra->noun, "check");
        if (schema_object_has(object, "listed")
                ? has_name && listed_are_compared(planner->options)
                : (has_name || are_checks) && schema_object_has(object, "late") &&
                      planner_has_one_dialect(planner))
            return TRUE;
    }
    return FALSE;
}

static gboolean comes_with_copied_type(const SchemaPlanner *planner, const Extra *extra)
{
    FOR_EACH_SLOT (slot, planner->plan)
        if (slot->field[SOURCE] && slot->field[SOURCE]->column == extra->column)
            return slot->model && drift_object_is_part_of_type(extra->noun);
    return FALSE;
}

static void report_extras(const SchemaPlanner *planner, const Column *only)
{
    const GPtrArray *extras = planner->plan->definition[SOURCE]->extras;
    for (guint i = 0; i < extras->len; i++) {
        const Extra *extra = extras->pdata[i];
        if ((!only || extra->column == only) && !comes_with_copied_type(planner, extra) &&
            (drift_object_is_part_of_type(extra->noun) || !is_known_object(planner, extra)))
            report_untranslated(planner, extra->noun, extra->name, "");
    }
}

/* Definitions */

typedef struct {
    gboolean is_required, is_auto_increment;
    const char *default_sql;
} Attributes;

static char *define_column(const SchemaPlanner *planner, const Slot *slot, Attributes attributes)
{
    const Field *model = slot->model;
    Subject subject = {planner->plan->future, slot->column};
    g_autofree char *declared =
        dialect_expand(planner->dialect, "column-type", subject, "type",
                       model && model->own_type ? model->own_type : slot->column->type, "collate",
                       model ? model->collate : NULL, NULL);
    return dialect_expand(planner->dialect, "column-definition", subject, "declared", declared,
                          "required", dialect_flag(attributes.is_required), "counted",
                          dialect_flag(attributes.is_auto_increment), "default",
                          attributes.default_sql, NULL);
}

/* Returns the object that lists what a column needs to keep the source's type, or NULL. */
static const SchemaObject *type_needs_of(const SchemaPlanner *planner, const Slot *slot)
{
    return slot->model ? schema_objects_find(planner->plan->definition[SOURCE]->objects, "column",
                                             slot->model->column->name)
                       : NULL;
}

void create_set_column_subquery(const SchemaPlanner *planner, Slot *slot, const char *default_sql)
{
    slot->subquery = dialect_expand(planner->dialect, "future-added", ABOUT_COLUMN(slot->column),
                                    "default", default_sql, NULL);
}

/* Refuses a name that is too long, because a server may truncate it silently. */
static gboolean refuse_name(const SchemaPlanner *planner, Drift *drift, const char *name)
{
    const char *limit = dialect_get(planner->dialect, "name-limit");
    if (!limit || strlen(name) <= g_ascii_strtoull(limit, NULL, 10))
        return FALSE;
    g_autofree char *reason =
        g_strdup_printf("\"%s\" is longer than the %s bytes of a name in the target", name, limit);
    drift_refuse(drift, reason);
    return TRUE;
}

static gboolean refuse_column(const SchemaPlanner *planner, Drift *drift, const Slot *slot)
{
    const Table *present = planner->plan->side[TARGET];
    const char *name = slot->field[SOURCE]->column->name;
    const Column *existing = present ? table_find_column(present, name) : NULL;
    const char *missing = prerequisites_find_missing(planner, type_needs_of(planner, slot));
    if (existing && g_str_equal(existing->name, name))
        drift_refuse(drift, "the target's column of that name is paired with another");
    else if (!slot->column)
        drift_refuse(drift, "the target's dialect has no type for it");
    else if (missing)
        prerequisites_refuse(planner, drift, missing);
    return drift->state == DRIFT_REFUSED || refuse_name(planner, drift, name);
}

/* A new column */

/*
 * Existing rows get NULL in the new column, and the repair then fills them like any other
 * difference. They get the default only if the dialect cannot set it afterwards.
 */
static void add_column(const SchemaPlanner *planner, Slot *slot, Drift *drift)
{
    const Field *source = slot->field[SOURCE];
    add_to_future(planner, slot, FALSE);
    g_autofree char *default_sql = create_translate_default(planner, source, slot->column);
    gboolean sets_later = dialect_covers(planner->dialect, "set-default", slot->column);
    if (!sets_later && source->default_kind != DEFAULT_CONSTANT)
        g_clear_pointer(&default_sql, g_free);

    Attributes attributes = {.default_sql = sets_later ? NULL : default_sql};
    prerequisites_plan(planner, type_needs_of(planner, slot));
    const GPtrArray *columns = planner->plan->side[SOURCE]->columns;
    guint place = 0;
    g_ptr_array_find((GPtrArray *)columns, source->column, &place);
    Alteration *addition = planner_add_alteration(planner, ALTER_ADD_COLUMN, drift, slot->column,
                                                  define_column(planner, slot, attributes));
    addition->previous = place > 0 ? columns->pdata[place - 1] : NULL;
    create_set_column_subquery(planner, slot, attributes.default_sql);
    if (default_sql && sets_later)
        planner_add_alteration(planner, ALTER_SET_DEFAULT, NULL, slot->column,
                               g_strdup(default_sql));
    if (!column_has(source->column, TRAIT_NULLABLE))
        revise_forbid_null(planner, slot);
    report_losses(planner, slot, default_sql != NULL);
    report_extras(planner, source->column);
}

static void add_columns(const SchemaPlanner *planner)
{
    FOR_EACH_SLOT (slot, planner->plan) {
        if (slot->field[TARGET])
            continue;
        const Column *source = slot->field[SOURCE]->column;
        Drift *drift = planner_add_drift(planner, "column", source->name, source->type, NULL);
        drift->is_difference = slot->is_wanted;
        if (slot->is_wanted && planner_permits(planner, ALTER_ADD_COLUMN, drift, slot->column) &&
            !refuse_column(planner, drift, slot))
            add_column(planner, slot, drift);
        else
            g_clear_pointer(&slot->column, column_free);
    }
}

/* A new table */

static const Index *primary_key_of(const SchemaPlanner *planner)
{
    const GPtrArray *indexes = planner->plan->side[SOURCE]->indexes;
    const Index *first = indexes->len > 0 ? indexes->pdata[0] : NULL;
    if (!first || !first->primary || indexes_hold_null(planner->plan, first))
        return NULL;
    g_autofree char *refusal = planner_refusal(planner, "primary-key", NULL);
    if (refusal)
        report_untranslated(planner, "primary key", "", "")->reason = g_strdup(refusal);
    return refusal ? NULL : first;
}

static gboolean is_required(const SchemaPlanner *planner, const Slot *slot, const Index *key)
{
    const Column *source = slot->field[SOURCE]->column;
    gboolean is_in_key = key && g_ptr_array_find(key->columns, source, NULL);
    if (column_has(source, TRAIT_NULLABLE) && !(is_in_key && !slot->model))
        return FALSE;
    g_autofree char *refusal = planner_refusal(planner, "required", slot->column);
    if (refusal)
        drift_refuse(planner_add_drift(planner, "null", source->name, "NOT NULL", "nullable"),
                     refusal);
    return !refusal;
}

static gboolean is_auto_increment(const SchemaPlanner *planner, const Slot *slot, const Index *key)
{
    const Field *source = slot->field[SOURCE];
    return source->default_kind == DEFAULT_COUNTER && key &&
           (key->columns->len == 1 || dialect_get(planner->dialect, "counter-in-composite-key")) &&
           g_ptr_array_find(key->columns, source->column, NULL) &&
           slot->column->family == FAMILY_INTEGER &&
           dialect_covers(planner->dialect, "counter", slot->column);
}

/* Appends the column definitions to `list`. Returns the auto-increment column, or NULL. */
static const Column *define_columns(const SchemaPlanner *planner, const Index *key, GString *list)
{
    const Column *counted = NULL;
    FOR_EACH_SLOT (slot, planner->plan) {
        const Field *source = slot->field[SOURCE];
        if (!is_new(slot)) {
            planner_add_drift(planner, "column", source->column->name, source->column->type, NULL);
            continue;
        }
        Attributes attributes = {is_required(planner, slot, key),
                                 !counted && is_auto_increment(planner, slot, key), NULL};
        add_to_future(planner, slot, attributes.is_required);
        g_autofree char *default_sql = create_translate_default(planner, source, slot->column);
        attributes.default_sql = default_sql;
        g_autofree char *definition = define_column(planner, slot, attributes);
        g_string_append_printf(list, "%s    %s", list->len > 0 ? ",\n" : "", definition);
        prerequisites_plan(planner, type_needs_of(planner, slot));
        create_set_column_subquery(planner, slot, NULL);
        report_losses(planner, slot, default_sql || attributes.is_auto_increment);
        counted = attributes.is_auto_increment ? slot->column : counted;
    }
    return counted;
}

static char *define_key(const SchemaPlanner *planner, const Index *key)
{
    g_autoptr(GPtrArray) columns = key ? indexes_translate(planner->plan, key->columns) : NULL;
    if (!columns)
        return NULL;
    Index *index = index_new("", TRUE, TRUE);
    g_ptr_array_extend(index->columns, columns, NULL, NULL);
    g_ptr_array_add(planner->plan->future->indexes, index);
    return indexes_column_list(planner, columns, TRUE, TRUE);
}

/* Returns the index that the auto-increment column needs if it does not lead the key, or NULL. */
static char *define_counter_index(const SchemaPlanner *planner, const Column *counted)
{
    GPtrArray *indexes = planner->plan->future->indexes;
    if (!counted || !dialect_get(planner->dialect, "counter-index") ||
        (indexes->len > 0 && ((const Index *)indexes->pdata[0])->columns->pdata[0] == counted))
        return NULL;
    Index *index = index_new("", FALSE, FALSE);
    g_ptr_array_add(index->columns, (gpointer)counted);
    g_ptr_array_add(indexes, index);
    return dialect_expand(planner->dialect, "counter-index", ABOUT_COLUMN(counted), NULL);
}

void create_add_schema(const SchemaPlanner *planner)
{
    const char *name = planner->plan->future->schema;
    if (g_str_equal(name, planner->options->default_schema))
        return;
    g_autofree char *schema = dialect_quote(planner->dialect, name);
    prerequisites_add_statement(planner,
                                dialect_expand(planner->dialect, planner_schema_template(planner),
                                               ABOUT_NOTHING, "schema", schema, NULL));
}

static void create_table(const SchemaPlanner *planner, Drift *drift)
{
    const SchemaPlan *plan = planner->plan;
    const Dialect *const *dialects = planner->options->dialects;
    const Table *future = plan->future;
    create_add_schema(planner);
    const Index *key = primary_key_of(planner);
    g_autoptr(GString) columns = g_string_new(NULL);
    const Column *counted = define_columns(planner, key, columns);
    g_autofree char *parts = define_key(planner, key);
    g_autofree char *index = define_counter_index(planner, counted);
    gboolean same_engine = dialect_same_engine(dialects[SOURCE], dialects[TARGET]);
    Alteration *creation = planner_add_statement(
        planner, ALTER_CREATE_TABLE, drift,
        dialect_expand(planner->dialect, "create-table", ABOUT_TABLE(future), "columns",
                       columns->str, "key", parts, "index", index, "counted",
                       dialect_flag(counted != NULL), "options",
                       same_engine ? plan->definition[SOURCE]->options : NULL, NULL));
    creation->sql = g_strdup(creation->statement);
    if (counted && dialect_get(planner->dialect, "advance-counter"))
        planner_add_alteration(planner, ALTER_ADVANCE_COUNTER, NULL, counted, NULL);
    report_extras(planner, NULL);
}

static gboolean refuse_table(const SchemaPlanner *planner, Drift *drift)
{
    guint columns = 0;
    FOR_EACH_SLOT (slot, planner->plan) {
        if (slot->is_wanted && refuse_column(planner, drift, slot))
            return TRUE;
        columns += slot->is_wanted ? 1 : 0;
    }
    if (columns == 0)
        drift_refuse(drift, "it would have no columns");
    return columns == 0 || refuse_name(planner, drift, planner->plan->future->name);
}

void create_plan(const SchemaPlanner *planner)
{
    const SchemaPlan *plan = planner->plan;
    if (plan->side[TARGET]) {
        add_columns(planner);
        return;
    }
    Drift *drift = plan->drifts->pdata[0];
    if (planner_permits(planner, ALTER_CREATE_TABLE, drift, NULL) &&
        !refuse_table(planner, drift) && !copy_plan(planner, drift))
        create_table(planner, drift);
    if (drift->state == DRIFT_PLANNED)
        return;
    FOR_EACH_SLOT (slot, plan)
        g_clear_pointer(&slot->column, column_free);
}
