#include "db/load-limit.h"

#include "db/deadline.h"
#include "db/interrupt.h"
#include "sql/literal.h"

enum {
    FRESH_MICROSECONDS = 200000, /* for which a reading holds */
};

static const char USUAL_FIGURE[] = "Threads_running";

typedef struct {
    char *figure;
    char *sql;
    guint64 most;
} Limit;

typedef struct {
    LoadGate gate;
    GArray *limits;
    Server server; /* a copy of the watched one */

    GMutex lock; /* over what follows */
    Connection connection;
    gint64 read_at;    /* the latest try, on the monotonic clock */
    gint64 fails_from; /* the first of the latest tries, if they have failed; otherwise 0 */
    gboolean is_paused;
} LoadLimit;

gboolean load_limit_is_valid(const char *text)
{
    return g_regex_match_simple("^(\\w+ ?[=:] ?)?\\d{1,18}\\z", text, G_REGEX_RAW, 0);
}

static Limit parse_limit(const char *text, const Dialect *dialect)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "=:", 2);
    Limit limit = {.figure = g_strstrip(g_strdup(parts[1] ? parts[0] : USUAL_FIGURE)),
                   .most = g_ascii_strtoull(parts[parts[1] ? 1 : 0], NULL, 10)};
    g_autofree char *name = literal_of_string(dialect, limit.figure);
    limit.sql = dialect_expand(dialect, "load-figure", ABOUT_NOTHING, "name", name, NULL);
    return limit;
}

static void limit_clear(gpointer data)
{
    Limit *limit = data;
    g_free(limit->figure);
    g_free(limit->sql);
}

/* Sets `*excess` to a text about the first figure that is too high, or leaves it NULL. */
static gboolean read_load(LoadLimit *self, char **excess, GError **error)
{
    for (guint i = 0; i < self->limits->len; i++) {
        const Limit *limit = &g_array_index(self->limits, Limit, i);
        g_autoptr(Row) row = NULL;
        guint64 value = 0;
        if (!connection_open(&self->connection, error) ||
            !connection_query_row(&self->connection, limit->sql, &row, error))
            return FALSE;
        if (!row || !g_ascii_string_to_unsigned(row->cells[row->count - 1].data, 10, 0, G_MAXUINT64,
                                                &value, NULL)) {
            error_set(error, ERROR_USAGE, "--max-load names %s, but the %s has no such number",
                      limit->figure, server_name(&self->server));
            return error_set_hint(error, "use %s", USUAL_FIGURE);
        }
        if (value > limit->most && !*excess)
            *excess = g_strdup_printf("%s is %" G_GUINT64_FORMAT, limit->figure, value);
    }
    return TRUE;
}

/* A server that does not answer may be overloaded. If it stays so, the work goes on, and meets the
 * error itself. */
static gboolean is_overloaded(LoadLimit *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    g_autofree char *excess = NULL;
    g_autoptr(GError) error = NULL;
    gint64 now = g_get_monotonic_time();
    if (now - self->read_at < FRESH_MICROSECONDS)
        return self->is_paused;
    if (read_load(self, &excess, &error))
        self->fails_from = 0;
    else if (!self->fails_from)
        self->fails_from = now;
    if (error && now - self->fails_from < self->server.stall_seconds * (gint64)G_USEC_PER_SEC &&
        interrupt_check(NULL))
        excess = g_strdup_printf("its load cannot be read: %s", error->message);

    if (excess && !self->is_paused)
        g_message("pausing for the %s, where %s", server_name(&self->server), excess);
    else if (!excess && self->is_paused)
        g_info("going on, as the %s's load has dropped", server_name(&self->server));
    self->read_at = g_get_monotonic_time();
    return self->is_paused = excess != NULL;
}

static void wait_for_quiet(LoadGate *gate, const Server *server)
{
    while (interrupt_check_for(server, NULL) && deadline_check(NULL) &&
           is_overloaded((LoadLimit *)gate))
        g_usleep(FRESH_MICROSECONDS / 4);
}

gboolean load_limit_attach(Server *server, const GPtrArray *limits, GError **error)
{
    if (!server->dialect || !dialect_get(server->dialect, "load-figure"))
        return TRUE;
    LoadLimit *self = g_new(LoadLimit, 1);
    *self = (LoadLimit){.gate = {wait_for_quiet},
                        .limits = g_array_new(FALSE, FALSE, sizeof(Limit)),
                        .server = {.side = server->side,
                                   .endpoint = server->endpoint,
                                   .throttle = 100,
                                   .stall_seconds = server->stall_seconds},
                        .connection = {.server = &self->server, .manual_throttle = TRUE}};
    g_mutex_init(&self->lock);
    g_array_set_clear_func(self->limits, limit_clear);
    for (guint i = 0; i < limits->len; i++) {
        Limit limit = parse_limit(limits->pdata[i], server->dialect);
        g_array_append_val(self->limits, limit);
    }
    server->load_gate = &self->gate;
    g_autofree char *excess = NULL;
    return read_load(self, &excess, error);
}

void load_limit_detach(Server *server)
{
    LoadLimit *self = (LoadLimit *)g_steal_pointer(&server->load_gate);
    if (!self)
        return;
    connection_close(&self->connection);
    g_clear_pointer(&self->server.dialect, dialect_free);
    g_array_unref(self->limits);
    g_mutex_clear(&self->lock);
    g_free(self);
}
