#include "repair/script.h"

#include "config.h"
#include "model/text.h"
#include "sql/statement.h"

#include <string.h>

typedef struct {
    const Dialect *dialect;
    Output *output;
} Script;

/* Whatever a name holds, the comment stays one line. */
G_GNUC_PRINTF(2, 3) static void append_comment(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    text_append_printable(g_string_append(out, *text ? "-- " : "--"), text, strlen(text));
    g_string_append_c(out, '\n');
}

static void describe_table(const Outcome *outcome, GString *out)
{
    const Tally *tally = &outcome->tally;
    Verdict verdict = outcome_verdict(outcome);
    if (verdict == VERDICT_FAILED || verdict == VERDICT_MISSING) {
        append_comment(out, "  %s: NOT REPAIRED, as %s", outcome->name,
                       outcome->missing ? "the target lacks it" : "it failed");
        return;
    }
    if (verdict == VERDICT_EQUAL)
        return;
    g_autofree char *changes = tally_describe(tally);
    append_comment(out, "  %s: %s%s", outcome->pair->side[TARGET]->label, changes,
                   tally->partial ? "; only the first, as --limit was reached" : "");
}

static gboolean write_header(const Script *script, const ScriptOptions *options, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) tables = g_string_new(NULL);
    for (guint i = 0; i < options->outcomes->len; i++)
        describe_table(options->outcomes->pdata[i], tables);

    append_comment(text, "A repair script from tablemend %s, to make the target equal the source.",
                   PACKAGE_VERSION);
    FOR_EACH_SIDE (side)
        append_comment(text, "  %s: %s", side_name(side), options->servers[side].endpoint->label);
    append_comment(text, "%s", "");
    append_comment(text, "%s", tables->len > 0 ? "Changes:" : "The tables are equal: no changes.");
    g_string_append(text, tables->str);
    append_comment(text, "%s", "");
    append_comment(text, "Run it on the target with: %s",
                   dialect_get(script->dialect, "script-client"));
    append_comment(text, "If a row has changed since, the script stops with an error that says");
    append_comment(text, "\"stale\" and rolls back its open chunk. Run tablemend plan again then.");
    dialect_append(script->dialect, g_string_append_c(text, '\n'), "script-start", ABOUT_NOTHING,
                   NULL);
    return output_write(script->output, g_string_append_c(text, '\n'), error);
}

static gboolean write_statement(const Statement *statement, gpointer data, GError **error)
{
    static const char *const templates[] = {
        [STATEMENT_GUARDED] = "script-guarded",
        [STATEMENT_INSERT] = "script-statement",
        [STATEMENT_COUNT] = "script-count",
    };
    const Script *script = data;
    g_autofree char *rows = g_strdup_printf("%" G_GUINT64_FORMAT, statement->rows);
    g_autoptr(GString) text = g_string_sized_new(statement->sql->len + 128);
    dialect_append(script->dialect, text, templates[statement->kind], ABOUT_NOTHING, "statement",
                   statement->sql->str, "rows", rows, NULL);
    return output_write(script->output, g_string_append_c(text, '\n'), error);
}

static gboolean write_template(const Script *script, const char *before, const char *template,
                               GError **error)
{
    g_autoptr(GString) text = g_string_new(before);
    dialect_append(script->dialect, text, template, ABOUT_NOTHING, NULL);
    return output_write(script->output, g_string_append(text, ";\n"), error);
}

/* A client runs the last statement of a truncated script, so all of them are inside transactions.
 */
static gboolean write_chunk(Script *script, const GPtrArray *chunk, GError **error)
{
    g_autoptr(StatementWriter) writer =
        statement_writer_new(script->dialect, G_MAXUINT, write_statement, script);
    return write_template(script, "\n", "begin", error) &&
           statement_writer_add_groups(writer, chunk, error) &&
           write_template(script, "", "commit", error);
}

gboolean script_write(Plan *plan, const ScriptOptions *options, Output *output, GError **error)
{
    Script script = {options->servers[TARGET].dialect, output};
    if (!write_header(&script, options, error))
        return FALSE;
    for (;;) {
        g_autoptr(GPtrArray) chunk = NULL;
        if (!plan_next_chunk(plan, options->chunk_rows, &chunk, error))
            return FALSE;
        if (!chunk)
            return TRUE;
        if (!write_chunk(&script, chunk, error))
            return FALSE;
    }
}
