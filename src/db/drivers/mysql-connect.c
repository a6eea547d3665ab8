/* The option files are read here, and never by the client library. The library would let a file
 * override the endpoint, reconnect without the session's settings, run an init-command, or offer
 * local files to the server; and MariaDB's library reads "on" as off. Only the options named in
 * this file take effect, and the endpoint overrides them. */
#include "db/drivers/mysql-connect.h"

#include "db/drivers/option-file.h"
#include "util/error.h"

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

typedef enum {
    TLS_DISABLED,
    TLS_PREFERRED,
    TLS_REQUIRED,
    TLS_VERIFY_CA,
    TLS_VERIFY_IDENTITY
} TlsMode;

#ifdef LIBMARIADB
static const gboolean is_mariadb_library = TRUE;
#else
static const gboolean is_mariadb_library = FALSE;
#endif

typedef struct {
    const Endpoint *endpoint;
    GHashTable *file;
} Options;

static const char *from_file(const Options *options, const char *name)
{
    const char *value = g_hash_table_lookup(options->file, name);
    return value && (*value || g_str_equal(name, "password")) ? value : NULL;
}

static const char *from_either(const Options *options, const char *name)
{
    const char *value = endpoint_get(options->endpoint, name);
    return value ? value : from_file(options, name);
}

static unsigned number_or(const char *text, unsigned fallback)
{
    return text ? (unsigned)g_ascii_strtoull(text, NULL, 10) : fallback;
}

/* TLS */

