#include "replica/coverage.h"

#include "db/catalog/catalog.h"
#include "replica/filter.h"
#include "sql/clause.h"
#include "util/error.h"
#include "util/text.h"

/* The cells of "replica-tables" and of "primary-tables", after the table's name. */
enum {
    WRITER_CHANNEL,
    WRITER_OBSTACLE,
    WRITER_CELLS
};
enum {
    SENT_PUBLICATION,
    SENT_FILTER,
    SENT_COLUMNS,
    SENT_CELLS
};

/* The cells of "primary-filters". */
enum {
    LOGGED_SCHEMAS = 2,
    UNLOGGED_SCHEMAS
};

struct Coverage {
    const Dialect *dialect;
    GHashTable *writers; /* a target's Table -> a Row for each channel that writes to it */
    GHashTable *sent;    /* a source's Table -> a Row for each publication; may be NULL */
    Row *log_filters;    /* may be NULL */
};

static GHashTable *rows_by_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static void add_row(GHashTable *by_table, Table *table, const Value *cells, guint count)
{
    if (!g_hash_table_contains(by_table, table))
        g_hash_table_insert(by_table, table, g_ptr_array_new_with_free_func(row_free));
    g_ptr_array_add(g_hash_table_lookup(by_table, table), row_new(cells, count));
}

static void keep_writer(Table *table, const Value *cells, gpointer writers)
{
    add_row(writers, table, cells, WRITER_CELLS);
}

static void keep_sent(Table *table, const Value *cells, gpointer sent)
{
    add_row(sent, table, cells, SENT_CELLS);
}

Coverage *coverage_read(Connection *target, const GPtrArray *channels, const GPtrArray *tables,
                        GError **error)
{
    g_autoptr(Coverage) coverage = g_new(Coverage, 1);
    *coverage = (Coverage){connection_dialect(target), rows_by_table_new(), NULL, NULL};
    for (guint c = 0; c < channels->len; c++) {
        const Channel *channel = channels->pdata[c];
        const Value writer[WRITER_CELLS] = {channel->cells[CHANNEL_NAME], VALUE_OF_NULL};
        for (guint i = 0; !*channel_get(channel, CHANNEL_PUBLICATIONS) && i < tables->len; i++)
            if (filter_passes_table(channel, tables->pdata[i]))
                keep_writer(tables->pdata[i], writer, coverage->writers);
    }
    if (channels->len > 0 && dialect_get(coverage->dialect, "replica-tables") &&
        !catalog_ask(target, "replica-tables", tables, keep_writer, coverage->writers, error))
        return NULL;
    return g_steal_pointer(&coverage);
}

void coverage_free(Coverage *coverage)
{
    g_hash_table_unref(coverage->writers);
    g_clear_pointer(&coverage->sent, g_hash_table_unref);
    row_free(coverage->log_filters);
    g_free(coverage);
}

gboolean coverage_includes(const Coverage *coverage, const Channel *channel, const Table *table)
{
    const GPtrArray *writers = g_hash_table_lookup(coverage->writers, table);
    for (guint i = 0; writers && i < writers->len; i++)
        if (g_str_equal(channel_get(channel, CHANNEL_NAME),
                        ((const Row *)writers->pdata[i])->cells[WRITER_CHANNEL].data))
            return TRUE;
    return FALSE;
}

const Table *coverage_find_included(const Coverage *coverage, const Channel *channel,
                                    const GPtrArray *tables)
{
    for (guint i = 0; i < tables->len; i++)
        if (coverage_includes(coverage, channel, tables->pdata[i]))
            return tables->pdata[i];
    return NULL;
}

/* An account that may not read the binary log's filters is accepted, because changes that are not
 * logged cannot collide with a repair. */
