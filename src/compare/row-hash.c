#include "compare/row-hash.h"

#include "util/error.h"
#include "util/text.h"

#include <openssl/rand.h>

/* Servers limit a function's arguments to about 100, and the depth of an expression. */
enum {
    FRAMES_IN_CALL = 24,
    COLUMNS_IN_PIECE = 16, /* of a concatenated row; MariaDB also limits the bytes of a piece */
    PARTS_IN_BUNDLE = 100,
    LONGEST_CHAIN = 32,
    TERMS_IN_GROUP = 32,
    MOST_KEY_INTEGERS = 12
};

/* The columns to hash, and the side whose SQL is being built. */
typedef struct {
    const Dialect *dialects[SIDES];
    GPtrArray *columns; /* ColumnPair */
    guint64 salt;
    gboolean may_be_stored; /* in a baseline, so that the key's hash must never change */
    Side side;
} HashInput;

gboolean row_hash_make_salt(guint64 *salt, GError **error)
{
    if (RAND_bytes((unsigned char *)salt, sizeof *salt) != 1)
        return error_set(error, ERROR_FILE, "cannot get random bytes from the system");
    *salt >>= 1; /* a positive bigint everywhere */
    return TRUE;
}

static gboolean either_has(const ColumnPair *column, guint traits)
{
    return column_has(column->side[SOURCE], traits) || column_has(column->side[TARGET], traits);
}

/* Portable hashes, which any two engines compute alike. A value's form is its canonical text. Each
 * form is framed as "form," or "length:form", and the frames are hashed together with SHA-256. MD5
 * would be no faster: under OpenSSL 3 it costs MariaDB twice as much. */

/* Whether the column's form is never empty and never holds a comma, and so needs no length. */
static gboolean is_plain(const ColumnPair *column)
{
    FOR_EACH_SIDE (side) {
        Family family = column->side[side]->family;
        gboolean scalar = (family_is_number(family) && family != FAMILY_BITS) ||
                          (family >= FAMILY_DATE && family <= FAMILY_UUID);
        if (!scalar)
            return FALSE;
    }
    return column->comparison != COMPARE_EXACT || !either_has(column, TRAIT_DYNAMIC);
}

static char *form_of(const HashInput *input, const ColumnPair *column)
{
    gboolean same_scale = column->side[SOURCE]->family == column->side[TARGET]->family &&
                          column->side[SOURCE]->scale == column->side[TARGET]->scale &&
                          column->side[SOURCE]->scale >= 0;

    g_autofree char *template = g_strconcat("form.", comparison_name(column->comparison), NULL);
    return dialect_expand(input->dialects[input->side], template,
                          ABOUT_COLUMN(column->side[input->side]), "same-scale",
                          dialect_flag(same_scale), NULL);
}

static void append_frame(const HashInput *input, const ColumnPair *column, GString *out)
{
    g_autofree char *form = form_of(input, column);
    dialect_append(input->dialects[input->side], out,
                   is_plain(column) ? "frame-plain" : "frame-sized",
                   ABOUT_COLUMN(column->side[input->side]), "value", form, "comparison",
                   comparison_name(column->comparison), NULL);
}

static char *salt_text(guint64 salt)
{
    return g_base64_encode((const guchar *)&salt, sizeof salt);
}

static char *portable_hash(const HashInput *input, const char *template)
{
    const Dialect *dialect = input->dialects[input->side];
    g_autoptr(GString) calls = g_string_new(NULL);
    g_autoptr(GString) frames = g_string_new(NULL);
    const char *comma = dialect_get(dialect, "frames-by-operator") ? " || " : ", ";
    for (guint i = 0; i < input->columns->len; i++) {
        append_frame(input, input->columns->pdata[i], text_separate(frames, comma));
        if ((i + 1) % FRAMES_IN_CALL != 0 && i + 1 < input->columns->len)
            continue;
        dialect_append(dialect, text_separate(calls, comma), "frames", ABOUT_NOTHING, "list",
                       frames->str, "several", dialect_flag(input->columns->len > FRAMES_IN_CALL),
                       NULL);
        g_string_truncate(frames, 0);
    }
    g_autofree char *salt = salt_text(input->salt);
    return dialect_expand(dialect, template, ABOUT_NOTHING, "salt", salt, "list", calls->str, NULL);
}

