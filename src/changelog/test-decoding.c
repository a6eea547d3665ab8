#include "changelog/test-decoding.h"

#include "sql/clause.h"
#include "util/text.h"

#include <string.h>

struct TestDecoder {
    Side side;
    char *charset;
    GHashTable *relations; /* the key of make_key() -> GArray of DecodedRelation */
    GArray *fields[2];     /* Field, of the old and the new tuple */
};

/* The name and the value point into the message, which is unquoted in place. */
typedef struct {
    const char *name;
    Value value; /* VALUE_ABSENT for a TOASTed value that an update has not changed */
} Field;

enum {
    OLD,
    NEW
};

TestDecoder *test_decoder_new(Side side, const char *charset)
{
    TestDecoder *decoder = g_new(TestDecoder, 1);
    *decoder = (TestDecoder){
        side,
        g_strdup(charset),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        {g_array_new(FALSE, FALSE, sizeof(Field)), g_array_new(FALSE, FALSE, sizeof(Field))}};
    return decoder;
}

void test_decoder_free(TestDecoder *decoder)
{
    if (!decoder)
        return;
    g_free(decoder->charset);
    g_hash_table_unref(decoder->relations);
    g_array_unref(decoder->fields[OLD]);
    g_array_unref(decoder->fields[NEW]);
    g_free(decoder);
}

static char *make_key(const char *schema, const char *name)
{
    return g_strdup_printf("%zu %s%s", strlen(schema), schema, name);
}

void test_decoder_add_relation(TestDecoder *decoder, const char *schema, const char *name,
                               DecodedRelation relation)
{
    g_autofree char *key = make_key(schema, name);
    GArray *relations = g_hash_table_lookup(decoder->relations, key);
    if (!relations) {
        relations = g_array_new(FALSE, FALSE, sizeof(DecodedRelation));
        g_hash_table_insert(decoder->relations, g_steal_pointer(&key), relations);
    }
    g_array_append_val(relations, relation);
}

/* Parsing */

static gboolean skip(char **at, const char *text)
{
    gsize length = strlen(text);
    if (strncmp(*at, text, length) != 0)
        return FALSE;
    *at += length;
    return TRUE;
}

/* Takes text in which `quote` is doubled, or else bare text up to one of `ends`. Sets `*next` to
 * the character after it, and moves past that too. Returns NULL if the quote is not closed. */
static char *take_token(char **at, char quote, const char *ends, char *next)
{
    char *start = *at;
    char *from = start;
    char *to = start;
    if (*from == quote) {
        for (from++; *from != quote || *++from == quote; from++) {
            if (!*from)
                return NULL;
            *to++ = *from;
        }
    } else {
        from += strcspn(from, ends);
        to = from;
    }
    *next = *from;
    *at = from + (*from != '\0');
    *to = '\0';
    return start;
}

/* A type's name may contain brackets and quoted text: "my]:type"[]. */
static gboolean skip_type(char **at)
{
    for (gboolean is_quoted = FALSE; **at; (*at)++) {
        if (!is_quoted && skip(at, "]:"))
            return TRUE;
        is_quoted ^= **at == '"';
    }
    return FALSE;
}

static gboolean take_field(char **at, Field *field)
{
    char next = '\0';
    field->name = take_token(at, '"', "[", &next);
    if (!field->name || next != '[' || !skip_type(at))
        return FALSE;
    if (g_str_has_prefix(*at, "B'"))
        (*at)++;
    gboolean is_quoted = **at == '\'';
    const char *text = take_token(at, '\'', " ", &next);
    if (!text)
        return FALSE;
    if (!is_quoted && g_str_equal(text, "null"))
        field->value = VALUE_OF_NULL;
    else if (!is_quoted && g_str_equal(text, "unchanged-toast-datum"))
        field->value = VALUE_OF_ABSENT;
    else
        field->value = (Value){VALUE_TEXT, strlen(text), text};
    return next == ' ' || next == '\0';
}

/* Reads fields up to the end of the message, or to the word "new-tuple:". */
static gboolean take_tuple(char **at, GArray *fields)
{
    skip(at, " ");
    while (**at && !skip(at, "new-tuple:") && !skip(at, "(no-tuple-data)")) {
        Field field;
        if (!take_field(at, &field))
            return FALSE;
        g_array_append_val(fields, field);
    }
    return TRUE;
}

