#include "replica/source-writes.h"

#include "changelog/changelog.h"
#include "util/error.h"

enum {
    FILTER_BITS = 1 << 26,
    HASHES = 3,
    READ_MILLISECONDS = 50,
};

/* A fact is about one key. It is one of these, or the position of a column that was set. */
enum {
    FACT_FOLLOWED = -1,
    FACT_MOVED = -2, /* a row with the key was inserted or deleted */
};

typedef struct {
    guint32 bits[HASHES];
} Fact;

struct SourceWrites {
    Replica *replica;
    ChangeLog *log; /* NULL if it cannot be read */
    guint8 *filter;
    guint32 salt; /* so that the next round does not repeat a false answer */
};

/* The filter */

static Fact make_fact(const SourceWrites *writes, const TablePair *pair, Side side,
                      const Value *cells, int what)
{
    g_autoptr(GString) text = g_string_new(NULL);
    table_pair_identify(pair, side, cells, text);
    if (what >= 0)
        column_pair_identify(&pair->columns[what], side, &cells[what], text);
    g_string_append_printf(text, " %u %d %u", pair->id, what, writes->salt);

    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    guint32 digest[4];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)text->str, (gssize)text->len);
    g_checksum_get_digest(checksum, (guint8 *)digest, &size);
    Fact fact;
    for (guint i = 0; i < HASHES; i++)
        fact.bits[i] = digest[i] % FILTER_BITS;
    return fact;
}

static void add_fact(SourceWrites *writes, Fact fact)
{
    for (guint i = 0; i < HASHES; i++)
        writes->filter[fact.bits[i] / 8] |= (guint8)(1U << fact.bits[i] % 8);
}

static gboolean has_fact(const SourceWrites *writes, Fact fact)
{
    for (guint i = 0; i < HASHES; i++)
        if (!(writes->filter[fact.bits[i] / 8] & 1U << fact.bits[i] % 8))
            return FALSE;
    return TRUE;
}

/* Keys */

static Fact make_key_fact(const SourceWrites *writes, const Change *change, int what)
{
    Side side = change->row[SOURCE] ? SOURCE : TARGET;
    return make_fact(writes, change->pair, side, change->row[side]->cells, what);
}

void source_writes_follow(SourceWrites *writes, const Change *change)
{
    if (writes->log)
        add_fact(writes, make_key_fact(writes, change, FACT_FOLLOWED));
}

gboolean source_writes_explain(const SourceWrites *writes, const Change *change)
{
    const TablePair *pair = change->pair;
    if (change->kind != CHANGE_UPDATE)
        return has_fact(writes, make_key_fact(writes, change, FACT_MOVED));
    const Value *target = change->row[TARGET]->cells;
    for (guint i = pair->key_count; i < pair->column_count; i++)
        if (column_pair_is_compared(&pair->columns[i]) &&
            !table_pair_agrees_at(pair, i, change->row[SOURCE]->cells, target) &&
            has_fact(writes, make_fact(writes, pair, TARGET, target, (int)i)))
            return TRUE;
    return FALSE;
}

/* The log */

static gboolean is_followed(const SourceWrites *writes, const TablePair *pair, const Value *cells)
{
    return cells && has_fact(writes, make_fact(writes, pair, SOURCE, cells, FACT_FOLLOWED));
}

/* An update that takes a row into or out of a publication's filter is an insert or a delete for the
 * subscriber. */
static gboolean moves_row(const LogEvent *event)
{
    if (!event->before || !event->after || event->pair->scope[SOURCE])
        return TRUE;
    for (guint i = 0; i < event->pair->key_count; i++)
        if (!value_identical(&event->before[i], &event->after[i]))
            return TRUE;
    return FALSE;
}

static void note_row(SourceWrites *writes, const LogEvent *event)
{
    const TablePair *pair = event->pair;
    if (moves_row(event) && is_followed(writes, pair, event->before))
        add_fact(writes, make_fact(writes, pair, SOURCE, event->before, FACT_MOVED));
    if (!is_followed(writes, pair, event->after))
        return;
    if (moves_row(event))
        add_fact(writes, make_fact(writes, pair, SOURCE, event->after, FACT_MOVED));
    for (guint i = pair->key_count; i < pair->column_count; i++)
        if (column_pair_is_compared(&pair->columns[i]) && event->after[i].type != VALUE_ABSENT &&
            !(event->before && value_identical(&event->before[i], &event->after[i])))
            add_fact(writes, make_fact(writes, pair, SOURCE, event->after, (int)i));
}

/* A statement may write to any table, so it causes a rescan of them all. */
static gboolean note_event(const LogEvent *event, gpointer data, G_GNUC_UNUSED GError **error)
{
    SourceWrites *writes = data;
    if (event->kind == LOG_EVENT_ROW)
        note_row(writes, event);
    else if (event->kind == LOG_EVENT_RESCAN && !event->pair)
        replica_note_statements(writes->replica);
    return TRUE;
}

static void do_without_log(SourceWrites *writes, const char *reason)
{
    g_info("going by reads alone, as the source's change log cannot be read: %s", reason);
    g_clear_pointer(&writes->log, changelog_close);
}

/* The jobs of several targets open their logs in turn, so that each counts those of the others. */
static ChangeLog *open_log(Connection *source, const GPtrArray *pairs, char **lack, GError **error)
{
    static GMutex opening;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&opening);
    gboolean is_crowded = FALSE;
    if (!connection_open(source, error) ||
        !connection_query_flag(source, "primary-log-is-crowded", &is_crowded, error))
        return NULL;
    *lack = is_crowded ? g_strdup("another reader could keep a replica out") : NULL;
    return is_crowded ? NULL : changelog_open(source->server, pairs, lack, error);
}

SourceWrites *source_writes_open(Replica *replica, const GPtrArray *pairs, GError **error)
{
    g_autoptr(SourceWrites) writes = g_new(SourceWrites, 1);
    g_autoptr(GError) failure = NULL;
    g_autofree char *lack = NULL;
    Connection *source = &replica_connections(replica)->side[SOURCE];
    *writes = (SourceWrites){replica, open_log(source, pairs, &lack, &failure),
                             g_malloc0(FILTER_BITS / 8), g_random_int()};
    if (error_is(failure, ERROR_INTERRUPTED)) {
        error_move(error, &failure);
        return NULL;
    }
    if (!writes->log)
        do_without_log(writes, failure ? failure->message : lack);
    return g_steal_pointer(&writes);
}

void source_writes_free(SourceWrites *writes)
{
    changelog_close(writes->log);
    g_free(writes->filter);
    g_free(writes);
}

gboolean source_writes_update(SourceWrites *writes, GError **error)
{
    g_autoptr(GError) failure = NULL;
    gboolean is_read = writes->log && changelog_mark_end(writes->log, &failure);
    while (is_read && !changelog_has_passed_mark(writes->log))
        is_read = changelog_read(writes->log, READ_MILLISECONDS, note_event, writes, &failure);
    if (error_is(failure, ERROR_INTERRUPTED))
        return error_move(error, &failure);
    if (failure)
        do_without_log(writes, failure->message);
    return TRUE;
}
