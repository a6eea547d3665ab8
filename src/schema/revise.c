/*
 * Compares the columns that the target already has with the source's: their types, nullability and
 * defaults. With --schema it plans the changes that lose no value, so a type is widened but never
 * narrowed.
 */
#include "schema/planner.h"

#include "schema/capacity.h"
#include "schema/typemap.h"
#include "types/attributes.h"

#include <string.h>

static const char GENERATED[] = "the target's column is generated";

static void replace_column(const SchemaPlanner *planner, Slot *slot, Column *column)
{
    GPtrArray *columns = planner->plan->future->columns;
    guint place = 0;
    g_ptr_array_find(columns, slot->column, &place);
    column_free(slot->column);
    columns->pdata[place] = slot->column = column;
}

static Comparison comparison_of(const SchemaPlanner *planner, const Slot *slot)
{
    const Dialect *const *dialects = planner->options->dialects;
    return comparison_choose(slot->field[SOURCE]->column, slot->field[TARGET]->column,
                             dialect_same_engine(dialects[SOURCE], dialects[TARGET]));
}

/* Types */

static gboolean is_indexed(const Table *table, const Column *column)
{
    for (guint i = 0; i < table->indexes->len; i++)
        if (g_ptr_array_find(((const Index *)table->indexes->pdata[i])->columns, column, NULL))
            return TRUE;
    return FALSE;
}

static gboolean is_more_general(const Column *to, const Column *from)
{
    return (from->family == FAMILY_INTEGER && to->family == FAMILY_DECIMAL) ||
           (from->family == FAMILY_FLOAT && to->family == FAMILY_DOUBLE) ||
           (from->family == FAMILY_CHAR && to->family == FAMILY_TEXT) ||
           (from->family == FAMILY_DATE && g_str_equal(to->variant, "timestamp"));
}

/*
 * Returns a copy of the target's column, with words that describe the change of type. The dialect's
 * templates test those words to refuse a widening.
 */
static Column *describe_widening(const SchemaPlanner *planner, const Field *target,
                                 const Column *to)
{
    const Column *from = target->refined;
    gboolean is_same = from->family == to->family &&
                       (to->family != FAMILY_TIMESTAMP || g_str_equal(from->variant, to->variant));
    g_autofree char *flags = g_strdup_printf(
        "to-%.*s%s%s%s%s%s", (int)strcspn(to->variant, "."), to->variant,
        is_same ? " same-family" : "", is_more_general(to, from) ? " more-general" : "",
        MAX(from->scale, 0) != MAX(to->scale, 0) ? " rescaled" : "",
        is_indexed(planner->plan->side[TARGET], target->column) ? " indexed" : "",
        target->default_kind != DEFAULT_NONE ? " has-default" : "");
    g_autofree char *words = g_strjoinv(" to-", to->words);
    g_autofree char *all = g_strconcat(flags, " to-", words, NULL);
    return column_refine(from, all);
}

/* Returns a column of the wider type that keeps the present column's name, collation and traits. */
static Column *widened(const Column *present, const Column *wider)
{
    static const char *const own[] = {"nullable", "insert-only", "stamped",
                                      "recoded",  "lossy",       "loose"};
    g_autoptr(GString) words = g_string_new("altered -generated -unreadable");
    for (guint i = 0; i < G_N_ELEMENTS(own); i++)
        g_string_append_printf(words, " %s%s", column_has_word(present, own[i]) ? "" : "-", own[i]);
    Column *column = column_refine(wider, words->str);
    char **fields[] = {&column->name, &column->charset, &column->collation, &column->order};
    const char *values[] = {present->name, present->charset, present->collation,
                            present->family == wider->family ? present->order : NULL};
    for (guint i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_free(*fields[i]);
        *fields[i] = g_strdup(values[i]);
    }
    return column;
}

static void widen(const SchemaPlanner *planner, Slot *slot, const Column *wider, Drift *drift)
{
    const Field *target = slot->field[TARGET];
    g_autoptr(Column) subject = describe_widening(planner, target, wider);
    if (column_has(target->column, TRAIT_GENERATED))
        drift_refuse(drift, GENERATED);
    if (drift->state == DRIFT_REFUSED || !planner_permits(planner, ALTER_WIDEN, drift, subject))
        return;
    Alteration *alteration =
        planner_add_alteration(planner, ALTER_WIDEN, drift, target->column, g_strdup(wider->type));
    alteration->collate = g_strdup(target->collate);
    if (target->default_kind == DEFAULT_COUNTER)
        alteration->sequence = value_dup_text(target->default_value->cells);
    replace_column(planner, slot, widened(target->column, wider));
    slot->subquery =
        dialect_expand(planner->dialect, "future-widened", ABOUT_COLUMN(slot->column), "was-padded",
                       dialect_flag(target->column->family == FAMILY_CHAR), NULL);
}

