#include "db/drivers/duckdb-library.h"

#include "config.h"
#include "util/error.h"

#include <dlfcn.h>
#include <string.h>

static DuckdbLibrary library;
const DuckdbLibrary *const duckdb = &library;

#define FUNCTION(name)                                        \
    {                                                         \
        "duckdb_" #name, G_STRUCT_OFFSET(DuckdbLibrary, name) \
    }

static const struct {
    const char *name;
    glong offset;
} functions[] = {
    FUNCTION(library_version),
    FUNCTION(free),
    FUNCTION(create_config),
    FUNCTION(set_config),
    FUNCTION(destroy_config),
    FUNCTION(open_ext),
    FUNCTION(close),
    FUNCTION(connect),
    FUNCTION(interrupt),
    FUNCTION(disconnect),
    FUNCTION(extract_statements),
    FUNCTION(extract_statements_error),
    FUNCTION(destroy_extracted),
    FUNCTION(prepare_extracted_statement),
    FUNCTION(prepare_error),
    FUNCTION(destroy_prepare),
    FUNCTION(pending_prepared_streaming),
    FUNCTION(pending_execute_task),
    FUNCTION(pending_error),
    FUNCTION(execute_pending),
    FUNCTION(destroy_pending),
    FUNCTION(result_error),
    FUNCTION(result_return_type),
    FUNCTION(rows_changed),
    FUNCTION(column_count),
    FUNCTION(column_type),
    FUNCTION(destroy_result),
    FUNCTION(fetch_chunk),
    FUNCTION(data_chunk_get_size),
    FUNCTION(data_chunk_get_vector),
    FUNCTION(destroy_data_chunk),
    FUNCTION(vector_get_data),
    FUNCTION(vector_get_validity),
    FUNCTION(create_logical_type),
    FUNCTION(destroy_logical_type),
    FUNCTION(create_scalar_function),
    FUNCTION(scalar_function_set_name),
    FUNCTION(scalar_function_add_parameter),
    FUNCTION(scalar_function_set_return_type),
    FUNCTION(scalar_function_set_function),
    FUNCTION(scalar_function_set_error),
    FUNCTION(register_scalar_function),
    FUNCTION(destroy_scalar_function),
};
G_STATIC_ASSERT(G_N_ELEMENTS(functions) * sizeof(void *) == sizeof(DuckdbLibrary));

static gboolean fail_to_load(const char *reason, GError **error)
{
    error_set(error, ERROR_USAGE, "cannot load DuckDB's library");
    error_set_detail(error, "%s", reason);
    return error_set_hint(error, "install libduckdb 1.5 or later, and set TABLEMEND_DUCKDB_LIBRARY "
                                 "to the path of libduckdb.so");
}

/* The library stays loaded, because it registers handlers for the end of its threads. */
static gboolean load(GError **error)
{
    const char *path = g_getenv("TABLEMEND_DUCKDB_LIBRARY");
    void *handle = dlopen(path && *path ? path : DUCKDB_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return fail_to_load(dlerror(), error);
    for (guint i = 0; i < G_N_ELEMENTS(functions); i++) {
        void *function = dlsym(handle, functions[i].name);
        if (!function)
            return fail_to_load(dlerror(), error);
        memcpy(G_STRUCT_MEMBER_P(&library, functions[i].offset), &function, sizeof function);
    }
    return !g_regex_match_simple("^v(0|1\\.[0-4])\\.", library.library_version(), 0, 0) ||
           fail_to_load("it is older than version 1.5", error);
}

gboolean duckdb_library_load(GError **error)
{
    static GMutex mutex;
    static gboolean is_loaded;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    is_loaded = is_loaded || load(error);
    return is_loaded;
}