static gboolean have_same_template(const HashInput *input, const char *name)
{
    const char *source = dialect_get(input->dialects[SOURCE], name);
    return source && g_strcmp0(source, dialect_get(input->dialects[TARGET], name)) == 0;
}

/* Native hashes use an engine's own functions, where both sides have the same engine and types. */

static gboolean can_hash_natively(const HashInput *input)
{
    for (guint i = 0; i < input->columns->len; i++)
        if (((const ColumnPair *)input->columns->pdata[i])->comparison != COMPARE_EXACT)
            return FALSE;
    return have_same_template(input, "native");
}

static void replace(char **text, char *replacement)
{
    g_free(*text);
    *text = replacement;
}

/* Columns whose type has a hash function of its own ("native-link") form a chain, each call seeded
 * by the hash so far. The other columns follow in bundles, with one call for each bundle. */
static char *chain_columns(const HashInput *input)
{
    const Dialect *dialect = input->dialects[input->side];
    char *hash = g_strdup_printf("%" G_GUINT64_FORMAT, input->salt);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0, links = 0; i < input->columns->len; i++) {
        const ColumnPair *pair = input->columns->pdata[i];
        const Column *column = pair->side[input->side];
        if (dialect_covers(dialect, "native-link", column) && links++ < LONGEST_CHAIN)
            replace(&hash, dialect_expand(dialect, "native-link", ABOUT_COLUMN(column), "seed",
                                          hash, "either-nullable",
                                          dialect_flag(either_has(pair, TRAIT_NULLABLE)), NULL));
        else
            g_ptr_array_add(parts,
                            dialect_expand(dialect, "native-part", ABOUT_COLUMN(column), NULL));
    }
    for (guint first = 0; first < parts->len; first += PARTS_IN_BUNDLE) {
        g_autoptr(GString) list = g_string_new(NULL);
        for (guint i = first; i < MIN(parts->len, first + PARTS_IN_BUNDLE); i++)
            text_join(list, ", ", parts->pdata[i]);
        replace(&hash, dialect_expand(dialect, "native-bundle", ABOUT_NOTHING, "seed", hash, "list",
                                      list->str, NULL));
    }
    return hash;
}

/* Derives a column's seed from the salt, with the generator SplitMix64. */
static guint64 seed_of(guint64 salt, guint position)
{
    guint64 seed = salt + (position + 1) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    seed = (seed ^ seed >> 30) * G_GUINT64_CONSTANT(0xbf58476d1ce4e5b9);
    seed = (seed ^ seed >> 27) * G_GUINT64_CONSTANT(0x94d049bb133111eb);
    return (seed ^ seed >> 31) >> 1;
}

/* Each column is hashed on its own ("native-term"), and the terms are combined and hashed once
 * more. That is cheaper than a chain, as NULL needs no call. Each column has another seed, or
 * values could swap columns unnoticed. Without the last hash, they could swap rows. */
static char *combine_columns(const HashInput *input)
{
    const Dialect *dialect = input->dialects[input->side];
    g_autofree char *operator= g_strdup_printf(" %s ", dialect_get(dialect, "native-operator"));
    g_autoptr(GString) terms = g_string_new("(");
    for (guint i = 0; i < input->columns->len; i++) {
        const ColumnPair *pair = input->columns->pdata[i];
        g_autofree char *seed = g_strdup_printf("%" G_GUINT64_FORMAT, seed_of(input->salt, i));
        g_autofree char *term = dialect_expand(
            dialect, "native-term", ABOUT_COLUMN(pair->side[input->side]), "seed", seed, NULL);
        if (i > 0)
            g_string_append_printf(terms, i % TERMS_IN_GROUP ? "%s" : ")%s(", operator);
        if (either_has(pair, TRAIT_NULLABLE))
            dialect_append(dialect, terms, "checked", ABOUT_NOTHING, "hash", term, "poison", "0",
                           NULL);
        else
            g_string_append(terms, term);
    }
    g_string_append_c(terms, ')');
    return dialect_expand(dialect, "native-combined", ABOUT_NOTHING, "terms", terms->str, NULL);
}

