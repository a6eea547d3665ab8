#include "db/shards.h"

#include "db/workers.h"
#include "util/error.h"

/* The connections */

guint shards_count_sources(const Server *server)
{
    guint count = 1;
    while ((server = server->next_source))
        count++;
    return count;
}

Connection *shards_connection(Connection *source, guint number)
{
    for (; number > 0; number--) {
        if (!source->next_source) {
            source->next_source = g_new(Connection, 1);
            *source->next_source = (Connection){.server = source->server->next_source};
        }
        source->next_source->manual_throttle = source->manual_throttle;
        source = source->next_source;
    }
    return source;
}

static gboolean have_same_encoding(const Dialect *a, const Dialect *b)
{
    static const char *const facts[] = {
        "native",        "wire",        "recoded",     "ambiguous-encoding",
        "cast-encoding", "forced-zone", "through-odbc"};
    for (guint i = 0; i < G_N_ELEMENTS(facts); i++)
        if (g_strcmp0(dialect_get(a, facts[i]), dialect_get(b, facts[i])) != 0)
            return FALSE;
    return TRUE;
}

gboolean shards_check_alike(const Server *first, GError **error)
{
    for (const Server *other = first->next_source; other; other = other->next_source) {
        const char *names[] = {dialect_name(first->dialect), dialect_name(other->dialect)};
        gboolean is_same_kind = g_str_equal(names[0], names[1]);
        if (is_same_kind && have_same_encoding(first->dialect, other->dialect))
            continue;
        error_set(error, ERROR_USAGE,
                  "the sources %s and %s cannot be read as shards of one source",
                  first->endpoint->label, other->endpoint->label);
        if (is_same_kind)
            error_set_detail(error, "they differ in encoding, byte order, time zone or driver");
        else
            error_set_detail(error, "one is %s and the other %s", names[0], names[1]);
        return error_set_hint(error,
                              "give each a run of its own, with a --target-where that selects "
                              "its rows");
    }
    return TRUE;
}

/* Working on all sources at once */

/* One source's part of the work. */
typedef struct {
    Connection *connection;
    guint source;
    EachSourceFunc work;
    gpointer data;
    gboolean succeeded;
    GError *error;
} Part;

static void run_part(gpointer data)
{
    Part *part = data;
    part->succeeded = part->work(part->connection, part->source, part->data, &part->error);
}

gboolean shards_run_on_sources(Connection *first, EachSourceFunc work, gpointer data,
                               GError **error)
{
    guint count = shards_count_sources(first->server);
    g_autofree Part *parts = g_new(Part, count);
    for (guint i = 0; i < count; i++)
        parts[i] = (Part){shards_connection(first, i), i, work, data, FALSE, NULL};

    GPtrArray *workers = g_ptr_array_new_with_free_func((GDestroyNotify)worker_join);
    for (guint i = 1; i < count; i++)
        g_ptr_array_add(workers, worker_start(run_part, &parts[i]));
    run_part(&parts[0]);
    g_ptr_array_unref(workers);

    gboolean succeeded = TRUE;
    for (guint i = 0; i < count; i++) {
        if (succeeded && !parts[i].succeeded)
            succeeded = error_move(error, &parts[i].error);
        g_clear_error(&parts[i].error);
    }
    return succeeded;
}

static gboolean open_source(Connection *connection, G_GNUC_UNUSED guint source,
                            G_GNUC_UNUSED gpointer data, GError **error)
{
    return connection_open(connection, error);
}

gboolean shards_open(Connection *source, GError **error)
{
    return shards_run_on_sources(source, open_source, NULL, error);
}

/* Working on the shards */

typedef struct {
    const Table *table;
    ShardFunc work;
    gpointer data;
    GMutex lock;
} Task;

static guint count_shards(const Table *table)
{
    return table->shards ? table->shards->len : 1;
}

static guint source_of(const Table *table, guint number)
{
    return table->shards ? ((const Shard *)table->shards->pdata[number])->source : 0;
}

/* The first shard's Table also stands for the whole, so a copy without the shards is returned. */
static Table table_of(const Table *table, guint number)
{
    Table own = table->shards ? *((const Shard *)table->shards->pdata[number])->table : *table;
    own.shards = NULL;
    return own;
}

