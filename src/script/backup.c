#include "script/backup.h"

#include "sql/clause.h"
#include "util/text.h"

#include <string.h>

enum {
    LONG_COLUMN = 255 /* a key may cover only a prefix of such a column */
};

gboolean backup_check_name(const char *name, guint tables, GError **error)
{
    if (!*name)
        return error_set(error, ERROR_USAGE, "--backup-as needs a name");
    if (tables <= 1 || strchr(name, '%'))
        return TRUE;
    error_set(error, ERROR_USAGE, "--backup-as gives one name, but there are %u tables", tables);
    return error_set_hint(error, "write %% for each table's name, as in --backup-as %%_%s", name);
}

static char *name_of_backup(const Repair *repair, const Table *table)
{
    g_auto(GStrv) parts = g_strsplit(repair->options.backup_name, "%", -1);
    for (char **part = parts; *part; part++)
        dialect_fold_name(repair_dialect(repair), *part);
    return g_strjoinv(table->name, parts);
}

gboolean backup_check_free(const Repair *repair, const TablePair *pair, GError **error)
{
    const Table *table = pair->side[TARGET];
    g_autofree char *name = name_of_backup(repair, table);
    if (!dialect_get(repair_dialect(repair), "backup")) {
        error_set(error, ERROR_REFUSED, "the target cannot copy \"%s\" in one statement",
                  table->label);
        return error_set_hint(error, "use --undo instead of --backup-as");
    }
    if (repair->options.guards->shallow_backup &&
        !dialect_get(repair_dialect(repair), "backup-shallow")) {
        error_set(error, ERROR_REFUSED, "the target has no shallow clone for \"%s\"", table->label);
        return error_set_hint(error, "leave out --shallow, for a full copy");
    }
    for (guint i = 0; i < repair->options.target_tables->len; i++) {
        const Table *other = repair->options.target_tables->pdata[i];
        if (g_str_equal(other->name, name) && g_str_equal(other->schema, table->schema)) {
            error_set(error, ERROR_REFUSED, "cannot back up \"%s\" as \"%s\", which exists",
                      table->label, name);
            return error_set_hint(error, "give --backup-as another name; or leave it out, if that "
                                         "is the backup of a repair that did not finish");
        }
    }
    return TRUE;
}

gboolean backup_is_due(const Repair *repair, const TableResult *result)
{
    return repair->options.backup_name && !result->apply.is_backed_up &&
           table_result_is_usable(result) &&
           table_round_pending(repair_round(repair, result->pair)) > 0;
}

/* Returns the table's quoted name in hex digits. */
static char *encode_name(const Dialect *dialect, const Table *table)
{
    g_autoptr(Table) bare = table_new(table->schema, table->name);
    g_autofree char *name = dialect_expand(dialect, "relation", ABOUT_TABLE(bare), NULL);
    GString *hex = g_string_new(NULL);
    text_append_hex(hex, name, strlen(name));
    return g_string_free(hex, FALSE);
}

/* Appends the columns of the table's primary key, if its copy can have a key on all of each. */
static void append_key(const Dialect *dialect, const Table *table, GString *out)
{
    const Index *index = table->indexes->len > 0 ? table->indexes->pdata[0] : NULL;
    for (guint i = 0; index && index->primary && i < index->columns->len; i++) {
        const Column *column = index->columns->pdata[i];
        if (column->length >= LONG_COLUMN) {
            g_string_truncate(out, 0);
            return;
        }
        dialect_append_name(dialect, text_separate(out, ", "), column->name);
    }
}

char *backup_statement(const Repair *repair, const TablePair *pair)
{
    const Dialect *dialect = repair_dialect(repair);
    const Table *table = pair->side[TARGET];
    g_autofree char *name = name_of_backup(repair, table);
    g_autoptr(Table) copy = table_new(table->schema, name);
    g_autofree char *backup = dialect_expand(dialect, "relation", ABOUT_TABLE(copy), NULL);

    /* A "*" would leave out invisible columns. */
    g_autoptr(GString) columns = g_string_new(NULL);
    for (guint i = 0; i < table->columns->len; i++)
        dialect_append_name(dialect, g_string_append(columns, i > 0 ? ", " : ""),
                            ((const Column *)table->columns->pdata[i])->name);
    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_filter(where, table_pair_whole_scope(pair));
    g_autoptr(GString) key = g_string_new(NULL);
    append_key(dialect, table, key);
    g_autofree char *table_hex = encode_name(dialect, table);
    g_autofree char *backup_hex = encode_name(dialect, copy);
    return dialect_expand(
        dialect, repair->options.guards->shallow_backup ? "backup-shallow" : "backup",
        ABOUT_TABLE(table), "backup", backup, "columns", columns->str, "where", where->str,
        "table-name", table_hex, "backup-name", backup_hex, "key", key->str, NULL);
}

gboolean backup_make_all(const Repair *repair, Connection *target, GError **error)
{
    for (guint i = 0; i < repair->results->len; i++) {
        TableResult *result = repair->results->pdata[i];
        if (!backup_is_due(repair, result))
            continue;
        const Table *table = result->pair->side[TARGET];
        g_autofree char *name = name_of_backup(repair, table);
        g_autofree char *sql = backup_statement(repair, result->pair);
        GError *failure = NULL;
        Request request = {.sql = sql,
                           .several = !target->server->endpoint->driver->splits_requests};
        result->apply.is_backed_up = connection_run(target, &request, &failure);
        if (result->apply.is_backed_up) {
            g_message("backed up \"%s\" as \"%s\"", table->label, name);
            continue;
        }
        error_prefix(&failure, "cannot back up \"%s\" as \"%s\"", table->label, name);
        if (repair_must_end(failure) || error_is(failure, ERROR_CONNECTION))
            return error_move(error, &failure);
        table_result_fail(result, failure);
    }
    return TRUE;
}