gboolean coverage_ask_source(Coverage *coverage, Connection *source, const GPtrArray *tables,
                             GError **error)
{
    const Dialect *dialect = connection_dialect(source);
    if (dialect_get(dialect, "primary-tables")) {
        coverage->sent = rows_by_table_new();
        return catalog_ask(source, "primary-tables", tables, keep_sent, coverage->sent, error);
    }
    g_autofree char *sql = dialect_expand(dialect, "primary-filters", ABOUT_NOTHING, NULL);
    g_autoptr(GError) failure = NULL;
    return connection_query_row(source, sql, &coverage->log_filters, &failure) ||
           error_is(failure, ERROR_DENIED) || error_move(error, &failure);
}

/* Narrowing */

static gboolean refuse(const Coverage *coverage, const TablePair *pair, const char *obstacle,
                       GError **error)
{
    g_autofree char *reason = g_strconcat("uncovered.", obstacle, NULL);
    g_autofree char *remedy = g_strconcat("remedy.", obstacle, NULL);
    error_set(error, ERROR_REFUSED, "the target does not replicate \"%s\" from the source",
              pair->side[TARGET]->label);
    error_set_detail(error, "%s", dialect_get(coverage->dialect, reason));
    return error_set_hint(error, "%s", dialect_get(coverage->dialect, remedy));
}

static gboolean list_has(const char *list, const char *name)
{
    g_auto(GStrv) names = g_strsplit(list, LIST_SEPARATOR, -1);
    return text_is_among(names, name);
}

/* Stops comparing the columns that are not in `names`. Returns FALSE if one is part of the key. */
static gboolean keep_only_columns(TablePair *pair, const char *names)
{
    for (guint i = 0; i < pair->column_count; i++) {
        ColumnPair *column = &pair->columns[i];
        if (!column->side[SOURCE] || list_has(names, column->side[SOURCE]->name))
            continue;
        if (i < pair->key_count)
            return FALSE;
        g_message("column \"%s\".\"%s\" is not published, and is not compared", pair->name,
                  column->side[SOURCE]->name);
        *column = (ColumnPair){.side[TARGET] = column->side[TARGET], .role = ROLE_KEPT};
    }
    return TRUE;
}

static void keep_only_rows(TablePair *pair, const char *filter)
{
    FOR_EACH_SIDE (side) {
        g_autoptr(GString) scope = g_string_new(NULL);
        clause_add_filter(scope, pair->scope[side]);
        clause_add_filter(scope, filter);
        pair->scope[side] = g_intern_string(scope->str);
    }
}

/* A row is sent if it passes the filter of any of the channel's publications. Returns FALSE if no
 * publication sends the table with its key. */
static gboolean narrow_to_publications(const Coverage *coverage, const Channel *channel,
                                       TablePair *pair)
{
    const GPtrArray *sent = g_hash_table_lookup(coverage->sent, pair->side[SOURCE]);
    g_autoptr(GString) filter = g_string_new(NULL);
    gboolean sends_all = FALSE;
    for (guint i = 0; sent && i < sent->len; i++) {
        const Value *cells = ((const Row *)sent->pdata[i])->cells;
        if (!list_has(channel_get(channel, CHANNEL_PUBLICATIONS), cells[SENT_PUBLICATION].data))
            continue;
        if (value_is_set(&cells[SENT_COLUMNS]) &&
            !keep_only_columns(pair, cells[SENT_COLUMNS].data))
            return FALSE;
        if (value_is_set(&cells[SENT_FILTER]))
            text_join(filter, " OR ", cells[SENT_FILTER].data);
        else
            sends_all = TRUE;
    }
    if (!sends_all && filter->len > 0)
        keep_only_rows(pair, filter->str);
    return sends_all || filter->len > 0;
}

/* Returns NULL if the channel makes the target table a copy of the source table. Otherwise returns
 * the reason, as the suffix of an "uncovered.*" template. */
