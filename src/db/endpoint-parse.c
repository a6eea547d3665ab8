#include "db/endpoint-parse.h"

#include "db/csv-endpoint.h"
#include "db/driver.h"
#include "db/odbc-endpoint.h"
#include "db/parquet-files.h"
#include "util/error.h"
#include "util/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char *const mysql_parameters[] = {
    "socket",        "ssl-mode", "ssl-ca",   "ssl-cert", "ssl-key",
    "defaults-file", "user",     "password", NULL,
};

static const char *const trino_parameters[] = {
    "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "user", "password", "token", "dialect", NULL,
};

static void choose_driver(Endpoint *endpoint, const char *name)
{
    endpoint->driver_name = name;
    endpoint->driver = driver_find(name);
}

static gboolean finish_settings(Endpoint *endpoint, const char *driver, GError **error)
{
    const char *user = endpoint_get(endpoint, "user");
    const char *host = endpoint_get(endpoint, "host");
    const char *port = endpoint_get(endpoint, "port");
    const char *database = endpoint_get(endpoint, "database");
    if (port && !g_ascii_string_to_unsigned(port, 10, 1, G_MAXUINT16, NULL, NULL))
        return error_set(error, ERROR_USAGE, "the port is not a number from 1 to 65535");
    choose_driver(endpoint, driver);
    g_autofree char *bracketed = host && strchr(host, ':') ? g_strdup_printf("[%s]", host) : NULL;
    host = bracketed ? bracketed : host;
    endpoint->label =
        g_strconcat(driver, "://", user ? user : "", user ? "@" : "", host ? host : "",
                    port ? ":" : "", port ? port : "", "/", database, NULL);
    return TRUE;
}

/* URLs */

/* scheme://user:password@host:port/path?query, with each part still percent-encoded. */
typedef struct {
    char *scheme, *user, *password, *address, *path, *query;
} Url;

