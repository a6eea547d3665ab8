#include "run/password.h"

#include "db/interrupt.h"
#include "util/error.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

enum {
    POLL_MILLISECONDS = 100,
    LONGEST_PASSWORD = 16 << 10 /* some services take a token for a password */
};

/* This is called repeatedly while waiting, because a shell turns the terminal's echo back on when
 * it suspends the process. */
static void disable_echo(int descriptor, int when)
{
    struct termios mode;
    if (tcgetattr(descriptor, &mode) != 0 || !(mode.c_lflag & ECHO))
        return;
    mode.c_lflag &= ~(tcflag_t)ECHO;
    tcsetattr(descriptor, when, &mode);
}

/* Polls for input, because signals are handled on another thread and would not interrupt read(). */
static gboolean read_line(int descriptor, GString *line, GError **error)
{
    while (line->len < LONGEST_PASSWORD) {
        char c = 0;
        if (!interrupt_check(error))
            return FALSE;
        disable_echo(descriptor, TCSANOW);
        if (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, POLL_MILLISECONDS) <= 0)
            continue;
        ssize_t count = read(descriptor, &c, 1);
        if (count < 0 && errno == EAGAIN)
            continue;
        if (count < 0)
            return error_set(error, ERROR_FILE, "%s", g_strerror(errno));
        if (count == 0 && line->len == 0)
            return error_set(error, ERROR_USAGE, "the input has ended");
        if (count == 0 || c == '\n') {
            g_string_truncate(line, line->len - (g_str_has_suffix(line->str, "\r") ? 1 : 0));
            return TRUE;
        }
        g_string_append_c(line, c);
    }
    return error_set(error, ERROR_USAGE, "it is too long");
}

static gboolean ask(const char *prompt, GString *answer, GError **error)
{
    struct termios original_mode;
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK);
    int input = terminal >= 0 ? terminal : STDIN_FILENO;
    int output = terminal >= 0 ? terminal : STDERR_FILENO;
    if (tcgetattr(input, &original_mode) != 0)
        return read_line(input, answer, error);
    disable_echo(input, TCSAFLUSH);
    dprintf(output, "%s", prompt);
    gboolean answered = read_line(input, answer, error);
    tcsetattr(input, TCSANOW, &original_mode);
    dprintf(output, "\n");
    if (terminal >= 0)
        close(terminal);
    return answered;
}

gboolean password_ask(Endpoint *first, Side side, GError **error)
{
    for (Endpoint *endpoint = first; endpoint; endpoint = endpoint->next_source) {
        if (!endpoint_lacks_password(endpoint))
            continue;
        g_autoptr(GString) prompt = g_string_new(NULL);
        g_autoptr(GString) password = g_string_new(NULL);
        g_string_printf(prompt, "Password for the %s, ", side_name(side));
        text_append_printable(prompt, endpoint->label, strlen(endpoint->label));
        if (!ask(g_string_append(prompt, ": ")->str, password, error))
            return error_prefix(error, "cannot read the %s's password", side_name(side));
        if (password->len > 0)
            endpoint_set_password(endpoint, password->str);
    }
    return TRUE;
}

gboolean password_ask_all(Endpoint *const endpoints[SIDES], GError **error)
{
    return password_ask(endpoints[SOURCE], SOURCE, error) &&
           password_ask(endpoints[TARGET], TARGET, error);
}
