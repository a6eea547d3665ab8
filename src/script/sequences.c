#include "script/sequences.h"

#include "sql/literal.h"

/*
 * Parses an id. Returns FALSE if it is outside the sequence's range, and so cannot collide with it.
 */
static gboolean read_id(const Sequence *sequence, const char *text, gint64 *id)
{
    return text &&
           g_ascii_string_to_signed(text, 10, sequence->minimum, sequence->maximum, id, NULL);
}

static const char *written_id(const Sequence *sequence, const Step *step)
{
    int position = table_pair_position(step->change->pair, TARGET, sequence->column);
    return position >= 0 && step_writes(step, (guint)position) ? step->after->cells[position].data
                                                               : NULL;
}

gboolean sequence_is_overtaken(const Sequence *sequence, const Step *step)
{
    gint64 id = 0;
    if (!read_id(sequence, written_id(sequence, step), &id))
        return FALSE;
    return !sequence->has_last ||
           (sequence->increment > 0 ? id > sequence->last : id < sequence->last);
}

void sequence_note_id(const Sequence *sequence, const TablePair *pair, const char *text,
                      GArray *spans)
{
    gint64 id = 0;
    if (!read_id(sequence, text, &id))
        return;
    for (guint i = 0; i < spans->len; i++) {
        IdSpan *span = &g_array_index(spans, IdSpan, i);
        if (span->sequence == sequence) {
            *span = (IdSpan){pair, sequence, MIN(span->lowest, id), MAX(span->highest, id)};
            return;
        }
    }
    g_array_append_vals(spans, &(IdSpan){pair, sequence, id, id}, 1);
}

/* Looks at the change rather than its steps, so that a temporary value does not count as an id. */
static void note_change(const Repair *repair, const Change *change, GArray *spans)
{
    const GArray *sequences =
        write_facts_of_pair(repair->preflight.write_facts, change->pair)->sequences;
    Step step = step_of_change(change);
    for (guint i = 0; i < sequences->len; i++) {
        const Sequence *sequence = &g_array_index(sequences, Sequence, i);
        if (repair->options.is_script || sequence->may_advance)
            sequence_note_id(sequence, change->pair, written_id(sequence, &step), spans);
    }
}

/*
 * Whether the table's highest id can be looked up: the column leads an index, and --target-where
 * does not restrict the rows that may be read.
 */
static gboolean can_seek_highest(const TablePair *pair, const Column *column)
{
    const GPtrArray *indexes = pair->side[TARGET]->indexes;
    for (guint i = 0; !table_pair_whole_scope(pair) && i < indexes->len; i++)
        if (((const Index *)indexes->pdata[i])->columns->pdata[0] == column)
            return TRUE;
    return FALSE;
}

static char *format_id(gint64 number)
{
    return g_strdup_printf("%" G_GINT64_FORMAT, number);
}

static void append_advance(const Dialect *dialect, const IdSpan *span, GString *sql)
{
    const Sequence *sequence = span->sequence;
    g_autofree char *name = literal_of_string(dialect, sequence->name);
    g_autofree char *lowest = format_id(span->lowest);
    g_autofree char *highest = format_id(span->highest);
    g_autofree char *increment = format_id(sequence->increment);
    g_autofree char *maximum = format_id(sequence->maximum);
    dialect_append(dialect, sql, "sequence-advance",
                   (Subject){span->pair->side[TARGET], sequence->column}, "sequence",
                   sequence->name, "sequence-name", name, "lowest", lowest, "highest", highest,
                   "increment", increment, "maximum", maximum, "descending",
                   dialect_flag(sequence->increment < 0), "indexed",
                   dialect_flag(can_seek_highest(span->pair, sequence->column)), NULL);
    g_string_append(sql, ";\n");
}

static void append_advances(const Repair *repair, const GArray *spans, GString *sql)
{
    for (guint i = 0; i < spans->len; i++)
        append_advance(repair_dialect(repair), &g_array_index(spans, IdSpan, i), sql);
}

static GArray *spans_of(const Repair *repair, const GPtrArray *groups)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(IdSpan));
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *changes = ((const StepGroup *)groups->pdata[g])->changes;
        for (guint i = 0; i < changes->len; i++)
            note_change(repair, changes->pdata[i], spans);
    }
    return spans;
}

void sequences_append_advances(const Repair *repair, const GPtrArray *groups, GString *sql)
{
    g_autoptr(GArray) spans = spans_of(repair, groups);
    append_advances(repair, spans, sql);
}

/* The mutex is needed because two connections that advance a sequence at once could set it back. */
gboolean sequences_advance_past(const Repair *repair, const GArray *spans, Connection *target,
                                GError **error)
{
    static GMutex lock;
    g_autoptr(GString) sql = g_string_new(NULL);
    append_advances(repair, spans, sql);
    if (sql->len == 0)
        return TRUE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return connection_run(target, &(Request){.sql = sql->str, .several = TRUE}, error) ||
           error_prefix(error, "cannot advance a sequence");
}

gboolean sequences_advance(const Repair *repair, const GPtrArray *groups, Connection *target,
                           GError **error)
{
    g_autoptr(GArray) spans = spans_of(repair, groups);
    return sequences_advance_past(repair, spans, target, error);
}

void sequences_append_advance_to(const Dialect *dialect, const Counter *counter, const char *goal,
                                 GString *sql)
{
    const Table *table = counter->table;
    gboolean is_descending = counter->increment < 0;
    g_autofree char *last = g_strdup_printf("(%s %c 1)", goal, is_descending ? '+' : '-');
    g_autofree char *increment = format_id(counter->increment);
    g_autofree char *sequence_name =
        counter->sequence ? literal_of_string(dialect, counter->sequence) : NULL;
    g_autofree char *relation =
        table ? dialect_expand(dialect, "relation", ABOUT_TABLE(table), NULL) : NULL;
    g_autofree char *table_literal = table ? literal_of_string(dialect, relation) : NULL;
    g_autofree char *schema = table ? literal_of_string(dialect, table->schema) : NULL;
    g_autofree char *name = table ? literal_of_string(dialect, table->name) : NULL;
    dialect_append(dialect, sql, "counter-advance", ABOUT_TABLE(table), "goal", goal, "lowest",
                   last, "highest", last, "increment", increment, "descending",
                   dialect_flag(is_descending), "sequence", counter->sequence, "sequence-name",
                   sequence_name, "table-literal", table_literal, "schema", schema, "name", name,
                   NULL);
    g_string_append(sql, ";\n");
}
