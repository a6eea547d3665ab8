/* Reports each table's changes, error and verdict. */
#include "run/state.h"

#include "db/interrupt.h"
#include "model/error.h"
#include "report/message.h"

enum {
    BUFFERED_BYTES = 64 << 10
};

static gboolean report_changes(const Run *run, const TablePair *pair, GString *text, FILE *stream,
                               GError **error)
{
    g_autoptr(SpoolReader) reader = spool_reader_new(run->spool, pair, SPOOL_ALL_KINDS, error);
    for (;;) {
        g_autoptr(Change) change = NULL;
        if (!reader || !spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change || !interrupt_check(NULL))
            return TRUE;
        run->settings->format->change(change, text);
        if (text->len > BUFFERED_BYTES && !report_flush(text, stream, error))
            return FALSE;
    }
}

gboolean run_report(const Run *run, GError **error)
{
    const Settings *settings = run->settings;
    FILE *stream = settings->command == COMMAND_PLAN && !settings->script_path ? stderr : stdout;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < run->outcomes->len; i++) {
        const Outcome *outcome = run->outcomes->pdata[i];
        for (guint e = 0; e < outcome->errors->len; e++)
            if (!error_is(outcome->errors->pdata[e], ERROR_INTERRUPTED)) /* said once, at the end */
                message_show_error(outcome->errors->pdata[e]);
        if (settings->verbosity < 0)
            continue;
        if (outcome->compared && !settings->summary_only && tally_total(&outcome->tally) > 0 &&
            !report_changes(run, outcome->pair, text, stream, error))
            return FALSE;
        settings->format->table(outcome, text);
        if (!report_flush(text, stream, error))
            return FALSE;
    }
    return interrupt_check(error);
}
