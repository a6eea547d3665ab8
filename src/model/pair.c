#include "model/pair.h"

#include "types/convert.h"

#include <xxhash.h>

enum {
    IDENTITY_KEPT = 200,
    SHA256_BYTES = 32,
    DESCRIBED_COLUMNS = 12,
    SHORT_LENGTH = 255,
    MODEST_LENGTH = 65535
};

void table_pair_free(gpointer data)
{
    TablePair *pair = data;
    g_free(pair->columns);
    g_free(pair->layout);
    g_clear_pointer(&pair->computed, g_ptr_array_unref);
    if (pair->mark)
        row_free(pair->mark->values);
    g_free(pair->mark);
    g_free(pair);
}

void table_pair_keep_column(TablePair *pair, Column *column)
{
    if (!pair->computed)
        pair->computed = g_ptr_array_new_with_free_func(column_free);
    g_ptr_array_add(pair->computed, column);
}

ColumnPair *table_pair_compare_all(const TablePair *pair)
{
    ColumnPair *columns = g_memdup2(pair->columns, pair->column_count * sizeof(ColumnPair));
    for (guint i = pair->key_count; i < pair->column_count; i++)
        if (!column_has(columns[i].side[TARGET], TRAIT_GENERATED))
            columns[i].role = ROLE_COMPARED;
    return columns;
}

int table_pair_position(const TablePair *pair, Side side, const Column *column)
{
    for (guint i = 0; i < pair->column_count; i++)
        if (pair->columns[i].side[side] == column)
            return (int)i;
    return -1;
}

static gboolean may_exceed(const Column *column, gint64 length)
{
    Family family = column->family;
    gboolean varies = family == FAMILY_ANY || family_is_text(family) || family == FAMILY_BINARY ||
                      family == FAMILY_JSON || family == FAMILY_OTHER;
    return varies && (column->length < 0 || column->length > length);
}

gboolean table_pair_has_short_key(const TablePair *pair, Side side)
{
    for (guint i = 0; i < pair->key_count; i++)
        if (may_exceed(pair->columns[i].side[side], SHORT_LENGTH))
            return FALSE;
    return TRUE;
}

gboolean table_pair_has_stored_key(const TablePair *pair, Side side)
{
    for (guint i = 0; i < pair->key_count; i++)
        if (column_has(pair->columns[i].side[side], TRAIT_COMPUTED))
            return FALSE;
    return TRUE;
}

gboolean table_pair_computes_keys(const TablePair *pair, Side side)
{
    return !pair->keyless && pair->side[side]->derivation && !pair->key_is_indexed[side] &&
           !table_pair_has_stored_key(pair, side);
}

gboolean table_pair_agrees_at(const TablePair *pair, guint position, const Value *source,
                              const Value *target)
{
    guint at = pair->columns[position].compared_as ? pair->columns[position].compared_as : position;
    return column_pair_equal(&pair->columns[at], &source[at], &target[at]);
}

gboolean table_pair_has_uncompared(const TablePair *pair)
{
    guint compared = 0;
    for (guint i = 0; i < pair->column_count; i++)
        compared += column_pair_is_compared(&pair->columns[i]) && !pair->columns[i].compared_as;
    return compared < pair->side[TARGET]->columns->len;
}

gboolean table_pair_may_be_bulky(const TablePair *pair)
{
    for (guint i = 0; i < pair->column_count; i++)
        FOR_EACH_SIDE (side)
            if (pair->columns[i].side[side] &&
                may_exceed(pair->columns[i].side[side], MODEST_LENGTH))
                return TRUE;
    return FALSE;
}

void table_pair_identify(const TablePair *pair, Side side, const Value *cells, GString *out)
{
    g_string_truncate(out, 0);
    for (guint i = 0; i < pair->key_count; i++)
        column_pair_identify(&pair->columns[i], side, &cells[i], out);
    if (out->len <= IDENTITY_KEPT)
        return;

    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    gsize size = SHA256_BYTES;
    g_checksum_update(checksum, (const guchar *)out->str, (gssize)out->len);
    g_string_set_size(out, IDENTITY_KEPT + size);
    g_checksum_get_digest(checksum, (guchar *)out->str + IDENTITY_KEPT, &size);
}

int table_pair_find_difference(const TablePair *pair, const Value *source, const Value *target)
{
    for (guint i = 0; i < pair->column_count; i++) {
        const ColumnPair *column = &pair->columns[i];
        if (column_pair_is_compared(column) && !table_pair_agrees_at(pair, i, source, target))
            return (int)i;
    }
    return -1;
}

gboolean table_pair_check_differs(const TablePair *pair, const Value *source, const Value *target)
{
    for (guint i = 0; i < pair->column_count; i++) {
        const ColumnPair *column = &pair->columns[i];
        if (column_pair_is_checked(column) && !column_pair_equal(column, &source[i], &target[i]))
            return TRUE;
    }
    return FALSE;
}

const char **table_pair_list_checked(const TablePair *pair)
{
    g_autofree const char **names = g_new0(const char *, pair->column_count + 1);
    gboolean has_unchecked = FALSE;
    for (guint i = 0, count = 0; i < pair->column_count; i++) {
        has_unchecked |= pair->columns[i].is_unchecked;
        if (column_pair_is_checked(&pair->columns[i]))
            names[count++] = pair->columns[i].side[SOURCE]->name;
    }
    return has_unchecked ? g_steal_pointer(&names) : NULL;
}

char *table_pair_describe_check(const TablePair *pair)
{
    g_autofree const char **names = table_pair_list_checked(pair);
    g_autofree char *list = names ? g_strjoinv(", ", (char **)names) : NULL;
    return list ? g_strconcat("only these columns were checked: ", list, NULL) : NULL;
}

char *table_pair_describe_key(const TablePair *pair, Side side, const Value *cells)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < MIN(pair->key_count, DESCRIBED_COLUMNS); i++) {
        g_string_append_printf(out, "%s%s = ", i > 0 ? ", " : "",
                               pair->columns[i].side[side]->name);
        value_describe(&cells[i], out);
    }
    g_string_append(out, pair->key_count > DESCRIBED_COLUMNS ? ", ..." : "");
    return g_string_free(out, FALSE);
}

Row *table_pair_convert_key(const TablePair *pair, Side to, const Value *cells)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    g_autoptr(GString) buffer = g_string_new(NULL);
    for (guint i = 0; i < pair->key_count; i++) {
        Value value;
        if (column_pair_convert(&pair->columns[i], to, &cells[i], g_string_truncate(buffer, 0),
                                &value))
            return NULL;
        row_pack(packed, &value, 1);
    }
    return row_unpack(packed->str, packed->len, pair->key_count);
}

/* GLib's string hash collides on the bytes of consecutive integers. */
static guint identity_hash(gconstpointer data)
{
    const GString *identity = data;
    return (guint)XXH3_64bits(identity->str, identity->len);
}

static void identity_free(gpointer identity)
{
    g_string_free(identity, TRUE);
}

GHashTable *identity_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(identity_hash, (GEqualFunc)g_string_equal, identity_free,
                                 free_value);
}
