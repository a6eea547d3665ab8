#include "transform/options.h"

#include "transform/items.h"
#include "transform/mask.h"
#include "types/zone.h"
#include "util/error.h"
#include "util/suggest.h"

static const char *const EXPRESSION_OPTIONS[SIDES] = {"--source-expr", "--target-expr"};
static const char *const QUERY_OPTIONS[SIDES] = {"--source-query", "--target-query"};
static const char *const ZONE_OPTIONS[SIDES] = {"--source-timezone", "--target-timezone"};

const char *transform_options_find_used(const PairingOptions *options, Side side)
{
    const TransformOptions *transform = &options->transform;
    if (side == SOURCE && transform_options_hide_values(transform))
        return transform->masks ? "--mask" : "--omit-columns";
    if (transform->expressions[side])
        return EXPRESSION_OPTIONS[side];
    FOR_EACH_SIDE (zoned)
        if (side == SOURCE && transform->zones[zoned])
            return ZONE_OPTIONS[zoned];
    if (options->looseness.zero_dates_as_null)
        return "--zero-dates";
    return options->looseness.empty_as_null ? "--empty-as-null" : NULL;
}

const char *transform_options_find_any(const PairingOptions *options)
{
    FOR_EACH_SIDE (side) {
        if (transform_options_find_used(options, side))
            return transform_options_find_used(options, side);
        if (options->transform.queries[side])
            return QUERY_OPTIONS[side];
    }
    return NULL;
}

gboolean transform_options_check(const PairingOptions *options, GError **error)
{
    const TransformOptions *transform = &options->transform;
    FOR_EACH_SIDE (side) {
        if (!transform->zones[side] || zone_exists(transform->zones[side]))
            continue;
        error_set(error, ERROR_USAGE, "%s names an unknown zone, \"%s\"", ZONE_OPTIONS[side],
                  transform->zones[side]);
        return error_set_hint(error, "name a zone of this machine's tzdata, such as Europe/Paris, "
                                     "or an offset from UTC, such as +02:00");
    }
    for (guint i = 0; i < items_count(transform->masks); i++) {
        g_auto(Item) item = item_parse(transform->masks->pdata[i]);
        if (!mask_check_rule(item.value, error))
            return FALSE;
    }
    if (options->for_repair && transform->queries[TARGET])
        return error_set(error, ERROR_USAGE,
                         "--target-query is only for diff, as a query cannot be written to");
    return TRUE;
}

/* Names */

static gboolean check_name(const char *option, const char *name, const GPtrArray *tables,
                           GError **error)
{
    Suggestion suggestion = {.word = name};
    for (guint i = 0; i < tables->len; i += SIDES) {
        const Table *source = tables->pdata[i];
        if (item_find_column(source, source, name) ||
            item_find_column(tables->pdata[i + TARGET], source, name))
            return TRUE;
        suggestion_consider_columns(&suggestion, source);
    }
    const Table *only = tables->len == SIDES ? tables->pdata[SOURCE] : NULL;
    if (only)
        error_set(error, ERROR_USAGE, "%s names \"%s\", but \"%s\" has no such column", option,
                  name, only->merged_name ? only->merged_name : only->label);
    else
        error_set(error, ERROR_USAGE, "%s names \"%s\", but no table has such a column", option,
                  name);
    return suggestion_hint(&suggestion, "", error);
}

static gboolean check_items(const char *option, const GPtrArray *items, const GPtrArray *tables,
                            GError **error)
{
    for (guint i = 0; i < items_count(items); i++) {
        g_auto(Item) item = item_parse(items->pdata[i]);
        if (!check_name(option, item.name, tables, error))
            return FALSE;
    }
    return TRUE;
}

gboolean transform_options_check_names(const TransformOptions *options, const GPtrArray *tables,
                                       GError **error)
{
    FOR_EACH_SIDE (side)
        if (!check_items(EXPRESSION_OPTIONS[side], options->expressions[side], tables, error))
            return FALSE;
    for (guint i = 0; i < items_count(options->omitted); i++)
        if (!check_name("--omit-columns", options->omitted->pdata[i], tables, error))
            return FALSE;
    return check_items("--mask", options->masks, tables, error);
}

/* Checkpoints */

static void describe_items(const char *option, const GPtrArray *items, GString *out)
{
    for (guint i = 0; i < items_count(items); i++)
        g_string_append_printf(out, "\n%s %s", option, (const char *)items->pdata[i]);
}

void transform_options_describe(const PairingOptions *options, GString *out)
{
    const TransformOptions *transform = &options->transform;
    FOR_EACH_SIDE (side) {
        describe_items(EXPRESSION_OPTIONS[side], transform->expressions[side], out);
        describe_items(QUERY_OPTIONS[side], transform->queries[side], out);
        if (transform->zones[side])
            g_string_append_printf(out, "\n%s %s", ZONE_OPTIONS[side], transform->zones[side]);
    }
    describe_items("--omit-columns", transform->omitted, out);
    describe_items("--mask", transform->masks, out);
    g_autofree char *digest = transform->masks ? mask_digest_key() : NULL;
    if (digest)
        g_string_append_printf(out, "\nkey %s", digest);
    if (options->looseness.zero_dates_as_null)
        g_string_append(out, "\n--zero-dates null");
    if (options->looseness.empty_as_null)
        g_string_append(out, "\n--empty-as-null");
}
