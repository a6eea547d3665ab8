#include "repair/relay.h"

#include "model/text.h"
#include "repair/sequences.h"
#include "sql/load.h"

#include <string.h>
#include <xxhash.h>

/* The time that PostgreSQL takes to set up a binary load grows with the square of its rows, up to
 * 1,000. Short loads therefore pay, unless their round trips cost more. */
enum {
    LOAD_BYTES = 4 << 20,
    SHORT_LOAD_ROWS = 250,
    SHORT_ROUND_TRIP_MICROSECONDS = 150
};

typedef enum {
    FORMAT_TEXT,   /* tab-separated lines */
    FORMAT_BINARY, /* lines in the server's own format, which it writes and reads sooner */
    FORMAT_BOUND   /* packed rows, which become the parameters of one statement */
} Format;

typedef struct {
    const Repair *repair;
    const TablePair *pair;
    Link *link;
    guint64 salt;
    Format format;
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

static Format choose_format(const Relay *relay)
{
    const Dialect *dialect = connection_dialect(&relay->link->side[TARGET]);
    const GArray *sequences = sequences_of(relay);
    if (dialect_get(dialect, "load-bound"))
        return FORMAT_BOUND;
    for (guint i = 0; i < relay->pair->column_count; i++)
        if (is_on_both_sides(&relay->pair->columns[i]) &&
            !dialect_covers(dialect, "read-binary", relay->pair->columns[i].side[TARGET]))
            return FORMAT_TEXT;
    for (guint i = 0; i < sequences->len; i++)
        if (g_array_index(sequences, Sequence, i).column->family != FAMILY_INTEGER)
            return FORMAT_TEXT;
    return FORMAT_BINARY;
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
    gboolean is_bound = relay->format == FORMAT_BOUND;
    if (relay->lines->len == 0)
        return TRUE;
    g_autofree char *names = list_columns(relay, TARGET, NULL);
    g_autofree char *marks = is_bound ? list_columns(relay, TARGET, "parameter") : NULL;
    g_autofree char *sql =
        dialect_expand(connection_dialect(target), is_bound ? "load-bound" : "load",
                       ABOUT_TABLE(relay->pair->side[TARGET]), "columns", names, "parameters",
                       marks, "binary", dialect_flag(relay->format == FORMAT_BINARY), NULL);
    Request request = {.sql = sql, .several = TRUE, .lines = relay->lines};
    gboolean loaded = sequences_advance_past(relay->repair, relay->ids, target, error) &&
                      connection_run(target, &request, error);
    g_string_truncate(relay->lines, 0);
    g_array_set_size(relay->ids, 0);
    return loaded;
}

static char *read_number(const Relay *relay, const Value *cells, guint position)
{
    if (relay->format == FORMAT_BOUND)
        return g_strdup(cells[position].data);
    return relay->format == FORMAT_BINARY ? load_number_of_binary(cells, position)
                                          : load_number_of_text(cells, position);
}

/* A table is poured only if all its sequences may be advanced. */
static void note_id(Relay *relay, const Sequence *sequence, const Value *cells)
{
    const TablePair *pair = relay->pair;
    for (guint i = 0, position = 0; i < pair->column_count; i++) {
        if (!is_on_both_sides(&pair->columns[i]))
            continue;
        if (pair->columns[i].side[TARGET] == sequence->column) {
            g_autofree char *id = read_number(relay, cells, position);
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
    if (relay->format == FORMAT_BOUND)
        row_pack(lines, cells, count);
    else
        g_string_append_len(lines, cells->data, (gssize)cells->length);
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

/* A column's plain output may lose something, and would then do so on both sides. */
static gboolean unload(Relay *relay, Side side, const Chunk *chunk, RowFunc on_line, GError **error)
{
    Connection *connection = &relay->link->side[side];
    gboolean is_binary = relay->format == FORMAT_BINARY;
    g_autofree char *list = list_columns(relay, side, is_binary ? "read-binary" : "read");
    g_autofree char *sql = dialect_expand(
        connection_dialect(connection), "unload", ABOUT_TABLE(relay->pair->side[side]), "list",
        list, "where", chunk->condition[side], "binary", dialect_flag(is_binary), NULL);
    return connection_query(connection, sql, on_line, relay, error);
}

gboolean relay_chunk(const Repair *repair, Link *link, const TablePair *pair, const Chunk *chunk,
                     guint64 salt, gint64 round_trip, Cargo *cargo, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(IdSpan));
    Relay relay = {
        .repair = repair, .pair = pair, .link = link, .salt = salt, .lines = lines, .ids = ids};
    relay.format = choose_format(&relay);
    relay.has_short_loads =
        relay.format == FORMAT_BINARY && round_trip < SHORT_ROUND_TRIP_MICROSECONDS;
    if (!unload(&relay, SOURCE, chunk, pass_line, error) || !load_lines(&relay, error) ||
        !unload(&relay, TARGET, chunk, check_line, error))
        return FALSE;
    *cargo = relay.cargo[SOURCE];
    return memcmp(cargo, &relay.cargo[TARGET], sizeof *cargo) == 0 ||
           error_set(error, ERROR_DATA, "the target's rows are not those that it was sent");
}
