#include "transform/derive.h"

#include "db/masked-errors.h"
#include "sql/clause.h"
#include "transform/expression.h"
#include "transform/generated.h"
#include "transform/items.h"
#include "transform/mask.h"
#include "transform/options.h"
#include "transform/rules.h"
#include "types/attributes.h"
#include "util/error.h"
#include "util/text.h"

/* While the subquery is being built, each changed column has its SQL so far in `expression`. The
 * templates see that as ${column}, so each step wraps the one before it. */
typedef struct {
    Connection *connection;
    const Dialect *dialect;
    Side side;
    Table *table;
    const Table *source, *other;
    const Dialect *other_dialect;
    const PairingOptions *options;
    const TransformOptions *transform;

    GHashTable *partners;    /* a Column of either side -> the other side's */
    GHashTable *expressions; /* Column -> the user's SQL */
    GHashTable *masks;       /* Column -> its rule */
    GHashTable *doubts;      /* Column -> the condition that its time cannot be converted */
    gboolean hides_values;
} Deriver;

static void deriver_release(Deriver *deriver)
{
    g_hash_table_unref(deriver->partners);
    g_hash_table_unref(deriver->expressions);
    g_hash_table_unref(deriver->masks);
    g_hash_table_unref(deriver->doubts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Deriver, deriver_release)

/* Columns */

static void link_partners(const Deriver *deriver, const Column *a, const Column *b)
{
    g_hash_table_insert(deriver->partners, (gpointer)a, (gpointer)b);
    g_hash_table_insert(deriver->partners, (gpointer)b, (gpointer)a);
}

static gboolean find_partners(const Deriver *deriver, GError **error)
{
    const Table *tables[SIDES];
    tables[deriver->side] = deriver->table;
    tables[side_other(deriver->side)] = deriver->other;
    if (!deriver->other)
        return TRUE;
    g_autoptr(GArray) matched = pairing_match(tables, deriver->options, error);
    for (guint i = 0; matched && i < matched->len; i++) {
        const ColumnPair *pair = &g_array_index(matched, ColumnPair, i);
        if (pair->side[SOURCE] && pair->side[TARGET])
            link_partners(deriver, pair->side[SOURCE], pair->side[TARGET]);
    }
    return matched != NULL;
}

static Column *partner_of(const Deriver *deriver, const Column *column)
{
    return g_hash_table_lookup(deriver->partners, column);
}

/* The name may be either side's. */
static Column *find_column(const Deriver *deriver, const char *name)
{
    Column *own = item_find_column(deriver->table, deriver->source, name);
    return own ? own : partner_of(deriver, item_find_column(deriver->other, deriver->source, name));
}

/* Indexes point to the column, so it gets the new contents and keeps its address. */
static void replace_column(Column *column, Column *replacement)
{
    Column old = *column;
    *column = *replacement;
    *replacement = old;
    column_free(replacement);
}

static void set_sql(Column *column, char *sql)
{
    g_free(column->expression);
    column->expression = sql;
    column_add_word(column, "computed");
}

static gboolean is_in_own_key(const Table *table, const Column *column)
{
    for (guint i = 0; column && i < table->indexes->len; i++) {
        const Index *index = table->indexes->pdata[i];
        gboolean is_key = index->unique;
        for (guint c = 0; c < index->columns->len && !index->primary; c++)
            is_key &= !column_has(index->columns->pdata[c], TRAIT_NULLABLE);
        if (is_key)
            return g_ptr_array_find(index->columns, column, NULL);
    }
    return FALSE;
}

static gboolean is_in_key(const Deriver *deriver, const Column *column)
{
    const GPtrArray *names = deriver->options->key;
    for (guint i = 0; i < items_count(names); i++)
        if (find_column(deriver, names->pdata[i]) == column)
            return TRUE;
    return !names && (is_in_own_key(deriver->table, column) ||
                      is_in_own_key(deriver->other, partner_of(deriver, column)));
}

/* Expressions */

/* A column that only feeds a supplied one is not missing from the other side. */
static void leave_out_ingredients(const Deriver *deriver, const char *sql)
{
    for (guint i = 0; i < deriver->table->columns->len; i++) {
        Column *column = deriver->table->columns->pdata[i];
        if (!partner_of(deriver, column) && item_mentions(sql, column))
            column_add_word(column, "omitted");
    }
}

static gboolean add_expression(const Deriver *deriver, const Item *item, GError **error)
{
    Column *column = find_column(deriver, item->name);
    const Column *other = item_find_column(deriver->other, deriver->source, item->name);
    if (!column && !other)
        return TRUE;
    if (column && g_hash_table_contains(deriver->expressions, column))
        return TRUE;
    Column *computed = expression_describe(deriver->connection, deriver->table,
                                           column ? column->name : other->name, item->value, error);
    if (!computed)
        return FALSE;
    if (column) {
        replace_column(column, computed);
    } else {
        column_add_word(column = computed, "supplied");
        g_ptr_array_add(deriver->table->columns, column);
        link_partners(deriver, column, other);
        leave_out_ingredients(deriver, item->value);
    }
    g_hash_table_insert(deriver->expressions, column, (gpointer)item->value);
    return TRUE;
}

static gboolean add_expressions(const Deriver *deriver, GError **error)
{
    const GPtrArray *items = deriver->transform->expressions[deriver->side];
    for (guint i = items_count(items); i-- > 0;) {
        g_auto(Item) item = item_parse(items->pdata[i]);
        if (!add_expression(deriver, &item, error))
            return FALSE;
    }
    return TRUE;
}

/* Rules. They leave out a column that has an expression, which is how a user makes an exception. */

static gboolean has_target_expression(const Deriver *deriver, const Column *column)
{
    const GPtrArray *items = deriver->transform->expressions[TARGET];
    for (guint i = 0; i < items_count(items); i++) {
        g_auto(Item) item = item_parse(items->pdata[i]);
        if (find_column(deriver, item.name) == column)
            return TRUE;
    }
    return FALSE;
}

static gboolean convert_zone(const Deriver *deriver, Column *column, GError **error)
{
    const Column *const columns[SIDES] = {column, partner_of(deriver, column)};
    const char *const *given = deriver->transform->zones;
    const char *const zones[SIDES] = {
        given[SOURCE], has_target_expression(deriver, column) ? NULL : given[TARGET]};
    if (zones[TARGET] && !deriver->other && column->family == FAMILY_TIMESTAMP) {
        error_set(error, ERROR_USAGE, "--target-timezone needs the target's table \"%s\" to exist",
                  deriver->table->label);
        return error_set_hint(error, "create it first, with --schema-only and without that option");
    }
    g_auto(ZoneConversion) conversion = rules_convert_zone(
        (const Dialect *[]){deriver->dialect, deriver->other_dialect}, columns, zones);
    if (!conversion.sql)
        return TRUE;
    if (conversion.model != column) {
        Column *retyped = column_refine(
            conversion.model, column_has(column, TRAIT_NULLABLE) ? "nullable" : "-nullable");
        g_free(retyped->name);
        retyped->name = g_strdup(column->name);
        replace_column(column, retyped);
    }
    set_sql(column, g_steal_pointer(&conversion.sql));
    g_hash_table_insert(deriver->doubts, column, g_steal_pointer(&conversion.doubt));
    return TRUE;
}

/* A repair must not bring a NULL to a column that refuses it. The values count as equal all the
 * same, by the pair's Looseness. A new table on another engine cannot have the zero dates. */
static void convert_to_nulls(const Deriver *deriver, Column *column)
{
    const Column *partner = partner_of(deriver, column);
    Looseness rules = deriver->options->looseness;
    if (deriver->options->for_repair && !column_has(partner ? partner : column, TRAIT_NULLABLE)) {
        rules.empty_as_null = FALSE;
        rules.zero_dates_as_null &=
            !partner && !dialect_same_engine(deriver->dialect, deriver->other_dialect);
    }
    char *sql = rules_write_nulls(deriver->dialect, column, partner, &rules);
    if (!sql)
        return;
    set_sql(column, sql);
    column_add_word(column, "nullable");
}

static gboolean apply_rules(const Deriver *deriver, GError **error)
{
    for (guint i = 0; i < deriver->table->columns->len; i++) {
        Column *column = deriver->table->columns->pdata[i];
        if (g_hash_table_contains(deriver->expressions, column) ||
            column_has(column, TRAIT_UNREADABLE | TRAIT_OMITTED))
            continue;
        if (deriver->side == SOURCE && !g_hash_table_contains(deriver->masks, column) &&
            !convert_zone(deriver, column, error))
            return FALSE;
        if (!is_in_key(deriver, column))
            convert_to_nulls(deriver, column);
    }
    return TRUE;
}

/* Masked and omitted columns */

static gboolean omit_column(Deriver *deriver, Column *column, GError **error)
{
    if (is_in_key(deriver, column)) {
        error_set(error, ERROR_USAGE, "column \"%s\".\"%s\" is in the key, and cannot be omitted",
                  deriver->table->label, column->name);
        return error_set_hint(error, "mask it with hash, or choose another key with --key");
    }
    column_add_word(column, "omitted");
    column_add_word(column, "unreadable");
    deriver->hides_values = TRUE;
    return TRUE;
}

static gboolean find_hidden(Deriver *deriver, GError **error)
{
    const TransformOptions *transform = deriver->transform;
    for (guint i = 0; i < items_count(transform->masks); i++) {
        g_auto(Item) item = item_parse(transform->masks->pdata[i]);
        Column *column = find_column(deriver, item.name);
        if (column)
            g_hash_table_insert(deriver->masks, column, (gpointer)item.value);
        deriver->hides_values |= column != NULL;
    }
    for (guint i = 0; i < items_count(transform->omitted); i++) {
        Column *column = find_column(deriver, transform->omitted->pdata[i]);
        if (column && !omit_column(deriver, column, error))
            return FALSE;
    }
    return TRUE;
}

/* Returns a masked column that the SQL reads, or with `omitted_too` an omitted one; or NULL. */
static const Column *find_hidden_input(const Deriver *deriver, const char *sql,
                                       gboolean omitted_too)
{
    for (guint i = 0; i < deriver->table->columns->len; i++) {
        const Column *column = deriver->table->columns->pdata[i];
        gboolean is_omitted =
            column_has(column, TRAIT_OMITTED) && column_has(column, TRAIT_UNREADABLE);
        if ((g_hash_table_contains(deriver->masks, column) || (omitted_too && is_omitted)) &&
            item_mentions(sql, column))
            return column;
    }
    return NULL;
}

static gboolean is_exposed(const Deriver *deriver, const Column *column)
{
    return !g_hash_table_contains(deriver->masks, column) && !column_has(column, TRAIT_UNREADABLE);
}

/* A column that the server generates from a hidden one would give the real values away. It may feed
 * a later generated column in turn, so the columns are taken in their order. */
static gboolean omit_generated(Deriver *deriver, GError **error)
{
    g_autoptr(GHashTable) definitions = generated_read(deriver->connection, deriver->table, error);
    for (guint i = 0; definitions && i < deriver->table->columns->len; i++) {
        Column *column = deriver->table->columns->pdata[i];
        const char *sql = g_hash_table_lookup(definitions, column);
        const Column *input =
            is_exposed(deriver, column) ? find_hidden_input(deriver, sql, TRUE) : NULL;
        if (!input)
            continue;
        g_message("\"%s\".\"%s\" is omitted, because it is generated from \"%s\"",
                  deriver->table->label, column->name, input->name);
        if (!omit_column(deriver, column, error))
            return FALSE;
    }
    return definitions != NULL;
}

static gboolean check_expression_hides(const Deriver *deriver, const Column *column, GError **error)
{
    const char *sql = g_hash_table_lookup(deriver->expressions, column);
    HiddenInputs hidden = {find_hidden_input(deriver, sql, FALSE), deriver->hides_values,
                           deriver->transform->masks};
    return !sql || !is_exposed(deriver, column) ||
           expression_check_hides(deriver->table, column, sql, &hidden, error);
}

static gboolean apply_mask(const Deriver *deriver, Column *column, const char *rule, GError **error)
{
    const Column *partner = partner_of(deriver, column);
    gboolean is_null = g_str_equal(rule, "null");
    char *sql = NULL;
    if (is_null && deriver->options->for_repair &&
        !column_has(partner ? partner : column, TRAIT_NULLABLE))
        error_set(error, ERROR_USAGE, "the target's column is NOT NULL");
    else
        sql = mask_write(deriver->dialect, column, partner, rule, error);
    if (!sql)
        return error_prefix(error, "--mask %s=%s does not fit table \"%s\"", column->name, rule,
                            deriver->table->label);
    set_sql(column, sql);
    column_add_word(column, "masked");
    g_clear_pointer(&column->order, g_free);
    mask_note_length(column, partner, rule);
    if (is_null)
        column_add_word(column, "nullable");
    /* Only the server knows some types, and its later errors will be withheld. */
    g_autofree char *test = g_strconcat(sql, " IS NULL", NULL);
    return !g_str_has_prefix(rule, "value:") ||
           pairing_check_filter(deriver->connection, deriver->table, "--mask", test, error);
}

static gboolean apply_masks(const Deriver *deriver, GError **error)
{
    for (guint i = 0; i < deriver->table->columns->len; i++) {
        Column *column = deriver->table->columns->pdata[i];
        const char *rule = g_hash_table_lookup(deriver->masks, column);
        if (!check_expression_hides(deriver, column, error) ||
            (rule && !column_has(column, TRAIT_UNREADABLE) &&
             !apply_mask(deriver, column, rule, error)))
            return FALSE;
    }
    return TRUE;
}

/* The subquery */

static gboolean is_changed(const Column *column)
{
    return column->expression || column_has(column, TRAIT_OMITTED);
}

/* With a `doubt`, it has the rows that pass that condition, and their times as they are stored. */
static char *write_subquery(const Deriver *deriver, const char *doubt, gboolean with_children)
{
    const Table *table = deriver->table;
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = table->columns->pdata[i];
        if (column_has(column, TRAIT_UNREADABLE))
            continue;
        text_separate(list, ", ");
        if (column->expression && !(doubt && g_hash_table_contains(deriver->doubts, column)))
            g_string_append_printf(list, "%s AS ", column->expression);
        dialect_append_name(deriver->dialect, list, column->name);
    }
    g_autoptr(GString) where = g_string_new(doubt);
    clause_add_filter(where, table->derivation->filter);
    g_autofree char *alias = dialect_quote(deriver->dialect, table->name);
    return dialect_expand(deriver->dialect, "derived", ABOUT_TABLE(table), "comment",
                          deriver->hides_values ? MASKED_COMMENT " " : "", "list", list->str,
                          "where", where->str, "alias", alias, "with-children",
                          dialect_flag(with_children), NULL);
}

