#include "db/driver.h"

#include "config.h"
#include "util/error.h"
#include "util/text.h"

static const struct {
    const char *name;
    const Driver *driver;
} drivers[] = {
    {"sqlite", &sqlite_driver},
    {"csv", &csv_driver},
#ifdef WITH_POSTGRESQL
    {"postgresql", &postgresql_driver},
#endif
#ifdef WITH_MYSQL
    {"mysql", &mysql_driver},
#endif
#ifdef WITH_ODBC
    {"odbc", &odbc_driver},
#endif
#ifdef WITH_TRINO
    {"trino", &trino_driver},
#endif
#ifdef WITH_DUCKDB
    {"duckdb", &duckdb_driver},
#endif
};

static gpointer absent_open(const Endpoint *endpoint, G_GNUC_UNUSED gboolean writable,
                            GError **error)
{
    error_set(error, ERROR_USAGE, "this build of tablemend has no %s driver",
              endpoint->driver_name);
    error_set_hint(error, "build it again after ./configure --with-%s", endpoint->driver_name);
    return NULL;
}

const Driver *driver_find(const char *name)
{
    static const Driver absent = {.open = absent_open};
    for (guint i = 0; i < G_N_ELEMENTS(drivers); i++)
        if (g_str_equal(drivers[i].name, name))
            return drivers[i].driver;
    return &absent;
}

char *driver_list(void)
{
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(drivers); i++)
        text_join(names, " ", drivers[i].name);
    return g_string_free(names, FALSE);
}

gboolean driver_keep_row(Value *cells, guint count, gpointer rows, G_GNUC_UNUSED GError **error)
{
    g_ptr_array_add(rows, row_new(cells, count));
    return TRUE;
}

ErrorCode driver_classify_sqlstate(const char *state)
{
    if (g_str_has_prefix(state, "08") || g_str_has_prefix(state, "57P"))
        return ERROR_CONNECTION;
    if (g_str_has_prefix(state, "22") || g_str_has_prefix(state, "23"))
        return ERROR_CONSTRAINT;
    if (g_str_has_prefix(state, "40"))
        return ERROR_ABORTED;
    if (g_str_equal(state, "55P03"))
        return ERROR_CONTENTION;
    return g_str_equal(state, "42501") ? ERROR_DENIED : ERROR_QUERY;
}

static void result_column_free(gpointer data)
{
    ReportedColumn *column = data;
    g_free(column->name);
    g_free(column->type);
    g_free(column);
}

GPtrArray *driver_new_columns(void)
{
    return g_ptr_array_new_with_free_func(result_column_free);
}

ReportedColumn *driver_add_column(GPtrArray *columns, const char *name)
{
    ReportedColumn *column = g_new(ReportedColumn, 1);
    *column = (ReportedColumn){.name = g_strdup(name), .size = -1, .scale = -1};
    g_ptr_array_add(columns, column);
    return column;
}
