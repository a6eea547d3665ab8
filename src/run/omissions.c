#include "run/omissions.h"

#include "util/error.h"
#include "util/text.h"

/* The server answers "no such table" for this name only if the account may see every table of the
 * schema. Otherwise it denies access. */
static const char UNUSED_NAME[] = "tablemend: no such table";

static Drift *add_uncompared(GPtrArray *drifts, const char *table, const char *object,
                             const gboolean on[SIDES], const char *reason)
{
    Drift *drift =
        drifts_add(drifts, table, object, table, on[SOURCE] ? "" : NULL, on[TARGET] ? "" : NULL);
    drift->state = DRIFT_UNCOMPARED;
    drift->reason = g_strdup(reason);
    return drift;
}

/* Tables that the account cannot see */

/* Queries the table, and sets `is_denied` if access is denied. Unlike reading the list of grants,
 * this takes roles, wildcards and partial revokes into account. */
static gboolean probe_access(Connection *connection, const char *schema, const char *name,
                             gboolean *is_denied, GError **error)
{
    const Dialect *dialect = connection_dialect(connection);
    if (!schema || !dialect_get(dialect, "check-table"))
        return TRUE;
    g_autoptr(Table) table = table_new(schema, name);
    g_autofree char *sql = dialect_expand(dialect, "check-table", ABOUT_TABLE(table), NULL);
    g_autoptr(GError) failure = NULL;
    if (connection_query(connection, sql, NULL, NULL, &failure))
        return TRUE;
    *is_denied = error_is(failure, ERROR_DENIED);
    return *is_denied || error_is(failure, ERROR_QUERY) || error_move(error, &failure);
}

static void add_hidden(GPtrArray *drifts, const char *schema, const char *reason,
                       const char *remedy)
{
    add_uncompared(drifts, schema, "hidden tables", (const gboolean[]){TRUE, FALSE}, reason)
        ->is_difference = TRUE;
    g_warning("the source's \"%s\" may have tables that the account cannot see; %s, or name the "
              "tables with --table",
              schema, remedy);
}

static gboolean add_unlisted(Value *cells, G_GNUC_UNUSED guint count, gpointer drifts,
                             G_GNUC_UNUSED GError **error)
{
    add_hidden(drifts, cells[0].data, cells[1].data, cells[2].data);
    return TRUE;
}

gboolean omissions_may_hide_tables(Connection *source, gboolean *may_hide, GError **error)
{
    return probe_access(source, dialect_get(connection_dialect(source), "implied-schema"),
                        UNUSED_NAME, may_hide, error);
}

gboolean omissions_add_hidden_tables(Connection *source, GPtrArray *drifts, GError **error)
{
    const Dialect *dialect = connection_dialect(source);
    const char *schema = dialect_get(dialect, "implied-schema");
    gboolean is_denied = FALSE;
    if (!omissions_may_hide_tables(source, &is_denied, error))
        return FALSE;
    if (is_denied)
        add_hidden(drifts, schema, "the account sees only the tables that its grants name",
                   "grant SELECT on the whole database");
    g_autofree char *sql = dialect_get(dialect, "catalog-unlisted")
                               ? dialect_expand(dialect, "catalog-unlisted", ABOUT_NOTHING, NULL)
                               : NULL;
    return !sql || connection_query(source, sql, add_unlisted, drifts, error);
}

gboolean omissions_check_missing(ConnectionPair *connections, const Table *source, const char *name,
                                 TableResult *result, GError **error)
{
    Connection *target = &connections->side[TARGET];
    const Dialect *dialect = connection_dialect(target);
    gboolean has_own_schema =
        dialect_same_engine(connection_dialect(&connections->side[SOURCE]), dialect) &&
        g_str_equal(name, source->label) && !g_str_equal(name, source->name);
    gboolean is_denied = FALSE;
    if (!probe_access(target,
                      has_own_schema ? source->schema : dialect_get(dialect, "implied-schema"),
                      has_own_schema ? source->name : name, &is_denied, error))
        return FALSE;
    if (!is_denied)
        return TRUE;
    GError *denial = NULL;
    error_set(&denial, ERROR_DENIED, "the account cannot see whether the target has \"%s\"", name);
    error_set_hint(&denial, "grant SELECT on the table, or leave it out with --exclude");
    table_result_fail(result, denial);
    return TRUE;
}

/* Rows outside the base tables */

void omissions_add_relation(const Table *source, const Catalog *targets, GPtrArray *drifts)
{
    static const struct {
        const char *word, *object;
    } kinds[] = {{"materialized", "materialized view"}, {"external", "external table"}};
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (text_is_among(source->words, kinds[i].word))
            add_uncompared(drifts, source->label, kinds[i].object, (const gboolean[]){TRUE, FALSE},
                           "--table does not name it");
    if (text_is_among(source->words, "text-index") && !catalog_find(targets, source->label))
        drifts_add(drifts, source->label, "full-text index", source->label, "", NULL);
    else if (text_is_among(source->words, "lost-content"))
        add_uncompared(drifts, source->label, "full-text index", (const gboolean[]){TRUE, TRUE},
                       "its content table does not exist");
}

void omissions_add_unreplicated(const Table *source, GPtrArray *drifts)
{
    add_uncompared(drifts, source->label, "table", (const gboolean[]){TRUE, TRUE},
                   "a replication filter or publication leaves it out");
}

static gboolean keeps_history(const Table *table)
{
    return text_is_among(table->words, "system-versioned");
}

void omissions_add_history(const Table *const tables[SIDES], GPtrArray *drifts)
{
    const gboolean has_history[SIDES] = {keeps_history(tables[SOURCE]),
                                         tables[TARGET] && keeps_history(tables[TARGET])};
    if (has_history[SOURCE] || has_history[TARGET])
        add_uncompared(drifts, tables[SOURCE]->label, "history", has_history,
                       "only the current rows of a system-versioned table are read");
}
