#include "compare/key-history.h"

#include "samples.h"

#include <string.h>

enum {
    TICK = 100000, /* the microseconds between two readings */
    DELAY = 12 * TICK
};

/* A side is a string with its version at each reading, of which the last one goes on for ever. A
 * version is a digit or a letter, and a dot is the absence of the row. */
typedef struct {
    const char *label;
    const char *source, *target;
    const char *outcome; /* and the reading that gives it, counted from 0 */
    gboolean is_scanned; /* the first versions are what a scan found, and not a reading */
    gboolean is_keyless;
    const char *tolerance;
} Case;

static void set_version(KeyReading *reading, Side side, const char *versions, gsize place,
                        char text[4], Value cells[2])
{
    char version = versions[MIN(place, strlen(versions) - 1)];
    int length = g_snprintf(text, 4, "%d", version);
    cells[0] = (Value)INTEGER("1");
    cells[1] = (Value){VALUE_INTEGER, (gsize)length, text};
    reading->held[side] = version != '.';
    reading->rows[side] = version != '.' ? cells : NULL;
}

static char *run_case(const Case *sample)
{
    static const char *const names[] = {"equal", "different", "in flight", "unsettled"};
    g_autoptr(Table) table = table_new(NULL, "t");
    Looseness looseness = {.tolerance = sample->tolerance, .time_digits = -1};
    ColumnPair columns[] = {sample_pair(table, "smallint", "smallint", FALSE),
                            sample_pair(table, "smallint", "smallint", FALSE)};
    columns[1].role = ROLE_COMPARED;
    columns[1].looseness = sample->tolerance ? &looseness : NULL;
    TablePair pair = {
        .columns = columns, .column_count = 2, .key_count = 1, .keyless = sample->is_keyless};
    g_autoptr(GString) history = g_string_new(NULL);
    for (guint place = 0; place < 100; place++) {
        char texts[SIDES][4];
        Value cells[SIDES][2];
        KeyOutcome outcome = KEY_EQUAL;
        gint64 now = (gint64)place * TICK;
        KeyReading reading = {.pair = &pair, .began = now, .ended = now};
        set_version(&reading, SOURCE, sample->source, place, texts[SOURCE], cells[SOURCE]);
        set_version(&reading, TARGET, sample->target, place, texts[TARGET], cells[TARGET]);
        if (place == 0 && sample->is_scanned)
            key_history_start(history, &reading);
        else if (key_history_add(history, &reading, DELAY, &outcome))
            return g_strdup_printf("%s at %u", names[outcome], place);
    }
    return NULL;
}

#define COUNTER "abcdefghijklmnopqrstuvwxyz"

static void test_outcomes(void)
{
    static const Case cases[] = {
        {"equal at once", "a", "a", .outcome = "equal at 0"},
        {"late", "a", "00000000000a", .outcome = "equal at 11"},
        {"just in time", "a", "000000000000a", .outcome = "equal at 12"},
        {"lasting", "a", "0", .outcome = "different at 12"},
        {"missing", "a", ".", .outcome = "different at 12"},
        {"surplus", ".", "a", .outcome = "different at 12"},
        {"a change restarts the wait", "aaab", "0", .outcome = "different at 15"},
        {"the last change is dropped", "aab", "0000a", .outcome = "different at 14"},
        {"followed", COUNTER, "012abcdefgh", .outcome = "in flight at 4"},
        {"followed at the limit", COUNTER, "000000000000" COUNTER, .outcome = "in flight at 13"},
        {"followed too late", COUNTER, "0000000000000" COUNTER, .outcome = "unsettled at 15"},
        {"stuck on an unknown version", COUNTER, "0", .outcome = "unsettled at 15"},
        {"stuck on a known version", COUNTER, "00000000a", .outcome = "unsettled at 15"},
        {"wrong versions", COUNTER, "ABCDEFGHIJKLMNOPQRST", .outcome = "unsettled at 15"},
        {"ahead of the source", COUNTER, "cdefghijklmnopqrstuv", .outcome = "unsettled at 15"},
        {"faster than the reads", COUNTER, "ABCDEbFGHIJKLMNOPQRS", .outcome = "in flight at 15"},
        {"one match, then wrong", COUNTER, "00000aX", .outcome = "unsettled at 15"},
        {"deleted and inserted again", "a.b.c.d", "00a.b.c", .outcome = "equal at 3"},
        {"stuck while the source comes and goes", "a.b.c.d.e.f.g.h.i.j.k", ".",
         .outcome = "unsettled at 16", .is_scanned = TRUE},
        {"the source goes back", "ba", "a", .outcome = "equal at 11", .is_scanned = TRUE},
        {"arrived since the scan", "b", "ab", .outcome = "equal at 1", .is_scanned = TRUE},
        {"a keyless row passes through", "aa.", "....a.", .outcome = "equal at 5",
         .is_scanned = TRUE, .is_keyless = TRUE},
        {"a keyless row is replaced unseen", "aa.", ".", .outcome = "unsettled at 14",
         .is_scanned = TRUE, .is_keyless = TRUE},
        {"followed within the tolerance", "aeimquy", "00bfjn", .outcome = "in flight at 3",
         .tolerance = "1"},
        {"followed outside the tolerance", "aeimquyaeimquyaeimquy", "00cgkoswcgkoswcgkosw",
         .outcome = "unsettled at 15", .tolerance = "1"},
    };
    FOR_EACH (sample, cases) {
        g_autofree char *outcome = run_case(sample);
        expect_text(sample->label, outcome, sample->outcome);
    }
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    g_test_add_func("/key-history/outcomes", test_outcomes);
    return g_test_run();
}