static gboolean is_unconverted(const TestDecoder *decoder, const char *text)
{
    return decoder->charset && !*decoder->charset && !g_str_is_ascii(text);
}

/* Appends the DecodedRelations of a list of tables, which ends in a colon. */
static gboolean take_relations(const TestDecoder *decoder, char **at, GArray *found)
{
    for (char next = ','; next == ',';) {
        skip(at, " ");
        const char *schema = take_token(at, '"', ".", &next);
        const char *name = schema && next == '.' ? take_token(at, '"', ",:", &next) : NULL;
        if (!name || (next != ',' && next != ':'))
            return FALSE;
        g_autofree char *key = make_key(schema, name);
        if (is_unconverted(decoder, key))
            return FALSE;
        const GArray *relations = g_hash_table_lookup(decoder->relations, key);
        if (relations)
            g_array_append_vals(found, relations->data, relations->len);
    }
    return TRUE;
}

/* Making rows */

static const Field *find_field(const GArray *fields, const char *name, guint *likeliest)
{
    for (guint i = 0; i < fields->len; i++) {
        guint position = (*likeliest + i) % fields->len;
        if (g_str_equal(g_array_index(fields, Field, position).name, name)) {
            *likeliest = position + 1;
            return &g_array_index(fields, Field, position);
        }
    }
    return NULL;
}

/* Spells a value as the "read" templates do. `texts` keeps the bytes. */
static Value respell(const Column *column, Value value, GStringChunk *texts)
{
    char *text = g_string_chunk_insert_len(texts, value.data, (gssize)value.length);
    if (column->family == FAMILY_BOOLEAN) {
        value.data = *text == 't' ? "true" : "false";
        value.length = strlen(value.data);
        return value;
    }
    if (column->family == FAMILY_BINARY) {
        if (!g_str_has_prefix(text, "\\x") || value.length % 2 != 0 ||
            strspn(text + 2, "0123456789abcdef") != value.length - 2)
            return VALUE_OF_ABSENT;
        value.length = text_decode_hex(text, text + 2, value.length - 2);
    }
    while (column->family == FAMILY_CHAR && value.length > 0 && text[value.length - 1] == ' ')
        text[--value.length] = '\0';
    value.data = text;
    clause_type_cell(column, &value);
    return value;
}

/* Sets the cells that the tuple has. A virtual column is always logged as NULL. */
static void fill_cells(const TestDecoder *decoder, const TablePair *pair, const GArray *fields,
                       Value *cells, GStringChunk *texts)
{
    for (guint i = 0, likeliest = 0; i < pair->column_count; i++) {
        const Column *column = pair->columns[i].side[decoder->side];
        const Field *field =
            column_is_stored(column) ? find_field(fields, column->name, &likeliest) : NULL;
        if (!field || field->value.type == VALUE_ABSENT)
            continue;
        if (field->value.type == VALUE_NULL)
            cells[i] = column_has(column, TRAIT_GENERATED) ? VALUE_OF_ABSENT : VALUE_OF_NULL;
        else if (is_unconverted(decoder, field->value.data))
            cells[i] = VALUE_OF_ABSENT;
        else
            cells[i] = respell(column, field->value, texts);
    }
}

/* An old tuple leaves out its NULLs. An update has none if the replica identity is unchanged. */
static void fill_old_key(const TestDecoder *decoder, const TablePair *pair, const Value *after,
                         Value *before)
{
    for (guint i = 0, likeliest = 0; i < pair->key_count; i++) {
        const Column *column = pair->columns[i].side[decoder->side];
        if (decoder->fields[OLD]->len == 0)
            before[i] = after[i];
        else if (column && column_has(column, TRAIT_NULLABLE) &&
                 !column_has(column, TRAIT_GENERATED) && g_str_is_ascii(column->name) &&
                 !find_field(decoder->fields[OLD], column->name, &likeliest))
            before[i] = VALUE_OF_NULL;
    }
}