static void url_clear(Url *url)
{
    char *parts[] = {url->scheme, url->user, url->password, url->address, url->path, url->query};
    for (guint i = 0; i < G_N_ELEMENTS(parts); i++)
        g_free(parts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Url, url_clear)

static gboolean fail_to_parse(GError **error, const char *why)
{
    error_set(error, ERROR_USAGE, "%s", why);
    return error_set_hint(error, "in a URL, write the characters @ / ? %% of a password as %%40 "
                                 "%%2F %%3F %%25");
}

/* After a wrong separator, a password would be read as part of the name before it, and printed. */
static gboolean fail_at_separator(GError **error)
{
    error_set(error, ERROR_USAGE, "the password follows a wrong separator");
    return error_set_hint(error,
                          "a URL's parameters follow a ?, and commas separate the parts of a DSN");
}

/* This does not use GUri, which rejects libpq's lists of hosts and a password with a plain @ or
 * #. */
static gboolean url_split(Url *url, const char *text, GError **error)
{
    g_autoptr(GRegex) form =
        g_regex_new("^([a-z]+)://(?:([^:/?]*)(?::([^/?]*))?@)?"
                    "((?:(?:\\[[^]@/]*\\]|[^][:,@/?]*)(?::[0-9]*)?(?:,|(?=[/?]|$)))*+)"
                    "(?:/([^?@]*))?(?:\\?(.*))?$",
                    G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return fail_to_parse(error, "the URL is not of the form scheme://user@host:port/database");

    char **parts[] = {&url->scheme,  &url->user, &url->password,
                      &url->address, &url->path, &url->query};
    for (int i = 0; i < (int)G_N_ELEMENTS(parts); i++) {
        int start = -1;
        if (g_match_info_fetch_pos(match, i + 1, &start, NULL) && start >= 0)
            *parts[i] = g_match_info_fetch(match, i + 1);
        g_autofree char *decoded = g_uri_unescape_string(*parts[i], NULL);
        if (*parts[i] && !decoded)
            return fail_to_parse(error, "the URL has a % that two hex digits do not follow");
    }
    if (url->path && (strstr(url->path, "password=") || strstr(url->path, "token=")))
        return fail_at_separator(error);
    if (url->query && strcspn(url->query, "@") < strcspn(url->query, "="))
        return fail_to_parse(error, "the URL has a stray @");
    return TRUE;
}

static void append_escaping_at_signs(GString *out, const char *before, const char *part)
{
    if (!part)
        return;
    g_autoptr(GString) escaped = g_string_new(part);
    g_string_replace(escaped, "@", "%40", 0);
    g_string_append_printf(out, "%s%s", before, escaped->str);
}

static char *url_join(const char *start, const Url *url, gboolean with_secrets)
{
    GString *out = g_string_new(start);
    append_escaping_at_signs(out, "", url->user);
    append_escaping_at_signs(out, ":", with_secrets ? url->password : NULL);
    g_string_append_printf(out, "%s%s/%s", url->user ? "@" : "", url->address,
                           url->path ? url->path : "");
    append_escaping_at_signs(out, "?", with_secrets ? url->query : NULL);
    return g_string_free(out, FALSE);
}

static void set_decoded(Endpoint *endpoint, const char *setting, const char *encoded)
{
    g_autofree char *decoded = g_uri_unescape_string(encoded, NULL);
    endpoint_set(endpoint, setting, decoded);
}

static gboolean read_parameters(Endpoint *endpoint, const char *query, const char *const *names,
                                GError **error)
{
    g_auto(GStrv) parameters = g_strsplit(query, "&", -1);
    for (char **parameter = parameters; *parameter; parameter++) {
        g_auto(GStrv) parts = g_strsplit(*parameter, "=", 2);
        if (!parts[0])
            continue;
        if (!parts[1] || !g_strv_contains(names, g_strdelimit(parts[0], "_", '-'))) {
            g_autofree char *known = g_strjoinv(", ", (char **)names);
            /* After a password, what looks like a name may be the rest of the password, so it is
             * not quoted. */
            if (parts[1] && !strstr(query, "password=") && !strstr(query, "token="))
                error_set(error, ERROR_USAGE, "unknown URL parameter \"%s\"", parts[0]);
            else
                error_set(error, ERROR_USAGE, "the URL has an unknown or empty parameter");
            return error_set_hint(error, "the parameters are %s", known);
        }
        set_decoded(endpoint, parts[0], parts[1]);
    }
    return TRUE;
}

static gboolean read_settings(Endpoint *endpoint, Url *url, const char *driver,
                              const char *const *parameters, GError **error)
{
    g_assert(url->address); /* the pattern always matches an address, if only an empty one */
    char *bracket = strchr(url->address, ']');
    char *colon = strchr(bracket ? bracket : url->address, ':');
    if (colon) {
        *colon = '\0';
        endpoint_set(endpoint, "port", colon + 1);
    }
    if (bracket)
        *bracket = '\0';
    set_decoded(endpoint, "host", url->address + (bracket != NULL));
    set_decoded(endpoint, "user", url->user);
    set_decoded(endpoint, "password", url->password);
    set_decoded(endpoint, "database", url->path);
    return (!url->query || read_parameters(endpoint, url->query, parameters, error)) &&
           finish_settings(endpoint, driver, error);
}

static gboolean read_url(Endpoint *endpoint, const char *text, GError **error)
{
    g_auto(Url) url = {0};
    if (!url_split(&url, text, error))
        return FALSE;
    g_autofree char *scheme = g_ascii_strdown(url.scheme, -1);
    if (g_str_equal(scheme, "mysql") || g_str_equal(scheme, "mariadb"))
        return read_settings(endpoint, &url, "mysql", mysql_parameters, error);
    if (g_str_equal(scheme, "trino"))
        return read_settings(endpoint, &url, "trino", trino_parameters, error);
    gboolean is_redshift = g_str_equal(scheme, "redshift");
    if (is_redshift) {
        endpoint_set(endpoint, "dialect", "redshift");
        endpoint_set(endpoint, "default-port", "5439");
    } else if (!g_str_equal(scheme, "postgresql") && !g_str_equal(scheme, "postgres")) {
        error_set(error, ERROR_USAGE, "unknown URL scheme \"%s\"", scheme);
        return error_set_hint(
            error,
            "use postgresql://, mysql://, mariadb://, trino://, redshift://, odbc: or a file's path");
    }
    choose_driver(endpoint, "postgresql");
    endpoint->address = url_join("postgresql://", &url, TRUE);
    endpoint->label = url_join(is_redshift ? "redshift://" : "postgresql://", &url, FALSE);
    return TRUE;
}

/* Percona DSNs: h=host,P=port,u=user,D=database,t=table */

static const struct {
    char key;
    const char *setting;
} dsn_keys[] = {
    {'h', "host"},     {'P', "port"},  {'S', "socket"},  {'u', "user"},          {'p', "password"},
    {'D', "database"}, {'t', "table"}, {'A', "charset"}, {'F', "defaults-file"},
};

static gboolean read_dsn_part(Endpoint *endpoint, const char *part, GError **error)
{
    if (!g_str_has_prefix(part, "p=") && g_regex_match_simple("[ ;&]p=", part, G_REGEX_RAW, 0))
        return fail_at_separator(error);
    for (guint i = 0; i < G_N_ELEMENTS(dsn_keys); i++) {
        if (part[0] == dsn_keys[i].key && part[1] == '=') {
            endpoint_set(endpoint, dsn_keys[i].setting, part + 2);
            return TRUE;
        }
    }
    if (!strchr(part, '=') && g_hash_table_size(endpoint->settings) == 0) {
        endpoint_set(endpoint, "host", part);
        return TRUE;
    }
    if (g_ascii_isalpha(part[0]) && part[1] == '=')
        error_set(error, ERROR_USAGE, "unknown DSN key \"%c\"", part[0]);
    else
        error_set(error, ERROR_USAGE, "a part of the DSN is not of the form key=value");
    return error_set_hint(error, "the keys are h, P, S, u, p, D, t, A and F; write a comma as \\,");
}

static gboolean read_dsn(Endpoint *endpoint, const char *text, const Endpoint *earlier,
                         GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple("(?<!\\\\),", text, G_REGEX_RAW, 0);
    for (char **part = parts; *part; part++) {
        g_autoptr(GString) plain = g_string_new(*part);
        g_string_replace(plain, "\\,", ",", 0);
        if (plain->len > 0 && !read_dsn_part(endpoint, plain->str, error))
            return FALSE;
    }
    for (guint i = 0; earlier && earlier->is_dsn && i < G_N_ELEMENTS(dsn_keys); i++)
        if (!endpoint_get(endpoint, dsn_keys[i].setting))
            endpoint_set(endpoint, dsn_keys[i].setting, endpoint_get(earlier, dsn_keys[i].setting));
    endpoint->is_dsn = TRUE;
    return finish_settings(endpoint, "mysql", error);
}

/* Files */

/* Text that looks like a mistyped URL or DSN is not taken for a path, since a path is printed in
 * messages and the text may contain a password. */
static gboolean read_path(Endpoint *endpoint, const char *path, const char *driver, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
        (!*path || strpbrk(path, "@=") || strstr(path, "://"))) {
        error_set(error, ERROR_USAGE, "it is neither a URL, a DSN nor an existing file");
        return error_set_hint(error, "a URL begins with postgresql://, mysql:// or mariadb://");
    }
    choose_driver(endpoint, driver);
    endpoint->address = g_strdup(path);
    endpoint->label = g_strdup(path);
    return TRUE;
}

static gboolean matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static gboolean read_csv(Endpoint *endpoint, const char *text, GError **error)
{
    choose_driver(endpoint, "csv");
    return csv_endpoint_read(endpoint, text, error);
}

static gboolean check_not_misnamed_csv(const char *path, GError **error)
{
    if (matches("(?i)\\.[ct]sv\\.(gz|bz2|xz|zst|zip)$", path)) {
        error_set(error, ERROR_USAGE, "a compressed CSV file cannot be read");
        return error_set_hint(error, "unpack it, or pipe it to csv:/dev/stdin with -t stdin=TABLE");
    }
    if (!matches("(?i)\\.[ct]sv\\?[a-z_-]+=", path) || g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    error_set(error, ERROR_USAGE, "a CSV file with parameters needs the prefix csv:");
    return error_set_hint(error, "write 'csv:PATH?NAME=VALUE'");
}

/* A file's name decides what it is. Opening it here would drop the locks that another session of
 * this process holds on it. */
static gboolean read_bare_path(Endpoint *endpoint, const char *path, GError **error)
{
    if (!check_not_misnamed_csv(path, error))
        return FALSE;
    endpoint->is_read_only = parquet_is_file_name(path) || parquet_is_in_folder(path);
    g_autofree char *table = endpoint->is_read_only ? parquet_name_only_table(path) : NULL;
    if (!table && csv_endpoint_recognizes(path) &&
        (!strpbrk(path, "@=") || g_file_test(path, G_FILE_TEST_EXISTS)))
        return read_csv(endpoint, path, error);
    if (!endpoint->is_read_only && g_file_test(path, G_FILE_TEST_IS_DIR))
        return access(path, R_OK | X_OK) == 0
                   ? error_set(error, ERROR_USAGE,
                               "the folder \"%s\" has no .csv, .tsv or .parquet file", path)
                   : error_set(error, ERROR_FILE, "%s: %s", path, g_strerror(errno));
    endpoint_set(endpoint, "table", table);
    gboolean needs_duckdb = endpoint->is_read_only || matches("(?i)\\.(duckdb|ddb)$", path);
    return read_path(endpoint, path, needs_duckdb ? "duckdb" : "sqlite", error);
}

Endpoint *endpoint_parse(const char *text, const Endpoint *earlier, GError **error)
{
    g_autoptr(Endpoint) endpoint = endpoint_new();
    gboolean parsed = FALSE;
    if (matches("^(sqlite|duckdb):", text)) {
        const char *path = strchr(text, ':') + 1;
        parsed = read_path(endpoint, path + (g_str_has_prefix(path, "//") ? 2 : 0),
                           g_str_has_prefix(text, "sqlite:") ? "sqlite" : "duckdb", error);
    } else if (g_str_has_prefix(text, "csv:")) {
        parsed = read_csv(
            endpoint, text + strlen(g_str_has_prefix(text, "csv://") ? "csv://" : "csv:"), error);
    } else if (matches("^(?i:odbc):", text)) {
        choose_driver(endpoint, "odbc");
        parsed = odbc_endpoint_read(endpoint, text + strlen("odbc:"), error);
    } else if (matches("^[A-Za-z]+://", text)) {
        parsed = read_url(endpoint, text, error);
    } else if (matches("^([^,=/]+,)?[A-Za-z]=", text) && !g_file_test(text, G_FILE_TEST_EXISTS)) {
        parsed = read_dsn(endpoint, text, earlier, error);
    } else {
        parsed = read_bare_path(endpoint, text, error);
    }
    return parsed ? g_steal_pointer(&endpoint) : NULL;
}

/* Replacing parts */

static gboolean uses_libpq(const Endpoint *endpoint)
{
    return g_str_equal(endpoint->driver_name, "postgresql");
}

/* Removes a parameter from a URL's query, and returns its last value or NULL. */
static char *take_parameter(Url *url, const char *name)
{
    g_auto(GStrv) parameters = g_strsplit(url->query ? url->query : "", "&", -1);
    g_autofree char *prefix = g_strconcat(name, "=", NULL);
    GString *rest = g_string_new(NULL);
    const char *value = NULL;
    for (char **parameter = parameters; *parameter; parameter++) {
        if (g_str_has_prefix(*parameter, prefix))
            value = *parameter + strlen(prefix);
        else
            text_join(rest, "&", *parameter);
    }
    g_free(url->query);
    url->query = g_string_free(rest, rest->len == 0);
    return g_strdup(value);
}

/* libpq lets a parameter override the URL's own host, port and database. */
static void move_url(Url *url, const char *host, const char *port)
{
    g_autofree char *parameter = take_parameter(url, "port");
    g_autofree char *escaped = g_uri_escape_string(host, ":", FALSE);
    const char *colon = strrchr(url->address, ':');
    gboolean is_ipv6 = strchr(host, ':') != NULL;
    if (!port)
        port = parameter || !colon || strchr(colon, ']') ? parameter : colon + 1;
    char *address =
        g_strconcat(is_ipv6 ? "[" : "", escaped, is_ipv6 ? "]" : "", port ? ":" : NULL, port, NULL);
    g_free(url->address);
    url->address = address;
    g_free(take_parameter(url, "host"));
    g_free(take_parameter(url, "hostaddr"));
    g_free(take_parameter(url, "target_session_attrs"));
}

static gboolean relocate_url(Endpoint *endpoint, const char *host, const char *port,
                             const char *database, GError **error)
{
    g_auto(Url) url = {0};
    g_autofree char *scheme = g_strndup(endpoint->label, strcspn(endpoint->label, "/") + 2);
    if (!url_split(&url, endpoint->address, error))
        return FALSE;
    if (host)
        move_url(&url, host, port);
    if (database) {
        g_free(take_parameter(&url, "dbname"));
        g_free(url.path);
        url.path = g_uri_escape_string(database, NULL, TRUE);
    }
    g_free(endpoint->address);
    g_free(endpoint->label);
    endpoint->address = url_join("postgresql://", &url, TRUE);
    endpoint->label = url_join(scheme, &url, FALSE);
    return TRUE;
}

gboolean endpoint_relocate(Endpoint *endpoint, const char *host, const char *port,
                           const char *database, GError **error)
{
    if (uses_libpq(endpoint))
        return relocate_url(endpoint, host, port, database, error);
    if (!g_str_equal(endpoint->driver_name, "mysql"))
        return error_set(error, ERROR_USAGE, "%s needs a MySQL, MariaDB or PostgreSQL endpoint",
                         host ? "--all-replicas" : "--all-databases");
    if (host) {
        g_hash_table_remove(endpoint->settings, "socket");
        endpoint_set(endpoint, "host", host);
        endpoint_set(endpoint, "port", port);
    }
    if (database) {
        g_hash_table_remove(endpoint->settings, "database");
        endpoint_set(endpoint, "database", database);
    }
    g_clear_pointer(&endpoint->label, g_free);
    return finish_settings(endpoint, "mysql", error);
}

char *endpoint_name_database(const Endpoint *endpoint)
{
    g_auto(Url) url = {0};
    if (!uses_libpq(endpoint) || !url_split(&url, endpoint->address, NULL))
        return g_strdup(endpoint_get(endpoint, "database"));
    g_autofree char *parameter = take_parameter(&url, "dbname");
    const char *name = parameter ? parameter : url.path;
    return name && *name ? g_uri_unescape_string(name, NULL) : NULL;
}

const char *endpoint_default_database(const Endpoint *endpoint)
{
    return uses_libpq(endpoint) && !g_getenv("PGDATABASE") ? "postgres" : NULL;
}