/*
 * Returns the type that a new column would get. A timestamp keeps the target's variant, with or
 * without a time zone.
 */
static Column *ideal_type(const SchemaPlanner *planner, const Slot *slot)
{
    const Field *source = slot->field[SOURCE];
    const Column *target = slot->field[TARGET]->refined;
    if (planner_copies_type(planner, source))
        return column_refine(source->refined, "");
    gboolean are_timestamps =
        source->refined->family == FAMILY_TIMESTAMP && target->family == FAMILY_TIMESTAMP;
    guint key_length = indexes_key_length(planner, source->column);
    const char *limit = dialect_get(planner->dialect, "key-limit");
    if (key_length == 0 && limit &&
        is_indexed(planner->plan->side[TARGET], slot->field[TARGET]->column) &&
        !column_has_word(target, "long"))
        key_length = (guint)g_ascii_strtoull(limit, NULL, 10);
    TypeQuery query = {planner->plan->definition[SOURCE], source, key_length,
                       are_timestamps ? target->variant : NULL};
    return typemap_choose(planner->dialect, &query);
}

static gboolean has_room(const Column *target, const Field *source)
{
    return (capacity_holds(target, source->refined) || source->refined->family == FAMILY_ANY) &&
           (!source->observed || capacity_holds(target, source->observed));
}

/* Across engines, two types count as the same if the target's is what the source's would map to. */
static gboolean is_same_type(const SchemaPlanner *planner, const Slot *slot, const Column *ideal)
{
    const Field *source = slot->field[SOURCE];
    const Column *target = slot->field[TARGET]->refined;
    if (planner_copies_type(planner, source))
        return g_strcmp0(source->column->charset, target->charset) == 0 &&
               (g_ascii_strcasecmp(source->column->type, target->type) == 0 ||
                (target->family == FAMILY_INTEGER && target->maximum && ideal->maximum &&
                 capacity_holds(target, ideal) && capacity_holds(ideal, target)));
    if (!ideal)
        return has_room(target, source);
    if (target->family != ideal->family && g_str_equal(target->type, ideal->type))
        return TRUE; /* Snowflake's NUMBER(9,0) is a decimal and an integer */
    return (has_room(target, source) || capacity_holds(target, ideal)) &&
           (capacity_holds(ideal, target) || source->refined->family == FAMILY_ANY) &&
           (target->family == ideal->family || target->family == source->refined->family ||
            source->refined->family == FAMILY_ANY);
}

static char *describe_type(const Column *column, const Column *other)
{
    gboolean is_recoded =
        column->charset && other->charset && !g_str_equal(column->charset, other->charset);
    return g_strconcat(*column->type ? column->type : "untyped", is_recoded ? " in " : NULL,
                       column->charset, NULL);
}

/*
 * Plans the labels that the column's enum lacks, and returns whether there are any. Until they
 * exist, the target can be searched for the source's keys only as text.
 */
static gboolean add_labels(const SchemaPlanner *planner, Slot *slot)
{
    const SchemaPlan *plan = planner->plan;
    const Field *target = slot->field[TARGET];
    const SchemaObject *needs = schema_objects_find(plan->definition[SOURCE]->objects, "column",
                                                    slot->field[SOURCE]->column->name);
    if (!prerequisites_add_labels(planner, needs))
        return FALSE;
    if (is_indexed(plan->side[TARGET], target->column) ||
        is_indexed(plan->side[SOURCE], slot->field[SOURCE]->column) ||
        column_has_word(target->refined, "linked")) {
        slot->subquery =
            dialect_expand(planner->dialect, "future-labeled", ABOUT_COLUMN(slot->column), NULL);
        column_add_word(slot->column, "read-as-text");
    }
    return TRUE;
}

/*
 * On one engine, types of the same name may still differ in collation or definition. Such a
 * difference is only reported, except that an enum gets the labels that it lacks.
 */
