/* The program's entry point. It sets up what belongs to the whole process (signals, messages and
 * the progress line), runs the command, and prints the error that ended it, if any. */
#include "cli/parse.h"
#include "cli/process-title.h"
#include "cli/signals.h"
#include "config.h"
#include "fleet/fleet.h"
#include "report/message.h"
#include "report/progress-line.h"
#include "run/run.h"
#include "sql/dialect.h"
#include "state/scratch.h"
#include "util/error.h"
#include "watch/watch.h"

#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

/* These are static, for exit_for_bad_template(). */
static Arguments arguments;
static RunSummary summary;

static Status print(const char *text, GError **error)
{
    g_autoptr(GString) pending = g_string_new(text);
    return report_flush(pending, stdout, error) ? STATUS_EQUAL : STATUS_TROUBLE;
}

/* A mistake in a file of --templates may show only when the template is expanded, where no error
 * can be returned. The servers roll back any open transaction, as they would after a kill. */
static void exit_for_bad_template(const GError *error)
{
    static GMutex first; /* only one thread prints the error */
    g_mutex_lock(&first);
    run_report_end(&arguments.settings, &summary, STATUS_TROUBLE, error);
    _exit(STATUS_TROUBLE);
}

static Status dispatch(int count, char **words, GError **error)
{
    if (!parse_command_line(count, words, &arguments, error))
        return STATUS_TROUBLE;
    if (arguments.wants_help) {
        g_autofree char *usage = parse_describe_usage();
        return print(usage, error);
    }
    if (arguments.wants_version) {
        g_autofree char *drivers = run_list_drivers();
        g_autofree char *version = g_strdup_printf(PACKAGE_STRING "\ndrivers: %s\n", drivers);
        return print(version, error);
    }

    message_configure(arguments.settings.verbosity, arguments.settings.color);
    scratch_start_library();
    run_start_clock(&arguments.settings);
    dialect_on_fault(exit_for_bad_template);
    gboolean is_watch = arguments.settings.command == COMMAND_WATCH;
    signals_watch(is_watch);
    if (arguments.settings.verbosity >= 0)
        progress_line_start();
    Status status = (is_watch ? watch_command
                     : fleet_is_wanted(&arguments.settings)
                         ? fleet_run
                         : run_command)(&arguments.settings, &summary, error);
    progress_line_stop();
    return status;
}

int main(int count, char **words)
{
#ifdef M_MMAP_THRESHOLD
    /* By default glibc raises these thresholds as the program runs, and each thread then keeps its
     * largest buffers for good. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
    g_auto(GStrv) originals = process_title_conceal(words);
    signals_ignore_failed_writes();
    g_autoptr(GError) error = NULL;
    run_summary_init(&summary);
    arguments_init(&arguments);
    Status status = dispatch(count, originals, &error);
    if (error || !(arguments.wants_help || arguments.wants_version))
        status = run_report_end(&arguments.settings, &summary, status, error);
    run_summary_release(&summary);
    arguments_release(&arguments);
    return (int)status;
}
