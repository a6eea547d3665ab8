#include "compare/key-history.h"

#include "util/buffer.h"

#include <string.h>
#include <xxhash.h>

enum {
    BUSY_INTERVAL = 10000,  /* between reads of a row that has just changed */
    QUIET_INTERVAL = 50000, /* the least between reads of a row that was never seen to change */
    READS_PER_DELAY = 8,
    FEWEST_READS = 8, /* before a key is given up, however slow the reads are */
    MANY_MOVES = 4,

    /* How long the source must stay on a version that the target has had all along. */
    RETURN_MICROSECONDS = G_USEC_PER_SEC,

    LOOSE_VALUE_BYTES = 256,
    VERSIONS_BYTES = 12 << 10,
};

/* A history is this, followed by the source's recent versions, oldest first. */
typedef struct {
    gboolean is_known[SIDES];
    guint64 latest[SIDES]; /* the digest of the version that each side had last */
    gint64 since[SIDES];   /* when that version was first read */
    gboolean is_busy;      /* the source has changed between two readings */

    gboolean awaits_target; /* the target has not changed since a scan found it to differ */
    gboolean must_arrive;   /* the scan found a row of a keyless table to be missing */

    /* These begin anew after each outcome. */
    gint64 began;
    guint reads;
    guint moves;        /* how often the target has changed */
    guint matches;      /* how many of its versions were the source's */
    guint64 last_match; /* the digest of the latest of those */
} Summary;

/* Versions */

/* Values that are compared exactly go into a digest that is the same on both sides. Those that
 * --tolerance or a similar option applies to cannot, so they follow this header as a packed row. */
typedef struct {
    guint64 digest;
    gint64 seen; /* when the source was last read to have it */
    gsize loose_size;
} Version;

static gboolean is_loose(const ColumnPair *column)
{
    return column_pair_is_checked(column) && column->looseness;
}

static gboolean has_compared_values(const KeyReading *reading, Side side)
{
    return reading->rows[side] && !reading->pair->keyless;
}

/* A long value goes into the digest in any case, which may only leave a key unsettled. */
static Version describe_version(const KeyReading *reading, Side side, GString *loose)
{
    const TablePair *pair = reading->pair;
    g_autoptr(Buffer) exact = buffer_take();
    for (guint i = pair->key_count; has_compared_values(reading, side) && i < pair->column_count;
         i++) {
        const ColumnPair *column = &pair->columns[i];
        const Value *value = &reading->rows[side][i];
        gboolean is_kept = is_loose(column) && value->length <= LOOSE_VALUE_BYTES;
        if (is_loose(column))
            row_pack(loose, is_kept ? value : &VALUE_OF_ABSENT, 1);
        if (column_pair_is_checked(column) && !is_kept)
            column_pair_identify(column, side, value, exact);
    }
    return (Version){XXH3_64bits_withSeed(exact->str, exact->len, reading->held[side]),
                     reading->ended, loose->len};
}

static guint64 digest_whole(const Version *version, const char *loose)
{
    return XXH3_64bits_withSeed(loose, version->loose_size, version->digest);
}

static gboolean loose_values_match(const KeyReading *reading, const char *packed)
{
    const TablePair *pair = reading->pair;
    for (guint i = pair->key_count; has_compared_values(reading, TARGET) && i < pair->column_count;
         i++) {
        Value value;
        const Value *shown = &reading->rows[TARGET][i];
        if (!is_loose(&pair->columns[i]))
            continue;
        row_view(packed, &value, 1);
        packed += row_measure(packed, G_MAXSSIZE, 1);
        if (value.type == VALUE_ABSENT ? shown->length <= LOOSE_VALUE_BYTES
                                       : !column_pair_equal(&pair->columns[i], &value, shown))
            return FALSE;
    }
    return TRUE;
}

/* Reads the version at `offset`, and returns the offset of the next. */
static gsize read_version(const GString *history, gsize offset, Version *version)
{
    memcpy(version, history->str + offset, sizeof *version);
    return offset + sizeof *version + version->loose_size;
}

static void forget_versions(GString *history, gint64 before)
{
    gsize end = sizeof(Summary);
    while (end < history->len) {
        Version version;
        gsize next = read_version(history, end, &version);
        if (version.seen >= before)
            break;
        end = next;
    }
    g_string_erase(history, sizeof(Summary), (gssize)(end - sizeof(Summary)));
}

/* A full history keeps its older versions, because the target will show those first. */
static void remember_version(GString *history, const Version *version, const GString *loose)
{
    Version last = {0};
    gsize start = history->len;
    for (gsize offset = sizeof(Summary); offset < history->len;)
        offset = read_version(history, start = offset, &last);
    if (start < history->len && digest_whole(&last, history->str + start + sizeof last) ==
                                    digest_whole(version, loose->str))
        g_string_truncate(history, start);
    else if (history->len >= VERSIONS_BYTES)
        return;
    g_string_append_len(history, (const char *)version, sizeof *version);
    g_string_append_len(history, loose->str, (gssize)loose->len);
}

static gboolean source_has_had(const GString *history, const KeyReading *reading,
                               const Version *shown)
{
    for (gsize offset = sizeof(Summary); offset < history->len;) {
        Version version;
        const char *loose = history->str + offset + sizeof version;
        offset = read_version(history, offset, &version);
        if (version.digest == shown->digest && loose_values_match(reading, loose))
            return TRUE;
    }
    return FALSE;
}

/* The summary */

static Summary load_summary(const GString *history)
{
    Summary summary = {0};
    memcpy(&summary, history->str, MIN(history->len, sizeof summary));
    return summary;
}