static const char *find_obstacle(const Coverage *coverage, const Channel *channel,
                                 const Row *writer, TablePair *pair)
{
    const Table *source = pair->side[SOURCE];
    const Row *log = coverage->log_filters;
    if (!filter_maps_table(channel, source, pair->side[TARGET]))
        return "renamed";
    if (value_is_set(&writer->cells[WRITER_OBSTACLE]))
        return writer->cells[WRITER_OBSTACLE].data;
    if (log && !filter_passes_schema(source->schema, log->cells[LOGGED_SCHEMAS].data,
                                     log->cells[UNLOGGED_SCHEMAS].data))
        return "unsent";
    if (!*channel_get(channel, CHANNEL_PUBLICATIONS))
        return NULL;
    if (!narrow_to_publications(coverage, channel, pair))
        return "unsent";
    const GPtrArray *writers = g_hash_table_lookup(coverage->writers, pair->side[TARGET]);
    return writers->len > 1 && !pair->scope[TARGET] ? "shared" : NULL;
}

const Channel *coverage_narrow(const Coverage *coverage, const GPtrArray *from_source,
                               TablePair *pair, GError **error)
{
    const GPtrArray *writers = g_hash_table_lookup(coverage->writers, pair->side[TARGET]);
    const Channel *found = NULL;
    const char *obstacle = "filtered";
    for (guint i = 0; writers && i < writers->len; i++) {
        const Row *writer = writers->pdata[i];
        const Channel *channel = channels_find(from_source, writer->cells[WRITER_CHANNEL].data);
        if (channel && !found) {
            found = channel;
            obstacle = find_obstacle(coverage, channel, writer, pair);
        }
    }
    if (obstacle)
        refuse(coverage, pair, obstacle, error);
    return obstacle ? NULL : found;
}

gboolean coverage_withholds(const Coverage *coverage, const Channel *channel, const Table *source,
                            const char *column)
{
    const GPtrArray *sent = coverage->sent ? g_hash_table_lookup(coverage->sent, source) : NULL;
    for (guint i = 0; sent && i < sent->len; i++) {
        const Value *cells = ((const Row *)sent->pdata[i])->cells;
        if (list_has(channel_get(channel, CHANNEL_PUBLICATIONS), cells[SENT_PUBLICATION].data) &&
            value_is_set(&cells[SENT_COLUMNS]) && !list_has(cells[SENT_COLUMNS].data, column))
            return TRUE;
    }
    return FALSE;
}

/* Tables that are left out on purpose */

static gboolean is_sent(const Coverage *coverage, const Channel *channel, const Table *source)
{
    const char *publications = channel_get(channel, CHANNEL_PUBLICATIONS);
    const Row *log = coverage->log_filters;
    if (!*publications)
        return filter_passes_primary_table(channel, source) &&
               (!log || filter_passes_schema(source->schema, log->cells[LOGGED_SCHEMAS].data,
                                             log->cells[UNLOGGED_SCHEMAS].data));
    const GPtrArray *sent = g_hash_table_lookup(coverage->sent, source);
    for (guint i = 0; sent && i < sent->len; i++)
        if (list_has(publications, ((const Row *)sent->pdata[i])->cells[SENT_PUBLICATION].data))
            return TRUE;
    return FALSE;
}

GHashTable *coverage_find_left_out(ConnectionPair *connections, const GPtrArray *sources,
                                   GError **error)
{
    Connection *source = &connections->side[SOURCE];
    Connection *target = &connections->side[TARGET];
    g_autoptr(GHashTable) left_out = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) channels = channels_read(target, NULL);
    if (!channels || channels->len == 0 ||
        !g_str_equal(dialect_name(connection_dialect(source)),
                     dialect_name(connection_dialect(target))))
        return g_steal_pointer(&left_out);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(Coverage) coverage = coverage_read(target, none, none, error);
    if (!coverage || !coverage_ask_source(coverage, source, sources, error))
        return NULL;
    for (guint i = 0; i < sources->len; i++) {
        gboolean is_replicated = FALSE;
        for (guint c = 0; c < channels->len; c++)
            is_replicated |= is_sent(coverage, channels->pdata[c], sources->pdata[i]);
        if (!is_replicated)
            g_hash_table_add(left_out, sources->pdata[i]);
    }
    return g_steal_pointer(&left_out);
}
