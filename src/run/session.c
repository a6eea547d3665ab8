#include "run/session.h"

#include "db/endpoint-parse.h"
#include "db/load-limit.h"
#include "db/pooler-capacity.h"
#include "db/shards.h"
#include "model/progress.h"
#include "run/csv-tables.h"
#include "run/part.h"
#include "sql/template-loader.h"
#include "util/error.h"
#include "util/file.h"

/* Tells the endpoints what the run will do to them, and refuses to repair one that is only read. */
static gboolean note_writes(const Settings *settings, Endpoint *const endpoints[SIDES],
                            GError **error)
{
    gboolean repairs = settings->command == COMMAND_PLAN || settings->command == COMMAND_APPLY;
    gboolean is_one_file = file_is_same(endpoints[SOURCE]->address, endpoints[TARGET]->address);
    FOR_EACH_SIDE (side) {
        Endpoint *endpoint = endpoints[side];
        gboolean is_repaired = repairs && (side == TARGET || settings->is_two_way);
        endpoint->is_written = settings->command == COMMAND_APPLY && (is_repaired || is_one_file);
        if (is_repaired && endpoint->is_read_only) {
            error_set(error, ERROR_USAGE, "cannot repair the %s, %s: such files are only read",
                      side_name(side), endpoint->label);
            return error_set_hint(error, "compare with diff, or make the file the source of a "
                                         "one-way repair");
        }
    }
    return TRUE;
}

static Server server_for(const Settings *settings, Side side, const Endpoint *endpoint)
{
    return (Server){.side = side,
                    .endpoint = endpoint,
                    .throttle = settings->throttle,
                    .stall_seconds = settings->stall_seconds};
}

/* Chains the other sources to the first. Like the target, a DSN inherits from the first source. */
static gboolean read_other_sources(Session *session, GError **error)
{
    const Settings *settings = session->settings;
    Endpoint *endpoint = session->endpoints[SOURCE];
    Server *server = &session->servers[SOURCE];
    for (guint i = 1; i < settings_count_endpoints(settings, SOURCE); i++) {
        endpoint = endpoint->next_source = endpoint_parse(
            settings->endpoint_lists[SOURCE]->pdata[i], session->endpoints[SOURCE], error);
        if (!endpoint)
            return error_prefix(error, "cannot read source %u", i + 1);
        server = server->next_source = g_new(Server, 1);
        *server = server_for(settings, SOURCE, endpoint);
    }
    return TRUE;
}

static gboolean read_endpoints(Session *session, GError **error)
{
    const Settings *settings = session->settings;
    FOR_EACH_SIDE (side) {
        Location location = settings->part ? settings->part->locations[side]
                                           : (Location){.text = settings->endpoints[side]};
        session->endpoints[side] = location_resolve(&location, session->endpoints[SOURCE], error);
        if (!session->endpoints[side])
            return error_prefix(error, "cannot read the %s", side_name(side));
        session->servers[side] = server_for(settings, side, session->endpoints[side]);
    }
    session->endpoints[TARGET]->may_be_missing = settings_alter_schema(settings);
    return read_other_sources(session, error) && note_writes(settings, session->endpoints, error) &&
           csv_tables_check_settings(settings, session->endpoints, error);
}

static void set_odbc_default(Endpoint *endpoint, const char *setting, const char *value)
{
    for (; endpoint; endpoint = endpoint->next_source)
        if (endpoint_is_odbc(endpoint) && !endpoint_get(endpoint, setting))
            g_hash_table_insert(endpoint->settings, g_strdup(setting), g_strdup(value));
}

/* For plan, --dialect names the script's dialect. For diff and apply, it names the dialect of an
 * ODBC server. In both cases it also serves for an ODBC server whose engine is not recognized. */
static gboolean load_dialects(Session *session, GError **error)
{
    const Settings *settings = session->settings;
    Endpoint *const *endpoints = session->endpoints;
    if (settings->templates_directory && !settings->part &&
        !template_loader_add_directory(settings->templates_directory, error))
        return error_prefix(error, "cannot use --templates");
    if (!settings->dialect)
        return TRUE;
    if (!(session->script_dialect = dialect_load(settings->dialect, error)))
        return FALSE;

    FOR_EACH_SIDE (side)
        set_odbc_default(endpoints[side], "fallback-dialect", settings->dialect);
    if (settings->command == COMMAND_PLAN)
        return TRUE;
    Endpoint *named = endpoints[endpoint_is_odbc(endpoints[TARGET]) ? TARGET : SOURCE];
    set_odbc_default(named, "dialect", settings->dialect);
    return endpoint_is_odbc(named) ||
           error_set(error, ERROR_USAGE, "--dialect is for plan, and for odbc: endpoints");
}

gboolean session_init(Session *session, const Settings *settings, GError **error)
{
    *session = (Session){.settings = settings, .writers = settings->jobs};
    session->pool = pool_new(session->servers, settings->jobs);
    return read_endpoints(session, error) && load_dialects(session, error);
}