static gboolean parse_tls_mode(const char *given, TlsMode *mode, GError **error)
{
    static const char *const names[] = {"DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA",
                                        "VERIFY_IDENTITY"};
    g_autofree char *name = g_strdelimit(g_ascii_strup(given, -1), "-", '_');
    for (*mode = TLS_DISABLED; *mode <= TLS_VERIFY_IDENTITY; (*mode)++)
        if (g_str_equal(name, names[*mode]))
            return TRUE;
    error_set(error, ERROR_USAGE, "unknown ssl-mode \"%s\"", given);
    return error_set_hint(error, "use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
}

/* An ssl-mode in the endpoint decides. Otherwise the mode is the strictest that any option
 * implies. */
static gboolean choose_tls_mode(const Options *options, TlsMode *mode, GError **error)
{
    const char *given = from_either(options, "ssl-mode");
    *mode = TLS_PREFERRED;
    if (given && !parse_tls_mode(given, mode, error))
        return FALSE;
    if (endpoint_get(options->endpoint, "ssl-mode"))
        return TRUE;

    /* Given a CA, MariaDB's library verifies the certificate in any mode. VERIFY_CA would make it
     * verify the host name too, which the file has not asked for. */
    if (!given && (from_file(options, "ssl-ca") || from_file(options, "ssl-capath")))
        *mode = is_mariadb_library ? TLS_REQUIRED : TLS_VERIFY_CA;
    if (option_file_is_on(from_file(options, "ssl-enforce")) || from_file(options, "ssl-fp") ||
        from_file(options, "ssl-fplist") || from_file(options, "ssl-fp-list"))
        *mode = MAX(*mode, TLS_REQUIRED);
    if (endpoint_get(options->endpoint, "ssl-ca"))
        *mode = MAX(*mode, TLS_VERIFY_CA);
    if (option_file_is_on(from_file(options, "ssl-verify-server-cert")))
        *mode = TLS_VERIFY_IDENTITY;
    return TRUE;
}

static void set_tls_mode(MYSQL *session, TlsMode mode)
{
#ifdef LIBMARIADB
    /* MariaDB's library has a single switch for verification, which covers the host name too. */
    my_bool use = (my_bool)(mode != TLS_DISABLED);
    my_bool verify = (my_bool)(mode >= TLS_VERIFY_CA);
    mysql_options(session, MYSQL_OPT_SSL_ENFORCE, &use);
    mysql_options(session, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
#else
    unsigned number = SSL_MODE_DISABLED + mode;
    bool ask_for_key = true; /* without TLS, the server's RSA key encrypts the password */
    mysql_options(session, MYSQL_OPT_SSL_MODE, &number);
    mysql_options(session, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &ask_for_key);
#endif
}

/* Options */

static gboolean check_paths(const Endpoint *endpoint, GError **error)
{
    static const char *const names[] = {"defaults-file", "ssl-ca", "ssl-cert", "ssl-key"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *path = endpoint_get(endpoint, names[i]);
        if (path && access(path, R_OK) != 0)
            return error_set(error, ERROR_USAGE, "cannot read %s \"%s\": %s", names[i], path,
                             g_strerror(errno));
    }
    return TRUE;
}

static void set_string_options(MYSQL *session, const Options *options, TlsMode mode)
{
    static const struct {
        const char *name;
        enum mysql_option option;
    } strings[] = {
        {"bind-address", MYSQL_OPT_BIND},
        {"default-auth", MYSQL_DEFAULT_AUTH},
        {"plugin-dir", MYSQL_PLUGIN_DIR},
        {"server-public-key", MYSQL_SERVER_PUBLIC_KEY},
        {"server-public-key-path", MYSQL_SERVER_PUBLIC_KEY},
        {"ssl-ca", MYSQL_OPT_SSL_CA},
        {"ssl-capath", MYSQL_OPT_SSL_CAPATH},
        {"ssl-cert", MYSQL_OPT_SSL_CERT},
        {"ssl-cipher", MYSQL_OPT_SSL_CIPHER},
        {"ssl-crl", MYSQL_OPT_SSL_CRL},
        {"ssl-crlpath", MYSQL_OPT_SSL_CRLPATH},
        {"ssl-key", MYSQL_OPT_SSL_KEY},
#ifdef LIBMARIADB
        {"restricted-auth", MARIADB_OPT_RESTRICTED_AUTH},
        {"ssl-fp", MARIADB_OPT_SSL_FP},
        {"ssl-fp-list", MARIADB_OPT_SSL_FP_LIST},
        {"ssl-fplist", MARIADB_OPT_SSL_FP_LIST},
        {"ssl-passphrase", MARIADB_OPT_TLS_PASSPHRASE},
        {"tls-version", MARIADB_OPT_TLS_VERSION},
#else
        {"tls-ciphersuites", MYSQL_OPT_TLS_CIPHERSUITES},
        {"tls-version", MYSQL_OPT_TLS_VERSION},
#endif
    };
    for (guint i = 0; i < G_N_ELEMENTS(strings); i++) {
        const char *value = from_either(options, strings[i].name);
        if (value && (mode != TLS_DISABLED || !g_str_has_prefix(strings[i].name, "ssl-")))
            mysql_options(session, strings[i].option, value);
    }
}

static void set_other_options(MYSQL *session, const Options *options)
{
    unsigned timeout = number_or(from_file(options, "connect-timeout"), 30);
    bool allows_cleartext = option_file_is_on(from_file(options, "cleartext-plugin"));
    unsigned off = 0;
    unsigned long largest_packet = 1UL << 30;
    mysql_options(session, MYSQL_OPT_CONNECT_TIMEOUT, &timeout);
    unsigned stream_timeout = number_or(endpoint_get(options->endpoint, "stream-timeout"), 0);
    if (stream_timeout > 0) /* no watchdog guards the stream of a change log */
        mysql_options(session, MYSQL_OPT_READ_TIMEOUT, &stream_timeout);
    mysql_options(session, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(session, MYSQL_OPT_LOCAL_INFILE, &off);
    mysql_options(session, MYSQL_OPT_MAX_ALLOWED_PACKET, &largest_packet);
    if (allows_cleartext && !is_mariadb_library)
        mysql_options(session, MYSQL_ENABLE_CLEARTEXT_PLUGIN, &allows_cleartext);
    if (option_file_is_on(from_file(options, "compress")))
        mysql_options(session, MYSQL_OPT_COMPRESS, NULL);
}

/* Connecting */

/* The libraries use the Unix socket for "localhost" even if a port is given, and ignore a socket
 * with any other host. Either could reach the wrong server. So an endpoint's port forces TCP, and
 * its socket overrides an option file's host. */
static gboolean connect_to_address(MYSQL *session, const Options *options, gboolean writable)
{
    gboolean names_socket = endpoint_get(options->endpoint, "socket") != NULL;
    const char *protocol = from_file(options, "protocol");
    unsigned tcp = MYSQL_PROTOCOL_TCP;
    if (!names_socket && (endpoint_get(options->endpoint, "port") ||
                          (protocol && g_ascii_strcasecmp(protocol, "tcp") == 0)))
        mysql_options(session, MYSQL_OPT_PROTOCOL, &tcp);
    const char *host =
        names_socket ? endpoint_get(options->endpoint, "host") : from_either(options, "host");
    return mysql_real_connect(session, host, from_either(options, "user"),
                              from_either(options, "password"), from_either(options, "database"),
                              number_or(from_either(options, "port"), 0),
                              from_either(options, "socket"),
                              writable ? CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS : 0) != NULL;
}

gboolean mysql_connect_endpoint(MYSQL *session, const Endpoint *endpoint, gboolean writable,
                                GError **error)
{
    g_autoptr(GHashTable) file =
        option_file_read(endpoint_get(endpoint, "defaults-file"), is_mariadb_library, NULL);
    Options options = {endpoint, file};
    TlsMode mode = TLS_PREFERRED;
    if (!check_paths(endpoint, error) || !choose_tls_mode(&options, &mode, error))
        return FALSE;
    set_string_options(session, &options, mode);
    set_tls_mode(session, mode);
    set_other_options(session, &options);
    if (!connect_to_address(session, &options, writable))
        return error_set(error, ERROR_CONNECTION, "%s", mysql_error(session));
    if (mode >= TLS_REQUIRED && !mysql_get_ssl_cipher(session))
        return error_set(error, ERROR_CONNECTION, "TLS is required, and the server has none");
    return TRUE;
}

void mysql_connect_list_files(const Endpoint *endpoint, GPtrArray *paths)
{
    static const char *const names[] = {"server-public-key",
                                        "server-public-key-path",
                                        "ssl-ca",
                                        "ssl-cert",
                                        "ssl-crl",
                                        "ssl-fp-list",
                                        "ssl-fplist",
                                        "ssl-key"};
    g_autoptr(GHashTable) file =
        option_file_read(endpoint_get(endpoint, "defaults-file"), is_mariadb_library, paths);
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *path = from_either(&(Options){endpoint, file}, names[i]);
        if (path)
            g_ptr_array_add(paths, g_strdup(path));
    }
}