static char *native_hash(const HashInput *input)
{
    return !input->may_be_stored && have_same_template(input, "native-combined")
               ? combine_columns(input)
               : chain_columns(input);
}

/* Concatenated digests. The text consists of fields that are separated by commas. A plain value is
 * one field, and any other value is its length and then itself. NULL is one empty field. */

/* Joins the fields of the columns from `first` on, as many as one piece of the row has. */
static char *concatenate_piece(const HashInput *input, guint first, const char *poison)
{
    const Dialect *dialect = input->dialects[input->side];
    g_autoptr(GString) fields = g_string_new(NULL);
    for (guint i = first; i < MIN(input->columns->len, first + COLUMNS_IN_PIECE); i++) {
        const ColumnPair *column = input->columns->pdata[i];
        g_autofree char *form = form_of(input, column);
        g_autofree char *name = dialect_quote(dialect, column->side[input->side]->name);
        dialect_append(dialect, text_separate(fields, ","),
                       is_plain(column) ? "field-plain" : "field-sized",
                       ABOUT_COLUMN(column->side[input->side]), "value", form, "bare",
                       dialect_flag(g_str_equal(form, name)), "poison", poison, NULL);
    }
    const ColumnPair *key = input->columns->pdata[0];
    g_autofree char *piece =
        dialect_expand(dialect, "fields", ABOUT_NOTHING, "list", fields->str, NULL);
    return dialect_expand(dialect, "whole-row", ABOUT_COLUMN(key->side[input->side]), "row", piece,
                          "poison", poison, NULL);
}

static char *concatenate_row(const HashInput *input, const char *poison)
{
    char *row = concatenate_piece(input, 0, poison);
    for (guint first = COLUMNS_IN_PIECE; first < input->columns->len; first += COLUMNS_IN_PIECE) {
        g_autofree char *piece = concatenate_piece(input, first, poison);
        replace(&row, dialect_expand(input->dialects[input->side], "more-fields", ABOUT_NOTHING,
                                     "row", row, "piece", piece, NULL));
    }
    return row;
}

static gboolean can_concatenate(const HashInput *input, Side side)
{
    const char *most = dialect_get(input->dialects[side], "concatenated-columns");
    return dialect_get(input->dialects[side], "digest-run") && input->columns->len > 0 &&
           (!most || input->columns->len <= g_ascii_strtoull(most, NULL, 10));
}

static void add_concatenation(RowHashSql *row_hash, HashInput *input)
{
    if (!can_concatenate(input, SOURCE) || !can_concatenate(input, TARGET))
        return;
    row_hash->salt = salt_text(input->salt);
    for (input->side = SOURCE; input->side <= TARGET; input->side++) {
        /* The number is short enough to be read as a hash in hex, too. */
        char *poison = g_strdup_printf("%" G_GUINT64_FORMAT, (input->salt >> 16) ^ input->side);
        row_hash->poison[input->side] = poison;
        row_hash->concatenated[input->side] = concatenate_row(input, poison);
    }
}

/* The finished expressions */

static char *never_null(const HashInput *input, const char *hash, guint64 substitute)
{
    g_autofree char *poison = g_strdup_printf("%" G_GUINT64_FORMAT, substitute);
    return dialect_expand(input->dialects[input->side], "checked", ABOUT_NOTHING, "hash", hash,
                          "poison", poison, NULL);
}

/* SUM would skip a row whose hash is NULL. Such a row gets this number instead, which differs
 * between the sides, so the row is always compared by value. */
static guint64 poison_of(guint64 salt, Side side)
{
    guint64 odd = (salt >> 4) | 1;
    return side == SOURCE ? odd : 2 * odd;
}