static void store_summary(GString *history, const Summary *summary)
{
    g_string_overwrite_len(history, 0, (const char *)summary, sizeof *summary);
}

/* Returns whether the side has changed since it was last read. */
static gboolean note_version(Summary *summary, Side side, const Version *version,
                             const GString *loose)
{
    guint64 digest = digest_whole(version, loose->str);
    gboolean has_changed = summary->is_known[side] && summary->latest[side] != digest;
    if (has_changed || !summary->is_known[side])
        summary->since[side] = version->seen;
    summary->is_known[side] = TRUE;
    summary->latest[side] = digest;
    return has_changed;
}

/* The source's version is left out, as it may have changed and changed back since the scan. */
void key_history_start(GString *history, const KeyReading *scanned)
{
    g_autoptr(Buffer) loose = buffer_take();
    Summary summary = {
        .awaits_target = TRUE,
        .must_arrive = scanned->pair->keyless && scanned->held[SOURCE] > scanned->held[TARGET],
    };
    Version version = describe_version(scanned, TARGET, loose);
    note_version(&summary, TARGET, &version, loose);
    store_summary(history, &summary);
}

/* Returns whether the target shows a version that the source has had within the delay. */
static gboolean note_target(Summary *summary, const GString *history, const KeyReading *reading)
{
    g_autoptr(Buffer) loose = buffer_take();
    Version version = describe_version(reading, TARGET, loose);
    if (note_version(summary, TARGET, &version, loose)) {
        summary->awaits_target = FALSE;
        summary->moves++;
    }
    if (!source_has_had(history, reading, &version))
        return FALSE;
    if (summary->matches == 0 || summary->last_match != summary->latest[TARGET])
        summary->matches++;
    summary->last_match = summary->latest[TARGET];
    return TRUE;
}

/* Returns whether the source has changed. */
static gboolean note_source(Summary *summary, GString *history, const KeyReading *reading)
{
    g_autoptr(Buffer) loose = buffer_take();
    Version version = describe_version(reading, SOURCE, loose);
    gboolean has_changed = note_version(summary, SOURCE, &version, loose);
    summary->is_busy |= has_changed;
    remember_version(history, &version, loose);
    return has_changed;
}

/* Deciding */

static gboolean differs(const KeyReading *reading)
{
    if (reading->held[SOURCE] != reading->held[TARGET])
        return TRUE;
    return has_compared_values(reading, SOURCE) &&
           table_pair_check_differs(reading->pair, reading->rows[SOURCE], reading->rows[TARGET]);
}

/* If the sides have become equal without any change to the target, that may be chance, so the
 * source must stay as it is for a while. In a keyless table the source may instead have updated the
 * missing row, whose new version has another key that nobody is reading. */
static gboolean decide_still(const Summary *summary, const KeyReading *reading, gint64 delay,
                             KeyOutcome *outcome)
{
    gint64 time_unchanged = reading->began - summary->since[SOURCE];
    if (differs(reading)) {
        *outcome = KEY_DIFFERENT;
        return time_unchanged >= delay;
    }
    if (summary->awaits_target && summary->must_arrive) {
        *outcome = KEY_UNSETTLED;
        return time_unchanged >= delay;
    }
    *outcome = KEY_EQUAL;
    return !summary->awaits_target || time_unchanged >= MIN(delay, RETURN_MICROSECONDS);
}

/* One match is not enough at first, since the target may get stuck on that very version. A row
 * that changes faster than it is read gives few matches, so in the end one will do if the target
 * has kept moving. The end comes a little after the delay, by when a healthy target shows the first
 * versions that were read. */
static gboolean decide_busy(const Summary *summary, const KeyReading *reading, gboolean is_match,
                            gint64 delay, KeyOutcome *outcome)
{
    *outcome = KEY_IN_FLIGHT;
    if (is_match && summary->matches > 1)
        return TRUE;
    gboolean is_moving = summary->moves > 0 && reading->began - summary->since[TARGET] <= delay;
    if (!is_moving || summary->matches == 0 || (!is_match && summary->moves < MANY_MOVES))
        *outcome = KEY_UNSETTLED;
    return summary->reads >= FEWEST_READS && reading->began - summary->began >= delay + delay / 4;
}

/* A row counts as busy only when its source has just changed. If the writes stop, it therefore gets
 * one of the exact outcomes, and a last change that never arrives is found. */
gboolean key_history_add(GString *history, const KeyReading *reading, gint64 delay,
                         KeyOutcome *outcome)
{
    Summary summary = load_summary(history);
    if (summary.reads++ == 0)
        summary.began = reading->ended;
    store_summary(history, &summary);
    forget_versions(history, reading->began - delay);
    gboolean is_match = note_target(&summary, history, reading);
    gboolean has_source_changed = note_source(&summary, history, reading);
    gboolean is_decided =
        decide_still(&summary, reading, delay, outcome) ||
        (has_source_changed && decide_busy(&summary, reading, is_match, delay, outcome));
    if (is_decided)
        summary.reads = summary.moves = summary.matches = 0;
    store_summary(history, &summary);
    return is_decided;
}

/* The longer a row holds still, the less often it is read. */
gint64 key_history_next_read(const GString *history, gint64 now, gint64 delay)
{
    Summary summary = load_summary(history);
    gint64 time_unchanged = now - summary.since[SOURCE];
    gint64 interval = summary.is_busy ? time_unchanged / 4 : MAX(time_unchanged, QUIET_INTERVAL);
    interval = MIN(interval, MIN(delay / READS_PER_DELAY, delay - time_unchanged));
    return now + MAX(interval, BUSY_INTERVAL);
}