/* A side's own filter is about the stored values, so it goes inside if those are not passed on. */
static gboolean take_filter(const Deriver *deriver, GError **error)
{
    const Table *table = deriver->table;
    const char *filter = deriver->options->scope[deriver->side];
    for (guint i = 0; i < table->columns->len; i++)
        if (is_changed(table->columns->pdata[i]) && item_mentions(filter, table->columns->pdata[i]))
            table->derivation->filter = filter;
    return pairing_check_filter(deriver->connection, table,
                                deriver->side == SOURCE ? "--source-where" : "--target-where",
                                table->derivation->filter, error);
}

static gboolean set_subquery(const Deriver *deriver, GError **error)
{
    Table *table = deriver->table;
    Derivation *derivation = table->derivation;
    if (!take_filter(deriver, error))
        return FALSE;
    for (guint i = 0; i < table->columns->len; i++) {
        const char *doubt = g_hash_table_lookup(deriver->doubts, table->columns->pdata[i]);
        if (doubt)
            g_hash_table_insert(derivation->doubtful_rows, table->columns->pdata[i],
                                write_subquery(deriver, doubt, FALSE));
    }
    if (text_is_among(table->words, "inherited"))
        derivation->with_children = write_subquery(deriver, NULL, TRUE);
    char *subquery = write_subquery(deriver, NULL, FALSE);
    g_free(table->subquery);
    table->subquery = subquery;
    g_clear_pointer(&table->rowid, column_free);
    for (guint i = 0; i < table->columns->len; i++)
        g_clear_pointer(&((Column *)table->columns->pdata[i])->expression, g_free);
    return TRUE;
}

