#include "db/parquet-files.h"

#include "util/error.h"
#include "util/file.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum {
    DEEPEST = 16 /* levels of subfolders; this also ends a circle of links */
};

static const char SUFFIX[] = ".parquet";
static const char NULL_PARTITION[] = "__HIVE_DEFAULT_PARTITION__";

/* Names */

gboolean parquet_is_file_name(const char *name)
{
    gsize length = strlen(name);
    return length > strlen(SUFFIX) && !g_ascii_strcasecmp(name + length - strlen(SUFFIX), SUFFIX);
}

static gboolean is_partition_name(const char *name)
{
    return *name != '.' && *name != '=' && strchr(name, '=');
}

/* Whether the name is that of a hidden file, or of a writer's marker or checksum. */
static gboolean is_ignored(const char *name)
{
    return *name == '.' || (*name == '_' && !is_partition_name(name)) ||
           g_str_has_suffix(name, ".crc") || g_str_has_suffix(name, "_$folder$");
}

/* Whether Spark, Arrow or DuckDB would give this name to one of several parts. */
static gboolean is_part_name(const char *name)
{
    return g_regex_match_simple("^(part[-.][0-9]|data_[0-9]{1,3}\\.)", name, G_REGEX_RAW, 0);
}

/* Listing */

static int name_order(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Returns the sorted names in a folder, or NULL with errno set. GDir would take an error for the
 * end of the list. */
static GPtrArray *list_names(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    const struct dirent *entry = NULL;
    for (errno = 0; (entry = readdir(listing)); errno = 0)
        g_ptr_array_add(names, g_strdup(entry->d_name));
    int failure = errno;
    closedir(listing);
    g_ptr_array_sort(names, name_order);
    if (failure)
        g_clear_pointer(&names, g_ptr_array_unref);
    errno = failure;
    return names;
}

static gboolean has_entry(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static gboolean holds_parquet(const char *folder, guint depth)
{
    g_autoptr(GPtrArray) names = depth <= DEEPEST ? list_names(folder) : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!is_ignored(name) && (parquet_is_file_name(name) || holds_parquet(path, depth + 1)))
            return TRUE;
    }
    return FALSE;
}

gboolean parquet_is_in_folder(const char *path)
{
    return holds_parquet(path, 0);
}

/* Table formats */

static gboolean is_iceberg_table(const char *folder)
{
    g_autofree char *metadata = g_build_filename(folder, "metadata", NULL);
    g_autoptr(GPtrArray) names = list_names(metadata);
    for (guint i = 0; names && i < names->len; i++)
        if (strstr(names->pdata[i], ".metadata.json"))
            return TRUE;
    return FALSE;
}

/* Returns the name of the format whose log says which of the folder's files count, or NULL. */
static const char *find_table_format(const char *folder)
{
    static const struct {
        const char *log, *format;
    } formats[] = {
        {"_delta_log", "Delta Lake"}, {".hoodie", "Hudi"}, {"_spark_metadata", "Spark streaming"}};
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++)
        if (has_entry(folder, formats[i].log))
            return formats[i].format;
    return is_iceberg_table(folder) ? "Iceberg" : NULL;
}

/* Returns why the files in this folder are not the rows of a table, or NULL. */
static char *check_format(const char *folder)
{
    const char *format = find_table_format(folder);
    return format ? g_strdup_printf("\"%s\" holds a table of %s, whose files may include deleted "
                                    "and old rows; read it through Trino, or export it",
                                    folder, format)
                  : NULL;
}

static char *check_enclosing_formats(const char *folder)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    char *problem = check_format(folder);
    return problem || g_str_equal(parent, folder) ? problem : check_enclosing_formats(parent);
}

/* One table */

static void part_free(gpointer data)
{
    ParquetPart *part = data;
    g_free(part->path);
    g_ptr_array_unref(part->values);
    g_free(part);
}

static void parquet_table_free(gpointer data)
{
    ParquetTable *table = data;
    g_free(table->name);
    g_ptr_array_unref(table->parts);
    g_ptr_array_unref(table->partition_columns);
    g_free(table->problem);
    g_free(table);
}

/* Hive escapes some characters as %XX, and leaves a % that begins no such escape as it is. */
static char *unescape(const char *text)
{
    char *plain = g_uri_unescape_string(text, NULL);
    return plain ? plain : g_strdup(text);
}

/* Adds the part at `path`, whose folders within the table begin at `inner`. Returns the problem, or
 * NULL. */
