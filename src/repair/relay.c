#include "repair/relay.h"

#include "model/text.h"
#include "repair/sequences.h"
#include "sql/load.h"

#include <string.h>
#include <xxhash.h>

/* PostgreSQL sets up a slot for each row of a binary load, up to 1,000, and each takes longer than
 * the last. Short loads therefore pay, unless their round trips cost more. */
enum {
    LOAD_BYTES = 4 << 20,
    SHORT_LOAD_ROWS = 250,
    SHORT_ROUND_TRIP_MICROSECONDS = 150
};

/* How rows travel. Whatever the format, a row that is ready to be loaded is called a line. */
typedef struct {
    const char *load; /* a template */

    /* Templates for each column, or NULL. Without `read`, a column is unloaded by its name. */
    const char *read, *check, *parameter;

    gboolean is_binary;

    /* These take an unloaded row. */
    void (*append_line)(GString *lines, const Value *cells, guint count);
    char *(*spell_number)(const Value *cells, guint position);
} Format;

static void append_cell(GString *lines, const Value *cell, G_GNUC_UNUSED guint count)
{
    g_string_append_len(lines, cell->data, (gssize)cell->length);
}

static char *spell_cell(const Value *cells, guint position)
{
    return g_strdup(cells[position].data);
}

/* A column's plain output may lose something, and would then do so on both sides: hence `read`. */
static const Format as_text = {
    .load = "load",
    .read = "read",
    .append_line = append_cell,
    .spell_number = load_spell_text_field,
};
static const Format as_binary = {
    .load = "load",
    .check = "binary-check",
    .is_binary = TRUE,
    .append_line = append_cell,
    .spell_number = load_spell_binary_integer,
};
static const Format as_parameters = {
    .load = "load-bound",
    .read = "read",
    .parameter = "parameter",
    .append_line = row_pack,
    .spell_number = spell_cell,
};

typedef struct {
    const Repair *repair;
    const TablePair *pair;
    Link *link;
    guint64 salt;
    const Format *format;
    gboolean has_short_loads;
    Cargo cargo[SIDES];
    GString *lines; /* those that are yet to be loaded */
    GArray *ids;    /* IdSpan, of those lines */
} Relay;

static gboolean is_on_both_sides(const ColumnPair *column)
{
    return column->role != ROLE_KEPT;
}

gboolean relay_suits(const Link *link, const TablePair *pair)
{
    const Dialect *dialects[SIDES];
    FOR_EACH_SIDE (side) {
        dialects[side] = connection_dialect(&link->side[side]);
        if (!dialect_get(dialects[side], "unload"))
            return FALSE;
        g_autofree char *allowed =
            dialect_expand(dialects[side], "loadable", ABOUT_TABLE(pair->side[side]), NULL);
        if (!*allowed)
            return FALSE;
    }
    for (guint i = 0; i < pair->column_count; i++)
        if (is_on_both_sides(&pair->columns[i]) &&
            column_has(pair->columns[i].side[TARGET], TRAIT_GENERATED))
            return FALSE;
    return g_strcmp0(dialect_get(dialects[SOURCE], "native"),
                     dialect_get(dialects[TARGET], "native")) == 0;
}

static const GArray *sequences_of(const Relay *relay)
{
    return survey_facts(relay->repair->survey, relay->pair)->sequences;
}

static const Format *choose_format(const Relay *relay)
{
    const Dialect *dialect = connection_dialect(&relay->link->side[TARGET]);
    const GArray *sequences = sequences_of(relay);
    if (dialect_get(dialect, as_parameters.load))
        return &as_parameters;
    for (guint i = 0; i < relay->pair->column_count; i++)
        if (is_on_both_sides(&relay->pair->columns[i]) &&
            !dialect_covers(dialect, as_binary.check, relay->pair->columns[i].side[TARGET]))
            return &as_text;
    for (guint i = 0; i < sequences->len; i++)
        if (g_array_index(sequences, Sequence, i).column->family != FAMILY_INTEGER)
            return &as_text;
    return &as_binary;
}

/* Expands a template for each column, or gives their names if it is NULL. */
static char *list_columns(const Relay *relay, Side side, const char *template)
{
    const Dialect *dialect = connection_dialect(&relay->link->side[side]);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < relay->pair->column_count; i++) {
        const Column *column = relay->pair->columns[i].side[side];
        if (!is_on_both_sides(&relay->pair->columns[i]))
            continue;
        text_separate(list, ", ");
        if (template)
            dialect_append(dialect, list, template, ABOUT_COLUMN(column), NULL);
        else
            dialect_append_name(dialect, list, column->name);
    }
    return g_string_free(list, FALSE);
}