static char *spell_row_hash(const HashInput *input, gboolean sha256_only)
{
    g_autofree char *hash = !sha256_only && can_hash_natively(input)
                                ? native_hash(input)
                                : portable_hash(input, "hash-sha256");
    return never_null(input, hash, poison_of(input->salt, input->side));
}

static gboolean is_all_integers(const GPtrArray *columns)
{
    for (guint i = 0; i < columns->len; i++)
        FOR_EACH_SIDE (side)
            if (((const ColumnPair *)columns->pdata[i])->side[side]->family != FAMILY_INTEGER)
                return FALSE;
    return columns->len <= MOST_KEY_INTEGERS;
}

static char *spell_key_hash(const HashInput *input, gboolean holds_nulls)
{
    const Dialect *dialect = input->dialects[input->side];
    g_autofree char *key_hash = NULL;
    if (!holds_nulls && is_all_integers(input->columns)) {
        for (guint i = 0; i < input->columns->len; i++) {
            const ColumnPair *column = input->columns->pdata[i];
            replace(&key_hash, dialect_expand(dialect, "spread-integer",
                                              ABOUT_COLUMN(column->side[input->side]), "spread",
                                              key_hash, NULL));
        }
    } else if (can_hash_natively(input)) {
        g_autofree char *hash = native_hash(input);
        key_hash = dialect_expand(dialect, "native-spread", ABOUT_NOTHING, "hash", hash, NULL);
    } else {
        key_hash = portable_hash(input, have_same_template(input, "hash-weak") ? "hash-weak"
                                                                               : "hash-sha256");
    }
    return never_null(input, key_hash, 0);
}

static ColumnPair *copy_as_hashed(const ColumnPair *column)
{
    ColumnPair *copy = g_memdup2(column, sizeof *column);
    FOR_EACH_SIDE (side)
        copy->side[side] = column->hashed[side] ? column->hashed[side] : column->side[side];
    return copy;
}

void row_hash_init(RowHashSql *row_hash, const ConnectionPair *connections, const TablePair *pair,
                   guint64 salt, gboolean sha256_only)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func(g_free);
    HashInput input = {.columns = columns, .salt = salt, .may_be_stored = sha256_only};
    *row_hash = (RowHashSql){0};
    FOR_EACH_SIDE (side) {
        input.dialects[side] = connection_dialect(&connections->side[side]);
        row_hash->unhashed[side] = poison_of(salt, side);
    }

    for (guint i = 0; i < pair->key_count; i++)
        g_ptr_array_add(columns, copy_as_hashed(&pair->columns[i]));
    for (input.side = SOURCE; input.side <= TARGET; input.side++)
        row_hash->key_hash[input.side] = spell_key_hash(&input, pair->key_holds_nulls);

    for (guint i = pair->key_count; i < pair->column_count; i++)
        if (column_pair_is_checked(&pair->columns[i]))
            g_ptr_array_add(columns, copy_as_hashed(&pair->columns[i]));
    for (input.side = SOURCE; input.side <= TARGET; input.side++)
        row_hash->hash[input.side] = spell_row_hash(&input, sha256_only);

    row_hash->is_native = !sha256_only && can_hash_natively(&input);
    if (!row_hash->is_native)
        add_concatenation(row_hash, &input);
    row_hash->page_seed = g_strdup_printf("%" G_GUINT64_FORMAT, salt);
    row_hash->key_hash_is_row_hash = pair->keyless && row_hash->is_native;
    for (Side side = SOURCE; row_hash->key_hash_is_row_hash && side <= TARGET; side++)
        replace(&row_hash->key_hash[side],
                dialect_expand(input.dialects[side], "native-spread", ABOUT_NOTHING, "hash",
                               row_hash->hash[side], NULL));
}

void row_hash_release(RowHashSql *row_hash)
{
    FOR_EACH_SIDE (side) {
        g_free(row_hash->hash[side]);
        g_free(row_hash->key_hash[side]);
        g_free(row_hash->concatenated[side]);
        g_free(row_hash->poison[side]);
    }
    g_free(row_hash->salt);
    g_free(row_hash->page_seed);
}
