#include "db/csv-endpoint.h"

#include "db/parquet-files.h"
#include "util/error.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char FILES[] = "csv-files";

static const char *const parameters[] = {
    "null",  "separator", "encoding",   "date-format",      "decimal",
    "quote", "header",    "empty-rows", "carriage-returns", NULL,
};

static gboolean is_file_name(const char *name)
{
    return g_regex_match_simple("\\.[ct]sv$", name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Editors and office programs keep locks and copies under such names. */
static gboolean is_table_file(const char *name)
{
    return is_file_name(name) && *name != '.' && !g_str_has_prefix(name, "~$");
}

char csv_endpoint_usual_separator(const char *path)
{
    return g_regex_match_simple("\\.tsv$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0) ? '\t' : ',';
}

gboolean csv_endpoint_recognizes(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));)
        if (is_table_file(name))
            return TRUE;
    return !folder && is_file_name(path);
}

GHashTable *csv_endpoint_files(const Endpoint *endpoint)
{
    return g_datalist_get_data((GData **)&endpoint->attachments, FILES);
}

/* A value is percent-decoded, unless it has a % that means something else, as in %d/%m/%Y. */
static gboolean read_parameters(Endpoint *endpoint, const char *query, GError **error)
{
    g_auto(GStrv) items = g_strsplit(query, "&", -1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, "=", 2);
        if (!parts[0])
            continue;
        if (!parts[1] || !g_strv_contains(parameters, g_strdelimit(parts[0], "_", '-'))) {
            g_autofree char *known = g_strjoinv(", ", (char **)parameters);
            error_set(error, ERROR_USAGE, "\"%s\" is no parameter of a CSV file", *item);
            return error_set_hint(error, "write NAME=VALUE, where NAME is one of %s", known);
        }
        g_autofree char *decoded = g_uri_unescape_string(parts[1], NULL);
        endpoint_set(endpoint, parts[0], decoded ? decoded : parts[1]);
    }
    return TRUE;
}

static char *name_table(const char *path)
{
    char *name = g_path_get_basename(path);
    char *dot = strrchr(name, '.');
    if (dot && dot > name)
        *dot = '\0';
    return name;
}

/* `taken` maps the names of the CSV files' tables, in lower case, to those files. */
static gboolean add_parquet_tables(const char *path, GHashTable *taken, GHashTable *files,
                                   GError **error)
{
    g_autoptr(GPtrArray) tables = parquet_find_tables(path, error);
    for (guint i = 0; tables && i < tables->len; i++) {
        const char *table = ((const ParquetTable *)tables->pdata[i])->name;
        g_autofree char *folded = g_ascii_strdown(table, -1);
        const char *file = g_hash_table_lookup(taken, folded);
        if (file)
            return error_set(error, ERROR_USAGE,
                             "both \"%s\" and a Parquet file or folder would be the table \"%s\"",
                             file, table);
        g_hash_table_insert(files, g_strdup(table), NULL);
    }
    return tables != NULL;
}

static gboolean list_folder(const char *path, GHashTable *files, GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder)
        return error_set(error, ERROR_FILE, "%s: %s", path, g_strerror(errno));
    for (const char *name = NULL; (name = g_dir_read_name(folder));) {
        if (!is_table_file(name))
            continue;
        g_autofree char *table = name_table(name);
        g_autofree char *folded = g_ascii_strdown(table, -1);
        const char *earlier = g_hash_table_lookup(taken, folded);
        if (earlier)
            return error_set(error, ERROR_USAGE, "both \"%s\" and \"%s\" would be the table \"%s\"",
                             earlier, name, table);
        g_hash_table_insert(taken, g_steal_pointer(&folded), g_strdup(name));
        g_hash_table_insert(files, g_steal_pointer(&table), g_build_filename(path, name, NULL));
    }
    if (g_hash_table_size(files) == 0)
        return error_set(error, ERROR_USAGE, "the folder \"%s\" has no .csv or .tsv file", path);
    return !parquet_is_in_folder(path) || add_parquet_tables(path, taken, files, error);
}

gboolean csv_endpoint_read(Endpoint *endpoint, const char *text, GError **error)
{
    const char *query = g_file_test(text, G_FILE_TEST_EXISTS) ? NULL : strrchr(text, '?');
    char *path = endpoint->address =
        query ? g_strndup(text, (gsize)(query - text)) : g_strdup(text);
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_datalist_set_data_full(&endpoint->attachments, FILES, files,
                             (GDestroyNotify)g_hash_table_unref);
    endpoint->label = g_strdup(path);
    endpoint->is_read_only = TRUE;
    if (access(path, R_OK) != 0)
        return error_set(error, ERROR_FILE, "%s: %s", path, g_strerror(errno));
    if (query && !read_parameters(endpoint, query + 1, error))
        return FALSE;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return list_folder(path, files, error);
    char *table = name_table(path);
    endpoint_set(endpoint, "table", table);
    return g_hash_table_insert(files, table, g_strdup(path));
}