void session_init_copy(Session *session, const Session *original, const Settings *settings)
{
    *session = (Session){.settings = settings, .writers = settings->jobs};
    session->pool = pool_new(session->servers, settings->jobs);
    FOR_EACH_SIDE (side) {
        session->endpoints[side] = endpoint_share(original->endpoints[side]);
        Server *server = &session->servers[side];
        *server = server_for(settings, side, session->endpoints[side]);
        for (; server->endpoint->next_source; server = server->next_source) {
            server->next_source = g_new(Server, 1);
            *server->next_source = server_for(settings, side, server->endpoint->next_source);
        }
    }
}

static void detach_load_limits(Server *server)
{
    load_limit_detach(server);
    if (server->next_source)
        detach_load_limits(server->next_source);
}

void session_release(Session *session)
{
    FOR_EACH_SIDE (side)
        detach_load_limits(&session->servers[side]);
    g_clear_pointer(&session->pool, pool_free);
    g_clear_pointer(&session->script_dialect, dialect_free);
    for (Server *other = NULL; (other = session->servers[SOURCE].next_source);) {
        session->servers[SOURCE].next_source = other->next_source;
        g_clear_pointer(&other->dialect, dialect_free);
        g_free(other);
    }
    FOR_EACH_SIDE (side) {
        g_clear_pointer(&session->servers[side].dialect, dialect_free);
        g_clear_pointer(&session->endpoints[side], endpoint_free);
    }
}

/* A snapshot occupies one of a pooler's sessions, and a repair occupies one on the target while it
 * reads the source. If one pooler serves both sides and these took all of its sessions, the run and
 * the application would wait until the pooler timed out. */
static gboolean limit_writers(Session *session, ConnectionPair *connections, GError **error)
{
    const Settings *settings = session->settings;
    gboolean writes = settings->command == COMMAND_APPLY;
    if (!pooler_may_serve_both(connections) ||
        !(writes || settings->snapshots[SOURCE] || settings->snapshots[TARGET]))
        return TRUE;
    session->writers = pooler_count_spare_sessions(connections, writes ? settings->jobs : 1);
    if (session->writers > 0)
        return connection_pair_open(connections, error);
    error_set(error, ERROR_REFUSED, "the pooler has only one session free for both sides");
    error_set_detail(error, "a repair or a snapshot needs two at once");
    return error_set_hint(error, "enlarge the pool, or connect one side directly");
}

gboolean session_needs_translation(const Session *session)
{
    return session->script_dialect &&
           !dialect_includes(session->script_dialect, session->servers[TARGET].dialect);
}

/* Returns an option whose statements can be written only in the target's own dialect, or NULL. */
static const char *find_untranslatable_option(const Settings *settings)
{
    if (settings->undo_directory)
        return "--undo";
    if (settings->guards.triggers == TRIGGERS_SKIP)
        return "--triggers skip";
    if (settings->guards.triggers == TRIGGERS_OVERRIDE)
        return "--triggers override";
    if (settings->guards.foreign_keys == FOREIGN_KEYS_SKIP)
        return "--foreign-keys skip";
    if (settings->compares_counters)
        return "--sequences";
    return settings->is_replica ? "--replica" : NULL;
}

/* Keeps `script_dialect` only if a script is to be written in another dialect than the target's. */
static gboolean check_script_dialect(Session *session, GError **error)
{
    const Settings *settings = session->settings;
    gboolean differs =
        settings->dialect &&
        !g_str_equal(settings->dialect, dialect_name(session->servers[TARGET].dialect));
    if (differs && settings_alter_schema(settings)) {
        error_set(error, ERROR_USAGE, "the schema cannot be changed with --dialect");
        return error_set_detail(error, "schema changes are written only in the target's dialect");
    }
    if (!differs || settings->command != COMMAND_PLAN)
        g_clear_pointer(&session->script_dialect, dialect_free);
    const char *option =
        session_needs_translation(session) ? find_untranslatable_option(settings) : NULL;
    return !option ||
           error_set(error, ERROR_USAGE,
                     "%s cannot be used with a --dialect that is not the target's", option);
}

static gboolean limit_load(Session *session, GError **error)
{
    const GPtrArray *limits = session->settings->load_limits;
    gboolean is_limited = FALSE;
    FOR_EACH_SIDE (side) {
        for (Server *server = &session->servers[side]; limits && server;
             server = server->next_source) {
            if (!server->load_gate && !load_limit_attach(server, limits, error))
                return FALSE;
            is_limited |= server->load_gate != NULL;
        }
    }
    return !limits || is_limited ||
           error_set(error, ERROR_USAGE, "--max-load needs a PostgreSQL, MySQL or MariaDB server");
}

gboolean session_connect(Session *session, GError **error)
{
    progress_begin("reading the catalogs");
    ConnectionPair *connections = pool_take(session->pool);
    gboolean connected =
        connection_pair_open(connections, error) && limit_writers(session, connections, error);
    pool_give_back(session->pool, connections);
    return connected && shards_check_alike(&session->servers[SOURCE], error) &&
           limit_load(session, error) && check_script_dialect(session, error);
}