static void compare_same_named_types(const SchemaPlanner *planner, Slot *slot)
{
    const Field *source = slot->field[SOURCE];
    const Field *target = slot->field[TARGET];
    const Column *column = source->column;
    if (!planner_has_one_dialect(planner))
        return;
    if (column->collation && target->column->collation && !column_has(column, TRAIT_DYNAMIC) &&
        !g_str_equal(column->collation, target->column->collation))
        planner_add_drift(planner, "collation", column->name, column->collation,
                          target->column->collation);
    if (!source->type_definition || !target->type_definition ||
        g_str_equal(source->type_definition, target->type_definition))
        return;
    if (add_labels(planner, slot))
        return;
    g_autofree char *other = g_strconcat("another ", target->own_type, NULL);
    Drift *drift = planner_add_drift(planner, "type", column->name, source->own_type, other);
    drift->is_difference = planner->options->is_schema_only;
    if (planner->options->alters)
        drift_refuse(drift, "other tables may share the type");
}

static void revise_type(const SchemaPlanner *planner, Slot *slot)
{
    const Field *source = slot->field[SOURCE];
    const Column *target = slot->field[TARGET]->refined;
    g_autoptr(Column) ideal = ideal_type(planner, slot);
    gboolean pairs = comparison_of(planner, slot) != COMPARE_NONE;
    if (pairs && is_same_type(planner, slot, ideal)) {
        compare_same_named_types(planner, slot);
        return;
    }

    g_autofree char *source_type = describe_type(source->column, target);
    g_autofree char *target_type = describe_type(target, source->column);
    Drift *drift =
        planner_add_drift(planner, "type", source->column->name, source_type, target_type);
    gboolean is_large_enough = has_room(target, source) || (ideal && capacity_holds(target, ideal));
    gboolean is_wider = ideal && capacity_holds(ideal, target);
    drift->is_difference = !pairs || (planner->options->is_schema_only && !is_large_enough);
    if (!planner->options->alters)
        return;
    if (is_wider && !is_large_enough) {
        widen(planner, slot, ideal, drift);
        return;
    }
    g_autofree char *reason = planner_refusal(planner,
                                              !is_large_enough ? "incompatible"
                                              : is_wider       ? "equivalent"
                                                               : "narrower",
                                              target);
    drift_refuse(drift, reason);
}

/* NULL */

static void allow_null(const SchemaPlanner *planner, Slot *slot, Drift *drift)
{
    const Column *target = slot->field[TARGET]->column;
    if (!planner->options->alters)
        return;
    drift->is_difference = planner->options->is_schema_only;
    if (table_has_in_primary_key(planner->plan->side[TARGET], target))
        drift_refuse(drift, "the column is in the target's primary key");
    else if (column_has(target, TRAIT_GENERATED))
        drift_refuse(drift, GENERATED);
    else if (slot->field[TARGET]->default_kind == DEFAULT_COUNTER)
        drift_refuse(drift, "the target numbers its rows with the column");
    if (drift->state == DRIFT_REFUSED ||
        !planner_permits(planner, ALTER_ALLOW_NULL, drift, slot->field[TARGET]->refined))
        return;
    planner_add_alteration(planner, ALTER_ALLOW_NULL, drift, target, NULL);
    replace_column(planner, slot, column_refine(slot->column, "nullable"));
}

void revise_forbid_null(const SchemaPlanner *planner, const Slot *slot)
{
    const SchemaPlan *plan = planner->plan;
    const Column *source = slot->field[SOURCE]->column;
    Drift *drift = planner_add_drift(planner, "null", source->name, "NOT NULL", "nullable");
    if (planner->options->alters && column_has(slot->column, TRAIT_GENERATED))
        drift_refuse(drift, GENERATED);
    if (drift->state == DRIFT_REFUSED ||
        !planner_permits(planner, ALTER_FORBID_NULL, drift,
                         slot->field[TARGET] ? slot->field[TARGET]->refined : slot->column))
        return;
    Alteration *alteration =
        planner_add_alteration(planner, ALTER_FORBID_NULL, drift, slot->column, NULL);
    alteration->own[TARGET] = (ColumnList){plan->future, g_ptr_array_new()};
    g_ptr_array_add(alteration->own[TARGET].columns, slot->column);
}

/* A primary key column counts as NOT NULL, although SQLite does not enforce that. */
static gboolean allows_null(const SchemaPlan *plan, const Slot *slot, Side side)
{
    const Column *column = slot->field[side]->column;
    const Column *observed = slot->field[side]->observed;
    if (observed && column_has_word(observed, "has-null"))
        return TRUE;
    return column_has(column, TRAIT_NULLABLE) &&
           !table_has_in_primary_key(plan->side[side], column);
}