static gboolean change_columns(Deriver *deriver, GError **error)
{
    if (!find_partners(deriver, error) || !add_expressions(deriver, error))
        return FALSE;
    if (deriver->side == TARGET)
        return apply_rules(deriver, error);
    return find_hidden(deriver, error) &&
           (!deriver->hides_values || omit_generated(deriver, error)) &&
           apply_rules(deriver, error) && apply_masks(deriver, error);
}

static gboolean apply_options(Connection *connection, Table *table, const DeriveInput *input,
                              GError **error)
{
    Side side = connection->server->side;
    const char *option = transform_options_find_used(input->options, side);
    if (!option || (side == TARGET && input->options->for_repair))
        return TRUE;
    /* On the target, the pair's Looseness serves for the rules where there is no subquery. */
    if (side == TARGET && !input->options->transform.expressions[TARGET] &&
        !expression_check_supported(connection, option, NULL))
        return TRUE;
    if (!expression_check_supported(connection, option, error))
        return FALSE;

    g_auto(Deriver) deriver = {
        .connection = connection,
        .dialect = connection_dialect(connection),
        .side = side,
        .table = table,
        .source = side == SOURCE ? table : input->other,
        .other = input->other,
        .other_dialect = input->other_dialect,
        .options = input->options,
        .transform = &input->options->transform,
        .partners = g_hash_table_new(NULL, NULL),
        .expressions = g_hash_table_new(NULL, NULL),
        .masks = g_hash_table_new(NULL, NULL),
        .doubts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    if (!change_columns(&deriver, error))
        return FALSE;
    for (guint i = 0; i < table->columns->len && !table->derivation; i++)
        if (is_changed(table->columns->pdata[i]))
            table->derivation = derivation_new();
    return !table->derivation || set_subquery(&deriver, error);
}

gboolean derive_table(Connection *connection, Table *table, const DeriveInput *input,
                      GError **error)
{
    return apply_options(connection, table, input, error) &&
           expression_check_stable(connection, table, error);
}

void derive_set_indexes_aside(Table *table)
{
    for (guint i = table->indexes->len; table->derivation && i-- > 0;) {
        const Index *index = table->indexes->pdata[i];
        gboolean is_usable = TRUE;
        for (guint c = 0; c < index->columns->len; c++)
            is_usable &= !column_has(index->columns->pdata[c], TRAIT_COMPUTED | TRAIT_UNREADABLE);
        for (guint c = index->included->len; c-- > 0;)
            if (column_has(index->included->pdata[c], TRAIT_COMPUTED | TRAIT_UNREADABLE))
                g_ptr_array_remove_index(index->included, c);
        if (!is_usable)
            g_ptr_array_add(table->derivation->unusable_indexes,
                            g_ptr_array_steal_index(table->indexes, i));
    }
}