static char *add_part(ParquetTable *table, const char *path, const char *inner)
{
    ParquetPart *part = g_new(ParquetPart, 1);
    *part = (ParquetPart){g_strdup(path), g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(table->parts, part);

    GPtrArray *columns = table->partition_columns;
    gboolean is_alike = TRUE;
    g_auto(GStrv) levels = g_strsplit(inner, "/", -1);
    for (char **level = levels; level[0] && level[1]; level++) {
        if (!is_partition_name(*level))
            continue;
        g_auto(GStrv) halves = g_strsplit(*level, "=", 2);
        g_autofree char *column = unescape(halves[0]);
        guint position = part->values->len;
        if (table->parts->len == 1)
            g_ptr_array_add(columns, g_strdup(column));
        is_alike &= position < columns->len && g_str_equal(columns->pdata[position], column);
        g_ptr_array_add(part->values,
                        g_str_equal(halves[1], NULL_PARTITION) ? NULL : unescape(halves[1]));
    }
    return is_alike && part->values->len == columns->len
               ? NULL
               : g_strdup_printf("\"%s\" and \"%s\" are partitioned by different columns",
                                 ((const ParquetPart *)table->parts->pdata[0])->path, path);
}

static char *describe_errno(const char *path)
{
    return g_strdup_printf("cannot read \"%s\": %s", path, g_strerror(errno));
}

/* Adds the file, or all files below the folder. Some writers give their parts no suffix, so any
 * file is taken for a part, and fails the table later if it is none. Returns the problem, or NULL.
 */
static char *add_parts(ParquetTable *table, const char *path, gsize root_length, guint depth)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return describe_errno(path);
    if (S_ISREG(file.st_mode))
        return add_part(table, path, path + root_length);
    if (depth > DEEPEST)
        return g_strdup_printf("\"%s\" is nested too deeply", path);
    if (has_entry(path, "_temporary"))
        return g_strdup_printf("\"%s\" has a folder _temporary, so its writer has not finished",
                               path);
    g_autoptr(GPtrArray) names = list_names(path);
    if (!names)
        return describe_errno(path);

    char *problem = check_format(path);
    for (guint i = 0; !problem && i < names->len; i++) {
        g_autofree char *entry = g_build_filename(path, names->pdata[i], NULL);
        if (!is_ignored(names->pdata[i]))
            problem = add_parts(table, entry, root_length, depth + 1);
    }
    return problem;
}

static char *name_table(const char *path)
{
    g_autofree char *base = g_path_get_basename(path);
    gsize length = strlen(base) - (parquet_is_file_name(base) ? strlen(SUFFIX) : 0);
    return g_utf8_make_valid(base, (gssize)length);
}

/* DuckDB's names ignore case, so two tables must differ in more than that. */
static void add_table(GPtrArray *tables, const char *path)
{
    g_autofree char *name = name_table(path);
    for (guint i = 0; i < tables->len; i++) {
        ParquetTable *other = tables->pdata[i];
        if (g_ascii_strcasecmp(other->name, name) == 0) {
            g_free(other->problem);
            other->problem =
                g_strdup_printf("\"%s\" has the same name as another file or folder", path);
            return;
        }
    }
    ParquetTable *table = g_new(ParquetTable, 1);
    *table = (ParquetTable){g_steal_pointer(&name), g_ptr_array_new_with_free_func(part_free),
                            g_ptr_array_new_with_free_func(g_free), NULL};
    table->problem = add_parts(table, path, strlen(path), 0);
    if (!table->problem && table->parts->len == 0)
        table->problem = g_strdup_printf("\"%s\" has no Parquet file", path);
    g_ptr_array_add(tables, table);
}

/* The endpoint */

/* Whether the folder holds the parts of one table, rather than several tables. */
static gboolean is_one_table(const char *folder, const GPtrArray *names)
{
    guint parts = 0;
    guint others = 0;
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (is_partition_name(name) && !parquet_is_file_name(name))
            return TRUE;
        parts += is_part_name(name) != FALSE;
        others += !is_part_name(name) && !is_ignored(name) && parquet_is_file_name(name);
    }
    return parquet_is_file_name(folder) || (parts > 0 && others == 0);
}

static gboolean add_folder(GPtrArray *tables, const char *folder, GError **error)
{
    g_autofree char *resolved = file_resolve(folder);
    g_autofree char *problem = check_enclosing_formats(resolved);
    g_autoptr(GPtrArray) names = problem ? NULL : list_names(folder);
    if (!names)
        return error_set(error, ERROR_CONNECTION, "%s", problem ? problem : g_strerror(errno));
    if (is_one_table(folder, names)) {
        add_table(tables, folder);
        return TRUE;
    }
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!is_ignored(name) && (parquet_is_file_name(name) || holds_parquet(path, 1)))
            add_table(tables, path);
    }
    return tables->len > 0 || error_set(error, ERROR_CONNECTION, "the folder has no Parquet file");
}

/* Links are kept if possible, so that a table has the name that the user sees. */
static char *make_absolute(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    return file_is_same(path, absolute) ? g_steal_pointer(&absolute) : file_resolve(path);
}

char *parquet_name_only_table(const char *path)
{
    g_autofree char *absolute = make_absolute(path);
    g_autoptr(GPtrArray) names = list_names(absolute);
    return !names || is_one_table(absolute, names) ? name_table(absolute) : NULL;
}

GPtrArray *parquet_find_tables(const char *path, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(parquet_table_free);
    g_autofree char *absolute = make_absolute(path);
    struct stat file;
    if (stat(path, &file) != 0) {
        error_set(error, ERROR_CONNECTION, "%s", g_strerror(errno));
        return NULL;
    }
    if (!S_ISDIR(file.st_mode))
        add_table(tables, absolute);
    else if (!add_folder(tables, absolute, error))
        return NULL;
    return g_steal_pointer(&tables);
}

void parquet_list_parts(const char *path, GPtrArray *paths)
{
    g_autoptr(GPtrArray) tables = parquet_find_tables(path, NULL);
    for (guint t = 0; tables && t < tables->len; t++) {
        const GPtrArray *parts = ((const ParquetTable *)tables->pdata[t])->parts;
        for (guint i = 0; i < parts->len; i++)
            g_ptr_array_add(paths, g_strdup(((const ParquetPart *)parts->pdata[i])->path));
    }
}