static void revise_null(const SchemaPlanner *planner, Slot *slot)
{
    gboolean source = allows_null(planner->plan, slot, SOURCE);
    gboolean target = allows_null(planner->plan, slot, TARGET);
    if (source && !target)
        allow_null(planner, slot,
                   planner_add_drift(planner, "null", slot->field[SOURCE]->column->name, "nullable",
                                     "NOT NULL"));
    else if (target && !source)
        revise_forbid_null(planner, slot);
}

/* Defaults */

static char *describe_default(const Field *field)
{
    if (field->default_kind == DEFAULT_NONE)
        return NULL;
    if (field->default_kind == DEFAULT_COUNTER)
        return g_strdup("a counter");
    if (field->default_kind != DEFAULT_CONSTANT)
        return g_strdup(field->default_value->cells[0].data);
    GString *text = g_string_new(NULL);
    value_describe(field->default_value->cells, text);
    return g_string_free(text, FALSE);
}

static gboolean is_counter(const Field *field)
{
    return field->default_kind == DEFAULT_COUNTER ||
           column_has_word(field->refined, "self-filling");
}

static gboolean is_same_default(const SchemaPlanner *planner, const Slot *slot)
{
    const Field *source = slot->field[SOURCE];
    const Field *target = slot->field[TARGET];
    ColumnPair pair = {.side = {source->column, target->column},
                       .role = ROLE_COMPARED,
                       .comparison = comparison_of(planner, slot)};
    if (source->default_kind != target->default_kind)
        return is_counter(source) && is_counter(target);
    if (source->default_kind == DEFAULT_CONSTANT && pair.comparison != COMPARE_NONE)
        return column_pair_equal(&pair, source->default_value->cells, target->default_value->cells);
    return source->default_kind != DEFAULT_EXPRESSION ||
           value_identical(source->default_value->cells, target->default_value->cells);
}

/* Sets the source's default only where the target has none. */
static void revise_default(const SchemaPlanner *planner, const Slot *slot)
{
    const Field *source = slot->field[SOURCE];
    if (is_same_default(planner, slot))
        return;
    g_autofree char *source_text = describe_default(source);
    g_autofree char *target_text = describe_default(slot->field[TARGET]);
    Drift *drift =
        planner_add_drift(planner, "default", source->column->name, source_text, target_text);
    if (target_text || !planner->options->alters || column_has(slot->column, TRAIT_GENERATED))
        return;
    const Column *subject = slot->subquery ? slot->column : slot->field[TARGET]->refined;
    g_autofree char *refusal = planner_refusal(planner, "column-default", subject);
    g_autofree char *sql = refusal ? NULL : create_translate_default(planner, source, slot->column);
    if (!sql)
        drift->state = DRIFT_UNTRANSLATED;
    else if (planner_permits(planner, ALTER_SET_DEFAULT, drift, slot->field[TARGET]->refined))
        planner_add_alteration(planner, ALTER_SET_DEFAULT, drift, subject, g_steal_pointer(&sql));
}

/* A column that only the target has */

/* The column is never dropped. If it would reject inserts that omit it, it is made nullable. */
static void keep_target_column(const SchemaPlanner *planner, Slot *slot)
{
    const Field *target = slot->field[TARGET];
    planner_add_drift(planner, "column", target->column->name, NULL, target->column->type);
    if (planner->options->alters && !column_has(target->column, TRAIT_NULLABLE | TRAIT_GENERATED) &&
        target->default_kind == DEFAULT_NONE && !is_counter(target))
        allow_null(planner, slot,
                   planner_add_drift(planner, "null", target->column->name, "absent", "NOT NULL"));
}

/* Only types are compared for a view, as its catalog has no reliable nullability or defaults. */
void revise_plan(const SchemaPlanner *planner)
{
    const SchemaPlan *plan = planner->plan;
    FOR_EACH_SLOT (slot, plan) {
        if (!slot->field[SOURCE])
            keep_target_column(planner, slot);
        if (!slot->field[SOURCE] || !slot->field[TARGET] || !slot->is_wanted)
            continue;
        /* The type of an expression says little about the column that it needs. */
        if (column_has(slot->field[SOURCE]->column, TRAIT_RETYPED) ||
            column_has(slot->field[TARGET]->column, TRAIT_RETYPED))
            continue;
        revise_type(planner, slot);
        if (plan->side[SOURCE]->kind == TABLE_VIEW || plan->side[TARGET]->kind == TABLE_VIEW)
            continue;
        revise_null(planner, slot);
        revise_default(planner, slot);
    }
}
