#include "run/files.h"

#include "util/error.h"
#include "util/file.h"

typedef struct {
    char *path;
    char *role; /* such as "the checkpoint" */
    gboolean is_written;
} UsedFile;

static void used_file_clear(gpointer data)
{
    UsedFile *file = data;
    g_free(file->path);
    g_free(file->role);
}

static void add_file(GArray *files, const char *path, const char *role, gboolean is_written)
{
    if (!path)
        return;
    UsedFile file = {g_strdup(path), g_strdup(role), is_written};
    g_array_append_val(files, file);
}

/* Adds a SQLite database together with its journal and WAL files, which may not exist yet. */
static void add_database(GArray *files, const char *path, const char *role, gboolean is_written)
{
    static const char *const suffixes[] = {"-journal", "-wal", "-shm"};
    if (!path)
        return;
    add_file(files, path, role, is_written);
    g_autofree char *resolved = file_resolve(path);
    for (guint i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *side_file = g_strconcat(resolved, suffixes[i], NULL);
        g_autofree char *full_role = g_strdup_printf("%s's %s file", role, suffixes[i]);
        add_file(files, side_file, full_role, is_written);
    }
}

static void add_endpoint(GArray *files, const Endpoint *endpoint, Side side)
{
    static const char *const settings[] = {"defaults-file", "ssl-ca", "ssl-cert", "ssl-key"};
    g_autofree char *role = g_strconcat("the ", side_name(side), NULL);
    if (g_str_equal(endpoint->driver_name, "sqlite"))
        add_database(files, endpoint->address, role, FALSE);
    for (guint i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autofree char *full_role = g_strdup_printf("%s's %s", role, settings[i]);
        add_file(files, endpoint_get(endpoint, settings[i]), full_role, FALSE);
    }

    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *login_role = g_strconcat("a file that is read to connect to ", role, NULL);
    if (endpoint->driver->list_files)
        endpoint->driver->list_files(endpoint, paths);
    for (guint i = 0; i < paths->len; i++)
        add_file(files, paths->pdata[i], login_role, FALSE);
}

static void add_templates(GArray *files, const char *directory)
{
    g_autoptr(GDir) listing = directory ? g_dir_open(directory, 0, NULL) : NULL;
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (g_str_has_suffix(name, ".sql"))
            add_file(files, path, "a file of templates", FALSE);
    }
}

static void add_scripts(GArray *files, const Settings *settings)
{
    const char *path = settings->command == COMMAND_PLAN ? settings->script_path : NULL;
    if (!settings->is_two_way)
        add_file(files, path, "the script", TRUE);
    for (Side side = SOURCE; path && settings->is_two_way && side <= TARGET; side++) {
        g_autofree char *script = g_strdup_printf("%s/%s.sql", path, side_name(side));
        add_file(files, script, "the script", TRUE);
    }
}

/* Returns whether writing to `a` would overwrite `b`. A device or a pipe may be shared. */
static gboolean collide(const char *a, const char *b)
{
    if (g_file_test(a, G_FILE_TEST_EXISTS))
        return g_file_test(a, G_FILE_TEST_IS_REGULAR) && file_is_same(a, b);
    g_autofree char *first = file_resolve(a);
    g_autofree char *second = file_resolve(b);
    return g_str_equal(first, second);
}

static gboolean refuse(const UsedFile *written, const UsedFile *lost, GError **error)
{
    error_set(error, ERROR_USAGE, "%s would replace %s, \"%s\"", written->role, lost->role,
              written->path);
    return error_set_hint(error, "give each a file of its own");
}

gboolean files_check_distinct(const Settings *settings, Endpoint *const endpoints[SIDES],
                              GError **error)
{
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(UsedFile));
    g_array_set_clear_func(files, used_file_clear);

    /* Each file that is written is checked against all that come before it. */
    FOR_EACH_SIDE (side)
        for (const Endpoint *endpoint = endpoints[side]; endpoint; endpoint = endpoint->next_source)
            add_endpoint(files, endpoint, side);
    add_file(files, g_getenv("SSL_CERT_FILE"), "the file of trusted certificates", FALSE);
    add_file(files, settings->job_path, "the job file", FALSE);
    add_templates(files, settings->templates_directory);
    add_database(files, settings->baseline.path, "the baseline", TRUE);
    add_database(files, settings->checkpoint_path, "the checkpoint", TRUE);
    add_scripts(files, settings);
    add_file(files, settings->metrics_path, "the metrics", TRUE);

    const UsedFile *all = (const UsedFile *)files->data;
    for (const UsedFile *file = all; file < all + files->len; file++)
        for (const UsedFile *earlier = all; file->is_written && earlier < file; earlier++)
            if (collide(file->path, earlier->path))
                return refuse(file, earlier, error);
    return TRUE;
}