static gboolean load_lines(Relay *relay, GError **error)
{
    Connection *target = &relay->link->side[TARGET];
    const Format *format = relay->format;
    if (relay->lines->len == 0)
        return TRUE;
    g_autofree char *names = list_columns(relay, TARGET, NULL);
    g_autofree char *marks =
        format->parameter ? list_columns(relay, TARGET, format->parameter) : NULL;
    g_autofree char *sql = dialect_expand(
        connection_dialect(target), format->load, ABOUT_TABLE(relay->pair->side[TARGET]), "columns",
        names, "parameters", marks, "binary", dialect_flag(format->is_binary), NULL);
    Request request = {.sql = sql, .several = TRUE, .lines = relay->lines};
    gboolean loaded = sequences_advance_past(relay->repair, relay->ids, target, error) &&
                      connection_run(target, &request, error);
    g_string_truncate(relay->lines, 0);
    g_array_set_size(relay->ids, 0);
    return loaded;
}

/* A table is poured only if all its sequences may be advanced. */
static void note_id(Relay *relay, const Sequence *sequence, const Value *cells)
{
    const TablePair *pair = relay->pair;
    for (guint i = 0, position = 0; i < pair->column_count; i++) {
        if (!is_on_both_sides(&pair->columns[i]))
            continue;
        if (pair->columns[i].side[TARGET] == sequence->column) {
            g_autofree char *id = relay->format->spell_number(cells, position);
            sequence_note_id(sequence, pair, id, relay->ids);
            return;
        }
        position++;
    }
}

/* Appends an unloaded row to the lines, and adds it to the side's cargo. */
static void take_line(Relay *relay, Side side, const Value *cells, guint count)
{
    GString *lines = relay->lines;
    gsize start = lines->len;
    relay->format->append_line(lines, cells, count);
    Cargo *cargo = &relay->cargo[side];
    cargo->rows++;
    cargo->bytes += lines->len - start;
    cargo->sum += XXH3_64bits_withSeed(lines->str + start, lines->len - start, relay->salt);
}

static gboolean pass_line(Value *cells, guint count, gpointer data, GError **error)
{
    Relay *relay = data;
    const GArray *sequences = sequences_of(relay);
    for (guint i = 0; i < sequences->len; i++)
        note_id(relay, &g_array_index(sequences, Sequence, i), cells);
    take_line(relay, SOURCE, cells, count);
    gboolean is_full = relay->lines->len >= LOAD_BYTES ||
                       (relay->has_short_loads && relay->cargo[SOURCE].rows % SHORT_LOAD_ROWS == 0);
    return !is_full || load_lines(relay, error);
}

static gboolean check_line(Value *cells, guint count, gpointer data, G_GNUC_UNUSED GError **error)
{
    Relay *relay = data;
    take_line(relay, TARGET, cells, count);
    g_string_truncate(relay->lines, 0);
    return TRUE;
}

static gboolean unload(Relay *relay, Side side, const Chunk *chunk, RowFunc on_line, GError **error)
{
    Connection *connection = &relay->link->side[side];
    const Format *format = relay->format;
    g_autofree char *list = list_columns(relay, side, format->read);
    g_autofree char *checks = format->check ? list_columns(relay, side, format->check) : NULL;
    g_autofree char *sql = dialect_expand(connection_dialect(connection), "unload",
                                          ABOUT_TABLE(relay->pair->side[side]), "list", list,
                                          "checks", checks, "where", chunk->condition[side],
                                          "binary", dialect_flag(format->is_binary), NULL);
    Request request = {.sql = sql, .several = TRUE, .on_row = on_line, .data = relay};
    return connection_run(connection, &request, error);
}

gboolean relay_chunk(const Repair *repair, Link *link, const TablePair *pair, const Chunk *chunk,
                     guint64 salt, gint64 round_trip, Cargo *cargo, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(IdSpan));
    Relay relay = {
        .repair = repair, .pair = pair, .link = link, .salt = salt, .lines = lines, .ids = ids};
    relay.format = choose_format(&relay);
    relay.has_short_loads = relay.format->is_binary && round_trip < SHORT_ROUND_TRIP_MICROSECONDS;
    if (!unload(&relay, SOURCE, chunk, pass_line, error) || !load_lines(&relay, error) ||
        !unload(&relay, TARGET, chunk, check_line, error))
        return FALSE;
    *cargo = relay.cargo[SOURCE];
    return memcmp(cargo, &relay.cargo[TARGET], sizeof *cargo) == 0 ||
           error_set(error, ERROR_DATA, "the target's rows are not those that it was sent");
}