void shards_list(const Table *table, GPtrArray *tables)
{
    for (guint i = 0; i < count_shards(table); i++) {
        Table own = table_of(table, i);
        g_ptr_array_add(tables, g_memdup2(&own, sizeof own));
    }
}

static gboolean call_shard(Task *task, Connection *connection, guint number, GError **error)
{
    const Table *table = task->table;
    if (!table->shards)
        return task->work(&(ShardCall){connection, table, 0, 0, &task->lock}, task->data, error);
    const Shard *shard = table->shards->pdata[number];
    Table own = table_of(table, number);
    return task->work(&(ShardCall){connection, &own, number, shard->source, &task->lock},
                      task->data, error) ||
           error_prefix(error, "shard %s", shard->name);
}

static gboolean call_shards_on(Connection *connection, guint source, gpointer data, GError **error)
{
    Task *task = data;
    for (guint i = 0; i < count_shards(task->table); i++)
        if (source_of(task->table, i) == source && !call_shard(task, connection, i, error))
            return FALSE;
    return TRUE;
}

gboolean shards_run_in_turn(Connection *connection, const Table *table, ShardFunc work,
                            gpointer data, GError **error)
{
    Task task = {.table = table, .work = work, .data = data};
    gboolean succeeded = TRUE;
    for (guint i = 0; succeeded && i < count_shards(table); i++)
        succeeded = call_shard(&task, shards_connection(connection, source_of(table, i)), i, error);
    g_mutex_clear(&task.lock);
    return succeeded;
}

gboolean shards_run(Connection *connection, const Table *table, ShardFunc work, gpointer data,
                    GError **error)
{
    if (!table->shards)
        return shards_run_in_turn(connection, table, work, data, error);
    Task task = {.table = table, .work = work, .data = data};
    gboolean succeeded = shards_run_on_sources(connection, call_shards_on, &task, error);
    g_mutex_clear(&task.lock);
    return succeeded;
}

/* Queries with small results */

typedef struct {
    GPtrArray *statements; /* one for each shard */
    GPtrArray *rows;
} Query;

static gboolean query_shard(const ShardCall *call, gpointer data, GError **error)
{
    const Query *query = data;
    GPtrArray *rows =
        connection_query_rows(call->connection, query->statements->pdata[call->number], error);
    if (!rows)
        return FALSE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(call->lock);
    g_ptr_array_extend_and_steal(query->rows, rows);
    return TRUE;
}

static GPtrArray *query_all(Connection *connection, const char *template, Subject subject,
                            va_list arguments, GError **error)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < count_shards(subject.table); i++) {
        const Connection *own = shards_connection(connection, source_of(subject.table, i));
        Table table = table_of(subject.table, i);
        GString *sql = g_string_new(NULL);
        va_list copy;
        va_copy(copy, arguments);
        dialect_append_list(connection_dialect(own), sql, template,
                            (Subject){&table, subject.column}, copy);
        va_end(copy);
        g_ptr_array_add(statements, g_string_free(sql, FALSE));
    }
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    return shards_run(connection, subject.table, query_shard, &(Query){statements, rows}, error)
               ? g_steal_pointer(&rows)
               : NULL;
}

GPtrArray *shards_query_rows(Connection *connection, GError **error, const char *template,
                             Subject subject, ...)
{
    va_list arguments;
    va_start(arguments, subject);
    GPtrArray *rows = query_all(connection, template, subject, arguments, error);
    va_end(arguments);
    return rows;
}

gboolean shards_query_row(Connection *connection, Row **row, GError **error, const char *template,
                          Subject subject, ...)
{
    va_list arguments;
    va_start(arguments, subject);
    g_autoptr(GPtrArray) rows = query_all(connection, template, subject, arguments, error);
    va_end(arguments);
    *row = rows && rows->len > 0 ? g_ptr_array_steal_index(rows, 0) : NULL;
    return rows != NULL;
}

gboolean shards_query_count(Connection *connection, guint64 *count, GError **error,
                            const char *template, Subject subject, ...)
{
    va_list arguments;
    va_start(arguments, subject);
    g_autoptr(GPtrArray) rows = query_all(connection, template, subject, arguments, error);
    va_end(arguments);
    *count = 0;
    for (guint i = 0; rows && i < rows->len; i++)
        *count += g_ascii_strtoull(((const Row *)rows->pdata[i])->cells[0].data, NULL, 10);
    return rows != NULL;
}