static void keep_toasted_key(const TestDecoder *decoder, const TablePair *pair, const Value *before,
                             Value *after)
{
    for (guint i = 0, likeliest = 0; i < pair->key_count; i++) {
        const Column *column = pair->columns[i].side[decoder->side];
        const Field *field =
            column ? find_field(decoder->fields[NEW], column->name, &likeliest) : NULL;
        if (field && field->value.type == VALUE_ABSENT)
            after[i] = before[i];
    }
}

static void add_row(const TestDecoder *decoder, const DecodedRelation *relation,
                    gboolean has_before, gboolean has_after, LogSink *sink)
{
    const TablePair *pair = relation->pair;
    if (has_before && !relation->logs_old_key) {
        log_sink_add_rescan(sink, pair, "its replica identity does not include the key");
        return;
    }
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    g_autofree Value *before = log_cells_new(pair);
    g_autofree Value *after = log_cells_new(pair);
    fill_cells(decoder, pair, decoder->fields[OLD], before, texts);
    fill_cells(decoder, pair, decoder->fields[NEW], after, texts);
    fill_old_key(decoder, pair, after, before);
    keep_toasted_key(decoder, pair, before, after);
    log_sink_add_row(sink, pair, has_before ? before : NULL, has_after ? after : NULL);
}

static gboolean decode_change(TestDecoder *decoder, char *at, LogSink *sink)
{
    g_autoptr(GArray) relations = g_array_new(FALSE, FALSE, sizeof(DecodedRelation));
    if (!skip(&at, "table") || !take_relations(decoder, &at, relations))
        return FALSE;
    if (relations->len == 0)
        return TRUE;
    if (skip(&at, " TRUNCATE:")) {
        for (guint i = 0; i < relations->len; i++)
            log_sink_add_rescan(sink, g_array_index(relations, DecodedRelation, i).pair,
                                "the table was truncated");
        return TRUE;
    }

    gboolean is_insert = skip(&at, " INSERT:");
    gboolean is_delete = !is_insert && skip(&at, " DELETE:");
    if (!is_insert && !is_delete && !skip(&at, " UPDATE:"))
        return FALSE;
    g_array_set_size(decoder->fields[OLD], 0);
    g_array_set_size(decoder->fields[NEW], 0);
    if ((is_delete || skip(&at, " old-key:")) && !take_tuple(&at, decoder->fields[OLD]))
        return FALSE;
    if (!take_tuple(&at, decoder->fields[NEW]) || *at)
        return FALSE;
    for (guint i = 0; i < relations->len; i++)
        add_row(decoder, &g_array_index(relations, DecodedRelation, i), !is_insert, !is_delete,
                sink);
    return TRUE;
}

void test_decoder_decode(TestDecoder *decoder, const char *message, gsize length, LogSink *sink)
{
    g_autofree char *text = g_strndup(message, length);
    if (g_str_has_prefix(text, "BEGIN") || g_str_has_prefix(text, "COMMIT") ||
        g_str_has_prefix(text, "message:"))
        return;
    g_autofree char *converted = NULL;
    gboolean needs_conversion = decoder->charset && *decoder->charset && !g_str_is_ascii(text);
    if (needs_conversion)
        converted = g_convert(text, -1, "UTF-8", decoder->charset, NULL, NULL, NULL);
    if (strlen(text) != length || (needs_conversion && !converted) ||
        !decode_change(decoder, converted ? converted : text, sink))
        log_sink_add_redefinition(sink, NULL, "a message of the log cannot be decoded");
}

/* Transactions */

gboolean test_decoding_parse_begin(const char *message, gsize length, guint32 *xid)
{
    static const char word[] = "BEGIN ";
    if (length < sizeof word || memcmp(message, word, strlen(word)) != 0)
        return FALSE;
    g_autofree char *digits = g_strndup(message + strlen(word), length - strlen(word));
    *xid = (guint32)g_ascii_strtoull(digits, NULL, 10);
    return TRUE;
}

/* The log has only the low 32 bits of an id, which wrap around. */
gboolean test_decoding_is_visible(guint32 xid, const char *snapshot)
{
    char *at = strchr(snapshot, ':');
    if (!at || xid - (guint32)g_ascii_strtoull(at + 1, &at, 10) <= G_MAXINT32)
        return FALSE;
    while (*at && at[1])
        if ((guint32)g_ascii_strtoull(at + 1, &at, 10) == xid)
            return FALSE;
    return TRUE;
}
