#include "report/message.h"

#include "report/progress-line.h"
#include "util/error.h"
#include "util/secret.h"

enum {
    REPEAT_SECONDS = 600,
    MOST_REMEMBERED = 10000
};

static GMutex recent_lock; /* protects the next two */
static GHashTable *recent; /* the messages printed since `recent_since`; NULL to print repeats */
static gint64 recent_since;

static _Thread_local const char *subject;

static int verbosity_level;
static ColorChoice chosen_color;

static void show_line(const char *kind, Style style, const char *text, gboolean names_subject)
{
    if (!text)
        return;
    g_autofree char *whole =
        names_subject && subject ? g_strconcat(subject, ": ", text, NULL) : NULL;
    g_autofree char *concealed = secret_conceal(whole ? whole : text);
    g_autoptr(GString) line = g_string_new("tablemend: ");
    Terminal terminal = terminal_of(stderr, chosen_color);
    terminal_append(&terminal, style, kind, line);
    terminal_append(&terminal, STYLE_PLAIN, concealed, g_string_append(line, ": "));
    progress_line_print(g_string_append_c(line, '\n'));
}

static void show(const char *kind, Style style, const char *text)
{
    show_line(kind, style, text, TRUE);
}

void message_set_subject(const char *text)
{
    subject = text;
}

void message_drop_repeats(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recent_lock);
    recent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static gboolean is_repeat(const char *text)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recent_lock);
    gint64 now = g_get_monotonic_time() / G_USEC_PER_SEC;
    if (!recent)
        return FALSE;
    if (now - recent_since > REPEAT_SECONDS || g_hash_table_size(recent) >= MOST_REMEMBERED) {
        g_hash_table_remove_all(recent);
        recent_since = now;
    }
    return !g_hash_table_add(recent, g_strdup(text));
}

static void show_logged(G_GNUC_UNUSED const char *domain, GLogLevelFlags level, const char *text,
                        G_GNUC_UNUSED gpointer data)
{
    if ((level & (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE)) && is_repeat(text))
        return;
    if (level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL))
        show("internal error", STYLE_RED, text);
    else if (level & G_LOG_LEVEL_WARNING)
        show("warning", STYLE_YELLOW, text);
    else if ((level & G_LOG_LEVEL_MESSAGE) && verbosity_level >= 0)
        show("note", STYLE_BOLD, text);
    else if ((level & G_LOG_LEVEL_INFO) && verbosity_level >= 1)
        show("info", STYLE_FAINT, text);
    else if ((level & G_LOG_LEVEL_DEBUG) && verbosity_level >= 2)
        show("query", STYLE_FAINT, text);
}

void message_configure(int verbosity, ColorChoice color)
{
    verbosity_level = verbosity;
    chosen_color = color;
    g_log_set_default_handler(show_logged, NULL);
}

void message_show_error(const GError *error)
{
    show("error", STYLE_RED, error->message);
    show_line("detail", STYLE_BOLD, error_detail(error), FALSE);
    show_line("hint", STYLE_BOLD, error_hint(error), FALSE);
}

void message_show_reason(const char *verdict, const char *table, const char *reason)
{
    g_autofree char *text = g_strconcat(table, ": ", reason, NULL);
    show(verdict, STYLE_YELLOW, text);
}
